"""From a job's `[sources]` tables to readers. Each kind's library is imported only if the job uses it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from urllib.parse import quote

from crosscurrent.actors.parcels import Lane
from crosscurrent.config import Job
from crosscurrent.filesystem import Folder
from crosscurrent.ingest.documents import Positions, Reader, Record
from crosscurrent.ingest.settings import RecordSettings

_CHUNK_RECORDS = 10_000


def lanes_of(job: Job) -> list[Lane]:
    return [Lane(name, shard) for name in sorted(job.sources) for shard in range(job.sources[name].shards)]


def open_reader(job: Job, until_idle: bool, lane: Lane, positions: Positions) -> Reader:
    name, shard = lane
    settings, records = job.sources[name], job.record_settings(name)
    if settings.kafka:
        from crosscurrent.ingest.kafka.reader import KafkaReader

        return KafkaReader(name, settings.kafka, records, positions, shard, settings.shards)
    if settings.feeds:
        from crosscurrent.ingest.feeds.reader import FeedReader

        return FeedReader(name, settings, records, positions, spool_url(job, name), shard, settings.shards, until_idle)
    if settings.push:
        from crosscurrent.ingest.pushed import PushReader

        return PushReader(positions, spool_url(job, name))
    from crosscurrent.ingest.files import FileReader

    return FileReader(name, settings.files, records, positions, shard, settings.shards, follow=not until_idle)


def spool_url(job: Job, name: str) -> str:
    """Where an input that cannot be read again keeps its records until they are committed."""
    return Folder(job.output).url(f"spool/{quote(name, safe='')}")


def read_files(patterns: Sequence[str], settings: RecordSettings) -> Iterator[Record]:
    """Every record, once. Without a source column, each file is a source."""
    from crosscurrent.ingest.files import FileReader

    with closing(FileReader(None, patterns, settings, {})) as reader:
        while records := reader.read(_CHUNK_RECORDS):
            yield from records


def check_inputs(job: Job, until_idle: bool) -> None:
    """Find the mistakes that should stop a job at its start, without waiting for Ray."""
    for name, settings in job.sources.items():
        if settings.kafka:
            from crosscurrent.ingest.kafka.topics import check

            check(settings.kafka)
        elif settings.files:
            open_reader(job, until_idle, Lane(name, 0), {}).close()
