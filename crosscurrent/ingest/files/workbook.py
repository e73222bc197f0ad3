"""Excel workbooks."""

import logging
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from typing import IO, Any
from zipfile import BadZipFile

import openpyxl

from crosscurrent.errors import UserError
from crosscurrent.ingest.files.header import SEARCHED_ROWS, Header, find_header
from crosscurrent.ingest.files.rows import Row
from crosscurrent.ingest.settings import RecordSettings

log = logging.getLogger(__name__)

_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-F])_")  # openpyxl leaves Excel's _x000D_ in a text


def workbook_rows(stream: IO[bytes], settings: RecordSettings) -> Iterator[Row]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which are not read
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        with closing(workbook):
            if table := _find_table(workbook, settings):
                header, sheet = table
                first = header.row + 2
                for number, cells in enumerate(
                    sheet.iter_rows(first, max_col=len(header.names), values_only=True), first
                ):
                    if content := header.record([_unescape(cell) for cell in cells]):
                        yield Row(number, content)
    except (BadZipFile, KeyError, SyntaxError, zlib.error) as error:
        raise UserError(f"it is not a whole xlsx workbook ({error}); an archive must be unpacked first") from None


def _find_table(workbook: Any, settings: RecordSettings) -> tuple[Header, Any] | None:
    if settings.sheet is None:
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    elif not (sheets := [s for s in workbook.worksheets if s.title.casefold() == settings.sheet.casefold()]):
        raise UserError(f"there is no sheet {settings.sheet!r}; the sheets are {workbook.sheetnames}")
    tables = []
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state a wrong size, and rows beyond it would be lost
        if header := find_header(list(sheet.iter_rows(max_row=SEARCHED_ROWS, values_only=True)), settings.fields):
            tables.append((header, sheet))
    best = max(tables, key=lambda table: table[0].merit[:2], default=None)
    if best and (others := [sheet.title for header, sheet in tables if header.has_text and sheet is not best[1]]):
        _warn_once(f"Reading the sheet {best[1].title!r}, and not {others}: the setting `sheet` chooses")
    return best


@lru_cache(64)
def _warn_once(message: str) -> None:
    """A workbook is opened more than once."""
    log.warning(message)


def _unescape(cell: Any) -> Any:
    return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), cell) if isinstance(cell, str) else cell
