"""Grouping topics into themes.

A good set of themes says much about the words and takes little to state: it has the most information / entropy^THRIFT.
Each language is grouped alone, and only embeddings join themes of different languages.
"""

from dataclasses import replace

import numpy as np

from crosscurrent.models.lift import meaning, tree
from crosscurrent.models.lift.prior import POPULARITY, Prior
from crosscurrent.models.lift.usage import Language, languages, membership, unit

THRIFT = 0.78
LOYALTY = 0.01  # the gain in merit for which the last themes are given up
PIECES = 32  # clusters of like topics, from which themes are put together; so also the most themes in a language
PILLARS = 300  # the largest topics decide the themes, and the others follow...
LEAST_SHARE = 0.002  # ...as do those with less than this share of the documents
SAME_THEME = 0.4  # the cosine of their vectors from which themes of different languages are one


class Grouping:
    """One language's topics, ready to be grouped."""

    def __init__(self, language: Language, wanted: int | None) -> None:
        self.language, self.wanted = language, wanted
        usage, self.all_directions, self.smoothing = language.measure()
        documents = language.documents
        count = max(min(PILLARS, int((documents >= LEAST_SHARE * documents.sum()).sum())), wanted or 1)
        self.pillars = np.argsort(-documents, kind="stable")[:count]
        self.usage, self.directions = usage.take(self.pillars), self.all_directions[self.pillars]
        self.weights = language.weights[self.pillars]

    def best(self, last: np.ndarray) -> np.ndarray:
        """Each topic's group, numbered from 0. The last groups stay unless a fresh start is clearly better."""
        groups = self._grow(np.zeros(len(self.pillars), np.int64), loyalty=0.0)
        if (last >= 0).any():
            mended = self._grow(_follow(last, self.all_directions, self.language.weights)[self.pillars], LOYALTY)
            if self._merit(mended) + LOYALTY * abs(self._merit(mended)) >= self._merit(groups):
                groups = mended
        everyone = np.full(len(last), -1)
        everyone[self.pillars] = groups
        return _follow(everyone, self.all_directions, self.language.weights)

    def _grow(self, families: np.ndarray, loyalty: float) -> np.ndarray:
        """Break the families into pieces of like topics, and join those again for as long as it pays."""
        family_count = len(np.unique(families))
        pairs, _ = tree.by_similarity(self.directions, self.weights, families)
        pieces = tree.cut(pairs, max(PIECES, self.wanted or 0))
        piece_families = families[np.unique(pieces, return_index=True)[1]]
        if self.wanted and self.wanted >= len(piece_families):
            return pieces
        pairs, levels = tree.by_information(self.usage.grouped(pieces), self.smoothing, piece_families)
        merits = self._merit_of(*levels[::-1].T)
        if family_count <= len(merits):
            merits[family_count - 1] *= 1 + loyalty / 4
        return self._settle(tree.cut(pairs, self.wanted or int(merits.argmax()) + 1)[pieces])

    def _settle(self, groups: np.ndarray) -> np.ndarray:
        """Move each topic to the group that it is most like. No group is emptied."""
        affinities = self.directions @ self.directions.T * self.weights
        np.fill_diagonal(affinities, 0)
        sizes = np.bincount(groups)
        for _ in range(3):
            for topic in np.flatnonzero((affinities @ membership(groups).T).argmax(axis=1) != groups):
                if sizes[groups[topic]] > 1:
                    groups[topic] = np.bincount(groups, affinities[topic]).argmax()
                    sizes = np.bincount(groups)
        return groups

    def _merit(self, groups: np.ndarray) -> float:
        usage = self.usage.grouped(groups)
        return float(self._merit_of(usage.information(self.smoothing).sum(), np.array(tree.entropy(usage.documents))))

    def _merit_of(self, information: np.ndarray, entropy: np.ndarray) -> np.ndarray:
        """A single theme says nothing, and has merit 0."""
        documents = self.usage.documents.sum()
        return np.where(entropy > 1e-3, information / documents / (np.abs(entropy) / documents + 0.01) ** THRIFT, 0)


def regroup(prior: Prior, wanted: int | None) -> Prior:
    """Rebuild the themes, as many as are wanted or as the topics call for."""
    groups, spoken = np.full(prior.topic_count, -1), languages(prior)
    for language, share in zip(spoken, _shares(spoken, wanted), strict=True):
        groups[language.columns] = groups.max() + 1 + Grouping(language, share).best(prior.groups[language.columns])
    if prior.dimension and len(spoken) > 1 and not wanted:
        groups = _bridge(prior, groups, *spoken)
    return replace(prior, groups=groups)


def attach(prior: Prior) -> Prior:
    """Put each topic that has no theme into the one that it is most like."""
    groups = prior.groups.copy()
    for language in languages(prior):
        own = groups[language.columns]
        if (own < 0).all():
            groups[language.columns] = groups.max() + 1
        elif (own < 0).any():
            groups[language.columns] = _follow(own, language.measure()[1], language.weights)
    return replace(prior, groups=groups)


def _follow(groups: np.ndarray, directions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    members, groups = membership(groups), groups.copy()
    present = np.flatnonzero(members.any(axis=1))
    centres = unit((members[present] * weights) @ directions)
    groups[groups < 0] = present[(directions[groups < 0] @ centres.T).argmax(axis=1)]
    return groups


def _shares(spoken: list[Language], wanted: int | None) -> list[int | None]:
    """Deal out the wanted themes by the languages' weights, with at least one for each."""
    if wanted is None:
        return [None] * len(spoken)
    shares = [1] * len(spoken)
    for _ in range(min(wanted, sum(len(language.columns) for language in spoken)) - len(spoken)):
        claims = [
            each.weights.sum() / share * (share < len(each.columns)) for each, share in zip(spoken, shares, strict=True)
        ]
        shares[int(np.argmax(claims))] += 1
    return [*shares]


def _bridge(prior: Prior, groups: np.ndarray, first: Language, second: Language) -> np.ndarray:
    """Join themes of two languages that are each other's nearest, and near enough."""
    members = membership(groups)
    directions = meaning.directions(members @ meaning.topic_sums(prior), members @ prior.size(POPULARITY))
    firsts, seconds = np.unique(groups[first.columns]), np.unique(groups[second.columns])
    cosines = directions[firsts] @ directions[seconds].T
    for row, column in enumerate(cosines.argmax(axis=1)):
        if cosines[row, column] > SAME_THEME and cosines[:, column].argmax() == row:
            groups[groups == seconds[column]] = firsts[row]
    return groups
