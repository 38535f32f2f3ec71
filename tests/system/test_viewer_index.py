"""The tables that mat writes for the viewer, as h5py sees them, against the events and messages that they index."""
import unittest

import h5py
import numpy

import harness
from analysis_case import OUTPUT, AnalysisCase, pick, seeds
from random_runs import random_run
from viewer_support import busy_run


class Indexes(AnalysisCase):
    @unittest.skipIf(harness.SANITIZED, "the sanitizers need far more address space")
    def test_the_pyramid_spills_with_the_rest(self):
        self.shape("threads", 4, 3e6)
        self.command("prlimit", "--data=70000000", harness.tool("mat"))
        with h5py.File(self.folder / OUTPUT) as file:
            self.assertGreater(sum(column.nbytes for column in file["view_shares"].values()), 16e6)

    def test_matching_alone_writes_the_same_index(self):
        self.write(busy_run(4))
        whole, plain = self.matched(), self.matched("-m")
        self.assertFalse({"view_shares", "view_counters"} & set(plain))
        self.assertGreater(len(plain["view_open_calls"]["event"]), 50)
        for table, names in [("view_bins", "start end first_open open_count earliest_send latest_arrival"),
                             ("view_open_calls", "event function site thread depth start duration"),
                             ("arrivals", "event message")]:
            self.assertEqual(pick(plain[table], names), pick(whole[table], names), table)

    def test_arrivals_skip_unmatched_ends(self):
        """Receives complete in any order, some sends and receives have no partner, and probes are no arrivals."""
        for seed in seeds(3, 40):
            self.new_folder()
            self.write(random_run(seed, 5, 500, ("lost", "filters", "polls")))
            for tables in [self.matched("-m")] + [self.parallel_matched(3)] * harness.tool("pmat").exists():
                messages = tables["messages"]
                events = numpy.where(messages["recv_done_event"] < 0, messages["recv_event"],
                                     messages["recv_done_event"])
                self.assertTrue((numpy.diff(tables["arrivals"]["event"]) >= 0).all())
                self.assertEqual(sorted(pick(tables["arrivals"], "event message")),
                                 sorted(zip(events.tolist(), range(len(events)))))

    def check_bin(self, tables, row, first, last, own):
        """`row` is the bin of the rows of /events from `first` to `last`, of the rank whose rows are `own`."""
        events, shares, messages = tables["events"], tables["view_shares"], tables["messages"]
        starts, rows = events["start"][own], numpy.arange(len(events["start"]))[own]
        ends = starts + events["duration"][own]
        part = slice(row["first_share"], row["first_share"] + row["share_count"])
        self.assertEqual((row["start"], shares["count"][part].sum()), (events["start"][first], last - first))
        for column, until in [("time", ends), ("wait", starts + events["wait"][own])]:
            within = numpy.clip(until, row["start"], row["end"]) - numpy.clip(starts, row["start"], row["end"])
            self.assertEqual(shares[column][part].sum(), within.sum())
        self.assertEqual(list(tables["view_open_calls"]["event"][row["first_open"]:][:row["open_count"]]),
                         list(rows[(rows < first) & (ends > row["start"])]))
        sent, got = ((first <= messages[end]) & (messages[end] < last) for end in ("send_event", "recv_done_event"))
        self.assertEqual(row["earliest_send"], messages["start"][got].min(initial=row["start"]))
        self.assertGreaterEqual(row["latest_arrival"], messages["end"][sent].max(initial=row["start"]))
        self.assertLessEqual(row["latest_arrival"], messages["end"][sent].max(initial=row["end"]))

    def test_bins(self):
        self.write(busy_run(2))
        tables = self.matched()
        bins = harness.rows(tables["view_bins"])
        for first, count in pick(tables["ranks"], "first_event event_count"):
            size, end = 64, first + count
            while size < count:
                size *= 4
                for start in range(first, end, size):
                    self.check_bin(tables, bins.pop(0), start, min(start + size, end), slice(first, end))
        self.assertEqual(bins, [])
