"""The gpu layer: OpenCL on PoCL, in a program that uses every layer, and Level Zero with a stand-in driver."""
import re

import harness
from harness import rows
from layer_support import events, layer, needs, statistics

STEPS, FIELD = 4, 4 << 20
SLACK = 100_000  # ns, for tying the device's clock to the host's


def lanes(tables, all_events, rank):
    """{name of the queue: its events}"""
    return {tables["functions"]["name"][lane["function"]]:
            [event for event in all_events if (event["rank"], event["thread"]) == (rank, lane["thread"])]
            for lane in rows(tables["device_lanes"]) if lane["rank"] == rank}


def named(all_events, rank, name):
    return [event for event in all_events if (event["rank"], event["name"]) == (rank, name)]


@needs(layer("gpu"))
class Gpu(harness.Case):
    def assert_between(self, commands, firsts, lasts):
        self.assertEqual(len(commands), len(firsts))
        for command, first, last in zip(commands, firsts, lasts):
            self.assertGreaterEqual(command["start"], first["start"] - SLACK)
            self.assertLessEqual(command["end"], last["end"] + SLACK)

    @needs(harness.app("layer_hybrid"))
    def test_hybrid_program(self):
        env = {"POCL_CACHE_DIR": harness.BUILD / "tests/pocl-cache", "KMP_BLOCKTIME": "0"}
        plain = self.command(*harness.mpiexec(1), harness.app("layer_hybrid"), env=env).stdout
        result = self.trace("layer_hybrid", flags=["--layers", "all"], env=env)
        self.assertNotIn("saw nothing", result.stderr)
        self.assertEqual(re.findall("properties.*", result.stdout), re.findall("properties.*", plain) * 2)
        tables = self.matched()
        all_events = events(tables)
        self.assertEqual((len(tables["messages"]["bytes"]), len(tables["transfers"]["bytes"])), (2 * STEPS, 2 * STEPS))
        for rank in range(2):
            expected = {"omp parallel": 2 * STEPS, "omp loop": 2 * STEPS, **dict.fromkeys(
                ["relax", "copy to host", "copy to device", "clEnqueueNDRangeKernel", "clFinish", "MPI_Allreduce"],
                STEPS), "clGetEventProfilingInfo": 2 * STEPS + 1, "clReleaseEvent": 2 * STEPS - 1}
            counts = statistics(tables, rank)
            self.assertEqual({name: counts[name] for name in expected}, expected)
            self.assertEqual(statistics(tables, rank, "bytes")["copy to host"], STEPS * FIELD)
            self.assertCountEqual([[(event["name"], event["bytes"]) for event in lane]
                                   for lane in lanes(tables, all_events, rank).values()],
                                  [[("relax", None)] * STEPS,
                                   [("copy to device", FIELD), ("copy to host", FIELD)] * STEPS])
            self.assert_between(*(named(all_events, rank, name)
                                  for name in ("relax", "clEnqueueNDRangeKernel", "clFinish")))
            reads, calls = named(all_events, rank, "copy to host"), named(all_events, rank, "clEnqueueReadBuffer")
            self.assert_between(reads, calls, calls)
            self.assertEqual(reads[0]["line"], calls[0]["line"])
            for event, own in zip(reads, re.findall(rf"read {rank} (\d+)", result.stdout), strict=True):
                self.assertAlmostEqual(event["duration"], int(own), delta=2000 + int(own) / 500)

    @needs(harness.app("layer_opencl"))
    def test_opencl_commands(self):
        self.trace("layer_opencl", ranks=1, flags=["--layers", "gpu"])
        tables = self.matched()
        commands = [event for event in events(tables) if event["thread"] in tables["device_lanes"]["thread"]]
        self.assertCountEqual([(event["name"], event["bytes"]) for event in commands], [
            ("fill", 512), ("copy on device", 100), ("copy to host", 48), ("map", 300), ("unmap", None),
            ("copy to device", 96), ("fill", 16), ("fill", 32)] + [("fill", 64)] * 50)
        self.assertLessEqual(len(tables["device_lanes"]["thread"]), 4)

    @needs(harness.app("layer_level_zero"))
    def test_level_zero(self):
        self.trace("layer_level_zero", ranks=1, flags=["--layers", "gpu"],
                   env={"ZE_ENABLE_ALT_DRIVERS": harness.preload("ze_driver")})
        tables = self.matched()
        all_events = events(tables)
        self.assertEqual({name: [(event["name"], event["bytes"]) for event in lane]
                          for name, lane in lanes(tables, all_events, 0).items()},
                         {"Level Zero queue 0 (stand-in)": [("copy", 3000), ("queued", None)] * 3,
                          "Level Zero queue 1 (stand-in)": [("at_once", None), ("at_once", None), ("copy", 500)]})
        for name, calls in (("queued", named(all_events, 0, "zeCommandQueueExecuteCommandLists")),
                            ("at_once", named(all_events, 0, "zeCommandListAppendLaunchKernel")[1:])):
            self.assert_between(named(all_events, 0, name), calls, calls)
            self.assertTrue(all(event["duration"] >= 4_990_000 for event in named(all_events, 0, name)))
        counts = statistics(tables, 0)
        self.assertEqual([counts[name] for name in ("zeInit", "zeEventCreate", "zeEventQueryStatus")], [1, 1, 4])

    def test_says_why_it_saw_nothing(self):
        result = self.trace("layer_traffic", flavour=harness.FLAVOURS[0], flags=["--layers", "gpu"])
        self.assertIn("the gpu layer saw nothing", result.stderr)
