"""What the tests of mat and pmat share: writing synthetic runs, and checks that hold for any matched file."""
import itertools
import os
import unittest

import numpy

import harness

OUTPUT = "out/tractor_t.trace.h5"
needs_pmat = unittest.skipUnless(harness.tool("pmat").exists(), "pmat was not built")


def seeds(quick, long):
    """PEAT_SEEDS=FIRST-LAST chooses others."""
    first, _, last = os.environ.get("PEAT_SEEDS", f"0-{(long if harness.LONG else quick) - 1}").partition("-")
    return range(int(first), int(last or first) + 1)


def pick(table, columns):
    """Rows as tuples of the columns named."""
    return list(zip(*(table[name].tolist() for name in columns.split())))


def function_names(tables, rows):
    return tables["functions"]["name"][rows]


def site_keys(tables):
    """Each site as (function, address)."""
    sites = tables["sites"]
    return list(zip(function_names(tables, sites["function"]), sites["address"].tolist()))


class AnalysisCase(harness.Case):
    maxDiff = 1500

    def write(self, run, **options):
        run.write(harness.tool("synth"), self.folder, **options)

    def shape(self, name, ranks, calls, *more):
        """Returns the number of calls written."""
        return int(self.tool("synth", name, "-n", ranks, "-c", calls, *more).stdout.split()[0])

    def parallel_matched(self, processes, *arguments):
        self.parallel_tool("pmat", processes, *arguments, timeout=60 if harness.LONG else 20)
        return harness.read_tables(self.folder / OUTPUT)

    def assert_same_tables(self, first, second):
        self.assertEqual({name: list(table) for name, table in first.items()},
                         {name: list(table) for name, table in second.items()})
        for name, table in first.items():
            for column, values in table.items():
                numpy.testing.assert_array_equal(second[name][column], values, f"/{name}/{column}")

    def assert_sound(self, tables):
        """The layout that the manual promises, and causality."""
        ranks, events, messages = tables["ranks"], tables["events"], tables["messages"]
        for rows, owners, count in [("event", events["rank"], "event_count"),
                                    ("message", messages["sender"], "message_count"),
                                    ("collective", tables["collectives"]["rank"], "collective_count")]:
            numpy.testing.assert_array_equal(owners, numpy.repeat(numpy.arange(len(ranks[count])), ranks[count]))
            numpy.testing.assert_array_equal(ranks["first_" + rows], numpy.cumsum(ranks[count]) - ranks[count])
        self.assertTrue((numpy.diff(events["start"]) >= 0)[numpy.diff(events["rank"]) == 0].all(), "by start")
        self.assertTrue((events["start"] >= 0).all() and (events["duration"] >= 0).all())
        self.assertTrue((numpy.diff(messages["send_event"]) >= 0).all(), "messages are by send_event")
        self.assertTrue((messages["end"] >= messages["start"]).all(), "no receive ends before its send begins")
        numpy.testing.assert_array_equal(messages["start"], events["start"][messages["send_event"]])
        numpy.testing.assert_array_equal(messages["receiver"], events["rank"][messages["recv_event"]])
        self.assertEqual(tables["attrs"]["unmatched_sends"] + tables["attrs"]["unmatched_receives"],
                         len(tables["unmatched"]["kind"]))
        if "wait" in events:
            self.assertTrue(((events["wait"] >= 0) & (events["wait"] <= events["duration"])).all())
            self.assertEqual(events["wait"].sum(), tables["waits"]["time"].sum())

    def assert_critical_path(self, tables):
        """One unbroken chain to the end of the run, which holds no wait."""
        path = sorted(pick(tables["critical_path"], "start end rank"))
        spans, events, sites = tables["spans"], tables["events"], tables["critical_sites"]
        self.assertEqual(path[-1][1], spans["end"].max())
        self.assertEqual(path[0][0], spans["start"][spans["rank"] == path[0][2]].min())
        for before, after in itertools.pairwise(path):
            self.assertEqual(before[1], after[0], "the path has a gap or an overlap")
        for start, end, rank in path:
            overlap = numpy.minimum(events["start"] + events["wait"], end) - numpy.maximum(events["start"], start)
            self.assertFalse(((overlap > 0) & (events["rank"] == rank)).any(), f"rank {rank} waits after {start}")
        self.assertEqual(sites["computation"].sum() + sites["mpi_time"].sum(), path[-1][1] - path[0][0])
