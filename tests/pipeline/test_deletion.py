"""After `erase` or retention, no file of the run holds what was deleted."""

import json
import shutil
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

import crosscurrent
from crosscurrent import TopicMiner, UserError, naming, open_run
from crosscurrent.cli.erase import erase
from crosscurrent.ingest.records import parse_rows
from crosscurrent.ingest.spool import Segments
from crosscurrent.pipeline.deletion import requests, with_reading
from crosscurrent.pipeline.local import LocalJob
from crosscurrent.store import housekeeping, text_index
from crosscurrent.store.commits import Store
from crosscurrent.store.derived import StaleError, replace_derived
from crosscurrent.store.manifest import Progress
from crosscurrent.store.parquet import decode_frame
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.verification import verify
from harness.jobs import STORIES, job_for, local_pipeline, mine_locally, planted, write_jsonl
from harness.streams import eventually
from tests.feed_server import FeedServer, rss

DAY = 86_400
SECRETS = ("zorblat", "quuxley", "jdoe77", "鳄梨")
SIGNATURE = "Sent with regards from the desk of Zorblat Quuxley, senior partner and notary"
TOPICS_OR_MENTIONS = [pytest.param({}, id="topics"), pytest.param({"stars": 2}, id="mentions", marks=pytest.mark.slow)]


def files_with(run, *strings):
    """Return the files whose decoded content has any of the strings, in any case."""
    found = set()
    for path in filter(Path.is_file, Path(run).rglob("*")):
        cells = [path.read_bytes()]
        if path.suffix == ".parquet":
            cells += decode_frame(cells[0]).to_numpy(object).ravel().tolist()
        content = b"\n".join(cell if isinstance(cell, bytes) else str(cell).encode() for cell in cells).lower()
        forms = (form.lower().encode() for text in strings for form in (text, json.dumps(text)[1:-1]))
        if any(form in content for form in forms):
            found.add(path.name.partition("-")[0])
    return found


def posts(count, **columns):
    """Return timed posts, of which every fifth is by one person, with words of their own."""
    rows = [row | {"time": 1_780_000_001 + 60 * int(row["id"]), "author": "ann"} for row in planted("wire", count)]
    for row in rows[::5]:
        row.update(author="jdoe77", text=f"Zorblat Quuxley says {row['text']} 鳄梨.\n{SIGNATURE}")
    return [row | columns for row in rows]


def run_erase(run, where, *options):
    return CliRunner().invoke(erase, [str(run), "--where", where, *options], catch_exceptions=False)


def job_over(folder, rows, **settings):
    sources = {"wire": {"files": [write_jsonl(folder / "wire.jsonl", rows)]}}
    return job_for(folder / "run", sources, **{"attributes": ["author", "stars"], "window": 60} | settings)


@pytest.mark.parametrize("columns", TOPICS_OR_MENTIONS)
def test_erasing_a_person_leaves_no_trace_and_a_replay_does_not_bring_them_back(tmp_path, monkeypatch, columns):
    monkeypatch.setattr(text_index, "BLOCK", 64)
    rows = posts(200, **columns)
    edited = rows[5] | {"text": "Zorblat has thought better of it"}
    job = job_over(tmp_path, [*rows, rows[0], rows[1]], batch_size=70)
    unreadable = '{"author": "jdoe77", "text": "cut sh\n{"author": "ann", "text": "cut sh\n'
    with (tmp_path / "wire.jsonl").open("a") as file:
        file.write(unreadable)
    mine_locally(job)
    store = Store(job.output)
    housekeeping.tidy(store, 600, None)
    naming.refresh(Snapshot(store))
    assert files_with(job.output, *SECRETS) >= {"documents", "window", "rejects", "state", "text_index"}

    run_erase(job.output, "author:jdoe77", "--yes")

    assert files_with(job.output, *SECRETS, "senior partner") == set()
    run = open_run(job.output)
    assert sorted(run.table("documents")["id"].astype(int)) == [n for n in range(200) if n % 5]
    assert sorted(run.table("rejects")["reason"]) == ["duplicate", "malformed"]
    assert all(len(run.table(table)) >= 0 for table in run.tables)
    assert run.table("topics").query("documents > 10")["sentence"].notna().all()
    assert verify(store).is_whole

    write_jsonl(tmp_path / "replay.jsonl", [*rows, edited, *planted("wire", 20, start=200)])
    with (tmp_path / "replay.jsonl").open("a") as file:
        file.write(unreadable)
    (tmp_path / "replay.jsonl").replace(tmp_path / "wire.jsonl")
    assert len(mine_locally(job)) == 180
    assert (open_run(job.output).table("rejects")["reason"] == "erased").sum() == 42
    assert files_with(job.output, *SECRETS) == set()


