"""Kernels that shortlist the stories most like a document or a story, and measure the evidence for each."""

from math import log, log1p, sqrt
from typing import Any, NamedTuple

import numpy as np

from crosscurrent.models.stories.hyperparameters import HIDDEN, LAGS, MAX_QUIET_DAYS, MEMBERS, SHORTLIST
from crosscurrent.models.stories.jit import int64, part, small_part
from crosscurrent.models.stories.tables import NONE, OPEN, PAIR, PREFIX, WORD, Tables

MAX_QUERY_TERMS = 1_024
SOON = 0.02  # days: gaps shorter than this are all alike
_ONES, _LOW_BITS = np.uint64(0x0101010101010101), np.uint64(0x7F7F7F7F7F7F7F7F)
MIN_MERIT_SHARE = 0.35  # of the best candidate's, below which a story is not weighed
QUERY_TERM = np.dtype([("term", "i4"), ("share", "f4"), ("weight", "f4")], align=True)

# Sums over the terms that the query shares with a candidate...
COSINE, PAIR_COSINE, PREFIX_COSINE, NAME_COSINE, STRONGEST_WORD, COVERED, NAMES_COVERED = range(7)
COMMONLY_COVERED, CONCENTRATED, CORE_COVERED, LIFT, SHARED_WORDS, SHARED_RARITY, RAREST_SHARED = range(7, 14)
# ...what each is like...
SIZE, QUERY_SIZE, COHESION, QUERY_COHESION, LENGTH, QUERY_LENGTH, QUERY_NAMES, QUERY_RARITY = range(14, 22)
# ...when and by whom they were written...
NEAREST_GAP, MEAN_GAP, SPREAD, QUERY_SPREAD, STREAM_SHARE, DOCUMENTS_BETWEEN, SAME_SOURCE, OVERLAP = range(22, 30)
# ...the other candidates, the kind of stream...
RIVAL_COSINE, RIVAL_SIZE, HINDSIGHT, USUAL_COSINE, USUAL_GAP, EXPERIENCE, LOG_COSINE = range(30, 37)
# ...and embeddings.
VECTOR_COSINE, VECTOR_MEAN, VECTOR_COHESION, QUERY_VECTOR_COHESION, RIVAL_VECTOR_COSINE = range(37, 42)
EVIDENCE = 42
FULL_HINDSIGHT = log(LAGS[-1] + 30)


class Workspace(NamedTuple):
    query: np.ndarray  # QUERY_TERM
    dots: np.ndarray  # float32, by story; zero between searches
    touched: np.ndarray  # int32: the stories whose dots are not zero
    ranks: np.ndarray  # int8, by story: its place in the shortlist, and NONE between searches
    shortlist: np.ndarray  # int64
    merits: np.ndarray  # of the stories in the shortlist
    evidence: np.ndarray  # float32 [SHORTLIST + 1, EVIDENCE]
    odds: np.ndarray
    hidden: np.ndarray  # float32: a network's hidden layer


def workspace(stories: int) -> Workspace:
    return Workspace(
        np.zeros(MAX_QUERY_TERMS, QUERY_TERM),
        np.zeros(stories, np.float32),
        np.zeros(stories, np.int32),
        np.full(stories, NONE, np.int8),
        np.zeros(SHORTLIST + 1, np.int64),
        np.zeros(SHORTLIST + 1),
        np.zeros((SHORTLIST + 1, EVIDENCE), np.float32),
        np.zeros(SHORTLIST + 1),
        np.zeros(HIDDEN, np.float32),
    )


@small_part
def name_share(term: Any) -> float:
    """How surely a word is a name. Headlines in title case give no evidence either way."""
    return float((term.capitals + 0.3) / (term.capitals + term.lower_case + 1))


@small_part
def rarity(term: Any, totals: Any, story_rarity: float) -> float:
    """Inverse frequency. Counted in documents alone, the words of a big story would seem to say little."""
    in_stories = log((totals.live_stories + 100) / (term.stories + 1))
    in_documents = log((totals.documents + 100) / (term.documents + 0.5))
    return max(story_rarity * in_stories + (1 - story_rarity) * in_documents, 0.1)


@small_part
def mean_time(story: Any) -> float:
    return float(story.time_sum / story.size)


@small_part
def spread(story: Any) -> float:
    return sqrt(max(story.time_square_sum / story.size - mean_time(story) ** 2, 0.0))


@small_part
def cohesion(square: float | np.float32, size: int) -> float:
    """The mean cosine between two of `size` unit vectors, from the squared length of their sum."""
    return min(max(float(square - size) / (size * (size - 1.0)), 0.0), 1.0) if size > 1 else 0.0


@part
def insert_ranked(items: np.ndarray, merits: np.ndarray, count: int, limit: int, item: int, merit: float) -> int:
    """Keep the `limit` best items, the best first. Returns how many there are now."""
    if count == limit and merit <= merits[count - 1]:
        return count
    place = min(count, limit - 1)
    while place and merits[place - 1] < merit:
        items[place], merits[place] = items[place - 1], merits[place - 1]
        place -= 1
    items[place], merits[place] = item, merit
    return min(count + 1, limit)


