"""Carries out the deletion that a manifest asks for."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd

from crosscurrent.actors.identity import hash_texts
from crosscurrent.actors.messages import Rows, take_rows
from crosscurrent.config import Job
from crosscurrent.errors import CrosscurrentError
from crosscurrent.pipeline.deletion import traces
from crosscurrent.pipeline.deletion.vocabulary import Forgotten
from crosscurrent.pipeline.lessons import encode_lessons
from crosscurrent.pipeline.recovery import restore_deduplicator
from crosscurrent.store import text_index
from crosscurrent.store.checkpoints import encode_states, read_states
from crosscurrent.store.commits import CHECKPOINTS, TABLES, Store
from crosscurrent.store.derived import StaleError
from crosscurrent.store.manifest import Checkpoint, DamagedFileError, Manifest, StoredFile
from crosscurrent.store.parquet import Encoded, decode_frame, decode_table, encode_frame, encode_table
from crosscurrent.store.snapshot import Snapshot

_WORDLESS_TABLES = ("metrics", "moves", "erasures", "erased_rejects", "lessons", "losses", "watch_edits", "live_topics")
_OWN_TEXT = ("title", "text", "url", "attributes", "label", "id")
# Those who write these files give up if there has been a deletion since they began, so an unlisted one is rubbish.
_DISPOSABLE = re.compile(r"\.?(documents|window|rejects|state|patch|names|spellings|boilerplate|\w+_words)-.*")
_ATTEMPTS = 5


class _OvertakenError(Exception):
    """Raised when someone else has carried the deletion out, or has asked for more."""


def finish_deletion(store: Store) -> None:
    """Carry out the pending deletion, if there is one. It is safe for several processes to try at once."""
    if not (first := store.latest()).deletion:
        return
    erases, leftovers = False, set[str]()
    for attempts_left in range(_ATTEMPTS, -1, -1):
        stale = _stale_files(store)
        if not (manifest := store.latest()).deletion:
            break
        erases, leftovers = erases or manifest.deletion.erases, leftovers | stale
        try:
            purge = _Purge(Snapshot(store, checksums=True))
            leftovers |= purge.commit()
        except (_OvertakenError, DamagedFileError):  # compaction may have replaced a file while it was being read
            if not attempts_left:
                raise CrosscurrentError("the run kept changing, so the deletion is not finished. Try again.") from None
    if erases or first.deletion.erases:  # readers get no period of grace
        latest = store.latest()
        for path in leftovers - {file.path for file in latest.table_files() + latest.checkpoint_files()}:
            store.folder.delete(path)
    text_index.update_index(store)
    from crosscurrent import naming  # slow to load

    with suppress(StaleError):
        naming.refresh(Snapshot(store))


def _stale_files(store: Store) -> set[str]:
    """Return the files that some manifest has listed, or that none ever will."""
    paths = {f"{part}/{name}" for part in (TABLES, CHECKPOINTS) for name in store.folder.names(part)}
    stale = {path for path in paths if _DISPOSABLE.fullmatch(path.partition("/")[2])}
    for number in store.manifest_numbers():
        with suppress(DamagedFileError, FileNotFoundError):
            stale.update(file.path for file in store.manifest(number).table_files())
    return stale & paths


class _Purge:
    """Reads what is to go and what stays. While a deletion is pending, only compaction touches the documents."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.store, self.manifest = snapshot, snapshot.store, snapshot.manifest
        if not self.manifest.deletion:
            raise _OvertakenError
        self.deletion = self.manifest.deletion
        self.erased: dict[str, list[int]] = defaultdict(list)
        sources, sequences = self._column("erasures", "source"), self._column("erasures", "sequence")
        for source, sequence in zip(sources, sequences, strict=True):
            self.erased[source].append(sequence)
        self.gone = traces.Gone(Forgotten(self.deletion.named, self._column("boilerplate", "text")))
        self.expired: list[tuple[str, int]] = []
        self.erased_ids: set[tuple[str, str]] = set()
        self.erased_texts: set[tuple[str, str, str]] = set()
        self.erased_records: list[str] = []  # of rejects, which no key would know again
        self.blocks: set[int] = set()  # of the text index
        self.written: list[str] = []
        for rows, is_erased, is_gone in self._documents():
            self._note_gone(take_rows(rows, is_gone), is_erased[is_gone])
        loses_a_slice = self.deletion.erases and any(damage.table == "window" for damage in snapshot.damage)
        for rows, _, is_gone in self._documents():
            if loses_a_slice and "sampler" in rows:
                self.gone.samplers.update(_samplers(rows))
            self.gone.words.keep(_texts(take_rows(rows, ~is_gone), (*_OWN_TEXT, "source")))
            self.gone.kept_subjects |= self._subjects(rows["topic"][~is_gone])

    def commit(self) -> set[str]:
        """Commit the run without the documents. Returns the files that this has made useless."""
        identities = self.manifest.identities
        if not identities:  # format 1 or 2
            job = Job.from_stored(self.manifest.settings)
            identities = restore_deduplicator(self.store, self.manifest, job, None).index.save()
        lessons = encode_lessons(self.snapshot, self.expired)
        added = {"lessons": [self.store.write("lessons", lessons)]} if lessons.rows else {}
        traces.clean_spools(self.store.folder, self.manifest.progress)
        traces.clean_alerts(self.store.folder, self.gone)
        checkpoints = [self._cleaned_checkpoint(checkpoint) for checkpoint in self.manifest.checkpoints]
        cleaned, replaced = cache(self._cleaned), set[str]()

        def without_them(latest: Manifest) -> Manifest:
            if latest.deletions != self.manifest.deletions:
                raise _OvertakenError
            replaced.update(file.path for file in latest.table_files() + latest.checkpoint_files())
            tables: dict[str, list[StoredFile]] = {table: [] for table in latest.tables}
            for table, files in latest.tables.items():
                for name, kept in (pair for file in files for pair in cleaned(table, file)):
                    tables.setdefault(name, []).append(kept)
            if self.erased_records:
                digests = encode_table("erased_rejects", {"digest": hash_texts(self.erased_records)})
                tables.setdefault("erased_rejects", []).append(self.store.write("erased_rejects", digests))
            changes = {"tables": tables, "checkpoints": checkpoints, "identities": identities}
            return latest.replace(**changes, deletion=None, deletions=latest.deletions + 1).appending(added)

        try:
            self.store.commit(without_them)
        except _OvertakenError:
            for path in self.written:
                self.store.folder.delete(path)
            raise
        return replaced

    def _column(self, table: str, name: str) -> list:
        files = self.manifest.tables.get(table, [])
        return [cell for file in files for cell in decode_table(table, self.store.read(file))[name].tolist()]

    def _documents(self) -> Iterator[tuple[Rows, np.ndarray, np.ndarray]]:
        for table in ("documents", "window"):
            for file in self.manifest.tables.get(table, []):
                yield self._read(table, file)

    def _read(self, table: str, file: StoredFile) -> tuple[Rows, np.ndarray, np.ndarray]:
        """Return a file's documents, which of them are erased, and which are erased or expired."""
        rows = decode_table(table, self.store.read(file))
        is_erased = np.zeros(len(rows["source"]), bool)
        for source in self.erased.keys() & set(rows["source"]):
            is_erased |= (rows["source"] == source) & np.isin(rows["sequence"], self.erased[source])
        is_old_file = table == "documents" and file.last_stored < self.deletion.stored_before
        return rows, is_erased, is_erased | (rows["round"] < self.deletion.rounds) | is_old_file

    def _note_gone(self, rows: Rows, is_erased: np.ndarray) -> None:
        self.gone.words.delete(_texts(rows, _OWN_TEXT))
        self.gone.documents.update(zip(rows["source"], rows["id"], strict=True))
        self.gone.subjects |= self._subjects(rows["topic"])
        if "sampler" in rows:
            self.gone.samplers.update(_samplers(rows))
        numbers = rows["number"][~np.isnan(rows["number"])]
        self.blocks.update((numbers // text_index.BLOCK).astype(int).tolist())
        self.expired += zip(rows["source"][~is_erased], rows["sequence"][~is_erased].astype(int).tolist(), strict=True)
        for index in np.flatnonzero(is_erased).tolist():
            source, id_, title, text = (rows[name][index] for name in ("source", "id", "title", "text"))
            self.erased_ids.update([(source, id_), (source, re.sub(r"~\d+$", "", id_))])
            self.erased_texts.add((source, title, text))

    def _subjects(self, topics: np.ndarray) -> set[tuple[str, int]]:
        entries = filter(None, map(self.snapshot.catalogue.entry, set(topics[~np.isnan(topics)].astype(int).tolist())))
        return {subject for entry in entries for subject in (("topic", entry.topic), ("theme", entry.theme))}

    def _cleaned(self, table: str, file: StoredFile) -> list[tuple[str, StoredFile]]:
        """Return the files that take this one's place, each with its table."""
        if any(file == damage.file for damage in self.snapshot.damage):
            # What a damaged file still holds cannot be known, so an erasure gives it up.
            return [] if self.deletion.erases else [(table, file)]
        if table == "text_index":
            return [] if file.indexes and file.indexes[0] in self.blocks else [(table, file)]
        if table in _WORDLESS_TABLES:
            return [(table, file)]
        if table in ("documents", "window"):
            return self._without_documents(table, file)
        frame = decode_frame(self.store.read(file))
        cleaned = self._without_rejects(frame) if table == "rejects" else traces.cleaned_table(table, frame, self.gone)
        if cleaned is frame:
            return [(table, file)]
        return [(table, self._write(table, encode_frame(cleaned), file))]

    def _without_documents(self, table: str, file: StoredFile) -> list[tuple[str, StoredFile]]:
        rows, _, is_gone = self._read(table, file)
        # A sampler's state follows its window row by row, so a window that loses a row is closed.
        is_open = np.zeros(len(is_gone), bool)
        if table == "window":
            is_open = np.array([key not in self.gone.samplers for key in _samplers(rows)], bool)
        if not is_gone.any() and (table == "documents" or is_open.all()):
            return [(table, file)]
        parts = {"documents": take_rows(rows, ~is_open & ~is_gone), "window": take_rows(rows, is_open)}
        return [
            (name, self._write(name, encode_table(name, own), file)) for name, own in parts.items() if len(own["id"])
        ]

    def _without_rejects(self, frame: pd.DataFrame) -> pd.DataFrame:
        def is_theirs(source: str, id_: str | None, detail: str | None, record: str | None) -> bool:
            fields = {}
            with suppress(ValueError, TypeError, RecursionError):
                fields = dict(json.loads(record or ""))
            text = tuple(each if isinstance(each := fields.get(name), str) else None for name in ("title", "text"))
            if (source, id_) in self.erased_ids or (source, *text) in self.erased_texts:
                return True
            return self.gone.words.is_named_in(" ".join(filter(None, (source, id_, detail, record))))

        if not self.deletion.erases:
            return frame
        columns = frame.reindex(columns=["source", "id", "detail", "record"]).to_numpy(object, na_value=None)
        is_gone = np.array([is_theirs(*row) for row in columns], bool)
        self.erased_records += filter(None, columns[is_gone, -1])
        return frame[~is_gone] if is_gone.any() else frame

    def _cleaned_checkpoint(self, checkpoint: Checkpoint) -> Checkpoint:
        if not checkpoint.files:
            return checkpoint
        try:
            content = encode_states(traces.cleaned_state(read_states(self.store, checkpoint), self.gone))
        except DamagedFileError:
            if self.deletion.erases and self.store.latest().deletion:
                for file in checkpoint.all_files():
                    self.store.folder.delete(file.path)
            return checkpoint
        return checkpoint.replace(files=[self._write("state", content, checkpoint.files[0], CHECKPOINTS)], patches=[])

    def _write(self, name: str, content: Encoded, like: StoredFile, section: str = TABLES) -> StoredFile:
        file = self.store.write(name, content, section)
        self.written.append(file.path)
        return file.replace(first_stored=like.first_stored, last_stored=like.last_stored)


def _texts(rows: Rows, columns: tuple[str, ...]) -> list[str]:
    return [cell for name in columns for cell in rows[name].tolist() if cell]


def _samplers(rows: Rows) -> list[tuple[str, int]]:
    names = np.where(pd.isna(rows["sampler"]), rows["source"], rows["sampler"])  # format 1 pooled no sources
    return list(zip(names.tolist(), rows["shard"].astype(int).tolist(), strict=True))
