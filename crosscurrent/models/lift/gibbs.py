"""Collapsed Gibbs sampling of one topic for each document."""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.jit import bare_kernel, kernel_part
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.scoring import UNASSIGNED, ScoringLevel, Shortlist, score
from crosscurrent.models.lift.table import BOOST_STEPS, IMPOSSIBLE, SweepTable
from crosscurrent.models.simd import LANES, ONE, ZERO, fast_log, prefetch


class DocumentState(NamedTuple):
    """The sampler's arrays, with an entry for each document. Sampling changes all but the strengths."""

    topics: np.ndarray  # int64 columns
    strengths: np.ndarray  # float32: how much it counts
    certainty: np.ndarray  # float32: the probability of its topic
    evidence: np.ndarray  # float32: the log lift of its words in its topic, with itself left out

    @classmethod
    def unassigned(cls, strengths: np.ndarray) -> "DocumentState":
        return cls(np.full(len(strengths), UNASSIGNED), strengths, *np.zeros((2, len(strengths)), np.float32))


class SweepOptions(NamedTuple):
    birth: float  # the log odds of a new topic
    first_free: int  # new topics take free columns from here on
    theme_weight: float  # the weight of a theme's log odds in those of its topics; 0 ignores the themes
    greedy: bool  # take the best topic rather than draw one
    learn: bool  # without it, nothing is counted or born


@kernel_part
def _length(bags: Bags, document: int) -> np.float32:
    length = ZERO
    for token in range(np.uint64(bags.offsets[document]), np.uint64(bags.offsets[document + 1])):
        length += bags.weights[token]
    return length


@kernel_part
def _resize(table: SweepTable, column: int, length: np.float32, strength: np.float32) -> None:
    """Add a document to a column's sizes, or with a negative strength take it out."""
    if column == UNASSIGNED:
        return
    table.own_mass[column] = max(table.own_mass[column] + length * strength / table.smoothing, 0)
    popularity = table.popularity[column] + strength
    is_live = strength > 0 or popularity > 1e-3
    table.popularity[column] = popularity if is_live else 0
    table.log_weights[column] = (
        table.biases[column] + table.size_exponent * fast_log(popularity) if is_live else IMPOSSIBLE
    )


@bare_kernel
def _count(table: SweepTable, bags: Bags, document: int, column: int, strength: np.float32) -> None:
    """Add a document's words to a column's counts, with this strength."""
    if column == UNASSIGNED:
        return
    topics, observed, ends, scale = table.topics, table.observed, table.ends, np.float32(strength / table.smoothing)
    for token in range(np.uint64(bags.offsets[document]), np.uint64(bags.offsets[document + 1])):
        word, change = np.uint32(bags.indices[token]), bags.weights[token] * scale
        entry, end = np.uint64(table.starts[word]), np.uint64(ends[word])
        is_dense = end - entry == len(table.popularity)
        if is_dense:
            entry += np.uint64(column)
        else:
            while entry < end and topics[entry] != column:
                entry += np.uint64(1)
            if entry == end:
                if change < 0 or end == table.starts[word + 1]:
                    continue
                topics[entry], observed[entry] = column, 0
                ends[word] += 1
        count = observed[entry] + change
        if change < 0 and count < 1e-3:
            count = ZERO
            if not is_dense:
                ends[word] -= 1
                topics[entry], count = topics[ends[word]], observed[ends[word]]
        observed[entry] = count
        table.boosts[entry] = min(fast_log(ONE + count) * BOOST_STEPS + np.float32(0.5), np.float32(255))


@kernel_part
def _arrive(
    table: SweepTable, bags: Bags, document: int, old: int, new: int, length: np.float32, strength: np.float32
) -> None:
    """Put a document in its new column. Most stay where they were, and then no count of words is touched."""
    _resize(table, new, length, strength)
    if new != old:
        _count(table, bags, document, old, -strength)
        _count(table, bags, document, new, strength)


@kernel_part
def _best(scores: np.ndarray, count: int) -> int:
    best = 0
    for place in range(count):
        if scores[place] > scores[best]:
            best = place
    return best


@kernel_part
def _choose(found: Shortlist, count: int, greedy: bool, uniform: float) -> tuple[int, float]:
    """Choose a candidate, and return its place and its probability."""
    choice, odds, total = _best(found.scores, count), found.spare, ZERO
    for place in range(count):
        odds[place] = np.exp(found.scores[place] - found.scores[choice])
        total += odds[place]
    if not greedy:
        remaining = uniform * total
        for place in range(count):
            remaining -= odds[place]
            if remaining < 0:
                return place, odds[place] / total
    return choice, odds[choice] / total


