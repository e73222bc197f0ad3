"""Finds the records in a JSON value that is no record itself: an API's reply, an export, or a saved data frame."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from crosscurrent.ingest.choosing import export_of, has_text
from crosscurrent.ingest.columns import count_words, find_columns
from crosscurrent.ingest.exports import ENVELOPES, THREADS, original_in, untagged
from crosscurrent.ingest.records import SAMPLED_RECORDS
from crosscurrent.ingest.settings import Fields

_SURELY_TEXT = {"text", "content", "body"}
_DEEPEST = 5
_DEEPEST_THREAD = 200


def records_in(value: Any, fields: Fields) -> list:
    """Return the records in a whole file's value or, where nothing has a text, its longest list, for a message."""
    if not isinstance(value, dict) or _is_surely_document(value, fields):
        return [value]
    if isinstance(inner := value.get("data"), dict) and _is_surely_document(inner, fields):
        return [value]
    records = _table(value, fields) or _documents_inside(value, fields, _DEEPEST)
    return records or (not has_text(value, fields) and _longest_list(value, _DEEPEST)) or [value]


def records_in_item(item: Any, fields: Fields) -> list:
    """Return the records in an array's item, which is mostly a record, but may be a page of them."""
    if isinstance(item, dict) and not _is_document(item, fields):
        return _documents_inside(item, fields, _DEEPEST) or [item]
    return [item]


def with_replies(item: Any, fields: Fields, depth: int = _DEEPEST_THREAD) -> Iterator[Any]:
    """Yield a record, and then the replies that it holds, each followed by its own."""
    yield item
    post = item.get("data", item) if isinstance(item, dict) else None
    for key, thread in _threads(post) if depth and isinstance(post, dict) else ():
        for reply in _documents_inside({key: thread}, fields, _DEEPEST):
            if _is_document(reply, fields):
                yield from with_replies(reply, fields, depth - 1)


def _threads(post: dict) -> list[tuple[str, Any]]:
    """Return the keys and values that may hold replies. Some platforms keep the post's own text under such a key."""
    found = [(key, thread) for key in THREADS if (thread := post.get(key)) and isinstance(thread, list | dict)]
    export = export_of(tuple(post)) if found else None
    return [(key, thread) for key, thread in found if not (export and export.has_text_under(key))]


def is_page(value: Any, fields: Fields) -> bool:
    """Return whether it is an API's reply, with records in a list and no prose of its own."""
    if not isinstance(value, dict) or any(
        isinstance(inner, str) and count_words(inner) > 1 for inner in value.values()
    ):
        return False
    return records_in_item(value, fields) != [value]


def _is_surely_document(value: dict, fields: Fields) -> bool:
    """Tell whether an object is surely a document. A reply's own "message" or "title" does not make it one."""
    own = [path[0] for path in find_columns(tuple(value), fields).text if fields.text or path[0] in _SURELY_TEXT]
    return any(isinstance(untagged(value[key]), str) or (value[key] is None and _threads(value)) for key in own)


def _is_document(value: Any, fields: Fields) -> bool:
    if not isinstance(value, dict):
        return False
    if has_text(value, fields):
        return True
    inside = (inner for key, inner in value.items() if key in ENVELOPES or len(value) == 1)
    return any(isinstance(inner, dict) and has_text(inner, fields) for inner in inside)


def _documents_inside(value: dict, fields: Fields, depth: int) -> list:
    """Return the lists of documents that lie least deep."""
    level = [value]
    for _ in range(depth):
        lists = [inner for outer in level for inner in outer.values() if isinstance(inner, list)]
        found = [items for items in lists if any(_is_document(item, fields) for item in items[:SAMPLED_RECORDS])]
        if found:
            exported = [items for items in found if isinstance(items[0], dict) and export_of(tuple(items[0]))]
            return [_with_original(item, value) for items in exported or found for item in items]
        level = [inner for outer in level for inner in outer.values() if isinstance(inner, dict)]
        level += [item for items in lists for item in items if isinstance(item, dict)]
    return []


def _with_original(item: Any, page: dict) -> Any:
    original = original_in(item, page) if "includes" in page and isinstance(item, dict) else None
    return item | {"repost": original, "referenced_tweets": None} if original else item


def _longest_list(value: dict, depth: int) -> list:
    lists = [inner for inner in value.values() if isinstance(inner, list) and inner and isinstance(inner[0], dict)]
    deeper = [_longest_list(inner, depth - 1) for inner in value.values() if depth and isinstance(inner, dict)]
    return max(lists + deeper, key=len, default=[])


def _table(value: dict, fields: Fields) -> list[Mapping]:
    """Return the rows of a table that is saved by column or by index, as pandas' `to_json` and R write it."""
    if isinstance(names := value.get("columns"), list) and isinstance(rows := value.get("data"), list):
        if all(isinstance(row, list) for row in rows):
            return [dict(zip(map(str, names), row, strict=False)) for row in rows]
        return []
    parts = list(value.values())
    if len(parts) > 1 and all(isinstance(part, list) and len(part) == len(parts[0]) > 1 for part in parts):
        if not any(isinstance(part[0], dict) for part in parts):
            return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
        return []
    if not parts or not all(isinstance(part, dict) and part and untagged(part) is part for part in parts):
        return []
    is_keyed = all(has_text(part, fields) for part in islice(parts, SAMPLED_RECORDS))
    if is_keyed and (len(parts) > 1 or next(iter(value)).isdecimal()):
        return parts
    is_aligned = all(part.keys() == parts[0].keys() for part in parts)
    if is_aligned and not is_keyed and (len(parts) > 1 or all(key.isdecimal() for key in parts[0])):
        return [{name: column[index] for name, column in value.items()} for index in parts[0]]
    return []
