"""What mentions cost: the CPU time of `crosscurrent fit` with them, over that without."""

import argparse
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import print_table, timed
from harness.jobs import command_line


def fit(path: Path, mentions: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        line = command_line("fit", path, "--out", Path(scratch, "run"), "--set", f"mentions={mentions}")
        subprocess.run(line, check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="Files of reviews.")
    parser.add_argument("--runs", type=int, default=2, help="The least time counts, since a first run may compile.")
    arguments, rows = parser.parse_args(), []
    for path in arguments.files:
        seconds = [min(timed(partial(fit, path, on))[0] for _ in range(arguments.runs)) for on in ("true", "false")]
        rows.append([path.name, *seconds, seconds[0] / seconds[1]])
    print_table(["file", "with, s", "without, s", "ratio"], rows)


if __name__ == "__main__":
    main()
