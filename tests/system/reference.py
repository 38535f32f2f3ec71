"""The tables of a finished synthetic run, worked out the slow and obvious way from docs/analyses.md.
Rows are tuples, with a site as (function, address) and a communicator as its object."""
import functools
import sys
from collections import Counter, defaultdict

import synthetic as s
from random_runs import depends_on

POLL_GAP = 1000
STATES = {s.BARRIER: "wait_at_barrier", s.FROM_ROOT: "late_broadcast", s.TO_ROOT: "early_reduce"}


def site_of(call):
    return call.function, s.address_of(call)


def timed(call):
    return call is not None and not call.untimed


def starter(operation):
    return operation.claim or operation.call


def finisher(operation):
    """The recorded call that completes it, or None."""
    return operation.done if timed(operation.done) and operation.ending != s.FREED else None


def matrix(messages, place):
    cells = defaultdict(lambda: [0, 0, 0])
    for sender, receiver, _, size, start, end, *_ in messages:
        cell = cells[place(sender), place(receiver)]
        cell[:] = cell[0] + 1, cell[1] + size, cell[2] + end - start
    return [(*key, *cell) for key, cell in cells.items()]


def efficiencies(useful, run_time, ideal_time):
    most = max(useful)
    return dict(load_balance=sum(useful) / len(useful) / most, communication_efficiency=most / run_time,
                serialisation_efficiency=most / ideal_time, transfer_efficiency=ideal_time / run_time)


