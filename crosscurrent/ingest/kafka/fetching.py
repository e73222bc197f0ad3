"""The thread that talks to the brokers, so that a slow or absent one never holds up a round."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing

from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, OffsetOutOfRangeError, UnsupportedCodecError

from crosscurrent.errors import CrosscurrentError
from crosscurrent.ingest.kafka.backlog import Backlog, Cursor
from crosscurrent.ingest.kafka.clients import BrokerError, Clients
from crosscurrent.ingest.kafka.settings import KafkaSettings
from crosscurrent.ingest.kafka.topics import list_partitions, partition_name

log = logging.getLogger(__name__)

PROBE_SECONDS = 0.5  # between two looks at the ends of the partitions
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.25, 10.0
_POLL_RECORDS, _POLL_MS = 500, 100
_COMMIT_TIMEOUT_MS = 1_000

# Gives the first offset of partitions that the reader has not seen yet.
StartOffsets = Callable[[KafkaConsumer, list[TopicPartition]], dict[TopicPartition, int]]


class Fetcher(threading.Thread):
    """Keeps the next batch ready. Public attributes are guarded by `changed`, which is never held over a request."""

    def __init__(self, settings: KafkaSettings, group: str, start_offsets: StartOffsets) -> None:
        super().__init__(name=f"fetch-{group}", daemon=True)
        self.changed = threading.Condition()
        self.backlog = Backlog()
        self.probed_at: float | None = None
        self.error: str | None = None
        self.fatal: CrosscurrentError | None = None
        self.lost = 0
        self.advances = 0  # rises whenever a fetch gets further
        self.to_commit: dict[TopicPartition, int] = {}
        self.stopping = False
        self._settings, self._group, self._start_offsets = settings, group, start_offsets
        self._clients = Clients(settings)
        self._missing_topics: list[str] = []
        self._commits_fail = False
        self._retry_seconds = _FIRST_RETRY_SECONDS

    def run(self) -> None:
        while not self.stopping and not self.fatal:
            try:
                with closing(self._clients.consumer(self._group)) as consumer:
                    self._serve(consumer)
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

    def _serve(self, consumer: KafkaConsumer) -> None:
        next_survey = next_probe = 0.0
        moving_at = time.monotonic()
        while not self.stopping:
            if time.monotonic() >= next_survey:
                self._survey(consumer)
                next_survey, next_probe = time.monotonic() + consumer.config["metadata_max_age_ms"] / 1000, 0.0
            if time.monotonic() >= next_probe:
                self._probe(consumer)
                next_probe = time.monotonic() + PROBE_SECONDS
            self._commit(consumer)
            wanted = self._wanted()
            if not wanted or self._fetch(consumer, wanted):
                moving_at = time.monotonic()
                self._note_success()
            elif time.monotonic() - moving_at > consumer.config["request_timeout_ms"] / 1000:
                raise BrokerError(f"{self._clients.name} sends none of the records in {partition_name(min(wanted))}.")
            with self.changed:
                self.changed.wait_for(self._has_work, next_probe - time.monotonic())
        self._commit(consumer)

    def _has_work(self) -> bool:
        return bool(self.stopping or self.to_commit or self._wanted())

    def _wanted(self) -> set[TopicPartition]:
        with self.changed:
            # A position past the end is fetched too, for the broker to confirm that the log was cut back.
            beyond = {partition for partition, cursor in self.backlog.cursors.items() if cursor.fetched > cursor.end}
            return self.backlog.wanted() | beyond

    def _note_success(self) -> None:
        self._retry_seconds = _FIRST_RETRY_SECONDS
        missing = self._missing_topics
        self._set_error(f"{self._clients.name} has no topic {missing[0]!r}." if missing else None)

    def _survey(self, consumer: KafkaConsumer) -> None:
        """Follow the partitions as they come and go."""
        existing = list_partitions(consumer, self._settings)
        self._missing_topics = sorted(set(self._settings.topics) - {partition.topic for partition in existing})
        starts = self._start_offsets(consumer, [part for part in existing if part not in self.backlog.cursors])
        ends = consumer.end_offsets(list(starts))
        with self.changed:
            self.backlog.cursors.update({part: Cursor(start, ends[part]) for part, start in starts.items()})
            fetched = {part: cursor.fetched for part, cursor in self.backlog.cursors.items() if part in existing}
            for part, cursor in self.backlog.cursors.items():
                if part not in fetched:
                    cursor.end = cursor.fetched
        if fetched.keys() != consumer.assignment():
            consumer.assign(list(fetched))
            for partition, offset in fetched.items():
                consumer.seek(partition, offset)

    def _probe(self, consumer: KafkaConsumer) -> None:
        """With the broker down a poll just comes back empty, but this raises."""
        ends = consumer.end_offsets(list(consumer.assignment()), consumer.config["bootstrap_timeout_ms"])
        with self.changed:
            for partition, end in ends.items():
                self.backlog.cursors[partition].end = end
            self.probed_at = time.monotonic()
            if self._missing_topics:
                self._note_success()
            self.changed.notify_all()

    def _fetch(self, consumer: KafkaConsumer, wanted: set[TopicPartition]) -> bool:
        """Whether any partition got further."""
        consumer.pause(*(consumer.assignment() - wanted))
        consumer.resume(*wanted)
        try:
            # After a change of paused partitions, kafka-python's first poll may sleep on records that it already has.
            polled = consumer.poll(0, _POLL_RECORDS) or consumer.poll(_POLL_MS, _POLL_RECORDS)
            reached = {partition: consumer.position(partition, timeout_ms=0) for partition in wanted}
        except OffsetOutOfRangeError as error:
            self._leave_gap(consumer, error.args[0])
            return True
        with self.changed:
            before = self.advances
            for partition, offset in reached.items():
                cursor = self.backlog.cursors[partition]
                if offset is not None and offset > cursor.fetched:
                    cursor.records += polled.get(partition, ())
                    cursor.fetched, cursor.end = offset, max(cursor.end, offset)
                    self.advances += 1
            self.changed.notify_all()
            return self.advances > before

    def _leave_gap(self, consumer: KafkaConsumer, refused: Mapping[TopicPartition, int]) -> None:
        for partition, first in consumer.beginning_offsets(list(refused)).items():
            offset, name = refused[partition], partition_name(partition)
            if offset < first:
                problem = f"{first - offset} records of {name} (offsets {offset} to {first - 1}) expired unread."
            else:
                problem = f"{name} no longer reaches offset {offset}: the topic was cut back or made anew."
            if self._settings.on_expired == "stop":
                raise CrosscurrentError(f'{problem} Set on_expired = "continue" to go on from offset {first}.')
            log.warning("%s Going on from offset %d.", problem, first)
            consumer.seek(partition, first)
            with self.changed:
                self.lost += max(0, first - offset)
                self.backlog.cursors[partition].fetched = first

    def _commit(self, consumer: KafkaConsumer) -> None:
        with self.changed:
            offsets, self.to_commit = self.to_commit, {}
        if not offsets:
            return
        try:
            consumer.commit({part: OffsetAndMetadata(at, "", -1) for part, at in offsets.items()}, _COMMIT_TIMEOUT_MS)
            self._commits_fail = False
        except KafkaError as error:
            if not self._commits_fail:
                log.warning("Lag monitors will not see the group %s. %s", self._group, self._clients.explain(error))
            self._commits_fail = True
