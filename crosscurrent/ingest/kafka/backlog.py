"""What is known of each partition, and the records fetched but not yet read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kafka import TopicPartition
from kafka.consumer.fetcher import ConsumerRecord


@dataclass
class Cursor:
    fetched: int  # the next offset to ask the broker for
    end: int  # just past the last committed record, when last asked
    records: list[ConsumerRecord] = field(default_factory=list)

    @property
    def position(self) -> int:
        """Where reading resumes: past any transaction markers and compacted offsets."""
        return self.records[0].offset if self.records else self.fetched

    @property
    def waiting(self) -> int:
        """An upper bound, as offsets not yet fetched may have gaps."""
        return len(self.records) + max(0, self.end - self.fetched)


class Backlog:
    """Shares each batch evenly among the partitions that have records waiting. The caller does the locking."""

    def __init__(self) -> None:
        self.cursors: dict[TopicPartition, Cursor] = {}
        self.batch_size = 1
        self._turn = 0

    def wanted(self) -> set[TopicPartition]:
        """The partitions that are short of their share of the next batch. Only they are fetched."""
        shares = self._shares([cursor.waiting for cursor in self.cursors.values()])
        return {
            partition
            for (partition, cursor), share in zip(self.cursors.items(), shares, strict=True)
            if len(cursor.records) < share
        }

    def take(self) -> list[ConsumerRecord]:
        batch: list[ConsumerRecord] = []
        shares = self._shares([len(cursor.records) for cursor in self.cursors.values()])
        for cursor, share in zip(self.cursors.values(), shares, strict=True):
            batch += cursor.records[:share]
            del cursor.records[:share]
        self._turn += 1
        return batch

    def _shares(self, sizes: Sequence[int]) -> list[int]:
        """Equal shares of a batch, where what a small partition cannot use goes to the others."""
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
