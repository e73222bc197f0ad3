"""Samples the hierarchy, a level at a time. A node is a dish under one parent."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crosscurrent.models.pooled.corpus import Corpus, tally
from crosscurrent.models.rhdp.descent import Branching
from crosscurrent.models.rhdp.franchise import Franchise, Knowledge, seat
from crosscurrent.models.rhdp.kernels import WITH_PARENT, Concentrations
from crosscurrent.models.rhdp.knowledge import NO_DOMAIN, vote
from crosscurrent.models.rhdp.settings import RhdpSettings

logger = logging.getLogger(__name__)

NO_NODE = -1

# Topics die easily and are born with difficulty, so a level starts with too many.
_FIRST_DISHES = 30
# A document should seldom open a second table at the first level, or aspects would become domains.
_TOP_ALPHA = 0.01
_TOP_SHRINKAGE = 3.5
_SHRINKAGE = 0.15
_SMALLEST_SHARE = 0.02  # of its parent's tokens, for a node


class Level(NamedTuple):
    branching: Branching
    domains: np.ndarray  # of each node, at the first level
    token_nodes: np.ndarray  # NO_NODE for a token that stayed higher up


def sample_levels(
    corpus: Corpus, known: Knowledge, settings: RhdpSettings, resolution: float, rng: np.random.Generator
) -> Iterator[Level]:
    token_parents, parents = np.zeros(len(corpus.words), np.int64), 0
    for depth in range(1, settings.levels + 1):
        tokens = np.flatnonzero(token_parents != NO_NODE)
        tokens = tokens[np.lexsort((token_parents[tokens], corpus.documents[tokens]))]
        franchise = _open(corpus, tokens, token_parents[tokens], parents, known, settings, rng)
        logger.info("level %d: sampling %d tokens", depth, len(tokens))
        franchise.run(settings.sweeps, (_SHRINKAGE if parents else _TOP_SHRINKAGE) / resolution, rng)
        level = _read_level(franchise, tokens, token_parents)
        logger.info("level %d: %d topics", depth, len(np.unique(level.branching.dishes)))
        yield level
        token_parents, parents = level.token_nodes, len(level.domains)


def _open(
    corpus: Corpus,
    tokens: np.ndarray,
    token_parents: np.ndarray,
    parents: int,
    known: Knowledge,
    settings: RhdpSettings,
    rng: np.random.Generator,
) -> Franchise:
    """Open a level's franchise. A restaurant is the tokens of a document that share a parent."""
    words, groups = corpus.words[tokens], corpus.documents[tokens].astype(np.int64) * (parents + 1) + token_parents
    _, firsts, restaurants = np.unique(groups, return_index=True, return_inverse=True)
    domains = vote(tally(restaurants, words, (len(firsts), len(corpus.vocabulary))), known.lists)
    dishes = rng.integers(_FIRST_DISHES, size=len(firsts))
    if parents:
        dishes = np.where(rng.random(len(words)) < 0.5, WITH_PARENT, dishes[restaurants])
    else:
        dishes = np.where(domains == NO_DOMAIN, dishes, _FIRST_DISHES + domains)[restaurants]
    frequencies = np.bincount(words, minlength=len(corpus.vocabulary)) + 0.5
    alpha = settings.alpha if parents else _TOP_ALPHA
    prior = Concentrations(alpha, settings.gamma, frequencies, frequencies.sum())
    return Franchise(seat(restaurants, words, dishes, domains, token_parents[firsts]), parents, prior, known)


def _read_level(franchise: Franchise, tokens: np.ndarray, token_parents: np.ndarray) -> Level:
    words, parents, dishes = franchise.seating.words, token_parents[tokens], franchise.token_dishes
    vocabulary, count = len(franchise.prior.smoothing), parents.max() + 1
    # A parent that kept every token gets them as a dish of its own, so that every path reaches the last level.
    is_childless = np.bincount(parents[dishes != WITH_PARENT], minlength=count) == 0
    dishes = np.where(is_childless[parents], franchise.size + parents, dishes)
    seated, width = dishes != WITH_PARENT, dishes.max() + 1
    sizes = tally(parents[seated], dishes[seated], (count, width)).toarray()
    shares = sizes / sizes.sum(axis=1, keepdims=True)
    domains = franchise.dish_domains if franchise.is_top else np.full(width, NO_DOMAIN)
    node_parents, node_dishes = _choose_nodes(shares, domains)
    nodes = np.full(sizes.shape, NO_NODE)
    nodes[node_parents, node_dishes] = np.arange(len(node_parents))
    token_nodes = np.full(len(token_parents), NO_NODE)
    token_nodes[tokens[seated]] = nodes[parents[seated], dishes[seated]]

    counts = tally(words[seated], dishes[seated], (vocabulary, width))
    staying = tally(words[~seated], parents[~seated], (vocabulary, count))
    odds = staying.sum(axis=0) / sizes.sum(axis=1)
    menus = _top_menus(franchise, node_dishes) if franchise.is_top else shares[None, node_parents, node_dishes]
    alpha, smoothing = franchise.prior.alpha * menus, franchise.prior.smoothing
    branching = Branching(node_parents, node_dishes, counts, staying, odds, smoothing, alpha)
    return Level(branching, domains[node_dishes], token_nodes)


def _choose_nodes(shares: np.ndarray, domains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (parent, dish) pairs that are more than specks, by parent and then largest first."""
    kept = (shares >= _SMALLEST_SHARE) | (shares == shares.max(axis=1, keepdims=True))
    for domain in set(domains.tolist()) - {NO_DOMAIN}:  # the user asked for it, however small
        kept[0, np.argmax(shares[0] * (domains == domain))] = True
    parents, dishes = np.nonzero(kept)
    order = np.lexsort((-shares[kept], parents))
    return parents[order], dishes[order]


def _top_menus(franchise: Franchise, dishes: np.ndarray) -> np.ndarray:
    """Return each domain's menu at the first level. One that had no documents is treated as no domain."""
    menus = franchise.menus[:, dishes]
    menus = np.where(menus.any(axis=1, keepdims=True), menus, menus[NO_DOMAIN])
    return menus / menus.sum(axis=1, keepdims=True)
