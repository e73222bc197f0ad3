"""The tone of passages: the word lists' valence, corrected by what the run's own ratings teach."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from crosscurrent.models.mentions.passages import Passages, columns_of

_FEWEST_RATINGS = 10  # of high ones, and of low ones
_PENALTY = 2.0  # on the squared weights
_ITERATIONS = 40
_CONTEXT = 0.5  # the weight of the document's mean tone, which decides for a passage that says little itself
_SCALE_TOPS = (1, 5, 7, 10, 100)


class ToneWeights(NamedTuple):
    cues: np.ndarray = np.empty(0, np.int32)  # ascending
    weights: np.ndarray = np.empty(0, np.float32)


def scaled(ratings: np.ndarray) -> np.ndarray:
    """Return ratings from 0 to 1, on the shortest usual scale that holds them all."""
    if np.isnan(ratings).all():
        return ratings
    lowest, highest = np.nanmin(ratings), np.nanmax(ratings)
    top = next((top for top in _SCALE_TOPS if highest <= top), highest)
    bottom = min(lowest, 1 if top > 1 else 0)
    return (ratings - bottom) / (top - bottom)


def learn_tone(passages: Passages, ratings: np.ndarray) -> ToneWeights:
    """Return a weight for each cue, or none at all if there are too few ratings.

    This is a logistic regression of documents' ratings, from 0 to 1, that starts from their listed valences. High and
    low ratings weigh the same in all, so that a word with no tone gets no weight however the ratings lean.
    """
    high, low = ratings > 0.5, ratings < 0.5
    if min(high.sum(), low.sum()) < _FEWEST_RATINGS or not passages.cues.nnz:
        return ToneWeights()
    from scipy.optimize import minimize  # slow to load, and only the coordinator needs it
    from scipy.special import expit

    rated = np.flatnonzero(high | low)
    sums = passages.by_document()[rated]
    sums = sparse.diags_array(np.maximum(sums.sum(axis=1), 1) ** -0.5) @ sums
    cues = np.unique(passages.cues.indices)
    features, listed = sums @ columns_of(passages.cues, cues), sums @ np.nan_to_num(passages.valences)
    targets = ratings[rated]
    balance = len(rated) / 2 / np.where(high[rated], high.sum(), low.sum())

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = features @ weights + 2 * listed
        value = balance @ (np.logaddexp(0, odds) - targets * odds) + _PENALTY / 2 * weights @ weights
        return value, features.T @ (balance * (expit(odds) - targets)) + _PENALTY * weights

    fitted = minimize(loss, np.zeros(len(cues)), jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS})
    return ToneWeights(cues, (fitted.x / 2).astype(np.float32))  # tanh(x) is the logistic function of 2x, stretched


def tones(passages: Passages, learned: ToneWeights) -> np.ndarray:
    """Return each passage's tone from -1 to 1, or NaN with neither word lists nor weights. Its rating plays no part."""
    scores = np.nan_to_num(passages.valences) + columns_of(passages.cues, learned.cues) @ learned.weights
    totals = np.bincount(passages.documents, np.tanh(scores), passages.document_count)
    context = totals / (np.bincount(passages.documents, minlength=passages.document_count) + 1)
    found = np.tanh(scores + _CONTEXT * context[passages.documents])
    return found if len(learned.cues) else np.where(np.isnan(passages.valences), np.nan, found)
