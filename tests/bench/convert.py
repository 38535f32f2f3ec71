#!/usr/bin/python3
"""Times each mode of tconv, beside otf2-print --silent, which only reads the same OTF2 trace.

docs/benchmarks/convert.md has the method and the figures.
"""
import argparse

from measuring import SHAPES, harness, measure, options, parse, synthesise

TCONV = [harness.tool("tconv"), "matched"]
COMMANDS = {
    "--to-otf2": [*TCONV, "--to-otf2", "-o", "out"],
    "otf2-print": ["otf2-print", "--silent", "otf2/traces.otf2"],
    "--from-otf2": [harness.tool("tconv"), "--from-otf2", "otf2", "-o", "out"],
    "--to-perfetto": [*TCONV, "--to-perfetto", "-o", "out"],
    "--to-csv": [*TCONV, "--to-csv=events", "-o", "out"],
    "--extract": [*TCONV, "--extract", "--slowest", "-o", "out"],
}


def bench(shape, ranks, calls):
    with harness.temporary_folder() as folder:
        calls = synthesise(folder, shape, ranks, calls)
        harness.run([harness.tool("mat"), "-o", "matched"], cwd=folder)
        harness.run([*TCONV, "--to-otf2"], cwd=folder)
        costs = {name: measure(folder, *command) for name, command in COMMANDS.items()}
    cells = (f"{cost.seconds * 1e3:.0f} ms" if calls < 1e5 else f"{calls / cost.seconds / 1e6:.1f} M/s"
             for cost in costs.values())
    ratio = costs["--from-otf2"].seconds / costs["otf2-print"].seconds
    print(f"| {shape} | {ranks} | {calls:,} |",
          *(f"{cell}, {cost.peak / 2**20:.0f} MiB |" for cell, cost in zip(cells, costs.values())),
          f"{ratio:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES, help="of synth (default: all)")
    parser.add_argument("--calls", type=float, nargs="+", default=[1e6], help="of all ranks")
    parser.add_argument("--ranks", type=int, default=16)
    parse(parser)
    print("| shape | ranks | calls |", *(f"`{name}` |" for name in COMMANDS), "import over read |")
    print("|---" * (len(COMMANDS) + 4) + "|")
    for shape in options.shapes:
        for calls in options.calls:
            bench(shape, options.ranks, calls)


if __name__ == "__main__":
    main()
