"""Random streams under awkward settings: whatever comes, the model's promises hold."""

import numpy as np
import pytest

from crosscurrent.models.contract import NO_TOPIC
from crosscurrent.models.lift.settings import LiftSettings
from crosscurrent.models.settings import SeedTopic
from harness.rounds import resolve
from tests.models.lift.stories import batch, start, write

STORIES = ["sport/1", "sport/2", "money/1", "体育/1", "体育/2", "lone"]
SEEDS = (SeedTopic(name="Cup", words=("sport/1:1", "体育/1:1")), SeedTopic(name="Unheard", words=("zebra",)))


def odd_settings(rng):
    def one_of(*values):
        return values[rng.integers(len(values))]

    return {
        "own": LiftSettings(sharing=one_of(0, 0.7, 1), noise_words=one_of(True, False), max_counts=1000),
        "window": one_of(1, 30, 1000),
        "resolution": one_of(0.01, 1, 1, 100),
        "themes": one_of(None, None, 1, 3, 500),
        "seed_topics": one_of((), SEEDS),
        "half_life_documents": one_of(0, 1, 40, 1000),
        "max_words": one_of(100, 10_000),
        "max_topics": one_of(2, 5, 2000),
        "max_retired_topics": one_of(0, 50),
    }


def odd_batch(rng, dimension):
    """Some documents are cut short, to nothing at times, and some batches are one document over and over."""
    size = rng.choice([1, 2, 7, 60])
    documents = [words[: rng.choice([0, 1, 9, 9, 9])] for words in write(rng.choice(STORIES, size).tolist(), rng)]
    documents = documents[:1] * size if rng.random() < 0.2 else documents
    vectors = rng.normal(0, 0.35, (size, dimension)) * (rng.random((size, 1)) < 0.9)
    return batch(documents, vectors=vectors.astype(np.float32) if dimension and rng.random() < 0.9 else None)


@pytest.mark.parametrize("seed", range(25))
def test_every_document_with_words_has_a_topic_and_a_theme(seed):
    rng = np.random.default_rng(seed)
    rounds, dimension, given = start(**odd_settings(rng)), rng.choice([0, 0, 8]), []
    for _ in range(12):
        if rng.random() < 0.2:
            rounds.model = start(**odd_settings(rng)).model
            rounds.restart()
        keys = [key for key in [("blog", 0), ("wire", 0), ("wire", 1)] if rng.random() < 0.5] or [("blog", 0)]
        batches = {key: odd_batch(rng, dimension) for key in keys}
        for key, topics in rounds.play(batches).items():
            assert np.array_equal(topics != NO_TOPIC, batches[key].tokens.lengths > 0)
            assignments = rounds.group.samplers[key].assignments()
            assert ((assignments.confidence >= 0) & (assignments.confidence <= 1)).all()
            assert -np.inf < rounds.held_out[key].log_likelihood <= 0.01 * rounds.held_out[key].tokens
            given += [topics, assignments.topics]
        given.append(rounds.model.predict(rounds.group.prior, "other", odd_batch(rng, dimension)).topics)
        topics, themes = resolve(rounds, np.concatenate(given))
        assert (topics < rounds.coordinator.next_ids()[0]).all()
        assert np.array_equal(themes >= 0, topics != NO_TOPIC)
