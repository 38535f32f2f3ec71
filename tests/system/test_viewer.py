"""gtv without a display: its tables against the scripted runs that they came from, and its pictures by their pixels."""
import collections
import csv
import random
import shutil
import unittest
from xml.etree import ElementTree

import h5py
import numpy
from PIL import Image

import harness
from analysis_case import OUTPUT, seeds
from synthetic import FINALIZE, Run, address_of, receive, send
from viewer_support import COLLECTIVE, HEADLESS, HOSTILE, LANE, RECEIVE, SEND, ViewerCase, busy_run, needs_gtv, story

LEFT, WIDTH, TOP = 136, 1000, 68  # of the lanes
WHITE = (255, 255, 255)


class Case(ViewerCase):
    def gtv(self, *arguments, **options):
        return self.tool("gtv", *arguments, env=HEADLESS, **options)

    def table(self, name, *arguments):
        self.gtv("--table", name, "--export", "table.csv", *arguments)
        with open(self.folder / "table.csv", newline="") as file:
            return [
                {key: int(value) if value.lstrip("-").isdigit() else value for key, value in row.items()}
                for row in csv.DictReader(file)
            ]

    def picture(self, *arguments):
        """Only the lanes, so that in `story` a column is a microsecond."""
        self.gtv("--export", "picture.png", "--width", LEFT + WIDTH + 12, *arguments)
        with Image.open(self.folder / "picture.png") as image:
            return numpy.asarray(image.convert("RGB"))[TOP:-32, LEFT:LEFT + WIDTH]

    def refusal(self, *arguments):
        result = self.gtv(*arguments, check=False)
        self.assertEqual(result.returncode, 1, result.stderr)
        return result.stderr


def is_colour(pixels, colour):
    return (pixels == colour).all(axis=-1)


def runs_of(mask):
    """(first, past the last) of each run of true values."""
    return numpy.flatnonzero(numpy.diff(numpy.r_[0, mask.astype(int), 0])).reshape(-1, 2).tolist()


def lanes_of(picture, column=955):
    return runs_of(is_colour(picture[:, column], LANE))


def columns(rows, names):
    return [tuple(row[name] for name in names.split()) for row in rows]


