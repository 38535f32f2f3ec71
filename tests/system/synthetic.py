"""A run described call by call, in nanoseconds, and written as per-rank files by `synth script`.

    run = Run(2)
    run.call(0, "MPI_Send", 5000, 5100, blocks=[send(run.world, 1, tag=3, size=64)])
    run.call(1, "MPI_Recv", 2000, 5300, blocks=[receive(run.world, 0, tag=3, size=64)])
    run.finalize()
    run.write(synth, folder)
"""
import subprocess
from dataclasses import dataclass, field

# As in collect/format/schema.h.
(CALL, SEND, RECEIVE, PROBE, COMPLETION, CLAIM, AWAIT, BARRIER, ALL_TO_ALL, FROM_ROOT, TO_ROOT, SCAN, NEIGHBOURS,
 ONE_SIDED, FILE, POLL_RUN, POLL, COUNTER, LONG, INIT, FINALIZE, GATE_OFF, GATE_ON) = range(23)
(PART, UNTIMED, OPENS, CLOSES, UNFINISHED, REQUEST, CANCELLED, FREED, BUFFERED, SYNCHRONOUS, PROBED, FOREIGN,
 ARRIVED, AT_ONCE) = (1 << bit for bit in range(14))
LAYERS = ["mpi", "user", "openmp", "gpu", "transport", "tracer"]
NONE = 2**32 - 1
PEER_NONE, PEER_ANY, TAG_ANY = -1, -2, -1

INIT_END = 1000
START_DATE = 1_700_000_000 * 10**9


@dataclass(eq=False)
class Comm:
    identity: int
    groups: list  # of world ranks: one, or two for an inter-communicator
    name: str = ""
    sources: dict = field(default_factory=dict)  # a rank's neighbours

    @property
    def members(self):
        return [rank for group in self.groups for rank in group]

    def own_group(self, rank):
        return next(group for group in self.groups if rank in group)

    def peers(self, rank):
        return self.groups[-1] if rank in self.groups[0] else self.groups[0]

    def side(self, rank):
        return 0 if len(self.groups) == 1 else 1 if rank in self.groups[0] else 2


@dataclass(eq=False)
class Operation:
    """One rank's end of a message, or its part in a collective. A receive has what arrived, or would."""
    kind: int
    comm: Comm
    peer: int = PEER_NONE  # or the root
    tag: int = 0
    size: int = 0
    received: int = 0  # of a collective
    flags: int = 0
    posted: tuple = None  # peer, tag and size of a receive, if they differ
    ending: int = 0  # CANCELLED or FREED
    call: "Call" = None
    claim: "Call" = None  # the Mrecv or Imrecv, if `call` is a matched probe
    done: "Call" = None


def send(comm, peer, tag=0, size=8, **more):
    return Operation(SEND, comm, peer, tag, size, **more)


def receive(comm, peer, tag=0, size=8, **more):
    return Operation(RECEIVE, comm, peer, tag, size, **more)


@dataclass(eq=False)
class Call:
    rank: int
    function: str
    start: int
    end: int
    site: int = 0  # tells apart the sites of one function
    thread: int = 0
    layer: str = "mpi"
    encloses: bool = False  # the calls that follow, until its end; a call of the user layer always does
    kind: int = CALL
    untimed: bool = False
    unfinished: bool = False
    blocks: list = field(default_factory=list)  # operations that it starts and completes
    starts: list = field(default_factory=list)
    claims: Operation = None
    completes: list = field(default_factory=list)  # or, if it is unfinished, awaits
    polls: tuple = None  # count and time of a folded run
    counters: list = ()  # for each counter, its change before and inside the call


@dataclass
class Clock:
    """How a node's clock reads: ahead by `offset` ns, and fast by `drift` ppm."""
    offset: int = 0
    drift: float = 0

    def ticks(self, time):
        return time + round(time * self.drift / 1e6)


class Run:
    def __init__(self, size, init_ends=None, job=1):
        self.size, self.job = size, job
        self.world = Comm(1, [list(range(size))], "MPI_COMM_WORLD")
        self.comms = [self.world]
        self.calls = [[] for _ in range(size)]  # each thread's are in order
        self.hosts = ["node0"] * size
        self.clocks = {}  # by host; the others share one true clock
        self.date = START_DATE
        self.settings = [("program", "synthetic")]
        for rank in range(size):
            self.call(rank, "MPI_Init", 0, init_ends[rank] if init_ends else INIT_END, kind=INIT)

    def comm(self, *groups, **more):
        self.comms.append(Comm(len(self.comms) * 0x9e3779b97f4a7c15 % 2**63, list(groups), **more))
        return self.comms[-1]

    def call(self, rank, function, start, end, **more):
        call = Call(rank, function, start, end, **more)
        for operation in call.blocks + call.starts:
            operation.call = call
        if call.claims:
            call.claims.claim = call
        for operation in [] if call.unfinished else call.blocks + call.completes:
            operation.done = call
        self.calls[rank].append(call)
        return call

    def end_of(self, rank):
        return max(call.end for call in self.calls[rank])

    def finalize(self, gap=100):
        for rank in range(self.size):
            start = self.end_of(rank) + gap
            self.call(rank, "MPI_Finalize", start, start + 100, kind=FINALIZE)

    def script(self, folder, mask="tractor_t", ranks=None):
        lines = []
        for rank in range(self.size) if ranks is None else ranks:
            lines += [f"file\t{folder}/{mask}.{rank}.h5"] + _RankScript(self, rank).lines
        return lines

    def write(self, synth, folder, **options):
        run_script(synth, self.script(folder, **options))


def run_script(synth, lines):
    subprocess.run([str(synth), "script"], input="\n".join(lines) + "\n", text=True, check=True, capture_output=True)


