"""mat and pmat against the naive reference, on seeded random synthetic runs."""
import random
from collections import defaultdict

import synthetic as s
from analysis_case import AnalysisCase, function_names, needs_pmat, pick, seeds, site_keys
from harness import long_test
from random_runs import FEATURES, random_run
from reference import Reference, matrix, site_of, starter

# Ranks, steps and features.
KINDS = [(2, 150, ()), (5, 400, ("regions", "flushes")), (9, 600, ("polls", "lost")), (4, 400, ("threads",)),
         (6, 400, ("filters",)), (1, 60, ("regions",))]
TRAFFIC = "sender receiver count bytes time"


def run_of(seed):
    size, steps, features = KINDS[seed % len(KINDS)]
    return random_run(seed, size, steps, features), features


class ReferenceTest(AnalysisCase):
    def assert_same_rows(self, found, expected):
        """With the differences, but quicker than assertCountEqual."""
        self.assertEqual((sorted(set(found) - set(expected))[:5], len(found)),
                         (sorted(set(expected) - set(found))[:5], len(expected)), "found, then expected")

    def check_events(self, tables, reference):
        keys = site_keys(tables)
        self.assert_same_rows([(row, *values, keys[site]) for row, (*values, site)
                               in enumerate(pick(tables["events"], "rank start duration thread site"))],
                              [(row, c.rank, c.start, c.end - c.start, self.thread_of(tables, row, c), site_of(c))
                               for row, c in enumerate(reference.events)])
        self.assertEqual(list(function_names(tables, tables["events"]["function"])),
                         [call.function for call in reference.events])

    def thread_of(self, tables, row, call):
        """Only thread 0 has a fixed number."""
        return call.thread and self.threads.setdefault((call.rank, call.thread), tables["events"]["thread"][row])

    def check_messages(self, tables, reference):
        columns = "sender receiver tag bytes start end mode send_event send_done_event recv_event recv_done_event"
        self.assert_same_rows(pick(tables["messages"], columns), reference.messages())
        self.assert_same_rows(pick(tables["unmatched"], "kind reason event peer tag bytes"),
                              [("send" if end.kind == s.SEND else "receive", reason, reference.row[starter(end)],
                                end.peer, end.tag, end.size) for end, reason in reference.unmatched])

    def check_communicators(self, tables, reference):
        rows = {**dict(pick(tables["messages"], "recv_event comm")), **dict(pick(tables["collectives"], "event comm"))}
        pairs = {(rows[row], operation.comm) for operation in reference.operations
                 if (row := reference.row[starter(operation)]) in rows}
        self.assertEqual([len({pair[side] for pair in pairs}) for side in (0, 1)], [len(pairs)] * 2)
        for row, comm in pairs:
            self.assertEqual(tables["communicators"]["size"][row], len(comm.members))

    def check_collectives(self, tables, reference):
        instances = defaultdict(list)
        columns = "instance rank event done_event root bytes_sent bytes_received position side pattern"
        for instance, *part in pick(tables["collectives"], columns):
            instances[instance].append(tuple(part))
        self.assert_same_rows(list(map(tuple, instances.values())), list(map(tuple, reference.collectives())))

    def check_statistics(self, tables, reference):
        for table, column, names, key in [("statistics", "function", tables["functions"]["name"], lambda c: c.function),
                                          ("site_statistics", "site", site_keys(tables), site_of)]:
            found = pick(tables[table], f"rank {column} count time bytes")
            self.assert_same_rows([(rank, names[row], *sums) for rank, row, *sums in found], reference.statistics(key))

    def check_ranks(self, tables, reference):
        self.assertEqual(pick(tables["ranks"], "wall_time mpi_time tracer_time useful_time"), reference.ranks())

    def check_matrix(self, tables, reference):
        self.assert_same_rows(pick(tables["matrix"], TRAFFIC), matrix(reference.messages(), int))

    def check_waits(self, tables, reference):
        keys = site_keys(tables)
        self.assert_same_rows([(state, rank, keys[site], *rest) for state, rank, site, *rest
                               in pick(tables["waits"], "state rank site culprit time count")], reference.waits())
        names, found = tables["wait_states"]["name"], pick(tables["events"], "wait_state culprit wait")
        plain = [(row, call) for row, call in enumerate(reference.events) if call.function != "MPI_Testall"]
        self.assert_same_rows([(row, names[found[row][0]], *found[row][1:]) for row, _ in plain if found[row][2]],
                              [(row, *wait) for row, call in plain if (wait := reference.wait_of(call))])

    def check_efficiencies(self, tables, reference):
        for name, value in reference.summary().items():
            self.assertAlmostEqual(tables["attrs"][name], value, 12, name)

    def check_regions(self, tables, reference):
        found, expected = tables["regions"], reference.regions()
        names = list(function_names(tables, found["function"]))
        self.assertCountEqual(names, expected)
        for row, name in enumerate(names):
            for column, value in expected[name].items():
                self.assertAlmostEqual(found[column][row], value, 12, f"{column} of {name}")

    def check_causes(self, tables, reference):
        self.assert_critical_path(tables)
        stretches, delays = tables["stretches"], tables["delays"]
        self.assertEqual([stretches["time"][stretches["rank"] == rank].sum() for rank in range(reference.run.size)],
                         tables["ranks"]["useful_time"].tolist())
        self.assertLessEqual(delays["time"].sum(), tables["waits"]["time"].sum())
        self.assertTrue((delays["indirect_time"] <= delays["time"]).all())

    def test_mat_equals_the_reference(self):
        for seed in seeds(12, 300):
            run, features = run_of(seed)
            self.new_folder()
            self.write(run)
            tables, reference, self.threads = self.matched(), Reference(run), {}
            checks = "events messages communicators collectives statistics ranks matrix waits".split()
            for name in checks + ([] if "threads" in features else ["efficiencies", "regions", "causes"]):
                with self.subTest(name, seed=seed):
                    getattr(self, "check_" + name)(tables, reference)
            with self.subTest("sound", seed=seed):
                self.assert_sound(tables)

    def test_the_matrix_of_nodes(self):
        """From the file's own messages, since aligning the nodes' clocks moves the times."""
        self.write(random_run(0, 8, 400, ("nodes",)))
        tables = self.matched()
        self.assertEqual(list(tables["nodes"]["name"][tables["ranks"]["node"]]), [f"node{r // 3}" for r in range(8)])
        messages = pick(tables["messages"], "sender receiver tag bytes start end")
        self.assert_same_rows(pick(tables["node_matrix"], TRAFFIC), matrix(messages, lambda rank: rank // 3))

    @needs_pmat
    def test_any_number_of_processes_gives_the_same_tables(self):
        for seed in seeds(3, 60):
            self.new_folder()
            features = [("threads", "lost"), ("regions", "polls", "flushes"), ("filters", "nodes")][seed % 3]
            self.write(random_run(seed, (9, 5, 13, 2)[seed % 4], 1500, features))
            report = self.tool("mat", "--json").stdout
            expected = self.matched()
            for processes in (1, 2, 3, 7):
                with self.subTest(seed=seed, processes=processes):
                    self.assert_same_tables(expected, self.parallel_matched(processes))
            with self.subTest("report", seed=seed):
                self.assertEqual(self.parallel_tool("pmat", 2, "--json").stdout, report)

    @needs_pmat
    @long_test
    def test_long_runs_on_skewed_clocks(self):
        for seed in seeds(0, 6):
            run = random_run(seed, (3, 40, 8)[seed % 3], 40_000, random.Random(seed).sample(FEATURES, 2))
            run.hosts = [f"node{rank // 2}" for rank in range(run.size)]
            run.clocks = {host: s.Clock(rank * 10**8, 100) for rank, host in enumerate(run.hosts) if rank > 1}
            self.new_folder()
            self.write(run)
            expected = self.matched()
            self.assert_sound(expected)
            for processes, *options in [(2,), (7,), (3, "--memory", "6M")]:
                with self.subTest(seed=seed, processes=processes):
                    self.assert_same_tables(expected, self.parallel_matched(processes, *options))

    @needs_pmat
    def test_options_do_not_change_the_tables(self):
        self.write(random_run(1, 6, 1500, ("polls", "regions", "lost")))
        expected = self.matched()
        self.assert_same_tables(expected, self.matched("-z"))
        self.assert_same_tables(expected, self.parallel_matched(3, "-z"))
        bare = self.parallel_matched(2, "-m")
        self.assertNotIn("waits", bare)
        for name in ("ranks", "events", "messages", "collectives", "statistics", "sites"):
            self.assert_same_tables({name: {column: expected[name][column] for column in bare[name]}},
                                    {name: bare[name]})
