"""The search: weigh each new document's terms, and join it by edges to the earlier documents most like it.

Nothing here reads a story, so the graph is the same whatever is decided from it. Each document is weighed, searched for
and noted. `connect` does that for one after another. In a long step, `weigh`, `search` and `note` each take all the
documents, so that the search can be shared out.
"""

from math import exp, log, sqrt
from typing import Any

import numpy as np

from crosscurrent.models.jit import int64, kernel, kernel_part
from crosscurrent.models.simd import prefetch
from crosscurrent.models.stories.terms import LEAD_WORDS, MAX_TERMS, WORD
from crosscurrent.models.stories.window import KEPT_TERMS, NEIGHBOURS, NONE, SKETCH, SLOTS, UNIT, Window, record

KIND_WEIGHTS = (1.0, 0.85, 0.35, 1.0, 0.5)  # word, prefix, pair, character, pair of characters
NAME_WEIGHT, BODY_WEIGHT, ONCE_WEIGHT = 1.4, 0.6, 0.5  # a word with a capital; one after the lead; one never seen again
FOOTER_WEIGHT, FOOTER_CHANCE = 0.05, 0.01  # after the lead, a term whose run in one source is less likely than this
NOVEL_SHARE = 0.8  # of rarity. Counted in documents alone, the words of a big story would seem to say little
POSTINGS_READ, MOST_POSTINGS_READ = 200, 64  # of a term, the latest: for each unit of its weight, and at most
SOON = 0.02  # days: shorter gaps are all alike
PACES, DISTANT_WEIGHT = 2.0, 0.2  # an edge fades over so many of the stream's usual gaps, to this share of its cosine
MAX_GAP = 90.0  # days: a longer edge can relate two stories, but not join them
CLOSE, COPY = 0.25, 0.9  # cosines: a match that tells the stream's habits; a copy
SAME_STORY = 0.17  # the weight of an edge from which the terms that it shares are not counted as novel
OWN_WEIGHT, OWN_SHARE = 0.75, 0.2  # of an edge within a source, whose items share a style, if it has less of the stream
SEQUENCE_WEIGHT = 0.005  # of the edge to the document read before, which ties in those that share no term
MEMORY = 1_000  # documents, for the stream's habits
VECTOR_SHARE = 0.4  # of the cosine, with embeddings

_MARKS = 8_192  # slots, for one document's terms
# Sums over the terms that two documents share: of the products of their weights, their squares, and those of names.
_MATCH = record(cosine="f4", squares="f4", names="f4")
_CURSOR = record(key="u4", weight="f4", place="i4", left="i2", is_name="i2")
# What a search finds besides edges: the rows of a close match and of an original, and `_gather`'s unread share.
FINDING = record(closest="i4", copied="i4", unread="f8")


@kernel_part
def _post(window: Window, row: int) -> None:
    """Put a document's postings in the index."""
    document = window.documents[row]
    for place in range(document.start, document.start + document.terms):
        posting = window.postings[place]
        rate = window.rates[posting.key % SLOTS]
        posting.document, posting.previous, rate.last_posting = row, rate.last_posting, place


@kernel_part
def _sketch(window: Window, row: int, sums: np.ndarray) -> None:
    """Make a document's sketch. `sums` is zero before and after."""
    document, square = window.documents[row], 1e-9
    for posting in window.postings[document.start : document.start + document.terms]:
        dimension, weight = (posting.key >> 20) % SKETCH, posting.weight if posting.key >> 31 else -posting.weight
        square += weight * (2 * sums[dimension] + weight)
        sums[dimension] += weight
    window.sketches[row, :], scale = 0, UNIT / sqrt(max(square, 0.1))
    for posting in window.postings[document.start : document.start + document.terms]:
        dimension = (posting.key >> 20) % SKETCH
        window.sketches[row, dimension] += round(sums[dimension] * scale)
        sums[dimension] = 0


@kernel_part
def _link(window: Window, row: int) -> None:
    window.documents[row].last_edge = NONE
    for place in range(row * NEIGHBOURS, (row + 1) * NEIGHBOURS):
        edge = window.edges[place]
        if edge.document != NONE:
            other = window.documents[edge.document]
            edge.previous, other.last_edge = other.last_edge, place


@kernel
def index_postings(window: Window, start: int, end: int) -> None:
    """Add these rows to the index. From row 0, it is made afresh."""
    for slot in range(0 if start else SLOTS):
        if window.rates[slot].last_posting:
            window.rates[slot].last_posting = 0
    for row in range(start, end):
        _post(window, row)


