"""What each watch has caught: its timeline, topics and bursts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosscurrent.evaluation.alarms import Counts
from crosscurrent.evaluation.bursts import find_bursts
from crosscurrent.query import saved_watches
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.axis import Period
from crosscurrent.query.changes import compare_periods
from crosscurrent.query.question import frame, question
from crosscurrent.query.saved_watches import Watch
from crosscurrent.query.timelines import Timeline, timeline
from crosscurrent.query.topics import Topic, list_topics
from crosscurrent.query.trends import overlaps_period, with_baseline

_TOPICS, _SOURCES = 5, 8


@dataclass(frozen=True)
class WatchBurst:
    """The watch took far more of its sources' documents than it did just before."""

    start: Period
    last: Period
    documents: int
    expected: float
    p_value: float
    source: str | None  # None: in all sources together


@dataclass(frozen=True)
class WatchTrend:
    name: str
    where: str
    origin: str  # job or saved
    filter: str  # its own, with the one in focus
    documents: int
    latest: int  # in the period that `changes.compared_periods` gives...
    before: int  # ...and in the one before it
    timeline: Timeline
    topics: list[Topic]  # its largest, counting only its own documents
    bursts: list[WatchBurst]  # the latest first


def _watch_rows(analysis: Analysis, listed: list[WatchTrend]) -> pd.DataFrame:
    rows = (vars(each) | {"topics": [t.name for t in each.topics], "bursts": len(each.bursts)} for each in listed)
    return frame(rows, "name where origin documents latest before bursts topics")


@question("watches", _watch_rows)
def follow_watches(analysis: Analysis) -> list[WatchTrend]:
    """List each watch's documents and largest topics. Give its `where` to any other question to see more of it."""
    return [follow_watch(analysis, watch) for watch in saved_watches.list_watches(analysis.snapshot)]


def watched(analysis: Analysis, watch: Watch) -> Analysis:
    """Return the analysis narrowed to a watch, which may name a source or an attribute that has yet to appear."""
    return analysis.refocused(where=analysis.focus.narrowed(watch.where), strict=False)


def follow_watch(analysis: Analysis, watch: Watch) -> WatchTrend:
    own = watched(analysis, watch)
    comparison = compare_periods(own)
    return WatchTrend(
        watch.name,
        watch.where,
        watch.origin,
        analysis.focus.narrowed(watch.where),
        own.size,
        comparison.now.documents,
        comparison.before.documents,
        timeline(own, most_sources=_SOURCES),
        list_topics(own, one_offs=False)[:_TOPICS],
        filter_bursts(own),
    )


def filter_bursts(analysis: Analysis) -> list[WatchBurst]:
    """Return the bursts of all the documents that match the filter, taken as one topic."""
    history = with_baseline(analysis)
    counts, periods, everything = history.counts, history.axis.periods, history.unfiltered_cells
    volume = everything.by_period(history.counted_as[everything.sources], len(counts.volume))
    sources = np.flatnonzero(counts.volume.any(1))
    found = find_bursts(Counts(np.zeros_like(sources), sources, counts.volume[sources], volume, counts.pooled))
    return [
        WatchBurst(
            periods[burst.start],
            periods[burst.last],
            burst.documents,
            burst.expected,
            burst.p_value,
            None if burst.source is None else history.counted_sources[burst.source],
        )
        for burst in sorted(found, key=lambda burst: -burst.last)
        if overlaps_period(analysis, periods[burst.start], periods[burst.last])
    ]
