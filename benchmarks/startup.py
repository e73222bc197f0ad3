"""What a user waits for before the first result, and what a job costs while nothing arrives."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.timing import print_table, timed
from harness.processes import descendants

_HERE = Path(__file__).parent.parent
_SAMPLE = _HERE / "crosscurrent/sample"
_ENGLISH, _CHINESE = ("wire", "social"), "forum"
_SETTLING_SECONDS, _IDLE_SECONDS = 45, 60
_IMPORTS = "import numpy, numba, pandas, duckdb"

Figures = dict[str, float]


@contextmanager
def started(checkout: Path, *arguments: str | Path, **variables: str) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-m", "crosscurrent", *arguments]
    environment = os.environ | {"PYTHONPATH": str(checkout)} | variables
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=checkout, env=environment, **quiet) as process:
        try:
            yield process
        finally:
            process.terminate()


def family(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    return [psutil.Process(process.pid), *descendants(process.pid)]


def cpu_of(process: subprocess.Popen[bytes], seen: dict[int, float]) -> float:
    """Ray does not wait for its workers, so the system does not add their time to ours. `seen` remembers the dead."""
    for member in family(process):
        with suppress(psutil.Error):
            seen[member.pid] = sum(member.cpu_times()[:2])
    return sum(seen.values())


def small_fit(checkout: Path, work: Path) -> Figures:
    def fit(*sources: str) -> None:
        files = (_SAMPLE / f"{source}.jsonl" for source in sources)
        with started(checkout, "fit", *files, "--out", tempfile.mkdtemp(dir=work)) as process:
            assert process.wait() == 0

    fit(*_ENGLISH, _CHINESE)
    imports, _ = timed(lambda: subprocess.run([sys.executable, "-c", _IMPORTS], check=True), 5)
    whole, english = timed(lambda: fit(*_ENGLISH, _CHINESE), 5)[0], timed(lambda: fit(*_ENGLISH), 5)[0]
    return {
        "`fit` of the sample, in CPU time beside importing the libraries": whole / imports,
        "The same without its Chinese, for which jieba is loaded": english / imports,
    }


def first_demo(checkout: Path, work: Path) -> Figures:
    began, seen = time.monotonic(), {}
    with started(checkout, "demo", "--out", work / "demo", NUMBA_CACHE_DIR=str(work / "kernels")) as process:
        while process.poll() is None:
            cpu_of(process, seen)
            time.sleep(0.5)
        assert process.returncode == 0
    return {"The first demo, seconds": time.monotonic() - began, "The first demo, CPU seconds": sum(seen.values())}


def idle_job(checkout: Path, work: Path) -> Figures:
    inputs = "".join(f"[sources.{name}]\nfiles = [{json.dumps(f'{_SAMPLE}/{name}.jsonl')}]\n" for name in _ENGLISH)
    (work / "job.toml").write_text(f'output = "run"\n{inputs}')
    with started(checkout, "run", work / "job.toml", "--until-idle", "--set", f"output={work}/warm") as process:
        assert process.wait() == 0
    with started(checkout, "run", work / "job.toml") as process:
        seen: dict[int, float] = {}
        while not any(json.loads(each.read_bytes())["progress"]["documents"] for each in manifests(work / "run")):
            cpu_of(process, seen)
            time.sleep(0.25)
        to_commit = cpu_of(process, seen)
        time.sleep(_SETTLING_SECONDS)
        before = cpu_of(process, seen)
        time.sleep(_IDLE_SECONDS)
        return {
            "`run` to its first commit of documents, CPU seconds": to_commit,
            "An idle job, % of a core": 100 * (cpu_of(process, seen) - before) / _IDLE_SECONDS,
            "An idle job, MB (PSS)": sum(member.memory_full_info().pss for member in family(process)) / 1e6,
            "An idle job, processes": len(family(process)),
        }


def manifests(run: Path) -> list[Path]:
    return sorted(run.glob("manifests/*.json"))[-1:]


def main() -> None:
    measures = {measure.__name__: measure for measure in (small_fit, first_demo, idle_job)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, help="another checkout, to measure in the same run")
    parser.add_argument("--only", nargs="+", choices=measures, default=measures)
    arguments = parser.parse_args()

    def rows() -> Iterator[list[object]]:
        for name in arguments.only:
            columns = []
            for checkout in filter(None, (_HERE, arguments.beside)):
                with tempfile.TemporaryDirectory() as work:
                    columns.append(measures[name](checkout.resolve(), Path(work)))
            for label, ours in columns[0].items():
                yield [label, ours, *([columns[1][label], ours / columns[1][label]] if arguments.beside else [])]

    print_table(["", "here", *(["beside", "ratio"] if arguments.beside else [])], rows())


if __name__ == "__main__":
    main()
