"""What the tests of pet share: programs whose recorded call times are random, and a profile of round numbers."""
import contextlib
import random

import harness
import synthetic as s
from analysis_case import AnalysisCase

ESTIMATE = "estimate/tractor_t.trace.h5"

# Nanoseconds, and nanoseconds a byte: inside a node, and between nodes.
LATENCY, PER_BYTE, SEND, RECEIVE, EAGER = 1000, 1, 100, 200, 4096
FAR_LATENCY, FAR_PER_BYTE = 5000, 2
PROFILE = """# Round numbers
[inside]
latency = 1us
bandwidth = 1GB/s
send-overhead = 100ns
receive-overhead = 200ns
eager-limit = 4KiB
rendezvous = pull

[between]
latency = 5us
bandwidth = 4Gb/s
eager-limit = 4KiB
rendezvous = pull
"""


class Program:
    """Calls are added in an order in which they could have begun. `gap` is the computation before one."""

    def __init__(self, size, seed=0, per_node=None):
        self.run, self.size, self.random = s.Run(size), size, random.Random(seed)
        self.world, self.latest, self.group = self.run.world, 0, None
        self.run.hosts = [f"node{rank // (per_node or size)}" for rank in range(size)]

    def call(self, rank, name, gap=0, **more):
        start = self.run.calls[rank][-1].end + gap
        self.latest = max(self.latest, start)
        waits = more.get("blocks") or more.get("completes")
        call = self.run.call(rank, "MPI_" + name, start, max(start, self.latest * bool(waits)) + self.noise(), **more)
        if self.group is not None:
            self.group.append(call)
        return call

    def noise(self):
        return self.random.randint(10, 3000)

    @contextlib.contextmanager
    def together(self):
        """For one call on each of several ranks, which all need the others to have begun."""
        self.group = []
        yield
        for call in self.group:
            call.end = self.latest + self.noise()
        self.group = None

    def send(self, rank, peer, size, gap=0, name="Send", **more):
        self.call(rank, name, gap, blocks=[s.send(self.world, peer, size=size, **more)])

    def recv(self, rank, peer, size, gap=0):
        self.call(rank, "Recv", gap, blocks=[s.receive(self.world, peer, size=size)])

    def isend(self, rank, peer, size, gap=0):
        return self.call(rank, "Isend", gap, starts=[s.send(self.world, peer, size=size)]).starts[0]

    def irecv(self, rank, peer, size, gap=0):
        return self.call(rank, "Irecv", gap, starts=[s.receive(self.world, peer, size=size)]).starts[0]

    def wait(self, rank, *operations, gap=0, name="Waitall"):
        self.call(rank, name, gap, completes=list(operations))

    def collective(self, name, kind, volumes, gaps=None, root=s.PEER_NONE, comm=None, blocking=True):
        """`volumes` gives a rank's bytes sent and received. Returns the parts."""
        comm = comm or self.world
        parts = {rank: s.Operation(kind, comm, root, 0, *volumes(rank)) for rank in comm.members}
        with self.together():
            for rank, part in parts.items():
                self.call(rank, name, (gaps or {}).get(rank, 0), **{"blocks" if blocking else "starts": [part]})
        return parts


def ping_pong(size, turns, gap=500, **options):
    program = Program(2, **options)
    for turn in range(turns):
        program.send(turn % 2, 1 - turn % 2, size, gap)
        program.recv(1 - turn % 2, turn % 2, size)
    return program


class EstimatorCase(AnalysisCase):
    def match(self, program):
        """Ends the program, with no computation after its last calls."""
        self.new_folder()
        program.run.finalize(gap=0)
        self.write(program.run)
        self.tool("mat", "-m")

    def pet(self, *arguments, profile=PROFILE, **options):
        if profile is not None:
            (self.folder / "net.ini").write_bytes(profile if isinstance(profile, bytes) else profile.encode())
        return self.tool("pet", *(["-t", "net.ini"] if profile is not None else []), *arguments, **options)

    def estimate(self, *arguments, **options):
        self.printed = self.pet(*arguments, **options).stdout
        return harness.read_tables(self.folder / ESTIMATE)

    def walls(self, *arguments, **options):
        return self.estimate(*arguments, **options)["ranks"]["wall_time"].tolist()

    def time(self, *arguments, **options):
        return self.estimate(*arguments, **options)["attrs"]["run_time"]

    def refused(self, *arguments, **options):
        result = self.pet(*arguments, check=False, **options)
        self.assertEqual(result.returncode, 1, result.stdout + result.stderr)
        return result.stderr
