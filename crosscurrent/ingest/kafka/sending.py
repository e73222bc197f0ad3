"""Sending documents and results to Kafka. Nothing counts as sent until the brokers confirm it."""

from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any, Literal

import orjson
from kafka import KafkaProducer
from kafka.errors import KafkaError

from crosscurrent.errors import UserError
from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.kafka.clients import Clients
from crosscurrent.ingest.kafka.errors import BrokerError
from crosscurrent.ingest.kafka.settings import TOPIC_NAME, Connection, SinkSettings

Kind = Literal["assignment", "event"]

_UNCONFIRMED = 5_000  # the client's own buffer has no bound
_CLOSE_SECONDS = 2


class Sender:
    """Sends messages. It connects when first needed, and anew after a failure."""

    def __init__(self, connection: Connection) -> None:
        self._clients = Clients(connection)
        self._producer: KafkaProducer | None = None

    def check(self, topics: Iterable[str] = ()) -> None:
        """Raise `UserError` unless the brokers answer, and have or will create the topics."""
        try:
            producer = self._connected()
        except BrokerError as error:
            raise UserError(str(error)) from None
        for topic in topics:
            try:
                producer.partitions_for(topic)
            except KafkaError:
                raise UserError(f"{self._clients.name} has no topic {topic!r} that this user may write to.") from None

    def send(self, messages: Iterable[tuple[str, str, Mapping[str, Any]]]) -> int:
        """Deliver each (topic, key, value), or raise `BrokerError`, in which case some may have arrived."""
        remaining, count = iter(messages), 0
        while chunk := list(islice(remaining, _UNCONFIRMED)):
            try:
                self._deliver(chunk)
            except KafkaError as error:
                self.close()
                raise BrokerError(f"Delivery was not confirmed by {self._clients.explain(error)}") from None
            count += len(chunk)
        return count

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            # Left to itself it would flush first, which can wait for ever. What is unconfirmed will be sent again.
            producer._sender.force_close()
            producer._sender.join(_CLOSE_SECONDS)
            with suppress(KafkaError):
                producer.close(timeout=0)

    def _connected(self) -> KafkaProducer:
        self._producer = self._producer or self._clients.producer()
        return self._producer

    def _deliver(self, messages: list[tuple[str, str, Mapping[str, Any]]]) -> None:
        producer = self._connected()
        deliveries = [
            producer.send(topic, orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY), key.encode())
            for topic, key, value in messages
        ]
        # Not `flush`: it has no deadline while the producer lacks an id, and it raises after a batch was split.
        for delivery in deliveries:
            delivery.get(timeout=producer.config["delivery_timeout_ms"] / 1000 + _CLOSE_SECONDS)


class KafkaSink:
    """Publishes committed results. A kind for which no topic is set is not sent."""

    def __init__(self, settings: SinkSettings) -> None:
        topics = {"assignment": settings.assignments_topic, "event": settings.events_topic}
        self._topics = {kind: topic for kind, topic in topics.items() if topic}
        self._sender = Sender(settings)

    def check(self) -> None:
        """Raise `UserError` for what should stop a job at its start."""
        self._sender.check(self._topics.values())

    def send(self, messages: Iterable[tuple[Kind, str, Mapping[str, Any]]]) -> None:
        """Return once every (kind, key, value) is confirmed. After a `BrokerError`, send them all again."""
        self._sender.send((self._topics[kind], key, value) for kind, key, value in messages if kind in self._topics)

    def close(self) -> None:
        self._sender.close()


def publish(
    records: Iterable[Document], servers: str, topic: str | None = None, options: Mapping[str, Any] | None = None
) -> int:
    """Send documents as JSON, to `topic` or else to the topic named as their source, and count them."""
    with closing(Sender(Connection(servers=servers, options=dict(options or {})))) as sender:
        sender.check()
        checked: set[str] = set()

        def address(document: Document) -> str:
            name = topic or document.source
            if name not in checked:
                _require_topic_name(name)
                sender.check([name])
                checked.add(name)
            return name

        return sender.send((address(document), document.id, _as_json(document)) for document in records)


def _require_topic_name(name: str) -> None:
    if not TOPIC_NAME.fullmatch(name):
        raise UserError(
            f"{name!r} cannot name a Kafka topic: use --topic, with ASCII letters, digits, '.', '_' or '-'."
        )


def _as_json(document: Document) -> dict[str, Any]:
    names = ("source", "id", "title", "text", "url", "label", "vector", "language")
    fields = {name: getattr(document, name) for name in names}
    if document.attributes:
        fields["attributes"] = orjson.Fragment(document.attributes)
    if document.time is not None:
        fields["time"] = datetime.fromtimestamp(document.time, UTC)
    return {name: value for name, value in fields.items() if value is not None}
