import json
import random

import numpy as np
import pandas as pd
import pytest

from benchmarks.made_runs import store_run
from crosscurrent import UserError, open_run
from crosscurrent.dashboard.brief import render_brief
from crosscurrent.query.analysis import Latest
from tests.city import at

TRUE_EFFECT = (0.2 * (2 - 3.75)) - (0.1 * (3 - 3.75))  # of topic 0, which grows from 10% at 3 stars to 20% at 2


def made_documents(count=3000):
    """In version 2, from 8 March, topic 0 comes up twice as often and is rated a star lower."""
    rng, rows = random.Random(1), []
    for number in range(count):
        is_new = number >= count / 2
        topic = 0 if rng.random() < (0.2 if is_new else 0.1) else rng.choice([1, 2, 3, None])
        stars = (3 - is_new if topic == 0 else 4) + rng.randint(-1, 1)
        own = {"version": "new" if is_new else "old", "minutes": rng.random()} | (
            {"stars": stars} if number % 7 else {}
        )
        time = at("2026-03-01") + number * 14 * 86_400 // count
        rows.append({"source": rng.choice("ab"), "time": time, "text": "words", "topic": topic, "round": 0} | own)
        rows[-1]["attributes"] = json.dumps(own)
    return pd.DataFrame(rows).astype({"topic": "Int64"})


DOCUMENTS = made_documents()
RATED = DOCUMENTS.dropna(subset="stars")


def stored(path):
    words = {(topic, None): [word] for topic, word in enumerate(["refund", "seat", "crew", "meal"])}
    store_run(path, DOCUMENTS.drop(columns=["version", "minutes", "stars"]), words, dict.fromkeys(range(4), 0))
    return open_run(path)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("scores"))


@pytest.mark.parametrize(
    ("where", "against", "one", "other"),
    [
        ("version:new", "version:old", RATED.version == "new", RATED.version == "old"),
        ("source:a", "version:old", RATED.source == "a", RATED.version == "old"),  # these overlap
        ("topic:0", "NOT topic:0", RATED.topic.eq(0).fillna(False), RATED.topic.ne(0).fillna(True)),
    ],
)
def test_effects_and_their_intervals_equal_pandas(run, where, against, one, other):
    found, (one, other) = run.compare(against, where=where), (one.astype(bool), other.astype(bool))
    means = RATED.stars[one].mean(), RATED.stars[other].mean()
    assert found.effect.sum() == pytest.approx(means[0] - means[1]) == found.attrs["difference"]
    assert found.topic.isna().sum() == 1
    assert (found.from_share + found.from_rating).tolist() == pytest.approx(found.effect.tolist())
    for row in found.fillna({"topic": -1}).itertuples():
        has = (RATED.topic.fillna(-1) == row.topic).astype(bool)
        part = (RATED.stars - np.mean(means)) * has
        assert row.effect == pytest.approx(part[one].mean() - part[other].mean())
        assert (row.documents, row.share_against) == (has[one].sum(), pytest.approx(has[other].mean()))
        pulls = one * (part - part[one].mean()) / one.sum() - other * (part - part[other].mean()) / other.sum()
        assert row.high - row.effect == pytest.approx(1.96 * np.sqrt((pulls**2).sum()), rel=0.01)


def test_a_fall_is_laid_on_the_topic_that_came_up_more_and_was_rated_lower(run):
    first = run.compare("version:old", where="version:new").iloc[0]
    assert first.topic == 0
    assert first.low < TRUE_EFFECT < first.high < 0
    assert max(first.from_share, first.from_rating) < -0.05


def test_periods_are_compared_as_filters_are(run):
    by_version = run.compare("version:old", where="version:new")
    pd.testing.assert_frame_equal(run.compare(since="2026-03-08"), by_version)
    pd.testing.assert_frame_equal(run.compare(since="2026-03-08", against_until="2026-03-07"), by_version)
    same = run.compare("source:a", where="source:a", by="Minutes")
    assert same[["effect", "low", "high"]].abs().max().max() < 1e-6


def test_merged_and_hidden_topics_still_add_up(run, tmp_path):
    edited = stored(tmp_path)
    edited.merge(1, 2)
    edited.hide(3)
    found = edited.compare(since="2026-03-08")
    assert len(found) == 3
    assert found.effect.sum() == pytest.approx(run.compare(since="2026-03-08").effect.sum())
    assert found.documents.sum() == (RATED.version == "new").sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"against": "unicorn"}, "no document that matches unicorn has a number for stars"),
        ({"by": "stras"}, "no attribute 'stras'. This run's numbers are: minutes, stars"),
        ({"by": "version"}, "has a number for version"),
    ],
)
def test_a_mistake_is_named(run, arguments, message):
    with pytest.raises(UserError, match=message):
        run.compare(**arguments)


def test_scores_are_the_means_by_day(run):
    days = RATED.groupby((RATED.time - at("2026-03-01")) // 86_400).stars
    found = run.scores(unit="day")
    assert found["mean"].tolist() == pytest.approx(days.mean().tolist())
    assert found.documents.tolist() == days.size().tolist()


def test_a_brief_says_when_the_rating_fell_though_it_is_steady_since(tmp_path):
    stored(tmp_path)
    brief, means = render_brief(Latest(tmp_path).analysis(), "md"), RATED.groupby("version").stars.mean()
    assert f"At its sharpest, the rating **fell by {means['old'] - means['new']:.2f}**" in brief
    assert f"to {means['new']:.2f} in 8 to 14 Mar 2026. Most of that is in **refund**" in brief


def test_ratings_on_different_scales_are_averaged_only_when_asked_for(tmp_path):
    stars = RATED["stars"] * RATED["source"].map({"a": 1, "b": 2})
    mixed = RATED[["source", "time", "text", "topic"]].assign(attributes=[json.dumps({"stars": n}) for n in stars])
    store_run(tmp_path, mixed, {(topic, None): ["word"] for topic in range(4)}, dict.fromkeys(range(4), 0))
    with pytest.raises(UserError, match="different scales"):
        open_run(tmp_path).compare("source:b", where="source:a")
    assert open_run(tmp_path).compare("source:b", where="source:a", by="stars")["effect"].sum() < -3
    assert "the rating" not in render_brief(Latest(tmp_path).analysis(), "md")
