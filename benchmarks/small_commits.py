"""What a commit of a few documents writes, late in a long stream, beside another checkout.

Each checkout runs this file, so it imports only what every release has.
"""

import argparse
import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from crosscurrent.config import Job, validated
from crosscurrent.ingest.records import parse_rows
from crosscurrent.store.commits import Store

try:
    from crosscurrent.pipeline.local import LocalJob
except ImportError:
    from crosscurrent.actors.local import LocalJob

SOURCES, LARGE_ROUND, SMALL_ROUND, CHARACTERS = 4, 2_000, 20, 400
_KINDS = {"state": "checkpoints", "patch": "checkpoints", "window": "window", "manifest": "manifest"}


def stream(folders: list[Path]) -> Iterator[dict[str, object]]:
    """Yield the opening of every distinct text, dealt among a few sources, at one every half minute."""
    seen = set()
    for path in (path for folder in folders for path in sorted(folder.glob("*.jsonl.gz"))):
        with gzip.open(path) as lines:
            for line in lines:
                if (text := json.loads(line)["text"][:CHARACTERS]) not in seen:
                    seen.add(text)
                    count = len(seen)
                    yield {"id": str(count), "source": f"s{count % SOURCES}", "text": text, "time": 1.7e9 + 30 * count}


def measure(folders: list[Path], documents: int, commits: int, run: Path) -> dict[str, float]:
    """Return the means over the small commits. What `run` already holds is not mined again."""
    job, store = validated(Job, {"output": str(run), "sources": {}}), Store(run)
    held = sum(store.latest().progress.documents.values())
    local, rows = LocalJob(job, store), islice(stream(folders), held, None)

    def play(count: int) -> None:
        batch = list(islice(rows, count))
        assert len(batch) == count, "there are too few texts"
        local.play(list(parse_rows(batch, "", job)))

    for _ in range(held, documents, LARGE_ROUND):
        play(LARGE_ROUND)
    local.pipeline.commit()
    totals, known = Counter(), set(run.rglob("*.*"))
    for _ in range(commits):
        play(SMALL_ROUND)
        started = time.process_time()
        manifest = local.pipeline.commit()
        totals["CPU seconds"] += time.process_time() - started
        for path in set(run.rglob("*.*")) - known:
            known.add(path)
            for kind in ("all", _KINDS.get(re.split("[-.]", path.name)[0], "other tables")):
                totals[f"MB: {kind}"] += path.stat().st_size / 1e6
        listed = {run / file.path for file in manifest.table_files() + manifest.checkpoint_files()}
        for path in set(run.glob("*/*.parquet")) - listed:
            path.unlink()
    return {name: total / commits for name, total in totals.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="of corpora or streams")
    parser.add_argument("--documents", type=int, default=180_000, help="before the small commits")
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--beside", type=Path, help="another checkout, to measure in the same run")
    parser.add_argument("--run", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.run:
        print(json.dumps(measure(given.folders, given.documents, given.commits, given.run)))
        return
    from benchmarks.timing import print_table

    columns = []
    for checkout in filter(None, (Path(__file__).parents[1], given.beside)):
        with tempfile.TemporaryDirectory() as run:
            command = [sys.executable, "-P", __file__, *sys.argv[1:], "--run", run]
            columns.append(json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(checkout)})))
    rows = ([name, *(column[name] for column in columns)] for name in sorted(columns[0]))
    if given.beside:
        print_table(["a commit", "here", "beside", "ratio"], ([*row, row[1] / row[2]] for row in rows))
    else:
        print_table(["a commit", "here"], rows)


if __name__ == "__main__":
    main()
