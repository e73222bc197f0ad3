"""Records that cannot be asked for again are written down before anything else sees them."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import orjson

from crosscurrent.filesystem import Folder
from crosscurrent.ingest.documents import MAX_BATCH_BYTES, Record, record_bytes


def take_batch(records: Iterable[Record], limit: int) -> list[Record]:
    """Take as many records as one `Reader.read` may return, and draw none beyond them."""
    batch, size = [], 0
    for record in islice(records, limit):
        batch.append(record)
        if (size := size + record_bytes(record)) >= MAX_BATCH_BYTES:
            break
    return batch


class Segments:
    """A folder of immutable JSON files. Records are numbered from 0, and a segment is named after its first."""

    def __init__(self, folder: Folder, subfolder: str = "") -> None:
        self._folder, self._subfolder = folder, subfolder

    def starts(self) -> list[int]:
        stems = (name.removesuffix(".json") for name in self._folder.names(self._subfolder))
        return [int(stem) for stem in stems if stem.isdigit()]

    def create(self, start: int, content: dict[str, Any]) -> None:
        """Write a segment. Raise FileExistsError if another writer got there first."""
        self._folder.create(self._path(start), orjson.dumps({"format": 1} | content))

    def overwrite(self, start: int, content: dict[str, Any]) -> None:
        """Replace a segment with one of as many records, from which deleted text has been taken."""
        self._folder.replace(self._path(start), orjson.dumps(content))

    def read(self, start: int) -> dict[str, Any]:
        return orjson.loads(self._folder.read(self._path(start)))

    def delete(self, start: int) -> None:
        self._folder.delete(self._path(start))

    def url(self, start: int) -> str:
        return self._folder.url(self._path(start))

    def _path(self, start: int) -> str:
        return f"{self._subfolder}/{start:012d}.json".lstrip("/")
