"""The model through its contract, on planted topics."""

import pickle

import numpy as np
import pytest

from crosscurrent.errors import UserError
from crosscurrent.evaluation.agreement import contingency, nmi
from crosscurrent.models.contract import NO_TOPIC, Batch, Event, Step
from crosscurrent.models.mcdmafp.model import build
from crosscurrent.models.mcdmafp.settings import McdmafpSettings
from crosscurrent.models.settings import ModelSettings
from crosscurrent.tokens import Tokens, word_hash
from harness.rounds import Rounds

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

WIRE, SOCIAL = ("wire", 0), ("social", 0)
SUBJECTS = ["tram", "rent", "flu"] * 20


def start(seed=1, window=None, own=None, **common):
    own = McdmafpSettings(**{"sweeps": 24, "stream_sweeps": 2, "flips": 50} | (own or {}))
    return Rounds(build(ModelSettings(**{"topics": 10} | common), own, None), seed, window)


def about(subjects, seed=0, extra=(), hour=None):
    """A document for each subject, of 8 of its 12 words."""
    rng = np.random.default_rng(seed)
    documents = [[*(f"{subject}{n}" for n in rng.choice(12, 8, replace=False)), *extra] for subject in subjects]
    return Batch(Tokens.from_words(documents), None if hour is None else np.full(len(subjects), 3600.0 * hour))


def hashes(subject):
    return {word_hash(f"{subject}{n}") for n in range(12)}


def agreement(labels, *topics):
    return nmi(contingency(labels, np.concatenate(topics).tolist()))


def weights(rounds):
    return {topic.id: topic.weight for topic in rounds.coordinator.findings().topics}


def predict(rounds, source, batch):
    return rounds.model.predict(rounds.group.prior, source, batch)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_planted_topics_get_one_id_across_sources_and_shards(seed):
    rounds, fewer = start(seed, own={"sweeps": 60}), ["tram", "rent"] * 20
    topics = rounds.play({WIRE: about(SUBJECTS), ("wire", 1): about(SUBJECTS, 1), SOCIAL: about(fewer, 2)})
    assert agreement(SUBJECTS * 2 + fewer, *topics.values()) == pytest.approx(1)
    assert weights(rounds) == {0: 60, 1: 60, 2: 40}
    assert rounds.events == [Event("born", 0), Event("born", 1), Event("born", 2)]
    findings = rounds.coordinator.findings()
    assert all(topic.theme == topic.id for topic in findings.topics)
    flu = {found.source: set(found.words.tolist()) for found in findings.topic_words if found.id == 2}
    assert flu == {None: hashes("flu"), "wire": hashes("flu")}


def test_each_source_has_its_own_noise_words():
    rounds = start(own={"noise_prior": 0.01, "feature_probability": 0.5, "pooled_share": 0.5})
    rounds.play({WIRE: about(SUBJECTS, extra=["newswire"]), SOCIAL: about(SUBJECTS, 1, extra=["lol"])})
    findings = rounds.coordinator.findings()
    noise = {source: words.tolist() for source, (words, _) in findings.noise_words.items()}
    assert noise == {"wire": [word_hash("newswire")], "social": [word_hash("lol")]}
    assert not any(word_hash("lol") in found.words.tolist() for found in findings.topic_words)


def test_with_no_noise_boilerplate_is_the_last_key_word():
    rounds = start(own={"noise_prior": 0.01, "feature_probability": 1})
    rounds.play({WIRE: about(SUBJECTS, extra=["newswire"])})
    findings = rounds.coordinator.findings()
    assert not len(findings.noise_words["wire"][0])
    assert {found.words[-1] for found in findings.topic_words} == {word_hash("newswire")}


def test_the_best_explained_source_teaches_the_word_prior():
    rounds = start()
    rambling = Batch(Tokens.from_words(np.random.default_rng(0).integers(200, size=(40, 8)).astype(str)))
    rounds.play({SOCIAL: rambling, WIRE: about(SUBJECTS)})
    prior = rounds.group.prior
    taught = set(prior.words[prior.word_prior.excess.nonzero()[0]].tolist())
    assert taught == hashes("tram") | hashes("rent") | hashes("flu")


