"""The index of every document that a run has stored, by which a repeat is known. It holds hashes, and no text."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from crosscurrent.store.commits import CHECKPOINTS, Store
from crosscurrent.store.manifest import DamagedFileError, StoredFile
from crosscurrent.store.parquet import Encoded

SKETCH_BINS = 64
# A file is an array of these, sorted by key.
IDENTITY = np.dtype(
    [
        ("key", "<u8"),  # of the source and the id; with no id, of the source and the content
        ("content", "<u8"),  # of the title, time and text; with no id, of the default id
        ("file", "<u8"),  # the input file's token, or 0
        ("place", "<i8"),  # see `places`
        ("time", "<f8"),  # as the record states it, or NaN
        ("sketch", "u1", SKETCH_BINS // 2),  # a MinHash of the text, with four bits to a bin
    ]
)
SEQUENCE_BITS = 40

_FILTER_BITS, _FILTER_PROBES = 15, 8  # for each document; one absent key in 1,200 passes
_BLOCK_ROWS = 128  # with a key for each block, memory comes to 15.5 bits a document
_HELD_ROWS = 4_096  # a smaller file stays in memory whole
_LARGEST_ROWS = 500_000  # bounds the memory that a merge takes
_SKIPPED_REMOTE_BLOCKS = 32  # reading this many unwanted blocks is quicker than another request


def places(source_codes: np.ndarray, sequence: np.ndarray) -> np.ndarray:
    """Return one number for each document, from its source's place in `Progress.documents` and its `sequence`."""
    return source_codes.astype(np.int64) << SEQUENCE_BITS | sequence


class IdentityIndex:
    """An index in sorted files, merged as they gather. Each has a Bloom filter, so a new key is seldom sought."""

    def __init__(self, store: Store, files: Sequence[StoredFile]) -> None:
        self._store = store
        self._segments: list[_Segment] = []
        self._unsaved = np.empty(0, IDENTITY)
        self.is_damaged = False
        for file in files:
            try:
                self._segments.append(_Segment(store, file, np.frombuffer(store.read(file), IDENTITY)))
            except DamagedFileError as error:
                store.warn_of_damage(f"{error}. It is made again from the stored documents.")
                self.is_damaged = True

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Return every row that has one of the keys."""
        keys = np.unique(keys)
        return np.concatenate([_with_keys(self._unsaved, keys), *(segment.find(keys) for segment in self._segments)])

    def keys_at(self, places: np.ndarray) -> np.ndarray:
        """Return the keys of the documents at these places. Unless there are none, it reads every file."""
        tables = chain([self._unsaved], (segment.rows() for segment in self._segments if len(places)))
        return np.concatenate([rows["key"][np.isin(rows["place"], places)] for rows in tables])

    def add(self, rows: np.ndarray) -> None:
        rows = _sorted(rows)
        self._unsaved = np.insert(self._unsaved, np.searchsorted(self._unsaved["key"], rows["key"]), rows)
        if len(self._unsaved) >= _LARGEST_ROWS:
            self.save()

    def save(self) -> list[StoredFile]:
        """Write the rows that were added, and return the files for a manifest to list."""
        if count := len(self._unsaved):
            parts = [self._unsaved]
            while self._segments and (last := self._segments[-1].file.rows) <= min(2 * count, _LARGEST_ROWS - count):
                parts.append(self._segments.pop().rows())
                count += last
            rows = _sorted(np.concatenate(parts))
            file = self._store.write("identities", Encoded(rows.tobytes(), count), CHECKPOINTS, "bin")
            self._segments.append(_Segment(self._store, file, rows))
            self._unsaved = np.empty(0, IDENTITY)
        return [segment.file for segment in self._segments]


class _Segment:
    def __init__(self, store: Store, file: StoredFile, rows: np.ndarray) -> None:
        self._store, self.file = store, file
        self._held = rows if len(rows) <= _HELD_ROWS else None
        if self._held is None:
            keys = rows["key"].copy()
            self._first_keys = keys[::_BLOCK_ROWS].copy()
            bits = np.zeros(_FILTER_BITS * len(keys), bool)
            for probe in range(_FILTER_PROBES):
                bits[self._bits(keys, probe)] = True
            self._filter = np.packbits(bits, bitorder="little")

    def rows(self) -> np.ndarray:
        return np.frombuffer(self._store.read(self.file), IDENTITY) if self._held is None else self._held

    def find(self, keys: np.ndarray) -> np.ndarray:
        if self._held is not None:
            return _with_keys(self._held, keys)
        for probe in range(_FILTER_PROBES):
            bits = self._bits(keys, probe)
            keys = keys[(self._filter[bits >> 3] >> (bits & 7)) & 1 == 1]
            if not len(keys):
                return np.empty(0, IDENTITY)
        starts = np.maximum(np.searchsorted(self._first_keys, keys) - 1, 0)
        ends = np.maximum(np.searchsorted(self._first_keys, keys, "right"), 1)
        folder = self._store.folder
        is_apart = starts[1:] > ends[:-1] + (0 if folder.is_local else _SKIPPED_REMOTE_BLOCKS)
        bounds = np.array([starts[np.r_[True, is_apart]], ends[np.r_[is_apart, True]]]) * _BLOCK_ROWS
        pieces = folder.read_ranges(self.file.path, *(np.minimum(bounds, self.file.rows) * IDENTITY.itemsize).tolist())
        return _with_keys(np.frombuffer(b"".join(pieces), IDENTITY), keys)

    def _bits(self, keys: np.ndarray, probe: int) -> np.ndarray:
        """Return each key's bit in the filter, by double hashing with its two halves."""
        hashes = (keys + (keys >> 32) * probe) & 0xFFFFFFFF
        return (hashes * (_FILTER_BITS * self.file.rows) >> 32).astype(np.int64)


def _sorted(rows: np.ndarray) -> np.ndarray:
    return rows.take(np.argsort(rows["key"], kind="stable"))


def _with_keys(rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return the sorted rows that have one of the distinct keys."""
    listed = np.ascontiguousarray(rows["key"])
    starts = np.searchsorted(listed, keys)
    counts = np.searchsorted(listed, keys, "right") - starts
    return rows.take(np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts))
