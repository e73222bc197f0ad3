"""Reproduce the figures of the manual, which takes some hours. `streams` and `languages` lie beside the corpora."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.corpora import argument_parser

ON_CORPORA = ("quality", "peers", "shapes", "speed", "budget", "streaming")
ON_CORPORA += ("boilerplate", "calibration", "kafka_reading", "sensitivity", "lda_speed")
ON_CORPORA += ("blda", "uvm", "rhdp", "queries", "filters", "scaling", "many_sources", "small_commits")
ON_STREAMS = ("stories", "firsts", "briefs", "alerts", "steering", "names", "repeats")
ALL = (*ON_CORPORA, *ON_STREAMS, "languages", "bursts", "faults", "soak", "year", "s3_requests", "startup")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
BERTOPIC_CORPORA = ("three_newsrooms", "tweet89")


def commands(names: Sequence[str], corpora: Path, work: Path) -> Iterator[list[str | Path]]:
    vectors, bertopic = work / "vectors", work / "bertopic"
    if "quality" in names and not vectors.exists():
        yield ["vectors", corpora, vectors]
    if "peers" in names:
        yield ["bertopic_peer", corpora, bertopic, *BERTOPIC_CORPORA]
    options: dict[str, list[str | Path]] = {
        "quality": ["--vectors", vectors],
        "peers": ["--bertopic", bertopic],
        "stories": ["--vectors", work / "stream_vectors", "--corpora", corpora],
        "names": [corpora],
        "small_commits": [corpora.parent / "streams"],
        "languages": [corpora.parent / "languages", "--mixed"],
    }
    for name in names:
        folders = [corpora] * (name in ON_CORPORA) + [corpora.parent / "streams"] * (name in ON_STREAMS)
        yield [name, *folders, *options.get(name, [])]
        if name == "scaling":
            for corpus in ("googlenews_t", "stream_tweets"):
                yield [name, corpora, "--quality", "--shards", "1", "4", "16", "--corpus", corpus]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=ALL, default=ALL)
    parser.add_argument(
        "--work", type=Path, default=Path("runs/benchmarks"), help="keeps vectors and BERTopic's results"
    )
    arguments = parser.parse_args()
    failed = []
    for name, *options in commands(arguments.only, arguments.corpora, arguments.work):
        print(f"\n## {name}", flush=True)
        # Each in its own process, so that none weighs on the next one's memory.
        command = [sys.executable, "-m", f"benchmarks.{name}", *options]
        if subprocess.run(command, env=os.environ | ONE_THREAD, check=False).returncode:
            failed.append(str(name))
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


main()
