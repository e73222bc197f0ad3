"""Time zones, as records and the names of columns state them."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from crosscurrent.ingest.language.scripts import normal_form

_NAMES_BY_HOURS = {
    -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "MDT", -5: "EST CDT COT PET", -4: "EDT VET BOT CLT",
    -3.5: "NST", -3: "ADT BRT ART UYT CLST", -2.5: "NDT", -2: "BRST", 0: "UT UTC GMT Z WET", 1: "CET MET MEZ WEST WAT",
    2: "CEST MEST MESZ EET SAST CAT", 3: "EEST MSK EAT TRT IDT", 3.5: "IRST", 4: "MSD", 4.5: "AFT", 5: "PKT UZT",
    5.75: "NPT", 6.5: "MMT", 7: "WIB ICT", 8: "HKT SGT MYT PHT WITA AWST 北京时间", 9: "JST KST WIT", 9.5: "ACST",
    10: "AEST", 10.5: "ACDT", 11: "AEDT", 12: "NZST FJT", 13: "NZDT",
}  # fmt: skip
_HOURS = {name: hours for hours, names in _NAMES_BY_HOURS.items() for name in names.split()}
_SHARED = ("CST", "IST", "BST", "AST", "GST", "SST", "AMT")  # each names several zones
_REGIONS = {"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles"}
_AMERICAN = re.compile(r"(Eastern|Central|Mountain|Pacific) (?:(Standard|Daylight) )?Time(?: \(US & Canada\))?")
_OFFSET = re.compile(r"\(?(?:UTC|GMT)? ?([+\u2212-]?)(\d\d?)(?::?([0-5]\d))?(?:\.0|:00)?(?:\).*)?", re.IGNORECASE)
_NAMED_OFFSET = re.compile(r"(?:UTC|GMT) ?[+\u2212-]\d\d?(?::?\d\d)?", re.IGNORECASE)
_UNIVERSAL_NAME = re.compile(r"^(?:utc|gmt|unix|epoch)|(?:utc|gmt|unix|unixtime|epoch)$", re.IGNORECASE)
_WORDS = {
    "ART",
    "BOT",
    "CAT",
    "COT",
    "EAT",
    "MET",
    "PET",
    "VET",
    "WEST",
    "WET",
    "WIT",
    "AFT",
    "AMT",
}  # too common to be a zone in a name


@lru_cache(256)
def find_zone(text: str, home: tzinfo | None = None) -> tzinfo | None:
    """Return the zone that is written as Asia/Shanghai, CET, +08:00, UTC+8, 28800 or, by a spreadsheet, 800.

    An abbreviation that the zone `home` uses means that zone's. One that names several others gives None.
    """
    if american := _AMERICAN.fullmatch(text):
        text = f"{american[1][0]}{(american[2] or '')[:1]}T"
    for moment in (datetime(2024, month, 15, tzinfo=home) for month in (1, 7)):
        if moment.tzname() == text.upper():
            return timezone(moment.utcoffset() or timedelta())
    if text.upper() in _HOURS:
        return timezone(timedelta(hours=_HOURS[text.upper()]))
    if re.fullmatch(r"[+-]?[1-9]\d{3,4}", text) and 3_600 <= abs(int(text)) <= 14 * 3_600 and int(text) % 900 == 0:
        return timezone(timedelta(seconds=int(text)))
    if (offset := _OFFSET.fullmatch(text)) and int(offset[2]) <= 14 and offset[3] in (None, "00", "30", "45"):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(span if offset[1] in "+" else -span)
    try:
        return ZoneInfo(text) if "/" in (text := _REGIONS.get(text, text)) else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


@lru_cache(1024)
def zone_in_name(column: object) -> str:
    """Return the zone that a column's name states, as `created_utc` and `Time (GMT+8)` do, or else ""."""
    name = normal_form("NFKC", str(column)).strip()
    if stated := _NAMED_OFFSET.search(name):
        return stated[0]
    if _UNIVERSAL_NAME.search(re.sub(r"[\W_]+", "", name)):
        return "UTC"
    if (bracketed := re.search(r"\(([^()]+)\)$", name)) and find_zone(bracketed[1]) and not bracketed[1].isdigit():
        return bracketed[1]
    last = "".join(re.findall(r"[A-Za-z]{3,}", name)[-1:]).upper()
    return last if last in (*_HOURS, *_SHARED) and last not in _WORDS else ""
