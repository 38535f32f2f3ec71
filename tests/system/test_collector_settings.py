"""Every PEAT_TRACTOR_ setting, as a flag and as a variable."""
import csv
import re
import shlex

import h5py

import harness
import traced
from harness import each_flavour, long_test

SWAP = "Sendrecv_replace"


def variables(**settings):
    return {"PEAT_TRACTOR_" + name: value for name, value in settings.items()}


class Places(traced.Case):
    def test_the_last_line_gives_a_command_that_works(self):
        self.run_scenario("datatypes", env=variables(FILE=" my run\r", DIR="it's/deep er/"))
        self.assertEqual(self.files("it's/deep er"), ["my run.0.h5", "my run.1.h5"])
        (line,) = self.said()
        trace = self.read(*shlex.split(line.split(": mat ")[1]), "-o", "out", path="out/my run.trace.h5")
        self.assertEqual(len(trace.rows("messages")), 2)

    def test_a_flag_wins_over_its_variable(self):
        self.run_scenario("datatypes", flags=["-i", "flag"], env={"peat_tractor_file": "a", **variables(FILE="b")})
        self.assertEqual(self.files(), ["flag.0.h5", "flag.1.h5"])

    def test_plain_chunks_and_events_kept_in_memory_give_the_same_calls(self):
        found = {}
        for flag in ("--compress-events=1", "--compress-events=0", "--use-realtime-dump=0"):
            self.trace("workload", "irregular", 30000, flags=[flag], ranks=1, spin=True)
            with h5py.File(self.folder / "tractor_t.0.h5") as file:
                self.assertEqual(file["records"].compression, None if flag == "--compress-events=0" else "gzip")
            found[flag] = self.read().messages("tag", "bytes")
            self.assertEqual((len(found[flag]), found[flag]), (10000, found["--compress-events=1"]))

    def test_a_trace_holds_no_other_variable(self):
        self.run_scenario("datatypes", flags=["--compress-events=0"], env={"PASSWORD": "swordfish"})
        self.assertNotIn(b"swordfish", (self.folder / "tractor_t.0.h5").read_bytes())


class Mistakes(traced.Case):
    def test_each_is_reported_once_with_the_nearest_valid_one(self):
        self.scenario("datatypes", env=variables(CALL_LIMIT=1, PCONTROL="ture", RETURN_LEVELS=999,
                                                 EXCLUDE_EVENTS="MPI_Sned", BOUNDARIES="1,big", COUNTERS="NO_SUCH",
                                                 PTP_DEVICE="/dev/null"))
        expected = ["CALL_LIMIT is not a setting; the nearest is PEAT_TRACTOR_CALLS_LIMIT", "value is 'true'",
                    "value is 128", "the nearest is MPI_Send", "'big' is not a size", "NO_SUCH", "not a PTP clock"]
        self.assertEqual([sum(text in line for line in self.said()) for text in expected], [1] * 7, self.said())

    def test_a_bad_flag_stops_the_launcher(self):
        for words, text in [(["--call-limit=1", "true"], "the nearest is --calls-limit"), ([], "name the program"),
                            (["--calls-limit=-1", "true"], "nearest valid value is 0"), (["-o"], "needs a value"),
                            (["--mpi=lam", "true"], "mpich"), (["-i", "a/b", "true"], "has a folder in it")]:
            result = self.tool("tractor", *words, check=False)
            self.assertEqual(result.returncode, 2)
            self.assertIn(text, result.stderr)

    def test_the_page_and_the_help_come_from_the_table(self):
        table = self.tool("tractor", "--help-markdown").stdout
        self.assertIn(table, (harness.SOURCE / "docs/settings.md").read_text())
        flags, text = re.findall(r"`(--[a-z-]+)", table), self.tool("tractor", "--help").stdout
        self.assertEqual((len(flags), [flag for flag in flags if flag not in text]), (table.count("\n") - 2, []))


