"""Grouping topics into themes.

A good set of themes says much about the words and takes little to state: it has the most information / cost^THRIFT.
Each language is grouped alone, and only embeddings join themes of different languages.
"""

from dataclasses import replace

import numpy as np

from crosscurrent.models.lift import meaning, tree
from crosscurrent.models.lift.prior import POPULARITY, Prior
from crosscurrent.models.lift.usage import Language, languages, membership, unit

THRIFT = 0.7
PIECE_THRIFT = 0.5  # the same, for the finest grouping that is considered
HIGHEST_PRICE = 2.1  # nats of information for which a nat of cost is always paid
KINDRED = 0.06  # the mean cosine from which two groups are always joined...
KINDRED_WITH_VECTORS = 0.13  # ...which is higher for all topics with embeddings, and lower below...
AMPLE_DOCUMENTS = 3_000  # ...this many documents, whose few topics would otherwise each be a theme
LOYALTY = 0.01  # the gain, as a share of the information, for which the last themes are given up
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
        directions = self.all_directions[self.pillars]
        self.usage, self.cosines = usage.take(self.pillars), directions @ directions.T
        self.weights = language.weights[self.pillars]

    def best(self, last: np.ndarray) -> np.ndarray:
        """Each topic's group, numbered from 0. The last groups stay unless others are clearly better."""
        candidates = self._candidates(np.zeros(len(self.pillars), np.int64))
        levels = self._levels(candidates)
        price = min(THRIFT * _ratio(levels, THRIFT), HIGHEST_PRICE)
        loyalties = [0.0] * len(candidates)
        if (last >= 0).any():
            families = _follow(last, self.all_directions, self.language.weights)[self.pillars]
            families = np.unique(families, return_inverse=True)[1]
            mended = self._candidates(families)
            loyalties += [LOYALTY * (1 + (groups.max() == families.max()) / 2) for groups in mended]
            candidates, levels = candidates + mended, np.vstack([levels, self._levels(mended)])
        merits = levels[:, 0] + np.abs(levels[:, 0]) * loyalties - price * levels[:, 1]
        everyone = np.full(len(last), -1)
        everyone[self.pillars] = candidates[int(merits.argmax())]
        return _follow(everyone, self.all_directions, self.language.weights)

    def _candidates(self, families: np.ndarray) -> list[np.ndarray]:
        """Break the families into pieces of like topics, and join those again, within families first.

        Pieces that say nearly the same are joined by what is lost. Beyond that, likeness is the better guide: the
        cheapest joins would heap small, unrelated subjects together.
        """
        groups = tree.cut(tree.by_similarity(self.cosines, self.weights, families)[0], max(PIECES, self.wanted or 0))
        if groups.max() >= (self.wanted or 0):
            pairs, levels = tree.by_information(self.usage.grouped(groups), self.smoothing, _of(groups, families))
            count = len(levels) - int(_merits(levels, PIECE_THRIFT).argmax())
            groups = tree.cut(pairs, max(count, families.max() + 1, self.wanted or 0))[groups]
        members = membership(groups) * self.weights
        weights = members.sum(axis=1)
        cosines = members @ self.cosines @ members.T / weights / weights[:, None]
        pairs, heights = tree.by_similarity(cosines, weights, _of(groups, families))
        kindred = KINDRED_WITH_VECTORS if self.usage.vectors.size else KINDRED
        kindred *= min(self.usage.documents.sum() / AMPLE_DOCUMENTS, 1) ** 0.5
        most = len(weights) - int(np.cumprod(heights > kindred).sum())
        counts = [self.wanted] if self.wanted else range(1, most + 1)
        return [tree.settle(self.cosines, self.weights, tree.cut(pairs, count)[groups]) for count in counts]

    def _levels(self, candidates: list[np.ndarray]) -> np.ndarray:
        """Each one's information and cost."""
        usages = map(self.usage.grouped, candidates)
        return np.array([(each.information(self.smoothing).sum(), _cost(each.documents)) for each in usages])


def _cost(documents: np.ndarray) -> float:
    """Rényi's entropy of order 1/2. Shannon's would make it too cheap to heap unrelated subjects together."""
    total = documents.sum(dtype=float)
    return float(2 * total * np.log(np.sqrt(documents / total).sum()))


def _merits(levels: np.ndarray, thrift: float) -> np.ndarray:
    """A single theme says nothing, and has merit 0."""
    information, cost = levels.T
    return np.where(cost > 1e-3, information / np.maximum(cost, 1e-3) ** thrift, 0)


def _ratio(levels: np.ndarray, thrift: float) -> float:
    """Information to cost, at the level of most merit."""
    information, cost = levels[_merits(levels, thrift).argmax()]
    return information / cost if cost > 1e-3 else np.inf


def _of(groups: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Each group's family."""
    return families[np.unique(groups, return_index=True)[1]]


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
            groups[language.columns[own < 0]] = _nearest_groups(language, own)
    return replace(prior, groups=groups)


def _nearest_groups(language: Language, groups: np.ndarray) -> np.ndarray:
    """For the topics that have none. This runs in every step, so each group is measured whole, as one row."""
    rows, is_loose = np.empty_like(groups), groups < 0
    distinct, rows[~is_loose] = np.unique(groups[~is_loose], return_inverse=True)
    rows[is_loose] = len(distinct) + np.arange(is_loose.sum())
    directions = language.measure(rows)[1]
    return distinct[(directions[len(distinct) :] @ directions[: len(distinct)].T).argmax(axis=1)]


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
