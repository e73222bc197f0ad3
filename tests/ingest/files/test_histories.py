"""Any history of appends, rotations, exports and restarts stores each record once."""

import gzip
import json
import os
import random
import shutil
from collections import Counter
from itertools import count

import pytest

from crosscurrent.ingest.files import FileReader
from crosscurrent.ingest.files import reader as reader_module
from crosscurrent.ingest.settings import RecordSettings
from harness.ledger import Ledger

SEEDS = int(os.environ.get("HISTORIES", "24"))
KINDS = ["ids", "ids that restart", "times", "bare texts"]


class World:
    """A program that writes records, a quarter of which say "Great", and a job that reads them."""

    def __init__(self, folder, seed):
        self.rng, self.kind = random.Random(seed), KINDS[seed % len(KINDS)]
        self.path = folder / "in" / "posts.jsonl"
        self.path.parent.mkdir()
        self.written, self.current, self.clock = [], [], count(1)
        self.ledger, self.positions, self.reader = Ledger(folder / "run"), {}, None
        self.is_live = self.rng.random() < 0.5
        self.write(self.path, [])

    def new_records(self, counts=(0, 1, 5, 40)):
        records = []
        for number in range(len(self.written), len(self.written) + self.rng.choice(counts)):
            words = ("".join(self.rng.choices("abcdefghijklmnop", k=5)) for _ in range(8))
            record = {"text": "Great" if number % 4 == 2 else " ".join(words)}
            if self.kind != "bare texts":
                record["time"] = 1_772_409_601 + 60 * number
            if self.kind.startswith("ids"):
                record["id"] = number if self.kind == "ids" else len(self.current) + len(records)
            records.append(record)
        self.written += records
        return records

    def write(self, path, records, mode="w"):
        with path.open(mode) as file:
            file.writelines(json.dumps(record) + "\n" for record in records)
        os.utime(path, (now := next(self.clock), now))

    def append(self):
        records = self.new_records()
        self.current += records
        self.write(self.path, records, "a")

    def rotate(self):
        for old in sorted(self.path.parent.glob("posts.jsonl.*"), key=lambda path: -int(path.name.split(".")[2])):
            _, _, number, *zipped = old.name.split(".")
            old.rename(old.with_name(".".join(["posts.jsonl", str(int(number) + 1), *zipped])))
        first = self.path.with_name("posts.jsonl.1")
        self.rng.choice([shutil.copy2, shutil.move])(self.path, first)
        if self.rng.random() < 0.3:
            zipped = first.with_name("posts.jsonl.1.gz")
            zipped.write_bytes(gzip.compress(first.read_bytes()))
            shutil.copystat(first, zipped)
            first.unlink()
        self.current = []
        self.write(self.path, [])

    def export_again(self):
        """Write the file again with new records, in any order, and with an edit where ids can tell one."""
        if len(self.current) < 8:
            return
        self.catch_up()
        self.current = self.new_records((1, 5)) + self.current
        if self.rng.random() < 0.5:
            self.rng.shuffle(self.current)
        records = list(self.current)
        if "id" in records[0] and self.is_stored(-1):
            records[-1] = records[-1] | {"text": records[-1]["text"] + " (edited)"}
        self.write(self.path, records)
        if self.kind == "bare texts":  # with neither ids nor times, a round must hold enough to show the overlap
            self.catch_up()

    def is_stored(self, index):
        return any(each.time == self.current[index]["time"] for each in self.ledger.documents)

    def read(self, limit=None):
        patterns = [f"{self.path}*"]
        self.reader = self.reader or FileReader("app", patterns, RecordSettings(), self.positions, follow=self.is_live)
        if documents := self.reader.read(limit or self.rng.choice([7, 30, 1000])):
            self.ledger.judge(documents)
        self.positions = json.loads(json.dumps(self.reader.positions()))
        if not self.is_live:
            self.restart()

    def restart(self):
        if self.reader:
            self.reader.close()
        self.reader = None
        self.ledger.restart()

    def catch_up(self):
        for _ in range(3):
            self.read(1000)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_each_record_is_stored_once(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(reader_module, "_CHEAP_SCAN_SECONDS", 1e6)
    world = World(tmp_path, seed)
    steps = [world.append, world.append, world.read, world.read, world.restart, world.rotate, world.export_again]
    for step in world.rng.choices(steps, k=25):
        step()
    world.catch_up()
    world.restart()

    stored = world.ledger.documents
    assert Counter(each.text for each in stored) == Counter(record["text"] for record in world.written)
    assert Counter(each.time for each in stored) == Counter(record.get("time") for record in world.written)
    assert len({each.id for each in stored}) == len(stored)
