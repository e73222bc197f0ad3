"""What sets a topic or a theme apart: the words that it uses more than its sources do."""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.lift.arithmetic import kernel, kernel_part
from crosscurrent.models.lift.bags import LANGUAGES
from crosscurrent.models.lift.counts import Counts
from crosscurrent.models.lift.prior import MASS, Prior
from crosscurrent.models.lift.rates import own_share

PROFILE_WORDS = 32
PROFILE_RARITY, KEY_WORD_RARITY = 0.15, 0.35  # a word's score is divided by its total weight to this power
LEAST_SURPLUS = 1e-3  # of its count, which a word keeps where a source has one topic and no contrast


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


def expectations(prior: Prior) -> tuple[np.ndarray, np.ndarray]:
    """For each entry of the counts, what its voice's rates would give, and for each word its total weight."""
    masses = prior.sizes[MASS]
    voice_masses = np.maximum(masses.sum(axis=1), 1e-9)
    language_masses = np.tile(voice_masses.reshape(-1, LANGUAGES).sum(axis=0), len(prior.sources))
    shares = own_share(voice_masses, len(prior.counts.words))
    return _expect(prior.counts, masses, shares / voice_masses, (1 - shares) / language_masses)


def key_word_scores(prior: Prior) -> np.ndarray:
    """For each entry of the counts, how far it passes what is expected, with common words marked down."""
    surplus, totals = _surplus(prior)
    return surplus * _rarity(prior.counts, totals, KEY_WORD_RARITY)


def topic_profiles(prior: Prior) -> Profiles:
    """For matching. A word counts in full from twice its expected use, and common words are hardly marked down.

    So the parts of a story that fills its source, and with it the source's rates, are still seen to be alike.
    """
    counts, (surplus, totals) = prior.counts, _surplus(prior)
    scores = np.minimum(2 * surplus, counts.weights) * _rarity(counts, totals, PROFILE_RARITY)
    return leading(counts, scores, counts.topics, prior.topic_count, PROFILE_WORDS)


def leading(counts: Counts, scores: np.ndarray, owners: np.ndarray, rows: int, places: int) -> Profiles:
    """Add up the entries' scores by owner and word, and keep each owner's best words."""
    return Profiles(*_lead(counts, scores, np.array(owners, np.int32), (rows, places)))


def _surplus(prior: Prior) -> tuple[np.ndarray, np.ndarray]:
    expected, totals = expectations(prior)
    return prior.counts.weights * np.float32(1 + LEAST_SURPLUS) - expected, totals


def _rarity(counts: Counts, totals: np.ndarray, power: float) -> np.ndarray:
    return np.repeat((totals + 2) ** np.float32(-power), np.diff(counts.starts))


@kernel
def _expect(
    counts: Counts, masses: np.ndarray, own_scales: np.ndarray, pooled_scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    expected, totals = np.empty_like(counts.weights), np.zeros(len(counts.words), np.float32)
    by_voice = np.zeros(len(masses))
    for row in range(len(counts.words)):
        entries = range(np.uint64(counts.starts[row]), np.uint64(counts.starts[row + 1]))
        for entry in entries:
            by_voice[counts.voices[entry]] += counts.weights[entry]
            totals[row] += counts.weights[entry]
        for entry in entries:
            voice = counts.voices[entry]
            rate = by_voice[voice] * own_scales[voice] + totals[row] * pooled_scales[voice]
            expected[entry] = masses[voice, counts.topics[entry]] * rate
        for entry in entries:
            by_voice[counts.voices[entry]] = 0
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
def _lead(counts: Counts, scores: np.ndarray, owners: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, ...]:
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
