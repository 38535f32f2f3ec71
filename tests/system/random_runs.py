"""Seeded random synthetic runs. Each step acts on ranks' own clocks, and a call ends only after what it needs
has begun, so the run is one that MPI could have made. Times are coarse, so that ties are common."""
import random
from collections import defaultdict

import synthetic as s

GRAIN = 50
COLLECTIVES = [("Barrier", s.BARRIER), ("Allreduce", s.ALL_TO_ALL), ("Bcast", s.FROM_ROOT), ("Reduce", s.TO_ROOT),
               ("Scan", s.SCAN), ("Neighbor_allgather", s.NEIGHBOURS)]
FEATURES = ("threads", "filters", "polls", "regions", "flushes", "lost", "nodes")


def nonblocking(name):
    return "I" + name[0].lower() + name[1:]


class Generator:
    def __init__(self, seed, size, features):
        self.random = rng = random.Random(seed)
        self.features = features
        self.run = s.Run(size, [s.INIT_END + GRAIN * rng.randrange(20) for _ in range(size)])
        self.run.hosts = [f"node{rank // 3 * ('nodes' in features)}" for rank in range(size)]
        self.threads = 3 if "threads" in features else 1
        self.clocks = {(rank, thread): self.run.end_of(rank) for rank in range(size) for thread in range(3)}
        self.queues = defaultdict(list)  # by channel: sends, or else receives, that have no partner yet
        self.needs = {}  # the operations that must begin before this one can end, once they all have
        self.open = defaultdict(list)  # requests, by rank
        self.regions = defaultdict(list)
        names = ["Send", "Isend", "Recv", "Irecv", "Wait", "Waitall", "Allreduce", "Sendrecv", "Ibarrier"]
        self.filtered = {"MPI_" + name for name in rng.sample(names, 3)} if "filters" in features else set()
        self.make_comms()

    def make_comms(self):
        rng, run = self.random, self.run
        for _ in range(4):
            members = rng.sample(range(run.size), rng.randint(1, run.size))
            if len(members) > 1 and rng.random() < 0.4:
                cut = rng.randrange(1, len(members))
                run.comm(*sorted([members[:cut], members[cut:]]))
            else:
                run.comm(members, sources={rank: rng.sample(members, min(2, len(members))) for rank in members})

    def pause(self, most):
        return GRAIN * self.random.randint(1, most)

    def enter(self, rank, thread, name, gap=None, **more):
        """A quick call, which `finish` may lengthen."""
        if gap is None:
            gap = self.pause(self.random.choice([4, 4, 60, 200]))
            gap += 2000 * bool(self.run.calls[rank][-1].polls or "polls" in self.features)
        start = self.clocks[rank, thread] + gap
        name = name if "layer" in more else "MPI_" + name
        more.setdefault("site", self.random.randrange(2))
        call = self.run.call(rank, name, start, start + self.pause(4), thread=thread,
                             untimed=name in self.filtered, **more)
        self.clocks[rank, thread] = call.end
        self.open[rank] += call.starts
        return call

    def ready_time(self, operations):
        return max([0] + [(other.claim or other.call).start for own in operations for other in self.needs[own]])

    def finish(self, call):
        ready = self.ready_time(call.blocks + call.completes)
        call.end = self.clocks[call.rank, call.thread] = max(call.end, ready + self.pause(3))

    def choose_channel(self):
        """The tag names both threads, since MPI does not order the messages of two threads."""
        rng = self.random
        waiting = [channel for channel, queue in self.queues.items() if queue]
        if waiting and rng.random() < 0.6:
            return rng.choice(waiting)
        comm = rng.choice(self.run.comms)
        sender = rng.choice(comm.members)
        tag = rng.randrange(2) * 100 + rng.randrange(self.threads) * 10 + rng.randrange(self.threads)
        return comm, sender, rng.choice(comm.peers(sender)), tag

    def waiting(self, channel, kind):
        return self.queues[channel] and self.queues[channel][0].kind == kind

    def join(self, channel, operation):
        queue = self.queues[channel]
        if not queue or queue[0].kind == operation.kind:
            queue.append(operation)
            return
        sent, got = sorted([operation, queue.pop(0)], key=lambda end: end.kind)
        got.size = sent.size
        self.needs[got] = [sent]
        self.needs.setdefault(sent, [got])

    def new_send(self, channel, flags=0, eager=False):
        comm, _, receiver, tag = channel
        operation = s.send(comm, receiver, tag, self.random.choice([0, 8, 100, 5000, 2**33]), flags=flags)
        if eager or flags & (s.BUFFERED | s.AT_ONCE):
            self.needs[operation] = []
        self.join(channel, operation)
        return operation

    def new_receive(self, channel, flags=0):
        comm, sender, _, tag = channel
        posted = (self.random.choice([sender, s.PEER_ANY]), self.random.choice([tag, s.TAG_ANY]), 2**34)
        if self.threads > 1:
            posted = (posted[0], tag, posted[2])
        operation = s.receive(comm, sender, tag, flags=flags, posted=None if flags else posted)
        self.join(channel, operation)
        return operation

    def step_send(self, channel=None):
        channel = channel or self.choose_channel()
        rng, rank, thread = self.random, channel[1], channel[3] // 10 % 10
        name, flags = rng.choice([("Send", 0), ("Send", 0), ("Ssend", s.SYNCHRONOUS), ("Bsend", s.BUFFERED)])
        posted = self.waiting(channel, s.RECEIVE)
        if rng.random() < 0.4 and (posted or name != "Ssend"):
            eager = name == "Send" and (not posted or rng.random() < 0.5)
            self.finish(self.enter(rank, thread, name, blocks=[self.new_send(channel, flags, eager)]))
        elif rng.random() < 0.2:
            self.enter(rank, thread, "Start", starts=[self.new_send(channel, flags)])
        else:
            flags |= s.AT_ONCE * (name == "Send" and rng.random() < 0.3)
            eager = name == "Send" and rng.random() < 0.3
            self.enter(rank, thread, nonblocking(name), starts=[self.new_send(channel, flags, eager)])

    def step_receive(self, channel=None):
        channel = channel or self.choose_channel()
        rng, rank, thread = self.random, channel[2], channel[3] % 10
        if not self.waiting(channel, s.SEND) or rng.random() < 0.3:
            self.enter(rank, thread, rng.choice(["Irecv", "Irecv", "Start"]), starts=[self.new_receive(channel)])
            return
        sent, form = self.queues[channel][0], rng.random()
        if form < 0.2:
            self.matched_probe(channel, rank, thread)
            return
        if form < 0.4:
            seen = s.Operation(s.PROBE, channel[0], channel[1], channel[3], sent.size)
            self.needs[seen] = [sent]
            self.finish(self.enter(rank, thread, "Probe", blocks=[seen]))
        self.finish(self.enter(rank, thread, "Recv", blocks=[self.new_receive(channel)]))

    def matched_probe(self, channel, rank, thread):
        operation = self.new_receive(channel, s.PROBED)
        probe = self.enter(rank, thread, "Mprobe", starts=[operation])
        probe.end = self.clocks[rank, thread] = max(probe.end, self.ready_time([operation]) + GRAIN)
        if self.random.random() < 0.5:
            self.enter(rank, thread, "Imrecv", claims=operation)
        else:
            self.open[rank].remove(operation)
            self.enter(rank, thread, "Mrecv", claims=operation, completes=[operation])

    def step_rendezvous(self):
        channel = _, sender, receiver, tag = self.choose_channel()
        if sender != receiver and not self.queues[channel]:
            calls = [self.enter(sender, tag // 10 % 10, "Send", blocks=[self.new_send(channel)]),
                     self.enter(receiver, tag % 10, "Recv", blocks=[self.new_receive(channel)])]
            for call in calls:
                self.finish(call)

    def step_ring(self):
        comm = self.random.choice([comm for comm in self.run.comms if len(comm.groups) == 1])
        ring = comm.members
        calls = [self.enter(rank, 0, "Sendrecv", blocks=[
            self.new_send((comm, rank, ring[(i + 1) % len(ring)], 900), eager=self.random.random() < 0.5),
            self.new_receive((comm, ring[i - 1], rank, 900))]) for i, rank in enumerate(ring)]
        for call in calls:
            self.finish(call)

    def step_collective(self):
        rng = self.random
        comm = rng.choice(self.run.comms)
        name, kind = rng.choice(COLLECTIVES[:4 if len(comm.groups) > 1 else 6 if comm.sources else 5])
        root = rng.choice(comm.members) if kind in (s.FROM_ROOT, s.TO_ROOT) else s.PEER_NONE
        blocking, parts = rng.random() < 0.7, {}
        for rank in comm.members:
            named = root if root in [rank, *comm.peers(rank)] else s.PEER_NONE
            sizes = (0, 0) if kind == s.BARRIER else (rng.randrange(100), rng.randrange(100))
            parts[rank] = s.Operation(kind, comm, named, 0, *sizes)
            how = {"blocks" if blocking else "starts": [parts[rank]]}
            self.enter(rank, 0, name if blocking else nonblocking(name), **how)
        for rank, part in parts.items():
            self.needs[part] = [parts[other] for other in depends_on(part, rank)]
            if blocking:
                self.finish(part.call)

    def step_cancel(self):
        comm = self.random.choice(self.run.comms)
        rank = self.random.choice(comm.members)
        operation = s.receive(comm, self.random.choice(comm.peers(rank)), ending=s.CANCELLED)
        self.needs[operation] = []
        self.enter(rank, 0, "Irecv", starts=[operation])
        self.enter(rank, 0, "Cancel")

    def step_complete(self, rank=None):
        rng = self.random
        rank = rng.randrange(self.run.size) if rank is None else rank
        possible = [operation for operation in self.open[rank] if operation in self.needs]
        if not possible:
            return False
        chosen, thread = rng.sample(possible, min(len(possible), rng.choice([1, 1, 3, 6]))), rng.randrange(self.threads)
        self.open[rank] = [operation for operation in self.open[rank] if operation not in chosen]
        self.clocks[rank, thread] = max(self.clocks[rank, thread], *((o.claim or o.call).end for o in chosen))
        if len(chosen) == 1 and chosen[0].kind == s.SEND and rng.random() < 0.15:
            chosen[0].ending = s.FREED
            self.enter(rank, thread, "Request_free", completes=chosen)
        elif "polls" in self.features and rng.random() < 0.5:
            self.poll(rank, thread, chosen)
        else:
            self.finish(self.enter(rank, thread, "Wait" if len(chosen) == 1 else "Waitall", completes=chosen))
        return True

    def poll(self, rank, thread, chosen):
        run = self.enter(rank, thread, "Testall", site=0)
        run.end = self.clocks[rank, thread] = max(run.end, self.ready_time(chosen) + GRAIN)
        run.polls = (self.random.randint(2, 9), run.end - run.start - 20)
        self.enter(rank, thread, "Testall", site=0, gap=self.random.choice([GRAIN, GRAIN, 3000]), completes=chosen)

    def step_other(self):
        rank = self.random.randrange(self.run.size)
        if "flushes" in self.features and self.random.random() < 0.5:
            self.enter(rank, 0, "tractor_flush", layer="tracer", site=0)
        elif "regions" not in self.features:
            self.enter(rank, self.random.randrange(self.threads), "Comm_rank")
        elif len(self.regions[rank]) < self.random.randint(1, 2):
            name = ("outer", "inner")[len(self.regions[rank])]
            self.regions[rank].append(self.enter(rank, 0, name, layer="user"))
        else:
            self.close_region(rank)

    def close_region(self, rank):
        self.regions[rank].pop().end = self.clocks[rank, 0] = self.clocks[rank, 0] + self.pause(40)

    def generate(self, steps):
        weights = {self.step_send: 6, self.step_receive: 6, self.step_complete: 6, self.step_rendezvous: 2,
                   self.step_collective: 2, self.step_ring: 0.5, self.step_cancel: 0.3, self.step_other: 3}
        for step in self.random.choices(list(weights), list(weights.values()), k=steps):
            step()
        for channel in list(self.queues):
            while self.waiting(channel, s.RECEIVE):
                self.step_send(channel)
            while self.waiting(channel, s.SEND) and "lost" not in self.features:
                self.step_receive(channel)
        for rank in range(self.run.size):
            while self.step_complete(rank):
                pass
            while self.regions[rank]:
                self.close_region(rank)
        self.run.finalize(self.pause(40))
        return self.run


def depends_on(part, rank):
    """The ranks that must enter a collective before this one can leave it."""
    comm = part.comm
    if part.kind == s.FROM_ROOT:
        return [part.peer] if part.peer != s.PEER_NONE else []
    if part.kind == s.TO_ROOT:
        return comm.peers(rank) if part.peer == rank else []
    if part.kind == s.SCAN:
        return comm.members[:comm.members.index(rank)]
    return comm.sources[rank] if part.kind == s.NEIGHBOURS else comm.peers(rank)


def random_run(seed, size, steps, features=()):
    return Generator(seed, size, features).generate(steps)
