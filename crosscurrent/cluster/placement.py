"""Which node each actor should run on, and whether moving them is worth a restart."""

import math
import random
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from crosscurrent.config import Job
from crosscurrent.pipeline.runtime import Role

Reservation = Mapping[str, float]  # by Ray's name for the resource
ActorKey = tuple[Role, int]


class Placement:
    """Chooses the node on which each actor runs.

    `home` is the driver's node. In the methods, `cpus` gives the CPUs of each node that may be used.
    """

    def __init__(self, job: Job, local_output: bool, home: str) -> None:
        self.job, self.home = job, home
        reads_disk = any(each.files or (local_output and not each.kafka) for each in job.sources.values())
        # What touches the driver's own disk must run on its node.
        self._pinned = {"ingest": reads_disk, "evaluator": local_output}
        self._first_seat = random.randrange(2**16)  # so that jobs do not all begin on one node

    def reservation(self, role: Role) -> Reservation:
        """Return what such an actor reserves. A pinned one reserves nothing, since a head often offers no CPUs."""
        if role == "embedding":
            return {"GPU": self.job.embedding_gpus} if self.job.embedding_gpus else {}
        reserves = role in ("ingest", "source") and self.job.actor_cpus and not self._pinned.get(role)
        return {"CPU": self.job.actor_cpus} if reserves else {}

    def node(self, role: Role, index: int, cpus: Mapping[str, float]) -> str | None:
        """Return the node for an actor, or None where Ray is to choose, by what the actor reserves."""
        if self._pinned.get(role):
            return self.home
        if self.reservation(role):
            return None
        # Ingest and source actors of one index get the same node, so that their batches stay off the network.
        order = seats(cpus)
        seat = self._first_seat + (-1 if role in ("coordinator", "story") else index)
        return order[seat % len(order)]

    def misplaced(
        self, actors: Mapping[ActorKey, str], cpus: Mapping[str, float], newcomers: Collection[str]
    ) -> list[ActorKey]:
        """Return the actors to move from the nodes that they are on: none, unless that spreads the work better."""
        planned = {key: node for key in actors if (node := self.node(*key, cpus))}
        is_better = _loads(planned.values(), cpus) < _loads((actors[key] for key in planned), cpus)
        moving = [key for key, node in planned.items() if is_better and node != actors[key]]
        reserving = [key for key in actors if "CPU" in self.reservation(key[0])]
        is_crowded = len({actors[key] for key in reserving}) < len(reserving)
        has_room = any(cpus[node] >= self.job.actor_cpus and node not in actors.values() for node in newcomers)
        return moving + reserving * (is_crowded and has_room)


def seats(cpus: Mapping[str, float]) -> list[str]:
    """Return each node once for each of its CPUs, interleaved, so that any stretch of the list is spread evenly."""
    places = sorted(((seat + 0.5) / count, node) for node, count in cpus.items() for seat in range(round(count)))
    return [node for _, node in places] or sorted(cpus)


def _loads(nodes: Iterable[str], cpus: Mapping[str, float]) -> list[float]:
    """Return the actors for each CPU of the nodes that have any, the busiest first."""
    loads = (count / cpus[node] if cpus.get(node) else math.inf for node, count in Counter(nodes).items())
    return sorted(loads, reverse=True)


def shortage(reservations: Iterable[Reservation], total: Reservation, free: Reservation) -> str:
    """Say what the job reserves, beside what the cluster has."""
    reservations, figures = list(reservations), []
    for resource in ("CPU", "GPU"):
        if asked := [each[resource] for each in reservations if resource in each]:
            figures.append(
                f"the job reserves {sum(asked):g} {resource}s ({len(asked)} actors at {asked[0]:g} each), "
                f"and the cluster has {total.get(resource, 0):g}, of which {free.get(resource, 0):g} are left"
            )
    return "; ".join(figures)
