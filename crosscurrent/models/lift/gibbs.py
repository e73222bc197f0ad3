"""Collapsed Gibbs sampling of one topic for each document.

The lift of word w in topic k is (1 + observed) / (1 + expected), with counts in units of the smoothing. A document's
log odds for k add up the numerators from the word's list of topics, and only then, for the few topics still within
reach, take off the denominators.
"""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.lift.arithmetic import bare_kernel, fast_log
from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.table import BANDS, BOOST_STEPS, IMPOSSIBLE, Table

UNASSIGNED = -1
REACH = np.float32(6)  # a topic whose log odds are this far below the best is never drawn
THEME_REACH = np.float32(12)  # no theme counts as further below the best than this
ZERO, ONE = np.float32(0), np.float32(1)


class Level(NamedTuple):
    """The topics, or the themes, with what it takes to score a document against them."""

    table: Table
    hints: np.ndarray  # float32 [turns, columns or 0]: log odds from outside the words
    groups: np.ndarray  # each column's theme, or -1
    pulls: np.ndarray  # float32: the document's log odds for each theme, and a last 0 for no theme
    sums: np.ndarray  # float32, by column
    bands: np.ndarray  # float32 [BANDS, 3]: the document's weight in each, and the weighted logs of its two rates
    candidates: np.ndarray  # columns; the rest are float32, by candidate
    scores: np.ndarray
    spare: np.ndarray
    own_mass: np.ndarray
    other_mass: np.ndarray

    @classmethod
    def of(cls, table: Table, groups: np.ndarray, theme_count: int) -> "Level":
        columns = len(groups)
        shapes = [theme_count + 1, columns, (BANDS, 3), *[columns + 1] * 4]
        pulls, sums, bands, *by_candidate = (np.zeros(shape, np.float32) for shape in shapes)
        no_hints = np.empty((0, 0), np.float32)
        return cls(table, no_hints, groups, pulls, sums, bands, np.zeros(columns + 1, np.int64), *by_candidate)


class Members(NamedTuple):
    """By document. Sampling changes all but the strengths."""

    topics: np.ndarray  # int64 columns
    strengths: np.ndarray  # float32: how much it counts
    certainty: np.ndarray  # float32: the probability of its topic
    evidence: np.ndarray  # float32: the log lift of its words in its topic, with itself left out


class Draw(NamedTuple):
    birth: float  # the log odds of a new topic
    first_free: int  # new topics take free columns from here on
    pull: float  # the weight of a theme's log odds in those of its topics; 0 ignores the themes
    greedy: bool  # take the best topic rather than draw one
    learn: bool  # without it, nothing is counted or born


@bare_kernel
def _count(table: Table, bags: Bags, document: int, topic: int, strength: np.float32) -> None:
    """Add a document to a topic, or with a negative strength take it out."""
    topics, observed, ends = table.topics, table.observed, table.ends
    mass, scale = ZERO, np.float32(strength / table.smoothing)
    for token in range(np.uint64(bags.offsets[document]), np.uint64(bags.offsets[document + 1])):
        word, change = np.uint32(bags.indices[token]), bags.weights[token] * scale
        mass += change
        entry, end = np.uint64(table.starts[word]), np.uint64(ends[word])
        is_dense = end - entry == len(table.popularity)
        if is_dense:
            entry += np.uint64(topic)
        else:
            while entry < end and topics[entry] != topic:
                entry += np.uint64(1)
            if entry == end:
                if change < 0 or end == table.starts[word + 1]:
                    continue
                topics[entry], observed[entry] = topic, 0
                ends[word] += 1
        count = observed[entry] + change
        if change < 0 and count < 1e-3:
            count = ZERO
            if not is_dense:
                ends[word] -= 1
                topics[entry], count = topics[ends[word]], observed[ends[word]]
        observed[entry] = count
        table.boosts[entry] = min(fast_log(ONE + count) * BOOST_STEPS + np.float32(0.5), np.float32(255))
    table.own_mass[topic] = max(table.own_mass[topic] + mass, 0)
    popularity = table.popularity[topic] + strength
    is_live = strength > 0 or popularity > 1e-3
    table.popularity[topic] = popularity if is_live else 0
    table.log_weights[topic] = table.biases[topic] + table.crowding * fast_log(popularity) if is_live else IMPOSSIBLE


