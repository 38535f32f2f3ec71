"""The openmp layer, libompstat.so and ompstat, on programs built by GCC and by clang."""
import collections
import csv
import io
import json
import os
import re

import harness
from harness import rows
from layer_support import events, marked_line, needs, statistics

APPS = harness.BUILD / "tests/apps"
OMPSTAT = harness.BUILD / "lib/libompstat.so"
QUIET = {"KMP_BLOCKTIME": "0"}
# Five rounds on three threads, and one more region.
COUNTS = {"omp parallel": 18, "omp loop": 15, "omp single": 5, "omp task": 20, "omp taskwait": 5,
          "omp critical wait": 15, "omp lock wait": 15}
# Three rounds of 2 threads that lead 2, 3 and 2 each, and then 3 threads.
NESTED_REGIONS = 6 + 14 + 3


def line(mark):
    return marked_line("layer_openmp.c", mark)


class Case(harness.Case):
    def check_planted(self, output, time, work, imbalance):
        around, *works = map(int, re.search("took (.*)", output)[1].split())
        self.assertTrue(0.99 * max(works) < work <= time < 1.01 * around, (works, work, time, around))
        self.assertAlmostEqual(imbalance, max(works) - sum(works) / 3, delta=work / 5)


@needs(APPS / "openmp_mpi_gcc")
class Layer(Case):
    def run_app(self, compiler, *arguments, env=None, flags=("--layers", "openmp"), ranks=1):
        return self.trace(APPS / f"openmp_mpi_{compiler}", *arguments, ranks=ranks, flags=flags,
                          env={**QUIET, **(env or {})})

    def test_constructs_and_imbalance(self):
        for compiler in ("gcc", "clang"):
            with self.subTest(compiler):
                self.new_folder()
                result = self.run_app(compiler, ranks=2)
                self.assertNotIn("saw nothing", result.stderr)
                tables = self.matched()
                counts = statistics(tables, 1)
                self.assertEqual({name: counts[name] for name in COUNTS}, COUNTS)
                self.assertEqual(counts["omp barrier"] + counts["omp implicit barrier"], 3 + 15 * 3)
                self.assertEqual(len(tables["unfinished"]["rank"]), 0)
                self.check_events([event for event in events(tables) if event["rank"] == 1], compiler)
                self.check_imbalance(tables, result.stdout)

    def check_events(self, own, compiler):
        regions = [event for event in own if event["name"] == "omp parallel"]
        self.assertEqual(collections.Counter(event["thread"] for event in regions), {0: 6, 1: 6, 2: 6})
        if compiler == "clang":  # GCC gives the call of a construct a neighbouring line
            self.assertEqual({event["line"] for event in regions}, {line("imbalance"), line("constructs")})
            self.assertEqual({event["line"] for event in own if event["name"] == "omp task"}, {line("task")})
            self.assertEqual(sum(event["name"] == "omp barrier" for event in own), 15)
        # The workers leave the uneven region with the primary thread, not when the next begins.
        self.assertEqual(len({event["end"] for event in regions[6:9]}), 1)
        for event in own:
            if event["layer"] == "openmp":
                self.assertEqual(event["parent"] is None, event["name"] == "omp parallel", event)

    def check_imbalance(self, tables, output):
        worst = max(rows(tables["openmp_regions"]), key=lambda row: (row["rank"], row["work"]))
        self.assertEqual((worst["threads"], worst["count"]), (3, 1))
        self.check_planted(output, worst["time"], worst["work"], worst["imbalance"])
        self.assertRegex(self.tool("mat").stdout, r"Threads +layer_openmp.c:\d+: imbalance")
        self.assertEqual(json.loads(self.tool("mat", "--json").stdout)["openmp_regions"][0]["count"], 2)

    def test_nested_regions_and_deep_tasks(self):
        self.assertIn("fibonacci 55", self.run_app("clang", "nested").stdout)
        tables = self.matched()
        events(tables)
        counts = statistics(tables, 0)
        self.assertEqual(counts["omp parallel"], NESTED_REGIONS)
        self.assertEqual(counts["omp taskwait"], 88)
        self.assertEqual(counts["omp task"], 176 + 126)  # those below a depth of 128 count as one
        self.assertEqual(len(tables["unfinished"]["rank"]), 0)

    def test_gcc_binding_is_kept(self):
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("it needs two cores")
        output = self.run_app("gcc", "places", env={"OMP_PROC_BIND": "spread", "OMP_PLACES": "threads"}).stdout
        self.assertEqual(len(set(re.findall(r"core \d+", output))), 2)

    def test_off_by_default(self):
        self.run_app("clang", "places", flags=())
        self.assertNotIn("openmp", self.matched()["functions"]["layer"])

    def test_says_why_it_saw_nothing(self):
        self.assertIn("OMP_TOOL", self.run_app("clang", "places", env={"OMP_TOOL": "disabled"}).stderr)
        result = self.command(*harness.mpiexec(1, preloads=[harness.collector("mpich")]), APPS / "openmp_mpi_gcc",
                              "places", env={"PEAT_TRACTOR_LAYERS": " OpenMP, "})
        self.assertIn("the openmp layer is off", result.stderr)

    def test_unknown_layer(self):
        result = self.tool("tractor", "--layers", "openmp,cuda", "true", check=False)
        self.assertEqual(result.returncode, 2)
        self.assertIn("'cuda' is not a layer", result.stderr)


