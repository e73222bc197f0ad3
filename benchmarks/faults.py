"""Random kills and outages over a stream from Apache Kafka. Exits 1 if any record is lost or doubled."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import islice
from pathlib import Path

from benchmarks.drift import drifting_documents
from benchmarks.timing import print_table
from crosscurrent import open_run
from crosscurrent.store.commits import Store
from harness import processes
from harness.apache_kafka import ApacheKafka
from harness.jobs import command_line
from harness.kafka_broker import MockBroker
from harness.streams import eventually, job_file

FAULTS = (*processes.ROLES, "driver", "broker")
SOURCES = ("wire", "social")
RECORDS_PER_FAULT = 300  # to each source


class Trial:
    def __init__(self, folder: Path, broker: ApacheKafka | MockBroker, faults: int, seed: int) -> None:
        self.broker, self.store, self.rng = broker, Store(folder / "run"), random.Random(seed)
        self.topics = {name: broker.create_topic(name, partitions=3) for name in SOURCES}
        self.streams = {
            name: drifting_documents(name, faults * RECORDS_PER_FAULT, seed + n) for n, name in enumerate(SOURCES)
        }
        sources = {name: {"kafka": broker.table(topic)} for name, topic in self.topics.items()}
        settings = {"batch_size": 50, "window": 200, "commit_seconds": 0.3, "linger_seconds": 0.1, "stories": True}
        self.job = job_file(folder, sources=sources, evaluate_seconds=2, grace_seconds=5, **settings)
        self.sent: set[tuple[str, str]] = set()
        self.malformed = 0
        self.driver = self.start_driver()

    def start_driver(self) -> subprocess.Popen:
        return subprocess.Popen(command_line("run", self.job))

    def send(self) -> None:
        self.rounds_before = self.store.latest().progress.rounds
        for name, topic in self.topics.items():
            documents = list(islice(self.streams[name], RECORDS_PER_FAULT))
            self.broker.produce(topic, [*documents, b'{"text": "cut sh'])
            self.sent |= {(name, document["id"]) for document in documents}
            self.malformed += 1

    def strike(self, fault: str) -> None:
        """At a random moment, mostly while records are in flight and sometimes during the last fault's recovery."""
        if self.rng.random() < 0.8:
            eventually(
                lambda: self.driver.poll() is not None or self.store.latest().progress.rounds > self.rounds_before
            )
        time.sleep(self.rng.uniform(0, 0.5))
        if self.driver.poll() is not None:
            sys.exit(f"the job exited by itself, with status {self.driver.returncode}")
        if fault == "broker":
            self.broker.down()
            time.sleep(self.rng.uniform(0.5, 3))
            self.broker.up()
        elif fault == "driver":
            self.kill_driver()
            self.driver = self.start_driver()
        else:
            processes.kill(self.rng.choice(eventually(lambda: processes.actors(fault, self.driver.pid))))

    def kill_driver(self) -> None:
        self.driver.kill()
        self.driver.wait()


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--mock", action="store_true", help="on librdkafka's mock broker, which needs no Java")
    arguments = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as scratch, MockBroker() if arguments.mock else ApacheKafka() as broker:
        trial = Trial(Path(scratch), broker, arguments.faults, arguments.seed)
        faults = [FAULTS[number % len(FAULTS)] for number in range(arguments.faults)]
        trial.rng.shuffle(faults)
        try:
            for number, fault in enumerate(faults, 1):
                print(f"fault {number}: {fault}", file=sys.stderr)
                trial.send()
                trial.strike(fault)
        finally:
            trial.kill_driver()
        subprocess.run(command_line("run", trial.job, "--until-idle"), check=True)
        run = open_run(Path(scratch, "run"))
        found = Counter(run.sql("SELECT source, id FROM documents").itertuples(index=False, name=None))
        # A record read twice would show here as a duplicate, so every reject must be one of the malformed ones.
        rejects = run.table("rejects")
    malformed = rejects.query("reason == 'malformed'")["position"].nunique()
    lost = len(trial.sent - found.keys()) + trial.malformed - malformed
    doubled = found.total() - len(found) + len(rejects) - malformed
    print_table(
        ["faults", "records", "lost", "doubled"], [(len(faults), len(trial.sent) + trial.malformed, lost, doubled)]
    )
    if lost or doubled:
        sys.exit(1)


if __name__ == "__main__":
    main()
