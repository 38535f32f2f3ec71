"""The real gtv window under Xvfb, driven by clicks and keys."""
import contextlib
import random
import time
import unittest

import h5py

import harness
from analysis_case import OUTPUT, seeds
from viewer_support import (
    PATIENCE,
    RECEIVE,
    SEND,
    ViewerCase,
    Window,
    display,
    needs_display,
    needs_gtv,
    screenshot,
    story,
    x_of,
)

WHOLE = {"from": 0, "to": 1_000_000}


def span(picture):
    return picture["to"] - picture["from"]


@needs_gtv
@needs_display
class Driven(ViewerCase):
    @classmethod
    def setUpClass(cls):
        cls.env = cls.enterClassContext(display())

    @contextlib.contextmanager
    def open(self, *arguments, status=0):
        with Window(self.env, *arguments, cwd=self.folder) as window:
            yield window
            self.assertEqual(window.quit(), status, "".join(window.log))
            # GTK 4.8's list now and then gives up a scroll under random input, and says that it ignores it.
            lines = [line for line in window.log if "Gtk" in line and "failed to scroll to given position" not in line]
            self.assertNotIn("WARNING", "".join(lines))

    def show(self, window):
        picture = window.wait("drawn")
        window.focus()
        return picture

    def assert_interval(self, line, start, end, slack=1500):
        self.assertTrue(abs(line["from"] - start) <= slack and abs(line["to"] - end) <= slack, line.text)

    def assert_pixel(self, x, y, colour):
        deadline = time.monotonic() + PATIENCE
        while tuple(screenshot(self.env)[int(y), int(x)]) != colour and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertEqual(tuple(screenshot(self.env)[int(y), int(x)]), colour)

    def test_zoom_pan_and_history(self):
        self.match(story())
        with self.open() as window:
            whole = self.show(window)
            y = whole["lane_y"] + 2
            self.assert_pixel(x_of(whole, 315_000), y, SEND)
            window.drag(x_of(whole, 200_000), x_of(whole, 400_000), y)
            zoomed = window.wait("drawn", lambda line: span(line) < span(whole))
            self.assert_interval(zoomed, 200_000, 400_000)
            self.assert_pixel(x_of(zoomed, 315_000), y, SEND)
            window.key("Right")
            self.assert_interval(window.wait("drawn", lambda line: line["from"] > zoomed["from"]), 240_000, 440_000)
            window.key("o")
            window.wait("drawn", **WHOLE)
            window.key("alt+Left", "alt+Left")
            window.wait("drawn", to=zoomed["to"])
            window.key("alt+Right", "alt+Right")
            window.wait("drawn", **WHOLE)
            window.click(x_of(whole, 700_000), y, button=4)
            wheeled = window.wait("drawn", lambda line: span(line) < span(whole))
            self.assertAlmostEqual(x_of(wheeled, 700_000), x_of(whole, 700_000), delta=2)

            window.key("g")
            window.enter("100us .. 0.2 ms")
            typed = window.wait("drawn", **{"from": 100_000, "to": 200_000})
            window.drag(x_of(typed, 180_000), x_of(typed, 130_000), y, button=3)
            self.assert_interval(window.wait("drawn", lambda line: line["from"] > 140_000), 150_000, 250_000)
            window.click(x_of(whole, 800_000), whole["y"] + 20)
            self.assert_interval(window.wait("drawn", lambda line: line["from"] > 500_000), 750_000, 850_000)
            window.key("plus")
            window.wait("drawn", lambda line: span(line) == 50_000)
            window.key("g")
            window.enter("noon")
            self.assertIn("noon", window.wait("status").text)

    def test_details_jump_and_find(self):
        self.match(story())
        with self.open("--ranks", 1) as window:
            picture = self.show(window)
            window.send("mousemove", int(x_of(picture, 200_000)), picture["lane_y"] + 4)
            window.wait("hovered", lambda line: "MPI_Recv" in line.text)
            window.click(x_of(picture, 200_000), picture["lane_y"] + 4)
            text = window.wait("chosen", rank=1).text
            for part in [
                "MPI_Recv",
                "300 us",
                "200 us, late_sender, for rank 0",
                "rank 0, tag 7, 2.0 KiB, MPI_COMM_WORLD",
            ]:
                self.assertIn(part, text)
            window.key("j")
            self.assertIn("MPI_Send", window.wait("chosen", rank=0).text)
            window.wait("drawn", ranks=2)
            window.key("j")
            self.assertIn("MPI_Recv", window.wait("chosen", rank=1).text)
            window.key("ctrl+f")
            window.enter("barrier")
            self.assertIn("MPI_Barrier", window.wait("chosen", rank=1).text)
            for key, rank, name in [
                ("n", 0, "Barrier"),
                ("n", 1, "Barrier"),
                ("p", 0, "Barrier"),
                ("bracketright", 0, "Finalize"),
            ]:
                window.key(key)
                line = window.wait("chosen")
                self.assertTrue(line["rank"] == rank and name in line.text, line.text)
            window.key("ctrl+f")
            window.enter("solve")
            window.wait("status", lambda line: "No call" in line.text)

            window.key("ctrl+l")
            window.focus("^Load$")
            window.key("alt+k")
            window.enter("3")
            window.wait("drawn", ranks=3)
            window.focus()
            window.key("n")
            self.assertIn("=&lt;b&gt;&amp;&quot;solve", window.wait("chosen", rank=3).text)

    def test_tables_legend_and_menus(self):
        self.match(story())
        with self.open("--ranks", "0,2") as window:
            picture = self.show(window)
            window.key("3")
            window.wait("table messages", rows=2)
            window.drag(x_of(picture, 250_000), x_of(picture, 500_000), picture["lane_y"], key="shift")
            self.assert_interval(window.wait("table messages", rows=1), 250_000, 500_000)
            window.key("ctrl+shift+e")
            window.focus("^Export")
            window.key("ctrl+a")
            window.enter(self.folder / "saved.csv")
            window.wait("status Saved")
            self.assertEqual(
                (self.folder / "saved.csv").read_text().splitlines()[1].split(",")[:5], "300000 0 1 7 2048".split()
            )
            window.focus()
            window.key("Escape")
            window.click(130, picture["legend_y"] + 15)
            window.wait("drawn", lambda line: line["hidden"] == picture["hidden"] + 1)
            window.key("d")
            window.wait("drawn", dark=1)
            window.key("d")
            window.wait("drawn", dark=0)

            window.click(262, 11)  # Analyse
            window.send("sleep", 0.3, "key", "w")
            window.wait("table waits", rows=4)
            header, first_row = picture["legend_y"] + 91, picture["legend_y"] + 116
            self.assert_pixel(x_of(picture, 500_000), picture["lane_y"] + 2, (0xE9, 0xEC, 0xF1))
            window.click(60, first_row)
            self.assertIn("MPI_Recv", window.wait("chosen", rank=1).text)
            zoomed = window.wait("drawn", lambda line: span(line) < span(picture), ranks=3)
            self.assertTrue(zoomed["from"] <= 100_000 and 400_000 <= zoomed["to"] < 700_000, zoomed.text)
            self.assertTrue(
                (screenshot(self.env)[picture["lane_y"]:picture["legend_y"], int(x_of(zoomed, 380_000))] == RECEIVE)
                .all(axis=1)
                .any()
            )
            window.click(990, header)  # by time, rising
            window.send("sleep", 0.3)
            window.click(60, first_row)
            self.assertIn("MPI_Barrier", window.wait("chosen", rank=3).text)

    def test_a_large_run_asks_and_reads_only_its_chosen_ranks(self):
        self.shape("halo", 64, 64 * 4000)
        self.tool("mat")
        with self.open() as window:
            window.wait("dialog Load")
            few = window.wait("drawn", ranks=4)["bytes"]
            self.assertLess(few, (self.folder / OUTPUT).stat().st_size / 8)
            window.focus("^Load$")
            window.key("alt+f", "ctrl+a", "0", "alt+s", "ctrl+a", "1", "alt+o", "ctrl+a", "5", "0", "Return")
            self.assertGreater(window.wait("drawn", ranks=1)["from"], 10_000_000)
            window.focus()
            window.key("ctrl+l")
            window.focus("^Load$")
            window.key("alt+s", "ctrl+a", "0", "alt+n")
            window.send("sleep", 0.5)
            window.click(250, 63)  # the first node
            window.key("alt+l")
            window.wait("drawn", ranks=16)
        with self.open("--ranks", "all") as window:
            self.show(window)
            window.key("Down")
            window.wait("drawn", lambda line: line["scroll"] > 0, ranks=64)

    @unittest.skipUnless(harness.FLAVOURS, "no MPI was found")
    def test_call_stack_of_a_real_run(self):
        self.trace("blocking_ring", flavour=harness.FLAVOURS[0], flags=["--return-levels", 3])
        self.tool("mat")
        source = (harness.SOURCE / "tests/apps/blocking_ring.c").read_text().splitlines()
        number = next(number for number, line in enumerate(source, 1) if "MPI_Comm_size(" in line)
        with self.open() as window:
            self.show(window)
            window.key("slash")
            window.enter("comm_size")
            self.assertRegex(window.wait("chosen").text, rf"main at blocking_ring.c:{number} .*libc")

    def test_survives_random_input(self):
        self.shape("alltoall", 48, 1e5)
        self.tool("mat")
        keys = "plus minus o z Left Right Up Down alt+Left alt+Right period comma f s Escape n p j w c r t F9".split()
        keys += "bracketleft bracketright 1 2 3 4 5".split()
        for seed in seeds(1, 6):
            dice = random.Random(seed)
            with self.open("--ranks", "3,20-40") as window:
                self.show(window)
                for _ in range(400 if harness.LONG else 60):
                    x, y = dice.randrange(1400), dice.randrange(75, 560)
                    action = dice.randrange(5)
                    if action == 0:
                        window.drag(x, dice.randrange(1400), y, dice.choice([1, 3]), dice.choice([None, "shift"]))
                    elif action == 1:
                        window.click(x, dice.choice([y, dice.randrange(660, 800)]), dice.choice([1, 1, 4, 4, 5]))
                    else:
                        window.key(dice.choice(keys))

    def test_offers_to_run_mat(self):
        self.write(story())
        for arguments in [(), ("tractor_t.2.h5",)]:
            (self.folder / OUTPUT).unlink(missing_ok=True)
            with self.open(*arguments) as window:
                window.wait("dialog Match")
                window.focus("^Match")
                window.key("Return")
                window.wait("drawn", ranks=4, **WHOLE)

    def test_names_the_damage(self):
        self.match(story())
        (self.folder / "text.h5").write_text("<b>")
        with h5py.File(self.folder / OUTPUT, "r+") as file:
            file["events/function"][3] = 9999
        for name, cause in [("text.h5", "text.h5: cannot read"), (OUTPUT, "/events/function has a value out of range")]:
            with self.open(name, status=1) as window:
                self.assertIn(cause, window.wait("dialog").text)
                window.focus("^Cannot")
                window.key("Escape")
