"""What operators do to files, between two runs or during one. Each record must come out once."""

import gzip
import json
import os
import random
import shutil
from collections import Counter
from itertools import count

import pytest

from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.files import FileReader
from crosscurrent.ingest.files import reader as reader_module
from crosscurrent.ingest.settings import RecordSettings
from tests.ingest.files.reading import json_lines, outcomes, write


class Log:
    """A program's log, and the ways to rotate it. A third of its records have the same text."""

    def __init__(self, folder, name="app.jsonl"):
        self.path, self.written, self.clock = folder / name, [], count(1)
        self.create()

    def create(self):
        self.stamp(write(self.path, "text,stars\n" if self.path.suffix == ".csv" else ""))

    def stamp(self, path):
        """Long ago, so that nothing waits for it to settle, and later every time, however fast the test runs."""
        os.utime(path, (now := next(self.clock), now))

    def append(self, records):
        texts = [f"record {len(self.written) + n}" if n % 3 < 2 else "ok" for n in range(records)]
        self.written += texts
        lines = "".join(f"{text},3\n" for text in texts) if self.path.suffix == ".csv" else json_lines(*texts)
        self.stamp(write(self.path, lines, "ab"))

    def numbered(self, number, suffix=""):
        return self.path.with_name(f"{self.path.name}.{number}{suffix}")

    def make_room(self):
        for number in range(12, 0, -1):
            for suffix in ("", ".gz"):
                if self.numbered(number, suffix).exists():
                    self.numbered(number, suffix).rename(self.numbered(number + 1, suffix))

    def rename(self, meanwhile=lambda: None):
        self.make_room()
        self.path.rename(self.numbered(1))
        meanwhile()
        self.create()

    def copy_and_truncate(self, meanwhile=lambda: None):
        self.make_room()
        shutil.copy2(self.path, self.numbered(1))
        meanwhile()
        self.create()

    def rename_and_gzip(self, meanwhile=lambda: None):
        self.rename()
        shutil.copystat(self.numbered(1), write(self.numbered(1, ".gz"), gzip.compress(self.numbered(1).read_bytes())))
        meanwhile()
        self.numbered(1).unlink()


class Follower:
    """A job's readers. Unless it is `live`, they are opened anew for every read."""

    def __init__(self, pattern, live, shards=1):
        self.pattern, self.live, self.shards = str(pattern), live, shards
        self.positions, self.documents, self.readers, self.lost = {}, {}, [], 0

    def read(self, limit=1000):
        self.readers = self.readers or [
            FileReader("app", [self.pattern], RecordSettings(), self.positions, shard, self.shards, self.live)
            for shard in range(self.shards)
        ]
        for record in (record for reader in self.readers for record in reader.read(limit)):
            assert isinstance(record, Document)
            self.documents[record.file, record.id] = record
        reached = {key: mark for reader in self.readers for key, mark in reader.positions().items()}
        self.positions, self.health = json.loads(json.dumps(reached)), self.readers[0].health()
        if not self.live:
            self.stop()

    def stop(self):
        for reader in self.readers:
            self.lost += reader.health().lost
            reader.close()
        self.readers = []

    def finish(self):
        for _ in range(3):
            self.read()
        self.stop()
        return Counter(outcomes(self.documents.values()))


ROTATIONS = (Log.rename, Log.copy_and_truncate, Log.rename_and_gzip)
live_or_not = pytest.mark.parametrize("live", [False, True], ids=["between runs", "live"])


@pytest.fixture(autouse=True)
def scan_at_every_read(monkeypatch):
    monkeypatch.setattr(reader_module, "_CHEAP_SCAN_SECONDS", 1e6)


@live_or_not
@pytest.mark.parametrize("pattern", ["app.jsonl", "app.jsonl*"])
@pytest.mark.parametrize("rotate", ROTATIONS)
def test_a_rotated_log_is_read_once_to_its_end(tmp_path, caplog, rotate, pattern, live):
    log, job = Log(tmp_path), Follower(tmp_path / pattern, live)
    log.append(200)
    job.read()
    log.append(100)
    rotate(log)
    log.append(10)
    assert job.finish() == Counter(log.written)
    assert (job.lost, caplog.text) == (0, "")


