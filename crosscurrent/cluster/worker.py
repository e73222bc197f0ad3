"""The script that an embedded Ray starts each worker with."""

import gc
import os
import runpy
import sys

if __name__ == "__main__":
    # Ray's own processes have a private home. Workers need the user's, with its credentials and caches.
    # A runtime environment could set it, but Ray would then start Python twice for each worker.
    os.environ["HOME"] = os.environ["CROSSCURRENT_USER_HOME"]
    sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]  # noqa: PTH120
    gc.set_threshold(50_000)  # the usual 700 has the collector walk the libraries many times as they load
    runpy.run_module("ray._private.workers.default_worker", run_name="__main__", alter_sys=True)
