"""A table as JSON Lines, CSV or Parquet, in bounded memory."""

import csv
import io
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import orjson

from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.views import literal

_FORMULA_MARKS = ("=", "+", "-", "@")


def export(snapshot: Snapshot, table: str, format_name: str, output: IO[bytes]) -> None:
    query = snapshot.select(table)
    # Parquet readers do not notice a flipped bit.
    for name in (table, "window") if table == "documents" else (table,):
        for file in snapshot.manifest.tables.get(name, []):
            snapshot.store.read(file)
    if format_name == "parquet":
        _write_parquet(snapshot, query, output)
    else:
        _write_text(snapshot.execute(f"{query} LIMIT 0").df().columns, snapshot.records(query), format_name, output)


def export_rows(
    snapshot: Snapshot, types: Mapping[str, str], rows: Iterable[Mapping[str, Any]], format_name: str, output: IO[bytes]
) -> None:
    """Rows that are in no table. `types` gives each column's type in DuckDB."""
    if format_name != "parquet":
        _write_text(types, rows, format_name, output)
        return
    with tempfile.NamedTemporaryFile() as spool:
        _write_text(types, rows, "jsonl", spool.file)
        spool.flush()
        query = f"FROM read_json({literal(spool.name)}, format = 'newline_delimited', columns = {dict(types)})"
        _write_parquet(snapshot, query, output)


def _write_parquet(snapshot: Snapshot, query: str, output: IO[bytes]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "table.parquet")
        snapshot.execute(f"COPY ({query}) TO {literal(str(path))} (FORMAT parquet, COMPRESSION zstd)")
        with path.open("rb") as file:
            shutil.copyfileobj(file, output)


def _write_text(columns: Iterable[str], rows: Iterable[Mapping[str, Any]], format_name: str, output: IO[bytes]) -> None:
    """As "jsonl" or "csv"."""
    if format_name == "jsonl":
        output.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
        return
    text = io.TextIOWrapper(output, encoding="utf-8", newline="")
    try:
        writer = csv.writer(text)
        writer.writerow(columns)
        writer.writerows(map(_cell, row.values()) for row in rows)
    finally:
        text.detach()


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    # The apostrophe keeps a spreadsheet from running the text as a formula.
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA_MARKS) or value.startswith(("\t", "\r"))):
        return "'" + value
    return value
