"""Times as people, programs and spreadsheets write them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser as dateutil

from crosscurrent.ingest.language.scripts import normal_form
from crosscurrent.ingest.settings import DateOrder, RecordSettings

_YEARS = range(1700, 2200)  # anything else is a placeholder or a slip
_NO_YEAR = datetime(1600, 1, 1)  # completes a time such as "15 March" so that it is out of range
_SPREADSHEET_DAYS = (20_000, 80_000)  # 1954 to 2119
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_EPOCH_SECONDS = (1e8, 1e10)
_LONGEST_TIME = 100
# CST, IST and BST are left out, as each names several zones.
_ZONE_HOURS = {"UT": 0, "UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9}
_ZONE_HOURS |= {"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AEST": 10, "AEDT": 11}

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?")
_OFFSET = re.compile(r"\(?(?:UTC|GMT)? ?([+\u2212-]?)(\d\d?)(?::?([0-5]\d))?(?:\.0|:00)?(?:\).*)?", re.IGNORECASE)
_NAMED_OFFSET = re.compile(r"(?:UTC|GMT) ?[+\u2212-]\d\d?(?::?\d\d)?", re.IGNORECASE)
_UNIVERSAL_NAME = re.compile(r"^(?:utc|gmt|unix|epoch)|(?:utc|gmt|unix|unixtime|epoch)$", re.IGNORECASE)
_COMPACT = re.compile(r"(?:19|20)\d\d(?:\d{4}|\d{8}|\d{10})?")
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([/.-]|\s)\s?(\d\d?)\2\s?(\d{4}|\d\d)(?![\d:])")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\([^()]*\)|(?:星期|周|週)[一二三四五六日天],?", " "),
        (r"(?:GMT|UTC)\s*(?=[+-]\d)", ""),  # dateutil would read GMT+8 as POSIX does: eight hours west
        (r"(\d{4})\s*年\s*(\d\d?)\s*月\s*(\d\d?)\s*[日号號]?", r"\1-\2-\3 "),
        (r"(\d{4})\s*年\s*(\d\d?)\s*月", r"\1-\2-1 "),
        (r"(\d\d?)[时時点點](?:(\d\d?)分?)?(?:(\d\d?)秒)?", lambda m: ":".join(m.groups("00"))),
        (r"(?:上午|早上|凌晨)\s*([\d:]+)", r" \1 AM"),
        (r"(?:下午|晚上)\s*([\d:]+)", r" \1 PM"),
        (r"中午", " "),
    ]
]


class Time(NamedTuple):
    seconds: float
    origin: str  # "record", or "zone" if the configured one was assumed


class AmbiguousDateError(Exception):
    def __init__(self, written: str, orders: list[DateOrder]) -> None:
        choices = " or ".join(f'"{order}"' for order in orders)
        super().__init__(f"the order of day and month in {written!r} is unclear: set date_order to {choices}")


class TimeParser:
    def __init__(self, settings: RecordSettings) -> None:
        self._zone = ZoneInfo(settings.timezone)
        self._order = settings.date_order

    def parse(self, value: object) -> Time | None:
        """None if the time is absent, unreadable or ambiguous."""
        try:
            return self.parse_strictly(value)
        except AmbiguousDateError:
            return None

    def parse_strictly(self, value: object, zone: tzinfo | None = None) -> Time | None:
        """As `parse`, but a date such as 03/04/2024 raises AmbiguousDateError, unless `date_order` settles it.

        `zone` is one that the record states apart from its time.
        """
        try:
            moment = self._moment(value)
        except (ValueError, ArithmeticError):
            return None
        if moment is None or moment.year not in _YEARS:
            return None
        if moment.tzinfo is None:
            return Time(moment.replace(tzinfo=zone or self._zone).timestamp(), "record" if zone else "zone")
        return Time(moment.timestamp(), "record")

    def _moment(self, value: object) -> datetime | None:
        if isinstance(value, str):
            return self._from_text(value.strip()) if len(value) <= _LONGEST_TIME else None
        if isinstance(value, datetime):
            return value
        if isinstance(value, date):
            return datetime(value.year, value.month, value.day)
        return _from_number(float(value)) if isinstance(value, Real | Decimal) else None

    def _from_text(self, text: str) -> datetime | None:
        text = normal_form("NFKC", text)
        if _NUMBER.fullmatch(text):
            return _from_number(float(text.replace(",", ".")))
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return self._from_free_text(text)

    def _from_free_text(self, text: str) -> datetime | None:
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)  # type: ignore[call-overload]
        text = _NUMERIC_DATE.sub(self._settle_date, text, count=1)
        moment = dateutil.parse(text, default=_NO_YEAR, tzinfos=_zone_offset)
        return moment if abs(moment.utcoffset() or timedelta()) < timedelta(days=1) else None

    def _settle_date(self, written: re.Match[str]) -> str:
        readings = date_readings(written[0])
        dates = {day for order, day in readings.items() if self._order in (None, order)}
        if len(dates) > 1:
            raise AmbiguousDateError(written[0], list(readings))
        if not dates:
            raise ValueError(f"{written[0]} is no date")
        return dates.pop().isoformat()


def date_readings(text: str) -> dict[DateOrder, date]:
    """What a date such as 03/04/2024 means in each order that makes it a date. Empty for other kinds of time."""
    readings: dict[DateOrder, date] = {}
    if written := _NUMERIC_DATE.search(normal_form("NFKC", text)):
        orders: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
        for order in orders:
            parts = dict(zip(order, written.group(1, 3, 4), strict=True))
            year = "%Y" if len(parts["y"]) == 4 else "%y"
            with suppress(ValueError):
                readings[order] = datetime.strptime("{y} {m} {d}".format(**parts), f"{year} %m %d").date()
    return readings


def written_day(day: object) -> str:
    """A date, in a form that a time of day can follow."""
    text = str(day).strip().removesuffix(" 00:00:00")
    with suppress(ValueError, ArithmeticError):
        if _NUMBER.fullmatch(text) and (moment := _from_number(float(text))):
            return moment.date().isoformat()
    return text


@lru_cache(256)
def parse_zone(text: str) -> tzinfo | None:
    """As a column gives it: Asia/Shanghai, CET, +08:00, UTC+8, 28800, or 800 once a spreadsheet has had it."""
    if text.upper() in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[text.upper()]))
    if re.fullmatch(r"[+-]?[1-9]\d{3,4}", text) and 3_600 <= abs(int(text)) <= 14 * 3_600 and int(text) % 900 == 0:
        return timezone(timedelta(seconds=int(text)))
    if (offset := _OFFSET.fullmatch(text)) and int(offset[2]) <= 14 and offset[3] in (None, "00", "30", "45"):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(span if offset[1] in "+" else -span)
    try:
        return ZoneInfo(text) if "/" in text else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


@lru_cache(1024)
def zone_in_name(column: object) -> tzinfo | None:
    """That a column's name states, as `created_utc`, `unixTime` and `Time (GMT+8)` do."""
    name = normal_form("NFKC", str(column)).strip()
    if stated := _NAMED_OFFSET.search(name):
        return parse_zone(stated[0])
    if _UNIVERSAL_NAME.search(re.sub(r"[\W_]+", "", name)):
        return UTC
    words = re.findall(r"[A-Za-z]{3,}", name)
    return parse_zone(words[-1]) if words and words[-1].upper() in _ZONE_HOURS else None


def _from_number(number: float) -> datetime | None:
    if number.is_integer() and _COMPACT.fullmatch(digits := str(int(number))):
        return datetime.strptime(digits, "%Y%m%d%H%M%S"[: len(digits) - 2])
    if _SPREADSHEET_DAYS[0] <= number < _SPREADSHEET_DAYS[1]:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if _EPOCH_SECONDS[0] <= number / per_second < _EPOCH_SECONDS[1]:
            return datetime.fromtimestamp(number / per_second, UTC)
    return None


def _zone_offset(name: str | None, offset: int | None) -> int | None:
    return _ZONE_HOURS[name] * 3600 if offset is None and name in _ZONE_HOURS else offset
