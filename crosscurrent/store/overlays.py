"""Reads what is laid over the model's results, the names and the users' edits, into a snapshot's database."""

from collections.abc import Iterable, Sequence

import duckdb
import pandas as pd

from crosscurrent.store.catalogue import Catalogue, Edit, Entry, Naming, Redirects
from crosscurrent.store.manifest import Manifest
from crosscurrent.store.schema import WORD_SEPARATOR

LISTED_WORDS = 10
# A live job hands out ids that it has not yet committed, so those of users' topics and themes lie well ahead.
ID_HEADROOM = 50_000
MOVING_ACTIONS = ("move", "split", "exclude", "split_story", "merge_stories")  # those with rows in `moves`
WAS_UNASSIGNED = -1  # in `moves`, where null means that format 2 did not record it
EXCLUDED = "taken out of its topic by a user"
WORD_LIST = f"string_agg(word, '{WORD_SEPARATOR}' ORDER BY rank) FILTER (rank <= {LISTED_WORDS})"

LIVE_ENTRIES = f"""
    SELECT topic, theme, coalesce(words, ''), if(established, 'established', 'provisional'), seed
    FROM stored.live_topics
    LEFT JOIN (SELECT topic, {WORD_LIST} AS words FROM stored.topic_words WHERE source IS NULL GROUP BY ALL)
    USING (topic)"""

# Format 1 did not number its edits. The rows of one share their time, and all come before any of a later format.
NUMBERED_EDITS = """
    SELECT * REPLACE (coalesce(edit, dense_rank() OVER (ORDER BY time)) AS edit), edit IS NULL AS follows_merges
    FROM stored.edits"""


def edit_count(manifest: Manifest) -> int:
    """Return a count that grows with every edit and undo, and that compaction leaves alone."""
    return sum(file.rows for file in manifest.tables.get("edits", []))


def respelled(level: str, scan: str, spellings: str) -> str:
    """Return SQL for the key words of topics or themes, as their own documents write them."""
    return f"""
        SELECT listed.* REPLACE (coalesce(own.word, listed.word) AS word) FROM ({scan}) AS listed
        LEFT JOIN (FROM ({spellings}) WHERE level = '{level}') AS own
        ON own.id = listed.{level} AND own.hash = listed.hash AND own.source IS NOT DISTINCT FROM listed.source"""


def read_catalogue(database: duckdb.DuckDBPyConnection) -> Catalogue:
    def rows(query: str) -> list[tuple]:
        return database.execute(query).fetchall()

    def merges(kind: str) -> Redirects:
        return Redirects(rows(f"SELECT id, merged_into FROM stored.events WHERE kind = '{kind}' ORDER BY round"))

    retired = rows("SELECT id, theme, words, 'retired' FROM stored.events WHERE kind = 'retired' ORDER BY round")
    edit_rows = rows(
        f"""SELECT action, topic, merged_into, name, edit, theme, story,
                   edit IN (SELECT undoes FROM stored.edits WHERE action = 'undo'), follows_merges
        FROM ({NUMBERED_EDITS}) ORDER BY edit, action, topic, story"""
    )
    topics, edits = merges("merged"), [Edit(*row) for row in edit_rows]
    for place, edit in enumerate(edits):
        if edit.action == "rename" and edit.topic in topics.target and not edit.follows_merges:
            edits[place] = edit._replace(follows_merges=_was_larger_part(database, topics, edit.topic, edit.edit))
    return Catalogue(
        (Entry(*row) for row in retired + rows(LIVE_ENTRIES)),
        topics,
        merges("theme_merged"),
        edits,
        (Naming(*row) for row in rows(f"SELECT {', '.join(Naming._fields)} FROM stored.names")),
        dict(rows(f"SELECT theme, {WORD_LIST} FROM stored.theme_words WHERE source IS NULL GROUP BY ALL")),
    )


def _was_larger_part(database: duckdb.DuckDBPyConnection, topics: Redirects, topic: int, edit: int) -> bool:
    """Return whether a topic, as it was when edited, made up half or more of what the model merged it into."""
    survivor = topics.resolve(topic)
    parts = [survivor, *(merged for merged in list(topics.target) if topics.resolve(merged) == survivor)]
    query = """SELECT 2 * (SELECT max(documents) FROM stored.edits WHERE edit = $edit) >= count(*)
        FROM stored.modelled_documents WHERE list_contains($parts, topic)
        AND round <= (SELECT max(round) FROM stored.events WHERE kind = 'merged' AND id = $topic)"""
    return bool(database.execute(query, {"edit": edit, "parts": parts, "topic": topic}).fetchall()[0][0])


