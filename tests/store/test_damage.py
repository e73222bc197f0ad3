"""Each kind of file is damaged in turn, and only what it held may be lost."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from crosscurrent import CrosscurrentError, open_run
from crosscurrent.cli.verify import verify
from crosscurrent.store import housekeeping, snapshot
from crosscurrent.store.commits import Store, manifest_path
from crosscurrent.store.manifest import DamagedFileError
from crosscurrent.store.parquet import decode_table
from crosscurrent.store.snapshot import Snapshot
from harness.jobs import job_for, mine_locally, planted, write_jsonl

SOURCES = ("social", "wire")


def job_in(folder, inputs):
    sources = {name: {"files": [str(inputs / name)]} for name in SOURCES}
    return job_for(folder, sources, batch_size=40, window=40, max_actors=2)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Two of its three rounds have been played, in `run`."""
    folder = tmp_path_factory.mktemp("damage")
    for name in SOURCES:
        (folder / name).mkdir()
        write_jsonl(folder / name / "posts.jsonl", planted(name, 120))
    mine_locally(job_in(folder / "run", folder), rounds=2)
    return folder


@pytest.fixture
def store(inputs, tmp_path):
    return Store(shutil.copytree(inputs / "run", tmp_path / "run"))


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 1
    path.write_bytes(data)


def harm(store, file, how=flip_a_bit):
    how(Path(store.folder.url(file.path)))


def topics(store):
    rows = Snapshot(store).execute("SELECT source, id, topic FROM documents").fetchall()
    return {(source, id_): topic for source, id_, topic in rows}


def call(store, *options):
    result = CliRunner().invoke(verify, [str(store.folder), *options])
    assert result.exception is None or isinstance(result.exception, CrosscurrentError), result.exception
    return result.exit_code, result.stdout


@pytest.mark.parametrize("table", ["documents", "window", "events", "live_topics", "topic_words"])
def test_readers_lose_only_what_the_file_held(store, table, caplog):
    file, before = store.latest().tables[table][0], topics(store)
    held = decode_table(table, store.read(file))
    lost = set(zip(held["source"], held["id"], strict=True)) if table in ("documents", "window") else set()
    harm(store, file, Path.unlink if table == "documents" else flip_a_bit)
    assert topics(store) == {key: topic for key, topic in before.items() if key not in lost}
    assert open_run(str(store.folder)).table("topics")["documents"].sum() == len(before) - len(lost)
    assert caplog.text.count(file.path) == 1


def test_a_large_run_finds_damage_when_a_query_meets_it(store, monkeypatch):
    monkeypatch.setattr(snapshot, "_ALWAYS_CHECKED_BYTES", 0)
    opened, file = Snapshot(store), store.latest().tables["documents"][0]
    harm(store, file, lambda path: path.write_bytes(bytes(file.bytes)))
    for each in (opened, Snapshot(store)):
        assert each.execute("SELECT count(text) FROM documents").fetchall() == [(160 - file.rows,)]


def test_a_reader_that_outstays_the_grace_period_gets_no_partial_answer(store, inputs):
    stale = Snapshot(store)
    mine_locally(job_in(str(store.folder), inputs))
    housekeeping.delete_unused(store, grace_seconds=0)
    with pytest.raises(DamagedFileError, match="a later commit has replaced it"):
        stale.execute("SELECT count(text) FROM documents")


@pytest.mark.parametrize("options", [[], ["--repair"]])
def test_a_job_goes_on_without_a_damaged_window(store, inputs, options):
    harm(store, store.latest().tables["window"][0])
    status, printed = call(store, *options)
    assert status == (0 if options else 1)
    assert "'social': 40 documents (sequence 40 to 79, after the id '39')" in printed
    documents = mine_locally(job_in(str(store.folder), inputs))
    assert len(documents) == len(documents.drop_duplicates(["source", "id"])) == 200
    assert call(store)[0] == status


def test_a_repair_rebuilds_the_models_tables_and_records_the_rest(store):
    tables, before = store.latest().tables, open_run(str(store.folder)).table("topics")
    for table in ("live_topics", "topic_words", "events"):
        harm(store, tables[table][0], Path.unlink)
    assert call(store, "--repair")[1].count("can be rebuilt") == 2
    run = open_run(str(store.folder))
    assert run.table("topics").equals(before)
    assert run.table("losses")["path"].tolist() == [tables["events"][0].path]
    assert "The run is whole" in call(store)[1]


def test_after_losing_every_checkpoint_a_job_goes_on_with_new_topics(store, inputs):
    before = topics(store)
    for checkpoint in store.latest().checkpoints:
        harm(store, checkpoint.files[0])
    assert "Lost: the model" in call(store, "--repair")[1]
    mine_locally(job_in(str(store.folder), inputs))
    after = topics(store)
    assert len(after) == 240 and before.items() <= after.items()
    assert min(after[key] for key in after.keys() - before.keys()) > max(before.values())


def test_a_damaged_manifest_costs_its_commit_which_the_job_plays_again(store, inputs):
    flip_a_bit(Path(store.folder.url(manifest_path(2))))
    assert len(topics(store)) == 80
    assert "after commit 1" in call(store, "--repair")[1]
    assert len(mine_locally(job_in(str(store.folder), inputs))) == 240
