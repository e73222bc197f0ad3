"""CSV and TSV."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, NamedTuple

from crosscurrent.errors import UserError
from crosscurrent.ingest.files.header import SEARCHED_ROWS, Header, find_header
from crosscurrent.ingest.files.lines import Line, longest_record, read_lines
from crosscurrent.ingest.files.rows import Ending, Row
from crosscurrent.ingest.records import Fault
from crosscurrent.ingest.rejected import written_row
from crosscurrent.ingest.settings import RecordSettings

_DELIMITERS = ",\t;|"
_LONGEST_HEADER = 100_000
_MOST_PIECES = 50


class _Piece(NamedTuple):
    """A record, or a part of one."""

    cells: list[str]
    lines: list[Line]
    ending: Ending


def find_dialect(lines: Sequence[str], settings: RecordSettings, usual: str = ",") -> tuple[Header, str] | None:
    """Return the header, and the delimiter under which it makes most sense."""
    lines = [line[:_LONGEST_HEADER] for line in lines]
    found = []
    for delimiter in settings.delimiter or dict.fromkeys(usual + _DELIMITERS):
        rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in lines]
        if header := find_header(rows, settings.fields):
            found.append((header, delimiter))
    return max(found, key=lambda dialect: dialect[0].merit, default=None)


def delimited_rows(stream: IO[bytes], settings: RecordSettings, resume: tuple[int, int], usual: str) -> Iterator[Row]:
    # The module's limit is the whole process's, so only ever raise it. `_Records` keeps ours.
    csv.field_size_limit(max(csv.field_size_limit(), min(2 * longest_record(settings), 2**31 - 1)))
    top = [line._replace(text=_ends(line.text)) for line in islice(read_lines(stream, settings), SEARCHED_ROWS)]
    dialect = find_dialect([line.text for line in top], settings, usual)
    if not dialect:
        return
    header, delimiter = dialect
    if not header.has_text and (fault := next((line.fault for line in top if line.fault), None)):
        raise UserError(fault.detail)
    if not top[header.row].terminated:
        return

    def pieces_from(start: tuple[int, int]) -> Iterable[_Piece]:
        pieces = _Records(read_lines(stream, settings, start), delimiter, len(header.names), longest_record(settings))
        return pieces if top[header.row].text.endswith("\r") else _across_returns(pieces, len(header.names))

    first = list(islice(pieces_from(start := top[header.row].resume), SEARCHED_ROWS))
    if extra := header.extra_rows([piece.cells for piece in first]):
        start = first[extra - 1].lines[-1].resume
    for cells, taken, ending in pieces_from(max(resume, start)):
        if content := next((line.fault for line in taken if line.fault), None) or header.record(cells):
            if isinstance(content, Fault):
                written = written_row("".join(line.text for line in taken), cells, header.names, delimiter)
                content = content._replace(written=written)
            yield Row(taken[0].number, content, ending, taken[-1].resume)


def _ends(line: str) -> str:
    return line if len(line) <= _LONGEST_HEADER else line[:_LONGEST_HEADER] + line[-2:]


def _across_returns(pieces: Iterable[_Piece], width: int) -> Iterator[_Piece]:
    """Join the pieces of a row whose text holds a bare carriage return, in a file whose rows end otherwise."""
    held = None
    for piece in pieces:
        if held and len(held.cells) + len(piece.cells) - 1 <= width and len(held.lines) < _MOST_PIECES:
            joint = f"{''.join(held.cells[-1:])}\n{''.join(piece.cells[:1])}".strip("\n")
            piece = _Piece([*held.cells[:-1], joint, *piece.cells[1:]], held.lines + piece.lines, piece.ending)
        elif held:
            yield held
        if not (held := piece if piece.lines[-1].text.endswith("\r") else None):
            yield piece
    if held:
        yield held


class _Records:
    """Splits lines into records. A quote that is never closed spoils its own line, and swallows no other."""

    def __init__(self, lines: Iterator[Line], delimiter: str, width: int, longest: int) -> None:
        self._lines, self._delimiter, self._width, self._longest = lines, delimiter, width, longest
        self._again: deque[Line] = deque()
        self._taken: list[Line] = []
        self._ran_out = False

    def __iter__(self) -> Iterator[_Piece]:
        reader = csv.reader(iter(self._next_text, None), delimiter=self._delimiter, skipinitialspace=True, strict=True)
        while True:
            self._taken, self._ran_out = [], False
            try:
                cells = next(reader)
                looks_whole = len(cells) >= self._width
            except StopIteration:
                return
            except csv.Error:
                yield self._first_line_alone()
                reader = csv.reader(iter(self._next_text, None), reader.dialect)
                continue
            if self._width == 1 and len(cells) > 1 and len(self._taken) == 1:  # one column needs no quotes
                cells = [self._taken[0].text.strip()]
            doubt = Ending.UNSURE if looks_whole else Ending.CUT_SHORT
            yield _Piece(cells, self._taken, Ending.WHOLE if self._taken[-1].terminated else doubt)

    def _first_line_alone(self) -> _Piece:
        first, *others = self._taken
        self._again.extendleft(reversed(others))
        if not self._taken[-1].terminated and (self._ran_out or not others):
            ending = Ending.CUT_SHORT if self._ran_out else Ending.UNSURE
        else:
            ending = Ending.UNSURE if self._ran_out else Ending.WHOLE
        return _Piece(first.text.rstrip("\r\n").split(self._delimiter, -1 if self._width > 1 else 0), [first], ending)

    def _next_text(self) -> str | None:
        if self._taken and self._taken[-1].end - self._taken[0].end > self._longest:
            raise csv.Error("the quote is still open")
        line = self._again.popleft() if self._again else next(self._lines, None)
        if line is None:
            self._ran_out = True
            return None
        self._taken.append(line)
        return line.text
