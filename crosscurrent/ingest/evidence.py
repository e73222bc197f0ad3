"""What the values of an input's first records show about its columns, where their names leave doubt."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import Any

from crosscurrent.ingest.columns import TIME_NAMES, Columns, column_key, count_words, is_time_of_day
from crosscurrent.ingest.exports import POSTING_APP, untagged
from crosscurrent.ingest.language.platforms import is_placeholder
from crosscurrent.ingest.times import AmbiguousDateError, TimeParser, UnclearZoneError
from crosscurrent.ingest.values import as_name, is_missing
from crosscurrent.ingest.zones import find_zone, zone_in_name

_NEARLY_ALL = 0.9
_PROSE_WORDS = 3  # a cell, on average
_FEW_VALUES = 3  # fewer show nothing

_NO_WORDS = re.compile(r"[\d\s.,:/%$€£+-]+|true|false", re.IGNORECASE)
_LINK_OR_CODE = re.compile(r"https?://\S+|(?=\D*\d)[!-~]+")
_ELLIPSIS = re.compile(r" ?(?:…|\.\.\.) ?(?:https?://\S+)?$")
_TEXT_WORD = re.compile(
    r"text|content|body|review|comment|message|tweet|post|feedback|^desc$|正文|内容|內容|评论|評論|评价"
)
_TIME_WORD = re.compile(r"time|date|stamp|created|published|posted|epoch|utc|^ts$|^when$|edat$|时间|時間|日期")
_SMALL_NUMBER = re.compile(r"\d{1,6}(?:[.,]\d+)?")
_DATE_WORD = re.compile(r"date|created|published|posted|日期")
_FIRST_WRITTEN = re.compile(r"creat|publi|post|sent|submit|writ|review|open|发布|發[布佈]|发表|创建|评论")
_LATER = re.compile(r"reply|updat|edit|modif|last|crawl|scrap|fetch|index|retriev|collect|更新|采集")
_BARE_TIME_NAME = re.compile(r"^(?:unix|utc|epoch|iso)?(?:time|timestamp|datetime|date|ts)(?:ms|iso)?$")
_CLOCK_NAMES = ("time", "uhrzeit", "zeit", "heure", "hora", "ora", "时间", "時間")
_ZONE_NAMES = ("zone", "offset", "zoneid", "zonename", "zoneoffset")
_WRITTEN_ZONE = re.compile(r"[A-Z]\w+/[\w/-]+|(?:UTC|GMT) ?[+-][\d:]+|[+-]\d\d:?\d\d")
_NOT_A_DOCUMENTS_TIME = re.compile(r"birth|^dob$|生日|出生")
_WRITTEN_DATE = re.compile(
    r"(?:[^\W\d]{2,9}\.?,? )?"  # a weekday
    r"(?:\d{4}\s?[-/.年]\s?\d\d?\s?[-/.月]\s?\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}(?![\d.])"
    r"|\d\d?\w{0,2}[ -][A-Za-z]{3,9}\.?,?[ -]\d\d|[A-Za-z]{3,9}\.? \d\d?\w{0,2},? \d\d|(?:19|20)\d{6}T\d{4})"
)


class Evidence:
    def __init__(self, records: Iterable[Mapping], times: TimeParser) -> None:
        self._times = times
        self.filled: dict[Any, list[Any]] = defaultdict(list)
        self._rows: list[dict[Any, Any]] = []
        for record in records:
            self._rows.append(row := {})
            for name, cell in record.items():
                value = untagged(cell)
                value = value.strip()[:2_000] if isinstance(value, str) else value
                if not is_missing(value) and not (isinstance(value, str) and not value):
                    self.filled[name].append(value)
                    row[name] = value

    @cached_property
    def prose(self) -> list[Any]:
        """The columns that hold running text, wordiest first."""
        words = {
            name: sum(count_words(as_name(value)) for value in values if _has_words(value)) / len(values)
            for name, filled in self.filled.items()
            if not self._nearly_all(name, self._is_date)
            and (values := [value for value in filled if not (isinstance(value, str) and is_placeholder(value))])
        }
        return sorted((name for name in words if words[name] >= _PROSE_WORDS), key=lambda name: -words[name])

    def is_no_text(self, name: Any) -> bool:
        """Tell whether a column is no text: numbers, or, beside prose, links, codes or a few set answers."""
        values = self.filled.get(name, [])
        if self._nearly_all(name, lambda value: not _has_words(value) and not isinstance(value, list | Mapping)):
            return bool(self.prose) or (len(values) >= _FEW_VALUES and column_key(name) != "text")
        if self._nearly_all(name, lambda value: isinstance(value, str) and bool(_LINK_OR_CODE.fullmatch(value))):
            return bool(self.prose) and len(values) >= _FEW_VALUES
        is_category = 5 * len(set(map(str, values))) <= len(values) > 0 and name not in self.prose
        return is_category and column_key(name) != "text" and any(map(_is_named_like_text, self.prose))

    def text_column(self, columns: Columns) -> Any | None:
        """Return the one column of prose that is named like a text or, with no better candidate, the only one."""
        free = [name for name in self.prose if name not in columns.used or (name,) in columns.text]
        found = [name for name in free if _is_named_like_text(name)]
        if not found and not columns.text and not self._lacks_header(columns):
            found = free
        return found[0] if len(found) == 1 else None

    def _lacks_header(self, columns: Columns) -> bool:
        """Return whether the columns' names look like a record: a number, a date, or a sentence that asks nothing."""
        names = [str(name) for name in self.filled]
        is_statement = any(count_words(name) > _PROSE_WORDS and not re.search("[?？:：]", name) for name in names)
        return not columns.others and (is_statement or any(not _has_words(name) for name in names))

    def whole_text(self, candidates: Sequence[Any]) -> Any | None:
        """Return the column that goes on where a candidate's texts break off."""
        for cut in candidates:
            starts = [(_ELLIPSIS.sub("", text), row) for row in self._rows if isinstance(text := row.get(cut), str)]
            if any(start != row[cut] and count_words(start) >= _PROSE_WORDS for start, row in starts):
                for name in self.prose:
                    if name != cut and all(str(row.get(name)).startswith(start) for start, row in starts):
                        return name
        return None

    def time_columns(self, columns: Columns) -> list[Any]:
        """Return the columns with an equal claim to be the time, or one that gives that time more exactly."""
        found = self._likeliest_times(columns)
        if len(found) == 1 and found[0] in self._dated:
            finer = (name for name in self._dated if self._dated[name][:2] > self._dated[found[0]][:2])
            return [next((name for name in finer if self._is_same_time(found[0], name)), found[0])]
        return found

    def time_of_day(self, day: Any) -> Any | None:
        """Return the column that completes one of bare dates, as `post_time` does `post_date`."""
        if day not in self._dated or self._dated[day][0]:
            return None
        keys = (column_key(day).replace("date", "time").replace("日期", "时间"), *_CLOCK_NAMES)
        return next((n for n in self.filled if column_key(n) in keys and self._nearly_all(n, is_time_of_day)), None)

    def zone_column(self) -> Any | None:
        """Return the column of zones among those whose names, such as `offset`, could mean something else."""
        named = (name for name in self.filled if column_key(name) in _ZONE_NAMES)
        return next((name for name in named if self._nearly_all(name, _is_zone)), None)

    def holds_posting_apps(self, name: Any) -> bool:
        values = [str(value) for value in self.filled.get(name, ())]
        return 2 * sum(bool(POSTING_APP.match(value)) for value in values) > len(values)

    def _is_same_time(self, rough: Any, exact: Any) -> bool:
        """Tell whether two columns give one time, but for its zone or the time of day that `rough` lacks."""
        pairs = (
            (self._times.parse(row[rough]), self._times.parse(row.get(exact))) for row in self._rows if rough in row
        )
        gaps = [second.seconds - first.seconds if second else math.inf for first, second in pairs if first]
        if not gaps or _LATER.search(column_key(exact)) or max(map(abs, gaps)) > 2 * 86_400:
            return False
        if self._dated[rough][0]:
            return all(gap % 900 < 60 for gap in gaps)
        return any(name.search(column_key(exact)) for name in (_FIRST_WRITTEN, _BARE_TIME_NAME))

    def _likeliest_times(self, columns: Columns) -> list[Any]:
        """Return the columns likeliest to be the time. Of several with a usual name, the most exact wins."""
        dated = [name for name in self._dated if (name,) not in columns.text]
        named = columns.others.get("time", (None,))[0]
        is_split = "day" in columns.others and self._nearly_all(named, is_time_of_day)
        usual = [name for name in dated if column_key(name) in TIME_NAMES]
        if usual:
            best = max(usual, key=lambda name: (self._dated[name], -TIME_NAMES[column_key(name)]))
            return [named if is_split and not self._dated[best][1] else best]
        if named is not None and (is_split or any(map(self._is_time, self.filled.get(named, ())))):
            return [named]
        free = [name for name in dated if name not in columns.used and not self._is_an_amount(name)]
        found = [name for name in free if _FIRST_WRITTEN.search(column_key(name))] or free
        found = [name for name in found if not _LATER.search(column_key(name))] or found
        return [name for name in found if zone_in_name(name)] or found

    @cached_property
    def _dated(self) -> dict[Any, tuple[bool, bool, bool]]:
        """The columns of times, with how exact each is."""
        return {
            name: self._exactness(name)
            for name in self.filled
            if not _NOT_A_DOCUMENTS_TIME.search(key := column_key(name))
            and self._nearly_all(name, self._is_time if key in TIME_NAMES or _TIME_WORD.search(key) else self._is_date)
        }

    def _is_an_amount(self, name: Any) -> bool:
        """Tell whether a column holds amounts: a `response_time` of 45000 is no spreadsheet's day."""
        is_small = any(_SMALL_NUMBER.fullmatch(as_name(value)) for value in self.filled[name])
        return is_small and not _DATE_WORD.search(column_key(name))

    def _nearly_all(self, name: Any, test: Callable[[Any], bool]) -> bool:
        values = self.filled.get(name, [])
        failures = (value for value in values if not test(value))
        allowed = int((1 - _NEARLY_ALL) * len(values) + 1e-9)
        return bool(values) and not any(count > allowed for count, _ in enumerate(failures, 1))

    def _is_date(self, value: Any) -> bool:
        """Tell whether a value is surely a date. A bare number may be one, but only its column's name can say."""
        is_written = isinstance(value, str) and bool(_WRITTEN_DATE.match(value))
        return isinstance(value, date) or (is_written and self._is_time(value))

    def _is_time(self, value: Any) -> bool:
        try:
            return self._times.parse_strictly(value) is not None
        except (AmbiguousDateError, UnclearZoneError):
            return True

    def _exactness(self, name: Any) -> tuple[bool, bool, bool]:
        """Return whether it has a time of day, whether it has a zone, and whether its name states that zone."""
        times = [time for value in self.filled[name][:10] if (time := self._times.parse(value))]
        has_zone = bool(zone_in_name(name)) or (bool(times) and all(time.origin == "record" for time in times))
        has_clock = any(":" in str(value).removesuffix(" 00:00:00") for value in self.filled[name])
        return (
            has_clock or (has_zone and any(time.seconds % 86_400 for time in times)),
            has_zone,
            bool(zone_in_name(name)),
        )


def _has_words(value: Any) -> bool:
    return isinstance(value, str | bytes) and not _NO_WORDS.fullmatch(as_name(value))


def _is_zone(value: Any) -> bool:
    return isinstance(value, str) and bool(_WRITTEN_ZONE.fullmatch(value) and find_zone(value))


def _is_named_like_text(name: Any) -> bool:
    return bool(_TEXT_WORD.search(column_key(name)))
