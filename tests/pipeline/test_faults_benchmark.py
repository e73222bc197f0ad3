import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_one_fault_of_each_kind_loses_and_doubles_nothing():
    benchmark = [sys.executable, "-m", "benchmarks.faults", "--faults", "7", "--mock"]
    done = subprocess.run(benchmark, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    assert "| 7 | 4214 | 0 | 0 |" in done.stdout, done.stderr
