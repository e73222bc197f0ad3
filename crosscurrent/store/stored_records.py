"""Tells a file reader which records without an id a run already holds."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from crosscurrent.ingest.files.marks import Mark
from crosscurrent.ingest.files.repeats import COMPARED_DOCUMENTS, DEFAULT_ID, ContentKey
from crosscurrent.store.commits import Store
from crosscurrent.store.snapshot import Snapshot

_WITH_DEFAULT_IDS = """
    SELECT source, text, round, sequence, part.name, part.hash,
           coalesce(try_cast(part.generation AS INTEGER), 1) AS generation
    FROM (SELECT *, regexp_extract(id, $pattern, ['name', 'generation', 'hash']) AS part
          FROM stored.all_documents WHERE contains(id, ':'))
    WHERE part.name <> ''"""


class RunRecords:
    """The `StoredRecords` of the run at `output`. With `any_name`, a file is compared with those of every name."""

    def __init__(self, output: str, any_name: bool = False) -> None:
        self._output, self.any_name = output, any_name

    def generations(self) -> Mapping[str, int]:
        return dict(self._query(f"SELECT name, max(generation) FROM ({_WITH_DEFAULT_IDS}) GROUP BY ALL"))

    def contents(self, mark: Mark) -> Counter[ContentKey]:
        query = f"""
            SELECT source, hash || left(md5(text), 8) FROM ({_WITH_DEFAULT_IDS})
            WHERE ($any_name OR name = $predecessor) AND NOT (name = $name AND generation >= $generation)
            ORDER BY round DESC, source, sequence DESC LIMIT {COMPARED_DOCUMENTS}"""
        own = {"name": mark.name, "generation": mark.generation, "predecessor": mark.predecessor}
        return Counter(self._query(query, **own, any_name=self.any_name))

    def _query(self, query: str, **parameters: Any) -> list[Any]:
        store = Store(self._output)
        if not store.latest().progress.documents:
            return []
        return Snapshot(store).execute(query, parameters | {"pattern": DEFAULT_ID}).fetchall()
