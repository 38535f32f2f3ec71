"""The collector's cost beside EZTrace's, measured in the same run.

usage: collector.py [--flavour mpich|openmpi] [--repeats N] [calls|process|size|memory|stacks...]

Build with ci/test first, and install ci/packages/bench-collector.txt. Run it on an idle machine.
Times are of one rank that sends to itself, since the latency between two cores varies more than the overhead.
"""
import argparse
import statistics
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path

import h5py

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))
import harness  # noqa: E402

WORKLOADS = ("null", "pingpong", "halo", "irregular")
Run = namedtuple("Run", "per_call seconds size peak records")


def run(tracer, *program, ranks=1, flavour=None):
    """`tracer` is None, "eztrace", or a list of flags for tractor."""
    flavour = flavour or options.flavour
    prefix = [] if tracer is None else ["eztrace", "-t", flavour] if tracer == "eztrace" else [
        harness.tool("tractor"), *tracer]
    with harness.temporary_folder() as folder:
        start = time.monotonic()
        words = harness.run([*harness.mpiexec(ranks, flavour, spin=True), *prefix, *program], cwd=folder,
                            env={"OMPI_MCA_mpi_yield_when_idle": 0}, timeout=600).stdout.split()
        seconds = time.monotonic() - start
        after = dict(zip(words, words[1:]))
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        return Run(float(after.get("ns_per_call", 0)), seconds, size, int(after.get("peak_kib", 0)),
                   sum(map(count_calls, folder.glob("*.h5"))) if "lmp" in program else 0)


def count_calls(path):
    with h5py.File(path) as file:
        is_call = file["signatures"]["flags"] & 1 == 0
        return int(is_call[file["records"]["signature"]].sum())


def workload(*arguments):
    return harness.app("workload", options.flavour), *arguments


def added(field, tracers, *program, repeats=None):
    """The median that each tracer adds. They take turns, so that drift falls on all alike."""
    rounds = [[getattr(run(tracer, *program), field) for tracer in [None, *tracers]]
              for _ in range(repeats or options.repeats)]
    plain, *traced = map(statistics.median, zip(*rounds))
    return [value - plain for value in traced]


def compare(title, unit, ours, theirs, target):
    verdict = f"target 1/{target}: {'met' if ours <= theirs / target else 'MISSED'}" if target else "no target"
    print(f"{title:22} PEAT {ours:7.2f}  EZTrace {theirs:7.2f} {unit:13} 1/{theirs / ours:<5.1f} "
          f"{verdict}", flush=True)


def limit(title, unit, ours, most):
    print(f"{title:22} PEAT {ours:7.2f} {unit:30} target {most}: {'met' if ours <= most else 'MISSED'}", flush=True)


def calls():
    for name in WORKLOADS:
        compare(name, "ns a call", *added("per_call", [[], "eztrace"], *workload(name, 1e6)), 5)


def process():
    for name in ("null", "halo"):
        compare(f"{name}, 10 M calls", "s a process", *added("seconds", [[], "eztrace"], *workload(name, 1e7),
                                                             repeats=min(options.repeats, 3)), 4)


def size():
    for name in WORKLOADS:
        ours, theirs = (run(tracer, *workload(name, 1e6), ranks=2).size / 2e6 for tracer in ([], "eztrace"))
        compare(name, "bytes a call", ours, theirs, None if name == "irregular" else 10)
    melt = ["lmp", "-in", harness.SOURCE / "tests/apps/melt.lammps", "-var", "side", 4, "-var", "steps", 20000,
            "-log", "none", "-screen", "none"]
    ours, theirs = (run(tracer, *melt, ranks=2, flavour="openmpi") for tracer in ([], "eztrace"))
    compare("LAMMPS", "bytes a call", ours.size / ours.records, theirs.size / ours.records, 10)


def memory():
    for name in ("halo", "irregular"):
        (peak,) = added("peak", [[]], *workload(name, 5e6), repeats=1)
        limit(f"{name}, 5 M calls", "MiB while it runs", peak / 1024, 8)
    for name in ("halo", "irregular"):
        (few,), (many,) = (added("peak", [[]], *workload(name, 2e4, 0, threads), repeats=3) for threads in (1, 257))
        limit(f"{name}, a thread", "KiB", (many - few) / 256, 128)
    with harness.temporary_folder() as folder:
        # A killed run leaves the journal that the final write would have been given.
        harness.run([*harness.mpiexec(1, options.flavour), harness.tool("tractor"),
                     harness.app("scenarios", options.flavour), "killed", "running", 1000000], cwd=folder, check=False)
        writer = [harness.BUILD / "libexec/peat/tractor-write", *folder.glob("*.journal"), folder / "tractor_t"]
        peak = subprocess.run(["time", "-f", "%M", *writer], capture_output=True, check=True).stderr
        limit("final write", "MiB", int(peak) / 1024, 32)


def stacks():
    site, stack = added("per_call", [[], ["--return-levels=8"]], *workload("null", 1e6, 10))
    limit("stack of depth 8", "ns more than the site alone", stack - site, 150)


PARTS = {part.__name__: part for part in (calls, process, size, memory, stacks)}
parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter,
                                 usage=argparse.SUPPRESS)
parser.add_argument("--flavour", choices=harness.FLAVOURS, default=harness.FLAVOUR)
parser.add_argument("--repeats", type=int, default=5)
parser.add_argument("parts", nargs="*", choices=[*PARTS, []])
options = parser.parse_args()
for part in options.parts or PARTS:
    PARTS[part]()
