"""The passes over a commit's documents that every way of seeing it shares."""

import itertools
import weakref
from functools import cached_property, lru_cache, partial

from crosscurrent.query.cell_counts import count_cells
from crosscurrent.query.filters.conditions import compile_filter
from crosscurrent.query.labels import labels_before
from crosscurrent.query.span import Span, find_span
from crosscurrent.store.snapshot import Parameters, Snapshot

NARROW_COLUMNS = "source, sequence, round, time, topic, story, confidence, number, fingerprint"
_KEPT_SCANS = 8
_serials = itertools.count()


class ScratchTable:
    """A query's result, kept in the snapshot's memory for as long as this object lives. Its `str` is its name."""

    def __init__(self, snapshot: Snapshot, query: str, parameters: Parameters = None) -> None:
        self._name = f"stored.scratch_{next(_serials)}"
        cursor = snapshot.execute(f"CREATE TABLE {self._name} AS {query}", parameters)
        weakref.finalize(self, cursor.execute, f"DROP TABLE {self._name}").atexit = False

    def __str__(self) -> str:
        return self._name


class Scans:
    """The results of passes over one commit's documents, each made when first needed. Threads may share it."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.sources = sorted(source for source, count in snapshot.manifest.progress.documents.items() if count)
        self.matches = lru_cache(_KEPT_SCANS)(partial(_matches, snapshot))
        self.raised = lru_cache(_KEPT_SCANS)(partial(_raised, snapshot))
        self.cells = lru_cache(_KEPT_SCANS)(partial(count_cells, snapshot, self.sources))
        self.labels = lru_cache(_KEPT_SCANS)(partial(labels_before, snapshot))

    @cached_property
    def span(self) -> Span | None:
        return find_span(self.snapshot)

    @cached_property
    def has_times(self) -> bool:
        return bool(
            self.snapshot.execute("SELECT 1 FROM stored.all_documents WHERE time IS NOT NULL LIMIT 1").fetchall()
        )

    @cached_property
    def languages(self) -> dict[str, str]:
        """The language of most of each source's documents. Format 1 has none."""
        query = """SELECT source, arg_max(language, (documents, language)) FROM (
            SELECT source, language, count(*) AS documents FROM stored.all_documents WHERE language <> 'und'
            GROUP BY ALL) GROUP BY source"""
        return dict(self.snapshot.execute(query).fetchall())


def in_full(documents: str) -> str:
    """Return an SQL relation with every stored column, from one with the narrow ones."""
    return f"(FROM stored.all_documents SEMI JOIN {documents} USING (source, sequence))"


def _raised(snapshot: Snapshot, tone: str) -> ScratchTable:
    """Keep a row for each document and topic that it mentions in this tone, which is an SQL condition."""
    query = f"SELECT number, topic, avg(tone) AS tone FROM mentions WHERE topic IS NOT NULL AND {tone} GROUP BY ALL"
    return ScratchTable(snapshot, query)


def _matches(snapshot: Snapshot, where: str | None, strict: bool) -> ScratchTable:
    """Run a filter once and keep what it finds, since it may read all the text."""
    condition = compile_filter(snapshot, where, strict=strict)
    query = f"SELECT {NARROW_COLUMNS} FROM stored.all_documents WHERE {condition.sql}"
    return ScratchTable(snapshot, query, condition.parameters)
