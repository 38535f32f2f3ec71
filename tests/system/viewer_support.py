"""Drives the real gtv on a private Xvfb display, with xdotool's clicks and keys. What the window shows is known
from its debug log, which has each picture and each label's place, and from screenshots. Nothing waits by the clock."""
import contextlib
import os
import queue
import random
import re
import shutil
import struct
import subprocess
import threading
import time
import unittest

import numpy

import harness
from analysis_case import AnalysisCase
from synthetic import BARRIER, BUFFERED, FINALIZE, Operation, Run, receive, send

PATIENCE = int(os.environ.get("PEAT_PATIENCE", harness.TIMEOUT))
HOSTILE = '=<b>&"solve",<i>'
SEND, RECEIVE, COLLECTIVE, LANE = (0, 0x72, 0xb2), (0, 0x9e, 0x73), (0xcc, 0x79, 0xa7), (0xe9, 0xec, 0xf1)
needs_gtv = unittest.skipUnless(harness.tool("gtv").exists(), "gtv was not built")
needs_display = unittest.skipUnless(all(map(shutil.which, ["Xvfb", "xdotool", "xwd"])), "needs Xvfb, xdotool and xwd")
# Fontconfig keeps its tables until the end, through pointers that the leak check cannot follow.
HEADLESS = {"DISPLAY": None, "WAYLAND_DISPLAY": None, "G_DEBUG": "fatal-criticals",
            "LSAN_OPTIONS": f"print_suppressions=0:suppressions={harness.SOURCE}/tests/system/viewer_leaks.txt"}


@contextlib.contextmanager
def display(width=1400, height=860):
    """Yields the variables that lead a program to a new display, and keep it from the user's desktop. Keys do not
    repeat there, as they would if a busy machine held up their release."""
    reader, writer = os.pipe()
    server = subprocess.Popen(["Xvfb", "-displayfd", str(writer), "-screen", "0", f"{width}x{height}x24", "-nolisten",
                               "tcp", "-noreset", "-r"], pass_fds=[writer], stderr=subprocess.DEVNULL)
    os.close(writer)
    try:
        with open(reader) as pipe, harness.temporary_folder() as home:
            yield harness.environment({
                "DISPLAY": f":{int(pipe.readline())}", "WAYLAND_DISPLAY": None, "GDK_BACKEND": "x11", "GTK_THEME": None,
                "GTK_A11Y": "none", "GSETTINGS_BACKEND": "memory", "DBUS_SESSION_BUS_ADDRESS": "disabled:",
                "GIO_USE_VFS": "local", "XDG_CONFIG_HOME": home, "XDG_DATA_HOME": home, "XDG_RUNTIME_DIR": home,
                "G_MESSAGES_DEBUG": "gtv", "G_DEBUG": "fatal-criticals", "LSAN_OPTIONS": "detect_leaks=0"})
    finally:
        server.terminate()
        server.wait()


