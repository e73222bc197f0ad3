"""What mining costs: ratios to a peer, to release 0.1.0 and between cores, and the cost of each stage.

The two sides of a ratio take turns, so that a change in the machine's load touches both. Figures by the clock need two
idle cores.
"""

import gc
import gzip
import json
import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks import scaling
from benchmarks.corpora import argument_parser, load
from benchmarks.metering import MeteredRuntime
from benchmarks.peers import train_tomotopy
from benchmarks.timing import cpu_seconds, print_table
from crosscurrent.actors.evaluator import evaluate
from crosscurrent.config import Job, validated
from crosscurrent.ingest.sources import read_files
from crosscurrent.pipeline.local import LocalJob
from crosscurrent.pipeline.staging import Staging
from crosscurrent.store.commits import Store
from harness.jobs import command_line, write_jsonl

RELEASE, HERE = "1d295a4", Path(__file__).parent.parent
PARTS = ("peer", "release", "cores", "kafka", "serial", "stages")
STREAMS = ("timed `20ng`", "`ground_week`", "`crisis_tweets`")
STAGES = ("reading", "tokenising", "sampling", "coordinator", "stories", "commit", "evaluation, naming")
BATCH_SIZE, SHARDS, SHARDED_ROUNDS = 2_000, 16, 10
IN_ROUNDS = ("--batch-size", str(BATCH_SIZE))
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

Measure = Callable[[], float]


