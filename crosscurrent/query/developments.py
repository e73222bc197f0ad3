"""What has happened in stories, for alerts: they break, take turns and gather pace."""

from collections.abc import Collection
from typing import Any

from crosscurrent.query.examples import EXAMPLE
from crosscurrent.query.filters.conditions import Condition
from crosscurrent.store.first_reports import LACKS_HOUR
from crosscurrent.store.headlines import with_headline
from crosscurrent.store.snapshot import Snapshot

Row = dict[str, Any]

_EXAMPLES = f"SELECT number AS headline_number, {EXAMPLE} AS example FROM stored.all_documents"

# Each `condition` is on a document, together with its story's `open` and the time when the development was `announced`.


def announced_stories(snapshot: Snapshot, condition: Condition) -> set[int]:
    """Return the announced stories that have a document that meets the condition."""
    query = f"""SELECT DISTINCT story FROM documents
        JOIN (SELECT story, announced, open FROM stored.story_rows WHERE announced IS NOT NULL) USING (story)
        WHERE {condition.sql}"""
    return {story for (story,) in snapshot.execute(query, condition.parameters).fetchall()}


def turns(snapshot: Snapshot, condition: Condition) -> list[Row]:
    """Return the later turns of announced stories that have a document that meets the condition, in order of time.

    A row has `story`, `turn`, `start` (its first report's), `time` (when it became sure), `headline` and `example`.
    """
    found = snapshot.execute(
        f"""SELECT DISTINCT story, turn FROM documents
        JOIN (SELECT story, turn, announced FROM stored.turn_rows WHERE turn > 0) USING (story, turn)
        JOIN (SELECT story, open FROM stored.story_rows WHERE announced IS NOT NULL) USING (story)
        WHERE {condition.sql}""",
        condition.parameters,
    ).fetchall()
    if not found:
        return []
    query = f"""SELECT story, turn, time AS start, announced AS time, headline, example
        FROM turns LEFT JOIN ({_EXAMPLES}) USING (headline_number)
        WHERE (story, turn) IN ({", ".join(map(str, found))})"""
    return list(snapshot.records(f"{query} ORDER BY announced, turn"))


def surges(snapshot: Snapshot, condition: Condition, counted: Condition, sources: int) -> list[Row]:
    """Return each report of an announced story that made so many sources within an hour, in order of time.

    Only the documents that meet `counted` count. A row has `story`, `time`, `pace` (the sources), `headline`
    and `example`.
    """
    touched = snapshot.execute(
        f"""SELECT DISTINCT story FROM (SELECT *, time AS announced FROM documents)
        JOIN (SELECT story, open FROM stored.story_rows WHERE announced IS NOT NULL) USING (story)
        WHERE {condition.sql}""",
        condition.parameters,
    )
    if not (stories := [story for (story,) in touched.fetchall()]):
        return []
    reports = f"""(FROM (
            SELECT *, time AS announced, count(DISTINCT source) OVER (
                PARTITION BY story ORDER BY time RANGE INTERVAL 1 HOUR PRECEDING) AS pace
            FROM (FROM documents WHERE story IN {tuple(stories)} AND NOT {LACKS_HOUR} AND {counted.sql}))
        JOIN (SELECT story, open FROM stored.story_rows) USING (story)
        WHERE pace >= {sources:d} AND {condition.sql})"""
    query = f"SELECT story, time, pace, headline, {EXAMPLE} AS example FROM ({with_headline(reports)})"
    return list(snapshot.records(f"{query} ORDER BY time, number", (condition & counted).parameters))


def describe(snapshot: Snapshot, stories: Collection[int], fewest_sources: int) -> dict[int, Row]:
    """Return the rows of the stories that have enough sources and no hidden topic, the widest first."""
    if not stories:
        return {}
    rows = snapshot.records(
        f"""SELECT story, topic, name, headline, documents, sources, first_source, first_time, first_standing,
               announced, example
        FROM stories LEFT JOIN (SELECT topic, name FROM stored.catalogue) USING (topic)
        LEFT JOIN ({_EXAMPLES}) USING (headline_number)
        WHERE story IN {tuple(stories)} AND sources >= {fewest_sources:d}
          AND (main_topic IS NULL OR main_topic NOT IN (SELECT topic FROM stored.catalogue WHERE hidden))
        ORDER BY sources DESC, documents DESC, story"""
    )
    return {row["story"]: row for row in rows}


def open_stories(snapshot: Snapshot) -> set[int]:
    return {story for (story,) in snapshot.execute("SELECT story FROM stored.open_stories").fetchall()}
