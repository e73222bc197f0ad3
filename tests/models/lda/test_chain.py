import copy
import math
from collections import Counter
from itertools import product

import numpy as np
import pytest

from crosscurrent.models.lda.chain import Chain, Priors, log_likelihood
from tests.models.planted_mixtures import corpus_of, total_variation


def weights(corpus, topics, token, size, priors):
    """The conditional of one token given those in `topics`, with the background last, computed the slow way."""
    word, document = corpus.words[token], corpus.documents[token]
    others = [(corpus.documents[i], corpus.words[i], k) for i, k in topics.items() if i != token and k < size]
    in_document = Counter(k for d, _, k in others if d == document)
    with_word, totals = Counter(k for _, w, k in others if w == word), Counter(k for _, _, k in others)
    paths = [
        (in_document[k] + priors.alpha)
        / (in_document.total() + size * priors.alpha)
        * (with_word[k] + priors.beta)
        / (totals[k] + len(corpus.vocabulary) * priors.beta)
        for k in range(size)
    ]
    rate = (corpus.frequencies[word] + priors.beta) / (len(corpus.words) + len(corpus.vocabulary) * priors.beta)
    return np.array([*paths, priors.background_weight * rate])


def joint(corpus, topics, size, priors):
    """By the chain rule."""
    before = (dict(enumerate(topics[:token])) for token in range(len(topics)))
    return math.prod(weights(corpus, seen, len(seen), size, priors)[topics[len(seen)]] for seen in before)


class FixedDraw:
    def __init__(self, value):
        self.value = value

    def random(self, out):
        out[:] = self.value


def first_token_outcomes(chain, draws):
    outcomes = []
    for draw in draws:
        trial = copy.deepcopy(chain)
        trial.rng = FixedDraw(draw)
        trial.run(1)
        outcomes.append(trial.topics[0])
    return np.bincount(outcomes, minlength=chain.size + 1) / len(outcomes)


@pytest.mark.parametrize("background_weight", [0, 1.5])
@pytest.mark.parametrize(("size", "repeats"), [(3, 3), (16, 30), (40, 30), (40, 3)], ids=str)
def test_a_token_is_drawn_from_its_exact_conditional(size, repeats, background_weight):
    # With 40 topics, a word of 30 tokens has a row and a word of 3 has a list.
    corpus = corpus_of("a a b c", "a " * (repeats - 2) + "b d e", "f g g h")
    priors = Priors(0.3, 0.2, background_weight)
    chain = Chain(corpus, size, priors, np.random.default_rng(size))
    chain.run(3)
    exact = weights(corpus, dict(enumerate(chain.topics)), 0, size, priors)
    drawn = first_token_outcomes(chain, (np.arange(600) + 0.5) / 600)
    np.testing.assert_allclose(drawn, exact / exact.sum(), atol=4 / 600)


@pytest.mark.parametrize(("size", "background_weight"), [(3, 0), (2, 1.0)])
def test_the_chain_visits_states_as_often_as_the_posterior_says(size, background_weight):
    corpus, priors = corpus_of("a b", "a c"), Priors(0.5, 0.3, background_weight)
    exact = {state: joint(corpus, state, size, priors) for state in product(range(3), repeat=4)}
    chain, visits = Chain(corpus, size, priors, np.random.default_rng(0)), Counter()
    for _ in range(20_000):
        chain.run(1)
        visits[tuple(chain.topics.tolist())] += 1 / 20_000
    assert total_variation(visits, {state: p / sum(exact.values()) for state, p in exact.items()}) < 0.04


def test_the_threshold_makes_a_token_background_outright():
    corpus = corpus_of("a a b c", "a b d e")

    def share_and_outcome(threshold):
        chain = Chain(corpus, 2, Priors(0.3, 0.2, 1.0, threshold), np.random.default_rng(0))
        exact = weights(corpus, dict(enumerate(chain.topics)), 0, 2, chain.priors)
        return exact[-1] / exact.sum(), first_token_outcomes(chain, np.arange(0.005, 1, 0.01))[-1]

    share, _ = share_and_outcome(1.0)
    assert share_and_outcome(share - 0.01)[1] == 1
    assert share_and_outcome(share + 0.01)[1] == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("draw", [0.0, np.nextafter(1, 0)])
@pytest.mark.parametrize("size", [1, 16, 40])
def test_extreme_draws_stay_in_range(size, draw):
    chain = Chain(corpus_of("a " * 20 + "b c", "a b d"), size, Priors(1e-6, 1e-6), np.random.default_rng(0))
    chain.rng = FixedDraw(draw)
    chain.run(5)
    assert chain.topics.max() < size


def test_a_word_may_have_more_tokens_than_sixteen_bits_count():
    chain = Chain(corpus_of("a " * 70_000, "b b"), 1, Priors(0.1, 0.01), np.random.default_rng(0))
    chain.run(2)
    assert sorted(chain.fixed().counts.data) == [2, 70_000]


def test_log_likelihood_is_the_joint_probability():
    corpus, priors, topics = corpus_of("a b a", "a c"), Priors(0.5, 0.3), [0, 2, 0, 1, 2]
    assert log_likelihood(corpus, np.array(topics), 3, priors) == pytest.approx(
        math.log(joint(corpus, topics, 3, priors))
    )
