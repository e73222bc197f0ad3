"""The job on Apache Kafka: its themes against `fit`'s."""

import tempfile
import threading
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.timing import print_table
from crosscurrent import TopicMiner, open_run
from crosscurrent.cluster.embedded import embedded_ray
from crosscurrent.cluster.launch import run_job
from harness.apache_kafka import ApacheKafka
from harness.jobs import job_for
from harness.kafka_broker import Broker

SEEDS = (1, 2, 3)
BATCH_SIZE = 2_000
PARTITIONS = 4  # a source


def rows_of(corpus: Corpus, documents: np.ndarray) -> list[dict[str, str]]:
    return [{"source": str(corpus.sources[d]), "id": str(d), "text": corpus.texts[d]} for d in documents]


def publish(broker: Broker, name: str, rows: list[dict[str, str]]) -> str:
    topic = broker.create_topic(name, PARTITIONS)
    for partition in range(PARTITIONS):
        broker.produce(topic, rows[partition::PARTITIONS], partition)
    return topic


def mine(broker: Broker, topics: dict[str, str], output: Path, seed: int) -> None:
    sources = {name: {"kafka": broker.table(topic)} for name, topic in topics.items()}
    run_job(job_for(output, sources, seed=seed, batch_size=BATCH_SIZE), True, threading.Event(), ())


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


def main(argv: list[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    arguments = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as scratch, embedded_ray():
        corpora = (load(arguments.corpora, name) for name in ("three_newsrooms", "zh_three_sources"))
        print_table(["theme NMI", "fit", "run"], (theme_scores(corpus, Path(scratch)) for corpus in corpora))


if __name__ == "__main__":
    main()
