"""A store that is full or away."""

import errno
import os
import threading
import time
from pathlib import Path

import pytest

from crosscurrent import CrosscurrentError, UserError, open_run
from crosscurrent.cluster import outage
from crosscurrent.cluster.observer import Observer
from crosscurrent.cluster.outage import Outage
from crosscurrent.filesystem import Folder
from crosscurrent.store.commits import Store
from crosscurrent.store.verification import verify
from harness.jobs import job_for, mine, mine_locally, planted, write_jsonl


def files_of(job):
    return {path: path.stat().st_size for path in Path(job.output).rglob("*") if path.is_file()}


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.setattr(outage, "_FIRST_PAUSE_SECONDS", 0)
    path = write_jsonl(tmp_path / "wire.jsonl", planted("wire", 200))
    return job_for(tmp_path / "run", {"wire": {"files": [path]}}, batch_size=50, window=10, commit_seconds=0)


@pytest.fixture
def fill_the_disk(job, monkeypatch):
    """From then on, the run cannot grow by more than `room`."""

    def fill(room=0):
        create, size = Folder.create, sum(files_of(job).values()) + room

        def create_if_it_fits(folder, path, data):
            if sum(files_of(job).values()) + len(data) > size:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            create(folder, path, data)

        monkeypatch.setattr(Folder, "create", create_if_it_fits)

    return fill


@pytest.mark.parametrize("room", [0, 5_000, 20_000])
def test_a_commit_that_does_not_fit_leaves_no_file(job, fill_the_disk, room):
    mine_locally(job, rounds=2)
    before = files_of(job)
    fill_the_disk(room)
    with pytest.raises(CrosscurrentError, match="No space left"):
        mine_locally(job)
    assert files_of(job) == before


def test_retention_frees_a_disk_with_no_room_even_for_a_manifest(job, fill_the_disk, monkeypatch):
    mine_locally(job, rounds=3)
    store, later = Store(job.output), time.time() + 3 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    outage.make_room(job, store)
    assert len(open_run(job.output).table("documents")) == 150
    fill_the_disk()
    outage.make_room(job.model_copy(update={"retention_days": 1}), store)
    assert len(open_run(job.output).table("documents")) == 10
    assert not verify(store).damage


def test_a_job_that_is_to_end_gives_up_on_a_disk_that_stays_full_and_another_waits(job, fill_the_disk, caplog):
    mine_locally(job, rounds=1)
    fill_the_disk()
    with pytest.raises(CrosscurrentError) as full:
        mine_locally(job)
    stop = threading.Event()
    ending, lasting = (Outage(job, Store(job.output), until_idle, stop) for until_idle in (True, False))
    assert ending.explains(full.value) and not ending.explains(FileNotFoundError())
    for waiter in (ending, lasting, lasting, lasting):
        waiter.wait_out(full.value)
    assert caplog.text.count("the job is waiting") == 1
    with pytest.raises(CrosscurrentError, match="No space left"):
        ending.wait_out(full.value)
    stop.set()
    with pytest.raises(CrosscurrentError, match="stopped while the disk"):
        lasting.wait_out(full.value)


def test_only_an_object_stores_own_faults_are_waited_for(job):
    waiter = Outage(job, Store("memory://outage"), False, threading.Event())
    errors = [ConnectionError(), UserError("no access"), KeyError(), FileNotFoundError()]
    assert [waiter.explains(error) for error in errors] == [True, False, False, False]


@pytest.mark.slow
@pytest.mark.usefixtures("ray_session")
def test_a_job_goes_on_after_a_full_disk_and_after_a_commit_whose_answer_was_lost(job, monkeypatch, caplog):
    create = Folder.create

    def fail_once(folder, path, data, arrives, error):
        if arrives or not path.startswith("manifests"):
            create(folder, path, data)
        if path.startswith("manifests"):
            monkeypatch.setattr(Folder, "create", create)
            raise error

    left = [(True, ConnectionError("no answer")), (False, OSError(errno.ENOSPC, "No space left on device"))]

    class Faults(Observer):
        def on_round(self, result, progress):
            if left:
                fault = left.pop()
                monkeypatch.setattr(Folder, "create", lambda *arguments: fail_once(*arguments, *fault))

    monkeypatch.setattr(Outage, "explains", lambda _, error: isinstance(error.__cause__, OSError))
    run = mine(job, Faults())
    assert sorted(run.table("documents")["id"].astype(int)) == list(range(200))
    assert run.table("rejects").empty
    assert "is full" in caplog.text and "is away" in caplog.text
