"""Kafka's messages to documents and rejects."""

import re
from typing import NamedTuple

from kafka.consumer.fetcher import ConsumerRecord

from crosscurrent.ingest.documents import Document, Record, Reject
from crosscurrent.ingest.records import MALFORMED, Fault, RecordParser, undecodable
from crosscurrent.ingest.settings import Fields, RecordSettings

TOMBSTONE = "tombstone"

# Schema Registry's serialisers put a zero byte and a schema's id before the value.
_FRAMED_JSON = re.compile(rb"\0.{4}(?=\s*\{)", re.DOTALL)
_KEY_CHARACTERS = 200
_BINARY = re.compile(r"\A(?:[\x00-\x08\x0e-\x1a]|Obj\x01)|\x00[^\x00]")  # C programs end a text with a zero
_NOT_READ = "it looks like Avro or Protobuf. To read Avro, set schema_registry"


class DamagedMessage(NamedTuple):
    """Stands for a message in a batch whose checksum is wrong."""

    topic: str
    partition: int
    offset: int


class MessageDecoder:
    def __init__(self, source: str, is_text: bool, records: RecordSettings, registry: str | None = None) -> None:
        self._registry = None
        if registry:
            from crosscurrent.ingest.kafka.avro import SchemaRegistry

            self._registry = SchemaRegistry(registry)
        self._source, self._is_text, self._encoding = source, is_text, records.encoding
        self._parser = RecordParser(source, records.model_copy(update={"fields": Fields()}) if is_text else records)
        self._listed = -1
        self.layouts: tuple[str, ...] = ()  # other threads may read this, but may not use the parser

    def decode(self, message: ConsumerRecord | DamagedMessage) -> Record:
        position = f"{message.topic}[{message.partition}]@{message.offset}"
        if isinstance(message, DamagedMessage):
            return Reject(self._source, position, MALFORMED, "its batch is damaged: the checksum is wrong")
        if message.value is None:
            key = (message.key or b"")[:_KEY_CHARACTERS].decode(errors="replace")
            return Reject(self._source, position, TOMBSTONE, f"it has no value, and marks the key {key!r} as deleted")
        # The timestamp tells apart two records that had one offset, before and after a topic was cut back or deleted.
        default_id = f"{message.topic}-{message.partition}-{message.offset}-{message.timestamp}"
        is_framed = message.value.startswith(b"\0") and len(message.value) > 5
        if self._registry and is_framed and (content := self._registry.decode(message.value)) is not None:
            content = content._replace(written=message.value) if isinstance(content, Fault) else content
            record = self._parser.parse(content, position, default_id)
        else:
            record = (self._text if self._is_text else self._json)(message.value, position, default_id)
        if not self._is_text and isinstance(record, Document) and self._parser.attribute_count != self._listed:
            self._listed = self._parser.attribute_count
            self.layouts = (str(self._parser.layout()),)
        if isinstance(record, Document) and record.time is None and message.timestamp > 0:
            return record._replace(time=message.timestamp / 1000, time_origin="broker")
        return record

    def _json(self, value: bytes, position: str, default_id: str) -> Record:
        if frame := _FRAMED_JSON.match(value):
            return self._parser.parse_json(value[frame.end() :], position, default_id)
        record = self._parser.parse_json(value, position, default_id)
        if isinstance(record, Reject) and value.startswith(b"\0\0"):
            return record._replace(reason=MALFORMED, detail=_NOT_READ)
        return record

    def _text(self, value: bytes, position: str, default_id: str) -> Record:
        try:
            text = value.decode(self._encoding)
        except UnicodeError:
            fault = Fault(MALFORMED, _NOT_READ) if value.startswith(b"\0\0") else undecodable(self._encoding)
            return self._parser.parse(fault._replace(written=value), position, default_id)
        if _BINARY.search(text):
            return self._parser.parse(Fault(MALFORMED, _NOT_READ, value), position, default_id)
        return self._parser.parse({"text": text}, position, default_id)
