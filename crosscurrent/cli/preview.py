"""A first look at a job's sources, which leaves no trace in its run or on its brokers."""

import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from crosscurrent.actors.ingest import full_texts
from crosscurrent.config import Job
from crosscurrent.errors import CrosscurrentError
from crosscurrent.ingest.documents import Document, Reader, Record, Reject
from crosscurrent.ingest.kafka.settings import SinkSettings
from crosscurrent.ingest.text import Tokenizer

_CHARACTERS_SHOWN, _TOKENS_SHOWN = 100, 20
_TIME_NOTES = {"zone": " (no zone given)", "broker": " (the broker's)", "fetch": " (when fetched)"}


class Sample(NamedTuple):
    records: list[Record]
    problem: str | None
    layouts: tuple[str, ...] = ()


def sample_source(job: Job, name: str, count: int) -> Sample:
    try:
        with TemporaryDirectory() as scratch:
            trial = job.input(name).for_preview(scratch)
            trial.check(until_idle=True)
            with closing(trial.open(0, {}, until_idle=True)) as reader:
                return _sample(reader, count, to_end=trial.kind.preview_reads_all)
    except CrosscurrentError as error:
        return Sample([], str(error))


def try_sink(settings: SinkSettings) -> str | None:
    """Return the sink's problem, if any. Its topics are not asked for, since a broker might create them."""
    from crosscurrent.ingest.kafka.sending import Sender

    try:
        with closing(Sender(settings)) as sender:
            sender.check()
    except CrosscurrentError as error:
        return str(error)
    return None


def describe(name: str, sample: Sample, tokenizer: Tokenizer) -> Iterator[str]:
    yield f"{name}: {sample.problem or ('ok' if sample.records else 'ok, but it has no documents yet')}"
    yield from (f"  {layout}" for layout in sample.layouts)
    for record in sample.records:
        yield f"  {record.position}"
        if isinstance(record, Reject):
            yield f"    rejected  {record.reason}: {record.detail}"
            continue
        fields = {
            "source": record.source if record.source != name else None,
            "id": record.id,
            "time": _time(record),
            "title": record.title,
            "text": record.text,
            "language": record.language,
            "kept": record.attributes,
        }
        yield from (f"    {label:<9} {_shortened(value)}" for label, value in fields.items() if value)
        yield f"    tokens    {_tokens(record, tokenizer)}"


def _sample(reader: Reader, count: int, to_end: bool) -> Sample:
    """Read an input's first records. With `to_end`, read on past them, so that every feed is tried."""
    records: list[Record] = []
    while True:
        batch = reader.read(1_000 if to_end else count)
        records = [*records, *batch][:count]
        health = reader.health()
        if health.at_end or (not to_end and (health.error or len(records) == count)):
            all_rejected = records and all(isinstance(record, Reject) for record in records)
            problem = health.error or ("its first records are all rejected" if all_rejected else None)
            return Sample(records, problem, health.layouts)
        if not batch:
            time.sleep(0.05)


def _time(document: Document) -> str:
    if document.time is None:
        return "none"
    note = _TIME_NOTES.get(document.time_origin or "", "")
    return f"{datetime.fromtimestamp(document.time, UTC):%Y-%m-%d %H:%M:%S} UTC{note}"


def _tokens(document: Document, tokenizer: Tokenizer) -> str:
    tokens = tokenizer.tokenize(full_texts(np.array([document.title], object), np.array([document.text], object)))
    words = [tokens.spellings[index] for index in tokens.indices[:_TOKENS_SHOWN]]
    return " | ".join(words) + (" ..." if len(tokens.indices) > _TOKENS_SHOWN else "") or "none"


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _CHARACTERS_SHOWN else f"{line[:_CHARACTERS_SHOWN]}..."
