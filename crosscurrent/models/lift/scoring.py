"""A document's log odds for the columns of a table, as if it were not counted there.

The lift of word w in column k is (1 + observed) / (1 + expected), with counts in units of the smoothing. The numerators
are added up from the words' lists. Denominators are taken off only for the few columns that are still within reach.
"""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.jit import int64, kernel_part
from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.table import BANDS, BOOST_STEPS, IMPOSSIBLE, SweepTable
from crosscurrent.models.simd import LANES, ONE, ZERO, above, at_least, fast_log, first_lane, load, store, total

UNASSIGNED = -1
ROWS = 4  # dense rows that are added at once
STEP = np.uint64(1)  # places are unsigned, or each look-up would first allow for a negative one
LEAST_SUPPORT = np.float32(0.01)  # nats, below which what speaks for a column is only rounding


class DocumentWords(NamedTuple):
    """Room for the words of one document, as float32."""

    weights: np.ndarray
    own_rates: np.ndarray
    other_rates: np.ndarray


class Shortlist(NamedTuple):
    """Room for the columns that are within a document's reach. All but the first are float32."""

    columns: np.ndarray
    scores: np.ndarray
    own_mass: np.ndarray
    other_mass: np.ndarray
    spare: np.ndarray


class ScoringLevel(NamedTuple):
    """The topics, or the themes, with what it takes to score a document against them."""

    table: SweepTable
    extra_odds: np.ndarray  # float32 [turns, columns or 0]: log odds from outside the words
    groups: np.ndarray  # each column's theme, or -1
    theme_odds: np.ndarray  # float32: the document's log odds for each theme, and a last 0 for no theme
    sums: np.ndarray  # float32, by column
    candidates: Shortlist
    words: DocumentWords
    bands: DocumentWords  # one stands in for all the document's words of like rates
    held: np.ndarray  # float32: the count of each of the document's words in its own column
    dense_starts: np.ndarray  # of its words that have dense rows...
    dense_steps: np.ndarray  # ...and what a step of their boosts is worth

    @classmethod
    def of(cls, table: SweepTable, groups: np.ndarray, theme_count: int, longest: int) -> "ScoringLevel":
        """Allocate a level for documents of at most `longest` words."""

        def floats(rows: int, size: int) -> np.ndarray:
            return np.zeros((rows, size + LANES), np.float32)

        held, dense_steps, *words = floats(5, longest)
        return cls(
            table,
            np.empty((0, 0), np.float32),
            groups,
            np.zeros(theme_count + 1, np.float32),
            np.zeros(len(groups), np.float32),
            Shortlist(np.zeros(len(groups) + 1, np.int64), *floats(4, len(groups))),
            DocumentWords(*words),
            DocumentWords(*floats(3, BANDS)),
            held,
            np.zeros(len(held), np.int64),
            dense_steps,
        )


@kernel_part
def _read(level: ScoringLevel, bags: Bags, document: int, old: int) -> tuple[int, np.float32]:
    """Add the numerators to `sums`, and note the words that are not noise. Returns their number and weight."""
    table, sums, words = level.table, level.sums, level.words
    size, dense, length = np.uint64(0), np.uint64(0), ZERO
    for token in range(np.uint64(bags.offsets[document]), np.uint64(bags.offsets[document + 1])):
        word, weight = np.uint32(bags.indices[token]), bags.weights[token]
        if table.rates[word, 0] == 0:
            continue
        words.weights[size], words.own_rates[size] = weight, table.rates[word, 0]
        words.other_rates[size], held = table.rates[word, 1], ZERO
        start, end, step = np.uint64(table.starts[word]), np.uint64(table.ends[word]), weight / BOOST_STEPS
        if end - start == len(sums):
            level.dense_starts[dense], level.dense_steps[dense] = start, step
            held = table.observed[start + np.uint64(old)] if old != UNASSIGNED else ZERO
            dense += STEP
        else:
            own = end
            for entry in range(start, end):
                topic = table.topics[entry]
                sums[topic] += step * np.float32(table.boosts[entry])
                own = np.uint64(entry) if topic == old else own
            held = table.observed[own] if own != end else ZERO
        level.held[size], size, length = held, size + STEP, length + weight
    _add_dense_rows(level, int64(dense))
    return int64(size), length


@kernel_part
def _add_dense_rows(level: ScoringLevel, count: int) -> None:
    sums, boosts, starts, steps = level.sums, level.table.boosts, level.dense_starts, level.dense_steps
    for spare in range(count, count + ROWS):
        starts[spare], steps[spare] = starts[0], 0
    for row in range(0, count, ROWS):
        a, b, c, d = starts[row], starts[row + 1], starts[row + 2], starts[row + 3]
        p, q, r, s = steps[row], steps[row + 1], steps[row + 2], steps[row + 3]
        for column in range(0, len(sums), LANES):
            added = p * load(boosts, a + column) + q * load(boosts, b + column)
            added += r * load(boosts, c + column) + s * load(boosts, d + column)
            store(sums, column, load(sums, column) + added)


