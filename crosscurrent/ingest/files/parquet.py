"""Parquet, through DuckDB: fastparquet misreads the lists and structs of other programs' files."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

import duckdb

from crosscurrent.database import open_database
from crosscurrent.errors import UserError
from crosscurrent.ingest.files.rows import Row

_FETCHED_ROWS = 32


def parquet_rows(path: Path) -> Iterator[Row]:
    pattern = [glob.escape(str(path))]
    with open_database() as database:
        database.execute("SET threads = 1")
        try:
            ((total,),) = database.execute("SELECT num_rows FROM parquet_file_metadata(?)", pattern).fetchall()
            result = database.execute("SELECT * FROM read_parquet(?, hive_partitioning = false)", pattern)
            names = [column[0] for column in result.description]
            rows = (row for batch in iter(lambda: result.fetchmany(_FETCHED_ROWS), []) for row in batch)
            for number, row in enumerate(rows, 1):
                yield Row(number, dict(zip(names, row, strict=True)), remaining=total - number)
        except (duckdb.Error, OverflowError) as error:
            raise UserError(_explain(path, error)) from None


def _explain(path: Path, error: Exception) -> str:
    cause = next((line for line in reversed(str(error).splitlines()) if "Error" in line), str(error))[:300]
    with path.open("rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - 4))
        if file.read() not in (b"PAR1", b"PARE"):
            return f"it is not a whole Parquet file ({cause})"
    advice = "Unless it is damaged, save it again without the column at fault, or in plain types and encodings"
    return f"DuckDB, which reads Parquet for us, cannot read something in it ({cause}). {advice}"
