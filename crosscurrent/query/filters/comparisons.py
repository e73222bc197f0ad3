"""Conditions on what a document belongs to, and on its attributes, with each name looked up in the run."""

import difflib
import re
from collections.abc import Collection

from crosscurrent.errors import UserError
from crosscurrent.logs import one_line
from crosscurrent.query import ids
from crosscurrent.query.attributes import (
    are_labels,
    attribute_number,
    attribute_pointer,
    attribute_types,
    require_numbers,
)
from crosscurrent.query.filters.matching import spellings_pattern
from crosscurrent.query.filters.sql import Condition, bound, one_of
from crosscurrent.query.filters.syntax import ATTRIBUTE_PREFIX, Comparison, quoted
from crosscurrent.query.filters.tone import having_mention, tone_condition
from crosscurrent.store.folding import fold
from crosscurrent.store.snapshot import Snapshot

BUILT_IN_NAMES = ("id", "source", "topic", "theme", "story", "language")

_LISTED_CHOICES = 12
_ID = re.compile(r"#?(\d{1,18})")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,2})?")
# Postcodes and long ids look like numbers, but lose their zeros or last digits as numbers.
_CODE = re.compile(r"0\d+|\d{16,}")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_AMOUNT = r"(\d+(?:\.\d+)?)"
_RANGE = re.compile(rf"\[?{_AMOUNT}(?: ?(?:-|~|\.\.|to) ?{_AMOUNT}\]?|\+)")
_COMPARED_VALUES = 1_000  # an attribute's commonest, among which a misspelt one is sought


class UnknownNameError(UserError):
    """The run has no such source, topic, theme, story, attribute or value, though a live one may have it later."""


