"""tconv's CSV, Perfetto and extracts, against what h5py reads from the matched file."""
import csv
import io
import json
import random
import shutil
from decimal import Decimal

import h5py
import numpy

import harness
import synthetic as s
from convert_case import AWKWARD, LEAKS_ALLOWED, MATCHED, ConvertCase, described, event_keys
from harness import read_tables, rows

MESSAGE = "sender receiver tag comm bytes start end"


class Choice:
    """Seeded ranks and times. The window ends on events' own times, where a slip of 1 ns shows."""

    def __init__(self, seed, tables):
        rng, events = random.Random(seed), rows(tables["events"])
        self.ranks = rng.sample(range(len(tables["ranks"]["node"])), rng.randint(2, 4))
        early, late = events[len(events) // 15], events[-len(events) // 15]
        self.first, self.last = sorted([early["start"] + early["duration"], late["start"]])
        self.options = ["--ranks", ",".join(map(str, self.ranks)), f"--from={self.first}ns", f"--to={self.last}ns"]
        self.events = [row for row, event in enumerate(events)
                       if self.meets([event["rank"]], event["start"], event["start"] + event["duration"])]
        self.messages = [message for message in rows(tables["messages"])
                         if self.meets([message["sender"], message["receiver"]], message["start"], message["end"])]
        assert 0 < len(self.events) < len(events) and self.messages

    def meets(self, ranks, start, end):
        return set(ranks) & set(self.ranks) and start <= self.last and end >= self.first


def awkward_run():
    run = s.Run(1)
    run.call(0, AWKWARD, 2000, 3000, layer="user")
    run.finalize()
    return run


class Csv(ConvertCase):
    def table(self, *arguments):
        return list(csv.DictReader(io.StringIO(self.tconv("--to-csv", *arguments).stdout)))

    def test_every_table_equals_the_file(self):
        _, tables = self.random(1, ("threads", "polls", "regions", "lost"), steps=100)
        for name in set(tables) - {"attrs"}:
            printed, stored = self.table(name), rows(tables[name])
            self.assertEqual(len(printed), len(stored), name)
            for line, row in zip(printed, stored):
                for column, value in row.items():
                    self.assertEqual(type(value)(line[column]) if line[column] else "",
                                     value if value == value else "", f"{name}.{column}")

    def test_names_are_decoded(self):
        run, _ = self.random(2, ("nodes",))
        self.assertEqual([line["function_name"] for line in self.table("events", "--ranks=3")],
                         [call.function for call in run.calls[3]])
        self.assertEqual([(line["rank"], line["node_name"]) for line in self.table("ranks", "--ranks=4,1")],
                         [("1", "node0"), ("4", "node1")])

    def test_ranks_and_window(self):
        for seed in range(3):
            _, tables = self.random(seed)
            choice = Choice(seed, tables)
            self.assertEqual([int(line["start"]) for line in self.table("events", *choice.options)],
                             tables["events"]["start"][choice.events].tolist())
            self.assertEqual([int(line["send_event"]) for line in self.table("messages", *choice.options)],
                             [message["send_event"] for message in choice.messages])
            for name in "collectives", "polls":
                self.assertEqual([int(line["event"]) for line in self.table(name, *choice.options)],
                                 [event for event in tables[name]["event"] if event in choice.events])

    def test_text_stays_text(self):
        self.synthetic(awkward_run())
        self.tconv("--to-csv", " /Events ", "-o", "tables")
        with open(self.folder / "tables/tractor_t.events.csv", newline="", encoding="utf-8") as file:
            name = list(csv.DictReader(file))[1]["function_name"]
        self.assertIn('a,"b"\\ <é>', name)
        self.assertFalse(name.startswith("="))


class Perfetto(ConvertCase):
    def records(self, *options):
        self.tconv("--to-perfetto", *options)
        records = json.loads((self.folder / "tractor_t.json").read_text("utf-8"), parse_float=Decimal)["traceEvents"]
        names = {(record["name"], record.get("tid")): record["args"].get("name")
                 for record in records if record["ph"] == "M"}
        for record in records:
            if record["ph"] != "M":
                record["lane"] = names["process_name", record["pid"]], names["thread_name", record["tid"]]
        return {phase: [record for record in records if record["ph"] == phase] for phase in "Xsf"}

    def test_slices_are_the_calls(self):
        run, _ = self.random(3, ("regions",))
        self.assertCountEqual(
            [(record["lane"][0], record["name"], record["ts"] * 1000, record["dur"] * 1000)
             for record in self.records()["X"]],
            [(f"rank {call.rank}", call.function, call.start, call.end - call.start)
             for calls in run.calls for call in calls])

    def test_flows_join_the_calls_of_each_message(self):
        _, tables = self.random(4, steps=1500)
        choice, events = Choice(4, tables), rows(tables["events"])
        records = self.records(*choice.options)
        self.assertEqual(len(records["X"]), len(choice.events))
        messages = [message for message in choice.messages
                    if {message["send_event"], message["recv_done_event"]} <= set(choice.events)]
        self.assertGreater(len(messages), 10)
        self.assertEqual(len({record["id"] for record in records["s"]}), len(messages))
        for message, start, end in zip(messages, records["s"], records["f"], strict=True):
            self.assertEqual((start["id"], start["args"]["bytes"]), (end["id"], message["bytes"]))
            for record, event in (start, events[message["send_event"]]), (end, events[message["recv_done_event"]]):
                self.assertEqual(record["lane"], (f"rank {event['rank']}", f"thread {event['thread']}"))
                self.assertTrue(event["start"] <= record["ts"] * 1000 < event["start"] + event["duration"])

    def test_text_stays_text(self):
        self.synthetic(awkward_run())
        self.assertEqual(self.records()["X"][1]["name"], AWKWARD)

    def test_other_outputs(self):
        self.synthetic(awkward_run())
        self.tconv("--to-perfetto", "-o", "Run.JSON")
        self.assertEqual(self.tconv("--to-perfetto", "-o", "-").stdout, (self.folder / "Run.JSON").read_text())


class Extract(ConvertCase):
    def extract(self, *options):
        self.tconv("--extract", *options)
        return read_tables(self.folder / "extract/tractor_t.trace.h5")

    def test_keeps_the_choice_and_the_summaries(self):
        for seed in range(3):
            _, whole = self.random(seed)
            choice, keys = Choice(seed, whole), event_keys(whole)
            part = self.extract(*choice.options)
            self.assertEqual(event_keys(part)[:-1], [keys[row] for row in choice.events])
            kept = [keys[row] if row in choice.events else None for row in range(len(keys))]
            ends = "send_event", "send_done_event", "recv_event", "recv_done_event"
            self.assertCountEqual(described(part, "messages", " ".join([MESSAGE, *ends])),
                                  [(*(message[name] for name in MESSAGE.split()), *(kept[message[end]] for end in ends))
                                   for message in choice.messages])
            for name in "statistics", "sites", "functions", "communicators", "waits", "matrix", "spans":
                self.assertEqual(rows(part[name]), rows(whole[name]), name)
            self.assertEqual(part["ranks"]["wall_time"].tolist(), whole["ranks"]["wall_time"].tolist())
            self.assertEqual(part["findings"]["text"].tolist(), whole["findings"]["text"].tolist())
            self.assertEqual(part["attrs"]["load_balance"], whole["attrs"]["load_balance"])
            for table, owner in ("event", "rank"), ("message", "sender"), ("collective", "rank"):
                self.assertEqual(numpy.repeat(range(5), part["ranks"][f"{table}_count"]).tolist(),
                                 part[f"{table}s"][owner].tolist())

    def test_fastest_and_slowest(self):
        run = s.Run(4)
        for rank, work in enumerate([3000, 9000, 2000, 5000]):
            run.call(rank, "MPI_Barrier", work, 9500, blocks=[s.Operation(s.BARRIER, run.world)])
        run.finalize()
        self.synthetic(run)
        for options, ranks in [(["--slowest"], {1}), (["--fastest", MATCHED], {2}), (["--slowest", "2"], {1, 3}),
                               (["--fastest=9"], {0, 1, 2, 3}), (["--fastest", "--slowest", "--ranks=0"], {0, 1, 2})]:
            self.assertEqual(set(self.extract(*options)["events"]["rank"]), ranks, options)

    def test_the_tools_read_an_extract(self):
        self.random(5)
        self.extract("--ranks=1,2", "--from=20us")
        self.assertEqual(self.tool("mat", "--report", "-w", "extract").stdout.splitlines()[0],
                         self.tool("mat", "--report").stdout.splitlines()[0])
        self.tconv("--to-perfetto", "extract")
        self.tconv("--extract", "extract", "--ranks=2", "-o", "smaller.h5")
        self.assertEqual(set(read_tables(self.folder / "smaller.h5")["events"]["rank"]), {2})


class BadInput(ConvertCase):
    def test_options(self):
        self.assert_refused("there is no tractor_t.trace.h5", "--to-perfetto")
        self.random(6, steps=30)
        before = (self.folder / MATCHED).read_bytes()
        for cause, *arguments in [
                ("give one of",), ("give one of", "--extract", "--to-perfetto"),
                ("no table 'event'", "--to-csv", "event"), ("--ranks", "--extract", "--ranks=5"),
                ("--from", "--extract", "--from=soon"), ("later than", "--extract", "--from=2us", "--to=1us"),
                ("ends at", "--extract", "--from=9s"), ("--slowest", "--extract", "--slowest=0"),
                ("converted whole", "--to-otf2", "--ranks=0"), ("unexpected argument", "--extract", MATCHED, "x"),
                ("one rank's file", "--extract", "tractor_t.0.h5"), ("is no extract", "--extract", "-o", "out"),
                ("standard output", "--extract", "-o", "-"), ("name a folder", "--to-otf2", "-o", "run.otf2"),
                ("cannot write there", "--to-perfetto", "-o", "tractor_t.0.h5/x")]:
            with self.subTest(arguments):
                self.assert_refused(cause, *arguments)
        self.assertEqual((self.folder / MATCHED).read_bytes(), before)

    def test_a_full_disk_leaves_earlier_output(self):
        self.random(7)
        for mode, name in [("--to-perfetto", "tractor_t.json"), ("--to-csv=events", "tractor_t.events.csv"),
                           ("--extract", "tractor_t.trace.h5")]:
            self.assert_survives_a_full_disk(name, [0, 4, 16], [mode], [mode, "--ranks=0-3"])

    def test_a_full_standard_output(self):
        self.random(7, steps=30)
        for options in "--to-csv events", "--to-perfetto -o -", "--extract":
            result = self.command("sh", "-c", f'"$0" {options} >/dev/full', harness.tool("tconv"), check=False)
            self.assertEqual((result.returncode, "No space" in result.stderr), (1, True), options)

    def test_damaged_values(self):
        self.random(8, steps=60)
        rng = random.Random(8)
        for trial in range(300 if harness.LONG else 12):
            shutil.copy(self.folder / MATCHED, self.folder / "bad.h5")
            with h5py.File(self.folder / "bad.h5", "r+") as file:
                for _ in range(4):
                    table = file[rng.choice(["events", "messages", "collectives", "spans"])]
                    column = table[rng.choice(list(table))]
                    column[rng.randrange(len(column))] = rng.choice([-1, -1, 0, 1, 3, 100])
            for mode in "--to-perfetto", "--extract", "--to-otf2":
                result = self.tconv(mode, "bad.h5", check=False, env=LEAKS_ALLOWED)
                self.assertTrue(result.returncode == 0 or result.returncode == 1 and result.stderr, (trial, mode))
