#!/usr/bin/python3
"""Times every command on every shape and size. docs/benchmarks/wide.md has the method and the figures."""
import argparse

import measuring
from measuring import harness, measure, options, synthesise

SHAPES = [shape for shape in measuring.SHAPES if shape not in ("alltoall", "pingpong")]
COMMANDS = {
    "mat -m": "mat -m -o made",
    "mat": "mat -o made",
    "mat -z": "mat -z -o made",
    "ctt": "ctt",
    "ctt --calls": "ctt --calls",
    "urpu": "urpu -o made",
    "pet": "pet -t ib-ndr -o made",
    "pet, fitted": "pet --add-latency=1us -o made",
    "gtv --export": "gtv --export made/picture.png",
    "tconv --to-otf2": "tconv --to-otf2 -o made",
    "tconv --to-perfetto": "tconv --to-perfetto -o made",
    "tconv --to-csv": "tconv --to-csv events -o made",
    "tconv --extract": "tconv --extract --ranks 0 -o made",
}


def seconds(command, folder):
    """The least of the runs."""
    name, *arguments = command.split()
    cost = measure(folder, harness.tool(name), *arguments, output="made", typical=min)
    return cost.user_seconds if options.user_time else cost.seconds


def column(folder, shape, calls):
    """Nanoseconds a call for each command."""
    calls = synthesise(folder, shape, 4, calls)
    harness.run([harness.tool("mat")], cwd=folder)
    return {title: seconds(command, folder) * 1e9 / calls for title, command in COMMANDS.items()
            if not options.only or command.split()[0] in options.only}


def table(titles, rows):
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |")


def bench_shapes(folder):
    """Each command's time for a call of each shape, against the halo."""
    halo, *others = [column(folder, shape, options.calls) for shape in SHAPES]
    table(["command", "halo, ns a call", *SHAPES[1:]],
          [[f"`{title}`", f"{cost:.0f}", *(f"{other[title] / cost:.1f}x" for other in others)]
           for title, cost in halo.items()])


def bench_sizes(folder):
    """The halo: tiny, usual, and ten times that."""
    tiny, usual, large = (column(folder, "halo", calls) for calls in (1000, options.calls / 2, options.calls * 5))
    table(["command", "1000 calls, ms", f"{options.calls / 2e6:g} M, ns a call", f"{options.calls * 5e-6:g} M"],
          [[f"`{title}`", f"{tiny[title] / 1e3:.0f}", f"{usual[title]:.0f}", f"{large[title]:.0f}"] for title in tiny])


def added(folder, shape):
    program = [harness.app("odd_shapes"), shape, 500000 if shape == "communicators" else int(options.calls)]
    runs = [[float(harness.run([*harness.mpiexec(1, spin=True), *tracer, *program], cwd=folder).stdout)
             for tracer in ([], [harness.tool("tractor")])] for _ in range(options.repeats)]
    plain, traced = map(min, zip(*runs))
    return plain, traced - plain


def bench_collector(folder):
    """The time that tracing adds to a call of each shape."""
    costs = {shape: added(folder, shape) for shape in SHAPES if shape != "skewed"}
    table(["shape", "untraced, ns a call", "added", "against the halo"],
          [[shape, f"{plain:.0f}", f"{cost:.0f}", f"{cost / costs['halo'][1]:.1f}x"]
           for shape, (plain, cost) in costs.items()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--calls", type=float, default=2e6)
    parser.add_argument("--only", nargs="+", metavar="TOOL")
    parser.add_argument("--user-time", action="store_true", help="count processor time in the program, not wall time")
    measuring.main(globals(), parser)
