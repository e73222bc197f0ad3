"""The kinds of input, from a job's `[sources]` tables to readers. A kind's library is imported only when it is used.

To add a kind, give `Input` its key and `KINDS` its row.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from urllib.parse import quote

from pydantic import Field, ValidationInfo, field_validator, model_validator

from crosscurrent.filesystem import Folder
from crosscurrent.ingest.documents import Positions, Reader, Record
from crosscurrent.ingest.feeds.settings import FeedSettings
from crosscurrent.ingest.kafka.settings import KafkaSettings
from crosscurrent.ingest.settings import RecordSettings
from crosscurrent.settings import located

if TYPE_CHECKING:
    from crosscurrent.ingest.files.listing import InputFile

_CHUNK_RECORDS = 10_000


class Input(FeedSettings, RecordSettings):
    """A `[sources.NAME]` table. Its records belong to the source NAME, unless `fields.source` says otherwise."""

    files: tuple[str, ...] = Field((), description="Paths, folders or patterns")
    kafka: KafkaSettings | None = None
    push: bool = Field(False, description="Its documents come from the program that started the job")
    shards: int = Field(1, ge=1, le=1024, description="Split a busy input by file or partition")

    @field_validator("files", mode="before")
    @classmethod
    def _listed_files(cls, files: Any) -> Any:
        return [files] if isinstance(files, str) else files

    @field_validator("files")
    @classmethod
    def _locate_files(cls, files: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        return tuple(located(pattern, info) for pattern in files)

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if sum(bool(getattr(self, key)) for key in KINDS) != 1:
            raise ValueError("give exactly one of `files`, `kafka` and `feeds`, or `push = true`")
        if self.push and self.shards > 1:
            raise ValueError("pushed documents cannot be split into shards")
        return self


class InputShard(NamedTuple):
    """A share of an input's files, partitions or feeds. Its records may belong to many sources."""

    input: str
    shard: int


@dataclass(frozen=True)
class ResolvedInput:
    """An input, with what it takes from its job."""

    name: str
    settings: Input
    records: RecordSettings
    output: str

    @property
    def kind(self) -> "InputKind":
        return next(kind for key, kind in KINDS.items() if getattr(self.settings, key))

    @property
    def spool_url(self) -> str:
        """Where an input that cannot be read again keeps its records until they are committed."""
        return Folder(self.output).url(f"spool/{quote(self.name, safe='')}")

    def open(self, shard: int, positions: Positions, until_idle: bool) -> Reader:
        return self.kind.open(self, shard, positions, until_idle)

    def check(self, until_idle: bool) -> None:
        """Find the mistakes that should stop a job at its start, without waiting for Ray."""
        self.kind.check(self, until_idle)

    def for_preview(self, scratch: str) -> Self:
        """Return the input as one shard that has something to show, and leaves no trace in the run."""
        return replace(
            self, settings=self.kind.for_preview(self.settings).model_copy(update={"shards": 1}), output=scratch
        )


class InputKind(NamedTuple):
    open: Callable[[ResolvedInput, int, Positions, bool], Reader]
    check: Callable[[ResolvedInput, bool], None] = lambda *_: None
    for_preview: Callable[[Input], Input] = lambda settings: settings
    preview_reads_all: bool = False  # where each part of the input can fail alone


def _open_files(own: ResolvedInput, shard: int, positions: Positions, until_idle: bool) -> Reader:
    from crosscurrent.ingest.files import FileReader

    files, shards = own.settings.files, own.settings.shards
    return FileReader(own.name, files, own.records, positions, shard, shards, not until_idle)


def _check_files(own: ResolvedInput, until_idle: bool) -> None:
    from crosscurrent.ingest.files.listing import Listing

    own.open(0, {}, until_idle).close()
    Listing(own.settings.files, own.records).check(may_be_empty=not until_idle)


def _open_kafka(own: ResolvedInput, shard: int, positions: Positions, until_idle: bool) -> Reader:
    from crosscurrent.ingest.kafka.reader import KafkaReader

    assert own.settings.kafka
    return KafkaReader(
        own.name, own.settings.kafka.in_run(own.name, own.output), own.records, positions, shard, own.settings.shards
    )


def _check_kafka(own: ResolvedInput, until_idle: bool) -> None:
    from crosscurrent.ingest.kafka.topics import check

    assert own.settings.kafka
    check(own.settings.kafka)


def _not_from_latest(settings: Input) -> Input:
    """Start from the earliest offset in place of the latest, where a preview would show nothing."""
    assert settings.kafka
    start = "earliest" if settings.kafka.start == "latest" else settings.kafka.start
    return settings.model_copy(update={"kafka": settings.kafka.model_copy(update={"start": start})})


def _open_feeds(own: ResolvedInput, shard: int, positions: Positions, until_idle: bool) -> Reader:
    from crosscurrent.ingest.feeds.reader import FeedReader

    shards = own.settings.shards
    return FeedReader(own.name, own.settings, own.records, positions, own.spool_url, shard, shards, until_idle)


def _open_pushed(own: ResolvedInput, shard: int, positions: Positions, until_idle: bool) -> Reader:
    from crosscurrent.ingest.pushed import PushReader

    return PushReader(positions, own.spool_url)


# By the key of `Input` that chooses each.
KINDS = {
    "files": InputKind(_open_files, _check_files),
    "kafka": InputKind(_open_kafka, _check_kafka, _not_from_latest),
    "feeds": InputKind(_open_feeds, preview_reads_all=True),
    "push": InputKind(_open_pushed),
}


def read_files(
    patterns: Sequence[str],
    settings: RecordSettings,
    on_layout: Callable[[str], None] = lambda line: None,
    name_source: "Callable[[InputFile], str] | None" = None,
) -> Iterator[Record]:
    """Yield every record once. Without a source column, each file is a source, which `name_source` may name.

    `on_layout` is given a line for each kind of file, which says what columns were taken for what.
    """
    from crosscurrent.ingest.files import FileReader

    with closing(FileReader(None, patterns, settings, {}, name_source=name_source)) as reader:
        shown: tuple[str, ...] = ()
        while records := reader.read(_CHUNK_RECORDS):
            for line in (lines := reader.health().layouts):
                if line not in shown:
                    on_layout(line)
            shown = lines
            yield from records
