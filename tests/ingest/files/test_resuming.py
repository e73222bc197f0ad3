import gzip
import json
import os
from contextlib import closing

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscurrent.ingest.documents import MAX_BATCH_BYTES, batch_bytes
from crosscurrent.ingest.files import FileReader
from crosscurrent.ingest.files import reader as reader_module
from crosscurrent.ingest.settings import RecordSettings
from tests.ingest.files.reading import json_lines, outcomes, read_all, write

TEXTS = ["one", 'two, "2"\nlines', "渡轮", "four", "five"]


class Job:
    """Opens a new reader at the stored positions for every read, as after a crash."""

    def __init__(self, pattern, follow=False, **options):
        self.pattern, self.follow, self.settings = pattern, follow, RecordSettings(**options)
        self.positions = {}

    def open(self, shard=0, shards=1):
        return closing(
            FileReader("wire", [str(self.pattern)], self.settings, self.positions, shard, shards, self.follow)
        )

    def read(self, limit=100, shard=0, shards=1):
        with self.open(shard, shards) as reader:
            records = reader.read(limit)
            reached = json.loads(json.dumps(reader.positions()))
            self.positions = reached if shards == 1 else self.positions | reached
            return records


@pytest.fixture(autouse=True)
def scan_at_every_read(monkeypatch):
    monkeypatch.setattr(reader_module, "_CHEAP_SCAN_SECONDS", 1e6)


def settle(path):
    os.utime(path, (1, 1))


@pytest.mark.parametrize(
    ("name", "encoding"),
    [(name, "utf-8") for name in ("a.csv", "a.csv.gz", "a.jsonl", "a.json", "a.parquet", "a.xlsx")]
    + [("a.csv", encoding) for encoding in ("utf-8-sig", "utf-16", "gb18030")],
)
def test_reading_resumes_after_any_record(tmp_path, name, encoding):
    frame, path = pd.DataFrame({"text": TEXTS, "date": ["03/04/2024"] * 4 + ["13/04/2024"]}), tmp_path / name
    if "csv" in name:
        frame.to_csv(path, encoding=encoding, lineterminator="\r\n")
    elif "json" in name:
        frame.to_json(path, orient="records", lines=name.endswith("l"))
    else:
        (frame.to_excel if "xlsx" in name else frame.to_parquet)(path)
    job = Job(path, encoding=encoding)
    records = [record for _ in range(7) for record in job.read(1)]
    assert outcomes(records) == TEXTS
    assert [record._replace(file=0) for record in records] == read_all(path, source="wire", encoding=encoding)


def test_a_read_is_full_across_files(tmp_path):
    for number in range(3):
        write(tmp_path / f"{number}.jsonl", json_lines("a", "b", "c"))
    with Job(tmp_path).open() as reader:
        assert [(len(reader.read(4)), reader.health().at_end) for _ in range(3)] == [(4, False), (4, False), (1, True)]


def test_shards_can_change_between_runs(tmp_path):
    expected = [f"{number}.{row}" for number in range(6) for row in range(5)]
    for number in range(6):
        write(tmp_path / f"part-{number}.jsonl", json_lines(*expected[5 * number : 5 * number + 5]))
    job = Job(tmp_path / "*.jsonl")
    batches = [job.read(3, shard, shards) for shards in (2, 3, 1) for shard in range(shards)]
    assert [len(batch) for batch in batches] == [3] * 6
    assert sorted(outcomes(record for batch in [*batches, job.read()] for record in batch)) == expected


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.txt"])
@settings(derandomize=True, max_examples=25, deadline=None)
@given(steps=st.lists(st.integers(1, 12), max_size=20), restart=st.booleans())
def test_a_growing_file_never_gives_half_a_record(tmp_path_factory, name, steps, restart):
    texts = [text.replace("\n", " ") for text in TEXTS] if name == "a.txt" else TEXTS
    table = pd.DataFrame({"id": range(5), "text": texts}).to_csv(index=False, lineterminator="\r\n")
    content = {"a.jsonl": json_lines(*texts), "a.csv": table, "a.txt": "\n".join(texts) + "\n"}[name].encode()
    path = write(tmp_path_factory.mktemp("growing") / name, "")
    job, records = Job(path, follow=True), []
    with job.open() as reader:
        for step in [*steps, len(content)]:
            write(path, content[:step], "ab")
            content = content[step:]
            records += job.read() if restart else reader.read(100)
    assert outcomes(records) == texts


