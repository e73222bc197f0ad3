"""Collapsed Gibbs sampling of one topic for each document."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

from crosscurrent.models.lift.bags import Bags

UNASSIGNED = -1
OUT_OF_REACH = 7.0  # a topic that scores this far below the best is never drawn
_LOG_SERIES = (0.03215845, -0.13606275, 0.28947478, -0.49190896, 0.99949556)  # ln(1 + x) / x on [0, 1]

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


class Table(NamedTuple):
    """The topics as one voice sees them, for the words at hand. Sampling changes it in place.

    The lift of word w in topic k is (smoothing + observed) / (smoothing + expected), where
    expected = own_mass[k] * own_rates[w] + other_mass[k] * other_rates[w]. Masses are in units of the smoothing.
    """

    starts: np.ndarray  # int64: word w lists the topics that have used it in starts[w]:ends[w], with room to grow
    ends: np.ndarray
    topics: np.ndarray  # uint32
    observed: np.ndarray  # float32, in units of the smoothing
    boosts: np.ndarray  # float32: ln(1 + observed)
    own_rates: np.ndarray  # float32, by word
    other_rates: np.ndarray
    own_mass: np.ndarray  # float32, by topic
    other_mass: np.ndarray
    popularity: np.ndarray  # float32, by topic: its weight in the draw. 0 marks a free column
    log_normalisers: np.ndarray  # float32, by topic
    smoothing: float


class Draw(NamedTuple):
    """How a sweep chooses."""

    birth_weight: float  # the popularity of a topic that does not exist yet
    first_free: int  # new topics take free columns from here on
    temperature: float  # 0 takes the best topic


class Scratch(NamedTuple):
    sums: np.ndarray  # by topic; zero between documents
    topics: np.ndarray  # the rest are by candidate
    scores: np.ndarray
    own_mass: np.ndarray
    other_mass: np.ndarray


@intrinsic
def _bits(context: Any, value: Any) -> Any:
    def bitcast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))

    return (types.int32 if value == types.float32 else types.float32)(value), bitcast


@kernel
def _log(value: np.float32) -> np.float32:
    """ln of a positive float32, to within 1e-4. Unlike the C library's, a loop over it is vectorised."""
    bits = _bits(value)
    exponent = np.float32(np.int32((bits >> 23) - 127))
    x = _bits(np.int32(bits & 0x7FFFFF | 0x3F800000)) - np.float32(1)
    series = np.float32(0)
    for coefficient in _LOG_SERIES:
        series = series * x + np.float32(coefficient)
    return exponent * np.float32(0.69314718) + x * series


@kernel
def _scratch(table: Table) -> Scratch:
    size = len(table.popularity) + 1
    sums, scores = np.zeros(size, np.float32), np.zeros(size, np.float32)
    return Scratch(sums, np.zeros(size, np.uint32), scores, np.zeros(size, np.float32), np.zeros(size, np.float32))


@kernel
def _count(table: Table, bags: Bags, document: int, topic: int, strength: float) -> None:
    """Add a document to a topic, or with a negative strength take it out."""
    topics, observed, ends = table.topics, table.observed, table.ends
    mass = np.float32(0)
    for token in range(bags.offsets[document], bags.offsets[document + 1]):
        word, change = bags.indices[token], np.float32(bags.weights[token] * strength / table.smoothing)
        mass += change
        entry, end = np.uint64(table.starts[word]), np.uint64(ends[word])
        while entry < end and topics[entry] != topic:
            entry += np.uint64(1)
        if entry == end:
            if change < 0 or end == table.starts[word + 1]:
                continue
            topics[entry], observed[entry] = topic, 0
            ends[word] += 1
        observed[entry] += change
        if change < 0 and observed[entry] < 1e-3:
            ends[word] -= 1
            topics[entry], observed[entry] = topics[ends[word]], observed[ends[word]]
        table.boosts[entry] = _log(np.float32(1) + max(observed[entry], np.float32(0)))
    table.own_mass[topic] = max(table.own_mass[topic] + mass, 0)
    popularity = table.popularity[topic] + strength
    table.popularity[topic] = popularity if strength > 0 or popularity > 1e-3 else 0


