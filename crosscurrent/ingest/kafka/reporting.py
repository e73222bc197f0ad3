"""Tells a consumer group how far the run has come, for lag monitors. Reading never waits for it."""

import logging
import threading
from contextlib import closing

from kafka import OffsetAndMetadata, TopicPartition

from crosscurrent.ingest.kafka.clients import Clients

log = logging.getLogger(__name__)

_RETRY_SECONDS, _CLOSE_SECONDS = 30.0, 5.0


class OffsetReporter(threading.Thread):
    """Reports offsets with a client of its own, since one with a group stops polling without a coordinator."""

    def __init__(self, clients: Clients, group: str) -> None:
        super().__init__(name=f"report-{group}", daemon=True)
        self._clients, self._group = clients, group
        self._changed = threading.Condition()
        self._unsent: dict[TopicPartition, int] = {}
        self._stopping = self._failing = False

    def report(self, offsets: dict[TopicPartition, int]) -> None:
        with self._changed:
            self._unsent = offsets
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        self.join(0 if self._failing else _CLOSE_SECONDS)

    def run(self) -> None:
        while self._await_offsets():
            try:
                self._send_until_stopped()
            except Exception as error:  # whatever the client raises, the next one may do better
                if not self._failing:
                    log.warning("Lag monitors will not see the group %s. %s", self._group, self._clients.explain(error))
                self._failing = True
                with self._changed:
                    if self._changed.wait_for(lambda: self._stopping, _RETRY_SECONDS):
                        return

    def _send_until_stopped(self) -> None:
        with closing(self._clients.consumer(self._group)) as consumer:
            while offsets := self._await_offsets():
                consumer.commit({partition: OffsetAndMetadata(at, "", -1) for partition, at in offsets.items()})
                self._failing = False
                with self._changed:
                    if self._unsent is offsets:
                        self._unsent = {}

    def _await_offsets(self) -> dict[TopicPartition, int]:
        """Wait for offsets to send. Return none once the reporter is closed and has nothing left."""
        with self._changed:
            self._changed.wait_for(lambda: self._unsent or self._stopping)
            return self._unsent
