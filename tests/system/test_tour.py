"""Runs the commands of docs/tour.md, and checks what the text says of each step."""
import re
import shlex
import unittest

import harness
from harness import BUILD, SOURCE

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}
TIME = r"([\d.]+) (ns|us|ms|s)\b"
ATTEMPTS = 5


def seconds(pattern, text):
    number, unit = re.search(pattern.replace("TIME", TIME), text).groups()[-2:]
    return float(number) * SECONDS[unit]


def estimated(text):
    return seconds("Wall time +TIME +TIME", text)


def is_as_planned(tables):
    """Whether rank 1's extra work outweighs the times that a busy machine stopped either rank."""
    first, second = tables["ranks"]["useful_time"]
    return second > 1.5 * first and second - first > 0.2 * tables["events"]["wait"].sum()


@unittest.skipUnless(harness.tool("pmat").exists(), "needs pmat")
class Tour(harness.Case):
    def use_the_mpi_of_the_build(self):
        launcher = harness.mpiexec(2, harness.PMAT_FLAVOUR)
        compiler = re.sub(r"mpiexec([^/]*)$", r"mpicc\1", str(launcher[0]))
        (self.folder / "bin").mkdir()
        (self.folder / "tests").symlink_to(SOURCE / "tests")
        for name, script in [("mpicc", f'exec {shlex.quote(compiler)} "$@"'),
                             ("mpiexec", f'[ "$1 $2" = "-n 2" ]; shift 2; exec {shlex.join(map(str, launcher))} "$@"')]:
            (self.folder / "bin" / name).write_text(f"#!/bin/sh -e\n{script}\n")
            (self.folder / "bin" / name).chmod(0o755)
        return {"PATH": f"{self.folder}/bin:{BUILD}/bin:{harness.environment()['PATH']}", "TIMEFORMAT": "real %R s",
                "LC_ALL": "C.UTF-8", "LSAN_OPTIONS": "detect_leaks=0"}

    def test_the_commands(self):
        env = self.use_the_mpi_of_the_build()
        blocks = re.findall(r"^```sh\n(.*?)^```", (SOURCE / "docs/tour.md").read_text(), re.M | re.S)

        def run(blocks):
            return [self.command("bash", "-ec", f"exec 2>&1\n{block}", env=env).stdout for block in blocks]

        plain, = run(blocks[:1])
        for _ in range(ATTEMPTS):
            traced, report = run(blocks[1:3])
            tables = harness.read_tables(self.folder / "out/tractor_t.trace.h5")
            if is_as_planned(tables):
                break
        fitted, measured, network, faster = run(blocks[3:])

        residual = re.search("stencil: residual.*", plain)[0]
        self.assertIn(residual, traced)
        run_time = seconds("2 ranks on 1 node, TIME", report)
        self.assertLess(run_time, 1.01 * seconds("real TIME", traced))
        self.assertRegex(" ".join(report.split()),  # on a busy machine the call itself may cost more, and come first
                         r"MPI_Allreduce \(stencil\.c:60\)( itself[^%]*% waits there)?, because rank 1 computes")
        self.assertIn("2,000 matched, none unmatched", report)
        self.assertEqual(seconds("Calibration: measured TIME", fitted), run_time)
        self.assertAlmostEqual(estimated(fitted) / run_time, 1, delta=0.2)
        self.assertIn("Target: here.ini (measured)", measured)
        self.assertGreater(estimated(measured), 0.99 * tables["ranks"]["useful_time"].max() / 1e9)
        ethernet, infiniband = map(estimated, network.split("Target:")[1:])
        self.assertGreater(ethernet, infiniband)
        self.assertLess(estimated(faster), 0.8 * infiniband)
