"""The peak memory of a real job with many small sources: the PSS of the command and all of Ray's processes."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.timing import print_table
from crosscurrent import open_run


def write_job(folder: Path, corpus: Corpus, sources: int, batch_size: int) -> Path:
    lines = ['output = "run"', f"batch_size = {batch_size}"]
    for source in range(sources):
        rows = (json.dumps({"text": text}) + "\n" for text in corpus.texts[source::sources])
        (folder / f"{source}.jsonl").write_text("".join(rows))
        lines += [f"[sources.source-{source}]", f'files = ["{source}.jsonl"]']
    (folder / "job.toml").write_text("\n".join(lines))
    return folder / "job.toml"


def family_pss(process: psutil.Process) -> list[int]:
    sizes = []
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                sizes.append(member.memory_full_info().pss)
    return sizes


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--corpus", default="three_newsrooms")
    parser.add_argument("--sources", type=int, default=100)
    parser.add_argument("--batch-size", type=int, default=20)
    arguments = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        job = write_job(
            Path(folder), load(arguments.corpora, arguments.corpus), arguments.sources, arguments.batch_size
        )
        process = psutil.Popen([sys.executable, "-m", "crosscurrent", "run", job, "--until-idle"])
        peak: list[int] = []
        while process.poll() is None:
            peak = max(peak, family_pss(process), key=sum)
            time.sleep(1)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        documents = len(open_run(job.with_name("run")).table("documents"))
    row = [arguments.sources, documents, len(peak), f"{sum(peak) / 1e9:.2f}"]
    print_table(["sources", "documents", "processes", "peak PSS, GB"], [row])


if __name__ == "__main__":
    main()
