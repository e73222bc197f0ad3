"""What a job reads back from its own run, to measure it, name its topics and resume it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from crosscurrent.models.contract import NO_TOPIC, Event
from crosscurrent.store.catalogue import Entry
from crosscurrent.store.overlays import LIVE_ENTRIES
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.texts import TEXT


def key_words(snapshot: Snapshot, level: str, most: int) -> list[tuple[int, str | None, int, str]]:
    """Return the id, source, hash and spelling of each topic's or theme's first words. A null source is all of them."""
    query = f"""SELECT {level}, source, hash, word FROM stored.{level}_words WHERE rank <= {most}
        ORDER BY {level}, source NULLS FIRST, rank"""
    return snapshot.execute(query).fetchall()


def key_word_hashes(snapshot: Snapshot, most: int) -> dict[str | None, list[np.ndarray]]:
    """Return the hashes of each topic's first words, by source. Those of all sources together are under None."""
    query = f"SELECT source, list(hash) FROM stored.topic_words WHERE rank <= {most} GROUP BY source, topic"
    found = defaultdict(list)
    for source, words in snapshot.execute(query).fetchall():
        found[source].append(np.array(words, np.uint64))
    return found


def spellings(snapshot: Snapshot) -> list[tuple]:
    return snapshot.execute("FROM stored.spellings").fetchall()


def all_topics(snapshot: Snapshot) -> pd.DataFrame:
    """Return every `topic` by id, with its `documents`."""
    return snapshot.execute("SELECT topic, documents FROM topics ORDER BY topic").df()


def topic_sizes(snapshot: Snapshot) -> list[tuple[int, int, int]]:
    """Return each topic that has documents, with its theme and how many have it."""
    query = "SELECT topic, theme, count(*) FROM topic_documents WHERE topic IS NOT NULL GROUP BY ALL ORDER BY topic"
    return snapshot.execute(query).fetchall()


def sample_by_topic(snapshot: Snapshot, rates: Mapping[int, float], characters: int) -> list[tuple]:
    """Return topic, theme, source, draw, language and text of the documents whose draw is below their topic's rate.

    The draw, from 0 to 1, follows from a document's id. With mentions, the text is its first passage on the topic.
    """
    passages = """(SELECT * FROM (SELECT number, topic, theme, arg_min(text, start) AS text FROM mentions GROUP BY ALL)
        JOIN (SELECT number, source, id, sequence, language, NULL::VARCHAR AS title FROM documents) USING (number))"""
    return snapshot.execute(
        f"""SELECT topic, theme, source, draw, language, left({TEXT}, {characters})
        FROM (SELECT topic, theme, source, sequence, language, title, text, hash(source, id) / 2 ** 64 AS draw
              FROM {passages if snapshot.has_mentions else "documents"})
        JOIN (SELECT unnest($topics) AS topic, unnest($rates) AS rate) USING (topic)
        WHERE draw < rate ORDER BY draw, source, sequence, topic""",
        {"topics": list(rates), "rates": list(rates.values())},
    ).fetchall()


def sample_of_windows(snapshot: Snapshot, most: int) -> list[tuple[str, bytes]]:
    """Return the source and the tokens of some documents that the samplers still hold."""
    query = 'SELECT source, tokens FROM stored."window" ORDER BY hash(source, id) LIMIT ?'
    return snapshot.execute(query, [most]).fetchall()


def label_counts(snapshot: Snapshot, latest: int) -> pd.DataFrame:
    """Count the latest labelled documents by source, label, topic and theme. No topic or theme is -1."""
    return snapshot.execute(
        """SELECT source, label, coalesce(topic, -1) AS topic, coalesce(theme, -1) AS theme, count(*) AS documents
        FROM (SELECT source, label, topic, theme FROM documents WHERE label IS NOT NULL ORDER BY round DESC LIMIT ?)
        GROUP BY ALL""",
        [latest],
    ).df()


def live_entries(snapshot: Snapshot) -> list[Entry]:
    """Return the model's live topics, before any edit."""
    return [Entry(*row) for row in snapshot.execute(LIVE_ENTRIES).fetchall()]


def topics_named_by_seeds(snapshot: Snapshot) -> list[tuple[int, str]]:
    """Return each topic that has documents and goes by its seed's name, with that name."""
    query = "SELECT topic, seed FROM stored.live_topics JOIN topics USING (topic) WHERE name = seed AND documents > 0"
    return snapshot.execute(f"{query} ORDER BY topic").fetchall()


def events_since(snapshot: Snapshot, first_round: int) -> list[Event]:
    query = "SELECT kind, id, merged_into, theme FROM events WHERE round >= ? ORDER BY round"
    return [Event(*row) for row in snapshot.execute(query, [first_round]).fetchall()]


def stored_records(snapshot: Snapshot, at_once: int) -> Iterator[list[tuple]]:
    """Yield every stored document in chunks: the first fields of an input's `Document`, and then its sequence."""
    cursor = snapshot.execute(
        "SELECT source, id, text, '', epoch(time), time_origin, title, sequence FROM stored.modelled_documents"
    )
    while chunk := cursor.fetchmany(at_once):
        yield chunk


def assignments(snapshot: Snapshot) -> list[tuple[str, str, str, str, int]]:
    """Return each document's source, id, id as given, text and topic. One under a used id is stored as "id~2"."""
    query = rf"""SELECT source, id, regexp_replace(id, '~\d+$', ''), text, coalesce(topic, {NO_TOPIC})
        FROM documents ORDER BY round"""
    return snapshot.execute(query).fetchall()


def stand_in_tables(snapshot: Snapshot) -> dict[str, pd.DataFrame]:
    """Return, by table, the rows that take the place of a damaged file's."""
    return {table: snapshot.execute(rows).df() for table, rows in snapshot.stand_ins.items()}
