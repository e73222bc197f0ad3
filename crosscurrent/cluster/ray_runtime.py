"""The plain classes as Ray actors."""

import contextlib
from collections.abc import Callable
from typing import Any, get_args

import ray
from ray.exceptions import RayActorError, RayError, RayTaskError

from crosscurrent import logs
from crosscurrent.cluster.placement import Placement, shortage
from crosscurrent.config import Job
from crosscurrent.errors import CrosscurrentError, UserError
from crosscurrent.pipeline.runtime import Host, Pending, Role


class ActorFailure(Exception):
    """An actor died or raised. Whatever was not committed must be done again."""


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
        """A call that failed may have left its work half done, so every later one fails too."""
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
    def __init__(self, actor: Any) -> None:
        self.actor = actor

    def call(self, method: str, *arguments: Any, returns: int = 1) -> Pending:
        return self.actor.run.options(num_returns=returns).remote(method, *arguments)


class RayRuntime:
    threads = 1

    def __init__(self, job: Job, local_output: bool) -> None:
        self.job, self.places = job, Placement(job, local_output)
        self.cpus = int(ray.cluster_resources().get("CPU", 1))
        self.actors: dict[tuple[Role, int], Any] = {}
        self.starting: list[Pending] = []
        self.unplaced: list[Pending] = []  # of new actors that reserve something
        self.listening: dict[Pending, Any] = {}

    def start(self, role: Role, index: int, factory: Callable[..., Any], *arguments: Any) -> Host:
        if (role, index) not in self.actors:
            self.actors[role, index] = self._create(role, index)
        actor = self.actors[role, index]
        self.starting.append(actor.hold.remote(factory, *arguments))
        return RayHost(actor)

    def get(self, pending: list[Pending]) -> list[Any]:
        self._await_places()
        try:
            if self.starting:
                starting, self.starting = self.starting, []
                ray.get(starting)
            return ray.get(pending)
        except RayError as error:
            raise translated(error) from error

    def relay_warnings(self) -> None:
        """Log what the actors have warned of so far, without waiting for those that are busy."""
        ready, _ = ray.wait(list(self.listening), num_returns=len(self.listening), timeout=0)
        for reply in ready:
            del self.listening[reply]
            _relay(reply)
        asked = list(self.listening.values())
        self.listening |= {actor.warnings.remote(): actor for actor in self.actors.values() if actor not in asked}

    def forget_the_dead(self) -> None:
        """The living are kept, since loading kernels again takes seconds."""
        self._await_places()
        self.starting = []
        while self.listening:
            _relay(self.listening.popitem()[0])
        for key, reply in [(key, actor.warnings.remote()) for key, actor in self.actors.items()]:
            if not _relay(reply):
                ray.kill(self.actors.pop(key))

    def shut_down(self) -> None:
        for actor in self.actors.values():
            ray.kill(actor)
        self.actors = {}

    def placement(self, role: Role) -> Any:
        return self.places.strategy(role, 0)

    def _create(self, role: Role, index: int) -> Any:
        reservation, strategy = self.places.reservation(role), self.places.strategy(role, index)
        cpus, gpus = reservation.get("CPU", 0), reservation.get("GPU", 0)
        # Ray's record of every call would grow by 0.1 MB a round.
        options = {"num_cpus": cpus, "num_gpus": gpus, "scheduling_strategy": strategy, "enable_task_events": False}
        actor = _SHELLS[role].options(**options).remote()
        if reservation:
            self.unplaced.append(actor.warnings.remote())
        return actor

    def _await_places(self) -> None:
        """Ray would wait for ever. The deadline starts again whenever an actor finds a place, as nodes are added."""
        while self.unplaced:
            placed, self.unplaced = ray.wait(self.unplaced, timeout=self.job.placement_seconds)
            if not placed:
                figures = shortage(self.places.reservation(role) for role, _ in self.actors)
                raise UserError(
                    f"after {self.job.placement_seconds:g} s, {len(self.unplaced)} of the actors have no place: "
                    f"{figures}. Lower actor_cpus, embedding_gpus or max_actors, or add nodes."
                )


def _relay(warnings: Pending) -> bool:
    """Returns whether the actor was alive to answer."""
    try:
        lines = ray.get(warnings)
    except RayError:
        return False
    for level, line in lines:
        logs.log.log(level, "%s", line)
    return True


def translated(error: RayError) -> Exception:
    """Our own errors pass through as they were raised, since trying again cannot mend them."""
    cause: BaseException = error
    while isinstance(cause, RayTaskError):
        cause = cause.cause
    if isinstance(cause, CrosscurrentError):
        return cause
    if isinstance(cause, RayActorError):
        return ActorFailure("an actor died")
    return ActorFailure(f"{type(cause).__name__}: {str(cause).strip().partition(chr(10))[0]}")
