"""Which Ray a job runs on."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from crosscurrent.cluster.embedded import embedded_ray
from crosscurrent.errors import UserError


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """The Ray that this program has joined already, else the one named, else an embedded one."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    # Ray's Jobs API sets this variable for the jobs that it starts.
    address = address or os.environ.get("RAY_ADDRESS")
    handler = signal.getsignal(signal.SIGTERM)
    with embedded_ray() if address in (None, "", "local") else _joined(address):
        # Ray puts in its own, which would exit without a commit.
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
        yield


@contextmanager
def _joined(address: str | None) -> Iterator[None]:
    import ray

    try:
        ray.init(address=address, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise UserError(f"cannot join the Ray cluster at {address}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()