@bare_kernel
def _gather(level: Level, bags: Bags, document: int, turn: int) -> None:
    """Leave in `sums` each column's log odds but for the denominators, if anything speaks for it at all."""
    table, sums, bands = level.table, level.sums, level.bands
    topics, boosts = table.topics, table.boosts
    for topic in range(len(sums)):
        sums[topic] = level.hints[turn, topic] if len(level.hints) else ZERO
    for band in range(BANDS):
        bands[band, 0] = bands[band, 1] = bands[band, 2] = 0
    length = ZERO
    for token in range(np.uint64(bags.offsets[document]), np.uint64(bags.offsets[document + 1])):
        word, weight = np.uint32(bags.indices[token]), bags.weights[token]
        if table.rates[word, 0] == 0:
            continue
        length += weight
        bands[table.bands[word], 0] += weight
        bands[table.bands[word], 1] += weight * table.rates[word, 2]
        bands[table.bands[word], 2] += weight * table.rates[word, 3]
        start, end, step = np.uint64(table.starts[word]), np.uint64(table.ends[word]), weight / BOOST_STEPS
        if end - start == len(sums):
            for column in range(np.uint64(len(sums))):
                sums[column] += step * np.float32(boosts[start + column])
        else:
            for entry in range(start, end):
                sums[topics[entry]] += step * np.float32(boosts[entry])
    for topic in range(len(sums)):
        gain = sums[topic] + table.log_weights[topic] - length * table.log_normalisers[topic]
        sums[topic] = gain if sums[topic] > 0 else IMPOSSIBLE


@bare_kernel
def _exact(level: Level, bags: Bags, document: int, topic: int) -> np.float32:
    rates, own_mass, other_mass = level.table.rates, level.table.own_mass[topic], level.table.other_mass[topic]
    score = level.sums[topic] + level.pulls[level.groups[topic]]
    for token in range(np.uint64(bags.offsets[document]), np.uint64(bags.offsets[document + 1])):
        word = np.uint32(bags.indices[token])
        score -= bags.weights[token] * fast_log(ONE + own_mass * rates[word, 0] + other_mass * rates[word, 1])
    return score


@bare_kernel
def _estimate(level: Level, count: int) -> None:
    """Take the denominators off the candidates' scores, as if the words of a band all had its mean rates."""
    scores, own_mass, other_mass = level.scores, level.own_mass, level.other_mass
    for band in range(BANDS):
        weight = level.bands[band, 0]
        if weight > 0:
            own_rate, other_rate = np.exp(level.bands[band, 1] / weight), np.exp(level.bands[band, 2] / weight)
            for place in range(count):
                scores[place] -= weight * fast_log(ONE + own_mass[place] * own_rate + other_mass[place] * other_rate)


@bare_kernel
def _score(level: Level, bags: Bags, document: int, turn: int, old: int, rival: np.float32, reach: np.float32) -> int:
    """List the columns within reach of the best, or of a rival's score, and their log odds. Returns how many."""
    sums, candidates, scores = level.sums, level.candidates, level.scores
    _gather(level, bags, document, turn)
    stay = _exact(level, bags, document, old) if old != UNASSIGNED else IMPOSSIBLE
    floor, count = max(rival, stay) - reach, 0
    for topic in range(len(sums)):
        if sums[topic] > floor and topic != old:
            candidates[count], scores[count] = topic, sums[topic] + level.pulls[level.groups[topic]]
            level.own_mass[count], level.other_mass[count] = level.table.own_mass[topic], level.table.other_mass[topic]
            count += scores[count] > floor
    if count > 1:
        _estimate(level, count)
        for place in range(count):
            floor = max(floor, scores[place] - reach)
    kept = 0
    for place in range(count):
        if scores[place] > floor:
            candidates[kept], scores[kept] = candidates[place], _exact(level, bags, document, candidates[place])
            kept += 1
    candidates[kept], scores[kept] = old, stay
    return kept + 1 if stay > floor else kept


