"""Cells as JSON, spreadsheets and data frames hold them, made into plain values."""

import json
import math
import re
from typing import Any

from crosscurrent.ingest.exports import untagged
from crosscurrent.ingest.language.scripts import normal_form

_PANDAS_NULLS = ("NAType", "NaTType")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ROUNDED_NUMBER = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")
_LARGEST_FLOAT32 = 3.4e38
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")


def storable(text: str) -> str:
    """Remove NULs and replace lone surrogates, which Parquet and databases refuse."""
    if not text.isascii():
        text = _SURROGATE.sub("\ufffd", text)
    return text.replace("\0", "")


def is_missing(value: Any) -> bool:
    """Tell whether a value is None, NaN or one of pandas' two nulls, without importing pandas."""
    return value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ in _PANDAS_NULLS


def as_string(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value.replace("\0", "") if value.isascii() else normal_form("NFC", storable(value))
    if is_missing(value):
        return ""
    return storable(value.decode(errors="replace") if isinstance(value, bytes) else str(value))


def as_name(value: Any) -> str:
    """Return a value as a source, label or id: without padding, and 7 where a spreadsheet made it 7.0."""
    if value is None:
        return ""
    while isinstance(value, dict) and value:
        if "name" not in value and len(value) > 1:
            return storable(json.dumps(value, ensure_ascii=False, default=str))
        value = value.get("name", next(iter(value.values())))
    name = as_string(value).strip()
    return whole[1] if name.endswith("0") and (whole := _WHOLE_NUMBER.fullmatch(name)) else name


def as_id(value: Any) -> str:
    """Return a value as an id, or "" if a spreadsheet rounded it to 1.23E+17, which many would share."""
    name = as_name(value)
    return "" if "+" in name and _ROUNDED_NUMBER.fullmatch(name) else name


def as_vector(value: Any) -> list[float] | None:
    if value is None:
        return None
    try:
        items = value.strip("[]() ").replace(",", " ").split() if isinstance(value, str) else value
        vector = [float(item) for item in items]
    except (TypeError, ValueError, OverflowError):
        return None
    return vector if vector and all(abs(number) < _LARGEST_FLOAT32 for number in vector) else None


def as_prose(value: Any) -> str | None:
    """Return a value as text, joining a list of paragraphs or styled stretches. An object gives None."""
    if not isinstance(value, list):
        return None if isinstance(value, dict) else as_string(value)
    parts = [part.get("text", part) if isinstance(part, dict) else part for part in map(untagged, value)]
    if any(isinstance(part, dict | list) for part in parts):
        return None
    is_styled = any(isinstance(part, dict) and "type" in part for part in value)
    return ("" if is_styled else "\n").join(filter(None, map(as_string, parts)))
