"""One level of the hierarchy: a franchise, and the schedule that samples it."""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.pooled.corpus import tally
from crosscurrent.models.rhdp import kernels, knowledge
from crosscurrent.models.rhdp.kernels import WITH_PARENT, Concentrations, Dishes, Parents, Seating

_SPARE_DISHES = 8
_MAX_DISHES = 256
_SWEEPS_PER_REVIEW = 5
_FIRST_SHRINKAGE = 0.06  # of the last
_RISING_SHARE = 2 / 3  # of the sweeps


class Knowledge(NamedTuple):
    lists: np.ndarray  # bool [words, domains]
    vectors: np.ndarray  # [words, dimensions]
    strength: float  # of semantic relevance


class Franchise:
    def __init__(self, seating: Seating, parents: int, prior: Concentrations, known: Knowledge) -> None:
        """Start from a seating. `parents` is how many topics the level above has."""
        self.seating, self.prior, self.known = seating, prior, known
        self.is_top = not parents
        self.restaurants = np.repeat(np.arange(len(seating.domains)), np.diff(seating.offsets))
        self.parents = self._count_parents(parents)
        self._recount()

    @property
    def token_dishes(self) -> np.ndarray:
        """Each customer's dish, or `WITH_PARENT`."""
        tables = self.seating.tables
        return np.where(tables == WITH_PARENT, WITH_PARENT, self.seating.table_dishes[tables])

    @property
    def menus(self) -> np.ndarray:
        """The tables that count for each dish, by the restaurant's domain (equation 11)."""
        tables = self.dishes.tables
        return np.where(self.dishes.shared, tables.sum(axis=0), tables)[:, : self.size]

    @property
    def dish_domains(self) -> np.ndarray:
        """Each dish's domain. At the first level it serves one at most, besides the restaurants that have none."""
        tables = self.dishes.tables[:, : self.size].copy()
        tables[knowledge.NO_DOMAIN] = 0
        return tables.argmax(axis=0)

    def sweep(self, rng: np.random.Generator) -> None:
        count = len(self.seating.words)
        kernels.seat_customers(self.seating, self.dishes, self.parents, self.prior, rng.random(count))
        kernels.serve_tables(self.seating, self.dishes, self.prior, rng.random(count))

    def run(self, sweeps: int, shrinkage: float, rng: np.random.Generator) -> None:
        """Run the sweeps. `shrinkage` is the mass of the prior on a dish's words, in typical dishes.

        A prior that grows with the corpus keeps a level as coarse on a large corpus as on a small one. It starts weak
        and rises, so that fine dishes form first and are then joined in order of likeness.
        """
        rates = self.prior.smoothing / self.prior.mass
        for done in range(0, sweeps, _SWEEPS_PER_REVIEW):
            totals = self.dishes.totals
            typical = max(1.0, totals @ totals / max(1.0, totals.sum()))
            mass = shrinkage * typical * _FIRST_SHRINKAGE ** max(0, 1 - done / (_RISING_SHARE * sweeps))
            self.prior = self.prior._replace(smoothing=rates * mass, mass=mass)
            for _ in range(min(_SWEEPS_PER_REVIEW, sweeps - done)):
                self.sweep(rng)
            self._recount()
            if done:
                self._merge()

    def _merge(self) -> None:
        """Join dishes, in pairs, where that raises the posterior. Moving one table at a time would take too long."""
        counts, tables = self.dishes.counts[:, : self.size], self.dishes.tables[:, : self.size]
        gains = kernels.merge_gains(np.ascontiguousarray(counts), tables.sum(axis=0), self.prior)
        if self.is_top:
            domains = self.dish_domains
            gains[(domains[:, None] != domains) & (np.minimum.outer(domains, domains) != knowledge.NO_DOMAIN)] = 0
        merged = np.arange(len(self.dishes.totals))
        while gains.size and gains.max() > 0:
            pair = list(np.unravel_index(gains.argmax(), gains.shape))
            merged[pair[1]] = pair[0]
            gains[pair], gains[:, pair] = 0, 0
        self.seating.table_dishes[:] = merged[self.seating.table_dishes]
        self._recount()

    def _recount(self) -> None:
        """Number the dishes from 0, leave room for new ones, and bring the domain knowledge up to date."""
        seating, lists = self.seating, self.known.lists
        slots = np.flatnonzero(seating.table_sizes)
        used, dishes = np.unique(seating.table_dishes[slots], return_inverse=True)
        seating.table_dishes[:] = 0
        seating.table_dishes[slots] = dishes
        self.size = len(used)
        width = max(self.size, min(self.size + _SPARE_DISHES, _MAX_DISHES))
        seated = seating.tables != WITH_PARENT
        cells = seating.words[seated].astype(np.int64) * width + self.token_dishes[seated]
        counts = np.bincount(cells, minlength=len(lists) * width).reshape(-1, width).astype(np.float32)
        tables = tally(seating.domains[self.restaurants[slots]], dishes, (lists.shape[1], width)).toarray()
        relevance = knowledge.relevance(self.known.vectors, counts, self.known.strength)
        totals = counts.sum(axis=0, dtype=np.float64)
        self.dishes = Dishes(counts, totals, tables.astype(np.int64), self._shared(counts), relevance)
        self.parents.relevance[:] = knowledge.relevance(self.known.vectors, self.parents.counts, self.known.strength)

    def _count_parents(self, count: int) -> Parents:
        staying, parents = self.seating.tables == WITH_PARENT, self.seating.parents[self.restaurants]
        counts = tally(self.seating.words[staying], parents[staying], (len(self.prior.smoothing), count)).toarray()
        sizes = np.bincount(parents).astype(np.float64)
        return Parents(counts.astype(np.float32), counts.sum(axis=0), sizes, np.ones(counts.shape, np.float32))

    def _shared(self, counts: np.ndarray) -> np.ndarray:
        """Mark, by domain and dish, where equation 11 counts the tables of all domains."""
        domains = np.arange(self.known.lists.shape[1])[:, None]
        shared = np.repeat(domains == knowledge.NO_DOMAIN, counts.shape[1], axis=1)
        if not self.is_top:
            categories = knowledge.vote(counts.T, self.known.lists)
            shared |= (categories == knowledge.NO_DOMAIN) | (categories == domains)
        return shared


def seat(
    restaurants: np.ndarray, words: np.ndarray, dishes: np.ndarray, domains: np.ndarray, parents: np.ndarray
) -> Seating:
    """Seat customers at one table for each dish of a restaurant. `restaurants` rises, and skips none."""
    offsets = np.searchsorted(restaurants, np.arange(len(domains) + 1))
    seated = dishes != WITH_PARENT
    width = dishes.max(initial=0) + 1
    pairs, pair_of = np.unique(restaurants[seated].astype(np.int64) * width + dishes[seated], return_inverse=True)
    owners = pairs // width
    slots = offsets[owners] + np.arange(len(pairs)) - np.searchsorted(owners, owners)
    tables, table_dishes = np.full(len(words), WITH_PARENT, np.int32), np.zeros(len(words), np.int32)
    tables[seated], table_dishes[slots] = slots[pair_of], pairs % width
    sizes = np.bincount(tables[seated], minlength=len(words)).astype(np.int32)
    return Seating(
        offsets, words.astype(np.int32), tables, sizes, table_dishes, domains.astype(np.int64), parents.astype(np.int64)
    )
