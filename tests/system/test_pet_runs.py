"""pet on random and on real runs: what holds for any estimate, calibration, and measured profiles."""
import re
import shutil
import unittest

import h5py
import numpy

import harness
import synthetic as s
from analysis_case import OUTPUT, needs_pmat, seeds
from estimator_case import ESTIMATE, LATENCY, PER_BYTE, EstimatorCase, Program, ping_pong
from random_runs import FEATURES, random_run


def computation(tables):
    """The gaps between the MPI calls of each rank."""
    events = tables["events"]
    calls = tables["functions"]["layer"][events["function"]] == "mpi"
    start, end, rank = events["start"][calls], (events["start"] + events["duration"])[calls], events["rank"][calls]
    return (start[1:] - end[:-1])[rank[1:] == rank[:-1]]


class RandomRunTest(EstimatorCase):
    def test_only_communication_changes(self):
        for seed in seeds(4, 60):
            with self.subTest(seed=seed):
                self.new_folder()
                features = [name for name in FEATURES if name != "nodes" and (name != "threads" or seed % 2)]
                self.write(random_run(seed, 2 + seed % 7, 200, features))
                measured = self.matched("-m")
                tables = self.estimate("-e", "unlimited", "--analyse")
                self.assert_sound(tables)
                for table, columns in [("events", "rank site thread"), ("statistics", "rank function count"),
                                       ("messages",
                                        "sender receiver tag bytes send_event recv_event recv_done_event mode"),
                                       ("collectives", " ".join(measured["collectives"])),
                                       ("unmatched", "kind reason event")]:
                    for column in columns.split():
                        numpy.testing.assert_array_equal(tables[table][column], measured[table][column], column)
                if "threads" not in features:
                    numpy.testing.assert_array_equal(computation(tables), computation(measured))
                messages = tables["messages"]
                done = messages["recv_done_event"] >= 0
                least = LATENCY + PER_BYTE * messages["bytes"]
                self.assertTrue((messages["end"] - messages["start"] >= least)[done].all())

    @needs_pmat
    def test_any_number_of_processes(self):
        for seed in seeds(3, 30):
            with self.subTest(seed=seed):
                self.new_folder()
                self.write(random_run(seed, 3 + 4 * (seed % 4), 400, FEATURES[seed % 2:]))
                self.tool("mat", "-m")
                packed = ["-t", "ethernet", "-e", "unlimited", "--target-ppn=2", "-a"]
                arguments = packed if seed % 4 else ["--add-latency=1us"]
                alone = self.estimate(*arguments, profile=None)
                printed = self.parallel_tool("pet", [4, 2, 3][seed % 3], *arguments).stdout
                self.assert_same_tables(alone, harness.read_tables(self.folder / ESTIMATE))
                self.assertEqual(printed, self.printed)

    @needs_pmat
    def test_long_coupled_runs_and_little_memory(self):
        for shape, ranks in [("pingpong", 2), ("halo", 64)]:
            self.new_folder()
            self.shape(shape, ranks, 1e5)
            self.tool("mat", "-m")
            alone = self.estimate("--memory=1M", "--tmp=.")
            self.parallel_tool("pet", 2, "-t", "net.ini")
            self.assert_same_tables(alone, harness.read_tables(self.folder / ESTIMATE))

    @needs_pmat
    def test_every_process_fails_together(self):
        program = Program(4)
        for call in (program.send, program.recv):
            for rank in (2, 3):
                call(rank, 5 - rank, 1 << 40)
        self.match(program)
        (self.folder / "slow.ini").write_text("[inside]\nlatency = 1us\nbandwidth = 1kB/s\n")
        (self.folder / "regions.ini").write_text("[absent]\n")
        shutil.copy(self.folder / OUTPUT, self.folder / "damaged.h5")
        with h5py.File(self.folder / "damaged.h5", "r+") as file:
            file["events/duration"][-1] = -1  # which only the last process reads
        for arguments, cause in [("-t absent.ini", "absent.ini"), ("--target-ppn=0", "--target-ppn"),
                                 ("damaged.h5", "damaged"), ("--ideal -u regions.ini", "no region"),
                                 ("-g slow.ini/fitted.ini", "slow.ini/fitted.ini"), ("--ideal -o slow.ini", "slow.ini"),
                                 ("-t ethernet", "deadlock"), ("-t ethernet --sweep", "deadlock")]:
            with self.subTest(arguments):
                result = self.parallel_tool("pet", 3, *arguments.split(), check=False)
                self.assertEqual((result.returncode, len(re.findall(f"pet: .*{cause}", result.stderr))), (1, 1),
                                 result.stderr)
        with self.subTest("one process aborts"):
            self.assertNotEqual(self.parallel_tool("pet", 3, "-t", "slow.ini", check=False).returncode, 0)
        self.assertFalse((self.folder / ESTIMATE).exists())


