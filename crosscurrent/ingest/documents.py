"""What a reader yields, and what every reader promises."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple, Protocol

# Where reading resumes, as JSON values by file, partition or spool. Never by shard, so that shards can change.
Positions = Mapping[str, Any]

# A batch is full once its records come to this, however few they are. The record that passes it is still included.
MAX_BATCH_BYTES = 16 * 2**20
_KEPT_FIELDS = ("source", "id", "title", "text", "url", "label", "vector")


class Document(NamedTuple):
    source: str
    id: str
    text: str
    position: str  # for people: "posts.csv:12", "wire[0]@300"
    time: float | None = None  # seconds since the epoch
    time_origin: str | None = None  # "record", "zone" (the configured one was assumed), "broker" or "fetch"
    title: str | None = None
    url: str | None = None
    label: str | None = None  # for evaluation alone
    vector: list[float] | None = None  # the user's own embedding
    attributes: str | None = None  # the user's own columns, as a JSON object; they never reach a model
    language: str | None = None  # a code such as "de", where the record or the settings state one
    file: int = 0  # a token for the file that it was read from
    ordinal: int = 0  # its place in that file, from 1, if it has no id of its own
    in_log: bool = False  # the file goes on from a rotated one


class Reject(NamedTuple):
    """A record that is set aside."""

    source: str
    position: str
    reason: str  # a short fixed phrase, such as "duplicate" or "malformed"
    detail: str = ""
    id: str | None = None
    record: str | None = None  # as it was written or, once decoded, as a JSON object

    @classmethod
    def of(cls, document: Document, reason: str, detail: str) -> "Reject":
        """Return a reject that keeps the document's fields."""
        fields = {name: value for name in _KEPT_FIELDS if (value := getattr(document, name)) is not None}
        if document.time is not None:
            fields["time"] = datetime.fromtimestamp(document.time, UTC).isoformat()
        fields |= {"attributes": json.loads(document.attributes)} if document.attributes else {}
        record = json.dumps(fields, ensure_ascii=False)
        return cls(document.source, document.position, reason, detail, document.id, record)

    @classmethod
    def erased(cls, source: str, position: str) -> "Reject":
        return cls(source, position, "erased", "it was erased from this run")


Record = Document | Reject


def record_bytes(record: Record) -> int:
    """Return what a record counts towards MAX_BATCH_BYTES. Only the record decides, so a replay cuts alike."""
    if isinstance(record, Reject):
        return len(record.detail) + len(record.record or "")
    size = 4 * len(record.vector or ())
    for text in (record.text, record.title, record.url, record.attributes):
        if text:
            size += len(text) if text.isascii() else len(text.encode())
    return size


def batch_bytes(records: Iterable[Record]) -> int:
    return sum(map(record_bytes, records))


@dataclass(frozen=True)
class Health:
    at_end: bool  # everything there is has been read (each feed: tried once)
    lag: int | None = None  # records waiting, where that can be known; for files, an estimate
    error: str | None = None  # set while the input is failing
    lost: int = 0  # records that expired unread, since the reader opened
    layouts: tuple[str, ...] = ()  # for people: which columns were taken for what, a line for each kind of record


class Reader(Protocol):
    """One shard of one input. Opened at the same positions, it yields the same records again."""

    def read(self, limit: int) -> list[Record]:
        """Read up to `limit` records, ending with the one that brings `batch_bytes` to MAX_BATCH_BYTES.

        A batch that reaches neither bound means that nothing more is waiting. Files fill it or give their end; a
        quiet or broken stream returns promptly.
        """

    def positions(self) -> Positions:
        """Return a fresh copy of the positions of this shard's files or partitions, just past the last record."""

    def health(self) -> Health: ...

    def acknowledge(self, positions: Positions) -> None:
        """Note that these positions are committed, and will never be asked for again. It never raises."""

    def close(self) -> None: ...
