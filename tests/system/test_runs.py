"""Which files make a run, in a folder that has seen several; and mat --recover."""
import csv
import shutil
import unittest

import harness
import synthetic
from ctt_case import FLAVOUR, STATISTICS_ONLY, CttCase, planted

SECOND = 10 ** 9


class Finding(CttCase):
    def add(self, scale, seconds, size=2, job=0, **options):
        """A run whose barriers tell it by their duration."""
        run = planted(size, scale, job=job)
        run.date += int(seconds * SECOND)
        self.write(run, **options)

    def scales(self, *arguments):
        return {rank: time // (300 * (rank + 1))
                for rank, time in self.columns("rank time_ns", "-f", "barrier", *arguments)}

    def test_runs_are_numbered_from_the_newest(self):
        for jobs in [(1, 2, 3), (0, 0, 0), (7, 7, 7)]:
            self.new_folder()
            for scale, (job, size) in enumerate(zip(jobs, (3, 3, 2)), 1):
                self.add(scale, scale, size, job)
            self.assertEqual(self.scales(), {0: 3, 1: 3})
            self.assertRegex(self.notes, r"3 runs; this is the newest \(2023-11-1.*2 ranks.*--run 2 \(")
            self.assertEqual(self.scales("--run", 1), {0: 2, 1: 2, 2: 2})
            self.assertEqual(self.scales("--run", 2, "-r", 2), {2: 1})
            self.refused("ctt", "-r", 2, saying="run of 2 ranks has no file for rank 2")
            self.refused("ctt", "--run", 3, saying="no run 3")

    def test_an_earlier_run_does_not_fill_a_gap(self):
        for jobs in [(1, 2), (0, 0), (7, 7)]:
            self.new_folder()
            self.add(1, 0, 3, jobs[0], ranks=[1, 2])
            self.add(2, 5, 3, jobs[1], ranks=[0, 1])
            self.assertEqual(self.scales(), {0: 2, 1: 2})
            self.assertIn("no file for rank 2", self.notes)

    def test_runs_at_the_same_time_part_by_job(self):
        self.add(1, 0, job=1)
        self.add(2, 1e-7, job=2)
        self.assertEqual((self.scales(), self.scales("--run", 1)), ({0: 2, 1: 2}, {0: 1, 1: 1}))

    def test_skewed_clocks_do_not_split_a_run(self):
        for job, skew in [(0, 20), (1, 7200)]:
            self.new_folder()
            run = planted(2, job=job)
            run.hosts[1], run.clocks["late"] = "late", synthetic.Clock(offset=skew * SECOND)
            self.write(run)
            self.assertEqual((self.scales(), self.notes), ({0: 1, 1: 1}, ""))

    def test_other_masks_are_not_touched(self):
        self.add(1, 0)
        for name in ["tractor_t-spawn.0.h5", "tractor_t.x.0.h5", "tractor_t.0.h5.tmp", "tractor_t.trace.h5", "t.0.h5"]:
            (self.folder / name).write_text("opening this is an error")
        self.assertEqual((self.scales(), self.notes), ({0: 1, 1: 1}, ""))

    def test_the_mask_as_a_shell_completes_it(self):
        self.add(2, 0, folder="my runs", mask="v1.2")
        for arguments in [["-w", "my runs", "-i", "v1.2"], ["-i", "my runs/v1.2."], ["my runs/v1.2.1.h5"],
                          ["my runs/", "-i", "v1.2"]]:
            self.assertEqual(self.scales(*arguments), {0: 2, 1: 2})

    def test_damage_matters_only_until_a_rerun(self):
        self.add(1, 0)
        victim = self.folder / "tractor_t.1.h5"
        victim.write_bytes(victim.read_bytes()[:1000])
        self.refused("ctt", saying=r"tractor_t\.1\.h5")
        self.add(2, 5)
        self.assertEqual(self.scales(), {0: 2, 1: 2})
        self.assertIn("damaged and was passed over", self.notes)

    def test_a_matched_file_is_no_run(self):
        self.add(1, 0)
        self.tool("mat")
        for place in "out", "out/tractor_t.trace.h5":
            self.refused("ctt", place, saying="trace.h5 is a matched file")

    def test_a_copy_under_another_rank(self):
        self.add(1, 0)
        shutil.copy(self.folder / "tractor_t.0.h5", self.folder / "tractor_t.1.h5")
        self.refused("ctt", saying=r"tractor_t\.1\.h5: this is the trace of rank 0")

    def test_an_absurd_size(self):
        synthetic.run_script(harness.tool("synth"), [line.replace("rank=0\tsize=1", "rank=0\tsize=16000000")
                                                     for line in planted(1).script(self.folder)])
        for tool in ("ctt", "mat"):
            self.refused(tool, saying="claims a run of 16000000 ranks")


@unittest.skipUnless(FLAVOUR, "no MPI")
class Recovery(CttCase):
    def names(self, pattern="tractor_t*"):
        return sorted(path.name for path in self.folder.glob(pattern))

    def test_journals_become_files_with_the_same_calls(self):
        kill = self.start_stuck(2)
        self.refused("mat", "--recover", saying="still running")
        kill()
        before = self.ctt()
        shutil.copytree(self.folder, self.folder / "copy")
        self.assertIn("Recovered ranks 0-1", self.tool("mat", "--recover").stdout)
        self.assertEqual(self.names(), ["tractor_t.0.h5", "tractor_t.1.h5"])
        self.assertEqual(self.ctt(), before)
        self.assertIn("no journals", self.tool("mat", "--recover").stdout)

        for name in self.names("copy/*.journal"):  # as if the kill had come just before their removal
            shutil.copy(self.folder / "copy" / name, self.folder)
        self.assertEqual((self.ctt(), self.notes), (before, ""))

    def test_an_earlier_run_leaves_the_newest_in_place(self):
        self.start_stuck(2, STATISTICS_ONLY)()
        self.trace("workload", "halo", 10, flavour=FLAVOUR, flags=[STATISTICS_ONLY])
        newest = {name: (self.folder / name).read_bytes() for name in ["tractor_t.0.h5", "tractor_t.summary.csv"]}
        self.tool("mat", "--recover", "--run", 1)
        self.assertEqual(self.names("*.journal"), [])
        self.assertEqual({name: (self.folder / name).read_bytes() for name in newest}, newest)
        self.assertEqual(len(self.names("*.summary.csv")), 2)

    def test_the_summary_of_a_killed_statistics_only_run(self):
        self.start_stuck(2, STATISTICS_ONLY)()
        self.tool("mat", "--recover")
        with open(self.folder / "tractor_t.summary.csv") as file:
            counts = [(row["rank"], row["count"]) for row in csv.DictReader(file) if row["function"] == "MPI_Barrier"]
        self.assertEqual(counts, [("0", "10"), ("1", "10")])
