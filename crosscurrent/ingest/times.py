"""Times as people, programs and spreadsheets write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from numbers import Real
from typing import NamedTuple
from zoneinfo import ZoneInfo

from dateutil import parser as dateutil

from crosscurrent.ingest.language.scripts import normal_form
from crosscurrent.ingest.settings import DateOrder, RecordSettings
from crosscurrent.ingest.zones import find_zone

_YEARS = range(1700, 2200)  # anything else is a placeholder or a slip
_NO_YEAR = datetime(1600, 1, 1)  # completes a time such as "15 March" so that it is out of range
_SPREADSHEET_DAYS = (20_000, 80_000)  # 1954 to 2119
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_EPOCH_SECONDS = (1e8, 1e10)
_LONGEST_TIME = 100

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?")
_COMPACT = re.compile(r"(?:19|20)\d\d(?:\d{4}|\d{8}|\d{10})?")
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([/.-]|\s)\s?(\d\d?)\2\s?(\d{4}|\d\d)(?![\d:])")
# A zone that follows the time of day, unless an offset stands before it.
_LAST_ZONE = re.compile(
    r"(.*(?<![+\d-])\d\d?:\d\d(?::[\d.]+)?(?: ?[AaPp][Mm])?|.*\d-\d\d[T ]\d\d:[\d:.]+) ?[(\[]?"
    r"((?![AP]M\b)[A-Z]{2,5}|[A-Z]\w+/[\w/+-]+|(?:UTC|GMT) ?[+-][\d:]+|[A-Z][\w ]+ Time|\w+时间)[)\]]?"
)
# By their first letters, in German, French, Spanish, Portuguese, Italian and Dutch, where English would not do.
_MONTHS = {
    "Jan": "jän janv ene gen",
    "Feb": "fév fev",
    "Mar": "mär mrz mars mrt",
    "Apr": "avr abr",
    "May": "mai mag mei",
}
_MONTHS |= {
    "Jun": "juin giu",
    "Jul": "juil lug",
    "Aug": "aoû ago",
    "Sep": "set",
    "Oct": "okt out ott",
    "Dec": "dez déc dic",
}
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\([^()]*\)|\[[^][]*\]|(?:星期|周|週)[一二三四五六日天],?", " "),
        (r"(?:GMT|UTC|(?<=:\d\d )[A-Z]{3,4}(?<![AP]M))\s*(?=[+-]\d)", ""),  # dateutil reads GMT+8 as POSIX does: west
        (r"(?<= [+-]\d{4}) (?:[A-Z]{2,5}|[+-]\d+)$", ""),  # Go adds the zone's name
        (r"^[^\W\d]+\.?, (?=\d\d?\.? [^\W\d])", ""),  # a weekday, in any language
        *(
            (rf"(?i)(?<=\d)\.? (?:{own.replace(' ', '|')})[^\W\d]*\.? (?=\d{{4}})", f" {month} ")
            for month, own in _MONTHS.items()
        ),
        (r"(?i)\b([ap])\. ?m\.", r"\1m"),
        (r"(\d{4})\. (\d\d?)\. (\d\d?)\.?", r"\1-\2-\3 "),
        (r"(\d{4})\s*年\s*(\d\d?)\s*月\s*(\d\d?)\s*[日号號]?", r"\1-\2-\3 "),
        (r"(\d{4})\s*年\s*(\d\d?)\s*月", r"\1-\2-1 "),
        (r"(\d\d?)[时時点點](?:(\d\d?)分?)?(?:(\d\d?)秒)?", lambda m: ":".join(m.groups("00"))),
        (r"(?:上午|早上|凌晨|午前|오전)\s*([\d:]+)", r" \1 AM"),
        (r"(?:下午|晚上|午後|오후)\s*([\d:]+)", r" \1 PM"),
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


class UnclearZoneError(Exception):
    def __init__(self, name: str) -> None:
        super().__init__(f"the zone {name!r} is unknown or names several: set timezone to the one that is meant")


class TimeParser:
    def __init__(self, settings: RecordSettings) -> None:
        self._zone = ZoneInfo(settings.timezone)
        self._order = settings.date_order
        self._fitting: set[DateOrder] = {"dmy", "mdy", "ymd"}

    def shown_order(self) -> DateOrder | None:
        """Return the one order that fits all the dates parsed so far, if there is one."""
        return next(iter(self._fitting)) if len(self._fitting) == 1 else None

    def parse(self, value: object) -> Time | None:
        """Parse a time, or return None if it is absent, unreadable or ambiguous."""
        try:
            return self.parse_strictly(value)
        except (AmbiguousDateError, UnclearZoneError):
            return None

    def parse_strictly(self, value: object, zone: str = "") -> Time | None:
        """Parse a time. Raises AmbiguousDateError for 03/04/2024 and UnclearZoneError for CST, if no setting decides.

        `zone` is one that the record states apart from its time.
        """
        try:
            moment = self._moment(value)
        except (ValueError, ArithmeticError):
            return None
        if moment is None or moment.year not in _YEARS:
            return None
        if moment.tzinfo is None:
            return Time(
                moment.replace(tzinfo=self._named(zone) if zone else self._zone).timestamp(),
                "record" if zone else "zone",
            )
        return Time(moment.timestamp(), "record")

    def _named(self, name: str) -> tzinfo:
        if not (zone := find_zone(name, self._zone)):
            raise UnclearZoneError(name)
        return zone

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
        text, zone = found.groups() if (found := _LAST_ZONE.fullmatch(text)) else (text, "")
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)  # type: ignore[call-overload]
        text = _NUMERIC_DATE.sub(self._settle_date, text, count=1)
        moment = dateutil.parse(text, default=_NO_YEAR, tzinfos=self._stated)
        if zone and moment.tzinfo is None:
            moment = moment.replace(tzinfo=self._named(zone))
        return moment if abs(moment.utcoffset() or timedelta()) < timedelta(days=1) else None

    def _stated(self, name: str | None, offset: int | None) -> tzinfo | int | None:
        return self._named(name) if offset is None and name else offset

    def _settle_date(self, written: re.Match[str]) -> str:
        readings = date_readings(written[0])
        self._fitting &= readings.keys() or self._fitting
        dates = {day for order, day in readings.items() if self._order in (None, order)}
        if len(dates) > 1:
            raise AmbiguousDateError(written[0], list(readings))
        if not dates:
            raise ValueError(f"{written[0]} is no date")
        return dates.pop().isoformat()


def date_readings(text: str) -> dict[DateOrder, date]:
    """Return what a date such as 03/04/2024 means in each valid order. Other kinds of time give nothing."""
    readings: dict[DateOrder, date] = {}
    if written := _NUMERIC_DATE.search(normal_form("NFKC", text)):
        orders: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
        for order in orders:
            parts = dict(zip(order, written.group(1, 3, 4), strict=True))
            year = "%Y" if len(parts["y"]) == 4 else "%y"
            with suppress(ValueError):
                readings[order] = datetime.strptime("{y} {m} {d}".format(**parts), f"{year} %m %d").date()
    return readings


def order_of_dates(times: Iterable[str]) -> DateOrder | None:
    """Return the one order in which all these dates make sense, as 31/01/2024 shows for 03/04/2024."""
    orders: set[DateOrder] = {"dmy", "mdy", "ymd"}
    for written in times:
        orders &= date_readings(written).keys() or orders
    return orders.pop() if len(orders) == 1 else None


def written_day(day: object) -> str:
    """Return a date, in a form that a time of day can follow."""
    text = str(day).strip().removesuffix(" 00:00:00")
    with suppress(ValueError, ArithmeticError):
        if _NUMBER.fullmatch(text) and (moment := _from_number(float(text))):
            return moment.date().isoformat()
    return text


def _from_number(number: float) -> datetime | None:
    if number.is_integer() and _COMPACT.fullmatch(digits := str(int(number))):
        return datetime.strptime(digits, "%Y%m%d%H%M%S"[: len(digits) - 2])
    if _SPREADSHEET_DAYS[0] <= number < _SPREADSHEET_DAYS[1]:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if _EPOCH_SECONDS[0] <= number / per_second < _EPOCH_SECONDS[1]:
            return datetime.fromtimestamp(number / per_second, UTC)
    return None
