"""A real Ray cluster on this machine's loopback. A process of its own holds it, apart from the tests' embedded Ray."""

import os
import secrets
import subprocess
import sys
from pathlib import Path

import requests

from crosscurrent.cluster.embedded import loopback_environment
from harness.jobs import command
from harness.ports import free_ports

WORKER_CPUS = 2
# As patient as Ray's own on a busy machine, but a closed port is noticed in seconds.
_HEALTH_CHECKS = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000, "health_check_timeout_ms": 30_000}


class Cluster:
    """A head that offers no CPUs, as is usual, and workers that can be added and killed."""

    def __init__(self, home: Path, variables):
        self.home = home
        dashboard_port, agent_port = free_ports(2)
        self.address = f"http://127.0.0.1:{dashboard_port}"
        own = {"RAY_TMPDIR": str(home), "RAY_AUTH_TOKEN": secrets.token_hex(32), "XDG_CACHE_HOME": str(home / "cache")}
        self.environment = os.environ | loopback_environment(home) | own | variables
        self._holder = subprocess.Popen(
            [sys.executable, "-m", __name__, str(dashboard_port), str(agent_port)],
            env=self.environment,
            cwd=Path(__file__).parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.gcs_address, self.head = self._reply().split()
        self.workers = []

    def add_worker(self):
        print("add", file=self._holder.stdin, flush=True)
        self.workers.append(self._reply())

    def kill_worker(self, node):
        print("kill", node, file=self._holder.stdin, flush=True)
        self.workers.remove(self._reply())

    def close(self):
        self._holder.communicate(timeout=120)

    def command(self, *arguments, variables=None, **options):
        return command(*arguments, "--address", self.address, env=self.environment | (variables or {}), **options)

    def submit(self, *arguments, **options):
        """Returns the job's id."""
        done = self.command("submit", *arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def python(self, program, *arguments, **options):
        line = [sys.executable, "-c", program, *map(str, arguments)]
        done = subprocess.run(line, env=self.environment, capture_output=True, text=True, check=False, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, path):
        headers = {"Authorization": f"Bearer {self.environment['RAY_AUTH_TOKEN']}"}
        reply = requests.get(self.address + path, headers=headers, timeout=120)
        reply.raise_for_status()
        return reply.json()

    def nodes_of(self, actor_class):
        """Where the living actors of a class are."""
        actors = self.get("/api/v0/actors?limit=1000")["data"]["result"]["result"]
        return [each["node_id"] for each in actors if each["class_name"] == actor_class and each["state"] == "ALIVE"]

    def _reply(self):
        line = next((line for line in self._holder.stdout if line.startswith("done ")), None)
        assert line, "the cluster has died"
        return line.removeprefix("done ").strip()


def _hold(dashboard_port, agent_port):
    from ray import cluster_utils

    cluster, workers = cluster_utils.Cluster(), {}
    try:
        ports = {"dashboard_port": dashboard_port, "dashboard_agent_listen_port": agent_port}
        head = cluster.add_node(
            num_cpus=0, include_dashboard=True, dashboard_host="127.0.0.1", _system_config=_HEALTH_CHECKS, **ports
        )
        print("done", cluster.address, head.node_id, flush=True)
        for line in sys.stdin:
            match line.split():
                case ["add"]:
                    node = cluster.add_node(num_cpus=WORKER_CPUS)
                    workers[node_id := node.node_id] = node
                case ["kill", node_id]:
                    cluster.remove_node(workers.pop(node_id), allow_graceful=False)
            print("done", node_id, flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    _hold(*map(int, sys.argv[1:]))
