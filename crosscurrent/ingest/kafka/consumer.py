"""kafka-python's consumer, as a reader of assigned partitions needs it.

The client keeps topic ids and leader epochs to itself, and some of its calls spin or never return when a leader moves.
This module is where we reach into it, so recheck it against a real broker before allowing a newer kafka-python.
"""

import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from kafka import OffsetAndMetadata, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord, Fetcher
from kafka.errors import CorruptRecordError, RetriableError, UnknownBrokerIdError
from kafka.protocol.metadata import MetadataRequest

from crosscurrent.ingest.kafka.clients import Clients
from crosscurrent.ingest.kafka.errors import BrokerError
from crosscurrent.ingest.kafka.positions import LogPosition, partition_name

EARLIEST, LATEST = -2, -1  # the protocol's stand-ins for a time

_CHUNK_RECORDS = 64  # are unpacked at a time: compressed, a small fetch can hold a great deal
_POLL_MS = 100
_RETRY_SECONDS = 0.2


def _contains_abort_marker(_: Any, batch: Any) -> bool:
    """Tell whether a batch aborts. The client's version raises on an emptied control batch (KAFKA-7467)."""
    marker = next(batch, None) if batch.is_control_batch else None
    return marker is not None and marker.abort


Fetcher.PartitionRecords._contains_abort_marker = _contains_abort_marker


class TopicDescription(NamedTuple):
    id: str | None  # changes when a topic is made anew; brokers before 2.8 have none
    partitions: list[int]


