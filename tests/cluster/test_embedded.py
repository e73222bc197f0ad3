import subprocess
import sys

import pytest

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
