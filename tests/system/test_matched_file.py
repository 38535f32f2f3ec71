"""docs/matched-file.md is true: its reference is that of the source and of a real file, and its recipes run."""
import contextlib
import io
import os
import re

import h5py

from analysis_case import OUTPUT, AnalysisCase
from harness import SOURCE

PAGE = SOURCE / "docs/matched-file.md"


class MatchedFileTest(AnalysisCase):
    maxDiff = 3000

    def test_the_reference_is_current(self):
        head, mark, reference = PAGE.read_text().partition("-->\n\n")
        printed = self.tool("print_tables").stdout
        if os.environ.get("PEAT_UPDATE") == "1":
            PAGE.write_text(head + mark + printed)
        else:
            self.assertEqual(reference, printed, "run this test with PEAT_UPDATE=1")

    def test_a_file_has_the_documented_columns(self):
        self.shape("halo", 4, 1000)
        self.tool("mat")
        sections = dict(re.findall(r"### `/(\w+)`\n(.*?)(?=###|\Z)", self.tool("print_tables").stdout, re.DOTALL))
        with h5py.File(self.folder / OUTPUT) as file:
            self.assertLessEqual({"nodes", "ranks", "communicators", "functions", "sites", "events", "messages",
                                  "collectives", "transfers", "statistics", "waits"}, set(file))
            for name, group in file.items():
                found = {key: "text" if item.dtype.kind == "S" else item.dtype.name for key, item in group.items()}
                self.assertEqual(found, dict(re.findall(r"^\| `(\w+)`[ †]*\| (\w+)", sections[name], re.MULTILINE)))
                self.assertEqual(len({item.shape for item in group.values()}), 1, name)
                for item in group.values():
                    self.assertEqual(set(item.attrs), {"description", "unit"})

    def test_the_report_of_a_file_by_its_path(self):
        self.shape("halo", 4, 1000)
        report = self.tool("mat", "-o", "kept").stdout
        for path in "kept", "kept/tractor_t.trace.h5":
            self.assertEqual(self.tool("mat", "--report", path).stdout, report)

    def test_compression_keeps_the_tables_and_never_costs_room(self):
        for calls, most in (100, 1), (700_000, 0.15):  # the second has whole chunks, and a part of one
            self.new_folder()
            self.shape("halo", 4, calls)
            plain, size = self.matched(), (self.folder / OUTPUT).stat().st_size
            self.assert_same_tables(plain, self.matched("-z"))
            self.assertLessEqual((self.folder / OUTPUT).stat().st_size, most * size)

    def test_the_recipes(self):
        self.shape("halo", 4, 4 * 6 * 100)
        self.tool("mat")
        names = {}
        with contextlib.chdir(self.folder), contextlib.redirect_stdout(io.StringIO()):
            for recipe in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL):
                exec(recipe, names)
        self.assertEqual(names["matrix"].loc[0].tolist(), [0, 100 * 4096, 0, 100 * 4096])
        self.assertEqual(names["events"].query("function == 'MPI_Isend'")["rank"].tolist(), [0] * 200 + [2] * 200)
        self.assertEqual(names["worst"].index[0][-1], 1)
