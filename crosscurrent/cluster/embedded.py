"""A private Ray on this machine, which listens on loopback alone and contacts nothing."""

import logging
import os
import secrets
import sys
import tempfile
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from crosscurrent.errors import CrosscurrentError

log = logging.getLogger(__name__)

_STARTS = 4  # Ray gives each 30 s, which a busy machine can miss
_OBJECT_STORE_BYTES = 512 * 2**20
# Ray's socket paths lie under its temporary directory, and a socket's path holds about a hundred bytes.
_LONGEST_TEMPORARY_PATH = 20
# Spare workers, and the reports that nobody reads on one machine, would be most of an idle job's cost.
_QUIET = {
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_event_stats": "0",
    "RAY_enable_pipe_based_agent_to_parent_health_check": "1",
    "RAY_raylet_check_gc_period_milliseconds": "1000",
    "RAY_memory_monitor_refresh_ms": "1000",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_raylet_report_resources_period_milliseconds": "1000",
}


def loopback_environment(home: Path) -> dict[str, str]:
    """What Ray must find in its environment before it is imported. These rest on its internals."""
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


_TOKEN = secrets.token_hex(32)


@contextmanager
def embedded_ray() -> Iterator[None]:
    parent = tempfile.gettempdir() if len(tempfile.gettempdir()) <= _LONGEST_TEMPORARY_PATH else "/tmp"
    real_home = os.environ.get("HOME", os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises when there is none)
    with tempfile.TemporaryDirectory(prefix="cc", dir=parent, ignore_cleanup_errors=True) as home:
        variables = loopback_environment(Path(home))
        private_home = {"HOME": variables.pop("HOME"), "CROSSCURRENT_USER_HOME": real_home}
        with _environment(variables | _QUIET):
            _require_loopback()
            import ray

            from crosscurrent.cluster.lean_node import lean_node

            try:
                with _environment(private_home), lean_node():
                    _start(home)
                yield
            finally:
                ray.shutdown()


def _start(folder: str) -> None:
    import ray

    for attempt in range(1, _STARTS + 1):
        try:
            ray.init(
                address="local",
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                _temp_dir=folder,
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
            return
        except Exception as error:  # Ray's timeout is a bare Exception
            _stop_half_started(error)
            cause = str(error).strip().partition("\n")[0]
            if not _is_timeout(error):
                raise CrosscurrentError(f"Ray could not start: {cause}") from error
            log.debug("Ray did not start: %s", cause)
            if attempt < _STARTS:
                log.warning("Ray is slow to start. Trying again.")
    raise CrosscurrentError(f"Ray did not start in time, in {_STARTS} tries. Try again when this machine is less busy.")


def _is_timeout(error: Exception) -> bool:
    return isinstance(error, TimeoutError | ConnectionError) or "timed out" in str(error).lower()


def _stop_half_started(error: Exception) -> None:
    """Ray keeps no hold of a node whose constructor raised, so `shutdown` alone would leave its processes running."""
    import ray
    from ray._private.node import Node

    for frame, _ in traceback.walk_tb(error.__traceback__):
        if isinstance(node := frame.f_locals.get("self"), Node):
            node.kill_all_processes(check_alive=False, wait=True)
            break
    ray.shutdown()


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
