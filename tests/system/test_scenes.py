"""Small synthetic runs whose answers follow by arithmetic, and the large shapes of synth."""
import json
import random

import numpy

import synthetic as s
from analysis_case import OUTPUT, AnalysisCase, needs_pmat, pick, seeds, site_keys
from harness import LONG, read_tables, rows
from random_runs import random_run
from reference import Reference

MS = 10**6
SHAPES = "halo alltoall pingpong skewed master outstanding communicators tags threads polling".split()


def stepped(size, work, steps=10, cost=1000, kind=s.ALL_TO_ALL):
    """In each step rank r computes for work(r), and then all meet."""
    run = s.Run(size)
    for _ in range(steps):
        entries = [run.end_of(rank) + work(rank) for rank in range(size)]
        for rank, entry in enumerate(entries):
            run.call(rank, "MPI_Allreduce", entry, max(entries) + cost, blocks=[s.Operation(kind, run.world, size=8)])
    return run


def message(run, sender, receiver, start, latency, size=8, tag=0, posted=None):
    run.call(sender, "MPI_Send", start, start + 10, blocks=[s.send(run.world, receiver, tag, size)])
    run.call(receiver, "MPI_Recv", posted or start - 10, start + latency,
             blocks=[s.receive(run.world, sender, tag, size)])


def stuck(run, rank, function, *operations, **more):
    start = run.end_of(rank) + 100
    run.call(rank, function, start, start, unfinished=True, blocks=list(operations), **more)


class SceneCase(AnalysisCase):
    def analyse(self, run, finalize=True, **options):
        if finalize:
            run.finalize(0)
        self.new_folder()
        self.write(run, **options)
        done = self.tool("mat")
        self.report = " ".join((done.stdout + done.stderr).split())
        tables = read_tables(self.folder / OUTPUT)
        self.assert_sound(tables)
        return tables


