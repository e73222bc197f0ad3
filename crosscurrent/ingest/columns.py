"""Which of a record's columns holds each field."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from crosscurrent.ingest.language.scripts import HAN, normal_form
from crosscurrent.ingest.settings import Fields

# The first group that a record has any name of decides. Within a group no name is better than another.
_TEXT_NAMES = (
    "text",
    "content body fulltext 正文 内容 內容 文本",
    "reviewtext reviewbody tweettext commenttext posttext articletext selftext "
    "评论内容 評論內容 评价内容 微博正文 微博内容",
    "message tweet review comment post article document sentence feedback 评论 評論 评价 評價 留言",
    "description summary abstract snippet 摘要 描述 简介",
)
# Best first.
_OTHER_NAMES = {
    "id": "id docid documentid idstr guid uuid 编号 編號",
    "source": "source sourcename 来源 來源",
    "time": "time timestamp datetime date published publishedat publishtime publishdate publisheddate pubdate "
    "createdat created createdutc createtime postedat "
    "发布时间 發布時間 發佈時間 发表时间 时间 時間 日期 发布日期 评论时间",
    "day": "date 日期 发布日期",  # for a time column that holds only the time of day
    "title": "title headline 标题 標題",
    "url": "url link permalink 链接 連結 网址 網址",
    "label": "label 标签 標籤",
    "vector": "vector embedding",
    "language": "language lang languagecode langcode 语言 語言",
}
_SEPARATORS = re.compile(r"[\s_\ufeff-]+")
_TIME_OF_DAY = re.compile(r"\s*\d\d?:\d\d[\d:.\sAPMapm]*$")
_WORD = re.compile(rf"[{HAN}]|[^\s{HAN}]+")
_LISTED_COLUMNS = 40

Path = tuple[Any, ...]  # a column, then the keys inside it


@dataclass(frozen=True)
class Columns:
    text: tuple[Path, ...]  # empty if there is no text column, or no clear one
    others: Mapping[str, Path]
    rivals: tuple[Any, ...] = ()  # columns with an equal claim to be the text
    is_makeshift: bool = False  # the text is only a summary or a title

    @property
    def recognised(self) -> int:
        return bool(self.text or self.rivals) + len(self.others.keys() - {"day"})

    @cached_property
    def used(self) -> frozenset[Any]:
        """The columns that hold a field."""
        return frozenset(path[0] for path in (*self.text, *self.others.values()) if len(path) == 1)

    def values(self, record: Mapping) -> dict[str, Any]:
        """Every field but the text."""
        values = {field: value_at(record, path) for field, path in self.others.items()}
        if (day := values.pop("day", None)) and _TIME_OF_DAY.match(str(values.get("time"))):
            values["time"] = f"{str(day).removesuffix(' 00:00:00')} {values['time']}"
        return values


@lru_cache(256)
def find_columns(names: tuple[Any, ...], fields: Fields) -> Columns:
    by_key = _by_key(names)
    others = {}
    for field, usual in _OTHER_NAMES.items():
        chosen = getattr(fields, field, None)
        paths = (_path(name, by_key) for name in (usual.split() if chosen is None else [chosen]))
        if path := next(filter(None, paths), None):
            others[field] = path
    if fields.text:
        text = tuple(filter(None, (_path(name, by_key) for name in _as_tuple(fields.text))))
        return Columns(text, {field: path for field, path in others.items() if path not in text})
    for group in _TEXT_NAMES:
        found = [name for key in group.split() for name in by_key.get(key, ()) if (name,) not in others.values()]
        if found:
            if len(found) > 1:
                return Columns((), others, tuple(found))
            return Columns(((found[0],),), others, is_makeshift=group == _TEXT_NAMES[-1])
    return Columns((others.pop("title"),), others, is_makeshift=True) if "title" in others else Columns((), others)


def value_at(record: Any, path: Path) -> Any:
    value = record.get(path[0])
    for key in path[1:]:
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
    return value


def explain_columns(records: Sequence[Mapping], fields: Fields) -> str | None:
    """What keeps these records from being read as documents, if anything does."""
    found = [(record, find_columns(tuple(record), fields)) for record in records]
    for field, chosen in fields:
        for name in _as_tuple(chosen):
            if not any(_holds(record, name) for record in records):
                return f"there is no column {name!r}, which fields.{field} names; {_listing(records)}"
    if any(not isinstance(value_at(record, path), Mapping) for record, columns in found for path in columns.text):
        if not (rivals := _wordier_rivals(found)):
            return None
    else:
        rivals = next((columns.rivals for _, columns in found if columns.rivals), ())
    problem = f"the text could be in {' or '.join(map(repr, rivals))}" if rivals else "no text column was found"
    return f"{problem}; {_listing(records)}. Name it with the setting fields.text"


def _wordier_rivals(found: Sequence[tuple[Mapping, Columns]]) -> tuple[Any, ...]:
    """A title or summary is not taken for the text while a column of an unknown name has more to say."""
    if not all(columns.is_makeshift for _, columns in found):
        return ()
    words: Counter[Any] = Counter()
    for record, columns in found:
        for name, value in record.items():
            if isinstance(value, str) and (name,) not in columns.others.values():
                words[name] += len(_WORD.findall(value))
    chosen = found[0][1].text[0][0]
    wordier = [name for name, count in words.most_common(1) if count > words[chosen]]
    return (chosen, *wordier) if wordier else ()


def _holds(record: Mapping, name: str) -> bool:
    path = find_path(name, record)
    return bool(path) and (len(path) == 1 or value_at(record, path) is not None)


def find_path(name: str, columns: Iterable[Any]) -> Path:
    """Where a column that a setting names is. Empty if it is not there."""
    return _path(name, _by_key(columns))


def _by_key(names: Iterable[Any]) -> dict[str, list[Any]]:
    by_key: dict[str, list[Any]] = {}
    for name in names:
        by_key.setdefault(column_key(name), []).append(name)
    return by_key


def _path(name: str, by_key: Mapping[str, list[Any]]) -> Path:
    """A column's own name may have a dot in it, as a flattened export's do."""
    column, *keys = [name] if column_key(name) in by_key else name.split(".")
    found = by_key.get(column_key(column)) if name else None
    return (column if column in found else found[0], *keys) if found else ()


def column_key(name: object) -> str:
    return _SEPARATORS.sub("", normal_form("NFKC", str(name)).casefold())


def _as_tuple(names: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (names,) if names and isinstance(names, str) else tuple(names or ())


def _listing(records: Iterable[Mapping]) -> str:
    names = list(dict.fromkeys(name for record in records for name in _nested_names(record, depth=3)))
    more = f" and {len(names) - _LISTED_COLUMNS} more" if len(names) > _LISTED_COLUMNS else ""
    return f"the columns are {', '.join(repr(name[:60]) for name in names[:_LISTED_COLUMNS]) or 'none'}{more}"


def _nested_names(record: Mapping, depth: int) -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, Mapping) and value and depth > 1:
            yield from (f"{name}.{inner}" for inner in _nested_names(value, depth - 1))
        else:
            yield str(name)
