"""Starting a Ray node without the helpers that only a cluster needs. This rests on Ray's internals."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ray._private.node import Node


class _LeanNode(Node):
    """It has no autoscaler, log monitor or API server. Each would be a Python process of its own."""

    def __init__(self, ray_params: Any, **options: Any) -> None:
        worker = str(Path(__file__).with_name("worker.py"))
        ray_params.update(no_monitor=True, include_log_monitor=False, worker_path=worker)
        super().__init__(ray_params, **options)

    def start_api_server(self, **options: Any) -> None:
        pass


@contextmanager
def lean_node() -> Iterator[None]:
    """Put this around `ray.init`, which has no options for any of it."""
    # Ray runs its smallest agent where it finds the dashboard's libraries missing.
    missing = patch("ray._private.utils.get_dashboard_dependency_error", lambda: ImportError("not wanted"))
    with patch("ray._private.node.Node", _LeanNode), missing:
        yield
