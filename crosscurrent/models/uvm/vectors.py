"""Documents as TF-IDF vectors, and k-means over them."""

import numpy as np
from scipy import sparse

from crosscurrent.models.pooled.corpus import Corpus, tally

_MAX_ITERATIONS = 30
_SETTLED_SHARE = 0.002  # of the documents may still be moving


def tf_idf(corpus: Corpus) -> sparse.csr_array:
    """Return unit rows. The IDF is log((M + 1) / df): the 1 keeps a document of common words from vanishing."""
    counts = corpus.counts
    spread = np.bincount(counts.indices, minlength=counts.shape[1])
    weighted = counts.astype(np.float32)
    weighted.data *= np.log((len(corpus) + 1) / spread[counts.indices])
    return _unit_rows(weighted)


def centres(vectors: sparse.csr_array, groups: np.ndarray) -> sparse.csr_array:
    """Return the mean direction of each group. Groups are numbered from 0."""
    members = tally(groups, np.arange(len(groups)), (groups.max() + 1, len(groups))).astype(np.float32)
    return _unit_rows(members @ vectors)


def k_means(vectors: sparse.csr_array, clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Return each unit vector's cluster, by cosine. Clusters that end up empty are dropped."""
    groups = _seed(vectors, clusters, rng)
    for _ in range(_MAX_ITERATIONS):
        nearest = _nearest(vectors, centres(vectors, groups))
        moved = np.count_nonzero(nearest != groups)
        groups = np.unique(nearest, return_inverse=True)[1]
        if moved <= _SETTLED_SHARE * len(groups):
            break
    return groups


def _seed(vectors: sparse.csr_array, clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Seed by k-means++: each seed is drawn in proportion to its distance from the nearest so far."""
    by_word = vectors.T.tocsr()
    groups, best = rng.integers(clusters, size=vectors.shape[0]), np.zeros(vectors.shape[0])
    for cluster in range(clusters):
        distances = np.where(best < 1 - 1e-5, 1 - best, 0)
        if not distances.any():
            break
        seed = rng.choice(len(best), p=distances / distances.sum())
        cosines = (vectors[[seed]] @ by_word).toarray().ravel()
        groups[cosines > best], best = cluster, np.maximum(best, cosines)
    return np.unique(groups, return_inverse=True)[1]


def _nearest(vectors: sparse.csr_array, means: sparse.csr_array, block: int = 128) -> np.ndarray:
    """Find each vector's nearest centre, a block at a time, so that memory does not grow with their number."""
    nearest, best = np.zeros(vectors.shape[0], np.int64), np.full(vectors.shape[0], -1.0)
    for start in range(0, means.shape[0], block):
        cosines = vectors @ means[start : start + block].T.toarray(order="C")
        nearest = np.where(cosines.max(axis=1) > best, start + cosines.argmax(axis=1), nearest)
        best = np.maximum(best, cosines.max(axis=1))
    return nearest


def _unit_rows(rows: sparse.csr_array) -> sparse.csr_array:
    rows.data /= np.repeat(np.sqrt(rows.multiply(rows).sum(axis=1)), np.diff(rows.indptr))
    return rows
