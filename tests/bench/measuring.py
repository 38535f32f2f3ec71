"""What the benchmarks share: timing commands, writing synthetic traces, and printing figures beside targets."""
import argparse
import shutil
import statistics
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))
import harness  # noqa: E402

SHAPES = "halo alltoall pingpong skewed master outstanding communicators tags threads polling".split()
Cost = namedtuple("Cost", "seconds user_seconds peak")

options = argparse.Namespace(repeats=3, scale=1)


def run_once(command, folder, output="out"):
    """GNU time gives the peak, since a child of Python starts from the peak of its parent."""
    shutil.rmtree(folder / output, ignore_errors=True)
    (folder / output).mkdir()
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%U %M", "-o", "cost", *map(str, command)], cwd=folder, text=True,
                          env=harness.environment(), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    user_seconds, peak = (folder / "cost").read_text().split()
    return Cost(seconds, float(user_seconds), int(peak) * 1024)


def compare(folder, *commands, output="out", typical=statistics.median):
    """The commands take turns, after one round to warm up. The peak is the resident bytes of the largest process."""
    rounds = [[run_once(command, folder, output) for command in commands] for _ in range(1 + options.repeats)]
    return [Cost(*map(typical, zip(*costs))) for costs in zip(*rounds[1:])]


def measure(folder, *command, **how):
    return compare(folder, command, **how)[0]


def synthesise(folder, shape, ranks, calls):
    """Replaces the folder's trace, and returns its calls, with a run of folded polls as one."""
    shutil.rmtree(folder, ignore_errors=True)
    calls = int(calls * options.scale)
    done = harness.run([harness.tool("synth"), shape, "-n", ranks, "-c", calls, "-o", folder], timeout=3600)
    return calls if shape == "polling" else int(done.stdout.split()[0])


def show(what, figure, target="", met=True):
    print(f"{what:<58} {figure:>22}   {target}{'' if met else '   MISSED'}", flush=True)


def at_least(what, value, target, unit):
    show(what, f"{value:.2f}{unit}", f"at least {target}{unit}", value >= target)


def at_most(what, value, target, unit):
    show(what, f"{value:.2f}{unit}", f"at most {target}{unit}", value <= target)


def parse(parser):
    """Adds the common options, and fills in `options`."""
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="of the number of calls")
    parser.parse_args(namespace=options)


def main(script, parser=None):
    """Runs the chosen `bench_` functions of a script, given its globals, each in a folder of its own."""
    parts = {name[6:]: function for name, function in script.items() if name.startswith("bench_")}
    parser = parser or argparse.ArgumentParser()
    parser.description = script["__doc__"]
    parser.add_argument("parts", nargs="*", metavar="PART", help="any of: " + " ".join(parts))
    parse(parser)
    for name in options.parts or parts:
        print(f"\n{name}: {parts[name].__doc__}")
        with harness.temporary_folder() as scratch:
            parts[name](scratch)
