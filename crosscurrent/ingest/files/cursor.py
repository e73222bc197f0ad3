"""One open file, read on from its mark."""

import gzip
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

from crosscurrent.errors import UserError
from crosscurrent.ingest.documents import MAX_BATCH_BYTES, Record, Reject, record_bytes
from crosscurrent.ingest.files.formats import APPENDABLE, PLAIN, find_format, read_rows
from crosscurrent.ingest.files.listing import InputFile
from crosscurrent.ingest.files.marks import Mark, estimate_unread, fingerprint, is_zipped, text_size
from crosscurrent.ingest.files.rotation import family_name
from crosscurrent.ingest.files.rows import Ending, Row
from crosscurrent.ingest.files.sample import check_sample, take_sample
from crosscurrent.ingest.layout import Layout
from crosscurrent.ingest.records import AMBIGUOUS_DATE, RecordParser
from crosscurrent.ingest.settings import DateOrder, Fields, RecordSettings
from crosscurrent.ingest.times import order_of_dates


class FileChangedError(Exception):
    """The file is no longer the one that the mark was made in."""


class Cursor:
    """Reads one file from a mark. It raises UserError, with the file's name, if the file as a whole is bad.

    A last record whose ending is worse than `accepted` is left for later, since its writer may not be done.
    """

    def __init__(
        self,
        file: InputFile,
        mark: Mark,
        source: str | None,
        settings: RecordSettings,
        accepted: Ending,
    ) -> None:
        self.file, self.mark = file, mark
        self.exhausted = self.is_holding_back = False
        self._source, self._settings, self._accepted = source, settings, accepted
        self._resources = ExitStack()
        with self._naming_the_file():
            self._raw, self._stream = self._open(self._resources)
            self._size = os.fstat(self._raw.fileno()).st_size
            self._require_same_file()
            name = family_name(Path(mark.name))
            self.format = find_format(name, self._stream, settings, file.is_document)
            if self.format in PLAIN:
                self._settings = settings.model_copy(update={"fields": Fields()})
            is_read = mark.finished and mark.length == self._size
            sample, self._rows = ([], iter(())) if is_read else self._start()
            self._parser = self._new_parser(sample)
            if not mark.records and self.format != "document":
                check_sample(sample, self._parser)
        self.doubts = [] if mark.records else self._parser.doubts()

    def layout(self) -> Layout | None:
        """Return how the file is being read, with the attributes that were kept so far."""
        layout = self._parser.layout()
        return layout._replace(export=(PLAIN[self.format],), text=()) if layout and self.format in PLAIN else layout

    def read(self, limit: int, room: int = MAX_BATCH_BYTES) -> list[Record]:
        """Read `limit` records or `room` bytes, or to the end. On an error, `mark` stays where it was."""
        with self._naming_the_file():
            self._require_same_file()
            records: list[Record] = []
            last = None
            for row in islice(self._rows, limit):
                if row.ending > self._accepted:
                    self.is_holding_back = True
                    break
                records.append(self._parse(row, self.mark.records + len(records) + 1))
                last = row
                if (room := room - record_bytes(records[-1])) <= 0:
                    break
            self._require_same_file()
            self.exhausted = len(records) < limit and room > 0
            self._advance(len(records), last)
            return records

    def close(self) -> None:
        self._rows = iter(())
        self._resources.close()

    def _open(self, resources: ExitStack) -> tuple[IO[bytes], IO[bytes]]:
        """Open the file, both as it is stored and unzipped."""
        raw = resources.enter_context(self.file.path.open("rb", buffering=0))
        return raw, cast(IO[bytes], resources.enter_context(gzip.GzipFile(fileobj=raw))) if is_zipped(raw) else raw

    def _require_same_file(self) -> None:
        if not self.mark.fits(self._raw):
            raise FileChangedError

    def _start(self) -> tuple[list[Row], Iterator[Row]]:
        """Return the file's first rows, so that columns are chosen alike on a resume, and the rows to come."""
        rows = read_rows(self.format, self.file.path, self._stream, self._settings)
        first = take_sample(rows)
        sample = [row for row in first if row.ending <= self._accepted]
        if not self.mark.offset:
            return sample, islice(chain(first, rows), self.mark.records, None)
        resume = self.mark.offset, self.mark.lines
        return sample, read_rows(self.format, self.file.path, self._stream, self._settings, resume)

    def _all_rows(self) -> Iterator[Row]:
        """Yield every row, in a pass of its own that does not disturb the reading."""
        with ExitStack() as resources:
            yield from read_rows(self.format, self.file.path, self._open(resources)[1], self._settings)

    def _advance(self, count: int, last: Row | None) -> None:
        mark = self.mark._replace(finished=self.exhausted and not self.is_holding_back)
        if last:
            mark = mark._replace(records=mark.records + count, offset=last.resume[0], lines=last.resume[1])
        if mark.records or (mark.finished and self.format not in APPENDABLE):
            length = mark.offset if mark.offset and self._stream is self._raw else self._size
            mark = mark._replace(length=length, fingerprint=fingerprint(self._raw, length))
        modified = os.fstat(self._raw.fileno()).st_mtime_ns
        self.mark = mark._replace(modified=modified, unread=0 if mark.finished else self._unread(mark, last))

    def _unread(self, mark: Mark, last: Row | None) -> int:
        if last and last.remaining is not None:
            return last.remaining
        return estimate_unread(mark.records, mark.offset or self._stream.tell(), text_size(self._raw)) or 1

    def _new_parser(self, sample: list[Row]) -> RecordParser:
        return RecordParser(
            self._source or self.file.source,
            self._settings.model_copy(update={"date_order": self._settings.date_order or self.mark.date_order}),
            use_source_column=self._source is None,
            sample=[row.content for row in sample if isinstance(row.content, Mapping)],
            find_date_order=self._order_of_dates,
        )

    def _parse(self, row: Row, ordinal: int) -> Record:
        record = self._parser.parse(row.content, f"{self.file.name}:{row.number}", "")
        if isinstance(record, Reject) and record.reason == AMBIGUOUS_DATE:
            raise UserError(f"row {row.number}: {record.detail}")
        return record if isinstance(record, Reject) else self.mark.identified(record, ordinal)

    def _order_of_dates(self) -> DateOrder | None:
        records = (row.content for row in self._all_rows() if isinstance(row.content, Mapping))
        self.mark = self.mark._replace(date_order=order_of_dates(self._parser.field(each, "time") for each in records))
        return self.mark.date_order

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (FileChangedError, FileNotFoundError) as error:
            self.close()
            raise FileChangedError from error
        except (ValueError, OSError, EOFError, RecursionError, zlib.error) as error:
            self.close()
            raise UserError(f"{self.file.name}: {getattr(error, 'strerror', None) or error}") from error
