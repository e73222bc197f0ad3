"""How often a subcorpus uses each word: what a topic's lift is measured against."""

import numpy as np

from crosscurrent.models.lift import hyperparameters as hp


def own_share(mass: np.ndarray | float, vocabulary: int, pooling: float = 0.0) -> np.ndarray:
    """How far the rates of a subcorpus with this weight of words are its own. The rest are its language's."""
    return np.asarray((1 - pooling) * mass / (mass + hp.RATE_SMOOTHING * max(vocabulary, 1)))


def blend(totals: np.ndarray, pooled_rates: np.ndarray, pooling: float) -> np.ndarray:
    """A subcorpus's rates, from its total of each word."""
    mass = float(totals.sum(dtype=float))
    share = float(own_share(mass, int(np.count_nonzero(pooled_rates)), pooling))
    return totals * (share / max(mass, 1e-9)) + pooled_rates * (1 - share)
