"""Gibbs sampling in one Chinese restaurant franchise, with the rHDP paper's two weights.

A customer is a token, and a dish is a topic. Equation numbers are the rHDP paper's.
"""

import math
from typing import NamedTuple

import numpy as np

from crosscurrent.models.jit import compiled

WITH_PARENT = -1  # in place of a table: the token stays with the parent topic
_FACTORS_PER_LOG = 16  # so many probabilities can be multiplied without underflow
# Kernels that allocate nothing have `_nrt=False`: counting references to their arrays would cost more than their work.


class Seating(NamedTuple):
    """Who sits where. Restaurant j has the customers `offsets[j]:offsets[j + 1]`, and those slots for tables."""

    offsets: np.ndarray
    words: np.ndarray
    tables: np.ndarray  # each customer's slot
    table_sizes: np.ndarray  # 0 for a free slot
    table_dishes: np.ndarray
    domains: np.ndarray  # of each restaurant; 0 is none
    parents: np.ndarray  # of each restaurant


class Dishes(NamedTuple):
    """The dishes' counts, a column for each. One with no tables is free for a new dish."""

    counts: np.ndarray  # float32 [words, dishes]
    totals: np.ndarray  # tokens of each dish
    tables: np.ndarray  # [domains, dishes]
    shared: np.ndarray  # [domains, dishes]: whether a restaurant of this domain counts other domains' tables too
    relevance: np.ndarray  # float32 [words, dishes], A(x, k)


class Parents(NamedTuple):
    """The tokens that stay with each parent topic. At the first level there are no parents."""

    counts: np.ndarray  # float32 [words, parents]
    totals: np.ndarray
    sizes: np.ndarray  # tokens of each parent, whether they stay or not
    relevance: np.ndarray  # float32 [words, parents]


class Concentrations(NamedTuple):
    alpha: float  # for a new table
    gamma: float  # for a new dish
    smoothing: np.ndarray  # β, for each word
    mass: float  # Σβ


@compiled(_nrt=False)
def _draw(weights: np.ndarray, total: float, uniform: float) -> int:
    """Draw an index by weight. It is never one of weight 0, whatever the rounding."""
    remaining, last = uniform * total, 0
    for index in range(len(weights)):
        if weights[index] > 0:
            remaining, last = remaining - weights[index], index
            if remaining < 0:
                break
    return last


@compiled(_nrt=False)
def _write_menu(dishes: Dishes, domain: int, gamma: float, menu: np.ndarray) -> None:
    """Write each dish's prior probability here (equations 11, 12). The first free column is a new dish.

    The paper sums over the other restaurants only. We count this one's other tables too, as a franchise does: without
    them there is no joint distribution to sample, and a dish that only this restaurant serves could not be chosen.
    """
    total = 0.0
    for dish in range(len(menu)):
        everywhere = 0
        for other in range(len(dishes.tables)):
            everywhere += dishes.tables[other, dish]
        if everywhere == 0:
            menu[dish], gamma = gamma, 0.0
        else:
            menu[dish] = everywhere if dishes.shared[domain, dish] else dishes.tables[domain, dish]
        total += menu[dish]
    if total > 0:
        for dish in range(len(menu)):
            menu[dish] /= total


@compiled(fastmath=True, error_model="numpy", forceinline=True, _nrt=False)
def _weigh_dishes(dishes: Dishes, word: int, prior: Concentrations, menu: np.ndarray, weights: np.ndarray) -> float:
    """Weigh dishes by equation 13 under the menu. Return the sum, the word's probability at a new table."""
    total, beta, row = 0.0, prior.smoothing[word], dishes.counts[word]
    for dish in range(len(menu)):
        weights[dish] = menu[dish] * (row[dish] + beta) / (dishes.totals[dish] + prior.mass)
        total += weights[dish]
    return total


@compiled(error_model="numpy", forceinline=True, _nrt=False)
def _weigh_parent(parents: Parents, parent: int, word: int, prior: Concentrations) -> float:
    """Return the odds that one of the parent's tokens stays with it, times the word's relevance and probability."""
    if len(parents.totals) == 0:
        return 0.0
    staying = parents.totals[parent]
    odds = (staying + 1) / (parents.sizes[parent] - staying)
    likelihood = (parents.counts[word, parent] + prior.smoothing[word]) / (staying + prior.mass)
    return odds * parents.relevance[word, parent] * likelihood


