"""The real gtv window under Xvfb, driven by clicks and keys."""
import contextlib
import random
import subprocess
import unittest

import h5py
import numpy
from PIL import Image

import harness
from analysis_case import OUTPUT, seeds
from synthetic import Run, receive, send
from viewer_support import (HEADLESS, LANE, RECEIVE, SEND, ViewerCase, Window, display, needs_display, needs_gtv,
                            screenshot, story, x_of)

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
    def open(self, *arguments, status=0, **variables):
        """The pointer starts where it brings up no tooltip."""
        subprocess.run(["xdotool", "mousemove", "700", "2"], env=self.env, check=True)
        env = {**self.env, "G_MESSAGES_DEBUG": "gtv gtv-labels", **variables}
        with Window(env, *arguments, cwd=self.folder) as window:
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

    def wait_for_pixel(self, window, x, y, colour):
        """`y` may be a slice. The X server gets a picture a little after gtv has logged it."""
        window.until(lambda: (screenshot(self.env)[y, int(x)] == colour).all(axis=-1).any(), f"{colour} at {x}, {y}")

    def test_zoom_pan_and_history(self):
        self.match(story())
        with self.open() as window:
            whole = self.show(window)
            y = whole["lane_y"] + 2
            self.wait_for_pixel(window, x_of(whole, 315_000), y, SEND)
            window.drag(x_of(whole, 200_000), x_of(whole, 400_000), y)
            zoomed = window.wait("drawn", lambda line: span(line) < span(whole))
            self.assert_interval(zoomed, 200_000, 400_000)
            self.wait_for_pixel(window, x_of(zoomed, 315_000), y, SEND)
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

            window.click(*window.place("Analyse"))
            window.place("Wait states")
            window.key("w")
            window.wait("table waits", rows=4)
            window.until(lambda: not window.places("Critical path"), "the menu closed")
            self.wait_for_pixel(window, x_of(picture, 500_000), picture["lane_y"] + 2, LANE)
            window.click(*window.place("late_sender"))
            self.assertIn("MPI_Recv", window.wait("chosen", rank=1).text)
            zoomed = window.wait("drawn", lambda line: span(line) < span(picture), ranks=3)
            self.assertTrue(zoomed["from"] <= 100_000 and 400_000 <= zoomed["to"] < 700_000, zoomed.text)
            self.wait_for_pixel(window, x_of(zoomed, 380_000), slice(zoomed["lane_y"], zoomed["legend_y"]), RECEIVE)
            window.click(*window.place("Time"))
            self.wait_for_order(window, "40.0 us", "60.0 us", "80.0 us")
            window.click(*window.place("wait_at_barrier"))
            self.assertIn("MPI_Barrier", window.wait("chosen", rank=3).text)

    def wait_for_order(self, window, *cells):
        def in_order():
            rows = [window.places(cell)[0][1] for cell in cells if window.places(cell)]
            return len(rows) == len(cells) and rows == sorted(rows)
        window.until(in_order, " above ".join(cells))

    def test_keys_sort_and_choose_rows(self):
        self.match(story())
        with self.open("--table", "profile", "--ranks", "0,1") as window:
            self.show(window)
            self.wait_for_order(window, "MPI_Recv", "MPI_Barrier", "MPI_Send")
            window.key("v")
            self.wait_for_order(window, "MPI_Send", "MPI_Barrier", "MPI_Recv")
            window.key(*"xxxx")
            self.wait_for_order(window, "MPI_Barrier", "MPI_Recv", "MPI_Send")
            window.key("t", "Return")
            self.assertIn("MPI_Barrier", window.wait("chosen").text)

    def test_a_jump_from_a_waitall_leads_to_the_late_sender(self):
        run = Run(3)
        requests = [receive(run.world, 1), receive(run.world, 2)]
        for start, request in zip([2000, 3000], requests):
            run.call(0, "MPI_Irecv", start, start + 100, starts=[request])
        run.call(0, "MPI_Waitall", 10_000, 90_000, completes=requests)
        for peer, start in [(1, 20_000), (2, 80_000)]:
            run.call(peer, "MPI_Send", start, start + 100, blocks=[send(run.world, 0)])
        run.finalize()
        self.match(run)
        with self.open() as window:
            picture = self.show(window)
            window.click(x_of(picture, 50_000), picture["lane_y"] + 4)
            self.assertIn("MPI_Waitall", window.wait("chosen").text)
            window.click(*window.place("Jump to rank"))
            self.assertEqual(window.wait("chosen")["rank"], 2)

    def test_a_slow_disk_gives_a_coarse_picture_and_then_that_of_an_export(self):
        self.shape("halo", 2, 1.5e5)
        self.tool("mat")
        with self.open(LD_PRELOAD=str(harness.preload("slow_disk"))) as window:
            coarse, full = window.wait("drawn"), window.wait("drawn", full=1)
            self.assertEqual(coarse["full"], 0)
            self.assertLess(coarse["bytes"], full["bytes"] / 2)
            height = full["legend_y"] - full["y"]
            self.tool("gtv", "--export", "a.png", "--width", 1400, "--height", height + 30, env=HEADLESS)
            with Image.open(self.folder / "a.png") as image:
                exported = numpy.asarray(image)[:height]
            lanes = (slice(full["lane_y"] - full["y"], height), slice(full["x"], full["x"] + full["width"]))
            window.until(lambda: (screenshot(self.env)[full["y"]:][lanes] == exported[lanes]).all(), "the same lanes")

    def test_the_name_of_a_rank_stays_in_sight_among_its_threads(self):
        self.shape("threads", 2, 2000)
        self.tool("mat")
        with self.open() as window:
            top = self.show(window)["y"] + 68
            window.key("Down", "Down")
            window.wait("drawn", lambda line: line["scroll"] > 200)

            def only_the_first_lanes_have_a_name():
                inked = (screenshot(self.env)[top:top + 200, 12:40] < 100).all(axis=2).any(axis=1)
                return inked[:28].any() and not inked[28:].any()
            window.until(only_the_first_lanes_have_a_name, "the rank's name")

    def test_twice_the_scale(self):
        self.match(story())
        with self.open("--width", 700, "--height", 430, GDK_SCALE="2") as window:
            picture = self.show(window)
            self.wait_for_pixel(window, 2 * x_of(picture, 310_000), 2 * picture["lane_y"] + 2, SEND)
            window.click(2 * x_of(picture, 310_000), 2 * picture["lane_y"] + 2)
            self.assertIn("MPI_Send", window.wait("chosen", rank=0).text)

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
            window.click(*window.place("node0:", "^Load$"))
            window.place("16 of 64 ranks", "^Load$")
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
