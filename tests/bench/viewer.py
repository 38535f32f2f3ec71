#!/usr/bin/python3
"""Times the real gtv window under Xvfb, and ViTE beside it. docs/benchmarks/viewer.md has the method."""
import argparse
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy

from measuring import harness, show  # first, since it finds the next two
import viewer_support as viewer
from synthetic import Run

MIB = 2**20
PAJE_EVENTS = {
    "DefineContainerType": "Alias Type Name",
    "DefineStateType": "Alias Type Name",
    "DefineLinkType": "Alias Type StartContainerType EndContainerType Name",
    "CreateContainer": "Time Alias Type Container Name",
    "PushState": "Time Type Container Value",
    "PopState": "Time Type Container",
    "StartLink": "Time Type Container StartContainer Value Key",
    "EndLink": "Time Type Container EndContainer Value Key",
}


def matched_file(folder, ranks, events):
    """Made once, and without its per-rank files."""
    folder = folder / f"{options.shape}-{ranks}-{events:.0f}"
    path = folder / "tractor_t.trace.h5"
    if not path.exists():
        harness.run([harness.tool("synth"), options.shape, "-n", ranks, "-c", events, "-o", folder], timeout=900)
        harness.run([harness.tool("mat"), "-w", folder, "-o", folder], timeout=900)
        for part in folder.glob("tractor_t.[0-9]*.h5"):
            part.unlink()
    return path


def first_picture(env, *arguments):
    """Median seconds from the start of the process, after one run to warm up."""
    times = []
    for _ in range(options.repeats + 1):
        with viewer.Window(env, *arguments) as window:
            times.append(window.wait("drawn").time - window.started)
    return statistics.median(times[1:])


def tour(window, picture):
    """Dives by the wheel at random places, from the whole run down to single calls, panning on the way. Yields
    the milliseconds from each step to its first picture, and to the one in full detail."""
    dice, whole = random.Random(1), picture["to"] - picture["from"]

    def step(*words):
        nonlocal picture
        window.send(*words)
        before = picture["from"], picture["to"]
        picture = window.wait("drawn", lambda line: (line["from"], line["to"]) != before)
        full = picture if picture["full"] else window.wait("drawn", full=1)
        return picture["latency_us"] / 1000, full["latency_us"] / 1000

    for _ in range(options.dives):
        window.send("mousemove", int(picture["x"] + dice.uniform(0.2, 0.8) * picture["width"]), picture["y"] + 56)
        while picture["to"] - picture["from"] > 100_000:
            yield step("click", "--delay", 0, 4)
            if picture["to"] - picture["from"] < whole / 20 and dice.random() < 0.5:
                yield step("key", "--delay", 0, dice.choice(["Left", "Right"]))
        yield step("key", "--delay", 0, "o")


def evict(path):
    """From the page cache."""
    with open(path) as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def bench_window(env, path, *choice):
    print(f"{path.parent.name}, {path.stat().st_size / 2**30:.1f} GiB, {' '.join(choice)}")
    evict(path)
    for source in ["from the disk", "from the page cache"]:
        with viewer.Window(env, path, *choice) as window:
            first = window.wait("drawn")
            window.wait("table")
            window.focus()
            steps = list(tour(window, first))
            peak = viewer.peak_memory(window.process) / MIB
        seconds = first.time - window.started
        show(f"first picture, {source}", f"{seconds:.2f} s, {first['bytes'] / MIB:.1f} MiB read", "within 1 s",
             seconds <= 1)
        for what, times in zip(["first picture", "full detail"], zip(*steps)):
            middle, high, most = numpy.percentile(times, [50, 95, 100])
            show(f"  {len(times)} steps, to the {what}", f"median {middle:.0f}, 95% {high:.0f}, most {most:.0f} ms",
                 "95% within 33 ms", high <= 33)
    show("peak memory", f"{peak:.0f} MiB", "under 300 MiB", peak < 300)