def address_of(call):
    return 0x1000 + 16 * call.site


class _RankScript:
    """Encodes a rank as the collector does."""

    def __init__(self, run, rank):
        self.run, self.rank, self.lines = run, rank, []
        self.clock = run.clocks.get(run.hosts[rank], Clock())
        self.rows, self.counts, self.numbers, self.requests = {}, {}, {}, {}
        for name, value in run.settings:
            self.row("settings", name=name, value=value)
        for comm in run.comms:
            if rank in comm.members:
                self.define_comm(comm)
        for call in run.calls[rank]:
            for operation in call.starts:
                self.numbers[operation] = self.requests.get(call.thread, 0)
                self.requests[call.thread] = self.numbers[operation] + 1
        self.requests = {}
        for thread in sorted({call.thread for call in run.calls[rank]}):
            self.add_thread([call for call in run.calls[rank] if call.thread == thread])
        self.add_header()

    def row(self, table, **fields):
        escaped = (f"{key}={value}".replace("\\", "\\\\").replace("\n", "\\n").replace("\t", "\\t")
                   for key, value in fields.items())
        self.lines.append("\t".join([table, *escaped]))

    def define(self, table, key, **fields):
        if (table, key) not in self.rows:
            self.rows[table, key] = self.counts.get(table, 0)
            self.counts[table] = self.rows[table, key] + 1
            self.row(table, **fields)
        return self.rows[table, key]

    def define_comm(self, comm):
        row = self.define("communicators", comm, identity=comm.identity, size=len(comm.members),
                          position=comm.own_group(self.rank).index(self.rank), side=comm.side(self.rank),
                          owner=NONE, site=NONE)
        if comm.name:
            self.row("communicator_names", comm=row, name=comm.name)
        for source in comm.sources.get(self.rank, []):
            self.row("neighbours", comm=row, source=source)

    def site(self, call):
        function = self.define("functions", call.function, name=call.function, layer=LAYERS.index(call.layer),
                               module=NONE)
        return self.define("sites", (function, call.site), offset=address_of(call), module=NONE, caller=NONE,
                           function=function)

    def record(self, word, call, times, kind, flags=0, origin=None, comm=NONE, peer=PEER_NONE, tag=0, size=0,
               link=0):
        origin = origin or call
        flags |= UNTIMED * origin.untimed | UNFINISHED * call.unfinished
        values = [word, call.thread, *times, size, self.site(origin), comm, peer, tag, link, kind, flags]
        self.lines.append("\t".join(map(str, values)))
        self.requests[call.thread] = self.requests.get(call.thread, 0) + bool(flags & REQUEST)

    def times(self, call):
        return self.clock.ticks(call.start), self.clock.ticks(call.start if call.unfinished else call.end)

    def meaning(self, operation):
        call = operation.call
        request = operation in call.starts
        as_posted = operation.posted and (request or call.unfinished)
        peer, tag, size = operation.posted if as_posted else (operation.peer, operation.tag, operation.size)
        return dict(kind=operation.kind, flags=operation.flags | REQUEST * request, peer=peer, tag=tag, size=size,
                    comm=self.rows["communicators", operation.comm], link=operation.received)

    def link(self, call, operation):
        number, thread = self.numbers[operation], operation.call.thread
        if thread == call.thread:
            return dict(flags=0, link=self.requests[thread] - number)
        return dict(flags=FOREIGN, link=number, comm=thread)

    def add_completion(self, call, operation):
        fields = self.link(call, operation)
        if call.unfinished:
            self.record("part", call, (0, 0), AWAIT, **fields)
            return
        fields["flags"] |= operation.ending
        if operation.kind == RECEIVE and not operation.ending:
            fields.update(flags=fields["flags"] | ARRIVED, peer=operation.peer, tag=operation.tag,
                          size=operation.size)
        self.record("part", call, (0, 0), COMPLETION, origin=operation.claim or operation.call, **fields)

    def add_call(self, call):
        operations = call.blocks + call.starts
        if call.claims:
            self.record("event", call, self.times(call), CLAIM, **self.link(call, call.claims))
        elif operations and not call.function.startswith("MPI_Start"):
            self.record("event", call, self.times(call), **self.meaning(operations.pop(0)))
        else:
            self.record("event", call, self.times(call), POLL_RUN if call.polls else call.kind)
        for operation in operations:
            self.record("part", call, (0, 0), **self.meaning(operation))
        for operation in call.completes:
            self.add_completion(call, operation)
        if call.polls:
            self.record("part", call, call.polls, POLL)
        for counter, changes in enumerate(call.counters):
            self.record("part", call, changes, COUNTER, tag=counter)

    def add_thread(self, calls):
        regions = []
        for call in calls + [None]:
            while regions and (not call or regions[-1].end <= call.start):
                self.record("event", regions[-1], self.times(regions.pop()), CALL, CLOSES)
            if call and (call.encloses or call.layer == "user"):
                regions.append(call)
                self.record("event", call, self.times(call), CALL, OPENS)
            elif call:
                self.add_call(call)

    def add_header(self):
        run, host = self.run, self.run.hosts[self.rank]
        last = self.clock.ticks(run.end_of(self.rank)) + 1
        wall = run.date + self.clock.offset
        finished = any(call.kind == FINALIZE and not call.unfinished for call in run.calls[self.rank])
        self.row("header", flags=int(finished), rank=self.rank, size=run.size, job=run.job, host=host,
                 clock_id=2 + list(run.clocks).index(host) if host in run.clocks else 1, process=1 + self.rank,
                 first_wall=wall, last_ticks=last, last_steady=last, last_wall=wall + last)
