"""Starting a Ray node without the helpers that only a cluster needs. This rests on Ray's internals."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ray._private.node import Node

_raylet = import_module("ray._raylet")  # its stubs lack these names
_AGENTS_PORTS = (
    _raylet.METRICS_AGENT_PORT_NAME,
    _raylet.METRICS_EXPORT_PORT_NAME,
    _raylet.DASHBOARD_AGENT_LISTEN_PORT_NAME,
    _raylet.RUNTIME_ENV_AGENT_PORT_NAME,
)
_NOT_IN_USE = -1
# A raylet insists on two agents, and ends when they do. These wait for it to close their standard input.
_IDLE_AGENT = ["/bin/sh", "-c", "read line"]


class _LeanNode(Node):
    """It has no autoscaler, log monitor, API server or agents. Each would be a Python process of its own."""

    def __init__(self, ray_params: Any, **options: Any) -> None:
        worker = str(Path(__file__).with_name("worker.py"))
        ray_params.update(no_monitor=True, include_log_monitor=False, worker_path=worker)
        super().__init__(ray_params, **options)

    def start_api_server(self, **options: Any) -> None:
        pass

    def start_raylet(self, *arguments: Any, **options: Any) -> None:
        for name in _AGENTS_PORTS:
            _raylet.persist_port(self._session_dir, self._node_id, name, _NOT_IN_USE)
        with patch("ray._private.services._build_python_executable_command_memory_profileable", lambda *_: _IDLE_AGENT):
            super().start_raylet(*arguments, **options)


@contextmanager
def lean_node() -> Iterator[None]:
    """Put this around `ray.init`, which has no options for any of it."""
    with patch("ray._private.node.Node", _LeanNode):
        yield
