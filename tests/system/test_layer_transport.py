"""The transport and collectives layers, against known algorithms and known messages.

PEAT_PATCHED_MPICH names the prefix of an MPICH from patches/build-mpich, and adds its tests.
"""
import collections
import os
import unittest
from pathlib import Path

import h5py

import harness
import test_pairing
from harness import rows
from layer_support import events, layer, needs, statistics

PATCHED = os.environ.get("PEAT_PATCHED_MPICH")
ALGORITHMS = {"MPIR_CVAR_BCAST_INTRA_ALGORITHM": "binomial", "MPIR_CVAR_DEVICE_COLLECTIVES": "none",
              "MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM": "recursive_doubling",
              "MPIR_CVAR_IBCAST_INTRA_ALGORITHM": "sched_binomial",
              "MPIR_CVAR_IALLREDUCE_INTRA_ALGORITHM": "sched_recursive_doubling"}
OPEN_MPI_UCX = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"}
OPEN_MPI_ALGORITHMS = {"OMPI_MCA_coll_tuned_use_dynamic_rules": "1", "OMPI_MCA_coll_tuned_allreduce_algorithm": "3",
                       "OMPI_MCA_coll_tuned_bcast_algorithm": "1", "OMPI_MCA_coll_libnbc_iallreduce_algorithm": "4"}
OPEN_MPI_FABRIC = {"OMPI_MCA_pml": "cm", "OMPI_MCA_mtl": "ofi", "FI_PROVIDER": "tcp",
                   "OMPI_MCA_mtl_ofi_provider_include": "tcp"}
BINOMIAL = [(0, 1), (0, 2), (0, 4), (2, 3), (4, 5), (4, 6), (6, 7)]
DOUBLING = sorted((rank, rank ^ bit) for rank in range(8) for bit in (1, 2, 4))
FABRIC_SENDS = {"fi_tsend", "fi_tsenddata", "fi_tinject", "fi_tinjectdata"}
SIZES = list(range(1000, 1010))
STEPS = ("bcast", "allreduce", "reversed", "overlap", "allreduce")


def has_flavour(flavour):
    return unittest.skipUnless(flavour in harness.FLAVOURS, f"it needs {flavour}")


class Transfers(harness.Case):
    def collectives(self, tables):
        """Rank 0's collectives as (name, sizes, edges). Checks that each transfer lies in its calls."""
        all_events, transfers = events(tables), collections.defaultdict(list)
        parts = {(row["instance"], row["rank"]): row for row in rows(tables["collectives"])}
        listed = rows(tables["transfers"])
        self.assertEqual(listed, sorted(listed, key=lambda row: (row["sender"], row["start"])))
        for row in listed:
            transfers[row["instance"]].append(row)
            self.assertLess(row["start"], row["end"])
            for rank, time, call in ((row["sender"], row["start"], row["send_event"]),
                                     (row["receiver"], row["end"], row["recv_event"])):
                part = parts[row["instance"], rank]
                self.assertTrue(all_events[part["event"]]["start"] <= time <= all_events[part["done_event"]]["end"])
                self.assertTrue(all_events[call]["start"] <= time <= all_events[call]["end"])
                self.assertEqual(all_events[call]["rank"], rank)
        return [(all_events[part["event"]]["name"], {row["bytes"] for row in transfers[instance]},
                 sorted((row["sender"], row["receiver"]) for row in transfers[instance]))
                for (instance, rank), part in parts.items() if rank == 0]

    def check_mpich_steps(self):
        tables = self.matched()
        found = [item for item in self.collectives(tables) if not item[0].startswith("MPI_Comm")]
        allreduce = ("MPI_Allreduce", {24}, DOUBLING)
        self.assertEqual(found, [
            ("MPI_Bcast", {100}, BINOMIAL), allreduce,
            ("MPI_Bcast", {200}, sorted((7 - sender, 7 - receiver) for sender, receiver in BINOMIAL)),
            ("MPI_Ibcast", {300}, BINOMIAL), ("MPI_Iallreduce", {20}, DOUBLING), allreduce, allreduce])
        self.assertEqual(len(tables["messages"]["sender"]), 0)
        return tables


