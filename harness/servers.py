"""Outside programs, started on loopback."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest

from harness.ports import free_ports

PATIENCE_SECONDS = 300
BUCKET = "runs"
ACCESS_KEY, SECRET_KEY = "dummy-access-key", "dummy-secret-key"


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH; `.ci/tools FOLDER` installs it in FOLDER/bin")


def patiently(condition, tolerating=()):
    """The first true result of `condition()`. It asks seldom, since asking a cluster is itself work."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(*tolerating):
            if result := condition():
                return result
        time.sleep(0.5)
    result = condition()
    assert result, "the condition never came true"
    return result


@contextmanager
def running(line, log, patience_seconds=60, **options):
    with log.open("w") as file, subprocess.Popen(line, stdout=file, stderr=subprocess.STDOUT, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(patience_seconds)
            process.kill()


@contextmanager
def seaweedfs(folder, host="127.0.0.1"):
    """An S3 server with one bucket. Yields the environment variables that lead a client to it, and nowhere else."""
    weed = program("weed")
    s3fs = pytest.importorskip("s3fs")
    names = [f"{service}.port{kind}" for service in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identity = {"name": "tests", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = ports | {
        "dir": ".",
        "ip": host,
        "ip.bind": host,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 32,
        "volume.minFreeSpace": "10MiB",
        "filer.localSocket": "filer.sock",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
        "s3.config": "s3.json",
    }
    line = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    variables = {
        "AWS_ENDPOINT_URL": f"http://{host}:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with running(line, folder / "log", patience_seconds=0, cwd=folder), pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        patiently(lambda: socket.create_connection((host, ports["s3.port"])).close() or True, [OSError])
        client = s3fs.S3FileSystem(skip_instance_cache=True)
        patiently(lambda: client.makedirs(BUCKET, exist_ok=True) or client.pipe_file(f"{BUCKET}/up", b"1"), [OSError])
        try:
            yield variables
        finally:
            s3fs.S3FileSystem.clear_instance_cache()
