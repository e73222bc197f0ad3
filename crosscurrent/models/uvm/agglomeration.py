"""The union vector method: a merged cluster is the element-wise maximum of its parts."""

import math

import numpy as np
from scipy import sparse

from crosscurrent.models.jit import compiled
from crosscurrent.models.uvm.settings import Distance

# Distances that agree to this many places are a tie, whatever the order of their sums.
_DECIMALS = 9


def union_linkage(leaves: sparse.csr_array, distance: Distance) -> np.ndarray:
    """Return a linkage in SciPy's format over the rows, which are not negative and not empty.

    Of pairs at the same distance, the one with the fewest leaves merges first, so that ties do not grow one chain.
    A union can be nearer to a third cluster than its parts were to each other: it then merges at their height.
    """
    count = leaves.shape[0]
    clusters = _Clusters(leaves, distance)
    table = np.empty((count, count))
    for row in range(count):
        table[row] = clusters.distances(row)
    table = np.minimum(table, table.T)
    least, nodes, sizes = table.min(axis=1), np.arange(count), np.ones(count, np.int64)
    linkage = np.empty((count - 1, 4))
    for merge in range(count - 1):
        kept, gone = _closest_pair(table, least, sizes)
        sizes[kept] += sizes[gone]
        linkage[merge] = *sorted(nodes[[kept, gone]]), table[kept, gone], sizes[kept]
        nodes[kept] = count + merge
        clusters.unite(kept, gone)
        was_nearest = np.minimum(table[kept], table[gone]) == least
        table[gone] = table[:, gone] = least[gone] = np.inf
        table[kept] = table[:, kept] = clusters.distances(kept)
        stale = np.append(np.flatnonzero(was_nearest & (table[kept] > least)), kept)
        least = np.minimum(least, table[kept])
        least[stale] = table[stale].min(axis=1)
    linkage[:, 2] = np.maximum.accumulate(linkage[:, 2])
    return linkage


@compiled()
def _closest_pair(table: np.ndarray, least: np.ndarray, sizes: np.ndarray) -> tuple[int, int]:
    smallest = least.min()
    tied = np.flatnonzero(least == smallest)
    pair, fewest = (0, 0), len(sizes) + 1
    for row in tied[np.argsort(sizes[tied], kind="mergesort")]:
        if 2 * sizes[row] >= fewest:
            break
        for column in tied:
            if table[row, column] == smallest and sizes[row] + sizes[column] < fewest:
                pair, fewest = (int(row), int(column)), sizes[row] + sizes[column]
    return pair


class _Clusters:
    """Sparse vectors in one array of entries. A union has no more words than its parts, so it takes their places."""

    def __init__(self, leaves: sparse.csr_array, distance: Distance) -> None:
        self.distance, self.width = distance, leaves.shape[1]
        self.owners = np.repeat(np.arange(leaves.shape[0]), np.diff(leaves.indptr))
        self.words, self.values = leaves.indices.astype(np.int64), leaves.data.astype(np.float64)
        self.places = np.split(np.arange(leaves.nnz), leaves.indptr[1:-1])
        self.sums = np.bincount(self.owners, self.values)
        self.squares = np.bincount(self.owners, self.values**2)
        self.is_live = np.ones(leaves.shape[0], bool)

    def unite(self, kept: int, gone: int) -> None:
        union = np.maximum(self._dense(kept), self._dense(gone))
        places, words = np.concatenate([self.places[kept], self.places[gone]]), np.flatnonzero(union)
        self.values[places] = 0
        self.places[kept] = places = places[: len(words)]
        self.owners[places], self.words[places], self.values[places] = kept, words, union[words]
        self.sums[kept], self.squares[kept], self.is_live[gone] = union.sum(), np.square(union).sum(), False

    def distances(self, cluster: int) -> np.ndarray:
        """Return the distance to every other live cluster, and infinity to the rest."""
        entries, vector = (self.owners, self.words, self.values), self._dense(cluster)
        if self.distance == "jensen-shannon":
            divergence = 1 + _shared_entropy(*entries, self.sums, vector / self.sums[cluster])
            distances = np.sqrt(np.maximum(divergence, 0))
        elif self.distance == "euclidean":
            products = _products(*entries, len(self.sums), vector)
            distances = np.sqrt(np.maximum(self.squares + self.squares[cluster] - 2 * products, 0))
        else:
            products = _products(*entries, len(self.sums), vector)
            distances = np.maximum(1 - products / np.sqrt(self.squares * self.squares[cluster]), 0)
        distances[~self.is_live] = distances[cluster] = np.inf
        return distances.round(_DECIMALS)

    def _dense(self, cluster: int) -> np.ndarray:
        vector = np.zeros(self.width)
        vector[self.words[self.places[cluster]]] = self.values[self.places[cluster]]
        return vector


@compiled()
def _products(owners: np.ndarray, words: np.ndarray, values: np.ndarray, count: int, vector: np.ndarray) -> np.ndarray:
    products = np.zeros(count)
    for entry in range(len(words)):
        if vector[words[entry]] > 0:
            products[owners[entry]] += values[entry] * vector[words[entry]]
    return products


@compiled()
def _shared_entropy(
    owners: np.ndarray, words: np.ndarray, values: np.ndarray, sums: np.ndarray, distribution: np.ndarray
) -> np.ndarray:
    """Return the Jensen-Shannon divergence in bits, less 1. Only the words that both sides have add to it."""
    terms = np.zeros(len(sums))
    for entry in range(len(words)):
        p = distribution[words[entry]]
        if p > 0 and values[entry] > 0:
            q = values[entry] / sums[owners[entry]]
            terms[owners[entry]] += (p * math.log2(p / (p + q)) + q * math.log2(q / (p + q))) / 2
    return terms
