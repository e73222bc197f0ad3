"""A feed's spool: a segment for each poll that brought news. The newest also says what the next poll must remember."""

import threading
from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple

from crosscurrent.filesystem import Folder
from crosscurrent.ingest.spool import Segments


class Item(NamedTuple):
    id: str
    title: str
    text: str
    url: str
    time: float
    time_origin: str
    author: str = ""
    category: str = ""
    publisher: str = ""


class Memory(NamedTuple):
    marks: list[str]  # of the entries that it has listed lately
    validators: dict[str, str]  # the headers that make the next request conditional
    ttl_seconds: int = 0  # kept, since an unchanged feed is not sent again


class Spool:
    """One feed's spool. The poller loads and appends, while the reader reads and trims from another thread."""

    def __init__(self, folder: Folder, key: str, position: int) -> None:
        self.key = key
        self.position = position  # the next item to read
        self.end = position
        self.memory = Memory([], {})
        self._segments = Segments(folder, key)
        self._starts: list[int] = []
        self._lock = threading.Lock()

    @property
    def segments(self) -> int:
        return len(self._starts)

    def load(self) -> None:
        starts = self._segments.starts()
        if not starts:
            return
        items, memory = self._segment(starts[-1])
        with self._lock:
            self._starts, self.memory = starts, memory
            self.end = max(self.position, starts[-1] + max(1, len(items)))

    def append(self, items: list[Item], memory: Memory) -> None:
        """Add a segment. Raise FileExistsError if another writer got there first."""
        if items:
            self._segments.create(self.end, {"items": [item._asdict() for item in items], **memory._asdict()})
        with self._lock:
            if items:
                self._starts.append(self.end)
            self.end += len(items)
            self.memory = memory

    def unread(self) -> tuple[list[Item], int]:
        """The rest of the segment that the position is in, and where it ends. A damaged or missing one has no items."""
        with self._lock:
            bounds = [*self._starts, self.end]
        index = bisect_right(bounds, self.position)
        start = bounds[index - 1] if index else self.position
        return self._segment(start)[0][self.position - start :], bounds[index]

    def trim(self, committed: int, keep_memory: bool) -> None:
        with self._lock:
            bounds = self._starts.copy() if keep_memory else [*self._starts, self.end]
        for start, stop in pairwise(bounds):
            if stop <= committed:
                self._segments.delete(start)
                with self._lock:
                    self._starts = [other for other in self._starts if other != start]

    def _segment(self, start: int) -> tuple[list[Item], Memory]:
        try:
            content = self._segments.read(start)
            memory = Memory(content["marks"], content["validators"], content.get("ttl_seconds", 0))
            return [Item(**item) for item in content["items"]], memory
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return [], Memory([], {})