@compiled(forceinline=True, _nrt=False)
def _count(seating: Seating, dishes: Dishes, parents: Parents, restaurant: int, customer: int, step: int) -> bool:
    """Add the customer to the counts, or take it out. Returns whether that opened or closed its table."""
    word, table = seating.words[customer], seating.tables[customer]
    if table == WITH_PARENT:
        parents.counts[word, seating.parents[restaurant]] += step
        parents.totals[seating.parents[restaurant]] += step
        return False
    dish = seating.table_dishes[table]
    dishes.counts[word, dish] += step
    dishes.totals[dish] += step
    seating.table_sizes[table] += step
    if seating.table_sizes[table] != max(step, 0):
        return False
    dishes.tables[seating.domains[restaurant], dish] += step
    return True


@compiled(error_model="numpy", _nrt=False)
def _seat_customers(
    seating: Seating,
    dishes: Dishes,
    parents: Parents,
    prior: Concentrations,
    restaurant: int,
    draws: np.ndarray,
    scratch: np.ndarray,
    at_tables: np.ndarray,
) -> None:
    start, end, domain = seating.offsets[restaurant], seating.offsets[restaurant + 1], seating.domains[restaurant]
    menu, at_dishes = scratch[0], scratch[1]
    _write_menu(dishes, domain, prior.gamma, menu)
    slots, seated = 0, 0
    for table in range(start, end):
        seated += seating.table_sizes[table]
        slots = table - start + 1 if seating.table_sizes[table] else slots
    for customer in range(start, end):
        word = seating.words[customer]
        seated -= seating.tables[customer] != WITH_PARENT
        if _count(seating, dishes, parents, restaurant, customer, -1):
            _write_menu(dishes, domain, prior.gamma, menu)
        occupied, free = 0.0, slots
        for slot in range(slots):
            size, dish = seating.table_sizes[start + slot], seating.table_dishes[start + slot]
            likelihood = (dishes.counts[word, dish] + prior.smoothing[word]) / (dishes.totals[dish] + prior.mass)
            at_tables[slot] = size * dishes.relevance[word, dish] * likelihood  # equation 10
            occupied += at_tables[slot]
            free = min(free, slot) if size == 0 else free
        new = prior.alpha * _weigh_dishes(dishes, word, prior, menu, at_dishes)
        staying = (seated + prior.alpha) * _weigh_parent(parents, seating.parents[restaurant], word, prior)
        draw = draws[customer] * (occupied + new + staying)
        if draw < staying:
            seating.tables[customer] = WITH_PARENT
        elif draw < staying + occupied:
            seating.tables[customer] = start + _draw(at_tables[:slots], 1.0, draw - staying)
        else:
            seating.tables[customer], slots = start + free, max(slots, free + 1)
            seating.table_dishes[start + free] = _draw(at_dishes, 1 / prior.alpha, draw - staying - occupied)
        seated += seating.tables[customer] != WITH_PARENT
        if _count(seating, dishes, parents, restaurant, customer, 1):
            _write_menu(dishes, domain, prior.gamma, menu)


@compiled(fastmath={"arcp", "contract"}, error_model="numpy", _nrt=False)
def _weigh_table(
    dishes: Dishes, words: np.ndarray, prior: Concentrations, seen: np.ndarray, scratch: np.ndarray
) -> float:
    """Turn the menu, `scratch[0]`, into the table's weight for each dish, by equation 14 a word at a time."""
    weights, products = scratch[0], scratch[1]
    products[:] = 1.0
    for index, word in enumerate(words):
        beta, mass, row = prior.smoothing[word] + seen[word], prior.mass + index, dishes.counts[word]
        seen[word] += 1
        for dish in range(len(weights)):
            products[dish] *= (row[dish] + beta) / (dishes.totals[dish] + mass)
        if index % _FACTORS_PER_LOG == _FACTORS_PER_LOG - 1 or index == len(words) - 1:
            _fold_products(weights, products, scratch[2], index < _FACTORS_PER_LOG)
    for word in words:
        seen[word] = 0
    logs, total = scratch[2], 0.0
    largest = -math.inf
    for dish in range(len(weights)):
        largest = max(largest, logs[dish]) if weights[dish] > 0 else largest
    for dish in range(len(weights)):
        weights[dish] = weights[dish] * math.exp(logs[dish] - largest) if weights[dish] > 0 else 0.0
        total += weights[dish]
    return total


