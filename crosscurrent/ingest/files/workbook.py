"""Excel workbooks."""

import logging
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache, partial
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import openpyxl

from crosscurrent.errors import UserError
from crosscurrent.ingest.files.header import SEARCHED_ROWS, Header, find_header
from crosscurrent.ingest.files.rows import Row
from crosscurrent.ingest.settings import RecordSettings

log = logging.getLogger(__name__)

_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-F])_")  # openpyxl leaves Excel's _x000D_ in a text
_LOADED_PART = re.compile(
    r"worksheets/[^/]*$|sharedStrings|styles|theme|workbook|Content_Types|\.rels$|docProps/", re.IGNORECASE
)
_END_OF_ITEM = re.compile(rb"</(?:\w+:)?(?:row|si)>")
# openpyxl holds a whole row or string in memory, and every shared string, however well they were compressed.
_LONGEST_ITEM_BYTES = 16 * 2**20
_MOST_STRING_BYTES = 200 * 2**20
_MOST_STRINGS = 3_000_000
_LAST_ROW = 2**24  # Excel's own is 2**20


def workbook_rows(stream: IO[bytes], settings: RecordSettings) -> Iterator[Row]:
    try:
        _require_bounded(stream)
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which are not read
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        with closing(workbook):
            if table := _find_table(workbook, settings):
                header, sheet, last = table
                first = header.row + 2
                first += header.extra_rows(list(sheet.iter_rows(first, first + SEARCHED_ROWS, values_only=True)))
                for number, cells in enumerate(
                    sheet.iter_rows(first, max_col=len(header.names), values_only=True), first
                ):
                    if number > _LAST_ROW:
                        raise UserError(f"its sheet has over {_LAST_ROW:,} rows: save it as CSV")
                    if any(cell is not None for cell in cells) and (
                        content := header.record(list(map(_unescape, cells)))
                    ):
                        yield Row(number, content, remaining=max(1, last - number))
    except (BadZipFile, KeyError, SyntaxError, zlib.error) as error:
        raise UserError(f"it is not a whole xlsx workbook ({error}); an archive must be unpacked first") from None


def _require_bounded(stream: IO[bytes]) -> None:
    with ZipFile(stream) as archive:
        for part in archive.infolist():
            if part.file_size <= _LONGEST_ITEM_BYTES or not _LOADED_PART.search(part.filename):
                continue
            is_strings = "sharedstrings" in part.filename.lower()
            stretch = items = 0
            with archive.open(part) as content:
                for chunk in iter(partial(content.read, 2**20), b""):
                    ends = len(_END_OF_ITEM.findall(chunk))
                    stretch, items = 0 if ends else stretch + len(chunk), items + ends
                    if stretch > _LONGEST_ITEM_BYTES:
                        raise UserError(
                            f"a cell or row in it takes over {_LONGEST_ITEM_BYTES >> 20} MiB: save it as CSV"
                        )
                    if is_strings and (part.file_size > _MOST_STRING_BYTES or items > _MOST_STRINGS):
                        limit = f"{_MOST_STRING_BYTES >> 20} MiB, or {_MOST_STRINGS:,} different ones"
                        raise UserError(f"its texts come to over {limit}: save it as CSV")


def _find_table(workbook: Any, settings: RecordSettings) -> tuple[Header, Any, int] | None:
    """Return the likeliest sheet, with its header and the last row that it states."""
    if settings.sheet is None:
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    elif not (sheets := [s for s in workbook.worksheets if s.title.casefold() == settings.sheet.casefold()]):
        raise UserError(f"there is no sheet {settings.sheet!r}; the sheets are {workbook.sheetnames}")
    tables = []
    for sheet in sheets:
        last = sheet.max_row or 0
        sheet.reset_dimensions()  # some programs state a wrong size, and rows beyond it would be lost
        top = [[_shortened(cell) for cell in row] for row in sheet.iter_rows(max_row=SEARCHED_ROWS, values_only=True)]
        if header := find_header(top, settings.fields):
            tables.append((header, sheet, last))
    best = max(tables, key=lambda table: table[0].merit[:2], default=None)
    if best and (others := [sheet.title for header, sheet, _ in tables if header.has_text and sheet is not best[1]]):
        _warn_once(f"Reading the sheet {best[1].title!r}, and not {others}: the setting `sheet` chooses")
    return best


@lru_cache(64)
def _warn_once(message: str) -> None:
    """Warn only once, since a workbook is opened several times."""
    log.warning(message)


def _shortened(cell: Any) -> Any:
    return cell[:1_000] if isinstance(cell, str) else cell


def _unescape(cell: Any) -> Any:
    return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), cell) if isinstance(cell, str) else cell
