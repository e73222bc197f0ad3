"""A run's table, whole or filtered, as JSON Lines, CSV, a workbook or Parquet."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from datetime import tzinfo
from pathlib import Path
from typing import IO

import orjson

from crosscurrent.errors import UserError
from crosscurrent.query.analysis import EVERYTHING, Analysis
from crosscurrent.query.attributes import attribute_types
from crosscurrent.query.documents import Selection, selected
from crosscurrent.query.filters.conditions import mention_condition
from crosscurrent.query.filters.syntax import ATTRIBUTE_PREFIX
from crosscurrent.query.sheets import Row, write_rows
from crosscurrent.query.story_tables import story_tables
from crosscurrent.store.schema import WORD_SEPARATOR
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.views import ORDER, identifier, literal

_COUNTS = {"documents": "count(*)", "sources": "count(DISTINCT source)"}
# The tables that a filter narrows: the columns that tie a row to its documents, and those that are counted again.
_SUMMARIES = {
    "topics": ("topic", _COUNTS),
    "stories": ("story", _COUNTS),
    "turns": ("story, turn", _COUNTS),
    "themes": ("theme", {"documents": "count(*)", "topics": "count(DISTINCT topic)"}),
    "topic_sources": ("topic, source", {"documents": "count(*)", "first_time": "min(time)", "last_time": "max(time)"}),
    "topic_words": ("topic", {}),
    "theme_words": ("theme", {}),
}
_NAMED = "REPLACE (coalesce(past_name, name) AS name, coalesce(past_words, words) AS words)"
_IS_WRITTEN = "coalesce(list_contains(written, word), true)"
_WRITTEN = f"[word FOR word IN string_split(words, '{WORD_SEPARATOR}') IF {_IS_WRITTEN}]"
# How each table that has names or key words takes those of a past period: its columns, and the rows that stay.
_IN_PAST_WORDS = {
    "topics": (_NAMED, "true"),
    "themes": (_NAMED, "true"),
    "topic_sources": (f"REPLACE (array_to_string({_WRITTEN}, '{WORD_SEPARATOR}') AS words)", "true"),
    "topic_words": ("", _IS_WRITTEN),
    "theme_words": ("", _IS_WRITTEN),
}
_WITH_TOPIC_NAMES = ("documents", "mentions", "stories", "topic_sources", "topic_words")


def export(
    analysis: Analysis,
    table: str,
    format_name: str,
    output: IO[bytes],
    zone: tzinfo,
    selection: Selection | None = None,
) -> None:
    """Write a table, holding and counting only the documents in focus."""
    snapshot, query = analysis.snapshot, _query(analysis, table, selection or Selection())
    if format_name == "parquet":
        _write_parquet(snapshot, query, output)
        return
    types = {name: kind for name, kind, *_ in snapshot.execute(f"DESCRIBE {query}").fetchall()}
    columns, times = list(types), [name for name, kind in types.items() if kind == "TIMESTAMP WITH TIME ZONE"]
    rows: Iterable[Row] = (
        row | {name: row[name].astimezone(zone) for name in times if row[name]} for row in snapshot.records(query)
    )
    if table == "documents" and format_name == "jsonl":
        rows = ({**row, "attributes": orjson.Fragment(row["attributes"] or "{}")} for row in rows)
    elif table == "documents":
        headers = {name: ATTRIBUTE_PREFIX + name if name in columns else name for name in attribute_types(snapshot)}
        columns = [*(name for name in columns if name != "attributes"), *headers.values()]
        rows = _with_attribute_columns(rows, headers)
    write_rows(columns, rows, format_name, output)


def export_rows(
    snapshot: Snapshot, types: Mapping[str, str], rows: Iterable[Row], format_name: str, output: IO[bytes]
) -> None:
    """Write rows that are in no table. `types` gives each column's type in DuckDB."""
    if format_name != "parquet":
        write_rows(types, rows, format_name, output)
        return
    with tempfile.NamedTemporaryFile() as spool:
        write_rows(types, rows, "jsonl", spool.file)
        spool.flush()
        query = f"FROM read_json({literal(spool.name)}, format = 'newline_delimited', columns = {dict(types)})"
        _write_parquet(snapshot, query, output)


