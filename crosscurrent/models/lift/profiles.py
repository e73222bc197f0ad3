"""What sets a topic or a theme apart: the words that it uses more than its sources do."""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.jit import kernel, kernel_part
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.counts import WordCounts
from crosscurrent.models.lift.prior import MASS, LiftPrior
from crosscurrent.models.lift.rates import own_share


class Profiles(NamedTuple):
    """The leading words of each row, in no order. Places that are not used score 0."""

    words: np.ndarray  # uint64 [rows, places]
    scores: np.ndarray  # float32

    def take(self, rows: np.ndarray) -> "Profiles":
        return Profiles(self.words[rows], self.scores[rows])

    def followed_by(self, other: "Profiles") -> "Profiles":
        return Profiles(np.vstack([self.words, other.words]), np.vstack([self.scores, other.scores]))

    def ranked(self, count: int) -> "Profiles":
        order = np.argsort(-self.scores, axis=1, kind="stable")[:, :count]
        return Profiles(np.take_along_axis(self.words, order, axis=1), np.take_along_axis(self.scores, order, axis=1))


def expectations(prior: LiftPrior) -> tuple[np.ndarray, np.ndarray]:
    """For each entry of the counts, what its subcorpus's rates would give, and for each word its total weight."""
    masses, languages = np.maximum(prior.masses, 1e-9), np.unique(prior.languages, return_inverse=True)[1]
    shares = own_share(masses, len(prior.counts.words))
    pooled_scales = (1 - shares) / np.bincount(languages, masses)[languages]
    return _expect(prior.counts, prior.sizes[MASS], languages, shares / masses, pooled_scales)


def key_word_scores(prior: LiftPrior) -> np.ndarray:
    """For each entry of the counts, how far it passes what is expected, with common words marked down."""
    surplus, totals = _surplus(prior)
    return surplus * _rarity(prior.counts, totals, hp.KEY_WORD_RARITY)


def topic_profiles(prior: LiftPrior) -> Profiles:
    """For matching. A word counts in full from twice its expected use, and common words are hardly marked down.

    So the parts of a story that fills its source, and with it the source's rates, are still seen to be alike.
    """
    counts, (surplus, totals) = prior.counts, _surplus(prior)
    scores = np.minimum(2 * surplus, counts.weights) * _rarity(counts, totals, hp.PROFILE_RARITY)
    return leading(counts, scores, counts.topics, prior.topic_count, hp.PROFILE_WORDS)


def leading(counts: WordCounts, scores: np.ndarray, owners: np.ndarray, rows: int, places: int) -> Profiles:
    """Add up the entries' scores by owner and word, and keep each owner's best words."""
    return Profiles(*_lead(counts, scores, np.array(owners, np.int32), (rows, places)))


def _surplus(prior: LiftPrior) -> tuple[np.ndarray, np.ndarray]:
    expected, totals = expectations(prior)
    return prior.counts.weights * np.float32(1 + hp.MIN_SURPLUS) - expected, totals


def _rarity(counts: WordCounts, totals: np.ndarray, power: float) -> np.ndarray:
    return np.repeat((totals + 2) ** np.float32(-power), np.diff(counts.starts))


@kernel
def _expect(
    counts: WordCounts, masses: np.ndarray, languages: np.ndarray, own_scales: np.ndarray, pooled_scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    expected, totals = np.empty_like(counts.weights), np.zeros(len(counts.words), np.float32)
    by_subcorpus, by_language = np.zeros(len(masses)), np.zeros(len(masses))
    for row in range(len(counts.words)):
        entries = range(np.uint64(counts.starts[row]), np.uint64(counts.starts[row + 1]))
        for entry in entries:
            by_subcorpus[counts.subcorpora[entry]] += counts.weights[entry]
            by_language[languages[counts.subcorpora[entry]]] += counts.weights[entry]
            totals[row] += counts.weights[entry]
        for entry in entries:
            subcorpus = counts.subcorpora[entry]
            rate = by_subcorpus[subcorpus] * own_scales[subcorpus]
            rate += by_language[languages[subcorpus]] * pooled_scales[subcorpus]
            expected[entry] = masses[subcorpus, counts.topics[entry]] * rate
        for entry in entries:
            by_subcorpus[counts.subcorpora[entry]] = by_language[languages[counts.subcorpora[entry]]] = 0
    return expected, totals


@kernel_part
def _weakest(best: np.ndarray, owner: int, place: int) -> tuple[int, float]:
    """Which place gives way after this one, and its score. Empty places fill in order."""
    if place + 1 < best.shape[1] and best[owner, place + 1] == 0:
        return place + 1, best[owner, place + 1]
    lowest = best[owner, place]
    for other in range(best.shape[1]):
        is_lower = best[owner, other] < lowest
        place, lowest = other if is_lower else place, min(lowest, best[owner, other])
    return place, lowest


@kernel
def _lead(counts: WordCounts, scores: np.ndarray, owners: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, ...]:
    words, best = np.zeros(shape, np.uint64), np.zeros(shape, np.float32)
    sums, floors = np.zeros(shape[0], np.float32), np.zeros(shape[0], np.float32)
    weakest = np.zeros(shape[0], np.int64)
    for row in range(len(counts.words)):
        entries = range(np.uint64(counts.starts[row]), np.uint64(counts.starts[row + 1]))
        for entry in entries:
            sums[owners[entry]] += scores[entry]
        for entry in entries:
            owner = owners[entry]
            if sums[owner] > floors[owner]:
                words[owner, weakest[owner]], best[owner, weakest[owner]] = counts.words[row], sums[owner]
                weakest[owner], floors[owner] = _weakest(best, owner, weakest[owner])
            sums[owner] = 0
    return words, best
