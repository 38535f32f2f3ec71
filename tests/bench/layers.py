#!/usr/bin/python3
"""What the optional layers add to each event, beside EZTrace's ompt module. It takes about half a minute.

A figure is the time of a round with the layer, less the time without, over the events that a thread records in it.
"""
import re
import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))
import harness  # noqa: E402

PROGRAM = harness.BUILD / "tests/apps/layer_costs"
OMPSTAT = harness.BUILD / "lib/libompstat.so"
BATCHES, ROUNDS, REPEATS = 9, 10000, 3
TARGET_NS, TARGET_RATIO = 60, 0.5


def tractor(*flags):
    return [harness.tool("tractor"), *flags]


def measure(prefix, step, threads, layer=None):
    """Nanoseconds a round, and the layer's events in a round on one thread."""
    env = {"OMP_NUM_THREADS": threads, "OMP_PROC_BIND": "true"}
    with harness.temporary_folder() as folder:
        output = harness.run([*harness.mpiexec(1, spin=True), *prefix, PROGRAM, step, ROUNDS], folder, env).stdout
        count = 0
        if layer:
            harness.run([harness.tool("mat"), "-m"], folder)
            tables = harness.read_tables(folder / "out/tractor_t.trace.h5")
            statistics = tables["statistics"]
            count = statistics["count"][tables["functions"]["layer"][statistics["function"]] == layer].sum()
    return float(re.search(r"^ns (\S+)", output, re.M)[1]), count / (BATCHES * ROUNDS * threads)


def compare(layer, step, threads, base, others):
    own = tractor("--layers", layer)
    events = measure(own, step, threads, layer)[1]
    commands = [base, own, *others]
    runs = [[measure(command, step, threads)[0] for command in commands] for _ in range(REPEATS)]
    plain, *traced = map(min, zip(*runs))
    return events, [(time - plain) / events for time in traced]


def verdict(met):
    return "met" if met else "MISSED"


def main():
    peer = [["eztrace", "-t", "mpich ompt"]] if shutil.which("eztrace") else []
    print(f"ns added to an event; targets: at most {TARGET_NS}, and at most {TARGET_RATIO} of EZTrace")
    events, (cost,) = compare("transport", "messages", 1, tractor(), [])
    print(f"transport (UCX)          {events:4.1f} events a round  PEAT {cost:5.1f} {verdict(cost <= TARGET_NS)}")
    for step, threads in (("regions", 1), ("regions", 2), ("loops", 1), ("loops", 2), ("tasks", 1), ("locks", 1)):
        events, (cost, statistics, *theirs) = compare("openmp", step, threads, [],
                                                      [["env", f"OMP_TOOL_LIBRARIES={OMPSTAT}"], *peer])
        line = (f"openmp {step:8}{threads} threads {events:4.1f} events a round  PEAT {cost:5.1f} "
                f"{verdict(cost <= TARGET_NS):6}  libompstat {statistics:5.1f}")
        for time in theirs:
            line += f"  EZTrace {time:6.1f}  ratio {cost / time:.2f} {verdict(cost <= TARGET_RATIO * time)}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
