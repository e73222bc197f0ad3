"""Parquet, through DuckDB: fastparquet misreads the lists and structs of other programs' files."""

import glob
from collections.abc import Iterator
from pathlib import Path

import duckdb

from crosscurrent.errors import UserError
from crosscurrent.ingest.files.rows import Row

_FETCHED_ROWS = 256


def parquet_rows(path: Path) -> Iterator[Row]:
    try:
        with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
            database.execute("SET enable_progress_bar = false")
            result = database.execute("SELECT * FROM read_parquet(?)", [glob.escape(str(path))])
            names = [column[0] for column in result.description]
            rows = (row for batch in iter(lambda: result.fetchmany(_FETCHED_ROWS), []) for row in batch)
            for number, row in enumerate(rows, 1):
                yield Row(number, dict(zip(names, row, strict=True)))
    except duckdb.Error as error:
        raise UserError(f"it is not a whole Parquet file ({str(error).splitlines()[0]})") from None
