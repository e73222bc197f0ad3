"""Reads a source's files one after another, and remembers how far it has come in each."""

import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice

from crosscurrent.errors import UserError
from crosscurrent.ingest.documents import MAX_BATCH_BYTES, Health, Positions, Record, batch_bytes
from crosscurrent.ingest.files.cursor import Cursor, FileChangedError
from crosscurrent.ingest.files.formats import APPENDABLE
from crosscurrent.ingest.files.listing import InputFile, Listing, is_pipe
from crosscurrent.ingest.files.rows import Ending
from crosscurrent.ingest.files.tracker import FileTracker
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
        name_source: Callable[[InputFile], str] | None = None,
    ) -> None:
        if source is not None and any(map(is_pipe, patterns)):
            raise UserError("a job cannot resume standard input or a pipe: save it to a file, or use `fit`")
        self._source, self._settings, self._follow = source, settings, follow
        self._accepted = Ending.WHOLE if follow else Ending.UNSURE if source else Ending.CUT_SHORT
        self._name_source = cache(name_source) if name_source else None
        self._listing = Listing(patterns, settings)
        self._tracker = FileTracker(self._listing, positions, shard, shards)
        self._waiting: deque[InputFile] = deque()
        self._cursor: Cursor | None = None
        self._errors: dict[str, str] = {}
        self._held_back: set[str] = set()
        self._layouts: dict[Layout, tuple[str, Layout]] = {}  # by kind, each with the files that have it
        self._doubts: set[str] = set()
        self._expects_files = bool(positions) or any(map(self._listing.is_missing, self._listing.patterns))
        self._unsettled = False
        self._next_scan = 0.0
        if source is None:
            self._listing.check(may_be_empty=False)
        self._scan()
        for file in list(islice(self._waiting, _FILES_TRIED_AT_START)):
            self._check_readable(file)

    def read(self, limit: int) -> list[Record]:
        has_scanned = self._follow and not self._waiting and time.monotonic() >= self._next_scan
        if has_scanned:
            self._scan()
        records: list[Record] = []
        room = MAX_BATCH_BYTES
        while self._waiting and len(records) < limit and room > 0:
            file = self._waiting[0]
            if self._source and not (has_scanned or self._cursor) and self._tracker.was_swapped(file):
                self._scan()
                has_scanned = True
                continue
            try:
                more = self._read_file(file, limit - len(records), room)
                records += more
                room -= batch_bytes(more)
            except FileChangedError:
                self._scan()
                if self._follow:
                    break
                continue
            except UserError as error:
                if not self._follow:
                    raise
                self._note_error(file, error)
            if not self._cursor:
                self._waiting.popleft()
        return records

    def positions(self) -> Positions:
        return {key: mark.stored() for key, mark in self._tracker.marks.items()}

    def health(self) -> Health:
        error = next(iter(self._errors.values()), None)
        if self._expects_files and not self._tracker.listed and self._listing.patterns:
            error = f"its files are gone: nothing matches {', '.join(map(str, self._listing.patterns))}"
        return Health(
            at_end=not (self._waiting or self._unsettled),
            lag=sum(mark.unread for mark in self._tracker.marks.values()),
            error=error,
            lost=self._tracker.lost,
            layouts=tuple(f"{name}: {layout}" for name, layout in self._layouts.values()),
        )

    def acknowledge(self, positions: Positions) -> None:
        """Do nothing: files are left as they are."""

    def close(self) -> None:
        if self._cursor:
            self._cursor.close()
        self._tracker.held.keep_only(())
        self._listing.close()

    def _scan(self) -> None:
        started = time.monotonic()
        for file in self._waiting:
            self._tracker.recheck(file)
        self._waiting, self._unsettled = deque(self._tracker.scan()), False
        self._expects_files |= bool(self._tracker.listed)
        self._errors = {key: error for key, error in self._errors.items() if key in self._tracker.marks}
        self._held_back &= self._tracker.marks.keys()
        now = time.monotonic()
        self._next_scan = now + 5 * (now - started - _CHEAP_SCAN_SECONDS)

    def _check_readable(self, file: InputFile) -> None:
        """Open the file now, so that a bad one stops the command before any work."""
        if not self._is_being_written(file) and not self._tracker.marks[file.key].strayed:
            with suppress(FileChangedError):
                self._open(file).close()

    def _open(self, file: InputFile) -> Cursor:
        mark = self._tracker.marks[file.key]
        file = file._replace(source=self._name_source(file)) if self._name_source else file
        cursor = Cursor(file, mark, self._source, self._settings, self._accepted)
        self._note_layout(cursor)
        return cursor

    def _note_layout(self, cursor: Cursor) -> None:
        """Keep a line for each kind of file. Past a few kinds the last stands for the rest, so that none is missed."""
        if not (layout := cursor.layout()):
            return
        is_listed = layout.kind in self._layouts or len(self._layouts) < _LAYOUTS_SHOWN
        kind = layout.kind if is_listed else next(reversed(self._layouts))
        name, known = self._layouts.get(kind, (cursor.file.name, layout))
        merged = known.with_attributes_of(layout)
        if merged != known and name != cursor.file.name:
            name = f"{name.removesuffix(' and others')} and others"
        self._layouts[kind] = name, merged

    def _read_file(self, file: InputFile, limit: int, room: int) -> list[Record]:
        """Read from a file, and leave `_cursor` set if it has more."""
        cursor, self._cursor = self._cursor, None
        if not cursor:
            cursor = self._open(file)
            if cursor.format not in APPENDABLE and self._is_being_written(file):
                cursor.close()
                self._try_again(file)
                return []
            if self._follow and cursor.format in APPENDABLE and not cursor.mark.strayed:
                self._tracker.held.hold(file.path)
        records = cursor.read(limit, room)
        self._note_layout(cursor)
        while records and cursor.doubts:
            if (doubt := cursor.doubts.pop()) not in self._doubts and len(self._doubts) < _LAYOUTS_SHOWN:
                self._doubts.add(doubt)
                log.warning("%s: %s", file.name, doubt)
        self._tracker.marks[file.key] = cursor.mark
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
            return
        self._tracker.marks[file.key] = self._tracker.marks[file.key]._replace(unread=0)
        if self._errors.get(file.key) != str(error):
            self._errors[file.key] = str(error)
            log.warning("%s. It is tried again when it changes", error)

    def _try_again(self, file: InputFile) -> None:
        self._tracker.recheck(file)
        self._unsettled = True

    def _is_being_written(self, file: InputFile) -> bool:
        try:
            return self._follow and abs(time.time() - file.path.stat().st_mtime) < _SETTLING_SECONDS
        except OSError:
            return False
