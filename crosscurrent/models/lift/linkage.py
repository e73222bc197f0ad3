"""Two ways to join clusters, pair by pair. A cluster is named by its first member."""

import numpy as np
from numba.extending import register_jitable

from crosscurrent.models.jit import compiled
from crosscurrent.models.lift.usage import WordUsage

_FAMILY_BONUS = 1e3  # more than any similarity or loss


def by_similarity(cosines: np.ndarray, weights: np.ndarray, families: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Link by weighted average, within families first. Return the pairs in order, and their mean cosines."""
    pairs, heights = _link(cosines + _FAMILY_BONUS * (families[:, None] == families), weights.astype(float))
    return pairs, np.where(heights > _FAMILY_BONUS / 2, heights - _FAMILY_BONUS, heights)


def by_information(usage: WordUsage, smoothing: float, families: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join the pair that loses least information for the entropy that it saves, within families first.

    Returns the pairs in order, and the information and entropy, in nats, before the first and after each.
    """
    usage, size = usage.take(np.arange(len(families))), len(families)
    information, documents = usage.information(smoothing), usage.documents.astype(float)
    spread, is_left = _n_log_n(documents), np.ones(size, bool)
    joint, losses = np.zeros((size, size)), np.full((size, size), np.inf)

    def price(rows: np.ndarray, others: np.ndarray) -> None:
        joint[rows, others] = joint[others, rows] = both = usage.joint_information(smoothing, others, rows)
        saved = _n_log_n(documents[rows] + documents[others]) - spread[rows] - spread[others]
        lost = (information[rows] + information[others] - both) / saved
        losses[rows, others] = losses[others, rows] = lost + _FAMILY_BONUS * (families[others] != families[rows])

    price(*map(np.copy, np.tril_indices(size, -1)))
    whole = _n_log_n(documents.sum())  # less the spread, the nats that it takes to say where each document is
    pairs, levels = [], [(information.sum(), whole - spread.sum())]
    for _ in range(size - 1):
        first, second = divmod(int(losses.argmin()), size)
        for field in (*usage, documents):
            field[first] += field[second]
        information[first], spread[first] = joint[first, second], _n_log_n(documents[first])
        information[second] = spread[second] = 0
        is_left[second], losses[second], losses[:, second] = False, np.inf, np.inf
        others = np.flatnonzero(is_left & (np.arange(size) != first))
        price(np.full(len(others), first), others)
        pairs.append((first, second))
        levels.append((information.sum(), whole - spread.sum()))
    return np.array(pairs, np.int64).reshape(-1, 2), np.array(levels)


def cut(pairs: np.ndarray, clusters: int) -> np.ndarray:
    """Return the cluster of each leaf, numbered from 0, when this many are left."""
    roots = np.arange(len(pairs) + 1)
    for first, second in pairs[: max(len(roots) - clusters, 0)][::-1].tolist():
        roots[second] = roots[first]
    return np.unique(roots, return_inverse=True)[1]


def _n_log_n(values: np.ndarray) -> np.ndarray:
    return values * np.log(values)


@register_jitable(no_cfunc_wrapper=True)  # without the fast maths that would rule out infinities
def _argmax(values: np.ndarray) -> int:
    """Return the highest value's index. Numba's own would load SciPy's linear algebra into every process."""
    best, highest = 0, values[0]
    for place in range(len(values)):
        if values[place] > highest:
            best, highest = place, values[place]
    return best


@compiled()
def settle(cosines: np.ndarray, weights: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Move each leaf to the cluster that it is most like, a few times over. No cluster is emptied."""
    clusters, affinities = clusters.copy(), np.zeros(len(clusters))
    count = 0
    for cluster in clusters:
        count = max(count, cluster + 1)
    for _ in range(3):
        for leaf in range(len(clusters)):
            affinities[:count], companions = 0, 0
            for other in range(len(clusters)):
                if other != leaf:
                    affinities[clusters[other]] += cosines[leaf, other] * weights[other]
                    companions += clusters[other] == clusters[leaf]
            if companions:
                clusters[leaf] = _argmax(affinities[:count])
    return clusters


@compiled()
def _link(similar: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size = len(weights)
    nearest = np.empty(size, np.int64)
    for row in range(size):
        similar[row, row] = -np.inf
        nearest[row] = _argmax(similar[row])
    pairs, heights = np.empty((size - 1, 2), np.int64), np.empty(size - 1)
    for joined in range(size - 1):
        best = 0
        for row in range(size):
            if similar[row, nearest[row]] > similar[best, nearest[best]]:
                best = row
        first, second = min(best, nearest[best]), max(best, nearest[best])
        pairs[joined, 0], pairs[joined, 1], heights[joined] = first, second, similar[first, second]
        total = weights[first] + weights[second]
        for other in range(size):
            mean = (weights[first] * similar[first, other] + weights[second] * similar[second, other]) / total
            similar[first, other] = similar[other, first] = mean
            similar[second, other] = similar[other, second] = -np.inf
        weights[first], weights[second] = total, 0
        for row in range(size):
            if weights[row] and (row == first or nearest[row] == first or nearest[row] == second):
                nearest[row] = _argmax(similar[row])
    return pairs, heights
