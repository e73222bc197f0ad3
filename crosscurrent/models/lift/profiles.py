"""What sets each topic apart: the words that it uses more than its sources do."""

import numpy as np
from scipy import sparse

from crosscurrent.models.lift.prior import MASS, Prior


def excess(prior: Prior) -> np.ndarray:
    """For each entry of the counts, (observed - expected) / sqrt(the word's total + 2)."""
    counts, rows = prior.counts, prior.counts.rows
    mass = prior.sizes[MASS]
    shares = mass / np.maximum(mass.sum(axis=1, keepdims=True), 1e-9)
    cells = rows.astype(np.int64) * len(mass) + counts.voices
    expected = np.bincount(cells, counts.weights)[cells] * shares[counts.voices, counts.topics]
    return (counts.weights - expected) / np.sqrt(np.bincount(rows, counts.weights) + 2)[rows]


def profiles(prior: Prior) -> sparse.csr_array:
    counts = prior.counts
    shape = (prior.topic_count, len(counts.words))
    return sparse.csr_array((np.maximum(excess(prior), 0), (counts.topics, counts.rows)), shape)


def cosines(rows: sparse.csr_array) -> np.ndarray:
    products = (rows @ rows.T).toarray()
    norms = np.sqrt(np.maximum(products.diagonal(), 1e-12))
    return products / norms / norms[:, None]
