"""A job's Ray actors: starts each on its node, watches them, and ends those that stop working or should move."""

import os
from collections import defaultdict
from concurrent.futures import FIRST_COMPLETED, FIRST_EXCEPTION, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import GetTimeoutError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from crosscurrent.cluster.placement import ActorKey, Placement, shortage
from crosscurrent.cluster.sentinels import Sentinels, living_nodes
from crosscurrent.cluster.watchdog import Watchdog
from crosscurrent.config import Job
from crosscurrent.errors import UserError
from crosscurrent.logs import log
from crosscurrent.pipeline.runtime import Pending, Role

_WATCH_SECONDS = 1  # between two looks at the fleet, during a wait


class ActorFailure(Exception):
    """An actor died or raised. Whatever was not committed must be done again."""


class Unresponsive(ActorFailure):
    """An actor froze, or its node was cut off. No record is to blame."""


@dataclass
class _Actor:
    handle: Any
    planned: str | None  # its node, unless Ray chooses
    whereabouts: Future[tuple[str, int]]  # its node and process id, once it has started

    @property
    def place(self) -> tuple[str | None, int | None]:
        has_started = self.whereabouts.done() and not self.whereabouts.exception()
        return self.whereabouts.result() if has_started else (self.planned, None)


class Fleet:
    """Evaluators work beside the rounds, so the loss of one does not disturb the others."""

    def __init__(self, job: Job, local_output: bool) -> None:
        home = ray.get_runtime_context().get_node_id()
        self._job, self._placement = job, Placement(job, local_output, home)
        self._watchdog = Watchdog(home)
        self._sentinels = Sentinels(self._watchdog)
        self._actors: dict[ActorKey, _Actor] = {}
        self.nodes = living_nodes()
        self._placed_among = set(self.nodes)

    @property
    def cpus(self) -> dict[str, float]:
        """The CPUs of each node that may be used."""
        return {id_: node.cpus for id_, node in self.nodes.items() if id_ not in self._watchdog.avoided}

    def in_rounds(self) -> dict[ActorKey, Any]:
        """Return the handles of all but the evaluators."""
        return {key: actor.handle for key, actor in self._actors.items() if key[0] != "evaluator"}

    def places(self) -> dict[str, str]:
        """Return the name of each actor's node. Any thread may ask."""
        nodes = self.nodes
        found = {f"{role} {index}": actor.place[0] for (role, index), actor in sorted(self._actors.copy().items())}
        return {actor: nodes[node].name for actor, node in found.items() if node in nodes}

    def actor(self, key: ActorKey, actor_class: Any) -> Any:
        """Return an actor's handle, starting it if there is none."""
        if key not in self._actors:
            self.nodes = living_nodes()
            self._placed_among = set(self.cpus)
            # Ray's record of every call would grow by 0.1 MB a round.
            handle = actor_class.options(**self.options(*key), enable_task_events=False).remote()
            whereabouts = handle.__ray_call__.remote(_whereabouts).future()
            self._actors[key] = _Actor(handle, self._placement.node(*key, self.cpus), whereabouts)
        return self._actors[key].handle

    def options(self, role: Role, index: int) -> dict[str, Any]:
        """Return Ray's options that put an actor or a task in its place."""
        reservation, node = self._placement.reservation(role), self._placement.node(role, index, self.cpus)
        options: dict[str, Any] = {"num_cpus": reservation.get("CPU", 0), "num_gpus": reservation.get("GPU", 0)}
        if node:
            return options | {"scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=False)}
        if avoided := self._watchdog.avoided:
            options["label_selector"] = {"ray.io/node-id": f"!in({','.join(avoided)})"}
        return options | {"scheduling_strategy": "SPREAD"}

    def kill(self, *keys: ActorKey) -> None:
        for key in self._actors.keys() & keys:
            ray.kill(self._actors.pop(key).handle)

    def close(self) -> None:
        self.kill(*self._actors)
        self._sentinels.close()

    def get(self, pending: list[Pending]) -> list[Any]:
        """Do as `ray.get`, but raise `Unresponsive` where it would wait for ever."""
        with suppress(GetTimeoutError):
            return ray.get(pending, timeout=_WATCH_SECONDS)
        # Futures keep fetching, where each `ray.get` that times out would give up a transfer half done.
        futures = [each.future() for each in pending]
        while True:
            done, waiting = wait(futures, _WATCH_SECONDS, FIRST_EXCEPTION)
            if error := next(filter(None, (each.exception() for each in done)), None):
                raise error
            if not waiting:
                return [each.result() for each in futures]
            self.watch()

    def watch(self) -> None:
        """End the actors that have stopped working. Raises `Unresponsive` if the rounds need any of them."""
        if not self._sentinels.is_due:
            return
        self.nodes, avoided = living_nodes(), set(self._watchdog.avoided)
        places, pids = {key: actor.place for key, actor in self._actors.items()}, defaultdict[str, list[int]](list)
        for node, pid in places.values():
            if node:
                pids[node] += [pid] if pid else []
        self._sentinels.poll(self.nodes, pids)
        for node in (avoided - self._watchdog.avoided.keys()) & self.nodes.keys():
            log.info("The node %s works again.", self.nodes[node].name)
        faults = {key: fault for key, place in places.items() if (fault := self._fault(key, *place))}
        self.kill(*faults)
        if needed := [fault for key, fault in faults.items() if key[0] != "evaluator"]:
            # The others may be waiting for what it holds, and would never take another call.
            self.kill(*self.in_rounds())
            raise Unresponsive(needed[0])
        for fault in set(faults.values()):
            log.warning("%s.", fault)

    def misplaced(self) -> list[ActorKey]:
        """Return the actors that should move, now that a node has joined or works again."""
        places = {key: node for key in self.in_rounds() if (node := self._actors[key].place[0])}
        return self._placement.misplaced(places, self.cpus, self.cpus.keys() - self._placed_among)

    def await_places(self) -> None:
        """Wait for the actors that reserve something. The deadline starts again whenever one finds a place."""
        unplaced = {actor.whereabouts for actor in self._actors.values() if not actor.planned}
        while unplaced:
            placed, unplaced = wait(unplaced, self._job.placement_seconds, FIRST_COMPLETED)
            if not placed:
                reservations = (self._placement.reservation(role) for role, _ in self._actors)
                figures = shortage(reservations, ray.cluster_resources(), ray.available_resources())
                raise UserError(
                    f"after {self._job.placement_seconds:g} s, {len(unplaced)} of the actors have no place: "
                    f"{figures}. Lower actor_cpus, embedding_gpus or max_actors, or add nodes."
                )

    def _fault(self, key: ActorKey, node: str | None, pid: int | None) -> str | None:
        if node and pid and self._watchdog.is_frozen(node, pid):
            return f"the actor {key[0]} {key[1]} is frozen on the node {self.nodes[node].name}"
        return self._watchdog.avoided.get(node or "")


def _whereabouts(_: object) -> tuple[str, int]:
    return ray.get_runtime_context().get_node_id(), os.getpid()
