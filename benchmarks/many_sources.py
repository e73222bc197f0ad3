"""The same documents as one source and as thousands: the whole command's CPU time, peak memory and NMI.

Documents are dealt at random, evenly or by Zipf's law, as publishers are. Memory is the PSS of all its processes.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.timing import print_table
from crosscurrent import open_run

_JOB = 'output = "run"\n[sources.all]\nfiles = ["input.jsonl"]\nfields = { source = "source" }\n'
_COMMANDS = {
    "fit": ["fit", "input.jsonl", "--out", "run"],
    "fit in batches": ["fit", "input.jsonl", "--out", "run", "--batch-size", "2000"],
    "run": ["run", "job.toml", "--until-idle"],
}


def dealt(documents: int, sources: int, exponent: float) -> np.ndarray:
    """Every source gets at least one."""
    rng, shares = np.random.default_rng(0), np.arange(1, sources + 1) ** -exponent
    return rng.permutation(np.r_[:sources, rng.choice(sources, documents - sources, p=shares / shares.sum())])


def watch(process: psutil.Popen) -> tuple[float, int]:
    """CPU seconds and peak bytes of a process and its descendants."""
    seconds, peak = {}, 0
    while process.poll() is None:
        size = 0
        with suppress(psutil.Error):
            for member in [process, *process.children(recursive=True)]:
                with suppress(psutil.Error):
                    seconds[member.pid] = sum(member.cpu_times()[:2])
                    size += member.memory_full_info().pss
        peak = max(peak, size)
        time.sleep(0.3)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return sum(seconds.values()), peak


def measure(corpus: Corpus, sources: np.ndarray, command: str, level: str) -> tuple[float, int, float]:
    with tempfile.TemporaryDirectory() as folder:
        rows = (
            {"id": number, "source": f"source-{source}", "text": text}
            for number, (source, text) in enumerate(zip(sources.tolist(), corpus.texts, strict=True))
        )
        Path(folder, "input.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        Path(folder, "job.toml").write_text(_JOB)
        arguments = [sys.executable, "-m", "crosscurrent", *_COMMANDS[command]]
        seconds, peak = watch(psutil.Popen(arguments, cwd=folder, stderr=subprocess.DEVNULL))
        found = open_run(Path(folder, "run")).sql(
            f"SELECT coalesce({level}, -1) AS id FROM documents ORDER BY documents.id::INT"
        )
    return seconds, peak, corpus.nmi(found["id"].to_numpy())


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--corpus", default="stream_tweets")
    parser.add_argument("--level", choices=["topic", "theme"], default="topic")
    parser.add_argument("--sources", type=int, default=5_000)
    parser.add_argument("--commands", nargs="+", choices=list(_COMMANDS), default=list(_COMMANDS))
    arguments = parser.parse_args(argv)
    corpus = load(arguments.corpora, arguments.corpus)

    def rows():
        for command in arguments.commands:
            one = measure(corpus, np.zeros(len(corpus), int), command, arguments.level)
            yield [command, "one source", f"{one[0]:.0f} s", f"{one[1] / 1e9:.2f} GB", one[2]]
            for name, exponent in (("evenly", 0.0), ("by Zipf's law", 1.0)):
                many = measure(corpus, dealt(len(corpus), arguments.sources, exponent), command, arguments.level)
                ratios = (f"{many[index] / one[index]:.2f} times" for index in (0, 1))
                yield [command, f"{arguments.sources:,}, {name}", *ratios, many[2]]

    print_table(["command", "sources", "CPU", "peak memory", "NMI"], rows())


if __name__ == "__main__":
    main()
