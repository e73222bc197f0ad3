"""Which format a file is in, and its rows in that format."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import IO

from crosscurrent.errors import UserError
from crosscurrent.ingest.files.delimited import delimited_rows, find_dialect
from crosscurrent.ingest.files.header import SEARCHED_ROWS
from crosscurrent.ingest.files.json_rows import SCRIPT_OPENING, json_line_rows, json_rows
from crosscurrent.ingest.files.json_shapes import is_page
from crosscurrent.ingest.files.lines import as_text, read_lines
from crosscurrent.ingest.files.mail import is_mbox, is_message, mail_rows
from crosscurrent.ingest.files.plain import chat_rows, document_rows, is_chat, line_rows, paragraph_rows, plain_format
from crosscurrent.ingest.files.rows import Row
from crosscurrent.ingest.records import decode_object
from crosscurrent.ingest.settings import FileFormat, RecordSettings

EXTENSIONS: Mapping[str, FileFormat] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".mbox": "mail",
    ".eml": "mail",
    ".txt": "lines",
    ".md": "lines",
}
APPENDABLE = ("csv", "tsv", "jsonl", "lines", "paragraphs", "chat")
PLAIN = {"lines": "a document a line", "paragraphs": "a document a paragraph", "document": "a document a file"}

_SIGNATURES: Mapping[bytes, FileFormat] = {b"PAR1": "parquet", b"PK\3\4": "xlsx"}
_UNREAD = {".xls", ".ods", ".numbers", ".doc", ".docx", ".rtf", ".pdf", ".xml", ".html", ".htm"}
_UNREAD |= {".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar"}
_UNREAD |= {".pst", ".msg", ".sql", ".bson", ".yaml", ".yml"}
_INSPECTED_CHARACTERS = 1 << 16
_OPENS_RECORDS = re.compile(r'(?:\[\s*)?\{\s*"')
_OPENS_MARKUP = re.compile(r"<\?xml|<!doctype|<html|<rss", re.IGNORECASE)
_HOLDS_JSON = re.compile(r'[^{]*\{\s*["\'][^"\']*["\']\s*:.*\},?$|"[^"]*": ?(?:["\d{[]|true|false|null)|[][{}]+[,;]?$')
_OPENS_ARRAY = re.compile(r"\[\s*(?:[{\]]|\"|$)")


def extension(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def find_format(name: str, stream: IO[bytes], settings: RecordSettings, is_document: bool = False) -> FileFormat:
    """Return a file's format, by its extension and its first lines: Excel, for one, saves tables as .txt."""
    if settings.format:
        return settings.format
    suffix = extension(name)
    if suffix in _UNREAD:
        raise UserError(f"{suffix} files are not read: unpack it, or save it as CSV, xlsx, JSON Lines or plain text")
    named = None if is_document else _SIGNATURES.get(stream.read(4)) or EXTENSIONS.get(suffix)
    if named in ("csv", "tsv", "parquet", "xlsx", "mail"):
        return named
    with as_text(stream, settings) as file:
        top = file.read(_INSPECTED_CHARACTERS).lstrip("\ufeff").strip()
    if is_document:
        return "chat" if is_chat(top) else "document"
    lines = [line for line in map(str.strip, re.split("[\r\n]+", top, maxsplit=SEARCHED_ROWS)[:SEARCHED_ROWS]) if line]
    if SCRIPT_OPENING.match(top):
        return "json"
    if top.startswith("{") and _begins_with_a_page(stream, settings):
        return "json"
    if named == "json":
        return "jsonl" if len(lines) > 1 and _is_object(lines[0]) else "json"
    if named != "lines" and (_OPENS_ARRAY.match(top) or lines[:1] == ["{"]):
        return "json"
    if named == "jsonl" or top.startswith('{"'):
        return "jsonl"
    if _OPENS_RECORDS.match(top):
        return "jsonl" if _is_object(lines[0]) else "json"
    if is_mbox(lines) or (not named and is_message(lines)):
        return "mail"
    if _is_table(lines, settings, named_as_text=named == "lines"):
        return "csv"
    if _OPENS_MARKUP.match(top) or 2 * sum(bool(_HOLDS_JSON.match(line)) for line in lines) > len(lines):
        raise UserError(
            "it looks like markup, or JSON among other text. Save its records as CSV or JSON Lines, "
            'or set format = "lines" to take each line as a document'
        )
    return plain_format(top)


def read_rows(
    format: FileFormat, path: Path, stream: IO[bytes], settings: RecordSettings, resume: tuple[int, int] = (0, 0)
) -> Iterator[Row]:
    match format:
        case "csv" | "tsv":
            return delimited_rows(stream, settings, resume, usual="," if format == "csv" else "\t")
        case "jsonl":
            return json_line_rows(stream, settings, resume)
        case "json":
            return json_rows(stream, settings)
        case "mail":
            return mail_rows(stream, settings)
        case "lines":
            return line_rows(stream, settings, resume)
        case "paragraphs":
            return paragraph_rows(stream, settings, resume)
        case "chat":
            return chat_rows(stream, settings, resume)
        case "document":
            return document_rows(stream, settings)
        case "xlsx":
            from crosscurrent.ingest.files.workbook import workbook_rows

            return workbook_rows(stream, settings)
        case "parquet":
            from crosscurrent.ingest.files.parquet import parquet_rows

            return parquet_rows(path)


def _begins_with_a_page(stream: IO[bytes], settings: RecordSettings) -> bool:
    """Tell whether the first line is a page of an API's reply, as collectors save them, and not one record."""
    with closing(read_lines(stream, settings)) as lines:
        return is_page(decode_object(next(lines).text), settings.fields)


def _is_object(line: str) -> bool:
    return isinstance(decode_object(line), Mapping)


def _is_table(lines: list[str], settings: RecordSettings, named_as_text: bool) -> bool:
    if not (dialect := find_dialect(lines, settings)):
        return False
    header = dialect[0]
    if header.row > 0:
        return header.has_text and header.recognised > 1
    return header.has_text and header.width > 1 if named_as_text else header.recognised > 0
