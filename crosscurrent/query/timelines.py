"""Documents by source and period."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.axis import MOST_PERIODS, UNITS, Period
from crosscurrent.query.cell_counts import CellCounts
from crosscurrent.query.question import question
from crosscurrent.query.stories import around_story, describe_story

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
    outside: int  # the documents in none of the periods: earlier, later or undated


def timeline(
    analysis: Analysis,
    topics: Sequence[int] | None = None,
    most_sources: int = _MOST_SERIES,
    whole: CellCounts | None = None,
) -> Timeline:
    """Count some topics together, or every document in focus. Beyond `most_sources`, the last series is OTHERS.

    Shares are of `whole`. By default that is every document in the period, which takes a pass over all of them.
    """
    cells = analysis.main_cells if topics is None else analysis.cells.of(topics)
    is_charted = (cells.columns > 0) & (cells.columns <= cells.periods)
    sizes = np.bincount(cells.sources, cells.documents * is_charted, len(analysis.sources))
    covering = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    apart = np.sort(covering[: len(covering) if len(covering) <= most_sources else most_sources - 1])
    names = [analysis.sources[source] for source in apart] + [OTHERS] * (len(apart) < len(covering))
    rows = np.full(len(sizes), len(names))  # the last row takes the sources that have nothing to chart
    rows[covering], rows[apart] = len(apart), np.arange(len(apart))
    documents, volume = (
        each.by_period(rows[each.sources], len(names) + 1)[:-1] for each in (cells, whole or analysis.unfiltered_cells)
    )
    series = [_series(name, documents[row], volume[row]) for row, name in enumerate(names)]
    total, outside = _series(None, documents.sum(0), volume.sum(0)), int(cells.documents[~is_charted].sum())
    return Timeline(analysis.axis.unit, analysis.axis.periods, total, series, outside)


def _timeline_rows(analysis: Analysis, found: Timeline) -> pd.DataFrame:
    rows = [
        (period.start, series.source, series.documents[n], series.shares[n], period.unfinished)
        for n, period in enumerate(found.periods)
        for series in found.sources
    ]
    table = pd.DataFrame(rows, columns=["start", "source", "documents", "share", "unfinished"])
    table.attrs = {"outside": found.outside}
    return table


@question("timeline", _timeline_rows)
def full_timeline(
    analysis: Analysis, topic: int | None = None, *, theme: int | None = None, story: int | None = None
) -> Timeline:
    """Count a topic's, a theme's, a story's or all documents, and their share, by source and period.

    Past 100 sources, the smaller ones are added up under the source "". `outside` counts the documents in no
    period: those without a time or with a stray one, or before the latest 5,000 periods.
    """
    if story is not None:
        analysis = around_story(analysis, describe_story(analysis, story))
    members = [each for each in analysis.members(topic, theme) if topic is not None or not analysis.entry(each).hidden]
    return timeline(analysis.with_all_periods(), None if topic is None and theme is None else members)


def activity(analysis: Analysis, topics: Sequence[int]) -> list[int]:
    """Count some topics' documents in each period."""
    cells = analysis.cells.of(topics)
    return cells.by_period(np.zeros_like(cells.sources), 1)[0].tolist()


def around_peak(analysis: Analysis, topics: Sequence[int] | None = None) -> Analysis:
    """Move the charts to where some topics were busiest, if the unit is too fine to show everything."""
    axis = analysis.axis
    if analysis.unit is None or analysis.end is not None or not axis.has_earlier:
        return analysis
    quarter = round(MOST_PERIODS / 4 * UNITS[axis.unit].seconds * 1e6)
    busiest = analysis.snapshot.execute(
        f"""SELECT epoch_us(time) // {quarter} AS stretch FROM {analysis.documents}
        WHERE {"true" if topics is None else analysis.about(topics)} AND {analysis.plausibly_dated}
        GROUP BY stretch ORDER BY count(*) DESC, stretch DESC LIMIT 1"""
    ).fetchall()
    return analysis.ending(axis.position_of((busiest[0][0] + 3) * quarter)) if busiest else analysis


def _series(source: str | None, documents: np.ndarray, volume: np.ndarray) -> Series:
    pairs = zip(documents.tolist(), volume.tolist(), strict=True)
    return Series(source, documents.tolist(), [count / whole if whole else None for count, whole in pairs])