@needs_gtv
class Tables(Case):
    def check_interval(self, run, ranks, start, end, *file):
        flags = [*file, "--ranks", ",".join(map(str, ranks)), "--from", f"{start}ns", "--to", f"{end}ns"]
        expected = collections.defaultdict(lambda: [0, 0])
        for call in (call for rank in ranks for call in run.calls[rank]):
            total = expected[call.function, address_of(call)]
            total[0] += start <= call.start < end
            total[1] += max(min(call.end, end) - max(call.start, start), 0)
        self.assertEqual(
            {
                (row["function"], int(row["address"], 16)): [row["events"], row["time_ns"]]
                for row in self.table("functions", *flags)
            },
            {key: total for key, total in expected.items() if any(total)},
        )

        ends = {
            (call.rank, call.function, call.blocks[0].tag): call for calls in run.calls for call in calls if call.blocks
        }
        pairs = [
            (call, ends[(rank + 1) % 4, "MPI_Recv", tag])
            for (rank, name, tag), call in ends.items()
            if name == "MPI_Send"
        ]
        messages = [
            (sent.start, sent.rank, got.rank, sent.blocks[0].size, got.end - sent.start)
            for sent, got in pairs
            if (sent.rank in ranks and start <= sent.start < end)
            or (sent.rank not in ranks and got.rank in ranks and start <= got.start < end)
        ]
        self.assertEqual(
            columns(self.table("messages", *flags), "start_ns sender receiver bytes duration_ns"), sorted(messages)
        )
        return flags, messages

    def test_intervals_agree_with_the_script(self):
        for seed in seeds(1, 12):
            self.new_folder()
            run, dice = busy_run(seed), random.Random(seed)
            self.match(run)
            self.tool("mat", "-m", "-o", "plain")
            self.tool("mat", "--compress", "-o", "packed")
            starts = sorted(call.start for call in run.calls[1])
            for file in [(), (), ("plain",), ("packed",)]:
                start, end = sorted(dice.sample(starts, 2))
                self.check_interval(run, sorted(dice.sample(range(4), 2)), start + dice.choice([0, 3]), end + 20, *file)
            self.check_interval(run, [1], starts[256], starts[2048])  # on the edges of bins

            flags, messages = self.check_interval(run, [1, 2], 1000, starts[-2])
            self.assertGreater(len(messages), 1000)
            self.assertEqual(
                dict(columns(self.table("sizes", *flags), "below messages")),
                collections.Counter(1 << message[3].bit_length() for message in messages),
            )
            volumes = collections.Counter()
            for _, sender, receiver, size, _ in messages:
                volumes[sender, receiver] += size
            self.assertEqual(
                {(row["sender"], row["receiver"]): row["bytes"] for row in self.table("heat-map", *flags)}, volumes
            )

    def test_profile_clips_calls_and_waits(self):
        self.match(story())
        rows = self.table("profile", "--ranks", "1", "--from", "25%", "--to", "0.75 MS")
        self.assertEqual(
            columns(rows, "function kind events time_ns wait_ns share"),
            [
                ("MPI_Recv", "Receive", 0, 150_000, 50_000, "0.3"),
                ("MPI_Barrier", "Collective", 1, 50_000, 50_000, "0.1"),
            ],
        )

    def test_a_share_is_of_all_threads_with_such_a_lane(self):
        run = Run(1)
        for thread in range(4):
            run.call(0, "omp loop", 100_000, 600_000, layer="openmp", thread=thread)
        run.call(0, "MPI_Send", 700_000, 900_000)
        run.call(0, "MPI_Finalize", 1_000_000, 1_000_000, kind=FINALIZE)
        self.match(run)
        self.assertEqual(columns(self.table("profile", "--to", "800us"), "function share")[:2],
                         [("omp loop", "0.625"), ("MPI_Send", "0.125")])

    def test_leaves_without_shares_are_read_in_full(self):
        """With 64 threads, only the higher bins have shares."""
        self.shape("threads", 3, 30_000)
        tables = self.matched()
        self.assertGreater((tables["view_bins"]["share_count"] == 0).sum(), 90)
        events, names = tables["events"], tables["functions"]["name"]
        start, end = 1_500_000, 3_000_000
        times = numpy.diff(numpy.clip([events["start"], events["start"] + events["duration"]], start, end), axis=0)[0]
        present = set(events["function"][times > 0])
        self.assertEqual(dict(columns(self.table("profile", "--from", "1.5ms", "--to", "3ms"), "function time_ns")),
                         {names[row]: times[events["function"] == row].sum() for row in present})
        calls = is_colour(self.picture("--ignore", "MPI_Waitall,MPI_Irecv", "--ignore-messages", "*"), SEND)
        self.assertEqual(len(runs_of(calls.any(axis=1))), 3 * 64)

    def test_analyses(self):
        self.match(story())
        self.assertEqual(
            columns(self.table("waits"), "state function rank culprit time_ns"),
            [
                ("late_sender", "MPI_Recv", 1, 0, 200_000),
                ("wait_at_barrier", "MPI_Barrier", 1, 0, 80_000),
                ("wait_at_barrier", "MPI_Barrier", 2, 0, 60_000),
                ("wait_at_barrier", "MPI_Barrier", 3, 0, 40_000),
            ],
        )
        self.assertEqual(
            columns(self.table("collective-most-imbalance"), "function last_rank first_rank time_ns"),
            [("MPI_Barrier", 0, 1, 80_000)],
        )
        self.assertIn((0, 1, 200_000), columns(self.table("p2p-most-imbalance"), "sender receiver time_ns"))
        self.assertEqual(sum(row["duration_ns"] for row in self.table("critical-path")), 989_000)
        self.assertIn("waits in MPI_Recv", " ".join(row["finding"] for row in self.table("findings")))
        self.assertEqual(
            columns(self.table("run-heat-map", "--ranks", "0"), "sender receiver bytes"), [(0, 1, 2048), (2, 3, 16)]
        )

    def test_least_bandwidth(self):
        run = Run(2)
        for step in range(1, 40):
            start = step * 1_000_000
            run.call(0, "MPI_Send", start, start + 100, blocks=[send(run.world, 1, size=65536)])
            end = start + (900_000 if step == 17 else 10_000)
            run.call(1, "MPI_Recv", start, end, blocks=[receive(run.world, 0, size=65536)])
        run.finalize()
        self.match(run)
        self.assertEqual(columns(self.table("p2p-least-bw"), "start_ns time_ns")[0], (17_000_000, 900_000))
        self.assertEqual(self.table("collective-least-bw"), [])

    def test_choice_of_ranks(self):
        run = Run(40)
        run.hosts = [f"n{rank // 4}" for rank in range(40)]
        for rank in range(40):  # a rank's useful time rises with 7 * rank % 40
            run.call(rank, f"MPI_Of_{rank}", 2000, 7000 - 7 * rank % 40 * 100)
            run.call(rank, "MPI_Finalize", 8000, 9000, kind=FINALIZE)
        self.match(run)
        for flags, ranks in [
            ("", [0, 23, 34, 17]),
            ("--slowest 1", [17]),
            ("--fastest 3 --ranks 4-5", [0, 23, 6, 4, 5]),
            ("--by-node --slowest 1", range(16, 20)),
            ("--by-node --fastest 1", range(0, 4)),
            ("--nodes N2,n9", [8, 9, 10, 11, 36, 37, 38, 39]),
            ("--ranks ALL", range(40)),
            ("--ranks all --ignore mpi_of_?,MPI_Of_1*,mpi_of_2?", range(30, 40)),
            ("--fastest 99", range(40)),
        ]:
            with self.subTest(flags):
                names = {row["function"] for row in self.table("profile", *flags.split())}
                self.assertEqual(names - {"MPI_Init", "MPI_Finalize"}, {f"MPI_Of_{rank}" for rank in ranks})

    def test_range_types_and_hostile_names(self):
        self.match(story())
        self.assertEqual(columns(self.table("messages", "--ignore-messages", " Buffered "), "tag"), [(7,)])
        self.assertEqual(columns(self.table("profile", "--range", " 62.5% - 67 %"), "function"), [("'" + HOSTILE,)])

    @unittest.skipUnless(harness.tool("tconv").exists(), "tconv was not built")
    def test_extract(self):
        run = busy_run(3)
        self.match(run)
        self.tool("tconv", "--extract", "--ranks", "1,2", "-o", "part")
        file = next((self.folder / "part").glob("*.h5"))
        self.check_interval(run, [1, 2], 5000, run.end_of(1) - 1000, file)
        self.assertTrue((self.picture(file) == self.picture(file, "--ranks", "1,2")).all())


