"""What the tests of tconv share."""
import shlex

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

    def assert_survives_a_full_disk(self, name, rooms, earlier, later):
        """Runs tconv with the `earlier` options, and then with the `later` ones and each of `rooms` KiB free."""
        tconv = shlex.quote(str(harness.tool("tconv")))
        result = self.on_a_small_disk(f"""
            contents() {{ find small | sort; find small -type f | sort | xargs cksum; }}
            {tconv} {shlex.join(earlier)} -o small >/dev/null
            contents >before
            used=$(df -k --output=used small | tail -n 1)
            for room in {" ".join(map(str, rooms))}; do
                resize $((used + room))
                {tconv} {shlex.join(later)} -o small 2>&1 || echo "status $?"
                contents | diff before -
            done""", env=LEAKS_ALLOWED)
        self.assertRegex(result, rf"\A(tconv: small(/{name})?: .*No space left.*\nstatus 1\n){{{len(rooms)}}}\Z")
        self.assertNotIn(".tconv", result)
