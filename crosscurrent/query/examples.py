"""The documents that an alert quotes. Copies of one text count as one example."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from crosscurrent.query.filters.conditions import Condition
from crosscurrent.query.trends import Rise
from crosscurrent.store.snapshot import Snapshot

Example = dict[str, Any]

EXAMPLE = """{'source': source, 'id': id, 'time': strftime(time, '%Y-%m-%dT%H:%M:%S+00:00'),
    'title': left(title, 300), 'text': left(text, 300), 'url': left(url, 2000)}"""
_EXAMPLES = 3
_SAME_TEXT = "coalesce(fingerprint::VARCHAR, text)"


class Matches(NamedTuple):
    documents: int
    newest: datetime | None
    examples: list[Example]  # the latest


def find_matches(snapshot: Snapshot, condition: Condition) -> Matches:
    """Count the documents that meet a condition, and quote the latest."""
    [(documents, newest, examples)] = snapshot.execute(
        f"""SELECT coalesce(sum(copies), 0)::BIGINT, max(newest), arg_max(example, place, {_EXAMPLES})
        FROM (SELECT count(*) AS copies, max(time) AS newest, arg_max({EXAMPLE}, (round, sequence)) AS example,
                     max((coalesce(epoch(time), 0), round, sequence)) AS place
              FROM documents WHERE {condition.sql} GROUP BY {_SAME_TEXT})""",
        condition.parameters,
    ).fetchall()
    return Matches(documents, newest, examples or [])


def topic_spans(snapshot: Snapshot, condition: Condition) -> dict[int, list[Any]]:
    """Return the first and last time of each topic's documents that meet a condition."""
    query = f"""SELECT topic, min(time), max(time) FROM topic_documents WHERE {condition.sql}
        GROUP BY ALL HAVING count(time)"""
    return {topic: span for topic, *span in snapshot.execute(query, condition.parameters).fetchall()}


def burst_examples(snapshot: Snapshot, rises: Sequence[Rise], condition: Condition) -> list[list[Example]]:
    """Return, for each burst, the documents that are most surely of its topic."""
    if not rises:
        return []
    bursts = [
        {
            "place": place,
            "topic": rise.topic,
            "one": rise.source or "",
            "since": rise.start.start,
            "ends": rise.last.end,
        }
        for place, rise in enumerate(rises)
    ]
    rows = snapshot.execute(
        f"""SELECT place, arg_max(example, rank, {_EXAMPLES}) FROM (
            SELECT place, arg_max({EXAMPLE}, confidence) AS example, max((confidence, id)) AS rank
            FROM (FROM topic_documents WHERE {condition.sql})
            JOIN (SELECT unnest($bursts, recursive := true)) USING (topic)
            WHERE time >= since AND time < ends AND one IN ('', source) GROUP BY place, {_SAME_TEXT})
        GROUP BY place""",
        {**condition.parameters, "bursts": bursts},
    )
    found = dict(rows.fetchall())
    return [found.get(place) or [] for place in range(len(rises))]
