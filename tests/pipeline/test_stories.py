"""Stories as part of the round: stored once, and the same however the job is stopped or hosted."""

import random
from datetime import timedelta

import pandas as pd
import pytest

from crosscurrent import TopicMiner, open_run
from crosscurrent.actors.source import SourceActor
from crosscurrent.evaluation.agreement import contingency, nmi
from crosscurrent.models.stories import searcher, tracker
from crosscurrent.models.stories.grouping import Tuning
from harness.jobs import job_for, mine_locally, write_jsonl
from harness.news import START, planted_news
from tests.pipeline.test_round import damage

NEWS = planted_news(events=12, reports=15, publishers=40)


@pytest.fixture
def make_job(tmp_path):
    for part in range(2):
        write_jsonl(tmp_path / f"news{part}.jsonl", NEWS[part::2])

    def make(output="run", **settings):
        source = {"files": [f"{tmp_path}/news*.jsonl"], "shards": 2, "fields": {"source": "source"}}
        return job_for(tmp_path / output, {"news": source}, **{"batch_size": 20, "window": 50} | settings)

    return make


@pytest.fixture(params=["ordinary", "dense"])
def pace(request, monkeypatch):
    """In a dense stream, which is here scaled down, the source actors search and score."""
    shares, answer = set(), SourceActor.search
    monkeypatch.setattr(SourceActor, "search", lambda *call: shares.add(call[2]) or answer(*call))
    if request.param == "dense":
        monkeypatch.setattr(tracker, "STEP", 4)
        monkeypatch.setattr(tracker, "LONG_STEP", 10)
        monkeypatch.setattr(tracker, "DENSE_SECONDS", 1e9)
        monkeypatch.setattr(searcher, "_BLOCK", 3)
    yield
    assert shares == ({0, 1} if request.param == "dense" else set())


@pytest.mark.usefixtures("pace")
def test_stopping_and_hosting_change_no_story(make_job):
    whole = mine_locally(make_job("whole", max_actors=2))
    assert nmi(contingency(whole["label"], whole["story"])) > 0.9
    for _ in range(whole["round"].max() + 1):
        resumed = mine_locally(make_job("resumed", max_actors=1), rounds=1)
    pd.testing.assert_frame_equal(resumed, whole)
    tables = [open_run(make_job(name).output).table("stories").drop(columns="related") for name in ("whole", "resumed")]
    pd.testing.assert_frame_equal(*tables)


def test_the_table_of_stories_agrees_with_the_documents():
    miner = TopicMiner(batch_size=20).fit(random.Random(0).sample(NEWS, len(NEWS)))
    documents, stories = miner.documents_, miner.run_.table("stories").set_index("story")
    assert documents.groupby("round").size().max() == 20
    assert documents.sort_values(["round", "time"])["time"].is_monotonic_increasing
    assert stories["documents"].sum() == len(NEWS)
    for story, own in documents.groupby("story"):
        row = stories.loc[story]
        assert (row.documents, row.sources, row.last_time) == (len(own), own["source"].nunique(), own["time"].max())
        assert row.headline in set(own["text"])
        assert row.topic in set(own["topic"].mode())
        assert (row.first_source, row.first_time) in set(zip(own["source"], own["time"], strict=True))
    assert stories["announced"].notna().sum() >= 10


def test_documents_without_times_and_runs_that_decline_have_no_stories():
    timeless = [{"text": row["text"]} for row in NEWS[:30]]
    documents = TopicMiner().fit(NEWS[:30] + timeless).documents_
    assert documents["story"].notna().equals(documents["time"].notna())
    assert TopicMiner(stories=False).fit(NEWS[:30]).run_.table("stories").empty


@pytest.mark.parametrize("interruption", ["a damaged checkpoint", "stories turned off"])
def test_after_the_tracker_is_lost_its_stories_stay_and_no_id_is_used_again(make_job, interruption):
    before = mine_locally(make_job(), rounds=2)
    if interruption == "a damaged checkpoint":
        damage(make_job(), 0)
    else:
        mine_locally(make_job(stories=False), rounds=1)
    after = mine_locally(make_job())
    assert after["story"][: len(before)].tolist() == before["story"].tolist()
    assert after["story"][len(before) :].min() > before["story"].max()
    stories = open_run(make_job().output).table("stories")
    assert sorted(stories["story"]) == sorted(after["story"].dropna().unique())
    assert stories.loc[stories["story"] <= before["story"].max(), "announced"].notna().any()


def developing_story():
    """Two turns of twenty reports, from eight sources, after the planted news."""
    rng, words = random.Random(0), ["harbour", "ferry", "captain", "channel", "council", "inquiry", "crew"]
    turns = ["collision tanker fog"] * 20 + ["arrested charged negligence"] * 20
    return [
        {
            "id": f"turn{n}",
            "source": f"publisher{n % 8}",
            "time": (START + timedelta(days=5, minutes=1 + 30 * n)).isoformat(),
            "text": " ".join([*rng.sample(words, 5), turn]),
        }
        for n, turn in enumerate(turns)
    ]


def test_turns_number_the_documents_and_the_latest_gives_the_headline():
    reports = developing_story()
    miner = TopicMiner(batch_size=10).fit([*NEWS, *reports, reports[-1] | {"id": "copy", "source": "other"}])
    run = miner.run_
    documents, turns = run.table("documents").set_index("id"), run.table("turns")
    own = turns[turns["story"] == documents.loc["turn0", "story"]]
    assert documents.loc[[row["id"] for row in reports], "turn"].tolist() == [0] * 20 + [1] * 20
    assert own[["turn", "documents", "sources"]].values.tolist() == [[0, 20, 8], [1, 21, 9]]
    assert own["time"].tolist() == documents.loc[["turn0", "turn20"], "time"].tolist()
    story = run.table("stories").set_index("story").loc[own["story"].iloc[0]]
    assert story.turns == 2 and story.headline == own["headline"].iloc[1] and "arrested" in story.headline
    assert turns["documents"].sum() == len(documents)
    assert documents.loc["copy", "copy_of"] in set(documents.loc[documents["turn"] == 1, "number"])


def test_documents_that_a_user_merged_stay_together_when_the_tracker_splits_them(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:  # a tracker that takes the first two events for one
        patch.setattr(tracker, "Tuning", lambda: Tuning(join_odds=-50))
        miner = TopicMiner().fit(NEWS[:15])
        miner.partial_fit([{"id": "old", "source": "a", "time": "2025-03-02T09:00:00Z", "text": "an old report"}])
    before = miner.documents_
    mixed, old = before["story"].iloc[0], before["story"].iloc[-1]
    assert before[before["story"] == mixed]["label"].nunique() > 1
    miner.save(run := tmp_path / "run")
    unedited = TopicMiner.load(run).partial_fit(NEWS[15:]).documents_.set_index("id")
    open_run(run).merge_stories([old], into=mixed)
    edited = TopicMiner.load(run).partial_fit(NEWS[15:]).documents_.set_index("id")
    assert unedited.loc[before["id"][:15], "story"].nunique() > 1
    assert edited.loc[before["id"], "story"].nunique() == 1
