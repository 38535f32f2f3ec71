"""What the tests of tconv share."""
import harness
import random_runs
from harness import rows

MATCHED = "out/tractor_t.trace.h5"
LEAKS_ALLOWED = {"LSAN_OPTIONS": "detect_leaks=0"}  # OTF2 and HDF5 do not clean up after a failure
AWKWARD = '=a,"b"\\ <é>\n\t;'


def event_keys(tables):
    """Each event in words that do not depend on row numbers, and then None for row -1."""
    names = tables["functions"]["name"]
    return [(event["rank"], event["start"], event["duration"], names[event["function"]])
            for event in rows(tables["events"])] + [None]


def described(tables, table, columns):
    keys = event_keys(tables)
    return sorted((tuple(keys[row[name]] if name.endswith("event") else row[name] for name in columns.split())
                   for row in rows(tables[table])), key=repr)


class ConvertCase(harness.Case):
    maxDiff = 2000

    def synthetic(self, run, *options):
        run.write(harness.tool("synth"), self.folder)
        return self.matched(*options)

    def random(self, seed, features=("threads", "polls", "regions", "flushes"), size=5, steps=300):
        run = random_runs.random_run(seed, size, steps, features)
        return run, self.synthetic(run)

    def tconv(self, *arguments, **options):
        return self.tool("tconv", *arguments, **options)

    def assert_refused(self, cause, *arguments):
        result = self.tconv(*arguments, check=False, env=LEAKS_ALLOWED)
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn(cause, result.stderr)
        self.assertEqual(list(self.folder.rglob(".tconv-*")), [])
