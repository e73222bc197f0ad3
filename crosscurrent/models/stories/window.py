"""The tracker's memory: the latest documents, with their terms, their neighbours and their stories.

Rows are in the order read. Times are in days.
"""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.contract import State
from crosscurrent.models.jit import kernel

NONE = -1
CAPACITY = 40_000  # documents
KEPT_TERMS = 80  # of a document: its heaviest
NEIGHBOURS = 12
SKETCH = 512  # dimensions into which a document's terms are hashed, so that groups can be compared quickly
UNIT = 127  # the length of a sketch or an embedding, as bytes
SLOTS = 1 << 20  # terms that share a slot share their counts


def record(**fields: object) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


DOCUMENT = record(
    number="i8",
    time="f8",
    source="u8",
    story="i8",  # an id
    copy_of="i8",  # a number
    turn_found="f8",  # if it begins a turn of its story: when that became sure. Otherwise 0
    start="i4",  # its postings are `start : start + terms`
    terms="i4",
    words="i4",
    degree="f4",  # the weight of its edges, both ways
    is_fixed="?",  # whether it is stored for good, and so must keep its story's id
    is_closed="?",  # whether its story has ended. It stays so that a later story can be related to it
    # A story's documents are a linked list, from the one that is its root.
    root="i4",
    next="i4",
    volume="f4",  # at a root: the sum of the story's degrees when it was last regrouped...
    gained="f4",  # ...and what they have gained since
    rival_odds="f4",  # at a root: the best log odds of being one with another story
    last_edge="i4",  # the latest edge that leads to it
)
# `previous` is the posting before it in the same slot, or the edge before it to the same document.
POSTING = record(key="u4", weight="f4", document="i4", previous="i4")
EDGE = record(
    document="i4",
    cosine="f4",
    weight="f4",  # the cosine, faded by the time between
    names="f4",  # the part of the cosine that comes from names
    breadth="f4",  # about how many terms it comes from
    previous="i4",
)
RATE = record(
    last_posting="i4",
    documents="u2",
    novel="u2",  # documents whose nearest neighbour lacked the term: about the number of its stories
    capitals="i1",  # above 0 if it mostly has a capital in mid-sentence
    source="u1",  # a byte of the source that used it last...
    run="u1",  # ...and how many times in a row
)
# What kind of stream this is. The means are running ones.
HABITS = record(
    documents="i8",  # rows in use
    postings="i8",
    counted="f8",  # documents, as the rates count them
    matches="f8",  # documents with a close match...
    log_gap="f8",  # ...the mean time to it...
    lag="f8",  # ...and the mean share of the window that lies between them: a half, if time says nothing
    lags="f8",  # how many of them that is taken from
    cosine="f8",  # the mean of a document with its nearest neighbour
    farther="f8",  # the mean weight of its sixth edge, which is low if most stories are small
    sources=("f4", (256,)),  # recent documents, by a byte of their source...
    sourced="f8",  # ...and in all
)
_DERIVED = {"last_edge", "previous", "last_posting"}


class Window(NamedTuple):
    habits: np.ndarray  # HABITS, one row
    documents: np.ndarray  # DOCUMENT
    postings: np.ndarray  # POSTING; row 0 is never used, so that 0 can end a list
    edges: np.ndarray  # EDGE: NEIGHBOURS for each document, to earlier ones
    rates: np.ndarray  # RATE [SLOTS]
    sketches: np.ndarray  # int8 [documents, SKETCH]
    vectors: np.ndarray  # int8 [documents, dimension]; the dimension is 0 without embeddings

    @property
    def held(self) -> np.ndarray:
        """The rows of `documents` that are in use."""
        return self.documents[: self.habits["documents"][0]]


