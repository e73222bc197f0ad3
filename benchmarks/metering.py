"""A runtime in one process that charges each call's CPU time, and the size of its result, to a role."""

import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from crosscurrent.pipeline.runtime import Host, LocalRuntime, Pending, Role


class MeteredRuntime(LocalRuntime):
    """Both meters are keyed by (role, method)."""

    def __init__(self) -> None:
        self.threads = 1
        self.seconds: Counter[tuple[str, str]] = Counter()
        self.bytes: Counter[tuple[str, str]] = Counter()

    def start(self, role: Role, index: int, factory: Callable[..., Any], *arguments: Any) -> Host:
        return _MeteredHost(self, role, super().start(role, index, factory, *arguments))

    @contextmanager
    def charging(self, role: str, method: str) -> Iterator[None]:
        """Whatever time is not charged to another account meanwhile."""
        started = time.process_time() - self.seconds.total()
        yield
        self.seconds[role, method] += time.process_time() - self.seconds.total() - started  # type: ignore[assignment]


class _MeteredHost:
    def __init__(self, runtime: MeteredRuntime, role: Role, host: Host) -> None:
        self.runtime, self.role, self.host = runtime, role, host

    def call(self, method: str, *arguments: Any, returns: int = 1) -> Pending:
        with self.runtime.charging(self.role, method):
            result = self.host.call(method, *arguments, returns=returns)
            # An actor too has to pickle what it returns.
            self.runtime.bytes[self.role, method] += len(pickle.dumps(result, protocol=5))
        return result
