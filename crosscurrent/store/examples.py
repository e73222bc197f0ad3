"""Looks up the documents that users have moved into a topic, or kept out of one."""

from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.texts import TEXT

_MOST_EXAMPLES = 500  # of a topic, and as many against it: the latest to be moved
_EXAMPLE_CHARACTERS = 20_000
_TAUGHT = f"""
    WITH taught AS (
        SELECT source, sequence, put_in AS taught, true AS belong, placed_by AS edit FROM stored.moved
        WHERE put_in IS NOT NULL AND NOT coalesce(list_contains(kept_out_of, put_in), false)
        UNION ALL
        SELECT source, sequence, topic, false, max(edit)
        FROM stored.moves JOIN stored.moving_edits USING (edit) JOIN stored.moved USING (source, sequence)
        WHERE action = 'exclude' AND edit > coalesce(placed_by, 0) GROUP BY ALL)
    FROM taught QUALIFY row_number() OVER (
        PARTITION BY taught, belong ORDER BY edit DESC, hash(source, sequence)) <= {_MOST_EXAMPLES}"""
_READ = f"language, left({TEXT}, {_EXAMPLE_CHARACTERS})"


def stored_examples(snapshot: Snapshot) -> list[tuple]:
    """Return each one's topic, whether it belongs there, and its source, language and text."""
    return _examples(snapshot, "modelled_documents", _READ)


def expired_examples(snapshot: Snapshot) -> list[tuple]:
    """Return the same of those that retention has deleted, with `words` and `pieces` in place of the text."""
    return _examples(snapshot, "lessons", "language, words, pieces")


def moved_documents(snapshot: Snapshot) -> list[tuple]:
    """Return the source, sequence, language and text of each document that any edit, even one undone, has moved."""
    query = f"""SELECT source, sequence, {_READ} FROM stored.modelled_documents
        SEMI JOIN (FROM stored.moves WHERE topic IS NOT NULL) USING (source, sequence) ORDER BY source, sequence"""
    return snapshot.execute(query).fetchall()


def _examples(snapshot: Snapshot, table: str, columns: str) -> list[tuple]:
    query = f"""SELECT taught, belong, source, {columns} FROM ({_TAUGHT})
        JOIN stored.{table} USING (source, sequence) ORDER BY taught, belong, source, sequence"""
    return snapshot.execute(query).fetchall()
