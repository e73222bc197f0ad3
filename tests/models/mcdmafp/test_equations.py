"""The kernels and closed forms against slow, literal transcriptions of the paper's equations."""

from math import lgamma, log

import numpy as np
import pytest
from scipy import sparse
from scipy.special import digamma, softmax

from crosscurrent.models.contract import Batch, Step
from crosscurrent.models.mcdmafp.features import flips_by_source
from crosscurrent.models.mcdmafp.kernels import FeatureCandidates, Partition, draw_in_turn, draw_topics, search_features
from crosscurrent.models.mcdmafp.messages import Changes, CountChanges
from crosscurrent.models.mcdmafp.posterior import Posterior, count_words
from crosscurrent.models.mcdmafp.prior import McdmafpPrior
from crosscurrent.models.mcdmafp.sampler import McdmafpSampler
from crosscurrent.models.mcdmafp.settings import McdmafpSettings
from crosscurrent.models.mcdmafp.word_prior import WordPrior
from crosscurrent.tokens import Tokens

BETA, OMEGA = 0.7, 0.6
SETTINGS = McdmafpSettings(noise_prior=BETA, feature_probability=OMEGA)


def log_dirichlet_multinomial(prior, counts):
    of_words = sum(lgamma(a + n) - lgamma(a) for a, n in zip(prior, counts, strict=True))
    return of_words + lgamma(sum(prior)) - lgamma(sum(prior) + sum(counts))


def log_posterior(bags, topics, noise, word_prior):
    """Equations 3 to 6, times the prior of γ."""
    total = sum(lgamma(bag[~noise].sum() + 1) + lgamma(bag[noise].sum() + 1) for bag in bags)
    for topic, prior in enumerate(word_prior.T):
        total += log_dirichlet_multinomial(prior, bags[topics == topic].sum(axis=0) * ~noise)
    total += log_dirichlet_multinomial([BETA] * len(noise), bags.sum(axis=0) * noise)
    return total + sum(log(1 - OMEGA if flag else OMEGA) for flag in noise)


def slow_search(bags, topics, noise, word_prior, proposals, uniforms):
    for word, uniform in zip(proposals, uniforms, strict=True):
        flipped = noise ^ (np.arange(len(noise)) == word)
        ratio = log_posterior(bags, topics, flipped, word_prior) - log_posterior(bags, topics, noise, word_prior)
        noise = flipped if log(uniform) < ratio else noise
    return noise


@pytest.mark.parametrize("seed", range(5))
def test_feature_search_makes_the_same_moves_as_the_full_posterior(seed):
    rng = np.random.default_rng(seed)
    bags, topics = rng.poisson(0.3, (9, 14)).astype(float), rng.integers(3, size=9)
    word_prior, noise = rng.uniform(0.05, 2, (14, 4)), rng.random(14) < 0.3
    counts, by_word = bags.T @ np.eye(4)[topics], sparse.csc_array(bags)
    entries = by_word.indptr.astype(np.int64), by_word.indices.astype(np.int64), by_word.data
    totals = word_prior.sum(axis=0) + ~noise @ counts, np.array([14 * BETA + (noise @ counts).sum()])
    partition = Partition(noise.copy(), *totals, bags @ ~noise, bags @ noise)
    changes = 0
    for _ in range(40):
        proposals, uniforms = rng.integers(14, size=3), rng.random(3)
        before, noise = noise, slow_search(bags, topics, noise, word_prior, proposals, uniforms)
        search_features(FeatureCandidates(counts, word_prior, *entries), partition, proposals, uniforms, BETA, OMEGA)
        assert partition.noise.tolist() == noise.tolist()
        changes += (before != noise).sum()
    assert changes > 10


def test_a_search_over_two_shards_equals_one_over_all_their_documents():
    rng = np.random.default_rng(0)
    tokens = Tokens.concatenate([Tokens.from_words(rng.choice(list("abcdefghijklmnopqrst"), (12, 3)))])
    prior, shards = McdmafpPrior.empty(3, 0.9), [McdmafpSampler(SETTINGS, "wire") for _ in range(2)]
    for shard, documents in zip(shards, np.arange(12).reshape(2, 6), strict=True):
        shard.admit(Batch(tokens.take(documents)), prior)
    for index in range(25):
        reports = [shard.sample(prior, Step(0, index), rng) for shard in shards]
        prior = prior.counted([report.tally for report in reports], 0)
        topics = np.concatenate([shard.state()["slot"] for shard in shards])
        uniforms = np.random.default_rng(index).random(len(prior.proposals))
        bags, word_prior = count_words(tokens).toarray(), np.full((len(prior.words), 3), 0.9)
        expected = slow_search(bags, topics, prior.noise[:, 0], word_prior, prior.proposals, uniforms)
        flipped = flips_by_source(SETTINGS, prior, reports, np.random.default_rng(index))
        prior = prior.searched(Changes([], 0, flipped, rng.integers(len(prior.words), size=6), False))
        assert prior.noise[:, 0].tolist() == expected.tolist()
        for shard in shards:
            shard.follow(prior)
    assert prior.noise.any()


