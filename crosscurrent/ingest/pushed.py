"""Documents that a program hands to a running job. They cannot be asked for again, so each push is first written down.

Each push is one segment of a spool.
"""

import logging
import threading
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from crosscurrent.errors import CrosscurrentError
from crosscurrent.filesystem import Folder
from crosscurrent.ingest.documents import Document, Health, Positions, Record, Reject
from crosscurrent.ingest.records import parse_rows
from crosscurrent.ingest.settings import RecordSettings
from crosscurrent.ingest.spool import Segments, take_batch

log = logging.getLogger(__name__)

POSITION = "pushed"  # the number of records read


class _Pushes:
    """The segments of pushed records. The newest is never deleted, since it says where the numbering goes on."""

    def __init__(self, url: str) -> None:
        self.folder = Folder(url)
        self.segments = Segments(self.folder)
        self._newest = (-1, 0)  # its start and end

    def bounds(self) -> list[int]:
        """Return each segment's start, and then the last one's end."""
        starts = self.segments.starts()
        if starts and starts[-1] != self._newest[0]:
            self._newest = (starts[-1], starts[-1] + len(self.read(starts[-1])))
        return [*starts, self._newest[1]]

    def create(self, start: int, records: list[Record]) -> None:
        self.segments.create(start, {"records": [record._asdict() for record in records]})
        self._newest = (start, start + len(records))

    def read(self, start: int) -> list[Record]:
        try:
            rows = self.segments.read(start)["records"]
            return [Reject(**row) if "reason" in row else Document(**row) for row in rows]
        except (ValueError, KeyError, TypeError) as error:
            raise CrosscurrentError(f"{self.segments.url(start)} is damaged. Restore it.") from error


class PushWriter:
    """Stores the records that are pushed to one source. Threads may share it."""

    def __init__(self, source: str, settings: RecordSettings, url: str) -> None:
        # As in any other input, a `source` column counts only if the settings name it.
        fields = settings.fields.model_copy(update={"source": settings.fields.source or ""})
        self._source, self._settings = source, settings.model_copy(update={"fields": fields})
        self._pushes = _Pushes(url)
        self._lock = threading.Lock()

    def end(self) -> int:
        with self._lock:
            return self._pushes.bounds()[-1]

    def push(self, rows: Any) -> None:
        """Store all of the rows, or none."""
        with self._lock:
            start = self._pushes.bounds()[-1]
            records = list(parse_rows(rows, self._source, self._settings, start))
            try:
                if records:
                    self._pushes.create(start, records)
            except FileExistsError as error:
                raise CrosscurrentError(f"another program is pushing to {self._source}") from error


class PushReader:
    def __init__(self, positions: Positions, url: str) -> None:
        self._pushes = _Pushes(url)
        self._position: int = positions.get(POSITION, 0)
        self._bounds = self._pushes.bounds()
        self._unread: deque[Record] = deque()  # of the segment that the position is in

    def read(self, limit: int) -> list[Record]:
        self._bounds = self._pushes.bounds()
        return take_batch(self._records(), limit)

    def _records(self) -> Iterator[Record]:
        while self._position < self._bounds[-1]:
            if not self._unread:
                self._position = max(self._position, self._bounds[0])
                start = self._bounds[bisect_right(self._bounds, self._position) - 1]
                self._unread.extend(self._pushes.read(start)[self._position - start :])
                if not self._unread:
                    raise CrosscurrentError(f"{self._pushes.folder} lacks the push that starts at {self._position}")
            self._position += 1
            yield self._unread.popleft()

    def positions(self) -> Positions:
        return {POSITION: self._position}

    def health(self) -> Health:
        lag = max(0, self._bounds[-1] - self._position)
        return Health(at_end=not lag, lag=lag)

    def acknowledge(self, positions: Positions) -> None:
        try:
            for start, end in pairwise(self._bounds[:-1]):
                if end <= positions[POSITION]:
                    self._pushes.segments.delete(start)
        except Exception as error:  # object stores raise errors of their own
            log.warning("Cannot trim %s: %s", self._pushes.folder, error)

    def close(self) -> None:
        """Do nothing: there is nothing open."""
