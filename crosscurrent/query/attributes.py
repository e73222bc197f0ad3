"""Users' own columns, which each document holds as one JSON object."""

import re
from typing import Literal

import orjson

from crosscurrent.errors import UserError
from crosscurrent.ingest.keeping import is_code
from crosscurrent.ingest.numbers import MULTIPLES, NARROW, NO_NUMBER, NUMBER, WIDE
from crosscurrent.query.keeping import kept
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.views import literal

AttributeType = Literal["number", "boolean", "text"]

_TYPES: dict[str, AttributeType] = {"UBIGINT": "number", "BIGINT": "number", "DOUBLE": "number", "BOOLEAN": "boolean"}
_SAMPLED_DOCUMENTS = 5_000
_NAMED_VALUES = 5


@kept
def attribute_types(snapshot: Snapshot) -> dict[str, AttributeType]:
    """Return the type of every attribute in the run, which all of its values decide together."""
    shapes = snapshot.execute(
        """SELECT DISTINCT json_structure(attributes) AS shape FROM stored.all_documents
        WHERE attributes IS NOT NULL ORDER BY length(shape) DESC, shape"""
    ).fetchall()
    kinds: dict[str, set[AttributeType]] = {}
    for (shape,) in shapes:
        for name, stored in orjson.loads(shape).items():
            if stored != "NULL":
                kinds.setdefault(name, set()).add(_TYPES.get(str(stored), "text"))
    return {name: _type(snapshot, name, found) for name, found in kinds.items()}


def attribute_pointer(name: str) -> str:
    """Return the JSON Pointer to an attribute. Unlike a JSONPath, it can spell any name."""
    return "/" + name.replace("~", "~0").replace("/", "~1")


def attribute_value(name: str) -> str:
    """Return SQL for a document's value of an attribute, as text."""
    return f"json_extract_string(attributes, {literal(attribute_pointer(name))})"


def attribute_number(name: str) -> str:
    """Return SQL for a document's value of an attribute as a number, which is null where it is none."""
    value = attribute_value(name)
    return f"""(CASE json_type(attributes, {literal(attribute_pointer(name))})
        WHEN 'VARCHAR' THEN {as_number(value)} ELSE TRY_CAST({value} AS DOUBLE) END)"""


def as_number(value: str) -> str:
    """Return SQL that reads a text such as $4.50 or 1.2万 as a number, as `ingest.numbers.read_number` does."""
    text = f"translate({value}, {literal(WIDE)}, {literal(NARROW)})"
    sign, digits, multiple = (f"regexp_extract({text}, {literal(f'^{NUMBER}$')}, {group})" for group in (1, 2, 3))
    plain = rf"regexp_replace(regexp_replace({digits}, ',(\d\d?)$', '.\1'), '[, '']', '', 'g')"
    factors = " ".join(f"WHEN {literal(word)} THEN {factor:.0f}" for word, factor in MULTIPLES.items())
    return f"round(TRY_CAST({plain} AS DOUBLE) * CASE {multiple} {factors} ELSE 1 END * if({sign} = '-', -1, 1), 9)"


@kept
def are_labels(snapshot: Snapshot, name: str) -> bool:
    """Return whether an attribute's digits name things: by its name, or since 3.10 stands beside 3.1 or 3.9."""
    if is_code(name):
        return True
    query = rf"""SELECT min(len(digits)) < max(len(digits)) FILTER (digits LIKE '_%0') FROM (
        SELECT regexp_extract({attribute_value(name)}, '^\d+\.(\d+)$', 1) AS digits FROM stored.all_documents
    ) WHERE digits NOT IN ('', '0')"""
    return bool(snapshot.execute(query).fetchall()[0][0])


def require_numbers(snapshot: Snapshot, name: str, where: str = "") -> None:
    """Raise UserError if a comparison would skip or misjudge values that the filter `where` does not name."""
    if attribute_types(snapshot)[name] == "number":
        return
    if not _any(snapshot, f"{attribute_number(name)} IS NOT NULL"):
        raise UserError(f"{name} holds no numbers, so it cannot be compared with one")
    words = _words(snapshot, name, where.count(":") + _NAMED_VALUES)
    unnamed = (word for word in words if not re.search(rf"""[:=]\s*["']?{re.escape(word)}(?!\w)""", where, re.I))
    if skipped := sorted(unnamed)[:_NAMED_VALUES]:
        raise UserError(
            f"{name} also holds {', '.join(map(repr, skipped))}, which a comparison would skip. "
            f'Leave each out, as with NOT {name}:"{skipped[0]}"'
        )
    if are_labels(snapshot, name) and _any(
        snapshot, f"regexp_full_match({attribute_value(name)}, '[0-9]+[.][0-9][0-9]+')"
    ):
        raise UserError(f"{name} holds versions or codes, such as 3.10, which have no order as numbers: name each one")


def _type(snapshot: Snapshot, name: str, kinds: set[AttributeType]) -> AttributeType:
    if "text" not in kinds or "boolean" in kinds:
        return kinds.pop() if len(kinds) == 1 else "text"
    if _words(snapshot, name, 1) or are_labels(snapshot, name):
        return "text"
    return "number" if _any(snapshot, f"{attribute_number(name)} IS NOT NULL") else "text"


def _any(snapshot: Snapshot, condition: str) -> bool:
    return bool(snapshot.execute(f"SELECT 1 FROM stored.all_documents WHERE {condition} LIMIT 1").fetchall())


def _words(snapshot: Snapshot, name: str, limit: int) -> list[str]:
    """Return some of an attribute's values that are neither numbers nor marks for a missing one."""
    query = f"""SELECT {"DISTINCT" * (limit > 1)} {attribute_value(name)} AS value FROM stored.all_documents
        WHERE {attribute_number(name)} IS NULL AND NOT regexp_full_match(value, {literal(NO_NUMBER)}) LIMIT {limit}"""
    return [value for (value,) in snapshot.execute(query).fetchall()]


def count_values(snapshot: Snapshot) -> dict[str, int]:
    """Return how many values each attribute has in a sample, for those that most documents have and that repeat."""
    if not (names := list(attribute_types(snapshot))):
        return {}
    measures = (f"[count(DISTINCT {value}), count({value}), count(*)]" for value in map(attribute_value, names))
    stride = 1 + sum(snapshot.manifest.progress.documents.values()) // _SAMPLED_DOCUMENTS
    sample = f"FROM stored.all_documents WHERE attributes IS NOT NULL AND hash(source, sequence) % {stride} = 0"
    [counts] = snapshot.execute(f"SELECT {', '.join(measures)} {sample}").fetchall()
    found = zip(names, counts, strict=True)
    return {name: values for name, (values, filled, documents) in found if filled > max(documents / 2, values)}
