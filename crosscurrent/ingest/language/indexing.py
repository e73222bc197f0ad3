"""Turns texts into arrays of words, by way of a table that remembers every form it has met.

A text is first cut into pieces, at the ASCII characters that no form can hold. The rules of its language then run once
for each piece and form that is new to the table.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, count, filterfalse, pairwise, repeat
from operator import itemgetter
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from crosscurrent.tokens import Tokens, runs_at

DROPPED = 0  # in place of a hash
JOINERS = b"'.-&"  # that a form may have inside it
# Turns whatever separates pieces into spaces.
BLANKED = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in JOINERS else ord(" ") for byte in range(256))

_REPOST_MARKS = np.array([xxh32_intdigest(form) for form in (b"rt", b"via")], "<u4")
_LOWER_CASE_VOTES = 5  # titles and sentences capitalise any word, but a name is hardly ever in lower case
_LEAST_LOWER_CASE = 0.2  # of the words of a text that is not in title case
_UNKNOWN = (-1,)
_ENTRY_BYTES = 140  # about what the table spends on a piece or form, besides its characters
# A form's word, the word that other languages would make of it, a hash of its lower case, and its case.
_TRAITS = np.dtype([("word", "u8"), ("shared", "u8"), ("mark", "<u4"), ("is_capital", "i1"), ("is_lower", "i1")])

Item = TypeVar("Item", str, bytes)


@dataclass(frozen=True)
class Numbered(Generic[Item]):
    """Texts as items numbered by first appearance. Text `t` is `numbers[offsets[t]:offsets[t + 1]]`."""

    offsets: np.ndarray
    numbers: np.ndarray
    items: list[Item]


def numbered(texts: Iterable[Iterable[Item]]) -> Numbered[Item]:
    number_of: defaultdict[Item, int] = defaultdict(count().__next__)
    numbers: list[int] = []
    offsets = [0]
    for items in texts:
        numbers += map(number_of.__getitem__, items)
        offsets.append(len(numbers))
    return Numbered(np.array(offsets), np.array(numbers, np.int32), list(number_of))


class FormTable:
    """The pieces and forms of one language that have been met so far. Results do not depend on what it holds."""

    def __init__(self, look_up: Callable[[str], tuple[int, int]]) -> None:
        """Start an empty table. `look_up` gives a form's word and its shared word, as hashes."""
        self._look_up = look_up
        self._pieces: dict[bytes, tuple[int, ...]] = {}  # each one's forms, as rows
        self._rows: dict[str, int] = {}
        self._forms: list[str] = []
        self._traits = bytearray()
        self.bytes = 0

    def index_pieces(self, texts: Numbered[bytes], split: Callable[[list[str]], Iterable[list[str]]]) -> "IndexedForms":
        """Return texts of pieces as forms. `split` gives the forms of each of some pieces."""
        known = list(map(self._pieces.get, texts.items, repeat(_UNKNOWN)))
        if unknown := [number for number, rows in enumerate(known) if rows is _UNKNOWN]:
            new = list(map(texts.items.__getitem__, unknown))
            forms = list(split(list(map(bytes.decode, new))))
            self._learn(dict.fromkeys(chain.from_iterable(forms)))
            row_of, pieces = self._rows.__getitem__, self._pieces
            for number, piece, own in zip(unknown, new, forms, strict=True):
                known[number] = pieces[piece] = tuple(map(row_of, own))
            self.bytes += sum(map(len, new)) + _ENTRY_BYTES * len(new) + 8 * sum(map(len, forms))
        starts = np.concatenate([[0], np.fromiter(map(len, known), np.int64, len(known)).cumsum()])
        rows, numbers = _renumbered(np.fromiter(chain.from_iterable(known), np.intp, starts[-1]), len(self._forms))
        places, ends = runs_at(starts, texts.numbers)
        return self._indexed(ends[texts.offsets], numbers.take(places), rows)

    def index_forms(self, texts: Numbered[str]) -> "IndexedForms":
        self._learn(texts.items)
        rows = np.fromiter(map(self._rows.__getitem__, texts.items), np.int32, len(texts.items))
        return self._indexed(texts.offsets, texts.numbers.astype(np.intp), rows)

    def _indexed(self, offsets: np.ndarray, written: np.ndarray, rows: np.ndarray) -> "IndexedForms":
        forms = list(map(self._forms.__getitem__, rows.tolist()))
        return IndexedForms(offsets, written, forms, np.frombuffer(self._traits, _TRAITS).take(rows))

    def _learn(self, distinct: Iterable[str]) -> None:
        if not (forms := list(filterfalse(self._rows.__contains__, distinct))):
            return
        traits = np.empty(len(forms), _TRAITS)
        hashes = np.fromiter(chain.from_iterable(map(self._look_up, forms)), np.uint64, 2 * len(forms))
        traits["word"], traits["shared"] = hashes.reshape(-1, 2).T
        marks = np.fromiter(map(xxh32_intdigest, map(str.encode, map(str.lower, forms))), "<u4", len(forms))
        traits["mark"] = np.where(np.isin(marks, _REPOST_MARKS), 0, marks)
        traits["is_capital"] = np.fromiter(map(str.isupper, map(itemgetter(0), forms)), bool, len(forms))
        traits["is_lower"] = np.fromiter(map(str.islower, forms), bool, len(forms))
        self._rows.update(zip(forms, count(len(self._forms))))
        self._forms += forms
        self._traits += traits.tobytes()
        self.bytes += sum(map(len, forms)) + _ENTRY_BYTES * len(forms)


