"""Publishes committed results to Kafka. The run records how far it has come, so none is skipped."""

from contextlib import closing

from crosscurrent.ingest.kafka.sending import KafkaSink
from crosscurrent.ingest.kafka.settings import SinkSettings
from crosscurrent.query.published import messages
from crosscurrent.store.commits import Store
from crosscurrent.store.snapshot import Snapshot


def publish_results(output: str, settings: SinkSettings) -> None:
    snapshot = Snapshot(Store(output))
    published, rounds = snapshot.manifest.rounds_published, snapshot.manifest.progress.rounds
    if published < rounds:
        with closing(KafkaSink(settings)) as sink:
            sink.send(messages(snapshot, settings, published))
        snapshot.store.commit(lambda manifest: manifest.replace(rounds_published=rounds))
