import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from crosscurrent.store.commits import Store
from harness.jobs import command_line, planted, write_jsonl
from harness.processes import descendants
from harness.streams import eventually, job_file

# In a process of its own, since the tests' Ray may be running in this one.
SLOW_STARTS = """
import logging, sys, psutil
from crosscurrent.cluster import embedded
from crosscurrent.errors import CrosscurrentError

logging.basicConfig(stream=sys.stdout, format="%(message)s")
failures, confine, abandoned = int(sys.argv[1]), embedded._require_loopback, []

def confine_and_slow_down():
    confine()
    from ray._private.node import Node
    start = Node.start_ray_processes

    def start_or_time_out(node):
        if len(abandoned) == failures:
            return start(node)
        abandoned.append(psutil.Process().children())
        raise Exception("The current node timed out during startup.")

    Node.start_ray_processes = start_or_time_out

embedded._require_loopback, embedded._STARTS = confine_and_slow_down, int(sys.argv[2])
try:
    with embedded.embedded_ray():
        import ray
        print("answer", ray.get(ray.remote(lambda: 42).remote()))
except CrosscurrentError as error:
    print(error)
print("started", bool(abandoned[0]), "left", sum(process.is_running() for process in abandoned[0]))
"""


@pytest.mark.slow
@pytest.mark.parametrize(("starts", "lines"), [(4, ["Trying again", "answer 42"]), (1, ["did not start in time"])])
def test_a_slow_start_is_tried_again_and_leaves_no_process(starts, lines):
    done = subprocess.run([sys.executable, "-c", SLOW_STARTS, "1", str(starts)], capture_output=True, text=True)
    assert all(line in done.stdout for line in [*lines, "started True left 0"]), done.stdout + done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.slow
def test_it_listens_on_loopback_alone_and_commits_when_systemd_stops_every_process(tmp_path):
    sources = {"wire": {"files": [write_jsonl(tmp_path / "wire.jsonl", planted("wire", 50))]}}
    path, store = job_file(tmp_path, sources=sources, commit_seconds=0), Store(tmp_path / "run")
    with subprocess.Popen(command_line("run", path), stderr=subprocess.PIPE, text=True) as driver:
        try:
            eventually(lambda: store.latest().progress.documents)
            family, addresses, homes = descendants(driver.pid), set(), {}
            for process in family:
                with suppress(psutil.Error):
                    addresses |= {
                        end.ip for each in process.net_connections() for end in (each.laddr, each.raddr) if end
                    }
                    homes[" ".join(process.cmdline())] = process.environ().get("HOME")
            # The process that would ask the cloud's metadata service looks for this file first.
            (home,) = [home for line, home in homes.items() if "dashboard/dashboard.py" in line]
            assert (Path(home) / "ray_bootstrap_config.yaml").read_text() == "{}"
            for process in [*family, driver]:
                with suppress(psutil.Error):
                    process.terminate()
            log = driver.communicate()[1]
        finally:
            driver.kill()
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    progress = store.latest().progress
    assert (driver.returncode, progress.state, progress.restarts) == (0, "stopped", 0), log
    assert not [process for process in psutil.wait_procs(family, timeout=120)[1] if process.status() != "zombie"]


@pytest.mark.usefixtures("ray_session")
def test_workers_have_the_users_own_home():
    import ray

    assert ray.get(ray.remote(num_cpus=0)(lambda: os.environ["HOME"]).remote()) == str(Path.home())