class Budget:
    """Each part yields, for each of its figures, a name and a way to measure each side."""

    def __init__(self, corpora: Path, release: Path, scratch: Path) -> None:
        self.corpora, self.release_folder, self.scratch = corpora, release, scratch
        self.posts = load(corpora, "20ng")
        rows = [{"id": str(number), "source": "posts", "text": text} for number, text in enumerate(self.posts.texts)]
        self.timed_rows = [row | {"time": scaling.START + 60 * number} for number, row in enumerate(rows)]
        self.files = {"`20ng`": write_jsonl(scratch / "posts.jsonl", rows)}
        self.files[STREAMS[0]] = write_jsonl(scratch / "timed.jsonl", self.timed_rows)
        for name in STREAMS[1:]:
            lines = gzip.decompress((corpora.parent / f"streams/{name.strip('`')}.jsonl.gz").read_bytes()).splitlines()
            rows = [{key: row[key] for key in ("id", "source", "text", "timestamp")} for row in map(json.loads, lines)]
            self.files[name] = write_jsonl(scratch / f"{name.strip('`')}.jsonl", rows)
        self.files["warm-up"] = write_jsonl(scratch / "warm-up.jsonl", self.timed_rows[::20])
        self.fit(HERE, "warm-up", 1, "--batch-size", "500")  # compiles the kernels

    @cached_property
    def old(self) -> Path:
        """The release's files, which are kept with their compiled kernels."""
        if not (self.release_folder / "crosscurrent").exists():
            self.release_folder.mkdir(parents=True, exist_ok=True)
            archive = subprocess.check_output(["git", "archive", RELEASE, "crosscurrent"], cwd=HERE)
            subprocess.run(["tar", "-x"], input=archive, cwd=self.release_folder, check=True)
        self.fit(self.release_folder, "warm-up", 1, "--batch-size", "500")
        return self.release_folder

    def peer(self) -> Iterator[tuple[str, Measure, Measure]]:
        work = "CPU s: tomotopy's training on `20ng`, and our whole `fit` from raw text"
        yield work, lambda: train_tomotopy(self.posts, 1)[0], partial(self.fit, HERE, "`20ng`", 1)

    def release(self) -> Iterator[tuple[str, Measure, Measure]]:
        for name in STREAMS:
            ours, old = (partial(self.fit, checkout, name, 1, *IN_ROUNDS) for checkout in (HERE, self.old))
            yield f"CPU s: {name} in rounds, now and in the release", ours, old

    def cores(self) -> Iterator[tuple[str, Measure, Measure]]:
        for name, how, options in (("`20ng`", "whole", ()), (STREAMS[0], "in rounds", IN_ROUNDS)):
            one, two = (partial(self.fit, HERE, name, cores, *options, clock=time.monotonic) for cores in (1, 2))
            yield f"Clock s: {name} {how}, on one core and on two", one, two
        yield "Clock s: two separate jobs, in turn and at once", *(partial(self.twice, cores) for cores in (1, 2))

    def kafka(self) -> Iterator[tuple[str, Measure, Measure]]:
        from benchmarks.streaming import publish
        from harness.apache_kafka import ApacheKafka

        rows = [row | {"id": str(n), "time": scaling.START + 60 * n} for n, row in enumerate(3 * self.timed_rows)]
        with ApacheKafka() as broker:
            table = broker.table(publish(broker, "posts", rows))
            ours, old = (partial(self.rate, checkout, table, len(rows)) for checkout in (HERE, self.old))
            yield f"Documents/s: Kafka to Parquet, {STREAMS[0]} three times over, now and in the release", ours, old

    def serial(self) -> Iterator[tuple[str, Measure, Measure]]:
        runtime = scaling.meter(load(self.corpora, "stream_tweets"), SHARDS, BATCH_SIZE, SHARDED_ROUNDS)
        serial = sum(spent for call, spent in runtime.seconds.items() if scaling.account_of(*call) in scaling.SERIAL)
        work = f"CPU s: a round of `stream_tweets` at {SHARDS} shards, its serial part and all of it"
        yield work, lambda: serial / SHARDED_ROUNDS, lambda: runtime.seconds.total() / SHARDED_ROUNDS

    def stages(self, name: str) -> list[int]:
        """Return the CPU microseconds that each of `STAGES` takes for a document, in one process."""
        gc.collect()  # or the last job's table of words would help this one
        job, runtime, output = validated(Job, {"batch_size": BATCH_SIZE}), MeteredRuntime(), mkdtemp(dir=self.scratch)
        with runtime.charging("reading", ""):
            staging = Staging(read_files([self.files[name]], job))
        local = LocalJob(job, Store(output), runtime)
        for batch in staging.rounds(BATCH_SIZE):
            local.play(batch)
        with runtime.charging("commit", ""):
            local.pipeline.commit("finished")
        with runtime.charging("evaluation, naming", ""):
            evaluate(output, local.activity)
        stage_of, seconds = {"ingest": "tokenising", "source": "sampling", "story": "stories"}, Counter[str]()
        for (role, method), spent in runtime.seconds.items():
            seconds["commit" if method == "contribute" else stage_of.get(role, role)] += spent
        return [round(1e6 * seconds[stage] / len(staging)) for stage in STAGES]

    def fit(self, checkout: Path, name: str, cores: int, *options: str, clock: Measure = cpu_seconds) -> float:
        """Return the seconds that the whole command takes."""
        started = clock()
        self._fit_on(sorted(os.sched_getaffinity(0))[:cores], checkout, name, *options)
        return clock() - started

    def twice(self, cores: int) -> float:
        """Return the seconds that two jobs take. They share nothing, so this is the most that a second core gives."""
        started, allowed = time.monotonic(), sorted(os.sched_getaffinity(0))
        with ThreadPoolExecutor(cores) as pool:
            list(pool.map(lambda core: self._fit_on([core], HERE, STREAMS[1], *IN_ROUNDS), allowed[:2]))
        return time.monotonic() - started

    def rate(self, checkout: Path, kafka: dict[str, str], documents: int) -> float:
        """Return the documents a second from a job's first commit that holds any to its last."""
        folder = Path(mkdtemp(dir=self.scratch))
        source = "\n".join(f"{key} = {json.dumps(value)}" for key, value in kafka.items() if key != "options")
        (folder / "job.toml").write_text(f'output = "{folder}/run"\n[sources.posts.kafka]\n{source}\n')
        command, times = command_line("run", folder / "job.toml", "--until-idle"), {}
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, **_within(checkout)) as process:
            while True:
                has_ended = process.poll() is not None
                progress = Store(str(folder / "run")).latest().progress
                times.setdefault(sum(progress.documents.values()), progress.time)
                if has_ended:
                    break
                time.sleep(1)
        first = min(filter(None, times), default=documents)
        assert process.returncode == 0 and first < documents == max(times), "the job failed, or made one commit"
        return (documents - first) / (times[documents] - times[first])

    def _fit_on(self, cores: Sequence[int], checkout: Path, name: str, *options: str) -> None:
        command = command_line("fit", self.files[name], "--out", mkdtemp(dir=self.scratch), *options)
        pinned = ["taskset", "-c", ",".join(map(str, cores)), *command]
        subprocess.run(pinned, check=True, capture_output=True, **_within(checkout))


def _within(checkout: Path) -> dict:
    """Return the options that run a checkout. It keeps its bytecode, as an installed package does."""
    python = {"PYTHONPATH": str(checkout), "PYTHONDONTWRITEBYTECODE": ""}
    return {"cwd": checkout, "env": os.environ | ONE_THREAD | python}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--heats", type=int, default=1, help="of which the medians are shown")
    parser.add_argument("--release", type=Path, default=HERE / "runs/benchmarks/release", help="where it is kept")
    arguments = parser.parse_args(argv)

    def ratios(budget: Budget) -> Iterator[list[object]]:
        for part in (part for part in arguments.only if part != "stages"):
            for work, first, second in getattr(budget, part)():
                one, other = map(median, zip(*((first(), second()) for _ in range(arguments.heats)), strict=True))
                yield [work, f"{one:,.1f}", f"{other:,.1f}", f"{one / other:.2f}"]

    with TemporaryDirectory() as scratch:
        budget = Budget(arguments.corpora.resolve(), arguments.release.resolve(), Path(scratch))
        print_table(["work", "first", "second", "ratio"], ratios(budget))
        if "stages" in arguments.only:
            budget.stages("warm-up")  # loads the kernels
            print_table(["CPU µs a document", *STAGES], ([name, *budget.stages(name)] for name in STREAMS))


if __name__ == "__main__":
    main()
