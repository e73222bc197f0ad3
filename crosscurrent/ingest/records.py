"""Decoded records to documents, whatever they were read from."""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from crosscurrent.errors import UserError
from crosscurrent.ingest.attributes import AttributeReader
from crosscurrent.ingest.columns import Columns, explain_columns, find_columns, value_at
from crosscurrent.ingest.documents import Document, Record, Reject
from crosscurrent.ingest.language.table import language_code
from crosscurrent.ingest.layout import Layout, dotted
from crosscurrent.ingest.settings import Fields, RecordSettings
from crosscurrent.ingest.times import AmbiguousDateError, Time, TimeParser
from crosscurrent.ingest.values import as_name, as_string, is_missing, storable  # noqa: F401

log = logging.getLogger(__name__)

AMBIGUOUS_DATE = "ambiguous date"
MALFORMED = "malformed"
NO_TEXT_FIELD = "no text field"
TOO_LARGE = "too large"
UNDECODABLE = "undecodable"

SAMPLED_RECORDS = 100  # how many of an input's first records must show that it has a text column
# Programs write NaN, and tabs and line ends in strings, though JSON has none of them.
JSON = json.JSONDecoder(strict=False)

_LONGEST_NAME = 2_000
_LARGEST_FLOAT32 = 3.4e38
_ROUNDED_NUMBER = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")


class Fault(NamedTuple):
    """Why a record cannot be a document."""

    reason: str
    detail: str


class RecordParser:
    """`source` names every document, unless `fields.source` or `use_source_column` lets a record name its own.

    `sample` is the input's first records, where they can be read ahead. Their values settle what names leave open.
    """

    def __init__(
        self, source: str, settings: RecordSettings, *, use_source_column: bool = False, sample: Sequence[Mapping] = ()
    ) -> None:
        self._source = source
        self._settings = settings
        self._use_source_column = use_source_column or bool(settings.fields.source)
        self._sample = sample
        self._first: Mapping | None = None
        self._attributes = AttributeReader(settings.attributes, sample)
        self._times = TimeParser(settings)
        self._last_columns: tuple[tuple, Columns] = (), find_columns((), settings.fields)
        self._warned_of_time = False
        self._ignored_sources: set[str] = set()

    def parse_json(self, raw: bytes | str, position: str, default_id: str) -> Record:
        try:
            content = decode_object(raw if isinstance(raw, str) else raw.decode(self._settings.encoding))
        except UnicodeError:
            content = undecodable(self._settings.encoding)
        return self.parse(content, position, default_id)

    def parse(self, record: Mapping | Fault, position: str, default_id: str) -> Record:
        if isinstance(record, Fault):
            return Reject(self._source, position, *record)
        columns = self._columns(record)
        values = columns.values(record)
        source = self._source_of(as_name(values.get("source")), position)
        own_id = _id(values.get("id"))
        text = self._text(record, columns)
        if isinstance(text, Fault):
            return Reject(source, position, *text, own_id or None)
        title, url, label = as_string(values.get("title")), as_string(values.get("url")), as_name(values.get("label"))
        if fault := self._oversize(len(text) + len(title) + len(url), max(map(len, (source, own_id, label)))):
            return Reject(source[:_LONGEST_NAME], position, *fault, own_id[:_LONGEST_NAME] or None)
        vector = _vector(values.get("vector"))
        if vector is None and self._settings.fields.vector:
            return Reject(source, position, MALFORMED, "its vector is not a list of finite numbers", own_id or None)
        try:
            time, origin = self._time(values.get("time"), position) or (None, None)
        except AmbiguousDateError as error:
            return Reject(source, position, AMBIGUOUS_DATE, str(error), own_id or None)
        self._first = self._first or record
        language = language_code(as_name(values["language"])) if "language" in values else None
        return Document(
            source,
            own_id or default_id,
            text,
            position,
            time,
            origin,
            title.strip() or None,
            url.strip() or None,
            label or None,
            vector,
            self._attributes.as_json(record, columns),
            language or self._settings.language,
        )

    def has_id(self, record: Mapping) -> bool:
        return bool(_id(self._columns(record).values(record).get("id")))

    def written_time(self, record: Mapping) -> str:
        return str(self._columns(record).values(record).get("time"))

    def layout(self) -> Layout | None:
        """What the sample shows or, without one, the first document."""
        records = self._sample or ([self._first] if self._first else [])
        found = [(record, self._columns(record)) for record in records]
        if not found:
            return None
        kept = dict.fromkeys(name for pair in found for name in self._attributes.read(*pair))
        return Layout(
            text=dotted(path for _, columns in found for path in columns.text),
            time=dotted(columns.others.get(field) for _, columns in found for field in ("day", "time")),
            source=dotted(columns.others.get("source") for _, columns in found if self._use_source_column),
            attributes=tuple(kept),
            absent_attributes=tuple(name for name in self._settings.attributes or () if name not in kept),
        )

    def _columns(self, record: Mapping) -> Columns:
        if (names := tuple(record)) != self._last_columns[0]:
            self._last_columns = names, find_columns(names, self._settings.fields)
        return self._last_columns[1]

    def _source_of(self, named: str, position: str) -> str:
        if self._use_source_column:
            return named or self._source
        if named and len(self._ignored_sources) < 2:
            self._ignored_sources.add(named)
            if len(self._ignored_sources) == 2:
                advice = "To tell them apart, name that column in fields.source."
                log.warning("%s: records name several sources, but all count as %r. %s", position, self._source, advice)
        return self._source

    def _text(self, record: Mapping, columns: Columns) -> str | Fault:
        if columns.rivals or not (columns.text or self._sample):
            return Fault(NO_TEXT_FIELD, explain_columns([record], self._settings.fields) or "")
        parts = []
        for path in columns.text:
            value = value_at(record, path)
            parts += value if isinstance(value, list) else [value]  # some scrapers keep a list of paragraphs
        if any(isinstance(part, dict | list) for part in parts):
            return Fault(MALFORMED, "its text is an object: name the part of it to read, as in fields.text = 'a.b'")
        return "\n".join(filter(None, map(as_string, parts)))

    def _oversize(self, characters: int, longest_name: int) -> Fault | None:
        if characters > (limit := self._settings.max_document_characters):
            return Fault(TOO_LARGE, f"it has {characters:,} characters, and max_document_characters is {limit:,}")
        if longest_name > _LONGEST_NAME:
            return Fault(TOO_LARGE, f"its id, source or label has over {_LONGEST_NAME:,} characters")
        return None

    def _time(self, value: Any, position: str) -> Time | None:
        if is_missing(value):
            return None
        time = self._times.parse_strictly(value)
        if time is None and not self._warned_of_time and (written := as_string(value).strip()):
            self._warned_of_time = True
            log.warning("%s: cannot read the time %r; such documents are kept without it", position, written[:60])
        return time


