"""What sets a topic or a theme apart: the words that it uses more than its sources do."""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.jit import bare_kernel, kernel, kernel_part
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.counts import WordCounts, find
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


class TopicProfiles:
    """The live topics' profiles through one round. Each is worked out again only when its counts have changed."""

    def __init__(self, labels: np.ndarray, known: Profiles) -> None:
        """Start from known profiles, whose `labels` must be rising."""
        self._labels, self._profiles = labels, known
        self.renewed = labels[:0]  # in this round

    def of(self, prior: LiftPrior) -> tuple[Profiles, np.ndarray]:
        """Return the profiles by column, and which of them are new since the last call."""
        rows = find(self._labels, prior.labels)
        is_new = rows < 0
        profiles = topic_profiles(prior, is_new) if is_new.any() else self._profiles.take(rows)
        profiles.words[~is_new], profiles.scores[~is_new] = self._profiles.take(rows[~is_new])
        self._labels, self._profiles = prior.labels, profiles
        self.renewed = np.concatenate([self.renewed, prior.labels[is_new]])
        return profiles, is_new

    def forget(self, labels: np.ndarray) -> None:
        kept = np.flatnonzero(find(np.sort(labels), self._labels) < 0)
        self._labels, self._profiles = self._labels[kept], self._profiles.take(kept)

    def relabel(self, old: np.ndarray, new: np.ndarray) -> None:
        """Follow the topics to their new labels. Those that merge, or go, are forgotten."""
        labels, firsts, parts = np.unique(new, return_index=True, return_counts=True)
        rows = find(self._labels, old[firsts])
        kept = (parts == 1) & (labels >= 0) & (rows >= 0)
        self._labels, self._profiles = labels[kept], self._profiles.take(rows[kept])


def expectations(prior: LiftPrior, is_wanted: np.ndarray | None = None) -> tuple[WordCounts, np.ndarray, np.ndarray]:
    """The wanted topics' counts, what its subcorpus's rates would give for each, and each word's total weight."""
    counts, is_wanted = prior.counts, np.ones(prior.topic_count, bool) if is_wanted is None else is_wanted
    masses, languages = np.maximum(prior.masses, 1e-9), np.unique(prior.languages, return_inverse=True)[1]
    shares = own_share(masses, len(counts.words))
    scales = shares / masses, (1 - shares) / np.bincount(languages, masses)[languages]
    wanted, totals = WordCounts.with_room(len(counts.words), len(counts.weights) + 1), np.empty_like(counts.weights)
    expected, scratch = np.empty_like(counts.weights), np.zeros((2, len(masses)))
    rows = _expect(counts, is_wanted, prior.sizes[MASS], languages, scales, scratch, wanted, expected, totals)
    return wanted.first_rows(rows), expected[: wanted.starts[rows]], totals[:rows]


def key_word_scores(prior: LiftPrior) -> np.ndarray:
    """Score each entry of the counts by how far it passes what is expected, with common words marked down."""
    counts, expected, totals = expectations(prior)
    return _surplus(counts, expected) * _rarity(counts, totals, hp.KEY_WORD_RARITY)


def topic_profiles(prior: LiftPrior, is_wanted: np.ndarray) -> Profiles:
    """Return profiles to match. A word counts fully from twice its expected use; common ones lose little.

    So the parts of a story that fills its source, and with it the source's rates, are still seen to be alike.
    """
    counts, expected, totals = expectations(prior, is_wanted)
    scores = np.minimum(2 * _surplus(counts, expected), counts.weights) * _rarity(counts, totals, hp.PROFILE_RARITY)
    return leading(counts, scores, counts.topics, prior.topic_count, hp.PROFILE_WORDS)


def leading(counts: WordCounts, scores: np.ndarray, owners: np.ndarray, rows: int, places: int) -> Profiles:
    """Add up the entries' scores by owner and word, and keep each owner's best words."""
    return Profiles(*_lead(counts, scores, np.array(owners, np.int32), (rows, places)))


def _surplus(counts: WordCounts, expected: np.ndarray) -> np.ndarray:
    return counts.weights * np.float32(1 + hp.MIN_SURPLUS) - expected


def _rarity(counts: WordCounts, totals: np.ndarray, power: float) -> np.ndarray:
    return np.repeat((totals + 2) ** np.float32(-power), np.diff(counts.starts))


@bare_kernel
def _expect(
    counts: WordCounts,
    is_wanted: np.ndarray,
    masses: np.ndarray,
    languages: np.ndarray,
    scales: tuple[np.ndarray, np.ndarray],
    scratch: np.ndarray,
    wanted: WordCounts,
    expected: np.ndarray,
    totals: np.ndarray,
) -> int:
    """Fills in the last three, and returns the number of their words."""
    (own_scales, pooled_scales), by_subcorpus, by_language = scales, scratch[0], scratch[1]
    row_count, end = 0, np.uint64(0)
    for row in range(len(counts.words)):
        entries, first = range(np.uint64(counts.starts[row]), np.uint64(counts.starts[row + 1])), end
        for entry in entries:
            wanted.topics[end], wanted.subcorpora[end] = counts.topics[entry], counts.subcorpora[entry]
            wanted.weights[end] = counts.weights[entry]
            end += np.uint64(is_wanted[np.uint32(counts.topics[entry])])
        if end == first:
            continue
        total = np.float32(0)
        for entry in entries:
            subcorpus = np.uint32(counts.subcorpora[entry])
            by_subcorpus[subcorpus] += counts.weights[entry]
            by_language[np.uint64(languages[subcorpus])] += counts.weights[entry]
            total += counts.weights[entry]
        for entry in range(first, end):
            subcorpus = np.uint32(wanted.subcorpora[entry])
            rate = by_subcorpus[subcorpus] * own_scales[subcorpus]
            rate += by_language[np.uint64(languages[subcorpus])] * pooled_scales[subcorpus]
            expected[entry] = masses[subcorpus, np.uint32(wanted.topics[entry])] * rate
        for entry in entries:
            subcorpus = np.uint32(counts.subcorpora[entry])
            by_subcorpus[subcorpus] = by_language[np.uint64(languages[subcorpus])] = 0
        wanted.words[row_count], wanted.starts[row_count + 1], totals[row_count] = counts.words[row], end, total
        row_count += 1
    return row_count


@kernel_part
def _weakest(best: np.ndarray, owner: int, place: int) -> tuple[int, float]:
    """Return the place that gives way after this one, and its score. Empty places fill in order."""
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
