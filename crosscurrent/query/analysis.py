"""One commit, seen in one zone and unit and through one filter, with the counts that most questions start from."""

import difflib
import gc
import os
import threading
import weakref
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from crosscurrent.errors import UserError
from crosscurrent.evaluation.bursts import Burst, Counts, find_bursts
from crosscurrent.models.contract import NO_TOPIC
from crosscurrent.query import ids
from crosscurrent.query.axis import (
    MOST_PERIODS,
    UNITS,
    Axis,
    Bound,
    calendar_axis,
    number_of,
    read_zone,
    reading_order_axis,
)
from crosscurrent.query.cell_counts import CellCounts
from crosscurrent.query.filters.conditions import mention_condition
from crosscurrent.query.filters.period import read_time
from crosscurrent.query.filters.syntax import Or, parse_filter
from crosscurrent.query.labels import Labels
from crosscurrent.query.scans import Scans, ScratchTable, in_full
from crosscurrent.query.span import MICROSECOND
from crosscurrent.store.catalogue import Entry, ThemeEntry
from crosscurrent.store.commits import Store
from crosscurrent.store.snapshot import Snapshot

POOLED = ""  # stands for all the sources that are too small to be counted apart
_COUNTED_SOURCES = 40
_FEWEST_DOCUMENTS = 3
_LISTED_SOURCES = 12
_KEPT_ANALYSES = 8
_TABLED_PERIODS = 5_000


class NotFoundError(UserError):
    """Raised when no topic, theme, story or source has the id asked for."""


@dataclass(frozen=True)
class Focus:
    """The documents that a question is about: those that match a filter, within a period."""

    where: str | None = None
    since: Bound = None
    until: Bound = None
    strict: bool = True  # whether an unknown name in the filter is an error, or matches nothing

    @property
    def has_period(self) -> bool:
        return self.since is not None or self.until is not None

    @property
    def has_filter(self) -> bool:
        return bool(self.where)

    def narrowed(self, where: str) -> str:
        """Return the filter for the documents that match another too."""
        return where if self.where in (None, where) else f"{_as_operand(self.where or '')} AND {_as_operand(where)}"


def _one_of(column: str, numbers: set[int]) -> str:
    return f"{column} IN ({', '.join(map(str, sorted(numbers)))})" if numbers else "false"


def _as_operand(where: str) -> str:
    with suppress(UserError):  # which is raised when the filter is applied
        if not isinstance(parse_filter(where), Or):
            return where
    return f"({where})"


EVERYTHING = Focus()


