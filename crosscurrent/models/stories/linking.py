"""The tracker's main loop: place each document, place earlier ones again, and merge the stories that have grown."""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from crosscurrent.models.stories.arrivals import Arrivals, admit
from crosscurrent.models.stories.evidence import (
    COSINE,
    EVIDENCE,
    FULL_HINDSIGHT,
    HINDSIGHT,
    MAX_QUERY_TERMS,
    MEAN_GAP,
    OVERLAP,
    SAME_SOURCE,
    SIZE,
    USUAL_GAP,
    Workspace,
    gather_dots,
    insert_ranked,
    make_shortlist,
    mean_time,
    name_share,
    rarity,
    weigh_evidence,
)
from crosscurrent.models.stories.hyperparameters import (
    LAGS,
    MAX_TERMS,
    MEMBERS,
    RELATED,
    STORIES_PER_TERM,
    WINDOW,
    Tuning,
)
from crosscurrent.models.stories.index import find_posting
from crosscurrent.models.stories.jit import bare_kernel, int64, part, small_part
from crosscurrent.models.stories.link_model import JOIN, MERGE, log_odds
from crosscurrent.models.stories.membership import (
    announce_if_due,
    begin_story,
    join,
    leave,
    merge,
    nominate,
    pose_as_story,
)
from crosscurrent.models.stories.tables import CLOSED, NONE, OPEN, PAIR, PREFIX, PROBE, Tables

# The most rows that reading one document can add.
ROOM = {
    "terms": MAX_TERMS,
    "postings": len(LAGS) * MAX_TERMS * STORIES_PER_TERM,
    "links": len(LAGS) * MAX_TERMS,
    "stories": len(LAGS),
}
_TERMS, _POSTINGS, _LINKS, _STORIES = ROOM.values()
MIN_QUERY_WEIGHT = 0.04  # a story's lighter terms are not searched for
MIN_RELATED_COSINE = 0.2
MIN_CLOSE_COSINE = 0.3  # only matches as close as this say how long the stream's stories last
STREAM_MEMORY = 1_000  # documents
COPY_OVERLAP, OWN_COPY_OVERLAP = 0.85, 0.6  # of words, from which a document is a copy; and within one source

# A question that the link model was asked, with the positions of some documents on each side, to train it on.
EXAMPLE = np.dtype([("question", "i8"), ("evidence", "f4", (EVIDENCE,)), ("positions", "i4", (2, MEMBERS))], align=True)


class Linker(NamedTuple):
    tuning: Tuning
    networks: np.ndarray
    examples: np.ndarray  # EXAMPLE; empty except in training
    example_count: np.ndarray  # of one number
    moves: np.ndarray  # int64 [documents, lags, 2]: the number of each document placed, and the id of its new story


@part
def _score_candidates(
    tables: Tables, work: Workspace, linker: Linker, query: int, terms: int, touched: int, suggested: int
) -> int:
    """Fill in the shortlist, with the evidence and the log odds for each story in it. Returns its length."""
    count = make_shortlist(tables, work, tables.stories[query], touched, suggested)
    weigh_evidence(tables, work, query, terms, count, linker.tuning.story_rarity)
    question = JOIN if query == PROBE else MERGE
    for rank in range(count):
        work.odds[rank] = log_odds(linker.networks[question], work.evidence[rank], work.hidden)
        if linker.example_count[0] < len(linker.examples):
            example = linker.examples[linker.example_count[0]]
            linker.example_count[0] += 1
            example.question = question
            for column in range(EVIDENCE):
                example.evidence[column] = work.evidence[rank, column]
            for i in range(MEMBERS):
                example.positions[0, i] = tables.members[query, i].position
                example.positions[1, i] = tables.members[work.shortlist[rank], i].position
    return count


@part
def _document_query(tables: Tables, work: Workspace, tuning: Tuning, row: int) -> int:
    """Weigh the document's terms by the stream's present rates. Returns their number."""
    terms, square = int64(tables.documents[row].terms), 0.0
    for i in range(terms):
        term = tables.terms[tables.document_terms[row, i]]
        weight = rarity(term, tables.totals[0], tuning.story_rarity)
        weight *= tuning.pair_weight if term.kind == PAIR else 1 + tuning.name_bonus * name_share(term)
        weight *= tuning.prefix_weight if term.kind == PREFIX else 1.0
        work.query[i].term, work.query[i].share, work.query[i].weight = tables.document_terms[row, i], 1, weight
        square += weight * weight
    for i in range(terms):
        work.query[i].weight /= sqrt(square)
        tables.document_weights[row, i] = work.query[i].weight
    return int(terms)


