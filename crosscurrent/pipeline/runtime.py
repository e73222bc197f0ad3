"""Where the plain classes run: here in this process, or as Ray actors (`ray_runtime`)."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

from crosscurrent.cores import usable_cores

Role = Literal["ingest", "embedding", "source", "coordinator", "story", "evaluator"]
Pending = Any  # a call's result, which may not exist yet; it can be passed straight to another call


class Host(Protocol):
    """Holds one object, and runs calls on it in the order that they are made."""

    def call(self, method: str, *arguments: Any, returns: int = 1) -> Pending: ...


class Runtime(Protocol):
    cpus: int
    threads: int  # that each host may use

    def start(self, role: Role, index: int, factory: Callable[..., Any], *arguments: Any) -> Host:
        """Put `factory(*arguments)` in place of whatever this host held."""

    def get(self, pending: list[Pending]) -> list[Any]: ...


class LocalHost:
    def __init__(self, held: Any) -> None:
        self.held = held

    def call(self, method: str, *arguments: Any, returns: int = 1) -> Pending:
        return getattr(self.held, method)(*arguments)


class LocalRuntime:
    cpus = 1

    def __init__(self) -> None:
        self.threads = usable_cores()

    def start(self, role: Role, index: int, factory: Callable[..., Any], *arguments: Any) -> Host:
        return LocalHost(factory(*arguments))

    def get(self, pending: list[Pending]) -> list[Any]:
        return pending
