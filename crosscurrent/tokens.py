"""Tokenised documents as arrays: what ingest hands to the models."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import Self

import numpy as np
import xxhash

_HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003134f]")


def word_hash(word: str) -> int:
    """Return a normalised word's stable 64-bit name. Its lowest bit says whether the word is Chinese."""
    return xxhash.xxh3_64_intdigest(word.encode()) & ~1 | (not word.isascii() and _HAN.search(word) is not None)


def is_chinese(words: np.ndarray) -> np.ndarray:
    return (words & np.uint64(1)).astype(bool)


def runs_at(offsets: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the places of the chosen runs, where run `r` is `offsets[r]:offsets[r + 1]`, and their new offsets."""
    starts = offsets[:-1].take(chosen)
    lengths = offsets[1:].take(chosen) - starts
    taken = _offsets(lengths)
    starts -= taken[:-1]
    places = np.repeat(starts, lengths)
    places += np.arange(len(places))
    return places, taken


@dataclass(frozen=True)
class Tokens:
    """Tokenised documents. Document `d` is `words[indices[offsets[d]:offsets[d + 1]]]`, and may be empty."""

    offsets: np.ndarray  # int64, one more than there are documents
    indices: np.ndarray  # int32
    words: np.ndarray  # uint64 hashes, distinct
    spellings: Sequence[str]  # how these documents write each word
    # int8, one for each index: 1 where the word has a capital in mid-text, -1 where it has none, 0 for no evidence.
    capitals: np.ndarray | None = None
    languages: np.ndarray | None = None  # an ISO 639 code for each document; None where all are English or Chinese
    shared: "Tokens | None" = None  # the same documents' names and numbers, as every language would hash them
    fingerprints: np.ndarray | None = None  # uint64: equal for documents written with the same forms in the same order

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @classmethod
    def from_words(cls, documents: Iterable[Iterable[str]]) -> Self:
        """Build tokens from documents that are already split into normalised words."""
        index_of: dict[str, int] = {}
        indices: list[int] = []
        offsets = [0]
        for document in documents:
            indices.extend(index_of.setdefault(word, len(index_of)) for word in document)
            offsets.append(len(indices))
        words = np.array([word_hash(word) for word in index_of], np.uint64)
        return cls(np.array(offsets, np.int64), np.array(indices, np.int32), words, list(index_of))

    @classmethod
    def concatenate(cls, parts: Sequence["Tokens"]) -> Self:
        """Join several sets of tokens. A word keeps the spelling of the first part that has it."""
        if not parts:
            return cls.from_words([])
        words, first, merged = np.unique(
            np.concatenate([part.words for part in parts]), return_index=True, return_inverse=True
        )
        bases = np.cumsum([0, *(len(part.words) for part in parts[:-1])])
        indices = np.concatenate([merged[base + part.indices] for base, part in zip(bases, parts, strict=True)])
        spellings = list(chain.from_iterable(part.spellings for part in parts))
        offsets = _offsets(np.concatenate([part.lengths for part in parts]))
        capitals = [np.zeros(len(part.indices), np.int8) if part.capitals is None else part.capitals for part in parts]
        filled = [part for part in parts if len(part)]
        shared = [part.shared for part in filled if part.shared is not None]
        return cls(
            offsets,
            indices.astype(np.int32),
            words,
            [spellings[i] for i in first.tolist()],
            np.concatenate(capitals),
            _joined([part.languages for part in filled]),
            cls.concatenate(shared) if 0 < len(shared) == len(filled) else None,
            _joined([part.fingerprints for part in filled]),
        )

    def take(self, documents: np.ndarray) -> Self:
        """Return the documents at these indices, with only the words that they use."""
        places, offsets = runs_at(self.offsets, documents)
        return replace(
            self._at(places, offsets),
            languages=None if self.languages is None else self.languages[documents],
            shared=None if self.shared is None else self.shared.take(documents),
            fingerprints=None if self.fingerprints is None else self.fingerprints[documents],
        )

    def with_shared(self) -> "Tokens":
        """Each document followed by its shared names and numbers, so that it can meet one in another language."""
        if self.shared is None or not len(self.shared.indices):
            return self
        both = Tokens.concatenate([replace(self, shared=None), self.shared])
        paired = both.take(np.arange(2 * len(self)).reshape(2, -1).T.ravel())
        return replace(
            paired, offsets=paired.offsets[::2].copy(), languages=self.languages, fingerprints=self.fingerprints
        )

    def _at(self, places: np.ndarray, offsets: np.ndarray) -> Self:
        indices = self.indices[places]
        is_used = np.zeros(len(self.words), bool)
        is_used[indices] = True
        return replace(
            self,
            offsets=offsets,
            indices=(np.cumsum(is_used, dtype=np.int32) - 1)[indices],
            words=self.words[is_used],
            spellings=list(compress(self.spellings, is_used.tolist())),
            capitals=None if self.capitals is None else self.capitals[places],
        )


def _joined(arrays: Sequence[np.ndarray | None]) -> np.ndarray | None:
    given = [array for array in arrays if array is not None]
    return np.concatenate(given) if 0 < len(given) == len(arrays) else None


def _offsets(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets
