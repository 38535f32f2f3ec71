#!/usr/bin/python3
"""Times every command on every shape and size. docs/benchmarks/wide.md has the method and the figures."""
import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))
import harness  # noqa: E402

SHAPES = "halo skewed master outstanding communicators tags threads polling".split()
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
    times = []
    for _ in range(options.repeats):
        shutil.rmtree(folder / "made", ignore_errors=True)
        (folder / "made").mkdir()
        start = time.perf_counter()
        process = subprocess.Popen([harness.tool(name), *arguments], cwd=folder, env=harness.environment(),
                                   stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{command} failed:\n{errors.decode()}")
        times.append(usage.ru_utime if options.user_time else time.perf_counter() - start)
    return min(times)


def column(shape, calls):
    """Nanoseconds a call for each command. A run of folded polls counts as one call."""
    with harness.temporary_folder() as folder:
        made = harness.run([harness.tool("synth"), shape, "-n", 4, "-c", int(calls), "-o", folder])
        calls = calls if shape == "polling" else int(made.stdout.split()[0])
        harness.run([harness.tool("mat")], cwd=folder)
        return {title: seconds(command, folder) * 1e9 / calls for title, command in COMMANDS.items()
                if not options.only or command.split()[0] in options.only}


def table(titles, rows):
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |")


def shapes():
    halo, *others = [column(shape, options.calls) for shape in SHAPES]
    table(["command", "halo, ns a call", *SHAPES[1:]],
          [[f"`{title}`", f"{cost:.0f}", *(f"{other[title] / cost:.1f}x" for other in others)]
           for title, cost in halo.items()])


def sizes():
    tiny, usual, large = (column("halo", calls) for calls in (1000, options.calls / 2, options.calls * 5))
    table(["command", "1000 calls, ms", f"{options.calls / 2e6:g} M, ns a call", f"{options.calls * 5e-6:g} M"],
          [[f"`{title}`", f"{tiny[title] / 1e3:.0f}", f"{usual[title]:.0f}", f"{large[title]:.0f}"] for title in tiny])


def added(shape):
    program = [harness.app("odd_shapes"), shape, 500000 if shape == "communicators" else int(options.calls)]
    with harness.temporary_folder() as folder:
        runs = [[float(harness.run([*harness.mpiexec(1, spin=True), *tracer, *program], cwd=folder).stdout)
                 for tracer in ([], [harness.tool("tractor")])] for _ in range(options.repeats)]
    plain, traced = map(min, zip(*runs))
    return plain, traced - plain


def collector():
    costs = {shape: added(shape) for shape in SHAPES if shape != "skewed"}
    table(["shape", "untraced, ns a call", "added", "against the halo"],
          [[shape, f"{plain:.0f}", f"{cost:.0f}", f"{cost / costs['halo'][1]:.1f}x"]
           for shape, (plain, cost) in costs.items()])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (collector, shapes, sizes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="any of: " + " ".join(parts))
    parser.add_argument("--calls", type=float, default=2e6)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", metavar="TOOL")
    parser.add_argument("--user-time", action="store_true", help="count processor time in the program, not wall time")
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name]()
        print(flush=True)