@kernel
def link_and_sketch(window: Window, first_linked: int, first_sketched: int) -> None:
    """List the edges from one row on, and make the sketches from another. Neither is saved."""
    sums = np.zeros(SKETCH, np.float32)
    for row in range(first_linked, window.habits[0].documents):
        _link(window, row)
    for row in range(first_sketched, window.habits[0].documents):
        _sketch(window, row, sums)


@kernel_part
def _count(window: Window, terms: np.ndarray, source: int) -> None:
    habits = window.habits[0]
    habits.counted, habits.sourced = habits.counted + 1, habits.sourced + 1
    habits.sources[source] += 1
    for term in terms:
        rate = window.rates[term.key % SLOTS]
        rate.documents = min(rate.documents + 1, 65_535)
        rate.capitals = max(-8, min(rate.capitals + term.capital, 8))
        rate.source, rate.run = source, min(rate.run + 1, 255) if rate.source == source else 1


@kernel_part
def _weigh(window: Window, terms: np.ndarray, source: int, weights: np.ndarray, logs: np.ndarray) -> None:
    habits = window.habits[0]
    log_share, log_documents = log(habits.sources[source] / habits.sourced), log(habits.counted + 100)
    for i in range(len(terms)):
        term, rate = terms[i], window.rates[terms[i].key % SLOTS]
        rarity = log_documents - NOVEL_SHARE * logs[rate.novel + 1] - (1 - NOVEL_SHARE) * logs[rate.documents]
        weight = KIND_WEIGHTS[term.kind] * max(rarity, 0.1) * sqrt(max(rarity, 0.1))
        weight *= (ONCE_WEIGHT if rate.documents == 1 else 1.0) * (NAME_WEIGHT if rate.capitals > 0 else 1.0)
        if term.place >= LEAD_WORDS:
            is_footer = rate.source == source and rate.run > 2 and (rate.run - 1) * log_share < log(FOOTER_CHANCE)
            weight *= FOOTER_WEIGHT if is_footer else BODY_WEIGHT
        weights[i] = weight


@kernel_part
def _keep_heaviest(window: Window, document: Any, terms: np.ndarray, weights: np.ndarray) -> None:
    """Write a document's postings, as a vector of length 1."""
    low, least = np.float32(0), np.float32(0 if len(terms) <= KEPT_TERMS else 128)
    for _ in range(14 if least else 0):  # bisection, which is faster here than a sort
        middle, count = (low + least) * np.float32(0.5), 0
        for i in range(len(terms)):
            count += weights[i] > middle
        low, least = (middle, least) if count > KEPT_TERMS else (low, middle)
    habits, square = window.habits[0], 0.0
    document.start, document.words = habits.postings, 0
    spare = KEPT_TERMS  # for those that tie at the cut
    for i in range(len(terms)):
        spare -= weights[i] > least
    for i in range(len(terms)):
        document.words += terms[i].kind == WORD
        if weights[i] > least or (weights[i] > low and spare > 0):
            posting = window.postings[habits.postings]
            posting.key, posting.weight = terms[i].key, weights[i]
            habits.postings, square, spare = (
                habits.postings + 1,
                square + weights[i] ** 2,
                spare - (weights[i] <= least),
            )
    document.terms = habits.postings - document.start
    for place in range(document.start, habits.postings):
        window.postings[place].weight /= sqrt(square)


@kernel_part
def _gather(
    window: Window, document: Any, matches: np.ndarray, touched: np.ndarray, cursors: np.ndarray
) -> tuple[int, float]:
    """Add up what the document shares with each earlier one that has one of its terms.

    Returns how many do, and the share of its weight in terms whose lists were too long to read to the end.
    The terms' lists are followed side by side, so that their fetches from memory overlap.
    """
    count, unread, active = 0, 0.0, int64(document.terms)
    for i in range(active):
        posting, cursor = window.postings[document.start + i], cursors[i]
        rate = window.rates[posting.key % SLOTS]
        cursor.key, cursor.weight, cursor.place = posting.key, posting.weight, posting.previous
        while cursor.place >= document.start:  # two of its own terms share a slot
            cursor.place = window.postings[cursor.place].previous
        prefetch(window.postings, cursor.place)
        cursor.left, cursor.is_name = min(POSTINGS_READ * posting.weight, MOST_POSTINGS_READ), rate.capitals > 0
    while active:
        kept = 0
        for i in range(active):
            cursor = cursors[i]
            if cursor.place and cursor.left:
                posting = window.postings[np.uint32(cursor.place)]
                cursor.place, cursor.left = posting.previous, cursor.left - 1
                prefetch(window.postings, cursor.place)
                if posting.key == cursor.key:
                    match, product = matches[np.uint32(posting.document)], cursor.weight * posting.weight
                    touched[count] = posting.document
                    count += match.cosine == 0
                    match.cosine += product
                    match.squares += product * product
                    match.names += product * cursor.is_name
                if kept < i:
                    cursors[kept] = cursor
                kept += 1
            elif cursor.place:
                unread += cursor.weight**2
        active = kept
    return count, unread