@part
def gather_dots(tables: Tables, work: Workspace, terms: int) -> int:
    """The query's dot product with every story that shares a term with it. Returns how many do."""
    touched = 0
    for i in range(terms):
        term, weight = tables.terms[work.query[i].term], work.query[i].weight
        for place in range(term.start, term.start + term.length):
            posting = tables.postings[np.uint32(place)]  # an unsigned index needs no test for wrapping round
            story = np.uint32(posting.story)
            work.touched[np.uint32(touched)] = story
            touched += work.dots[story] == 0
            work.dots[story] += weight * posting.weight + np.float32(1e-9)
    return touched


@small_part
def _is_candidate(query: Any, story: Any) -> bool:
    if story.status != OPEN or story.size == 0 or story.id == query.id:
        return False
    return abs(mean_time(query) - mean_time(story)) <= MAX_QUIET_DAYS + 2 * (spread(story) + spread(query))


@part
def make_shortlist(tables: Tables, work: Workspace, query: Any, touched: int, suggested: int) -> int:
    """By cosine, with a preference for the recent and the large, and then `suggested`. Returns its length."""
    count, time, scale = int64(0), mean_time(query), 4 * np.exp(tables.totals[0].usual_log_gap)
    for i in range(touched):
        row = int64(work.touched[i])
        story, dot = tables.stories[row], work.dots[row]
        work.dots[row] = 0
        # Most fail on the dot product alone, which spares a fetch of the story from memory.
        least = max(MIN_MERIT_SHARE * work.merits[0], work.merits[count - 1] * (count == SHORTLIST)) if count else 0.0
        if dot <= least or dot <= least * sqrt(max(story.square, 1.0)):
            continue
        if _is_candidate(query, story):
            gap = max(abs(time - mean_time(story)) - 2 * spread(story), 0.0)
            merit = dot / sqrt(max(story.square, 1.0)) * (0.4 + 0.6 * scale / (scale + gap)) * (1 - 0.3 / story.size)
            count = insert_ranked(work.shortlist, work.merits, count, int64(SHORTLIST), row, merit)
    while count and work.merits[count - 1] < MIN_MERIT_SHARE * work.merits[0]:
        count -= 1
    for rank in range(count):
        if work.shortlist[rank] == suggested:
            return count
    if suggested != NONE and _is_candidate(query, tables.stories[suggested]):
        work.shortlist[count] = suggested
        count += 1
    return count


@part
def _compare_terms(tables: Tables, work: Workspace, terms: int, count: int, story_rarity: float) -> None:
    totals, evidence = tables.totals[0], work.evidence
    names = words = word_mass = rarities = 1e-6
    for i in range(terms):
        term, share, weight = tables.terms[work.query[i].term], work.query[i].share, work.query[i].weight
        mass, name, rare = weight * weight, name_share(term), 0.0
        if term.kind == WORD:
            rare = rarity(term, totals, story_rarity)
            names, words, word_mass = names + mass * name, words + share, word_mass + mass
            rarities += share * rare
        for place in range(term.start, term.start + term.length):
            posting = tables.postings[np.uint32(place)]
            rank = work.ranks[np.uint32(posting.story)]
            if rank == NONE or posting.count == 0:
                continue
            story = tables.stories[posting.story]
            centred = posting.weight / sqrt(max(story.square, 1.0))
            product, common = weight * centred, min(posting.count / story.size, 1.0)
            evidence[rank, COSINE] += product
            evidence[rank, CORE_COVERED] += centred * centred * sqrt(share)
            if term.kind == PAIR:
                evidence[rank, PAIR_COSINE] += product
            elif term.kind == PREFIX:
                evidence[rank, PREFIX_COSINE] += product
            else:
                both = sqrt(share * common)
                evidence[rank, NAME_COSINE] += product * name
                evidence[rank, STRONGEST_WORD] = max(evidence[rank, STRONGEST_WORD], product)
                evidence[rank, COVERED] += mass
                evidence[rank, NAMES_COVERED] += mass * name
                evidence[rank, COMMONLY_COVERED] += mass * common
                evidence[rank, CONCENTRATED] += mass * min(posting.count / term.documents, 1.0)
                evidence[rank, LIFT] += share * log1p(common * (totals.documents + 100) / term.documents)
                evidence[rank, SHARED_WORDS] += share
                evidence[rank, SHARED_RARITY] += both * rare
                evidence[rank, RAREST_SHARED] = max(evidence[rank, RAREST_SHARED], both * rare / 6)
    for rank in range(count):
        evidence[rank, COVERED] /= word_mass
        evidence[rank, NAMES_COVERED] /= names
        evidence[rank, COMMONLY_COVERED] /= word_mass
        evidence[rank, CONCENTRATED] /= word_mass
        evidence[rank, LIFT] /= words
        evidence[rank, SHARED_WORDS] = log1p(evidence[rank, SHARED_WORDS])
        evidence[rank, SHARED_RARITY] = log1p(evidence[rank, SHARED_RARITY])
        evidence[rank, QUERY_NAMES], evidence[rank, QUERY_RARITY] = names / word_mass, rarities / words


