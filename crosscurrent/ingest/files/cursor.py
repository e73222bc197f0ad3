"""One open file, read on from its mark."""

import gzip
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import IO, cast

import xxhash

from crosscurrent.errors import UserError
from crosscurrent.ingest.columns import explain_columns, find_columns
from crosscurrent.ingest.documents import MAX_BATCH_BYTES, Document, Record, Reject, record_bytes
from crosscurrent.ingest.files.formats import APPENDABLE, find_format, read_rows
from crosscurrent.ingest.files.listing import InputFile
from crosscurrent.ingest.files.marks import Mark, fingerprint
from crosscurrent.ingest.files.rows import Ending, Row
from crosscurrent.ingest.records import AMBIGUOUS_DATE, MALFORMED, SAMPLED_RECORDS, UNDECODABLE, Fault, RecordParser
from crosscurrent.ingest.settings import DateOrder, Fields, RecordSettings
from crosscurrent.ingest.times import date_readings

_STRAY_UNDECODABLE = 5  # any more among a file's first records (or over a quarter), and it is in another encoding


class Cursor:
    """Raises UserError, with the file's name, if the file as a whole cannot be read.

    A last record whose ending is worse than `accepted` is left for later, since its writer may not be done.
    """

    def __init__(
        self, file: InputFile, mark: Mark, source: str | None, settings: RecordSettings, accepted: Ending
    ) -> None:
        self.file = file
        self.exhausted = self.is_holding_back = False
        self._source, self._settings, self._accepted = source, settings, accepted
        self._resources = ExitStack()
        with self._naming_the_file():
            self._raw, self._stream = self._open(self._resources)
            self._status = os.fstat(self._raw.fileno())
            self.format = "document" if file.is_document else find_format(file.name, self._stream, settings)
            if self.format in ("lines", "document"):
                self._settings = settings.model_copy(update={"fields": Fields()})
            unchanged = mark.length == self._status.st_size
            self.mark = mark if mark.fits(self._raw) and (unchanged or self.format != "document") else Mark()
            is_read = self.mark.finished and unchanged
            self._sample = [] if is_read else self._read_sample()
            self._parser = self._new_parser()
            self.layout = None if self.format in ("lines", "document") else self._parser.layout()
            self._rows = iter(()) if is_read else self._rows_after_mark()

    def read(self, limit: int, room: int = MAX_BATCH_BYTES) -> list[Record]:
        """Until it has `limit` records or `room` bytes, or is exhausted. On an error, `mark` stays where it was."""
        with self._naming_the_file():
            if self.mark.records and not self.mark.fits(self._raw):  # overwritten in place while it was open
                self.exhausted = True
                return []
            records: list[Record] = []
            resume = self.mark.offset, self.mark.lines
            for row in islice(self._rows, limit):
                if row.ending > self._accepted:
                    self.is_holding_back = True
                    break
                records.append(self._parse(row, self.mark.records + len(records) + 1))
                resume = row.resume
                if (room := room - record_bytes(records[-1])) <= 0:
                    break
            self.exhausted = len(records) < limit and room > 0
            self._advance(len(records), *resume)
            return records

    def close(self) -> None:
        self._rows = iter(())
        self._resources.close()

    def _open(self, resources: ExitStack) -> tuple[IO[bytes], IO[bytes]]:
        """The file as it is stored, and unzipped."""
        raw = resources.enter_context(self.file.path.open("rb", buffering=0))
        zipped = raw.read(2) == b"\x1f\x8b"
        raw.seek(0)
        return raw, cast(IO[bytes], resources.enter_context(gzip.GzipFile(fileobj=raw))) if zipped else raw

    def _rows_after_mark(self) -> Iterator[Row]:
        rows = read_rows(self.format, self.file.path, self._stream, self._settings, (self.mark.offset, self.mark.lines))
        return rows if self.mark.offset else islice(rows, self.mark.records, None)

    def _read_sample(self) -> list[Mapping]:
        """The first records, wherever reading resumes, so that the columns are always understood alike."""
        if self.format == "document":
            return []
        sample, room = [], MAX_BATCH_BYTES
        with ExitStack() as resources:
            rows = read_rows(self.format, self.file.path, self._open(resources)[1], self._settings)
            for row in islice(rows, SAMPLED_RECORDS):
                if row.ending > self._accepted or room <= 0:
                    break
                sample.append(row)
                room -= len(str(row.content))
        if not self.mark.records:
            _check_sample(sample, self._settings.fields)
        return [row.content for row in sample if isinstance(row.content, Mapping)]

    def _advance(self, records: int, offset: int, lines: int) -> None:
        length = offset if self.format in APPENDABLE and self._stream is self._raw else self._status.st_size
        self.mark = self.mark._replace(
            records=self.mark.records + records,
            offset=offset,
            lines=lines,
            length=length,
            fingerprint=fingerprint(self._raw, length),
            inode=str(self._status.st_ino),
            finished=self.exhausted and not self.is_holding_back,
        )

    def _new_parser(self) -> RecordParser:
        settings = self._settings.model_copy(update={"date_order": self._settings.date_order or self.mark.date_order})
        source = self._source or self.file.source
        return RecordParser(source, settings, use_source_column=self._source is None, sample=self._sample)

    def _parse(self, row: Row, ordinal: int) -> Record:
        position = f"{self.file.name}:{row.number}"
        record = self._parser.parse(row.content, position, "")
        if isinstance(record, Reject) and record.reason == AMBIGUOUS_DATE:
            if not (order := self._order_of_dates()):
                raise UserError(f"row {row.number}: {record.detail}")
            self.mark = self.mark._replace(date_order=order)
            self._parser = self._new_parser()
            record = self._parser.parse(row.content, position, "")
        if isinstance(record, Document) and not record.id:
            # With its content in the id, a replaced file's new records are new, and its unchanged ones are duplicates.
            content = xxhash.xxh32_hexdigest(f"{record.title}\n{record.time}\n{record.text}".encode())
            return record._replace(id=f"{self.file.name}:{ordinal}:{content}")
        return record

    def _order_of_dates(self) -> DateOrder | None:
        """The one order in which all the file's dates make sense, as 31/01/2024 shows for 03/04/2024."""
        orders: set[DateOrder] = {"dmy", "mdy", "ymd"}
        with ExitStack() as resources:
            for _, content, *_ in read_rows(self.format, self.file.path, self._open(resources)[1], self._settings):
                if isinstance(content, Mapping):
                    time = find_columns(tuple(content), self._settings.fields).values(content).get("time")
                    if readings := date_readings(str(time)):
                        orders &= readings.keys()
        return orders.pop() if len(orders) == 1 else None

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, OSError, EOFError, RecursionError, zlib.error) as error:
            self.close()
            raise UserError(f"{self.file.name}: {getattr(error, 'strerror', None) or error}") from error


def _check_sample(rows: list[Row], fields: Fields) -> None:
    """Tells a file that is wrong as a whole from one with some bad records."""
    faults = [(row.number, row.content) for row in rows if isinstance(row.content, Fault)]
    undecodable = [fault for _, fault in faults if fault.reason == UNDECODABLE]
    strays = min(_STRAY_UNDECODABLE, max(1, len(rows) // 4), len(rows) - 1)
    if undecodable and len(undecodable) > strays:
        raise UserError(undecodable[0].detail)
    if records := [row.content for row in rows if isinstance(row.content, Mapping)]:
        if problem := explain_columns(records, fields):
            raise UserError(problem)
    elif len(rows) > 2 and all(fault.reason == MALFORMED for _, fault in faults):
        raise UserError(f"none of its first {len(rows)} records can be read. Row {faults[0][0]}: {faults[0][1].detail}")