@pytest.mark.parametrize(
    ("name", "start", "rest"),
    [("a.jsonl", '{"text": "one"}\n{"text": "t', 'wo"}'), ("a.csv", 'id,text\n1,one\n2,"t', 'wo"')],
)
def test_a_job_run_until_idle_leaves_a_record_that_is_cut_short(tmp_path, caplog, name, start, rest):
    job = Job(write(tmp_path / name, start))
    assert outcomes(job.read()) == ["one"]
    assert "unfinished" in caplog.text
    write(tmp_path / name, rest, "ab")
    assert outcomes(job.read()) == ["two"]
    write(tmp_path / name, "\n", "ab")
    assert job.read() == []


def test_a_gzip_file_that_gains_a_member_is_resumed(tmp_path):
    job = Job(write(tmp_path / "a.jsonl.gz", gzip.compress(json_lines("one").encode())))
    job.read()
    write(job.pattern, gzip.compress(json_lines("two").encode()), "ab")
    assert outcomes(job.read()) == ["two"]


def test_a_file_overwritten_while_it_is_open_loses_nothing_new(tmp_path):
    path = write(tmp_path / "a.jsonl", json_lines(*["old"] * 5_000))
    with Job(path, follow=True).open() as reader:
        reader.read(200)
        write(path, json_lines(*["newer"] * 5_000))
        assert outcomes(reader.read(10_000) + reader.read(10_000)) == ["newer"] * 5_000


def test_a_rotated_log_is_not_read_twice(tmp_path):
    log = write(tmp_path / "posts.jsonl", json_lines("one"))
    job = Job(tmp_path / "*.jsonl", follow=True)
    job.read()
    write(log, json_lines("two"), "ab")
    with job.open() as reader:
        log.rename(tmp_path / "posts.old.jsonl")
        write(log, json_lines("three"))
        assert sorted(outcomes(reader.read(100) + reader.read(100))) == ["three", "two"]


def test_a_folder_that_moves_is_not_read_twice(tmp_path):
    job = Job(write(tmp_path / "here" / "a.jsonl", json_lines("one")))
    job.read()
    job.pattern = write(tmp_path / "there" / "a.jsonl", json_lines("one", "two"))
    assert outcomes(job.read()) == ["two"]


def test_files_that_were_read_may_be_deleted(tmp_path):
    job = Job(write(tmp_path / "a.jsonl", json_lines("one")))
    job.read()
    job.pattern.unlink()
    assert job.read() == []


def test_a_live_job_waits_for_whole_files_and_outlasts_bad_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(reader_module, "_SETTLING_SECONDS", 1e6)
    with Job(tmp_path, follow=True).open() as reader:
        assert reader.read(10) == []
        letter = write(tmp_path / "letter.txt", "Dear")
        assert (reader.read(10), reader.health().at_end) == ([], False)
        settle(write(letter, " editor", "ab"))
        settle(write(tmp_path / "bad.csv", "words\nferry\n"))
        assert outcomes(reader.read(10)) == ["Dear editor"]
        assert "bad.csv: no text column" in reader.health().error
        write(tmp_path / "bad.csv", "text\nferry\n")
        assert outcomes(reader.read(10)) == ["ferry"]
        assert reader.health().error is None


def test_a_batch_of_long_documents_is_bounded_in_bytes(tmp_path):
    for name in "ab":
        write(tmp_path / f"{name}.jsonl", json_lines(*["x" * 10**6] * 10))
    job = Job(tmp_path)
    first, second = job.read(), job.read()
    assert batch_bytes(first[:-1]) < MAX_BATCH_BYTES <= batch_bytes(first)
    assert len(first + second) == 20
