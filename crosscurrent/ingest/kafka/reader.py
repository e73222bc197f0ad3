"""One shard of a Kafka source."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from crosscurrent.ingest.documents import Document, Health, Positions, Record, Reject
from crosscurrent.ingest.kafka.fetching import PROBE_SECONDS, Fetcher
from crosscurrent.ingest.kafka.settings import KafkaSettings
from crosscurrent.ingest.kafka.topics import partition_name, shard_of
from crosscurrent.ingest.records import MALFORMED, RecordParser, undecodable
from crosscurrent.ingest.settings import Fields, RecordSettings

_OPEN_SECONDS, _REOPEN_SECONDS, _CLOSE_SECONDS = 10.0, 1.0, 3.0
_STALL_SECONDS = 0.5  # a batch is cut short when nothing arrives for this long
_BATCH_SECONDS = 3.0  # or when it takes this long to fill
_FRESH_SECONDS = 4 * PROBE_SECONDS  # an older look at the broker does not prove the end


class KafkaReader:
    """Assigns itself partitions and joins no group, so the run's positions alone decide what is read.

    Opening succeeds with the brokers down: `topics.check` is what stops a job at its start.
    """

    def __init__(
        self,
        source: str,
        settings: KafkaSettings,
        records: RecordSettings,
        positions: Positions,
        shard: int = 0,
        shards: int = 1,
    ) -> None:
        self._source, self._settings, self._records = source, settings, records
        self._shard, self._shards = shard, shards
        is_text = settings.format == "text"
        self._parser = RecordParser(source, records.model_copy(update={"fields": Fields()}) if is_text else records)
        self._stored = {_parse_name(name): offset for name, offset in positions.items()}
        self._stalled_at = -1
        self._fetcher = fetcher = Fetcher(settings, settings.group or f"crosscurrent-{source}", self._start_offsets)
        fetcher.start()
        with fetcher.changed:
            seconds = _REOPEN_SECONDS if positions else _OPEN_SECONDS
            fetcher.changed.wait_for(lambda: fetcher.probed_at or fetcher.error, seconds)

    def read(self, limit: int) -> list[Record]:
        fetcher = self._fetcher
        with fetcher.changed:
            fetcher.backlog.batch_size = limit
            fetcher.changed.notify_all()
            self._await_batch()
            if fetcher.fatal:
                raise fetcher.fatal
            messages = fetcher.backlog.take()
            fetcher.changed.notify_all()
        return [self._decode(message) for message in messages]

    def positions(self) -> Positions:
        with self._fetcher.changed:
            reached = {partition: cursor.position for partition, cursor in self._fetcher.backlog.cursors.items()}
        return {partition_name(part): at for part, at in (self._stored | reached).items() if self._is_mine(part)}

    def health(self) -> Health:
        fetcher = self._fetcher
        with fetcher.changed:
            if fetcher.probed_at is None:
                return Health(at_end=False, error=fetcher.error)
            cursors = fetcher.backlog.cursors.values()
            is_fresh = not fetcher.error and time.monotonic() - fetcher.probed_at < _FRESH_SECONDS
            at_end = is_fresh and all(not cursor.records and cursor.fetched == cursor.end for cursor in cursors)
            return Health(at_end, sum(cursor.waiting for cursor in cursors), fetcher.error, fetcher.lost)

    def acknowledge(self, positions: Positions) -> None:
        offsets = {_parse_name(name): offset for name, offset in positions.items()}
        with self._fetcher.changed:
            self._fetcher.to_commit = {part: at for part, at in offsets.items() if self._is_mine(part)}
            self._fetcher.changed.notify_all()

    def close(self) -> None:
        with self._fetcher.changed:
            self._fetcher.stopping = True
            self._fetcher.changed.notify_all()
        # A failing fetcher has nothing to tell the broker, and ends by itself once its request times out.
        self._fetcher.join(0 if self._fetcher.error else _CLOSE_SECONDS)

    def _is_mine(self, partition: TopicPartition) -> bool:
        return shard_of(partition, self._shards) == self._shard

    def _await_batch(self) -> None:
        """Wait for a backlog that is arriving. One that has stalled is not waited for again until it moves."""
        fetcher = self._fetcher
        deadline = time.monotonic() + _BATCH_SECONDS

        def is_ready() -> bool:
            return bool(fetcher.error) or not fetcher.backlog.wanted()

        while not is_ready() and fetcher.advances != self._stalled_at and time.monotonic() < deadline:
            self._stalled_at = fetcher.advances
            fetcher.changed.wait_for(lambda: is_ready() or fetcher.advances != self._stalled_at, _STALL_SECONDS)

    def _start_offsets(self, consumer: KafkaConsumer, partitions: list[TopicPartition]) -> dict[TopicPartition, int]:
        """A stored position comes first. What was created since the run began is read from its first record."""
        mine = [partition for partition in partitions if self._is_mine(partition)]
        unread = [partition for partition in mine if partition not in self._stored]
        offsets = consumer.beginning_offsets(unread)
        if self._settings.start == "latest":
            offsets |= consumer.end_offsets([part for part in unread if self._is_new_to_job(part.topic)])
        elif self._settings.start != "earliest":
            offsets |= self._offsets_at(consumer, unread, datetime.fromisoformat(self._settings.start))
        return offsets | {partition: self._stored[partition] for partition in mine if partition in self._stored}

    def _is_new_to_job(self, topic: str) -> bool:
        if self._fetcher.probed_at is not None:
            return False
        was_added = topic in self._settings.topics and all(partition.topic != topic for partition in self._stored)
        return was_added or not self._stored

    def _offsets_at(
        self, consumer: KafkaConsumer, partitions: list[TopicPartition], start: datetime
    ) -> dict[TopicPartition, int]:
        zoned = start if start.tzinfo else start.replace(tzinfo=ZoneInfo(self._records.timezone))
        # The ends are asked for first, so that a record that arrives between the two requests is not skipped.
        ends = consumer.end_offsets(partitions)
        found = consumer.offsets_for_times(dict.fromkeys(partitions, max(0, int(zoned.timestamp() * 1000))))
        return ends | {partition: first.offset for partition, first in found.items() if first}

    def _decode(self, message: ConsumerRecord) -> Record:
        position = f"{message.topic}[{message.partition}]@{message.offset}"
        if message.value is None:
            return Reject(self._source, position, MALFORMED, "its value is null")
        # The timestamp tells apart the records of a topic that was deleted and made anew.
        default_id = f"{message.topic}-{message.partition}-{message.offset}-{message.timestamp}"
        if self._settings.format == "json":
            record = self._parser.parse_json(message.value, position, default_id)
        else:
            record = self._decode_text(message.value, position, default_id)
        if isinstance(record, Document) and record.time is None and message.timestamp > 0:
            return record._replace(time=message.timestamp / 1000, time_origin="broker")
        return record

    def _decode_text(self, value: bytes, position: str, default_id: str) -> Record:
        try:
            text = value.decode(self._records.encoding)
        except UnicodeError:
            return Reject(self._source, position, *undecodable(self._records.encoding))
        return self._parser.parse({"text": text}, position, default_id)


def _parse_name(name: str) -> TopicPartition:
    topic, _, number = name.removesuffix("]").rpartition("[")
    return TopicPartition(topic, int(number))
