"""Previews of alerts: what a period would have raised, and a test message."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from crosscurrent.alerts.finding import Alert, AlertFinder, News
from crosscurrent.config.alerts import AlertRule
from crosscurrent.errors import UserError
from crosscurrent.query.filters.conditions import Condition, compile_filter
from crosscurrent.query.filters.period import read_time
from crosscurrent.query.span import MICROSECOND, find_span
from crosscurrent.store.snapshot import Snapshot

_USUAL_PERIOD = timedelta(days=7)


class PreviewPeriod(NamedTuple):
    since: datetime
    until: datetime  # is left out


def preview_period(snapshot: Snapshot, since: str | None, until: str | None, zone: ZoneInfo) -> PreviewPeriod | None:
    """Return the period to preview, by default the week up to the newest document, or None without times."""
    if (span := find_span(snapshot)) is None:
        if since or until:
            raise UserError("these documents have no times, so a period cannot choose among them")
        return None
    end = read_time(until, zone, is_end=True) if until else span.last.astimezone(zone) + MICROSECOND
    start = read_time(since, zone) if since else end - _USUAL_PERIOD
    if start >= end:
        raise UserError(f"the period is empty: it starts at {start:%Y-%m-%d %H:%M} and ends at {end:%Y-%m-%d %H:%M}")
    return PreviewPeriod(start, end)


def preview_alerts(snapshot: Snapshot, rule: AlertRule, period: PreviewPeriod | None) -> list[Alert]:
    """Return a period's alerts, as if each document was read when written, but with today's topics and sizes."""
    compile_filter(snapshot, rule.where)  # a live job lets an unknown name pass, so this is where a typo shows

    def within(column: str) -> Condition:
        if period is None:
            return Condition()
        return Condition(f"{column} >= $since AND {column} < $until", period._asdict())

    finder = AlertFinder(snapshot, rule, News("preview", within("time"), within("announced")), period and period.until)
    return [*finder.stories(set()), *finder.turns({}), *finder.surges({}), *finder.bursts(), *finder.watches()]


def trial_alert(rule: AlertRule) -> Alert:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    title = "This is a test. Alerts will arrive here."
    return {"key": f"test/{now}", "kind": "test", "rule": rule.name, "title": title, "time": now, "examples": []}
