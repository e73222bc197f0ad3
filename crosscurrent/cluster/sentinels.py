"""Gathers the watchdog's reports, from a small actor on each other node that the job uses."""

import time
from collections.abc import Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from crosscurrent.cluster.watchdog import Node, Report, Watchdog, inspect_node

_POLL_SECONDS = 2


class SentinelActor:
    """Does nothing else, so it answers at once however busy the job is."""

    def inspect(self, pids: Collection[int], peers: Mapping[str, tuple[str, int]]) -> Report:
        return inspect_node(pids, peers)


def living_nodes() -> dict[str, Node]:
    return {
        node["NodeID"]: Node(
            f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})",
            node["Resources"].get("CPU", 0),
            (node["NodeManagerAddress"], node["ObjectManagerPort"]),
        )
        for node in ray.nodes()
        if node["Alive"]
    }


class Sentinels:
    def __init__(self, watchdog: Watchdog) -> None:
        self._watchdog = watchdog
        self._actors: dict[str, Any] = {}
        self._asked: dict[str, Future[Report]] = {}
        self._at_home = ThreadPoolExecutor(1, "sentinel")
        self._polled = time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._polled >= _POLL_SECONDS

    def poll(self, nodes: Mapping[str, Node], pids: Mapping[str, Collection[int]]) -> None:
        """Pass on the reports that have come, and ask for the next. `pids` has a key for each node in use."""
        watchdog, now = self._watchdog, time.monotonic()
        watchdog.advance(now - self._polled)
        self._polled = now
        for node, report in list(self._asked.items()):
            if report.done():
                del self._asked[node]
                if not report.exception():
                    watchdog.hear(node, report.result())
                elif node in self._actors:
                    ray.kill(self._actors.pop(node))
        watched = nodes.keys() & {watchdog.home, *pids, *watchdog.avoided}
        for node in watchdog.known() - watched:
            watchdog.forget(node)
        for node in self._actors.keys() - watched:
            ray.kill(self._actors.pop(node))
            self._asked.pop(node, None)
        watchdog.judge(nodes)
        for node in watched - self._asked.keys():
            peers = {peer: nodes[peer].address for peer in watched - {node}}
            self._asked[node] = self._ask(node, pids.get(node, ()), peers)

    def close(self) -> None:
        while self._actors:
            ray.kill(self._actors.popitem()[1])
        self._at_home.shutdown(wait=False)

    def _ask(self, node: str, pids: Collection[int], peers: Mapping[str, tuple[str, int]]) -> Future[Report]:
        if node == self._watchdog.home:
            return self._at_home.submit(inspect_node, pids, peers)
        if node not in self._actors:
            there = NodeAffinitySchedulingStrategy(node, soft=False)
            options = {"num_cpus": 0, "scheduling_strategy": there, "enable_task_events": False}
            self._actors[node] = ray.remote(SentinelActor).options(**options).remote()
        return self._actors[node].inspect.remote(pids, peers).future()
