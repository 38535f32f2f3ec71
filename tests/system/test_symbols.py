"""Call sites as symbols, files and lines, against what the programs say of themselves."""
import os
import shutil
import unittest
from pathlib import Path

import harness
from ctt_case import FLAVOUR, CttCase, line_of


@unittest.skipUnless(FLAVOUR, "no MPI")
class Symbols(CttCase):
    def install(self, name, path="app"):
        (self.folder / path).parent.mkdir(exist_ok=True)
        (self.folder / path).unlink(missing_ok=True)
        return shutil.copy2(harness.app(name, FLAVOUR), self.folder / path)

    def told(self, *arguments, **options):
        lines = self.trace(self.folder / "app", *arguments, ranks=1, flavour=FLAVOUR, **options).stdout.splitlines()
        return {(function, symbol, int(line)) for function, symbol, line in map(str.split, lines)}

    def found(self, *arguments, **options):
        return set(self.columns("function symbol line", "-f", "mpi", *arguments, **options))

    def assert_nameless(self, note):
        self.assertEqual({place[1:] for place in self.found()}, {("", 0)})
        self.assertRegex(self.notes, f"/app {note}.*--symbols DIR")

    def test_programs_libraries_and_inlined_functions(self):
        for name in ("places", "places_fixed"):
            self.install(name)
            told = self.told(harness.app("places_library", FLAVOUR))
            self.assertEqual(self.found(), told)
            self.assertEqual([(Path(row["file"]).resolve(), row["count"]) for row in self.ctt("-f", "barrier")],
                             [(harness.SOURCE / "tests/apps/places/main.c", 2)], "two copies are one site")

    def test_mat_finds_the_same(self):
        self.install("places")
        told = self.told()
        tables = self.matched("-m")
        self.assertEqual({(tables["functions"]["name"][site["function"]], site["symbol"], site["line"])
                          for site in harness.rows(tables["sites"]) if site["module"]}, told)

    def test_stacks(self):
        self.install("places")
        self.told(flags=["--return-levels=2"])
        lines = [line_of("places/main.c", text) for text in ("MPI_Bcast", "called(1)")]
        self.assertEqual(self.columns("stack", "-f", "bcast"),
                         [("main.c:%d in called < main.c:%d in main" % (*lines,),)])

    def test_a_rebuilt_or_missing_program(self):
        self.install("places")
        told = self.told()
        self.install("places_rebuilt")
        self.assert_nameless("was rebuilt")
        self.install("places_rebuilt", "wrong/app")
        self.install("places", "kept/app")
        self.assertEqual((self.found("--symbols", "wrong", "--symbols", "kept"), self.notes), (told, ""))
        (self.folder / "app").unlink()
        self.assert_nameless("is missing")

    def test_without_a_build_id_the_date_decides(self):
        self.install("places_without_id")
        told = self.told()
        self.assertEqual(self.found(), told)
        os.utime(self.folder / "app", (0, 0))
        self.assert_nameless("was rebuilt")

    @unittest.skipUnless(shutil.which("objcopy"), "no objcopy")
    def test_separate_debug_files_and_no_server(self):
        self.install("places")
        self.command("objcopy", "--only-keep-debug", "app", "app.debug")
        self.command("objcopy", "--strip-debug", "--add-gnu-debuglink=app.debug", "app")
        told = self.told()
        self.assertEqual(self.found(), told)
        (self.folder / "debug").mkdir()
        (self.folder / "app.debug").rename(self.folder / "debug/app.debug")
        self.assertEqual(self.found("--symbols", "debug"), told)
        found = self.found(env={"DEBUGINFOD_URLS": f"file://{self.folder}",
                                "DEBUGINFOD_CACHE_PATH": self.folder / "cache"})
        self.assertIn(("MPI_Bcast", "called", 0), found)
        self.assertFalse((self.folder / "cache").exists())

    def test_a_difference_follows_moved_lines(self):
        lines = []
        for name, folder in [("places", "a"), ("places_rebuilt", "b")]:
            self.install(name)
            lines += [line for function, _, line in self.told(flags=["--dir", folder]) if function == "MPI_Bcast"]
        self.install("places", "a/app")
        rows = self.columns("line_a line count_a count_b", "--diff", "a", "b", "--symbols", "a", "-f", "bcast")
        self.assertEqual(rows, [(0, 0, 1, 1), (*lines, 1, 1)])

    def check_language(self, name, source, symbols):
        if not harness.app(name, FLAVOUR).exists():
            self.skipTest("no compiler")
        self.install(name)
        self.told()
        self.assertLessEqual({(function, symbol, line_of(source, function)) for function, symbol in symbols.items()},
                             self.found())

    def test_cpp(self):
        self.check_language("places_cpp", "places/names.cpp",
                            {"MPI_Bcast": "solver::Grid<double>::exchange(double)",
                             "MPI_Barrier": "solver::settle(int)"})

    def test_fortran(self):
        self.check_language("places_fortran", "places/names.f90",
                            {"MPI_Barrier": "ocean::settle", "MPI_Bcast": "spread_value", "MPI_Init": "tides"})
