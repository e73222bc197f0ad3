"""Places documents in a fixed hierarchy, from the top down."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from crosscurrent.models.contract import Assignments, State
from crosscurrent.models.pooled.inference import FixedTopics, leading_topics
from crosscurrent.models.pooled.saving import nest, pack_counts, unnest, unpack_counts

_SMALLEST_SHARE = 0.01  # a document is not followed into a branch that has less of it


class Branching(NamedTuple):
    """What one level knows. Its nodes are sorted by parent; the first level has one parent, the root."""

    parents: np.ndarray  # of each node, in the level above
    dishes: np.ndarray  # of each node
    counts: sparse.csr_array  # [words, dishes]
    staying: sparse.csr_array  # [words, parents]: the tokens that went to no child
    odds: np.ndarray  # that a parent's token stays with it
    smoothing: np.ndarray  # β, for each word
    alpha: np.ndarray  # [domains, nodes], the prior on a restaurant's mixture; below the first level, one row for all

    def pack(self) -> State:
        state = self._asdict()
        for name in ("counts", "staying"):
            state |= nest(name, pack_counts(state.pop(name)))
        return state

    @classmethod
    def unpack(cls, state: State) -> Self:
        return cls(*(state[name] if name in state else unpack_counts(unnest(name, state)) for name in cls._fields))

    def children(self, parent: int, domain: int) -> tuple[np.ndarray, FixedTopics]:
        alpha = self.alpha[min(domain, len(self.alpha) - 1)]
        nodes = np.flatnonzero((self.parents == parent) & (alpha > 0))
        own = self.staying[:, [parent]].toarray().ravel() + self.smoothing
        background = self.odds[parent] * own / own.sum()
        return nodes, FixedTopics(self.counts[:, self.dishes[nodes]], self.smoothing, alpha[nodes], background)


def descend(levels: Sequence[Branching], documents: sparse.csr_array, domains: np.ndarray) -> Assignments:
    """Return mixtures over the last level. The leading node is reached by the largest child at every level."""
    shares, leaders = np.zeros((len(domains), len(levels[-1].parents)), np.float32), np.zeros(len(domains), np.int64)
    worded = np.diff(documents.indptr) > 0
    for domain in np.unique(domains[worded]):
        rows = np.flatnonzero(worded & (domains == domain))
        shares[rows], leaders[rows] = _split(levels, 0, domain, documents[rows])
    return leading_topics(shares, leaders)


def _split(
    levels: Sequence[Branching], parent: int, domain: int, documents: sparse.csr_array
) -> tuple[np.ndarray, np.ndarray]:
    """Share a parent's tokens out among its descendants. `documents` holds its part of each token."""
    nodes, topics = levels[0].children(parent, domain)
    mixtures = topics.mixtures(documents)
    largest = mixtures.argmax(axis=1)
    shares, leaders = np.zeros((len(mixtures), len(levels[-1].parents)), np.float32), nodes[largest]
    if len(levels) == 1:
        shares[:, nodes] = mixtures
        return shares, leaders
    scaled = documents.copy()
    scaled.data = scaled.data / (topics.probabilities(mixtures, documents) * (1 + topics.background.sum()))
    for child, (node, total) in enumerate(zip(nodes, topics.totals, strict=True)):
        rows = np.flatnonzero((mixtures[:, child] >= _SMALLEST_SHARE) | (largest == child))
        word_rates = (topics.counts[:, [child]].toarray().ravel() + topics.smoothing) / total
        part = scaled[rows]
        part.data *= word_rates[part.indices] * np.repeat(mixtures[rows, child], np.diff(part.indptr))
        below, leaders_below = _split(levels[1:], node, domain, part)
        shares[rows] += mixtures[rows, child, None] * below
        leaders[rows] = np.where(largest[rows] == child, leaders_below, leaders[rows])
    return shares, leaders