@needs_gtv
class Pictures(Case):
    def test_calls_lie_at_their_times(self):
        self.match(story())
        picture = self.picture("--ignore-messages", "*")
        rows = [picture[top + 1] for top, _ in lanes_of(picture)]
        self.assertEqual(len(rows), 5, "rank 3 has a lane for its region")
        self.assertEqual(runs_of(is_colour(rows[0], SEND)), [[300, 319]])
        self.assertEqual(runs_of(is_colour(rows[1], RECEIVE)), [[300, 399]])
        self.assertEqual(runs_of(is_colour(rows[1], COLLECTIVE)), [[780, 849]])
        self.assertEqual(runs_of(~is_colour(rows[3], LANE)), [[630, 659]])
        waiting = {tuple(pixel) for pixel in rows[1][100:300]}
        self.assertEqual(len(waiting - {LANE, RECEIVE}), 2, "hatched")
        zoomed = self.picture("--ranks", 0, "--from", "290us", "--to", "340us", "--ignore-messages", "*")
        self.assertEqual(runs_of(is_colour(zoomed[lanes_of(zoomed)[0][0] + 1], SEND)), [[200, 599]])
        self.assertLess(self.picture("--dark").mean(), 80)

    def ink(self, *flags, without="*"):
        """The columns that the links are drawn in."""
        return numpy.flatnonzero(
            (self.picture(*flags) != self.picture(*flags, "--ignore-messages", without)).any(axis=(0, 2))
        )

    def test_arrows_and_links(self):
        self.match(story())
        for kind, first, last in [("standard", 300, 400), ("buffered", 50, 620), ("collective", 700, 780)]:
            ink = self.ink(without=kind)
            numpy.testing.assert_allclose([ink.min(), ink.max()], [first, last], atol=5, err_msg=kind)

    def test_a_message_in_flight_is_drawn_from_either_end(self):
        """Thousands of calls lie between the picture and each end, and the other rank is not loaded."""
        run = Run(2)
        run.call(0, "MPI_Send", 2000, 2100, blocks=[send(run.world, 1)])
        for rank in range(2):
            for start in range(3000, 303_000, 100):
                run.call(rank, "MPI_Wtime", start, start + 10)
        run.call(1, "MPI_Recv", 400_000, 400_100, blocks=[receive(run.world, 0)])
        run.finalize()
        for flags, lacks in [((), []), (("-m",), []), (("-m",), ["view_bins", "view_open_calls", "arrivals"])]:
            self.match(run, *flags)
            with h5py.File(self.folder / OUTPUT, "r+") as file:
                for table in lacks:  # as an extract does
                    del file[table]
            for rank in range(2):
                self.assertEqual(
                    len(self.ink("--ranks", rank, "--from", "150us", "--to", "151us")), WIDTH, (flags, rank)
                )

    def test_dense_calls_are_stacked_by_their_share(self):
        run = Run(1)
        for start in range(2000, 1_000_000, 16):
            run.call(0, "MPI_Send", start, start + (4 if start < 500_000 else 12))
        run.call(0, "MPI_Finalize", 1_000_000, 1_000_000, kind=FINALIZE)
        self.match(run)
        for flags in [(), ("--from", "400us", "--to", "600us")]:
            picture = self.picture(*flags)
            heights = is_colour(picture, SEND).sum(axis=0)
            lane = heights[100] + is_colour(picture[:, 100], LANE).sum()
            numpy.testing.assert_allclose(heights[10:490] / lane, 0.25, atol=0.04)
            numpy.testing.assert_allclose(heights[510:990] / lane, 0.75, atol=0.04)
        narrow = self.picture("--width", LEFT + 112)[:, :100]  # from the pyramid alone
        narrow = is_colour(narrow[: lanes_of(narrow, 20)[0][0] + lane], SEND).sum(axis=0) / lane
        numpy.testing.assert_allclose([narrow[5:45], narrow[55:95]], [[0.25] * 40, [0.75] * 40], atol=0.04)

    def test_dense_arrows_are_thinned_and_threads_change_nothing(self):
        self.shape("halo", 8, 2e5)
        self.tool("mat")
        self.tool("mat", "-m", "-o", "plain")
        picture = self.picture("--threads", 1)
        self.assertTrue((picture == self.picture("--threads", 5)).all())
        covered = (picture != self.picture("--ignore-messages", "*")).any(axis=2).mean()
        self.assertTrue(0.001 < covered < 0.1, covered)
        self.assertEqual(len(lanes_of(self.picture("plain", "--ignore-messages", "*"))), 8)

    def test_counters_and_the_critical_path(self):
        run = Run(1)
        for start in range(2000, 1_000_000, 100):
            run.call(0, "MPI_Wtime", start, start + 50, counters=[(50, 50) if start < 500_000 else (200, 200)])
        run.call(0, "MPI_Finalize", 1_000_000, 1_000_000, kind=FINALIZE)
        run.settings.append(("counter", "PAPI_TOT_INS"))
        self.match(run)
        for flags in [(), ("--from", "490us", "--to", "510us")]:
            picture = self.picture(*flags)
            heights = is_colour(picture, picture[runs_of(~is_colour(picture[:, 955], WHITE))[-1][1] - 1, 955]).sum(
                axis=0
            )
            self.assertAlmostEqual(heights[345] / heights[955], 0.25, delta=0.05)
        self.new_folder()
        self.match(story())
        path = is_colour(self.picture("--critical-path", "--ignore-messages", "*"), (0xD5, 0x5E, 0))
        self.assertTrue(
            path[: lanes_of(self.picture())[0][0], 1:780].any(axis=0).all(), "it is rank 0's until the barrier"
        )

    def test_lanes_of_threads_and_layers(self):
        run = Run(1)
        run.call(0, "omp parallel", 100_000, 900_000, layer="openmp", encloses=True)
        run.call(0, "MPI_Send", 200_000, 500_000, encloses=True)
        run.call(0, "fi_tsend", 300_000, 400_000, layer="transport")
        run.call(0, "clFinish", 600_000, 700_000, layer="gpu")
        run.call(0, "omp barrier", 150_000, 250_000, layer="openmp", thread=1)
        run.call(0, "MPI_Finalize", 1_000_000, 1_000_000, kind=FINALIZE)
        self.match(run)
        picture = self.picture()
        rows = [picture[top + 1] for top, _ in lanes_of(picture)]
        self.assertEqual(
            [runs_of(~is_colour(row, LANE))[-1] for row in rows],
            [[100, 899], [200, 499], [300, 399], [600, 699], [150, 249]],
        )
        self.assertEqual(len({tuple(pixel) for pixel in rows[4][150:249]}), 2, "a barrier is hatched")

    def test_any_way_of_storing_the_columns_gives_the_same_picture(self):
        """gtv reads plain columns past HDF5, which must not take any other for one."""
        self.match(busy_run(5))
        self.tool("mat", "--compress", "-o", "packed")
        with h5py.File(self.folder / OUTPUT) as source:
            for name, options in [("offset.h5", {"userblock_size": 1024}), ("swapped.h5", {})]:
                with h5py.File(self.folder / name, "w", **options) as file:
                    file.attrs.update(source.attrs)
                    for table, group in source.items():
                        for column, values in group.items():
                            swaps = name == "swapped.h5" and column != "duration"
                            file[f"{table}/{column}"] = values[:].astype(values.dtype.newbyteorder("=>"[swaps]))
        picture = self.picture()
        for file in ["packed", "offset.h5", "swapped.h5"]:
            self.assertTrue((self.picture(file) == picture).all(), file)

    def test_a_picture_that_is_too_low_says_so(self):
        self.shape("threads", 2, 2000)
        self.tool("mat")
        self.assertEqual(self.gtv("--export", "a.png").stderr, "")
        self.assertIn("cut off at rank 1", self.gtv("--export", "a.png", "--ranks", 1, "--height", 300).stderr)

    def test_a_long_lane_is_the_same_from_the_cache_and_past_it(self):
        """The events of one rank fit an export's cache, and those of four do not."""
        self.shape("halo", 4, 2.4e5)
        self.tool("mat")
        alone, first = (self.picture("--ranks", ranks, "--ignore-messages", "*")[24:60] for ranks in ("0", "all"))
        self.assertTrue((alone == first).all() and len(numpy.unique(alone.reshape(-1, 3), axis=0)) > 2)

    def test_formats(self):
        self.match(story())
        self.gtv("--export", "a.SVG")
        self.gtv("--export", "a.pdf")
        self.gtv("--export", "a.png")
        with Image.open(self.folder / "a.png") as image:
            image.verify()  # its checksums
        self.assertTrue((self.folder / "a.pdf").read_bytes().startswith(b"%PDF"))
        shapes = [str(element.attrib) for element in ElementTree.parse(self.folder / "a.SVG").iter()]
        self.assertTrue(any("rgb(0%,44.7" in shape.replace(" ", "") for shape in shapes), "the sends are vector shapes")
        bars = is_colour(self.picture("--table", "sizes"), SEND).any(axis=0)
        self.assertEqual(len(runs_of(bars)), 2)
        self.assertTrue(is_colour(self.picture("--table", "heat-map"), (0xFD, 0xE7, 0x25)).sum() > 100 * 100)


