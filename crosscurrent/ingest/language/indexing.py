"""Turns texts into arrays of words, by way of a table that remembers every form it has met.

The rules of a language so run once for each form. `scanning` does the same for the cutting of texts into forms.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain, count, islice, pairwise
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from crosscurrent.tokens import Tokens

if TYPE_CHECKING:
    from crosscurrent.ingest.language.scanning import PieceTable

DROPPED = 0  # in place of a hash

_REPOST_MARKS = np.array([xxh32_intdigest(form) for form in (b"rt", b"via")], "<u4")
_LOWER_CASE_VOTES = 5  # titles and sentences capitalise any word, but a name is hardly ever in lower case
_LEAST_LOWER_CASE = 0.2  # of the words of a text that is not in title case
_ENTRY_BYTES = 140  # about what the table spends on a form, besides its characters
# A form's word, the word that other languages would make of it, a hash of its lower case, and its case.
_TRAITS = np.dtype([("word", "u8"), ("shared", "u8"), ("mark", "<u4"), ("is_capital", "i1"), ("is_lower", "i1")])

Split = Callable[[list[str]], Iterable[list[str]]]  # gives the forms of each of some texts


class FormTable:
    """The forms of one language that have been met so far. Results do not depend on what it holds."""

    def __init__(self, look_up: Callable[[str], tuple[int, int]]) -> None:
        """Start an empty table. `look_up` gives a form's word and its shared word, as hashes."""
        self._look_up = look_up
        self._rows: defaultdict[str, int] = defaultdict(count().__next__)
        self._forms: list[str] = []
        self._traits = bytearray()
        self.bytes = 0

    def index_forms(self, texts: Iterable[list[str]]) -> "IndexedForms":
        """Return texts that have been cut into their forms."""
        offsets, rows = self._rows_of(texts)
        distinct, written = _renumbered(rows, len(self._forms))
        return self._indexed(offsets, written, distinct)

    def index_pieces(self, texts: Sequence[str], split: Split) -> "IndexedForms":
        """Return the same as `index_forms(split(texts))`, but sooner, once the compiled scan has been loaded."""
        self.bytes -= self._pieces.bytes
        scanned = self._pieces.scan(texts, lambda pieces: self._rows_of(split(pieces)))
        self.bytes += self._pieces.bytes
        return self._indexed(*scanned)

    @cached_property
    def _pieces(self) -> "PieceTable":
        from crosscurrent.ingest.language.scanning import PieceTable

        return PieceTable()

    def _rows_of(self, texts: Iterable[list[str]]) -> tuple[np.ndarray, np.ndarray]:
        """Return each text's offset among the forms, and the forms' rows."""
        forms: list[str] = []
        ends = [0]
        for own in texts:
            forms += own
            ends.append(len(forms))
        rows = np.fromiter(map(self._rows.__getitem__, forms), np.intp, len(forms))
        if new := len(self._rows) - len(self._forms):
            self._learn(list(islice(reversed(self._rows), new))[::-1])
        return np.array(ends), rows

    def _indexed(self, offsets: np.ndarray, written: np.ndarray, rows: np.ndarray) -> "IndexedForms":
        return IndexedForms(offsets, written, np.frombuffer(self._traits, _TRAITS).take(rows), rows, self._forms)

    def _learn(self, forms: list[str]) -> None:
        traits = np.empty(len(forms), _TRAITS)
        hashes = np.fromiter(chain.from_iterable(map(self._look_up, forms)), np.uint64, 2 * len(forms))
        traits["word"], traits["shared"] = hashes.reshape(-1, 2).T
        marks = np.fromiter(map(xxh32_intdigest, map(str.encode, map(str.lower, forms))), "<u4", len(forms))
        traits["mark"] = np.where((marks == _REPOST_MARKS[:, None]).any(axis=0), 0, marks)
        traits["is_capital"] = np.fromiter(map(str.isupper, map(itemgetter(0), forms)), bool, len(forms))
        traits["is_lower"] = np.fromiter(map(str.islower, forms), bool, len(forms))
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
    traits: np.ndarray  # by form
    rows: np.ndarray  # by form: its place in `known`
    known: Sequence[str]

    def spell(self, forms: np.ndarray) -> list[str]:
        return list(map(self.known.__getitem__, self.rows[forms].tolist()))

    def tokens(self) -> Tokens:
        """Return the texts' words, each spelled as these texts most often write it."""
        written, is_capital, is_lower = self.written, self.traits["is_capital"], self.traits["is_lower"]
        votes = np.bincount(written, minlength=len(self.rows)) * np.where(is_lower, _LOWER_CASE_VOTES, 1)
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
        return kept, (offsets, word_of.take(written.take(kept)), words, self.spell(by_votes[commonest]))


def _outside_title_case(capitals: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the capitals, with none in a text Where Nearly Every Word Has One."""
    lengths, lower_case = np.diff(offsets), np.diff(np.searchsorted(np.flatnonzero(capitals < 0), offsets))
    return capitals * np.repeat(lower_case >= _LEAST_LOWER_CASE * lengths, lengths)
