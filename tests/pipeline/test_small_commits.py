"""Commits that write only what has changed: patches of the state, and slices of the windows."""

from pathlib import Path

import pandas as pd
import pytest

from crosscurrent import open_run
from crosscurrent.actors import slicing
from crosscurrent.ingest.records import parse_rows
from crosscurrent.models.lift import hyperparameters
from crosscurrent.pipeline.deletion import erase_documents
from crosscurrent.pipeline.local import LocalJob
from crosscurrent.pipeline.recovery import load_checkpoint
from crosscurrent.store.checkpoints import read_states
from crosscurrent.store.commits import Store
from harness.jobs import job_for, planted

ROWS = [row | {"source": "ab"[n % 2], "time": 1.7e9 + 60 * n} for n, row in enumerate(planted("a", 700))]
ROWS[605] |= {"text": "tram strike zanzibarian"}


@pytest.fixture(autouse=True)
def small_slices(monkeypatch):
    monkeypatch.setattr(slicing, "_SLICE_ROWS", 40)
    monkeypatch.setattr(hyperparameters, "PLACING_FROM_DOCUMENTS", 100)  # so that older documents keep their topics


def started(folder):
    return LocalJob(job_for(folder, {}, window=250), Store(folder))


def play(local, start, end):
    local.play(list(parse_rows(ROWS[start:end], "", local.job)))


def patched(folder):
    local = started(folder)
    for start, end in ((0, 600), (600, 604), (604, 608), (608, 612)):
        play(local, start, end)
        before, after = local.store.latest(), local.pipeline.commit()
    assert len(after.checkpoints[0].patches) == 2
    assert len(set(after.tables["window"]) & set(before.tables["window"])) > 6
    return local


def test_a_job_goes_on_from_patches_and_slices_as_if_it_had_never_stopped(tmp_path):
    patched(tmp_path / "stopped")
    for local in (started(tmp_path / "stopped"), patched(tmp_path / "whole")):
        play(local, 612, 700)
        local.pipeline.commit()
    stopped, whole = (open_run(tmp_path / name) for name in ("stopped", "whole"))
    assert len(whole.table("documents")) == 700
    for table in ("documents", "topic_words"):
        pd.testing.assert_frame_equal(stopped.table(table), whole.table(table))


@pytest.mark.parametrize("damaged", [False, True])
def test_an_erasure_leaves_no_patch_or_slice_with_the_text_and_the_job_goes_on(tmp_path, damaged):
    store = patched(tmp_path).store
    lost = store.latest().tables["window"][3] if damaged else None
    if lost:
        Path(tmp_path, lost.path).unlink()
    erase_documents(store, open_run(tmp_path).table("documents").query("id == '605'"))

    assert not list(tmp_path.glob("checkpoints/patch-*"))
    for checkpoint in store.latest().checkpoints:
        parts = read_states(store, checkpoint).values()
        assert not any(b"zanzibar" in array.tobytes() for part in parts for array in part.values())
    local = started(tmp_path)
    play(local, 612, 700)
    local.pipeline.commit()
    documents = open_run(tmp_path).table("documents")
    assert (len(documents), documents["id"].is_unique) == (699 - (lost.rows if lost else 0), True)


def test_whichever_file_of_a_checkpoint_is_lost_there_is_another_checkpoint(tmp_path):
    store = patched(tmp_path).store
    newest, older = (manifest := store.latest()).checkpoints
    for file in newest.all_files():
        hidden = Path(tmp_path, file.path).rename(tmp_path / "hidden")
        assert load_checkpoint(store, manifest)[0] == older
        hidden.rename(tmp_path / file.path)


def test_a_commit_beside_a_round_holds_nothing_of_that_round(tmp_path):
    local = patched(tmp_path)
    play(local, 612, 620)
    local.pipeline.begin_commit()
    play(local, 620, 700)
    assert sum(local.pipeline.end_commit().progress.documents.values()) == 620
    assert len(open_run(tmp_path).table("documents")) == 620
    local.pipeline.commit()
    assert len(open_run(tmp_path).table("documents")) == 700
