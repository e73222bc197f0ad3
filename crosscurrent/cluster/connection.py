"""Which Ray a job runs on."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from crosscurrent.cluster.embedded import embedded_ray, restore_sigterm
from crosscurrent.errors import UserError

_CONNECT_SECONDS = 5
_GCS_PORT = 6379
_NOT_A_NODE = "a job's driver must run on one of the cluster's nodes. From anywhere else, submit the job."


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Use the Ray that this program has joined already, else the one named, else an embedded one."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        if sys.modules["ray"].util.client.ray.is_connected():
            raise UserError(f"this program is connected through Ray Client, but {_NOT_A_NODE}")
        yield
        return
    with _joined(named) if (named := cluster_address(address)) else embedded_ray():
        yield


def cluster_address(address: str | None) -> str | None:
    """Return the address to join, or None for an embedded Ray. Ray's Jobs API sets the variable for its jobs."""
    address = address or os.environ.get("RAY_ADDRESS")
    return None if address == "local" else address


def require_listening(url: str, default_port: int) -> None:
    """Raise `UserError` if nothing listens at `url`. Ray's own clients would go on trying for minutes."""
    try:
        parts = urlsplit(url)
        socket.create_connection((parts.hostname or "?", parts.port or default_port), _CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UserError(f"cannot reach a Ray cluster at {url.removeprefix('//')}: {reason}") from error


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if "://" in address:
        raise UserError(f'address takes host:port or "auto", since {_NOT_A_NODE}')
    if address != "auto":
        require_listening(f"//{address}", _GCS_PORT)
    import ray

    handler = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise UserError(f"cannot join the Ray cluster at {address}: {error}") from error
    restore_sigterm(handler)
    try:
        yield
    finally:
        ray.shutdown()