def test_rows_without_ids_stay_erased_when_they_are_exported_again(tmp_path):
    rows = [{"text": row["text"]} for row in posts(40)]
    job = job_over(tmp_path, rows)
    mine_locally(job)
    run_erase(job.output, "zorblat", "--yes")
    for again in (rows[::-1], rows[5:6]):
        (tmp_path / "wire.jsonl").unlink()
        write_jsonl(tmp_path / "wire.jsonl", again)
        assert len(mine_locally(job)) == 32
    assert files_with(job.output, *SECRETS) == set()


def test_nothing_is_erased_without_a_yes(tmp_path):
    mine_locally(job := job_over(tmp_path, posts(10)))
    for where, problem in (("author:jdoe77", "--yes"), (" ", "empty")):
        with pytest.raises(UserError, match=problem):
            run_erase(job.output, where)
    assert len(open_run(job.output).table("documents")) == 10


def test_work_that_began_before_an_erasure_is_not_stored(tmp_path):
    mine_locally(job := job_over(tmp_path, posts(50)))
    write_jsonl(tmp_path / "wire.jsonl", planted("wire", 5, start=50))
    pipeline, snapshot = local_pipeline(job), Snapshot(Store(job.output))
    pipeline.play(pipeline.request())
    run_erase(job.output, "author:jdoe77", "--yes")
    with pytest.raises(StaleError):
        pipeline.commit()
    with pytest.raises(StaleError):
        replace_derived(snapshot, {})
    assert len(mine_locally(job)) == 45
    assert files_with(job.output, *SECRETS) == set()


@pytest.mark.slow
def test_a_job_finishes_an_erasure_that_was_cut_short(tmp_path, monkeypatch):
    mine_locally(job := job_over(tmp_path, posts(50)))
    monkeypatch.setattr(requests, "finish_deletion", lambda store: None)
    run_erase(job.output, "author:jdoe77", "--yes")
    assert len(mine_locally(job)) == 40
    assert files_with(job.output, *SECRETS) == set()


def test_spools_and_owed_alerts_are_cleaned_too(tmp_path):
    items = [
        {"title": f"News {n}", "description": text, "link": f"http://news.example/{n}"}
        for n, text in enumerate([SIGNATURE, "trams"])
    ]
    with FeedServer() as server:
        job = job_for(tmp_path, {"press": {"feeds": [server.serve("/", rss(*items))]}})
        documents = mine_locally(job)[["source", "id", "text"]].to_dict("records")
        outbox = Segments(Store(tmp_path).folder, "alerts/desk")
        outbox.create(0, {"pending": [{"kind": "story", "headline": SIGNATURE, "examples": documents}]})
        run_erase(tmp_path, "zorblat", "--yes")
        assert files_with(tmp_path, *SECRETS) == set()
        assert [each["text"] for each in outbox.read(0)["pending"][0]["examples"]] == ["trams"]
        assert mine_locally(job)["text"].tolist() == ["trams"]
    assert open_run(tmp_path).table("rejects").empty


