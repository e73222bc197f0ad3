"""What sharding one busy source does: the cost of a round by role, and the quality of the topics.

The plain classes run in one process, so Ray's own costs and the network are left out.
"""

import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from itertools import count, islice
from statistics import mean

import numpy as np

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.metering import MeteredRuntime
from benchmarks.timing import print_table
from crosscurrent import open_run
from crosscurrent.config import Job, validated
from crosscurrent.ingest.documents import Record
from crosscurrent.ingest.records import RecordParser
from crosscurrent.ingest.sources import InputShard
from crosscurrent.pipeline.round import Pipeline
from crosscurrent.pipeline.runtime import LocalRuntime, Runtime
from crosscurrent.pipeline.staging import EmptyReader
from crosscurrent.store.commits import Store

SOURCE = "busy"
WARM_UP_ROUNDS = 3  # fills the default window, after which every document is also stored
COMMIT_ROUNDS = 10
ACCOUNTS = ("coordinator", "story", "driver", "commit", "workers")
SERIAL = ACCOUNTS[:-1]
START = 1_700_000_000  # a document follows each second


class MessageReader(EmptyReader):
    """Decodes JSON messages, as a reader of Kafka does."""

    def __init__(self, job: Job) -> None:
        self.parser = RecordParser(SOURCE, job)
        self.messages: list[str] = []

    def read(self, limit: int) -> list[Record]:
        messages, self.messages = self.messages, []
        return [self.parser.parse_json(message, "", "") for message in messages]


class ShardedJob:
    def __init__(self, output: str, shards: int, runtime: Runtime, **settings: int) -> None:
        source = {"files": ["unused"], "shards": shards}
        self.job = validated(Job, {"output": output, "sources": {SOURCE: source}, "max_actors": shards} | settings)
        self.readers: dict[InputShard, MessageReader] = {
            shard: MessageReader(self.job) for shard in self.job.input_shards()
        }
        self.pipeline = Pipeline(
            self.job, Store(output), runtime, [*self.readers], lambda shard, _: self.readers[shard]
        )

    def deal(self, messages: Sequence[str]) -> None:
        for shard, reader in enumerate(self.readers.values()):
            reader.messages = list(messages[shard :: len(self.readers)])


def message(number: int, text: str) -> str:
    return json.dumps({"id": str(number), "text": text, "time": START + number})


def account_of(role: str, method: str) -> str:
    """Source actors encode their shares of a commit side by side, so that work is the workers'."""
    if role in ("ingest", "source"):
        return "workers"
    return "commit" if method in ("commit", "contribute") else role


def meter(corpus: Corpus, shards: int, batch_size: int, rounds: int) -> MeteredRuntime:
    """Over documents drawn from the corpus with replacement."""
    rng, runtime = np.random.default_rng(1), MeteredRuntime()
    stream = (message(number, corpus.texts[rng.integers(len(corpus))]) for number in count())
    with tempfile.TemporaryDirectory() as output:
        job = ShardedJob(output, shards, runtime, batch_size=batch_size)
        for length in (WARM_UP_ROUNDS, rounds):
            runtime.seconds.clear()
            runtime.bytes.clear()
            for number in range(1, length + 1):
                job.deal(list(islice(stream, shards * batch_size)))
                with runtime.charging("driver", "play"):
                    requests = job.pipeline.request()
                    job.pipeline.play(requests)
                # On Ray the batches never reach the driver, so freeing them is the workers' cost.
                with runtime.charging("source", "free"):
                    del requests
                if number % COMMIT_ROUNDS == 0 or number == length:
                    meter_commit(job.pipeline, Store(output), runtime)
    return runtime


def meter_commit(pipeline: Pipeline, store: Store, runtime: MeteredRuntime) -> None:
    before = {file.path for file in store.latest().table_files()}
    with runtime.charging("driver", "commit"):
        manifest = pipeline.commit()
    written = manifest.table_files() + manifest.checkpoints[0].files
    runtime.bytes["driver", "commit"] += sum(file.bytes for file in written if file.path not in before)