@needs_gtv
class BadInput(Case):
    def test_flags(self):
        self.match(story())
        (self.folder / "old.png").write_text("earlier")
        for flags, cause in [
            ("--ranks 9", "--ranks"),
            ("--fastest -1", "--fastest"),
            ("--threads 0", "--threads"),
            ("--fastest 0", "no rank"),
            ("--ignore MPI_Nothing", "mpi_nothing"),
            ("--nodes west", "west"),
            ("--range 60-10", "--range"),
            ("--from soon", "--from"),
            ("--from 5s", "runs from"),
            ("--width 99999", "--width"),
            ("--table what", "profile, functions"),
            ("--table waits", ".csv"),
            ("--ignore-messages big", "buffered"),
            ("--export a.gif", ".svg"),
            ("--export no/a.png", "no/a.png"),
        ]:
            with self.subTest(flags):
                self.assertIn(cause, self.refusal("--export", "old.png", *flags.split()))
        self.assertEqual((self.folder / "old.png").read_text(), "earlier")
        self.assertIn("--export", self.refusal())
        self.assertEqual(list(self.folder.glob("*.tmp")), [])

    def test_foreign_files(self):
        self.match(story())
        (self.folder / "cut.h5").write_bytes((self.folder / OUTPUT).read_bytes()[:20000])
        (self.folder / "text.h5").write_text("hello")
        h5py.File(self.folder / "other.h5", "w").close()
        for name, cause in [
            ("cut.h5", "cannot read"),
            ("text.h5", "cannot read"),
            ("other.h5", "not a matched"),
            ("tractor_t.0.h5", "run mat"),
            ("absent.h5", "there is no"),
        ]:
            said = self.refusal(name, "--export", "a.png")
            self.assertTrue(name in said and cause in said, said)

    def test_wrong_values_are_refused_or_drawn(self):
        self.match(busy_run(1))
        tables = harness.read_tables(self.folder / OUTPUT)
        names = [
            f"{table}/{column}"
            for table in "view_bins view_shares view_open_calls arrivals events messages".split()
            for column in tables[table]
        ]
        refused = 0
        for seed in seeds(14, 400):
            dice = random.Random(seed)
            shutil.copy(self.folder / OUTPUT, self.folder / "bad.h5")
            with h5py.File(self.folder / "bad.h5", "r+") as file:
                dataset = file[names[seed * 5 % len(names)]]
                values, most = dataset[:], numpy.iinfo(dataset.dtype).max
                values[dice.randrange(2)::dice.choice([1, 2, 9])] = dice.choice([-1, 0, most, most // 5, -most // 5])
                dataset[:] = values
                if dice.random() < 0.3:
                    del file["view_shares"]  # as with -m, so that gtv builds a pyramid from the wrong values
            width = dice.choice([200, 900])
            result = self.gtv("bad.h5", "--export", "a.png", "--ranks", "1,2", "--width", width, check=False)
            self.assertTrue(
                result.returncode == 0 or (result.returncode == 1 and "bad.h5" in result.stderr), (seed, result)
            )
            refused += result.returncode
        self.assertGreater(refused, 0)
