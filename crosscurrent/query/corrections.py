"""What an edit needs to know about a run. None of it heeds an analysis's focus."""

from collections.abc import Collection, Sequence
from datetime import datetime

import pandas as pd

from crosscurrent.query.filters.sql import Condition
from crosscurrent.store.overlays import WAS_UNASSIGNED
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.texts import TEXT

_BEGINNING = f"left({TEXT}, 2000)"
_MEMBERS, _OTHERS = 1_000, 5_000  # the latest documents, among which a review looks


def topic_sizes(snapshot: Snapshot) -> dict[int, int]:
    return dict(snapshot.execute("SELECT topic, documents FROM topics WHERE documents > 0").fetchall())


def model_themes(snapshot: Snapshot) -> set[int]:
    """Return every theme id that the model has given out."""
    query = "SELECT theme FROM stored.live_topics UNION SELECT theme FROM stored.events"
    return {theme for (theme,) in snapshot.execute(query).fetchall()}


def tree_joins(snapshot: Snapshot) -> list[tuple[int, int, bool]]:
    """Return the stored tree's joins in order, each with whether it lies within a theme."""
    if "tree" not in snapshot.manifest.tables:
        return []
    return snapshot.execute('SELECT "left", "right", within_theme FROM tree ORDER BY step').fetchall()


def edit_summaries(snapshot: Snapshot) -> dict[int, tuple[datetime, str | None, int]]:
    """Return each edit's time, description and count of documents."""
    query = "SELECT edit, min(time), min(description), coalesce(min(documents), 0) FROM edits GROUP BY edit"
    return {row[0]: row[1:] for row in snapshot.execute(query).fetchall()}


def story_summary(snapshot: Snapshot, story: int) -> tuple[int, str, int] | None:
    """Return a story's id after merges, its headline and its size."""
    query = """SELECT story, headline, documents FROM stories
        WHERE story = coalesce((SELECT story FROM stored.story_map WHERE stored_story = $story), $story)"""
    return snapshot.execute(query, {"story": story}).fetchone()


def documents_of_stories(snapshot: Snapshot, stories: list[int]) -> pd.DataFrame:
    """Return the source, sequence and story of each of these stories' documents."""
    query = "SELECT source, sequence, story FROM documents WHERE list_contains($stories, story) ORDER BY ALL"
    return snapshot.execute(query, {"stories": stories}).df()


def chosen_documents(snapshot: Snapshot, condition: Condition) -> pd.DataFrame:
    """Return the source, id, sequence and topic of each document that meets the condition."""
    query = f"SELECT source, id, sequence, topic FROM documents WHERE {condition.sql} ORDER BY round, source, sequence"
    return snapshot.execute(query, condition.parameters).df()


def among(names: Sequence[Sequence[str]]) -> Condition:
    """Return the condition that picks documents by their sources and ids."""
    return Condition("[source, id] IN (SELECT unnest($named::VARCHAR[][]))", {"named": names})


def texts_of_topic(snapshot: Snapshot, topic: int, limit: int) -> pd.DataFrame:
    """Return the source, sequence and opening text of a topic's documents, shuffled the same way each time."""
    query = f"""SELECT source, sequence, {_BEGINNING} AS text FROM documents WHERE topic = ?
        ORDER BY hash(source, id), sequence LIMIT ?"""
    return snapshot.execute(query, [topic, limit]).df()


def review_candidates(snapshot: Snapshot, topic: int) -> list[tuple[str, str, str | None, str, bool, bool, str]]:
    """Return the latest documents in and out of a topic: source, id, title, text, member, answered, opening."""
    edits = [edit.edit for edit in snapshot.catalogue.edits if edit.action in ("move", "exclude") and not edit.undone]
    return snapshot.execute(
        f"""WITH answered AS (
            SELECT DISTINCT source, sequence, true AS is_answered FROM stored.moves
            WHERE edit IN (SELECT unnest($edits::BIGINT[]))),
        chosen AS (
            SELECT source, sequence, coalesce(topic = $topic, false) AS member, is_answered IS NOT NULL AS answered
            FROM documents LEFT JOIN answered USING (source, sequence)
            QUALIFY row_number() OVER (PARTITION BY member, answered ORDER BY round DESC, hash(source, id))
                    <= if(member, {_MEMBERS}, {_OTHERS}))
        SELECT source, id, title, text, member, answered, {_BEGINNING}
        FROM chosen JOIN stored.all_documents USING (source, sequence) ORDER BY round DESC, source, sequence""",
        {"topic": topic, "edits": edits},
    ).fetchall()


def with_model_topics(snapshot: Snapshot, moves: pd.DataFrame) -> pd.DataFrame:
    """Return the moves, each with the topic that the model has its document in as `was`."""
    query = f"""SELECT source, sequence, coalesce(topic, {WAS_UNASSIGNED}) AS was FROM stored.modelled_documents
        WHERE sequence IN (SELECT unnest(?::BIGINT[]))"""
    modelled = snapshot.execute(query, [moves["sequence"].tolist()]).df()
    return moves.merge(modelled.drop_duplicates(["source", "sequence"]), on=["source", "sequence"], how="left")


def steered_documents(snapshot: Snapshot, edits: Collection[int], made: Collection[int]) -> pd.DataFrame:
    """Return the documents that some edits moved, and those that the model has since put in the topics they made.

    Each has its source, sequence and opening text, the model's `topic`, and the topic that it `was` in before anyone
    moved it, which is null if it came later.
    """
    return snapshot.execute(
        f"""WITH earliest AS (
            SELECT source, sequence, arg_min(was, edit) AS was, bool_or(list_contains($edits, edit)) AS is_moved
            FROM stored.moves WHERE story IS NULL AND tone IS NULL GROUP BY ALL)
        SELECT source, sequence, {_BEGINNING} AS text, topic,
               (SELECT arg_min(earlier, place) FROM (VALUES (1, was), (2, coalesce(first_topic, {WAS_UNASSIGNED})))
                AS known(place, earlier) WHERE NOT list_contains($made, earlier)) AS was
        FROM stored.modelled_documents LEFT JOIN earliest USING (source, sequence)
        WHERE is_moved OR list_contains($made, topic) ORDER BY source, sequence""",
        {"edits": [*edits], "made": [*made, -2]},
    ).df()