class CalibrationTest(EstimatorCase):
    def test_the_fit_finds_the_network_that_made_the_trace(self):
        """The input is an estimate, so the true profile is known."""
        program = ping_pong(8, 40)
        for size in (1024, 65536):
            for turn in range(40):
                program.send(turn % 2, 1 - turn % 2, size, gap=500)
                program.recv(1 - turn % 2, turn % 2, size)
        self.match(program)
        true = self.time(), self.time("--add-latency=5us", "-e", "16k")
        self.pet("-o", "made")
        self.assertAlmostEqual(self.time("-w", "made", "-g", "fitted.ini", profile=None) / true[0], 1, delta=0.005)
        text = (self.folder / "fitted.ini").read_text()
        self.assertIn("origin = fitted", text)
        self.assertAlmostEqual(int(re.search(r"latency = (\d+)ns", text)[1]), LATENCY, delta=20)
        self.assertAlmostEqual(self.time("-w", "made", "-t", "fitted.ini", "--add-latency=5us", profile=None) / true[1],
                               1, delta=0.005)

    def test_the_eager_limit_lies_between_the_sends_that_waited_and_those_that_did_not(self):
        program = ping_pong(8, 2)
        for size in (1000, 2000):
            program.send(0, 1, size)
            program.recv(1, 0, size, gap=500_000)
        program.run.calls[0][-1].end = program.run.calls[1][-1].end
        self.match(program)
        self.pet("-g", "fitted.ini", profile=None)
        self.assertIn("eager-limit = 1999B", (self.folder / "fitted.ini").read_text())

    def test_a_run_that_ended_is_never_fitted_a_deadlock(self):
        """The root goes on to a synchronous send, which the other receives before it joins the broadcast."""
        program, size = Program(2), 1 << 20
        program.call(0, "Bcast", blocks=[s.Operation(s.FROM_ROOT, program.world, 0, 0, size, 0)])
        with program.together():
            program.send(0, 1, 8, flags=s.SYNCHRONOUS)
            program.recv(1, 0, 8)
        program.call(1, "Bcast", blocks=[s.Operation(s.FROM_ROOT, program.world, 0, 0, 0, size)])
        self.match(program)
        self.assertIn("deadlock", self.refused())
        self.pet("-g", "fitted.ini", profile=None)
        self.assertIn("eager-limit = unlimited", (self.folder / "fitted.ini").read_text())

    def test_one_stall_does_not_set_the_cost_of_a_call(self):
        program = ping_pong(8, 100)
        program.send(0, 1, 8)
        program.run.calls[0][-1].end += 5_000_000
        program.recv(1, 0, 8)
        self.match(program)
        printed = self.pet("-g", "fitted.ini", profile=None).stdout
        overhead = re.search(r"send-overhead = 8B: (\d+)ns", (self.folder / "fitted.ini").read_text())
        self.assertLess(int(overhead[1]), 4000)  # the plain mean is over 50 us
        self.assertRegex(printed, r"error .0\.\d+% \(.[01]\.\d+% before.*\n.* [45]\.\d+ ms of stalls")

    def test_sends_that_are_always_held_briefly_are_a_rendezvous(self):
        """Each receive is posted only when its rank's last send is confirmed, which is after the next has begun."""
        self.match(ping_pong(2000, 100, gap=100))
        true = self.time("-e", "1k", "--add-latency=5us")
        self.pet("-e", "1k", "-o", "made")
        self.assertAlmostEqual(self.time("-w", "made", "--add-latency=5us", "-g", "fitted.ini", profile=None) / true, 1,
                               delta=0.01)
        text = (self.folder / "fitted.ini").read_text()
        self.assertIn("eager-limit = 1999B", text)
        self.assertAlmostEqual(int(re.search(r"latency = (\d+)ns", text)[1]), LATENCY, delta=50)

    def test_a_real_run_is_reproduced_and_the_error_printed(self):
        self.trace("patterns", "stencil", 512, 16, 500, flavour=harness.FLAVOURS[0])
        measured = self.matched("-m")["attrs"]["run_time"]
        error = 100 * (self.time("-g", "fitted.ini", profile=None) / measured - 1)
        self.assertAlmostEqual(float(re.search(r"error ([-+.\d]+)%", self.printed)[1]), error, delta=0.006)
        self.assertLess(abs(error), 3)
        self.assertLess(self.time("--ideal", profile=None), measured)

    def test_the_calibration_is_the_estimate_without_what_ifs(self):
        """pet then spares a replay. An added latency of 0.4 ns rounds to none, but is a what-if."""
        for seed in seeds(3, 30):
            with self.subTest(seed=seed):
                self.new_folder()
                self.write(random_run(seed, 5, 300, FEATURES[seed % 2:]))
                self.tool("mat", "-m")
                spared, played = self.estimate(profile=None), self.estimate("--add-latency=0.4ns", profile=None)
                played["attrs"]["estimate"] = spared["attrs"]["estimate"]
                self.assert_same_tables(spared, played)

    def test_an_ideal_network_gives_the_ideal_time_of_mat(self):
        for shape in ("halo", "master", "alltoall"):
            self.new_folder()
            self.shape(shape, 8, 5000)
            self.assertEqual(self.matched()["attrs"]["ideal_time"], self.time("--ideal", profile=None), shape)