@kernel_part
def _staying(
    level: ScoringLevel, size: int, length: np.float32, old: int, strength: np.float32, extra: np.float32
) -> np.float32:
    """Return the log odds of the document's own column, whose counts of words still include it."""
    table, words, scale = level.table, level.words, np.float32(strength / level.table.smoothing)
    for spare in range(size, size + LANES):
        words.weights[spare] = 0
    support, expected = extra, ZERO
    for start in range(0, size, LANES):
        weights = load(words.weights, start)
        support += total(weights * fast_log(ONE + at_least(load(level.held, start) - scale * weights, 0)))
        own = table.own_mass[old] * load(words.own_rates, start)
        expected += total(weights * fast_log(ONE + own + table.other_mass[old] * load(words.other_rates, start)))
    beside_words = table.log_weights[old] + level.theme_odds[level.groups[old]]
    gain = support - expected - length * table.log_normalisers[old]
    return gain + beside_words if support > LEAST_SUPPORT else IMPOSSIBLE


@kernel_part
def _shortlist(level: ScoringLevel, length: np.float32, old: int, floor: np.float32) -> int:
    """List the other columns that anything speaks for, and that pass the floor before their denominators."""
    table, found, passed = level.table, level.candidates, np.uint64(0)
    for start in range(0, len(level.sums), LANES):
        support = load(level.sums, start)
        bounds = support + load(table.log_weights, start) - length * load(table.log_normalisers, start)
        store(level.sums, start, bounds)
        passing = above(support, 0) & above(bounds, floor)
        while passing:
            found.columns[passed], passing, passed = start + first_lane(passing), passing & (passing - 1), passed + STEP
    count = np.uint64(0)
    for place in range(passed):
        column = np.uint64(found.columns[place])
        score = level.sums[column] + level.theme_odds[level.groups[column]]
        found.columns[count], found.scores[count] = column, score
        count += np.uint64((score > floor) & (np.int64(column) != old))
    for place in range(count):
        column = np.uint64(found.columns[place])
        found.own_mass[place], found.other_mass[place] = table.own_mass[column], table.other_mass[column]
    return int64(count)


@kernel_part
def _less_denominators(
    found: Shortlist, count: int, words: DocumentWords, size: int, results: np.ndarray
) -> np.float32:
    """Leave in `results` the candidates' scores less these words' denominators. Returns the best."""
    for start in range(0, count, LANES):
        scores, own, other = load(found.scores, start), load(found.own_mass, start), load(found.other_mass, start)
        for word in range(size):
            scores -= words.weights[word] * fast_log(
                ONE + own * words.own_rates[word] + other * words.other_rates[word]
            )
        store(results, start, scores)
    best = IMPOSSIBLE
    for place in range(count):
        best = max(best, results[place])
    return best


@kernel_part
def _estimate(level: ScoringLevel, bags: Bags, document: int, count: int) -> np.float32:
    """Score the candidates into `spare` as if the words of a band all had its mean rates. Returns the best."""
    table, bands = level.table, level.bands
    for band in range(BANDS):
        bands.weights[band] = bands.own_rates[band] = bands.other_rates[band] = 0
    for token in range(np.uint64(bags.offsets[document]), np.uint64(bags.offsets[document + 1])):
        word = np.uint32(bags.indices[token])
        weight, band = bags.weights[token] if table.rates[word, 0] else ZERO, table.bands[word]
        bands.weights[band] += weight
        bands.own_rates[band] += weight * table.rates[word, 2]
        bands.other_rates[band] += weight * table.rates[word, 3]
    for band in range(BANDS):
        weight = max(bands.weights[band], np.float32(1e-9))
        bands.own_rates[band] = np.exp(bands.own_rates[band] / weight)
        bands.other_rates[band] = np.exp(bands.other_rates[band] / weight)
    return _less_denominators(level.candidates, count, bands, BANDS, level.candidates.spare)


@kernel_part
def _keep(found: Shortlist, count: int, merits: np.ndarray, floor: np.float32) -> int:
    kept = np.uint64(0)
    for place in range(np.uint64(count)):
        is_kept = merits[place] > floor
        found.columns[kept], found.scores[kept] = found.columns[place], found.scores[place]
        found.own_mass[kept], found.other_mass[kept] = found.own_mass[place], found.other_mass[place]
        kept += np.uint64(is_kept)
    return int64(kept)


@kernel_part
def score(
    level: ScoringLevel,
    bags: Bags,
    document: int,
    turn: int,
    old: int,
    strength: np.float32,
    rival: np.float32,
    reach: np.float32,
) -> int:
    """List as candidates the columns within reach of the best, or of a rival's score. Returns how many.

    The document must have been taken out of its old column's sizes, but not out of its counts of words.
    """
    found, has_extra = level.candidates, len(level.extra_odds) > 0
    for column in range(len(level.sums)):
        level.sums[column] = level.extra_odds[turn, column] if has_extra else ZERO
    size, length = _read(level, bags, document, old)
    stay = IMPOSSIBLE
    if old != UNASSIGNED:
        stay = _staying(level, size, length, old, strength, level.extra_odds[turn, old] if has_extra else ZERO)
    floor = max(rival, stay) - reach
    count = _shortlist(level, length, old, floor)
    if count > LANES and size > 3 * BANDS:
        count = _keep(found, count, found.spare, max(floor, _estimate(level, bags, document, count) - reach))
    floor = max(floor, _less_denominators(found, count, level.words, size, found.scores) - reach)
    found.columns[count], found.scores[count] = old, stay
    return _keep(found, count + 1, found.scores, floor)