def cost_row(shards: int, runtime: MeteredRuntime, batch_size: int, rounds: int) -> list[object]:
    seconds: Counter[str] = Counter()
    for key, spent in runtime.seconds.items():
        seconds[account_of(*key)] += spent / rounds  # type: ignore[assignment]
    serial = sum(seconds[account] for account in SERIAL)
    sent = [
        runtime.bytes["coordinator", "synchronise"],
        runtime.bytes["driver", "commit"],
        runtime.bytes["ingest", "deliver"],
        runtime.bytes["source", "sample"],
    ]
    return [
        shards,
        *(seconds[account] for account in ACCOUNTS),
        f"{serial / seconds.total():.1%}",
        f"{shards * batch_size / (serial + seconds['workers'] / shards):,.0f}",
        *(f"{size / rounds / 1e6:.2f}" for size in sent),
    ]


def nmi_with(corpus: Corpus, shards: Sequence[int], round_size: int, seed: int) -> float:
    """One pass in order, as one run for each number of shards. The documents of a round are dealt among them."""
    messages = [message(number, text) for number, text in enumerate(corpus.texts)]
    starts = np.array_split(np.arange(0, len(corpus), round_size), len(shards))
    with tempfile.TemporaryDirectory() as output:
        for number, own_starts in zip(shards, starts, strict=True):
            job = ShardedJob(output, number, LocalRuntime(), batch_size=round_size, seed=seed, stories=False)
            for start in own_starts:
                job.deal(messages[start : start + round_size])
                job.pipeline.play(job.pipeline.request())
            job.pipeline.commit()
        topics = open_run(output).sql("SELECT coalesce(topic, -1) AS topic FROM documents ORDER BY id::INT")
    return corpus.nmi(topics["topic"].to_numpy())


def report_cost(corpus: Corpus, counts: Sequence[int], batch_size: int, rounds: int) -> None:
    meters = {}

    def row(shards: int) -> list[object]:
        meters[shards] = meter(corpus, shards, batch_size, rounds)
        return cost_row(shards, meters[shards], batch_size, rounds)

    header = ["shards", *(f"{account} s" for account in ACCOUNTS), "serial part", "documents/s (estimate)"]
    print_table([*header, "coordinator MB", "commit MB", "batches MB", "reports MB"], map(row, counts))
    calls = sorted(meters[counts[0]].seconds)
    rows = ([".".join(call), *(each.seconds[call] / rounds for each in meters.values())] for call in calls)
    print_table(["CPU s a round, by call", *map(str, counts)], rows)


def report_quality(corpus: Corpus, counts: Sequence[int], round_size: int, seeds: int) -> None:
    plans = [[shards] for shards in counts] + [[counts[0], counts[-1], counts[len(counts) // 2]]]
    rows = (
        [" then ".join(map(str, plan)), mean(nmi_with(corpus, plan, round_size, seed) for seed in range(1, seeds + 1))]
        for plan in plans
    )
    print_table(["shards", f"topic NMI on {corpus.name}"], rows)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--corpus", default="stream_tweets")
    parser.add_argument("--shards", type=int, nargs="+", default=[1, 4, 16])
    parser.add_argument("--batch-size", type=int, default=2_000, help="documents a shard a round")
    parser.add_argument("--rounds", type=int, default=30, help="enough to hold a rebuild of the themes")
    parser.add_argument("--quality", action="store_true", help="measure NMI instead; a round then holds one batch")
    parser.add_argument("--seeds", type=int, default=3, help="that NMI is averaged over")
    arguments = parser.parse_args(argv)
    corpus = load(arguments.corpora, arguments.corpus)
    if arguments.quality:
        report_quality(corpus, arguments.shards, arguments.batch_size, arguments.seeds)
    else:
        report_cost(corpus, arguments.shards, arguments.batch_size, arguments.rounds)


if __name__ == "__main__":
    main()