class Comparisons:
    def __init__(self, snapshot: Snapshot, strict: bool, where: str) -> None:
        self.snapshot, self.strict, self.where = snapshot, strict, where

    def has_value_like(self, name: str, word: str) -> bool:
        """Return whether a source, or a value of an attribute, is this word or begins with it."""
        if fold(name) == "source":
            values = list(self.snapshot.manifest.progress.documents)
        elif fold(name) in BUILT_IN_NAMES:
            return word.isdecimal() and fold(name) != "id"
        else:
            values = self._values(self._attribute_names(name.removeprefix(ATTRIBUTE_PREFIX)))
        return any(f"{fold(value)} ".startswith(f"{fold(word)} ") for value in values)

    def ids_named(self, comparison: Comparison) -> list[int]:
        """Return the ids of the topics or themes that a comparison gives by name."""
        level, value = fold(comparison.name), comparison.value
        if level not in ("topic", "theme") or not value or _ID.fullmatch(value) or self._means_attribute(level, value):
            return []
        rows = self.snapshot.execute(f"SELECT {level}, name FROM stored.{'theme_' * (level == 'theme')}catalogue")
        return [id_ for id_, name in rows.fetchall() if fold(name or "") == fold(value)]

    def of_mention(self, comparison: Comparison) -> Condition | None:
        """Return the condition on one mention, with no parameters, if the comparison is about mentions."""
        name, value = fold(comparison.name), comparison.value
        if not self.snapshot.has_mentions:
            return None
        if name == "tone" and name not in map(fold, attribute_types(self.snapshot)):
            return tone_condition(comparison)
        if name in ("topic", "theme") and comparison.sign == "=" and value and not self._means_attribute(name, value):
            return Condition(f"topic IN {tuple(self._topics(name, value).parameters.values())}")
        return None

    def condition(self, comparison: Comparison) -> Condition:
        name, value = fold(comparison.name), comparison.value
        if of_mention := self.of_mention(comparison):
            return having_mention(of_mention)
        if name == "title" and value is None:
            return Condition("title <> ''")
        if name not in BUILT_IN_NAMES or self._means_attribute(name, value):
            return self._attribute(comparison)
        if comparison.sign != "=":
            raise UserError(f"{name} cannot be compared with {comparison.sign}: only an attribute's numbers can")
        if value is None:
            return Condition(f"{'topic' if name == 'theme' else name} IS NOT NULL")
        if name == "id":
            return bound("id = {}", value)
        if name == "language":
            return self._language(value)
        if name == "source":
            return one_of("source", _spelled_like(value, self.snapshot.manifest.progress.documents, "source"))
        return self._story(value) if name == "story" else self._topics(name, value)

    def _means_attribute(self, name: str, value: str | None) -> bool:
        """Return whether a built-in name means the user's own column of that name, as in `theme:baggage`."""
        is_text = name in ("topic", "theme", "story") and value is not None and not _ID.fullmatch(value)
        return is_text and name in map(fold, attribute_types(self.snapshot))

    def _language(self, value: str) -> Condition:
        code = fold(value)
        if not re.fullmatch(r"[a-z]{2,3}(?:-\w+)?", code):
            raise UserError(f"a language goes by its code, such as en or zh, not {value!r}")
        return bound("lower(language) = {}", code)

    def _topics(self, level: str, value: str) -> Condition:
        """Return the condition for a topic or a theme, which takes in the ids of topics that were merged into it."""
        catalogue = self.snapshot.catalogue
        entries = catalogue.entries.values()
        if number := _ID.fullmatch(value):
            wanted = [(catalogue.topics if level == "topic" else catalogue.themes).resolve(int(number[1]))]
        else:
            wanted = self.ids_named(Comparison(level, "=", value)) or self._once_named(level, value)
        topics = {entry.topic for entry in entries if getattr(entry, level) in wanted}
        if not topics:
            raise UnknownNameError(f"there is no {level} {value!r}. `crosscurrent topics` shows the ids.")
        return one_of("topic", ids.stored_topics(self.snapshot, topics))

    def _once_named(self, level: str, name: str) -> list[int]:
        """Return the topics or themes that had a name before, so that a job file's watch outlasts their renaming."""
        if self.strict:
            return []
        catalogue = self.snapshot.catalogue
        names = [(id_, naming.name) for (kind, id_), naming in catalogue.namings.items() if kind == level]
        for edit in catalogue.edits:
            if edit.name and (edit.action == "rename_theme") == (level == "theme"):
                names.append((getattr(edit, level), edit.name))
        redirects = catalogue.topics if level == "topic" else catalogue.themes
        return [redirects.resolve(id_) for id_, old in names if fold(old or "") == fold(name)]

    def _story(self, value: str) -> Condition:
        if not (number := _ID.fullmatch(value)):
            raise UserError(f"a story goes by its number, not {value!r}")
        [story] = ids.current_stories(self.snapshot, [int(number[1])]).values()
        condition = one_of("story", ids.stored_stories(self.snapshot, [story]))
        if self.strict and not self._any(condition):
            raise UnknownNameError(f"there is no story {story}")
        return condition

    def _attribute(self, comparison: Comparison) -> Condition:
        sign, value = comparison.sign, comparison.value
        names = self._attribute_names(comparison.name.removeprefix(ATTRIBUTE_PREFIX))
        stored, pointers = _value_of(names)
        if value is None and sign == "=":
            return bound(f"{stored} <> ''", *pointers)
        plain = fold(value or "*")
        if _NUMBER.fullmatch(plain) and not (sign == "=" and self._is_label(names[0], plain)):
            for name in names if sign != "=" and self.strict else ():
                require_numbers(self.snapshot, name, self.where)
            limit = bound(f"{sign} {{}}", float(plain))
            return Condition(f"coalesce({', '.join(map(attribute_number, names))}) {limit.sql}", limit.parameters)
        if sign == "=":
            return self._equal_text(names, value or "")
        if _DAY.fullmatch(plain):
            day = f"TRY_CAST(left({stored}, 10) AS DATE)"
            if self.strict and self._any(bound(f"{day} IS NULL AND regexp_matches({stored}, '[0-9]')", *pointers * 2)):
                raise UserError(f"{names[0]} has values not written like 2026-03-15, which a comparison would skip")
            return bound(f"{day}::VARCHAR {sign} {{}}", *pointers, plain)
        raise UserError(f"{names[0]}:{sign} needs a number such as 2.5 or a date such as 2026-03-15, not {plain!r}")

    def _is_label(self, name: str, number: str) -> bool:
        return bool(_CODE.fullmatch(number)) or are_labels(self.snapshot, name)

    def _equal_text(self, names: list[str], value: str) -> Condition:
        """Return the condition for a value. `18-24` is a range only if no document has that as its value."""
        stored, pointers = _value_of(names)
        condition = bound(f"regexp_full_match({stored}, {{}})", *pointers, rf"\s*{spellings_pattern(value)}\s*")
        limits = _RANGE.fullmatch(fold(value))
        if not (self.strict or limits) or self._any(condition):
            return condition
        if limits and attribute_types(self.snapshot)[names[0]] == "number":
            low, high = sorted(limits.groups("1e99"), key=float)
            name = ATTRIBUTE_PREFIX + names[0]
            return self._attribute(Comparison(name, ">=", low)) & self._attribute(Comparison(name, "<=", high))
        choices = _choices(value, self._values(names), "value")
        raise UnknownNameError(f"no document has {value!r} as its {names[0]}. {choices}")

    def _values(self, names: list[str]) -> list[str]:
        stored = bound(_value_of(names)[0], *_value_of(names)[1])
        query = f"""SELECT {stored.sql} AS value FROM stored.all_documents WHERE value <> ''
            GROUP BY value ORDER BY count(*) DESC, value LIMIT {_COMPARED_VALUES}"""
        return [value for (value,) in self.snapshot.execute(query, stored.parameters).fetchall()]

    def _attribute_names(self, name: str) -> list[str]:
        # Finding one document with this very name is far quicker than listing every name.
        if self._any(bound("json_exists(attributes, {})", attribute_pointer(name))):
            return [name]
        known = attribute_types(self.snapshot)
        if names := [each for each in known if fold(each) == fold(name)]:
            return names
        if fold(name) == "tone":
            raise UnknownNameError("this run has no tones. A new run with `mentions = true` would.")
        choices = _choices(name, [*BUILT_IN_NAMES, *known], "name")
        raise UnknownNameError(
            f"the filter names {name!r}, which is not an attribute of this run. {choices} "
            f"To find text with a colon, put it in quotes, as in {quoted(f'{name}:…')}."
        )

    def _any(self, condition: Condition) -> bool:
        query = f"SELECT 1 FROM stored.all_documents WHERE {condition.sql} LIMIT 1"
        return bool(self.snapshot.execute(query, condition.parameters).fetchall())


def _value_of(names: list[str]) -> tuple[str, list[str]]:
    """Return a template for the value of the first of these attributes that a document has, and its parameters."""
    values = ", ".join(["json_extract_string(attributes, {})"] * len(names))
    return f"coalesce({values})", [attribute_pointer(name) for name in names]


def _spelled_like(value: str, known: Collection[str], kind: str) -> list[str]:
    if value in known:
        return [value]
    plain = fold(one_line(value)).split()  # a filter cannot hold control characters, but a name can
    if found := [name for name in known if fold(one_line(name)).split() == plain]:
        return found
    raise UnknownNameError(f"there is no {kind} {value!r}. {_choices(value, known, kind)}")


def _choices(value: str, known: Collection[str], kind: str) -> str:
    by_spelling = {fold(name): name for name in known}
    if close := difflib.get_close_matches(fold(value), by_spelling, n=1, cutoff=0.7):
        return f"Did you mean {by_spelling[close[0]]!r}?"
    names = list(dict.fromkeys(known))
    more = f" and {len(names) - _LISTED_CHOICES:,} more" if len(names) > _LISTED_CHOICES else ""
    return f"The {kind}s are: {', '.join(names[:_LISTED_CHOICES])}{more}."
