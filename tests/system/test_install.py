"""An installation, moved after it was made: the main job, and what it has besides the programs.

ci/package/variants tries the packages and the other builds, and ci/package/try-slurm a real scheduler.
"""
import re
import shutil
import unittest
from pathlib import Path

import harness
from convert_case import described
from harness import BUILD, SOURCE

RING = SOURCE / "tests/apps/blocking_ring.c"
needs_mpich = unittest.skipUnless("mpich" in harness.FLAVOURS, "needs MPICH")


def needs(program):
    return unittest.skipUnless(shutil.which(program), f"needs {program}")


def cached(name):
    return re.search(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


class Installed(harness.Case):
    @classmethod
    def setUpClass(cls):
        top = cls.enterClassContext(harness.temporary_folder()).resolve()
        result = harness.run([cached("CMAKE_COMMAND"), "--install", BUILD, "--prefix", top / "first"])
        assert not result.stderr, result.stderr
        cls.prefix = (top / "first").rename(top / "moved")
        cls.programs = sorted(path.name for path in (cls.prefix / "bin").iterdir())

    def shell(self, script, *arguments, **variables):
        path = f"{self.prefix}/bin:{harness.environment()['PATH']}"
        env = {"PATH": path, "PKG_CONFIG_PATH": self.prefix / "lib/pkgconfig", **variables}
        return self.command("bash", "-ec", script, "-", *arguments, env=env).stdout

    def assert_ring_was_traced(self, path=None):
        self.shell("true" if path else "mat")
        tables = harness.read_tables(self.folder / (path or "out/tractor_t.trace.h5"))
        self.assertEqual(described(tables, "messages", "sender receiver tag bytes"),
                         [(rank, 1 - rank, tag, 4 * (tag + rank)) for rank in range(2) for tag in range(5)])
        self.assertIn(("ring", "user"), described(tables, "functions", "name layer"))
        self.assertEqual({Path(file).name for file in tables["sites"]["file"]} - {""}, {RING.name})

    @harness.each_flavour
    def test_the_main_job(self, flavour):
        self.shell('"$@"', *harness.mpiexec(2, flavour), "tractor", harness.app("blocking_ring", flavour))
        self.assert_ring_was_traced()

    def test_every_file_is_in_a_component(self):
        self.command(cached("CMAKE_COMMAND"), "--install", BUILD, "--component", "Unspecified", "--prefix", "rest")
        self.assertEqual(list(self.folder.rglob("*")), [])

    @needs_mpich
    def test_other_names_of_the_mpich_collector(self):
        for name in "impi", "mvapich":
            self.new_folder()
            self.command(*harness.mpiexec(2, "mpich", [self.prefix / f"lib/libtractor.{name}.so"]),
                         harness.app("blocking_ring"))
            self.assert_ring_was_traced()

    @needs("mpicc.mpich")
    def test_a_static_mpi(self):
        self.shell('mpicc.mpich -static-mpi -g "$1" -o ring $(pkg-config --cflags --libs tractor-static)', RING)
        self.assertNotIn("libmpi", self.shell("ldd ring"))
        self.command(*harness.mpiexec(2, "mpich"), "./ring")
        self.assert_ring_was_traced()
        self.shell('"$@" tractor -i other ./ring; mat -i other', *harness.mpiexec(2, "mpich"))
        self.assert_ring_was_traced("out/other.trace.h5")

    @needs("man")
    def test_pages_and_completion_have_every_option(self):
        self.assertIn("tconv", self.programs)
        for name in self.programs:
            shown = self.shell('"$1" --help', name.replace("pmat", "mat"))
            flags = set(re.findall(r"^ {1,4}(?:-\w, )?(--[\w-]+)", shown, re.M))
            self.assertIn("--help", flags, name)
            page = self.command("man", "--warnings", "-M", self.prefix / "share/man", name, env={"MANWIDTH": 4000})
            self.assertEqual(page.stderr, "", name)
            self.assertLessEqual(flags, set(re.findall(r"--[\w-]+", page.stdout)), name)
            self.assertLessEqual(flags, set(self.complete(name, "--")), name)

    def complete(self, *words):
        return self.shell('. "$1"; shift; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); set +e; "_peat_$1"; '
                          'echo "${COMPREPLY[@]}"', self.prefix / "share/bash-completion/completions" / words[0],
                          *words).split()

    def test_completion_of_values(self):
        (self.folder / "run").mkdir()
        (self.folder / "rubbish").touch()
        self.assertEqual(self.complete("tconv", "--to-p"), ["--to-perfetto"])
        self.assertEqual(self.complete("mat", "-w", "ru"), ["run"])
        if "tractor" in self.programs:
            self.assertEqual(self.complete("tractor", "--mpi", "=", "o"), ["openmpi"])

    @needs("desktop-file-validate")
    def test_the_desktop_entry(self):
        self.assertEqual(self.shell('desktop-file-validate "$1"', SOURCE / "ci/package/gtv.desktop"), "")
        self.assertEqual((self.prefix / "share/applications/gtv.desktop").exists(), "gtv" in self.programs)

    @needs("modulecmd")
    def test_the_module_file_through_a_link(self):
        (self.folder / "modules").mkdir()
        (self.folder / "modules/peat").symlink_to(self.prefix / "share/peat/modulefiles/peat")
        script = 'eval "$(modulecmd bash load peat)"; command -v mat; pkg-config --variable=prefix tractor'
        found = self.command("bash", "-ec", script, env={"MODULEPATH": self.folder / "modules"}).stdout.split()
        self.assertEqual([Path(path).resolve() for path in found], [self.prefix / "bin/mat", self.prefix])

    @unittest.skipUnless(harness.tool("pmat").exists(), "needs pmat")
    def test_pbs_scripts_with_the_variables_of_pbs(self):
        (self.folder / "nodes").write_text("localhost\n" * 2)
        flavour = harness.PMAT_FLAVOUR
        self.shell('cd /; "$1/pbs-trace.sh"; "$1/pbs-analyse.sh"', self.prefix / "share/peat/batch",
                   PBS_O_WORKDIR=self.folder, PBS_NODEFILE=self.folder / "nodes", PBS_JOBID="7.head", TRACED="7.head",
                   PROGRAM=harness.app("blocking_ring", flavour), MPIEXEC=harness.mpiexec(2, flavour)[0],
                   LSAN_OPTIONS="detect_leaks=0")
        self.assert_ring_was_traced("trace-7.head/out/tractor_t.trace.h5")