def parse_rows(rows: Any, source: str, settings: RecordSettings, first_number: int = 0) -> Iterator[Record]:
    """Records from a data frame, or from an iterable of mappings or strings. A row's default id is its number."""
    if isinstance(rows, str | bytes | Mapping):
        raise UserError(f"documents come as a list of texts or mappings, or a data frame, not a {type(rows).__name__}")
    items = _frame_rows(rows) if hasattr(rows, "itertuples") else rows
    contents = (as_content(item, settings.fields) for item in items)
    sample = list(islice(contents, SAMPLED_RECORDS))
    mappings = [content for content in sample if isinstance(content, Mapping)]
    if mappings and (problem := explain_columns(mappings, settings.fields)):
        raise UserError(problem)
    parser = RecordParser(source, settings, use_source_column=True, sample=mappings)
    for number, content in enumerate(chain(sample, contents), first_number):
        record = parser.parse(content, f"row {number}", str(number))
        if isinstance(record, Reject) and record.reason == AMBIGUOUS_DATE:
            raise UserError(f"{record.position}: {record.detail}")
        yield record


def as_content(item: Any, fields: Fields) -> Mapping | Fault:
    """An item of a list of documents."""
    if isinstance(item, Mapping):
        return item
    if isinstance(item, str) or is_missing(item):
        return {fields.text if isinstance(fields.text, str) else "text": item}
    return Fault(MALFORMED, f"it is a {type(item).__name__}, not a text or a record of fields")


def decode_object(text: str) -> Mapping | Fault:
    try:
        value = JSON.decode(text.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        return Fault(MALFORMED, f"it is not JSON ({error})")
    return value if isinstance(value, dict) else Fault(MALFORMED, "it is JSON, but not an object")


def undecodable(encoding: str) -> Fault:
    return Fault(
        UNDECODABLE,
        f'it is not {encoding.upper()} text: set encoding to what it was saved in, such as "gb18030" for GBK, '
        '"big5", "cp1252" or "utf-16"',
    )


def _frame_rows(frame: Any) -> Iterable[Mapping]:
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    names = list(frame.columns)
    return (dict(zip(names, row, strict=True)) for row in frame.itertuples(index=False, name=None))


def _id(value: Any) -> str:
    """A long number that a spreadsheet rounded to 1.23E+17 is no id: many documents would share it."""
    name = as_name(value)
    return "" if "+" in name and _ROUNDED_NUMBER.fullmatch(name) else name


def _vector(value: Any) -> list[float] | None:
    if value is None:
        return None
    try:
        items = value.strip("[]() ").replace(",", " ").split() if isinstance(value, str) else value
        vector = [float(item) for item in items]
    except (TypeError, ValueError, OverflowError):
        return None
    return vector if vector and all(abs(number) < _LARGEST_FLOAT32 for number in vector) else None
