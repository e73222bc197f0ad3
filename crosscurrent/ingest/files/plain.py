"""Plain text: a document for each line, paragraph, stamped message or file."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO

from crosscurrent.errors import UserError
from crosscurrent.ingest.files.lines import Line, as_text, decoding_fault, longest_record, read_lines, too_large
from crosscurrent.ingest.files.rows import Ending, Row
from crosscurrent.ingest.settings import FileFormat, RecordSettings

_INSPECTED_LINES = 200
_LONGEST_PARAGRAPH = 15  # lines; a longer block is a list
_DAY = (
    r"(?:\d{1,4}[-/.年] ?\d\d?[-/.月] ?\d{1,4}[.日]?"
    r"|(?:[A-Z][a-z]{2},? )?(?:\d\d? [A-Z][a-z]{2,8}|[A-Z][a-z]{2,8} +\d\d?),?(?: \d{4})?)"
)
_CLOCK = (
    r"(?:[上下]午|晚上|早上|凌晨|오[전후] )?\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[AaPp]\.?\s?[Mm]\b\.?)?"
    r"(?:Z| ?[+-]\d\d:?\d\d| (?:UTC|GMT|MSK|WIB|[A-Z]{1,3}[SDE]T)\b)?"
)
_FULL_STAMP = rf"{_DAY}(?:,?\s|T|,? at ){_CLOCK}|{_CLOCK},? {_DAY}"
_STAMP = re.compile(
    rf"(?:[\u200e\s]|\x1b\[[\d;]*m)*[\[(]?({_FULL_STAMP}|\d{{4}}-\d\d-\d\d|(?<=[\[(]){_CLOCK}|{_CLOCK}(?= <))"
    r"(?:[\])]|(?=[\s,:|]))[\s,:|–-]*"
)
_SENDER = re.compile(r"<([^<>\n]{1,60})> |([^:：\n]{1,60})(?::(?:\s|$)|：)")
_RULE = re.compile(r"\s*(?:[-=*_#~]{3,}\s*)?")  # between two paragraphs


def is_chat(top: str) -> bool:
    """Return whether a text file's records begin with times, by its beginning."""
    stamped = [bool(_STAMP.match(line)) for line in top.splitlines()[:_INSPECTED_LINES] if line.strip()]
    return any(stamped[:5]) and sum(stamped) >= max(min(2, len(stamped)), len(stamped) / 10)


def plain_format(top: str) -> FileFormat:
    """Return the format that a text file's beginning shows. Raises UserError where its lines are not its records."""
    lines = top.splitlines()[:_INSPECTED_LINES]
    filled = [line for line in lines if line.strip()]
    if is_chat(top):
        return "chat"
    blocks = [len(block) for block in "".join(" " if _RULE.fullmatch(line) else "x" for line in lines).split()]
    if 2 * sum(1 < size <= _LONGEST_PARAGRAPH for size in blocks) >= len(blocks) > 2:
        raise UserError(
            'its records seem to run over several lines. Set format = "paragraphs" if an empty line or a rule ends '
            'each, "lines" for a document a line, or "document" for one in all'
        )
    if 4 * sum(bool(re.search(_FULL_STAMP, line[:300])) for line in filled) > len(filled) > 3:
        raise UserError(
            "its records have times, but do not begin with them. Save it as CSV or JSON, "
            'or set format = "lines" to take each line as a document'
        )
    return "lines"


def line_rows(stream: IO[bytes], settings: RecordSettings, resume: tuple[int, int]) -> Iterator[Row]:
    for line in read_lines(stream, settings, resume):
        if text := line.text.replace("\0", "").strip():
            ending = Ending.WHOLE if line.terminated else Ending.UNSURE
            yield Row(line.number, line.fault or {"text": text}, ending, line.resume)


def paragraph_rows(stream: IO[bytes], settings: RecordSettings, resume: tuple[int, int]) -> Iterator[Row]:
    for lines in _blocks(stream, settings, resume, _RULE.fullmatch):
        if text := "\n".join(line.text.strip() for line in lines if not _RULE.fullmatch(line.text)):
            yield _row(lines, {"text": text})


def chat_rows(stream: IO[bytes], settings: RecordSettings, resume: tuple[int, int]) -> Iterator[Row]:
    """Yield a row for each line that begins with a time, with the lines that follow it."""
    first = [_message(lines)[1] for lines in islice(_blocks(stream, settings, (0, 0), _STAMP.match), _INSPECTED_LINES)]
    has_senders = 2 * sum(bool(_SENDER.match(text)) for text in first) > len(first)
    # Some programs give the time and the sender a line of their own.
    has_headings = not has_senders and all(0 < text.find("\n") <= 60 for text in first[1:] or first)
    for lines in _blocks(stream, settings, resume, _STAMP.match):
        stamp, text = _message(lines)
        if has_headings and stamp:
            sender, _, text = text.partition("\n")
            yield _row(lines, {"stamp": stamp, "sender": sender, "text": text})
        elif has_senders and (found := _SENDER.match(text)):
            sender = " ".join((found[1] or found[2]).split())
            yield _row(lines, {"stamp": stamp, "sender": sender, "text": text[found.end() :].strip()})
        elif text:
            yield _row(lines, {"stamp": stamp, "sender": "" if has_senders and stamp else None, "text": text})


def _blocks(
    stream: IO[bytes], settings: RecordSettings, resume: tuple[int, int], opens: Callable
) -> Iterator[list[Line]]:
    block: list[Line] = []
    for line in read_lines(stream, settings, resume):
        if block and (opens(line.text) or line.end - block[0].end > longest_record(settings)):
            yield block
            block = []
        block.append(line)
    if block:
        yield block


def _message(lines: list[Line]) -> tuple[str | None, str]:
    text = "\n".join(line.text.rstrip() for line in lines) + "\n"
    return (stamp[1], text[stamp.end() :].strip()) if (stamp := _STAMP.match(text)) else (None, text.strip())


def _row(lines: list[Line], record: dict) -> Row:
    fault = next((line.fault for line in lines if line.fault), None)
    fault = fault and fault._replace(written="".join(line.text for line in lines))
    ending = Ending.WHOLE if lines[-1].terminated else Ending.UNSURE
    return Row(lines[0].number, fault or record, ending, lines[-1].resume)


def document_rows(stream: IO[bytes], settings: RecordSettings) -> Iterator[Row]:
    with as_text(stream, settings) as file:
        text = file.read(settings.max_document_characters + 1).lstrip("\ufeff")
        fault = too_large(settings)._replace(written=text) if file.read(1) else decoding_fault(text, settings)
    yield Row(1, fault or {"text": text.replace("\r\n", "\n").strip()})
