"""Which node each actor runs on, and what to say when the cluster has no room for it."""

import random
from collections.abc import Iterable, Mapping
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from crosscurrent.config import Job
from crosscurrent.pipeline.runtime import Role

Reservation = Mapping[str, float]  # by Ray's name for the resource


class Placement:
    def __init__(self, job: Job, local_output: bool) -> None:
        self.job = job
        reads_disk = any(each.files or (local_output and not each.kafka) for each in job.sources.values())
        # What touches the driver's own disk must run on its node.
        self._pinned = {"ingest": reads_disk, "evaluator": local_output}
        self._first_seat = random.randrange(2**16)  # so that jobs do not all begin on one node

    def reservation(self, role: Role) -> Reservation:
        """A pinned actor reserves nothing, since a head node often offers no CPUs."""
        if role == "embedding":
            return {"GPU": self.job.embedding_gpus} if self.job.embedding_gpus else {}
        reserves = role in ("ingest", "source") and self.job.actor_cpus and not self._pinned.get(role)
        return {"CPU": self.job.actor_cpus} if reserves else {}

    def strategy(self, role: Role, index: int) -> Any:
        if self._pinned.get(role):
            return NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        # Ray restarts evaluators itself, so they must be free to move.
        if self.reservation(role) or role == "evaluator":
            return "SPREAD"
        # Ray puts an actor that reserves nothing on a random node, unless it is tied to one. Ingest and source actors
        # of one index get the same node, so that their batches stay off the network.
        order = seats({node["NodeID"]: node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]})
        seat = self._first_seat + (-1 if role in ("coordinator", "story") else index)
        return NodeAffinitySchedulingStrategy(order[seat % len(order)], soft=False)


def seats(cpus: Mapping[str, float]) -> list[str]:
    """Each node once for each of its CPUs, interleaved, so that any stretch of the list is spread evenly."""
    places = sorted(((seat + 0.5) / count, node) for node, count in cpus.items() for seat in range(round(count)))
    return [node for _, node in places] or sorted(cpus)


def shortage(reservations: Iterable[Reservation]) -> str:
    reservations = list(reservations)
    total, free = ray.cluster_resources(), ray.available_resources()
    figures = []
    for resource in ("CPU", "GPU"):
        if asked := [each[resource] for each in reservations if resource in each]:
            figures.append(
                f"the job reserves {sum(asked):g} {resource}s ({len(asked)} actors at {asked[0]:g} each), "
                f"and the cluster has {total.get(resource, 0):g}, of which {free.get(resource, 0):g} are left"
            )
    return "; ".join(figures)