@part
def _story_query(tables: Tables, work: Workspace, row: int) -> int:
    story, terms = tables.stories[row], 0
    link, length = story.first_link, sqrt(max(story.square, 1.0))
    while link != NONE and terms < MAX_QUERY_TERMS:
        term = tables.terms[tables.links[link].term]
        place = NONE if term.seen else find_posting(tables.postings, term, row)
        if place != NONE and tables.postings[place].weight >= MIN_QUERY_WEIGHT * length:
            entry, posting = work.query[terms], tables.postings[place]
            entry.term, entry.weight = tables.links[link].term, posting.weight / length
            entry.share, term.seen = min(posting.count / story.size, 1.0), 1
            terms += 1
        link = tables.links[link].next
    for i in range(terms):
        tables.terms[work.query[i].term].seen = 0
    return terms


@part
def _note_related(tables: Tables, work: Workspace, story: Any, touched: int) -> None:
    count = int64(0)
    for i in range(touched):
        if work.dots[work.touched[i]] < MIN_RELATED_COSINE:
            continue
        other = tables.stories[work.touched[i]]
        cosine = work.dots[work.touched[i]] / sqrt(max(other.square, 1.0))
        is_kept = (other.status == OPEN or other.status == CLOSED) and other.originals > 1 and other.id != story.id
        if cosine >= MIN_RELATED_COSINE and is_kept and mean_time(other) < mean_time(story):
            count = insert_ranked(work.shortlist, work.merits, count, int64(RELATED), other.id, cosine)
    for i in range(count):
        story.related[i] = work.shortlist[i]


@small_part
def _haste_cost(evidence: np.ndarray, tuning: Tuning, penalty: float) -> float:
    """The log odds that a link made now must have to spare, since it could also wait for more of the stream."""
    weakness = max(1 - evidence[COSINE] / tuning.weak_cosine, 0.0)
    return float((penalty + tuning.weak_link_penalty * weakness) * (FULL_HINDSIGHT - evidence[HINDSIGHT]))


@part
def _merge_if_alike(tables: Tables, work: Workspace, linker: Linker, row: int) -> int:
    """Returns the row of the story that comes of it."""
    story = tables.stories[row]
    story.changes = 0
    terms = _story_query(tables, work, row)
    touched = gather_dots(tables, work, terms)
    _note_related(tables, work, story, touched)
    best, best_odds = NONE, -np.inf
    for rank in range(_score_candidates(tables, work, linker, row, terms, touched, int64(NONE))):
        if work.odds[rank] > best_odds:
            best, best_odds = rank, work.odds[rank]
    story.rival_odds = best_odds
    if best == NONE:
        return row
    evidence, tuning = work.evidence[best], linker.tuning
    if best_odds + tuning.pace_bonus * evidence[USUAL_GAP] - _haste_cost(evidence, tuning, 0.0) <= tuning.merge_odds:
        return row
    # The id that people have been told of lives on, or else that of the larger story.
    other_row, other = work.shortlist[best], tables.stories[work.shortlist[best]]
    survives = story.size > other.size if story.announced == other.announced else story.announced < other.announced
    kept, lost = (row, other_row) if survives else (other_row, row)
    merge(tables, lost, kept, np.float64(work.evidence[best, COSINE]))
    return int(kept)


@part
def _cosine_to_previous(tables: Tables, position: int) -> float:
    row, previous, cosine = position % WINDOW, (position - 1) % WINDOW, 0.0
    if tables.documents[previous].story == NONE:
        return cosine
    for i in range(tables.documents[row].terms):
        tables.terms[tables.document_terms[row, i]].seen = i + 1
    for i in range(tables.documents[previous].terms):
        seen = int64(tables.terms[tables.document_terms[previous, i]].seen)
        if seen > 0:
            cosine += tables.document_weights[previous, i] * tables.document_weights[row, seen - 1]
    for i in range(tables.documents[row].terms):
        tables.terms[tables.document_terms[row, i]].seen = 0
    return cosine


