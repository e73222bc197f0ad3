"""From texts as lists of written forms to arrays of words."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count, pairwise
from typing import NamedTuple, Self

import numpy as np
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from crosscurrent.tokens import Tokens

DROPPED = 0  # in place of a hash

_REPOST_MARKS = frozenset({"rt", "via"})
_LOWER_CASE_VOTES = 5  # titles and sentences capitalise any word, but a name is hardly ever in lower case
_LEAST_LOWER_CASE = 0.2  # of the words of a text that is not in title case


class IndexedForms(NamedTuple):
    """Text `t` is written with the forms `written[offsets[t]:offsets[t + 1]]`, numbered as they first appear."""

    offsets: np.ndarray
    written: np.ndarray
    forms: list[str]

    @classmethod
    def of(cls, texts: Iterable[list[str]]) -> Self:
        index_of: defaultdict[str, int] = defaultdict(count().__next__)
        written: list[int] = []
        offsets = [0]
        for forms in texts:
            written += map(index_of.__getitem__, forms)
            offsets.append(len(written))
        return cls(np.array(offsets), np.array(written, np.int32), list(index_of))

    @classmethod
    def joined(cls, pieces: Iterable["IndexedForms"]) -> Self:
        index_of: defaultdict[str, int] = defaultdict(count().__next__)
        lengths, written = [np.zeros(1, np.int64)], []
        for piece in pieces:
            lengths.append(np.diff(piece.offsets))
            written.append(np.array([index_of[form] for form in piece.forms], np.int32)[piece.written])
        return cls(np.concatenate(lengths).cumsum(), np.concatenate(written), list(index_of))

    def tokens(self, hashes: np.ndarray, shared_hashes: np.ndarray) -> Tokens:
        """Given each form's two hashes. A word is spelled as these texts most often write it."""
        is_lower = np.fromiter(map(str.islower, self.forms), bool, len(self.forms))
        votes = np.bincount(self.written, minlength=len(self.forms)) * np.where(is_lower, _LOWER_CASE_VOTES, 1)
        by_votes = np.argsort(-votes, kind="stable")
        is_capital = np.fromiter((form[0].isupper() for form in self.forms), np.int8, len(self.forms))
        cases = (is_capital - is_lower)[self.written]
        cases[self.offsets[:-1][np.diff(self.offsets) > 0]] = 0  # a text's first word
        kept, own = self._select(hashes, by_votes)
        shared_kept, shared = self._select(shared_hashes, by_votes)
        capitals = _outside_title_case(cases[kept], own[0])
        names_and_numbers = Tokens(*shared, is_capital[self.written[shared_kept]])
        return Tokens(*own, capitals, shared=names_and_numbers, fingerprints=self._fingerprints())

    def _fingerprints(self) -> np.ndarray:
        """Of all the forms in lower case, since "not" or a number makes another text, but for a repost's marks."""
        lower = map(str.lower, self.forms)
        hashes = [0 if form in _REPOST_MARKS else xxh32_intdigest(form.encode()) for form in lower]
        written = np.array(hashes, "<u4")[self.written]
        marks = np.flatnonzero(written == 0)
        joined, offsets = np.delete(written, marks).tobytes(), self.offsets - np.searchsorted(marks, self.offsets)
        return np.array([xxh3_64_intdigest(joined[a:b]) for a, b in pairwise((4 * offsets).tolist())], np.uint64)

    def _select(
        self, hashes: np.ndarray, by_votes: np.ndarray
    ) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]]:
        """The places of the forms that have a hash, and their offsets, indices, words and spellings."""
        is_word = hashes != DROPPED
        by_votes = by_votes[is_word[by_votes]]
        words, commonest, ranks = np.unique(hashes[by_votes], return_index=True, return_inverse=True)
        word_of = np.zeros(len(hashes), np.int32)
        word_of[by_votes] = ranks
        kept = np.flatnonzero(is_word[self.written])
        offsets = np.searchsorted(kept, self.offsets).astype(np.int64)
        spellings = [self.forms[index] for index in by_votes[commonest].tolist()]
        return kept, (offsets, word_of[self.written[kept]], words, spellings)


def _outside_title_case(capitals: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Where Nearly Every Word Has A Capital, none marks a name."""
    lengths, lower_case = np.diff(offsets), np.diff(np.concatenate([[0], np.cumsum(capitals < 0)])[offsets])
    return capitals * np.repeat(lower_case >= _LEAST_LOWER_CASE * lengths, lengths)