class DefinitionTest(SceneCase):
    def test_statistics_histogram_and_counters(self):
        run = s.Run(2)
        run.settings += [("BOUNDARIES", "10,1k"), ("counter", "CYCLES"), ("counter", "MISSES")]
        for step, size in enumerate([0, 10, 11, 1024, 1025, 2**33], 1):
            message(run, 0, 1, step * 10**10, step * 10**9, size)
            run.calls[0][-1].counters = [(step, 2**34), (0, 1)]
        tables = self.analyse(run)
        names = tables["functions"]["name"].tolist()
        self.assertIn((1, names.index("MPI_Recv"), 6, 10**9 + 10, 6 * 10**9 + 10),
                      pick(tables["statistics"], "rank function count least most"))
        self.assertEqual(pick(tables["size_bins"], "least most"), [(0, 10), (11, 1024), (1025, -1)])
        self.assertEqual(pick(tables["histogram"], "rank bin count"), [(r, b, 2) for r in (0, 1) for b in (0, 1, 2)])
        self.assertEqual(tables["counters"]["name"].tolist(), ["CYCLES", "MISSES"])
        self.assertEqual(pick(tables["counter_statistics"], "counter before inside"), [(0, 21, 6 * 2**34), (1, 0, 6)])
        self.assertEqual(pick(tables["counter_values"], "event counter before")[2:4], [(2, 0, 2), (2, 1, 0)])

    def test_wall_time_leaves_out_what_was_gated_and_counts_outermost_calls(self):
        run = s.Run(1)
        run.call(0, "MPI_Comm_free", 2000, 5000, encloses=True)
        run.call(0, "MPI_Comm_rank", 3000, 4000)
        run.call(0, "MPI_Comm_rank", 3000, 9000, thread=1)
        run.call(0, "MPI_Pcontrol", 10_000, 10_000, kind=s.GATE_OFF, untimed=True)
        run.call(0, "MPI_Comm_size", 20_000, 21_000)
        run.call(0, "MPI_Pcontrol", 50_000, 50_000, kind=s.GATE_ON, untimed=True)
        run.call(0, "tractor_flush", 51_000, 52_000, layer="tracer")
        tables = self.analyse(run)
        self.assertEqual(pick(tables["spans"], "start end"), [(1000, 10_000), (50_000, 52_000)])
        self.assertEqual(pick(tables["ranks"], "wall_time mpi_time tracer_time useful_time threads"),
                         [(11_000, 3000, 1000, 7000, 2)])

    def test_overlapping_sends_of_two_threads_are_flagged(self):
        run = s.Run(2)
        for thread, start in [(0, 2000), (1, 2050), (1, 5000)]:
            run.call(0, "MPI_Send", start, start + 100, thread=thread, blocks=[s.send(run.world, 1)])
            run.call(1, "MPI_Recv", 4 * start, 4 * start + 100, blocks=[s.receive(run.world, 0)])
        self.assertEqual(self.analyse(run)["messages"]["ambiguous"].tolist(), [1, 1, 0])

    def test_a_wildcard_that_never_completes_leaves_later_pairs_open(self):
        run = s.Run(2)
        run.call(1, "MPI_Irecv", 2000, 2100, starts=[s.receive(run.world, s.PEER_ANY)])
        run.call(0, "MPI_Send", 3000, 3100, blocks=[s.send(run.world, 1)])
        message(run, 0, 1, 5000, 500)
        tables = self.analyse(run)
        self.assertTrue(tables["messages"]["ambiguous"].all() and len(tables["messages"]["tag"]))
        self.assertEqual(pick(tables["open_requests"], "kind rank"), [("receive", 1)])

    def test_equal_waits_for_one_rank_have_one_state_in_any_order(self):
        for kinds in [(s.FROM_ROOT, s.BARRIER), (s.BARRIER, s.FROM_ROOT)]:
            run = s.Run(2)
            for rank, start in enumerate([2000, 5000]):
                parts = [s.Operation(kind, run.world, 1 if kind == s.FROM_ROOT else s.PEER_NONE) for kind in kinds]
                run.call(rank, "MPI_Startall", start, start + 100, starts=parts)
                run.call(rank, "MPI_Waitall", start + 100, 6000, completes=parts)
            self.assertEqual(pick(self.analyse(run)["waits"], "state time"), [("wait_at_barrier", 2900)])

    def test_a_chain_of_waits_leads_to_the_late_computation(self):
        run = s.Run(3)
        run.call(2, "MPI_Comm_rank", 1000, 1000)
        message(run, 2, 1, 10 * MS, 20, posted=1000)
        message(run, 1, 0, 10 * MS + 20, 20, posted=1000)
        tables = self.analyse(run)
        names = [function for function, _ in site_keys(tables)]
        (delay,) = [row for row in rows(tables["delays"]) if row["time"] > 100]
        self.assertEqual((delay["rank"], names[delay["from_site"]], names[delay["to_site"]]),
                         (2, "MPI_Comm_rank", "MPI_Send"))
        self.assertAlmostEqual(delay["time"], 2 * (10 * MS - 1000), delta=100)
        self.assertAlmostEqual(delay["indirect_time"], 10 * MS - 1000, delta=100)
        self.assertEqual(pick(tables["critical_path"], "rank start end"),
                         [(0, 10 * MS + 20, 10 * MS + 40), (1, 10 * MS, 10 * MS + 20), (2, 1000, 10 * MS)])


