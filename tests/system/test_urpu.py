"""urpu finds planted loops and regions, and pet -u speeds them up."""
import configparser
import re

import harness
import synthetic as s
from estimator_case import EstimatorCase

REGIONS = "tractor_t.regions.ini"
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


def row_of(printed, ending):
    """The mean time and the count of the line that ends so."""
    found = re.search(rf"^ *([\d.]+) (\w+) +\S+ +\S+ \w+ +([\d,]+) +\d+  {ending}", printed, re.M)
    assert found, printed
    return float(found[1]) * UNITS[found[2]], int(found[3].replace(",", ""))


def run_of(calls, ranks=1):
    """Each call is a site and the computation before it, and then perhaps a region around that."""
    run = s.Run(ranks)
    for rank in range(ranks):
        time = s.INIT_END
        for site, gap, *regions in calls:
            for region in regions:
                run.call(rank, region, time, time + gap, layer="user")
            time += gap
            run.call(rank, "MPI_Send", time, time + 100, site=site)
            time += 100
    run.finalize(gap=0)
    return run


class UrpuTest(EstimatorCase):
    def survey(self, calls, *arguments, ranks=1):
        self.new_folder()
        self.write(run_of(calls, ranks))
        return self.tool("urpu", *arguments).stdout

    def test_the_iteration_count(self):
        exchange = [(2, 50), (2, 50), (3, 50), (3, 50), (4, 50)]
        checked = [call for step in range(60) for call in [(1, 9000), *exchange] + [(5, 50)] * (step % 20 == 19)]
        for name, calls, iterations in [("plain", [(1, 9000), *exchange] * 37, 37), ("one site", [(1, 9000)] * 25, 25),
                                        ("after a set-up loop", [(9, 50)] * 500 + [(1, 9000), *exchange] * 37, 37),
                                        ("computing last", [(9, 50)] + [*exchange, (1, 9000)] * 37, 37),
                                        ("one site for three directions", [(1, 9000), (1, 50), (1, 50)] * 41, 41),
                                        ("three stages", ([(1, 9000), (2, 50)] * 3 + [(5, 50)]) * 21, 21),
                                        ("a check now and then", checked, 60)]:
            with self.subTest(name):
                printed = self.survey(calls)
                self.assertEqual(row_of(printed.partition("User and")[0], "MPI_Send")[1], iterations)
        self.assertIn("every 20 iterations: MPI_Send at ?+0x1050", printed)
        self.assertIn("Main loop: none", self.survey([(1, 9000), (2, 9000)]))

    def speed_up(self, text):
        (self.folder / "mine.ini").write_text(text)
        return self.time("--ideal", "-u", "mine.ini", profile=None)

    def test_speed_ups(self):
        odd = 'a "b" #1 [x]; \u00e9'
        printed = self.survey([(1, 6000, "solve", "solve"), (2, 3000, odd), (3, 1200)] * 10, ranks=2)
        self.assertEqual([row_of(printed, re.escape(name))
                          for name in ("solve", odd, "MPI_Send at ?+0x1020 -> MPI_Send at ?+0x1030")],
                         [(60_000, 20), (30_000, 10), (12_000, 10)])
        self.tool("mat", "-m")
        written = (self.folder / REGIONS).read_text()
        self.assertEqual(self.speed_up(written), 102_000)
        self.assertRegex(self.printed, r"\nsolve +60.0 us +60.0 us")
        self.assertEqual(self.speed_up(re.sub('(name = ".*\nspeed-up) = 1', r"\1 = 3", written)), 82_000)
        self.assertEqual(self.speed_up("\ufeff[ Solve ]\r\n  Speed_Up: 3X  # a guess\r\n"), 62_000)
        self.assertRegex(self.printed, r"\nSolve +60.0 us +20.0 us +-66.67%  3x")
        self.assertEqual(self.speed_up("[s]\nfrom = ?+0x1020\nto = mpi_send at ?+0x1030\nspeed-up = 0.5\n"), 114_000)
        loop = "[loop]\nfirst = ?+0x1010\nlast = ?+0x1030\nspeed-up = 2\n"
        self.assertEqual(self.speed_up(loop), 6000 + 96_000 // 2)
        self.assertEqual(self.speed_up(loop + "[solve]\nspeed-up = 3\n"), 2000 + 9 * 1000 + 42_000 // 2)
        for text, cause in [("\n[slove]\n", ":2: .*no region"), ("[a]\nfrom = x.c:1\nto = x.c:2", ":1: .*no MPI call"),
                            ("[solve]\nspeed-up = 1,5", ":2: .*factor"), ("[a]\nfrom = x", ":1: .*from and to"),
                            ("speed-up = 2", ":1: .*title"), ("[a]\nname = a\nto = b", ":3: .*mixture")]:
            (self.folder / "mine.ini").write_text(text)
            self.assertRegex(self.refused("-u", "mine.ini"), "mine.ini" + cause)

    def test_speed_ups_are_not_overwritten(self):
        self.survey([(1, 9000)] * 5)
        written = (self.folder / REGIONS).read_text()
        for speed_up in ("2", "2,5"):  # the second is a mistake
            edited = written.replace("up = 1", "up = " + speed_up)
            (self.folder / REGIONS).write_text(edited)
            self.assertIn("--force", self.tool("urpu", check=False).stderr)
            self.assertEqual((self.folder / REGIONS).read_text(), edited)
        self.tool("urpu", "--force")
        self.assertNotIn("up = 2", (self.folder / REGIONS).read_text())

    def test_it_writes_no_more_regions_than_can_be_read(self):
        self.assertIn("first 4096 regions", self.survey([(site, 100) for site in range(5000)], "--top=0"))
        self.tool("mat", "-m")
        self.assertEqual(self.time("--ideal", "-u", REGIONS, profile=None), 5000 * 100)

    def test_bad_input(self):
        self.assertEqual(self.tool("urpu", check=False).returncode, 1)
        self.write(run_of([(1, 9000)] * 5))
        path = self.folder / "tractor_t.0.h5"
        path.write_bytes(path.read_bytes()[:1500])
        self.assertIn(path.name, self.tool("urpu", check=False).stderr)
        self.assertFalse((self.folder / REGIONS).exists())

    @harness.each_flavour
    def test_a_real_program(self, flavour):
        solve, level, loose = map(float, self.trace("kernels", 50, flavour=flavour).stdout.split())
        source = (harness.SOURCE / "tests/apps/kernels.c").read_text().splitlines()
        at = {mark: f"at kernels.c:{number}" for number, line in enumerate(source, 1)
              for mark in re.findall(r"/\* ([A-Z]+) \*/", line)}
        printed = self.tool("urpu").stdout
        self.assertEqual(row_of(printed.partition("User and")[0], f"MPI_Irecv {at['POST']} ->")[1], 50)
        self.assertIn(f"every 10 iterations: MPI_Allreduce {at['CHECK']}", printed)
        for ending, spun in [("solve at kernels.c", solve), ("Pcontrol 2 at kernels.c", level),
                             (f"MPI_Send {at['SEND']} -> MPI_Wait {at['WAIT']} .in main.", loose)]:
            time, count = row_of(printed, ending)
            self.assertEqual(count, 50)
            self.assertGreater(time, 0.99 * spun)
        regions = configparser.ConfigParser(interpolation=None)
        regions.read(self.folder / REGIONS)
        regions["solve"]["speed-up"] = "3"
        with open(self.folder / REGIONS, "w") as file:
            regions.write(file)
        before = self.matched("-m")["ranks"]["useful_time"].mean()
        after = self.estimate("-u", REGIONS, profile=None)["ranks"]["useful_time"].mean()
        self.assertAlmostEqual((before - after) / row_of(printed, "solve")[0], 2 / 3, delta=0.02)
