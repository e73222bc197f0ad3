"""Turns tokens into terms: a document's first words, their prefixes and pairs, and its Han characters and pairs.

This step has no state, so it can be done wherever the tokens are.
"""

import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from crosscurrent.models.jit import kernel, kernel_part
from crosscurrent.tokens import Tokens

MAX_WORDS = 80  # news says what happened first
LEAD_WORDS = 12  # about a headline
PREFIX_LETTERS = 5
MAX_TERMS = 320
WORD, PREFIX, PAIR, CHARACTER, CHARACTER_PAIR = range(5)
WORD_BIT = 1 << 30  # set in the keys of words alone
TERM = np.dtype([("key", "u4"), ("kind", "u1"), ("place", "u1"), ("capital", "i1")], align=True)

_ODD = np.uint64(0x9E3779B97F4A7C15)
_SEEN_SLOTS = 1_024


class Terms(NamedTuple):
    """Documents as terms. Document `d` has the distinct terms `terms[offsets[d]:offsets[d + 1]]`."""

    offsets: np.ndarray
    terms: np.ndarray  # TERM; `place` is that of the word at which it first occurs


def terms_of(tokens: Tokens) -> Terms:
    tokens = tokens.with_shared()
    spelled = unicodedata.normalize("NFKD", "\n".join([*tokens.spellings, ""]).casefold())
    letters = np.frombuffer(spelled.encode("utf-32-le", "replace"), np.uint32)
    starts = np.append(0, np.flatnonzero(letters == ord("\n")) + 1)
    capitals = np.zeros(len(tokens.indices), np.int8) if tokens.capitals is None else tokens.capitals
    return Terms(*_list_terms(tokens.offsets, tokens.indices, capitals, tokens.words, letters, starts))


def join_terms(parts: Sequence[Terms]) -> Terms:
    lengths = np.concatenate([np.diff(part.offsets) for part in parts])
    terms = np.concatenate([part.terms.view(np.uint8) for part in parts])  # numpy copies records slowly
    return Terms(np.append(0, lengths.cumsum()), terms.view(TERM))


def word_keys(words: np.ndarray) -> np.ndarray:
    """Return the keys of the terms that these words' hashes give."""
    return (_mix(words, WORD) >> np.uint64(32)).astype(np.uint32) | np.uint32(WORD_BIT)


@kernel_part
def _mix(key: Any, value: int) -> Any:
    key = (key + np.uint64(value)) * _ODD
    return (key ^ (key >> np.uint64(29))) * _ODD


@kernel_part
def _is_han(letter: int) -> bool:
    return 0x3400 <= letter <= 0x9FFF or 0x20000 <= letter <= 0x3134F


@kernel_part
def _prefix(letters: np.ndarray, start: int, end: int) -> np.uint64:
    """Hash a word's first letters, which joins what stemmers keep apart: Syria and Syrian, or Orbán and Orban."""
    key, taken, is_plain = np.uint64(PREFIX), 0, True
    for i in range(start, end):
        is_plain &= letters[i] >= ord("a")
    for i in range(start, end - (is_plain and letters[end - 1] == ord("s"))):
        if not 0x300 <= letters[i] < 0x370 and (taken < PREFIX_LETTERS or not is_plain):
            key, taken = _mix(key, letters[i]), taken + 1
    return key


@kernel_part
def _add(terms: np.ndarray, seen: np.ndarray, start: int, end: int, mixed: np.uint64, kind: int, place: int) -> int:
    """Append a term to `terms[start:end]`, unless it is there. `seen` is a hash table of rows. Returns the new end."""
    key = np.uint32((mixed >> np.uint64(32)) & ~np.uint32(WORD_BIT) | np.uint32(WORD_BIT if kind == WORD else 0))
    slot = key % _SEEN_SLOTS
    while seen[slot] >= start:
        if terms[seen[slot]].key == key:
            return end
        slot = (slot + 1) % _SEEN_SLOTS
    if end - start == MAX_TERMS:
        return end
    seen[slot], terms[end].key, terms[end].kind, terms[end].place = end, key, kind, place
    return end + 1


@kernel
def _list_terms(
    offsets: np.ndarray,
    indices: np.ndarray,
    capitals: np.ndarray,
    words: np.ndarray,
    letters: np.ndarray,
    starts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    room = 0
    for d in range(len(offsets) - 1):
        room += min(MAX_TERMS, 12 * (offsets[d + 1] - offsets[d]))
    terms, ends, seen = np.zeros(room + MAX_TERMS, TERM), np.zeros(len(offsets), np.int64), np.full(_SEEN_SLOTS, -1)
    for d in range(len(offsets) - 1):
        start = end = ends[d]
        previous = 0
        for place in range(min(offsets[d + 1] - offsets[d], MAX_WORDS)):
            token = offsets[d] + place
            word, first, last, before = (
                words[indices[token]],
                starts[indices[token]],
                starts[indices[token] + 1] - 1,
                end,
            )
            end = _add(terms, seen, start, end, _mix(word, WORD), WORD, place)
            if last > first and _is_han(letters[first]):
                for i in range(first, min(last, first + 5)):
                    end = _add(terms, seen, start, end, _mix(np.uint64(CHARACTER), letters[i]), CHARACTER, place)
                    if previous:
                        pair = _mix(_mix(np.uint64(CHARACTER_PAIR), previous), letters[i])
                        end = _add(terms, seen, start, end, pair, CHARACTER_PAIR, place)
                    previous = letters[i]
                continue
            previous = 0
            end = _add(terms, seen, start, end, _prefix(letters, first, last), PREFIX, place)
            for i in range(before, end):
                terms[i].capital = capitals[token]
            if place:
                end = _add(terms, seen, start, end, _mix(_mix(words[indices[token - 1]], PAIR), word), PAIR, place)
        ends[d + 1] = end
    return ends, terms[: ends[-1]].copy()