def add_catalogue(database: duckdb.DuckDBPyConnection, catalogue: Catalogue) -> None:
    entries, themes = catalogue.entries.values(), map(catalogue.theme, catalogue.members)
    described = "name VARCHAR, words VARCHAR, sentence VARCHAR, summary VARCHAR"
    add_table(
        database,
        "catalogue",
        f"topic BIGINT, theme BIGINT, state VARCHAR, hidden BOOLEAN, {described}",
        ((e.topic, e.theme, e.state, e.hidden, e.name, e.words, e.sentence, e.summary) for e in entries),
    )
    add_table(
        database,
        "theme_catalogue",
        f"theme BIGINT, {described}",
        ((e.theme, e.name, e.words, e.sentence, e.summary) for e in themes),
    )
    known = ((topic, catalogue.entry(topic)) for topic in [*catalogue.entries, *catalogue.topics.target])
    add_table(
        database,
        "topic_map",
        "stored_topic BIGINT, topic BIGINT, theme BIGINT",
        ((topic, entry.topic, entry.theme) for topic, entry in known if entry),
    )


def add_table(database: duckdb.DuckDBPyConnection, table: str, columns: str, rows: Iterable[tuple]) -> None:
    database.execute(f"CREATE TABLE stored.{table} ({columns})")
    if listed := list(rows):
        database.from_df(pd.DataFrame(listed, dtype=object)).insert_into(f"stored.{table}")


def with_moves(database: duckdb.DuckDBPyConnection, edits: Sequence[Edit]) -> str:
    """Return SQL for the stored documents, each where users last put it. A run without moves pays nothing."""
    actions = {edit.edit: edit.action for edit in edits if edit.action in MOVING_ACTIONS and not edit.undone}
    if not any(edit.action in MOVING_ACTIONS for edit in edits):
        return "FROM stored.modelled_documents"
    modelled = _without_undone_lessons(database, [edit.edit for edit in edits if edit.action == "undo"])
    if not actions:
        return f"FROM {modelled}"
    add_table(database, "moving_edits", "edit BIGINT, action VARCHAR", actions.items())
    database.execute(
        """CREATE TABLE stored.moved AS
        WITH moves AS (FROM stored.moves JOIN stored.moving_edits USING (edit)),
        placed AS (
            SELECT source, sequence, max(edit) FILTER (action IN ('move', 'split')) AS placed_by,
                   arg_max(topic, edit) FILTER (action IN ('move', 'split')) AS put_in,
                   arg_max(story, edit) AS put_in_story
            FROM moves GROUP BY ALL),
        excluded AS (
            SELECT source, sequence, list(DISTINCT same.stored_topic) AS kept_out_of
            FROM moves JOIN placed USING (source, sequence)
            JOIN stored.topic_map AS map ON map.stored_topic = moves.topic
            JOIN stored.topic_map AS same ON same.topic = map.topic
            WHERE action = 'exclude' AND edit > coalesce(placed_by, 0) GROUP BY ALL)
        FROM placed LEFT JOIN excluded USING (source, sequence)"""
    )
    is_out = "list_contains(kept_out_of, coalesce(put_in, topic))"
    return f"""
        SELECT document.* REPLACE (
            if({is_out}, NULL, coalesce(put_in, topic)) AS topic,
            CASE WHEN {is_out} THEN NULL WHEN put_in IS NULL THEN confidence ELSE 1 END AS confidence,
            CASE WHEN {is_out} THEN '{EXCLUDED}' WHEN put_in IS NULL THEN reason END AS reason,
            coalesce(put_in_story, story) AS story)
        FROM {modelled} AS document LEFT JOIN stored.moved USING (source, sequence)"""


def _without_undone_lessons(database: duckdb.DuckDBPyConnection, undos: list[int]) -> str:
    """Return a relation with the documents that followed an undone edit put back, until the model next moves them."""
    database.execute(
        """CREATE TABLE stored.returned AS SELECT source, sequence, topic AS steered_to, arg_max(was, edit) AS was
        FROM stored.moves WHERE edit IN (SELECT unnest(?::BIGINT[])) GROUP BY ALL""",
        [undos],
    )
    if not database.execute("FROM stored.returned LIMIT 1").fetchall():
        return "stored.modelled_documents"
    return f"""(
        SELECT document.* REPLACE (if(was IS NULL, topic, nullif(was, {WAS_UNASSIGNED})) AS topic)
        FROM stored.modelled_documents AS document LEFT JOIN stored.returned AS back
        ON back.source = document.source AND back.sequence = document.sequence
           AND steered_to IS NOT DISTINCT FROM document.topic)"""