@small_part
def _equal_bytes(first: np.uint64, second: np.uint64) -> int:
    different = first ^ second
    flags = ~((different & _LOW_BITS) + _LOW_BITS | different | _LOW_BITS) >> np.uint64(7)  # 1 in each byte that is 0
    return int(int64(flags * _ONES >> np.uint64(56)))


@part
def _compare_members(members: np.ndarray, query: int, story: int, evidence: np.ndarray) -> None:
    gap, between, same_source, pairs, overlap = MAX_QUIET_DAYS, 10_000, 0, 0, 0
    for i in range(MEMBERS):
        ours = members[query, i]
        for j in range(MEMBERS if ours.position != NONE else 0):
            theirs = members[story, j]
            if theirs.position != NONE:
                gap, between = (
                    min(gap, abs(ours.time - theirs.time)),
                    min(between, abs(ours.position - theirs.position)),
                )
                same_source, pairs = same_source + (ours.source == theirs.source), pairs + 1
                equal = _equal_bytes(ours.sketch, theirs.sketch) + _equal_bytes(
                    ours.second_sketch, theirs.second_sketch
                )
                overlap = max(overlap, equal)
    evidence[NEAREST_GAP], evidence[DOCUMENTS_BETWEEN] = log(SOON + gap), log(5.0 + between)
    evidence[SAME_SOURCE], evidence[OVERLAP] = same_source / max(pairs, 1), overlap / 16


@part
def _compare_vectors(tables: Tables, query: int, story: int, evidence: np.ndarray) -> None:
    dot = ours = theirs = np.float32(0)
    for i in range(tables.centroids.shape[1]):
        a, b = tables.centroids[query, i], tables.centroids[story, i]
        dot, ours, theirs = dot + a * b, ours + a * a, theirs + b * b
    if min(ours, theirs) > 0.5:
        query_size, size = tables.stories[query].size, tables.stories[story].size
        evidence[VECTOR_COSINE], evidence[VECTOR_MEAN] = dot / sqrt(ours * theirs), dot / query_size / size
        evidence[VECTOR_COHESION], evidence[QUERY_VECTOR_COHESION] = cohesion(theirs, size), cohesion(ours, query_size)


@part
def _describe(query: Any, story: Any, totals: Any, evidence: np.ndarray) -> None:
    """Sizes and times are capped at what the link model has seen."""
    evidence[SIZE], evidence[QUERY_SIZE] = log(min(story.size, 1_000)), log(min(query.size, 1_000))
    evidence[COHESION] = log(0.003 + cohesion(story.square, story.size)) if story.size > 1 else -1.0
    evidence[QUERY_COHESION] = log(0.003 + cohesion(query.square, query.size)) if query.size > 1 else -1.0
    evidence[LOG_COSINE] = log(0.02 + evidence[COSINE])
    evidence[LENGTH], evidence[QUERY_LENGTH] = log1p(story.words / story.size), log1p(query.words / query.size)
    evidence[MEAN_GAP] = log(SOON + abs(mean_time(query) - mean_time(story)))
    evidence[SPREAD], evidence[QUERY_SPREAD] = log(SOON + spread(story)), log(SOON + spread(query))
    span = max(query.last_position, story.last_position) - min(query.first_position, story.first_position)
    evidence[STREAM_SHARE] = log(max((story.size + query.size - 1) / (span + 30), 1e-4))
    evidence[HINDSIGHT] = min(log(totals.read - query.last_position + 30.0), FULL_HINDSIGHT)
    evidence[USUAL_COSINE] = log(min(totals.usual_cosine, 0.1) + 0.003)
    evidence[USUAL_GAP] = min(max(totals.usual_log_gap, -2.5), 2.5)
    evidence[EXPERIENCE] = log(min(totals.read, 4_000) + 100.0)


@part
def weigh_evidence(tables: Tables, work: Workspace, query: int, terms: int, count: int, story_rarity: float) -> None:
    """Fill in `work.evidence` for each story of the shortlist."""
    evidence = work.evidence
    for rank in range(count):
        work.ranks[work.shortlist[rank]] = rank
        for column in range(EVIDENCE):
            evidence[rank, column] = 0
    _compare_terms(tables, work, terms, count, story_rarity)
    for rank in range(count):
        story = work.shortlist[rank]
        work.ranks[story] = NONE
        _describe(tables.stories[query], tables.stories[story], tables.totals[0], evidence[rank])
        _compare_members(tables.members, query, story, evidence[rank])
        _compare_vectors(tables, query, story, evidence[rank])
    for rank in range(count):
        for rival in range(count):
            if rival != rank and evidence[rival, COSINE] > evidence[rank, RIVAL_COSINE]:
                evidence[rank, RIVAL_COSINE], evidence[rank, RIVAL_SIZE] = (
                    evidence[rival, COSINE],
                    evidence[rival, SIZE],
                )
            if rival != rank and evidence[rival, VECTOR_COSINE] > evidence[rank, RIVAL_VECTOR_COSINE]:
                evidence[rank, RIVAL_VECTOR_COSINE] = evidence[rival, VECTOR_COSINE]
