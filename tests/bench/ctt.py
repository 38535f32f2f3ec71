#!/usr/bin/python3
"""Times ctt and the report. docs/benchmarks/ctt.md has the method and the figures."""
import shutil

from measuring import at_least, at_most, harness, main, measure, options, show, synthesise

MIB = 1 << 20


def ctt(folder, *arguments):
    return measure(folder, harness.tool("ctt"), *arguments)


def judge(what, calls, cost):
    at_least(what, calls / cost.seconds / 1e6, 20, " M calls/s")
    at_most("    memory", cost.peak / MIB, 64, " MiB")


def bench_peer(folder):
    """Real runs on 2 ranks, traced by tractor and by EZTrace."""
    launcher = harness.mpiexec(2, spin=True)
    for pattern in ("irregular", "halo"):
        program = [harness.app("workload"), pattern, int(2e6 * options.scale)]
        calls = 2 * int(harness.run([*launcher, harness.tool("tractor"), *program], cwd=folder).stdout.split()[1])
        cost = ctt(folder)
        judge(f"ctt, real {pattern}", calls, cost)
    if not (shutil.which("eztrace") and shutil.which("otf2-print")):
        show("otf2-print --silent", "not installed")
        return
    harness.run([*launcher, "eztrace", "-t", "mpich", *program], cwd=folder)
    peer = measure(folder, "otf2-print", "--silent", next(folder.glob("*_trace/*.otf2")))
    show("otf2-print --silent, EZTrace's trace of the halo", f"{calls / peer.seconds / 1e6:.2f} M calls/s")
    show("ctt over otf2-print", f"{peer.seconds / cost.seconds:.1f}x")


def bench_shapes(folder):
    """Synthetic runs on 8 ranks."""
    for shape, size in [("tags", 4e6), ("threads", 4e6), ("halo", 4e6), ("halo", 40e6)]:
        calls = synthesise(folder, shape, 8, size)
        judge(f"ctt, {shape}, {calls / 1e6:.0f} M calls", calls, ctt(folder))
    judge("ctt --calls, the same", calls, ctt(folder, "--calls"))


def bench_ranks(folder):
    """Sixteen times the ranks, each with 600 calls. Linear cost is 16x."""
    costs = []
    for ranks in (1024, 16384):
        synthesise(folder, "halo", ranks, 600 * ranks)
        costs.append(ctt(folder, "--csv"))
        at_most(f"ctt --csv, {ranks} ranks: {costs[-1].seconds:.2f} s", costs[-1].peak / MIB, 64, " MiB")
    show("time, 16384 ranks over 1024", f"{costs[1].seconds / costs[0].seconds:.1f}x", "about 16x")
    show("ctt -r 5000, of 16384 ranks", f"{ctt(folder, '-r', 5000).seconds * 1000:.0f} ms")


def bench_tiny(folder):
    """A real run of 1000 calls on each of 2 ranks, with its symbols."""
    harness.run([*harness.mpiexec(2), harness.tool("tractor"), harness.app("workload"), "halo", 1000], cwd=folder)
    at_most("ctt", ctt(folder).seconds * 1000, 100, " ms")
    at_most("mat", measure(folder, harness.tool("mat"), "-o", "kept").seconds * 1000, 100, " ms")
    at_most("mat --report", measure(folder, harness.tool("mat"), "--report", "-w", "kept").seconds * 1000, 100, " ms")


if __name__ == "__main__":
    main(globals())