def test_a_stray_document_does_not_teach_another_sources_topic():
    # Pooled almost to the end, so that λ is learned while the stray is still in place.
    rounds = start(own={"pooled_share": 0.95, "feature_probability": 1})
    flu = rounds.play({SOCIAL: about(["flu"] * 40), WIRE: about(["tram"] * 200 + ["flu"])})
    assert flu[WIRE][-1] == flu[SOCIAL][0]
    prior = rounds.group.prior
    assert set(prior.words[prior.word_prior.excess.nonzero()[0]].tolist()) == hashes("tram")


def test_a_late_source_and_a_late_shard_join_the_known_topics():
    rounds = start()
    first = rounds.play({WIRE: about(SUBJECTS)})[WIRE]
    later = rounds.play({SOCIAL: about(SUBJECTS, 1), ("wire", 1): about(SUBJECTS, 2)})
    assert later[SOCIAL].tolist() == later["wire", 1].tolist() == first.tolist()


def test_new_words_found_a_new_topic():
    rounds = start()
    first = rounds.play({WIRE: about(SUBJECTS)})[WIRE]
    topics = rounds.play({WIRE: about(["hydrofoil"] * 30 + SUBJECTS, 1)})[WIRE]
    assert topics[30:].tolist() == first.tolist()
    assert len(set(topics[:30].tolist())) == 1
    assert topics[0] > first.max()
    words = {found.id: set(found.words.tolist()) for found in rounds.coordinator.findings().topic_words}
    assert words[topics[0]] == hashes("hydrofoil")


def test_held_out_likelihood_favours_text_like_that_learned():
    rounds = start()
    rounds.play({WIRE: about(SUBJECTS)})
    assert rounds.held_out[WIRE].tokens == 0
    like = about(SUBJECTS, 1).tokens
    shuffled = Tokens(like.offsets, np.random.default_rng(0).permutation(like.indices), like.words, like.spellings)
    rounds.play({WIRE: Batch(like), ("wire", 1): Batch(shuffled)})
    assert rounds.held_out[WIRE].tokens == 480
    assert 0 > rounds.held_out[WIRE].log_likelihood > rounds.held_out["wire", 1].log_likelihood


def test_documents_without_words_keep_their_place():
    rounds, nothing = start(), Batch(Tokens.from_words([[], []]))
    assert rounds.play({WIRE: nothing})[WIRE].tolist() == [NO_TOPIC] * 2
    assert rounds.coordinator.findings().topics == []
    rounds.restart()
    topics = rounds.play({WIRE: Batch(Tokens.from_words([["tram"], [], ["tram"]])), SOCIAL: nothing})
    assert (topics[WIRE] == NO_TOPIC).tolist() == [False, True, False]
    assert rounds.play({SOCIAL: nothing})[SOCIAL].tolist() == [NO_TOPIC] * 2
    assert sum(weights(rounds).values()) == 2


def test_prediction_treats_each_document_alone():
    rounds, batch = start(), about([*SUBJECTS[:3], "unheard"], 5)
    assert predict(rounds, "wire", batch).topics.tolist() == [NO_TOPIC] * 4
    learned = rounds.play({WIRE: about(SUBJECTS)})[WIRE]
    for source in ("wire", "unseen"):
        together = predict(rounds, source, batch)
        assert together.topics.tolist() == [*learned[:3], NO_TOPIC]
        assert together.confidence == pytest.approx([1, 1, 1, 0], abs=1e-3)
        alone = [predict(rounds, source, Batch(batch.tokens.take(np.array([d])))).topics[0] for d in range(4)]
        assert alone == together.topics.tolist()


def test_counts_halve_over_the_half_life():
    by_documents, by_time = start(half_life_documents=60), start(half_life_hours=5)
    for rounds in (by_documents, by_time):
        rounds.play({WIRE: about(SUBJECTS, hour=100)})
        rounds.play({WIRE: about(SUBJECTS, 1, hour=105)})
        assert list(weights(rounds).values()) == pytest.approx([30] * 3)
    by_time.play({WIRE: about(SUBJECTS, 2, hour=50)})
    assert list(weights(by_time).values()) == pytest.approx([50] * 3)


