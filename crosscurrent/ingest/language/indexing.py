"""From texts as lists of written forms to arrays of words."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count, pairwise
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from crosscurrent.tokens import Tokens

DROPPED = 0  # in place of a hash

_REPOST_MARKS = np.array([xxh32_intdigest(form) for form in (b"rt", b"via")], "<u4")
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
        written = self.written.astype(np.intp)  # or numpy would convert it for each look-up
        is_lower = np.fromiter(map(str.islower, self.forms), bool, len(self.forms))
        votes = np.bincount(written, minlength=len(self.forms)) * np.where(is_lower, _LOWER_CASE_VOTES, 1)
        by_votes = np.argsort(-votes, kind="stable")
        is_capital = np.fromiter(map(str.isupper, map(itemgetter(0), self.forms)), np.int8, len(self.forms))
        cases = (is_capital - is_lower).take(written)
        cases[self.offsets[:-1][np.diff(self.offsets) > 0]] = 0  # a text's first word
        kept, own = self._select(written, hashes, by_votes)
        shared_kept, shared = self._select(written, shared_hashes, by_votes)
        capitals = _outside_title_case(cases.take(kept), own[0])
        names_and_numbers = Tokens(*shared, is_capital[written[shared_kept]])
        return Tokens(*own, capitals, shared=names_and_numbers, fingerprints=self._fingerprints(written))

    def _fingerprints(self, written: np.ndarray) -> np.ndarray:
        """Of all the forms in lower case, since "not" or a number makes another text, but for a repost's marks."""
        by_form = np.fromiter(map(xxh32_intdigest, map(str.encode, map(str.lower, self.forms))), "<u4", len(self.forms))
        by_form[np.isin(by_form, _REPOST_MARKS)] = 0
        hashes = by_form.take(written)
        marks = np.flatnonzero(hashes == 0)
        joined, offsets = np.delete(hashes, marks).data, self.offsets - np.searchsorted(marks, self.offsets)
        return np.array([xxh3_64_intdigest(joined[a:b]) for a, b in pairwise(offsets.tolist())], np.uint64)

    def _select(
        self, written: np.ndarray, hashes: np.ndarray, by_votes: np.ndarray
    ) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]]:
        """The places of the forms that have a hash, and their offsets, indices, words and spellings."""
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
    """Where Nearly Every Word Has A Capital, none marks a name."""
    lengths, lower_case = np.diff(offsets), np.diff(np.searchsorted(np.flatnonzero(capitals < 0), offsets))
    return capitals * np.repeat(lower_case >= _LEAST_LOWER_CASE * lengths, lengths)
