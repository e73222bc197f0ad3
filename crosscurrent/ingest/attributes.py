"""A user's own columns, such as stars or region, as a JSON object that holds each cell as it was typed."""

import logging
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import orjson

from crosscurrent.ingest.columns import Columns, Path, column_key, find_path, value_at
from crosscurrent.ingest.keeping import Keeper, is_code, keeper
from crosscurrent.ingest.numbers import MAX_DIGITS, in_plain_notation, possible_marks
from crosscurrent.ingest.settings import MAX_ATTRIBUTES, DecimalMark, Fields, RecordSettings
from crosscurrent.ingest.values import as_name, as_string, is_missing

log = logging.getLogger(__name__)

MAX_VALUE_CHARACTERS = 500
_MAX_NAME_CHARACTERS = 100
_NESTED = "attributes"  # where our own exports keep them
_OF_FEEDS = {(_NESTED, name) for name in ("feed", "author", "category")}  # published, and without secrets
_FIELD_NAMES = Fields.model_fields.keys() - {"timezone"}
_JSON_NUMBER = re.compile(rf"0|-?[1-9]\d{{0,{MAX_DIGITS - 1}}}|(-?\d+\.\d+)", re.ASCII)
_TRUTHS = {"true": True, "false": False}
_NAME_IT = "name it in the setting `attributes` to keep them"

Value = str | int | float | bool


class _Attribute(NamedTuple):
    name: str
    path: Path
    keeps: Keeper | None  # None for a column that the settings name
    is_code: bool
    mark: DecimalMark | None  # None where its cells are no numbers


class AttributeReader:
    """Reads the columns that the settings name or, with none named, those of numbers, dates and categories.

    `sample`, an input's first records, shows what each column holds and whether the input writes a decimal comma.
    """

    def __init__(self, settings: RecordSettings, sample: Sequence[Mapping] = ()) -> None:
        self._chosen, self._sample = settings.attributes, sample
        self._stated_mark = settings.decimal_mark
        self._plans: dict[tuple, list[_Attribute]] = {}
        self._warned: set[str] = set()
        self.kept: dict[str, None] = {}  # the names of which a value was kept so far, in order
        self.left_out: dict[str, None] = {}
        names = {name for record in sample for name in record if not is_code(name)}
        shown = {marks.pop() for name in names if len(marks := possible_marks(self._numerals((name,)))) == 1}
        self._usual_mark = shown.pop() if len(shown) == 1 else None

    def read(self, record: Mapping, columns: Columns) -> dict[str, Value]:
        values: dict[str, Value] = {}
        for name, path, keeps, as_code, mark in self._plan(record, columns):
            cell = value_at(record, path)
            if not keeps and isinstance(cell, list):
                cell = ", ".join(map(as_name, cell))
            if (value := _as_code(cell) if as_code else _as_typed(cell, mark)) is None:
                continue
            if keeps and not keeps(value):
                if name in self.kept:
                    self._warn_once(f"Some values of {name!r} are left out as free text or addresses: {_NAME_IT}")
                _note(name, self.left_out)
                continue
            if isinstance(value, str) and len(value) > MAX_VALUE_CHARACTERS:
                self._warn_once(f"Values of the attribute {name!r} are cut to {MAX_VALUE_CHARACTERS} characters")
                value = f"{value[: MAX_VALUE_CHARACTERS - 1]}…"
            if len(values) == MAX_ATTRIBUTES:
                self._warn_once(f"Only {MAX_ATTRIBUTES} attributes are kept: the setting `attributes` chooses which")
                break
            values[name] = value
            if name not in self.kept:
                _note(name, self.kept)
        return values

    def as_json(self, record: Mapping, columns: Columns) -> str | None:
        if not self._chosen and len(record) == len(columns.used):
            return None
        values = self.read(record, columns)
        return orjson.dumps(values).decode() if values else None

    def _plan(self, record: Mapping, columns: Columns) -> list[_Attribute]:
        names, nested = tuple(record), tuple(inner) if isinstance(inner := record.get(_NESTED), dict) else ()
        if (plan := self._plans.get(key := (names, nested, columns.used))) is None:
            if len(self._plans) > 256:
                self._plans.clear()
            plan = self._plans[key] = [self._attribute(*each) for each in self._paths(names, nested, columns)]
        return plan

    def _paths(self, names: tuple, nested: tuple, columns: Columns) -> Iterable[tuple[Any, Path]]:
        if self._chosen is not None:
            paths = ((name, find_path(name, names), find_path(name, nested)) for name in self._chosen)
            return [(name, (_NESTED, *inner) if inner else own) for name, own, inner in paths if own or inner]
        flat = [name for name in names if name not in columns.used and column_key(name) not in _FIELD_NAMES]
        return ({name: (name,) for name in flat} | {name: (_NESTED, name) for name in nested}).items()

    def _attribute(self, name: Any, path: Path) -> _Attribute:
        cells = [value_at(record, path) for record in self._sample]
        as_code = is_code(name) or any(isinstance(cell, str) and re.fullmatch(r"0\d+", cell) for cell in cells)
        mark = None if as_code else self._mark(name, self._numerals(path))
        values = [_as_code(cell) if as_code else _as_typed(cell, mark) for cell in cells]
        keeps = (
            keeper(name, [value for value in values if value is not None])
            if self._chosen is None and path not in _OF_FEEDS
            else None
        )
        return _Attribute(as_name(name)[:_MAX_NAME_CHARACTERS], path, keeps, as_code, mark)

    def _numerals(self, path: Path) -> list[str]:
        """Return the sampled cells of a column that are strings with a digit."""
        cells = (value_at(record, path) for record in self._sample)
        return [cell.strip() for cell in cells if isinstance(cell, str) and re.search(r"\d", cell[:20])]

    def _mark(self, name: Any, numerals: list[str]) -> DecimalMark | None:
        """Return a column's decimal mark: the setting's, the one that its cells show, or the one that others show."""
        if len(marks := possible_marks(numerals)) < 2 and not self._stated_mark:
            return next(iter(marks), None)
        if mark := self._stated_mark or self._usual_mark:
            return mark
        # A program that wrote 1.25 as 1.250 would not write 12 beside it.
        padded = next((cell for cell in numerals if re.fullmatch(r"\d+\.\d\d0", cell)), None)
        if padded and any(map(str.isdigit, numerals)):
            self._warn_once(
                f'In {name!r}, {padded} is read as {padded.replace(".", "")}. If not, set decimal_mark = "."'
            )
            return ","
        return "."

    def _warn_once(self, message: str) -> None:
        if message not in self._warned and len(self._warned) < MAX_ATTRIBUTES:
            self._warned.add(message)
            log.warning("%s", message)


