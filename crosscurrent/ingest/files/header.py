"""Finds the row that names a table's columns, which may lie below a title or the details of an export."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from crosscurrent.ingest.columns import find_columns
from crosscurrent.ingest.records import MALFORMED, Fault
from crosscurrent.ingest.settings import Fields

SEARCHED_ROWS = 30
_LONGEST_NAME = 200
_TOTALS = {"total", "totals", "grand total", "sum", "合计", "合計", "总计", "總計"}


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
        """None for a row that is no record: an empty one, a total, or the header again where files were joined."""
        if all(map(is_blank, cells)) or (str(cells[0]).strip() == self.names[0] and _names(cells) == self.names):
            return None
        if not self.text_is_first and _is_total(cells):
            return None
        is_stray_line = len(cells) == 1 < self.width and not self.text_is_first
        if is_stray_line or not all(map(is_blank, cells[len(self.names) :])):
            counts = f"the header has {len(self.names)} cells, and it has {len(cells)}"
            return Fault(MALFORMED, f"{counts}: a text that holds the separator or a line end needs quotes")
        return dict(zip(self.names, [*cells, *[None] * (len(self.names) - len(cells))], strict=False))


def find_header(rows: Sequence[Sequence[Any]], fields: Fields) -> Header | None:
    """The likeliest row, even if it names no text column, so that a message can list its names."""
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


def _is_total(cells: Sequence[Any]) -> bool:
    if str(cells[0]).strip(": ").lower() not in _TOTALS:
        return False
    return not any(character.isalpha() for cell in cells[1:] if isinstance(cell, str) for character in cell)


def _names(cells: Sequence[Any]) -> tuple[str, ...]:
    """Distinct: a name that comes again gains a space, which leaves it the same name to `find_columns`."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = f"column {number}" if is_blank(cell) else str(cell).strip()[:_LONGEST_NAME]
        if name in names:
            name = f"{name} " if f"{name} " not in names else f"{name} {number}"
        names[name] = None
    return tuple(names)
