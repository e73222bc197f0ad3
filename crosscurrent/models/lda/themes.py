"""Groups LDA's topics into themes."""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from crosscurrent.models.pooled.linkage import cut

_TINY = 1e-12


def group_topics(leading: sparse.csr_array, count: int | None) -> np.ndarray:
    """Return each topic's theme, given the word counts of the documents that it leads: [topics, words].

    Average linkage on the cosine of the topics' departures from the pooled word rates. With no `count`, topics are
    joined while their cosine is above half of −1 / (K − 1), which is that of K unrelated topics.
    """
    size = leading.shape[0]
    if size == 1:
        return np.zeros(1, np.int64)
    frequencies = leading.sum(axis=0)
    scale = 1 / np.sqrt(frequencies + 2)
    observed, rates = leading.multiply(scale).tocsr(), frequencies / frequencies.sum() * scale
    # The residuals, observed − lengths × rates, are dense; their products need not be.
    lengths = leading.sum(axis=1)
    cross = np.outer(observed @ rates, lengths)
    products = (observed @ observed.T).toarray() - cross - cross.T + np.outer(lengths, lengths) * (rates @ rates)
    norms = np.sqrt(np.maximum(products.diagonal(), _TINY))
    tree = linkage(squareform(np.clip(1 - products / np.outer(norms, norms), 0, 2), checks=False), "average")
    return cut(tree, count or size - int(np.sum(tree[:, 2] < 1 + 0.5 / (size - 1))))
