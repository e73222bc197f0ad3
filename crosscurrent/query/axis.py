"""The periods that documents are counted in: the calendar's, or the order of reading where there are no times."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple, cast
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil.relativedelta import MO, relativedelta

from crosscurrent.errors import UserError
from crosscurrent.query.filters.period import read_time
from crosscurrent.query.span import EPOCH, MICROSECOND, Span
from crosscurrent.store.manifest import Progress
from crosscurrent.store.views import literal

MOST_PERIODS = 120  # of a chart
_USUAL_PERIODS = 100  # the unit is the finest that needs no more
_PARTS = 20
_FEWEST_ROUNDS = 8

Position = datetime | int
Bound = str | date | int | None  # as a user gives it


class _Unit(NamedTuple):
    seconds: float
    floor: relativedelta
    label: Callable[[datetime], str]


def _day_label(start: datetime) -> str:
    return f"{start.day} {start:%b %Y}"


def _clock_label(start: datetime) -> str:
    return f"{start.day} {start:%b %H:%M}"


_MIDNIGHT = relativedelta(hour=0, minute=0, second=0, microsecond=0)
UNITS = {
    "minute": _Unit(60, relativedelta(second=0, microsecond=0), _clock_label),
    "hour": _Unit(3600, relativedelta(minute=0, second=0, microsecond=0), _clock_label),
    "day": _Unit(86_400, _MIDNIGHT, _day_label),
    "week": _Unit(7 * 86_400, _MIDNIGHT + relativedelta(weekday=MO(-1)), _day_label),
    "month": _Unit(30.44 * 86_400, _MIDNIGHT + relativedelta(day=1), lambda start: f"{start:%b %Y}"),
    "year": _Unit(365.25 * 86_400, _MIDNIGHT + relativedelta(month=1, day=1), lambda start: f"{start:%Y}"),
}


@dataclass(frozen=True)
class Period:
    label: str
    start: Position
    end: Position  # the next one's start
    unfinished: bool


@dataclass(frozen=True)
class Axis:
    unit: str  # one of UNITS, "round" or "part"
    position: str  # the SQL for a document's place, as a whole number
    periods: list[Period]
    zone: ZoneInfo
    has_earlier: bool = False  # some documents come before the first period
    has_later: bool = False

    @property
    def is_calendar(self) -> bool:
        return self.unit in UNITS

    @property
    def later_end(self) -> datetime:
        """The end of the next screenful of periods."""
        end = self.periods[-1].end
        assert isinstance(end, datetime)
        return end.astimezone(UTC) + timedelta(seconds=(MOST_PERIODS - 1) * UNITS[self.unit].seconds)

    @property
    def column(self) -> str:
        """The SQL for a document's period, from 1. Earlier documents get 0; later and undated ones, the last plus 1.

        It is many times cheaper than DuckDB's own zone arithmetic.
        """
        edges = [number_of(self.periods[0].start), *(number_of(period.end) for period in self.periods)]
        place, width = self.position, math.ceil((edges[-1] - edges[0]) / len(self.periods))
        period = guess = f"(({place} - {edges[0]}) // {width} + 1)"
        if any(end - start != width for start, end in pairwise(edges)):
            # Months and clock changes move an edge by less than a period, so the guess is at most one out.
            period = f"{guess} + ({place} >= {edges}[{guess} + 1])::INT - ({place} < {edges}[{guess}])::INT"
        return f"CASE WHEN {place} < {edges[0]} THEN 0 WHEN {place} < {edges[-1]} THEN {period} ELSE {len(edges)} END"

    def position_of(self, number: int) -> Position:
        return (EPOCH + number * MICROSECOND).astimezone(self.zone) if self.is_calendar else number

    def within(self, since: Bound, until: Bound) -> str:
        """Return an SQL condition for a period. `until` is left out, but a plain date counts whole."""
        tests = [f"{self.position} IS NOT NULL"] if since is not None or until is not None else ["true"]
        for sign, bound in ((">=", self.read(since)), ("<", self.read(until, is_end=True))):
            if isinstance(bound, datetime):
                tests.append(f"time {sign} TIMESTAMPTZ '{bound.astimezone(UTC).isoformat()}'")  # prunes row groups
            elif bound is not None:
                tests.append(f"{self.position} {sign} {bound}")
        return " AND ".join(tests)

    def read(self, bound: Bound, is_end: bool = False) -> Position | None:
        if bound is None:
            return None
        if self.is_calendar:
            return read_time(bound, self.zone, is_end)
        try:
            return int(str(bound))
        except ValueError:
            raise UserError(f"these documents have no times: give a {self.unit}'s number, not {bound!r}") from None


def source_index(sources: Sequence[str]) -> str:
    """Return SQL for the index of a document's source in a list. Unlike a CASE, it is quick with thousands."""
    return f"enum_code(TRY_CAST(source AS ENUM({', '.join(map(literal, sources))})))::BIGINT" if sources else "0"


