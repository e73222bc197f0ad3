"""Which of a run's sources a file continues, when `fit --append` is not told."""

import calendar
import re
from collections import Counter
from itertools import islice

import numpy as np

from crosscurrent.actors.identity import PROOF, identify
from crosscurrent.actors.pooling import FEW_SOURCES
from crosscurrent.config import Job
from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.files.listing import InputFile
from crosscurrent.ingest.sources import read_files
from crosscurrent.logs import log
from crosscurrent.pipeline.recovery import restore_deduplicator
from crosscurrent.store.commits import Store

_MONTHS = {name.lower() for name in (*calendar.month_name, *calendar.month_abbr, "sept")}
_EDITIONS = {"copy", "final", "last", "latest", "new", "next", "old", "this", "updated", "v", "w", "q"}
_CHUNK_RECORDS = 10_000
_FEWEST_SHARED = 3


def continued_source(store: Store, job: Job, file: InputFile) -> str:
    """Return the source for a file's records that name none.

    That is the run's one source whose name differs from the file's only in numbers and dates; or else the one that
    already stores some of the file's records; or else a new one, named after the file.
    """
    sources = store.latest().progress.documents
    if file.source in sources:
        return file.source
    alike = [source for source in sources if _series(source) == _series(file.source)]
    if len(alike) != 1 and not file.shares_source:
        alike = _overlapped(store, job, file, (alike or list(sources))[-FEW_SOURCES:])
    if len(alike) != 1:
        return file.source
    log.info("%s continues the source %r. To keep it apart, give it a name with --source.", file.name, alike[0])
    return alike[0]


def _series(name: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d_]+", name.lower()) if word not in _MONTHS | _EDITIONS]


def _overlapped(store: Store, job: Job, file: InputFile, sources: list[str]) -> list[str]:
    """Return the source that stores the most of the file's records, unless they are too few to go by."""
    index = restore_deduplicator(store, store.latest(), job, None).index
    records = read_files([str(file.path)], job, name_source=lambda _: file.source)
    unnamed = (each for each in records if isinstance(each, Document) and each.source == file.source)
    shared: Counter[str] = Counter()
    while chunk := list(islice(unnamed, _CHUNK_RECORDS)):
        for source in sources:
            found = identify([each._replace(source=source) for each in chunk])
            stored = index.find(found.rows["key"])
            is_copy = np.isin(found.rows["key"] ^ found.rows["content"], stored["key"] ^ stored["content"])
            # Sources do copy one another's texts, but not their ids, nor their times.
            is_telling = np.isin(found.rows["key"], stored["key"]) & found.has_time_of_day & (found.evidence >= PROOF)
            shared[source] += int(np.where(found.ordinals == 0, is_copy, is_telling).sum())
    return [source for source, count in shared.most_common(1) if count >= _FEWEST_SHARED]
