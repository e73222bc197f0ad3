"""Whether a job levels off over a year of a made-up clock, with and without retention."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from unittest.mock import patch

import psutil

from benchmarks.drift import drifting_documents
from benchmarks.timing import print_table, timed
from crosscurrent.ingest.records import parse_rows
from crosscurrent.pipeline.local import LocalJob
from crosscurrent.store.commits import Store
from harness.jobs import job_for

# All of these are full within the first quarter, and the window of stories within the second.
CAPS = {"max_words": 5_000, "max_topics": 100, "max_retired_topics": 100, "window": 500, "half_life_documents": 2_000}
DAY = 86_400


def simulate(retention_days: float | None, days_a_commit: int, batch: int) -> Iterator[list[object]]:
    """Yield a row of figures at the end of each quarter."""
    commits, clock, skipped, seconds = 364 // days_a_commit, time.time, 0, []
    documents = iter(drifting_documents("wire", commits * batch, 0))
    with tempfile.TemporaryDirectory() as folder, patch("time.time", lambda: clock() + skipped):
        job = job_for(folder, {}, retention_days=retention_days, lift={"max_counts": 10_000}, **CAPS)
        local = LocalJob(job, Store(folder))
        for number in range(1, commits + 1):
            skipped += days_a_commit * DAY
            rows = [row | {"time": time.time() + place} for place, row in enumerate(islice(documents, batch))]
            local.play(list(parse_rows(rows, "wire", job)))
            seconds.append(timed(local.commit)[0])
            if number % (commits // 4) == 0:
                manifest = local.store.latest()
                yield [
                    retention_days or "none",
                    number * days_a_commit,
                    round(psutil.Process().memory_info().rss / 1e6),
                    sum(path.is_file() for path in Path(folder).rglob("*")),
                    round(len(manifest.to_bytes()) / 1e3),
                    round(sum(file.bytes for file in manifest.checkpoints[0].files) / 1e3),
                    median(seconds[-(commits // 4) :]),
                ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=4, help="between two commits")
    parser.add_argument("--batch", type=int, default=1_000, help="documents a commit")
    given = parser.parse_args()
    header = ["retention_days", "day", "memory, MB", "files", "manifest, kB", "checkpoint, kB", "CPU s a commit"]
    print_table(header, (row for days in (None, 30) for row in simulate(days, given.days, given.batch)))


if __name__ == "__main__":
    main()
