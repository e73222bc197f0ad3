"""The thread that talks to the brokers, so that a slow or absent one never holds up a round."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing

from kafka import OffsetAndMetadata, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import CorruptRecordError, LogTruncationError, OffsetOutOfRangeError, UnsupportedCodecError

from crosscurrent.errors import CrosscurrentError
from crosscurrent.ingest.documents import Record, record_bytes
from crosscurrent.ingest.kafka import gaps
from crosscurrent.ingest.kafka.backlog import Backlog, Fetched, PartitionCursor
from crosscurrent.ingest.kafka.clients import Clients
from crosscurrent.ingest.kafka.consumer import EARLIEST, LATEST, PartitionConsumer, TopicDescription
from crosscurrent.ingest.kafka.decoding import DamagedMessage
from crosscurrent.ingest.kafka.errors import BrokerError
from crosscurrent.ingest.kafka.positions import LogPosition, partition_name
from crosscurrent.ingest.kafka.settings import KafkaSettings
from crosscurrent.ingest.kafka.topics import select_topics

log = logging.getLogger(__name__)

PROBE_SECONDS = 0.5  # between two looks at the ends of the partitions
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.25, 10.0
_FETCHES_OF_DAMAGE = 3  # a batch that was damaged on its way comes whole the next time

# Gives the first position of those partitions, not seen before, that are the reader's.
StartPositions = Callable[[PartitionConsumer, list[TopicPartition]], dict[TopicPartition, LogPosition]]


class _TopicReplacedError(Exception):
    """Raised when a topic was replaced. The client may hold records of the old one, so a new client takes over."""


class Fetcher(threading.Thread):
    """Keeps the next batch ready. Public attributes are guarded by `changed`, which is never held over a request."""

    def __init__(
        self,
        settings: KafkaSettings,
        clients: Clients,
        start_positions: StartPositions,
        decode: Callable[[ConsumerRecord | DamagedMessage], Record],
        end_ms: int | None = None,
    ) -> None:
        super().__init__(name="fetch-kafka", daemon=True)
        self.changed = threading.Condition()
        self.backlog = Backlog()
        self.probed_at: float | None = None
        self.error: str | None = None
        self.fatal: CrosscurrentError | None = None
        self.lost = 0
        self.advances = 0  # rises whenever a fetch gets further
        self.stopping = False
        self._settings, self._clients = settings, clients
        self._start_positions, self._decode = start_positions, decode
        self._end_ms = end_ms
        self._missing_topics: list[str] = []
        self._next_survey = 0.0
        self._replaced_ids: set[str] = set()  # a broker that lags may still give one
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._damaged = Counter[tuple[TopicPartition, int]]()  # failed checksums, by the batch's first offset

    def run(self) -> None:
        while not self.stopping and not self.fatal:
            try:
                with closing(PartitionConsumer(self._clients)) as consumer:
                    self._serve(consumer)
            except _TopicReplacedError:
                continue
            except Exception as error:
                # The consumer is not used again: after some errors its poll never returns.
                self._back_off(error)

    def _back_off(self, error: Exception) -> None:
        with self.changed:
            if isinstance(error, UnsupportedCodecError):
                packages = "kafka-python[lz4,snappy,zstd]"
                self.fatal = CrosscurrentError(f"{self._clients.explain(error)}. Run: pip install '{packages}'")
            elif isinstance(error, CrosscurrentError) and not isinstance(error, BrokerError):
                self.fatal = error
            self._set_error(self._clients.explain(error))
            self.changed.wait_for(lambda: self.stopping or self.fatal, self._retry_seconds)
        self._retry_seconds = min(2 * self._retry_seconds, _LAST_RETRY_SECONDS)

    def _set_error(self, error: str | None) -> None:
        with self.changed:
            if error and not self.error and not self.fatal:
                log.warning("%s (will keep trying)", error)
            elif self.error and not error:
                log.info("%s is being read again.", self._clients.name)
            self.error = error
            self.changed.notify_all()

    def _serve(self, consumer: PartitionConsumer) -> None:
        patience = consumer.config["request_timeout_ms"] / 1000
        self._next_survey = next_probe = 0.0
        moving_at = time.monotonic()
        while not self.stopping:
            if time.monotonic() >= self._next_survey:
                self._survey(consumer)
                self._next_survey, next_probe = time.monotonic() + consumer.config["metadata_max_age_ms"] / 1000, 0.0
            if time.monotonic() >= next_probe:
                self._probe(consumer)
                next_probe = time.monotonic() + PROBE_SECONDS
            wanted = self._wanted()
            if not wanted or self._fetch(consumer, wanted):
                moving_at, self._retry_seconds = time.monotonic(), _FIRST_RETRY_SECONDS
                self._set_error(self._partial_failure(consumer, patience))
            elif time.monotonic() - moving_at > patience:
                raise BrokerError(f"{self._clients.name} sends none of the records in {partition_name(min(wanted))}.")
            with self.changed:
                self.changed.wait_for(lambda: self.stopping or self._wanted(), next_probe - time.monotonic())

    def _wanted(self) -> set[TopicPartition]:
        with self.changed:
            return self.backlog.wanted() | self.backlog.doubted()

    def _partial_failure(self, consumer: PartitionConsumer, patience: float) -> str | None:
        """Say what is wrong while the rest is being read. An election takes some seconds, and is no failure."""
        if self._missing_topics:
            return f"{self._clients.name} has no topic {self._missing_topics[0]!r}."
        silences = {part: self.backlog.cursors[part].silent_since for part in consumer.assignment()}
        silent = [part for part, since in silences.items() if since and time.monotonic() - since > patience]
        return consumer.explain_silence(silent) if silent else None

    def _survey(self, consumer: PartitionConsumer) -> None:
        """Follow the partitions as they come and go."""
        described = consumer.describe(None if self._settings.topic_pattern else self._settings.topics)
        topics = select_topics(self._settings, described)
        existing = {TopicPartition(topic, number) for topic in topics for number in described[topic].partitions}
        self._missing_topics = sorted(set(self._settings.topics) - set(topics))
        starts = self._start_positions(consumer, sorted(existing - self.backlog.cursors.keys()))
        with self.changed:
            self.backlog.cursors.update({part: PartitionCursor(start) for part, start in starts.items()})
            for partition, cursor in self.backlog.cursors.items():
                cursor.exists = partition in existing
        self._check_ids(consumer, described)
        positions = {part: cursor.fetched for part, cursor in self.backlog.cursors.items() if cursor.exists}
        if positions.keys() != consumer.assignment():
            consumer.assign(positions)

    def _probe(self, consumer: PartitionConsumer) -> None:
        """Ask where each partition ends. This notices a broker that is down, when a poll just comes back empty."""
        cursors = {partition: self.backlog.cursors[partition] for partition in consumer.assignment()}
        ends = consumer.try_offsets(cursors, LATEST)
        # Silence may mean a new leader. A new end may be a new topic's, since records are asked for by name.
        if any(ends.get(partition, -1) != cursor.end for partition, cursor in cursors.items()):
            self._refresh(consumer)
        unconfirmed = consumer.unconfirmed()
        with self.changed:
            self.probed_at = time.monotonic()
            for partition, cursor in cursors.items():
                cursor.confirmed = partition not in unconfirmed
                if (end := ends.get(partition)) is None:
                    cursor.silent_since = cursor.silent_since or self.probed_at
                else:
                    cursor.end, cursor.silent_since = end, None
            self.changed.notify_all()

    def _refresh(self, consumer: PartitionConsumer) -> None:
        topics = {partition.topic for partition in consumer.assignment()}
        described = consumer.describe(topics)
        self._check_ids(consumer, described)
        if topics - described.keys():
            self._next_survey = 0.0

    def _check_ids(self, consumer: PartitionConsumer, topics: Mapping[str, TopicDescription]) -> None:
        replaced = {}
        for partition, cursor in self.backlog.cursors.items():
            topic = topics.get(partition.topic)
            if topic and topic.id and topic.id not in self._replaced_ids and partition.partition in topic.partitions:
                if not cursor.fetched.topic_id:
                    with self.changed:
                        cursor.fetched = cursor.fetched._replace(topic_id=topic.id)
                elif cursor.fetched.topic_id != topic.id:
                    replaced[partition] = topic.id
        for partition, first in consumer.offsets(replaced, EARLIEST).items():
            cursor = self.backlog.cursors[partition]
            self._replaced_ids.add(cursor.fetched.topic_id or "")
            self._leave(partition, gaps.made_anew(partition, cursor.unfetched, first, replaced[partition]))
        if replaced:
            raise _TopicReplacedError

    def _fetch(self, consumer: PartitionConsumer, wanted: set[TopicPartition]) -> bool:
        """Fetch records, and return whether any partition got further."""
        before = self.advances
        try:
            for chunk in consumer.poll(wanted):
                for partition, messages in chunk.items():
                    self._advance(consumer, partition, messages)
                if not chunk.keys() & self._wanted():
                    break
        except OffsetOutOfRangeError as error:
            self._leave_gaps(consumer, dict.fromkeys(error.args[0]))
        except LogTruncationError as error:
            self._leave_gaps(consumer, error.divergent_offsets)
        except CorruptRecordError as error:
            self._set_aside(consumer, error)
        else:
            # Transaction markers and aborted records move a position too.
            for partition in wanted:
                self._advance(consumer, partition, [])
        return self.advances > before

    def _advance(self, consumer: PartitionConsumer, partition: TopicPartition, messages: list[ConsumerRecord]) -> None:
        cursor, (offset, epoch) = self.backlog.cursors[partition], consumer.position(partition)
        if cursor.is_finished:
            return
        if offset <= cursor.fetched.offset:
            if epoch < 0 <= cursor.fetched.epoch:
                consumer.seek(partition, cursor.fetched)
            return
        topic_id = cursor.fetched.topic_id
        late = next((m for m in messages if m.timestamp >= self._end_ms), None) if self._end_ms is not None else None
        if late:
            messages, offset, epoch = messages[: messages.index(late)], late.offset, late.leader_epoch
        fetched = [
            Fetched(record, record_bytes(record), message.offset, message.leader_epoch, topic_id)
            for message, record in zip(messages, map(self._decode, messages), strict=True)
        ]
        with self.changed:
            self.backlog.add(partition, fetched, LogPosition(offset, epoch, topic_id))
            cursor.is_finished = late is not None
            self.advances += 1
            self.changed.notify_all()

    def _set_aside(self, consumer: PartitionConsumer, error: CorruptRecordError) -> None:
        """Reject the next offset of a batch that stays damaged. Its own count of records cannot be trusted."""
        if not (batch := consumer.locate(error)):
            raise error
        self._damaged[batch] += 1
        if self._damaged[batch] < _FETCHES_OF_DAMAGE:
            raise error
        partition, position = batch[0], self.backlog.cursors[batch[0]].fetched
        offset = max(position.offset, batch[1])
        if self._damaged[batch] == _FETCHES_OF_DAMAGE:
            problem = f"The batch at offset {offset} of {partition_name(partition)} is damaged on the broker."
            if self._settings.on_expired == "stop":
                raise CrosscurrentError(f'{problem} Set on_expired = "continue" to reject its records and go on.')
            log.warning("%s Its records are rejected.", problem)
        reject = self._decode(DamagedMessage(partition.topic, partition.partition, offset))
        after = position._replace(offset=offset + 1)
        with self.changed:
            self.backlog.add(
                partition, [Fetched(reject, record_bytes(reject), offset, after.epoch, after.topic_id)], after
            )
            self.advances += 1
            self.changed.notify_all()
        consumer.seek(partition, after)

    def _leave_gaps(
        self, consumer: PartitionConsumer, refused: Mapping[TopicPartition, OffsetAndMetadata | None]
    ) -> None:
        """Record a gap for each refused position, and go on after it.

        `refused` gives the offset at which each log parts from what was read, where the broker knows it.
        """
        self._refresh(consumer)
        firsts, ends = consumer.offsets(refused, EARLIEST), consumer.offsets(refused, LATEST)
        for partition, parting in refused.items():
            position = self.backlog.cursors[partition].fetched
            if parting:
                gap = gaps.cut_back(partition, position, parting.offset, parting.leader_epoch)
            else:
                gap = gaps.out_of_range(partition, position, firsts[partition], ends[partition])
            self._leave(partition, gap)
            consumer.seek(partition, gap.resume)

    def _leave(self, partition: TopicPartition, gap: gaps.Gap) -> None:
        offset = gap.resume.offset
        if self._settings.on_expired == "stop":
            raise CrosscurrentError(f'{gap.problem} Set on_expired = "continue" to go on from offset {offset}.')
        log.warning("%s Going on from offset %d.", gap.problem, offset)
        with self.changed:
            cursor = self.backlog.cursors[partition]
            cursor.fetched, cursor.end, cursor.is_finished = gap.resume, None, False
            self.lost += gap.lost
            self.advances += 1
