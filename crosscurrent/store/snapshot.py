"""Reading a run, finished or live."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb

from crosscurrent.errors import UserError
from crosscurrent.store import views
from crosscurrent.store.commits import Store

Parameters = Sequence[Any] | Mapping[str, Any] | None

_CHUNK_ROWS = 2048
_QUERY_MISTAKES = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException, duckdb.ConversionException)


class Snapshot:
    """One commit of a run, as SQL views. Threads may share it."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.manifest = store.require_run()
        with self._blaming_damage():
            self._database, self.catalogue = views.connect(store.folder, self.manifest)

    @property
    def tables(self) -> list[str]:
        return views.table_names(self.manifest)

    def is_current(self) -> bool:
        return self.store.manifest_numbers()[-1:] == [self.manifest.number]

    def execute(self, query: str, parameters: Parameters = None) -> duckdb.DuckDBPyConnection:
        """Named parameters that the query does not use are ignored."""
        if isinstance(parameters, Mapping):
            parameters = {name: value for name, value in parameters.items() if f"${name}" in query}
        with self._blaming_damage():
            return self._database.cursor().execute(query, parameters)

    def records(self, query: str, parameters: Parameters = None) -> Iterator[dict[str, Any]]:
        """Row by row, in bounded memory."""
        cursor = self.execute(query, parameters)
        names = [column[0] for column in cursor.description]
        while chunk := cursor.fetchmany(_CHUNK_ROWS):
            yield from (dict(zip(names, row, strict=True)) for row in chunk)

    def select(self, table: str) -> str:
        """The query for a whole table, in its usual order."""
        if table not in self.tables:
            raise UserError(f"there is no table {table!r}. The tables are: {', '.join(self.tables)}")
        order = f" ORDER BY {views.ORDER[table]}" if table in views.ORDER else ""
        return f"FROM {views.identifier(table)}{order}"

    @contextmanager
    def _blaming_damage(self) -> Iterator[None]:
        """DuckDB's complaints about a broken file are obscure, so look for one and name it."""
        try:
            yield
        except duckdb.Error as error:
            if not isinstance(error, _QUERY_MISTAKES):
                for file in self.manifest.table_files():
                    self.store.read(file)
            raise
