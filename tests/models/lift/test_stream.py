"""The model over many rounds: ids, fading, caps and restarts."""

import numpy as np
import pytest

from crosscurrent.models.contract import Event
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.prior import DOCUMENTS, MASS
from crosscurrent.models.lift.settings import LiftSettings
from crosscurrent.models.settings import SeedTopic
from crosscurrent.tokens import word_hash
from harness.rounds import resolve
from tests.models.lift.stories import batch, homes, play, start, write

STORIES = [f"story{n}" for n in range(8)]
START = 1.7e9  # seconds: a day in 2023


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["young", "large"])
def any_model(request, monkeypatch):
    """A large model takes small rounds in one step."""
    if request.param == "large":
        monkeypatch.setattr(hp, "PLACING_FROM_DOCUMENTS", 0)


def live(rounds):
    return {topic.id: topic for topic in rounds.coordinator.findings().topics}


def drifting(number, size=60, dimension=0):
    """A round of two sources, one of them in two shards, whose stories come and go."""
    rng, batches = np.random.default_rng(number), {}
    for key in [("blog", 0), ("wire", 0), ("wire", 1)][number % 2 :]:
        stories = [f"subject{n % 3}/{n}" for n in 2 * number + rng.integers(8, size=size)]
        vectors = rng.normal(0, max(dimension, 1) ** -0.5, (size, dimension)).astype(np.float32)
        vectors.flags.writeable = False
        batches[key] = batch(write(stories, rng, [key[0]]), vectors=vectors if dimension else None)
    return batches


def test_a_new_word_can_lead_a_new_topic_and_old_topics_keep_their_ids(rng):
    rounds = start()
    first = homes(STORIES * 7, play(rounds, STORIES * 7, rng))
    documents = write(STORIES * 3, rng) + write(["ferry"] * 30, rng, ["hydrofoil"])
    second = homes(STORIES * 3 + ["ferry"] * 30, rounds.play({("wire", 0): batch(documents)})["wire", 0])
    assert second == first | {"ferry": len(STORIES)}
    assert len(play(rounds, STORIES[:7], rng)) == 7
    assert len(rounds.group.samplers["wire", 0].assignments().topics) == 56 + 54 + 7
    leaders = {each.id: each.words[0] for each in rounds.coordinator.findings().topic_words}
    assert leaders[second["ferry"]] == word_hash("hydrofoil")


def test_small_rounds_find_the_stories(any_model, rng):
    rounds, stories = start(), [f"subject{n % 4}/{n}" for n in rng.integers(24, size=600)]
    for first in range(0, 600, 20):
        play(rounds, stories[first : first + 20], rng)
    assert len(set(homes(stories, rounds.group.samplers["wire", 0].assignments().topics).values())) == 24


