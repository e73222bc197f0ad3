"""JSON Lines, and JSON files: an array, objects one after another, or an array inside an API's reply."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

from crosscurrent.errors import UserError
from crosscurrent.ingest.files.json_shapes import records_in, records_in_item, with_replies
from crosscurrent.ingest.files.lines import as_text, decoding_fault, longest_record, read_lines
from crosscurrent.ingest.files.rows import Ending, Row
from crosscurrent.ingest.records import JSON, Fault, as_content, decode_object
from crosscurrent.ingest.settings import Fields, RecordSettings

_CHUNK = 1 << 16
_LONGEST_VALUE = 1 << 26
_MOST_CONTAINERS = 5_000_000  # in one value; each takes some 70 bytes of memory, however little it holds
_BETWEEN_VALUES = re.compile(r"[\s,;)\ufeff]*")
# Some exports are scripts that hand the JSON to a page: window.YTD.tweets.part0 = [...]
SCRIPT_OPENING = re.compile(
    r"(?:/\*[^*]*+\*++(?:[^/*][^*]*+\*++)*+/\s*+|//.*+\s*+)*+"  # comments
    r"(?:export default|(?:(?:var|let|const|export const) )?[A-Za-z_$][\w$.\[\]'\"]{0,200} ?[=(])"
    r"\s*(?=\[\s*[{\]]|\{\s*\")"
)


def json_line_rows(stream: IO[bytes], settings: RecordSettings, resume: tuple[int, int]) -> Iterator[Row]:
    for line in read_lines(stream, settings, resume):
        if text := line.text.strip():
            content = line.fault or decode_object(text.removesuffix(","))
            ending = Ending.CUT_SHORT if isinstance(content, Fault) and not line.terminated else Ending.WHOLE
            *earlier, last = with_replies(content, settings.fields)
            yield from (Row(line.number, post, ending, resume) for post in earlier)  # a line is passed only as a whole
            yield Row(line.number, last, ending, line.resume)
        resume = line.resume


def json_rows(stream: IO[bytes], settings: RecordSettings) -> Iterator[Row]:
    with as_text(stream, settings) as file:
        for number, content in enumerate(_contents(_Values(file, settings), settings.fields), 1):
            yield Row(number, content)


def _contents(values: "_Values", fields: Fields) -> Iterator[Mapping | Fault]:
    values.skip_script()
    while values.peek():
        if not values.skip("["):
            yield from _records(*values.take(), records_in, fields)
            continue
        while not values.skip("]"):
            yield from _records(*values.take(), records_in_item, fields)


def _records(value: Any, fault: Fault | None, find: Callable, fields: Fields) -> list[Mapping | Fault]:
    if fault:
        return [fault]
    return [as_content(post, fields) for item in find(value, fields) for post in with_replies(item, fields)]


class _Values:
    """Decodes a value at a time, so that an array of any length takes little memory.

    ijson would do this too, but it stops at the NaN that Python writes for a missing value.
    """

    def __init__(self, file: IO[str], settings: RecordSettings) -> None:
        self._file, self._settings = file, settings
        self._buffer, self._at, self._lines_before = "", 0, 0

    def peek(self) -> str:
        while True:
            self._at = _BETWEEN_VALUES.match(self._buffer, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def skip_script(self) -> None:
        if self.peek() and (opening := SCRIPT_OPENING.match(self._buffer, self._at)):
            self._at = opening.end()

    def skip(self, bracket: str) -> bool:
        found = self.peek() == bracket
        self._at += found
        return found

    def take(self) -> tuple[Any, Fault | None]:
        while True:
            try:
                value, end = JSON.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                if not self._read_more():
                    raise UserError(self._explain(error)) from None
                continue
            if end < len(self._buffer) or not self._read_more():  # else a number might go on in the next chunk
                written, self._at = self._buffer[self._at : end], end
                return value, decoding_fault(written, self._settings)

    def _read_more(self) -> bool:
        pending = len(self._buffer) - self._at
        if pending >= max(_LONGEST_VALUE, longest_record(self._settings)):
            return False
        if chunk := self._file.read(max(_CHUNK, pending)):
            self._lines_before += self._buffer.count("\n", 0, self._at)
            self._buffer, self._at = self._buffer[self._at :] + chunk, 0
        if pending > _MOST_CONTAINERS and self._buffer.count("{") + self._buffer.count("[") > _MOST_CONTAINERS:
            raise UserError(f"one value holds over {_MOST_CONTAINERS:,} others: save a plain array, or JSON Lines")
        return bool(chunk)

    def _explain(self, error: json.JSONDecodeError) -> str:
        if fault := decoding_fault(self._buffer[self._at : error.pos + 1], self._settings):
            return fault.detail
        problem = f"line {self._lines_before + error.lineno} is not valid JSON, or is cut short ({error.msg})"
        if len(self._buffer) - self._at < _LONGEST_VALUE:
            return problem
        return f"{problem}, or one object has over {_LONGEST_VALUE:,} characters: save a plain array, or JSON Lines"
