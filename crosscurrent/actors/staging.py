"""Deals a stream of records out by source, so that every source has a batch in every round of a `fit`."""

import pickle
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from crosscurrent.ingest.documents import Health, Positions, Record

_HELD_RECORDS = 50_000


class Staging:
    """Holds a bounded number of records in memory, and the rest in a nameless temporary file."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.counts: Counter[str] = Counter()
        self._held: dict[str, list[Record]] = defaultdict(list)
        self._offsets: dict[str, list[int]] = defaultdict(list)
        self._spill = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the object)
        for number, record in enumerate(records, 1):
            self.counts[record.source] += 1
            self._held[record.source].append(record)
            if number % _HELD_RECORDS == 0:
                for source, held in self._held.items():
                    self._offsets[source].append(self._spill.tell())
                    pickle.dump(held, self._spill)
                self._held.clear()

    def rounds(self, batch_size: int) -> Iterator[list[Record]]:
        streams = [self._records(source) for source in sorted(self.counts)]
        with self._spill:
            while batch := [record for stream in streams for record in islice(stream, batch_size)]:
                yield batch

    def _records(self, source: str) -> Iterator[Record]:
        for offset in self._offsets[source]:
            self._spill.seek(offset)
            yield from pickle.load(self._spill)
        yield from self._held.pop(source, [])


class ListReader:
    """Gives whatever it was last handed, whole, as one round."""

    def __init__(self) -> None:
        self.waiting: list[Record] = []

    def read(self, limit: int) -> list[Record]:
        records, self.waiting = self.waiting, []
        return records

    def positions(self) -> Positions:
        return {}

    def health(self) -> Health:
        return Health(at_end=not self.waiting)

    def acknowledge(self, positions: Positions) -> None:
        """There is nobody to tell."""

    def close(self) -> None:
        """There is nothing open."""
