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

from crosscurrent.store.run import Snapshot
from crosscurrent.store.views import literal

_FORMULA_MARKS = ("=", "+", "-", "@")


def export(snapshot: Snapshot, table: str, format_name: str, output: IO[bytes]) -> None:
    query = snapshot.select(table)
    # Parquet readers do not notice a flipped bit.
    for name in (table, "window") if table == "documents" else (table,):
        for file in snapshot.manifest.tables.get(name, []):
            snapshot.store.read(file)
    if format_name == "parquet":
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "table.parquet")
            snapshot.execute(f"COPY ({query}) TO {literal(str(path))} (FORMAT parquet, COMPRESSION zstd)")
            with path.open("rb") as file:
                shutil.copyfileobj(file, output)
    else:
        write_rows(snapshot.execute(f"{query} LIMIT 0").df().columns, snapshot.records(query), format_name, output)


def write_rows(columns: Iterable[str], rows: Iterable[Mapping[str, Any]], format_name: str, output: IO[bytes]) -> None:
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
