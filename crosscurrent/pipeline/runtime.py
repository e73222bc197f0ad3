"""Where the plain classes run: here in this process, or as Ray actors (`ray_runtime`)."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, Protocol

from crosscurrent.cores import usable_cores

Role = Literal["ingest", "embedding", "source", "coordinator", "story", "evaluator"]
Pending = Any  # a call's result, which may not exist yet; it can be passed straight to another call

# A thread that comes out of a kernel waits this long for the interpreter. The usual 5 ms is longer than most kernels.
_SWITCH_SECONDS = 0.0002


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
    """Runs each call as it is made."""

    cpus = 1

    def __init__(self) -> None:
        self.threads = usable_cores()

    def start(self, role: Role, index: int, factory: Callable[..., Any], *arguments: Any) -> Host:
        return LocalHost(factory(*arguments))

    def get(self, pending: list[Pending]) -> list[Any]:
        return pending


class _Promise(NamedTuple):
    call: Future[Any]
    part: int | None  # of a result that has several


def _resolved(value: Any) -> Any:
    if not isinstance(value, _Promise):
        return value
    return value.call.result() if value.part is None else value.call.result()[value.part]


class _ThreadHost:
    def __init__(self, held: Any) -> None:
        self.held, self.thread = held, ThreadPoolExecutor(1)
        self._failure: BaseException | None = None

    def call(self, method: str, *arguments: Any, returns: int = 1) -> Pending:
        call = self.thread.submit(self._run, method, arguments)
        return _Promise(call, None) if returns == 1 else [_Promise(call, part) for part in range(returns)]

    def _run(self, method: str, arguments: tuple[Any, ...]) -> Any:
        """Call a method. Every call after a failure fails too, so that nothing is built on half a round."""
        if self._failure:
            raise self._failure
        try:
            return getattr(self.held, method)(*map(_resolved, arguments))
        except BaseException as failure:
            self._failure = failure
            raise


class _ThreadRuntime(LocalRuntime):
    def __init__(self) -> None:
        super().__init__()
        self.hosts: list[_ThreadHost] = []

    def start(self, role: Role, index: int, factory: Callable[..., Any], *arguments: Any) -> Host:
        # Built on this thread, since that imports libraries which two threads must not import at once.
        self.hosts.append(_ThreadHost(factory(*map(_resolved, arguments))))
        return self.hosts[-1]

    def get(self, pending: list[Pending]) -> list[Any]:
        return list(map(_resolved, pending))


@contextmanager
def overlapping_runtime() -> Iterator[LocalRuntime]:
    """Give each host a thread, if there are cores for that, so that reading, sampling and stories overlap."""
    if usable_cores() == 1:
        yield LocalRuntime()
        return
    runtime, usual = _ThreadRuntime(), sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield runtime
    finally:
        sys.setswitchinterval(usual)
        for wait in (False, True):  # all are cancelled first, since one may be waiting for another's call
            for host in runtime.hosts:
                host.thread.shutdown(wait, cancel_futures=True)
