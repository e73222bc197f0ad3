"""How often a subcorpus uses each word: what a topic's lift is measured against."""

import numpy as np

from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.prior import LiftPrior


def rate_mixes(prior: LiftPrior) -> np.ndarray:
    """Return the mix of counts behind each one's rates, [subcorpora, subcorpora]. Only specialists borrow."""
    masses, peers = prior.masses, prior.peers
    peer_masses = peers @ masses
    borrowing = prior.borrowing * (peer_masses > hp.MIN_SPECIALIST_MASS)
    return np.diag(1 - borrowing) + peers * (borrowing * masses / np.maximum(peer_masses, 1e-9))[:, None]


def own_share(mass: np.ndarray | float, vocabulary: int, pooling: float = 0.0) -> np.ndarray:
    """Return how far the rates of a subcorpus with this weight of words are its own. The rest are its language's."""
    return np.asarray((1 - pooling) * mass / (mass + hp.RATE_SMOOTHING * max(vocabulary, 1)))


def blend(totals: np.ndarray, pooled_rates: np.ndarray, pooling: float) -> np.ndarray:
    """Return a subcorpus's rates, from its total of each word."""
    mass = float(totals.sum(dtype=float))
    share = float(own_share(mass, int(np.count_nonzero(pooled_rates)), pooling))
    return totals * (share / max(mass, 1e-9)) + pooled_rates * (1 - share)