class Filters(traced.Case):
    def recorded(self, *levels, **settings):
        """The tags of the messages, and the other calls, that the scenario "levels" leaves."""
        trace = self.scenario("levels", *levels, env=variables(**settings))
        self.assertEqual((trace.unmatched(), len(self.said())), ((0, 0), 1))
        self.assertEqual([trace.counts()[name] for name in ("Init", "Pcontrol", "Finalize")], [1, len(levels), 1])
        return [tag for tag, sender in trace.messages("tag", "sender") if sender == 0], trace.counts()["Barrier"]

    def test_the_gate_follows_the_running_sum(self):
        self.assertEqual(self.recorded(0, 1, 0, 1, -1, -1, -1, 1, 1, PCONTROL="Yes"), ([2, 3, 4, 5, 9], 5))

    def test_without_the_gate_levels_only_mark_regions(self):
        self.assertEqual(self.recorded(0, -1, 1), ([1, 2, 3], 3))

    def test_chosen_levels(self):
        self.assertEqual(self.recorded(1, 3, -1, -3, PCONTROL=1, PC_LEVELS="3, 4"), ([2, 3], 2))

    def test_functions_recorded_outside_the_gate(self):
        self.assertEqual(self.recorded(0, 1, -1, PCONTROL=1, PCONTROL_FUNCS="barrier"), ([2], 3))

    def test_lists_take_names_globs_groups_and_ids(self):
        (barrier,) = re.findall(r"(\d+) +MPI_Barrier +collective", self.tool("tractor", "--list-functions").stdout)
        for item in ("mpi_barrier", " BARRIER,\r\n", "MPI_Bar*", "Collective", barrier):
            with self.subTest(item):
                self.assertEqual(self.recorded(0, EXCLUDE_EVENTS=item), ([1], 0))
        self.assertEqual(self.recorded(0, INCLUDE_EVENTS="p2p", EXCLUDE_EVENTS="send*"), ([1], 0))

    def test_groups_hold_their_functions_and_no_conversion(self):
        groups = {line.split()[1]: line.split()[2]
                  for line in self.tool("tractor", "--list-functions").stdout.splitlines()}
        expected = {"Win_lock": "rma", "Rget": "rma", "File_seek": "io", "File_iread_at_all": "io", "Imrecv": "p2p",
                    "Ineighbor_alltoallw": "collective", "File_c2f": "other", "Type_size": "other"}
        self.assertEqual({name: groups["MPI_" + name] for name in expected}, expected)

    def test_the_limit_on_calls(self):
        trace = self.scenario("levels", 0, 0, 0, flags=["--calls-limit", 5])
        self.assertEqual([name for name in trace.calls() if name != "Pcontrol"], [SWAP, "Barrier", SWAP])
        self.assertEqual((len(trace.rows("messages")), trace.counts()["Finalize"]), (4, 1))

    @each_flavour
    def test_a_message_with_one_end_outside_never_shifts_the_pairing(self, flavour):
        trace = self.scenario("shifted_gates", flavour=flavour, flags=["--pcontrol"])
        self.assertEqual((trace.messages("bytes"), trace.unmatched()), ([(3,), (4,), (5,)], (1, 1)))
        ranks = [[row for row, event in enumerate(trace.rows("events")) if trace.name(row) == name]
                 for name in ("Send", "Recv")]
        self.assertEqual([(row["send_event"], row["recv_event"]) for row in trace.rows("messages")],
                         list(zip(ranks[0][1:], ranks[1])))

    def test_communicators_stay_known_whatever_is_filtered(self):
        trace = self.scenario("communicators", ranks=4, flags=["--include-events=Sendrecv"])
        self.assertEqual((len(trace.rows("messages")), trace.unmatched()), (self.result.stdout.count("\n"), (0, 0)))


class Stacks(traced.Case):
    def stacks(self, **settings):
        self.trace("workload", "halo", 60, 5, env=variables(**settings))
        trace = self.read()
        sites = trace.rows("sites")

        def symbols(site):
            return [site["symbol"]] + (symbols(sites[site["caller"]]) if site["caller"] >= 0 else [])
        return [symbols(trace.events(name=name)[0]["at"]) for name in ("Allreduce", "Waitall")]

    def test_depth_and_choice_of_functions(self):
        whole = ["step_halo"] + ["repeat"] * 6 + ["main"]
        self.assertEqual(self.stacks(), [whole[:1]] * 2)
        self.assertEqual(self.stacks(RETURN_LEVELS=3, EXCLUDE_FULL_STACK_EVENTS="p2p"), [whole[:3], whole[:1]])
        self.assertEqual(self.stacks(INCLUDE_FULL_STACK_EVENTS="Waitall"), [whole[:1], whole])


