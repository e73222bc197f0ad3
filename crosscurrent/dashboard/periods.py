"""The periods that the bar above every page offers."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.axis import Position, number_of
from crosscurrent.query.changes import compared_periods, period_length

_PRESETS = {"Latest day": 1, "7 days": 7, "30 days": 30}


class PeriodChoice(NamedTuple):
    label: str
    since: str | None
    until: str | None
    is_current: bool = False


def written_period(start: Position | None, end: Position | None) -> tuple[str | None, str | None]:
    """Return `since` and `until` as a browser's date fields take them: plain dates where both can be."""
    if isinstance(start, int) or isinstance(end, int):
        return None if start is None else str(start), None if end is None else str(end)
    if any(bound and (bound.hour or bound.minute) for bound in (start, end)):
        return start.isoformat()[:16] if start else None, end.isoformat()[:16] if end else None
    return str(start.date()) if start else None, str(end.date() - timedelta(days=1)) if end else None


def field_type(written: str, is_calendar: bool) -> str:
    """Return the type of the input field that can hold a period's bound. Only plain text can hold a mistake."""
    if not is_calendar:
        return "number" if re.fullmatch(r"\d*", written) else "text"
    with suppress(ValueError):
        if not written or (re.fullmatch(r"[\d-]{10}(T\d\d:\d\d)?", written) and datetime.fromisoformat(written)):
            return "datetime-local" if "T" in written else "date"
    return "text"


def chosen_period(analysis: Analysis) -> tuple[str | None, str | None]:
    axis, focus = analysis.axis, analysis.focus
    return written_period(axis.read(focus.since), axis.read(focus.until, is_end=True))


def period_choices(analysis: Analysis) -> list[PeriodChoice]:
    """Return the periods to offer. They end with the newest document, not today, to serve an old export too."""
    if (span := analysis.scans.span) is None:
        return []
    first, last = (moment.astimezone(analysis.zone).date() for moment in (span.first, span.last))
    starts: dict[str, date] = {label: last - timedelta(days=days - 1) for label, days in _PRESETS.items()}
    choices = [PeriodChoice("All time", None, None)]
    choices += [PeriodChoice(label, str(start), str(last)) for label, start in starts.items() if start > first]
    choices = [choice._replace(is_current=choice[1:3] == chosen_period(analysis)) for choice in choices]
    if analysis.focus.since is not None and analysis.focus.until is not None:
        before, start, end = compared_periods(analysis)
        assert isinstance(start, datetime) and isinstance(end, datetime)
        if number_of(start) > number_of(span.first):
            choices.append(PeriodChoice("← Before", *written_period(before, start)))
        if number_of(end) <= number_of(span.last):
            choices.append(PeriodChoice("After →", *written_period(end, end + period_length(start, end))))
    return choices
