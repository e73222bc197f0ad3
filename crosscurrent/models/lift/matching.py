"""Which topics are one and the same."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crosscurrent.models.jit import kernel
from crosscurrent.models.lift import embeddings
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.hyperparameters import Hyperparameters
from crosscurrent.models.lift.prior import MASS, POPULARITY, PROVISIONAL, LiftPrior
from crosscurrent.models.lift.profiles import Profiles
from crosscurrent.models.simd import LANES, ZERO, above, first_lane, load, store


class SimilarPairs(NamedTuple):
    firsts: np.ndarray
    seconds: np.ndarray  # always after their firsts
    similarities: np.ndarray

    def take(self, pairs: np.ndarray) -> "SimilarPairs":
        return SimilarPairs(self.firsts[pairs], self.seconds[pairs], self.similarities[pairs])

    def best_first(self) -> "SimilarPairs":
        return self.take(np.argsort(-self.similarities, kind="stable"))


def similar_pairs(profiles: Profiles, least: float, is_wanted: np.ndarray) -> SimilarPairs:
    """Return the pairs of rows whose cosine passes `least`, and that hold a wanted row."""
    # No word far outweighs a row's second, or all the topics of a feed that follows one search word would be alike.
    seconds = np.sort(profiles.scores, axis=1)[:, -2:-1]
    scores = np.where(seconds > 0, np.minimum(profiles.scores, hp.MAX_LEAD * seconds), profiles.scores)
    scores /= np.sqrt(np.square(scores).sum(axis=1, keepdims=True) + np.float32(1e-12))
    order = np.argsort(~is_wanted, kind="stable")
    firsts, seconds, cosines = _cosines(profiles.words[order], scores[order], int(is_wanted.sum()), least)
    pairs = SimilarPairs(np.minimum(order[firsts], order[seconds]), np.maximum(order[firsts], order[seconds]), cosines)
    return pairs.take(np.lexsort((pairs.seconds, pairs.firsts)))


def match(params: Hyperparameters, prior: LiftPrior, profiles: Profiles, has_changed: np.ndarray) -> np.ndarray:
    """Return each topic's label once the alike are merged. A held topic keeps its label, and otherwise the oldest does.

    Two topics that have not changed are not compared again.
    """
    if prior.dimension:
        pairs = _with_vectors(params, prior, profiles, has_changed)
    else:
        pairs = similar_pairs(profiles, params.min_merge_cosine, has_changed)
    if not len(pairs.firsts):
        return prior.labels.copy()
    languages, is_held = prior.topic_languages(), prior.is_held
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
    """Mark the pairs that guidance lets merge. A topic that a person made takes documents only one by one."""
    is_apart = np.isin(prior.labels, np.append(prior.steering.made, prior.steering.withdrawn))
    allowed = ~is_apart[pairs.firsts] & ~is_apart[pairs.seconds]
    for column, suits in _suitable_topics(params, prior, languages):
        allowed &= ((pairs.firsts != column) | suits[pairs.seconds]) & ((pairs.seconds != column) | suits[pairs.firsts])
    return allowed


def _suitable_topics(
    params: Hyperparameters, prior: LiftPrior, languages: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each guided topic's column, with the topics that it may take.

    A seed takes only topics that use its words, and no topic takes one that is like its counter-examples.
    """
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
    """Return each topic's weighted count of these words."""
    counts = prior.counts
    places, entries = counts.entries_of(words)
    return np.bincount(counts.topics[entries], counts.weights[entries] * weights[places], prior.topic_count)


