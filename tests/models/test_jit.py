import os
import subprocess
import sys
from pathlib import Path

import pytest

import crosscurrent

FILES = {
    "constants": "import numpy as np\nBY_NAME = 1\nBY_MODULE = 10\nDEEP = np.array([100])\nUNUSED = 7\n",
    "shapes": "from typing import NamedTuple\nclass Pair(NamedTuple):\n    first: int\n    second: int\n",
    "callee": """
from crosscurrent.models.jit import kernel_part
from toy import constants
@kernel_part
def part():
    return constants.DEEP[0] + 1000
""",
    "main": """
from crosscurrent.models.jit import compiled
from toy import constants
from toy.callee import part
from toy.constants import BY_NAME
from toy.shapes import Pair
@compiled()
def total(pair: Pair):
    return BY_NAME + constants.BY_MODULE + later() + pair.first
@compiled()
def later():
    return part()
""",
}
# Each import of the package is as a new process's, but for the time that loading numba takes.
SCRIPT = """
import importlib, pathlib, sys
from crosscurrent.models import jit
for change in sys.argv[1:]:
    name, old, new = change.split("|")
    path = pathlib.Path(f"toy/{name}.py")
    path.write_text(path.read_text().replace(old, new))
    for module in [module for module in sys.modules if module.startswith("toy")]:
        del sys.modules[module]
    jit._source_hash.cache_clear()
    main = importlib.import_module("toy.main")
    print(main.total(main.Pair(first=0, second=50_000)), "cached" if main.total.stats.cache_hits else "compiled")
"""
CHANGES = {
    "main||": "1111 compiled",
    "constants|UNUSED = 7|UNUSED = 8": "1111 cached",
    "constants|BY_NAME = 1|BY_NAME = 2": "1112 compiled",
    "constants|BY_MODULE = 10|BY_MODULE = 20": "1122 compiled",
    "constants|[100]|[200]": "1222 compiled",
    "callee|1000|2000": "2222 compiled",
    "shapes|first: int\n    second|second: int\n    first": "2222 compiled",
}


@pytest.fixture
def package(tmp_path):
    (tmp_path / "toy").mkdir()
    for name, text in FILES.items():
        (tmp_path / "toy" / f"{name}.py").write_text(text)
    return tmp_path


def test_a_kernel_is_recompiled_when_anything_that_it_reaches_changes(package):
    environment = os.environ | {"PYTHONPATH": str(Path(crosscurrent.__file__).parent.parent)}
    command = [sys.executable, "-B", "-c", SCRIPT, *CHANGES]
    done = subprocess.run(command, cwd=package, env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines() == list(CHANGES.values()), done.stderr


def test_every_kernel_is_compiled_that_way():
    sources = Path(crosscurrent.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if "cache=True" in path.read_text("utf-8")] == []


def test_of_processes_that_need_a_kernel_at_once_only_one_compiles_it(package):
    environment = os.environ | {"PYTHONPATH": str(Path(crosscurrent.__file__).parent.parent)}
    program = "from toy.main import *; input('\\n'); total(Pair(0, 1)); print(len(total.stats.cache_hits))"
    options = {"cwd": package, "env": environment, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-B", "-c", program], **options) for _ in range(2)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    assert sorted(process.communicate()[0] for process in processes) == ["0\n", "1\n"]
