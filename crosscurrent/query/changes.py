"""A period against the one before: what rose, fell, came and went."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

import pandas as pd
from dateutil.relativedelta import relativedelta

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.axis import Position, number_of
from crosscurrent.query.gaps import Gap, find_gaps
from crosscurrent.query.keeping import kept
from crosscurrent.query.question import question, records
from crosscurrent.query.span import MICROSECOND

KINDS = ("rose", "fell", "came", "went")
_SURE = 3.0  # standard deviations: among a few hundred topics, chance alone gives less than one change
_LEAST_RATIO = 1.2
_FEWEST_DOCUMENTS = 5
_STRAYS = 0.05  # a topic still came, or went, if its share and its count in the other period were this small a part
_LARGE_SOURCE = 0.05  # of a period's documents
_USUAL_LENGTHS = [timedelta(days=days) for days in (7, 3, 1)] + [timedelta(hours=hours) for hours in (6, 1)]


@dataclass(frozen=True)
class Stretch:
    start: Position
    end: Position  # left out
    documents: int
    partial: bool  # whether the run begins after it does, or ends before


@dataclass(frozen=True)
class TopicChange:
    topic: int
    name: str
    kind: str  # one of KINDS, or "steady"
    documents: int
    before: int
    share: float  # of the period's documents in focus
    share_before: float


@dataclass(frozen=True)
class Comparison:
    """Each topic's share of a period and of the one before."""

    now: Stretch
    before: Stretch
    topics: list[TopicChange]  # every visible one that has a document in either, the largest first
    uneven_sources: list[str]  # large ones whose data begins or stops, which moves shares by itself
    gaps: list[Gap]  # one for each of those
    rose: list[TopicChange]  # each of these has the largest change first
    fell: list[TopicChange]
    came: list[TopicChange]
    went: list[TopicChange]

    @property
    def moved(self) -> list[TopicChange]:
        """The topics whose share clearly changed, the largest change first."""
        return _largest_change_first([*self.rose, *self.fell, *self.came, *self.went])


def compared_periods(analysis: Analysis) -> tuple[Position, Position, Position]:
    """Return where the period before starts, where this one starts, and where it ends.

    With no start in focus, it is the latest week, or the longest usual stretch that the run has two of.
    """
    axis, span = analysis.axis, analysis.scans.span
    since, until = axis.read(analysis.focus.since), axis.read(analysis.focus.until, is_end=True)
    if span is None:
        end = number_of(axis.periods[-1].end if until is None else until)
        start = (number_of(axis.periods[0].start) + end) // 2 if since is None else number_of(since)
        return 2 * start - end, start, end
    assert not isinstance(since, int) and not isinstance(until, int)
    last = (until - MICROSECOND if until else span.last).astimezone(analysis.zone)
    if since is None:
        length = next((each for each in _USUAL_LENGTHS if 2 * each <= last - span.first), _USUAL_LENGTHS[-1])
        until = until or _next_edge(last, by_day=length >= timedelta(days=1))
        since = until - length
    until = until or _next_edge(max(last, since), by_day=_is_midnight(since))
    return since - period_length(since, until), since, until


def period_length(start: datetime, end: datetime) -> timedelta | relativedelta:
    """Return a period's length on the wall clock, so that a month is set against a month, and a day against a day."""
    is_months = all(_is_midnight(bound) and bound.day == 1 for bound in (start, end))
    return relativedelta(end, start) if is_months else end - start


def _change_rows(analysis: Analysis, comparison: Comparison) -> pd.DataFrame:
    table = records(TopicChange, comparison.topics)
    table.attrs = {"now": vars(comparison.now), "before": vars(comparison.before)}
    return table