def empty_window(dimension: int = 0) -> Window:
    """Allocate every table in full. The system gives memory only to the rows that are written."""
    habits = np.zeros(1, HABITS)
    habits["postings"], habits["log_gap"], habits["lag"], habits["cosine"] = 1, -1.0, 0.5, 0.25
    habits["farther"] = 0.08
    return Window(
        habits,
        np.zeros(CAPACITY, DOCUMENT),
        np.zeros(CAPACITY * KEPT_TERMS + 1, POSTING),
        np.zeros(CAPACITY * NEIGHBOURS, EDGE),
        np.zeros(SLOTS, RATE),
        np.zeros((CAPACITY, SKETCH), np.int8),
        np.zeros((CAPACITY, dimension), np.int8),
    )


def _in_use(window: Window) -> dict[str, np.ndarray]:
    return {
        "habits": window.habits,
        "documents": window.held,
        "postings": window.postings[: window.habits["postings"][0]],
        "edges": window.edges[: len(window.held) * NEIGHBOURS],
        "rates": window.rates,
    }


def save_window(window: Window) -> State:
    """Return all that `neighbours.index_postings` and `link_and_sketch` cannot work out again."""
    slots = np.flatnonzero(window.rates["documents"]).astype(np.int32)
    state: State = {"slots": slots, "vectors": window.vectors[: len(window.held)].copy()}
    for name, table in (_in_use(window) | {"rates": window.rates[slots]}).items():
        state |= {f"{name}.{field}": table[field].copy() for field in table.dtype.names or () if field not in _DERIVED}
    del state["postings.document"]
    return state


def restore_window(state: State) -> Window:
    """Reverse `save_window`. The result has yet to be indexed."""
    window = empty_window(state["vectors"].shape[1])
    window.vectors[: len(state["vectors"])] = state["vectors"]
    for key, column in state.items():
        name, _, field = key.partition(".")
        if name in Window._fields and field:
            getattr(window, name)[field][state["slots"] if name == "rates" else slice(len(column))] = column
    return window


@kernel
def keep_postings(window: Window, kept: np.ndarray) -> None:
    """Keep only these rows, which must be rising, and their postings. The index must then be made again."""
    end = 1
    for row in range(len(kept)):
        window.documents[row] = window.documents[kept[row]]
        document = window.documents[row]
        for i in range(document.terms):
            window.postings[np.uint32(end + i)] = window.postings[np.uint32(document.start + i)]
        document.start, end = end, end + document.terms
    window.habits[0].documents, window.habits[0].postings = len(kept), end


@kernel
def keep_graph(window: Window, kept: np.ndarray) -> None:
    """Prepare for `keep_postings`: move the rows' edges, sketches and vectors, and list each story's rows afresh."""
    count, documents = window.habits[0].documents, window.documents
    rows, roots, lasts = np.full(count + 1, NONE, np.int32), np.full(count, NONE, np.int32), np.empty(count, np.int32)
    sketches = window.sketches.view(np.int64)
    for row in range(len(kept)):
        old = kept[row]
        document, rows[old] = documents[old], row
        root = documents[document.root]
        document.volume, document.gained, document.rival_odds = root.volume, root.gained, root.rival_odds
        if roots[document.root] == NONE:
            roots[document.root] = row
        else:
            documents[lasts[document.root]].next = row
        lasts[document.root], document.root, document.next = old, roots[document.root], NONE
        for i in range(NEIGHBOURS):
            window.edges[row * NEIGHBOURS + i] = window.edges[old * NEIGHBOURS + i]
            window.edges[row * NEIGHBOURS + i].document = rows[window.edges[row * NEIGHBOURS + i].document]
        for i in range(SKETCH // 8):
            sketches[row, i] = sketches[old, i]
        for i in range(window.vectors.shape[1]):
            window.vectors[row, i] = window.vectors[old, i]


@kernel
def fade_rates(rates: np.ndarray, factor: np.float32) -> None:
    """Scale the terms' counts, and forget a term whose count falls to 0."""
    for rate in rates:
        if rate.documents:
            rate.documents, rate.novel = np.float32(rate.documents) * factor, np.float32(rate.novel) * factor
            if not rate.documents:
                rate.capitals = rate.source = rate.run = 0
