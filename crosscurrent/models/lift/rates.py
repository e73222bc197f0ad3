"""How often a voice uses each word: what a topic's lift is measured against."""

import numpy as np

RATE_SMOOTHING = 0.05  # pseudo-counts for each word of the vocabulary, spread by the pooled rates
# Themes are measured against rates that lie this far towards the pooled ones. By its own rates alone, a source with
# one subject would be about nothing.
THEME_POOLING = 0.5


def own_share(mass: np.ndarray | float, vocabulary: int, pooling: float = 0.0) -> np.ndarray:
    """How far the rates of a voice with this weight of words are its own. The rest are its language's."""
    return np.asarray((1 - pooling) * mass / (mass + RATE_SMOOTHING * max(vocabulary, 1)))


def blend(totals: np.ndarray, pooled_rates: np.ndarray, pooling: float) -> np.ndarray:
    """A voice's rates, from its total of each word."""
    mass = float(totals.sum(dtype=float))
    share = float(own_share(mass, int(np.count_nonzero(pooled_rates)), pooling))
    return totals * (share / max(mass, 1e-9)) + pooled_rates * (1 - share)
