"""Reading a run, finished or live."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import duckdb

from crosscurrent.errors import UserError
from crosscurrent.store import views
from crosscurrent.store.commits import Store
from crosscurrent.store.damage import Damage, find_damage, stand_in_rows, without
from crosscurrent.store.mention_views import has_mentions

Parameters = Sequence[Any] | Mapping[str, Any] | None

_CHUNK_ROWS = 2048
_ALWAYS_CHECKED_BYTES = 2**28
_QUERY_MISTAKES = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException, duckdb.ConversionException)


class Snapshot:
    """One commit of a run, as SQL views. Threads may share it.

    A missing or damaged file is left out of the views and of `manifest`, with a warning, and is listed in `damage`.

    Args:
        store: The run.
        checksums: Whether to read every file first, since Parquet readers do not notice a flipped bit. A small local
            run is always read. Any other is read only after a query has failed.
    """

    def __init__(self, store: Store, checksums: bool = False) -> None:
        self.store, self._lock = store, threading.Lock()
        self.commit = store.require_run()
        is_small = sum(file.bytes for file in self.commit.table_files()) <= _ALWAYS_CHECKED_BYTES
        self._look_for_damage(checksums or (store.folder.is_local and is_small))
        try:
            self._connect()
        except duckdb.Error:
            if not self._look_for_damage(checksums=True):
                raise
            self._connect()

    @property
    def tables(self) -> list[str]:
        return views.table_names(self.manifest)

    @property
    def has_mentions(self) -> bool:
        return has_mentions(self.manifest)

    def is_current(self) -> bool:
        # Its number alone would miss a run that was deleted and made again.
        return self.store.require_run() == self.commit

    def execute(self, query: str, parameters: Parameters = None) -> duckdb.DuckDBPyConnection:
        """Run a query. Named parameters that it does not use are ignored."""
        if isinstance(parameters, Mapping):
            parameters = {name: value for name, value in parameters.items() if f"${name}" in query}
        known = self.damage
        try:
            return self._database.cursor().execute(query, parameters)
        except duckdb.Error as error:
            if isinstance(error, _QUERY_MISTAKES) or self._leave_out_damage() == known:
                raise
        return self._database.cursor().execute(query, parameters)

    def records(self, query: str, parameters: Parameters = None) -> Iterator[dict[str, Any]]:
        """Yield a query's rows one by one, in bounded memory."""
        cursor = self.execute(query, parameters)
        names = [column[0] for column in cursor.description]
        while chunk := cursor.fetchmany(_CHUNK_ROWS):
            yield from (dict(zip(names, row, strict=True)) for row in chunk)

    def require_table(self, table: str) -> None:
        if table not in self.tables:
            raise UserError(f"there is no table {table!r}. The tables are: {', '.join(self.tables)}")

    def select(self, table: str) -> str:
        """Return the query for a whole table, in its usual order."""
        self.require_table(table)
        order = f" ORDER BY {views.ORDER[table]}" if table in views.ORDER else ""
        return f"FROM {views.identifier(table)}{order}"

    def _connect(self) -> None:
        self._database, self.catalogue = views.connect(self.store.folder, self.manifest)
        self.stand_ins = stand_in_rows(self._database, self.damage)
        if self.stand_ins:
            self._database, self.catalogue = views.connect(self.store.folder, self.manifest, self.stand_ins)

    def _look_for_damage(self, checksums: bool) -> list[Damage]:
        found = find_damage(self.store, self.commit, checksums)
        for damage in found:
            self.store.warn_of_damage(str(damage))
        self.damage, self.manifest = found, without(self.commit, found)
        return found

    def _leave_out_damage(self) -> list[Damage]:
        """Leave newly damaged files out of an open database, whose other tables a reader may be using."""
        with self._lock:
            known = self.damage
            for table in {each.table for each in self._look_for_damage(checksums=True) if each not in known}:
                scan = views.scan_table(self.store.folder, self.manifest, table)
                self._database.cursor().execute(f"CREATE OR REPLACE VIEW stored.{views.identifier(table)} AS {scan}")
            return self.damage
