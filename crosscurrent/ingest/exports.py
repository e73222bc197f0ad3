"""Platforms' exports and databases' dumps. All that is known of them is in exports.toml."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

_TABLE = tomllib.loads((files(__package__) / "exports.toml").read_text("utf-8"))
_TYPE_TAG = re.compile(_TABLE["type_tags"])
_COMPANIONS = frozenset(_TABLE["type_companions"])
_ORIGINALS = {path.split(".")[0]: path.split(".")[1:] for path in _TABLE["originals"]}
_DEEPEST = 8

ENVELOPES: tuple[str, ...] = tuple(_TABLE["envelopes"])
SUBHEADER = re.compile(_TABLE["subheaders"])
DAY_FILE = re.compile(_TABLE["day_files"])
INDEX_FILES: tuple[str, ...] = tuple(_TABLE["index_files"])
THREADS: tuple[str, ...] = tuple(_TABLE["threads"])
REPOST_STUB = re.compile(_TABLE["repost_stubs"])
POSTING_APP = re.compile(_TABLE["posting_apps"])


@dataclass(frozen=True, eq=False)
class Export:
    """A row of exports.toml, which explains its keys."""

    name: str
    signs: list[list[str]]
    nested_text: bool = False
    id: list[str] | None = None
    text: list[str] = field(default_factory=list)
    time: list[str] | None = None
    title: list[str] | None = None
    source: list[str] | None = None
    full_text: list[str] = field(default_factory=list)
    cut_if: list[str] = field(default_factory=list)
    cut_text: str | None = None
    usual_timezone: str | None = None
    attributes: dict[str, str] = field(default_factory=dict)
    notices: dict[str, list[str]] = field(default_factory=dict)
    bytes_as_characters: bool = False

    def places(self) -> dict[str, list[str]]:
        """Return where to look for each field of which something is known."""
        text = self.full_text + self.text or None
        known = {"id": self.id, "text": text, "time": self.time, "title": self.title, "source": self.source}
        return {name: places for name, places in known.items() if places is not None}

    def has_text_under(self, key: str) -> bool:
        return any(place.startswith(f"{key}.") for place in self.text)

    def is_cut(self, record: Mapping, text: Any) -> bool:
        is_flagged = any(str(record.get(flag)).lower() == "true" for flag in self.cut_if)
        return is_flagged or bool(self.cut_text and isinstance(text, str) and re.match(self.cut_text, text))

    def notice(self, record: Mapping) -> str | None:
        """Return the kind of notice that the record is, if it is one."""
        return next((record[key] for key, kinds in self.notices.items() if str(record.get(key)) in kinds), None)


EXPORTS = tuple(Export(**row) for row in _TABLE["export"])


def original_in(record: Mapping, page: Mapping | None = None) -> Mapping | None:
    """Return the post that a repost holds, or that it refers to among the `includes` of its page of X's API."""
    if _ORIGINALS.keys().isdisjoint(record):
        return None
    for key, path in _ORIGINALS.items():
        inner = record.get(key)
        for step in path:
            inner = inner[0] if step == "0" and isinstance(inner, list) and inner else _part(inner, step)
        if not isinstance(inner, Mapping) or (key == "referenced_tweets" and inner.get("type") != "retweeted"):
            continue
        included = _part((page or record).get("includes"), "tweets")
        posts = included if isinstance(included, list) else []
        return next((post for post in posts if _part(post, "id") == inner.get("id", "")), inner)
    return None


def _part(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, Mapping) else None


def untagged(value: Any) -> Any:
    """Return the value inside {"$oid": ...}, {"S": ...} and the like."""
    while type(value) is dict and len(value) <= 2 and len(tags := value.keys() - _COMPANIONS) == 1:
        if not (isinstance(tag := tags.pop(), str) and _TYPE_TAG.fullmatch(tag)):
            break
        value = None if tag in ("NULL", "nullValue") or value.get("Valid") is False else value[tag]
    return value


def with_bytes_decoded(value: Any, depth: int = _DEEPEST) -> Any:
    """Decode strings for `bytes_as_characters`. One that was already mended is no such UTF-8, and stays."""
    if isinstance(value, str):
        try:
            return value.encode("latin-1").decode()
        except UnicodeError:
            return value
    if depth and isinstance(value, Mapping):
        return {key: with_bytes_decoded(inner, depth - 1) for key, inner in value.items()}
    return [with_bytes_decoded(inner, depth - 1) for inner in value] if depth and isinstance(value, list) else value