class FindingTest(SceneCase):
    def test_imbalance(self):
        tables = self.analyse(stepped(8, lambda rank: 19 * MS if rank >= 4 else 10 * MS, cost=MS))
        for name, value in dict(load_balance=14.5 / 19, communication_efficiency=0.95, serialisation_efficiency=1,
                                transfer_efficiency=0.95).items():
            self.assertAlmostEqual(tables["attrs"][name], value, msg=name)
        finding = rows(tables["findings"])[0]
        self.assertEqual((finding["kind"], finding["ranks"], finding["time"]), ("wait", "4-7", 4 * 10 * 9 * MS))
        self.assertAlmostEqual(finding["share"], 0.225)
        self.assertRegex(finding["text"], r"MPI_Allreduce.*ranks 4-7.*1\.9x")
        self.assertLessEqual(len(self.tool("mat").stdout.splitlines()), 50)

    def test_a_healthy_run_has_no_finding(self):
        tables = self.analyse(stepped(4, lambda rank: 10 * MS + rank))
        self.assertEqual(rows(tables["findings"]), [])
        self.assertIn("healthy", self.report)

    def test_a_slow_network_is_not_blamed_on_a_rank(self):
        tables = self.analyse(stepped(4, lambda rank: MS, cost=3 * MS))
        self.assertEqual(pick(tables["findings"], "kind time"), [("communication", 4 * 10 * 3 * MS)])

    def test_at_most_five_findings_largest_first(self):
        run = s.Run(2)
        for site in range(8):
            entry = run.end_of(0)
            for rank, late in enumerate([0, (8 + site) * MS]):
                run.call(rank, "MPI_Barrier", entry + late, entry + (8 + site) * MS, site=site,
                         blocks=[s.Operation(s.BARRIER, run.world)])
        self.assertEqual(self.analyse(run)["findings"]["time"].tolist(), [n * MS for n in (15, 14, 13, 12, 11)])

    def test_bandwidth_is_compared_among_like_sizes(self):
        run = s.Run(2)
        for i in range(200):
            size, latency = [(8, 1000), (2**20, 100_000)][i % 2]
            message(run, 0, 1, (i + 1) * 10 * MS, latency * (20 if i == 51 else 1), size,
                    posted=(i + 1) * 10 * MS - (5 * MS if i == 70 else 10))
        tables = self.analyse(run)
        worst = rows(tables["least_bandwidth"])[0]
        self.assertEqual((worst["kind"], worst["event"], worst["bytes"]), ("p2p", 52, 2**20))
        self.assertAlmostEqual(worst["slowdown"], 20, delta=2)
        self.assertAlmostEqual(worst["bandwidth"], 2**20 / 0.002)
        self.assertEqual(pick(tables["most_imbalance"], "kind event time")[0], ("p2p", 71, 5 * MS))

    def test_text_from_a_trace_stays_text(self):
        run = stepped(2, lambda rank: MS * (1 + rank))
        name = 'a"b\\\n\x1b[31m%s\u00e9'
        run.hosts = [name] * 2
        for call in run.calls[0][1:] + run.calls[1][1:]:
            call.function = name
        self.assertIn("\u00e9", "".join(self.analyse(run)["functions"]["name"]))
        self.assertNotIn("\x1b", self.report)
        self.assertTrue(json.loads(self.tool("mat", "--json").stdout)["findings"])