def _renumbered(rows: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct rows, all below `size`, in order of first appearance, and each row's place among them."""
    places, by_row = np.arange(len(rows)), np.empty(size, np.intp)
    by_row[rows] = len(rows)
    np.minimum.at(by_row, rows, places)
    distinct = rows[by_row[rows] == places]
    by_row[distinct] = places[: len(distinct)]
    return distinct, by_row[rows]


class IndexedForms(NamedTuple):
    """Texts as forms numbered by first appearance. Text `t` is `written[offsets[t]:offsets[t + 1]]`."""

    offsets: np.ndarray
    written: np.ndarray  # intp, which numpy would otherwise convert to for each look-up
    forms: list[str]
    traits: np.ndarray  # by form

    def tokens(self) -> Tokens:
        """Return the texts' words, each spelled as these texts most often write it."""
        written, is_capital, is_lower = self.written, self.traits["is_capital"], self.traits["is_lower"]
        votes = np.bincount(written, minlength=len(self.forms)) * np.where(is_lower, _LOWER_CASE_VOTES, 1)
        by_votes = np.argsort(-votes, kind="stable")
        cases = (is_capital - is_lower).take(written)
        cases[self.offsets[:-1][np.diff(self.offsets) > 0]] = 0  # a text's first word
        kept, own = self._select(written, self.traits["word"], by_votes)
        shared_kept, shared = self._select(written, self.traits["shared"], by_votes)
        capitals = _outside_title_case(cases.take(kept), own[0])
        names_and_numbers = Tokens(*shared, is_capital[written[shared_kept]])
        return Tokens(*own, capitals, shared=names_and_numbers, fingerprints=self._fingerprints())

    def _fingerprints(self) -> np.ndarray:
        """Hash each text's forms in lower case, but for a repost's marks. A "not" or a number makes another text."""
        hashes = self.traits["mark"].copy().take(self.written)
        marks = np.flatnonzero(hashes == 0)
        joined, offsets = np.delete(hashes, marks).data, self.offsets - np.searchsorted(marks, self.offsets)
        return np.array([xxh3_64_intdigest(joined[a:b]) for a, b in pairwise(offsets.tolist())], np.uint64)

    def _select(
        self, written: np.ndarray, hashes: np.ndarray, by_votes: np.ndarray
    ) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]]:
        """Return the places of the forms that have a hash, and their offsets, indices, words and spellings."""
        is_word = hashes != DROPPED
        by_votes = by_votes[is_word[by_votes]]
        words, commonest, ranks = np.unique(hashes[by_votes], return_index=True, return_inverse=True)
        word_of = np.zeros(len(hashes), np.int32)
        word_of[by_votes] = ranks
        kept = np.flatnonzero(is_word.take(written))
        offsets = np.searchsorted(kept, self.offsets).astype(np.int64)
        spellings = list(map(self.forms.__getitem__, by_votes[commonest].tolist()))
        return kept, (offsets, word_of.take(written.take(kept)), words, spellings)


def _outside_title_case(capitals: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the capitals, with none in a text Where Nearly Every Word Has One."""
    lengths, lower_case = np.diff(offsets), np.diff(np.searchsorted(np.flatnonzero(capitals < 0), offsets))
    return capitals * np.repeat(lower_case >= _LEAST_LOWER_CASE * lengths, lengths)
