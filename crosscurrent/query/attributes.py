"""Users' own columns, which each document holds as one JSON object."""

from typing import Literal
from weakref import WeakKeyDictionary

import orjson

from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.views import literal

AttributeType = Literal["number", "boolean", "text"]

_TYPES: dict[str, AttributeType] = {"UBIGINT": "number", "BIGINT": "number", "DOUBLE": "number", "BOOLEAN": "boolean"}
_known_types: WeakKeyDictionary[Snapshot, dict[str, AttributeType]] = WeakKeyDictionary()


def attribute_types(snapshot: Snapshot) -> dict[str, AttributeType]:
    """Every attribute in the run, by name. One whose values are of mixed types is text."""
    if snapshot not in _known_types:
        shapes = snapshot.execute(
            """SELECT DISTINCT json_structure(attributes) AS shape FROM stored.all_documents
            WHERE attributes IS NOT NULL ORDER BY length(shape) DESC, shape"""
        ).fetchall()
        types: dict[str, AttributeType] = {}
        for (shape,) in shapes:
            for name, stored in orjson.loads(shape).items():
                if stored != "NULL":
                    kind = _TYPES.get(str(stored), "text")
                    types[name] = kind if types.get(name, kind) == kind else "text"
        _known_types[snapshot] = types
    return _known_types[snapshot]


def attribute_pointer(name: str) -> str:
    """The JSON Pointer to an attribute. Unlike a JSONPath, it can spell any name."""
    return "/" + name.replace("~", "~0").replace("/", "~1")


def attribute_value(name: str) -> str:
    """SQL for a document's value of an attribute, as text."""
    return f"json_extract_string(attributes, {literal(attribute_pointer(name))})"
