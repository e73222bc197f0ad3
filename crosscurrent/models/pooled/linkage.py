"""Flat clusters from a linkage in SciPy's format."""

import numpy as np


def cut(linkage: np.ndarray, clusters: int) -> np.ndarray:
    """Return each leaf's cluster before the last merges, numbered by first leaf.

    SciPy's own cuts go by height, and so cannot tell apart merges of the same height.
    """
    leaves = len(linkage) + 1
    roots = np.arange(2 * leaves - 1)
    for merge in reversed(range(max(0, leaves - clusters))):
        roots[linkage[merge, :2].astype(int)] = roots[leaves + merge]
    _, firsts, groups = np.unique(roots[:leaves], return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[groups]
