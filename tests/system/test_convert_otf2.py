"""tconv's OTF2, against the library's own tools and Python bindings, EZTrace, and scripted runs.

PEAT_OTF2_SAMPLES may name a folder with Pipit's two Score-P traces, ping-pong-otf2 and ping-pong-otf2-papi.
"""
import collections
import os
import random
import re
import shutil
import unittest
from pathlib import Path

import harness
import synthetic as s
from convert_case import AWKWARD, LEAKS_ALLOWED, ConvertCase, described, event_keys
from harness import rows

try:
    import otf2
except ImportError:
    otf2 = None

MESSAGE = "sender receiver tag bytes start end send_event send_done_event recv_event recv_done_event"
COLLECTIVE = "rank event done_event root bytes_sent bytes_received position side pattern"
SAMPLES = os.environ.get("PEAT_OTF2_SAMPLES")


def setUpModule():
    refusal = harness.run([harness.tool("tconv"), "--from-otf2", "/dev/null"], check=False).stderr
    if "built without" in refusal or not otf2 or not shutil.which("otf2-print"):
        raise unittest.SkipTest("needs OTF2 with its tools and Python bindings")


class Otf2Case(ConvertCase):
    def export(self):
        self.tconv("--to-otf2")
        result = self.command("otf2-print", "--warnings-as-errors", "-A", "otf2/traces.otf2")
        self.assertEqual(result.stderr, "")
        # It finds the remote group of an inter-communicator only for a main thread, whose number is small.
        self.assertEqual(re.findall(r"^(?!\w+ +\d{10}.*Intercomm).*INVALID.*", result.stdout, re.M)[:3], [])
        return result.stdout

    def imported(self, anchor="otf2/traces.otf2"):
        self.notes = self.tconv("--from-otf2", anchor, "-o", "back").stderr
        return self.matched("-w", "back", "-o", "back", path="back/tractor_t.trace.h5")


class RoundTrip(Otf2Case):
    def assert_round_trip(self, before):
        self.export()
        after = self.imported()
        self.assertEqual(self.notes, "")
        self.assertCountEqual(event_keys(after), event_keys(before))
        self.assertEqual(described(after, "messages", MESSAGE), described(before, "messages", MESSAGE))
        self.assertEqual(described(after, "collectives", COLLECTIVE),
                         [part for part in described(before, "collectives", COLLECTIVE) if part[-1] != 5])
        for table, columns in [("counter_values", "event counter before inside"), ("nodes", "name"),
                               ("ranks", "node wall_time threads complete"), ("spans", "rank start end")]:
            self.assertEqual(described(after, table, columns), described(before, table, columns))
        self.assertLessEqual(set(described(after, "functions", "name layer")) - {("MEASUREMENT SWITCH", "tracer")},
                             set(described(before, "functions", "name layer")))
        return after

    def test_random_runs(self):
        for seed in range(100 if harness.LONG else 6):
            with self.subTest(seed):
                self.new_folder()
                features = ["regions", "flushes", "polls", "nodes"] + ["threads"] * (seed % 2) + ["lost"] * (seed < 3)
                self.assert_round_trip(self.random(seed, features)[1])

    @harness.each_flavour
    def test_a_real_run(self, flavour):
        self.trace("blocking_ring", ranks=3, flavour=flavour)
        before = self.matched()
        self.assertEqual(len(before["messages"]["tag"]), 15)
        after = self.assert_round_trip(before)
        self.assertEqual(after["events"]["wait"].tolist(), before["events"]["wait"].tolist())
        self.assertRegex(self.export(), r"SOURCE_CODE_LOCATION.*blocking_ring\.c:\d+")

    @harness.each_flavour
    def test_real_random_traffic(self, flavour):
        for threads in 1, 3:
            self.trace("named_payloads", 7, 30, threads, ranks=3, flavour=flavour)
            before = self.matched()
            self.assertGreater(len(before["messages"]["tag"]), 100)
            self.assert_round_trip(before)

    def test_counters_gates_and_an_endless_receive(self):
        run = s.Run(2)
        run.settings += [("counter", "PAPI_TOT_CYC"), ("counter", "PAPI_L2_TCM")]
        run.call(0, "MPI_Send", 2000, 2100, blocks=[s.send(run.world, 1, 7, 64)], counters=[(5, 2**40), (0, 3)])
        run.call(0, "MPI_Pcontrol", 3000, 3000, kind=s.GATE_OFF, untimed=True)
        run.call(0, "MPI_Pcontrol", 5000, 5000, kind=s.GATE_ON, untimed=True)
        run.call(0, AWKWARD, 6000, 7000, layer="user")
        run.call(0, "kernel", 6000, 6500, layer="gpu", thread=1)
        run.call(1, "MPI_Irecv", 2500, 2600, starts=[s.receive(run.world, 0, 7, 64)], counters=[(1, 2), (3, 4)])
        run.finalize()
        after = self.assert_round_trip(self.synthetic(run))
        self.assertEqual(after["messages"]["recv_done_event"].tolist(), [-1])
        self.assertEqual(after["counter_values"]["inside"].tolist(), [2**40, 3, 2, 4])
        self.assertEqual(len(after["spans"]["rank"]), 3)

    def test_more_than_fits_in_the_buffers(self):
        self.tool("synth", "outstanding", "-n", 2, "-c", "8e5", "-o", ".")
        before = self.matched("-m")
        self.tconv("--to-otf2")
        after = self.imported()
        for column in MESSAGE.split():
            self.assertTrue((after["messages"][column] == before["messages"][column]).all(), column)


