"""Grouping topics into themes.

A good set of themes says much about the words and takes little to state: it has the most information for a power of
its cost. Each language is grouped alone, and only embeddings join themes of different languages.
"""

from dataclasses import replace

import numpy as np

from crosscurrent.models.lift import embeddings, linkage
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.prior import POPULARITY, LiftPrior
from crosscurrent.models.lift.usage import LanguageTopics, languages, membership, unit


class ThemeSearch:
    """One language's topics, ready to be grouped."""

    def __init__(self, language: LanguageTopics, wanted: int | None) -> None:
        self.language, self.wanted = language, wanted
        usage, self.all_directions, self.smoothing = language.measure()
        documents = language.documents
        count = max(
            min(hp.MAX_ANCHOR_TOPICS, int((documents >= hp.MIN_ANCHOR_SHARE * documents.sum()).sum())), wanted or 1
        )
        self.anchors = np.argsort(-documents, kind="stable")[:count]
        directions = self.all_directions[self.anchors]
        self.usage, self.cosines = usage.take(self.anchors), directions @ directions.T
        self.weights = language.weights[self.anchors]

    def best(self, last: np.ndarray) -> np.ndarray:
        """Return each topic's group, numbered from 0. The last groups stay unless others are clearly better."""
        candidates = self._candidates(np.zeros(len(self.anchors), np.int64))
        levels = self._levels(candidates)
        price = min(hp.COST_EXPONENT * _ratio(levels, hp.COST_EXPONENT), hp.MAX_COST_PRICE)
        bonuses = [0.0] * len(candidates)
        if (last >= 0).any():
            families = _follow(last, self.all_directions, self.language.weights)[self.anchors]
            families = np.unique(families, return_inverse=True)[1]
            mended = self._candidates(families)
            bonuses += [hp.STABILITY_BONUS * (1 + (groups.max() == families.max()) / 2) for groups in mended]
            candidates, levels = candidates + mended, np.vstack([levels, self._levels(mended)])
        merits = levels[:, 0] + np.abs(levels[:, 0]) * bonuses - price * levels[:, 1]
        everyone = np.full(len(last), -1)
        everyone[self.anchors] = candidates[int(merits.argmax())]
        return _follow(everyone, self.all_directions, self.language.weights)

    def _candidates(self, families: np.ndarray) -> list[np.ndarray]:
        """Break the families into pieces of like topics, and join those again, within families first.

        Pieces that say nearly the same are joined by what is lost. Beyond that, likeness is the better guide: the
        cheapest joins would heap small, unrelated subjects together.
        """
        groups = linkage.cut(
            linkage.by_similarity(self.cosines, self.weights, families)[0], max(hp.MAX_PIECES, self.wanted or 0)
        )
        if groups.max() >= (self.wanted or 0):
            pairs, levels = linkage.by_information(self.usage.grouped(groups), self.smoothing, _of(groups, families))
            count = len(levels) - int(_merits(levels, hp.PIECE_COST_EXPONENT).argmax())
            groups = linkage.cut(pairs, max(count, families.max() + 1, self.wanted or 0))[groups]
        members = membership(groups) * self.weights
        weights = members.sum(axis=1)
        cosines = members @ self.cosines @ members.T / weights / weights[:, None]
        pairs, heights = linkage.by_similarity(cosines, weights, _of(groups, families))
        min_cosine, documents = hp.MIN_JOIN_COSINE, hp.JOIN_COSINE_DOCUMENTS
        if self.usage.vectors.size:
            min_cosine, documents = hp.MIN_JOIN_COSINE_WITH_VECTORS, hp.JOIN_COSINE_DOCUMENTS_WITH_VECTORS
        min_cosine *= min(self.usage.documents.sum() / documents, 1) ** 0.5
        most = len(weights) - int(np.cumprod(heights > min_cosine).sum())
        counts = [self.wanted] if self.wanted else range(1, most + 1)
        return [linkage.settle(self.cosines, self.weights, linkage.cut(pairs, count)[groups]) for count in counts]

    def _levels(self, candidates: list[np.ndarray]) -> np.ndarray:
        """Return each candidate grouping's information and cost."""
        usages = map(self.usage.grouped, candidates)
        return np.array([(each.information(self.smoothing).sum(), _cost(each.documents)) for each in usages])


