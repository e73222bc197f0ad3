"""A text file's lines, each with the byte at which it ends, so that reading can resume there."""

import codecs
import io
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from crosscurrent.errors import UserError
from crosscurrent.ingest.records import TOO_LARGE, Fault, undecodable
from crosscurrent.ingest.settings import RecordSettings

# A codec that drops the byte-order mark would hide its bytes from the count.
_KEEPING_THE_MARK = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
_LINE_ENDS = ("\n", "\r")


class Line(NamedTuple):
    number: int
    text: str
    end: int
    terminated: bool
    fault: Fault | None

    @property
    def resume(self) -> tuple[int, int]:
        return self.end, self.number if self.terminated else self.number - 1


def longest_record(settings: RecordSettings) -> int:
    """Return a record's limit in written characters. JSON may spend six on one, and there are other fields."""
    return 6 * settings.max_document_characters + 1_000_000


def too_large(settings: RecordSettings) -> Fault:
    return Fault(TOO_LARGE, f"it is longer than max_document_characters, {settings.max_document_characters:,}, allows")


@contextmanager
def as_text(stream: IO[bytes], settings: RecordSettings, offset: int = 0) -> Iterator[io.TextIOWrapper]:
    """Open a stream as text. Bad bytes become lone surrogates, so they spoil one record and not the file."""
    codec = codecs.lookup(settings.encoding).name
    stream.seek(offset)
    text = io.TextIOWrapper(stream, _KEEPING_THE_MARK.get(codec, codec), "surrogateescape", newline="")
    try:
        yield text
    finally:
        if not stream.closed:
            text.detach()


def decoding_fault(text: str, settings: RecordSettings) -> Fault | None:
    try:
        text.encode()
    except UnicodeEncodeError:
        return undecodable(settings.encoding)._replace(written=text)
    return None


def read_lines(
    stream: IO[bytes], settings: RecordSettings, resume: tuple[int, int] = (0, 0)
) -> Generator[Line, None, None]:
    end, number = resume
    longest = longest_record(settings)
    with as_text(stream, settings, end) as file:
        while text := file.readline(longest):
            piece = text
            end += len(text.encode(file.encoding, "surrogateescape"))
            fault = None if text.isascii() else decoding_fault(text, settings)
            if fault and number == 0 and "\0" in text:  # UTF-16, or no text at all
                raise UserError(fault.detail)
            while len(piece) == longest and not piece.endswith(_LINE_ENDS):
                piece, fault = file.readline(longest), too_large(settings)._replace(written=text)
                end += len(piece.encode(file.encoding, "surrogateescape"))
            number += 1
            terminated = piece.endswith(_LINE_ENDS)
            yield Line(number, text.lstrip("\ufeff"), end, terminated, fault)
            if not terminated:  # what a writer adds now is the rest of this line, not a new one
                return
