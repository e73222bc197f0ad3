"""A filter and a period, as an SQL condition on documents."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo

import xxhash

from crosscurrent.errors import UserError
from crosscurrent.query.attributes import attribute_pointer, attribute_types
from crosscurrent.query.filters.matching import fold, spellings_pattern, terms_pattern
from crosscurrent.query.filters.period import read_time
from crosscurrent.query.filters.syntax import ATTRIBUTE_PREFIX, And, Comparison, Expression, Not, Or, Term, parse_filter
from crosscurrent.store.snapshot import Snapshot

BUILT_IN_NAMES = ("id", "source", "topic", "theme", "story", "language")

_TEXT_COLUMNS = ("text", "title")
_LISTED_CHOICES = 12
_ID = re.compile(r"#?(\d{1,18})")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,2})?")
# Postcodes and long ids look like numbers, but lose their zeros or last digits as numbers.
_CODE = re.compile(r"0\d+|\d{16,}")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class Condition:
    """SQL with named parameters. It holds on the view `documents` and on `stored.all_documents` alike.

    A parameter is named after its value, so any conditions can share a query. `a & b` requires both.
    """

    sql: str = "true"
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def __and__(self, other: "Condition") -> "Condition":
        return _joined("AND", [self, other])


class _UnknownNameError(UserError):
    """The run has no such source, topic, theme, story or attribute, though a live one may have it later."""


def compile_filter(
    snapshot: Snapshot,
    where: str | None = None,
    since: str | date | int | None = None,
    until: str | date | int | None = None,
    zone: ZoneInfo | None = None,
    *,
    strict: bool = True,
) -> Condition:
    """The condition that picks a run's documents by a filter and a period.

    Args:
        snapshot: The run, against which names are looked up.
        where: The filter. None or a blank one picks every document.
        since: The period's start.
        until: Its end, which is left out, unless it is a plain date: then that whole day counts.
        zone: Of bounds that name none. By default the job's.
        strict: Whether an unknown name is an error. If not, it matches nothing.
    """
    expression = parse_filter(where or "")
    conditions = _period(snapshot, since, until, zone)
    if expression is not None:
        conditions.append(_Compiler(snapshot, strict).compile(expression))
    return _joined("AND", conditions) if conditions else Condition()


def words_condition(where: str, column: str) -> Condition:
    """The condition that a column has a filter's words. Its other tests are left out, and without words it is false."""

    def words(expression: Expression | None) -> Condition | None:
        if isinstance(expression, And | Or):
            parts = [part for operand in expression.operands if (part := words(operand))]
            return _joined("AND" if isinstance(expression, And) else "OR", parts) if parts else None
        return _contains([expression], [column]) if isinstance(expression, Term) else None

    return words(parse_filter(where)) or Condition("false")


