"""Bad input and bad surroundings: mat and pmat name the cause, never crash or hang, and spare earlier output."""
import random
import shlex
import shutil
import subprocess
from pathlib import Path

import h5py

import harness
import synthetic as s
from analysis_case import OUTPUT, AnalysisCase, needs_pmat, pick, seeds
from random_runs import FEATURES, random_run

WILD = [0, 1, 2, 3, 7, 1000, 2**15, 2**31 - 1, 2**31, 2**32 - 1, 2**32 - 2, 2**32 - 3, 2**40, 2**54, 2**62, 2**63,
        2**64 - 1]


class FaultTest(AnalysisCase):
    def setUp(self):
        super().setUp()
        self.shape("halo", 4, 2000)
        self.victim = self.folder / "tractor_t.2.h5"

    def launchers(self):
        yield [harness.tool("mat")]
        if harness.tool("pmat").exists():
            yield [*harness.mpiexec(3, harness.PMAT_FLAVOUR), harness.tool("pmat")]

    def assert_refused(self, *words, arguments=()):
        for launcher in self.launchers():
            done = self.command(*launcher, *arguments, check=False, timeout=60,
                                env={"LSAN_OPTIONS": f"detect_leaks={int(len(launcher) == 1)}"})
            self.assertIn(done.returncode, (1, 2), done.stderr)
            self.assertLessEqual(len(done.stderr.splitlines()), 3, done.stderr)
            for word in words:
                self.assertRegex(done.stderr, word)

    def assert_refused_and_output_spared(self, damage, *words):
        self.tool("mat")
        earlier = (self.folder / OUTPUT).read_bytes()
        damage()
        self.assert_refused(*words)
        self.assertEqual([path.read_bytes() for path in (self.folder / "out").iterdir()], [earlier])

    def test_no_trace(self):
        self.assert_refused("other", arguments=["-i", "other"])
        self.assert_refused("nowhere", arguments=["-w", "nowhere"])
        self.assertFalse((self.folder / "out").exists())

    def test_truncated_file(self):
        self.assert_refused_and_output_spared(lambda: self.victim.write_bytes(self.victim.read_bytes()[:-300]),
                                              self.victim.name, "truncated")

    def test_foreign_file(self):
        self.assert_refused_and_output_spared(lambda: h5py.File(self.victim, "w").close(), self.victim.name)
        self.victim.write_text("time,rank\n")
        self.assert_refused(self.victim.name)

    def test_damage_that_shows_only_in_the_records(self):
        def damage():
            with h5py.File(self.victim, "r+") as file:
                records = file["records"][:]
                records["signature"][-5] = 10**6
                file["records"][:] = records
        self.assert_refused_and_output_spared(damage, self.victim.name, "damaged")

    def test_later_format(self):
        with h5py.File(self.victim, "r+") as file:
            header = file["header"][:]
            header["format_version"] = file.attrs["format_version"] = 2
            file["header"][:] = header
        self.assert_refused(self.victim.name, "newer")

    def test_output_that_cannot_be_made(self):
        (self.folder / "file").touch()
        self.assert_refused("file", arguments=["-o", "file/out"])

    def test_bad_options(self):
        self.assert_refused("--memory", arguments=["--memory", "lots"])
        self.assert_refused("unexpected argument 'b'", arguments=["b"])
        self.assert_refused("unexpected argument 'b'", arguments=["--report", "a", "b"])
        self.assert_refused("run", arguments=["--run", "5"])

    def on_a_disk_of(self, pages, command):
        """Returns the status, the pages in use afterwards, the files left, and the messages."""
        status, used, *left = self.on_a_small_disk(
            f"resize {4 * pages}; status=0; {shlex.join(map(str, command))} -o small >out 2>err || status=$?; "
            "echo $status; du -sk small | cut -f1; ls small", env={"LSAN_OPTIONS": "detect_leaks=0"}).split()
        return int(status), int(used) // 4, left, (self.folder / "err").read_text()

    def test_full_disk(self):
        self.shape("halo", 4, 20_000)
        for command in [[*launcher, *more] for launcher in self.launchers() for more in ([], ["-z"])]:
            status, used, *_ = self.on_a_disk_of(10_000, command)
            self.assertEqual(status, 0)
            # The last pages are HDF5's own tables, which it writes on closing the file.
            for pages in [1, 16, used // 2, *range(used - (40 if harness.LONG else 1), used)]:
                with self.subTest(command=command, pages=pages):
                    *outcome, messages = self.on_a_disk_of(pages, command)
                    self.assertEqual(outcome, [1, 0, []], messages)
                    self.assertRegex(messages, "(?m)^p?mat: small/.*(No space left|full disk)")
                    self.assertEqual(messages.count("mat: "), 1, messages)

    @needs_pmat
    def test_the_launcher_of_another_mpi(self):
        for flavour in set(harness.FLAVOURS) - {harness.PMAT_FLAVOUR}:
            done = self.command(*harness.mpiexec(2, flavour), harness.tool("pmat"), check=False, timeout=30,
                                env={"LSAN_OPTIONS": "detect_leaks=0"})
            self.assertNotEqual(done.returncode, 0)
            self.assertRegex(done.stderr, "pmat: .*(launcher|mpiexec)")
            self.assertFalse((self.folder / OUTPUT).exists())

    @needs_pmat
    def test_a_missing_rank_is_named_and_the_rest_analysed(self):
        whole = self.matched()
        self.victim.unlink()
        done = self.tool("mat")
        self.assertRegex(done.stdout + done.stderr, "(?i)missing|no file")
        tables = harness.read_tables(self.folder / OUTPUT)
        self.assert_sound(tables)
        self.assertEqual((tables["attrs"]["missing_ranks"], tables["ranks"]["node"][2]), (1, -1))
        columns = "sender receiver tag start end"
        self.assertEqual(pick(tables["messages"], columns),
                         [row for row in pick(whole["messages"], columns) if 2 not in row[:2]])
        self.assertEqual(set(pick(tables["unmatched"], "reason peer")), {("untraced", 2)})
        self.assert_same_tables(tables, self.parallel_matched(4))

    def test_two_runs_in_one_folder(self):
        later = s.Run(2, job=7)
        later.finalize()
        self.write(later)
        self.assertEqual(len(self.matched()["ranks"]["node"]) + len(self.matched("--run", 1)["ranks"]["node"]), 6)


class FuzzTest(AnalysisCase):
    """Seeded. Worth most in a build with PEAT_SANITIZE."""

    def assert_survives(self, seed):
        limit = [] if harness.SANITIZED else ["prlimit", f"--as={2 * 2**30}"]
        with self.subTest(seed=seed):
            done = self.command(*limit, harness.tool("mat"), check=False, timeout=20)
            self.assertIn(done.returncode, (0, 1), done.stderr)
            self.assertNotRegex(done.stderr, "CRITICAL|HDF5-DIAG|no memory")
            if done.returncode:
                self.assertRegex(done.stderr, r"mat: .*tractor_t\.")
            mode = [[], ["--calls", "-r", "fs"], ["--diff", ".", "."]][seed % 3]
            done = self.command(*limit, harness.tool("ctt"), *mode, check=False, timeout=20,
                                env={"LSAN_OPTIONS": "detect_leaks=0"})  # HDF5 leaks when it cannot open a file
            self.assertIn(done.returncode, (0, 1), done.stderr)
            self.assertNotRegex(done.stderr, "CRITICAL|HDF5-DIAG|no memory")

    def mutate(self, lines, rng):
        index = rng.randrange(len(lines))
        if rng.random() < 0.3:
            index = rng.choice([i for i, line in enumerate(lines) if line.startswith(("header", "comm", "neigh"))])
        words = lines[index].split("\t")
        if words[0] in ("event", "part") and rng.random() < 0.3:
            lines[index] = rng.choice([line for line in lines if line.startswith(("event", "part"))] + [""] * 100)
        elif words[0] not in ("file", ""):
            place = rng.randrange(1, len(words))
            name, equals, old = words[place].rpartition("=")
            flipped = int(old) ^ 1 << rng.randrange(14) if old.isdigit() else 0
            words[place] = name + equals + str(rng.choice([rng.choice(WILD), rng.randrange(24), flipped]))
            lines[index] = "\t".join(words)

    def test_well_formed_files_with_wild_contents(self):
        for seed in seeds(40, 3000):
            rng = random.Random(seed)
            run = random_run(seed, 3, 40, rng.sample(FEATURES, 2))
            run.hosts = ["a", "b", "b"]
            run.clocks = {"b": s.Clock(10**9, 50)} if seed % 2 else {}
            self.new_folder()
            lines = run.script(self.folder)
            for _ in range(rng.choice([1, 3, 10])):
                self.mutate(lines, rng)
            try:
                s.run_script(harness.tool("synth"), lines)
            except subprocess.CalledProcessError:
                continue  # the writer itself refuses it
            self.assert_survives(seed)

    def test_tables_of_other_lengths(self):
        for seed in seeds(10, 200):
            rng = random.Random(seed)
            self.new_folder()
            self.write(random_run(seed, 3, 40))
            with h5py.File(self.folder / "tractor_t.1.h5", "r+") as file:
                name = rng.choice(sorted(file))
                old = file.pop(name)[:]
                length = rng.choice([0, len(old) - 1, len(old) + 1, 2**40])
                new = file.create_dataset(name, (length,), old.dtype, chunks=(len(old),), maxshape=(None,))
                new[:min(length, len(old))] = old[:length]
            self.assert_survives(seed)

    def damage_bytes(self, count):
        source = self.folder
        for seed in count:
            rng = random.Random(seed)
            self.new_folder()
            victim = rng.choice([Path(shutil.copy(path, self.folder)) for path in sorted(source.glob("tractor_t.*"))])
            data = bytearray(victim.read_bytes())
            used = [i for i, byte in enumerate(data) if byte]
            for _ in range(rng.choice([1, 2, 8])):
                data[min(len(data) - 1, rng.choice(used) + rng.randrange(4))] = rng.choice([0, 255, rng.randrange(256)])
            victim.write_bytes(data[:rng.randrange(len(data))] if rng.random() < 0.1 else data)
            self.assert_survives(seed)

    def test_damaged_rank_files(self):
        self.write(random_run(0, 2, 100))
        self.damage_bytes(seeds(15, 1000))

    def test_damaged_journals(self):
        self.trace("planted", "lose", "deadlock", ranks=4, flavour=harness.FLAVOURS[0], check=False)
        self.damage_bytes(seeds(25, 2000))
