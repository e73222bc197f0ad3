"""The job on Apache Kafka: its themes against `fit`'s, and its rate against a loop that only reads and tokenises."""

import tempfile
import threading
import time
from pathlib import Path
from statistics import mean

import numpy as np
import orjson
from kafka import TopicPartition

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.kafka_reading import bare_consumer
from benchmarks.timing import print_table
from crosscurrent import TopicMiner, open_run
from crosscurrent.actors.messages import RoundResult
from crosscurrent.cluster.embedded import embedded_ray
from crosscurrent.cluster.launch import run_job
from crosscurrent.cluster.observer import Observer
from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.pipeline.progress import JobProgress
from harness.apache_kafka import ApacheKafka
from harness.jobs import job_for
from harness.kafka_broker import Broker

SEEDS = (1, 2, 3)
BATCH_SIZE = 2_000
PARTITIONS = 4  # a source
RATE_DOCUMENTS = 80_000  # a source
STEADY_FROM = 60_000  # documents, by when the windows are full and themes are no longer rebuilt often


def rows_of(corpus: Corpus, documents: np.ndarray) -> list[dict[str, str]]:
    return [{"source": str(corpus.sources[d]), "id": str(d), "text": corpus.texts[d]} for d in documents]


def publish(broker: Broker, name: str, rows: list[dict[str, str]]) -> str:
    topic = broker.create_topic(name, PARTITIONS)
    for partition in range(PARTITIONS):
        broker.produce(topic, rows[partition::PARTITIONS], partition)
    return topic


def mine(broker: Broker, topics: dict[str, str], output: Path, *observers: Observer, seed: int = 1) -> None:
    sources = {name: {"kafka": broker.table(topic)} for name, topic in topics.items()}
    run_job(job_for(output, sources, seed=seed, batch_size=BATCH_SIZE), True, threading.Event(), observers)


def theme_scores(corpus: Corpus, scratch: Path) -> tuple[str, float, float]:
    def score(documents) -> float:
        documents = documents.set_index(documents["id"].astype(int)).sort_index()
        assert documents.index.tolist() == list(range(len(corpus))), "a document was lost or doubled"
        return corpus.nmi(documents["theme"].to_numpy(float, na_value=-1))

    everything = rows_of(corpus, np.arange(len(corpus)))
    fitted = [score(TopicMiner(seed=seed).fit(everything).documents_) for seed in SEEDS]
    streamed = []
    with ApacheKafka() as broker:
        topics = {name: publish(broker, name, rows_of(corpus, own)) for name, own in corpus.by_source().items()}
        for seed in SEEDS:
            mine(broker, topics, scratch / f"{corpus.name}{seed}", seed=seed)
            streamed.append(score(open_run(scratch / f"{corpus.name}{seed}").table("documents")))
    return corpus.name, mean(fitted), mean(streamed)


class Stopwatch(Observer):
    """From the round that reaches STEADY_FROM to the last commit."""

    def on_round(self, result: RoundResult, progress: JobProgress) -> None:
        self.documents = progress.total_documents
        if self.documents - result.documents.total() < STEADY_FROM:
            self.start = (time.monotonic(), self.documents)

    def on_commit(self, *_: object) -> None:
        self.end = time.monotonic()

    def rate(self) -> float:
        return (self.documents - self.start[1]) / (self.end - self.start[0])


def bare_rate(broker: Broker, partitions: list[TopicPartition], total: int) -> float:
    consumer = bare_consumer(broker)
    consumer.assign(partitions)
    tokenizer, done, started = Tokenizer(TextSettings()), 0, time.monotonic()
    while done < total:
        polled = consumer.poll(timeout_ms=100, max_records=BATCH_SIZE).values()
        done += len(
            tokenizer.tokenize([orjson.loads(record.value)["text"] for records in polled for record in records])
        )
    seconds = time.monotonic() - started
    consumer.close()
    return total / seconds


def rates(corpus: Corpus, sources: list[str], scratch: Path) -> tuple[str, str, str, float]:
    """Each source's documents are repeated, in new orders and with new ids, to make a long and even stream."""
    rng, topics, partitions, total = np.random.default_rng(1), {}, [], 0
    with ApacheKafka() as broker:
        for name in sources:
            drawn = rng.choice(corpus.by_source()[name], RATE_DOCUMENTS)
            rows = [row | {"id": str(number)} for number, row in enumerate(rows_of(corpus, drawn))]
            topics[name] = publish(broker, name, rows)
            partitions += [TopicPartition(topics[name], partition) for partition in range(PARTITIONS)]
            total += len(rows)
        bare, stopwatch = bare_rate(broker, partitions, total), Stopwatch()
        mine(broker, topics, scratch / "-".join(sources), stopwatch)
    return ", ".join(sources), f"{stopwatch.rate():,.0f}", f"{bare:,.0f}", stopwatch.rate() / bare


def main(argv: list[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=["themes", "rate"])
    arguments = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as scratch, embedded_ray():
        if arguments.only != "rate":
            corpora = (load(arguments.corpora, name) for name in ("three_newsrooms", "zh_three_sources"))
            print_table(["theme NMI", "fit", "run"], (theme_scores(corpus, Path(scratch)) for corpus in corpora))
        if arguments.only != "themes":
            corpus = load(arguments.corpora, "three_newsrooms")
            rows = (
                rates(corpus, sources, Path(scratch)) for sources in (["ag", "bbc", "huffpost"], ["ag", "huffpost"])
            )
            print_table(["sources", "job, documents/s", "bare loop, documents/s", "ratio"], rows)


if __name__ == "__main__":
    main()
