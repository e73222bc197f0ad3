"""How kernels are compiled, and cached so that they never go stale.

Numba notices a change only in a kernel's own file, although it compiles in the constants, callees and tuple layouts of
other files too. So each kernel is cached under a name that holds a fingerprint of all that it reaches.
"""

import fcntl
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache, cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

import numpy as np
import xxhash
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.extending import register_jitable


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return `numba.njit` with these options, cached, and releasing the GIL."""
    options = {"nogil": True, "no_cfunc_wrapper": True} | options

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher: Any = njit(**options)(function)
        dispatcher._cache = _FingerprintedCache(function)
        dispatcher.compile = partial(dispatcher._cache.exclusively, dispatcher.compile)
        return dispatcher

    return decorate


kernel = compiled(fastmath=True, error_model="numpy")
# For kernels that allocate nothing. Counting references to their many arrays would cost more than their work...
bare_kernel = compiled(fastmath=True, error_model="numpy", _nrt=False)
# ...and so would passing those arrays to their parts, which are therefore inlined and cannot be called from Python.
kernel_part = register_jitable(forceinline=True, no_cfunc_wrapper=True, _nrt=False, fastmath=True, error_model="numpy")
# Kernels widen an argument with this, or numba would compile a part again for each narrower type.
int64 = cast(Callable[[Any], int], np.int64)


class _FingerprintedCache:
    """Opens numba's cache at the first call, since a kernel may use names that are defined after it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached_property
    def _opened(self) -> FunctionCache:
        self._function.__qualname__ += f"_{fingerprint(self._function)}"
        return FunctionCache(self._function)

    def exclusively(self, compile_: Callable[[Any], Any], signature: Any) -> Any:
        """Compile under a lock, so that a second process waits and then finds the kernel in the cache."""
        with global_compiler_lock, ExitStack() as stack:
            with suppress(OSError):  # without a lock, the work is only done twice
                lock = Path(self._opened.cache_path, f"{self._function.__qualname__}.lock")
                fcntl.flock(stack.enter_context(lock.open("a")), fcntl.LOCK_EX)
            return compile_(signature)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load a cached kernel without Numba's compiler, which takes longer to load than every kernel."""
        rtsys.initialize(context)
        with self._opened._guard_against_spurious_io_errors():
            return self._opened._load_overload(signature, context)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._opened, name)


def fingerprint(function: Callable[..., Any]) -> str:
    """Return a hash that changes with the function's code, and with whatever it reaches in its own package."""
    facts = _describe(function, function.__module__.partition(".")[0], set())
    return xxhash.xxh32_hexdigest("\n".join([_source_hash(__name__), *facts]).encode())


def _describe(value: Any, package: str, seen: set[int]) -> Iterator[str]:
    """Yield facts to hash: a function's file, a named tuple's fields, or a constant's value."""
    value = getattr(value, "__wrapped__", value)
    if isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    elif isinstance(value, tuple):
        for item in value:
            yield from _describe(item, package, seen)
    elif isinstance(value, int | float | complex | str | bytes | np.generic | None):
        yield repr(value)
    elif isinstance(value, FunctionType | type) and _is_in(value.__module__, package) and id(value) not in seen:
        seen.add(id(value))
        if isinstance(value, FunctionType):
            yield _source_hash(value.__module__)
            yield from _describe((*_globals_used(value, package), value.__defaults__), package, seen)
        yield from getattr(value, "_fields", ())
        yield from _describe(tuple(value.__annotations__.values()), package, seen)


def _globals_used(function: FunctionType, package: str) -> Iterator[Any]:
    """Yield the globals that a function names. `module.NAME` is two names, so its modules are searched too."""
    names, scopes = sorted(set(_names(function.__code__))), [function.__globals__]
    for scope in scopes:
        for value in (scope[name] for name in names if name in scope):
            if not isinstance(value, ModuleType):
                yield value
            elif _is_in(value.__name__, package) and all(vars(value) is not known for known in scopes):
                scopes.append(vars(value))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_in(module: str, package: str) -> bool:
    return module.partition(".")[0] == package


@cache
def _source_hash(module: str) -> str:
    return xxhash.xxh3_64_hexdigest(Path(str(sys.modules[module].__file__)).read_bytes())
