"""Plain text: a document a line, or a document a file."""

from collections.abc import Iterator
from typing import IO

from crosscurrent.ingest.files.lines import as_text, decoding_fault, read_lines, too_large
from crosscurrent.ingest.files.rows import Ending, Row
from crosscurrent.ingest.settings import RecordSettings


def line_rows(stream: IO[bytes], settings: RecordSettings, resume: tuple[int, int]) -> Iterator[Row]:
    for line in read_lines(stream, settings, resume):
        if text := line.text.replace("\0", "").strip():
            ending = Ending.WHOLE if line.terminated else Ending.UNSURE
            yield Row(line.number, line.fault or {"text": text}, ending, line.resume)


def document_rows(stream: IO[bytes], settings: RecordSettings) -> Iterator[Row]:
    with as_text(stream, settings) as file:
        text = file.read(settings.max_document_characters + 1).lstrip("\ufeff")
        fault = too_large(settings) if file.read(1) else decoding_fault(text, settings)
    yield Row(1, fault or {"text": text.replace("\r\n", "\n").strip()})
