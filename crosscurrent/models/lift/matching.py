"""Which topics are one and the same."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crosscurrent.models.jit import compiled, kernel
from crosscurrent.models.lift import embeddings
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.hyperparameters import Hyperparameters
from crosscurrent.models.lift.prior import MASS, POPULARITY, PROVISIONAL, LiftPrior
from crosscurrent.models.lift.profiles import Profiles
from crosscurrent.models.simd import LANES, above, first_lane, load


class SimilarPairs(NamedTuple):
    firsts: np.ndarray
    seconds: np.ndarray  # always after their firsts
    similarities: np.ndarray

    def take(self, pairs: np.ndarray) -> "SimilarPairs":
        return SimilarPairs(self.firsts[pairs], self.seconds[pairs], self.similarities[pairs])

    def best_first(self) -> "SimilarPairs":
        return self.take(np.argsort(-self.similarities, kind="stable"))


def similar_pairs(profiles: Profiles, least: float, first_rows: int | None = None) -> SimilarPairs:
    """The pairs of rows whose cosine passes `least`, perhaps only those that hold one of the first rows."""
    # No word far outweighs a row's second, or all the topics of a feed that follows one search word would be alike.
    seconds = np.sort(profiles.scores, axis=1)[:, -2:-1]
    scores = np.where(seconds > 0, np.minimum(profiles.scores, hp.MAX_LEAD * seconds), profiles.scores)
    scores /= np.sqrt(np.square(scores).sum(axis=1, keepdims=True) + np.float32(1e-12))
    order = np.argsort(profiles.words.ravel())
    row_count = len(scores) if first_rows is None else first_rows
    return SimilarPairs(*_cosines(profiles.words.ravel(), scores.ravel(), order, scores.shape[1], row_count, least))


def match(params: Hyperparameters, prior: LiftPrior, profiles: Profiles) -> np.ndarray:
    """Each topic's label once the alike are merged. A held topic keeps its label, and otherwise the oldest does."""
    languages, is_held = prior.topic_languages(), prior.is_held
    pairs = (
        _with_vectors(params, prior, profiles) if prior.dimension else similar_pairs(profiles, params.min_merge_cosine)
    )
    allowed = (languages[pairs.firsts] == languages[pairs.seconds]) | bool(prior.dimension)
    if not params.own.sharing and prior.subcorpora:
        homes = prior.sizes[POPULARITY].argmax(axis=0)
        allowed &= homes[pairs.firsts] == homes[pairs.seconds]
    allowed &= _suit_guidance(params, prior, languages, pairs)
    leaders = _join(pairs.take(allowed).best_first(), prior.size(POPULARITY), is_held, prior.labels < PROVISIONAL)
    heirs = np.full(prior.topic_count, prior.topic_count)
    np.minimum.at(heirs, leaders, np.arange(prior.topic_count))
    heirs[is_held] = np.flatnonzero(is_held)
    return prior.labels[heirs[leaders]]


def _suit_guidance(params: Hyperparameters, prior: LiftPrior, languages: np.ndarray, pairs: SimilarPairs) -> np.ndarray:
    """A topic that a person made takes documents only one by one."""
    is_apart = np.isin(prior.labels, np.append(prior.steering.made, prior.steering.withdrawn))
    allowed = ~is_apart[pairs.firsts] & ~is_apart[pairs.seconds]
    for column, suits in _suitable_topics(params, prior, languages):
        allowed &= ((pairs.firsts != column) | suits[pairs.seconds]) & ((pairs.seconds != column) | suits[pairs.firsts])
    return allowed


