"""The bounds of a period, as users type them."""

import re
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from crosscurrent.errors import UserError
from crosscurrent.ingest.settings import RecordSettings
from crosscurrent.ingest.times import AmbiguousDateError, TimeParser

_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:[-/年](\d\d?)月?)?")
_MONTH_BY_NAME = re.compile(r"[^\W\d]+\.?,? \d{4}")
_TIME_OF_DAY = re.compile(r"\d[:T时時点點]|\d\s*[ap]m|^\d{9}|-\d\d \d", re.IGNORECASE)


def read_time(bound: str | date | int, zone: ZoneInfo, is_end: bool = False) -> datetime:
    """Return the moment that a bound stands for, in `zone` unless it names its own.

    As the end of a period, a day, a month or a year with no time of day counts whole.
    """
    text = str(bound).strip()
    try:
        moment, length = _start_and_length(text, zone)
        return (moment + length if is_end else moment).astimezone(UTC).astimezone(zone)
    except AmbiguousDateError:
        raise UserError(f"the order of day and month in {text!r} is unclear: write it as in 2026-03-15") from None
    except (ValueError, OverflowError):
        raise UserError(f"{text!r} is not a time such as 2026-03-15 or 2026-03-15T09:30") from None


def _start_and_length(text: str, zone: ZoneInfo) -> tuple[datetime, relativedelta]:
    if match := _YEAR_OR_MONTH.fullmatch(text):
        return datetime(int(match[1]), int(match[2] or 1), 1, tzinfo=zone), relativedelta(months=1 if match[2] else 12)
    if _MONTH_BY_NAME.fullmatch(text):
        length = relativedelta(months=1)
    else:
        length = relativedelta(days=0 if _TIME_OF_DAY.search(text) else 1)
    try:
        moment = datetime.fromisoformat(text)  # of any year, whereas a record's time must be a likely one
    except ValueError:
        if (time := TimeParser(RecordSettings(timezone=zone.key)).parse_strictly(text)) is None:
            raise
        moment = datetime.fromtimestamp(time.seconds, zone)
    return moment if moment.tzinfo else moment.replace(tzinfo=zone), length
