"""The messages that tell other programs what a run has gained since some round."""

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any

from crosscurrent.query import trends
from crosscurrent.query.analysis import Analysis
from crosscurrent.store.snapshot import Snapshot

if TYPE_CHECKING:
    from crosscurrent.ingest.kafka.sending import Kind
    from crosscurrent.ingest.kafka.settings import SinkSettings

Message = tuple["Kind", str, dict[str, Any]]  # kind, key, value


def _iso(column: str) -> str:
    return f"strftime({column}, '%Y-%m-%dT%H:%M:%S.%fZ') AS {column}"


# Titles and links are cut short, since one message past the broker's limit would block the sink for ever.
_ASSIGNMENTS = f"""
    SELECT source, id, {_iso("time")}, left(title, 1000) AS title,
           left(url, 2000) AS url, topic, theme, first_topic, confidence, reason, round, story, first_story
    FROM documents WHERE round >= ?"""
_EVENTS = """
    SELECT kind AS event, id AS topic, merged_into, round, nullif(coalesce(catalogue.words, events.words), '') AS words
    FROM events LEFT JOIN stored.catalogue ON catalogue.topic = events.id
    WHERE round >= ? AND kind <> 'theme_merged' ORDER BY round, id"""
# A story is sent when it is announced, and again, under the same key, whenever documents join it.
_STORIES = f"""
    SELECT 'story' AS event, topic, NULL AS merged_into, round, nullif(words, '') AS words, story, headline,
           documents, sources, first_source, first_url, {_iso("first_time")}, {_iso("last_time")}, {_iso("announced")},
           related, coalesce(absorbed, []) AS absorbed
    FROM stories
    JOIN (SELECT story, max(round) AS round FROM documents WHERE round >= ? GROUP BY story) USING (story)
    LEFT JOIN stored.catalogue USING (topic)
    LEFT JOIN (SELECT number AS first_report, left(url, 2000) AS first_url FROM documents) USING (first_report)
    LEFT JOIN (SELECT story, list(stored_story ORDER BY stored_story) AS absorbed FROM stored.story_map GROUP BY story)
    USING (story)
    WHERE stories.announced IS NOT NULL ORDER BY stories.announced, story"""


def messages(snapshot: Snapshot, settings: "SinkSettings", first_round: int) -> Iterator[Message]:
    if settings.assignments_topic:
        for row in snapshot.records(_ASSIGNMENTS, [first_round]):
            yield "assignment", f"{row['source']}/{row['id']}", row
    if settings.events_topic:
        for row in snapshot.records(_STORIES, [first_round]):
            yield "event", f"story/{row['story']}", row
        for row in snapshot.records(_EVENTS, [first_round]):
            yield "event", f"{row['event']}/{row['topic']}/{row['round']}", row
        yield from _burst_messages(snapshot, first_round)


def _burst_messages(snapshot: Snapshot, first_round: int) -> Iterator[Message]:
    """Yield the bursts. One is sent again, with later figures and the same key, whenever new documents join it."""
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
            "first_source": rise.first_document and rise.first_document.source,
        }
        yield "event", f"bursting/{rise.topic}/{flagged}", value