@kernel_part
def _weigh_themes(found: Shortlist, count: int, theme_odds: np.ndarray, theme_weight: float) -> int:
    """Fill in how far each theme falls short of the document's best, which is returned."""
    for theme in range(len(theme_odds) - 1):
        theme_odds[theme] = -theme_weight * hp.THEME_REACH if count else 0
    best = _best(found.scores, count)
    for place in range(count):
        theme_odds[found.columns[place]] = theme_weight * (found.scores[place] - found.scores[best])
    return int(found.columns[best]) if count else UNASSIGNED


@kernel_part
def _record(
    level: ScoringLevel, members: DocumentState, document: int, turn: int, place: int, certainty: float
) -> None:
    topic = level.candidates.columns[place]
    beside_words = level.table.log_weights[topic] + level.theme_odds[level.groups[topic]]
    beside_words += level.extra_odds[turn, topic] if len(level.extra_odds) else ZERO
    members.topics[document], members.certainty[document] = topic, certainty
    members.evidence[document] = level.candidates.scores[place] - beside_words if level.table.popularity[topic] else 0


@kernel_part
def _fetch_words(bags: Bags, document: int) -> None:
    """Prefetch a document's words, since most of a sweep would otherwise be spent waiting for memory."""
    for token in range(bags.offsets[document], bags.offsets[document + 1], LANES):
        prefetch(bags.indices, token)
        prefetch(bags.weights, token)


@kernel_part
def _fetch_counts(table: SweepTable, bags: Bags, document: int, old: int) -> None:
    for token in range(np.uint64(bags.offsets[document]), np.uint64(bags.offsets[document + 1])):
        word = np.uint32(bags.indices[token])
        start = table.starts[word]
        is_dense = table.ends[word] - start == len(table.popularity)
        prefetch(table.rates, table.rates.shape[1] * word)
        prefetch(table.boosts, start)
        prefetch(table.topics, start * (not is_dense))
        prefetch(table.observed, start + old * is_dense)


@bare_kernel
def move(table: SweepTable, bags: Bags, members: DocumentState, documents: np.ndarray, topics: np.ndarray) -> None:
    for place, document in enumerate(documents):
        old, length, strength = members.topics[document], _length(bags, document), members.strengths[document]
        _resize(table, old, length, -strength)
        _arrive(table, bags, document, old, topics[place], length, strength)
        members.topics[document] = topics[place]


@bare_kernel
def sweep(
    topics: ScoringLevel,
    themes: ScoringLevel,
    bags: Bags,
    members: DocumentState,
    order: np.ndarray,
    draw: SweepOptions,
    uniforms: np.ndarray,
) -> None:
    """Choose the topics of the documents in `order`, one after another."""
    table, groups, found, free = topics.table, topics.groups, topics.candidates, draw.first_free
    for turn, document in enumerate(order):
        if turn + 2 < len(order):
            _fetch_words(bags, order[turn + 2])
            _fetch_counts(table, bags, order[turn + 1], members.topics[order[turn + 1]])
        old, length, strength = members.topics[document], _length(bags, document), members.strengths[document]
        theme = old_theme = groups[old] if old != UNASSIGNED and draw.theme_weight else UNASSIGNED
        _resize(table, old, length, -strength)
        if draw.theme_weight:
            _resize(themes.table, old_theme, length, -strength)
            count = score(themes, bags, document, turn, old_theme, strength, IMPOSSIBLE / np.float32(2), hp.THEME_REACH)
            theme = _weigh_themes(themes.candidates, count, topics.theme_odds, draw.theme_weight)
        count = score(topics, bags, document, turn, old, strength, np.float32(draw.birth), hp.TOPIC_REACH)
        if draw.learn:
            while free < len(groups) - 1 and table.popularity[free]:
                free += 1
            vacant = old if old != UNASSIGNED and not table.popularity[old] else free
            found.columns[count], found.scores[count] = vacant, draw.birth
            count += count == 0 or not table.popularity[vacant]  # with no column left, loners share the last
        if count:
            place, certainty = _choose(found, count, draw.greedy, uniforms[turn])
            _record(topics, members, document, turn, place, certainty)
        if draw.learn:
            new = members.topics[document]
            if new != old and not table.popularity[new]:
                table.log_normalisers[new], groups[new] = 0, theme
            _arrive(table, bags, document, old, new, length, strength)
            if draw.theme_weight:
                _arrive(themes.table, bags, document, old_theme, groups[new], length, strength)