class Export(Otf2Case):
    def test_the_library_reads_the_scripted_messages(self):
        run, _ = self.random(11, (), steps=200)
        self.export()
        found = collections.Counter()
        with otf2.reader.open(str(self.folder / "otf2/traces.otf2")) as trace:
            self.assertEqual([group.system_tree_parent.name for group in trace.definitions.location_groups], run.hosts)
        printed = self.command("otf2-print", "otf2/traces.otf2").stdout
        for kind, *numbers in re.findall(r"^MPI_I?(SEND|RECV) +(\d+) +(\d+) .*?<(\d+)>\), Comm.*Tag: (\d+), "
                                         r"Length: (\d+)", printed, re.M):
            found[kind, *map(int, numbers)] += 1
        expected = collections.Counter(
            ("SEND", call.rank, call.start, end.peer, end.tag, end.size) if end.kind == s.SEND else
            ("RECV", call.rank, end.done.end, end.peer, end.tag, end.size)
            for calls in run.calls for call in calls for end in call.blocks + call.starts
            if end.kind in (s.SEND, s.RECEIVE) and end.ending != s.CANCELLED)
        self.assertGreater(len(expected), 100)
        self.assertEqual(found, expected)

    def test_an_extract(self):
        self.random(12)
        self.tconv("--extract", "--ranks=1,2", "--from=30us")
        self.assertIn("lack their other end", self.tconv("--to-otf2", "extract").stderr)
        self.assertEqual(set(self.imported()["messages"]["sender"]), {1, 2})

    def test_a_full_disk_leaves_earlier_output(self):
        """The library holds back 4 MiB of each file, so only a longer one fails before it is closed."""
        self.random(16, steps=20)
        self.tconv("--to-otf2")
        self.tool("synth", "halo", "-n", 2, "-c", "3e5", "-o", "long")
        self.tool("mat", "-m", "-w", "long", "-o", "long")
        for rooms, source in ([0, 4, 12, 24], "out"), ([100, 4500, 7000, 10000], "long"):
            self.assert_survives_a_full_disk(r"traces\.otf2", rooms, ["--to-otf2"], ["--to-otf2", source])
        options = ["--from-otf2", "otf2"]
        self.assert_survives_a_full_disk(r"tractor_t\.\d\.h5", [0, 4, 12, 24], options, options)

    def test_replaces_only_its_own(self):
        self.random(13, steps=20)
        self.export()
        self.export()
        write_by_hand(self.folder / "theirs")
        self.assert_refused("tconv did not write it", "--to-otf2", "-o", "theirs")
        self.assert_refused("tconv did not write it", "--from-otf2", "otf2")
        self.tconv("--from-otf2", "otf2", "-o", "back")
        self.tconv("--from-otf2", "theirs", "-o", "back")
        self.assertEqual(sorted(os.listdir(self.folder / "back")), ["tractor_t.0.h5", "tractor_t.1.h5"])


