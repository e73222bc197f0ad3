"""A run stored by any release must open and resume in this one. Never regenerate these: add one for a new format."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from crosscurrent import TopicMiner, open_run
from tests.jobs import STORIES, job_for, mine_locally, planted, write_jsonl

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
    miner.partial_fit(planted("wire", 41, start=79)).save(stored)
    path = write_jsonl(tmp_path / "social.jsonl", planted("social", 40, start=80))

    documents = mine_locally(job_for(stored, {"social": {"files": [path]}}, **miner.get_params()))

    assert len(documents) == 240
    assert topics_by_story(documents.query("sequence >= 80")) == topics
