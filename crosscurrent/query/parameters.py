"""A function's parameters, read from its signature, and the check of what a user gives for them."""

import inspect
import numbers
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass, replace
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from crosscurrent.errors import UserError

REQUIRED = inspect.Parameter.empty
SYNONYMS = {"zone": "timezone", "q": "search", "attribute": "by"}

_FLAGS = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False}
_LARGEST_NUMBER = 2**53
_COUNTED_FROM_ONE = ("limit", "page")
# What a parameter of this name means, unless the docstring's Args say otherwise.
_MEANINGS = {
    "where": 'A filter, such as stars:<3 AND "money back".',
    "search": "Another filter, which must hold too.",
    "since": "The start of the period.",
    "until": "Its end, which is left out, unless it is a plain date: then that whole day counts.",
    "timezone": "Of the calendar and the times, such as Asia/Shanghai. By default the job's.",
    "unit": "minute, hour, day, week, month or year. By default one that fits.",
    "end": "Chart only the periods before this time.",
    "topic": "A topic's id.",
    "theme": "A theme's id.",
    "story": "A story's id.",
    "source": "A source's name.",
    "id": "A document's id.",
    "fingerprint": "The fingerprint that copies of one text share.",
    "drill": "A drill-down's id.",
    "subtopic": "One of that drill-down's subtopics.",
    "limit": "How many rows to give.",
    "offset": "How many rows to pass over.",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    kinds: tuple[Any, ...]  # the types, and the literal strings, that it accepts
    default: Any
    is_positional: bool
    meaning: str

    def read(self, given: Any) -> Any:
        """Return the value of an argument, which may have come as text from an address or a command line."""
        text = str(given).strip()
        if text in self.kinds:
            return text
        if bool in self.kinds and text.lower() in _FLAGS:
            return _FLAGS[text.lower()]
        if int in self.kinds and str not in self.kinds:
            return self._whole_number(given, text)
        if str in self.kinds:
            return given if len(self.kinds) > 1 else str(given)
        choices = [*(["true", "false"] if bool in self.kinds else []), *(k for k in self.kinds if isinstance(k, str))]
        raise UserError(f"{self.name} is {', '.join(choices[:-1])} or {choices[-1]}, not {text[:40]!r}")

    def _whole_number(self, given: Any, text: str) -> int:
        least = int(self.name in _COUNTED_FROM_ONE)
        if isinstance(given, numbers.Real) and float(given).is_integer():  # pandas turns ids to floats
            text = f"{given:.0f}"
        if not (text.isdecimal() and len(text) < 20 and least <= int(text) < _LARGEST_NUMBER):
            raise UserError(f"{self.name} is a whole number from {least}, not {text[:40]!r}")
        return int(text)


@cache
def parameters_of(function: Callable[..., Any]) -> dict[str, Parameter]:
    """Return the parameters that a user can give. A dataclass stands for its fields."""
    described = re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", inspect.getdoc(function) or "", re.MULTILINE)
    meanings = _MEANINGS | {name: " ".join(text.split()) for name, text in described}
    found: dict[str, Parameter] = {}
    for name, each in _declared(function).items():
        is_positional = each.kind is each.POSITIONAL_OR_KEYWORD
        if isinstance(each.annotation, type) and is_dataclass(each.annotation):
            for field in parameters_of(each.annotation).values():
                found[field.name] = replace(field, is_positional=is_positional and field.is_positional)
        else:
            found[name] = Parameter(name, _kinds(each.annotation), each.default, is_positional, meanings.get(name, ""))
    return found


def read_arguments(function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return checked arguments for a function. Blank values count as not given, and unknown names are ignored."""
    given = {SYNONYMS.get(name, name): value for name, value in given.items() if _is_given(value)}
    arguments = {}
    for name, each in _declared(function).items():
        if isinstance(each.annotation, type) and is_dataclass(each.annotation):
            arguments[name] = each.annotation(**read_arguments(each.annotation, given))
        elif name in given:
            arguments[name] = parameters_of(function)[name].read(given[name])
        elif each.default is REQUIRED:
            raise UserError(f"give `{name}`. {parameters_of(function)[name].meaning}".strip())
    return arguments


def _is_given(value: Any) -> bool:
    return value is not None and bool(str(value).strip())


@cache
def _declared(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    declared = inspect.signature(function).parameters
    return {name: each for name, each in declared.items() if name not in ("analysis", "asked")}


def _kinds(annotation: Any) -> tuple[Any, ...]:
    if get_origin(annotation) in (Union, UnionType, Literal):
        return tuple(kind for part in get_args(annotation) for kind in _kinds(part))
    return () if annotation is NoneType else (annotation,)
