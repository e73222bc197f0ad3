"""Publishes committed results to Kafka. The run records how far it has come, so none is skipped."""

from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from typing import Any

from crosscurrent.ingest.kafka.sending import KafkaSink, Kind
from crosscurrent.ingest.kafka.settings import SinkSettings
from crosscurrent.store.commits import Store
from crosscurrent.store.queries import trends
from crosscurrent.store.queries.analysis import Analysis
from crosscurrent.store.snapshot import Snapshot

Message = tuple[Kind, str, dict[str, Any]]  # kind, key, value

# Titles and links are cut short, since one message past the broker's limit would block the sink for ever.
_ASSIGNMENTS = """
    SELECT source, id, strftime(time, '%Y-%m-%dT%H:%M:%S.%fZ') AS time, left(title, 1000) AS title,
           left(url, 2000) AS url, topic, theme, first_topic, confidence, reason, round
    FROM documents WHERE round >= ?"""
_EVENTS = """
    SELECT kind AS event, id AS topic, merged_into, round, nullif(coalesce(catalogue.words, events.words), '') AS words
    FROM events LEFT JOIN stored.catalogue ON catalogue.topic = events.id
    WHERE round >= ? AND kind <> 'theme_merged' ORDER BY round, id"""


def publish_results(output: str, settings: SinkSettings) -> None:
    snapshot = Snapshot(Store(output))
    published, rounds = snapshot.manifest.rounds_published, snapshot.manifest.progress.rounds
    if published < rounds:
        with closing(KafkaSink(settings)) as sink:
            sink.send(_messages(snapshot, settings, published))
        snapshot.store.commit(lambda manifest: manifest.replace(rounds_published=rounds))


def _messages(snapshot: Snapshot, settings: SinkSettings, first_round: int) -> Iterator[Message]:
    if settings.assignments_topic:
        for row in snapshot.records(_ASSIGNMENTS, [first_round]):
            yield "assignment", f"{row['source']}/{row['id']}", row
    if settings.events_topic:
        for row in snapshot.records(_EVENTS, [first_round]):
            yield "event", f"{row['event']}/{row['topic']}/{row['round']}", row
        yield from _burst_messages(snapshot, first_round)


def _burst_messages(snapshot: Snapshot, first_round: int) -> Iterator[Message]:
    """A burst is sent again, with later figures and the same key, whenever new documents join it."""
    analysis = Analysis(snapshot)
    for rise in trends.growing(analysis, first_round):
        flagged = rise.flagged.start.isoformat() if isinstance(rise.flagged.start, datetime) else rise.flagged.start
        value = {
            "event": "bursting",
            "topic": rise.topic,
            "merged_into": None,
            "round": snapshot.manifest.progress.rounds - 1,
            "words": analysis.entry(rise.topic).words or None,
            "name": rise.name,
            "new": rise.kind == "new",
            "since": rise.start.start,
            "documents": rise.documents,
            "expected": round(rise.expected, 2),
            "first_source": rise.arrivals[0].source,
        }
        yield "event", f"bursting/{rise.topic}/{flagged}", value
