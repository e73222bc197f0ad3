"""What is known of each partition, and the records fetched but not yet read."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kafka import TopicPartition

from crosscurrent.ingest.documents import MAX_BATCH_BYTES, Record
from crosscurrent.ingest.kafka.positions import LogPosition


class Fetched(NamedTuple):
    """A fetched record with its own position, since its log may be cut back or deleted while it waits here."""

    record: Record
    size: int
    offset: int
    epoch: int
    topic_id: str | None


@dataclass
class PartitionCursor:
    fetched: LogPosition  # what to ask the broker for next
    end: int | None = None  # just past the last committed record, when last asked
    records: deque[Fetched] = field(default_factory=deque)
    exists: bool = True
    confirmed: bool = True  # that the present leader holds what was read
    is_finished: bool = False  # the next record is stamped at or after the setting `end`
    silent_since: float | None = None  # no leader has answered since then

    @property
    def position(self) -> LogPosition:
        """Where reading resumes: past any transaction markers and compacted offsets."""
        if not self.records:
            return self.fetched
        return LogPosition(self.records[0].offset, self.records[0].epoch, self.records[0].topic_id)

    @property
    def unfetched(self) -> int:
        """An upper bound on the records not yet fetched, as offsets may have gaps."""
        return 0 if self.is_finished else max(0, (self.end or 0) - self.fetched.offset)

    @property
    def lag(self) -> int:
        return len(self.records) + (self.unfetched if self.exists else 0)

    @property
    def is_reachable(self) -> bool:
        return self.exists and not self.silent_since

    @property
    def at_end(self) -> bool:
        is_fetched = self.is_reachable and self.confirmed and self.fetched.offset == self.end
        return not self.records and (is_fetched or self.is_finished or not self.exists)


class Backlog:
    """Shares each batch evenly among the partitions that have records waiting. The caller does the locking."""

    def __init__(self) -> None:
        self.cursors: dict[TopicPartition, PartitionCursor] = {}
        self.batch_size = 1
        self._bytes = 0
        self._turn = 0

    def wanted(self) -> set[TopicPartition]:
        """Return the partitions that are short of their share of the next batch. Only they are fetched."""
        if self._bytes >= MAX_BATCH_BYTES:
            return set()
        shares = self._shares([each.lag if each.is_reachable else len(each.records) for each in self.cursors.values()])
        return {
            partition
            for (partition, cursor), share in zip(self.cursors.items(), shares, strict=True)
            if len(cursor.records) < share
        }

    def doubted(self) -> set[TopicPartition]:
        """Return the partitions whose log may have been cut back. Fetching makes the broker say so."""
        return {
            partition
            for partition, cursor in self.cursors.items()
            if cursor.is_reachable
            and not (cursor.records or cursor.is_finished)
            and (not cursor.confirmed or (cursor.end is not None and cursor.fetched.offset > cursor.end))
        }

    def add(self, partition: TopicPartition, records: list[Fetched], reached: LogPosition) -> None:
        cursor = self.cursors[partition]
        cursor.records += records
        cursor.fetched, cursor.end = reached, max(cursor.end or 0, reached.offset)
        self._bytes += sum(fetched.size for fetched in records)

    def take(self) -> list[Record]:
        queues = [cursor.records for cursor in self.cursors.values()]
        shares = deque(zip(queues, self._shares([len(queue) for queue in queues]), strict=True))
        # Each goes first in turn, since a batch of large records is full before it reaches the last.
        shares.rotate(-self._turn)
        self._turn += 1
        batch: list[Record] = []
        size = 0
        for queue, share in shares:
            for _ in range(share):
                if size >= MAX_BATCH_BYTES:
                    break
                fetched = queue.popleft()
                batch.append(fetched.record)
                size += fetched.size
        self._bytes -= size
        return batch

    def _shares(self, sizes: Sequence[int]) -> list[int]:
        """Divide a batch equally among partitions. What a small one cannot use goes to the others."""
        count, left = len(sizes), self.batch_size
        level = left
        for rank, size in enumerate(sorted(sizes)):
            if size > left // (count - rank):
                level = left // (count - rank)
                break
            left -= size
        shares = [min(size, level) for size in sizes]
        # The odd records go to each partition in turn, so that a small batch starves none.
        larger = [index for index, size in enumerate(sizes) if size > level]
        for step in range(min(len(larger), self.batch_size - sum(shares))):
            shares[larger[(self._turn + step) % len(larger)]] += 1
        return shares