def _query(analysis: Analysis, table: str, selection: Selection) -> str:
    analysis.snapshot.require_table(table)
    query = f"FROM {identifier(table)}"
    if analysis.focus != EVERYTHING or selection != Selection():
        query = _relabelled(analysis, table, _narrowed(analysis, table, selected(analysis, selection)))
    if table in _WITH_TOPIC_NAMES:
        names = _relabelled(analysis, "topics", "FROM stored.catalogue")
        query = f"FROM ({query}) LEFT JOIN (SELECT topic, name AS topic_name FROM ({names})) USING (topic)"
    return f"FROM ({query}) ORDER BY {ORDER[table]}" if table in ORDER else query


def _narrowed(analysis: Analysis, table: str, chosen: str) -> str:
    matching = f"FROM documents SEMI JOIN {chosen} USING (source, sequence)"
    if table == "documents":
        return matching
    if table == "mentions":
        condition = mention_condition(analysis.snapshot, analysis.focus.where)
        return f"FROM mentions SEMI JOIN {chosen} USING (number) WHERE {condition.sql}"
    if analysis.snapshot.has_mentions and table not in ("stories", "turns"):
        matching = f"FROM topic_documents SEMI JOIN {analysis.by_topic(chosen)} USING (number, topic)"
    if table not in _SUMMARIES:
        raise UserError(
            f"a filter or a period applies to documents, mentions, {', '.join(_SUMMARIES)}, and not to {table}"
        )
    keys, counts = _SUMMARIES[table]
    if table in ("topics", "themes") and analysis.focus.until is not None:  # they may quote a later document
        counts = counts | dict.fromkeys(("sentence", "summary"), "NULL::VARCHAR")
    counted = ", ".join([keys, *(f"{count} AS {name}" for name, count in counts.items())])
    replaced = f"REPLACE ({', '.join(f'matching.{name} AS {name}' for name in counts)})" if counts else ""
    whole = getattr(story_tables(analysis), table) if table in ("stories", "turns") else table
    return f"""SELECT whole.* {replaced} FROM {whole} AS whole
        JOIN (SELECT {counted} {matching} GROUP BY {keys}) AS matching USING ({keys})"""


def _relabelled(analysis: Analysis, table: str, query: str) -> str:
    """Return a table's query with the names and the words of a past period."""
    if table not in _IN_PAST_WORDS:
        return query
    level = table[:5]
    if not (labels := analysis.labels.topics if level == "topic" else analysis.labels.themes):
        return query
    rows = ", ".join(f"({id_}, {literal(own.name)}, {literal(own.words)})" for id_, own in labels.items())
    past = f"""SELECT *, string_split(past_words, '{WORD_SEPARATOR}') AS written
        FROM (VALUES {rows}) AS labels({level}, past_name, past_words)"""
    replaced, test = _IN_PAST_WORDS[table]
    return f"SELECT own.* {replaced} FROM ({query}) AS own LEFT JOIN ({past}) USING ({level}) WHERE {test}"


def _with_attribute_columns(rows: Iterable[Row], headers: Mapping[str, str]) -> Iterator[Row]:
    for row in rows:
        own = orjson.loads(row["attributes"] or "{}")
        yield {**row, **{header: own.get(name) for name, header in headers.items()}}


def _write_parquet(snapshot: Snapshot, query: str, output: IO[bytes]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "table.parquet")
        snapshot.execute(f"COPY ({query}) TO {literal(str(path))} (FORMAT parquet, COMPRESSION zstd)")
        with path.open("rb") as file:
            shutil.copyfileobj(file, output)