@pytest.mark.parametrize("name", ["format-1-lift", "format-2-news"])
@pytest.mark.slow
def test_an_older_run_can_be_erased_from_and_goes_on(tmp_path, name):
    run = shutil.copytree(Path(__file__).parent.parent / "fixtures" / name, tmp_path / "run")
    before = open_run(run).table("documents")
    [first] = before[["source", "id", "text", "time"]].head(1).dropna(axis=1).to_dict("records")
    run_erase(run, f'source:"{first["source"]}" AND id:"{first["id"]}"', "--yes")
    assert len(TopicMiner.load(run).partial_fit([first, *planted("new", 5)]).documents_) == len(before) + 4


@pytest.mark.slow
def test_erasing_beside_a_live_job(ray_session, tmp_path):
    job = {"output": tmp_path, "sources": {"wire": {"push": True}}, "commit_seconds": 0, "attributes": ["author"]}
    with crosscurrent.start(job) as live:
        live.push("wire", posts(50))
        live.flush()
        run_erase(tmp_path, "author:jdoe77", "--yes")
        assert files_with(tmp_path, *SECRETS) == set()
        live.push("wire", planted("wire", 20, start=50))
        live.flush()
    assert len(open_run(tmp_path).table("documents")) == 60
    assert files_with(tmp_path, *SECRETS) == set()


@pytest.mark.slow
def test_a_live_job_deletes_what_has_expired_and_goes_on(ray_session, tmp_path):
    job = {"output": tmp_path, "sources": {"wire": {"push": True}}, "commit_seconds": 0, "retention_days": 5 / DAY}
    with crosscurrent.start(job) as live:
        live.push("wire", posts(50))
        live.flush()
        time.sleep(6)
        live.push("wire", planted("wire", 20, start=50))
        eventually(lambda: not live.results.count("zorblat"))
        live.push("wire", planted("wire", 20, start=70))
        live.flush()
    assert Store(tmp_path).latest().progress.documents == {"wire": 90}


@pytest.fixture
def skip_days(monkeypatch):
    clock, skipped = time.time, []
    monkeypatch.setattr(time, "time", lambda: clock() + DAY * sum(skipped))
    return skipped.append


def play(local, rows):
    local.play(list(parse_rows(rows, "wire", local.job)))
    local.commit()


@pytest.mark.parametrize("columns", TOPICS_OR_MENTIONS)
def test_retention_deletes_the_text_everywhere_and_keeps_the_lessons(tmp_path, skip_days, columns):
    job = job_for(tmp_path, {}, retention_days=7, window=150, attributes=["author", "stars"], grace_seconds=0)
    local = LocalJob(job, Store(tmp_path))
    taught = [
        {"id": f"t{n}", "text": f"picket wages {word} Zorblat"} | columns
        for n, word in enumerate(STORIES["tram"].split())
    ]
    play(local, posts(200, **columns) + taught)
    open_run(tmp_path).move("picket AND wages AND zorblat AND NOT says", new="Pay")
    skip_days(5)
    play(local, [row | columns for row in planted("wire", 40, start=200)])
    assert len(open_run(tmp_path).table("documents")) == 248

    skip_days(3)
    local.commit()

    assert sorted(open_run(tmp_path).table("documents")["id"].astype(int)) == list(range(200, 240))
    assert files_with(tmp_path, *SECRETS, "senior partner") == set()
    assert TopicMiner.load(tmp_path).assign(["picket wages Zorblat"], source="wire")["name"].tolist() == ["Pay"]
    play(local, [{"id": "new", "text": "picket wages Zorblat"} | columns, posts(200, **columns)[1]])
    assert open_run(tmp_path).count('id:new AND topic:"Pay"') == 1
    assert len(open_run(tmp_path).table("documents")) == 41


def test_a_year_of_commits_keeps_few_readings_and_each_rounds_age_to_a_twentieth():
    progress, step = Progress(), 6 * 3600
    for rounds in range(1, 1461):
        progress = with_reading(progress.replace(rounds=rounds, time=rounds * step), progress)
    assert len(progress.readings) < 200
    for rounds in range(1, 1461):
        noted = next(stored for reached, stored in progress.readings if reached >= rounds)
        assert noted - rounds * step <= (1460 - rounds) * step / 20