def read_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UserError(f"{name!r} is not a time zone's name, such as UTC or Asia/Shanghai") from None


def calendar_axis(
    span: Span, zone: ZoneInfo, unit: str | None, since: Bound, until: Bound, end: Bound, most: int
) -> Axis:
    """Return up to `most` periods from `since` to `until`: the latest, or the latest before `end`."""
    start = None if since is None else read_time(since, zone)
    stop = None if until is None else read_time(until, zone, is_end=True) - MICROSECOND
    oldest, last = max(span.first, start or span.first), min(span.last, stop or span.last)
    if oldest > last:  # a period beyond the run's ends is drawn as it was given
        oldest, last = start or last, stop or oldest
    first = span.start if unit is None and since is None and span.start < last else oldest
    if unit is None:
        length = (last - first).total_seconds()
        unit = next((name for name, each in UNITS.items() if length <= _USUAL_PERIODS * each.seconds), "year")
    shown_last = last if end is None else max(oldest, min(last, read_time(end, zone, is_end=True) - MICROSECOND))
    periods = _calendar(unit, zone, first if first <= shown_last else oldest, shown_last, span.last, most)
    drawn_from, drawn_to = cast(datetime, periods[0].start), cast(datetime, periods[-1].end)
    return Axis(unit, "epoch_us(time)", periods, zone, oldest < drawn_from, last >= drawn_to)


def _calendar(name: str, zone: ZoneInfo, first: datetime, end: datetime, newest: datetime, most: int) -> list[Period]:
    unit = UNITS[name]

    def floor(moment: datetime) -> datetime:
        local = moment.astimezone(zone)
        fold = local.fold if unit.seconds < 86_400 else 0  # an hour that the clocks repeat is two periods
        return (local + unit.floor).replace(fold=fold).astimezone(UTC)

    edges = [floor(floor(end) + timedelta(seconds=1.5 * unit.seconds)), floor(end)]
    while edges[-1] > first and len(edges) <= most:
        edges.append(floor(edges[-1] - MICROSECOND))
    return [
        Period(unit.label(start.astimezone(zone)), start.astimezone(zone), stop.astimezone(zone), stop > newest)
        for start, stop in pairwise(reversed(edges))
    ]


def reading_order_axis(progress: Progress, zone: ZoneInfo) -> Axis:
    if progress.rounds >= _FEWEST_ROUNDS:
        # A power of two, so that the periods seldom move as a live job goes on.
        width = 2 ** max(0, math.ceil(math.log2(progress.rounds / (2 * _PARTS))))
        periods = [
            Period(f"round {start}", start, start + width, start + width > progress.rounds)
            for start in range(0, progress.rounds, width)
        ]
        return Axis("round", "round", periods, zone)
    sizes = f"{list(progress.documents.values()) or [1]}[{source_index(list(progress.documents))} + 1]"
    position = f"(1 + sequence * {_PARTS} // {sizes})"
    return Axis("part", position, [Period(f"part {n}", n, n + 1, False) for n in range(1, _PARTS + 1)], zone)


def number_of(position: Position) -> int:
    """Return a position as a whole number: microseconds since 1970 for a time."""
    return (position - EPOCH) // MICROSECOND if isinstance(position, datetime) else position
