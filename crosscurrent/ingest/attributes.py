"""A user's own columns, such as stars or region, as a JSON object with typed values."""

import logging
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import orjson

from crosscurrent.ingest.columns import Columns, Path, column_key, find_path, value_at
from crosscurrent.ingest.language.scripts import normal_form
from crosscurrent.ingest.settings import MAX_ATTRIBUTES, Fields
from crosscurrent.ingest.values import as_name, as_string, is_missing

log = logging.getLogger(__name__)

MAX_VALUE_CHARACTERS = 500
_MAX_NAME_CHARACTERS = 100
_MAX_DIGITS = 15  # a longer whole number does not survive a spreadsheet or a browser
_NESTED = "attributes"  # where our own exports keep them
_FIELD_NAMES = Fields.model_fields.keys() - {"timezone"}

Value = str | int | float | bool

_CODE_NAME = re.compile(
    r"(?i:(?<![a-z])(?:id|idstr|id_str|zip|zipcode|postcode|postal|plz|phone|telephone|tel|mobile|code|sku|isbn|ean|upc)"
    r"(?:[\s_-]*(?:number|no))?)$|[a-z](?:Id|ID|Code|Zip|Phone)$|邮编|郵遞區號|电话|電話|手机号|编号|編號|单号"
)
_UNWANTED_NAME = re.compile(r"^(?:unnamed:\d+|column\d+|)$|password|passwd|secret$|token$|apikey|cookie$")
_LEADING_ZERO = re.compile(r"0\d+")
_POINT_NUMBER = re.compile(r"-?(?:0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?(?:[eE][-+]\d+)?", re.ASCII)
_COMMA_NUMBER = re.compile(r"-?(?:0|[1-9]\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?(?:[eE][-+]\d+)?", re.ASCII)
_SPACED_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:[ ']\d{3})+(?:[.,]\d+)?")
_UNIT = re.compile(r"^[$€£¥]\s?|\s?[$€£¥%元]$")
_NO_NUMBER = re.compile(r"n/?a|nan|null|none|-?inf(?:inity)?|[-–—.?]+|#[\w/]+[!?]?", re.IGNORECASE)
_SWAPPED_MARKS = str.maketrans(",.", ".,")
_TRUTHS = {"true": True, "false": False}


class _Attribute(NamedTuple):
    name: str
    path: Path
    convert: Callable[[Any], Value | None]


class AttributeReader:
    """Keeps the `chosen` columns or, with None, every flat one that holds no field.

    `sample`, an input's first records, shows which columns hold codes and which write a decimal comma.
    """

    def __init__(self, chosen: Sequence[str] | None, sample: Sequence[Mapping] = ()) -> None:
        self._chosen, self._sample = chosen, sample
        self._plans: dict[tuple, list[_Attribute]] = {}
        self._warned: set[str] = set()

    def read(self, record: Mapping, columns: Columns) -> dict[str, Value]:
        values: dict[str, Value] = {}
        for name, path, convert in self._plan(record, columns):
            value = value_at(record, path)
            if self._chosen and isinstance(value, list):
                value = ", ".join(map(as_name, value))
            if (value := convert(value)) is None:
                continue
            if isinstance(value, str) and len(value) > MAX_VALUE_CHARACTERS:
                self._warn_once(f"Values of the attribute {name!r} are cut to {MAX_VALUE_CHARACTERS} characters")
                value = f"{value[: MAX_VALUE_CHARACTERS - 1]}…"
            if len(values) == MAX_ATTRIBUTES:
                self._warn_once(f"Only {MAX_ATTRIBUTES} attributes are kept: the setting `attributes` chooses which")
                break
            values[name] = value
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
            plan = self._plans[key] = [
                _Attribute(as_name(name)[:_MAX_NAME_CHARACTERS], path, self._converter(name, path))
                for name, path in self._paths(names, nested, columns)
            ]
        return plan

    def _paths(self, names: tuple, nested: tuple, columns: Columns) -> Iterable[tuple[Any, Path]]:
        if self._chosen is not None:
            paths = ((name, find_path(name, names), find_path(name, nested)) for name in self._chosen)
            return [(name, (_NESTED, *inner) if inner else own) for name, own, inner in paths if own or inner]
        flat = [name for name in names if name not in columns.used and column_key(name) not in _FIELD_NAMES]
        found = {name: (name,) for name in flat} | {name: (_NESTED, name) for name in nested}
        return [(name, path) for name, path in found.items() if not _UNWANTED_NAME.search(column_key(name))]

    def _converter(self, name: Any, path: Path) -> Callable[[Any], Value | None]:
        cells = [cell.strip() for record in self._sample if isinstance(cell := value_at(record, path), str)]
        if _CODE_NAME.search(str(name).strip()) or any(_LEADING_ZERO.fullmatch(cell) for cell in cells):
            return _as_code
        commas = (_bare(cell) for cell in cells if "," in cell)
        convert = partial(
            _typed,
            decimal_comma=any(_COMMA_NUMBER.fullmatch(cell) and not _POINT_NUMBER.fullmatch(cell) for cell in commas),
        )
        values = [convert(value_at(record, path)) for record in self._sample]
        kinds = {type(value) for value in values if value is not None and not _is_no_number(value)}
        if kinds and kinds <= {int, float}:  # elsewhere NA may be North America
            return lambda cell: None if _is_no_number(value := convert(cell)) else value
        return convert

    def _warn_once(self, message: str) -> None:
        if message not in self._warned and len(self._warned) < MAX_ATTRIBUTES:
            self._warned.add(message)
            log.warning("%s", message)


def _as_code(value: Any) -> str | None:
    """Digits that name a thing, and measure nothing."""
    return None if _typed(value) is None else as_name(value)


def _typed(value: Any, decimal_comma: bool = False) -> Value | None:
    """None for what is missing or is not flat."""
    if isinstance(value, str):
        return _from_text(as_string(value[: 4 * MAX_VALUE_CHARACTERS]).strip(), decimal_comma)
    if value is None or isinstance(value, bool):
        return value
    if is_missing(value):
        return None
    if isinstance(value, int | float | Decimal | Real):
        return _from_number(value)
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    if getattr(value, "shape", None) == ():  # numpy's other scalars
        return _typed(value.item())
    return None if isinstance(value, Iterable) else as_string(value)


def _from_text(text: str, decimal_comma: bool) -> Value | None:
    if not text[-3:].strip("$€£¥%元 ")[-1:].isdigit():
        return _TRUTHS.get(text.lower(), text or None)
    digits = _bare(text)
    if decimal_comma and _COMMA_NUMBER.fullmatch(digits):
        digits = digits.translate(_SWAPPED_MARKS)
    if not _POINT_NUMBER.fullmatch(digits):
        return text
    number = _from_number(float(digits.replace(",", "")))
    return text if number is None or isinstance(number, str) else number


def _bare(text: str) -> str:
    """A number without its currency, its spaces or its full width."""
    text = _UNIT.sub("", text if text.isascii() else normal_form("NFKC", text).replace("\u2212", "-"))
    return re.sub(r"[^\d.,-]", "", text) if _SPACED_THOUSANDS.fullmatch(text) else text


def _is_no_number(value: Value | None) -> bool:
    return isinstance(value, str) and bool(_NO_NUMBER.fullmatch(value))


def _from_number(number: Any) -> Value | None:
    if abs(number) >= 10**_MAX_DIGITS:
        return None if abs(number) == math.inf else str(number)
    if math.isnan(number):
        return None
    return int(number) if number == int(number) else float(str(number))  # by way of str, so a float32's 0.1 stays 0.1
