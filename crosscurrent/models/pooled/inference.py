"""A document's mixture under fixed topics."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from crosscurrent.models.contract import NO_TOPIC, Assignments
from crosscurrent.models.jit import compiled

_MAX_ITERATIONS = 50
_TOLERANCE = 1e-3
_SMALLEST_WEIGHT = 1e-3


@dataclass(frozen=True)
class FixedTopics:
    """Fitted topics. Topic k gives word w the probability φ = (counts[w, k] + smoothing[w]) / `totals`[k]."""

    counts: sparse.csr_array  # [words, topics]
    smoothing: np.ndarray  # β, for each word
    alpha: np.ndarray  # for each topic
    background: np.ndarray  # each word's weight on a path that belongs to no topic; the topics' paths weigh 1 in all

    @property
    def totals(self) -> np.ndarray:
        return self.counts.sum(axis=0) + self.smoothing.sum()

    def shares(self, documents: sparse.csr_array) -> np.ndarray:
        """Return the tokens of each document that each topic is expected to explain: [documents, topics].

        This iterates the Gibbs conditional in expectation. With no draws, a document's result is its own alone.
        """
        vectors = (np.array(vector, np.float64) for vector in (self.smoothing, self.alpha, self.background))
        return _fold_in(*_parts(documents), *_parts(self.counts), self.totals, *vectors)

    def mixtures(self, documents: sparse.csr_array) -> np.ndarray:
        """Return θ: the shares with their prior, summing to 1."""
        smoothed = self.shares(documents) + self.alpha
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    def probabilities(self, mixtures: np.ndarray, documents: sparse.csr_array) -> np.ndarray:
        """Return the probability of each stored entry's word, under its document's mixture and the background."""
        scaled = mixtures / self.totals
        offsets, words, _ = _parts(documents)
        smoothed = np.repeat(scaled.sum(axis=1), np.diff(offsets)) * self.smoothing[words]
        counted = _counted_mass(offsets, words, *_parts(self.counts), scaled)
        return (counted + smoothed + self.background[words]) / (1 + self.background.sum())


def leading_topics(shares: np.ndarray, leaders: np.ndarray | None = None) -> Assignments:
    """Return each document's largest topic unless `leaders` says otherwise, and its mixture without the specks."""
    sums = shares.sum(axis=1)
    worded = np.flatnonzero(sums > 0)
    topics, confidence = np.full(len(shares), NO_TOPIC, np.int64), np.zeros(len(shares), np.float32)
    if len(worded):
        topics[worded] = shares[worded].argmax(axis=1) if leaders is None else leaders[worded]
    kept = shares > _SMALLEST_WEIGHT * sums[:, None]
    kept[worded, topics[worded]] = True
    document, topic = np.nonzero(kept)
    weight = shares[kept].astype(np.float64)
    weight = (weight / np.bincount(document, weight)[document]).astype(np.float32)
    confidence[worded] = weight[topic == topics[document]]
    return Assignments(topics, confidence, {"document": document, "topic": topic, "weight": weight})


def _parts(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return copies of fixed types, so that a kernel is compiled once."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data.astype(np.float64)


@compiled(fastmath=True, inline="always")
def _sparse_dot(start: int, end: int, topics: np.ndarray, counts: np.ndarray, scaled: np.ndarray) -> float:
    total = 0.0
    for entry in range(np.uint64(start), np.uint64(end)):
        total += counts[entry] * scaled[topics[entry]]
    return total


@compiled(fastmath=True, error_model="numpy")
def _fold_in(
    offsets: np.ndarray,
    words: np.ndarray,
    repeats: np.ndarray,
    starts: np.ndarray,
    topics: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    smoothing: np.ndarray,
    alpha: np.ndarray,
    background: np.ndarray,
) -> np.ndarray:
    size = len(totals)
    shares = np.zeros((len(offsets) - 1, size), np.float32)
    scaled, pull = np.empty(size), np.empty(size)
    prior_mass = alpha.sum()
    for document in range(len(shares)):
        share, mass = shares[document], prior_mass
        for _ in range(_MAX_ITERATIONS):
            scaled_sum = even_pull = 0.0
            for topic in range(size):
                scaled[topic] = (share[topic] + alpha[topic]) / (mass * totals[topic])
                scaled_sum += scaled[topic]
                pull[topic] = 0.0
            for place in range(offsets[document], offsets[document + 1]):
                word = words[place]
                counted = _sparse_dot(starts[word], starts[word + 1], topics, counts, scaled)
                ratio = repeats[place] / (counted + smoothing[word] * scaled_sum + background[word])
                even_pull += ratio * smoothing[word]
                for entry in range(np.uint64(starts[word]), np.uint64(starts[word + 1])):
                    pull[topics[entry]] += ratio * counts[entry]
            change, mass = 0.0, prior_mass
            for topic in range(size):
                expected = scaled[topic] * (pull[topic] + even_pull)
                change += abs(expected - share[topic])
                mass += expected
                share[topic] = expected
            if change <= _TOLERANCE * (mass - prior_mass):
                break
    return shares


@compiled(fastmath=True)
def _counted_mass(
    offsets: np.ndarray,
    words: np.ndarray,
    starts: np.ndarray,
    topics: np.ndarray,
    counts: np.ndarray,
    scaled: np.ndarray,
) -> np.ndarray:
    mass = np.empty(len(words))
    for document in range(len(scaled)):
        for place in range(offsets[document], offsets[document + 1]):
            word = words[place]
            mass[place] = _sparse_dot(starts[word], starts[word + 1], topics, counts, scaled[document])
    return mass
