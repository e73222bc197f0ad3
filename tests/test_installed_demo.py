"""What a newcomer does: install, run the demo, and follow the manual."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from crosscurrent import open_run

ROOT = Path(__file__).parent.parent

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]


@pytest.fixture(scope="module")
def newcomer(tmp_path_factory):
    """A folder outside the checkout where the demo has been run from a wheel, and what the demo printed."""
    folder = tmp_path_factory.mktemp("newcomer")
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder / "site", ROOT]
    subprocess.run(install, check=True)

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(folder / "site")}
        done = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert str(folder) in run(sys.executable, "-c", "import crosscurrent; print(crosscurrent.__file__)")
    return folder, run, run(folder / "site/bin/crosscurrent", "demo")


def test_the_demo_finds_the_late_story_and_keeps_the_languages_apart(newcomer):
    folder, _, printed = newcomer
    assert printed.startswith("Stories leading now")
    assert "tanker" in printed
    assert "漏油" in printed
    documents = open_run(folder / "runs/demo").table("documents")
    assert documents.groupby("theme")["source"].agg(lambda own: (own == "forum").nunique()).max() == 1
    spill = documents.query("label == 'oil-spill' and source != 'forum'")
    assert spill["topic"].value_counts(normalize=True).max() > 0.8


@pytest.mark.parametrize("page", ["python.md", "store.md"])
def test_the_manuals_examples_run(newcomer, page):
    _, run, _ = newcomer
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
    assert "wire" in run(sys.executable, "-c", "\n".join(blocks))
