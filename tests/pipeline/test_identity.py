"""What counts as a repeat, through whole jobs."""

import json
import os
import random
import shutil
import time
from collections import Counter
from itertools import chain
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from crosscurrent import TopicMiner, open_run
from crosscurrent.cli.fit import fit
from crosscurrent.config import Job
from crosscurrent.ingest.sources import read_files
from crosscurrent.store import housekeeping
from crosscurrent.store.commits import Store
from harness.jobs import STORIES, job_for, mine_locally, planted, write_jsonl
from harness.ledger import Ledger
from tests.feed_server import FeedServer

TESTS = Path(__file__).parent.parent
OLD = [f"tram review {number}" if number % 4 else "Great" for number in range(60)]
NEW = ["a new review", "Great"]
LATER = [f"later {number}" if number % 4 else "Great" for number in range(1, 60)]


def export(path, rows):
    pd.DataFrame(rows if isinstance(rows[0], dict) else {"text": rows}).to_csv(path, index=False)
    os.utime(path, (1, 1))
    return str(path)


def fit_files(run, *arguments):
    options = ["--append"] if Store(run).manifest_numbers() else []
    CliRunner().invoke(fit, [*arguments, "--out", str(run), *options], catch_exceptions=False)
    return open_run(run).table("documents")


@pytest.mark.parametrize(
    ("first", "second", "new"),
    [
        (OLD, NEW + OLD, NEW),
        (OLD, random.Random(1).sample(OLD + NEW, 62), NEW),
        (OLD, random.Random(1).sample(OLD + LATER, 119), LATER),
        (OLD, ["changed", *OLD[2:]], ["changed"]),
        (OLD, OLD[50:] + LATER, LATER),
        (OLD, LATER, LATER),
        ([stray := "a text that comes twice by chance", *OLD], [*OLD[50:], *LATER, stray], [*LATER, stray]),
        (["one", "two"], ["three", "two", "one"], ["three"]),
        (["Great"], ["Great"], ["Great"]),
        ([pasted := "Please reset my password, for I cannot sign in", "one"], ["two", pasted], ["two", pasted]),
    ],
)
def test_only_the_new_rows_of_an_export_without_ids_or_times_are_stored(tmp_path, first, second, new):
    ledger = Ledger(tmp_path / "run")
    for rows in (first, second):
        ledger.judge(list(read_files([export(tmp_path / "posts.csv", rows)], Job())))
    assert Counter(each.text for each in ledger.documents[len(first) :]) == Counter(new)


def test_an_export_is_stored_once_though_the_job_stops_in_its_middle(tmp_path):
    job = job_for(tmp_path / "run", {"posts": {"files": [export(tmp_path / "posts.csv", OLD)]}}, batch_size=40)
    mine_locally(job)
    export(tmp_path / "posts.csv", NEW + OLD)
    mine_locally(job, rounds=1)
    assert Counter(mine_locally(job)["text"]) == Counter(OLD + NEW)


def test_files_that_overlap_in_one_round_are_stored_once(tmp_path):
    files = [export(tmp_path / "a.csv", OLD), export(tmp_path / "b.csv", OLD[50:] + LATER)]
    assert Counter(mine_locally(job_for(tmp_path / "run", {"posts": {"files": files}}))["text"]) == Counter(OLD + LATER)


def test_two_people_write_great_on_one_date_and_a_repeat_keeps_its_record(tmp_path):
    great, bag = ({"date": "2026-03-08", "text": text, "stars": 4} for text in ("Great", "They lost my bag " * 3))
    fit_files(tmp_path / "run", export(tmp_path / "week1.csv", [bag, great, great | {"text": "Fine"}]))
    documents = fit_files(tmp_path / "run", export(tmp_path / "week2.csv", [great, great | {"text": "Late"}, bag]))
    assert sorted(documents["text"]) == ["Fine", "Great", "Great", "Late", bag["text"]]
    [record] = map(json.loads, open_run(tmp_path / "run").table("rejects")["record"])
    assert (record["text"], record["time"][:10], record["attributes"]) == (bag["text"], "2026-03-08", {"stars": 4})


@pytest.mark.parametrize(
    ("name", "start", "options", "sources"),
    [
        ("week2.csv", 30, [], {"week1": 60}),
        ("download.csv", 20, [], {"week1": 50}),
        ("forum.csv", 30, [], {"week1": 30, "forum": 30}),
        ("week2.csv", 30, ["--source", "other"], {"week1": 30, "other": 30}),
    ],
)
def test_a_file_continues_the_source_that_it_is_named_like_or_overlaps(tmp_path, name, start, options, sources):
    rows = [{"id": row["id"], "text": row["text"]} for row in planted("wire", 60)]
    fit_files(tmp_path / "run", export(tmp_path / "week1.csv", rows[:30]))
    documents = fit_files(tmp_path / "run", export(tmp_path / name, rows[start : start + 30]), *options)
    assert documents["source"].value_counts().to_dict() == sources


def test_ids_that_restart_are_all_kept_and_told_apart(tmp_path):
    channels = [planted("wire", 20, {name: STORIES[name]}) for name in ("tram", "flu")]
    rows = [row | {"id": n % 20, "time": 1_772_409_601 + 60 * n} for n, row in enumerate(chain(*channels))]
    miner = TopicMiner().fit(rows)
    assert miner.documents_["id"].tolist() == [f"{n}{suffix}" for suffix in ("", "~2") for n in range(20)]
    assert miner.labels_.tolist() == miner.documents_["topic"].fillna(-1).tolist()


@pytest.mark.parametrize("mishap", ["retention", "a damaged index"])
def test_a_record_is_still_known_after(tmp_path, mishap):
    path, rows = tmp_path / "wire.jsonl", planted("wire", 30)
    job, store = (
        job_for(tmp_path / "run", {"wire": {"files": [write_jsonl(path, rows)]}}, window=10),
        Store(tmp_path / "run"),
    )
    mine_locally(job)
    if mishap == "retention":
        housekeeping.expire(store, time.time())
    else:
        store.folder.delete(store.latest().identities[0].path)
    write_jsonl(path, rows)
    mine_locally(job)
    assert (store.latest().progress.documents, store.latest().progress.rejects) == ({"wire": 30}, {"wire": 30})


def test_a_run_of_format_2_reads_its_inputs_again_without_doubling(tmp_path):
    desk = shutil.copytree(TESTS / "fixtures" / "format-2-desk", tmp_path / "desk")
    before = open_run(desk / "run").table("documents")
    files = [str(desk / "inputs" / name) for name in ("notes.csv", "social.csv", "wire.jsonl")]
    assert len(fit_files(desk / "run", *files, "--set", "alerts=[]")) == len(before)
    assert Store(desk / "run").latest().settings["duplicate_horizon"] is None


def test_an_aggregators_items_are_stored_once_under_their_publishers_though_their_links_change(tmp_path):
    first, second = ((TESTS / "ingest" / "feeds" / f"aggregator-poll{n}.xml").read_bytes() for n in (1, 2))
    with FeedServer() as server:
        for path, body in (("/a", first), ("/a", second), ("/another-search", second)):
            job = job_for(tmp_path / "run", {"press": {"feeds": [server.serve(path, body)]}}, commit_seconds=0)
            documents = mine_locally(job)
    assert documents["source"].value_counts().to_dict() == {"Harbour Courier": 2, "Norrey Post": 2, "Valley Herald": 2}
    headlines = {"Ferry strike halts crossings to Norrey island", "Council approves new library on Mill Street"}
    assert {*documents["title"], *documents["text"]} == headlines
