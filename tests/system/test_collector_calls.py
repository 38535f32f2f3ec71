"""The meaning of each kind of MPI call, from real runs of apps/scenarios."""
import collections

import traced
from harness import each_flavour, long_test

ENDS = ("tag", "bytes", "send_event", "send_done_event", "recv_event", "recv_done_event")


class PointToPoint(traced.Case):
    def check(self, flavour, scenario, expected, **options):
        """Each expected message is: tag and bytes, then the four calls at its ends."""
        trace = self.scenario(scenario, flavour=flavour, **options)
        self.assertEqual(trace.messages(*ENDS), sorted((size, size, *calls.split()) for size, calls in expected))
        self.assertEqual(trace.unmatched(), (0, 0))
        return trace

    @each_flavour
    def test_send_modes(self, flavour):
        trace = self.check(flavour, "send_modes", [
            (1, "Send Send Recv Recv"), (2, "Bsend Bsend Recv Recv"), (3, "Ssend Ssend Recv Recv"),
            (4, "Isend Waitall Recv Recv"), (5, "Ibsend Waitall Recv Recv"), (6, "Issend Waitall Recv Recv"),
            (7, "Rsend Rsend Irecv Waitall"), (8, "Irsend Waitall Irecv Waitall"),
            (10, "Sendrecv " * 4), (11, "Sendrecv " * 4), (12, "Sendrecv_replace " * 4)])
        self.assertEqual([row for row in trace.messages("tag", "mode") if row[1]], [(2, 1), (3, 2), (5, 1), (6, 2)])

    @each_flavour
    def test_probes(self, flavour):
        trace = self.scenario("probes", flavour=flavour)
        self.assertEqual(trace.messages("tag", "bytes", "recv_done_event"),
                         [(1, 1, "Recv"), (2, 2, "Recv"), (3, 3, "Mrecv"), (4, 4, "Wait")])
        self.assertEqual(trace.unmatched(), (0, 0))

    @each_flavour
    def test_wait_and_test_family(self, flavour):
        names = [verb + kind for verb in ("Wait", "Test") for kind in ("", "all", "any", "some")]
        self.check(flavour, "completions", [(i + 1, "Send Send Irecv " + name) for i, name in enumerate(names)])

    @each_flavour
    def test_cancelled_and_freed_requests(self, flavour):
        trace = self.scenario("cancelled_and_freed", flavour=flavour)
        self.assertEqual(trace.messages("send_event", "recv_event"), [("Isend", "Recv")])
        self.assertEqual(trace.unmatched(), (0, 0))

    @each_flavour
    def test_persistent_requests_made_outside_the_recorded_part(self, flavour):
        self.check(flavour, "persistent", [(1, "Start Waitall " * 2), (2, "Startall Waitall " * 2)] * 3,
                   flags=["--pcontrol"])

    @each_flavour
    def test_thousands_of_open_requests(self, flavour):
        found = self.scenario("many_requests", flavour=flavour).messages("tag", "bytes", *ENDS[3::2])
        self.assertTrue(found == [(tag, tag % 16, "Waitall", "Wait" if tag % 2 else "Waitall")
                                  for tag in range(3000) for _ in range(2)])

    @each_flavour
    def test_a_reused_datatype_handle(self, flavour):
        trace = self.check(flavour, "datatypes", [(12, "Send Send Recv Recv"), (24, "Send Send Recv Recv")])
        self.assertIn((0, "Send", 36), [(row["rank"], trace.names[row["function"]], row["bytes"])
                                        for row in trace.rows("statistics")])

    @each_flavour
    def test_failed_calls_send_nothing_and_a_truncated_receive_takes_its_message(self, flavour):
        trace = self.scenario("errors", flavour=flavour)
        self.assertEqual(len(trace.messages("bytes")), 2)
        self.assertEqual(trace.rows("messages")[1]["bytes"], 2)
        self.assertEqual((trace.unmatched(), trace.counts()["Send"], trace.rows("collectives")), ((0, 0), 5, []))

    @each_flavour
    def test_nonblocking_exchange(self, flavour):
        """MPICH gives MPI_Isendrecv the status of an earlier request, so a wildcard's sender stays unknown."""
        trace = self.scenario("nonblocking_exchange", flavour=flavour, optional=True)
        both = "Isendrecv Wait " * 2
        expected = [(1, both), (2, both)] + [(3, "Isendrecv_replace Wait " * 2)] * 2
        expected += [(4, both), (4, both), (4, "Sendrecv " * 4), (4, "Sendrecv " * 4)] * (flavour == "openmpi")
        expected += [(5, "Send Send Isendrecv Wait")] * 2
        self.assertEqual([row[:-1] for row in trace.messages(*ENDS, "ambiguous") if not row[-1] and row[0] != 9],
                         [(size, size, *calls.split()) for size, calls in expected])

    @each_flavour
    def test_partitioned(self, flavour):
        trace = self.scenario("partitioned", flavour=flavour, optional=True)
        self.assertEqual(trace.messages("bytes", "send_event", "recv_event"),
                         [(1, "Isend", "Irecv")] + [(32, "Start", "Start")] * 2)

    @each_flavour
    def test_large_counts(self, flavour):
        trace = self.check(flavour, "large_counts", [(1, "Isend_c Wait Irecv_c Wait")], optional=True)
        self.assertEqual(trace.volumes("collectives", 1), [("Allgatherv_c", 5, 8)])

    @long_test
    @each_flavour
    def test_a_message_of_5_gib(self, flavour):
        trace = self.scenario("huge_message", flavour=flavour, optional=True, spin=True)
        self.assertEqual(trace.messages("bytes"), [(5 << 30,)])

    def test_failed_polls_fold_and_keep_their_count(self):
        trace = self.scenario("polling", ranks=1, spin=True)
        self.assertEqual(trace.counts()["Iprobe"], 100000)
        self.assertLess(len(trace.events()), 10000)