def test_a_faded_topic_is_retired_and_its_id_is_not_reused():
    rounds = start(half_life_hours=1)
    old = rounds.play({WIRE: about(SUBJECTS, hour=0)})[WIRE]
    new = rounds.play({WIRE: about(["ferry"] * 30, hour=20)})[WIRE]
    retired = {event.id: set(event.words) for event in rounds.events if event.kind == "retired"}
    assert retired == {old[0]: hashes("tram"), old[1]: hashes("rent"), old[2]: hashes("flu")}
    assert rounds.group.samplers[WIRE].assignments().topics.tolist() == [*old, *new]
    assert set(weights(rounds)) == set(new.tolist())
    assert new.min() > old.max()
    assert set(rounds.coordinator.vocabulary().tolist()) == hashes("ferry")


def drifting(number):
    """Ever new words, a source that comes late and a shard that rests."""
    rng = np.random.default_rng(number)
    batches = {}
    for key in [WIRE, ("wire", 1), SOCIAL][: 1 + number % 3]:
        subjects = rng.integers(number // 2, number // 2 + 3, 20)
        documents = [[f"{s}-{n}" for n in rng.integers(6, size=3)] + [str(rng.integers(10**6))] for s in subjects]
        batches[key] = Batch(Tokens.from_words(documents))
    return batches


def test_counts_match_the_assignments_while_topics_come_and_go():
    rounds, seen = start(half_life_documents=0, own={"stream_sweeps": 6}), 0
    for number in range(6):
        seen += sum(map(len, rounds.play(drifting(number)).values()))
        topics = np.concatenate([sampler.assignments().topics for sampler in rounds.group.samplers.values()])
        assert weights(rounds) == dict(zip(*np.unique(topics, return_counts=True), strict=True))
        assert rounds.group.prior.counts.sum() == 4 * seen


def test_state_stops_growing():
    rounds, sizes, assigned = start(window=30, max_words=100, half_life_documents=40), [], set()
    for number in range(36):
        assigned.update(*(topics.tolist() for topics in rounds.play(drifting(number)).values()))
        parts = [rounds.coordinator, *rounds.group.samplers.values()]
        sizes.append(sum(array.nbytes for part in parts for array in part.state().values()))
        assert len(rounds.coordinator.vocabulary()) <= 100
    assert max(sizes[24:]) < 1.2 * max(sizes[:12])
    assert assigned <= weights(rounds).keys() | {event.id for event in rounds.events if event.kind == "retired"}


def shipped(message):
    """As Ray delivers it: every array read-only."""
    buffers = []
    data = pickle.dumps(message, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytes(buffer) for buffer in buffers])


def ship_messages(rounds):
    synchronise = rounds.coordinator.synchronise
    rounds.coordinator.synchronise = lambda reports, *rest: shipped(synchronise(shipped(reports), *rest))


def test_a_restarted_model_goes_on_bit_for_bit():
    steady, restarted = (start(window=30, max_words=100, half_life_documents=40) for _ in range(2))
    for number in range(9):
        restarted.restart()
        ship_messages(restarted)
        np.testing.assert_equal(restarted.play(shipped(drifting(number))), steady.play(drifting(number)))
        assert restarted.held_out == steady.held_out
    assert restarted.events == steady.events
    np.testing.assert_equal(restarted.coordinator.state(), steady.coordinator.state())
    for key, sampler in steady.group.samplers.items():
        np.testing.assert_equal(restarted.group.samplers[key].state(), sampler.state())


def test_a_step_sends_only_what_changed():
    rounds = start()
    rounds.play({WIRE: about([f"subject{n}-" for n in range(500)])})
    rounds.group.admit({WIRE: about(["tram"])})
    reports = list(rounds.group.sample(Step(1, 0)).values())
    update = rounds.coordinator.synchronise(reports, Step(1, 0), np.random.default_rng(0)).update
    assert len(pickle.dumps((reports, update))) < len(pickle.dumps(rounds.coordinator.publish())) / 20


def test_after_a_fallback_no_id_is_reused_or_kept_past_its_end():
    rounds = start()
    rounds.play({WIRE: about(SUBJECTS)})
    rounds.coordinator.catch_up((40, 40), [Event("retired", 1)])
    rounds.restart()
    assert set(rounds.play({WIRE: about(SUBJECTS, 1)})[WIRE].tolist()) == {0, 2, 40}
    assert rounds.coordinator.next_ids() == (41, 41)


def test_topics_sets_n():
    assert set(start(topics=1).play({WIRE: about(SUBJECTS)})[WIRE].tolist()) == {0}
    assert start(topics=None).model.slots == 30
    with pytest.raises(UserError, match="at most 500"):
        start(topics=501)