@question("changes", _change_rows)
@kept
def compare_periods(analysis: Analysis) -> Comparison:
    """Set each topic in a period against the one before: its `kind` is rose, fell, came, went or steady.

    By default the period is the latest week, or less in a short run. A data frame's `attrs` give both periods.
    """
    earlier, since, until = compared_periods(analysis)
    now, counts, sources = _count(analysis, since, until)
    before, counts_before, sources_before = _count(analysis, earlier, since)
    changes = []
    for topic in sorted(counts.keys() | counts_before.keys()):
        if not (entry := analysis.entry(topic)).hidden:
            own, old = counts[topic], counts_before[topic]
            kind = kind_of_change(own, now.documents, old, before.documents)
            shares = own / max(now.documents, 1), old / max(before.documents, 1)
            changes.append(TopicChange(topic, entry.name, kind, own, old, *shares))
    large = {
        source: None
        for own in (sources, sources_before)
        for source, documents in own.most_common(round(1 / _LARGE_SOURCE))
        if documents >= _LARGE_SOURCE * own.total()
    }
    gaps = find_gaps(analysis, large, earlier, until)
    changes.sort(key=lambda change: (-change.documents, -change.before))
    kinds = (_largest_change_first([change for change in changes if change.kind == kind]) for kind in KINDS)
    return Comparison(now, before, changes, [gap.source for gap in gaps], gaps, *kinds)


def comparable_periods(analysis: Analysis) -> Comparison | None:
    """Return the period against the one before, if there are times and both have documents."""
    found = compare_periods(analysis) if analysis.axis.is_calendar else None
    return found if found and found.now.documents and found.before.documents else None


def deviation(count: float, size: float, other: float, other_size: float) -> float:
    """Return how far one share is above another, in standard deviations: the signed root of the G statistic."""
    common = (count + other) / (size + other_size)
    cells = [(count, size * common), (other, other_size * common)]
    cells += [(size - count, size * (1 - common)), (other_size - other, other_size * (1 - common))]
    statistic = 2 * sum(seen * math.log(seen / expected) for seen, expected in cells if seen)
    return math.copysign(math.sqrt(max(statistic, 0)), count * other_size - other * size)


def kind_of_change(count: int, size: int, before: int, size_before: int) -> str:
    """Return one of KINDS, or "steady", for so many documents of so many in two periods."""
    if not size or not size_before or max(count, before) < _FEWEST_DOCUMENTS:
        return "steady"
    low, high = sorted([count / size, before / size_before])
    if abs(z := deviation(count, size, before, size_before)) < _SURE or high < _LEAST_RATIO * low:
        return "steady"
    few, many = (before, count) if z > 0 else (count, before)
    if low <= _STRAYS * high and few <= _STRAYS * many:
        return "came" if z > 0 else "went"
    return "rose" if z > 0 else "fell"


def _largest_change_first(changes: list[TopicChange]) -> list[TopicChange]:
    return sorted(changes, key=lambda change: (-abs(change.share - change.share_before), change.topic))


def _count(analysis: Analysis, start: Position, end: Position) -> tuple[Stretch, Counter[int], Counter[str]]:
    """Count a stretch's documents: in all, by topic and by source."""
    relation = f"(FROM {analysis.refocused(since=None, until=None).documents} WHERE {analysis.axis.within(start, end)})"
    query = f"SELECT source, count(*) FROM {relation} GROUP BY source ORDER BY source"
    sources = Counter(dict(analysis.snapshot.execute(query).fetchall()))
    span, slack = analysis.scans.span, (number_of(end) - number_of(start)) / 10
    first, last = (span.first, span.last) if span else (analysis.axis.periods[0].start, analysis.axis.periods[-1].end)
    partial = number_of(first) > number_of(start) + slack or number_of(last) < number_of(end) - slack
    return Stretch(start, end, sources.total(), partial), analysis.count_by_topic(relation), sources


def _is_midnight(moment: datetime) -> bool:
    return not (moment.hour or moment.minute or moment.second)


def _next_edge(moment: datetime, by_day: bool) -> datetime:
    hour = moment.replace(minute=0, second=0, microsecond=0)
    return hour.replace(hour=0) + timedelta(days=1) if by_day else hour + timedelta(hours=1)