def _note(name: str, names: dict[str, None]) -> None:
    if len(names) < 10 * MAX_ATTRIBUTES:  # some streams have a new key in every record
        names[name] = None


def _as_code(cell: Any) -> str | None:
    """Return a cell as text, for digits that name a thing and measure nothing."""
    if isinstance(cell, str):
        return as_string(cell[: 4 * MAX_VALUE_CHARACTERS]).strip() or None
    return None if _as_typed(cell) is None else as_name(cell)


def _as_typed(cell: Any, mark: DecimalMark | None = None) -> Value | None:
    """Return a cell as a JSON value, or None if it is missing or not flat."""
    if isinstance(cell, str):
        return _from_text(as_string(cell[: 4 * MAX_VALUE_CHARACTERS]).strip(), mark)
    if cell is None or isinstance(cell, bool):
        return cell
    if is_missing(cell):
        return None
    if isinstance(cell, int | float | Decimal | Real):
        return _from_number(cell)
    if isinstance(cell, date | time):
        return cell.isoformat().removesuffix("T00:00:00")
    if getattr(cell, "shape", None) == ():  # numpy's other scalars
        return _as_typed(cell.item())
    return None if isinstance(cell, Iterable) else as_string(cell)


def _from_text(text: str, mark: DecimalMark | None) -> Value | None:
    """Return a JSON number only where JSON spells it the same, so that 3.10 never becomes 3.1."""
    if mark and not text.isalpha():
        text = in_plain_notation(text, mark) or text
    if not (number := _JSON_NUMBER.fullmatch(text)):
        return _TRUTHS.get(text.lower(), text or None)
    if not number[1]:
        return int(text)
    return float(text) if repr(float(text)) == text else text


def _from_number(number: Any) -> Value | None:
    if abs(number) >= 10**MAX_DIGITS:
        return None if abs(number) == math.inf else str(number)
    if math.isnan(number):
        return None
    return int(number) if number == int(number) else float(str(number))  # by way of str, so a float32's 0.1 stays 0.1
