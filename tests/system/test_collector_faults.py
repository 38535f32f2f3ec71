"""Runs that are killed, and disks that fail."""
import collections
import random
import signal
import struct
import subprocess
import time
from pathlib import Path

import harness
import traced
from harness import each_flavour, long_test, preload


class Endings(traced.Case):
    def end(self, *words, **options):
        self.assertNotEqual(self.run_scenario("ending", *words, check=False, **options).returncode, 0)

    def check_trace(self, *arguments, ranks=(0, 1)):
        trace = self.read(*arguments, "-o", "out")
        self.assertEqual([trace.counts(rank)["Send"] for rank in ranks], [5000] * len(ranks))
        self.assertEqual(list(trace.tables["ranks"]["complete"]), [0, 0])
        if 1 in ranks:
            self.assertEqual((trace.calls(1)[-1], trace.messages("tag")), ("Recv", [(1,), (1,)]))
        return trace

    @each_flavour
    def test_every_completed_call_and_the_open_one_are_kept(self, flavour):
        for how in (int(signal.SIGKILL), int(signal.SIGTERM), int(signal.SIGSEGV), "abort", "exit"):
            with self.subTest(how):
                self.new_folder()
                self.end(how, flavour=flavour)
                self.assertEqual(self.check_trace().calls()[-1], "Abort" if how == "abort" else "Sendrecv_replace")

    def test_the_call_that_each_thread_was_inside(self):
        self.run_scenario("stuck_threads", ranks=1, check=False)
        trace = self.read()
        self.assertEqual(sorted((event["thread"], event["name"]) for event in trace.events() if event["thread"]),
                         [(thread, name) for thread in range(1, 9) for name in ("Probe", "Send")])

    def test_the_latest_communicators_are_kept(self):
        self.run_scenario("many_communicators", 2502, ranks=1, check=False)
        trace = self.read()
        self.assertEqual(len(trace.rows("communicators")), 2503)
        self.assertEqual(len(set(trace.messages("comm"))), 6)

    def test_recovery_gives_rank_files_with_the_same_calls(self):
        self.end("abort")
        before = self.check_trace().rows("events")
        self.tool("mat", "--recover")
        self.assertEqual(self.files(), ["tractor_t.0.h5", "tractor_t.1.h5"])
        self.assertEqual(self.check_trace().rows("events"), before)

    def test_recovery_of_statistics(self):
        self.end(int(signal.SIGKILL), flags=["--write-trace=0"])
        self.tool("mat", "--recover")
        self.assertEqual((self.folder / "tractor_t.summary.csv").read_text().count('"MPI_Send",5000,'), 2)

    def test_events_kept_in_memory_are_lost_but_the_trace_opens(self):
        self.end("abort", flags=["--use-realtime-dump=0"])
        self.assertEqual(list(self.read().tables["ranks"]["complete"]), [0, 0])

    def mappings(self, folder):
        """The node-local files of which the folder has copies. The test's end removes them."""
        paths = [Path("/dev/shm", path.name) for path in (self.folder / folder).glob("*.live")]
        for path in paths:
            self.addCleanup(path.unlink, missing_ok=True)
        return paths

    def check_loss_of_node(self, folder, ranks):
        """The folder only claims to be of its kind. Removing the mappings stands in for wiping the node."""
        mappings = self.mappings(folder)
        self.assertEqual(len(mappings), 2)
        self.check_trace("-w", folder)
        for path in mappings:
            path.unlink()
        self.check_trace("-w", folder, ranks=ranks)

    def test_a_network_folder_gets_a_last_copy(self):
        """So does a copy-on-write one, where a store to a mapped file on a full disk would be SIGBUS."""
        for how, folder in [(int(signal.SIGTERM), "network"), ("abort", "network"), ("abort", "btrfs")]:
            with self.subTest(how=how, folder=folder):
                self.new_folder()
                self.end(how, flags=["-o", folder], preloads=[preload("network")])
                self.check_loss_of_node(folder, ranks=(0,))

    def test_a_network_folder_gets_copies_while_the_ranks_run(self):
        job = harness.start([*harness.mpiexec(2, preloads=[preload("network")]), harness.tool("tractor"), "-o",
                             "network", harness.app("scenarios"), "ending", int(signal.SIGKILL), "paused"], self.folder)
        paused, deadline = self.folder / "paused", time.monotonic() + harness.TIMEOUT
        while job.poll() is None and time.monotonic() < deadline and not (paused.exists() and all(
                path.read_bytes() == (self.folder / "network" / path.name).read_bytes()
                for path in self.mappings("network"))):
            time.sleep(0.05)
        paused.unlink(missing_ok=True)
        harness.finish(job, check=False)
        self.check_loss_of_node("network", ranks=(0, 1))
        for path in self.folder.glob("network/*.live"):  # as if the kill had cut them short
            path.unlink()
        self.assertGreater(self.read("-w", "network", "-o", "out").counts()["Send"], 2500)

    def test_a_finished_run_leaves_no_mapping_behind(self):
        (self.folder / "local").mkdir()
        self.run_scenario("datatypes", flags=["--tmp-dir=local"])
        self.assertEqual((self.files(), self.files("local")), (["tractor_t.0.h5", "tractor_t.1.h5"], []))
        self.end("abort", flags=["--tmp-dir=local"])
        self.assertEqual(len(self.files("local")), 2)