def _cost(documents: np.ndarray) -> float:
    """Return Rényi's entropy of order 1/2. Shannon's would make it too cheap to heap unrelated subjects."""
    total = documents.sum(dtype=float)
    return float(2 * total * np.log(np.sqrt(documents / total).sum()))


def _merits(levels: np.ndarray, exponent: float) -> np.ndarray:
    """Return each level's merit: its information over a power of its cost. A single theme has merit 0."""
    information, cost = levels.T
    return np.where(cost > 1e-3, information / np.maximum(cost, 1e-3) ** exponent, 0)


def _ratio(levels: np.ndarray, exponent: float) -> float:
    """Return the ratio of information to cost, at the level of most merit."""
    information, cost = levels[_merits(levels, exponent).argmax()]
    return information / cost if cost > 1e-3 else np.inf


def _of(groups: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Return each group's family."""
    return families[np.unique(groups, return_index=True)[1]]


def regroup(prior: LiftPrior, wanted: int | None) -> LiftPrior:
    """Rebuild the themes, as many as are wanted or as the topics call for."""
    groups, by_language = np.full(prior.topic_count, -1), languages(prior)
    for language, share in zip(by_language, _shares(by_language, wanted), strict=True):
        groups[language.columns] = groups.max() + 1 + ThemeSearch(language, share).best(prior.groups[language.columns])
    if prior.dimension and len(by_language) > 1 and not wanted:
        groups = _bridge(prior, groups, by_language)
    return replace(prior, groups=groups)


def attach(prior: LiftPrior) -> LiftPrior:
    """Put each topic that has no theme into the one that it is most like."""
    groups = prior.groups.copy()
    for language in languages(prior):
        own = groups[language.columns]
        if (own < 0).all():
            groups[language.columns] = groups.max() + 1
        elif (own < 0).any():
            groups[language.columns[own < 0]] = _nearest_groups(language, own)
    return replace(prior, groups=groups)


def _nearest_groups(language: LanguageTopics, groups: np.ndarray) -> np.ndarray:
    """Return the nearest group for each topic without one. For speed, a group is measured as one row."""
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


def _shares(by_language: list[LanguageTopics], wanted: int | None) -> list[int | None]:
    """Deal out the wanted themes by the languages' weights, with at least one for each."""
    if wanted is None:
        return [None] * len(by_language)
    shares = [1] * len(by_language)
    for _ in range(min(wanted, sum(len(language.columns) for language in by_language)) - len(by_language)):
        claims = [
            each.weights.sum() / share * (share < len(each.columns))
            for each, share in zip(by_language, shares, strict=True)
        ]
        shares[int(np.argmax(claims))] += 1
    return [*shares]


def _bridge(prior: LiftPrior, groups: np.ndarray, by_language: list[LanguageTopics]) -> np.ndarray:
    """Join each language's themes to those so far, where two are each other's nearest and near enough."""
    sums, documents = embeddings.topic_sums(prior), prior.size(POPULARITY)
    done, *others = (each.columns for each in sorted(by_language, key=lambda each: -each.documents.sum()))
    for columns in others:
        members = membership(groups)
        directions = embeddings.directions(members @ sums, members @ documents)
        firsts, seconds = np.unique(groups[done]), np.unique(groups[columns])
        cosines = directions[firsts] @ directions[seconds].T
        for row, column in enumerate(cosines.argmax(axis=1)):
            if cosines[row, column] > hp.MIN_BRIDGE_COSINE and cosines[:, column].argmax() == row:
                groups[groups == seconds[column]] = firsts[row]
        done = np.append(done, columns)
    return groups
