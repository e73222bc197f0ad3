"""A run stored by any release must open and resume in this one. Never regenerate these: add one for a new format."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from crosscurrent import TopicMiner, open_run
from crosscurrent.store import housekeeping
from crosscurrent.store.commits import Store
from crosscurrent.store.schema import SCHEMAS
from harness.jobs import STORIES, job_for, mine_locally, planted, write_jsonl
from harness.news import planted_news

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(params=["format-1-lift", "format-1-mcdmafp"])
def stored(request, tmp_path):
    return shutil.copytree(FIXTURES / request.param, tmp_path / "run")


def topics_by_story(documents):
    return documents.groupby("label")["topic"].agg(lambda topics: topics.mode()[0]).to_dict()


def test_it_opens_whole(stored):
    run = open_run(stored)
    tables = {name: run.table(name) for name in run.tables}
    expected = pd.DataFrame(planted("social", 80) + planted("wire", 80))
    found = tables["documents"].sort_values(["source", "sequence"], ignore_index=True)
    assert found[list(expected)].to_numpy().tolist() == expected.to_numpy().tolist()
    assert "Late trams" in set(tables["topics"]["name"])
    assert tables["rejects"]["reason"].tolist() == ["duplicate"]


def test_it_predicts_as_it_did(stored):
    topics = topics_by_story(open_run(stored).table("documents"))
    assert TopicMiner.load(stored).predict(STORIES.values(), source="wire").tolist() == [topics[s] for s in STORIES]


def test_it_resumes_with_its_topics_and_its_memory_of_ids(stored, tmp_path):
    miner = TopicMiner.load(stored)
    topics = topics_by_story(miner.documents_)
    miner.partial_fit(planted("wire", 80)[79:] + planted("wire", 40, start=80)).save(stored)
    path = write_jsonl(tmp_path / "social.jsonl", planted("social", 40, start=80))

    documents = mine_locally(job_for(stored, {"social": {"files": [path]}}, **miner.get_params()))

    assert len(documents) == 240
    assert topics_by_story(documents.query("sequence >= 80")) == topics


def test_it_gains_stories_but_keeps_no_attributes_unless_asked(stored):
    news = [row | {"author": "a name"} for row in planted_news(events=4, reports=10, publishers=3)]
    for batch in (news[:15], news[15:30]):
        TopicMiner.load(stored).partial_fit(batch).save(stored)
    miner = TopicMiner.load(stored).set_params(attributes=["author"]).partial_fit(news[30:])
    assert miner.documents_[["story", "attributes"]].count().tolist() == [40, 10]
    assert miner.run_.table("stories")["documents"].sum() == 40


@pytest.mark.parametrize("kind", ["VARCHAR", "BIGINT", "TIMESTAMPTZ", "BOOLEAN"])
def test_a_column_added_to_every_table_is_null_in_old_files(stored, monkeypatch, kind):
    before = open_run(stored).table("documents")
    for table in SCHEMAS.keys() - {"window"}:
        monkeypatch.setitem(SCHEMAS, table, SCHEMAS[table] | {"added": kind})
    monkeypatch.setattr(housekeeping, "FAN_IN", 2)

    assert open_run(stored).table("rejects")["added"].isna().tolist() == [True]
    TopicMiner.load(stored).partial_fit(planted("wire", 80)[79:] + planted("wire", 40, start=80)).save(stored)
    housekeeping.compact(Store(stored))

    run = open_run(stored)
    assert [len(Store(stored).latest().tables[table]) for table in ("documents", "rejects")] == [1, 1]
    assert run.table("rejects")["added"].isna().tolist() == [True, True]
    assert run.sql("SELECT count(added) AS added FROM stored.documents")["added"].tolist() == [0]
    columns = ["source", "id", "text", "label"]
    assert run.table("documents")[columns][: len(before)].equals(before[columns])


def test_format_2_keeps_its_stories_attributes_edits_and_watches(tmp_path):
    """It holds the first 60 of these documents."""
    news = planted_news(events=6, reports=15, publishers=4)
    miner = TopicMiner.load(shutil.copytree(FIXTURES / "format-2-news", tmp_path / "run"))
    before = miner.documents_.set_index("id")["story"]
    assert (miner.run_.count('topic:"Mine"'), miner.run_.watches()["documents"].tolist()) == (1, [24])

    documents = miner.partial_fit(news[60:]).documents_.set_index("id")

    assert documents["story"][before.index].equals(before)
    assert documents.groupby("label")["story"].nunique().tolist() == [1] * 6


@pytest.fixture
def desk(tmp_path):
    return shutil.copytree(FIXTURES / "format-2-desk", tmp_path / "desk")


def test_format_2_opens_with_the_assignments_edits_and_watches_that_its_release_showed(desk):
    run = open_run(desk / "run")
    expected = pd.read_csv(desk / "assignments.csv", dtype_backend="numpy_nullable")

    found = run.table("documents").sort_values("number", ignore_index=True)

    assert found[list(expected)].astype(expected.dtypes).equals(expected)
    assert {"Renamed by hand", "Hoops", "Ferries"} <= set(run.table("topics")["name"])
    assert (len(run.history()), run.history()["undone"].sum()) == (11, 1)
    assert run.watches()["name"].tolist() == ["Spill", "Low stars", "By name"]
    assert (run.count("stars:<3"), run.count("desk:city")) == (58, 64)
    assert sorted(run.table("rejects")["reason"]) == ["duplicate", "malformed"]
