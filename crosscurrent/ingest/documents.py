"""What a reader yields, and what every reader promises."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

# Where reading resumes, as JSON values by file, partition or spool. Never by shard, so that shards can change.
Positions = Mapping[str, Any]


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


class Reject(NamedTuple):
    """A record that is set aside."""

    source: str
    position: str
    reason: str  # a short fixed phrase, such as "duplicate" or "malformed"
    detail: str = ""
    id: str | None = None


Record = Document | Reject


@dataclass(frozen=True)
class Health:
    at_end: bool  # everything there is has been read (each feed: tried once)
    lag: int | None = None  # records waiting, where that can be known
    error: str | None = None  # set while the input is failing
    lost: int = 0  # records that expired unread, since the reader opened


class Reader(Protocol):
    """One shard of one input. Opened at the same positions, it yields the same records again."""

    def read(self, limit: int) -> list[Record]:
        """Up to `limit` records. Files give that many, or their end; a quiet or broken stream returns promptly."""

    def positions(self) -> Positions:
        """A fresh copy, just past the last record returned, for the files or partitions of this shard alone."""

    def health(self) -> Health: ...

    def acknowledge(self, positions: Positions) -> None:
        """These positions are committed and will never be asked for again. Best effort: it does not raise."""

    def close(self) -> None: ...