class PartitionConsumer:
    """Reads partitions outside any consumer group, so it needs neither a coordinator nor a group's ACL."""

    def __init__(self, clients: Clients) -> None:
        self._name = clients.name
        self._client = client = clients.consumer()
        self.config: Mapping[str, Any] = client.config
        self._manager, self._cluster = client._manager, client._cluster
        self._fetcher, self._subscription = client._fetcher, client._subscription

    def close(self) -> None:
        self._client.close()

    def describe(self, topics: Collection[str] | None = None) -> dict[str, TopicDescription]:
        """Describe the topics that exist, by default all that this user may see. The client learns their leaders."""
        named = None if topics is None else [MetadataRequest.MetadataRequestTopic(name=name) for name in topics]

        async def ask() -> Any:
            request = MetadataRequest(topics=named, allow_auto_topic_creation=False)
            response = await self._manager.send(request)
            self._cluster.update_metadata(response)
            return response

        deadline = time.monotonic() + self.config["bootstrap_timeout_ms"] / 1000
        while not (answers := self._run([ask])):
            if time.monotonic() > deadline:
                raise BrokerError(f"{self._name} does not answer.")
            time.sleep(_RETRY_SECONDS)
        return {
            topic.name: TopicDescription(
                str(topic.topic_id) if topic.topic_id else None, sorted(p.partition_index for p in topic.partitions)
            )
            for topic in answers[0].topics
            if not topic.error_code and not topic.is_internal
        }

    def try_offsets(self, partitions: Collection[TopicPartition], time_ms: int) -> dict[TopicPartition, int | None]:
        """Ask each leader once. A partition with no answer is left out; one with no record that late has None."""
        by_leader: dict[int, dict[TopicPartition, tuple[int, int]]] = defaultdict(dict)
        for partition in partitions:
            if (leader := self._cluster.leader_for_partition(partition)) not in (None, -1):
                by_leader[leader][partition] = (time_ms, -1)

        def question(leader: int) -> Callable[[], Awaitable[dict[TopicPartition, int | None]]]:
            async def ask() -> dict[TopicPartition, int | None]:
                found, refused = await self._fetcher._send_list_offsets_request(leader, by_leader[leader])
                return {p: found[p].offset if p in found else None for p in by_leader[leader] if p not in refused}

            return ask

        return {p: at for answer in self._run([question(leader) for leader in by_leader]) for p, at in answer.items()}

    def offsets(self, partitions: Collection[TopicPartition], time_ms: int) -> dict[TopicPartition, int]:
        """Return the first offset at or after a time, where there is one. It waits for every leader."""
        deadline = time.monotonic() + self.config["request_timeout_ms"] / 1000
        found = self.try_offsets(partitions, time_ms) if partitions else {}
        while missing := set(partitions) - found.keys():
            if time.monotonic() > deadline:
                raise BrokerError(self.explain_silence(missing))
            time.sleep(_RETRY_SECONDS)
            self.describe({partition.topic for partition in missing | self.assignment()})
            found |= self.try_offsets(missing, time_ms)
        return {partition: offset for partition, offset in found.items() if offset is not None}

    def explain_silence(self, partitions: Collection[TopicPartition]) -> str:
        others = f" and {len(partitions) - 1} more" if len(partitions) > 1 else ""
        return f"{self._name} has no leader that answers for {partition_name(min(partitions))}{others}."

    def assignment(self) -> set[TopicPartition]:
        return self._client.assignment()

    def assign(self, positions: Mapping[TopicPartition, LogPosition]) -> None:
        self._client.assign(list(positions))
        # Or the client would ask about a deleted topic ten times a second.
        self._cluster._topics = {partition.topic for partition in positions}
        for partition, position in positions.items():
            self.seek(partition, position)

    def seek(self, partition: TopicPartition, position: LogPosition) -> None:
        """Seek to a position. With its epoch, the client raises `LogTruncationError` if the log has changed."""
        self._subscription.seek(partition, OffsetAndMetadata(position.offset, "", position.epoch))

    def position(self, partition: TopicPartition) -> tuple[int, int]:
        """Return the next offset, and the leader epoch before it, which an empty fetch resets to -1."""
        position = self._subscription.assignment[partition].position
        return position.offset, position.leader_epoch

    def unconfirmed(self) -> set[TopicPartition]:
        """Return the partitions whose new leader has yet to confirm that it holds what was read. Polling asks it."""
        self._fetcher.maybe_validate_positions()
        if self._fetcher._cached_log_truncation:
            return set(self._fetcher._cached_log_truncation.divergent_offsets)
        return {partition for partition, state in self._subscription.assignment.items() if state.awaiting_validation}

    def locate(self, error: CorruptRecordError) -> tuple[TopicPartition, int] | None:
        """Return the partition and first offset of the batch that failed its checksum, which only the message gives."""
        for partition in self.assignment():
            if found := re.search(rf"{re.escape(str(partition))} at offset (\d+) failed crc", str(error)):
                return partition, int(found[1])
        return None

    def poll(self, partitions: set[TopicPartition]) -> Iterator[dict[TopicPartition, list[ConsumerRecord]]]:
        """Yield what one wait brings, in small chunks. What the caller leaves is kept for the next poll."""
        self._client.pause(*(self.assignment() - partitions))
        self._client.resume(*partitions)
        # After a change of paused partitions, the first poll may sleep on records that it already has.
        chunk = self._client.poll(0, _CHUNK_RECORDS) or self._client.poll(_POLL_MS, _CHUNK_RECORDS)
        while chunk:
            yield chunk
            chunk, _ = self._fetcher.fetched_records(_CHUNK_RECORDS)

    def _run(self, questions: list[Callable[[], Awaitable[Any]]]) -> list[Any]:
        """Ask side by side, on the client's thread. Returns the answers that came in time."""

        async def gather() -> list[Any]:
            timeout_ms, answers = self.config["bootstrap_timeout_ms"], []
            asked = [self._manager.call_soon(question) for question in questions]
            for waiting in [self._manager.call_soon(self._manager.wait_for, future, timeout_ms) for future in asked]:
                with suppress(RetriableError, UnknownBrokerIdError):
                    answers.append(await waiting)
            return answers

        return self._manager.run(gather)