def bench_dialog(env, folder):
    """A run of one rank, whose rows are repeated for 100,000 ranks on 6,250 nodes."""
    size, run, path = 100_000, Run(1), folder / "many/tractor_t.trace.h5"
    run.finalize()
    path.parent.mkdir(exist_ok=True)
    run.write(harness.tool("synth"), path.parent)
    harness.run([harness.tool("mat"), "-m", "-o", "."], cwd=path.parent)
    with h5py.File(path, "r+") as file:
        del file["view_bins"]
        for table, times in [("ranks", size), ("events", size), ("nodes", size // 16)]:
            for name in list(file[table]):
                file[table][name] = numpy.tile(file[table].pop(name)[:], times)
        file["ranks/node"][:] = numpy.arange(size) // 16
        file["ranks/first_event"][:] = numpy.arange(size) * 2
    print("the load dialog on 100,000 ranks")
    with viewer.Window(env, path, "--ranks", 0) as window:
        window.wait("table")
        window.focus()
        for what, keys in [
            ("open it", ["ctrl+l"]),
            ("go to the end of the list", ["alt+r", "Tab", "End"]),
            ("tick all", ["alt+a"]),
            ("load all", ["alt+l"]),
        ]:
            started = time.perf_counter()
            window.key(*keys)
            show(f"{what}, until idle", f"{last_busy(window.process) - started:.2f} s")
            if what == "open it":
                window.focus("^Load$")
        window.wait("drawn", ranks=size)


def write_paje(path, target):
    """The same calls and messages, in the format that ViTE reads."""
    tables, lines = harness.read_tables(path), []
    events, messages, names = tables["events"], tables["messages"], tables["functions"]["name"]
    for rank, start, duration, function in zip(
        *(events[key].tolist() for key in "rank start duration function".split())
    ):
        lines += [(start, 4, f"S r{rank} {names[function]}"), (start + duration, 5, f"S r{rank}")]
    for key, (sender, receiver, start, end) in enumerate(
        zip(*(messages[key].tolist() for key in "sender receiver start end".split()))
    ):
        lines += [(start, 6, f"L run r{sender} message {key}"), (end, 7, f"L run r{receiver} message {key}")]
    with open(target, "w") as file:
        for number, (name, fields) in enumerate(PAJE_EVENTS.items()):
            print(
                f"%EventDef Paje{name} {number}",
                *(f"% {field} {'date' if field == 'Time' else 'string'}" for field in fields.split()),
                "%EndEventDef",
                sep="\n",
                file=file,
            )
        print("0 P 0 Program", "0 R P Rank", "1 S R Call", "2 L P R R Message", "3 0 run P 0 run", sep="\n", file=file)
        file.writelines(f"3 0 r{rank} R run rank{rank}\n" for rank in range(len(tables["ranks"]["node"])))
        file.writelines(f"{kind} {when / 1e9:.9f} {rest}\n" for when, kind, rest in sorted(lines, key=lambda x: x[0]))


def last_busy(process):
    """When it last used the processor before a second of rest."""
    busy, used = time.perf_counter(), 0
    while time.perf_counter() - busy < 1:
        time.sleep(0.05)
        ticks = sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]))
        busy, used = time.perf_counter() if ticks > used + 1 else busy, ticks
    if process.poll() is not None:
        sys.exit(f"{process.args[0]} ended with status {process.returncode}")
    return busy


def until_idle(env, *command):
    """Seconds, and the peak memory."""
    started = time.perf_counter()
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        return last_busy(process) - started, viewer.peak_memory(process)
    finally:
        process.kill()
        process.wait()


def bench_peer(env, folder):
    path = matched_file(folder, 4, 1e6)
    paje = path.with_name("calls.trace")
    if not paje.exists():
        write_paje(path, paje)
    print("1 M calls on 4 ranks")
    theirs, their_peak = min(until_idle(env, "vite", paje) for _ in range(2))
    ours = first_picture(env, path)
    settled, peak = min(until_idle(env, harness.tool("gtv"), path) for _ in range(2))
    show("ViTE, until it is idle", f"{theirs:.2f} s, {their_peak / MIB:.0f} MiB")
    show("gtv, until it is idle, with its table", f"{settled:.2f} s, {peak / MIB:.0f} MiB")
    show("gtv, first picture", f"{ours:.2f} s")
    for what, seconds in [("first picture", ours), ("time until idle", settled)]:
        show(f"ViTE over gtv's {what}", f"{theirs / seconds:.1f}x", "at least 20x", theirs / seconds >= 20)


def main():
    leaders = "--fastest", "2", "--slowest", "2"
    with harness.temporary_folder() as scratch, viewer.display() as env:
        folder = options.folder or scratch
        for part in options.parts or ["deep", "wide", "all", "dialog", "vite"]:
            if part in ("dialog", "vite"):
                (bench_peer if part == "vite" else bench_dialog)(env, folder)
            else:
                path = matched_file(folder, 4 if part == "deep" else 1024, options.events)
                bench_window(env, path, *(["--ranks", "all"] if part == "all" else leaders))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="deep (4 ranks), wide (4 of 1,024), all (1,024), dialog, vite")
    parser.add_argument("--events", type=float, default=1e8, help="which take 9 GiB of disk for each trace")
    parser.add_argument("--shape", default="halo", help="of the synthetic run")
    parser.add_argument("--folder", type=Path, help="keeps the traces for the next run")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--dives", type=int, default=3)
    options = parser.parse_args()
    main()
