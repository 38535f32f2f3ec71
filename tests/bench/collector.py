#!/usr/bin/python3
"""The collector's cost beside EZTrace's, measured in the same run.

Build with ci/test first, and install ci/packages/bench-collector.txt. Run it on an idle machine.
Times are of one rank that sends to itself, since the latency between two cores varies more than the overhead.
"""
import argparse
import statistics
import time
from collections import namedtuple

import h5py

import measuring
from measuring import at_most, harness, options, show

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


def added(field, tracers, *program):
    """The median that each tracer adds. They take turns, so that drift falls on all alike."""
    rounds = [[getattr(run(tracer, *program), field) for tracer in [None, *tracers]]
              for _ in range(options.repeats)]
    plain, *traced = map(statistics.median, zip(*rounds))
    return [value - plain for value in traced]


def compare(what, unit, ours, theirs, target):
    show(f"{what}: EZTrace {theirs:.2f}, PEAT {ours:.2f} {unit}", f"1/{theirs / ours:.1f}",
         f"at most 1/{target}" if target else "", not target or ours <= theirs / target)


def bench_calls(_):
    """time added to a call"""
    for name in WORKLOADS:
        compare(name, "ns", *added("per_call", [[], "eztrace"], *workload(name, 1e6 * options.scale)), 5)


def bench_process(_):
    """time added to a process of 10 M calls, with the final write"""
    for name in ("null", "halo"):
        compare(name, "s", *added("seconds", [[], "eztrace"], *workload(name, 1e7 * options.scale)), 4)


def bench_size(_):
    """bytes a call"""
    calls = 1e6 * options.scale
    for name in WORKLOADS:
        ours, theirs = (run(tracer, *workload(name, calls), ranks=2).size / 2 / calls for tracer in ([], "eztrace"))
        compare(name, "bytes", ours, theirs, None if name == "irregular" else 10)
    melt = ["lmp", "-in", harness.SOURCE / "tests/apps/melt.lammps", "-var", "side", 4,
            "-var", "steps", int(20000 * options.scale), "-log", "none", "-screen", "none"]
    ours, theirs = (run(tracer, *melt, ranks=2, flavour="openmpi") for tracer in ([], "eztrace"))
    compare("LAMMPS", "bytes", ours.size / ours.records, theirs.size / ours.records, 10)


def bench_memory(folder):
    """resident memory added"""
    for name in ("halo", "irregular"):
        (peak,) = added("peak", [[]], *workload(name, 5e6 * options.scale))
        at_most(f"{name}, a rank", peak / 1024, 8, " MiB")
        (few,), (many,) = (added("peak", [[]], *workload(name, 2e4, 0, threads)) for threads in (1, 257))
        at_most(f"{name}, a further thread", (many - few) / 256, 128, " KiB")
    # A killed run leaves the journal that the final write would have been given.
    harness.run([*harness.mpiexec(1, options.flavour), harness.tool("tractor"),
                 harness.app("scenarios", options.flavour), "killed", "running", 1000000], cwd=folder, check=False)
    writer = [harness.BUILD / "libexec/peat/tractor-write", *folder.glob("*.journal"), folder / "tractor_t"]
    at_most("the final write", measuring.run_once(writer, folder).peak / 2**20, 32, " MiB")


def bench_stacks(_):
    """time added to a call beyond its site alone"""
    site, stack = added("per_call", [[], ["--return-levels=8"]], *workload("null", 1e6 * options.scale, 10))
    at_most("a stack of depth 8", stack - site, 150, " ns")


parser = argparse.ArgumentParser()
parser.add_argument("--flavour", choices=harness.FLAVOURS, default=harness.FLAVOUR)
measuring.main(globals(), parser)
