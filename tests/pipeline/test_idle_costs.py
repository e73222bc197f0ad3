"""What a job and its readers spend when little is new."""

import time
import weakref
from collections import Counter

from fsspec.implementations.memory import MemoryFileSystem

from crosscurrent import open_run
from crosscurrent.dashboard.server import create_app
from crosscurrent.query import analysis
from crosscurrent.store import housekeeping
from crosscurrent.store.commits import Store
from crosscurrent.store.parquet import encode_rows
from crosscurrent.store.snapshot import Snapshot
from harness.jobs import job_for, local_pipeline, mine_locally, planted, write_jsonl
from harness.news import planted_news


def news_job(folder, output):
    path = write_jsonl(folder / "news.jsonl", planted_news(events=4, reports=10, publishers=3))
    return job_for(output, {"news": {"files": [path]}}, window=20)


def test_a_commit_with_nothing_new_writes_only_its_manifest_and_loses_nothing(tmp_path):
    job = news_job(tmp_path, tmp_path / "run")
    pipeline = local_pipeline(job)
    pipeline.play(pipeline.request())
    busy, before = pipeline.commit(), set((tmp_path / "run").rglob("*"))

    pipeline.play(pipeline.request())
    idle = pipeline.commit("stopped")

    assert [path.parent.name for path in set((tmp_path / "run").rglob("*")) - before] == ["manifests"]
    assert (idle.tables, idle.checkpoints, idle.identities) == (busy.tables, busy.checkpoints, busy.identities)
    assert idle.progress == busy.progress.replace(serial=2, time=idle.progress.time, state="stopped")
    write_jsonl(tmp_path / "news.jsonl", planted("news", 5, start=900))
    assert len(mine_locally(job)) == 45


def test_a_reader_of_an_object_store_fetches_each_table_file_once_whatever_the_commits(tmp_path, monkeypatch):
    job, fetched, fetch = news_job(tmp_path, f"memory://{tmp_path}"), Counter(), MemoryFileSystem.cat_file
    monkeypatch.setattr(
        MemoryFileSystem, "cat_file", lambda fs, path, **at: fetched.update([path]) or fetch(fs, path, **at)
    )
    mine_locally(job)
    run = open_run(job.output)
    for number in range(2):
        assert len(run.table("documents")) == run.table("stories")["documents"].sum() == 40
        Store(job.output).append({"rejects": encode_rows("rejects", [("news", str(number))])})
    assert {count for path, count in fetched.items() if "/tables/" in path} == {1}


def test_the_dashboard_lets_go_of_old_commits(tmp_path, monkeypatch):
    mine_locally(job := news_job(tmp_path, tmp_path / "run"))
    opened = weakref.WeakSet()
    monkeypatch.setattr(analysis, "Snapshot", lambda *args: opened.add(snapshot := Snapshot(*args)) or snapshot)
    client = create_app(job.output).test_client()
    for number in range(4):
        assert [client.get(page).status_code for page in ("/", "/topics", "/documents")] == [200] * 3
        Store(job.output).append({"rejects": encode_rows("rejects", [("news", str(number))])})
    assert len(opened) <= 2


def test_the_files_of_events_level_off_under_retention(tmp_path, monkeypatch):
    store, started = Store(tmp_path), time.time()
    for day in range(40):
        monkeypatch.setattr(time, "time", lambda day=day: started + 86_400 * day)
        store.append({"events": encode_rows("events", [(day, "born", day)])})
        housekeeping.tidy(store, 0, retention_days=7)
    files = store.latest().tables["events"]
    assert (len(files) <= housekeeping.FAN_IN, sum(file.rows for file in files)) == (True, 40)
