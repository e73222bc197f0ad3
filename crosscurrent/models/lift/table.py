"""The counts that a sweep works on, laid out for the words of its documents."""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.jit import kernel
from crosscurrent.models.lift.counts import WordCounts
from crosscurrent.models.simd import fast_log

BAND_EDGES = (6e-5, 3e-4, 1.5e-3)  # words of like rates stand in for one another while topics are shortlisted
BANDS = len(BAND_EDGES) + 1
BOOST_STEPS = np.float32(20)  # to a nat. A byte for each keeps the dense rows in the processor's cache
DENSE_FROM = 8  # a word that may be in one column of this many gets a row with a place for every column
OCTAVES = 32  # of word rates, for the normalisers
IMPOSSIBLE = np.float32(-1e9)  # as log odds


class SweepTable(NamedTuple):
    """The table that a sweep changes in place. Counts and masses are float32, in units of the smoothing.

    Topic k expects own_mass[k] * own rate + other_mass[k] * other rate of a word.
    """

    starts: np.ndarray  # int64: word w lists its topics in starts[w]:ends[w], and can grow up to starts[w + 1]
    ends: np.ndarray
    topics: np.ndarray  # uint32; not used in a dense row
    observed: np.ndarray
    boosts: np.ndarray  # uint8: ln(1 + observed) in BOOST_STEPS
    rates: np.ndarray  # [words, 4]: own rate, other rate, and their logs. A noise word's rates are 0
    bands: np.ndarray  # uint8, by word
    own_mass: np.ndarray  # the rest are by column
    other_mass: np.ndarray
    popularity: np.ndarray  # 0 marks a free column
    biases: np.ndarray
    log_weights: np.ndarray  # the log odds before any word: bias + size_exponent * ln(popularity)
    log_normalisers: np.ndarray  # ln of the sum, over the whole vocabulary, of own rate times lift
    smoothing: float
    size_exponent: float


@kernel
def list_topics(
    counts: WordCounts, rows: np.ndarray, frequencies: np.ndarray, sharing_weights: np.ndarray, columns: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the first five fields of a table. Each document that uses a word has room to bring it to one more topic.

    A row beyond the counts is a word that they lack. A word of frequency 0 is left empty.
    """
    starts = np.zeros(len(rows) + 1, np.int64)
    for word, row in enumerate(rows):
        room = frequencies[word] + (counts.starts[row + 1] - counts.starts[row] if row < len(counts.words) else 0)
        starts[word + 1] = starts[word] + (columns if room * DENSE_FROM >= columns else room) * (frequencies[word] > 0)
    ends, topics = starts[:-1].copy(), np.empty(starts[-1], np.uint32)
    observed, boosts = np.zeros(starts[-1], np.float32), np.zeros(starts[-1], np.uint8)
    places = np.full(columns, -1)
    for word, row in enumerate(rows):
        is_dense = starts[word + 1] - starts[word] == columns
        ends[word] += columns * is_dense
        if row >= len(counts.words) or not frequencies[word]:
            continue
        for entry in range(counts.starts[row], counts.starts[row + 1]):
            topic, weight = counts.topics[entry], counts.weights[entry] * sharing_weights[counts.subcorpora[entry]]
            if weight == 0:
                continue
            if is_dense:
                places[topic] = starts[word] + topic
            elif places[topic] < starts[word]:
                places[topic], topics[ends[word]] = ends[word], topic
                ends[word] += 1
            observed[places[topic]] += weight
            boosts[places[topic]] = min(fast_log(np.float32(1) + observed[places[topic]]) * BOOST_STEPS + 0.5, 255)
    return starts, ends, topics, observed, boosts


@kernel
def word_totals(counts: WordCounts, mixes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each word's weight in two mixes of the subcorpora, which are the rows of `mixes`."""
    own, others = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for row in range(len(counts.words)):
        first = second = np.float32(0)
        for entry in range(np.uint64(counts.starts[row]), np.uint64(counts.starts[row + 1])):
            subcorpus = np.uint32(counts.subcorpora[entry])
            first += counts.weights[entry] * mixes[0, subcorpus]
            second += counts.weights[entry] * mixes[1, subcorpus]
        own[row], others[row] = first, second
    return own, others


@kernel
def octaves(own_rates: np.ndarray, other_rates: np.ndarray) -> np.ndarray:
    """Return groups of words whose two rates are alike: each one's total own rate, and its mean own and other rates."""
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
def observed_share(
    table: SweepTable, counts: WordCounts, sharing_weights: np.ndarray, own_rates: np.ndarray, other_rates: np.ndarray
) -> np.ndarray:
    """Return what the counts add to each column's normaliser."""
    sums = np.zeros_like(table.own_mass)
    for row in range(len(counts.words)):
        if own_rates[row] > 0:
            for entry in range(np.uint64(counts.starts[row]), np.uint64(counts.starts[row + 1])):
                topic, weight = (
                    np.uint32(counts.topics[entry]),
                    counts.weights[entry] * sharing_weights[counts.subcorpora[entry]],
                )
                expected = table.own_mass[topic] * own_rates[row] + table.other_mass[topic] * other_rates[row]
                sums[topic] += own_rates[row] * weight / (np.float32(1) + expected)
    return sums


@kernel
def listed_share(table: SweepTable) -> np.ndarray:
    """Return what the table's own lists add to each column's normaliser."""
    sums, own_mass, other_mass = np.zeros_like(table.own_mass), table.own_mass, table.other_mass
    for word in range(len(table.ends)):
        own_rate, other_rate = table.rates[word, 0], table.rates[word, 1]
        start, end = np.uint64(table.starts[word]), np.uint64(table.ends[word])
        if end - start == len(sums):
            for column in range(np.uint64(len(sums))):
                expected = own_mass[column] * own_rate + other_mass[column] * other_rate
                sums[column] += own_rate * table.observed[start + column] / (np.float32(1) + expected)
        else:
            for entry in range(start, end):
                expected = own_mass[table.topics[entry]] * own_rate + other_mass[table.topics[entry]] * other_rate
                sums[table.topics[entry]] += own_rate * table.observed[entry] / (np.float32(1) + expected)
    return sums


@kernel
def smoothing_share(table: SweepTable, groups: np.ndarray) -> np.ndarray:
    """Return what the smoothing adds to each column's normaliser, over the groups of words from `octaves`."""
    sums, own_mass, other_mass = np.zeros_like(table.own_mass), table.own_mass, table.other_mass
    for group in range(len(groups)):
        total, own_rate, other_rate = groups[group, 0], groups[group, 1], groups[group, 2]
        for column in range(len(sums)):
            sums[column] += total / (np.float32(1) + own_mass[column] * own_rate + other_mass[column] * other_rate)
    return sums