@bare_kernel
def _best(scores: np.ndarray, count: int) -> int:
    best = 0
    for place in range(count):
        if scores[place] > scores[best]:
            best = place
    return best


@bare_kernel
def _choose(level: Level, count: int, greedy: bool, uniform: float) -> tuple[int, float]:
    """A candidate's place, and its probability."""
    choice, odds, total = _best(level.scores, count), level.spare, ZERO
    for place in range(count):
        odds[place] = np.exp(level.scores[place] - level.scores[choice])
        total += odds[place]
    if not greedy:
        remaining = uniform * total
        for place in range(count):
            remaining -= odds[place]
            if remaining < 0:
                return place, odds[place] / total
    return choice, odds[choice] / total


@bare_kernel
def _weigh_themes(themes: Level, pulls: np.ndarray, bags: Bags, document: int, turn: int, old: int, pull: float) -> int:
    """Fill in how far each theme falls short of the document's best, which is returned."""
    count = _score(themes, bags, document, turn, old, IMPOSSIBLE / np.float32(2), THEME_REACH)
    for theme in range(len(pulls) - 1):
        pulls[theme] = -pull * THEME_REACH if count else 0
    best = _best(themes.scores, count)
    for place in range(count):
        pulls[themes.candidates[place]] = pull * max(themes.scores[place] - themes.scores[best], -THEME_REACH)
    return int(themes.candidates[best]) if count else UNASSIGNED


@bare_kernel
def _record(level: Level, members: Members, document: int, turn: int, place: int, certainty: float) -> None:
    topic = level.candidates[place]
    beside_words = level.table.log_weights[topic] + level.pulls[level.groups[topic]]
    beside_words += level.hints[turn, topic] if len(level.hints) else ZERO
    members.topics[document], members.certainty[document] = topic, certainty
    members.evidence[document] = level.scores[place] - beside_words if level.table.popularity[topic] else 0


@bare_kernel
def add(table: Table, bags: Bags, documents: np.ndarray, members: Members) -> None:
    for document in documents:
        _count(table, bags, document, members.topics[document], members.strengths[document])


@bare_kernel
def sweep(
    topics: Level, themes: Level, bags: Bags, members: Members, order: np.ndarray, draw: Draw, uniforms: np.ndarray
) -> None:
    """Choose the topics of the documents in `order`, one after another."""
    table, groups, free = topics.table, topics.groups, draw.first_free
    for turn, document in enumerate(order):
        old, strength = members.topics[document], members.strengths[document]
        theme = groups[old] if old != UNASSIGNED and draw.pull else UNASSIGNED
        if old != UNASSIGNED:
            _count(table, bags, document, old, -strength)
        if theme != UNASSIGNED:
            _count(themes.table, bags, document, theme, -strength)
        if draw.pull:
            theme = _weigh_themes(themes, topics.pulls, bags, document, turn, theme, draw.pull)
        count = _score(topics, bags, document, turn, old, np.float32(draw.birth), REACH)
        if draw.learn:
            while free < len(groups) - 1 and table.popularity[free]:
                free += 1
            vacant = old if old != UNASSIGNED and not table.popularity[old] else free
            topics.candidates[count], topics.scores[count] = vacant, draw.birth
            count += count == 0 or not table.popularity[vacant]  # with no column left, loners share the last
        if count:
            _record(topics, members, document, turn, *_choose(topics, count, draw.greedy, uniforms[turn]))
        if draw.learn:
            new = members.topics[document]
            if new != old and not table.popularity[new]:
                table.log_normalisers[new], groups[new] = 0, theme
            _count(table, bags, document, new, strength)
            if draw.pull and groups[new] != UNASSIGNED:
                _count(themes.table, bags, document, groups[new], strength)