def write_by_hand(folder):
    """Two ranks as Score-P writes them, with ticks of 2 ns and a communicator in reverse order."""
    with otf2.writer.open(str(folder), timer_resolution=500_000_000) as trace:
        define, mpi = trace.definitions, otf2.Paradigm.MPI
        node = define.system_tree_node("host")
        processes = [define.location_group(f"MPI Rank {rank}", system_tree_parent=node) for rank in range(2)]
        mains = [define.location("Master thread", group=process) for process in processes]
        helper = trace.event_writer_from_location(define.location("Thread 1", group=processes[1]))
        writers = [trace.event_writer_from_location(location) for location in mains]
        define.group("all", group_type=otf2.GroupType.COMM_LOCATIONS, paradigm=mpi, members=mains)
        comm = define.comm("reversed", define.group("", group_type=otf2.GroupType.COMM_GROUP, paradigm=mpi,
                                                    members=[1, 0]))
        main = define.region("main", paradigm=otf2.Paradigm.COMPILER)

        def call(writer, name, start, end, *records):
            writer.enter(start, define.region(name, paradigm=mpi))
            for record, *arguments in records:
                getattr(writer, record)(start + 1, *arguments)
            writer.leave(end, define.region(name, paradigm=mpi))

        for writer in writers:
            writer.enter(1000, main)
            call(writer, "MPI_Init", 1000, 1100, ("mpi_collective_end", otf2.CollectiveOp.CREATE_HANDLE, comm, 0, 0, 0))
        call(writers[1], "MPI_Irecv", 1200, 1210, ("mpi_irecv_request", 1))
        call(writers[1], "MPI_Irecv", 1220, 1230, ("mpi_irecv_request", 2))
        call(writers[1], "MPI_Irecv", 1240, 1250, ("mpi_irecv_request", 3))
        call(writers[1], "MPI_Wait", 1260, 1270, ("mpi_request_cancelled", 1))
        call(writers[0], "MPI_Ssend", 1500, 1510, ("mpi_send", 0, comm, 9, 100))
        call(writers[0], "MPI_Isend", 1600, 1610, ("mpi_isend", 0, comm, 9, 200, 1))
        call(writers[0], "MPI_Wait", 1620, 1630, ("mpi_isend_complete", 1))
        call(helper, "MPI_Wait", 1300, 1700, ("mpi_irecv", 1, comm, 9, 200, 3))
        call(writers[1], "MPI_Wait", 1800, 1810, ("mpi_irecv", 1, comm, 9, 100, 2))
        writers[0].buffer_flush(1700, 1750)
        for rank, writer in enumerate(writers):
            call(writer, "MPI_Bcast", 1900 + 50 * rank, 2000, ("mpi_collective_begin",),
                 ("mpi_collective_end", otf2.CollectiveOp.BCAST, comm, 0, 8 * rank, 8 - 8 * rank))
            call(writer, "MPI_Finalize", 2100, 2200)
            writer.leave(2300, main)