def screenshot(env):
    """The screen as rows of RGB."""
    dump = subprocess.run(["xwd", "-root", "-silent"], env=env, capture_output=True, check=True).stdout
    header = struct.unpack(">25I", dump[:100])
    width, height, stride = header[4], header[5], header[12]
    return numpy.frombuffer(dump[-height * stride:], "u1").reshape(height, stride // 4, 4)[:, :width, 2::-1]


class Line(dict):
    """A line of the log: its numbers by name, and its `text`."""

    def __init__(self, text):
        super().__init__((name, int(value)) for name, value in re.findall(r"(\w+)=(-?\d+)", text))
        self.text, self.time = text, time.perf_counter()


class Window:
    def __init__(self, env, *arguments, cwd=None):
        self.env, self.lines, self.log = env, queue.Queue(), []
        self.labels = {}  # by the window's title: (text, x, y) of each
        self.started = time.perf_counter()
        self.process = subprocess.Popen([harness.tool("gtv"), *map(str, arguments)], env=env, cwd=cwd, text=True,
                                        errors="replace", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.reader = threading.Thread(target=self.read_log)
        self.reader.start()

    def read_log(self):
        for text in self.process.stdout:
            if "gtv-labels-DEBUG" in text:
                title, *labels = text.partition(" labels ")[2].rstrip("\n").split("\t")
                self.labels[title] = [(words, int(x), int(y)) for x, y, words in (one.split(" ", 2) for one in labels)]
                continue
            self.log.append(text)
            self.lines.put(Line(re.sub(r"^.*gtv-DEBUG: [\d:.]+: ", "", text.rstrip())))
        self.lines.put(None)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        self.reader.join()
        self.process.stdout.close()

    def wait(self, start, condition=lambda line: True, **numbers):
        """The next line of the log that starts so, and has those numbers."""
        deadline = time.monotonic() + PATIENCE
        with contextlib.suppress(queue.Empty):
            while (line := self.lines.get(timeout=max(deadline - time.monotonic(), 0))) is not None:
                if line.text.startswith(start) and numbers.items() <= line.items() and condition(line):
                    return line
        raise AssertionError(f"gtv never logged {start} {numbers}:\n" + "".join(self.log[-30:]))

    def until(self, look, what):
        """The first true result of `look`."""
        deadline = time.monotonic() + PATIENCE
        while not (found := look()):
            if time.monotonic() > deadline or self.process.poll() is not None:
                raise AssertionError(f"gtv never showed {what}:\n{self.labels}\n" + "".join(self.log[-30:]))
            time.sleep(0.01)
        return found

    def places(self, text, title="gtv$"):
        """Of the labels that start so, from the top. It needs G_MESSAGES_DEBUG to name gtv-labels."""
        return sorted(((x, y) for name, labels in list(self.labels.items()) if re.search(title, name)
                       for words, x, y in labels if words.startswith(text)), key=lambda place: place[::-1])

    def place(self, text, title="gtv$"):
        """Waits for such a label. With no window manager, all windows lie at the corner of the screen."""
        return self.until(lambda: self.places(text, title), text)[0]

    def send(self, *words):
        return subprocess.run(["timeout", str(PATIENCE), "xdotool", *map(str, words)], env=self.env, check=True,
                              capture_output=True, text=True).stdout

    def focus(self, title="gtv$"):
        """There is no window manager to do it."""
        self.send("search", "--sync", "--onlyvisible", "--name", title, "windowfocus", "--sync")

    def key(self, *keys):
        self.send("key", *keys)

    def enter(self, text):
        self.send("type", "--delay", 3, str(text))
        self.key("Return")

    def click(self, x, y, button=1):
        self.send("mousemove", int(x), int(y), "click", button)

    def drag(self, x, to_x, y, button=1, key=None):
        self.send(*(["keydown", key] if key else []), "mousemove", int(x), int(y), "mousedown", button, "mousemove",
                  int(to_x), int(y), "mouseup", button, *(["keyup", key] if key else []))

    def quit(self):
        """Returns the exit status."""
        self.focus()
        self.key("ctrl+q")
        return self.process.wait(PATIENCE)


def x_of(picture, instant):
    """Where a time lies in a picture that the log told of."""
    return picture["x"] + (instant - picture["from"]) / (picture["to"] - picture["from"]) * picture["width"]


def peak_memory(process):
    with open(f"/proc/{process.pid}/status") as status:
        return int(re.search(r"VmHWM:\s*(\d+)", status.read()).group(1)) * 1024


def story():
    """Four ranks on two nodes for 1 ms. Rank 0 is the slowest and rank 1 the fastest."""
    run = Run(4)
    run.hosts = ["north", "north", "south", "south"]
    run.call(0, "MPI_Send", 300_000, 320_000, blocks=[send(run.world, 1, tag=7, size=2048)])
    run.call(1, "MPI_Recv", 100_000, 400_000, blocks=[receive(run.world, 0, tag=7, size=2048)])
    run.call(2, "MPI_Bsend", 50_000, 90_000, blocks=[send(run.world, 3, tag=8, size=16, flags=BUFFERED)])
    run.call(3, "MPI_Recv", 560_000, 620_000, blocks=[receive(run.world, 2, tag=8, size=16)])
    run.call(3, HOSTILE, 630_000, 660_000, layer="user")
    for rank, start in enumerate([780_000, 700_000, 720_000, 740_000]):
        run.call(rank, "MPI_Barrier", start, 850_000, blocks=[Operation(BARRIER, run.world)])
        run.call(rank, "MPI_Finalize", 990_000, 1_000_000, kind=FINALIZE)
    return run


def busy_thread(run, dice, rank, thread):
    now, regions = 2000, []
    for step in range(2400 if thread == 0 else 300):
        now += dice.choice([0, 1, 20, 20, 20, 300]) + 50_000 * (dice.random() < 0.003)
        if dice.random() < 0.02 and len(regions) < 4:
            regions.append(run.call(rank, f"phase {len(regions)}", now, None, layer="user", thread=thread))
            now += 1
        name, blocks, tag = "MPI_Comm_rank", [], step % 1000
        if thread == 0 and step < 2000 and step % 2:
            name, block, peer = ("MPI_Send", send, rank + 1) if step < 1000 else ("MPI_Recv", receive, rank - 1)
            blocks = [block(run.world, peer % 4, tag=tag, size=tag * (tag % 7))]
        now = max(now, 3_000_000 * (step >= 1000))
        end = now + dice.choice([0, 5, 90])
        run.call(rank, name, now, end, site=dice.randrange(3), thread=thread, blocks=blocks)
        now = end + 1
        if regions and dice.random() < 0.015:
            regions.pop().end = now
    for region in regions:
        region.end = now


def busy_run(seed):
    """Several levels of pyramid: bursts and pauses, two threads, nested regions, and messages long in flight."""
    dice, run = random.Random(seed), Run(4)
    for rank in range(4):
        for thread in range(2):
            busy_thread(run, dice, rank, thread)
    run.finalize()
    return run


class ViewerCase(AnalysisCase):
    def match(self, run, *flags):
        self.write(run)
        self.tool("mat", *flags)
