#!/usr/bin/python3
"""Times mat and pmat against their targets. docs/benchmarks/analysis.md has the method and the figures."""
import shutil

from measuring import SHAPES, at_least, at_most, compare, harness, main, measure, options, run_once, show, synthesise

MAT = harness.tool("mat")


def mat(folder, *arguments):
    return measure(folder, MAT, *arguments)


def pmat(processes, *arguments):
    return [*harness.mpiexec(processes, harness.PMAT_FLAVOUR, spin=True), harness.tool("pmat"), *arguments]


def bench_peer(folder):
    """A real halo exchange of 5 M calls on 2 ranks, traced by tractor and by EZTrace."""
    program = [harness.app("workload"), "halo", int(2.5e6 * options.scale)]
    launcher = harness.mpiexec(2, spin=True)
    harness.run([*launcher, harness.tool("tractor"), *program], cwd=folder)
    matching, whole = mat(folder, "-m"), mat(folder)
    with harness.h5py.File(folder / "out/tractor_t.trace.h5") as file:
        calls = file["statistics/count"][:].sum()
    at_least("mat -m, real halo", calls / matching.seconds / 1e6, 7, " M calls/s")
    at_least("mat, real halo", calls / whole.seconds / 1e6, 5, " M calls/s")
    if not (shutil.which("eztrace") and shutil.which("otf2-print")):
        show("otf2-print --silent", "not installed")
        return
    harness.run([*launcher, "eztrace", "-t", "mpich", *program], cwd=folder)
    peer = measure(folder, "otf2-print", "--silent", next(folder.glob("*_trace/*.otf2")))
    show("otf2-print --silent, EZTrace's trace of it", f"{calls / peer.seconds / 1e6:.2f} M calls/s")
    at_least("mat -m over otf2-print", peer.seconds / matching.seconds, 1, "x")


def bench_large(folder):
    """Matching 50 M calls."""
    calls = synthesise(folder, "halo", 64, 50e6)
    one, two = compare(folder, pmat(1, "-m"), pmat(2, "-m"))
    at_least("pmat -m, 1 process", calls / one.seconds / 1e6, 7, " M calls/s")
    at_least("pmat -m, 2 processes over 1", one.seconds / two.seconds, 1.7, "x")
    at_most("pmat -m, memory for a call that a process holds", two.peak / (calls / 2), 100, " B")


def compare_processes(folder, shapes, wanted, target):
    for shape, ranks in shapes:
        calls = synthesise(folder, shape, ranks, wanted)
        one, two = compare(folder, [MAT], pmat(2))
        at_least(f"{shape} on {ranks} ranks: mat", calls / one.seconds / 1e6, 5, " M calls/s")
        at_least("    pmat on 2 processes over mat", one.seconds / two.seconds, target, "x")
        at_most("    memory for a call, mat", one.peak / calls, 100, " B")
        at_most("    memory for a call that a process holds, pmat", two.peak / (calls / 2), 100, " B")


def bench_parallel(folder):
    """The whole analysis of 10 M calls, on one process and on two."""
    compare_processes(folder, [("halo", 1024), ("alltoall", 1024)], 10e6, 1.5)


def bench_coupled(folder):
    """The same for 5 M calls of ranks that depend on each other at every step."""
    compare_processes(folder, [("pingpong", 2), ("halo", 4)], 5e6, 1)


def bench_memory(folder):
    """The whole analysis of 50 M calls on two processes, where what MPI itself needs counts for little."""
    for shape, ranks in [("halo", 1024), ("alltoall", 1024), ("pingpong", 2), ("outstanding", 4), ("threads", 4)]:
        calls = synthesise(folder, shape, ranks, 50e6)
        at_most(f"{shape}: memory for a call that a process holds", run_once(pmat(2), folder).peak / (calls / 2),
                100, " B")


def bench_ranks(folder):
    """Sixteen times the ranks, each with 600 calls. Linear cost is 16x."""
    costs = []
    for ranks in (1024, 16384):
        synthesise(folder, "alltoall", ranks, 600 * ranks)
        costs.append(mat(folder))
        show(f"mat, {ranks} ranks", f"{costs[-1].seconds:.2f} s, {costs[-1].peak >> 20} MiB")
    show("time, 16384 ranks over 1024", f"{costs[1].seconds / costs[0].seconds:.1f}x", "about 16x")
    show("memory, 16384 ranks over 1024", f"{costs[1].peak / costs[0].peak:.1f}x", "about 16x")


def bench_shapes(folder):
    """Odd shapes on 4 ranks, beside the halo. There are 100,000 communicators in that shape."""
    halo = None
    for shape in SHAPES:
        calls = synthesise(folder, shape, 4, 3.2e6)
        cost = mat(folder)
        each = cost.seconds / calls
        halo = halo or each
        at_most(f"mat, {shape}: {each * 1e9:.0f} ns and {cost.peak / calls:.0f} B a call", each / halo, 3, "x halo")


def bench_spill(folder):
    """A trace that needs five times the cap. RLIMIT_DATA holds mat to it."""
    synthesise(folder, "halo", 64, 10e6)
    free = mat(folder)
    (folder / "out").rename(folder / "free")
    cap = free.peak // 5
    capped = measure(folder, "prlimit", f"--data={cap}", MAT, "--memory", cap, "--tmp", ".")
    show(f"mat, needing {free.peak >> 20} MiB, under a cap of {cap >> 20} MiB",
         f"{capped.seconds / free.seconds:.2f}x the time")
    tables = [harness.read_tables(folder / name / "tractor_t.trace.h5") for name in ("free", "out")]
    same = all(len(values) == len(tables[1][name][key]) and (values == tables[1][name][key]).all()
               for name, table in tables[0].items() if name != "attrs" for key, values in table.items())
    show("    its tables", "the same" if same else "others", "the same", same)


def bench_tiny(folder):
    """Start-up, and compression."""
    synthesise(folder, "halo", 4, 1000)
    at_most("mat, 1000 calls", mat(folder).seconds * 1000, 100, " ms")
    calls = synthesise(folder, "halo", 8, 5e6)
    for flags in ([], ["-z"]):
        seconds = mat(folder, *flags).seconds
        size = (folder / "out/tractor_t.trace.h5").stat().st_size
        show(" ".join(["mat", *flags]) + f", halo: {size / calls:.1f} B a call in the file",
             f"{calls / seconds / 1e6:.2f} M calls/s")


if __name__ == "__main__":
    main(globals())
