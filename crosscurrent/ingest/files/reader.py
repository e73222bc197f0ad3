"""Reads a source's files one after another, and remembers how far it has come in each."""

import logging
import os
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from crosscurrent.errors import UserError
from crosscurrent.ingest.documents import MAX_BATCH_BYTES, Health, Positions, Record, batch_bytes
from crosscurrent.ingest.files.cursor import Cursor
from crosscurrent.ingest.files.formats import APPENDABLE
from crosscurrent.ingest.files.listing import InputFile, Listing, is_glob, is_pipe, root
from crosscurrent.ingest.files.marks import Mark
from crosscurrent.ingest.files.rows import Ending
from crosscurrent.ingest.layout import Layout
from crosscurrent.ingest.settings import RecordSettings

log = logging.getLogger(__name__)

_FILES_TRIED_AT_START = 20
_LAYOUTS_SHOWN = 10
_SETTLING_SECONDS = 2.0  # a file that can only be read whole is left alone this long after it was last written
_CHEAP_SCAN_SECONDS = 0.1


class FileReader:
    """A `Reader` of files, folders and globs.

    With no `source`, records name their own or take their file's, and the files are taken to be finished.
    With `follow` it watches for new and growing files, and one that cannot be read shows in `health` until it
    changes. Otherwise such a file raises UserError.
    """

    def __init__(
        self,
        source: str | None,
        patterns: Sequence[str],
        settings: RecordSettings,
        positions: Positions,
        shard: int = 0,
        shards: int = 1,
        follow: bool = False,
    ) -> None:
        if source is not None and any(map(is_pipe, patterns)):
            raise UserError("a job cannot resume standard input or a pipe: save it to a file, or use `fit`")
        self._source, self._settings, self._follow = source, settings, follow
        self._shard, self._shards = shard, shards
        self._accepted = Ending.WHOLE if follow else Ending.UNSURE if source else Ending.CUT_SHORT
        self._marks = {key: Mark(**mark) for key, mark in positions.items()}
        self._listing = Listing(patterns, settings)
        self._waiting: deque[InputFile] = deque()
        self._cursor: Cursor | None = None
        self._versions: dict[str, tuple[int, int, int]] = {}  # of each file, when it was last queued
        self._errors: dict[str, str] = {}
        self._held_back: set[str] = set()
        self._layouts: dict[Layout, str] = {}  # each with the first file that has it
        self._unsettled = False
        self._next_scan = 0.0
        self._check_patterns()
        self._scan()
        for file in islice(self._waiting, _FILES_TRIED_AT_START):
            if not self._is_being_written(file):
                self._open(file).close()

    def read(self, limit: int) -> list[Record]:
        if self._follow and not self._waiting and time.monotonic() >= self._next_scan:
            self._scan()
        records: list[Record] = []
        room = MAX_BATCH_BYTES
        while self._waiting and len(records) < limit and room > 0:
            file = self._waiting[0]
            if self._follow and not self._cursor and self._was_swapped(file):
                self._scan()  # before its mark is overwritten, in case the old file lives on under another name
                break
            try:
                more = self._read_file(file, limit - len(records), room)
                records += more
                room -= batch_bytes(more)
            except UserError as error:
                self._cursor = None
                if not self._follow:
                    raise
                self._note_error(file, error)
            if not self._cursor:
                self._waiting.popleft()
        return records

    def positions(self) -> Positions:
        return {key: mark._asdict() for key, mark in self._marks.items() if self._owns(key)}

    def health(self) -> Health:
        return Health(
            at_end=not (self._waiting or self._unsettled),
            error=next(iter(self._errors.values()), None),
            layouts=tuple(f"{name}: {layout}" for layout, name in self._layouts.items()),
        )

    def acknowledge(self, positions: Positions) -> None:
        """Files are left as they are."""

    def close(self) -> None:
        if self._cursor:
            self._cursor.close()
        self._listing.close()

    def _owns(self, key: str) -> bool:
        """By name alone, so that shards agree without talking. A sum deals out numbered files in turn."""
        return self._shards == 1 or sum(Path(key).name.encode()) % self._shards == self._shard

    def _check_patterns(self) -> None:
        for pattern in self._listing.patterns:
            if any(self._listing.matches(pattern)) or str(pattern) in self._marks:
                continue
            folder = root(pattern)
            if not folder.is_dir() or not (pattern.is_dir() or is_glob(str(pattern.relative_to(folder)))):
                raise UserError(f"there is no file {pattern}")
            if not (self._follow or self._marks):
                raise UserError(f"no file to read matches {pattern}")

    def _scan(self) -> None:
        """Queues this shard's files that are new, or have changed since they were last queued."""
        started = time.monotonic()
        while self._waiting:
            del self._versions[self._waiting.pop().key]
        statuses = {}
        for file in self._listing.files():
            with suppress(FileNotFoundError):
                statuses[file] = file.path.stat()
        versions = {file.key: (s.st_ino, s.st_size, s.st_ctime_ns) for file, s in statuses.items()}
        changed = [
            file for file in statuses if self._owns(file.key) and versions[file.key] != self._versions.get(file.key)
        ]
        self._waiting += changed
        self._versions, self._unsettled = versions, False
        if changed and self._marks:
            self._follow_moves({file: statuses[file] for file in changed})
        self._errors = {key: error for key, error in self._errors.items() if key in versions}
        now = time.monotonic()
        self._next_scan = now + 5 * (now - started - _CHEAP_SCAN_SECONDS)

    def _follow_moves(self, changed: dict[InputFile, os.stat_result]) -> None:
        """A file that was renamed, as logs are, or moved with its folder, keeps its mark."""
        by_hint = defaultdict(list)
        for key, mark in self._marks.items():
            for hint in (mark.inode, key.rpartition(os.sep)[2]) if mark.records else ():
                by_hint[hint].append((key, mark))
        for file, status in changed.items():
            if (own := self._marks.get(file.key)) and own.records and own.fits_path(file.path):
                continue
            for key, mark in by_hint[str(status.st_ino)] + by_hint[file.path.name]:
                if mark.fits_path(file.path) and not (key in self._versions and mark.fits_path(Path(key))):
                    self._marks[file.key] = mark
                    break

    def _open(self, file: InputFile) -> Cursor:
        cursor = Cursor(file, self._marks.get(file.key, Mark()), self._source, self._settings, self._accepted)
        if cursor.layout and len(self._layouts) < _LAYOUTS_SHOWN:
            self._layouts.setdefault(cursor.layout, file.name)
        return cursor

    def _read_file(self, file: InputFile, limit: int, room: int) -> list[Record]:
        """Leaves `_cursor` set if the file has more."""
        cursor, self._cursor = self._cursor or self._open(file), None
        if cursor.format not in APPENDABLE and self._is_being_written(file):
            cursor.close()
            self._try_again(file)
            return []
        records = cursor.read(limit, room)
        self._marks[file.key] = cursor.mark
        self._errors.pop(file.key, None)
        if cursor.is_holding_back and file.key not in self._held_back:
            self._held_back.add(file.key)
            log.warning("%s: its last record is unfinished or lacks a line end; it is read once it is whole", file.name)
        if cursor.exhausted:
            cursor.close()
        else:
            self._cursor = cursor
        return records

    def _note_error(self, file: InputFile, error: UserError) -> None:
        if self._is_being_written(file):
            self._try_again(file)
        elif self._errors.get(file.key) != str(error) and file.path.exists():
            self._errors[file.key] = str(error)
            log.warning("%s. It is tried again when it changes", error)

    def _try_again(self, file: InputFile) -> None:
        self._versions.pop(file.key, None)
        self._unsettled = True

    def _was_swapped(self, file: InputFile) -> bool:
        try:
            return file.path.stat().st_ino != self._versions[file.key][0]
        except OSError:
            return False

    def _is_being_written(self, file: InputFile) -> bool:
        try:
            return self._follow and abs(time.time() - file.path.stat().st_mtime) < _SETTLING_SECONDS
        except OSError:
            return False