class Import(Otf2Case):
    def test_a_trace_written_by_the_library(self):
        write_by_hand(self.folder / "otf2")
        tables = self.imported("otf2")
        self.assertEqual(self.notes, "")
        self.assertEqual(described(tables, "messages", "sender receiver bytes mode start end recv_event"),
                         [(0, 1, 100, 2, 1000, 1620, (1, 440, 20, "MPI_Irecv")),
                          (0, 1, 200, 0, 1200, 1400, (1, 480, 20, "MPI_Irecv"))])
        self.assertEqual(described(tables, "collectives", "rank root position bytes_sent"),
                         [(0, 1, 1, 0), (1, 1, 0, 8)])
        self.assertEqual(described(tables, "waits", "state rank culprit time"),
                         [("late_broadcast", 0, 1, 100), ("late_sender", 1, 0, 600)])
        self.assertEqual(described(tables, "ranks", "threads wall_time tracer_time"), [(1, 2000, 100), (2, 2000, 0)])
        self.assertIn((0, 0, 2600, "main"), event_keys(tables))
        self.assertEqual(rows(tables["unmatched"]) + rows(tables["open_requests"]), [])
        self.assertIn("MPI_Bcast", self.tool("ctt", "-w", "back").stdout)
        self.tool("pet", "back", "--ideal")
        estimate = harness.read_tables(self.folder / "estimate/tractor_t.trace.h5")
        self.assertEqual(described(estimate, "messages", "sender receiver bytes"), [(0, 1, 100), (0, 1, 200)])
        self.assertLess(estimate["attrs"]["run_time"], tables["attrs"]["run_time"])

    @unittest.skipUnless(shutil.which("eztrace") and "mpich" in harness.FLAVOURS, "needs EZTrace and MPICH")
    def test_eztrace(self):
        self.command(*harness.mpiexec(2, "mpich"), "eztrace", "-t", "mpich", harness.app("blocking_ring"))
        tables = self.imported("blocking_ring_trace")
        self.assertEqual(described(tables, "messages", "sender receiver tag bytes"),
                         [(rank, 1 - rank, tag, 4 * (tag + rank)) for rank in range(2) for tag in range(5)])
        self.assertEqual(tables["collectives"]["root"].tolist(), [1, 1])
        self.assertEqual(described(tables, "ranks", "complete"), [(1,), (1,)])
        self.assertTrue((tables["ranks"]["mpi_time"] > 0).all())
        self.assertTrue((tables["messages"]["start"] <= tables["messages"]["end"]).all())

    @unittest.skipUnless(SAMPLES, "set PEAT_OTF2_SAMPLES")
    def test_score_p(self):
        for name in "ping-pong-otf2", "ping-pong-otf2-papi":
            tables = self.imported(Path(SAMPLES, name, "traces.otf2"))
            self.assertEqual(self.notes, "")
            self.assertEqual(described(tables, "matrix", "sender receiver count bytes"),
                             [(0, 1, 8, 4177920), (1, 0, 8, 4177920)])
        self.assertEqual(tables["counters"]["name"].tolist(), ["PAPI_TOT_CYC", "PAPI_L2_TCM", "PAPI_BR_MSP"])
        self.assertEqual(tables["counter_values"]["inside"][0], 87997941 - 122765)  # as otf2-print shows MPI_Init

    def test_missing_and_damaged_files(self):
        self.assert_refused("there is no such file", "--from-otf2", "absent.otf2")
        (self.folder / "text.otf2").write_text("not a trace")
        self.assert_refused("text.otf2: cannot read it", "--from-otf2", "text.otf2")
        self.random(14, steps=60)
        self.tconv("--to-otf2")
        self.tconv("--from-otf2", "otf2", "-o", "back")
        before = (self.folder / "back/tractor_t.0.h5").read_bytes()
        for name in "traces/3.evt", "traces.def":
            path = self.folder / "otf2" / name
            whole = path.read_bytes()
            for damage in path.unlink, lambda: path.write_bytes(whole[:len(whole) // 2]):
                damage()
                self.assert_refused("traces.otf2: cannot read", "--from-otf2", "otf2", "-o", "back")
            path.write_bytes(whole)
        self.assertEqual((self.folder / "back/tractor_t.0.h5").read_bytes(), before)

    def test_flipped_bytes(self):
        self.random(15, steps=60)
        self.tconv("--to-otf2")
        rng = random.Random(15)
        for trial in range(1000 if harness.LONG else 20):
            path = self.folder / "otf2" / rng.choice(["traces.def", "traces/1.evt"])
            whole = path.read_bytes()
            damaged = bytearray(whole)
            damaged[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
            path.write_bytes(damaged)
            result = self.tconv("--from-otf2", "otf2", "-o", "back", check=False, timeout=20,
                                env=LEAKS_ALLOWED)
            self.assertTrue(result.returncode == 0 or result.returncode == 1 and result.stderr, (trial, result))
            path.write_bytes(whole)
