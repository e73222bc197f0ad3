"""A private Ray on this machine, which listens on loopback alone and contacts nothing."""

import logging
import os
import secrets
import signal
import site
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from crosscurrent.errors import CrosscurrentError

log = logging.getLogger(__name__)

_STARTS = 4  # Ray gives each 30 s, which a busy machine can miss
_OBJECT_STORE_BYTES = 512 * 2**20
# Ray's socket paths lie under its temporary directory, and a socket's path holds about a hundred bytes.
_LONGEST_TEMPORARY_PATH = 20
# Ray's own settings: no spare workers, and none of the reports that nobody reads on one machine.
_QUIET = {
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_event_stats": "0",
    "RAY_task_events_report_interval_ms": "0",
}
_TOKEN = secrets.token_hex(32)


def loopback_environment(home: Path) -> dict[str, str]:
    """Return what Ray must find in its environment before it is imported. These rest on its internals."""
    # Without this file in the home directory, Ray asks three cloud metadata services where it is running.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled://",
        # Otherwise it finds this machine's outside address and listens there. It works on Linux too.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_GRAFANA_HOST": "DISABLED",
        # Ray lowers its workers' priority, so anything else on a shared machine would starve the job.
        "RAY_worker_niceness": "0",
        # The waits that can be set are made long enough for a busy machine.
        "RAY_gcs_server_port_wait_time_s": "120",
        "RAY_worker_register_timeout_seconds": "300",
        # Ray reads its token once in a process, so a second start must use the same one.
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or _TOKEN,
    }


@contextmanager
def embedded_ray() -> Iterator[None]:
    """Start Ray and connect to it. On leaving, none of its processes or files is left."""
    parent = tempfile.gettempdir() if len(tempfile.gettempdir()) <= _LONGEST_TEMPORARY_PATH else "/tmp"
    real_home = os.path.expanduser("~")  # noqa: PTH111 (Path.home raises when there is none)
    with tempfile.TemporaryDirectory(prefix="cc", dir=parent, ignore_cleanup_errors=True) as home:
        variables = loopback_environment(Path(home))
        private_home = {"HOME": variables.pop("HOME"), "PYTHONUSERBASE": site.getuserbase()}
        with _environment(variables | _QUIET):
            _require_loopback()
            try:
                with _environment(private_home), _sigterm_blocked():
                    _start(home, real_home)
                yield
            finally:
                _stop(home)


def _start(folder: str, real_home: str) -> None:
    import ray

    for attempt in range(1, _STARTS + 1):
        try:
            ray.init(
                address="local",
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                runtime_env={"env_vars": {"HOME": real_home}},  # workers need the user's credentials and caches
                _temp_dir=folder,
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
            return
        except Exception as error:  # Ray's timeout is a bare Exception
            _stop(folder)
            cause = str(error).strip().partition("\n")[0]
            if not isinstance(error, TimeoutError | ConnectionError) and "timed out" not in str(error).lower():
                raise CrosscurrentError(f"Ray could not start: {cause}") from error
            log.debug("Ray did not start: %s", cause)
            if attempt < _STARTS:
                log.warning("Ray is slow to start. Trying again.")
    raise CrosscurrentError(f"Ray did not start in time, in {_STARTS} tries. Try again when this machine is less busy.")


def _stop(folder: str) -> None:
    """End Ray, also one that only half started, which `ray.shutdown` alone would leave running."""
    import ray

    # Ray would give each helper a second to heed a SIGTERM that it cannot receive.
    _kill_children(folder, sparing=("gcs_server", "raylet"))
    ray.shutdown()
    _kill_children(folder)


def _kill_children(folder: str, sparing: tuple[str, ...] = ()) -> None:
    """Kill the processes that we started with Ray's temporary folder among their arguments."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.name() not in sparing and any(folder in argument for argument in child.cmdline()):
                child.kill()
                child.wait(10)


@contextmanager
def _sigterm_blocked() -> Iterator[None]:
    """Block SIGTERM for good in the processes that are started meanwhile.

    systemd sends it to all of a service's processes at once, and Ray's must live until the driver has committed.
    """
    handler, mask = signal.getsignal(signal.SIGTERM), signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    try:
        yield
    finally:
        restore_sigterm(handler)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def restore_sigterm(handler: Any) -> None:
    """Undo `ray.init`'s own handler, which would exit without a commit."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)


def _require_loopback() -> None:
    constants = sys.modules.get("ray._private.ray_constants")
    if constants and constants.ENABLE_RAY_CLUSTER:
        raise CrosscurrentError(
            "Ray was imported before an embedded Ray could be confined to loopback. "
            "Connect with ray.init() first, or leave `import ray` until the job has started."
        )


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