@needs(layer("transport"))
class UnmodifiedMpi(Transfers):
    @has_flavour("mpich")
    def test_known_algorithms(self):
        self.trace("layer_traffic", *STEPS, ranks=8, flags=["--layers", "collectives"], env=ALGORITHMS)
        tables = self.check_mpich_steps()
        self.assertFalse([event for event in events(tables) if event["layer"] == "transport"])
        if harness.tool("pmat").exists():
            self.parallel_tool("pmat", 3, "-o", "three")
            self.assertEqual(rows(harness.read_tables(self.folder / "three/tractor_t.trace.h5")["transfers"]),
                             rows(tables["transfers"]))

    @has_flavour("mpich")
    def test_with_the_transport_lane(self):
        self.trace("layer_traffic", *STEPS, ranks=8, flags=["--layers", "transport,collectives"], env=ALGORITHMS)
        self.check_mpich_steps()

    @has_flavour("mpich")
    def test_filtered_collective_leaves_the_others_right(self):
        self.trace("layer_traffic", "allreduce", "bcast", "allreduce", ranks=8, env=ALGORITHMS,
                   flags=["--layers", "collectives,transport", "--exclude-events", "MPI_Allreduce"])
        tables = self.matched()
        self.assertEqual(sorted(zip(tables["transfers"]["sender"], tables["transfers"]["receiver"])), BINOMIAL)

    @has_flavour("mpich")
    def test_calls_limit_ends_the_transfers(self):
        self.trace("layer_traffic", *["allreduce"] * 500, flags=["--layers", "collectives", "--calls-limit", "10"],
                   env=ALGORITHMS)
        tables = self.matched()
        self.assertEqual(len(tables["transfers"]["bytes"]), len(tables["collectives"]["rank"]))
        with h5py.File(self.folder / "tractor_t.0.h5") as file:
            self.assertLess(len(file["records"]), 100)

    def check_open_mpi(self, transport, layers):
        self.trace("layer_traffic", "messages", "bcast", "overlap", ranks=8, flavour="openmpi",
                   env={**transport, **OPEN_MPI_ALGORITHMS}, flags=["--layers", layers])
        bcast, ibcast, iallreduce, allreduce = self.collectives(self.matched())
        self.assertEqual(bcast, ("MPI_Bcast", {100}, [(0, rank) for rank in range(1, 8)]))  # linear
        self.assertEqual((ibcast[1], sorted(edge[1] for edge in ibcast[2])), ({300}, list(range(1, 8))))
        self.assertEqual(iallreduce, ("MPI_Iallreduce", {20}, DOUBLING))
        self.assertEqual(allreduce, ("MPI_Allreduce", {24}, DOUBLING))

    @has_flavour("openmpi")
    def test_open_mpi_on_ucx(self):
        self.check_open_mpi(OPEN_MPI_UCX, "collectives")

    @has_flavour("openmpi")
    def test_open_mpi_on_libfabric(self):
        self.check_open_mpi(OPEN_MPI_FABRIC, "collectives")

    @has_flavour("openmpi")
    def test_open_mpi_on_libfabric_with_the_transport_lane(self):
        self.check_open_mpi(OPEN_MPI_FABRIC, "collectives,transport")

    @has_flavour("openmpi")
    def test_tags_of_another_layout_give_no_transfers(self):
        said = self.trace("layer_traffic", "bcast", "allreduce", flavour="openmpi", flags=["--layers", "collectives"],
                          env={**OPEN_MPI_FABRIC, "OMPI_MCA_mtl_ofi_tag_mode": "ofi_tag_2"}).stderr
        self.assertIn("the collectives layer saw nothing", said)
        self.assertEqual(len(self.matched()["transfers"]["bytes"]), 0)

    @has_flavour("openmpi")
    def test_says_why_it_saw_nothing(self):
        said = self.trace("layer_traffic", "bcast", flavour="openmpi", flags=["--layers", "all"]).stderr
        for name in ("collectives", "transport"):
            self.assertEqual(said.count(f"the {name} layer saw nothing"), 1, said)


@unittest.skipUnless(PATCHED, "set PEAT_PATCHED_MPICH")
class PatchedMpich(Transfers):
    def run_steps(self, *steps, env):
        program = self.folder / "traffic"
        self.command(Path(PATCHED) / "bin/mpicc", "-D_GNU_SOURCE", "-pthread",
                     harness.SOURCE / "tests/apps/layer_traffic.c", "-o", program)
        self.trace(program, *steps, ranks=8, flags=["--layers", "collectives"], env={"FI_PROVIDER": "tcp", **env})

    def test_known_algorithms(self):
        self.run_steps(*STEPS, env=ALGORITHMS)
        self.assertEqual(len(self.check_mpich_steps()["shared_memory_collectives"]["rank"]), 0)

    def test_shared_memory_is_marked(self):
        self.run_steps(*["bcast"] * 8, env={"MPIR_CVAR_BCAST_POSIX_INTRA_ALGORITHM": "release_gather"})
        tables = self.matched()
        marks = collections.Counter(tables["shared_memory_collectives"]["instance"].tolist())
        instances = [row["instance"] for row in rows(tables["collectives"]) if row["rank"] == 0]
        self.assertEqual([marks[instance] for instance in instances], [0] * 4 + [8] * 4)
        edges = [item[2] for item in self.collectives(tables)]
        self.assertEqual((edges[:4], edges[5:]), ([BINOMIAL] * 4, [[]] * 3))


