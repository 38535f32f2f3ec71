"""The report's text and JSON, on runs whose figures follow by arithmetic."""
import re
import unittest

import h5py

import harness
import synthetic as s
from ctt_case import FLAVOUR, CttCase, line_of

MS = 10 ** 6
SCREEN = (50, 100)


def meeting(work, steps=10, cost=1000, sites=1):
    """In each step rank r computes for work[r] ms, and then all meet for `cost` ns."""
    run = s.Run(len(work))
    for step in range(steps):
        entries = [run.end_of(rank) + time * MS for rank, time in enumerate(work)]
        for rank, entry in enumerate(entries):
            run.call(rank, "MPI_Allreduce", entry, max(entries) + cost, site=step % sites,
                     blocks=[s.Operation(s.ALL_TO_ALL, run.world, size=1024)])
    return run


def add(run, rank, function, **more):
    start = run.end_of(rank) + 100
    return run.call(rank, function, start, start + 100, **more)


class Report(CttCase):
    def report(self, run, *arguments, finalize=True, **options):
        if finalize:
            run.finalize(0)
        self.write(run, **options)
        text, data = self.reports(*arguments)
        lines = self.screen.splitlines()
        self.assertLessEqual(len(lines), SCREEN[0], self.screen)
        self.assertLessEqual(max(map(len, lines)), SCREEN[1], self.screen)
        self.assertNotRegex(self.screen, r"\bnan\b|\binf\b|\(null\)| \n|\n\n\n")
        return text, data

    def test_an_imbalanced_run(self):
        run = meeting([1, 2, 4, 1])
        run.hosts = ["a", "a", "b", "b"]
        text, data = self.report(run)
        self.assertTrue(text.startswith("synthetic: 4 ranks on 2 nodes, 40.0 ms, 50% in MPI Finding 1 "), text)
        for part in [data["findings"][0]["text"], "load balance 50%", "wait_at_nxn 50%", "mostly on rank 2",
                     "Slowest rank 2 (40.0 ms of computation), rank 1 (20.0 ms); node b",
                     "Fastest rank 0 (10.0 ms of computation), rank 3 (10.0 ms); node a",
                     "MPI_Allreduce 40 80.0 ms 50% 80.0 ms 40.0 KiB", "48 calls", "no filters"]:
            self.assertIn(part, text)
        self.assertEqual(data["functions"][0], dict(function="MPI_Allreduce", layer="mpi", count=40, time=80_040_000,
                                                    share=80_040_000 / 160_040_000, wait=80 * MS, bytes=40960))
        self.assertEqual((data["run_time"], data["load_balance"], data["healthy"]), (40_010_000, 0.5, False))
        self.assertEqual(data["sites"][0]["site"]["address"], 0x1000)

    def test_a_site_has_one_finding_for_both_its_costs(self):
        for cost, kind, time, saying in [
                (MS, "wait", 30 * MS, r"^30% of the run waits in MPI_Allreduce, because rank 1 computes 4\.0x .*\. "
                                      r"Another 20% goes to the call itself: 20 calls of 1\.00 ms"),
                (6 * MS, "communication", 120 * MS, r"^60% of the run goes to MPI_Allreduce itself.* 6\.00 ms.*\. "
                                                    r"Another 15% waits there, because rank 1 computes 4\.0x")]:
            self.new_folder()
            finding, = self.report(meeting([1, 4], cost=cost))[1]["findings"]
            self.assertEqual((finding["kind"], finding["time"], finding["ranks"]), (kind, time, "1"))
            self.assertRegex(finding["text"], saying)

    def test_five_findings_are_five_sites(self):
        findings = self.report(meeting([1, 4], steps=12, cost=MS, sites=6))[1]["findings"]
        self.assertEqual(len({finding["site"]["address"] for finding in findings}), 5)
        self.assertEqual(["in another MPI_Allreduce" in finding["text"] for finding in findings], [False] + [True] * 4)

    def test_healthy_only_if_analysed_and_whole(self):
        text, data = self.report(meeting([1, 1]))
        self.assertTrue("healthy" in text and data["healthy"])
        for arguments, options, saying in [(["-m"], {}, "only matched"), ([], {"ranks": [0]}, "no file for rank 1"),
                                           ([], {"finalize": False}, "ranks 0-1 computing after MPI_Allreduce")]:
            self.new_folder()
            text, data = self.report(meeting([1, 1]), *arguments, **options)
            self.assertIn(saying, text)
            self.assertFalse("healthy" in text or data["healthy"] or "Deadlock" in text, text)

    def test_a_long_cycle_is_grouped(self):
        run = meeting([1] * 41, steps=1)
        for rank in range(40):
            add(run, rank, "MPI_Recv", unfinished=True, blocks=[s.receive(run.world, (rank - 1) % 40)])
        text, data = self.report(run, finalize=False)
        self.assertEqual(data["cycles"], [[0, *range(39, 0, -1)]])
        self.assertEqual([(group["ranks"], group["inside"], group["deadlocked"]) for group in data["unfinished"]],
                         [(list(range(40)), True, True), ([40], False, False)])
        self.assertIn("ranks 0-39 in MPI_Recv, waiting for ranks 0-39", text)
        self.assertIn("0 -> 39 -> 38 -> 37 -> 36 -> 35 -> 34 -> 33 -> ... -> 1 -> 0", text)
        self.assertNotRegex(text, "Efficiency|Slowest|Call site")

    def test_a_late_deadlock_keeps_the_costs(self):
        run = meeting([1000, 2000], steps=1)
        for rank in range(2):
            add(run, rank, "MPI_Recv", unfinished=True, blocks=[s.receive(run.world, 1 - rank)])
        self.assertRegex(self.report(run, finalize=False)[0], "Finding 2 25% .* Deadlock .* load balance 75%")

    def test_the_slow_ranks_are_named_across_many_clocks(self):
        self.tool("synth", "halo", "-n", 1024, "-c", "6e5")  # its second quarter is slow
        self.assertRegex(self.reports()[1]["findings"][0]["text"], "because ranks 256-511 compute 1.4x longer")

    def test_unmatched_messages_and_open_requests(self):
        run = meeting([1, 1, 1])
        for rank in (0, 0, 1):
            add(run, rank, "MPI_Send", blocks=[s.send(run.world, 2, tag=1)])
        add(run, 0, "MPI_Send", blocks=[s.send(run.world, 1, tag=2)], untimed=True, site=1)
        add(run, 1, "MPI_Recv", blocks=[s.receive(run.world, 0, tag=2)])
        add(run, 1, "MPI_Isend", starts=[s.send(run.world, 0, tag=3)])
        add(run, 0, "MPI_Recv", blocks=[s.receive(run.world, 1, tag=3)])
        text, data = self.report(run)
        self.assertEqual([(group["kind"], group["reason"], group["count"], group["ranks"], group["peers"])
                          for group in data["unmatched"]],
                         [("send", "lost", 3, [0, 1], [2]), ("receive", "filtered", 1, [1], [0])])
        for part in ["1 matched; 3 sends and 1 receive unmatched", "1 whose other end was filtered out",
                     "3 sends by ranks 0-1 to rank 2 with tag 1 in MPI_Send",
                     "1 never completed: - 1 send by rank 1 in MPI_Isend"]:
            self.assertIn(part, text)

    def test_regions_counters_filters_and_clocks(self):
        run = meeting([1, 3])
        run.settings += [("counter", "PAPI_TOT_INS"), ("EXCLUDE_EVENTS", "io"), ("COMPRESS_EVENTS", "0")]
        run.hosts[1], run.clocks["ahead"] = "ahead", s.Clock(offset=2000 * MS)
        for rank in range(2):
            run.calls[rank][-1].counters = [(1000, 20)]
            run.calls[rank].insert(1, s.Call(rank, "solve", s.INIT_END, run.end_of(rank), layer="user"))
        text, data = self.report(run)
        for part in ["solve 30.0 ms 67% 100%", "PAPI_TOT_INS: 40 inside calls, 2,000 between them",
                     "Filters EXCLUDE_EVENTS=io", "corrected by up to 2.00 s"]:
            self.assertIn(part, text)
        self.assertEqual((data["filters"], data["settings"]), ({"EXCLUDE_EVENTS": "io"}, {"COMPRESS_EVENTS": "0"}))

    def test_threads_do_not_take_shares_past_the_whole(self):
        self.tool("synth", "threads")
        text, _ = self.reports()
        self.assertIn("Of MPI", text)
        self.assertLessEqual(max(map(float, re.findall(r"([\d.]+)%", text))), 100, self.screen)

    def test_hostile_names_stay_text(self):
        name = 'MPI_"x",\n\x1b[2J%s%n\u202e' + "\u00e9" * 100
        run = meeting([1, 2])
        run.settings = [("program", name), ("counter", name), ("INCLUDE_EVENTS", name)]
        for call in run.calls[0][1:] + run.calls[1][1:]:
            call.function = name
        _, data = self.report(run)
        self.assertNotRegex(self.screen, "[\x1b\u202e]|\n.\\[2J")
        self.assertEqual((data["program"], data["functions"][0]["function"]), (name, name))

    def test_a_damaged_file_gives_no_half_report(self):
        self.report(meeting([1, 2]))
        with h5py.File(self.folder / "out/tractor_t.trace.h5", "r+") as file:
            file["sites/caller"][:] = 0  # a loop
        self.assertIn("MPI_Allreduce", self.tool("mat", "--report").stdout)
        with h5py.File(self.folder / "out/tractor_t.trace.h5", "r+") as file:
            file["statistics/function"][0] = 99
        self.refused("mat", "--report", saying="trace.h5.*/statistics/function")

    def test_the_manual_lists_every_key(self):
        _, data = self.report(meeting([1, 2]))
        quoted = " ".join(re.findall("`(.*?)`", (harness.SOURCE / "docs/report.md").read_text()))
        attributes = harness.read_tables(self.folder / "out/tractor_t.trace.h5")["attrs"]
        self.assertEqual(set(data) - set(attributes) - set(re.findall(r"\w+", quoted)), set())

    @unittest.skipUnless(FLAVOUR, "no MPI")
    def test_a_real_deadlock_names_its_line(self):
        self.start_stuck(3)()
        text, data = self.reports()
        self.assertIn(f"ranks 0-2 in MPI_Recv (stuck.c:{line_of('stuck.c', 'MPI_Recv')})", text)
        self.assertEqual(data["cycles"], [[0, 1, 2]])

    @unittest.skipUnless(FLAVOUR, "no MPI")
    def test_a_finding_names_the_callers(self):
        self.trace("workload", "halo", 2000, flavour=FLAVOUR, flags=["--return-levels=2"])  # it is all MPI
        finding = self.reports()[1]["findings"][0]
        site = finding["site"]
        self.assertRegex(finding["text"], rf"{site['function']} \(workload\.c:{site['line']} < \S+\)")

    @unittest.skipUnless(FLAVOUR, "no MPI")
    def test_statistics_only(self):
        self.trace("places", ranks=2, flavour=FLAVOUR, flags=["--write-trace=0"])
        text, data = self.reports()
        self.assertRegex(text, "statistics only.* MPI_Barrier 4 .*WRITE_TRACE=0")
        self.assertEqual((data["statistics_only"], data["analysed"], "Messages" in text), (True, False, False))
