"""What it costs to know a repeat, and how well an edit is told from another record under the same id."""

import gzip
import json
import random
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.corpora import argument_parser
from benchmarks.timing import print_table
from crosscurrent.actors import ingest
from crosscurrent.actors.deduplicator import Deduplicator
from crosscurrent.actors.identity import identify, is_edit
from crosscurrent.config import Job
from crosscurrent.ingest.documents import Document, Record
from crosscurrent.ingest.records import parse_rows
from crosscurrent.pipeline.local import LocalJob
from crosscurrent.store.commits import Store
from crosscurrent.store.identities import IDENTITY, IdentityIndex

STREAMS = ("airline_tweets", "rss_nov2023", "gnews_zh")
STORED, ROUND, ROUNDS = 2_000_000, 2_000, 4


def read(folder: Path, name: str) -> list[Document]:
    with gzip.open(folder / f"{name}.jsonl.gz") as file:
        return [each for each in parse_rows(map(json.loads, file), name, Job()) if isinstance(each, Document)]


def fill(index: IdentityIndex, count: int) -> None:
    """Add made-up documents, committed a few rounds at a time."""
    rng = np.random.default_rng(0)
    for _ in range(count // 20_000):
        rows = np.zeros(20_000, IDENTITY)
        rows["key"] = rng.integers(0, 2**64, len(rows), np.uint64)
        index.add(rows)
        index.save()


def cost(documents: list[Document]) -> tuple[float, float, float]:
    """Return the microseconds a document of a round, the share of them spent on repeats, and bytes a stored one."""
    spent = [0.0]

    def metered(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = time.process_time()
            result = function(*arguments)
            spent[0] += time.process_time() - started
            return result

        return call

    batches: list[list[Record]] = [list(documents[n * ROUND : (n + 1) * ROUND]) for n in range(ROUNDS + 1)]
    with tempfile.TemporaryDirectory() as folder:
        job = LocalJob(Job(), Store(folder))
        job.play(batches.pop(0))  # loads the kernels
        index = job.pipeline.progress.deduplicator.index
        fill(index, STORED)
        started = time.process_time()
        with (
            patch.object(ingest, "identify", metered(identify)),
            patch.object(Deduplicator, "number", metered(Deduplicator.number)),
        ):
            for batch in batches:
                job.play(batch)
        files = metered(index.save)()
        seconds = time.process_time() - started
        tracemalloc.start()
        index = IdentityIndex(job.store, files)
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    return 1e6 * seconds / sum(map(len, batches)), spent[0] / seconds, held / sum(file.rows for file in files)


def taken_for_edits(firsts: list[Document], seconds: list[Document]) -> float:
    """Return the share of pairs that are taken for one record, when they have one id and no times."""
    first, second = (identify(own).rows for own in (firsts, seconds))
    return float(np.mean([is_edit(row, False, first[n : n + 1])[0] for n, row in enumerate(second)]))


def edits(documents: list[Document]) -> tuple[float, float, float]:
    rng = random.Random(0)
    documents = [
        each._replace(title=None, text=f"{each.title or ''} {each.text}".strip()) for each in documents[:10_000]
    ]

    def mistyped(text: str) -> str:
        place = rng.randrange(len(text) + 1)
        return text[:place] + text[place + 1 :]

    changed = [each._replace(text=mistyped(each.text)) for each in documents]
    longer = [each._replace(text=f"{each.text} EDIT: this has been sorted out now") for each in documents]
    pairs = [(a, b) for a, b in zip(documents, rng.sample(documents, len(documents)), strict=True) if a.text != b.text]
    others = taken_for_edits([a for a, _ in pairs], [b for _, b in pairs])
    return taken_for_edits(documents, changed), taken_for_edits(documents, longer), others


def rows(folder: Path) -> Iterator[list[object]]:
    for name in STREAMS:
        documents = read(folder, name)
        microseconds, share, held = cost(documents)
        yield [name, round(microseconds), f"{share:.1%}", f"{held:.2f}", *(f"{x:.2%}" for x in edits(documents))]


if __name__ == "__main__":
    header = ["stream", "µs a document", "on repeats", "bytes held", "a typo is an edit", "an addition", "another text"]
    print_table(header, rows(argument_parser(__doc__).parse_args().corpora))
