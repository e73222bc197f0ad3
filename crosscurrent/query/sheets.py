"""Writes any list of rows as JSON Lines, CSV or a workbook, in bounded memory."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import chain, count, islice
from typing import IO, Any

import orjson
import pandas as pd

from crosscurrent.errors import UserError
from crosscurrent.logs import counted, log, one_line
from crosscurrent.store.schema import WORD_SEPARATOR

Row = Mapping[str, Any]

# Excel's limits.
MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767  # in UTF-16 code units
_MAX_EXACT_INTEGER = 10**15
_FIRST_YEAR = 1900

_FORMULA_MARKS = ("=", "+", "-", "@")
# A workbook spells a character that XML cannot hold as _xHHHH_, so text that already looks so is escaped too.
_NEEDS_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ROWS_FOR_WIDTHS = 100
_WIDEST_COLUMN = 70


def write_rows(columns: Iterable[str], rows: Iterable[Row], format_name: str, output: IO[bytes]) -> None:
    """Write rows as "jsonl", "csv" or "xlsx". In the last two, users' text can never run as a formula."""
    names = list(columns)
    if format_name == "jsonl":
        options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
        output.writelines(orjson.dumps(row, default=_plain, option=options) for row in rows)
    elif format_name in ("csv", "xlsx"):
        cells = ([_flat(row.get(name)) for name in names] for row in rows)
        (_write_csv if format_name == "csv" else _write_workbook)(names, cells, output)
    else:
        raise UserError(f"a list is written as csv, xlsx or jsonl, not {format_name!r}")


def write_frame(frame: pd.DataFrame, format_name: str, output: IO[bytes]) -> None:
    """Write a data frame as "jsonl", "csv" or "xlsx"."""
    write_rows(frame.columns, frame.astype(object).where(frame.notna(), None).to_dict("records"), format_name, output)


def text_table(frame: pd.DataFrame) -> str:
    """Lay a data frame out for a terminal, with numbers to the right."""
    columns = []
    for name, values in frame.items():
        cells = [cell_text(name), *map(cell_text, values.astype(object))]
        align, width = str.rjust if pd.api.types.is_numeric_dtype(values) else str.ljust, max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def cell_text(value: Any) -> str:
    """Return a value as one short line, for people to read."""
    value = _flat(None if pd.isna(value) is True else value)
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 4) + 0.0:g}"
    text = " ".join(one_line("" if value is None else str(value)).split())
    return text if len(text) <= _WIDEST_COLUMN else text[: _WIDEST_COLUMN - 1] + "…"


def _plain(value: Any) -> Any:
    if isinstance(value, pd.Timestamp):
        return value.to_pydatetime()
    return float(value) if isinstance(value, Decimal) else value.tolist() if hasattr(value, "tolist") else str(value)


def _flat(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float | date):
        return value
    if isinstance(value, list | tuple):
        return WORD_SEPARATOR.join(map(str, value))
    return orjson.dumps(value, default=_plain).decode() if isinstance(value, Mapping) else _flat(_plain(value))


def _write_csv(names: Sequence[str], rows: Iterable[Sequence[Any]], output: IO[bytes]) -> None:
    text = io.TextIOWrapper(output, encoding="utf-8", newline="")
    try:
        csv.writer(text).writerows(map(_csv_cell, row) for row in chain([names], rows))
    finally:
        text.detach()


def _csv_cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    # The apostrophe keeps a spreadsheet from running the text as a formula.
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA_MARKS) or value.startswith(("\t", "\r"))):
        return "'" + value
    return value


def _write_workbook(names: Sequence[str], rows: Iterable[Sequence[Any]], output: IO[bytes]) -> None:
    """Write a workbook. Rows that do not fit on one sheet go on to the next."""
    if len(names) > MAX_SHEET_COLUMNS:
        raise UserError(f"a workbook holds at most {MAX_SHEET_COLUMNS:,} columns, not {len(names):,}. Use CSV.")
    workbook, remaining = _WorkbookWriter(names), iter(rows)
    for number in count(1):
        first_rows = list(islice(remaining, min(_ROWS_FOR_WIDTHS, MAX_SHEET_ROWS - 1)))
        if number > 1 and not first_rows:
            break
        workbook.start_sheet(f"Sheet{number}", first_rows)
        for row in chain(first_rows, islice(remaining, MAX_SHEET_ROWS - 1 - len(first_rows))):
            workbook.append(row)
    workbook.book.save(output)
    if (sheets := len(workbook.book.worksheets)) > 1:
        log.warning("A sheet holds %s rows, so the workbook has %d sheets.", f"{MAX_SHEET_ROWS:,}", sheets)
    if workbook.shortened:
        log.warning(
            "A cell holds %s characters, so the workbook has %s cut short with …. CSV and JSON Lines keep all text.",
            f"{MAX_CELL_CHARACTERS:,}",
            counted(workbook.shortened, "text"),
        )


class _WorkbookWriter:
    def __init__(self, names: Sequence[str]) -> None:
        import openpyxl.cell  # slow to import, and only workbooks need it

        self.openpyxl, self.names = openpyxl, names
        self.book = openpyxl.Workbook(write_only=True)
        self.shortened = 0

    def start_sheet(self, title: str, first_rows: Sequence[Sequence[Any]]) -> None:
        self.sheet = self.book.create_sheet(title)
        self.sheet.freeze_panes = "A2"
        for number, column in enumerate(zip(self.names, *first_rows, strict=True), 1):
            width = max(len(f"{value:.6g}" if isinstance(value, float) else str(value or "")) for value in column)
            letter = self.openpyxl.utils.get_column_letter(number)
            self.sheet.column_dimensions[letter].width = min(width + 2, _WIDEST_COLUMN)
        header = [self._text(name) for name in self.names]
        for cell in header:
            cell.font = self.openpyxl.styles.Font(bold=True)
        self.sheet.append(header)

    def append(self, row: Sequence[Any]) -> None:
        self.sheet.append([self._cell(value) for value in row])

    def _cell(self, value: Any) -> Any:
        if isinstance(value, str) or (isinstance(value, int) and abs(value) >= _MAX_EXACT_INTEGER):
            return self._text(str(value))
        if isinstance(value, date) and value.year < _FIRST_YEAR:
            return self._text(value.isoformat())
        if isinstance(value, datetime):  # a workbook's times have no zone, so the cell's format names it
            cell = self.openpyxl.cell.WriteOnlyCell(self.sheet, value.replace(tzinfo=None))
            cell.number_format = f'yyyy-mm-dd hh:mm:ss "{value.tzname() or ""}"'
            return cell
        return None if isinstance(value, float) and not math.isfinite(value) else value

    def _text(self, text: str) -> Any:
        escaped = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
        units = escaped.encode("utf-16-le")
        if len(units) > 2 * MAX_CELL_CHARACTERS:
            escaped = units[: 2 * (MAX_CELL_CHARACTERS - 1)].decode("utf-16-le", "ignore") + "…"
            self.shortened += 1
        cell = self.openpyxl.cell.WriteOnlyCell(self.sheet, escaped)
        cell.data_type = "s"  # or openpyxl takes =A1 for a formula, and #N/A for an error
        return cell
