import time

import pandas as pd
import pytest

from crosscurrent.store import housekeeping
from crosscurrent.store.commits import Store
from crosscurrent.store.parquet import encode_frame, encode_rows, encode_table
from crosscurrent.store.snapshot import Snapshot

DAY = 86_400


def reject(number):
    return encode_rows("rejects", [("wire", str(number), "a.jsonl:1", "malformed", "")])


def ids(snapshot):
    return sorted(int(row["id"]) for row in snapshot.records("FROM rejects"))


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path)
    for number in range(20):
        store.append({"rejects": reject(number)})
    return store


@pytest.fixture
def skip_ahead(monkeypatch):
    now = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: now() + seconds)


def test_compaction_keeps_every_row_in_fewer_files(store):
    housekeeping.compact(store)
    assert len(store.latest().tables["rejects"]) < housekeeping.FAN_IN
    assert ids(Snapshot(store)) == list(range(20))


def test_a_damaged_file_is_left_alone_and_stops_nothing(store, tmp_path, caplog):
    damaged = store.latest().tables["rejects"][3]
    (tmp_path / damaged.path).write_bytes(b"damaged")
    housekeeping.tidy(store, grace_seconds=0, retention_days=None)
    assert damaged.path in caplog.text
    assert damaged in store.latest().tables["rejects"]
    assert len(store.folder.names("tables")) < housekeeping.FAN_IN


def test_a_pinned_reader_keeps_its_files_for_the_grace_period(store, skip_ahead):
    pinned = Snapshot(store)
    housekeeping.tidy(store, grace_seconds=600, retention_days=None)
    assert ids(pinned) == list(range(20))

    skip_ahead(601)
    housekeeping.delete_unused(store, grace_seconds=600)
    assert {f"tables/{name}" for name in store.folder.names("tables")} == {f.path for f in store.latest().table_files()}
    assert len(store.manifest_numbers()) == 1
    assert ids(Snapshot(store)) == list(range(20))


def test_an_unlisted_file_is_deleted_only_once_no_commit_can_want_it(store, skip_ahead, tmp_path):
    orphan = store.write("rejects", reject(99))
    (tmp_path / "tables" / "my-notes.txt").write_text("not ours")
    housekeeping.delete_unused(store, grace_seconds=0)
    assert store.folder.exists(orphan.path)
    skip_ahead(2 * DAY)
    housekeeping.delete_unused(store, grace_seconds=0)
    assert not store.folder.exists(orphan.path)
    assert store.folder.exists("tables/my-notes.txt")


def test_retention_drops_old_results_and_keeps_new_ones(store, skip_ahead):
    skip_ahead(5 * DAY)
    for number in range(20, 30):
        store.append({"rejects": reject(number)})
    housekeeping.tidy(store, grace_seconds=0, retention_days=7)
    assert ids(Snapshot(store)) == list(range(30))
    skip_ahead(8 * DAY)
    housekeeping.tidy(store, grace_seconds=0, retention_days=7)
    assert ids(Snapshot(store)) == list(range(20, 30))


def test_a_drill_down_expires_whole(store, skip_ahead):
    def drill(name):
        rows = encode_frame(pd.DataFrame({"drill": [name]}))
        store.append({"drills": rows, "subtopics": rows})

    drill("old")
    store.replace({"dendrogram": encode_frame(pd.DataFrame({"node": [0]}))})
    skip_ahead(5 * DAY)
    drill("new")
    skip_ahead(8 * DAY)
    housekeeping.tidy(store, grace_seconds=0, retention_days=7)
    snapshot = Snapshot(store)
    assert snapshot.execute("FROM drills UNION ALL FROM subtopics").fetchall() == [("new",), ("new",)]
    assert "dendrogram" not in snapshot.tables


def test_a_storys_merges_outlive_retention_while_a_document_needs_them(store, skip_ahead):
    for story, merged_into in [(1, 2), (2, 3), (3, None), (7, 8)]:
        store.append({"ended_stories": encode_rows("ended_stories", [(story, merged_into)])})
    skip_ahead(5 * DAY)
    store.append({"documents": encode_table("documents", {"id": ["a"], "story": [1]})})
    for day, documents, rows in [(8, [(3,)], [(1,), (2,), (3,)]), (13, [], [])]:
        skip_ahead(day * DAY)
        housekeeping.tidy(store, grace_seconds=0, retention_days=7)
        snapshot = Snapshot(store)
        assert snapshot.execute("SELECT story FROM documents").fetchall() == documents
        assert snapshot.execute("SELECT story FROM stored.ended_stories ORDER BY story").fetchall() == rows
