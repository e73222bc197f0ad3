"""A private Ray on this machine, which listens on loopback alone and contacts nothing."""

import logging
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from crosscurrent.errors import CrosscurrentError

_OBJECT_STORE_BYTES = 512 * 2**20
# Ray's socket paths lie under its temporary directory, and a socket's path holds about a hundred bytes.
_LONGEST_TEMPORARY_PATH = 20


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
        private_home = {"HOME": variables.pop("HOME")}
        with _environment(variables):
            _require_loopback()
            import ray

            try:
                with _environment(private_home):
                    ray.init(
                        address="local",
                        include_dashboard=False,
                        object_store_memory=_OBJECT_STORE_BYTES,
                        _temp_dir=home,
                        logging_level=logging.ERROR,
                        log_to_driver=False,
                        # Workers need the real one: it holds credentials, and the caches of kernels and models.
                        runtime_env={"env_vars": {"HOME": real_home}},
                    )
                yield
            finally:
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
