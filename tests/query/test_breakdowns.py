"""Filters, periods, splits and watches, through `Run`."""

import json
import time

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.made_runs import store_run
from crosscurrent import UserError, open_run
from crosscurrent.query.analysis import Latest
from crosscurrent.query.splits import split_by
from crosscurrent.query.wording import topic_wordings
from crosscurrent.store.commits import Store
from tests.city import CUP, FERRY, RENT, SPILL, THEMES, TRAM, WORDS, at, city_documents


@pytest.fixture(scope="module")
def reviews():
    """In March the cup is over, rent is discussed three times as much, and a tanker leaks."""
    rng, documents = np.random.default_rng(0), city_documents()
    in_march = documents.time >= at("2026-03-01")
    rent = documents[in_march & (documents.topic == RENT)]
    spill = pd.DataFrame({"source": "wire", "text": "oil", "topic": SPILL, "time": at("2026-03-05") + np.arange(30)})
    documents = pd.concat([documents[~in_march | (documents.topic != CUP)], rent, rent, spill], ignore_index=True)
    documents["stars"] = np.where(documents.topic == RENT, *rng.integers([[1], [3]], [[4], [6]], (2, len(documents))))
    documents["region"] = rng.choice(["North", "north", "South", ""], len(documents))
    documents["paid"] = rng.integers(1000, size=len(documents)) * rng.integers(2, size=len(documents))
    columns = documents[["stars", "region", "paid"]].rename(columns={"paid": "paid (£)"})
    return documents.assign(attributes=[json.dumps(row) for row in columns.to_dict("records")])


@pytest.fixture(scope="module")
def path(reviews, tmp_path_factory):
    path = tmp_path_factory.mktemp("reviews")
    store_run(path, reviews, WORDS, THEMES)
    return path


@pytest.fixture(scope="module")
def run(path):
    return open_run(path)


def test_one_filter_and_period_count_alike_everywhere(run, reviews):
    focus = {"where": "stars:<4 AND NOT source:forum", "since": "2026-02-20", "until": "2026-03-02"}
    wanted = reviews.query(f"stars < 4 and source != 'forum' and {at('2026-02-20')} <= time < {at('2026-03-03')}")
    by_topic = wanted.topic.value_counts().to_dict()
    assert run.count(**focus) == run.timeline(**focus).documents.sum() == len(wanted)
    assert len(run.documents(**focus, limit=5000)) == len(wanted)
    for table in (run.topics(**focus), run.split_by("region", **focus), run.changes(**focus)):
        assert dict(zip(table.topic, table.documents, strict=True)) == by_topic
    with pytest.raises(UserError, match="period is empty"):
        run.topics(since="2026-03-02", until="2026-03-01")


def test_a_month_is_set_against_the_month_before(run):
    changes = run.changes(since="2026-03", until="2026-03")
    assert (
        dict(zip(changes.topic, changes.kind, strict=True)).items()
        >= {RENT: "rose", CUP: "went", SPILL: "came"}.items()
    )
    assert str(changes.attrs["before"]["start"].date()) == "2026-02-01"
    assert (changes.attrs["now"]["partial"], changes.attrs["before"]["partial"]) == (True, False)
    assert set(run.changes(since="2026-02-01", until="2026-02-03").kind) == {"steady"}


def test_a_source_ignores_what_only_the_others_have(run):
    kinds = run.coverage("forum").set_index("topic").kind
    assert kinds[[FERRY, TRAM, CUP]].tolist() == ["stresses", "ignores", "ignores"]


def test_a_topics_mean_and_pull(run, reviews):
    rent = run.split_by("STARS").set_index("topic").loc[RENT]
    own, rest = reviews.stars[reviews.topic == RENT], reviews.stars[reviews.topic != RENT]
    assert rent["stars=1"] == (own == 1).sum()
    assert rent.pull == pytest.approx(reviews.stars.mean() - rest.mean())
    assert (rent.mean_low, rent.mean_high) == pytest.approx(stats.ttest_1samp(own, 0).confidence_interval(), abs=1e-3)
    welch = np.array(stats.ttest_ind(own, rest, equal_var=False).confidence_interval()) * len(own) / len(reviews)
    assert (rent.pull_low, rent.pull_high) == pytest.approx(tuple(welch), abs=1e-3)


@pytest.mark.parametrize(("attribute", "values"), [("region", 3), ("stars", 5), ("paid (£)", 5), ("source", 3)])
def test_each_value_of_a_split_has_the_filter_that_finds_it(run, path, reviews, attribute, values):
    split = split_by(Latest(path).analysis(), attribute)
    assert (len(split.values), split.documents) == (values, len(reviews))
    assert {value: run.count(split.filters[value]) for value in split.values} == split.values


def test_a_watch_has_its_own_topics_and_bursts(run):
    run.save_watch("Housing", "landlord OR 房租")
    run.save_watch("Sport", "goal")
    housing, sport = run.watches().itertuples()
    assert (housing.documents, housing.topics, housing.bursts) == (
        run.count(housing.where),
        ["rent, landlord, tenants"],
        1,
    )
    assert (sport.latest, sport.before, sport.bursts) == (24, 7 * 24, 0)
    run.delete_watch("Sport")
    assert run.watches().name.tolist() == ["Housing"]


def test_a_stray_document_gives_a_source_no_wording_and_a_topic_no_language(tmp_path):
    documents = city_documents()
    strays = (documents.topic == RENT) & (documents.source == "forum")
    documents.loc[documents.index[strays][1:], "topic"] = FERRY
    documents.loc[0, "topic"] = SPILL
    store_run(tmp_path, documents, WORDS, THEMES)
    wording = topic_wordings(Latest(tmp_path).analysis(), [RENT])[RENT]
    assert (list(wording.sources), wording.too_few, wording.languages) == (["social", "wire"], ["forum"], {})
    run = open_run(tmp_path)
    assert SPILL not in set(run.topics().topic)
    run.rename(SPILL, "Named, and so no one-off")
    assert SPILL in set(run.topics().topic)


@pytest.mark.parametrize(
    ("said", "commit_age", "reading_age", "state"),
    [
        ("running", 5, 5, "running"),
        ("running", 30, 3600, "idle"),
        ("running", 600, 600, "silent"),
        ("stopped", 5, 5, "stopped"),
        ("finished", 9000, 9000, "finished"),
    ],
)
def test_the_jobs_state(run, path, said, commit_age, reading_age, state):
    now = time.time()
    changes = {"state": said, "time": now - commit_age, "last_read": now - reading_age}
    Store(path).commit(lambda manifest: manifest.replace(progress=manifest.progress.replace(**changes)))
    status = run.status()
    assert status["state"] == state
    assert (
        status["since"] is None
        if state == "running"
        else status["since"].timestamp() == pytest.approx(now - reading_age, abs=1)
    )