class Reference:
    def __init__(self, run):
        self.run = run
        everything = [call for calls in run.calls for call in calls]
        self.events = sorted(filter(timed, everything), key=lambda c: (c.rank, c.start, c.thread, -c.end))
        self.row = defaultdict(lambda: -1, {call: row for row, call in enumerate(self.events)})
        self.operations = [operation for call in sorted(everything, key=lambda c: c.start)
                           for operation in call.blocks + call.starts if operation.ending != s.CANCELLED]
        self.main = [[c for c in self.events if c.rank == rank and c.thread == 0 and c.layer != "user"]
                     for rank in range(run.size)]
        self.needs = defaultdict(list)  # for a call: the state and the other call of each possible wait
        self.excused = set()  # of those pairs of calls, the ones that do not bind the ideal replay
        self.entry = {call: call.start for call in self.events}
        self.join_polls()
        self.match()
        self.group_collectives()

    def join_polls(self):
        last = {}
        for call in self.events:
            before = last.get((call.rank, call.thread))
            if before and before.polls and call.completes and call.start - before.end < POLL_GAP:
                self.entry[call] = before.start
            last[call.rank, call.thread] = call

    def match(self):
        sends, receives, probes = defaultdict(list), defaultdict(list), []
        for operation in self.operations:
            rank, comm, peer, tag = operation.call.rank, operation.comm, operation.peer, operation.tag
            if operation.kind == s.SEND:
                sends[comm, rank, peer, tag].append(operation)
            elif operation.kind == s.RECEIVE:
                receives[comm, peer, rank, tag].append(operation)
            elif operation.kind == s.PROBE:
                probes.append((operation.call, (comm, peer, rank, tag), len(receives[comm, peer, rank, tag])))
        self.pairs, self.unmatched = [], []
        for channel in {*sends, *receives}:
            pairs = list(zip(sends[channel], receives[channel]))
            self.unmatched += [(end, "lost") for end in sends[channel][len(pairs):] + receives[channel][len(pairs):]
                               if timed(starter(end))]
            for pair in pairs:
                if all(timed(starter(end)) for end in pair):
                    self.add_message(*pair)
                else:
                    self.unmatched += [(end, "filtered") for end in pair if timed(starter(end))]
        for probe, channel, index in probes:
            sent = sends[channel][index]
            if timed(sent.call):
                self.needs[probe].append(("late_sender", sent.call))
            if (sent, receives[channel][index]) not in self.pairs:
                self.excused.add((probe, sent.call))

    def add_message(self, sent, got):
        self.pairs.append((sent, got))
        for call in [finisher(got), got.claim and got.call]:
            if call:
                self.needs[call].append(("late_sender", sent.call))
        done, post = finisher(sent), starter(got)
        if done and not sent.flags & (s.BUFFERED | s.AT_ONCE):
            if sent.flags & s.SYNCHRONOUS or self.entry[done] < post.start < done.end:
                self.needs[done].append(("late_receiver", post))
                if not sent.flags & s.SYNCHRONOUS and post.start <= done.start:
                    self.excused.add((done, post))

    def group_collectives(self):
        counts, instances = Counter(), defaultdict(dict)
        for operation in self.operations:
            if operation.kind >= s.BARRIER:
                key = operation.comm, operation.call.rank
                counts[key] += 1
                if timed(operation.call):
                    instances[operation.comm, counts[key]][operation.call.rank] = operation
        self.instances = list(instances.values())
        for parts in self.instances:
            for rank, part in parts.items():
                if finisher(part):
                    self.needs[part.done] += [(STATES.get(part.kind, "wait_at_nxn"), parts[other].call)
                                              for other in depends_on(part, rank) if other in parts]

    def messages(self):
        rows = []
        for sent, got in self.pairs:
            end = got.done.end if finisher(got) else max(sent.call.start, starter(got).start)
            mode = 1 if sent.flags & s.BUFFERED else 2 if sent.flags & s.SYNCHRONOUS else 0
            calls = sent.call, finisher(sent), starter(got), finisher(got)
            rows.append((sent.call.rank, got.call.rank, sent.tag, got.size, sent.call.start, end, mode,
                         *(self.row[call] for call in calls)))
        return rows

    def collectives(self):
        return [sorted((rank, self.row[part.call], self.row[finisher(part)], part.peer, part.size, part.received,
                        part.comm.own_group(rank).index(rank), part.comm.side(rank), part.kind - s.BARRIER)
                       for rank, part in parts.items()) for parts in self.instances]

    def statistics(self, key):
        """Count, time and bytes."""
        sums = defaultdict(lambda: [0, 0, 0])
        for call in self.events:
            count, time = call.polls or (1, call.end - call.start)
            sums[call.rank, key(call)][0] += count
            sums[call.rank, key(call)][1] += time
        for operation in self.operations:
            if operation.kind != s.PROBE and timed(starter(operation)):
                sums[operation.call.rank, key(starter(operation))][2] += max(operation.size, operation.received)
        return [(*key, *values) for key, values in sums.items()]

    def wait_of(self, call):
        """State, culprit and time, or None."""
        entry = self.entry[call]
        found = [(state != "late_receiver", min(other.start, call.end) - entry, -other.rank, state)
                 for state, other in self.needs.get(call, []) if other.start > entry]
        if not found:
            return None
        _, time, culprit, state = max(found)
        return state, -culprit, time

    def waits(self):
        sums = defaultdict(lambda: [0, 0])
        for call in self.events:
            if wait := self.wait_of(call):
                cell = sums[wait[0], call.rank, site_of(call), wait[1]]
                cell[:] = cell[0] + wait[2], cell[1] + 1
        return [(*key, *cell) for key, cell in sums.items()]

    def span(self, rank):
        return self.main[rank][0].end, self.main[rank][-1].start

    def time_in(self, layer, rank, start, end):
        return sum(c.end - c.start for c in self.main[rank] if c.layer == layer and start <= c.start < end)

    def useful(self, rank, start, end):
        return end - start - self.time_in("mpi", rank, start, end) - self.time_in("tracer", rank, start, end)

    def ranks(self):
        """Wall, MPI, tracer and useful time."""
        return [(end - start, self.time_in("mpi", rank, start, end), self.time_in("tracer", rank, start, end),
                 self.useful(rank, start, end)) for rank in range(self.run.size) for start, end in [self.span(rank)]]

    def ideal_at(self, rank, time):
        """When this instant of a rank's computation would come, if MPI cost nothing."""
        sys.setrecursionlimit(100_000)
        before = next(call for call in reversed(self.main[rank]) if call.end <= time)
        return self.ideal_exit(before) + time - before.end

    @functools.lru_cache(maxsize=None)
    def ideal_exit(self, call):
        if call.kind == s.INIT:
            return call.end
        return max(self.ideal_at(other.rank, other.start) for _, other in [(None, call), *self.needs.get(call, [])]
                   if (call, other) not in self.excused)

    def summary(self):
        spans = [self.span(rank) for rank in range(self.run.size)]
        start = min(start for start, _ in spans)
        run_time = max(end for _, end in spans) - start
        ideal_time = max(self.ideal_at(rank, end) for rank, (_, end) in enumerate(spans)) - start
        return dict(run_time=run_time, ideal_time=ideal_time,
                    **efficiencies([row[3] for row in self.ranks()], run_time, ideal_time))

    def regions(self):
        spent = defaultdict(lambda: defaultdict(lambda: [0, 0, 0]))
        for call in self.events:
            if call.layer == "user":
                cell = spent[call.function][call.rank]
                cell[0] += self.useful(call.rank, call.start, call.end)
                cell[1] += call.end - call.start
                cell[2] += self.ideal_at(call.rank, call.end) - self.ideal_at(call.rank, call.start)
        result = {}
        for name, ranks in spent.items():
            useful, real, ideal = zip(*ranks.values())
            result[name] = dict(ranks=len(ranks), run_time=max(real), ideal_time=max(ideal),
                                **efficiencies(useful, max(real), max(ideal)))
        return result
