"""Keeps a run small: compacts files, applies retention, indexes text, and deletes what no reader can need."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from crosscurrent.store import parquet
from crosscurrent.store.commits import CHECKPOINTS, TABLES, Store, manifest_path
from crosscurrent.store.damage import Damage
from crosscurrent.store.manifest import DamagedFileError, Manifest, StoredFile
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.text_index import update_index

FAN_IN = 8  # files of one tier that make a file of the next
_SMALLEST_TIER_BYTES = 2**15
_FULL_BYTES = 2**22  # larger files are left alone, which bounds compaction's memory
_EXPIRING_TABLES = ("documents", "rejects", "metrics")
# What `drill` and `tree` store. The first table of each group lists what the others describe.
_DRILL_TABLES = (
    ("drills", "subtopics", "subtopic_documents", "drill_perplexity"),
    ("dendrogram", "dendrogram_documents"),
    ("filtered_dendrograms", "filtered_dendrogram_documents"),
)
_PERMANENT_TABLES = ("events", "edits", "moves", "watch_edits", "losses", "erasures", "erased_rejects", "lessons")
_GROWING_TABLES = (*_EXPIRING_TABLES, *chain(*_DRILL_TABLES), "ended_stories", *_PERMANENT_TABLES)
_OVERDUE_SECONDS = 600
_MANIFEST_SECONDS = 120  # whatever the grace period: a commit under way relies on its base being there
_ORPHAN_SECONDS = 24 * 3600  # a younger file that no manifest lists may be part of a commit under way
_WRITTEN_AT = re.compile(r".*-(\d+)-[0-9a-f]{12}\.\w+(\.\w+\.partial)?")


def tidy(store: Store, grace_seconds: float, retention_days: float | None) -> None:
    retention_seconds = math.inf if retention_days is None else retention_days * 86_400
    # The job deletes documents itself, with all that quotes them. Those that it has left for long go as whole files.
    expire(store, time.time() - retention_seconds, max(retention_seconds / 10, _OVERDUE_SECONDS))
    # A file expires whole, so none may span much of the retention period.
    compact(store, longest_span_seconds=retention_seconds / 10)
    update_index(store)
    delete_unused(store, grace_seconds)


def expire(store: Store, stored_before: float, documents_overdue: float = 0) -> None:
    def without_old_files(manifest: Manifest) -> Manifest:
        tables = dict(manifest.tables)
        for name in tables.keys() & _EXPIRING_TABLES:
            limit = stored_before - documents_overdue if name == "documents" else stored_before
            tables[name] = [file for file in tables[name] if file.last_stored >= limit]
        for group in _DRILL_TABLES:
            # Compaction joins each table's files differently, and a drill-down that is still listed must be whole.
            listed = (file.first_stored for file in tables.get(group[0], []) if file.last_stored >= stored_before)
            oldest = min([stored_before, *listed])
            for name in tables.keys() & group:
                limit = stored_before if name == group[0] else oldest
                if kept := [file for file in tables.pop(name) if file.last_stored >= limit]:
                    tables[name] = kept
        return manifest.replace(tables=tables)

    latest = store.latest()
    if without_old_files(latest) != latest:
        latest = store.commit(without_old_files)
    if any(file.last_stored < stored_before for file in latest.tables.get("ended_stories", [])):
        _expire_stories(Snapshot(store), stored_before)


def _expire_stories(snapshot: Snapshot, stored_before: float) -> None:
    """Drop old stories, except those that a document still leads to, directly or through merges."""
    if snapshot.damage:  # a file that is restored may need any row
        return
    needed = snapshot.execute(
        """WITH RECURSIVE needed(story) AS (
            SELECT DISTINCT unnest([story, first_story]) FROM stored.all_documents
            UNION SELECT merged_into FROM needed JOIN stored.ended_stories USING (story))
        SELECT story FROM needed WHERE story IS NOT NULL"""
    ).fetchnumpy()["story"]
    unneeded = [
        file
        for file in snapshot.manifest.tables["ended_stories"]
        if file.last_stored < stored_before
        and not np.isin(parquet.decode_table("ended_stories", snapshot.store.read(file))["story"], needed).any()
    ]

    def without_them(manifest: Manifest) -> Manifest:
        return manifest.replacing({"ended_stories": [f for f in manifest.tables["ended_stories"] if f not in unneeded]})

    if unneeded:
        snapshot.store.commit(without_them)


def compact(store: Store, longest_span_seconds: float = math.inf) -> None:
    crowded = {name for name, files in store.latest().tables.items() if len(files) >= FAN_IN}
    for table in crowded.intersection(_GROWING_TABLES):
        damaged: list[StoredFile] = []
        span = math.inf if table in _PERMANENT_TABLES else longest_span_seconds
        while group := _next_group((latest := store.latest()).tables.get(table, []), damaged, span):
            contents = []
            for file in group:
                try:
                    contents.append(store.read(file))
                except DamagedFileError as error:
                    store.warn_of_damage(str(Damage(table, file, str(error))))
                    damaged.append(file)
            if len(contents) == len(group):
                _merge(store, table, group, contents, latest.deletions)


def _next_group(
    files: Sequence[StoredFile], damaged: Sequence[StoredFile], longest_span_seconds: float
) -> list[StoredFile]:
    """Choose files of like size to compact, so that each row is rewritten only a few times."""
    groups = defaultdict(list)
    for file in files:
        if file.bytes < _FULL_BYTES and file not in damaged:
            tier = math.ceil(math.log(max(1, file.bytes / _SMALLEST_TIER_BYTES), FAN_IN))
            groups[tier, file.first_stored // longest_span_seconds].append(file)
    return next((group[:FAN_IN] for group in groups.values() if len(group) >= FAN_IN), [])


def _merge(store: Store, table: str, group: list[StoredFile], contents: list[bytes], deletions: int) -> None:
    merged = store.write(table, parquet.concatenate(table, contents)).replace(
        first_stored=min(file.first_stored for file in group), last_stored=max(file.last_stored for file in group)
    )

    def swap(manifest: Manifest) -> Manifest:
        files = manifest.tables.get(table, [])
        if manifest.deletions != deletions or not all(file in files for file in group):  # someone got there first
            return manifest
        return manifest.replacing({table: [merged if f == group[0] else f for f in files if f not in group[1:]]})

    if merged not in store.commit(swap).tables.get(table, []):
        store.folder.delete(merged.path)


def delete_unused(store: Store, grace_seconds: float) -> None:
    """Delete unused files. A commit's stay for the grace period after the next, for readers that pinned it."""
    numbers = store.manifest_numbers()
    if not numbers:
        return
    manifests = [*_whole_manifests(store, numbers[:-1]), store.manifest(numbers[-1])]
    now = time.time()
    needed = {
        file.path for manifest in _in_force_since(manifests, now - grace_seconds) for file in manifest.table_files()
    }
    needed |= {file.path for file in manifests[-1].checkpoint_files()}
    listed = {file.path for manifest in manifests for file in manifest.table_files() + manifest.checkpoint_files()}
    for section in (TABLES, CHECKPOINTS):
        for name in store.folder.names(section):
            path, written_at = f"{section}/{name}", _WRITTEN_AT.fullmatch(name)
            abandoned = written_at is not None and int(written_at[1]) < now - _ORPHAN_SECONDS
            if path not in needed and (path in listed or abandoned):
                store.folder.delete(path)
    oldest_kept = _in_force_since(manifests, now - max(grace_seconds, _MANIFEST_SECONDS))[0].number
    for number in numbers[: numbers.index(oldest_kept)]:
        store.folder.delete(manifest_path(number))


def _in_force_since(manifests: list[Manifest], moment: float) -> list[Manifest]:
    first = max((index for index, manifest in enumerate(manifests) if manifest.time < moment), default=0)
    return manifests[first:]


def _whole_manifests(store: Store, numbers: list[int]) -> Iterator[Manifest]:
    for number in numbers:
        with suppress(DamagedFileError, FileNotFoundError):
            yield store.manifest(number)
