"""How topics moved, what is new, and which source had it first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from crosscurrent.store.queries.analysis import Analysis
from crosscurrent.store.queries.axis import Period, Position

RECENT_PERIODS = 3
_NEW_SHARE = 0.9  # of a new topic's documents come after its burst began: a few strays before it are the model's errors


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
    arrivals: Sequence[Arrival] = ()  # from `start` on; see `with_arrivals`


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
    periods, found = analysis.axis.periods, []
    for burst in sorted(analysis.bursts, key=lambda burst: -burst.last):
        entry = analysis.entry(burst.topic)
        if entry.hidden if topic is None else entry.topic != analysis.entry(topic).topic:
            continue
        since = analysis.counts.of(burst.topic).documents[:, burst.start :].sum()
        is_new = since >= _NEW_SHARE * sum(analysis.totals[burst.topic].values())
        kind, recent = "new" if is_new else "bursting", burst.last >= len(periods) - RECENT_PERIODS
        when = periods[burst.start], periods[burst.flagged], periods[burst.last]
        found.append(Rise(entry.topic, entry.name, kind, recent, *when, burst.documents, burst.expected, burst.p_value))
    return sorted(found, key=lambda rise: (not rise.recent, rise.recent * (rise.expected - rise.documents)))


def growing(analysis: Analysis, first_round: int) -> list[Rise]:
    """The bursts that have documents from that round on."""

    def has_grown(rise: Rise) -> bool:
        where = f"{analysis.stored_as([rise.topic])} AND {analysis.axis.within(rise.start.start, rise.last.end)}"
        query = f"SELECT 1 FROM stored.all_documents WHERE round >= ? AND {where} LIMIT 1"
        return bool(analysis.snapshot.execute(query, [first_round]).fetchall())

    return list(filter(has_grown, rises(analysis)))


def with_arrivals(analysis: Analysis, found: Sequence[Rise]) -> list[Rise]:
    firsts = arrivals(analysis, [(rise.topic, rise.start.start) for rise in found])
    return [replace(rise, arrivals=own) for rise, own in zip(found, firsts, strict=True)]


def arrivals(analysis: Analysis, starts: Sequence[tuple[int, Position | None]]) -> list[list[Arrival]]:
    """For each topic and start, when each source's first document on the topic came from then on, earliest first."""
    axis = analysis.axis
    if not starts:
        return []
    # One scan serves them all. It stops at whole periods, which is where bursts start.
    earliest = None if any(start is None for _, start in starts) else min(s for _, s in starts if s is not None)
    period = "0" if earliest is None else axis.period_index
    window = axis.within(earliest, None if earliest is None else axis.periods[-1].end)
    rows = analysis.snapshot.execute(
        f"""SELECT map.topic, source, list(first) FROM (
            SELECT topic AS stored_topic, source, {period}, min({axis.position}) AS first FROM stored.all_documents
            WHERE {analysis.stored_as(topic for topic, _ in starts)} AND {window} GROUP BY ALL)
        JOIN stored.topic_map AS map USING (stored_topic) WHERE first IS NOT NULL GROUP BY ALL"""
    ).fetchall()
    return [_arrivals(analysis, [row[1:] for row in rows if row[0] == topic], start) for topic, start in starts]


def _arrivals(analysis: Analysis, firsts: list[tuple[str, list[int]]], start: Position | None) -> list[Arrival]:
    scale = 1e6 if analysis.axis.is_calendar else 1
    bound = -np.inf if start is None else start.timestamp() if isinstance(start, datetime) else start
    later = ((min((n / scale for n in numbers if n / scale >= bound), default=None), s) for s, numbers in firsts)
    found = sorted((number, source) for number, source in later if number is not None)

    def position(number: float) -> Position:
        return datetime.fromtimestamp(number, UTC).astimezone(analysis.zone) if scale > 1 else int(number)

    return [Arrival(source, position(number), number - found[0][0]) for number, source in found]


def _series(source: str | None, documents: np.ndarray, volume: np.ndarray) -> Series:
    pairs = zip(documents.tolist(), volume.tolist(), strict=True)
    return Series(source, documents.tolist(), [count / whole if whole else None for count, whole in pairs])
