"""Programs of every kind go through the collector unchanged, and each call is recorded once."""
import re
import shutil
import sys
import unittest
from pathlib import Path

import h5py

import harness
import traced
from harness import app, each_flavour, mpiexec, tool

APPS = harness.SOURCE / "tests/apps"


def calls_in(name, pattern):
    lines = (APPS / name).read_text().splitlines()
    return [(match[1], name, number) for number, line in enumerate(lines, 1) if (match := re.search(pattern, line))]


class Languages(traced.Case):
    @each_flavour
    def test_fortran_calls_are_recorded_once_at_their_own_lines(self, flavour):
        expected = calls_in("bindings.F90", r"(?:call|=) MPI_(\w+)\(") + calls_in("bindings_c.c", r"MPI_(\w+)\(")
        for binding in ("header", "module", "f08"):
            with self.subTest(binding):
                program = app("bindings_" + binding, flavour)
                if not program.exists() or self.command(*mpiexec(2, flavour), program, check=False).returncode:
                    self.skipTest("there is no such binding that works untraced")
                self.trace(program, flavour=flavour, flags=["--include-events=*"])
                trace = self.read()
                found = [(event["name"], Path(event["at"]["file"]).name, event["at"]["line"])
                         for event in trace.events(1) if event["name"] != "exchange"]
                self.assertEqual(sorted(call[0] for call in found), sorted(call[0] for call in expected))
                # gfortran 12's own line table gives some calls with an interface the line of the program.
                ((_, *start),) = calls_in("bindings.F90", "^(program)")
                self.assertLessEqual({call[1:] for call in set(found) - set(expected)}, {tuple(start)})
                self.assertGreaterEqual(len(set(found) & set(expected)), len(found) if binding == "header" else 10)
                self.assertEqual(trace.messages("tag", "bytes"), [(4, 4), (4, 4), (16, 16), (16, 16)])
                self.assertEqual([line for line in trace.outline() if line[0] == "."],
                                 [".Irecv", ".Isend", ".Waitall", ".Sendrecv", ".Barrier"])
                self.assertEqual(trace.volumes("io", 0), [("File_write_all", 16, 0)])

    @each_flavour
    def test_exceptions_and_instrumented_functions(self, flavour):
        self.trace("exceptions", flavour=flavour, flags=["--return-levels=4"])
        outline = [re.sub(r"\(.*", "", line) for line in self.read().outline() if re.search("solver|Send|Barr", line)]
        self.assertEqual(outline, 2 * ["Send", ".solver::on_error", "solver::give_up", ".solver::synchronise",
                                       "..Barrier"] + ["solver::synchronise", ".Barrier"])

    @each_flavour
    def test_threads_come_and_go(self, flavour):
        trace = self.scenario("threads", flavour=flavour)
        self.assertEqual(trace.messages("tag", "bytes", "recv_done_event"),
                         [(tag, tag, "Waitall") for tag in range(1, 161) for _ in range(10)] + [(999, 999, "Wait")] * 2)
        self.assertEqual((list(trace.tables["ranks"]["threads"]), trace.counts()["worker"]), ([162, 162], 160))
        threads = trace.tables["events"]["thread"]
        for row in trace.rows("messages"):
            self.assertEqual(threads[row["recv_event"]] == threads[row["recv_done_event"]], row["tag"] != 999)
            self.assertEqual(threads[row["send_event"]], threads[row["send_done_event"]])

    @each_flavour
    def test_calls_from_callbacks_and_inside_finalize(self, flavour):
        trace = self.scenario("callbacks", flavour=flavour)
        self.assertEqual(trace.outline()[-3:], ["Comm_free", ".Sendrecv_replace", ".Sendrecv_replace"])
        self.assertEqual(trace.messages("tag"), [(1,), (1,), (2,), (2,)])
        self.assertEqual(list(trace.tables["ranks"]["complete"]), [1, 1])

    @each_flavour
    def test_regions_nest(self, flavour):
        trace = self.scenario("regions", flavour=flavour)
        self.assertEqual(trace.outline(), [
            "outer", ".inner", "..Barrier", ".inner", "..Barrier", ".left open", "..Sendrecv_replace",
            "Pcontrol", "Pcontrol 3", ".Sendrecv_replace", "Pcontrol"])
        self.assertEqual(trace.events(name="outer")[0]["at"]["symbol"], "regions")

    def test_regions_do_nothing_without_the_collector(self):
        self.command(*mpiexec(2), app("scenarios"), "regions")
        self.assertEqual(self.files(), [])


