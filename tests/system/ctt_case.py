"""What the tests of ctt, the report and the finding of runs share."""
import csv
import glob
import io
import json
import os
import signal
import time

import harness
import synthetic

FLAVOUR = next(iter(harness.FLAVOURS), None)
STATISTICS_ONLY = "--write-trace=0"


def planted(size=4, scale=1, **more):
    """Rank r computes 1000 (r + 1) ns before each of 3 barriers of 100 (r + 1) scale ns, and sends twice."""
    run = synthetic.Run(size, **more)
    for rank in range(size):
        for _ in range(3):
            start = run.end_of(rank) + 1000 * (rank + 1)
            run.call(rank, "MPI_Barrier", start, start + 100 * (rank + 1) * scale)
        for site, duration in [(1, 7), (2, 50 + rank)]:
            start = run.end_of(rank)
            run.call(rank, "MPI_Send", start, start + duration, site=site,
                     blocks=[synthetic.send(run.world, (rank + 1) % size, size=64 * site)])
    run.finalize()
    return run


def line_of(source, text):
    lines = (harness.SOURCE / "tests/apps" / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def has_open_files(process):
    """A killed process keeps its locks until its last thread has ended."""
    return bool(glob.glob(f"/proc/{process}/task/*/fd/*"))


class CttCase(harness.Case):
    def write(self, run, folder=".", **options):
        (self.folder / folder).mkdir(exist_ok=True)
        run.write(harness.tool("synth"), self.folder / folder, **options)

    def ctt(self, *arguments, **options):
        """The rows of --csv, with numbers as numbers. `self.notes` is what went to stderr."""
        result = self.tool("ctt", "--csv", *arguments, **options)
        self.notes = result.stderr
        return [{key: int(value) if value.lstrip("-").isdigit() else value for key, value in row.items()}
                for row in csv.DictReader(io.StringIO(result.stdout))]

    def columns(self, names, *arguments, **options):
        return [tuple(row[name] for name in names.split()) for row in self.ctt(*arguments, **options)]

    def reports(self, *arguments):
        """Runs mat, and returns the report's text, with its lines joined, and its JSON."""
        self.screen = self.tool("mat", *arguments).stdout
        return " ".join(self.screen.split()), json.loads(self.tool("mat", "--report", "--json").stdout)

    def refused(self, name, *arguments, saying):
        result = self.tool(name, *arguments, check=False)
        self.assertEqual((result.returncode, result.stdout), (1, ""), result.stderr)
        self.assertRegex(result.stderr, saying)

    def wait_until(self, condition, what):
        deadline = time.monotonic() + harness.TIMEOUT
        while not condition():
            self.assertLess(time.monotonic(), deadline, f"gave up waiting until {what}")
            time.sleep(0.02)

    def start_stuck(self, ranks, *flags):
        """Starts apps/stuck.c and waits until it is stuck. Returns a function that kills its ranks."""
        program = harness.app("stuck", FLAVOUR)
        job = harness.start([*harness.mpiexec(ranks, FLAVOUR), harness.tool("tractor"), *flags, program], self.folder)
        marks = [self.folder / f"stuck.{rank}" for rank in range(ranks)]

        def processes():
            return [int(mark.read_text()) for mark in marks if mark.exists() and mark.stat().st_size]

        def kill():
            if job.poll() is not None:
                return
            os.kill([*processes(), job.pid][0], signal.SIGKILL)  # the launcher ends the others
            harness.finish(job, check=False)
            self.wait_until(lambda: not any(map(has_open_files, processes())), "the ranks have ended")

        def receives():
            return self.tool("ctt", "--csv", "--calls", "-f", "recv", check=False).stdout.count("MPI_Recv")

        self.addCleanup(kill)
        self.wait_until(lambda: len(processes()) == ranks or job.poll() is not None, "the barriers are over")
        self.assertIsNone(job.poll(), "the job has ended")
        if STATISTICS_ONLY not in flags:
            self.wait_until(lambda: receives() == ranks, "each rank is in its receive")
        return kill
