"""The SQL views over one manifest's files."""

import glob

import duckdb
import pandas as pd

from crosscurrent.filesystem import Folder
from crosscurrent.store.catalogue import NAME_WORDS, Catalogue, Edit, Entry, Redirects
from crosscurrent.store.manifest import Manifest
from crosscurrent.store.remote import ListedFiles
from crosscurrent.store.schema import SCHEMAS, WORD_SEPARATOR
from crosscurrent.store.story_views import STORIES, add_story_tables

_LISTED_WORDS = 10
_WORD_LIST = f"string_agg(word, '{WORD_SEPARATOR}' ORDER BY rank) FILTER (rank <= {_LISTED_WORDS})"
_DOCUMENT_COLUMNS = ", ".join(f'"{column}"' for column in SCHEMAS["documents"])
# What the view `documents` shows in place of a stored column. The others are shown as they are stored.
_RESOLVED_COLUMNS = {"topic": "map.topic, map.theme", "story": "coalesce(merged.story, document.story) AS story"}
_SHOWN_COLUMNS = ", ".join(_RESOLVED_COLUMNS.get(name, f'document."{name}"') for name in SCHEMAS["documents"])

LIVE_ENTRIES = f"""
    SELECT topic, theme, coalesce(words, ''), if(established, 'established', 'provisional'), seed
    FROM stored.live_topics
    LEFT JOIN (SELECT topic, {_WORD_LIST} AS words FROM stored.topic_words WHERE source IS NULL GROUP BY ALL)
    USING (topic)"""

# In the order that they depend on one another. The stored tables are in the schema `stored`.
_VIEWS = {
    "documents": f"""
        SELECT {_SHOWN_COLUMNS}
        FROM stored.all_documents AS document LEFT JOIN stored.topic_map AS map ON map.stored_topic = document.topic
        LEFT JOIN stored.story_map AS merged ON merged.stored_story = document.story""",
    "stories": STORIES,
    "topic_words": """
        SELECT topic, source, rank, word, weight FROM stored.topic_words SEMI JOIN stored.catalogue USING (topic)""",
    "theme_words": "SELECT theme, source, rank, word, weight FROM stored.theme_words",
    "noise_words": "SELECT source, rank, word, weight FROM stored.noise_words",
    "topic_sources": f"""
        SELECT topic, source, documents, words, first_time, last_time
        FROM (SELECT topic, source, count(*) AS documents, min(time) AS first_time, max(time) AS last_time
              FROM documents WHERE topic IS NOT NULL GROUP BY ALL)
        LEFT JOIN (SELECT topic, source, {_WORD_LIST} AS words FROM topic_words GROUP BY ALL) USING (topic, source)""",
    "topics": """
        SELECT topic, theme, name, words, coalesce(documents, 0) AS documents, coalesce(sources, 0) AS sources,
               state, hidden
        FROM stored.catalogue
        LEFT JOIN (SELECT topic, count(*) AS documents, count(DISTINCT source) AS sources FROM documents GROUP BY ALL)
        USING (topic)""",
    # A theme whose topics have all retired has no words of its own any more, and borrows its largest topic's.
    "themes": f"""
        SELECT theme,
               array_to_string(string_split(coalesce(words, borrowed), '{WORD_SEPARATOR}')[:{NAME_WORDS}],
                               '{WORD_SEPARATOR}') AS name,
               coalesce(words, borrowed) AS words, documents, topics
        FROM (SELECT theme, sum(documents)::BIGINT AS documents, count(*) AS topics,
                     first(words ORDER BY documents DESC, topic) AS borrowed FROM topics GROUP BY ALL)
        LEFT JOIN (SELECT theme, {_WORD_LIST} AS words FROM theme_words WHERE source IS NULL GROUP BY ALL)
        USING (theme)""",
}

# Rows come out in the same order however the files have been compacted.
ORDER = {
    "documents": "round, source, sequence",
    "stories": "sources DESC, documents DESC, story",
    "topics": "documents DESC, topic",
    "themes": "documents DESC, theme",
    "topic_sources": "topic, source",
    "topic_words": "topic, source NULLS FIRST, rank",
    "theme_words": "theme, source NULLS FIRST, rank",
    "noise_words": "source, rank",
    "metrics": "time, source NULLS FIRST, metric",
    "events": "round, id, kind",
    "edits": "time",
}