@kernel_part
def _blend(row: int, cosines: np.ndarray, first: int, matches: np.ndarray, touched: np.ndarray, count: int) -> int:
    """Mix in the embeddings' cosines with the rows from `first`, cubed so that they spread as those of terms do."""
    for other in range(first, row):
        cosine = cosines[other - first]
        if cosine > 0.3:
            touched[count] = other
            count += matches[other].cosine == 0
            matches[other].cosine += VECTOR_SHARE * (cosine**3 - matches[other].cosine)
    return count


@kernel_part
def _choose(window: Window, row: int, matches: np.ndarray, touched: np.ndarray, count: int, finding: Any) -> None:
    """Keep the heaviest edges, and find the closest match and any original. `matches` is zero afterwards."""
    habits, document, edges = window.habits[0], window.documents[row], window.edges[row * NEIGHBOURS :]
    for i in range(NEIGHBOURS):
        edges[i].document, edges[i].cosine, edges[i].weight, edges[i].names, edges[i].breadth = NONE, 0, 0, 0, 0
    last, scale = NEIGHBOURS - 2, PACES * exp(habits.log_gap)
    distant = DISTANT_WEIGHT * (1 + min(max(habits.log_gap, 0.0), 1.5))  # in a slow stream, time says less
    own_weight = OWN_WEIGHT if habits.sources[document.source % np.uint64(256)] < OWN_SHARE * habits.sourced else 1.0
    closest, closest_cosine, copied, copied_cosine = NONE, CLOSE, NONE, COPY
    for other in touched[:count]:
        match = matches[other]
        cosine, squares, names = match.cosine, match.squares, match.names
        match.cosine = match.squares = match.names = 0
        if cosine <= edges[last].weight and cosine < CLOSE:
            continue
        gap = abs(document.time - window.documents[other].time)
        if cosine > copied_cosine and gap <= MAX_GAP:
            copied, copied_cosine = other, cosine
        elif closest_cosine < cosine < COPY and gap <= MAX_GAP:
            closest, closest_cosine = other, cosine
        weight, place = cosine * (distant + (1 - distant) / (1 + (gap / scale) ** 2)), last
        weight *= own_weight if window.documents[other].source == document.source else 1.0
        if weight > edges[last].weight:
            while place and edges[place - 1].weight < weight:
                edges[place] = edges[place - 1]
                place -= 1
            edges[place].document, edges[place].cosine, edges[place].weight = other, cosine, weight
            edges[place].names, edges[place].breadth = names, min(cosine**2 / (squares + 1e-4), 50)
    if row and document.terms:
        edges[last + 1].document, edges[last + 1].weight = row - 1, SEQUENCE_WEIGHT
    finding.closest, finding.copied = closest, copied


@kernel_part
def _note(window: Window, row: int, finding: Any) -> None:
    """Note whether the document is a copy, and what it says of the stream."""
    habits, document, edges = window.habits[0], window.documents[row], window.edges[row * NEIGHBOURS :]
    document.copy_of, closest = NONE, finding.closest
    if finding.copied != NONE:
        original = window.documents[finding.copied]
        document.copy_of = original.number if original.copy_of == NONE else original.copy_of
        return
    habits.cosine += (edges[0].cosine - habits.cosine) / min(row + 20, MEMORY)
    habits.farther += (edges[5].weight - habits.farther) / min(row + 20, MEMORY)
    if closest != NONE:
        habits.matches = min(habits.matches + 1, MEMORY)
        gap = abs(document.time - window.documents[closest].time)
        habits.log_gap += (log(SOON + gap) - habits.log_gap) / (habits.matches + 5)
        if finding.unread < 0.2:  # or else the search itself has favoured the recent
            habits.lags = min(habits.lags + 1, MEMORY)
            habits.lag += ((row - closest - 0.5) / row - habits.lag) / (habits.lags + 1)


