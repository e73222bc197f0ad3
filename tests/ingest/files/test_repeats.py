"""Files without ids that are exported again, against a real run."""

import os
import random
from collections import Counter
from contextlib import closing

import pandas as pd
import pytest

from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.files import reader as reader_module
from crosscurrent.ingest.sources import InputShard, read_files
from crosscurrent.store.commits import Store
from crosscurrent.store.stored_records import RunRecords
from harness.jobs import job_for, mine_locally

OLD = [f"tram review {number}" if number % 4 else "Great" for number in range(60)]
NEW = ["a new review", "Great"]
EXPORTS = {
    "on top": (NEW + OLD, NEW),
    "sorted anew": (random.Random(1).sample(OLD + NEW, 62), NEW),
    "one gone and one changed": (["changed", *OLD[2:]], ["changed"]),
    "a later week that overlaps": (
        OLD[50:] + (later := [f"later {n}" if n % 4 else "Great" for n in range(1, 60)]),
        later,
    ),
    "a later week that does not": (later, later),
}


def export(path, texts):
    frame = pd.DataFrame({"text": texts})
    frame.to_excel(path, index=False) if path.suffix == ".xlsx" else frame.to_csv(path, index=False)
    os.utime(path, (1, 1))


@pytest.fixture
def first_export(tmp_path):
    def mine(name="posts.csv", **settings):
        export(path := tmp_path / name, OLD)
        job = job_for(tmp_path / "run", {"posts": {"files": [str(path)]}}, **settings)
        mine_locally(job)
        return path, job

    return mine


def texts_of(records):
    return Counter(record.text for record in records if isinstance(record, Document))


def open_reader(job, until_idle):
    positions = Store(job.output).latest().progress.positions["posts"]
    return closing(job.open_reader(until_idle, InputShard("posts", 0), positions))


def test_only_the_new_records_of_an_export_are_documents(first_export):
    path, job = first_export("posts.xlsx")
    for kind, (texts, new) in EXPORTS.items():
        export(path, texts)
        with open_reader(job, until_idle=True) as reader:
            assert texts_of(reader.read(1000)) == Counter(new), kind
    export(renamed := path.with_name("posts.csv"), NEW + OLD)
    assert texts_of(read_files([str(renamed)], job, stored=RunRecords(job.output, any_name=True))) == Counter(NEW)


def test_an_export_is_stored_once_though_the_job_stops_in_its_middle(first_export):
    path, job = first_export(batch_size=40)
    export(path, NEW + OLD)
    mine_locally(job, rounds=1)
    assert Counter(mine_locally(job)["text"]) == Counter(OLD + NEW)


def test_a_backup_beside_the_export_is_no_rotation(first_export):
    path, job = first_export()
    for backup in ("posts.csv.bak", "posts-2024-03-15.csv"):
        export(path, OLD)
        path.rename(path.with_name(backup))
        export(path, NEW + OLD)
        with open_reader(job, until_idle=True) as reader:
            assert texts_of(reader.read(1000)) == Counter(NEW), backup
        path.with_name(backup).unlink()


def test_a_live_job_compares_an_export_once_all_before_it_is_committed(first_export, monkeypatch):
    monkeypatch.setattr(reader_module, "_CHEAP_SCAN_SECONDS", 1e6)
    path, job = first_export()
    with open_reader(job, until_idle=False) as reader:
        assert reader.read(1000) == []
        export(path, NEW + OLD)
        assert (reader.read(1000), reader.health().at_end) == ([], False)
        reader.acknowledge(reader.positions())
        assert texts_of(reader.read(1000)) == Counter(NEW)