def test_topics_are_drawn_by_their_probabilities():
    scores = np.log([0.2, 1e-300, 0.5, 0.3]) - 5000
    topics, probabilities = draw_topics(np.tile(scores, (1000, 1)), (np.arange(1000) + 0.5) / 1000)
    assert np.bincount(topics).tolist() == [200, 0, 500, 300]
    assert probabilities == pytest.approx(softmax(scores)[topics])


def test_the_largest_uniform_stays_on_a_possible_topic():
    scores = np.column_stack([np.random.default_rng(0).normal(size=(500, 7)), np.full(500, -np.inf)])
    assert draw_topics(scores, np.full(500, np.nextafter(1, 0)))[0].max() == 6


def test_arrivals_are_drawn_from_the_exact_predictive_distribution():
    rng = np.random.default_rng(0)
    documents, uniforms = [rng.integers(6, size=rng.integers(5)) for _ in range(40)], rng.random(40)
    shapes, sizes = rng.uniform(0.1, 2, (6, 3)), np.array([0.1, 2, 5])
    offsets = np.cumsum([0, *map(len, documents)])
    found = draw_in_turn(offsets, np.concatenate(documents), shapes.copy(), shapes.sum(axis=0), sizes.copy(), uniforms)
    for document, uniform, topic, probability in zip(documents, uniforms, *found, strict=True):
        bag = np.bincount(document, minlength=6)
        exact = softmax(np.log(sizes) + [log_dirichlet_multinomial(prior, bag) for prior in shapes.T])
        assert topic == np.searchsorted(exact.cumsum(), uniform)
        assert probability == pytest.approx(exact[topic])
        shapes[:, topic] += bag
        sizes[topic] += 1


def test_word_prior_follows_equation_13():
    rng = np.random.default_rng(0)
    word_prior, expected = WordPrior.flat(0.9, 8, 3), np.full((8, 3), 0.9)
    for absent in (2, 0):
        counts = rng.poisson(1, (8, 3)) * (np.arange(3) != absent).astype(float)
        evidence = sum(map(log_dirichlet_multinomial, expected.T, counts.T))
        assert word_prior.log_evidence(sparse.csr_array(counts)) == pytest.approx(evidence)
        for topic in {0, 1, 2} - {absent}:
            old, seen = expected[:, topic], counts[:, topic]
            ratio = (digamma(old + seen) - digamma(old)) / (digamma(old.sum() + seen.sum()) - digamma(old.sum()))
            expected[:, topic] = np.maximum(old * ratio, 0.01)
        word_prior = word_prior.updated(sparse.csr_array(counts), 0.01)
        assert word_prior.rows(np.arange(8)) == pytest.approx(expected)


@pytest.fixture
def prior():
    """Words a, b and c in two topics, and d as noise."""
    words = Tokens.from_words(["abcd"]).words
    counts = np.array([[9.0, 0], [2, 3], [0, 20], [4, 4]])
    order = np.argsort(words)
    tally = CountChanges("wire", words[order], sparse.csr_array(counts[order]), np.array([3.0, 5]))
    noise = {"wire": np.flatnonzero(order == 3)}
    return McdmafpPrior.empty(2, 0.9).after(Changes([tally], 0, noise, np.empty(0, int), False))


def test_drawn_scores_have_the_means_of_equations_15_and_17(prior):
    tokens, rng = Tokens.from_words(["aabd"]), np.random.default_rng(0)
    posterior, bags = Posterior(SETTINGS, prior, "wire", tokens.words), count_words(tokens)
    of_words = 2 * digamma([9.9, 0.9]) + digamma([2.9, 3.9]) - 3 * digamma([14.6, 26.6])
    drawn = np.mean([posterior.drawn_scores(bags, rng)[0] for _ in range(2000)], axis=0)
    assert drawn == pytest.approx(of_words + digamma([3.5, 5.5]) - digamma(9), rel=0.02)


def test_held_out_likelihood_is_a_mixture_over_topics_of_the_known_words(prior):
    tokens = Tokens.from_words(["abdz", ""])
    found = Posterior(SETTINGS, prior, "wire", tokens.words).held_out(count_words(tokens))
    features = 3.5 / 9 * 9.9 * 2.9 / 14.6**2 + 5.5 / 9 * 0.9 * 3.9 / 26.6**2
    share, noise = 9 / 44, (8 + BETA) / (8 + 4 * BETA)
    assert found == pytest.approx((log(features * (1 - share) ** 2 * share * noise), 3))