@pytest.mark.parametrize("seed", [*range(20), 51, 63])
def test_any_history_of_writes_rotations_and_restarts(tmp_path, seed):
    """The last two seeds once lost or doubled the records of a file that was empty when it was last seen."""
    rng = random.Random(seed)
    log = Log(tmp_path, rng.choice(["app.jsonl", "app.csv"]))
    job = Follower(f"{log.path}{rng.choice(['', '*'])}", live=rng.random() < 0.5, shards=rng.choice([1, 1, 3]))
    job.read()
    for _ in range(10):
        log.append(rng.choice([0, 1, 4, 70]))
        if rng.random() < 0.5:
            job.read(rng.choice([1, 30, 1000]))
        if rng.random() < 0.2:
            job.stop()
        if rng.random() < 0.4:
            rng.choice(ROTATIONS)(log)
    assert job.finish() == Counter(log.written)
    assert job.lost == 0


@pytest.mark.parametrize("rotate", ROTATIONS)
def test_a_live_job_may_look_in_the_middle_of_a_rotation(tmp_path, rotate):
    log, job = Log(tmp_path), Follower(tmp_path / "*", live=True)
    log.append(100)
    job.read()
    log.append(50)
    rotate(log, meanwhile=job.read)
    log.append(10)
    assert job.finish() == Counter(log.written)


@live_or_not
def test_the_same_text_at_the_same_place_in_the_next_file_is_another_record(tmp_path, live):
    path, job = write(tmp_path / "app.jsonl", json_lines("ok")), Follower(tmp_path / "app.jsonl", live)
    job.read()
    path.rename(tmp_path / "app.jsonl.1")
    write(path, json_lines("ok"))
    assert job.finish() == {"ok": 2}


def test_a_queue_of_small_files_with_one_text_loses_none(tmp_path):
    job = Follower(tmp_path, live=False)
    for number in range(1, 4):
        os.utime(path := write(tmp_path / f"message{number}.jsonl", json_lines("ok")), (number, number))
        job.read()
        path.unlink()
    assert job.finish() == {"ok": 3}


def test_a_live_job_reads_a_deleted_file_to_its_end_and_then_says_that_it_is_gone(tmp_path):
    log, job = Log(tmp_path), Follower(tmp_path / "*.jsonl", live=True)
    log.append(100)
    job.read()
    log.append(50)
    log.path.unlink()
    assert job.finish() == Counter(log.written)
    assert "its files are gone" in job.health.error
    assert job.positions == {}


@pytest.mark.parametrize("fate", ["deleted", "truncated"])
def test_a_tail_that_is_gone_is_counted_and_said(tmp_path, caplog, fate):
    log, job = Log(tmp_path), Follower(tmp_path, live=False)
    log.append(300)
    job.read(200)
    assert job.health.lag == pytest.approx(100, abs=5)
    log.path.unlink() if fate == "deleted" else log.create()
    job.finish()
    assert job.lost == pytest.approx(100, abs=5)
    assert f"about {job.lost} records lost" in caplog.text


def test_a_tail_that_was_never_seen_is_warned_of(tmp_path, caplog):
    log, job = Log(tmp_path), Follower(tmp_path, live=False)
    log.append(200)
    job.read()
    log.create()
    job.read()
    assert "app.jsonl was deleted or overwritten" in caplog.text


def test_a_folder_that_is_away_for_a_while_keeps_its_positions(tmp_path):
    folder = write(tmp_path / "disk" / "logs" / "a.jsonl", json_lines("one")).parent
    job = Follower(folder, live=True)
    job.read()
    folder.parent.rename(tmp_path / "away")
    job.read()
    (tmp_path / "away").rename(folder.parent)
    assert job.finish() == {"one": 1}


@pytest.mark.parametrize("rotate", [lambda log: None, *ROTATIONS])
def test_a_position_of_format_1_resumes(tmp_path, rotate):
    log, job = Log(tmp_path), Follower(tmp_path / "app.jsonl", live=False)
    log.append(3)
    mark = {"records": 2, "offset": 42, "lines": 2, "length": 42, "fingerprint": "dabe02ec764c68f9", "finished": True}
    job.positions = {str(log.path): mark | {"inode": str(log.path.stat().st_ino), "date_order": None}}
    rotate(log)
    assert job.finish() == {"ok": 1}
    assert [id_ for _, id_ in job.documents] == ["app.jsonl:3:12480306"]