@part
def _observe_arrival(tables: Tables, position: int, evidence: np.ndarray, count: int) -> None:
    """Note whether the document is a copy, and what it says of the stream."""
    totals, document = tables.totals[0], tables.documents[position % WINDOW]
    closest, document.original = 0, document.words > 0
    for rank in range(count):
        if evidence[rank, COSINE] > evidence[closest, COSINE]:
            closest = rank
        if evidence[rank, OVERLAP] >= (OWN_COPY_OVERLAP if evidence[rank, SAME_SOURCE] == 1 else COPY_OVERLAP):
            document.original = 0
    if count and document.original:
        cosine = min(_cosine_to_previous(tables, position), MIN_CLOSE_COSINE)
        totals.usual_cosine += (cosine - totals.usual_cosine) / min(totals.read + 20, STREAM_MEMORY // 2)
        if evidence[closest, COSINE] >= MIN_CLOSE_COSINE:
            totals.close_matches = min(totals.close_matches + 1, STREAM_MEMORY)
            totals.usual_log_gap += (evidence[closest, MEAN_GAP] - totals.usual_log_gap) / (totals.close_matches + 5)


@part
def _place(tables: Tables, work: Workspace, linker: Linker, position: int, move: np.ndarray) -> int:
    """Take a document out of its story, if it has one, and put it where it fits best. Returns that story.

    A change is noted in `move`.
    """
    row, totals, tuning = position % WINDOW, tables.totals[0], linker.tuning
    document = tables.documents[row]
    former = int64(document.story)
    pose_as_story(tables, position)
    if former != NONE:
        leave(tables, row, former)
    suggested = former
    if (former == NONE or tables.stories[former].size == 0) and document.neighbour >= max(totals.read - WINDOW, 0):
        suggested = int64(tables.documents[document.neighbour % WINDOW].story)
    terms = _document_query(tables, work, tuning, row)
    count = _score_candidates(tables, work, linker, int64(PROBE), terms, gather_dots(tables, work, terms), suggested)
    if former == NONE:
        _observe_arrival(tables, position, work.evidence, count)
        tables.stories[PROBE].originals = document.original

    chosen, best = int64(NONE), -np.inf
    for rank in range(count):
        odds = work.odds[rank] + tuning.stay_bonus * (work.shortlist[rank] == former)
        odds -= _haste_cost(work.evidence[rank], tuning, tuning.haste_penalty)
        if odds > tuning.join_odds and odds + tuning.size_bonus * work.evidence[rank, SIZE] > best:
            chosen, best = work.shortlist[rank], odds + tuning.size_bonus * work.evidence[rank, SIZE]
    was_alone = former != NONE and tables.stories[former].size == 0
    if chosen == NONE:
        chosen = former if was_alone else begin_story(tables, document)
    join(tables, row, chosen)
    if chosen != former:
        move[0], move[1] = document.number, tables.stories[chosen].id
        if was_alone:
            merge(tables, former, chosen, np.float64(0))
    tables.stories[chosen].changes += 1.0 if chosen != former else 0.34
    return int(chosen)


@part
def _is_due_for_review(story: Any) -> bool:
    """A story looks for others to merge with whenever it has changed by a fifth, so large ones cost no more."""
    return bool(story.size > 1 and story.changes >= max(story.size / 5, 1.0))


@bare_kernel
def read_documents(tables: Tables, work: Workspace, linker: Linker, new: Arrivals, start: int) -> int:
    """Read from `start` until the end, or until a table lacks ROOM. Returns the first document not read."""
    totals = tables.totals[0]
    for d in range(start, len(new.days)):
        if (
            totals.terms + _TERMS > len(tables.terms)
            or totals.postings + _POSTINGS > len(tables.postings)
            or totals.links + _LINKS > len(tables.links)
            or totals.stories + _STORIES > len(tables.stories)
        ):
            return d
        oldest = tables.documents[totals.read % WINDOW]
        if oldest.story != NONE:
            nominate(tables, totals.read % WINDOW, tables.stories[oldest.story])
        admit(tables, new, d)
        for i, lag in enumerate(LAGS):
            position = totals.read - 1 - lag
            if lag == 0 or (position >= 0 and tables.documents[position % WINDOW].story != NONE):
                row = _place(tables, work, linker, position, linker.moves[d, i])
                while _is_due_for_review(tables.stories[row]):
                    row = _merge_if_alike(tables, work, linker, row)
                announce_if_due(tables.stories[row], totals, linker.tuning)
    return len(new.days)
