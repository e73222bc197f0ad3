"""One shard of a Kafka source."""

import time

from kafka import TopicPartition

from crosscurrent.ingest.documents import Health, Positions, Record
from crosscurrent.ingest.kafka.clients import Clients
from crosscurrent.ingest.kafka.consumer import EARLIEST, LATEST, PartitionConsumer
from crosscurrent.ingest.kafka.decoding import MessageDecoder
from crosscurrent.ingest.kafka.fetching import PROBE_SECONDS, Fetcher
from crosscurrent.ingest.kafka.positions import LogPosition, load_positions, store_positions
from crosscurrent.ingest.kafka.reporting import OffsetReporter
from crosscurrent.ingest.kafka.settings import KafkaSettings, epoch_ms
from crosscurrent.ingest.kafka.topics import shard_of
from crosscurrent.ingest.settings import RecordSettings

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
        self._settings, self._timezone = settings, records.timezone
        self._shard, self._shards = shard, shards
        self._decoder = MessageDecoder(source, settings.format == "text", records, settings.schema_registry)
        self._stored = load_positions(positions)
        self._stalled_at = -1
        clients = Clients(settings)
        self._reporter = OffsetReporter(clients, settings.group or f"crosscurrent-{source}")
        self._reporter.start()
        end_ms = epoch_ms(settings.end, records.timezone) if settings.end else None
        self._fetcher = fetcher = Fetcher(settings, clients, self._start_positions, self._decoder.decode, end_ms)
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
            records = fetcher.backlog.take()
            fetcher.changed.notify_all()
        return records

    def positions(self) -> Positions:
        with self._fetcher.changed:
            reached = {partition: cursor.position for partition, cursor in self._fetcher.backlog.cursors.items()}
        return store_positions({part: at for part, at in (self._stored | reached).items() if self._is_mine(part)})

    def health(self) -> Health:
        fetcher = self._fetcher
        with fetcher.changed:
            if fetcher.probed_at is None:
                return Health(at_end=False, error=fetcher.error)
            cursors = fetcher.backlog.cursors.values()
            is_fresh = not fetcher.error and time.monotonic() - fetcher.probed_at < _FRESH_SECONDS
            at_end, lag = is_fresh and all(cursor.at_end for cursor in cursors), sum(cursor.lag for cursor in cursors)
            return Health(at_end, lag, fetcher.error, fetcher.lost, self._decoder.layouts)

    def acknowledge(self, positions: Positions) -> None:
        self._reporter.report(
            {part: at.offset for part, at in load_positions(positions).items() if self._is_mine(part)}
        )

    def close(self) -> None:
        with self._fetcher.changed:
            self._fetcher.stopping = True
            self._fetcher.changed.notify_all()
        self._reporter.close()
        # A failing fetcher ends by itself once its request times out.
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

    def _start_positions(
        self, consumer: PartitionConsumer, partitions: list[TopicPartition]
    ) -> dict[TopicPartition, LogPosition]:
        """Return where to start: at a stored position if any. A partition newer than the run is read whole."""
        mine = [partition for partition in partitions if self._is_mine(partition)]
        unread = [partition for partition in mine if partition not in self._stored]
        offsets = consumer.offsets(unread, EARLIEST)
        if self._settings.start == "latest":
            offsets |= consumer.offsets([part for part in unread if self._is_new_to_job(part.topic)], LATEST)
        elif self._settings.start != "earliest":
            # The ends are asked for first, so that a record that arrives between the two requests is not skipped.
            offsets = consumer.offsets(unread, LATEST) | consumer.offsets(
                unread, epoch_ms(self._settings.start, self._timezone)
            )
        return {part: self._stored.get(part) or LogPosition(offsets[part]) for part in mine}

    def _is_new_to_job(self, topic: str) -> bool:
        if self._fetcher.probed_at is not None:
            return False
        was_added = topic in self._settings.topics and all(partition.topic != topic for partition in self._stored)
        return was_added or not self._stored
