"""Tells which nodes and actors have stopped working. Ray takes a minute over some of these, and never notices others.

No verdict rests on how long a call takes, so a slow round is never taken for a dead one.
"""

import socket
from collections import Counter
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import psutil

PATIENCE_SECONDS = 14
PROBATION_SECONDS = 60  # that a node must work before it is used again
_CONNECT_SECONDS = 2
_LONGEST_STEP_SECONDS = 5


class Node(NamedTuple):
    name: str  # for people
    cpus: float
    address: tuple[str, int]  # where other nodes fetch its objects


class Report(NamedTuple):
    """What one node sees."""

    activity: dict[int, tuple[float, ...]]  # by process id: counters that rise in any live worker, even an idle one
    unreachable: set[str]  # nodes


def inspect_node(pids: Collection[int], peers: Mapping[str, tuple[str, int]]) -> Report:
    """Look at these processes of this node, and try to connect to each peer."""
    activity = {}
    for pid in pids:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            activity[pid] = (*process.cpu_times()[:2], *process.num_ctx_switches())
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(_accepts, peers.values()))
    return Report(activity, {peer for peer, accepts in zip(peers, answers, strict=True) if not accepts})


def _accepts(address: tuple[str, int]) -> bool:
    try:
        socket.create_connection(address, _CONNECT_SECONDS).close()
    except OSError:
        return False
    return True


class Watchdog:
    """Judges the nodes' reports. `home`, the driver's node, is never the one that is given up."""

    def __init__(self, home: str) -> None:
        self.home = home
        self.avoided: dict[str, str] = {}  # why each of these nodes is not to be used
        self._clock = 0.0
        self._heard: dict[str, float] = {}
        self._troubled: dict[str, float] = {}  # when each avoided node last failed
        self._broken: dict[tuple[str, str], float] = {}  # since when the first has not reached the second
        self._activity: dict[str, dict[int, tuple[tuple[float, ...], float]]] = {}  # and since when it has been that

    def advance(self, seconds: float) -> None:
        """Let time pass. Time in which the driver itself did not look counts against nobody."""
        self._clock += min(seconds, _LONGEST_STEP_SECONDS)

    def hear(self, node: str, report: Report) -> None:
        self._heard[node], before = self._clock, self._activity.get(node, {})
        self._activity[node] = {
            pid: before[pid] if pid in before and before[pid][0] == counters else (counters, self._clock)
            for pid, counters in report.activity.items()
        }
        own = {(node, peer): self._broken.get((node, peer), self._clock) for peer in report.unreachable}
        self._broken = {link: since for link, since in self._broken.items() if link[0] != node} | own

    def known(self) -> set[str]:
        return {*self._heard, *self.avoided, *(node for link in self._broken for node in link)}

    def forget(self, node: str) -> None:
        """Expect no more reports from a node."""
        for known in (self._heard, self._activity, self._troubled, self.avoided):
            known.pop(node, None)
        self._broken = {link: since for link, since in self._broken.items() if node not in link}

    def is_frozen(self, node: str, pid: int) -> bool:
        seen = self._activity.get(node, {}).get(pid)
        return seen is not None and self._heard[node] - seen[1] >= PATIENCE_SECONDS

    def judge(self, nodes: Mapping[str, Node]) -> None:
        """Bring `avoided` up to date. Of nodes that cannot reach each other, it gives up as few as it can."""
        for node, heard in self._heard.items():
            if node != self.home and self._clock - heard >= PATIENCE_SECONDS:
                self._avoid(node, f"the node {nodes[node].name} does not answer")
        while True:
            links = {link: since for link, since in self._broken.items() if not self.avoided.keys() & link}
            if not (lasting := [link for link, since in links.items() if self._clock - since >= PATIENCE_SECONDS]):
                break
            blame = Counter(node for link in links for node in link)
            suspects = {node for link in lasting for node in link} - {self.home}
            worst = max(suspects, key=lambda node: (blame[node], -nodes[node].cpus, node))
            other = min(node for link in lasting if worst in link for node in link if node != worst)
            self._avoid(worst, f"the node {nodes[worst].name} is cut off from {nodes[other].name}")
        for link in self._broken:
            self._troubled |= dict.fromkeys(self.avoided.keys() & link, self._clock)
        for node in [node for node, last in self._troubled.items() if self._clock - last >= PROBATION_SECONDS]:
            del self.avoided[node], self._troubled[node]

    def _avoid(self, node: str, reason: str) -> None:
        self.avoided.setdefault(node, reason)
        self._troubled[node] = self._clock
