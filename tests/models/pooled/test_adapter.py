"""The contract, for every whole-corpus model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscurrent.errors import UserError
from crosscurrent.models.contract import NO_TOPIC, Batch
from crosscurrent.tokens import Tokens
from harness.rounds import Rounds
from tests.models.planted_mixtures import list_names, mixed, model_with

RECIPES = [{f"d{n % 2}": 0.6, f"a{n % 3}": 0.4} for n in range(60)]
WIRE = Tokens.concatenate([Tokens.from_words([[]]), mixed(RECIPES)])
FORUM = mixed(({"slang" + name: share for name, share in recipe.items()} for recipe in RECIPES), seed=1)
BATCHES = {("forum", 0): Batch(FORUM), ("wire", 0): Batch(WIRE)}


@pytest.fixture(scope="module", params=["lda", "blda", "rhdp"])
def model(request):
    return model_with(model=request.param)


@pytest.fixture(scope="module")
def played(model):
    rounds = Rounds(model)
    rounds.play(BATCHES)
    return rounds


def test_every_document_keeps_its_place_and_has_a_mixture(played):
    topics, confidence, mixtures = played.group.samplers["wire", 0].assignments()
    assert (topics[0], confidence[0]) == (NO_TOPIC, 0)
    assert set(topics[1:].tolist()) <= {topic.id for topic in played.coordinator.findings().topics}
    np.testing.assert_allclose(np.bincount(mixtures["document"], mixtures["weight"]), [0] + [1] * 60, atol=1e-5)


def test_each_source_has_its_own_key_words(played):
    findings = played.coordinator.findings()
    forum = [each for each in findings.topic_words if each.source == "forum"]
    assert forum and all(name.startswith("slang") for each in forum for name in list_names(FORUM, each.words))
    assert sum(topic.weight for topic in findings.topics) == 120
    assert [event.id for event in played.events] == [topic.id for topic in findings.topics]


def test_prediction_repeats_the_fit_and_treats_each_document_alone(played, model):
    assigned = played.group.samplers["wire", 0].assignments()
    order = np.array([40, 0, 7])
    predicted = model.predict(played.group.prior, "unseen", Batch(WIRE.take(order)))
    np.testing.assert_equal(predicted[:2], (assigned.topics[order], assigned.confidence[order]))
    assert model.predict(played.group.prior, "wire", Batch(Tokens.from_words([["new"]]))).topics.tolist() == [NO_TOPIC]


def test_a_restored_model_is_the_same_model(played, model):
    again = Rounds(model)
    again.play(BATCHES)
    again.restart()
    np.testing.assert_equal(vars(again.coordinator.findings()), vars(played.coordinator.findings()))
    assigned = played.group.samplers["forum", 0].assignments()
    np.testing.assert_equal(again.group.samplers["forum", 0].assignments(), assigned)
    np.testing.assert_equal(model.predict(again.group.prior, "forum", Batch(FORUM)), assigned)
    again.group.samplers["forum", 0].release(58)
    topics, _, mixtures = again.group.samplers["forum", 0].assignments()
    assert (topics.tolist(), set(mixtures["document"].tolist())) == (assigned.topics[58:].tolist(), {0, 1})


def test_a_second_round_is_refused(played, model):
    with pytest.raises(UserError, match="whole corpus"):
        model.sampler("wire", 0).admit(Batch(WIRE), played.group.prior)


def test_a_model_that_has_seen_no_words_has_no_topics(model):
    rounds = Rounds(model)
    assert rounds.play({("wire", 0): Batch(Tokens.from_words([[], []]))})["wire", 0].tolist() == [NO_TOPIC] * 2
    rounds.restart()
    assert rounds.coordinator.findings().topics == []
    assert set(model.predict(rounds.group.prior, "wire", Batch(WIRE)).topics.tolist()) == {NO_TOPIC}


@settings(max_examples=25)
@given(st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=4), min_size=1, max_size=8))
def test_however_tiny_the_corpus_just_the_documents_with_words_get_a_topic(model, documents):
    topics, confidence, _ = model.fit(Tokens.from_words(documents), None, np.random.default_rng(0)).assignments
    assert (topics != NO_TOPIC).tolist() == list(map(bool, documents))
    assert ((confidence >= 0) & (confidence <= 1)).all()