class UnfinishedTest(SceneCase):
    def deadlocked(self, run, **options):
        tables = self.analyse(run, finalize=False, **options)
        found = [row["rank"] for row in rows(tables["unfinished"]) if row["deadlocked"]]
        bare = self.matched("-m", "-o", "bare", path="bare/tractor_t.trace.h5")
        self.assertEqual(rows(bare["unfinished"]), rows(tables["unfinished"]))
        self.assertEqual("deadlock" in tables["findings"]["kind"], bool(found))
        return found

    def test_collectives_on_two_communicators(self):
        run = stepped(3, lambda rank: MS)
        other = run.comm([0, 1, 2])
        for rank in range(3):
            stuck(run, rank, "MPI_Barrier", s.Operation(s.BARRIER, other if rank == 2 else run.world))
        self.assertIn(2, self.deadlocked(run))

    def test_a_send_with_its_receive_posted_is_no_deadlock(self):
        run = stepped(2, lambda rank: MS)
        stuck(run, 0, "MPI_Ssend", s.send(run.world, 1, flags=s.SYNCHRONOUS))
        stuck(run, 1, "MPI_Recv", s.receive(run.world, 0, posted=(s.PEER_ANY, s.TAG_ANY, 8)))
        self.assertEqual(self.deadlocked(run), [])

    def test_a_wrong_tag_is_a_deadlock(self):
        run = stepped(2, lambda rank: MS)
        stuck(run, 0, "MPI_Ssend", s.send(run.world, 1, tag=1, flags=s.SYNCHRONOUS))
        stuck(run, 1, "MPI_Recv", s.receive(run.world, 0, tag=2))
        self.assertEqual(self.deadlocked(run), [0, 1])

    def test_a_wildcard_is_stuck_only_if_every_other_rank_is(self):
        run = stepped(3, lambda rank: MS)
        stuck(run, 0, "MPI_Recv", s.receive(run.world, s.PEER_ANY))
        stuck(run, 1, "MPI_Recv", s.receive(run.world, 0))
        self.assertEqual(self.deadlocked(run), [])
        stuck(run, 2, "MPI_Recv", s.receive(run.world, 1))
        self.assertIn(0, self.deadlocked(run))

    def test_waiting_for_a_missing_rank_is_no_deadlock(self):
        run = stepped(2, lambda rank: MS)
        for rank in range(2):
            stuck(run, rank, "MPI_Recv", s.receive(run.world, 1 - rank))
        self.assertEqual(self.deadlocked(run, ranks=[0]), [])
        self.assertEqual(self.deadlocked(run), [0, 1])

    def test_a_kill_at_any_moment_is_no_deadlock_and_loses_no_message(self):
        for seed in seeds(8, 300):
            run, rng = random_run(seed, 5, 300), random.Random(seed)
            moment = rng.randrange(run.end_of(0) // 4, run.end_of(0) * 3 // 4)
            for rank in range(run.size):
                cut = moment + rng.randrange(20_000) * (seed % 2)
                run.calls[rank] = [call for call in run.calls[rank] if call.start < cut]
                last = run.calls[rank][-1]
                if last.end > cut and (last.starts or last.claims or last.function == "MPI_Request_free"):
                    run.calls[rank].pop()
                elif last.end > cut:
                    last.unfinished = True
            with self.subTest(seed=seed):
                self.assertEqual(self.deadlocked(run), [])
                tables = read_tables(self.folder / OUTPUT)
                self.assertNotIn("lost", tables["unmatched"]["reason"])
                self.assertEqual(len(set(tables["spans"]["end"].tolist())), 1)
                self.assertTrue(0 < tables["attrs"]["transfer_efficiency"] <= 1)
                if LONG:
                    self.assert_same_tables(tables, self.parallel_matched(3))


class ClockTest(SceneCase):
    LATENCY = 2000

    def skew(self, run, seed):
        rng = random.Random(seed)
        run.hosts = [f"node{rank}" for rank in range(run.size)]
        run.clocks = {host: s.Clock(rng.randrange(-5 * 10**9, 5 * 10**9), rng.choice([-100, 100, 30]))
                      for host in run.hosts[1:]}

    def assert_aligned(self, run):
        """Whichever clock the result follows, all ranks' errors lie on one line."""
        tables = self.analyse(run)
        true = numpy.array([call.start for call in Reference(run).events])
        errors = tables["events"]["start"] - true
        errors = errors - numpy.polyval(numpy.polyfit(true, errors, 1), true)
        self.assertLess(errors.max() - errors.min(), self.LATENCY)
        self.assertTrue((tables["nodes"]["clock_uncertainty"] >= 0).all())
        self.assertRegex(self.report, "(?i)clock")
        return tables

    def test_from_messages_on_a_ring(self):
        for seed in seeds(2, 30):
            run, rng = s.Run(6), random.Random(seed)
            for step in range(600):
                ends = [step // 2 % 6, (step // 2 + 1) % 6][::1 if step % 2 else -1]
                message(run, *ends, (step + 1) * 20 * MS, self.LATENCY + int(rng.expovariate(1 / 500)))
            self.skew(run, seed)
            tables = self.assert_aligned(run)
        self.assert_same_tables(tables, self.parallel_matched(3))

    def test_from_collectives_alone(self):
        rng = random.Random(1)
        run = stepped(5, lambda rank: 100 * MS + rng.randrange(200_000), steps=100, cost=self.LATENCY)
        self.skew(run, 1)
        self.assert_aligned(run)

    def ring_of_nodes(self, steps, meets):
        """A halo on 48 nodes, of which a quarter is always late. Messages one way take longer."""
        run, rng = s.Run(48), random.Random(1)
        for step in range(steps):
            start = (step + 1) * 20 * MS
            ready = [start + (100_000 if rank // 12 == 1 else 0) + rng.randrange(500) for rank in range(48)]
            for rank in range(48):
                peers = (rank - 1) % 48, (rank + 1) % 48
                for side, peer in enumerate(peers):
                    run.call(rank, "MPI_Send", ready[rank] + 10 * side, ready[rank] + 10 * side + 5,
                             blocks=[s.send(run.world, peer)])
                for peer, latency in zip(peers, (self.LATENCY // 2, self.LATENCY * 3 // 5)):
                    entry = run.end_of(rank)
                    run.call(rank, "MPI_Recv", entry, max(entry, ready[peer] + 10 + latency),
                             blocks=[s.receive(run.world, peer)])
            if meets(step):
                latest = max(map(run.end_of, range(48)))
                for rank in range(48):
                    run.call(rank, "MPI_Allreduce", run.end_of(rank), latest + 1000 + rng.randrange(500),
                             blocks=[s.Operation(s.ALL_TO_ALL, run.world, size=8)])
        return run

    def test_errors_neither_add_up_along_a_ring_nor_follow_an_imbalance(self):
        run = self.ring_of_nodes(32, lambda step: True)
        self.skew(run, 1)
        tables = self.assert_aligned(run)
        waits = tables["waits"]
        self.assertGreater(waits["time"][waits["culprit"] // 12 == 1].sum(), 0.7 * waits["time"].sum())
        self.assert_same_tables(tables, self.parallel_matched(3))

    def test_one_collective_does_not_outweigh_the_drift_that_messages_show(self):
        run = self.ring_of_nodes(32, lambda step: step == 0)
        self.skew(run, 1)
        drifts = [-run.clocks.get(host, s.Clock()).drift for host in run.hosts]
        numpy.testing.assert_allclose(self.analyse(run)["nodes"]["clock_drift"], drifts, atol=10)

    def test_what_no_line_explains_is_repaired(self):
        run = s.Run(2)
        for step in range(100):
            message(run, step % 2, 1 - step % 2, (step + 1) * MS, self.LATENCY)
        for call in run.calls[1][40:60]:
            call.start, call.end = call.start - 50_000, call.end - 50_000
        self.skew(run, 2)
        tables = self.analyse(run)
        self.assertGreater(tables["attrs"]["repaired_events"], 0)
        self.assertLess(tables["attrs"]["largest_repair"], 100_000)
        self.assert_same_tables(tables, self.parallel_matched(2))

    def test_random_runs_keep_their_pairs_and_their_order(self):
        for seed in seeds(2, 60):
            run = random_run(seed, 6, 500, [(), ("threads",), ("regions", "filters")][seed % 3])
            self.skew(run, seed)
            tables = self.analyse(run, finalize=False)
            self.assertCountEqual(pick(tables["messages"], "sender receiver tag bytes"),
                                  [row[:4] for row in Reference(run).messages()])


class ShapeTest(AnalysisCase):
    @needs_pmat
    def test_odd_shapes(self):
        for name in SHAPES:
            with self.subTest(name):
                self.new_folder()
                calls = self.shape(name, 5, 10**6 if LONG else 30_000, "--per-node", 2)
                tables = self.matched()
                self.assert_sound(tables)
                self.assertEqual(tables["statistics"]["count"].sum(), calls)
                self.assertEqual(rows(tables["unmatched"]) + rows(tables["open_requests"]), [])
                self.assertEqual(tables["attrs"]["repaired_events"] + tables["attrs"]["ambiguous_messages"], 0)
                self.assert_same_tables(tables, self.parallel_matched(2))

    @needs_pmat
    def test_spilling_gives_the_same_tables(self):
        self.shape("halo", 8, 600_000)
        (self.folder / "spill").mkdir()
        expected = self.matched()
        self.assert_same_tables(expected, self.matched("--memory", "8M", "--tmp", "spill"))
        self.assert_same_tables(expected, self.parallel_matched(2, "--memory", "8M", "--tmp", "spill"))
        self.assertEqual(list((self.folder / "spill").iterdir()), [])
        refusal = self.tool("mat", "--memory", "8M", "--tmp", "nowhere/at/all", check=False)
        self.assertIn("nowhere/at/all", refusal.stderr)
        self.assertEqual(refusal.returncode, 1)