@kernel_part
def _count_novel(window: Window, row: int, terms: np.ndarray, marks: np.ndarray) -> None:
    edge = window.edges[row * NEIGHBOURS]
    if edge.weight > SAME_STORY:
        nearest = window.documents[edge.document]
        for place in range(nearest.start, nearest.start + nearest.terms):
            marks[window.postings[place].key % _MARKS] = row + 1
    for term in terms:
        if marks[term.key % _MARKS] != row + 1:
            rate = window.rates[term.key % SLOTS]
            rate.novel = min(rate.novel + 1, rate.documents)


@kernel_part
def _enter(window: Window, row: int, terms: np.ndarray, weights: np.ndarray, logs: np.ndarray) -> None:
    _weigh(window, terms, window.documents[row].source % np.uint64(256), weights, logs)
    _keep_heaviest(window, window.documents[row], terms, weights)
    _post(window, row)


@kernel_part
def _search(
    window: Window,
    row: int,
    cosines: np.ndarray,
    first: int,
    matches: np.ndarray,
    touched: np.ndarray,
    cursors: np.ndarray,
    finding: Any,
) -> None:
    count, finding.unread = _gather(window, window.documents[row], matches, touched, cursors)
    if len(cosines):
        count = _blend(row, cosines, first, matches, touched, count)
    _choose(window, row, matches, touched, count, finding)


@kernel_part
def _count_all(window: Window, terms: np.ndarray, spans: np.ndarray) -> None:
    for d in range(len(spans)):
        source = window.documents[window.habits[0].documents + d].source % np.uint64(256)
        _count(window, terms[spans[d, 0] : spans[d, 1]], source)


@kernel
def connect(
    window: Window, terms: np.ndarray, spans: np.ndarray, cosines: np.ndarray, first: int, logs: np.ndarray
) -> None:
    """Give the next documents their edges. Their numbers, times and sources are already in their rows.

    Args:
        window: What has been read.
        terms: Those of a `Terms`.
        spans: [documents, 2], where each document's terms start and end.
        cosines: [documents, rows] of embeddings, with the rows from `first`. It has no columns without embeddings.
        first: See `cosines`.
        logs: The logarithm of n + 0.5, for each count n.
    """
    start, finding = window.habits[0].documents, np.zeros(1, FINDING)
    end, marks, cursors = start + len(spans), np.zeros(_MARKS, np.int32), np.zeros(KEPT_TERMS, _CURSOR)
    matches, touched = np.zeros(end, _MATCH), np.empty(end + 1, np.int32)
    weights = np.zeros(MAX_TERMS, np.float32)
    _count_all(window, terms, spans)
    for row in range(start, end):
        own = terms[spans[row - start, 0] : spans[row - start, 1]]
        _enter(window, row, own, weights, logs)
        _search(window, row, cosines[row - start], first, matches, touched, cursors, finding[0])
        _note(window, row, finding[0])
        _count_novel(window, row, own, marks)
    window.habits[0].documents = end


@kernel
def weigh(window: Window, terms: np.ndarray, spans: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """Give the next documents their postings. Returns whether each posting is of a name."""
    start, first = window.habits[0].documents, window.habits[0].postings
    weights = np.zeros(MAX_TERMS, np.float32)
    _count_all(window, terms, spans)
    for d in range(len(spans)):
        _enter(window, start + d, terms[spans[d, 0] : spans[d, 1]], weights, logs)
    are_names = np.empty(window.habits[0].postings - first, np.bool_)
    for i in range(len(are_names)):
        are_names[i] = window.rates[window.postings[first + i].key % SLOTS].capitals > 0
    return are_names


@kernel
def search(window: Window, start: int, cosines: np.ndarray, first: int) -> np.ndarray:
    """Write the edges of weighed documents, one for each row of `cosines`. Returns their FINDINGs."""
    end, findings, cursors = start + len(cosines), np.zeros(len(cosines), FINDING), np.zeros(KEPT_TERMS, _CURSOR)
    matches, touched = np.zeros(end, _MATCH), np.empty(end + 1, np.int32)
    for row in range(start, end):
        _search(window, row, cosines[row - start], first, matches, touched, cursors, findings[row - start])
    return findings


@kernel
def note(window: Window, terms: np.ndarray, spans: np.ndarray, findings: np.ndarray) -> None:
    """Take in the next documents, now that they have their edges."""
    start, marks = window.habits[0].documents, np.zeros(_MARKS, np.int32)
    for d in range(len(spans)):
        _note(window, start + d, findings[d])
        _count_novel(window, start + d, terms[spans[d, 0] : spans[d, 1]], marks)
    window.habits[0].documents += len(spans)
