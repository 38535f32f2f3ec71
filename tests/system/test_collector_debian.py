"""Programs that we did not write, from Debian's packages: their results are the usual ones, and every
message that they deliver is matched."""
import re
import shutil
import unittest
from pathlib import Path

import harness
import traced
from harness import each_flavour, long_test

LAMMPS_INPUT = harness.SOURCE / "tests/apps/melt.lammps"


def installed(name):
    path = shutil.which(name)
    if not path:
        raise unittest.SkipTest(f"{name} is not installed")
    return Path(path)


class Debian(traced.Case):
    def check(self, program, *arguments, results, flavour, ranks=4, lost=0):
        """`results` picks, from a run, what must not depend on the collector."""
        if flavour not in harness.FLAVOURS:
            self.skipTest(f"{flavour} is not built")
        usual = results(self.command(*harness.mpiexec(ranks, flavour), program, *arguments))
        self.assertTrue(usual)
        self.assertEqual(results(self.trace(program, *arguments, ranks=ranks, flavour=flavour)), usual)
        trace = traced.Trace(self.matched())
        self.assertGreater(len(trace.tables["messages"]["tag"]), 100)
        self.assertEqual(trace.unmatched(), (lost, 0))
        self.assertEqual(list(trace.tables["ranks"]["complete"]), [1] * ranks)
        return usual

    def scalapack(self, flavour, name):
        folder = next(Path("/usr/lib").glob(f"*/scalapack/{flavour}-tests"), Path("/absent"))
        program = installed(folder / name)
        for data in folder.glob("*.dat"):
            shutil.copy(data, self.folder)
        summary = self.check(program, flavour=flavour,
                             results=lambda run: re.findall(r"(\d+) tests completed and (\w+)", run.stdout))
        self.assertEqual(summary[1], ("0", "failed"))

    @each_flavour
    def test_scalapack_inversion(self, flavour):
        self.scalapack(flavour, "xdinv")

    @long_test
    @each_flavour
    def test_scalapack_factorisations(self, flavour):
        for name in ("xdlu", "xdqr", "xzhrd"):
            self.scalapack(flavour, name)

    @each_flavour
    def test_netpipe(self, flavour):
        program = installed("NPmpich2" if flavour == "mpich" else "NPopenmpi")
        self.check(program, "-i", "-a", "-n", 5, "-u", 65536, ranks=2, flavour=flavour,
                   results=lambda run: re.findall(r"(\d+) bytes.*Integrity check passed", run.stdout + run.stderr))

    def test_lammps(self):
        self.check(installed("lmp"), "-in", LAMMPS_INPUT, "-var", "steps", 50, "-var", "side", 6, "-log", "none",
                   flavour="openmpi", results=lambda run: re.findall(r"^ +\d+ +\d\.\d+ +-\d.*", run.stdout, re.M))

    @long_test
    def test_hpcc(self):
        program = installed("hpcc")
        (self.folder / "hpccinf.txt").write_text("\n".join(
            "title title out 8 1 300 1 50 0 1 2 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 # 0 0 0 40".split()) + "\n")

        def results(_):
            path = self.folder / "hpccoutf.txt"
            found = re.findall(r"^(Success|HPL_RnormI|MPIRandomAccess_Errors|MPIFFT_maxErr)=(.*)",
                               path.read_text(), re.M)
            path.unlink()
            return found
        self.assertIn(("Success", "1"), self.check(program, flavour="openmpi", results=results))
