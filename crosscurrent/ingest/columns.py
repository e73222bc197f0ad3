"""Which of a record's columns holds each field."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from crosscurrent.ingest.exports import untagged
from crosscurrent.ingest.language.scripts import HAN, normal_form
from crosscurrent.ingest.settings import Fields
from crosscurrent.ingest.times import written_day

# The first group that a record has any name of decides. Within a group no name is better than another.
_TEXT_NAMES = (
    "text",
    "content body fulltext 正文 内容 內容 文本",
    "reviewtext reviewbody tweettext commenttext posttext articletext selftext "
    "评论内容 評論內容 评价内容 微博正文 微博内容",
    "message tweet review comment post article document sentence feedback 评论 評論 评价 評價 留言",
    "description summary abstract snippet 摘要 描述 简介",
)
_LOCAL_TIME_NAMES = (
    "time timestamp datetime date published publishedat publishtime publishdate publisheddate pubdate "
    "createdat created createtime postedat 发布时间 發布時間 發佈時間 发表时间 时间 時間 日期 发布日期 评论时间"
)
_UNIVERSAL = ("utc", "gmt", "unixtime", "unix", "epoch")
# Each with its rank. A time in UTC comes before its local twin.
TIME_NAMES = {
    name: rank
    for rank, name in enumerate(name + suffix for suffix in (*_UNIVERSAL, "") for name in _LOCAL_TIME_NAMES.split())
}
# Best first.
_OTHER_NAMES = {
    "id": "id docid documentid idstr guid uuid 编号 編號",
    "source": "source sourcename 来源 來源",
    "time": " ".join(TIME_NAMES),
    "timezone": "timezone timezonename tz tzname tzoffset timezoneoffset utcoffset gmtoffset 时区 時區",
    "day": "date 日期 发布日期",  # for a time column that holds only the time of day
    "title": "title headline 标题 標題",
    "url": "url link permalink 链接 連結 网址 網址",
    "label": "label 标签 標籤",
    "vector": "vector embedding",
    "language": "language lang languagecode langcode 语言 語言",
}
_SEPARATORS = re.compile(r"[\s_\ufeff()-]+")
_TIME_OF_DAY = re.compile(r"\s*\d\d?:\d\d[\d:.\sAPMapm]*$")
_WORD = re.compile(rf"[{HAN}]|[^\s{HAN}]+")

Path = tuple[Any, ...]  # a column, then the keys inside it


@dataclass(frozen=True)
class Columns:
    text: tuple[Path, ...]  # empty if there is no text column, or no clear one
    others: Mapping[str, Path]
    rivals: tuple[Any, ...] = ()  # columns with an equal claim to be the text
    is_makeshift: bool = False  # the text is only a summary or a title
    not_text: frozenset[Any] = frozenset()  # columns that are named like a text, but hold none

    @cached_property
    def has_proper_text(self) -> bool:
        return bool(self.text) and not self.is_makeshift

    @property
    def text_candidates(self) -> tuple[Any, ...]:
        return self.rivals or tuple(path[0] for path in self.text)

    @property
    def recognised(self) -> int:
        return bool(self.text or self.rivals) + len(self.others.keys() - {"day", "timezone"})

    @cached_property
    def used(self) -> frozenset[Any]:
        """The columns that hold a field."""
        paths = [*self.text, *(path for field, path in self.others.items() if field != "timezone")]
        return frozenset(path[0] for path in paths if len(path) == 1)

    def values(self, record: Mapping) -> dict[str, Any]:
        """Return every field but the text."""
        values = {field: _field_at(record, path) for field, path in self.others.items()}
        if (day := values.pop("day", None)) and is_time_of_day(values.get("time")):
            values["time"] = f"{written_day(day)} {values['time']}"
        return values


@lru_cache(256)
def find_columns(names: tuple[Any, ...], fields: Fields, not_text: frozenset[Any] = frozenset()) -> Columns:
    by_key = _by_key(names)
    others, named = {}, dict(fields)
    if isinstance(fields.time, tuple):
        named["day"], named["time"] = fields.time
    for field, usual in _OTHER_NAMES.items():
        chosen = named.get(field)
        wanted = [name for name in usual.split() if name in by_key] if chosen is None else [chosen]
        paths = (_path(name, by_key) for name in wanted)
        if path := next(filter(None, paths), None):
            others[field] = path
    if fields.text:
        text = tuple(filter(None, (_path(name, by_key) for field, name in fields.named() if field == "text")))
        return Columns(text, {field: path for field, path in others.items() if path not in text})
    for group in _TEXT_NAMES:
        found = [name for key in group.split() for name in by_key.get(key, ()) if (name,) not in others.values()]
        if found := [name for name in found if name not in not_text]:
            if len(found) > 1:
                return Columns((), others, tuple(found))
            return Columns(((found[0],),), others, is_makeshift=group == _TEXT_NAMES[-1])
    if "title" in others and others["title"][0] not in not_text:
        return Columns((others.pop("title"),), others, is_makeshift=True)
    return Columns((), others, not_text=not_text)


def value_at(record: Any, path: Path) -> Any:
    value = record.get(path[0])
    if len(path) == 1 and type(value) is not dict:
        return value
    for key in path[1:]:
        value = value if isinstance(value, Mapping) and key in value else untagged(value)
        if isinstance(value, Mapping):
            value = (
                value[key]
                if key in value
                else next((value[k] for k in value if column_key(k) == column_key(key)), None)
            )
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            return None
    return untagged(value)


def _field_at(record: Mapping, path: Path) -> Any:
    """Return a field's value. An object of one key can only be its wrapping, whatever the key."""
    value = record.get(path[0])
    if len(path) > 1 or type(value) is dict:
        value = value_at(record, path)
    while type(value) is dict and len(value) == 1:
        value = untagged(*value.values())
    return value


def count_words(text: str) -> int:
    return len(_WORD.findall(text))


def is_time_of_day(value: Any) -> bool:
    return bool(_TIME_OF_DAY.match(str(value)))


def find_path(name: str, columns: Iterable[Any]) -> Path:
    """Return the path to the column that a setting names, or an empty path if it is not there."""
    return _path(name, _by_key(columns))


def _by_key(names: Iterable[Any]) -> dict[str, list[Any]]:
    by_key: dict[str, list[Any]] = {}
    for name in names:
        by_key.setdefault(column_key(name), []).append(name)
    return by_key


def _path(name: str, by_key: Mapping[str, list[Any]]) -> Path:
    """Resolve a dotted name. A column's own name may have a dot in it, as a flattened export's do."""
    column, *keys = [name] if column_key(name) in by_key else name.split(".")
    found = by_key.get(column_key(column)) if name else None
    return (column if column in found else found[0], *keys) if found else ()


def column_key(name: object) -> str:
    return _SEPARATORS.sub("", normal_form("NFKC", str(name)).casefold())
