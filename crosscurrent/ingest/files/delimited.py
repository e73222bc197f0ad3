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
    """The header, and the delimiter under which it makes most sense."""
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
    lines = read_lines(stream, settings, max(resume, top[header.row].resume))
    pieces = _Records(lines, delimiter, len(header.names), longest_record(settings))
    for cells, taken, ending in _rejoined(pieces, len(header.names), top[header.row].text.endswith("\r")):
        if content := next((line.fault for line in taken if line.fault), None) or header.record(cells):
            yield Row(taken[0].number, content, ending, taken[-1].resume)


def _ends(line: str) -> str:
    return line if len(line) <= _LONGEST_HEADER else line[:_LONGEST_HEADER] + line[-2:]


def _rejoined(pieces: Iterable[_Piece], width: int, rows_end_in_return: bool) -> Iterator[_Piece]:
    """A line end in a text without quotes breaks a row into short ones, which together have the header's width."""
    held: list[_Piece] = []
    for piece in pieces:
        if not held and len(piece.cells) >= width and not _ends_in_return(piece):
            yield piece
            continue
        if held and not _continues(held, piece, width, rows_end_in_return):
            yield from _joined(held, width)
            held = []
        held.append(piece)
        if _width(held) > width or (_width(held) == width and (rows_end_in_return or not _ends_in_return(piece))):
            yield from _joined(held, width)
            held = []
    yield from _joined(held, width)


def _continues(held: list[_Piece], piece: _Piece, width: int, rows_end_in_return: bool) -> bool:
    """Some programs leave out a row's empty last cells, so two short rows are one only if they begin unalike."""
    if not held[0].cells or _width([*held, piece]) > width or len(held) >= _MOST_PIECES:
        return False
    if not piece.cells or (_ends_in_return(held[-1]) and not rows_end_in_return):
        return True
    first, later = held[0].cells[0], piece.cells[0]
    return " " not in first and bool(first) and (" " in later or _has_digit(first) > _has_digit(later))


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell[:100]))


def _joined(held: list[_Piece], width: int) -> list[_Piece]:
    if len(held) < 2 or _width(held) != width:
        return held
    cells = list(held[0].cells)
    for piece in held[1:]:
        cells[-1:] = [f"{cells[-1]}\n{''.join(piece.cells[:1])}", *piece.cells[1:]]
    lines = [line for piece in held for line in piece.lines]
    return [_Piece([cell.rstrip("\n") for cell in cells], lines, max(piece.ending for piece in held))]


def _width(pieces: list[_Piece]) -> int:
    return 1 + sum(len(piece.cells) - 1 for piece in pieces if piece.cells)


def _ends_in_return(piece: _Piece) -> bool:
    return piece.lines[-1].text.endswith("\r")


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