class Measurements(traced.Case):
    def check_gap(self, milliseconds, **settings):
        """The time between two barriers lies between what the program measured inside and around them."""
        trace = self.scenario("timed", milliseconds, ranks=1, env=variables(**settings))
        first, second = trace.events(name="Barrier")
        gap = second["start"] - first["start"] - first["duration"]
        inner, outer = map(int, self.result.stdout.split())
        self.assertTrue(0.998 * inner < gap < 1.002 * outer, (inner, gap, outer))

    def test_each_clock_gives_nanoseconds(self):
        for settings in ({}, {"SYSTEM_CLOCK": 1}, {"USE_PTPD": 1}):
            self.check_gap(50, **settings)

    @long_test
    def test_a_gap_too_long_for_one_record(self):
        self.check_gap(5000)

    def count(self, *flags):
        if not harness.app("counted").exists():
            self.skipTest("PAPI's software-defined events are not installed")
        self.result = self.trace("counted", flags=["--counters", "NO_SUCH, sde:::peat::work", *flags])
        self.assertIn("the counter NO_SUCH is unavailable, and skipped", self.said()[0])

    def test_counters_inside_and_between_calls(self):
        self.count()
        trace = self.read()
        self.assertEqual(list(trace.tables["counters"]["name"]), ["sde:::peat::work"])
        expected = [("Barrier", 5 << 32, 0), ("Reduce_local", 1000, 7)]
        self.assertEqual([(trace.name(row["event"]), row["before"], row["inside"])
                          for row in trace.rows("counter_values") if row["before"] or row["inside"]], expected * 2)
        self.assertEqual(sorted((trace.names[row["function"]], row["before"], row["inside"])
                                for row in trace.rows("counter_statistics") if row["before"]), sorted(expected * 2))

    def test_counters_in_statistics_only(self):
        self.count("--write-trace=0")
        with open(self.folder / "tractor_t.summary.csv", newline="") as file:
            self.assertEqual([(row["function"], row["sde:::peat::work"]) for row in csv.DictReader(file)
                              if row["sde:::peat::work"] != "0"], [("MPI_Reduce_local", "7")] * 2)

    @each_flavour
    def test_statistics_only(self, flavour):
        self.trace("workload", "halo", 600, ranks=3, flavour=flavour, env=variables(WRITE_TRACE=0, BOUNDARIES="1k, 8"))
        with open(self.folder / "tractor_t.summary.csv", newline="") as file:
            rows = {(int(row["rank"]), row["function"]): row for row in csv.DictReader(file)}
        columns = ("count", "bytes", "sizes_to_8", "sizes_to_1024", "sizes_over_1024")
        for rank in range(3):
            found = [[int(rows[rank, "MPI_" + name][column]) for column in columns]
                     for name in ("Isend", "Irecv", "Waitall", "Allreduce")]
            self.assertEqual(found, [[200, 12800, 0, 200, 0]] * 2 + [[100, 0, 0, 0, 0], [100, 800, 100, 0, 0]])
            row = rows[rank, "MPI_Waitall"]
            self.assertTrue(0 < 100 * int(row["least_ns"]) <= int(row["time_ns"]) <= 100 * int(row["most_ns"]))

    def test_memory_does_not_grow_with_the_run(self):
        for flag in ("--write-trace=0", "--write-trace=1"):
            runs = [self.trace("workload", "irregular", calls, ranks=1, flags=[flag]) for calls in (3e4, 1e6)]
            peaks = [int(run.stdout.split()[-1]) for run in runs]
            self.assertLess(peaks[1] - peaks[0], 4096, flag)  # KiB; the records alone are 50 MiB

    def test_calls_before_init_take_bounded_memory(self):
        counts = self.scenario("late_start", 2000000, ranks=1).counts()
        self.assertTrue(1000 < counts["Initialized"] < 1500000, counts)  # a call packs to 0.75 bytes at best
        self.assertEqual((counts["Init"], counts["Barrier"]), (1, 1))


class RankFiles(traced.Case):
    def test_the_manuals_h5py_recipe_finds_the_calls_that_mat_does(self):
        (recipe,) = re.findall(r"```python\n(.*?)```", (harness.SOURCE / "docs/rank-files.md").read_text(), re.S)
        scope = {}
        exec(recipe, scope)
        self.trace("workload", "irregular", 30000, ranks=1, spin=True)
        calls = [call for call in scope["read_calls"](self.folder / "tractor_t.0.h5") if call[1].startswith("MPI_")]
        events = self.read().events()
        self.assertEqual([call[1] for call in calls], ["MPI_" + event["name"] for event in events])
        self.assertAlmostEqual((calls[-1][2] - calls[0][2]) / (events[-1]["start"] - events[0]["start"]), 1, 2)