class Analysis:
    """A commit seen through a filter, a period and a zone, with its counts cached. `until` only ends the charts."""

    def __init__(
        self,
        snapshot: Snapshot,
        zone: str | None = None,
        unit: str | None = None,
        until: Bound = None,
        focus: Focus = EVERYTHING,
        scans: Scans | None = None,
        most_periods: int = MOST_PERIODS,
    ) -> None:
        self.snapshot, self.catalogue, self.focus = snapshot, snapshot.catalogue, focus
        self.scans = scans or Scans(snapshot)
        self.zone = read_zone(zone or snapshot.manifest.settings.get("timezone", "UTC"))
        self.sources = self.scans.sources  # all the run's, by name
        self.unit, self.end, self._most_periods = unit and unit.lower(), until, most_periods
        self._labelled_until = focus.until

    def refocused(self, **changes: Any) -> "Analysis":
        """Return the analysis with some fields of its focus changed. Topics keep the names that they have here."""
        focus = replace(self.focus, **changes)
        return self if focus == self.focus else self._changed(self.unit, self.end, focus)

    def ending(self, end: Bound) -> "Analysis":
        """Return the analysis with charts that show the periods before `end`."""
        return self._changed(self.unit, end, self.focus)

    def with_all_periods(self) -> "Analysis":
        """Return the analysis with every period of its unit, and not only a chart's worth, unless it has an `end`."""
        if self.end is not None or not self.axis.has_earlier:
            return self
        return self._changed(self.axis.unit, None, self.focus, _TABLED_PERIODS)

    @property
    def whole_run(self) -> "Analysis":
        return self if self.focus == EVERYTHING else self._whole_run

    @property
    def so_far(self) -> "Analysis":
        """Every document that had been written by the end of the period, whatever the filter."""
        return self.whole_run if self.focus.until is None else self._so_far

    @cached_property
    def labels(self) -> Labels:
        """The names and key words that are not today's, since the period ends before the run does."""
        until = self._labelled_until
        if until is None or ((span := self.scans.span) and read_time(until, self.zone, is_end=True) > span.last):
            return Labels({}, {})
        return self.scans.labels(self._within(None, until))

    def entry(self, topic: int) -> Entry:
        """Return a topic's entry in the catalogue, following merges, in the words of the period."""
        topic = self.topic_id(topic)
        return self.labels.topics.get(topic) or self.catalogue.entries[topic]

    def theme(self, theme: int) -> ThemeEntry:
        """Return the same of a theme."""
        return self.labels.themes.get(self.catalogue.themes.resolve(theme)) or self.catalogue.theme(theme)

    def topic_id(self, topic: int) -> int:
        """Return the id that a topic has today, after merges."""
        if entry := self.catalogue.entry(topic):
            return entry.topic
        raise NotFoundError(f"there is no topic {topic}")

    def members(self, topic: int | None = None, theme: int | None = None) -> list[int]:
        """Return the id of one topic, or those of a theme's topics, or with neither those of all."""
        if topic is not None:
            return [self.topic_id(topic)]
        if theme is None:
            return list(self.catalogue.entries)
        survivor = self.catalogue.themes.resolve(theme)
        if topics := [entry.topic for entry in self.catalogue.entries.values() if entry.theme == survivor]:
            return topics
        raise NotFoundError(f"there is no theme {theme}")

    def is_one_off(self, topic: int) -> bool:
        """Return whether a topic had too few documents by the period's end to be a subject, and nobody has named it."""
        entry = self.entry(topic)
        return not entry.given_name and self.so_far.topic_sizes[entry.topic] < _FEWEST_DOCUMENTS

    def require_source(self, source: str) -> None:
        if source not in self.sources:
            if len(self.sources) <= _LISTED_SOURCES:
                raise NotFoundError(f"there is no source {source!r}. The sources are: {', '.join(self.sources)}")
            nearest = difflib.get_close_matches(source[:100], self.sources, cutoff=0.3)
            raise NotFoundError(f"there is no source {source!r}. The nearest names are: {', '.join(nearest) or 'none'}")

    def stored_as(self, topics: Iterable[int]) -> str:
        """Return an SQL condition for the stored documents of these topics, and of those merged into them."""
        return _one_of("topic", ids.stored_topics(self.snapshot, topics))

    def about(self, topics: Iterable[int]) -> str:
        """Return an SQL condition for the stored documents that are in one of these topics, or mention one."""
        if not self.snapshot.has_mentions:
            return self.stored_as(topics)
        return f"number IN (SELECT number FROM {self._raised} WHERE {self.stored_as(topics)})"

    def by_topic(self, relation: str) -> str:
        """Return an SQL relation of documents with a row for each topic that one mentions, or with a null topic.

        With mentions it gains their mean `tone`, and a filter's `tone:` chooses the mentions that count.
        """
        if not self.snapshot.has_mentions:
            return relation
        return f"""(SELECT document.* REPLACE (
                raised.topic AS topic, if(raised.topic = document.topic, confidence, 0) AS confidence), raised.tone
            FROM (FROM {relation}) AS document LEFT JOIN {self._raised} AS raised USING (number))"""

    def count_by_topic(self, relation: str) -> Counter[int]:
        """Count each topic's documents in an SQL relation."""
        query = f"""SELECT topic, sum(documents) FROM stored.topic_map
            JOIN (SELECT topic AS stored_topic, count(*) AS documents FROM {self.by_topic(relation)} GROUP BY ALL)
            USING (stored_topic) GROUP BY topic ORDER BY topic"""
        return Counter(dict(self.snapshot.execute(query).fetchall()))

    def story_ids(self, stories: Iterable[int]) -> dict[int, int]:
        """Return the id that each story has today, after merges, in the order given."""
        return ids.current_stories(self.snapshot, stories)

    def story_id(self, story: int) -> int:
        return self.story_ids([story])[story]

    def stored_as_stories(self, stories: Iterable[int]) -> str:
        """Return an SQL condition for the stored documents of these stories, and of those merged into them."""
        return _one_of("story", ids.stored_stories(self.snapshot, stories))

    @cached_property
    def axis(self) -> Axis:
        if self.unit is not None and self.unit not in UNITS:
            raise UserError(f"the unit is one of {', '.join(UNITS)}, not {self.unit!r}")
        if span := self.scans.span:
            axis = calendar_axis(
                span, self.zone, self.unit, self.focus.since, self.focus.until, self.end, self._most_periods
            )
        else:
            axis = reading_order_axis(self.snapshot.manifest.progress, self.zone)
        since, until = axis.read(self.focus.since), axis.read(self.focus.until, is_end=True)
        if since is not None and until is not None and number_of(since) >= number_of(until):
            raise UserError(f"the period is empty: it starts at {self.focus.since} and ends at {self.focus.until}")
        return axis

    @property
    def documents(self) -> str:
        """An SQL relation of the documents in focus, with at least the columns in `scans.NARROW_COLUMNS`."""
        return self._in_period(str(self._matches or "stored.all_documents"))

    @property
    def full_documents(self) -> str:
        """The same with every stored column."""
        return in_full(self.documents) if self._matches else self.documents

    @property
    def plausibly_dated(self) -> str:
        """An SQL condition that leaves out stray dates, such as 1970. Without times, every document passes."""
        span = self.scans.span
        return self.axis.within(span.first, span.last + MICROSECOND) if span else "true"

    @cached_property
    def cells(self) -> CellCounts:
        """Count the documents in focus under every topic that they have."""
        return self.scans.cells(self.by_topic(self.documents), self.axis.column, len(self.axis.periods))

    @cached_property
    def main_cells(self) -> CellCounts:
        """Count each document in focus once, under its main topic."""
        return self.scans.cells(self.documents, self.axis.column, len(self.axis.periods))

    @cached_property
    def unfiltered_cells(self) -> CellCounts:
        """The counts of every document in the period, whatever the filter. Timelines' shares are of these."""
        return self.scans.cells(self._in_period("stored.all_documents"), self.axis.column, len(self.axis.periods))

    @cached_property
    def totals(self) -> dict[int, dict[str, int]]:
        """The documents in focus by topic and source. Those with no topic are under NO_TOPIC."""
        cells, width = self.cells, max(len(self.sources), 1)
        pairs, starts = np.unique(cells.topics * width + cells.sources, return_index=True)
        names = np.array(self.sources, object)[pairs % width].tolist()
        counts = np.add.reduceat(cells.documents, starts).tolist()
        topics, edges = np.unique(pairs // width, return_index=True)
        spans = pairwise([*edges.tolist(), len(pairs)])
        own = (dict(zip(names[start:end], counts[start:end], strict=True)) for start, end in spans)
        return dict(zip(topics.tolist(), own, strict=True))

    @cached_property
    def volume(self) -> Counter[str]:
        """The documents in focus by source."""
        counts = np.bincount(self.main_cells.sources, self.main_cells.documents, len(self.sources))
        return Counter({source: int(count) for source, count in zip(self.sources, counts, strict=True) if count})

    @cached_property
    def size(self) -> int:
        """The number of documents in focus."""
        return self.snapshot.execute(f"SELECT count(*) FROM {self.documents}").fetchall()[0][0]

    @cached_property
    def topic_sizes(self) -> Counter[int]:
        """The number of each topic's documents in focus. It takes far less work than `totals`."""
        return self.count_by_topic(self.documents)

    @cached_property
    def earlier(self) -> Counter[int]:
        """The number of each topic's documents before the first period."""
        cells, counts = self.cells, Counter[int]()
        before = cells.columns == 0
        for topic, documents in zip(cells.topics[before].tolist(), cells.documents[before].tolist(), strict=True):
            counts[topic] += documents
        return counts

    @cached_property
    def counted_sources(self) -> list[str]:
        """The sources of `counts`, by name: the run's or, if it has many, the largest and then POOLED."""
        if len(self.sources) <= _COUNTED_SOURCES + 1:
            return self.sources
        if len(sizes := self.so_far.volume) <= _COUNTED_SOURCES + 1:
            return sorted(sizes)
        return [*sorted(source for source, _ in sizes.most_common(_COUNTED_SOURCES)), POOLED]

    @cached_property
    def counted_as(self) -> np.ndarray:
        """Each source's index in `counted_sources`."""
        places = {source: place for place, source in enumerate(self.counted_sources)}
        return np.array([places.get(source, len(places) - 1) for source in self.sources], np.int64)

    @cached_property
    def counts(self) -> Counts:
        """The documents in focus by topic, counted source and period, in which bursts are sought."""
        width, counted = max(len(self.counted_sources), 1), self.counted_as
        cells = self.cells
        pairs, rows = np.unique(cells.topics * width + counted[cells.sources], return_inverse=True)
        documents, own = cells.by_period(rows, len(pairs)), pairs // width != NO_TOPIC
        volume = self.main_cells.by_period(counted[self.main_cells.sources], len(self.counted_sources))
        pooled = width - 1 if POOLED in self.counted_sources else None
        return Counts(pairs[own] // width, pairs[own] % width, documents[own], volume, pooled)

    @cached_property
    def bursts(self) -> list[Burst]:
        return find_bursts(self.counts)

    @cached_property
    def _whole_run(self) -> "Analysis":
        return Analysis(self.snapshot, self.zone.key, self.unit, self.end, EVERYTHING, self.scans)

    @cached_property
    def _so_far(self) -> "Analysis":
        # A copy, even of an equal analysis: one that referred to itself would keep its scratch tables until collected.
        return self._changed(self.unit, self.end, Focus(until=self.focus.until))

    @cached_property
    def _matches(self) -> ScratchTable | None:
        focus = self.focus
        return self.scans.matches(focus.where, focus.strict) if focus.has_filter else None

    @cached_property
    def _raised(self) -> ScratchTable:
        return self.scans.raised(mention_condition(self.snapshot, self.focus.where, topics=False).sql)

    def _changed(self, unit: str | None, end: Bound, focus: Focus, most_periods: int = MOST_PERIODS) -> "Analysis":
        other = Analysis(self.snapshot, self.zone.key, unit, end, focus, self.scans, most_periods)
        other._labelled_until = self._labelled_until
        return other

    def _in_period(self, relation: str) -> str:
        focus = self.focus
        return f"(FROM {relation} WHERE {self._within(focus.since, focus.until)})" if focus.has_period else relation

    def _within(self, since: Bound, until: Bound) -> str:
        # Too few documents may have times for a chart, and yet a date can choose among those that do.
        is_date = not str(until if since is None else since).isdecimal()
        by_date = is_date and not self.scans.span and self.scans.has_times
        return (Axis("day", "epoch_us(time)", [], self.zone) if by_date else self.axis).within(since, until)


class Latest:
    """A run's newest commit, with the last few analyses of it kept. Threads may share it."""

    def __init__(self, path: str | os.PathLike[str], checksums: bool = False) -> None:
        self.store, self._checksums = Store(path), checksums
        self._lock = threading.Lock()
        self._open()

    def analysis(
        self, zone: str | None = None, unit: str | None = None, until: Bound = None, focus: Focus = EVERYTHING
    ) -> Analysis:
        with self._lock:
            if not self._snapshot.is_current():
                old = weakref.ref(self._snapshot)
                self._open()
                if old():  # a page leaves its database in cycles, which might wait hours for the collector
                    gc.collect()
            return self._analyses(zone, unit, until, focus)

    def _open(self) -> None:
        self._snapshot = Snapshot(self.store, self._checksums)
        self._analyses = lru_cache(_KEPT_ANALYSES)(partial(Analysis, self._snapshot, scans=Scans(self._snapshot)))
