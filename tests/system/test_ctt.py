"""ctt against runs whose every call is known."""
import collections
import unittest

import harness
import synthetic
from analysis_case import seeds
from ctt_case import FLAVOUR, CttCase, line_of, planted
from random_runs import FEATURES, random_run

HOSTILE = '=cmd|"a",b\n\x1b[2J<b>%s\u202e'


class Listing(CttCase):
    def test_figures_and_order(self):
        self.write(planted(2))
        self.assertEqual(self.columns("function stack rank count time_ns least_ns most_ns bytes", "-f", "send,barrier"),
                         [("MPI_Barrier", "?+0x1000", 1, 3, 600, 200, 200, 0),
                          ("MPI_Barrier", "?+0x1000", 0, 3, 300, 100, 100, 0),
                          ("MPI_Send", "?+0x1020", 1, 1, 51, 51, 51, 128),
                          ("MPI_Send", "?+0x1020", 0, 1, 50, 50, 50, 128),
                          ("MPI_Send", "?+0x1010", 0, 1, 7, 7, 7, 64),
                          ("MPI_Send", "?+0x1010", 1, 1, 7, 7, 7, 64)])
        text = " ".join(self.tool("ctt").stdout.split())
        self.assertIn("MPI_Barrier: 6 calls, 900 ns, 8.8% of the run", text)  # of 9000 + 900 + 115 + 200
        self.assertIn("1 3 600 ns 8.9% 200 ns 200 ns 200 ns", text)

    def test_entry_limit(self):
        self.write(planted(1))
        self.assertEqual(self.columns("time_ns", "-f", "MPI_Send", "-m", 1), [(50,)])
        self.assertIn("and 7 ns in 1 more", self.tool("ctt", "-m", 1).stdout)

    def test_functions_as_typed(self):
        self.write(planted(1))
        for typed in ["MPI_Barrier", " mpi_BARRIER ,", "barrier", "*Bar*", "barrier,nothing"]:
            self.assertEqual(self.columns("function", "-f", typed), [("MPI_Barrier",)])
        self.assertIn("no function matches 'nothing'", self.notes)
        self.refused("ctt", "-f", "nothing", saying="-f chose no calls")

    def test_only_the_ranks_asked_for_are_opened(self):
        self.write(planted(6))
        for rank in (0, 2, 5):
            (self.folder / f"tractor_t.{rank}.h5").write_text("opening this is an error")
        self.assertEqual(self.columns("rank", "-f", "barrier", "-r", "1, 3-4"), [(4,), (3,), (1,)])
        self.refused("ctt", saying=r"tractor_t\.0\.h5")

    def test_fastest_and_slowest_go_by_useful_time(self):
        run = synthetic.Run(4)
        for rank, (start, end) in enumerate([(5000, 90000), (9000, 9100), (2000, 95000), (4000, 4100)]):
            run.call(rank, "MPI_Barrier", start, end)
        run.call(3, "MPI_Pcontrol", 4200, 4200, kind=synthetic.GATE_OFF, untimed=True)
        run.call(3, "MPI_Pcontrol", 80000, 80000, kind=synthetic.GATE_ON, untimed=True)
        run.finalize()
        self.write(run)
        self.assertEqual(self.columns("rank", "-f", "barrier", "-r", "FS"), [(2,), (1,)])
        self.assertIn("fastest is rank 2, which computes 1.10 us, and the slowest rank 1, 8.10 us", self.notes)

    def test_many_ranks_are_abridged_unless_asked_for(self):
        self.write(planted(12))
        self.assertIn("6 more ranks", self.tool("ctt", "-f", "barrier").stdout)
        self.assertEqual(self.tool("ctt", "-f", "barrier", "-r", "all").stdout.count("%"), 1 + 12 + 1)

    def test_layers_polls_counters_and_long_calls(self):
        run = synthetic.Run(1)
        run.settings.append(("counter", "PAPI_TOT_INS"))
        run.call(0, "solve", 2000, 2 ** 34, layer="user")
        run.call(0, "MPI_Test", 3000, 9000, polls=(40, 4000))
        run.call(0, "MPI_Wait", 10000, 10000 + 2 ** 33, counters=[(11, 5)])
        run.call(0, "MPI_Bcast", 2 ** 34, 2 ** 34, untimed=True)
        run.call(0, "kernel", 3000, 3300, layer="gpu", thread=1)
        run.finalize()
        self.write(run)
        rows = self.ctt("-f", "user,gpu,test,wait,bcast")
        self.assertEqual([(row["function"], row["layer"], row["count"], row["time_ns"]) for row in rows],
                         [("solve", "user", 1, 2 ** 34 - 2000), ("MPI_Wait", "mpi", 1, 2 ** 33),
                          ("MPI_Test", "mpi", 40, 4000), ("kernel", "gpu", 1, 300)])
        self.assertEqual((rows[1]["PAPI_TOT_INS"], rows[1]["PAPI_TOT_INS before"]), (5, 11))

    def test_random_runs_against_their_own_calls(self):
        for seed in seeds(5, 200):
            self.new_folder()
            run = random_run(seed, 3, 150, FEATURES)
            self.write(run)
            expected = collections.defaultdict(lambda: (0, 0))
            for call in (call for calls in run.calls for call in calls if not call.untimed):
                key = (call.rank, call.function, f"?+{synthetic.address_of(call):#x}")
                count, time = call.polls or (1, call.end - call.start)
                expected[key] = (expected[key][0] + count, expected[key][1] + time)
            self.assertEqual({row[:3]: row[3:] for row in self.columns("rank function stack count time_ns")}, expected)

    def test_longest_calls(self):
        run, durations = synthetic.Run(2), {}
        for step in range(500):
            rank, duration = step % 2, 1 + step * 7919 % 500
            start = run.end_of(rank) + 10
            run.call(rank, "MPI_Send", start, start + duration, blocks=[synthetic.send(run.world, 1 - rank, size=step)])
            durations[duration] = (duration, rank, start, step, 1 - rank)
        run.finalize()
        self.write(run)
        self.assertEqual(self.columns("duration_ns rank start_ns bytes peer", "--calls", "-f", "send", "-m", 7),
                         sorted(durations.values(), reverse=True)[:7])
        self.assertEqual(len(self.ctt("--calls")), 20)

    def test_hostile_names_stay_text(self):
        run = synthetic.Run(1)
        run.settings = [("program", HOSTILE), ("counter", HOSTILE)]
        run.call(0, HOSTILE, 2000, 3000, layer="user")
        run.finalize()
        self.write(run)
        self.assertEqual(self.columns("function", "-f", "user"), [('\'=cmd|"a",b??[2J<b>%s?',)])
        for arguments in [[], ["--calls"], ["--csv"], ["--diff", ".", "."]]:
            self.assertNotRegex(self.tool("ctt", *arguments).stdout, "[\x1b\u202e]|b\n.\\[2J")

    def test_bad_options(self):
        self.write(planted(2))
        for arguments, saying in [(["-r", "2"], "last rank, which is 1"), (["-r", "x"], "not a list of ranks"),
                                  (["-m", "-1"], "negative"), (["--diff", "."], "two runs"), (["--wat"], "--wat"),
                                  (["-w", "absent"], "absent"), (["-i", "other"], "one named tractor_t")]:
            self.refused("ctt", *arguments, saying=saying)
        result = self.command("sh", "-c", f"'{harness.tool('ctt')}' >/dev/full", check=False)
        self.assertEqual((result.returncode, "No space" in result.stderr), (1, True))

    def test_more_figures_than_are_held_in_memory(self):
        ranks, sites = 40, 4000
        run = synthetic.Run(1)
        for site in range(sites):
            run.call(0, "MPI_Wait", 2000 + 10000 * site, 2001 + 10001 * site, site=site)
        run.finalize()
        *lines, header = run.script(self.folder)[1:]
        synthetic.run_script(harness.tool("synth"), [
            line for rank in range(ranks) for line in [f"file\t{self.folder}/tractor_t.{rank}.h5", *lines,
                                                       header.replace("rank=0\tsize=1", f"rank={rank}\tsize={ranks}")]])
        self.assertEqual(self.columns("time_ns rank", "-f", "wait", "-m", 50),
                         [(sites - entry, rank) for entry in range(50) for rank in range(ranks)])
        result = self.on_a_small_disk(f"""resize 1024
            TMPDIR=small '{harness.tool("ctt")}' 2>&1 || echo "status $?"; ls -A small""")
        self.assertRegex(result, r"\Actt: .*temporary file in small: No space left.*\nstatus 1\n\Z")