def expected_volumes(rank):
    """Bytes sent and received in the scenario "collectives", whose root is rank 1."""
    root, own = rank == 1, 4 * (rank + 1)
    return [("Barrier", 0, 0), ("Bcast", 20 * root, 20 * (not root)), ("Scatter", 24 * root, 8),
            ("Scatterv", 24 * root, own), ("Reduce", 20, 20 * root), ("Gather", 8, 24 * root),
            ("Gatherv", own, 24 * root), ("Allreduce", 20, 20), ("Allgather", 8, 24), ("Allgatherv", own, 24),
            ("Alltoall", 24, 24), ("Alltoallv", 24, 3 * own), ("Alltoallw", 7, 3 << rank),
            ("Reduce_scatter", 24, own), ("Reduce_scatter_block", 24, 8), ("Scan", 20, 20), ("Exscan", 20, 20)]


FORMS = {"blocking": str, "nonblocking": lambda name: "I" + name.lower(), "persistent": lambda name: "Start"}


class Collectives(traced.Case):
    def check_forms(self, flavour, scenario, expected, skip=0):
        for form, rename in FORMS.items():
            with self.subTest(form):
                trace = self.scenario(scenario, form, ranks=3, flavour=flavour, optional=form == "persistent")
                for rank in range(3):
                    self.assertEqual(trace.volumes("collectives", rank)[skip:],
                                     [(rename(name), *volume) for name, *volume in expected(rank)])
                parts = trace.rows("collectives")
                self.assertEqual(set(collections.Counter(part["instance"] for part in parts).values()), {3})
                self.assertLessEqual({part["root"] for part in parts}, {-1, 1})
                if form != "blocking":
                    self.assertEqual(trace.name(parts[-1]["done_event"]), "Wait")

    @each_flavour
    def test_every_collective_in_every_form(self, flavour):
        self.check_forms(flavour, "collectives", expected_volumes)

    @each_flavour
    def test_neighbourhoods(self, flavour):
        def expected(rank):
            both, own, before = 16 if rank == 1 else 8, 4 * (rank + 1), 4 * ((rank + 2) % 3 + 1)
            return [("Neighbor_alltoall", both, both), ("Neighbor_allgather", 8, both),
                    ("Neighbor_allgatherv", own, before), ("Neighbor_alltoallv", own, before),
                    ("Neighbor_alltoallw", 8, 8)]
        self.check_forms(flavour, "neighbours", expected, skip=3)
        self.new_folder()
        edges = self.scenario("neighbours", "blocking", ranks=3, flavour=flavour).rows("neighbours")
        self.assertEqual(sorted((edge["source"], edge["rank"]) for edge in edges),
                         sorted([(0, 1), (1, 0), (1, 2), (2, 1)] * 2 + [(0, 1), (1, 2), (2, 0)]))

    @each_flavour
    def test_ignored_arguments_are_not_read(self, flavour):
        trace = self.scenario("ignored_arguments", ranks=3, flavour=flavour, optional=True)
        for rank in range(3):
            expected = {name: (name, *volume) for name, *volume in expected_volumes(rank)}
            expected.update({name: (name, 24, 24) for name in ("Alltoallv", "Alltoallw")})
            found = trace.volumes("collectives", rank)
            self.assertEqual((len(found), found), (9, [expected[name] for name, *_ in found]))

    @each_flavour
    def test_between_two_groups(self, flavour):
        trace = self.scenario("inter_collectives", ranks=3, flavour=flavour)
        self.assertEqual([[volume[1:] for volume in trace.volumes("collectives", rank)[2:]] for rank in range(3)],
                         [[(0, 0), (0, 0), (8, 8)], [(20, 0), (0, 8), (8, 8)], [(0, 20), (8, 0), (8, 16)]])

    @each_flavour
    def test_one_sided(self, flavour):
        trace = self.scenario("one_sided", flavour=flavour, optional=True)
        self.assertEqual(trace.volumes("one_sided", 0), [
            ("Put", 4, 0), ("Get", 0, 8), ("Accumulate", 12, 0), ("Get_accumulate", 16, 16),
            ("Get_accumulate", 0, 20), ("Fetch_and_op", 4, 4), ("Compare_and_swap", 4, 4), ("Rput", 24, 0),
            ("Rget", 0, 28)])
        self.assertEqual({row["target"] for row in trace.rows("one_sided")}, {1})
        self.assertEqual(trace.calls(1), ["Comm_split", "Win_allocate", "Win_fence", "Win_fence", "Win_free"])
        self.assertEqual((trace.counts()["Win_lock"], trace.counts()["Win_unlock"]), (1, 1))

    @each_flavour
    def test_files_without_the_calls_that_mpi_makes_itself(self, flavour):
        trace = self.scenario("files", flavour=flavour)
        for rank in range(2):
            self.assertEqual(trace.volumes("io", rank), [
                ("File_write_at_all", 40, 0), ("File_iwrite_at", 8, 0), ("File_read_at", 0, 12),
                ("File_read_all_begin", 0, 20)])
            self.assertEqual(trace.calls(rank), """File_open File_set_view File_write_at_all File_iwrite_at Wait
                File_sync Barrier File_read_at File_read_all_begin File_read_all_end File_close""".split())


