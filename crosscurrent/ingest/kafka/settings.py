"""A source's `kafka` table, and the job's `[sink]` table."""

import re
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

import xxhash
from pydantic import (
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from crosscurrent.ingest.secrets import HIDDEN, REFERENCE, public_url
from crosscurrent.settings import Settings

TOPIC_NAME = re.compile(r"^[A-Za-z0-9._-]{1,249}$")
TopicName = Annotated[str, StringConstraints(pattern=TOPIC_NAME.pattern)]
FILE_OPTIONS = ("ssl_cafile", "ssl_certfile", "ssl_keyfile", "ssl_crlfile")

_SERVER = re.compile(r"(\[[\da-fA-F:.]+\]|[\w.-]+)(:\d{1,5})?")
_SECRET_OPTION = re.compile(r"password|secret|token|proxy|jaas", re.IGNORECASE)
# The guarantees rest on these, so they are not the user's to set.
_RESERVED_OPTIONS = {
    "bootstrap_servers": "use `servers`",
    "group_id": "use `group`",
    "auto_offset_reset": "use `start` and `on_expired`",
    "enable_auto_commit": "offsets are committed with the model",
    "isolation_level": "only committed records are read",
    "key_deserializer": "use `format`",
    "value_deserializer": "use `format`",
    "key_serializer": "keys are text",
    "value_serializer": "values are JSON",
    "acks": "every send waits for all replicas",
    "transactional_id": "sends are not transactional",
}


def is_secret(option: str) -> bool:
    return _SECRET_OPTION.search(option) is not None


def epoch_ms(time: str, timezone: str) -> int:
    """Return an ISO time as Kafka counts time. One with no zone is in `timezone`."""
    moment = datetime.fromisoformat(time)
    return max(0, int((moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(timezone))).timestamp() * 1000))


class Connection(Settings):
    """Where the brokers are. As JSON or as a repr, it holds no secret."""

    servers: str = Field(description="host:port, or several with commas between")
    options: dict[str, Any] = Field(
        default_factory=dict, repr=False, description="For kafka-python; ${NAME} is an environment variable"
    )

    @field_validator("servers", mode="before")
    @classmethod
    def _join_servers(cls, servers: Any) -> Any:
        if not isinstance(servers, str | list | tuple):
            return servers
        listed = servers.split(",") if isinstance(servers, str) else servers
        names = [str(server).strip() for server in listed]
        if not names or not all(_SERVER.fullmatch(name) or REFERENCE.fullmatch(name) for name in names):
            raise ValueError("write each server as host:port, with no scheme or credentials")
        return ",".join(names)

    @field_validator("options")
    @classmethod
    def _refuse_reserved(cls, options: dict[str, Any]) -> dict[str, Any]:
        for name in options:
            if name in _RESERVED_OPTIONS:
                raise ValueError(f"{name} cannot be set: {_RESERVED_OPTIONS[name]}")
        return options

    @field_validator("options")
    @classmethod
    def _locate_files(cls, options: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        """Resolve the options' paths against the context's `folder`, which holds the job file."""
        folder = (info.context or {}).get("folder", "")
        return options | {
            name: str(Path(folder, Path(path).expanduser()))
            for name, path in options.items()
            if name in FILE_OPTIONS and isinstance(path, str) and not REFERENCE.match(path)
        }

    @field_serializer("options", when_used="json")
    def _hide_secrets(self, options: dict[str, Any]) -> dict[str, Any]:
        return {
            name: HIDDEN if is_secret(name) and not REFERENCE.fullmatch(str(value)) else value
            for name, value in options.items()
        }


class KafkaSettings(Connection):
    topics: Annotated[tuple[TopicName, ...], BeforeValidator(lambda t: [t] if isinstance(t, str) else t)] = ()
    topic_pattern: str | None = Field(None, description="A regular expression that matches whole topic names")
    format: Literal["json", "text"] = Field("json", description="What a record's value holds")
    start: str = Field("earliest", description="Where a new run starts: earliest, latest or a time")
    end: str | None = Field(None, description="A time at which reading stops")
    schema_registry: str | None = Field(None, repr=False, description="Its URL, for reading Avro")
    on_expired: Literal["continue", "stop"] = Field("continue", description="When records expired before being read")
    group: str | None = Field(None, description="The group that lag monitors see; by default, one of this run's own")

    @field_validator("start", mode="before")
    @classmethod
    def _read_start(cls, start: Any) -> str:
        spelled = start.isoformat() if isinstance(start, date) else str(start).strip()
        if spelled.lower() in ("earliest", "latest"):
            return spelled.lower()
        try:
            datetime.fromisoformat(spelled)
        except ValueError:
            raise ValueError("should be earliest, latest or an ISO time such as 2025-03-05T08:00:00Z") from None
        return spelled

    @field_validator("end", mode="before")
    @classmethod
    def _read_end(cls, end: Any) -> str | None:
        try:
            return end and datetime.fromisoformat(str(end).strip()).isoformat()
        except ValueError:
            raise ValueError("should be an ISO time such as 2025-03-05T08:00:00Z") from None

    @field_validator("schema_registry")
    @classmethod
    def _is_a_url(cls, url: str | None) -> str | None:
        if url and not (re.match(r"https?://[^/]", url) or REFERENCE.fullmatch(url)):
            raise ValueError("should be a URL that starts with http:// or https://")
        return url

    @field_serializer("schema_registry", when_used="json")
    def _hide_credentials(self, url: str | None) -> str | None:
        return public_url(url) if url and not REFERENCE.fullmatch(url) else url

    def in_run(self, source: str, output: str) -> Self:
        """Return these settings with a lag group that no job with another output has, unless they name one."""
        group = (
            self.group or f"crosscurrent-{source}-{xxhash.xxh32_hexdigest(output.rstrip('/').encode(errors='replace'))}"
        )
        return self.model_copy(update={"group": group})

    @field_validator("topic_pattern")
    @classmethod
    def _compile_pattern(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"is not a regular expression: {error}") from None
        return pattern

    @model_validator(mode="after")
    def _require_topics(self) -> Self:
        if not self.topics and not self.topic_pattern:
            raise ValueError("give `topics` or `topic_pattern`")
        if self.end and self.start[0].isdigit() and epoch_ms(self.end, "UTC") <= epoch_ms(self.start, "UTC"):
            raise ValueError("`end` should be later than `start`")
        return self


class SinkSettings(Connection):
    assignments_topic: TopicName | None = Field(None, description="Receives each committed document's topic")
    events_topic: TopicName | None = Field(None, description="Receives topics born, merged, retired and bursting")

    @model_validator(mode="after")
    def _require_topic(self) -> Self:
        if not self.assignments_topic and not self.events_topic:
            raise ValueError("give `assignments_topic`, `events_topic` or both")
        return self
