"""A Gibbs chain over one corpus, for one K."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from crosscurrent.models.lda.kernels import LdaCounts, sweep
from crosscurrent.models.pooled.corpus import Corpus, tally
from crosscurrent.models.pooled.inference import FixedTopics
from crosscurrent.models.simd import LANES

# Weighing one token of a rare word takes about as long as this many topics of a row.
_TOPICS_PER_TOKEN = 8


class Priors(NamedTuple):
    """The sampler's priors. With no weight on the background, the model is plain LDA."""

    alpha: float
    beta: float
    background_weight: float = 0.0
    threshold: float = 1.0

    def background(self, frequencies: np.ndarray) -> np.ndarray:
        """Return the smoothed corpus frequency (BLDA's equation 10), here times a weight."""
        smoothed = frequencies + self.beta
        return self.background_weight * smoothed / smoothed.sum()

    def fix(self, counts: sparse.csr_array, frequencies: np.ndarray) -> FixedTopics:
        words, size = counts.shape
        return FixedTopics(counts, np.full(words, self.beta), np.full(size, self.alpha), self.background(frequencies))


class Chain:
    """A Gibbs chain for LDA, which starts with every token in a random topic."""

    def __init__(self, corpus: Corpus, size: int, priors: Priors, rng: np.random.Generator) -> None:
        self.corpus, self.size, self.priors, self.rng = corpus, size, priors, rng
        # Visiting a document's commonest words first keeps the kernel's branches predictable.
        by_frequency = np.argsort(-corpus.frequencies, kind="stable")
        ranks = np.argsort(by_frequency)[corpus.words]
        self._order = np.argsort(corpus.documents.astype(np.int64) << 32 | ranks, kind="stable")
        self._words = ranks[self._order].astype(np.uint32)
        self._background = priors.background(corpus.frequencies[by_frequency])
        topics = rng.integers(size, size=len(ranks), dtype=np.uint16)
        self._counts = _count(self._words, corpus.frequencies[by_frequency], topics, size, priors.beta)

    def run(self, sweeps: int) -> None:
        alpha, beta, _, threshold = map(float, self.priors)
        draws = np.empty(len(self._words))
        for _ in range(sweeps):
            self.rng.random(out=draws)
            sweep(self.corpus.offsets, self._words, self._counts, alpha, beta, self._background, threshold, draws)

    @property
    def topics(self) -> np.ndarray:
        """Each token's topic, or K for the background."""
        topics = np.empty_like(self._counts.topics)
        topics[self._order] = self._counts.topics[self._counts.places]
        return topics

    def fixed(self) -> FixedTopics:
        counts = _by_topic(self.corpus.words, self.topics, len(self.corpus.vocabulary), self.size)
        return self.priors.fix(counts, self.corpus.frequencies)


def log_likelihood(corpus: Corpus, topics: np.ndarray, size: int, priors: Priors) -> float:
    """Return log p(w, z | α, β) of the tokens that are in topics."""
    by_word = _by_topic(corpus.words, topics, len(corpus.vocabulary), size)
    by_document = _by_topic(corpus.documents, topics, len(corpus), size)
    return _evidence(by_word.T, priors.beta) + _evidence(by_document, priors.alpha)


def _by_topic(rows: np.ndarray, topics: np.ndarray, height: int, size: int) -> sparse.csr_array:
    return tally(rows, topics, (height, size + 1))[:, :size]


def _evidence(rows: sparse.sparray, prior: float) -> float:
    """Return the summed log evidence of each row's counts under a symmetric Dirichlet."""
    mass = prior * rows.shape[1]
    cells = gammaln(rows.data + prior) - gammaln(prior)
    return float(cells.sum() - (gammaln(rows.sum(axis=1) + mass) - gammaln(mass)).sum())


def _count(words: np.ndarray, frequencies: np.ndarray, topics: np.ndarray, size: int, beta: float) -> LdaCounts:
    common = int(np.sum(frequencies > size // _TOPICS_PER_TOKEN))
    is_common = words < common
    order = np.argsort(np.where(is_common, 0, words + 1), kind="stable")
    places = np.empty(len(order), np.uint32)
    places[order] = np.arange(len(order))
    starts = np.concatenate([[0], np.cumsum(frequencies)]).astype(np.uint32)
    shape = common + 1, (size // LANES + 1) * LANES
    table = tally(words[is_common], topics[is_common], shape).astype(np.uint16 if frequencies[0] < 2**16 else np.uint32)
    totals = np.append(np.bincount(topics, minlength=size) + len(frequencies) * beta, np.inf)
    return LdaCounts(topics[order], places, starts, table.toarray(), totals)
