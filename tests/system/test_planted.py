"""Real runs with planted delays, hangs and skewed clocks, against the times that the program itself measured."""
import json
import statistics
from collections import defaultdict, namedtuple

from analysis_case import OUTPUT, AnalysisCase, function_names, pick
from harness import each_flavour, preload, read_tables, rows

Timed = namedtuple("Timed", "line entry exit")
REPEATS = 3
ATTEMPTS = 3

# A state, the ranks that wait in it, and for whom.
WAITS = [("late_sender", [0], 1), ("late_receiver", [3], 2), ("wait_at_barrier", [0, 1, 3], 2),
         ("late_broadcast", [0, 1, 2], 3), ("early_reduce", [2], 1), ("wait_at_nxn", [1], 3), ("wait_at_nxn", [0], 2)]


class PlantedTest(AnalysisCase):
    def play(self, flavour, *scenes, **options):
        self.trace("planted", *scenes, ranks=4, flavour=flavour, **options)
        self.log = defaultdict(list)
        for rank in range(4):
            for name, *values in map(str.split, (self.folder / f"log.{rank}").read_text().splitlines()):
                self.log[name, rank].append(Timed(*map(int, values)))
        self.report = self.tool("mat").stdout
        self.tables = read_tables(self.folder / OUTPUT)
        self.assert_sound(self.tables)

    def line_of(self, site):
        self.assertTrue(self.tables["sites"]["file"][site].endswith("planted.c"))
        return self.tables["sites"]["line"][site]

    def line(self, name, rank):
        return self.log[name, rank][0].line

    def assert_near(self, found, expected):
        self.assertAlmostEqual(found, expected, delta=0.02 * expected)

    def lateness(self, waiter, culprit):
        return sum(max(0, late.entry - own.entry) for own, late in zip(self.log[waiter], self.log[culprit]))

    def assert_wait(self, state, waiter, culprit):
        found = [wait["time"] for wait in rows(self.tables["waits"])
                 if (wait["state"], wait["rank"], wait["culprit"], self.line_of(wait["site"]))
                 == (state, waiter[1], culprit[1], self.line(*waiter))]
        self.assert_near(sum(found), self.lateness(waiter, culprit))

    def check_chain(self):
        for rank in range(3):
            self.assert_wait("late_sender", ("chain_receive", rank), ("chain_send", rank + 1))
        waits = [self.lateness(("chain_receive", rank), ("chain_send", rank + 1)) for rank in range(3)]
        causes = [delay for delay in rows(self.tables["delays"])
                  if self.line_of(delay["wait_site"]) == self.line("chain_receive", 0)]
        worst = max(causes, key=lambda delay: delay["time"])
        self.assertEqual((worst["rank"], self.line_of(worst["from_site"]), self.line_of(worst["to_site"])),
                         (3, self.line("chain_start", 3), self.line("chain_send", 3)))
        # A rank that is woken late adds a delay of its own, but at least rank 2's wait reaches all three.
        self.assertGreater(worst["time"], 0.7 * 3 * min(waits))
        self.assertGreater(worst["indirect_time"], 0.5 * worst["time"])

    def check_regions(self):
        regions = dict(zip(function_names(self.tables, self.tables["regions"]["function"]),
                           rows(self.tables["regions"])))
        work = {name: [[call.exit - call.entry for call in self.log[name + "_work", rank]] for rank in range(4)]
                for name in ("ramp", "relay")}
        for name, ideal in [("ramp", sum(map(max, zip(*work["ramp"])))), ("relay", sum(map(sum, work["relay"])))]:
            useful = list(map(sum, work[name]))
            self.assert_near(regions[name]["load_balance"], statistics.mean(useful) / max(useful))
            self.assert_near(regions[name]["serialisation_efficiency"], max(useful) / ideal)

    def check_times(self):
        for state, waiters, culprit in WAITS:
            for waiter in waiters:
                self.assert_wait(state, (state, waiter), (state, culprit))
        self.check_chain()
        self.check_regions()

    @each_flavour
    def test_waits_causes_and_efficiencies(self, flavour):
        """A rank that is stopped between its own reading of the clock and the collector's spoils the truth. Such a
        run is repeated, whereas a fault would show in every run."""
        for attempts_left in reversed(range(ATTEMPTS)):
            self.new_folder()
            self.play(flavour, "point_to_point", "barrier", "rooted", "halves", "chain", "ramp", "relay", "lose")
            try:
                self.check_times()
                break
            except AssertionError:
                if not attempts_left:
                    raise
        self.assertEqual([(*row, self.line_of(site)) for *row, site
                          in pick(self.tables["unmatched"], "kind reason rank peer tag site")],
                         [("send", "lost", 0, 1, 77, self.line("lost", 0))] * REPEATS)
        self.assertEqual([(*row, self.line_of(site)) for *row, site
                          in pick(self.tables["open_requests"], "kind rank site")],
                         [("send", 2, self.line("lost", 2))] * REPEATS)
        self.assert_critical_path(self.tables)

    @each_flavour
    def test_the_first_finding_names_the_line_and_the_rank(self, flavour):
        self.play(flavour, "barrier")
        finding = rows(self.tables["findings"])[0]
        self.assertEqual((finding["kind"], finding["ranks"], self.line_of(finding["site"])),
                         ("wait", "2", self.line("wait_at_barrier", 0)))
        self.assertIn(f"MPI_Barrier (planted.c:{self.line('wait_at_barrier', 0)})", finding["text"])
        self.assertIn(finding["text"], " ".join(self.report.split()))
        self.assertEqual(json.loads(self.tool("mat", "--json").stdout)["findings"][0]["text"], finding["text"])

    @each_flavour
    def test_deadlock(self, flavour):
        self.play(flavour, "deadlock", check=False)
        found = [(*row, self.line_of(site)) for *row, site
                 in pick(self.tables["unfinished"], "rank inside deadlocked site")]
        self.assertEqual(found, [(rank, 1, int(rank < 3), self.line("stuck", rank)) for rank in range(4)])
        self.assertEqual(self.tables["unfinished"]["waits_for"][:3].tolist(), [1, 2, 0])
        self.assertEqual(self.tables["findings"]["kind"][0], "deadlock")
        self.assertIn(f"planted.c:{self.line('stuck', 1)}", self.report)

    @each_flavour
    def test_a_run_that_was_merely_killed(self, flavour):
        self.play(flavour, "endless", check=False)
        self.assertFalse(self.tables["ranks"]["complete"].any() or self.tables["unfinished"]["deadlocked"].any())
        self.assertFalse({"deadlock", "lost_messages"} & set(self.tables["findings"]["kind"]))
        self.assertNotIn("lost", self.tables["unmatched"]["reason"])
        self.assertGreater(len(self.tables["messages"]["tag"]), 0)

    @each_flavour
    def test_skewed_clocks_are_aligned(self, flavour):
        self.play(flavour, "rallies", preloads=[preload("skew")],
                  env={"PEAT_TRACTOR_SYSTEM_CLOCK": int(flavour == "mpich")})
        events, messages = self.tables["events"], self.tables["messages"]
        self.assertEqual(len(self.tables["nodes"]["name"]), 4)
        rally = sorted({*messages["send_event"].tolist(), *messages["recv_event"].tolist()})
        logged = dict(zip(rally, (call for rank in range(4) for call in self.log["rally", rank]), strict=True))
        repeats = {row: index * 4 * REPEATS // len(rally) % REPEATS for index, row in enumerate(rally)}
        latencies = defaultdict(list)
        for sender, receiver, sent, got in pick(messages, "sender receiver send_event recv_event"):
            latencies[sender, receiver, repeats[sent]].append(logged[got].exit - logged[sent].entry)
        latency = max(map(statistics.median, latencies.values()))  # ranks that share a core are further apart
        errors = defaultdict(lambda: defaultdict(list))
        for row, repeat in repeats.items():
            errors[repeat][events["rank"][row]].append(int(events["start"][row]) - logged[row].entry)
        # On a busy machine the scheduler sets the latencies. test_scenes.py holds mat to one known latency.
        for rank, uncertainty in enumerate(self.tables["nodes"]["clock_uncertainty"]):
            self.assertTrue(0 <= uncertainty < 5_000_000)
            for by_rank in errors.values():
                self.assertAlmostEqual(statistics.median(by_rank[rank]), statistics.median(by_rank[0]),
                                       delta=latency + uncertainty)
