"""Documents by source and period."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.axis import MOST_PERIODS, UNITS, Period
from crosscurrent.query.census import Census

OTHERS = ""  # the source of a series that adds up all those beyond the largest
_MOST_SERIES = 100


@dataclass(frozen=True)
class Series:
    source: str | None  # None: all together
    documents: list[int]
    shares: list[float | None]  # of the source's documents in the period, whatever the filter; None if it had none


@dataclass(frozen=True)
class Timeline:
    unit: str
    periods: list[Period]
    total: Series
    sources: list[Series]


def timeline(analysis: Analysis, topics: Sequence[int] | None = None, most_sources: int = _MOST_SERIES) -> Timeline:
    """Of some topics together, or of every document in focus. Beyond `most_sources`, the last series is OTHERS."""
    census = analysis.census if topics is None else analysis.census.of(topics)
    documents, volume = (_by_source(analysis, each) for each in (census, analysis.unfiltered_census))
    sizes = documents.sum(1)
    covering = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    apart = len(covering) if len(covering) <= most_sources else most_sources - 1
    series = [_series(analysis.sources[i], documents[i], volume[i]) for i in sorted(covering[:apart])]
    if len(rest := covering[apart:]):
        series.append(_series(OTHERS, documents[rest].sum(0), volume[rest].sum(0)))
    total = _series(None, documents.sum(0), volume[covering].sum(0))
    return Timeline(analysis.axis.unit, analysis.axis.periods, total, series)


def timeline_of(analysis: Analysis, topic: int | None, theme: int | None, most_sources: int = _MOST_SERIES) -> Timeline:
    """Of a topic, or else a theme's visible topics, or else every document."""
    if topic is None and theme is None:
        return timeline(analysis, None, most_sources)
    members = [each for each in analysis.members(topic, theme) if topic is not None or not analysis.entry(each).hidden]
    return timeline(analysis, members, most_sources)


def activity(analysis: Analysis, topics: Sequence[int]) -> list[int]:
    """Some topics' documents in each period."""
    census = analysis.census.of(topics)
    return census.by_period(np.zeros_like(census.sources), 1)[0].tolist()


def around_peak(analysis: Analysis, topics: Sequence[int] | None = None) -> Analysis:
    """If the unit is too fine to show everything, with its charts moved to where these topics were busiest."""
    axis = analysis.axis
    if analysis.unit is None or analysis.end is not None or not axis.has_earlier:
        return analysis
    quarter = round(MOST_PERIODS / 4 * UNITS[axis.unit].seconds * 1e6)
    busiest = analysis.snapshot.execute(
        f"""SELECT epoch_us(time) // {quarter} AS stretch FROM {analysis.documents}
        WHERE {"true" if topics is None else analysis.stored_as(topics)} AND {analysis.plausibly_dated}
        GROUP BY stretch ORDER BY count(*) DESC, stretch DESC LIMIT 1"""
    ).fetchall()
    return analysis.ending(axis.position_of((busiest[0][0] + 3) * quarter)) if busiest else analysis


def _by_source(analysis: Analysis, census: Census) -> np.ndarray:
    return census.by_period(census.sources, len(analysis.sources))


def _series(source: str | None, documents: np.ndarray, volume: np.ndarray) -> Series:
    pairs = zip(documents.tolist(), volume.tolist(), strict=True)
    return Series(source, documents.tolist(), [count / whole if whole else None for count, whole in pairs])