def _with_vectors(params: Hyperparameters, prior: LiftPrior, profiles: Profiles, is_wanted: np.ndarray) -> SimilarPairs:
    """Find similar pairs by vectors and words together. Between languages, the vectors decide alone."""
    directions, rows = (
        embeddings.directions(embeddings.topic_sums(prior), prior.size(POPULARITY)),
        is_wanted.nonzero()[0],
    )
    by_vectors = directions[rows] @ directions.T - hp.MIN_MERGE_VECTOR_COSINE
    by_words = np.full_like(by_vectors, -params.min_merge_cosine)
    firsts, seconds, cosines = similar_pairs(profiles, 0.0, is_wanted)
    owners, others = np.where(is_wanted[firsts], (firsts, seconds), (seconds, firsts))
    by_words[np.searchsorted(rows, owners), others] += cosines
    languages = np.unique(prior.topic_languages(), return_inverse=True)[1]
    mixed = by_words + hp.MERGE_VECTOR_SHARE * (by_vectors - by_words)
    margins = np.where(languages[rows, None] == languages, mixed, by_vectors)
    places, others = np.nonzero((margins > 0) & ((np.arange(prior.topic_count) > rows[:, None]) | ~is_wanted))
    return SimilarPairs(np.minimum(rows[places], others), np.maximum(rows[places], others), margins[places, others])


@kernel
def _cosines(
    words: np.ndarray, scores: np.ndarray, indexed: int, least: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's cosines with the earlier of the first `indexed` that share a word, by a hash table."""
    width, size = words.shape[1], 64
    while size < 4 * indexed * width:
        size *= 2
    # Each slot heads a chain of places, counted from 1.
    heads, links = np.zeros(size, np.int32), np.zeros(indexed * width + 1, np.int32)
    flat_words, flat_scores, owners = np.zeros(len(links), np.uint64), np.zeros(len(links), np.float32), links.copy()
    sums, filled = np.zeros(indexed + LANES, np.float32), 0
    firsts, seconds, cosines = [0][:0], [0][:0], [0.0][:0]
    for row in range(len(words)):
        for place in range(width):
            word, score = words[row, place], scores[row, place]
            if score > 0:
                slot = (word >> np.uint64(1)) & np.uint64(size - 1)  # the lowest bit is the word's script
                other = np.uint32(heads[slot])
                while other:
                    sums[np.uint32(owners[other])] += score * flat_scores[other] * (flat_words[other] == word)
                    other = np.uint32(links[other])
                if row < indexed:
                    filled += 1
                    flat_words[filled], flat_scores[filled], owners[filled] = word, score, row
                    links[filled], heads[slot] = heads[slot], filled
        for start in range(0, min(row + 1, indexed), LANES):
            passing = above(load(sums, start), least)
            while passing:
                first, passing = start + first_lane(passing), passing & (passing - 1)
                firsts.append(first)
                seconds.append(row)
                cosines.append(sums[first])
            store(sums, start, load(sums, start) * ZERO)
    return np.array(firsts), np.array(seconds), np.array(cosines)


def _join(pairs: SimilarPairs, sizes: np.ndarray, is_held: np.ndarray, has_id: np.ndarray) -> np.ndarray:
    """Return each topic's leader: the held topic of its cluster, or else the leader of the larger side at each join.

    Two clusters join only if their leaders are a pair, so that no chain of likenesses joins unlike ends. A held
    topic that has an id swallows no other: it takes only the newborn that have found no better match.
    """
    alike = dict.fromkeys(zip(pairs.firsts.tolist(), pairs.seconds.tolist(), strict=True))
    followed: dict[int, int] = {}
    sizes, has_id = sizes.copy(), has_id.copy()
    for first, second in alike:
        while first in followed or second in followed:
            first, second = followed.get(first, first), followed.get(second, second)
        if (min(first, second), max(first, second)) not in alike:
            continue
        if is_held[second] or (not is_held[first] and sizes[second] > sizes[first]):
            first, second = second, first
        if not (is_held[first] and (is_held[second] or (has_id[first] and has_id[second]))):
            followed[second] = first
            sizes[first] += sizes[second]
            has_id[first] |= has_id[second]
    leaders = np.arange(len(sizes))
    for topic, leader in reversed(followed.items()):
        leaders[topic] = leaders[leader]
    return leaders