def table_names(manifest: Manifest) -> list[str]:
    return sorted({*_VIEWS, *SCHEMAS, *manifest.tables} - {"window", "live_topics", "open_stories", "ended_stories"})


def connect(folder: Folder, manifest: Manifest) -> tuple[duckdb.DuckDBPyConnection, Catalogue]:
    # Left to itself, DuckDB downloads an extension when it sees a URL.
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    database.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false; CREATE SCHEMA stored")
    if not folder.is_local:
        database.register_filesystem(ListedFiles(folder, manifest))
    for table in SCHEMAS.keys() | manifest.tables.keys():
        database.execute(f"CREATE VIEW stored.{identifier(table)} AS {_scan(folder, manifest, table)}")
    database.execute(
        f"""CREATE VIEW stored.all_documents AS
        SELECT {_DOCUMENT_COLUMNS} FROM stored.documents UNION ALL SELECT {_DOCUMENT_COLUMNS} FROM stored."window" """
    )
    catalogue = _read_catalogue(database)
    _add_catalogue(database, catalogue)
    add_story_tables(database)
    plain = {name: f"FROM stored.{identifier(name)}" for name in table_names(manifest) if name not in _VIEWS}
    for name, query in (_VIEWS | plain).items():
        database.execute(f"CREATE VIEW {identifier(name)} AS {query}")
    return database, catalogue


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _scan(folder: Folder, manifest: Manifest, table: str) -> str:
    """A column that a file lacks, being older than the column, is null there."""
    columns = SCHEMAS.get(table, {"empty": "BOOLEAN"})
    no_rows = f"SELECT {', '.join(f'NULL::{kind} AS {identifier(name)}' for name, kind in columns.items())} WHERE false"
    if not (files := manifest.tables.get(table)):
        return no_rows
    root = glob.escape(folder.url("")) if folder.is_local else f"{ListedFiles.protocol}://"
    paths = ", ".join(literal(root + file.path) for file in files)
    scan = f"FROM read_parquet([{paths}], hive_partitioning = false, union_by_name = true)"
    if table not in SCHEMAS:
        return scan
    return f"SELECT {', '.join(map(identifier, columns))} FROM ({no_rows} UNION ALL BY NAME {scan})"


def _read_catalogue(database: duckdb.DuckDBPyConnection) -> Catalogue:
    def rows(query: str) -> list[tuple]:
        return database.execute(query).fetchall()

    def merges(kind: str) -> Redirects:
        return Redirects(rows(f"SELECT id, merged_into FROM stored.events WHERE kind = '{kind}' ORDER BY round"))

    retired = rows("SELECT id, theme, words, 'retired' FROM stored.events WHERE kind = 'retired' ORDER BY round")
    live = rows(LIVE_ENTRIES)
    edits = [Edit(*row) for row in rows("SELECT action, topic, merged_into, name FROM stored.edits ORDER BY time")]
    return Catalogue((Entry(*row) for row in retired + live), merges("merged"), merges("theme_merged"), edits)


def _add_catalogue(database: duckdb.DuckDBPyConnection, catalogue: Catalogue) -> None:
    def add(table: str, columns: str, rows: list[tuple]) -> None:
        database.execute(f"CREATE TABLE stored.{table} ({columns})")
        if rows:
            database.from_df(pd.DataFrame(rows)).insert_into(f"stored.{table}")

    add(
        "catalogue",
        "topic BIGINT, theme BIGINT, name VARCHAR, words VARCHAR, state VARCHAR, hidden BOOLEAN",
        [(e.topic, e.theme, e.name, e.words, e.state, e.hidden) for e in catalogue.entries.values()],
    )
    known = ((topic, catalogue.entry(topic)) for topic in [*catalogue.entries, *catalogue.topics.target])
    add(
        "topic_map",
        "stored_topic BIGINT, topic BIGINT, theme BIGINT",
        [(topic, entry.topic, entry.theme) for topic, entry in known if entry],
    )