class _Compiler:
    def __init__(self, snapshot: Snapshot, strict: bool) -> None:
        self.snapshot, self.strict = snapshot, strict

    def compile(self, expression: Expression) -> Condition:
        match expression:
            case Term():
                return _contains([expression])
            case Not(operand):
                # A document with no stars is not one with `stars:<3`, so NOT keeps it, where SQL's NOT would not.
                inner = self.compile(operand)
                return Condition(f"(({inner.sql}) IS NOT TRUE)", inner.parameters)
            case And(operands):
                return _joined("AND", [self.compile(operand) for operand in operands])
            case Or(operands):
                # One pattern reads the text once, however many terms there are.
                terms = [operand for operand in operands if isinstance(operand, Term)]
                others = [self.compile(operand) for operand in operands if not isinstance(operand, Term)]
                return _joined("OR", [*others, _contains(terms)] if terms else others)
        try:
            return self._comparison(expression)
        except _UnknownNameError:
            if self.strict:
                raise
            return Condition("false")

    def _comparison(self, comparison: Comparison) -> Condition:
        name, value = fold(comparison.name), comparison.value
        if name not in BUILT_IN_NAMES or self._means_attribute(name, value):
            return self._attribute(comparison)
        if comparison.sign != "=":
            raise UserError(f"{name} cannot be compared with {comparison.sign}: only an attribute's numbers can")
        if value is None:
            return Condition(f"{'topic' if name == 'theme' else name} IS NOT NULL")
        if name == "id":
            return _bound("id = {}", value)
        if name == "language":
            return self._language(value)
        if name == "source":
            return _one_of("source", _spelled_like(value, self.snapshot.manifest.progress.documents, "source"))
        return self._story(value) if name == "story" else self._topics(name, value)

    def _means_attribute(self, name: str, value: str | None) -> bool:
        """Themes and stories go by number, so `theme:baggage` can only mean the user's own column."""
        is_text = name in ("topic", "theme", "story") and value is not None and not _ID.fullmatch(value)
        return is_text and name in map(fold, attribute_types(self.snapshot))

    def _language(self, value: str) -> Condition:
        code = fold(value)
        if not re.fullmatch(r"[a-z]{2,3}(?:-\w+)?", code):
            raise UserError(f"a language goes by its code, such as en or zh, not {value!r}")
        return _bound("lower(language) = {}", code)

    def _topics(self, level: str, value: str) -> Condition:
        """Stored documents may carry the id of a topic that has since been merged, so those ids count too."""
        catalogue = self.snapshot.catalogue
        entries = catalogue.entries.values()
        if number := _ID.fullmatch(value):
            wanted = (catalogue.topics if level == "topic" else catalogue.themes).resolve(int(number[1]))
            topics = {entry.topic for entry in entries if getattr(entry, level) == wanted}
        elif level == "topic":
            topics = {entry.topic for entry in entries if fold(entry.name) == fold(value)}
        else:
            themes = self.snapshot.execute("SELECT theme, name FROM themes").fetchall()
            named = {theme for theme, name in themes if fold(name or "") == fold(value)}
            topics = {entry.topic for entry in entries if entry.theme in named}
        if not topics:
            raise _UnknownNameError(f"there is no {level} {value!r}. `crosscurrent topics` shows the ids.")
        merged = {topic for topic in list(catalogue.topics.target) if catalogue.topics.resolve(topic) in topics}
        return _one_of("topic", topics | merged)

    def _story(self, value: str) -> Condition:
        if not (number := _ID.fullmatch(value)):
            raise UserError(f"a story goes by its number, not {value!r}")
        query = "SELECT coalesce(max(story), $id) FROM stored.story_map WHERE stored_story = $id"
        [(story,)] = self.snapshot.execute(query, {"id": int(number[1])}).fetchall()
        merged = self.snapshot.execute("SELECT stored_story FROM stored.story_map WHERE story = ?", [story]).fetchall()
        condition = _one_of("story", [story, *(each for (each,) in merged)])
        if self.strict and not self._any(condition):
            raise _UnknownNameError(f"there is no story {story}")
        return condition

    def _attribute(self, comparison: Comparison) -> Condition:
        sign, value = comparison.sign, comparison.value
        names = self._attribute_names(comparison.name.removeprefix(ATTRIBUTE_PREFIX))
        stored = f"coalesce({', '.join(['json_extract_string(attributes, {})'] * len(names))})"
        pointers = [attribute_pointer(name) for name in names]
        if value is None and sign == "=":
            return _bound(f"{stored} <> ''", *pointers)
        plain = fold(value or "*")
        if _NUMBER.fullmatch(plain) and not (sign == "=" and _CODE.fullmatch(plain)):
            number = f"TRY_CAST({stored} AS DOUBLE)"
            if sign != "=" and self.strict and not self._any(_bound(f"{number} IS NOT NULL", *pointers)):
                raise UserError(f"{names[0]} holds no numbers, so it cannot be compared with {sign}{value}")
            return _bound(f"{number} {sign} {{}}", *pointers, float(plain))
        if sign == "=":
            return _bound(f"regexp_full_match({stored}, {{}})", *pointers, rf"(?i)\s*{spellings_pattern(plain)}\s*")
        if _DAY.fullmatch(plain):
            return _bound(f"TRY_CAST(left({stored}, 10) AS DATE)::VARCHAR {sign} {{}}", *pointers, plain)
        raise UserError(f"{names[0]}:{sign} needs a number such as 2.5 or a date such as 2026-03-15, not {plain!r}")

    def _attribute_names(self, name: str) -> list[str]:
        # Finding one document with this very name is far quicker than listing every name.
        if self._any(_bound("json_exists(attributes, {})", attribute_pointer(name))):
            return [name]
        known = attribute_types(self.snapshot)
        if names := [each for each in known if fold(each) == fold(name)]:
            return names
        choices = _choices(name, [*BUILT_IN_NAMES, *known], "name")
        raise _UnknownNameError(f"the filter names {name!r}, which is not an attribute of this run. {choices}")

    def _any(self, condition: Condition) -> bool:
        query = f"SELECT 1 FROM stored.all_documents WHERE {condition.sql} LIMIT 1"
        return bool(self.snapshot.execute(query, condition.parameters).fetchall())