class Processes(traced.Case):
    @each_flavour
    def test_fork_and_system(self, flavour):
        self.assertEqual(self.scenario("children", flavour=flavour).calls(), ["Sendrecv_replace"] * 2)
        self.assertEqual((self.files(), len(self.said())), (["tractor_t.0.h5", "tractor_t.1.h5"], 1))

    @each_flavour
    def test_errno_children_and_a_change_of_folder(self, flavour):
        self.assertEqual(self.scenario("unchanged", flavour=flavour).counts()["Send"], 20000)

    @each_flavour
    def test_mpmd_with_one_program_untraced(self, flavour):
        program = [app("scenarios", flavour), "communicators"]
        self.command(*mpiexec(3, flavour), tool("tractor"), *program, ":", *mpiexec(1, flavour)[1:], *program)
        trace = self.read()
        self.assertEqual(trace.attributes["missing_ranks"], 1)
        self.assertIn((2, 0, 1), trace.messages("tag", "sender", "receiver"))

    def test_mpmd_of_two_programs_is_one_run(self):
        shutil.copy(app("scenarios"), self.folder / "other")
        self.command(*mpiexec(1), tool("tractor"), app("scenarios"), "datatypes", ":",
                     *mpiexec(1)[1:], tool("tractor"), "./other", "datatypes")
        self.assertEqual(self.read().messages("tag"), [(12,), (24,)])

    @each_flavour
    def test_a_program_started_without_mpiexec(self, flavour):
        self.command(*mpiexec(1, flavour)[3:], tool("tractor"), app("workload", flavour), "halo", 60)
        self.assertEqual(len(self.read().rows("messages")), 20)

    def test_a_new_run_keeps_the_earlier_one_and_does_not_mix_with_it(self):
        self.trace("workload", "halo", 60, ranks=3)
        earlier = [(self.folder / name).read_bytes() for name in self.files()]
        self.assertEqual(len(self.scenario("datatypes").rows("ranks")), 2)
        kept = [name for name in self.files() if not re.fullmatch(r"tractor_t\.[01]\.h5", name)]
        self.assertEqual([(self.folder / name).read_bytes() for name in kept], earlier)


