"""How well a clustering agrees with known labels. A measure is None where it has nothing to measure."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np


class Contingency(NamedTuple):
    """The cells of a label-by-cluster table that are not empty. Most are, when there are thousands of topics."""

    labels: np.ndarray  # each cell's row
    clusters: np.ndarray  # each cell's column
    counts: np.ndarray  # float64

    @property
    def label_sizes(self) -> np.ndarray:
        return _totals(self.labels, self.counts)

    @property
    def cluster_sizes(self) -> np.ndarray:
        return _totals(self.clusters, self.counts)


def contingency(
    labels: Iterable[Hashable], clusters: Iterable[Hashable], counts: Iterable[int] | None = None
) -> Contingency:
    """Cross-tabulate labels and clusters. `counts` gives each pair's documents. None is a value too."""
    rows, columns = _codes(labels), _codes(clusters)
    weights = np.ones(len(rows)) if counts is None else np.fromiter(counts, np.float64)
    if not len(rows) == len(columns) == len(weights):
        raise ValueError(f"lengths differ: {len(rows)} labels, {len(columns)} clusters and {len(weights)} counts")
    filled = weights > 0
    width = max(len(columns), 1)
    cells, cell_of = np.unique((rows * width + columns)[filled], return_inverse=True)
    return Contingency(cells // width, cells % width, _totals(cell_of, weights[filled]))


def nmi(table: Contingency) -> float | None:
    """Return mutual information over the geometric mean of the two entropies.

    If one side has a single group it is 0, and if both have it is 1.
    """
    if len(table.counts) <= 1:
        return 1.0 if len(table.counts) else None
    of_labels, of_clusters = _entropy(table.label_sizes), _entropy(table.cluster_sizes)
    if not of_labels or not of_clusters:
        return 0.0
    information = of_labels + of_clusters - _entropy(table.counts)
    return float(np.clip(information / np.sqrt(of_labels * of_clusters), 0, 1))


def purity(table: Contingency) -> float | None:
    """Return the share of documents that carry the commonest label of their cluster."""
    if not len(table.counts):
        return None
    commonest = np.zeros(table.clusters.max() + 1)
    np.maximum.at(commonest, table.clusters, table.counts)
    return float(commonest.sum() / table.counts.sum())


def rand_index(table: Contingency) -> float | None:
    """Return the share of pairs of documents that both sides join, or both keep apart. It needs two documents."""
    pairs = _pairs(table.counts.sum(keepdims=True))
    if not pairs:
        return None
    disputed = _pairs(table.label_sizes) + _pairs(table.cluster_sizes) - 2 * _pairs(table.counts)
    return 1 - disputed / pairs


def pairwise_f(table: Contingency) -> float | None:
    """F1 of the pairs that share a cluster against those that share a label. Some pair must share one or the other."""
    joined = _pairs(table.label_sizes) + _pairs(table.cluster_sizes)
    return 2 * _pairs(table.counts) / joined if joined else None


def _codes(values: Iterable[Hashable]) -> np.ndarray:
    code_of: dict[Hashable, int] = {}
    return np.fromiter((code_of.setdefault(value, len(code_of)) for value in values), np.int64)


def _totals(groups: np.ndarray, counts: np.ndarray) -> np.ndarray:
    totals = np.bincount(groups, counts).astype(np.float64)
    return totals[totals > 0]


def _entropy(sizes: np.ndarray) -> float:
    shares = sizes / sizes.sum()
    return float(-(shares * np.log(shares)).sum())


def _pairs(sizes: np.ndarray) -> float:
    return float((sizes * (sizes - 1)).sum() / 2)
