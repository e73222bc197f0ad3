"""The inner loops: drawing documents' topics, and the Metropolis search for feature words."""

from math import exp, lgamma, log
from typing import NamedTuple

import numpy as np

from crosscurrent.models.jit import compiled


class FeatureCandidates(NamedTuple):
    """The words that a search may flip, with all that equation 3 needs to know of them."""

    counts: np.ndarray  # [candidates, topics]
    word_prior: np.ndarray  # λ, of the same shape
    # Candidate c occurs repeats[i] times in documents[i], for i from offsets[c] to offsets[c + 1].
    offsets: np.ndarray
    documents: np.ndarray
    repeats: np.ndarray


class Partition(NamedTuple):
    """γ for the candidates, and the sums that depend on it. The search changes all of these in place."""

    noise: np.ndarray  # for each candidate, γ = 0
    topic_totals: np.ndarray  # Σ (λ + feature counts), for each topic
    noise_total: np.ndarray  # Σ (β + noise counts), as one element
    feature_lengths: np.ndarray  # for each document
    noise_lengths: np.ndarray


@compiled()
def draw_topics(log_joint: np.ndarray, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Draw a topic for each row of unnormalised log probabilities, with its probability (the paper's step 5)."""
    topics, probabilities = np.empty(len(log_joint), np.int64), np.empty(len(log_joint), np.float32)
    weights = np.empty(log_joint.shape[1])
    for document, scores in enumerate(log_joint):
        topic = scores.argmax()  # also the answer if rounding leaves some of `remaining` over
        total = 0.0
        for other in range(len(weights)):
            weights[other] = exp(scores[other] - scores[topic])
            total += weights[other]
        remaining = uniforms[document] * total
        for other in range(len(weights)):
            remaining -= weights[other]
            if remaining < 0:
                topic = other
                break
        topics[document], probabilities[document] = topic, weights[topic] / total
    return topics, probabilities


@compiled()
def draw_in_turn(
    offsets: np.ndarray,
    words: np.ndarray,
    word_shapes: np.ndarray,
    word_totals: np.ndarray,
    topic_shapes: np.ndarray,
    uniforms: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw each document's topic with η and P integrated out, and add it to the shapes before the next is drawn.

    Drawn all at once, the documents of a new story would scatter over the empty topics.
    """
    topics, probabilities = np.empty(len(uniforms), np.int64), np.empty(len(uniforms), np.float32)
    scores, earlier = np.empty((1, len(topic_shapes))), np.zeros(len(word_shapes))
    for document in range(len(uniforms)):
        tokens = words[offsets[document] : offsets[document + 1]]
        for topic, total in enumerate(word_totals):
            scores[0, topic] = log(topic_shapes[topic]) + lgamma(total) - lgamma(total + len(tokens))
        for word in tokens:
            for topic, shape in enumerate(word_shapes[word]):
                scores[0, topic] += log(shape + earlier[word])
            earlier[word] += 1
        drawn, probability = draw_topics(scores, uniforms[document : document + 1])
        topics[document], probabilities[document] = drawn[0], probability[0]
        topic_shapes[drawn[0]] += 1
        word_totals[drawn[0]] += len(tokens)
        for word in tokens:
            word_shapes[word, drawn[0]] += 1
            earlier[word] = 0
    return topics, probabilities


@compiled()
def search_features(
    candidates: FeatureCandidates,
    partition: Partition,
    proposals: np.ndarray,
    uniforms: np.ndarray,
    noise_prior: float,
    feature_probability: float,
) -> None:
    """Propose to flip each of these candidates in turn, and accept by equation 14 (the paper's step 1)."""
    log_odds = log(feature_probability / (1 - feature_probability))
    for turn, word in enumerate(proposals):
        sign = 1 if partition.noise[word] else -1  # what the flip does to the feature side
        log_ratio = sign * log_odds + _words_ratio(candidates, partition, word, sign, noise_prior)
        log_ratio += _lengths_ratio(candidates, partition, word, sign)
        if uniforms[turn] < exp(min(log_ratio, 0.0)):
            _flip(candidates, partition, word, sign)


@compiled()
def _words_ratio(
    candidates: FeatureCandidates, partition: Partition, word: int, sign: int, noise_prior: float
) -> float:
    """Return the change in the logarithms of equations 5 and 6."""
    change = 0.0
    for topic, count in enumerate(candidates.counts[word]):
        if count > 0:
            change += _dirichlet_ratio(candidates.word_prior[word, topic], partition.topic_totals[topic], count, sign)
    return change + _dirichlet_ratio(noise_prior, partition.noise_total[0], candidates.counts[word].sum(), -sign)


@compiled()
def _dirichlet_ratio(prior: float, total: float, count: float, sign: int) -> float:
    """Return the log ratio when one word's count joins (+1) or leaves (-1) a Dirichlet-multinomial."""
    return sign * (lgamma(prior + count) - lgamma(prior)) + lgamma(total) - lgamma(total + sign * count)


@compiled()
def _lengths_ratio(candidates: FeatureCandidates, partition: Partition, word: int, sign: int) -> float:
    """Return the change in the logarithm of equation 3's factorials.

    In a stream the documents at hand are only the recent ones, so they stand for all of the word's count.
    """
    change = at_hand = 0.0
    for entry in range(candidates.offsets[word], candidates.offsets[word + 1]):
        document, repeats = candidates.documents[entry], candidates.repeats[entry]
        features, noise = partition.feature_lengths[document] + 1, partition.noise_lengths[document] + 1
        change += lgamma(features + sign * repeats) - lgamma(features) + lgamma(noise - sign * repeats) - lgamma(noise)
        at_hand += repeats
    return change * candidates.counts[word].sum() / at_hand if at_hand else 0.0


@compiled()
def _flip(candidates: FeatureCandidates, partition: Partition, word: int, sign: int) -> None:
    partition.noise[word] = sign < 0
    for topic, count in enumerate(candidates.counts[word]):
        partition.topic_totals[topic] += sign * count
        partition.noise_total[0] -= sign * count
    for entry in range(candidates.offsets[word], candidates.offsets[word + 1]):
        partition.feature_lengths[candidates.documents[entry]] += sign * candidates.repeats[entry]
        partition.noise_lengths[candidates.documents[entry]] -= sign * candidates.repeats[entry]