class Kills(traced.Case):
    def kill(self, seed):
        """Returns what rank 0 left, which shows when it died."""
        chance = random.Random(seed)
        phase, powers = [("running", (2, 4.7)), ("writing", (1, 3.7)), ("finalizing", (2, 4.7))][seed % 3]
        self.new_folder()
        self.run_scenario("killed", phase, int(10 ** chance.uniform(*powers)),
                          flavour=harness.FLAVOURS[seed % len(harness.FLAVOURS)], check=False)
        trace = self.read()
        for rank in range(2):
            (done,) = struct.unpack("q", (self.folder / f"progress.{rank}").read_bytes())
            self.assertIn(trace.counts(rank)["Sendrecv"], (done, done + 1))
            messages = trace.tables.get("messages", {"sender": [], "tag": []})
            tags = [tag for sender, tag in zip(messages["sender"], messages["tag"]) if sender == rank]
            expected = [call % 30000 for call in range(0, done, 4)]
            self.assertTrue(tags[:len(expected)] == expected, f"rank {rank} lacks messages")
        return phase, *sorted({name.split(".")[-1] for name in self.files() if name.startswith("tractor_t.0.")})

    def kill_at(self, seeds):
        left = collections.Counter()
        for seed in seeds:
            with self.subTest(seed=seed):
                left[self.kill(seed)] += 1
        return left

    def test_a_few_random_moments(self):
        self.kill_at(range(6))

    @long_test
    def test_200_random_moments(self):
        left = self.kill_at(range(100, 300))
        print(dict(left))
        self.assertTrue(any("tmp" in kinds for kinds in left), "no kill fell within the final write")


class Disks(traced.Case):
    def on_small_disk(self, options, *words):
        """Runs the workload with its trace on a tmpfs of its own, and copies out what is left."""
        if subprocess.run(["unshare", "-rm", "mount", "-t", "tmpfs", "none", self.folder],
                          capture_output=True).returncode:
            self.skipTest("a private mount is not allowed here")
        script = f'mkdir disk && mount -t tmpfs -o {options} none disk && "$@" && cp -r disk/. .'
        self.result = self.command("unshare", "-rm", "sh", "-c", script, "sh", *harness.mpiexec(2),
                                   harness.tool("tractor"), "-o", "disk", harness.app("workload"), *words)
        self.assertIn("ns_per_call", self.result.stdout)

    def check_one_warning(self, cause):
        self.assertEqual(len(self.said()), 1, self.said())
        self.assertIn(cause, self.said()[0])

    def test_a_disk_that_fills_during_the_run(self):
        self.on_small_disk("size=2m", "null", 5e6)
        self.check_one_warning("No space left on device")
        trace = self.read()
        self.assertEqual(list(trace.tables["ranks"]["complete"]), [0, 0])
        self.assertGreater(trace.counts(0)["Send"] + trace.counts(1)["Send"], 50000)

    def test_a_disk_with_no_room_for_the_final_write(self):
        self.on_small_disk("nr_inodes=5", "null", 1e4)
        self.assertIn("No space left on device", self.result.stderr)
        self.assertEqual(self.read().counts()["Send"], 10000)

    def test_a_disk_that_is_full_from_the_start(self):
        self.on_small_disk("size=4k", "null", 1e4)
        self.check_one_warning("No space left on device")
        self.assertEqual(self.files(), [])

    def test_a_read_only_disk(self):
        self.on_small_disk("ro", "null", 1e4)
        self.check_one_warning("Read-only file system")

    def test_a_folder_that_is_a_file(self):
        (self.folder / "file").touch()
        self.run_scenario("communicators", ranks=4, flags=["-o", "file"])
        self.check_one_warning("Not a directory")

    def test_a_limit_on_file_size_raises_no_signal(self):
        self.result = self.command(*harness.mpiexec(1), "prlimit", "--fsize=40000000", harness.tool("tractor"),
                                   harness.app("workload"), "irregular", 8e6)
        self.check_one_warning("File too large")
