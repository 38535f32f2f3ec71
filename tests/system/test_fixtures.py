"""Files of format version 1 stay readable. tests/fixtures/make_fixture.py recorded them."""
import csv
import tarfile

from analysis_case import AnalysisCase, pick
from harness import SOURCE

MESSAGES = [(1, 0, 0, 4)] * 3 + [(2, 3, 5, 4)] * 3 + [(3, 2, 0, 4)] * 3
MATCHED = "matched/tractor_t.trace.h5"


class FixtureTest(AnalysisCase):
    def setUp(self):
        super().setUp()
        with tarfile.open(SOURCE / "tests/fixtures/version1.tar.xz") as archive:
            archive.extractall(self.folder)

    def logged(self, run, rank, name):
        """The line and entry of each call that the program timed."""
        lines = map(str.split, (self.folder / run / f"log.{rank}").read_text().splitlines())
        return [(int(words[1]), int(words[2])) for words in lines if words[0] == name]

    def test_rank_files(self):
        tables = self.matched("-w", "finished", "-o", "out")
        self.assertEqual(pick(tables["messages"], "sender receiver tag bytes"), MESSAGES)
        self.assertEqual(pick(tables["unmatched"], "rank peer tag"), [(0, 1, 77)] * 3)
        entries = [sum(entry for _, entry in self.logged("finished", rank, "late_sender")) for rank in (0, 1)]
        found = sum(time for *key, time in pick(tables["waits"], "state rank time") if key == ["late_sender", 0])
        self.assertAlmostEqual(found / (entries[1] - entries[0]), 1, delta=0.02)

    def test_journals(self):
        tables = self.matched("-w", "killed", "-o", "out")
        self.assertEqual(pick(tables["unfinished"], "waits_for deadlocked")[:3], [(1, 1), (2, 1), (0, 1)])
        self.tool("mat", "--recover", "-w", "killed")
        self.assertEqual(len(list(self.folder.glob("killed/*.h5"))), 4)
        self.assert_same_tables({"events": tables["events"]},
                                {"events": self.matched("-w", "killed", "-o", "out")["events"]})

    def test_matched_file(self):
        line = self.logged("finished", 0, "wait_at_barrier")[0][0]
        self.assertIn(f"planted.c:{line}", self.tool("mat", "--report", "-w", "matched").stdout)
        table = csv.DictReader(self.tool("tconv", "--to-csv", "messages", MATCHED).stdout.splitlines())
        self.assertEqual([tuple(int(row[name]) for name in ("sender", "receiver", "tag", "bytes")) for row in table],
                         MESSAGES)
