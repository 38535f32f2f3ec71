#!/usr/bin/python3
"""Holds pet against real runs, and times it beside SimGrid. docs/benchmarks/estimator.md has the method."""
import argparse
import functools
import itertools
import math
import re
import shutil
import statistics
from pathlib import Path

import h5py

import measuring
from measuring import harness, options

SPINNING = {"OMPI_MCA_mpi_yield_when_idle": "0", "OMPI_MCA_hwloc_base_binding_policy": "core", "HYDRA_BINDING": "core",
            "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
TRANSPORTS = {"shm": SPINNING,
              "tcp": {**SPINNING, "UCX_TLS": "self,tcp", "UCX_NET_DEVICES": "lo", "OMPI_MCA_btl": "self,tcp"}}

LEAST_RUNS = 3  # for a median

LAMMPS_INPUT = """units lj
atom_style atomic
lattice fcc 0.8442
region box block 0 {cells} 0 {cells} 0 {cells}
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neighbor 0.3 bin
neigh_modify every 20 delay 0 check no
fix 1 all nve
thermo 100
run {steps}
"""

# SimGrid compares the document type as text, and fetches nothing.
PLATFORM = """<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="0-{last}" speed="1Gf" bw="50GBps" lat="500ns"/>
</platform>
"""


def patterns(*arguments):
    return lambda flavour, folder: [harness.app("patterns", flavour), *arguments]


def scalapack(test, lines):
    """One of ScaLAPACK's test programs, with the lines of its input after the names."""
    def command(flavour, folder):
        (folder / f"{test}.dat").write_text("".join(f"{line}\n" for line in ["''", "''", f"'{test}.out'", 6, *lines]))
        return list(Path("/usr/lib").glob(f"*/scalapack/{flavour}-tests/xd{test.lower()}"))[:1]
    return command


def lu(order, block, rows, repeats, passes=1):
    sizes = f"{order} " * repeats
    return scalapack("LU", [repeats, sizes, sizes, passes, f"{block} " * passes, 1, 1, 1, 1, 1, rows, 2 // rows, 16.0,
                            "F"])


def cholesky(order, block, rows, repeats):
    sizes = f"{order} " * repeats
    return scalapack("LLT", ["'U'", repeats, sizes, 1, block, 1, 1, 1, 1, 1, rows, 2 // rows, 16.0, "F"])


def qr(order, block, rows, repeats):
    sizes = f"{order} " * repeats
    return scalapack("QR", [1, "'QR'", repeats, sizes, sizes, 1, block, block, 1, rows, 2 // rows, 16.0])


def lammps(cells, steps):
    def command(flavour, folder):
        (folder / "in.melt").write_text(LAMMPS_INPUT.format(cells=cells, steps=steps))
        # Debian builds it with Open MPI.
        return ["lmp", "-in", "in.melt", "-log", "none"] if flavour == "openmpi" and shutil.which("lmp") else []
    return command


CASES = {"pingpong-8B": patterns("pingpong", 8, 20000), "pingpong-4KiB": patterns("pingpong", 4096, 15000),
         "pingpong-1MiB": patterns("pingpong", 1 << 20, 400), "stencil-256x32": patterns("stencil", 256, 32, 6000),
         "stencil-16384x4": patterns("stencil", 16384, 4, 1000), "lu-2x1": lu(300, 8, 2, 10),
         "lu-1x2": lu(100, 2, 1, 20, 4), "lammps-108": lammps(3, 4000), "lammps-500": lammps(5, 1200),
         "cholesky-1x2": cholesky(150, 2, 1, 20), "qr-2x1": qr(150, 4, 2, 20)}


def core_distance():
    return harness.run([harness.tool("core_distance")]).stdout


def launch(flavour, transport, words, folder, name):
    """NAME.cores gets the distance of the cores before and after. A run that has it is not made again."""
    if (folder / f"{name}.cores").exists():
        return
    launcher = harness.mpiexec(2, flavour, [harness.preload("close")], spin=True)
    before = core_distance()
    harness.run([*launcher, *words], cwd=folder, env=TRANSPORTS[transport], timeout=15)
    (folder / f"{name}.cores").write_text(before + core_distance())


def record(flavour, folder, cases):
    """The transports take turns, so that a drift of the machine reaches both."""
    for repeat, transport in itertools.product(range(options.rounds), TRANSPORTS):
        name = f"{transport}.{repeat}"
        launch(flavour, transport, [harness.tool("pet"), "--measure", f"{name}.ini"], folder, name)
        for case in cases:
            words = ["env", f"PEAT_TRACTOR_FILE={case}.{name}", harness.tool("tractor"), *CASES[case](flavour, folder)]
            launch(flavour, transport, words, folder, f"{case}.{name}")


def find_placements(folder):
    """The names of the runs: all, and if the host moved the cores, those made wholly near and wholly far."""
    distances = {path.stem: [float(word) for word in path.read_text().split()] for path in folder.glob("*.cores")}
    least, most = min(map(min, distances.values())), max(map(max, distances.values()))
    middle = math.sqrt(least * most)
    apart = {"near": {name for name, both in distances.items() if max(both) < middle},
             "far": {name for name, both in distances.items() if min(both) > middle}}
    return {"any": set(distances), **(apart if most > 2 * least else {})}


def run_time(path):
    with h5py.File(path) as file:
        return int(file.attrs["run_time"])


@functools.cache
def real_time(folder, mask):
    harness.run([harness.tool("mat"), "-m", "-i", mask], cwd=folder)
    return run_time(folder / "out" / f"{mask}.trace.h5")


@functools.cache
def estimate(folder, mask, *arguments):
    real_time(folder, mask)
    printed = harness.run([harness.tool("pet"), "-i", mask, *arguments], cwd=folder).stdout
    return run_time(folder / "estimate" / f"{mask}.trace.h5"), printed


def judge_calibration(folder, masks):
    """The worst error, and the median and the worst before adjustment."""
    errors = [100 * (estimate(folder, mask)[0] / real_time(folder, mask) - 1) for mask in masks]
    first = [float(re.search(r"\(([-+.\d]+)% before", estimate(folder, mask)[1])[1]) for mask in masks]
    worst = max(errors, key=abs)
    verdict = "  MISSED" * (abs(worst) > 3)
    return f"{worst:+6.2f}% {statistics.median(first):+6.1f}% {max(first, key=abs):+6.1f}%{verdict}"


def judge_prediction(folder, sources, profiles, targets):
    if min(map(len, (sources, profiles, targets))) < min(LEAST_RUNS, options.rounds):
        return "too few runs"
    pairs = itertools.islice(zip(itertools.cycle(sources), itertools.cycle(profiles)), max(len(sources), len(profiles)))
    predicted = statistics.median(estimate(folder, mask, "-t", f"{profile}.ini")[0] for mask, profile in pairs)
    real = [real_time(folder, mask) for mask in targets]
    actual = statistics.median(real)
    ratio = actual / statistics.median(real_time(folder, mask) for mask in sources)
    error, counts = 100 * (predicted / actual - 1), max(ratio, 1 / ratio) >= 1.5
    verdict = "  (under 1.5x)" if not counts else "  MISSED" * (abs(error) > 10)
    return (f"{len(real):4} {actual / 1e6:8.1f} {100 * (max(real) - min(real)) / actual:5.0f}% {predicted / 1e6:9.1f} "
            f"{error:+6.1f}%{verdict}")


def runs_of(stem, among):
    return [name for name in (f"{stem}.{repeat}" for repeat in range(options.rounds)) if name in among]


def judge(flavour, folder, cases):
    placements = find_placements(folder)
    print(f"\n{flavour:<16} on   calibrated, and first fit: median, worst")
    for case, transport in itertools.product(cases, TRANSPORTS):
        print(f"{case:<16} {transport} ", judge_calibration(folder, runs_of(f"{case}.{transport}", placements["any"])))
    for placement, names in placements.items():
        print(f"\n{'cores: ' + placement:<16} from to  runs  real ms spread predicted   error")
        for case, (source, target) in itertools.product(cases, itertools.permutations(TRANSPORTS)):
            runs = [runs_of(stem, names) for stem in (f"{case}.{source}", target, f"{case}.{target}")]
            print(f"{case:<16} {source}  {target}", judge_prediction(folder, *runs), flush=True)


def bench_accuracy(scratch):
    """Calibration within 3%; prediction within 10% where the real times differ by 1.5x or more."""
    for flavour in options.flavours:
        folder = (options.keep or scratch).resolve() / flavour
        folder.mkdir(parents=True, exist_ok=True)
        cases = [case for case in options.cases if CASES[case](flavour, folder)]
        for case in sorted(set(options.cases) - set(cases)):
            print(f"{case} is not installed for {flavour}")
        record(flavour, folder, cases)
        if not options.record_only:
            judge(flavour, folder, cases)


def matched_trace(folder, shape, ranks, calls):
    """Returns its calls. It has 16 ranks a node."""
    calls = measuring.synthesise(folder, shape, ranks, calls)
    harness.run([harness.tool("mat"), "-m"], cwd=folder)
    return calls


def write_simgrid_trace(folder):
    """The same calls, sizes and computation, as SimGrid's time-independent trace. It has 1 flop a nanosecond."""
    tables = harness.read_tables(folder / "out/tractor_t.trace.h5")
    events, names = tables["events"], tables["functions"]["name"]
    actions = {"MPI_Init": "init", "MPI_Finalize": "finalize", "MPI_Waitall": "waitall",
               "MPI_Allreduce": "allreduce 8 0 2"}
    lines = [actions.get(name) for name in names[events["function"]]]
    for message in harness.rows(tables["messages"]):
        lines[message["send_event"]] = "isend {receiver} {tag} {bytes} 2".format(**message)
        lines[message["recv_event"]] = "irecv {sender} {tag} {bytes} 2".format(**message)
    gaps = [0, *(events["start"][1:] - (events["start"] + events["duration"])[:-1]).tolist()]
    ranks = harness.rows(tables["ranks"])
    for rank, row in enumerate(ranks):
        own = range(row["first_event"], row["first_event"] + row["event_count"])
        (folder / f"{rank}.txt").write_text("".join(
            f"{rank} compute {gaps[i]}\n" * (gaps[i] > options.least_gap) + f"{rank} {lines[i]}\n" for i in own))
    (folder / "traces.txt").write_text("".join(f"{rank}.txt\n" for rank in range(len(ranks))))
    (folder / "hosts.txt").write_text("".join(f"n{rank}\n" for rank in range(len(ranks))))
    (folder / "platform.xml").write_text(PLATFORM.format(last=len(ranks) - 1))


def bench_peer(folder):
    """At least 20 times SimGrid's replay of the same halo exchange, with pet's start-up and output."""
    calls = matched_trace(folder, "halo", 16, 1e6)
    write_simgrid_trace(folder)
    pet = [harness.tool("pet"), "-t", "ib-ndr", "--target-ppn", 1]
    simgrid = ["smpirun", "-np", 16, "-platform", "platform.xml", "-hostfile", "hosts.txt", "-replay", "traces.txt"]
    warm = measuring.measure(folder, *pet, output="estimate")
    cold, peer = measuring.compare(folder, pet, simgrid, output="estimate")
    measuring.show("SimGrid", f"{calls / peer.seconds / 1e6:.2f} M calls/s")
    # A virtual machine may take back the memory that pet left, while SimGrid runs.
    for when, cost in [("run after run", warm), ("in turns with SimGrid", cold)]:
        measuring.at_least(f"pet {when}, at {calls / cost.seconds / 1e6:.2f} M calls/s", peer.seconds / cost.seconds,
                           20, "x")


def bench_speed(folder):
    """3 M calls a second a core, output included."""
    ndr = ["-t", "ib-ndr"]
    for shape, ranks, calls, variants in [
            ("halo", 16, 5e5, [(1, ndr)]),
            ("halo", 16, 5e6, [(1, ndr), (1, [*ndr, "-a"]), (1, []), (1, ["--add-latency=1us"]), (2, ndr)]),
            ("halo", 1024, 5e6, [(1, ndr), (2, ndr)]), ("pingpong", 2, 3e6, [(1, ndr), (1, [])]),
            ("alltoall", 64, 3e6, [(1, ndr), (1, [])])]:
        if options.shape not in (None, f"{shape}-{ranks}"):
            continue
        calls = matched_trace(folder, shape, ranks, calls)
        for cores, arguments in variants:
            launcher = harness.mpiexec(cores, harness.PMAT_FLAVOUR, spin=True) if cores > 1 else []
            cost = measuring.measure(folder, *launcher, harness.tool("pet"), *arguments, output="estimate")
            measuring.at_least(f"{shape}, {ranks} ranks, {calls / 1e6:.1f} M, on {cores}: pet {' '.join(arguments)}",
                               calls / cost.seconds / 1e6 / cores, 3, " M calls/s a core")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=9, help="of real runs")
    parser.add_argument("--flavours", nargs="+", default=harness.FLAVOURS, choices=harness.FLAVOURS)
    parser.add_argument("--cases", nargs="+", default=list(CASES), choices=CASES)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the real runs here, and reuse those it has")
    parser.add_argument("--record-only", action="store_true",
                        help="only make the real runs, which need an idle machine")
    parser.add_argument("--least-gap", type=int, default=0, metavar="NS", help="spare SimGrid shorter computation")
    parser.add_argument("--shape", metavar="NAME-RANKS", help="time only this trace, such as halo-16")
    measuring.main(globals(), parser)
