"""Documents as overlapping runs of three words, by which repeated text is found."""

import re
from collections.abc import Sequence
from typing import Self

import numpy as np
import xxhash

from crosscurrent.tokens import Tokens

SHINGLE = 3  # words
LONG_RUN = 6  # words. A shorter run is as likely a name or an idiom, so it counts only at a document's end.
_GAP = 2  # words, such as a name or a month, that may vary within one run
_SHORT_LINE = 60  # characters
_SET_OFF = re.compile(r"\n\s*+\S|[|–—-](?<= .) (?:\S++ ?){1,3}+$").search
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


class WordSequences:
    """Documents as unchanging word hashes. Document `d` is `words[offsets[d]:offsets[d + 1]]`."""

    def __init__(self, offsets: np.ndarray, words: np.ndarray, sources: np.ndarray, signed: np.ndarray) -> None:
        self.offsets = offsets  # int64
        self.words = words  # uint32: the upper halves of their hashes
        self.sources = sources  # a uint32 hash for each document; each language of a source counts as one
        self.signed = signed  # bool: the document ends with a short line, or a name after " - " or " | "
        self.lengths = np.diff(offsets)

    @classmethod
    def of(cls, tokens: Tokens, texts: Sequence[str], sources: Sequence[str], languages: np.ndarray) -> Self:
        words = (tokens.words >> np.uint64(32)).astype(np.uint32)[tokens.indices]
        signed = np.array([_SET_OFF(text[-_SHORT_LINE:]) is not None for text in texts], bool)
        keys = list(zip(sources, languages.tolist(), strict=True))
        hash_of = {key: xxhash.xxh32_intdigest(ascii(key).encode()) for key in set(keys)}
        return cls(tokens.offsets, words, np.array([hash_of[key] for key in keys], np.uint32), signed)

    @classmethod
    def joined(cls, parts: Sequence["WordSequences"]) -> Self:
        offsets = np.concatenate([[0], *(part.lengths for part in parts)]).cumsum()
        names = ("words", "sources", "signed")
        return cls(offsets, *(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros(1, np.int64), np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0, bool))

    def __len__(self) -> int:
        return len(self.lengths)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"offsets": self.offsets, "words": self.words, "sources": self.sources, "signed": self.signed}

    def latest(self, documents: int, words: int) -> "WordSequences":
        """Return the last documents, within both limits."""
        first = max(len(self) - documents, int(np.searchsorted(self.offsets, self.offsets[-1] - words)))
        start = self.offsets[first]
        kept = (self.words[start:], self.sources[first:], self.signed[first:])
        return WordSequences(self.offsets[first:] - start, *(array.copy() for array in kept))

    def ends(self, words: int) -> "WordSequences":
        """Keep only so many words from each end of a long document."""
        long = np.flatnonzero(self.lengths > 2 * words)
        if not len(long):
            return self
        is_kept = np.ones(len(self.words), bool)
        for start, end in zip(self.offsets[long].tolist(), self.offsets[long + 1].tolist(), strict=True):
            is_kept[start + words : end - words] = False
        offsets = np.concatenate([[0], np.cumsum(np.minimum(self.lengths, 2 * words))])
        return WordSequences(offsets, self.words[is_kept], self.sources, self.signed)

    def documents_at(self, places: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.offsets, places, "right") - 1

    def shingles(self) -> np.ndarray:
        """Return the hash of the shingle that starts at each word, or 0. A signature may have just two words."""
        words = np.concatenate([self.words, np.zeros(SHINGLE - 1, np.uint32)]).astype(np.uint64)
        hashes = words[:-2] * _MIXERS[0]
        hashes += words[1:-1] * _MIXERS[1]
        ends, has_two = self.offsets[1:], self.lengths >= 2
        pairs = hashes[ends[has_two] - 2] * self.signed[has_two]
        hashes += words[2:] * _MIXERS[2]
        hashes[ends[has_two] - 2] = pairs
        hashes[ends[self.lengths > 0] - 1] = 0
        return hashes

    def runs(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return those of these rising places that lie in runs that count, and the runs' starts and ends."""
        if not len(places):
            return places, places, places
        documents = self.documents_at(places)
        limits = self.offsets[documents + 1]
        is_first = np.r_[True, (np.diff(places) > SHINGLE + _GAP) | (np.diff(documents) > 0)]
        firsts = np.flatnonzero(is_first)
        lasts = np.r_[firsts[1:], len(places)] - 1
        starts, ends = places[firsts], np.minimum(places[lasts] + SHINGLE, limits[lasts])
        counts = (lasts - firsts + SHINGLE >= LONG_RUN) | (ends == limits[lasts])
        return places[counts[np.cumsum(is_first) - 1]], starts[counts], ends[counts]


def places_of(wanted: np.ndarray, shingles: np.ndarray) -> np.ndarray:
    """Return where the sorted `wanted` shingles stand. A table of their upper bits rules out most places."""
    if not len(wanted):
        return np.zeros(0, np.int64)
    bits = min(len(wanted).bit_length() + 6, 24)
    shift, table = np.uint64(64 - bits), np.zeros(1 << bits, bool)
    table[wanted >> shift] = True
    places = np.flatnonzero(table[(shingles >> shift).view(np.int64)])
    slots = np.minimum(np.searchsorted(wanted, shingles[places]), len(wanted) - 1)
    return places[wanted[slots] == shingles[places]]