@compiled(forceinline=True, _nrt=False)
def _fold_products(menu: np.ndarray, products: np.ndarray, logs: np.ndarray, is_first: bool) -> None:
    for dish in range(len(menu)):
        if menu[dish] > 0:
            logs[dish] = math.log(products[dish]) + (0.0 if is_first else logs[dish])
        products[dish] = 1.0


@compiled(_nrt=False)
def _serve(dishes: Dishes, words: np.ndarray, domain: int, dish: int, step: int) -> None:
    """Add a whole table to a dish, or take it out."""
    for word in words:
        dishes.counts[word, dish] += step
    dishes.totals[dish] += step * len(words)
    dishes.tables[domain, dish] += step


@compiled()
def seat_customers(
    seating: Seating, dishes: Dishes, parents: Parents, prior: Concentrations, draws: np.ndarray
) -> None:
    """Resample every customer's table, with one uniform draw each."""
    scratch, at_tables = np.empty((2, len(dishes.totals))), np.empty(np.diff(seating.offsets).max())
    for restaurant in range(len(seating.domains)):
        _seat_customers(seating, dishes, parents, prior, restaurant, draws, scratch, at_tables)


@compiled()
def serve_tables(seating: Seating, dishes: Dishes, prior: Concentrations, draws: np.ndarray) -> None:
    """Resample every table's dish, with one uniform draw for each slot."""
    ends = np.cumsum(seating.table_sizes) - seating.table_sizes
    by_table = np.empty_like(seating.words)
    for customer, table in enumerate(seating.tables):
        if table != WITH_PARENT:
            by_table[ends[table]] = seating.words[customer]
            ends[table] += 1
    scratch, seen = np.empty((3, len(dishes.totals))), np.zeros(len(dishes.counts), np.int64)
    for restaurant, domain in enumerate(seating.domains):
        for table in range(seating.offsets[restaurant], seating.offsets[restaurant + 1]):
            if seating.table_sizes[table]:
                words = by_table[ends[table] - seating.table_sizes[table] : ends[table]]
                _serve(dishes, words, domain, seating.table_dishes[table], -1)
                _write_menu(dishes, domain, prior.gamma, scratch[0])
                total = _weigh_table(dishes, words, prior, seen, scratch)
                seating.table_dishes[table] = _draw(scratch[0], total, draws[table])
                _serve(dishes, words, domain, seating.table_dishes[table], 1)


@compiled()
def merge_gains(counts: np.ndarray, tables: np.ndarray, prior: Concentrations) -> np.ndarray:
    """How much the log posterior rises if dishes a and b become one, at [a, b] with a < b. All must have tables."""
    size = len(tables)
    gains, totals = np.zeros((size, size)), np.zeros(size)
    for word, beta in enumerate(prior.smoothing):
        row = counts[word].astype(np.float64)
        totals += row
        present = np.flatnonzero(row)
        for index, a in enumerate(present):
            for b in present[index + 1 :]:
                gains[a, b] += _joining(row[a], row[b], beta)
    for first in range(size):
        for second in range(first + 1, size):
            m, n = tables[first], tables[second]
            seating = math.lgamma(m + n) - math.lgamma(m) - math.lgamma(n) - math.log(prior.gamma)
            gains[first, second] += seating - _joining(totals[first], totals[second], prior.mass)
    return gains


@compiled()
def _joining(a: float, b: float, prior: float) -> float:
    return math.lgamma(a + b + prior) + math.lgamma(prior) - math.lgamma(a + prior) - math.lgamma(b + prior)