def test_a_large_model_places_a_small_round_in_one_step_and_still_notices_what_is_new(rng):
    rounds = start(seed_topics=[SeedTopic(name="Ferries", words=["hydrofoil"])])
    stories = STORIES * (hp.PLACING_FROM_DOCUMENTS // len(STORIES) + 100)
    known = homes(stories, play(rounds, stories, rng))
    documents = write(STORIES + ["flood"] * 6, rng) + write(["ferry"] * 3, rng, ["hydrofoil"])
    found = homes(STORIES + ["flood"] * 6 + ["ferry"] * 3, rounds.play({("wire", 0): batch(documents)})["wire", 0])
    prior = rounds.coordinator.publish()
    assert prior.steps == 1
    assert found.items() >= known.items()
    assert found["flood"] not in [*known.values(), found["ferry"]]
    assert prior.labels[prior.seeds == 0].tolist() == [found["ferry"]]


def test_a_topic_that_holds_two_stories_splits_and_the_larger_keeps_its_id(rng):
    rounds, stories = start(), STORIES * 20 + STORIES[:1] * 20
    first = homes(stories, play(rounds, stories, rng))
    rounds.coordinator.catch_up(rounds.coordinator.next_ids(), [Event("merged", first["story1"], first["story0"])])
    rounds.group.follow(rounds.coordinator.prior)
    assert len(live(rounds)) == len(STORIES) - 1
    play(rounds, STORIES[2:] * 60, rng)
    second = homes(stories, rounds.group.samplers["wire", 0].assignments().topics[: len(stories)])
    assert second == first | {"story1": len(STORIES)}


def test_shards_agree_on_their_topics(rng):
    topics = start().play({("wire", shard): batch(write(STORIES * 6, rng)) for shard in range(8)})
    assert len(set(homes(STORIES * 48, np.concatenate(list(topics.values()))).values())) == len(STORIES)


@pytest.mark.parametrize(("remembered", "returns"), [(100, True), (0, False)])
def test_a_story_fades_retires_and_returns(remembered, returns, rng):
    rounds = start(half_life_documents=70, max_retired_topics=remembered)
    topic = homes(STORIES * 10, play(rounds, STORIES * 10, rng))["story0"]
    play(rounds, STORIES[1:] * 10, rng)
    assert live(rounds)[topic].weight == pytest.approx(5, abs=0.1)
    for _ in range(5):
        play(rounds, STORIES[1:] * 10, rng)
    (retirement,) = (event for event in rounds.events if event.kind == "retired" and event.id == topic)
    assert topic not in live(rounds)
    assert retirement.theme >= 0
    assert word_hash("story0:3") in retirement.words
    rounds.restart()
    assert homes(["new"] * 10, play(rounds, ["new"] * 10, rng))["new"] >= len(STORIES)
    assert (homes(["story0"] * 10, play(rounds, ["story0"] * 10, rng))["story0"] == topic) == returns
    assert (Event("revived", topic) in rounds.events) == returns


def test_counts_fade_by_the_documents_times_and_no_stray_date_moves_them(rng):
    rounds = start(half_life_hours=24)
    topic = homes(STORIES * 10, play(rounds, STORIES * 10, rng, times=np.full(80, START)))["story0"]
    for hours in (48, 2):
        play(rounds, STORIES[1:] * 9, rng, times=START + 3600.0 * np.array([1e6, np.nan, *[hours] * 61]))
        assert live(rounds)[topic].weight == pytest.approx(2.5, abs=0.05)
    after_a_gap = play(rounds, STORIES * 10, rng, times=np.full(80, 1e10))
    assert homes(STORIES * 10, after_a_gap)["story0"] == topic
    assert sum(each.weight for each in live(rounds).values()) == pytest.approx(80)


@pytest.mark.parametrize("wild", [2.9e9, 0.0])
def test_a_wild_date_alone_in_its_round_costs_no_topic_and_fading_goes_on(wild, rng):
    rounds = start(half_life_hours=24)
    topics = homes(STORIES * 10, play(rounds, STORIES * 10, rng, times=np.full(80, START)))
    play(rounds, STORIES[1:2], rng, times=np.array([wild]))
    assert live(rounds).keys() >= set(topics.values())
    rounds.restart()
    play(rounds, STORIES[1:] * 3, rng, times=np.full(21, START + 24 * 3600))
    assert live(rounds)[topics["story0"]].weight == pytest.approx(5, abs=0.1)


def test_totals_match_the_assignments_as_topics_come_and_go(any_model):
    rounds = start(half_life_documents=0)
    for number in range(12):
        rounds.play(drifting(number))
    prior, samplers = rounds.coordinator.publish(), rounds.group.samplers.values()
    ids, documents = np.unique(np.concatenate([each.assignments().topics for each in samplers]), return_counts=True)
    assert np.array_equal(ids, prior.labels)
    assert prior.size(DOCUMENTS) == pytest.approx(documents)
    assert np.bincount(prior.counts.topics, prior.counts.weights) == pytest.approx(prior.size(MASS), rel=1e-3)
    assert all(((each.assignments().confidence > 0) & (each.assignments().confidence <= 1)).all() for each in samplers)


def test_caps_hold_and_every_id_is_accounted_for():
    own = LiftSettings(max_counts=1000)
    rounds = start(window=100, own=own, half_life_documents=400, max_words=500, max_topics=12, max_retired_topics=5)
    given, sizes = [], []
    for number in range(30):
        given += rounds.play(drifting(number)).values()
        sizes.append(sum(array.nbytes for array in rounds.coordinator.state().values()))
        assert len(rounds.coordinator.vocabulary()) <= 500
        assert len(rounds.group.prior.counts.weights) <= 1000
        assert len(live(rounds)) <= 12
    assert max(sizes[20:]) < 1.2 * max(sizes[8:12])
    assert (resolve(rounds, np.concatenate(given))[1] >= 0).all()
    births = [event.id for event in rounds.events if event.kind == "born"]
    assert births == list(range(rounds.coordinator.next_ids()[0]))
    assert not live(rounds).keys() & {event.id for event in rounds.events if event.kind == "merged"}


@pytest.mark.parametrize("dimension", [0, 16])
def test_a_restart_at_every_round_changes_nothing(dimension):
    seeds = [SeedTopic(name="Late", words=["subject0/12:1", "subject0/12:2"])]
    steady, restarted = (start(window=90, half_life_documents=200, max_words=600, seed_topics=seeds) for _ in range(2))
    for number in range(10):
        restarted.restart()
        first, second = (rounds.play(drifting(number, dimension=dimension)) for rounds in (steady, restarted))
        assert all(np.array_equal(first[key], second[key]) for key in first)
        assert steady.held_out == restarted.held_out
    assert steady.events == restarted.events
    for name, array in steady.coordinator.state().items():
        assert array.tobytes() == restarted.coordinator.state()[name].tobytes(), name


def test_a_restart_between_small_rounds_changes_nothing(any_model):
    steady, restarted = (start(window=900, half_life_documents=2_000) for _ in range(2))
    for number, size in enumerate([400] + [10] * 12):
        restarted.restart()
        for rounds in (steady, restarted):
            rounds.play(drifting(number, size))
    assert steady.events == restarted.events
    for name, array in steady.coordinator.state().items():
        assert array.tobytes() == restarted.coordinator.state()[name].tobytes(), name


def test_an_older_state_catches_up_with_ids_and_merges(rng):
    rounds = start()
    found = homes(STORIES * 10, play(rounds, STORIES * 10, rng))
    older, younger = sorted([found["story0"], found["story1"]])
    rounds.coordinator.catch_up((50, 20), [Event("merged", younger, older)])
    rounds.restart()
    assert younger not in live(rounds)
    assert live(rounds)[older].weight == pytest.approx(20)
    assert play(rounds, ["new"] * 10, rng).min() >= 50
    assert younger not in play(rounds, STORIES * 10, rng)
