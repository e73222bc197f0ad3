"""A run's results, from Python."""

import os
from collections.abc import Iterable
from dataclasses import fields
from datetime import date
from typing import Any

import pandas as pd

from crosscurrent.store import curation
from crosscurrent.store.queries import documents, timelines, trends
from crosscurrent.store.queries.analysis import Focus, Latest
from crosscurrent.store.queries.typical import typical_listing
from crosscurrent.store.snapshot import Parameters

_BURST_COLUMNS = ("topic", "name", "kind", "recent", "start", "end", "documents", "expected", "p_value", "first_source")


class Run:
    """A run's tables and the dashboard's answers, as data frames. Each call sees the latest commit of a live job.

    `unit` is minute, hour, day, week, month or year: by default, one that fits. `timezone` is by default the job's.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._latest = Latest(path)

    def __repr__(self) -> str:
        return f"Run({str(self._latest.store.folder)!r})"

    @property
    def tables(self) -> list[str]:
        return self._latest.analysis().snapshot.tables

    def table(self, name: str) -> pd.DataFrame:
        snapshot = self._latest.analysis().snapshot
        return snapshot.execute(snapshot.select(name)).df()

    def sql(self, query: str, parameters: Parameters = None) -> pd.DataFrame:
        """A DuckDB query over the tables."""
        return self._latest.analysis().snapshot.execute(query, parameters).df()

    def timeline(
        self,
        topic: int | None = None,
        *,
        theme: int | None = None,
        unit: str | None = None,
        timezone: str | None = None,
    ) -> pd.DataFrame:
        """A topic's, a theme's or all documents, and their share, for each source and each of the latest periods."""
        found = timelines.timeline_of(self._latest.analysis(timezone, unit), topic, theme)
        rows = [
            (period.start, series.source, series.documents[n], series.shares[n], period.unfinished)
            for n, period in enumerate(found.periods)
            for series in found.sources
        ]
        return pd.DataFrame(rows, columns=["start", "source", "documents", "share", "unfinished"])

    def bursts(self, *, unit: str | None = None, timezone: str | None = None) -> pd.DataFrame:
        """New and bursting topics, the recent ones first."""
        rows = [
            vars(rise) | {"start": rise.start.start, "end": rise.last.end, "first_source": rise.arrivals[0].source}
            for rise in trends.rises(self._latest.analysis(timezone, unit))
        ]
        return pd.DataFrame(rows, columns=_BURST_COLUMNS)

    def documents(
        self,
        topic: int | None = None,
        *,
        theme: int | None = None,
        source: str | None = None,
        since: str | date | int | None = None,
        until: str | date | int | None = None,
        search: str | None = None,
        typical: bool = False,
        limit: int = 20,
    ) -> pd.DataFrame:
        """The latest documents that match, or a topic's most typical from each of its sources in turn."""
        listing: Any = typical_listing if typical else documents.latest_documents
        analysis = self._latest.analysis(focus=Focus(None, since, until))
        found = listing(analysis, documents.Selection(topic, theme, source, search), limit)
        columns = [field.name for field in fields(documents.Document)]
        return pd.DataFrame([vars(document) for document in found], columns=columns).astype({"topic": "Int64"})

    def rename(self, topic: int, name: str) -> None:
        """An empty name gives the topic back to its key words."""
        curation.rename(self._latest.analysis(), topic, name)

    def merge(self, topics: int | Iterable[int], into: int) -> None:
        """For good: their ids lead to `into` from now on."""
        curation.merge(self._latest.analysis(), list(topics) if isinstance(topics, Iterable) else [topics], into)

    def hide(self, topic: int, hidden: bool = True) -> None:
        """From the dashboard, the report and `crosscurrent topics`. The tables keep it."""
        curation.hide(self._latest.analysis(), [topic], hidden)


def open_run(path: str | os.PathLike[str]) -> Run:
    """Open a run directory or an s3:// URL."""
    return Run(path)
