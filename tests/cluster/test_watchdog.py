"""Who is given up, and where actors go. None of it needs Ray."""

import os
import signal
import socket
import subprocess
import sys
import time

import pytest

from crosscurrent.cluster.placement import Placement
from crosscurrent.cluster.watchdog import PROBATION_SECONDS, Node, Report, Watchdog, inspect_node
from harness.jobs import job_for

NODES = {name: Node(name, cpus, (name, 0)) for name, cpus in {"head": 0, "a": 2, "b": 2, "c": 4}.items()}


def watch(watchdog, seconds, cuts=(), silent=(), frozen=()):
    """Every node reports every two seconds, on one process. Returns the nodes that are then avoided."""
    for _ in range(seconds // 2):
        watchdog.advance(2)
        for node in NODES.keys() - set(silent):
            unreachable = {other for cut in cuts if node in cut for other in cut} - {node}
            watchdog.hear(node, Report({1: (0 if node in frozen else time.perf_counter_ns(),)}, unreachable))
        watchdog.judge(NODES)
    return set(watchdog.avoided)


@pytest.fixture
def watchdog():
    watchdog = Watchdog("head")
    assert not watch(watchdog, 600)
    return watchdog


@pytest.mark.parametrize(
    ("fault", "avoided"),
    [
        ({"cuts": [("a", "c")]}, {"a"}),  # the smaller
        ({"cuts": [("a", "c"), ("b", "c")]}, {"c"}),  # one is enough
        ({"cuts": [("head", "c")]}, {"c"}),
        ({"cuts": [("head", "a"), ("head", "b"), ("head", "c")]}, {"a", "b", "c"}),
        ({"cuts": [("c", other) for other in NODES], "silent": ["c"]}, {"c"}),
        ({"silent": ["b"]}, {"b"}),
    ],
)
def test_a_fault_is_noticed_in_time_and_a_node_comes_back_once_it_works(watchdog, fault, avoided):
    assert not watch(watchdog, 10, **fault)
    assert watch(watchdog, 8, **fault) == avoided
    assert all(f"the node {node} " in reason for node, reason in watchdog.avoided.items())
    assert watch(watchdog, 600, **fault) == avoided
    assert watch(watchdog, PROBATION_SECONDS - 10) == avoided
    assert not watch(watchdog, 12)


def test_short_cuts_and_a_driver_that_was_paused_count_against_nobody(watchdog):
    for _ in range(5):
        assert not watch(watchdog, 10, cuts=[("a", "b")]) | watch(watchdog, 2)
    watchdog.advance(3600)
    watchdog.judge(NODES)
    assert not watchdog.avoided


def test_only_a_process_that_does_nothing_at_all_is_frozen(watchdog):
    assert not watch(watchdog, 22, frozen=["a"])
    assert [node for node in NODES if watchdog.is_frozen(node, 1)] == ["a"]


def test_a_node_sees_a_stopped_process_and_a_closed_port():
    with (
        subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy,
        socket.create_server(("127.0.0.1", 0)) as listening,
        socket.socket() as closed,
    ):
        closed.bind(("127.0.0.1", 0))
        try:
            busy.send_signal(signal.SIGSTOP)
            os.waitpid(busy.pid, os.WUNTRACED)
            time.sleep(0.2)
            peers = {"up": listening.getsockname(), "down": closed.getsockname()}
            first, second = (inspect_node([busy.pid, os.getpid()], peers) for _ in range(2))
        finally:
            busy.kill()
    assert first.unreachable == {"down"}
    assert [pid for pid in first.activity if first.activity[pid] == second.activity[pid]] == [busy.pid]


def placement(**settings):
    sources = {"wire": {"kafka": {"servers": "127.0.0.1:1", "topics": ["wire"]}, "shards": 2}}
    return Placement(job_for("run", sources, **settings), local_output=True, home="head")


PAIRS = [(role, index) for role in ("ingest", "source") for index in range(2)]


def test_actors_move_to_each_node_that_helps_and_then_stay():
    places, cpus = placement(), {"head": 0}
    actors = {key: places.node(*key, cpus) for key in [*PAIRS, ("coordinator", 0)]}
    for joining, used in (("a", 1), ("b", 2), ("c", 3), ("d", 3)):
        cpus[joining] = 2
        moving = places.misplaced(actors, cpus, [joining])
        actors |= {key: places.node(*key, cpus) for key in moving}
        assert (len(set(actors.values()) - {"head"}), bool(moving)) == (used, joining != "d")
        assert actors["ingest", 1] == actors["source", 1] != "head"
        assert not places.misplaced(actors, cpus, [])


def test_actors_that_reserve_move_only_to_a_newcomer_with_room():
    places, actors = placement(actor_cpus=1), dict.fromkeys(PAIRS, "a")
    assert places.misplaced(actors, {"a": 4, "b": 2}, ["b"]) == PAIRS
    assert not places.misplaced(actors, {"a": 4, "b": 2}, [])
    assert not places.misplaced(actors, {"a": 4, "b": 0}, ["b"])
