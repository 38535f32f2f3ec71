"""pet's inputs as people type them, with mistakes, and damaged."""
import random
import shutil

import h5py

from analysis_case import OUTPUT, seeds
from estimator_case import PROFILE, EstimatorCase, ping_pong
from random_runs import random_run

CLEAN = 4 * (500 + 5000 + 2 * 1000)


class ProfileTest(EstimatorCase):
    def setUp(self):
        self.match(ping_pong(1000, 4))

    def test_variations_mean_the_same(self):
        def spelled(latency, bandwidth):
            return PROFILE.replace("5us", latency).replace("4Gb/s", bandwidth)
        for profile in ["\ufeff" + PROFILE.replace("\n", "\r\n"), PROFILE.replace("\n", "\r").rstrip(),
                        "\n\n" + PROFILE.replace(" = ", "=").replace("\n", " \t\n\n  "),
                        PROFILE.replace(" = ", ":\u00a0").replace("-", "_").replace("[between]", "[ Between ] ; far"),
                        PROFILE.replace("latency", "LATENCY").replace("Round", "R\xe9el").encode("latin-1"),
                        spelled('"5 \u00b5s"  # typical', "'500 MB/s'"), spelled("0.005 MS", "4 GBIT/S ; data sheet"),
                        spelled("5e3ns", "4Gbps"), spelled("0 B : 5us , 1 MiB : 5us ,", "0.5 gbyte/s"),
                        "base = IB_NDR.ini\ncall-overhead = 0ns\n[between]\nlatency = 5us\nbandwidth = 4Gb/s\n"]:
            with self.subTest(profile):
                self.assertEqual(self.time("--target-ppn=1", profile=profile), CLEAN)

    def test_a_mistake_names_its_line(self):
        for old, new, line, cause in [
                ("1us", "1,5us", 3, "1,5us"), ("1us", "1", 3, "latency"), ("1us", "-1us", 3, "-1us"),
                ("1us", "", 3, "no value"), ("1us", "1k: 1us, 8: 2us", 3, "ascend"),
                ("1GB/s", "1gb/s", 4, "bits or bytes"),
                ("1GB/s", "1GB/S", 4, "bits or bytes"), ("1GB/s", "0GB/s", 4, "too low"),
                ("1GB/s", "1GB", 4, "not a bandwidth"),
                ("send-overhead", "sned-overhead", 5, "use one of latency"), ("send-overhead", "latency", 5, "line 3"),
                ("send-overhead =", "send-overhead", 5, "key = value"), ("[between]", "[outside]", 10, "between"),
                ("[between]", "[between", 10, "section"), ("bandwidth = 4Gb/s", "", 11, "no bandwidth"),
                ("[between]", "[collectives]\nscan = ring", 11, "recursive-doubling"),
                ("[between]", "[profile]\nbase = ethernet", 11, "before")]:
            with self.subTest(new):
                self.assertRegex(self.refused(profile=PROFILE.replace(old, new, 1)), f"net.ini:{line}: .*{cause}")
        self.assertIn("UTF-8", self.refused(profile=PROFILE.encode("utf-16")))
        self.assertIn("at most", self.refused(profile="#" * (5 << 20)))
        self.assertIn("[inside] or [between]", self.refused(profile=""))
        self.assertFalse((self.folder / "estimate").exists())

    def test_shipped_profiles_are_found_by_name(self):
        listed = dict(line.split()[:2] for line in self.tool("pet", "--list-profiles").stdout.splitlines())
        names = ["shared-memory", "ib-ndr.ini", "ib-hdr", "IB-EDR", "ethernet-100g", "ethernet", "ethernet-1g"]
        times = [self.time("-t", name, "--target-ppn=1", profile=None) for name in names]
        self.assertEqual(times, sorted(set(times)))
        self.assertEqual(times[1], 4 * (500 + 1100 + 1000 * 8 // 400))
        self.assertEqual((listed["omni-path"], len(listed)), ("nominal", 8))
        self.assertIn("--target-ppn", self.pet("-t", "omni-path", profile=None).stdout)
        self.assertRegex(self.refused("-t", "ib-xdr", profile=None), "ib-xdr: no such file.*ib-ndr")

    def test_bad_options(self):
        for arguments, cause in [(["--ideal"], "give one"), (["--target-ppn=0"], "--target-ppn"),
                                 (["-e", "65,536"], "one size or two"),
                                 (["--add-latency=10"], "--add-latency"), (["--CPI-scale=0"], "factor"),
                                 (["--target-cpu-freq=3"], "3.2GHz"), (["--sweep=size"], "bandwidth"),
                                 (["-o", "out"], "its own input"), (["-i", "other"], "other"),
                                 (["-g", "x"], "second run"), (["out", "ib-ndr"], "unexpected argument 'ib-ndr'"),
                                 (["-o", "net.ini"], "net.ini"), (["--measure", "x"], "no other option")]:
            with self.subTest(arguments):
                self.assertIn(cause, self.refused(*arguments))

    def test_an_absurd_estimate_is_refused(self):
        self.match(ping_pong(1 << 50, 2))
        self.assertIn("11 days", self.refused(profile=PROFILE.replace("1GB/s", "1kB/s")))

    def test_an_extract_is_refused(self):
        with h5py.File(self.folder / OUTPUT, "r+") as file:
            file.attrs.create("extract", b"ranks 0", dtype="S8")
        self.assertIn("extract", self.refused())


class DamageTest(EstimatorCase):
    def test_a_changed_value_never_crashes_or_hangs(self):
        self.write(random_run(1, 5, 150, ("polls", "regions", "lost", "nodes")))
        self.tool("mat", "-m")
        tables = "ranks events messages collectives polls spans neighbours unmatched sites communicators".split()
        statuses = set()
        for seed in seeds(20, 600):
            rng = random.Random(seed)
            shutil.copy(self.folder / OUTPUT, self.folder / "changed.trace.h5")
            with h5py.File(self.folder / "changed.trace.h5", "r+") as file:
                name, column = rng.choice([(item.name, item) for table in tables for item in file[table].values()
                                           if item.dtype.kind == "i" and len(item)])
                row = rng.randrange(len(column))
                most = 2**(8 * column.dtype.itemsize - 1) - 1
                column[row] = rng.choice([-1, -2, 0, 1, int(column[row]) + 1, min(most, 2**31 - 1), most // 8])
            with self.subTest(seed=seed, column=name):
                result = self.pet("changed.trace.h5", *rng.choice([["-a"], ["--ideal"], ["-t", "ethernet"]]),
                                  profile=None, check=False, timeout=30)
                self.assertIn(result.returncode, (0, 1), result.stderr)
                self.assertEqual(result.stderr.startswith("pet: "), result.returncode == 1, result.stderr)
                statuses.add(result.returncode)
        self.assertEqual(statuses, {0, 1})
