"""Documents made of random words, which get no topic and teach the model nothing.

Real text uses common words often, as Zipf's law says. Words that are made up, or picked evenly from a dictionary, are
nearly all rare. So is the first report of some real events, which is why a document that resembles another is kept.
"""

import numpy as np

from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.counts import WordCounts, find
from crosscurrent.models.lift.prior import LiftPrior
from crosscurrent.models.lift.table import word_totals
from crosscurrent.models.lift.window import DocumentWindow

_BAND_EDGES = 1.05 * 2.0 ** np.arange(9)  # of a word's total weight; the first band holds words that are used once
_SUSPECTS_AT_ONCE = 200


def find_outliers(prior: LiftPrior, window: DocumentWindow, new: np.ndarray) -> np.ndarray:
    """Return the outliers among these documents of the window, which the prior has yet to count."""
    suspects = [new[:0]]
    for language in np.unique(window.languages[new]):
        documents = new[window.languages[new] == language]
        bags = window.bags.take(documents)
        suspects.append(documents[_looks_random(bags, *_totals(prior, language, bags))])
    return _unlike_all_others(window.bags, np.concatenate(suspects))


def _totals(prior: LiftPrior, language: str, bags: Bags) -> tuple[np.ndarray, np.ndarray]:
    """Return the weight of each word of the language, these documents included, and where their words are in that."""
    rows, known = find(prior.counts.words, bags.words), len(prior.counts.words)
    unseen = np.flatnonzero(rows < 0)
    rows[unseen] = known + np.arange(len(unseen))
    totals, _ = word_totals(prior.counts, np.array([prior.languages == language] * 2, np.float32), known + len(unseen))
    totals[rows] += bags.totals(np.ones(bags.size))
    return totals, rows


def _looks_random(bags: Bags, totals: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Mark random texts, by EM on a mixture of real text, dictionary words and made-up words over the bands.

    Their shares are learned from the batch, so it takes far more to reject a document where there is no other spam.
    """
    mass, bands, band_count = totals.sum(dtype=float), np.digitize(totals, _BAND_EDGES), len(_BAND_EDGES) + 1
    if mass < hp.OUTLIER_MASSES[0]:
        return np.zeros(bags.size, bool)
    cells = np.repeat(np.arange(bags.size), bags.lengths) * band_count + bands[rows][bags.indices]
    profiles = np.bincount(cells, bags.weights, bags.size * band_count).reshape(-1, band_count)
    lengths = profiles.sum(axis=1, keepdims=True)
    tempered = hp.OUTLIER_TEMPERING * profiles * np.minimum(hp.FULL_LENGTH / lengths, 1) ** 0.5
    band_masses = np.bincount(bands, totals, band_count)
    band_words = np.bincount(bands, totals > 0, band_count) + 1
    dictionary = band_words / band_words.sum()
    made_up = hp.MADE_UP_UNSEEN_SHARE * (np.arange(band_count) == 0) + (1 - hp.MADE_UP_UNSEEN_SHARE) * dictionary
    most_unseen = np.interp(mass, hp.OUTLIER_MASSES, hp.MAX_UNSEEN_SHARES)

    shares, is_random = np.full(2, hp.MAX_OUTLIER_SHARE / 2), np.zeros(bags.size)
    for _ in range(hp.OUTLIER_EM_STEPS):
        real = np.maximum(band_masses - is_random @ profiles, 0) + 1
        real[0] = min(real[0], real[1:].sum() * most_unseen / (1 - most_unseen))
        log_ratios = tempered @ np.log(np.array([dictionary, made_up]) * real.sum() / real).T
        odds = np.exp(np.minimum(log_ratios, 50)) * shares / (1 - shares.sum())
        posteriors = odds / (1 + odds.sum(axis=1, keepdims=True))
        is_random = posteriors.sum(axis=1)
        shares = posteriors.sum(axis=0) / (bags.size + hp.OUTLIER_PRIOR_DOCUMENTS)
        shares *= min(hp.MAX_OUTLIER_SHARE / (shares.sum() + 1e-12), 1)
    return is_random > hp.MIN_OUTLIER_PROBABILITY


def _unlike_all_others(bags: Bags, suspects: np.ndarray) -> np.ndarray:
    """Return the suspects that have only a few words in common with any one other document."""
    most_shared = np.zeros(len(suspects), np.int64)
    for start in range(0, len(suspects), _SUSPECTS_AT_ONCE):
        some = suspects[start : start + _SUSPECTS_AT_ONCE]
        own = WordCounts.tally(bags.take(some), np.arange(len(some)), np.zeros(len(some), np.int32), np.ones(len(some)))
        uses = np.flatnonzero((find(own.words, bags.words) >= 0).take(bags.indices))
        places, entries = own.entries_of(bags.words[bags.indices[uses]])
        users, owners = np.searchsorted(bags.offsets, uses, "right")[places] - 1, own.topics[entries]
        pairs, shared = np.unique((users * len(some) + owners)[users != some[owners]], return_counts=True)
        np.maximum.at(most_shared, start + pairs % len(some), shared)
    return suspects[most_shared < np.maximum(hp.MIN_SHARED_WORDS * bags.lengths[suspects], 2)]
