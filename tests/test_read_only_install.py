import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import crosscurrent

# Root writes wherever it likes, unless it gives that power up.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.getuid() == 0 else []
SCRIPT = """
import os
assert not os.access(".", os.W_OK)
import crosscurrent.models.lift.model
from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.text import Tokenizer
assert crosscurrent.__file__.startswith(os.getcwd())
assert "渡輪" in Tokenizer(TextSettings()).tokenize(["颱風逼近，沿海渡輪停航"]).spellings
"""


def test_it_starts_with_no_home_and_nowhere_to_cache():
    with tempfile.TemporaryDirectory() as folder:
        package = Path(crosscurrent.__file__).parent
        shutil.copytree(package, Path(folder, "crosscurrent"), ignore=shutil.ignore_patterns("__pycache__"))
        for path in [*Path(folder).rglob("*"), Path(folder)]:
            path.chmod(0o555)
        homeless = {"HOME": f"{folder}/nowhere", "PYTHONUTF8": "1", "PATH": os.environ["PATH"]}
        done = subprocess.run(
            [*UNPRIVILEGED, sys.executable, "-c", SCRIPT], cwd=folder, env=homeless, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stderr
