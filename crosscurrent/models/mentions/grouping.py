"""Groups terms into subjects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crosscurrent.models.mentions.passages import sparse_rows
from crosscurrent.models.mentions.terms import Terms

_CORE_TERMS = 600  # the commonest, which are grouped; a rarer one may then join a group
_FEWEST_DOCUMENTS = 2  # of a core term, unless it is listed
_LISTED_WEIGHT = 1.5  # a listed subject is surely one, and a common word may be none
_GROUPED_FROM, _JOINS_FROM = 0.28, 0.3  # mean likeness
_CONTAINED = 0.6  # a group with this share of its passages in a larger one is part of it: "life" of "battery"


class Group(NamedTuple):
    core: np.ndarray  # indices of terms
    fringe: np.ndarray  # rarer terms that are like the core
    fixed: int | None  # its place among the groups that were given


def group_terms(terms: Terms, count: int, fixed: Sequence[np.ndarray] = ()) -> list[Group]:
    """Return the `count` largest groups and all the `fixed` ones, the largest first.

    A fixed group may gain terms, but keeps those that it has, and never joins another fixed one.
    """
    vectors, is_listed = terms.vectors(), terms.is_listed()
    importance = terms.documents * np.where(is_listed, _LISTED_WEIGHT, 1)
    weights = np.sqrt(importance)

    def centre(members: np.ndarray) -> np.ndarray:
        return weights[members] @ vectors[members] / max(weights[members].sum(), 1e-9)

    common = np.argsort(-importance, kind="stable")[:_CORE_TERMS]
    common = common[is_listed[common] | (terms.documents[common] >= _FEWEST_DOCUMENTS)]
    groups = [*fixed, *common[~np.isin(common, np.concatenate([[], *fixed]))][:, None]]
    if not groups:
        return []
    sizes = np.array([weights[members].sum() for members in groups])
    groups = _linked(groups, np.array([centre(members) for members in groups]), sizes, len(fixed), is_listed)
    groups = _with_contained(groups, terms, len(fixed))
    order = np.argsort([-importance[members].sum() for members in groups], kind="stable").tolist()
    kept = [each for rank, each in enumerate(order) if each < len(fixed) or (rank < count and len(groups[each]))]
    likeness = vectors @ np.array([centre(groups[each]) for each in kept]).T
    nearest = np.where(likeness.max(axis=1) > _JOINS_FROM, likeness.argmax(axis=1), -1)
    nearest[np.concatenate([groups[each] for each in kept])] = -1
    return [
        Group(groups[each], np.flatnonzero(nearest == place), each if each < len(fixed) else None)
        for place, each in enumerate(kept)
    ]


def _linked(
    groups: list[np.ndarray], centres: np.ndarray, sizes: np.ndarray, fixed: int, is_listed: np.ndarray
) -> list[np.ndarray]:
    """Join groups by average linkage, but never two listed ones. A group that joins an earlier one is left empty."""
    likeness = centres @ centres.T
    listed = np.flatnonzero([is_listed[members].any() for members in groups])
    likeness[np.ix_(listed, listed)] = -np.inf
    likeness[:fixed, :fixed] = -np.inf
    np.fill_diagonal(likeness, -np.inf)
    while likeness.flat[best := likeness.argmax()] >= _GROUPED_FROM:
        first, second = sorted(divmod(int(best), len(groups)))
        joined = (sizes[first] * likeness[first] + sizes[second] * likeness[second]) / (sizes[first] + sizes[second])
        likeness[first] = likeness[:, first] = joined
        likeness[second] = likeness[:, second] = -np.inf
        sizes[first] += sizes[second]
        groups[first], groups[second] = np.append(groups[first], groups[second]), groups[second][:0]
    return groups


def _with_contained(groups: list[np.ndarray], terms: Terms, fixed: int) -> list[np.ndarray]:
    """Join each group to a larger one that most of its passages mention too. Listed subjects stay apart."""
    members = sparse_rows([group.tolist() for group in groups], len(terms.names))
    mentions = (terms.in_passages @ members.T).sign()
    shared = (mentions.T @ mentions).toarray()
    sizes, is_listed = shared.diagonal().copy(), members @ terms.is_listed() > 0
    order = np.argsort(sizes, kind="stable")
    for rank, small in enumerate(order[:-1].tolist()):
        if small >= fixed and sizes[small] and not is_listed[small]:
            large = order[rank + 1 + shared[small, order[rank + 1 :]].argmax()]
            if shared[small, large] >= _CONTAINED * sizes[small]:
                groups[large], groups[small] = np.append(groups[large], groups[small]), groups[small][:0]
    return groups
