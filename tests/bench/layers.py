#!/usr/bin/python3
"""What the optional layers add to each event, beside EZTrace's ompt module. Usage: layers.py [STEP...]

A figure is the time of a round with the layer, less the time without, over the events that a thread records in it.
A virtual machine moves its cores about, which changes the cost of a barrier by more than any tool does, so batches
on two threads are compared only at the same round trip between the cores.
"""
import re
import shutil
import statistics
import sys

from measuring import harness

OMPSTAT = harness.BUILD / "lib/libompstat.so"
BATCHES, ROUNDS, REPEATS = 9, 10000, 5
TARGET_NS, TARGET_RATIO = 60, 0.5
CASES = (("messages", 1), ("regions", 1), ("loops", 1), ("tasks", 1), ("locks", 1), ("regions", 2), ("loops", 2))
UCX = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"}


def run(prefix, step, threads, folder):
    """Each batch's time for a round, and its round trip."""
    flavour, program = ("openmpi", harness.app("layer_costs", "openmpi")) if step == "messages" else (
        "mpich", harness.BUILD / "tests/apps/openmp_costs")
    output = harness.run([*harness.mpiexec(1, flavour, spin=True), *prefix, program, step, ROUNDS], folder,
                         {"OMP_NUM_THREADS": threads, "OMP_PROC_BIND": "true", **UCX}).stdout
    return [tuple(map(float, pair)) for pair in re.findall(r"^ns (\S+) (\S+)", output, re.M)]


def count_events(prefix, step, threads, layer):
    with harness.temporary_folder() as folder:
        run(prefix, step, threads, folder)
        harness.run([harness.tool("mat"), "-m"], folder)
        tables = harness.read_tables(folder / "out/tractor_t.trace.h5")
    return (tables["functions"]["layer"][tables["events"]["function"]] == layer).sum() / (BATCHES * ROUNDS * threads)


def measure(commands, step, threads):
    """{name: the median time of a round}, without those that never ran at the usual round trip."""
    batches = {name: [] for name in commands}
    for _ in range(REPEATS):
        for name, prefix in commands.items():
            with harness.temporary_folder() as folder:
                batches[name] += run(prefix, step, threads, folder)
    usual = statistics.median_low(trip for each in batches.values() for _, trip in each)
    kept = {name: [time for time, trip in each if abs(trip - usual) <= usual / 4] for name, each in batches.items()}
    return {name: statistics.median(times) for name, times in kept.items() if times}


def report(step, threads):
    layer = "transport" if step == "messages" else "openmp"
    commands = {"plain": [harness.tool("tractor")] if layer == "transport" else [],
                "PEAT": [harness.tool("tractor"), "--layers", layer]}
    if layer == "openmp":
        commands["empty tool"] = ["env", f"OMP_TOOL_LIBRARIES={harness.preload('empty_ompt_tool')}"]
        commands["libompstat"] = ["env", f"OMP_TOOL_LIBRARIES={OMPSTAT}"]
    if layer == "openmp" and shutil.which("eztrace"):
        commands["EZTrace"] = ["eztrace", "-t", "mpich ompt"]
    events = count_events(commands["PEAT"], step, threads, layer)
    times = measure(commands, step, threads)
    if "plain" not in times or "PEAT" not in times:
        return "the cores moved too much to compare; run it again"
    costs = {name: (time - times["plain"]) / events for name, time in times.items() if name != "plain"}
    missed = [f"{TARGET_NS} ns"] if costs["PEAT"] > TARGET_NS else []
    line = f"{events:.1f} events in {times['plain']:4.0f} ns" + "".join(f"  {n} {c:5.1f}" for n, c in costs.items())
    if "EZTrace" in costs:
        line += f"  ratio {costs['PEAT'] / costs['EZTrace']:.2f}"
        missed += ["the ratio"] if costs["PEAT"] > TARGET_RATIO * costs["EZTrace"] else []
    return line + ("  MISSED " + " and ".join(missed) if missed else "")


def main():
    print(f"ns added to an event; targets: at most {TARGET_NS}, and at most {TARGET_RATIO} of EZTrace")
    for step, threads in CASES:
        if step in sys.argv[1:] or len(sys.argv) == 1:
            print(f"{step:9}x{threads}  {report(step, threads)}", flush=True)


if __name__ == "__main__":
    main()
