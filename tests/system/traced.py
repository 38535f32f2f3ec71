"""What the collector's tests share: running a scenario, and a matched file with its names looked up."""
import collections
import functools
import unittest

import harness

UNSUPPORTED = 77  # as in apps/scenarios/scenario.h
FRAME = {"Init", "Init_thread", "Comm_rank", "Comm_size", "Finalize"}  # the calls around every scenario


class Trace:
    """Functions are named without MPI_. The tracer's own events are left out of every list."""

    def __init__(self, tables):
        self.tables = tables
        self.attributes = tables["attrs"]
        self.names = [name.removeprefix("MPI_") for name in tables["functions"]["name"]]

    def rows(self, table):
        return harness.rows(self.tables.get(table, {}))

    def name(self, event):
        return self.names[self.tables["events"]["function"][event]] if event >= 0 else None

    @functools.cached_property
    def all_events(self):
        layers, sites = self.tables["functions"]["layer"], self.rows("sites")
        return [{**event, "name": self.names[event["function"]], "at": sites[event["site"]]}
                for event in self.rows("events") if layers[event["function"]] != "tracer"]

    def events(self, rank=0, name=None):
        return [event for event in self.all_events if event["rank"] == rank and name in (None, event["name"])]

    def calls(self, rank=0):
        return [event["name"] for event in self.events(rank) if event["name"] not in FRAME]

    def outline(self, rank=0):
        """The calls, with a dot in front for each event that encloses one."""
        lines, ends = [], []
        for event in self.events(rank):
            ends = [end for end in ends if end > event["start"]]
            lines += ["." * len(ends) + event["name"]] * (event["name"] not in FRAME)
            ends.append(event["start"] + event["duration"])
        return lines

    def counts(self, rank=0):
        return collections.Counter({self.names[row["function"]]: row["count"]
                                    for row in self.rows("statistics") if row["rank"] == rank})

    def messages(self, *columns):
        """Sorted tuples of these columns, with an event given as its function's name."""
        return sorted(tuple(self.name(row[column]) if column.endswith("event") else row[column]
                            for column in columns) for row in self.rows("messages"))

    def volumes(self, table, rank):
        return [(self.name(row["event"]), row["bytes_sent"], row["bytes_received"])
                for row in self.rows(table) if row["rank"] == rank]

    def unmatched(self):
        return self.attributes["unmatched_sends"], self.attributes["unmatched_receives"]


@unittest.skipUnless(harness.FLAVOURS, "no MPI was found")
class Case(harness.Case):
    maxDiff = None

    def read(self, *arguments, **options):
        return Trace(self.matched("-m", *arguments, **options))

    def run_scenario(self, *words, **options):
        self.result = self.trace("scenarios", *words, **options)
        return self.result

    def scenario(self, *words, optional=False, **options):
        """Traces and matches. An `optional` one is skipped if this MPI cannot run it untraced either."""
        if self.run_scenario(*words, check=not optional, **options).returncode:
            flavour = options.get("flavour", harness.FLAVOUR)
            plain = self.result.returncode == UNSUPPORTED or self.command(
                *harness.mpiexec(options.get("ranks", 2), flavour), harness.app("scenarios", flavour), *words,
                env=options.get("env"), check=False).returncode
            self.assertTrue(plain, "it fails only when traced:\n" + self.result.stderr)
            raise unittest.SkipTest("this MPI cannot run it")
        return self.read()

    def said(self):
        return [line for line in self.result.stderr.splitlines() if line.startswith("tractor: ")]

    def files(self, folder="."):
        return sorted(path.name for path in (self.folder / folder).iterdir() if path.is_file())
