"""Finds the row that names a table's columns, which may lie below a title or the details of an export."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from crosscurrent.ingest.columns import count_words, find_columns
from crosscurrent.ingest.exports import SUBHEADER
from crosscurrent.ingest.numbers import NO_NUMBER
from crosscurrent.ingest.records import MALFORMED, Fault
from crosscurrent.ingest.settings import Fields

SEARCHED_ROWS = 30
_LONGEST_NAME = 200
_MOST_EXTRA_ROWS = 3
_TOTAL = re.compile(
    r"(?i)\W*(?:(?:grand |sub-?)?total[se]?|totaal|sum|summe|suma|gesamt(?:ergebnis|summe)?|average|mean|итого|всего"
    r"|[合总總小][计計]|平均值?|합계)(?: général| general)?\W*(?:\d+ \w+\W*)?"
)
_RULE = re.compile(r"[-–—=_`~ ]*")
_FIGURE = re.compile(r"\W*\d[\d\W]*(?:T[\d\W]+Z?|[AP]M)?")  # a number or a date
_UNIT = re.compile(r"(?i)[(\[].*[)\]]|\W*|(?:free )?text|str(?:ing)?|(?:n?var)?char.*|object")


class Header(NamedTuple):
    has_text: bool
    recognised: int
    width: int
    row: int  # from 0
    names: tuple[str, ...]
    text_is_first: bool

    @property
    def merit(self) -> tuple[bool, int, int]:
        return self.has_text, self.recognised, self.width

    def record(self, cells: Sequence[Any]) -> Mapping | Fault | None:
        """Return a row's record, or None for an empty row, a total, or the header again where files were joined."""
        if all(map(is_blank, cells)) or (str(cells[0]).strip() == self.names[0] and _names(cells) == self.names):
            return None
        if _is_total(cells) or (self.width > 1 and all(cell is None or _RULE.fullmatch(str(cell)) for cell in cells)):
            return None
        is_stray_line = len(cells) == 1 < self.width and not self.text_is_first
        if is_stray_line or not all(map(is_blank, cells[len(self.names) :])):
            counts = f"the header has {len(self.names)} cells, and it has {len(cells)}"
            return Fault(MALFORMED, f"{counts}: a text that holds the separator or a line end needs quotes")
        return dict(zip(self.names, [*cells, *[None] * (len(self.names) - len(cells))], strict=False))

    def extra_rows(self, rows: Sequence[Sequence[Any]]) -> int:
        """Return how many of the rows under the header belong to it, as a survey's questions or a row of units do.

        Such a row has words, and no figure, in the columns that hold only numbers or dates further down.
        """
        table = [[_written(cell) for cell in (*row, *[None] * len(self.names))[: len(self.names)]] for row in rows]
        known = [n for n, row in enumerate(table[:_MOST_EXTRA_ROWS], 1) if any(map(SUBHEADER.fullmatch, row))]
        if known:
            return known[-1]
        for count in range(min(_MOST_EXTRA_ROWS, len(table) - 2), 0, -1):
            below = zip(*(row for row in table[count:] if not _is_total(row)), strict=True)
            figures = [any(column) and all(map(_FIGURE.fullmatch, filter(None, column))) for column in below]
            if figures and all(_describes_columns(row, figures) for row in table[:count]):
                return count
        return 0


def find_header(rows: Sequence[Sequence[Any]], fields: Fields) -> Header | None:
    """Return the likeliest row, even if it names no text column, so that a message can list its names."""
    candidates: list[Header] = []
    for index, cells in enumerate(rows):
        names = _names(cells)
        columns = find_columns(names, fields)
        width = sum(not is_blank(cell) for cell in cells)
        # A row of data may hold one cell such as "text" by chance, but then it is no wider than its header.
        if columns.recognised > 1 or width > max((earlier.width for earlier in candidates), default=0):
            has_text = bool(columns.text or columns.rivals)
            candidates.append(Header(has_text, columns.recognised, width, index, names, names[:1] in columns.text))
            if columns.text and (columns.recognised > 2 or "text" in names):
                break
    return max(candidates, key=lambda header: header.merit, default=None)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _written(cell: Any) -> str:
    text = "" if cell is None else str(cell).strip()[:_LONGEST_NAME]
    return "" if re.fullmatch(NO_NUMBER, text) else text


def _describes_columns(row: Sequence[str], figures: Sequence[bool]) -> bool:
    labels = [cell for cell, is_figure in zip(row, figures, strict=True) if cell and is_figure]
    others = [cell for cell, is_figure in zip(row, figures, strict=True) if not (is_figure or _UNIT.fullmatch(cell))]
    if any(_FIGURE.fullmatch(label) and not re.fullmatch(r"\W*\d ?[-–] ?\d+\W*", label) for label in labels):
        return False
    # The more that it says in the other columns, the more it takes to show that it is no record.
    return len(labels) > bool(others) + any(count_words(cell) > 3 for cell in others)


def _is_total(cells: Sequence[Any]) -> bool:
    """Return whether a row has a word such as "Total", and then only numbers."""
    first = next((str(cell) for cell in cells if not is_blank(cell)), "")
    if len(first) > 40 or not _TOTAL.fullmatch(first):
        return False
    others = [text for cell in cells if (text := _written(cell))][1:]
    is_bare = not any(re.search(r"[^\W\d]|\d[-/:]\d", cell) for cell in others)
    return (
        is_bare and (len(others) < len(cells) - 1 or "tota" in first.lower() or not first.isascii()) and len(cells) > 1
    )


def _names(cells: Sequence[Any]) -> tuple[str, ...]:
    """Return distinct names. A repeated one gains a space, so it is still the same name to `find_columns`."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = f"column {number}" if is_blank(cell) else str(cell).strip()[:_LONGEST_NAME]
        if name in names:
            name = f"{name} " if f"{name} " not in names else f"{name} {number}"
        names[name] = None
    return tuple(names)