class Loading(traced.Case):
    @each_flavour
    def test_a_preload_that_also_reaches_mpiexec_and_a_shell(self, flavour):
        words = [word for word in mpiexec(2, flavour) if not word.startswith("LD_PRELOAD")]
        self.result = self.command(*words, "sh", "-c", 'ls / >/dev/null && "$0" datatypes', app("scenarios", flavour),
                                   env={"LD_PRELOAD": harness.collector(flavour)})
        self.assertEqual((self.files(), len(self.said())), (["tractor_t.0.h5", "tractor_t.1.h5"], 1))

    @each_flavour
    def test_the_manuals_commands_for_preloading_by_hand(self, flavour):
        page = (harness.SOURCE / "docs/tracing.md").read_text()
        (options,) = re.findall(rf"`mpiexec (\S+ LD_PRELOAD.\$L/libtractor.{flavour}.so.*) -n 4 ./app`", page)
        words = [word.replace("$L", str(harness.BUILD / "lib")) for word in options.split()]
        self.command(mpiexec(2, flavour)[0], *words, "-n", 2, app("scenarios", flavour), "datatypes")
        self.assertEqual(self.files("run1"), ["tractor_t.0.h5", "tractor_t.1.h5"])

    @each_flavour
    def test_a_program_with_wrappers_of_its_own(self, flavour):
        self.assertEqual(self.trace("wrapped", flavour=flavour).stdout, "3\n3\n")
        self.assertEqual(self.read().calls(), ["Barrier"] * 3)

    @each_flavour
    def test_every_function_of_the_header_is_wrapped(self, flavour):
        header = (harness.BUILD / f"collect/generated/{flavour}.i").read_text()
        declared = set(re.findall(r"\bPMPIX?_\w+", header))
        exported = set(self.command("nm", "-D", "--defined-only", harness.collector(flavour)).stdout.split())
        self.assertGreater(len(declared), 400)
        self.assertEqual((declared | {name[1:] for name in declared}) - exported, set())

    @each_flavour
    def test_the_launcher_finds_the_mpi_behind_a_script(self, flavour):
        self.trace(Path("/bin/sh"), "-c", '"$0" regions', app("scenarios", flavour), flavour=flavour)
        self.assertEqual(self.read().calls()[:3], ["outer", "inner", "Barrier"])

    @each_flavour
    def test_the_wrong_library_says_so_and_does_no_harm(self, flavour):
        other = "mpich" if flavour == "openmpi" else "openmpi"
        if not harness.collector(other).exists():
            self.skipTest("only one collector was built")
        self.run_scenario("communicators", ranks=4, flavour=flavour, flags=["--mpi", other])
        self.assertEqual((self.files(), len(self.said())), ([], 1))
        self.assertIn(f"use libtractor.{flavour}.so", self.said()[0])

    @each_flavour
    def test_the_library_needs_neither_mpi_nor_hdf5(self, flavour):
        needed = re.findall(r"NEEDED.*\[(\w+)", self.command("readelf", "-d", harness.collector(flavour)).stdout)
        self.assertEqual(set(needed) - {"ld", "libdl", "libpthread"}, {"libc"})

    def test_an_installation_whose_path_has_spaces(self):
        prefix = self.folder / "my tools"
        for path in ("bin/tractor", "libexec/peat/tractor-write", f"lib/libtractor.{harness.FLAVOUR}.so"):
            (prefix / path).parent.mkdir(parents=True)
            shutil.copy(harness.BUILD / path, prefix / path)
        self.command(*mpiexec(2), prefix / "bin/tractor", app("scenarios"), "datatypes")
        self.assertEqual(self.files(), ["tractor_t.0.h5", "tractor_t.1.h5"])

    def test_a_missing_program(self):
        result = self.tool("tractor", "./absent", check=False)
        self.assertEqual((result.returncode, result.stderr), (127, "tractor: ./absent: No such file or directory\n"))


PYTHON_PROGRAM = """
import h5py, numpy
from mpi4py import MPI
world = MPI.COMM_WORLD
with h5py.File(f"own{world.rank}.h5", "w") as file:
    file["peer"] = world.sendrecv(world.rank, 1 - world.rank, sendtag=7)
    world.Allreduce(MPI.IN_PLACE, numpy.ones(3))
    MPI.Finalize()
    file["after"] = 1
"""


class Python(traced.Case):
    def test_mpi4py_with_its_own_hdf5(self):
        asked = self.command(sys.executable, "-c", "import mpi4py; mpi4py.rc.initialize = False\n"
                             "from mpi4py import MPI; print(MPI.get_vendor()[0])", check=False)
        flavour = "openmpi" if "Open MPI" in asked.stdout else "mpich"
        if asked.returncode or flavour not in harness.FLAVOURS or harness.ANOTHER_MPI:
            raise unittest.SkipTest("there is no mpi4py for this MPI")
        self.trace(Path(sys.executable), "-c", PYTHON_PROGRAM, flavour=flavour)
        trace = self.read()
        self.assertEqual(trace.messages("sender", "tag"), [(0, 7), (1, 7)])
        self.assertIn(("Allreduce", 24, 24), trace.volumes("collectives", 0))
        with h5py.File(self.folder / "own0.h5") as file:
            self.assertEqual((file["peer"][()], file["after"][()]), (1, 1))
