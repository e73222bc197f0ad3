"""Finds a run's missing and damaged files, so that readers can do without them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import duckdb

from crosscurrent.logs import counted
from crosscurrent.store.commits import TABLES, Store
from crosscurrent.store.manifest import DamagedFileError, Manifest, StoredFile

_MAX_REMEMBERED_FILES = 100_000
# Files never change, so a process that follows a live run checks each one once: by its path, size and time.
_found_whole: set[tuple[Path, int, int]] = set()


class Damage(NamedTuple):
    table: str
    file: StoredFile
    problem: str  # names the file

    def __str__(self) -> str:
        lost = f"{counted(self.file.rows, 'row')} of {'documents' if self.table == 'window' else self.table}"
        return f"{self.problem}. Going on without its {lost}: `crosscurrent verify` says what is lost."


def find_damage(store: Store, manifest: Manifest, checksums: bool) -> list[Damage]:
    """Find damaged files. Without `checksums`, only missing ones and local ones of the wrong size are found.

    Raises DamagedFileError if the manifest is merely too old: housekeeping has deleted a file that it lists.
    """
    present = set() if store.folder.is_local else {f"{TABLES}/{name}" for name in store.folder.names(TABLES)}
    found = []
    for table, files in manifest.tables.items():
        for file in files:
            if store.folder.is_local:
                problem = _local_problem(store, file, checksums)
            else:
                problem = problem_with(store, file) if checksums or file.path not in present else None
            if problem:
                found.append(Damage(table, file, problem))
    if found:
        listed = {file.path for file in store.require_run().table_files()}
        if replaced := [damage for damage in found if damage.file.path not in listed]:
            raise DamagedFileError(f"{replaced[0].problem}: a later commit has replaced it. Try again.")
    return found


def problem_with(store: Store, file: StoredFile) -> str | None:
    try:
        store.read(file)
    except DamagedFileError as error:
        return str(error)
    return None


def without(manifest: Manifest, damage: Sequence[Damage]) -> Manifest:
    """Return the manifest without damaged files. A table that has lost them all is left out."""
    lost = {each.file.path for each in damage}
    tables = {name: [file for file in files if file.path not in lost] for name, files in manifest.tables.items()}
    return manifest.replace(tables={name: own for name, own in tables.items() if own or not manifest.tables[name]})


def stand_in_rows(database: duckdb.DuckDBPyConnection, damage: Iterable[Damage]) -> dict[str, str]:
    """Return SQL, by table, for rows that let documents keep topics whose description was lost.

    Such a topic is live if `live_topics` was lost, and otherwise retired. Its theme is the last that an event
    gave it. Failing that it is alone in a theme, whose id is negative so that no model will issue it.
    """
    lost = {each.table for each in damage}
    if not lost & {"live_topics", "events"}:
        return {}
    undescribed = database.execute(
        """WITH last_event AS (
            SELECT id AS topic, arg_max(kind, (round, kind IN ('merged', 'retired'))) AS kind,
                   arg_max(theme, round) AS theme
            FROM stored.events WHERE kind <> 'theme_merged' GROUP BY id),
        used AS (
            SELECT topic FROM stored.documents UNION SELECT topic FROM stored."window"
            UNION SELECT topic FROM stored.topic_words
            UNION SELECT merged_into FROM stored.events WHERE kind = 'merged')
        SELECT topic, coalesce(theme, -2 - topic)
        FROM used ANTI JOIN stored.live_topics USING (topic) LEFT JOIN last_event USING (topic)
        WHERE topic IS NOT NULL AND coalesce(kind, '') NOT IN ('merged', 'retired') ORDER BY topic"""
    ).fetchall()
    topics, themes = (f"unnest({[row[place] for row in undescribed]}::BIGINT[])" for place in (0, 1))
    if "live_topics" in lost:
        return {"live_topics": f"SELECT {topics} AS topic, {themes} AS theme, true AS established"}
    return {"events": f"SELECT 0 AS round, 'retired' AS kind, {topics} AS id, {themes} AS theme, '' AS words"}


def _local_problem(store: Store, file: StoredFile, checksums: bool) -> str | None:
    path = Path(store.folder.url(file.path))
    try:
        status = path.stat()
    except FileNotFoundError:
        return problem_with(store, file)
    state = (path, status.st_size, status.st_mtime_ns)
    if state in _found_whole or (status.st_size == file.bytes and not checksums):
        return None
    if not (problem := problem_with(store, file)):
        if len(_found_whole) >= _MAX_REMEMBERED_FILES:
            _found_whole.clear()
        _found_whole.add(state)
    return problem
