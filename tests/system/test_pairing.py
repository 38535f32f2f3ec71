"""Real runs of seeded random programs: mat must pair each receive with the send that its payload names."""
from collections import defaultdict

from analysis_case import AnalysisCase, function_names, pick, seeds
from harness import LONG, PMAT_FLAVOUR, each_flavour

STARTERS = {"MPI_" + name for name in "Send Ssend Bsend Isend Issend Ibsend Start Startall Recv Irecv Mrecv Imrecv "
            "Sendrecv Sendrecv_replace Allreduce Ibarrier".split()}


class PairingTest(AnalysisCase):
    def logged_calls(self, tables, log, is_recorded):
        """The event row of each call in a thread's log, or None, and the collective that it is part of."""
        rank, thread = map(int, log.name.split(".")[1:])
        events, names = tables["events"], function_names(tables, tables["events"]["function"])
        thread = thread and events["thread"][names == log.name][0]
        rows = [row for row in ((events["rank"] == rank) & (events["thread"] == thread)).nonzero()[0].tolist()
                if names[row] in STARTERS]
        calls = [line.split()[1:] for line in log.read_text().splitlines() if line.startswith("call")]
        recorded = [is_recorded(name, gate == "1") for name, gate, _ in calls]
        self.assertEqual(list(names[rows]), [call[0] for call, kept in zip(calls, recorded) if kept])
        rows = iter(rows)
        return [(next(rows) if kept else None, int(call[2])) for call, kept in zip(calls, recorded)]

    def check(self, tables, is_recorded=lambda name, gate_open: True):
        logs = {tuple(map(int, log.name.split(".")[1:])): log for log in self.folder.glob("log.*")}
        calls = {key: self.logged_calls(tables, log, is_recorded) for key, log in logs.items()}
        messages, unmatched, instances = [], [], defaultdict(list)
        for (rank, thread), log in sorted(logs.items()):
            for line in log.read_text().splitlines():
                if line.startswith("got"):
                    post, sender, call, size, tag = map(int, line.split()[1:])
                    ends = calls[sender, thread][call][0], calls[rank, thread][post][0]
                    if None not in ends:
                        messages.append((*ends, sender, rank, size, tag))
                    else:
                        unmatched += [(kind, row) for kind, row in zip(("send", "receive"), ends) if row is not None]
            for row, instance in calls[rank, thread]:
                if instance >= 0 and row is not None:
                    instances[thread, instance].append(row)
        self.assertGreater(len(messages), 20)
        self.assertEqual(sorted(pick(tables["messages"], "send_event recv_event sender receiver bytes tag")),
                         sorted(messages))
        self.assertEqual(sorted(pick(tables["unmatched"], "kind event")), sorted(unmatched))
        self.assertLessEqual(set(tables["unmatched"]["reason"]), {"filtered"})
        self.assertEqual(tables["attrs"]["ambiguous_messages"], 0)
        self.assertEqual(len(tables["open_requests"]["rank"]), 0)
        found = defaultdict(list)
        for instance, row in pick(tables["collectives"], "instance event"):
            found[instance].append(row)
        self.assertEqual([rows for rows in map(sorted, instances.values()) if rows not in found.values()], [])
        self.assert_sound(tables)

    def runs(self, flavour, ranks, rounds, threads=1, env=None):
        for seed in seeds(1, 20):
            self.new_folder()
            self.trace("named_payloads", seed, rounds, threads, ranks=ranks + seed % 3, flavour=flavour, env=env)
            yield self.matched()

    @each_flavour
    def test_every_form(self, flavour):
        for tables in self.runs(flavour, 3, 24):
            self.check(tables)
            self.assertTrue((tables["messages"]["recv_done_event"] >= 0).all())
            self.assert_critical_path(tables)
            if flavour == PMAT_FLAVOUR or LONG:
                self.assert_same_tables(tables, self.parallel_matched(2))

    @each_flavour
    def test_threads(self, flavour):
        for tables in self.runs(flavour, 2, 6, threads=3):
            self.check(tables)

    @each_flavour
    def test_filters_and_gating_never_cause_a_wrong_pairing(self, flavour):
        excluded = ["MPI_Isend", "MPI_Recv", "MPI_Startall", "MPI_Mprobe", "MPI_Imrecv", "MPI_Waitany"]
        settings = {"PEAT_TRACTOR_PCONTROL": 1, "PEAT_TRACTOR_EXCLUDE_EVENTS": ",".join(excluded)}
        for tables in self.runs(flavour, 3, 24, env=settings):
            self.check(tables, lambda name, gate_open: gate_open and name not in excluded)
