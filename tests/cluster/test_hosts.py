import os
import subprocess
import sys

import pytest

from harness.servers import program
from tests.cluster.hosts import ISOLATED, PROJECT


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_a_job_heals_across_hosts(tmp_path):
    for name in ("unshare", "nsenter", "ip", "nstat", "nft", "weed", "kafka-run-class"):
        program(name)
    trial = "ip link add switch type bridge && ip link add v0 type veth peer v1 && nft add table bridge faults"
    if os.geteuid() or subprocess.run([*ISOLATED, "sh", "-c", trial], check=False).returncode:
        pytest.skip("making hosts needs root, and a kernel with namespaces and bridges")
    line = [sys.executable, "-m", "pytest", "-xsq", f"--basetemp={tmp_path}", "tests/cluster/faults_on_hosts.py"]
    variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    # A shell is the first process, since it reaps what others leave.
    isolated = [*ISOLATED, "sh", "-c", '"$@"; exit', "sh", *line]
    assert subprocess.run(isolated, cwd=PROJECT, env=variables, check=False).returncode == 0
