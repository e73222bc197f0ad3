"""Cells as JSON, spreadsheets and data frames hold them, made into plain strings."""

import math
import re
from typing import Any

from crosscurrent.ingest.language.scripts import normal_form

_PANDAS_NULLS = ("NAType", "NaTType")
_SURROGATE = re.compile("[\ud800-\udfff]")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")


def storable(text: str) -> str:
    """Without NULs and lone surrogates, which Parquet and databases refuse."""
    if not text.isascii():
        text = _SURROGATE.sub("\ufffd", text)
    return text.replace("\0", "")


def is_missing(value: Any) -> bool:
    """None, NaN, and pandas' own two, without importing it."""
    return value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ in _PANDAS_NULLS


def as_string(value: Any) -> str:
    if isinstance(value, str):
        return normal_form("NFC", storable(value))
    if is_missing(value):
        return ""
    return storable(value.decode(errors="replace") if isinstance(value, bytes) else str(value))


def as_name(value: Any) -> str:
    """A source, label or id: alike however it was padded, and 7 where a spreadsheet made it 7.0."""
    if value is None:
        return ""
    if isinstance(value, dict) and "name" in value:
        value = value["name"]
    name = as_string(value).strip()
    return whole[1] if name.endswith("0") and (whole := _WHOLE_NUMBER.fullmatch(name)) else name