@needs(layer("transport"))
class Lane(harness.Case):
    def check_messages(self, sends, receives, poll):
        tables = self.matched()
        self.assertEqual(sorted(tables["messages"]["bytes"]), SIZES)
        own = [event for event in events(tables) if event["layer"] == "transport"]
        self.assertTrue(all(event["parent"]["layer"] == "mpi" for event in own))
        for rank, names, call in ((0, sends, "MPI_Send"), (1, receives, "MPI_Recv")):
            self.assertEqual([event["bytes"] for event in own if event["rank"] == rank and event["name"] in names
                              and event["parent"]["name"] == call and event["bytes"] is not None], SIZES)
        self.assertGreaterEqual(sum(statistics(tables, 0, "bytes")[name] for name in sends), sum(SIZES))
        polls = [event for event in own if event["rank"] == 1 and event["name"] == poll]
        self.assertGreater(statistics(tables, 1)[poll], 5 * len(polls))

    @has_flavour("mpich")
    def test_ucx(self):
        self.trace("layer_traffic", "messages", flags=["--layers", "transport"], spin=True)
        self.check_messages({"ucp_tag_send_nbx"}, {"ucp_tag_recv_nbx"}, "ucp_worker_progress")

    @has_flavour("mpich")
    def test_idle_polls_span_their_wait(self):
        self.trace("layer_traffic", "messages", flags=["--layers", "transport"])  # which sleeps between polls
        tables = self.matched()
        all_events = events(tables)
        longest = max(rows(tables["polls"]), key=lambda row: row["count"])
        sleeps = longest["count"] // 9 - 1  # see apps/preload_yield.c
        self.assertGreater(sleeps, 3)
        self.assertGreater(all_events[longest["event"]]["duration"] - longest["time"], 50_000 * sleeps)

    @has_flavour("mpich")
    def test_statistics_only(self):
        self.trace("layer_traffic", "messages", flags=["--layers", "transport,collectives", "--write-trace=0"])
        tables = self.matched()
        self.assertEqual((statistics(tables, 0)["MPI_Send"], statistics(tables, 0, "bytes")["ucp_tag_send_nbx"]),
                         (10, sum(SIZES)))

    @has_flavour("openmpi")
    def test_libfabric(self):
        self.trace("layer_traffic", "messages", flavour="openmpi", flags=["--layers", "transport"],
                   env=OPEN_MPI_FABRIC)
        self.check_messages(FABRIC_SENDS, {"fi_trecv"}, "fi_cq_read")

    @has_flavour("mpich")
    def test_polls_of_mpi_still_fold(self):
        self.trace("layer_traffic", "polls", ranks=1, flags=["--layers", "transport"], spin=True)
        tables = self.matched()
        self.assertEqual(statistics(tables, 0)["MPI_Iprobe"], 20000)
        self.assertLess(len(tables["events"]["rank"]), 10000)

    @has_flavour("mpich")
    def test_a_killed_run_keeps_its_deadlock(self):
        """The ranks spin, so the kill may fall while a poll is being recorded."""
        for _ in range(40 if harness.LONG else 5):
            self.new_folder()
            self.trace("layer_traffic", "deadlock", flags=["--layers", "transport,collectives"], spin=True, check=False)
            self.assertEqual([(row["inside"], row["waits_for"], row["deadlocked"])
                              for row in rows(self.matched()["unfinished"])], [(1, 1, 1), (1, 0, 1)])

    @needs(harness.app("layer_network"))
    def test_stand_ins_for_verbs_and_psm2(self):
        self.trace("layer_network", ranks=1, flags=["--layers", "transport"])
        tables = self.matched()
        self.assertEqual([(event["name"], event["bytes"]) for event in events(tables)
                          if event["parent"] and event["parent"]["name"] == "MPI_Reduce_local"],
                         [("ibv_reg_mr", 4096), ("ibv_post_send", 123), ("ibv_post_send", 120), ("ibv_post_recv", 100),
                          ("ibv_poll_cq", None), ("ibv_poll_cq", None), ("psm2_mq_isend2", 77), ("psm2_mq_irecv2", 88),
                          ("psm2_mq_ipeek2", None), ("psm2_mq_ipeek2", None)])
        counts = statistics(tables, 0)
        self.assertEqual((counts["ibv_poll_cq"], counts["psm2_mq_ipeek2"]), (100, 100))


@needs(layer("transport"))
class Pairing(test_pairing.PairingTest):
    """The application's messages are matched as their payloads say, with the layers on as well."""

    def trace(self, *arguments, flavour, env=None, **options):
        env = {**(OPEN_MPI_UCX if flavour == "openmpi" else {}), **(env or {})}
        result = super().trace(*arguments, flavour=flavour, env=env, flags=["--layers", "transport,collectives"],
                               **options)
        self.assertNotIn("saw nothing", result.stderr)
