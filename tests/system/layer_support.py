"""What the tests of the optional layers share."""
import collections
import unittest

import harness
from harness import rows


def needs(*paths):
    return unittest.skipUnless(all(path.exists() for path in paths), "this part was not built")


def layer(name):
    return harness.BUILD / f"lib/peat/libtractor.layer-{name}.so"


def events(tables):
    """The events with their row, name, layer, line, end, size and enclosing event. Checks that they nest."""
    functions, sites = rows(tables["functions"]), rows(tables["sites"])
    sizes = {row["event"]: row["bytes"] for row in rows(tables["event_sizes"])}
    stacks = collections.defaultdict(list)
    result = rows(tables["events"])
    for row, event in enumerate(result):
        event.update(functions[event["function"]], row=row, line=sites[event["site"]]["line"],
                     end=event["start"] + event["duration"], bytes=sizes.get(row))
        stack = stacks[event["rank"], event["thread"]]
        while stack and stack[-1]["end"] <= event["start"] and stack[-1]["end"] < event["end"]:
            stack.pop()
        assert not stack or event["end"] <= stack[-1]["end"], "events overlap"
        event["parent"] = stack[-1] if stack else None
        stack.append(event)
    return result


def statistics(tables, rank, column="count"):
    names = tables["functions"]["name"]
    return collections.Counter({names[row["function"]]: row[column] for row in rows(tables["statistics"])
                                if row["rank"] == rank})


def marked_line(source, mark):
    lines = (harness.SOURCE / "tests/apps" / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"line: {mark}" in line)