@kernel
def _score(table: Table, bags: Bags, document: int, nearness: np.ndarray, scratch: Scratch) -> int:
    """Leave in `scratch` the topics that share a word with the document and their log odds. Returns how many."""
    sums, candidates, scores, own_mass, other_mass = scratch
    topics, boosts = table.topics, table.boosts
    tokens = range(bags.offsets[document], bags.offsets[document + 1])
    length, found = np.float32(0), np.uint64(0)
    for token in tokens:
        word, weight = bags.indices[token], bags.weights[token]
        length += weight
        for entry in range(np.uint64(table.starts[word]), np.uint64(table.ends[word])):
            topic = topics[entry]
            candidates[found] = topic
            found += np.uint64(sums[topic] == 0)
            sums[topic] += weight * boosts[entry] + np.float32(1e-20)
    count = 0
    for place in range(found):
        topic = candidates[place]
        candidates[count], scores[count] = topic, sums[topic] - length * table.log_normalisers[topic]
        scores[count] += _log(table.popularity[topic])
        if len(nearness):
            scores[count] += nearness[topic]
        own_mass[count], other_mass[count] = table.own_mass[topic], table.other_mass[topic]
        count += table.popularity[topic] > 0
        sums[topic] = 0
    for token in tokens:
        word, weight = bags.indices[token], bags.weights[token]
        own_rate, other_rate = table.own_rates[word], table.other_rates[word]
        for place in range(count):
            scores[place] -= weight * _log(np.float32(1) + own_mass[place] * own_rate + other_mass[place] * other_rate)
    return count


@kernel
def _choose(scores: np.ndarray, count: int, temperature: float, uniform: float) -> tuple[int, float, float]:
    """A candidate, its probability and the log of the total odds. Overwrites the scores."""
    best = 0
    for place in range(count):
        if scores[place] > scores[best]:
            best = place
    top, total, scale = scores[best], np.float32(0), np.float32(1 / temperature if temperature else 1)
    for place in range(count):
        gap = (scores[place] - top) * scale
        scores[place] = np.exp(gap) if gap > -OUT_OF_REACH else 0
        total += scores[place]
    if temperature:
        remaining = uniform * total
        for place in range(count):
            remaining -= scores[place]
            if remaining < 0:
                best = place
                break
    return best, scores[best] / total, top + np.log(total)


@kernel
def add(table: Table, bags: Bags, documents: np.ndarray, topics: np.ndarray, strengths: np.ndarray) -> None:
    for document in documents:
        _count(table, bags, document, topics[document], strengths[document])


@kernel
def sweep(
    table: Table,
    bags: Bags,
    documents: np.ndarray,
    topics: np.ndarray,
    strengths: np.ndarray,
    confidence: np.ndarray,
    nearness: np.ndarray,
    draw: Draw,
    uniforms: np.ndarray,
) -> None:
    """Draw the topics of `documents` in turn. `nearness[i]` holds further log odds, by topic, for the i-th of them."""
    scratch = _scratch(table)
    free = draw.first_free
    for turn, document in enumerate(documents):
        old = topics[document]
        if old != UNASSIGNED:
            _count(table, bags, document, old, -strengths[document])
        count = _score(table, bags, document, nearness[turn], scratch)
        while free < len(table.popularity) - 1 and table.popularity[free] > 0:
            free += 1
        alone = old != UNASSIGNED and table.popularity[old] == 0
        scratch.topics[count], scratch.scores[count] = old if alone else free, np.log(draw.birth_weight)
        choice, confidence[document], _ = _choose(scratch.scores, count + 1, draw.temperature, uniforms[turn])
        topics[document] = scratch.topics[choice]
        if choice == count:
            table.log_normalisers[topics[document]] = 0
        _count(table, bags, document, topics[document], strengths[document])


@kernel
def classify(table: Table, bags: Bags, nearness: np.ndarray, birth_weight: float) -> tuple[np.ndarray, ...]:
    """Each document's best topic, its probability, and the log of the total odds. Changes nothing."""
    scratch, size = _scratch(table), len(bags.offsets) - 1
    topics, confidence, log_odds = np.full(size, UNASSIGNED), np.zeros(size, np.float32), np.zeros(size)
    for document in range(size):
        count = _score(table, bags, document, nearness[document], scratch)
        log_odds[document] = np.log(birth_weight)
        if count:
            choice, share, known = _choose(scratch.scores, count, 0.0, 0.0)
            log_odds[document] = np.logaddexp(known, log_odds[document])
            topics[document], confidence[document] = scratch.topics[choice], share * np.exp(known - log_odds[document])
    return topics, confidence, log_odds
