"""Avro values as Schema Registry's serialisers write them: a zero byte, a schema's id, and the record."""

import io
import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import fastavro
import requests
from fastavro.schema import SchemaParseException, UnknownType

from crosscurrent.errors import UserError
from crosscurrent.ingest.kafka.errors import BrokerError
from crosscurrent.ingest.records import MALFORMED, Fault
from crosscurrent.ingest.secrets import public_url, resolve

_TIMEOUT_SECONDS = 10
_REMEMBERED_SCHEMAS = 1_000


class SchemaRegistry:
    """Asks for each schema once. While the registry fails it raises BrokerError, so that no record is lost to that."""

    def __init__(self, url: str) -> None:
        self._url = resolve(url).rstrip("/")
        self._name = f"The Schema Registry at {public_url(self._url)}"
        self._schemas: dict[int, Any] = {}

    def check(self) -> None:
        """Raise UserError unless it answers as a registry does."""
        try:
            self._get("schemas/types")
        except BrokerError as error:
            raise UserError(str(error)) from None

    def decode(self, value: bytes) -> Mapping | Fault | None:
        """Return the record in a value, or None if its schema is a JSON Schema."""
        if (number := int.from_bytes(value[1:5])) not in self._schemas:
            if len(self._schemas) >= _REMEMBERED_SCHEMAS:
                self._schemas.clear()
            self._schemas[number] = self._schema(number)
        if (schema := self._schemas[number]) is None or isinstance(schema, Fault):
            return schema
        try:
            record = fastavro.schemaless_reader(io.BytesIO(value[5:]), schema, None)
        except (EOFError, ValueError, LookupError, ArithmeticError, MemoryError, RecursionError) as error:
            return Fault(MALFORMED, f"it does not fit its Avro schema, {number} ({type(error).__name__})")
        if isinstance(record, str):
            return {"text": record}
        return record if isinstance(record, dict) else Fault(MALFORMED, "it is Avro, but not a record")

    def _schema(self, number: int) -> Any:
        if (found := self._get(f"schemas/ids/{number}")) is None:
            return Fault(MALFORMED, f"the registry has no schema {number}")
        if (kind := found.get("schemaType", "AVRO")) != "AVRO":
            return (
                None if kind == "JSON" else Fault(MALFORMED, f"its schema is {kind}, and only Avro and JSON are read")
            )
        try:
            return self._parsed(found, {})
        except (SchemaParseException, UnknownType, ValueError, KeyError, RecursionError) as error:
            return Fault(MALFORMED, f"its Avro schema, {number}, cannot be read ({error})")

    def _parsed(self, found: Mapping[str, Any], named: dict[str, Any]) -> Any:
        for reference in found.get("references", ()):
            if reference["name"] not in named:
                path = f"subjects/{quote(reference['subject'], safe='')}/versions/{reference['version']}?deleted=true"
                self._parsed(self._get(path) or {}, named)
        return fastavro.parse_schema(json.loads(found["schema"]), named)

    def _get(self, path: str) -> Any:
        """Return the registry's reply, or None if it says that there is no such thing."""
        try:
            reply = requests.get(f"{self._url}/{path}", timeout=_TIMEOUT_SECONDS)
            # A proxy's 404 has no such code, and says nothing of the schema.
            if reply.status_code == HTTPStatus.NOT_FOUND and reply.json().get("error_code", 0) > 40_000:
                return None
            if not reply.ok:
                raise BrokerError(f"{self._name} answers HTTP {reply.status_code}.")
            return reply.json()
        except requests.RequestException as error:  # its text may hold the password
            raise BrokerError(f"{self._name} gives no usable answer ({type(error).__name__}).") from None
