"""The SQL views over one manifest's files."""

import glob
from collections.abc import Mapping

import duckdb

from crosscurrent.database import open_database
from crosscurrent.filesystem import Folder
from crosscurrent.store import overlays
from crosscurrent.store.catalogue import Catalogue
from crosscurrent.store.manifest import Manifest
from crosscurrent.store.mention_views import mention_views
from crosscurrent.store.remote import ListedFiles
from crosscurrent.store.schema import SCHEMAS
from crosscurrent.store.story_views import STORIES, TURN, TURNS, add_story_tables

_DOCUMENT_COLUMNS = ", ".join(f'"{column}"' for column in SCHEMAS["documents"])
# What the view `documents` shows in place of a stored column. The others are shown as they are stored.
_RESOLVED_COLUMNS = {"topic": "map.topic, map.theme", "story": "coalesce(merged.story, document.story) AS story"}
_SHOWN_COLUMNS = ", ".join(
    _RESOLVED_COLUMNS.get(name, f'document."{name}"') for name in SCHEMAS["documents"] if name != "mentions"
)

_INNER_TABLES = {
    "window",
    "erasures",
    "erased_rejects",
    "lessons",
    "live_topics",
    "open_stories",
    "ended_stories",
    "watch_edits",
    "names",
    "spellings",
    "text_index",
}

# In the order that they depend on one another. The stored tables are in the schema `stored`.
_VIEWS = {
    "documents": f"""
        SELECT {_SHOWN_COLUMNS}, {TURN}
        FROM stored.all_documents AS document LEFT JOIN stored.topic_map AS map ON map.stored_topic = document.topic
        LEFT JOIN stored.story_map AS merged ON merged.stored_story = document.story
        LEFT JOIN stored.turn_starts ON turned_story = coalesce(merged.story, document.story)""",
    "mentions": "",  # these two depend on the run
    "topic_documents": "",
    "stories": STORIES,
    "turns": TURNS,
    "topic_words": """
        SELECT topic, source, rank, word, weight FROM stored.topic_words SEMI JOIN stored.catalogue USING (topic)""",
    "theme_words": "SELECT theme, source, rank, word, weight FROM stored.theme_words",
    "noise_words": "SELECT source, rank, word, weight FROM stored.noise_words",
    "topic_sources": f"""
        SELECT topic, source, documents, words, first_time, last_time
        FROM (SELECT topic, source, count(*) AS documents, min(time) AS first_time, max(time) AS last_time
              FROM topic_documents WHERE topic IS NOT NULL GROUP BY ALL)
        LEFT JOIN (SELECT topic, source, {overlays.WORD_LIST} AS words FROM topic_words GROUP BY ALL)
        USING (topic, source)""",
    "topics": """
        SELECT topic, theme, name, words, coalesce(documents, 0) AS documents, coalesce(sources, 0) AS sources,
               state, hidden, sentence, summary
        FROM stored.catalogue
        LEFT JOIN (SELECT topic, count(*) AS documents, count(DISTINCT source) AS sources
                   FROM topic_documents GROUP BY ALL)
        USING (topic)""",
    "themes": """
        SELECT theme, name, words, documents, topics, sentence, summary
        FROM (SELECT theme, sum(documents)::BIGINT AS documents, count(*) AS topics FROM topics GROUP BY ALL)
        JOIN stored.theme_catalogue USING (theme)""",
    "edits": f"SELECT * EXCLUDE (follows_merges) FROM ({overlays.NUMBERED_EDITS})",
}

# Rows come out in the same order however the files have been compacted.
ORDER = {
    "documents": "round, source, sequence",
    "mentions": 'number, start, "end", topic',
    "topic_documents": "round, source, sequence, topic",
    "stories": "sources DESC, documents DESC, story",
    "turns": "story, turn",
    "topics": "documents DESC, topic",
    "themes": "documents DESC, theme",
    "topic_sources": "topic, source",
    "topic_words": "topic, source NULLS FIRST, rank",
    "theme_words": "theme, source NULLS FIRST, rank",
    "noise_words": "source, rank",
    "metrics": "time, source NULLS FIRST, metric",
    "events": "round, id, kind",
    "edits": "edit, action, topic, story",
    "boilerplate": "documents DESC, text",
    "moves": "edit, source, sequence",
}


def table_names(manifest: Manifest) -> list[str]:
    return sorted({*_VIEWS, *SCHEMAS, *manifest.tables} - _INNER_TABLES)


def connect(
    folder: Folder, manifest: Manifest, stand_ins: Mapping[str, str] | None = None
) -> tuple[duckdb.DuckDBPyConnection, Catalogue]:
    """Open a commit in DuckDB. `stand_ins` holds, by table, a query for rows that replace a lost file's."""
    database = open_database()
    database.execute("CREATE SCHEMA stored")
    if not folder.is_local:
        database.register_filesystem(ListedFiles(folder, manifest))
    scans = {table: scan_table(folder, manifest, table) for table in [*SCHEMAS, *manifest.tables]}
    for table, rows in (stand_ins or {}).items():
        scans[table] = f"FROM ({scans[table]}) UNION ALL BY NAME {rows}"
    for level in ("topic", "theme") if "spellings" in manifest.tables else ():
        scans[f"{level}_words"] = overlays.respelled(level, scans[f"{level}_words"], scans["spellings"])
    for table, scan in scans.items():
        _add_view(database, f"stored.{identifier(table)}", scan)
    documents = " UNION ALL ".join(f'SELECT {_DOCUMENT_COLUMNS} FROM stored."{t}"' for t in ("documents", "window"))
    _add_view(database, "stored.modelled_documents", documents)
    catalogue = overlays.read_catalogue(database)
    overlays.add_catalogue(database, catalogue)
    _add_view(database, "stored.all_documents", overlays.with_moves(database, catalogue.edits))
    database.execute(f"CREATE MACRO run_zone() AS {literal(manifest.settings.get('timezone') or 'UTC')}")
    add_story_tables(database, catalogue.edits)
    plain = {name: f"FROM stored.{identifier(name)}" for name in table_names(manifest) if name not in _VIEWS}
    for name, query in (_VIEWS | mention_views(manifest, catalogue.edits) | plain).items():
        _add_view(database, identifier(name), query)
    return database, catalogue


def _add_view(database: duckdb.DuckDBPyConnection, name: str, query: str) -> None:
    """Add a view that is bound when it is read. Binding them all takes longer than most questions."""
    database.execute(f"CREATE VIEW {name} WITH (defer_binding) AS {query}")


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def scan_table(folder: Folder, manifest: Manifest, table: str) -> str:
    """Return SQL that scans a table. A column that a file lacks, being older than the column, is null there."""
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