class Communicators(traced.Case):
    def check_reports(self, trace):
        """The program's lines say who sent each message, and how many members its communicator has."""
        reported = sorted(tuple(map(int, line.split())) for line in self.result.stdout.splitlines())
        sizes = trace.tables["communicators"]["size"]
        self.assertTrue(reported)
        self.assertEqual([(*row[:3], sizes[row[3]]) for row in trace.messages("tag", "sender", "receiver", "comm")],
                         reported)
        pairs = set(trace.messages("comm", "tag"))
        self.assertEqual(len(pairs), len(dict(pairs)), "two communicators were taken for one")

    @each_flavour
    def test_every_way_to_make_one(self, flavour):
        trace = self.scenario("communicators", ranks=4, flavour=flavour)
        self.check_reports(trace)
        self.assertEqual(trace.unmatched(), (0, 0))
        names, sizes = trace.tables["communicators"]["name"], trace.tables["communicators"]["size"]
        self.assertEqual({tag for tag, comm in trace.messages("tag", "comm") if names[comm] == "solver"}, {3})
        parts = collections.Counter((part["instance"], part["comm"]) for part in trace.rows("collectives"))
        self.assertEqual([key for key, count in parts.items() if count != sizes[key[1]]], [])

    @each_flavour
    def test_a_wildcard_outlives_its_communicator(self, flavour):
        trace = self.scenario("freed_communicator", flavour=flavour)
        self.assertEqual(trace.messages("sender", "receiver"), [(0, 1), (1, 0)])

    @each_flavour
    def test_a_blocking_wildcard_outlives_its_communicator(self, flavour):
        trace = self.scenario("freed_while_waiting", flavour=flavour, optional=True, env={"MALLOC_PERTURB_": 85})
        self.assertEqual(trace.messages("sender", "receiver"), [(1, 0)])

    @each_flavour
    def test_sessions(self, flavour):
        for steps in ("aA", "aAbB", "abAB", "waWA", "awAW", "aAwW"):
            with self.subTest(steps):
                trace = self.scenario("sessions", steps, flavour=flavour, optional=True)
                self.check_reports(trace)
                self.assertEqual(list(trace.tables["ranks"]["complete"]), [1, 1])

    @each_flavour
    def test_a_spawned_job_has_its_own_trace(self, flavour):
        parents = self.scenario("spawn", flavour=flavour, optional=True, flags=["--exclude-events=Barrier"],
                                env={"OMPI_MCA_btl": "self,tcp"})
        children = self.read("-i", "tractor_t-spawn", path="out/tractor_t-spawn.trace.h5")
        self.assertEqual(parents.messages("tag", "sender"), [(1, 0), (1, 1)])
        self.assertEqual(children.messages("tag", "sender"), [(2, 0), (2, 1)])
        self.assertEqual((children.counts()["Recv"], children.counts()["Barrier"]), (1, 0))