class MeasureTest(EstimatorCase):
    def measure(self, flavour, ranks, *before, env=None, **options):
        env = {"LSAN_OPTIONS": "detect_leaks=0", **(env or {})}
        return self.command(*harness.mpiexec(ranks, flavour), *before, harness.tool("pet"), "--measure", "net.ini",
                            env=env, **options)

    @unittest.skipUnless("openmpi" in harness.FLAVOURS, "it takes Open MPI's setting for the eager limit")
    def test_it_finds_the_eager_limit_that_was_set(self):
        self.match(ping_pong(8, 2))
        self.measure("openmpi", 2, env={"OMPI_MCA_btl_vader_eager_limit": 2048})
        text = (self.folder / "net.ini").read_text()
        self.assertRegex(text, "description = Open MPI.*\norigin = measured")
        self.assertIn(int(re.search(r"eager-limit = (\d+)B", text)[1]), range(2048 - 100, 2048))  # less a header
        latency = re.search(r"latency = ([\d.]+)(ns|us)", text)
        self.assertGreaterEqual(self.time("-t", "net.ini", profile=None),
                                2 * float(latency[1]) * {"ns": 1, "us": 1000}[latency[2]])

    @harness.long_test
    @harness.each_flavour
    def test_two_nodes_give_both_links(self, flavour):
        rename = '[ "${PMI_RANK:-$OMPI_COMM_WORLD_RANK}" != 2 ] || hostname elsewhere; exec "$@"'
        if self.command("unshare", "--uts", "true", check=False).returncode:
            self.skipTest("it needs a namespace for the host name")
        printed = self.measure(flavour, 3, "unshare", "--uts", "sh", "-c", rename, "-").stdout
        self.assertRegex(printed, "Inside a node: .*\nBetween nodes: ")

    def test_failures_end_every_process(self):
        (self.folder / "net.ini").mkdir()
        for ranks, cause in [(1, "mpiexec -n 2"), (3, "net.ini: this is not a plain file")]:
            result = self.measure(harness.FLAVOURS[0], ranks, check=False)
            self.assertEqual((result.returncode, result.stderr.count(cause)), (1, 1), result.stderr)