def _period(snapshot: Snapshot, since: Any, until: Any, zone: ZoneInfo | None) -> list[Condition]:
    zone = zone or ZoneInfo(snapshot.manifest.settings.get("timezone", "UTC"))
    start = None if since in (None, "") else read_time(since, zone)
    end = None if until in (None, "") else read_time(until, zone, is_end=True)
    if start and end and start >= end:
        raise UserError(f"the period is empty: it starts at {since} and ends at {until}")
    if (start or end) and not snapshot.execute("SELECT 1 FROM documents WHERE time IS NOT NULL LIMIT 1").fetchall():
        raise UserError("these documents have no times, so a period cannot choose among them")
    return [_bound(f"time {sign} {{}}", bound) for sign, bound in ((">=", start), ("<", end)) if bound]


def _spelled_like(value: str, known: Collection[str], kind: str) -> list[str]:
    if value in known:
        return [value]
    plain = fold(value)
    if found := [name for name in known if fold(name) == plain]:
        return found
    raise _UnknownNameError(f"there is no {kind} {value!r}. {_choices(value, known, kind)}")


def _choices(value: str, known: Collection[str], kind: str) -> str:
    by_spelling = {fold(name): name for name in known}
    if close := difflib.get_close_matches(fold(value), by_spelling, n=1, cutoff=0.7):
        return f"Did you mean {by_spelling[close[0]]!r}?"
    names = list(dict.fromkeys(known))
    more = f" and {len(names) - _LISTED_CHOICES:,} more" if len(names) > _LISTED_CHOICES else ""
    return f"The {kind}s are: {', '.join(names[:_LISTED_CHOICES])}{more}."


def _contains(terms: Sequence[Term], columns: Sequence[str] = _TEXT_COLUMNS) -> Condition:
    pattern = terms_pattern(terms)
    return _joined("OR", [_bound(f"regexp_matches({column}, {{}})", pattern) for column in columns])


def _one_of(column: str, values: Collection[Any]) -> Condition:
    return _bound(f"{column} IN ({', '.join(['{}'] * len(values))})", *sorted(values))


def _bound(template: str, *values: Any) -> Condition:
    names = [f"v{xxhash.xxh3_64_hexdigest(repr(value).encode())}" for value in values]
    return Condition(template.format(*(f"${name}" for name in names)), dict(zip(names, values, strict=True)))


def _joined(operator: str, conditions: Sequence[Condition]) -> Condition:
    parameters = {name: value for condition in conditions for name, value in condition.parameters.items()}
    return Condition("(" + f" {operator} ".join(condition.sql for condition in conditions) + ")", parameters)
