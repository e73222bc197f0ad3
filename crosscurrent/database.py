"""How DuckDB is opened."""

from contextlib import suppress

import duckdb


def open_database() -> duckdb.DuckDBPyConnection:
    """In memory and in UTC. Left to itself, DuckDB would download an extension when it sees a URL."""
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    database.execute("SET GLOBAL TimeZone = 'UTC'")
    with suppress(duckdb.InvalidInputException):  # in Jupyter without ipywidgets, where it has no bar to turn off
        database.execute("SET enable_progress_bar = false")
    return database