@needs(APPS / "openmp_gcc")
class Statistics(Case):
    def table(self, *arguments):
        return list(csv.DictReader(io.StringIO(self.tool("ompstat", "--csv", *arguments).stdout)))

    def measure(self, *arguments):
        self.command(APPS / "openmp_clang", *arguments, env={"OMP_TOOL_LIBRARIES": OMPSTAT, **QUIET})
        return sorted(self.folder.glob("*omp_stat*"))

    def test_counts_and_imbalance(self):
        for compiler, env in (("clang", {"OMP_TOOL_LIBRARIES": OMPSTAT}), ("clang", {"LD_PRELOAD": OMPSTAT}),
                              ("gcc", {"LD_PRELOAD": f"{OMPSTAT}:libomp.so.5"})):
            with self.subTest(compiler=compiler, env=env):
                self.new_folder()
                result = self.command(APPS / f"openmp_{compiler}", env={**env, **QUIET})
                self.assertEqual(result.stderr, "")
                counts = collections.Counter()
                for row in self.table():
                    counts[row["construct"]] += int(row["calls"])
                self.assertEqual({name: counts[name] for name in COUNTS}, COUNTS)
                top = max(self.table(), key=lambda row: int(row["work_ns"]))
                self.assertEqual((top["construct"], top["threads"], top["calls"]), ("omp parallel", "3", "3"))
                self.check_planted(result.stdout, *(int(top[name + "_ns"]) for name in ("time", "work", "imbalance")))
                if compiler == "clang":
                    self.assertIn(f"layer_openmp.c:{line('imbalance')}", self.tool("ompstat").stdout)

    def test_sums_processes(self):
        self.measure("nested")
        self.assertEqual(len(self.measure("nested")), 2)
        self.assertEqual(sum(int(row["calls"]) for row in self.table("-t") if row["construct"] == "omp parallel"),
                         2 * NESTED_REGIONS)
        self.assertIn("2 processes", self.tool("ompstat", "-i", "openmp_clang").stdout)

    def test_gcc_runtime_is_named(self):
        self.assertIn("libomp.so.5", self.command(APPS / "openmp_gcc", "places", env={"LD_PRELOAD": OMPSTAT}).stderr)
        self.assertEqual(self.command("true", env={"LD_PRELOAD": OMPSTAT}).stderr, "")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_edited_and_bad_files(self):
        self.assertIn("OMP_TOOL_LIBRARIES", self.tool("ompstat", check=False).stderr)
        path, = self.measure("places")
        good, expected = path.read_bytes(), self.table()
        path.write_bytes(b"\xef\xbb\xbf" + good.replace(b"\n", b"\r\n\r\n"))
        self.assertEqual(self.table(path), expected)
        for bad, cause in ((b"", "did not write"), (b"\0\xff" * 9000, "did not write"), (good[:-3], "cut short"),
                           (good.replace(b"\t1\t", b"\t-1\t"), "damaged")):
            path.write_bytes(bad)
            result = self.tool("ompstat", check=False)
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertRegex(result.stderr, f"{path.name}: .*{cause}")