def _suitable_topics(
    params: Hyperparameters, prior: LiftPrior, languages: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """A seed takes only topics that use its words, and no topic takes one that is like its counter-examples."""
    documents = prior.size(POPULARITY)
    for column in np.flatnonzero(prior.seeds >= 0).tolist():
        phrases = params.seed_phrases[prior.seeds[column]]
        uses = sum(np.min([_uses(prior, word, np.ones(1)) for word in phrase[:, None]], axis=0) for phrase in phrases)
        yield column, (uses >= hp.MIN_SEEDED_SHARE * documents) | (languages != languages[column])
    for lesson in prior.steering.lessons:
        if not lesson.belong:
            likeness = _uses(prior, lesson.words, lesson.weights) - lesson.baseline * prior.size(MASS)
            yield int(np.searchsorted(prior.labels, lesson.topic)), likeness < hp.MIN_LIKENESS * documents


def _uses(prior: LiftPrior, words: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each topic's weighted count of these words."""
    counts = prior.counts
    places, entries = counts.entries_of(words)
    return np.bincount(counts.topics[entries], counts.weights[entries] * weights[places], prior.topic_count)


def _with_vectors(params: Hyperparameters, prior: LiftPrior, profiles: Profiles) -> SimilarPairs:
    """Between languages, the vectors decide alone."""
    directions = embeddings.directions(embeddings.topic_sums(prior), prior.size(POPULARITY))
    by_vectors = np.triu(directions @ directions.T, 1) - hp.MIN_MERGE_VECTOR_COSINE
    by_words = np.full_like(by_vectors, -params.min_merge_cosine)
    firsts, seconds, cosines = similar_pairs(profiles, 0.0)
    by_words[firsts, seconds] += cosines
    languages = prior.topic_languages()
    margins = np.where(
        languages[:, None] == languages, by_words + hp.MERGE_VECTOR_SHARE * (by_vectors - by_words), by_vectors
    )
    firsts, seconds = np.nonzero(margins > 0)
    return SimilarPairs(firsts, seconds, margins[firsts, seconds])


@kernel
def _cosines(
    words: np.ndarray, scores: np.ndarray, order: np.ndarray, width: int, row_count: int, least: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`order` brings the places that hold each word together, so that only rows with a word in common meet."""
    starts, ends = np.empty_like(order), np.empty_like(order)
    start = 0
    for end in range(1, len(order) + 1):
        if end == len(order) or words[order[end]] != words[order[start]]:
            for position in range(start, end):
                starts[order[position]], ends[order[position]] = start, end
            start = end
    rows, ordered_scores = (order // width).astype(np.uint32), scores[order]
    sums = np.zeros(len(order) // width + LANES, np.float32)
    firsts, seconds, cosines = [0][:0], [0][:0], [0.0][:0]
    for row in range(row_count):
        for place in range(row * width, (row + 1) * width):
            if scores[place] > 0:
                for position in range(np.uint64(starts[place]), np.uint64(ends[place])):
                    sums[rows[position]] += scores[place] * ordered_scores[position]
        for start in range(row + 1, len(order) // width, LANES):
            passing = above(load(sums, start), least)
            while passing:
                other, passing = start + first_lane(passing), passing & (passing - 1)
                firsts.append(row)
                seconds.append(other)
                cosines.append(sums[other])
        sums[:] = 0
    return np.array(firsts), np.array(seconds), np.array(cosines)


@compiled()
def _join(pairs: SimilarPairs, sizes: np.ndarray, is_held: np.ndarray, has_id: np.ndarray) -> np.ndarray:
    """Each topic's leader: the held topic of its cluster, or else the leader of the larger side at each join.

    Two clusters join only if their leaders are a pair, so that no chain of likenesses joins unlike ends. A held
    topic that has an id swallows no other: it takes only the newborn that have found no better match.
    """
    leaders, sizes, has_id = np.arange(len(sizes)), sizes.copy(), has_id.copy()
    alike = set(pairs.firsts * len(sizes) + pairs.seconds)
    for pair in range(len(pairs.firsts)):
        first, second = pairs.firsts[pair], pairs.seconds[pair]
        while leaders[first] != first or leaders[second] != second:
            first, second = leaders[first], leaders[second]
        if is_held[second] or (not is_held[first] and sizes[second] > sizes[first]):
            first, second = second, first
        is_barred = is_held[first] and (is_held[second] or (has_id[first] and has_id[second]))
        if min(first, second) * len(sizes) + max(first, second) in alike and not is_barred:
            leaders[second] = first
            sizes[first] += sizes[second]
            has_id[first] |= has_id[second]
    for topic in range(len(leaders)):
        while leaders[leaders[topic]] != leaders[topic]:
            leaders[topic] = leaders[leaders[topic]]
    return leaders
