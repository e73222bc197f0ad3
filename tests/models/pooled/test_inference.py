import numpy as np
from scipy import sparse

from crosscurrent.models.pooled.corpus import Corpus
from crosscurrent.models.pooled.inference import FixedTopics
from crosscurrent.tokens import Tokens
from tests.models.planted_mixtures import hashes


def test_inference_reaches_the_fixed_point_of_the_dense_equations():
    rng = np.random.default_rng(0)
    counts, documents = rng.poisson(0.4, (30, 4)) * 20.0, rng.poisson(1.0, (5, 30)).astype(float)
    smoothing, alpha, background = rng.random(30), rng.random(4), rng.dirichlet(np.ones(30)) / 2
    rates = (counts + smoothing[:, None]) / (counts.sum(axis=0) + smoothing.sum())
    mixtures = np.full((5, 4), 0.25)
    for _ in range(500):
        smoothed = mixtures * ((documents / (mixtures @ rates.T + background)) @ rates) + alpha
        mixtures = smoothed / smoothed.sum(axis=1, keepdims=True)

    topics, stored = FixedTopics(sparse.csr_array(counts), smoothing, alpha, background), sparse.csr_array(documents)
    np.testing.assert_allclose(topics.mixtures(stored), mixtures, atol=0.005)
    probabilities = (mixtures @ rates.T + background) / 1.5
    np.testing.assert_allclose(topics.probabilities(mixtures, stored), probabilities[documents > 0])


def test_rare_words_are_dropped_unless_a_document_has_no_others():
    tokens = Tokens.from_words([["tram", "strike"], ["tram", "fares"], ["flu"]])
    assert set(Corpus.gather(tokens, None, 2, 100).vocabulary) == set(hashes(["tram", "flu"]))
    assert set(Corpus.gather(tokens, None, 1, 1).vocabulary) == set(hashes(["tram"]))
