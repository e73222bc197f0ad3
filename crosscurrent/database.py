"""How DuckDB is opened."""

import os
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import duckdb


def open_database() -> duckdb.DuckDBPyConnection:
    """Open a database in memory, in UTC. Left to itself, DuckDB would download an extension when it sees a URL."""
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    # DuckDB makes this folder when a query spills, and removes it on closing. Its own choice is in the current folder.
    database.execute("SET temp_directory = ?", [str(_spill_folder() / secrets.token_hex(8))])
    database.execute("SET GLOBAL TimeZone = 'UTC'")
    with suppress(duckdb.InvalidInputException):  # in Jupyter without ipywidgets, where it has no bar to turn off
        database.execute("SET enable_progress_bar = false")
    return database


@cache
def _spill_folder() -> Path:
    """Return a folder that only this user can read. Processes share it, so that a killed one leaves no folder."""
    folder = Path(tempfile.gettempdir(), f"crosscurrent-{os.getuid()}")
    with suppress(OSError):
        folder.mkdir(0o700, exist_ok=True)
        if (status := folder.lstat()).st_uid == os.getuid() and not status.st_mode & 0o077:
            return folder
    return Path(tempfile.mkdtemp(prefix="crosscurrent-"))
