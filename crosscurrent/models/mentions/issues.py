"""Finds what many passages say in nearly the same way."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from crosscurrent.models.word_vectors import summed, unit

_COMPARED = 3_000  # passages, each with every other
_ALIKE = 0.56  # a cosine
_COMMON = 0.05  # a piece that the passages have this often each counts half
_FEWEST = 3  # passages in an issue


class Cluster(NamedTuple):
    members: np.ndarray  # indices, the most typical first
    likeness: np.ndarray  # of each to the centroid


def find_clusters(pieces: sparse.csr_array, most: int, chosen: np.ndarray) -> list[Cluster]:
    """Return tight clusters of texts, [texts, PIECES], the densest first. Many texts are in none.

    The text with the most neighbours starts a cluster, which takes every text that is near the neighbours' mean.
    Only the `chosen` texts, a mask, shape the clusters. The others may join them.
    """
    if not (own := pieces[np.flatnonzero(chosen)]).nnz:
        return []
    weights = _COMMON / (_COMMON + np.bincount(own.indices, own.data, pieces.shape[1]) / (own.shape[0] + 100))
    arrays = pieces.data * np.sqrt(weights[pieces.indices]), pieces.indices, pieces.indptr
    vectors = unit(summed(sparse.csr_array(arrays, shape=pieces.shape)))
    compared = np.flatnonzero(chosen)[:: own.shape[0] // _COMPARED + 1]
    near = vectors[compared] @ vectors[compared].T > _ALIKE
    is_free, clusters = np.ones(len(vectors), bool), list[Cluster]()
    while len(clusters) < most and len(compared):
        free = is_free[compared]
        neighbours = np.count_nonzero(near & free, axis=1) * free
        if neighbours.max() < _FEWEST:
            break
        start = neighbours.argmax()
        likeness = vectors @ unit(vectors[compared[near[start] & free]].sum(axis=0))
        members = np.flatnonzero(is_free & (likeness > _ALIKE))
        members = members[np.argsort(-likeness[members], kind="stable")]
        is_free[members] = is_free[compared[start]] = False
        clusters.append(Cluster(members, likeness[members]))
    return clusters
