"""Kernels of the inverted index: which stories have a term, and which terms a story has."""

from typing import Any

import numpy as np

from crosscurrent.models.stories.hyperparameters import STORIES_PER_TERM
from crosscurrent.models.stories.jit import bare_kernel, int64, part, small_part
from crosscurrent.models.stories.tables import NONE, Tables


@small_part
def _slot(slots: np.ndarray, terms: np.ndarray, key: np.uint64) -> int:
    """Where the key is, or would go."""
    mask = len(slots) - 1
    slot = int64(key >> np.uint64(24)) & mask
    while slots[slot] != NONE and terms[slots[slot]].key != key:
        slot = (slot + 1) & mask
    return int(slot)


@bare_kernel
def fill_slots(slots: np.ndarray, terms: np.ndarray) -> None:
    for term in range(len(terms)):
        slots[_slot(slots, terms, terms[term].key)] = term


@small_part
def intern_term(tables: Tables, key: np.uint64, kind: int) -> int:
    slot, totals = _slot(tables.slots, tables.terms, key), tables.totals[0]
    if tables.slots[slot] == NONE:
        tables.slots[slot] = totals.terms
        tables.terms[totals.terms].key, tables.terms[totals.terms].kind = key, kind
        totals.terms += 1
    return int(tables.slots[slot])


@small_part
def find_posting(postings: np.ndarray, term: Any, story: int) -> int:
    for place in range(term.start + term.length - 1, term.start - 1, -1):
        if postings[np.uint32(place)].story == story:
            return place
    return NONE


@small_part
def _move_to_end(postings: np.ndarray, term: Any, place: int) -> Any:
    story, count, weight = postings[place].story, postings[place].count, postings[place].weight
    end = term.start + term.length - 1
    for later in range(place, end):
        postings[np.uint32(later)] = postings[np.uint32(later + 1)]
    postings[end].story, postings[end].count, postings[end].weight = story, count, weight
    return postings[end]


@part
def _new_posting(postings: np.ndarray, totals: Any, term: Any) -> Any:
    """In place of the oldest, if the term has all that it may."""
    if term.length == STORIES_PER_TERM:
        return _move_to_end(postings, term, int64(term.start))
    if term.length == term.capacity:
        for offset in range(term.length):
            postings[totals.postings + offset] = postings[term.start + offset]
        term.start, term.capacity = totals.postings, min(max(1, 2 * term.length), STORIES_PER_TERM)
        totals.postings += term.capacity
    term.length += 1
    return postings[term.start + term.length - 1]


@part
def add_terms(tables: Tables, row: int, story: int) -> None:
    """Add the terms of the document in this row of the window to a story."""
    totals, record, postings = tables.totals[0], tables.stories[story], tables.postings
    for i in range(tables.documents[row].terms):
        term, weight = tables.terms[tables.document_terms[row, i]], tables.document_weights[row, i]
        place = find_posting(postings, term, story)
        if place == NONE:
            posting = _new_posting(postings, totals, term)
            posting.story, posting.count, posting.weight = story, 0, 0
            link = tables.links[totals.links]
            link.term, link.next = tables.document_terms[row, i], record.first_link
            if record.first_link == NONE:
                record.last_link = totals.links
            record.first_link = totals.links
            totals.links += 1
        else:
            posting = _move_to_end(postings, term, place)
        term.stories += posting.count == 0
        record.square += weight * (2 * posting.weight + weight)
        posting.count += 1
        posting.weight += weight


@part
def remove_terms(tables: Tables, row: int, story: int) -> None:
    """Emptied postings stay, since the document will most likely come back."""
    record = tables.stories[story]
    for i in range(tables.documents[row].terms):
        term, weight = tables.terms[tables.document_terms[row, i]], tables.document_weights[row, i]
        place = find_posting(tables.postings, term, story)
        if place == NONE or tables.postings[place].count == 0:
            record.square -= weight * weight
            continue
        posting = tables.postings[place]
        posting.count -= 1
        left = max(posting.weight - weight, 0.0) if posting.count else 0.0
        record.square += left * left - posting.weight * posting.weight
        posting.weight = left
        term.stories = max(term.stories - (posting.count == 0), 0)


@part
def merge_terms(tables: Tables, story: int, into: int) -> None:
    postings, source, target = tables.postings, tables.stories[story], tables.stories[into]
    target.square += source.square
    link = source.first_link
    while link != NONE:
        term = tables.terms[tables.links[link].term]
        link = tables.links[link].next
        place = find_posting(postings, term, story)
        if place == NONE:
            continue
        moved, shared = postings[place], find_posting(postings, term, into)
        if shared == NONE and moved.count:
            moved.story = into
            continue
        if shared != NONE:
            kept = postings[shared]
            term.stories = max(term.stories - (kept.count > 0 and moved.count > 0), 0)
            target.square += 2 * kept.weight * moved.weight
            kept.count += moved.count
            kept.weight += moved.weight
        _move_to_end(postings, term, place)
        term.length -= 1
    if source.size and source.first_link != NONE:
        tables.links[source.last_link].next = target.first_link
        if target.first_link == NONE:
            target.last_link = source.last_link
        target.first_link = source.first_link


@part
def centrality(tables: Tables, row: int) -> float:
    """The cosine between a document of the window and the rest of its story."""
    story, dot = int64(tables.documents[row].story), 0.0
    if tables.stories[story].size == 1:
        return 0.0
    for i in range(tables.documents[row].terms):
        place = find_posting(tables.postings, tables.terms[tables.document_terms[row, i]], story)
        if place != NONE:
            weight = tables.document_weights[row, i]
            dot += weight * max(tables.postings[place].weight - weight, 0.0)
    return float(dot / np.sqrt(max(tables.stories[story].square - 2 * dot - 1, 1.0)))
