"""The plain classes as Ray actors."""

import contextlib
from collections.abc import Callable
from typing import Any, get_args

import ray
from ray.exceptions import RayActorError, RayError, RayTaskError

from crosscurrent import logs
from crosscurrent.cluster.fleet import ActorFailure, Fleet, Unresponsive
from crosscurrent.errors import CrosscurrentError
from crosscurrent.pipeline.runtime import Host, Pending, Role

_STAGE_BEGUN_BY = {"admit": "admit", "sample": "sample", "finish_round": "stories"}  # by the actors' method


class _Shell:
    """Holds one plain object. Ray never restarts it or retries its calls: they would run on an empty actor."""

    def __init__(self) -> None:
        self.held: Any = None
        self.failure: Exception | None = None
        self.collector = logs.Collector()
        logs.log.addHandler(self.collector)

    def hold(self, factory: Callable[..., Any], *arguments: Any) -> None:
        replaced, self.held, self.failure = self.held, None, None
        if hasattr(replaced, "close"):
            with contextlib.suppress(Exception):  # it may be the reason for the recovery
                replaced.close()
        del replaced
        self.held = self._guarded(factory, *arguments)

    def run(self, method: str, *arguments: Any) -> Any:
        return self._guarded(lambda: getattr(self.held, method)(*arguments))

    def warnings(self) -> list[tuple[int, str]]:
        return self.collector.drain()

    def _guarded(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Do the work, unless an earlier call failed: it may have left its own half done."""
        if self.failure:
            raise self.failure
        try:
            return work(*arguments)
        except Exception as error:
            self.failure = error
            raise


# One class a role, since Ray names processes and dashboard rows after the class.
_SHELLS: dict[str, Any] = {role: ray.remote(type(f"{role.title()}Actor", (_Shell,), {})) for role in get_args(Role)}


class RayHost:
    def __init__(self, runtime: "RayRuntime", actor: Any) -> None:
        self.runtime, self.actor = runtime, actor

    def call(self, method: str, *arguments: Any, returns: int = 1) -> Pending:
        self.runtime.stage = _STAGE_BEGUN_BY.get(method, self.runtime.stage)
        return self.actor.run.options(num_returns=returns).remote(method, *arguments)


class RayRuntime:
    threads = 1

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.starting: list[Pending] = []
        self.listening: dict[Pending, Any] = {}
        self.stage = "start"  # what the job is waiting for
        self.cpus = 1
        self.count_cpus()

    def count_cpus(self) -> None:
        """Take in new nodes' CPUs. The count never falls: when a node is lost, the rest share its actors."""
        self.cpus = max(self.cpus, int(sum(self.fleet.cpus.values())))

    def start(self, role: Role, index: int, factory: Callable[..., Any], *arguments: Any) -> Host:
        actor = self.fleet.actor((role, index), _SHELLS[role])
        self.starting.append(actor.hold.remote(factory, *arguments))
        return RayHost(self, actor)

    def get(self, pending: list[Pending]) -> list[Any]:
        try:
            if self.starting:
                starting, self.starting = self.starting, []
                self.fleet.await_places()
                self.fleet.get(starting)
            return self.fleet.get(pending)
        except RayError as error:
            raise translated(error) from error

    def relay_warnings(self) -> None:
        """Log what the actors have warned of so far, without waiting for those that are busy."""
        ready, _ = ray.wait(list(self.listening), num_returns=len(self.listening), timeout=0)
        for reply in ready:
            del self.listening[reply]
            self._relay(reply)
        asked, actors = list(self.listening.values()), self.fleet.in_rounds().values()
        self.listening |= {actor.warnings.remote(): actor for actor in actors if actor not in asked}

    def forget_the_dead(self) -> None:
        """Drop the actors that have died. The living are kept, since loading kernels again takes seconds."""
        self.fleet.await_places()
        actors, listening = self.fleet.in_rounds(), self.listening
        self.starting, self.listening = [], {}
        try:
            for reply, actor in listening.items():
                if actor in actors.values():
                    self._relay(reply)
            for key, reply in [(key, actor.warnings.remote()) for key, actor in actors.items()]:
                if not self._relay(reply):
                    self.fleet.kill(key)
        except Unresponsive as failure:
            logs.log.warning("%s.", failure)

    def _relay(self, warnings: Pending) -> bool:
        """Log an actor's warnings. Returns whether it was alive to answer."""
        try:
            [lines] = self.fleet.get([warnings])
        except RayError:
            return False
        for level, line in lines:
            logs.log.log(level, "%s", line)
        return True


def translated(error: RayError) -> Exception:
    """Return the error to raise. Our own pass through as they were, since trying again cannot mend them."""
    cause: BaseException = error
    while isinstance(cause, RayTaskError):
        cause = cause.cause
    if isinstance(cause, CrosscurrentError):
        return cause
    if isinstance(cause, RayActorError):
        return ActorFailure("an actor died")
    return ActorFailure(f"{type(cause).__name__}: {str(cause).strip().partition(chr(10))[0]}")
