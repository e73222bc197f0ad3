"""Keeps answers that a page asks for several times."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

Function = TypeVar("Function", bound=Callable[..., Any])


def kept(function: Function) -> Function:
    """Cache a function's results for as long as its first argument lives. They must not refer to that argument."""
    results: WeakKeyDictionary[Any, dict[Any, Any]] = WeakKeyDictionary()

    @wraps(function)
    def answer(owner: Any, *values: Any, **named: Any) -> Any:
        own, key = results.setdefault(owner, {}), (values, *named.items())
        if key not in own:
            own[key] = function(owner, *values, **named)
        return own[key]

    return cast(Function, answer)
