"""How topics moved, what is new, and which source had it first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosscurrent.evaluation.bursts import Burst, find_bursts
from crosscurrent.store.queries.analysis import Analysis
from crosscurrent.store.queries.axis import Period, Position
from crosscurrent.store.queries.census import NEVER

RECENT_PERIODS = 3
_STRAYS = 0.1  # a topic is still new if it had this few documents, for each of its burst: the model errs at times


@dataclass(frozen=True)
class Series:
    source: str | None  # None: all together
    documents: list[int]
    shares: list[float | None]  # of the source's documents in the period; None if it had none


@dataclass(frozen=True)
class Timeline:
    unit: str
    periods: list[Period]
    total: Series
    sources: list[Series]


@dataclass(frozen=True)
class Arrival:
    source: str
    first: Position
    delay: float  # after the first source, in seconds; without times, in rounds or parts


@dataclass(frozen=True)
class Rise:
    topic: int
    name: str
    kind: str  # new or bursting
    recent: bool
    start: Period
    flagged: Period
    last: Period
    documents: int
    expected: float
    p_value: float
    arrivals: list[Arrival]  # from `start` on


def timeline(analysis: Analysis, topics: Sequence[int] | None = None) -> Timeline:
    """Of some topics together, or of every document."""
    counts = analysis.counts
    documents = counts.volume
    if topics is not None:
        rows, documents = np.isin(counts.topics, topics), np.zeros_like(counts.volume)
        np.add.at(documents, counts.sources[rows], counts.documents[rows])
    covering = np.flatnonzero(documents.any(1))
    return Timeline(
        analysis.axis.unit,
        analysis.axis.periods,
        _series(None, documents.sum(0), counts.volume[covering].sum(0)),
        [_series(analysis.sources[i], documents[i], counts.volume[i]) for i in covering],
    )


def timeline_of(analysis: Analysis, topic: int | None, theme: int | None) -> Timeline:
    """Of a topic, or else a theme's visible topics, or else every document."""
    if topic is None and theme is None:
        return timeline(analysis)
    members = analysis.members(topic, theme)
    return timeline(analysis, [each for each in members if topic is not None or not analysis.entry(each).hidden])


def activity(analysis: Analysis, topics: Sequence[int]) -> list[int]:
    """Some topics' documents in each period."""
    counts = analysis.counts
    own = counts.of(topics[0]).documents if len(topics) == 1 else counts.documents[np.isin(counts.topics, topics)]
    return own.sum(0).tolist()


def rises(analysis: Analysis, topic: int | None = None) -> list[Rise]:
    """The bursts of one topic, or of all visible ones: the recent by their excess, then the rest, latest first."""
    if topic is None:
        bursts = [burst for burst in analysis.bursts if not analysis.entry(burst.topic).hidden]
    else:
        bursts = find_bursts(analysis.counts.of(analysis.entry(topic).topic))
    found = [_rise(analysis, burst) for burst in sorted(bursts, key=lambda burst: -burst.last)]
    return sorted(found, key=lambda rise: (not rise.recent, rise.recent * (rise.expected - rise.documents)))


def risen_lately(analysis: Analysis) -> dict[int, str]:
    """Whether each topic that has is new or bursting."""
    recent = len(analysis.axis.periods) - RECENT_PERIODS
    return {burst.topic: _rise(analysis, burst).kind for burst in analysis.bursts if burst.last >= recent}


def growing(analysis: Analysis, first_round: int) -> list[Rise]:
    """The bursts that have documents from that round on."""

    def has_grown(rise: Rise) -> bool:
        where = f"{analysis.stored_as([rise.topic])} AND {analysis.axis.within(rise.start.start, rise.last.end)}"
        query = f"SELECT 1 FROM stored.all_documents WHERE round >= ? AND {where} LIMIT 1"
        return bool(analysis.snapshot.execute(query, [first_round]).fetchall())

    return list(filter(has_grown, rises(analysis)))


def arrivals(analysis: Analysis, topic: int, period: int | None = None) -> list[Arrival]:
    """When each source first had the topic, ever or from that period on. The earliest comes first."""
    census, axis = analysis.census, analysis.axis
    rows = census.rows(topic)
    firsts = census.earliest[rows, 0 if period is None else period + 1 :].min(1)
    found = sorted(pair for pair in zip(firsts.tolist(), census.sources[rows].tolist(), strict=True) if pair[0] < NEVER)
    scale = 1e6 if axis.is_calendar else 1
    return [Arrival(analysis.sources[source], axis.position_of(n), (n - found[0][0]) / scale) for n, source in found]


def _rise(analysis: Analysis, burst: Burst) -> Rise:
    periods, census = analysis.axis.periods, analysis.census
    own = census.documents[census.rows(burst.topic)]
    is_new = own[:, : burst.start + 1].sum() <= _STRAYS * burst.documents
    return Rise(
        topic=burst.topic,
        name=analysis.entry(burst.topic).name,
        kind="new" if is_new else "bursting",
        recent=burst.last >= len(periods) - RECENT_PERIODS,
        start=periods[burst.start],
        flagged=periods[burst.flagged],
        last=periods[burst.last],
        documents=burst.documents,
        expected=burst.expected,
        p_value=burst.p_value,
        arrivals=arrivals(analysis, burst.topic, burst.start),
    )


def _series(source: str | None, documents: np.ndarray, volume: np.ndarray) -> Series:
    pairs = zip(documents.tolist(), volume.tolist(), strict=True)
    return Series(source, documents.tolist(), [count / whole if whole else None for count, whole in pairs])
