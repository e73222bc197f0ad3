"""From tokens to the terms of a document in the window: its words, their prefixes, and adjacent pairs."""

import unicodedata
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import xxhash

from crosscurrent.models.clock import DAY
from crosscurrent.models.stories.hyperparameters import MAX_WORDS, PREFIX_LETTERS, WINDOW
from crosscurrent.models.stories.index import intern_term
from crosscurrent.models.stories.jit import int64, part, small_part
from crosscurrent.models.stories.messages import StoryBatch
from crosscurrent.models.stories.tables import NONE, PAIR, PREFIX, WORD, Tables

_ODD = np.uint64(0x9E3779B97F4A7C15)


class Arrivals(NamedTuple):
    """Documents in the order that they are read. Document `d` has the tokens `offsets[d]:offsets[d + 1]`."""

    offsets: np.ndarray
    words: np.ndarray  # uint64 keys
    prefixes: np.ndarray
    capitals: np.ndarray
    days: np.ndarray
    numbers: np.ndarray
    sources: np.ndarray
    vectors: np.ndarray
    neighbours: np.ndarray  # positions


def arrivals(batch: StoryBatch, chosen: np.ndarray, vectors: np.ndarray, neighbours: np.ndarray) -> Arrivals:
    tokens = batch.tokens.take(chosen).with_shared()
    prefixes = np.fromiter(map(_prefix_key, tokens.spellings), np.uint64, len(tokens.words))
    return Arrivals(
        tokens.offsets,
        tokens.words[tokens.indices],
        prefixes[tokens.indices],
        np.zeros(len(tokens.indices), np.int8) if tokens.capitals is None else tokens.capitals.astype(np.int8),
        batch.times[chosen] / DAY,
        batch.numbers[chosen],
        batch.sources[chosen],
        vectors,
        neighbours,
    )


@lru_cache(200_000)
def _prefix_key(spelling: str) -> int:
    """Joins what stemmers keep apart: Syria and Syrian, and a name in two languages, with or without its accents."""
    letters = spelling.casefold()
    if not letters.isascii():
        letters = "".join(c for c in unicodedata.normalize("NFKD", letters) if not unicodedata.combining(c))
    if letters.isalpha():
        letters = letters.removesuffix("s")[:PREFIX_LETTERS]
    return xxhash.xxh3_64_intdigest(letters.encode(), seed=1)


@small_part
def _mix(key: np.uint64) -> np.uint64:
    return (key ^ (key >> np.uint64(29))) * _ODD


@small_part
def _note_term(tables: Tables, row: int, key: np.uint64, kind: int, capital: int) -> None:
    index, document = intern_term(tables, key, kind), tables.documents[row]
    term = tables.terms[index]
    term.capitals += capital > 0
    term.lower_case += capital < 0
    if not term.seen:
        term.seen = 1
        term.documents += 1
        tables.document_terms[row, document.terms] = index
        document.terms += 1
        document.words += kind == WORD


@part
def _sketch(words: np.ndarray, first_lane: int) -> np.uint64:
    sketch = np.uint64(0)
    for lane in range(first_lane, first_lane + 8):
        least = ~np.uint64(0)
        for word in words:
            least = min(least, _mix(_mix(word + np.uint64(lane) * _ODD)))
        sketch = sketch << np.uint64(8) | (least >> np.uint64(32)) & np.uint64(255)
    return sketch


@part
def admit(tables: Tables, new: Arrivals, d: int) -> None:
    """Put document `d` in the window, in no story as yet, and count its terms."""
    totals = tables.totals[0]
    row = totals.read % WINDOW
    document, start = tables.documents[row], new.offsets[d]
    end = min(new.offsets[d + 1], start + MAX_WORDS)
    document.number, document.time, document.source = new.numbers[d], new.days[d], new.sources[d]
    document.story, document.neighbour, document.terms, document.words = NONE, new.neighbours[d], 0, 0
    for i in range(start, end):
        capital = int64(new.capitals[i])
        _note_term(tables, row, new.words[i], int64(WORD), capital)
        _note_term(tables, row, new.prefixes[i], int64(PREFIX), capital)
        if i > start:
            _note_term(tables, row, _mix(_mix(new.words[i - 1]) + new.words[i]), int64(PAIR), int64(0))
    for i in range(document.terms):
        tables.terms[tables.document_terms[row, i]].seen = 0
    words = new.words[start:end]
    document.sketch, document.second_sketch = _sketch(words, int64(0)), _sketch(words, int64(8))
    for i in range(new.vectors.shape[1]):
        tables.document_vectors[row, i] = new.vectors[d, i]
    totals.read, totals.documents, totals.now = totals.read + 1, totals.documents + 1, max(totals.clock, new.days[d])
