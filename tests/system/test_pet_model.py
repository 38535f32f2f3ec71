"""pet gives the closed form wherever there is one. Every expected time here is worked out by hand."""
import re

import synthetic as s
from estimator_case import (EAGER, FAR_LATENCY, FAR_PER_BYTE, LATENCY, PER_BYTE, PROFILE, RECEIVE, SEND, EstimatorCase,
                            Program, ping_pong)

LARGE = 100_000
PUSH = PROFILE.replace("pull", "push")
BARE = "[inside]\nlatency = 1us\nbandwidth = 1GB/s\n[collectives]\n"  # eager, and free of overheads


def flight(size):
    return LATENCY + size * PER_BYTE


def far_flight(size):
    return FAR_LATENCY + size * FAR_PER_BYTE


class MessageTest(EstimatorCase):
    def test_ping_pong_whatever_its_recorded_durations(self):
        for seed in range(2):
            self.match(ping_pong(64, 20, seed=seed))
            self.assertEqual(self.time(), 20 * (500 + flight(64)))
        self.assertEqual(self.time("--add-latency=10us"), 20 * (500 + flight(64) + 10_000))
        self.assertEqual(self.time("--target-ppn", 1), 20 * (500 + far_flight(64)))
        self.assertEqual(self.time("--ideal", profile=None), 20 * 500)
        self.assertEqual(self.time("--CPI-scale", "0.5"), 20 * (250 + flight(64)))
        self.assertEqual(self.time("--target-cpu-freq=4GHz", "--source-cpu-freq=2000 MHz", "--CPI-scale=4"),
                         20 * (1000 + flight(64)))
        self.assertIn("--source-cpu-freq", self.refused("--target-cpu-freq=4GHz"))

    def test_the_eager_limit(self):
        self.match(ping_pong(EAGER + 1, 10))
        self.assertEqual(self.time(), 10 * (500 + 2 * LATENCY + flight(EAGER + 1)) + LATENCY)
        self.assertEqual(self.time(profile=PUSH), 10 * (500 + 2 * LATENCY + flight(EAGER + 1)))
        self.assertEqual(self.time("--add-latency=1us", profile=PUSH),
                         10 * (500 + 2 * LATENCY + flight(EAGER + 1) + 3000))
        self.assertEqual(self.time("-e", EAGER + 1), 10 * (500 + flight(EAGER + 1)))
        self.assertEqual(self.time("-e", "1k,8k", "--target-ppn=1"), 10 * (500 + far_flight(EAGER + 1)))

    def test_costs_that_depend_on_size(self):
        profile = "[inside]\nlatency = 0: 1us, 2000: 3us\nbandwidth = 1000: 1GB/s, 3000: 0.5GB/s\n"
        for size, expected in [(500, 1500 + 500), (2000, 3000 + (1000 + 6000) // 2), (10_000, 3000 + 20_000)]:
            self.match(ping_pong(size, 2, gap=0))
            self.assertEqual(self.time(profile=profile), 2 * expected)

    def test_a_token_around_a_ring(self):
        program = Program(6)
        for hop in range(18):
            program.send(hop % 6, (hop + 1) % 6, 100, gap=300)
            program.recv((hop + 1) % 6, hop % 6, 100)
        self.match(program)
        self.assertEqual(self.time("--target-ppn=3"), 18 * 300 + 12 * flight(100) + 6 * far_flight(100))
        self.assertEqual(self.time("--target-ppn=2"), 18 * 300 + 9 * flight(100) + 9 * far_flight(100))

    def test_the_recorded_nodes_are_the_default(self):
        self.match(ping_pong(64, 20, per_node=1))
        self.assertAlmostEqual(self.walls()[0], 20 * (500 + far_flight(64)), delta=100)  # mat aligned the clocks
        self.assertAlmostEqual(self.walls("--target-ppn=2")[0], 20 * (500 + flight(64)), delta=100)

    def test_a_late_receiver(self):
        late = 1_000_000
        for size, flags, expected in [(8, 0, [SEND, late + RECEIVE]),
                                      (8, s.SYNCHRONOUS,
                                       [late + 2 * LATENCY + flight(8), late + LATENCY + flight(8)]),
                                      (LARGE, s.BUFFERED, [SEND, late + RECEIVE]),
                                      (LARGE, 0, [late + 2 * LATENCY + flight(LARGE), late + LATENCY + flight(LARGE)])]:
            program = Program(2)
            with program.together():
                program.send(0, 1, size, flags=flags)
                program.recv(1, 0, size, gap=late)
            self.match(program)
            self.assertEqual(self.walls(), expected)
        self.assertEqual(self.walls(profile=PUSH), [late + LATENCY + LARGE, late + LATENCY + flight(LARGE)])

    def test_a_blocking_send_does_the_work_of_a_posted_receive(self):
        for sending, expected in [(0, 3 * LATENCY + flight(LARGE)), (60_000, 2 * LATENCY + 60_000 + 90_000)]:
            profile = PROFILE.replace("100ns", f"0: 0ns, {LARGE}: {sending}ns").replace("200ns", "90us")
            for blocks in (False, True):
                program = Program(2)
                receives = [program.irecv(rank, 1 - rank, LARGE) for rank in range(2)]
                with program.together():
                    sends = [(program.send if blocks else program.isend)(rank, 1 - rank, LARGE) for rank in range(2)]
                for rank in range(2):
                    program.wait(rank, receives[rank], *[sends[rank]] * (not blocks))
                self.match(program)
                self.assertEqual(self.time(profile=profile), expected)

    def test_every_second_unanswered_message_is_acknowledged(self):
        profile = PROFILE.replace("[inside]", "[inside]\nacknowledgement = 7us")
        self.match(ping_pong(8, 6))
        self.assertEqual(self.time(profile=profile), 6 * (500 + flight(8)))
        program = Program(2)
        for _ in range(5):
            program.send(0, 1, 8)
            program.recv(1, 0, 8)
        self.match(program)
        self.assertEqual(self.time(profile=profile), flight(8) + 4 * RECEIVE + 2 * 7000)

    def overlapped(self, size, sender_works, receiver_works):
        program = Program(2)
        receive, send = program.irecv(1, 0, size), program.isend(0, 1, size)
        program.wait(0, send, gap=sender_works)
        program.wait(1, receive, gap=receiver_works)
        self.match(program)

    def test_overlap_and_progress(self):
        work = 500_000
        self.overlapped(1000, work, work)
        self.assertEqual(self.walls(), [SEND + work, work + RECEIVE])
        self.overlapped(LARGE, 0, work)
        self.assertEqual(self.walls()[1], work + LATENCY + flight(LARGE))
        self.assertEqual(self.walls("--parallel-progress"), [3 * LATENCY + flight(LARGE), work + RECEIVE])
        self.overlapped(LARGE, work, 0)
        self.assertEqual(self.walls()[1], 2 * LATENCY + flight(LARGE))
        self.assertEqual(self.walls(profile=PUSH)[1], SEND + work + flight(LARGE))
        self.assertEqual(self.walls("--parallel-progress", profile=PUSH)[1], 2 * LATENCY + flight(LARGE))

    def test_receives_are_served_as_they_arrive(self):
        for size, late in [(5, 0), (5, 50_000), (41, 0), (41, 50_000)]:
            program = Program(size)
            receives = [program.irecv(0, rank, 8) for rank in range(1, size)]
            for rank in range(1, size):
                program.send(rank, 0, 8, gap=late * (rank == 1))
            program.wait(0, *receives)
            self.match(program)
            self.assertEqual(self.walls()[0], late + flight(8) if late else flight(8) + (size - 2) * RECEIVE)

    def test_what_is_paid_once(self):
        program = Program(2)
        sends = [program.isend(0, 1, 8) for _ in range(3)]
        program.wait(0, *sends, name="Testall")
        program.wait(1, *[program.irecv(1, 0, 8) for _ in range(3)], gap=50_000)
        self.match(program)
        profile = "connection-time = 1ms\ntest-overhead = 9ns\n" + PROFILE.replace("[inside]",
                                                                                   "[inside]\nwake-up = 150ns")
        self.assertEqual(self.walls(profile=profile), [1_000_000 + 3 * SEND + 9, 1_050_000 + 150 + 3 * (RECEIVE - 150)])

    def test_a_spin_lasts_as_long_as_the_model_says(self):
        program = Program(2)
        receive = program.irecv(1, 0, 8)
        program.call(1, "Test", polls=(1000, 40_000)).end += 90_000
        program.call(1, "Test", gap=3000, polls=(1000, 40_000)).end += 90_000
        program.send(0, 1, 8, gap=200_000)
        program.wait(1, receive, name="Test")
        self.match(program)
        self.assertEqual(self.walls()[1], 200_000 + flight(8))
        self.assertEqual(self.walls("--CPI-scale=0.1")[1], 20_000 + flight(8))

    def test_polls_between_pieces_of_work_keep_the_work(self):
        program = Program(1)
        run = program.call(0, "Iprobe", polls=(100, 4000))
        run.end = run.start + 50_000
        self.match(program)
        self.assertEqual(self.time(profile="call-overhead = 3ns\npoll-overhead = 4ns\n" + BARE), 46_000 + 700)

    def test_local_calls_are_computation_and_files_are_kept(self):
        program = Program(1)
        for name in ("Pack", "File_write"):
            call = program.call(0, name)
            call.end = call.start + 10_000
        program.call(0, "Send")  # to MPI_PROC_NULL
        self.match(program)
        self.assertEqual(self.time("--CPI-scale=0.5"), 15_000)

    def test_one_sided(self):
        program = Program(2)
        for _ in range(3):
            program.call(0, "Put", blocks=[s.Operation(s.ONE_SIDED, program.world, 1, 0, 1000)])
        program.call(0, "Win_flush")
        self.match(program)
        self.assertEqual(self.walls()[0], 3 * 1000 + 2 * LATENCY)

    def test_an_unmatched_end_never_waits(self):
        program = Program(2)
        program.send(0, 1, LARGE, gap=700)
        self.match(program)
        tables = self.estimate()
        self.assertEqual(tables["ranks"]["wall_time"].tolist(), [700 + SEND, 0])
        self.assertEqual((tables["unmatched"]["reason"].tolist(), tables["statistics"]["bytes"].sum()),
                         (["lost"], LARGE))

    def test_a_listening_thread_does_not_cancel_computation(self):
        run = s.Run(2)
        run.call(0, "MPI_Recv", 2000, 900_000, thread=1, blocks=[s.receive(run.world, 1)])
        run.call(0, "MPI_Send", 801_000, 802_000, blocks=[s.send(run.world, 1)])
        run.call(1, "MPI_Recv", 1000, 850_000, blocks=[s.receive(run.world, 0)])
        run.call(1, "MPI_Send", 850_000, 851_000, blocks=[s.send(run.world, 0)])
        run.finalize(gap=0)
        self.write(run)
        self.tool("mat", "-m")
        self.assertEqual(self.walls()[1], 800_000 + flight(8) + SEND)

    def test_a_deadlock_is_reported_and_leaves_the_last_estimate(self):
        program = Program(2)
        for rank in range(2):
            program.send(rank, 1 - rank, 1000)
        for rank in range(2):
            program.recv(rank, 1 - rank, 1000)
        self.match(program)
        self.assertEqual(self.time(), flight(1000))
        before = (self.folder / "estimate/tractor_t.trace.h5").read_bytes()
        self.assertRegex(self.refused("-e", 999), "would deadlock.* rank 0 .*MPI_Send.*-e")
        self.assertEqual((self.folder / "estimate/tractor_t.trace.h5").read_bytes(), before)


class InjectionTest(EstimatorCase):
    def streams(self, size, count, offset=0):
        """Ranks 0 to 3 each send to their own partner on another node."""
        program = Program(8)
        for i in range(count):
            for rank in range(4):
                with program.together():
                    program.send(rank, rank + 4, size, gap=offset * rank * (i == 0))
                    program.recv(rank + 4, rank, size)
        self.match(program)

    def test_a_ranks_messages_leave_one_after_another(self):
        self.streams(1000, 10)
        self.assertEqual(self.time("--target-ppn=1"), FAR_LATENCY + 10 * 1000 * FAR_PER_BYTE)

    def test_the_ranks_of_a_node_share_it(self):
        self.streams(1000, 10)
        self.assertEqual(self.time("--target-ppn=4"), FAR_LATENCY + 4 * 10 * 1000 * FAR_PER_BYTE)
        self.assertEqual(self.time("--target-ppn=2"), FAR_LATENCY + 2 * 10 * 1000 * FAR_PER_BYTE)
        self.assertEqual(self.time("--target-ppn=4", profile=PROFILE + "injection-bandwidth = 8Gb/s\n"),
                         FAR_LATENCY + 2 * 10 * 1000 * FAR_PER_BYTE)
        self.streams(LARGE, 5)
        self.assertEqual(self.time("--target-ppn=4"), 5 * (4 * FAR_LATENCY + 4 * LARGE * FAR_PER_BYTE))

    def test_ranks_that_take_turns_do_not(self):
        self.streams(LARGE, 1, offset=1_000_000)
        self.assertEqual(self.time("--target-ppn=4"), 3_000_000 + 3 * FAR_LATENCY + far_flight(LARGE))


class CollectiveTest(EstimatorCase):
    def one(self, name, kind, size, volumes, **options):
        program = Program(size)
        program.collective(name, kind, volumes, **options)
        self.match(program)

    def by(self, setting, *arguments):
        return self.time(*arguments, profile=BARE + setting)

    def test_a_broadcast_tree(self):
        self.one("Bcast", s.FROM_ROOT, 8, lambda rank: (800, 0) if rank == 3 else (0, 800), root=3)
        hops = [0, 1, 1, 2, 1, 2, 2, 3]
        self.assertEqual(self.walls(profile=BARE), [hops[(rank - 3) % 8] * flight(800) for rank in range(8)])
        self.assertEqual(self.by("bcast = pairwise"), flight(800))
        self.assertEqual(self.by("bcast = ring"), flight(400) + flight(200) + flight(100) + 7 * flight(100))
        self.assertEqual(self.walls(profile=PROFILE + "[collectives]\nbcast = pairwise")[2], 6 * SEND + flight(800))
        self.assertEqual(self.by("", "-e", 0), 3 * (2 * LATENCY + flight(800)))

    def test_a_late_member_delays_only_its_subtree(self):
        self.one("Bcast", s.FROM_ROOT, 4, lambda rank: (0, 8) if rank else (8, 0), root=0, gaps={2: 50_000})
        self.assertEqual(self.walls(profile=BARE), [0, flight(8), 50_000, 50_000 + flight(8)])

    def test_the_other_rooted_ones(self):
        self.one("Reduce", s.TO_ROOT, 8, lambda rank: (800, 800 * (rank == 0)), root=0)
        self.assertEqual(self.by("reduction-bandwidth = 2GB/s"), 3 * (flight(800) + 400))
        self.one("Gather", s.TO_ROOT, 8, lambda rank: (100, 800 * (rank == 0)), root=0)
        self.assertEqual(self.by(""), flight(100) + flight(200) + flight(400))
        self.assertEqual(self.by("gather = pairwise"), flight(100))
        self.one("Scatter", s.FROM_ROOT, 6, lambda rank: (600 * (rank == 0), 100), root=0)
        self.assertEqual(self.by(""), flight(200) + flight(100))

    def test_allreduce(self):
        for size, rounds in [(4, 2), (6, 3), (40, 6), (16, 4)]:
            self.one("Allreduce", s.ALL_TO_ALL, size, lambda rank: (4800, 4800))
            self.assertEqual(self.by("overhead = 50ns"), 50 + rounds * flight(4800))
            self.assertEqual(self.by("allreduce = 0: tree, 1k: ring"), 2 * (size - 1) * flight(4800 // size))
        self.assertEqual(self.by("allreduce = 0: tree, 8k: ring"), 2 * 4 * flight(4800))
        self.assertEqual(self.by("", "--add-latency=3us"), 4 * (flight(4800) + 3000))

    def test_rounds_by_rendezvous(self):
        for size, rounds in [(4, 2), (64, 6)]:  # message by message, and as a sum
            self.one("Allreduce", s.ALL_TO_ALL, size, lambda rank: (4800, 4800))
            self.assertEqual(self.time(), rounds * (3 * LATENCY + flight(4800)))
            self.assertEqual(self.time(profile=PUSH), rounds * (2 * LATENCY + flight(4800)))

    def test_those_of_blocks(self):
        for size in (4, 16):
            self.one("Alltoall", s.ALL_TO_ALL, size, lambda rank: (300 * size, 300 * size))
            self.assertEqual(self.by(""), (size - 1) * flight(300))
        self.assertEqual(self.by("alltoall = recursive-doubling"), 4 * flight(8 * 300))
        self.one("Allgather", s.ALL_TO_ALL, 8, lambda rank: (100, 800))
        self.assertEqual(self.by(""), flight(100) + flight(200) + flight(400))
        self.assertEqual(self.by("allgather = ring"), 7 * flight(100))
        self.one("Reduce_scatter_block", s.ALL_TO_ALL, 8, lambda rank: (800, 100))
        self.assertEqual(self.by(""), flight(100) + flight(200) + flight(400))

    def test_a_barrier_waits_for_all_and_a_scan_for_the_lower_ranks(self):
        self.one("Barrier", s.BARRIER, 4, lambda rank: (0, 0), gaps={2: 50_000})
        self.assertEqual(self.walls(profile=BARE), [51_000, 52_000, 50_000, 51_000])
        self.one("Scan", s.SCAN, 4, lambda rank: (8, 8), gaps={2: 50_000})
        self.assertEqual(self.walls(profile=BARE), [0, flight(8), 50_000, 50_000 + flight(8)])

    def test_rounds_between_nodes_share_the_port(self):
        for size, far_rounds in [(8, 1), (64, 4)]:
            self.one("Allreduce", s.ALL_TO_ALL, size, lambda rank: (1000, 1000))
            self.assertEqual(self.time("--target-ppn=4"), 2 * flight(1000) + far_rounds * far_flight(4 * 1000))

    def test_a_nonblocking_one_overlaps_only_with_progress(self):
        program = Program(8)
        parts = program.collective("Iallreduce", s.ALL_TO_ALL, lambda rank: (800, 800), blocking=False)
        for rank, part in parts.items():
            program.wait(rank, part, gap=2000)
        self.match(program)
        self.assertEqual(self.by(""), 2000 + 3 * flight(800))
        self.assertEqual(self.by("", "--parallel-progress"), 3 * flight(800))
        self.assertEqual(self.by("", "--parallel-progress", "--CPI-scale=10"), 20_000)

    def test_a_nonblocking_scan_waits_only_for_the_lower_ranks(self):
        program, gaps = Program(11), {3: 20_000, 6: 10_000, 9: 50_000}
        for rank, part in program.collective("Iscan", s.SCAN, lambda rank: (8, 8), gaps, blocking=False).items():
            program.wait(rank, part)
        self.match(program)
        self.assertEqual(self.walls(profile=BARE), [entry + 4 * flight(8) for entry in
                                                    [0] * 3 + [20_000] * 6 + [50_000] * 2])

    def test_neighbours(self):
        program = Program(4)
        line = program.run.comm([0, 1, 2, 3], sources={0: [1], 1: [0, 2], 2: [1, 3], 3: [2]})
        program.collective("Neighbor_alltoall", s.NEIGHBOURS, lambda rank: [100 * len(line.sources[rank])] * 2,
                           gaps={0: 50_000}, comm=line)
        self.match(program)
        self.assertEqual(self.walls(profile=BARE), [50_000, 50_000 + flight(100), flight(100), flight(100)])


class SweepTest(EstimatorCase):
    def sweep(self, *arguments):
        printed = self.pet(*arguments).stdout
        self.assertFalse((self.folder / "estimate").exists())
        rows = re.findall(r"^ *(.+?) +([\d.]+) +[-+]", printed, re.M)
        times = {name: round(float(time) * 1e9) for name, time in rows}
        return times, re.findall(r"costs (?:1|5|10)%: (.*)", printed)

    def test_ping_pong(self):
        self.match(ping_pong(1000, 10, gap=98_000))
        times, tolerances = self.sweep("--sweep")
        self.assertEqual((times["0"], times["10.0 us"]), (1_000_000, 1_100_000))
        self.assertEqual(tolerances, ["1.00 us", "5.00 us", "10.0 us"])
        times, tolerances = self.sweep("--sweep=bandwidth")
        self.assertEqual((times["1/4 x"], times["2 x"], tolerances[1]), (1_030_000, 995_000, "5.00 us"))

    def test_overlap_hides_latency_up_to_a_point(self):
        program = Program(2)
        program.send(0, 1, 800)
        program.recv(1, 0, 800, gap=299_800)
        self.match(program)
        self.assertEqual(self.sweep("--sweep")[1], ["301 us", "313 us", "328 us"])

    def test_without_messages(self):
        program = Program(2)
        program.call(0, "Comm_rank", gap=1000)
        self.match(program)
        self.assertEqual([text[:4] for text in self.sweep("--sweep")[1]], ["none"] * 3)
