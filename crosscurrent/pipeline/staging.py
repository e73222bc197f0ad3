"""Holds a `fit`'s records, and deals them out as rounds."""

import pickle
import tempfile
from array import array
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from crosscurrent.actors.pooling import FEW_SOURCES
from crosscurrent.ingest.documents import MAX_BATCH_BYTES, Document, Health, Positions, Record, record_bytes

_HELD_BYTES = 2**26
_UNTIMED_TOGETHER = 20  # an overlap with the store shows only in rows that come together
_RECORD_BYTES = 150  # about what a record takes besides its text: its id, source, time and position


class Staging:
    """Keeps a bounded number of bytes in memory, and the rest in a nameless temporary file."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._file = tempfile.SpooledTemporaryFile(1)  # noqa: SIM115 (it lives as long as the object)
        codes: dict[str, int] = {}
        self._held: list[Record] = []  # the first
        self.bytes, offsets, sizes, sources, times = 0, array("q", [0]), array("q"), array("q"), array("d")
        for record in records:
            sizes.append(_RECORD_BYTES + record_bytes(record))
            self.bytes += sizes[-1]
            if self.bytes <= _HELD_BYTES:
                self._held.append(record)
            else:
                offsets.append(offsets[-1] + self._file.write(pickle.dumps(record)))
            sources.append(codes.setdefault(record.source, len(codes)))
            times.append(record.time if isinstance(record, Document) and record.time is not None else np.nan)
        self._offsets, self._sizes, self._sources, self._times = offsets, *map(np.array, (sizes, sources, times))

    def __len__(self) -> int:
        return len(self._sources)

    def whole(self) -> Iterator[list[Record]]:
        """Yield all the records as one round, in the order given."""
        with self._file:
            records = self._read(np.arange(len(self)))
        yield records

    def rounds(self, batch_size: int) -> Iterator[list[Record]]:
        """Yield rounds in time order across all sources. Without times, a few sources each have a batch in each."""
        if np.isnan(self._times).all() and self._sources.max() < FEW_SOURCES:
            turns = pd.Series(self._sources).groupby(self._sources).cumcount().to_numpy() // batch_size
            order = np.argsort(turns, kind="stable")
            rounds = np.split(order, np.flatnonzero(np.diff(turns[order])) + 1)
        else:
            rounds = np.split(self._time_order(), range(batch_size, len(self), batch_size))
        with self._file:
            for indices in rounds:
                pieces = self._sizes[indices].cumsum() // MAX_BATCH_BYTES
                yield from map(self._read, np.split(indices, np.flatnonzero(np.diff(pieces)) + 1))

    def _time_order(self) -> np.ndarray:
        """Return the records' order by time. Those with none keep their order, and are spread among the rest."""
        is_timed = ~np.isnan(self._times)
        places = np.empty(len(self))
        by_time = np.flatnonzero(is_timed)[np.argsort(self._times[is_timed], kind="stable")]
        for indices, together in ((by_time, 1), (np.flatnonzero(~is_timed), _UNTIMED_TOGETHER)):
            places[indices] = np.arange(len(indices)) // together * together / max(1, len(indices))
        return np.argsort(places, kind="stable")

    def _read(self, indices: np.ndarray) -> list[Record]:
        held = self._held
        return [held[index] if index < len(held) else self._load(index - len(held)) for index in indices.tolist()]

    def _load(self, place: int) -> Record:
        self._file.seek(self._offsets[place])
        return pickle.loads(self._file.read(self._offsets[place + 1] - self._offsets[place]))


class EmptyReader:
    """An input that is always at its end, for a job that is handed its records."""

    def read(self, limit: int) -> list[Record]:
        return []

    def positions(self) -> Positions:
        return {}

    def health(self) -> Health:
        return Health(at_end=True)

    def acknowledge(self, positions: Positions) -> None:
        """Do nothing: there is nobody to tell."""

    def close(self) -> None:
        """Do nothing: there is nothing open."""
