"""The prior as one voice sees it, laid out for the words of some documents."""

import numpy as np
from numba import njit

from crosscurrent.models.lift.bags import LANGUAGES, Bags
from crosscurrent.models.lift.counts import Counts, find
from crosscurrent.models.lift.gibbs import Table
from crosscurrent.models.lift.prior import MASS, POPULARITY, Prior

RATE_SMOOTHING = 0.05  # pseudo-counts for each word of the vocabulary, spread by the pooled rates
FOREIGN_POPULARITY = 0.1  # what a topic's document in another source adds to its weight in the draw
OCTAVES = 32  # of word rates, for the normalisers

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


class View:
    def __init__(
        self, prior: Prior, voice: int, bags: Bags, uncounted: np.ndarray, smoothing: float, sharing: float, room: int
    ) -> None:
        """`uncounted` is the weight of each word of `bags` that the prior has yet to count. `room` is for births."""
        counts, voices = prior.counts, np.arange(prior.sizes.shape[1])
        worth = np.where(voices % LANGUAGES == voice % LANGUAGES, sharing, 0).astype(np.float32)
        is_own = voices == voice
        worth[is_own] = 1

        rows = find(counts.words, bags.words)
        unseen = rows < 0
        rows[unseen] = len(counts.words) + np.arange(unseen.sum())
        own, others = _word_totals(counts, worth, voice, len(counts.words) + unseen.sum())
        own[rows] += uncounted
        own_rates, other_rates = _rates(own, others)
        self.vocabulary = int(np.count_nonzero(own_rates))
        self.mass = float(own.sum() + others.sum())

        def by_topic(kind: int, shares: np.ndarray) -> np.ndarray:
            return np.concatenate([shares @ prior.sizes[kind], np.zeros(room)]).astype(np.float32)

        own_mass = by_topic(MASS, is_own / smoothing)
        other_mass = by_topic(MASS, worth * ~is_own / smoothing)
        popularity = by_topic(POPULARITY, np.where(is_own, 1, FOREIGN_POPULARITY * (worth > 0)))
        readers = np.bincount(bags.indices, minlength=len(rows))
        lists = _list_topics(counts, rows, readers, worth / np.float32(smoothing), len(popularity))
        rates = own_rates[rows], other_rates[rows]
        boosts = np.log1p(lists[-1])
        self.table = Table(*lists, boosts, *rates, own_mass, other_mass, popularity, np.zeros_like(own_mass), smoothing)
        self.octaves = _octaves(own_rates, other_rates)
        own_rates[rows] = 0
        self.elsewhere = _observed_mass(counts, worth / np.float32(smoothing), own_rates, other_rates, self.table)

    def normalise(self) -> None:
        """Bring each topic's normaliser, the sum over all words of rate times lift, up to date."""
        _normalise(self.table, self.octaves, self.elsewhere)


def _rates(own: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pooled = own + others
    pseudo_counts = pooled * np.float32(RATE_SMOOTHING * np.count_nonzero(pooled) / max(pooled.sum(), 1e-9))
    own, others = own + pseudo_counts, others + pseudo_counts
    return own / max(own.sum(), np.float32(1e-9)), others / max(others.sum(), np.float32(1e-9))


@kernel
def _word_totals(counts: Counts, worth: np.ndarray, voice: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    own, others = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for row in range(len(counts.words)):
        for entry in range(counts.starts[row], counts.starts[row + 1]):
            weight, is_own = counts.weights[entry] * worth[counts.voices[entry]], counts.voices[entry] == voice
            own[row] += weight * is_own
            others[row] += weight * (not is_own)
    return own, others


@kernel
def _list_topics(
    counts: Counts, rows: np.ndarray, readers: np.ndarray, worth: np.ndarray, columns: int
) -> tuple[np.ndarray, ...]:
    """Each word's topics with their counts over all voices, and room for each of its readers to add one."""
    starts = np.zeros(len(rows) + 1, np.int64)
    for word, row in enumerate(rows):
        known = counts.starts[row + 1] - counts.starts[row] if row < len(counts.words) else 0
        starts[word + 1] = starts[word] + min(known + readers[word] + 1, columns)
    ends, topics, observed = starts[:-1].copy(), np.zeros(starts[-1], np.uint32), np.zeros(starts[-1], np.float32)
    places = np.full(columns, -1)
    for word, row in enumerate(rows):
        if row >= len(counts.words):
            continue
        for entry in range(counts.starts[row], counts.starts[row + 1]):
            topic, weight = counts.topics[entry], counts.weights[entry] * worth[counts.voices[entry]]
            if weight > 0:
                if places[topic] < starts[word]:
                    places[topic], topics[ends[word]] = ends[word], topic
                    ends[word] += 1
                observed[places[topic]] += weight
    return starts, ends, topics, observed


@kernel
def _octaves(own_rates: np.ndarray, other_rates: np.ndarray) -> np.ndarray:
    """Groups of words whose two rates are alike: each one's total own rate, and its mean own and other rates."""
    sums = np.zeros((OCTAVES * OCTAVES, 3))
    own_bits, other_bits = own_rates.view(np.int32), other_rates.view(np.int32)
    for word, rate in enumerate(own_rates):
        own, other = min(127 - (own_bits[word] >> 23), OCTAVES - 1), min(127 - (other_bits[word] >> 23), OCTAVES - 1)
        sums[own * OCTAVES + other, 0] += rate
        sums[own * OCTAVES + other, 1] += rate * rate
        sums[own * OCTAVES + other, 2] += rate * other_rates[word]
    groups, used = np.empty((len(sums), 3), np.float32), 0
    for group in range(len(sums)):
        total = sums[group, 0]
        if total > 0:
            groups[used, 0], groups[used, 1], groups[used, 2] = total, sums[group, 1] / total, sums[group, 2] / total
            used += 1
    return groups[:used]


@kernel
def _observed_mass(
    counts: Counts, worth: np.ndarray, own_rates: np.ndarray, other_rates: np.ndarray, table: Table
) -> np.ndarray:
    """What the observed counts of words add to each topic's normaliser."""
    sums = np.zeros_like(table.own_mass)
    for row in range(len(counts.words)):
        if own_rates[row] > 0:
            for entry in range(counts.starts[row], counts.starts[row + 1]):
                topic = counts.topics[entry]
                expected = table.own_mass[topic] * own_rates[row] + table.other_mass[topic] * other_rates[row]
                sums[topic] += own_rates[row] * counts.weights[entry] * worth[counts.voices[entry]] / (1 + expected)
    return sums


@kernel
def _normalise(table: Table, octaves: np.ndarray, elsewhere: np.ndarray) -> None:
    sums, own_mass, other_mass = elsewhere.copy(), table.own_mass, table.other_mass
    for group in range(len(octaves)):
        total, own_rate, other_rate = octaves[group, 0], octaves[group, 1], octaves[group, 2]
        for topic in range(len(sums)):
            sums[topic] += total / (np.float32(1) + own_mass[topic] * own_rate + other_mass[topic] * other_rate)
    for word in range(len(table.ends)):
        own_rate, other_rate = table.own_rates[word], table.other_rates[word]
        for entry in range(np.uint64(table.starts[word]), np.uint64(table.ends[word])):
            topic = table.topics[entry]
            expected = own_mass[topic] * own_rate + other_mass[topic] * other_rate
            sums[topic] += own_rate * table.observed[entry] / (np.float32(1) + expected)
    for topic in range(len(sums)):
        table.log_normalisers[topic] = np.log(max(sums[topic], np.float32(1e-3)))
