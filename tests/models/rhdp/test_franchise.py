import copy
import math
from collections import Counter
from itertools import product

import numpy as np
import pytest

from crosscurrent.models.rhdp import kernels
from crosscurrent.models.rhdp.franchise import Franchise, Knowledge, seat
from crosscurrent.models.rhdp.kernels import WITH_PARENT, Concentrations
from tests.models.planted_mixtures import total_variation

PRIOR = Concentrations(alpha=0.8, gamma=1.5, smoothing=np.array([0.5, 0.2, 0.3]), mass=1.0)
VECTORS = np.array([[1, 0], [0.6, 0.8], [0, -1]], np.float32)
GRID = (np.arange(500) + 0.5) / 500


def franchise(restaurants, words, dishes, domains=(0, 0), parents=0, strength=0.0):
    """Word 1 marks domain 1, and word 2 domain 2."""
    arrays = map(np.array, (restaurants, words, dishes, domains, [0] * len(domains)))
    return Franchise(seat(*arrays), parents, PRIOR, Knowledge(np.diag([False, True, True]), VECTORS, strength))


def canonical(labels):
    first = {}
    return tuple(first.setdefault(label, len(first)) for label in labels)


def partitions(count):
    return {canonical(labels) for labels in product(range(count), repeat=count)}


def restaurant_process(labels, concentration):
    sizes = Counter(labels).values()
    rising = math.prod(concentration + seated for seated in range(len(labels)))
    return concentration ** len(sizes) * math.prod(math.factorial(size - 1) for size in sizes) / rising


def evidence(words, dishes):
    probability, seen = 1.0, []
    for word, dish in zip(words, dishes, strict=True):
        served = [earlier for earlier, its_dish in seen if its_dish == dish]
        probability *= (served.count(word) + PRIOR.smoothing[word]) / (len(served) + PRIOR.mass)
        seen.append((word, dish))
    return probability


def normalised(weights):
    return {key: weight / sum(weights.values()) for key, weight in weights.items()}


def test_tables_and_dishes_follow_the_exact_posterior():
    words, exact = [0, 0, 1, 0, 2], Counter()
    for first, second in product(partitions(3), partitions(2)):
        tables = [*first, *(max(first) + 1 + table for table in second)]
        seating = restaurant_process(first, PRIOR.alpha) * restaurant_process(second, PRIOR.alpha)
        for served in partitions(max(tables) + 1):
            dishes = [served[table] for table in tables]
            exact[canonical(dishes)] += seating * restaurant_process(served, PRIOR.gamma) * evidence(words, dishes)
    chain, rng, visits = franchise([0, 0, 0, 1, 1], words, [0] * 5), np.random.default_rng(0), Counter()
    for _ in range(12_000):
        chain.sweep(rng)
        visits[canonical(chain.token_dishes.tolist())] += 1
    assert total_variation(normalised(visits), normalised(exact)) < 0.04


def first_customer_outcomes(chain, step):
    outcomes = Counter()
    for draw in GRID:
        seating, dishes, parents = copy.deepcopy((chain.seating, chain.dishes, chain.parents))
        outcomes[step(seating, dishes, parents, np.full(len(seating.words), draw))] += 1
    return normalised(outcomes)


def test_seating_is_weighted_by_relevance_and_a_token_may_stay_with_its_parent():
    chain = franchise([0] * 6, [0, 0, 1, 2, 0, 1], [0, 0, 0, 1, WITH_PARENT, WITH_PARENT], [0], parents=1, strength=2.0)
    relevance, rates = chain.dishes.relevance[0], [1.5 / 3, 0.5 / 2]
    assert relevance[0] > 2 * relevance[1]
    exact = {
        0: 2 * relevance[0] * rates[0],
        1: 1 * relevance[1] * rates[1],
        2: PRIOR.alpha * (rates[0] + rates[1] + PRIOR.gamma * 0.5) / (2 + PRIOR.gamma),
        WITH_PARENT: (3 + PRIOR.alpha) * (2 + 1) / (3 + 1) * chain.parents.relevance[0, 0] * 1.5 / 3,
    }

    def table(seating, dishes, parents, draws):
        kernels.seat_customers(seating, dishes, parents, PRIOR, draws)
        return seating.tables[0]

    assert total_variation(first_customer_outcomes(chain, table), normalised(exact)) < 0.01


def test_a_long_table_is_served_by_its_exact_conditional():
    words, restaurants = [0, 1, 0, 2] * 10 + [0, 1, 0, 2, 0] + [0, 1, 2], [0] * 40 + [1] * 5 + [2] * 3
    chain = franchise(restaurants, words, [0] * 45 + [1] * 3, [0, 0, 0])
    exact = {k: weight * evidence(words, [k] * 40 + [0] * 5 + [1] * 3) for k, weight in enumerate([1, 1, PRIOR.gamma])}

    def dish(seating, dishes, parents, draws):
        kernels.serve_tables(seating, dishes, PRIOR, draws)
        return seating.table_dishes[0]

    assert total_variation(first_customer_outcomes(chain, dish), normalised(exact)) < 0.01


def test_a_merge_gains_what_the_posterior_gains():
    words, dishes = [0, 0, 1, 0, 2, 0], [0, 0, 1, 0, 1, 1]
    counts = np.ascontiguousarray(franchise([0, 0, 0, 1, 1, 1], words, dishes).dishes.counts[:, :2])
    apart = restaurant_process([0, 1, 0, 1], PRIOR.gamma) * evidence(words, dishes)
    joined = restaurant_process([0] * 4, PRIOR.gamma) * evidence(words, [0] * 6)
    assert kernels.merge_gains(counts, np.array([2, 2]), PRIOR)[0, 1] == pytest.approx(math.log(joined / apart))


def test_the_two_forms_of_domain_membership():
    # Dish 0 is of no category and is served in both domains. Dish 1 is made of domain 1's word.
    layout = [0, 0, 1, 1, 2], [0, 1, 0, 1, 0], [0, 1, 0, 1, 0], [1, 1, 2]
    assert franchise(*layout).menus.tolist() == [[3, 2], [2, 2], [1, 0]]
    assert franchise(*layout, parents=1).menus.tolist() == [[3, 2], [3, 2], [3, 0]]