class Difference(CttCase):
    def test_by_function_and_site(self):
        self.write(planted(2), "a")
        after = planted(4, scale=3)
        after.calls[0][-2].function = "MPI_Ssend"
        self.write(after, "b", mask="tuned")
        rows = self.columns("level function count_a count_b mean_a_ns mean_b_ns change_ns", "--diff", "a", "b/tuned")
        self.assertEqual(rows[:2], [(level, "MPI_Barrier", 6, 12, 450, 2250, 1800) for level in ("function", "site")])
        self.assertIn(("function", "MPI_Ssend", 0, 1, 0, 12, 12), rows)
        text = " ".join(self.tool("ctt", "--diff", "a", "b/tuned").stdout.split())
        self.assertIn("+1.80 us +400% 450 ns 2.25 us 6 12 MPI_Barrier", text)
        self.assertRegex(text, "new - 1. ns - 1 MPI_Ssend")

    def test_an_earlier_run_of_one_folder(self):
        self.write(planted(2))
        later = planted(2, scale=2, job=2)
        later.date += 10 ** 12
        self.write(later)
        self.assertEqual(self.columns("time_a_ns time_b_ns", "--diff", ".", ".", "--run", 1)[0], (900, 1800))
        self.assertIn("the same run", self.tool("ctt", "--diff", ".", ".").stderr)


@unittest.skipUnless(FLAVOUR, "no MPI")
class RealRuns(CttCase):
    def sums(self, *arguments):
        sums = collections.defaultdict(lambda: [0, 0])
        for row in self.ctt(*arguments):
            sums[row["rank"], row["function"]][0] += row["count"]
            sums[row["rank"], row["function"]][1] += row["bytes"]
        return sums

    def test_statistics_only_and_mat_agree_with_it(self):
        self.trace("workload", "halo", 5000, flavour=FLAVOUR)
        self.trace("workload", "halo", 5000, flavour=FLAVOUR, flags=["--write-trace=0", "--file=totals"])
        tables = self.matched("-m")
        expected = {(row["rank"], tables["functions"]["name"][row["function"]]): [row["count"], row["bytes"]]
                    for row in harness.rows(tables["statistics"])}
        self.assertEqual(self.sums(), expected)
        totals = self.sums("totals")
        for key in expected:
            if key[1].startswith("MPI_"):
                self.assertEqual(totals[key], expected[key], key)
        self.refused("ctt", "totals", "--calls", saying="statistics only")

    def test_a_killed_run_shows_the_call_it_was_in(self):
        self.start_stuck(2)()
        self.assertCountEqual(self.columns("rank line unfinished", "--calls", "-f", "recv"),
                              [(rank, line_of("stuck.c", "MPI_Recv"), 1) for rank in range(2)])
        self.assertEqual(self.columns("count", "-f", "barrier"), [(10,), (10,)])
