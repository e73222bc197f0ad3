"""Decoded records to documents, whatever they were read from."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

import xxhash

from crosscurrent.errors import UserError
from crosscurrent.ingest.attributes import AttributeReader
from crosscurrent.ingest.choosing import Choice, ColumnChooser
from crosscurrent.ingest.columns import value_at
from crosscurrent.ingest.dating import TimeReader
from crosscurrent.ingest.documents import Document, Record, Reject
from crosscurrent.ingest.exports import REPOST_STUB, original_in
from crosscurrent.ingest.language.table import language_code
from crosscurrent.ingest.layout import Layout, describe, doubts, explain_columns, has_rounded_ids
from crosscurrent.ingest.rejected import kept_record
from crosscurrent.ingest.settings import DateOrder, Fields, RecordSettings
from crosscurrent.ingest.times import AmbiguousDateError, order_of_dates
from crosscurrent.ingest.values import as_id, as_name, as_prose, as_string, as_vector, is_missing

log = logging.getLogger(__name__)

AMBIGUOUS_DATE = "ambiguous date"
MALFORMED = "malformed"
NO_TEXT_FIELD = "no text field"
NOTICE = "platform notice"
TOO_LARGE = "too large"
UNDECODABLE = "undecodable"

SAMPLED_RECORDS = 100  # how many of an input's first records show what its columns hold
# Programs write NaN, and tabs and line ends in strings, though JSON has none of them.
JSON = json.JSONDecoder(strict=False)

_LONGEST_NAME = 2_000
_DEEPEST_REPOST = 5


class Fault(NamedTuple):
    """Why a record cannot be a document."""

    reason: str
    detail: str
    written: str | bytes | None = None  # the record, where it could not be decoded


class RecordParser:
    """Turns records into documents or rejects.

    `source` names every document, unless `fields.source` or `use_source_column` lets a record name its own.

    `sample` is the input's first records, where they can be read ahead. Their values settle what names leave open.
    `find_date_order` looks through the whole input, should a date need it. With it, a date whose order stays unclear
    is a reject; without it, as in a stream, the document is kept with no time.
    """

    def __init__(
        self,
        source: str,
        settings: RecordSettings,
        *,
        use_source_column: bool = False,
        sample: Sequence[Mapping] = (),
        find_date_order: Callable[[], DateOrder | None] | None = None,
    ) -> None:
        self._source = source
        self._settings = settings
        self._use_source_column = use_source_column or bool(settings.fields.source)
        self._times = TimeReader(settings, find_date_order)
        self._chooser = ColumnChooser(settings.fields, sample, self._times.parser)
        self._sample = self._chooser.sample
        self._first: list[tuple[Mapping, Choice]] = []  # which stands in for a stream's sample
        self._attributes = AttributeReader(settings, [record for record, _ in self._sample])
        for record, choice in self._sample:
            self._attributes.read(record, choice.columns)
        self._has_rounded_ids = has_rounded_ids(self._sample)
        with_text = [record for record, choice in self._sample if choice.columns.has_proper_text]
        self._usual_keys = {key for record in with_text for key in record}
        self._ignored_sources: set[str] = set()
        self._has_warned_of_cut = False

    def parse_json(self, raw: bytes | str, position: str, default_id: str) -> Record:
        try:
            content = decode_object(raw if isinstance(raw, str) else raw.decode(self._settings.encoding))
        except UnicodeError:
            content = undecodable(self._settings.encoding)._replace(written=raw)
        return self.parse(content, position, default_id)

    def parse(self, record: Mapping | Fault, position: str, default_id: str) -> Record:
        if isinstance(record, Fault):
            return self._reject(record, record.written, self._source, position)
        record, choice = self._chooser.choose(record)
        values = choice.columns.values(record)
        source = self._source_of(as_name(values.get("source")), position)
        own_id = as_id(values.get("id"))
        text = self._text(record, choice, position)
        if isinstance(text, Fault):
            return self._reject(text, record, source, position, own_id)
        title, url, label = as_string(values.get("title")), as_string(values.get("url")), as_name(values.get("label"))
        if fault := self._oversize(len(text) + len(title) + len(url), max(map(len, (source, own_id, label)))):
            return self._reject(fault, record, source, position, own_id)
        vector = as_vector(values.get("vector"))
        if vector is None and self._settings.fields.vector:
            fault = Fault(MALFORMED, "its vector is not a list of finite numbers")
            return self._reject(fault, record, source, position, own_id)
        try:
            time, origin = self._times.read(values, choice, position) or (None, None)
        except AmbiguousDateError as error:
            return self._reject(Fault(AMBIGUOUS_DATE, str(error)), record, source, position, own_id)
        if own_id and self._has_rounded_ids:
            own_id += f"-{xxhash.xxh32_hexdigest(text.encode())}"
        self._first = self._first or [(record, choice)]
        language = language_code(as_name(values["language"])) if "language" in values else None
        optional = title.strip() or None, url.strip() or None, label or None, vector
        attributes = self._attributes.as_json(record, choice.columns)
        return Document(
            source,
            own_id or default_id,
            text,
            position,
            time,
            origin,
            *optional,
            attributes,
            language or self._settings.language,
        )

    def field(self, record: Mapping, name: str) -> str:
        """Return a record's field as it is written."""
        record, choice = self._chooser.choose(record)
        return as_string(choice.columns.values(record).get(name))

    def problem(self) -> str | None:
        """Say what keeps the sample from being read as documents, if anything does."""
        found = [(record, choice.columns) for record, choice in self._sample]
        return explain_columns(found, self._settings.fields) if found else None

    def doubts(self) -> list[str]:
        """Return the warnings that the sample gives reason for."""
        return doubts(self._sample, self._settings, self._use_source_column)

    @property
    def attribute_count(self) -> int:
        """How many attributes have been kept so far. The layout changes when this does."""
        return len(self._attributes.kept)

    def layout(self) -> Layout | None:
        """Return how the sample, or else the first document, was read, with every attribute that was kept so far."""
        if not (found := self._sample or self._first):
            return None
        kept, left_out = self._attributes.kept, self._attributes.left_out
        left_out = {name: None for name in left_out if name not in kept}
        return describe(found, self._settings, self._use_source_column, tuple(kept), tuple(left_out))

    def _reject(
        self, fault: Fault, record: Mapping | str | bytes | None, source: str, position: str, id_: str = ""
    ) -> Reject:
        kept = None if record is None else kept_record(record, self._settings.max_document_characters)
        return Reject(source[:_LONGEST_NAME], position, fault.reason, fault.detail, id_[:_LONGEST_NAME] or None, kept)

    def _source_of(self, named: str, position: str) -> str:
        if self._use_source_column:
            return named or self._source
        if named and len(self._ignored_sources) < 2:
            self._ignored_sources.add(named)
            if len(self._ignored_sources) == 2:
                advice = "To tell them apart, name that column in fields.source."
                log.warning("%s: records name several sources, but all count as %r. %s", position, self._source, advice)
        return self._source

    def _text(self, record: Mapping, choice: Choice, position: str, depth: int = 0) -> str | Fault:
        columns = choice.columns
        if choice.export and (notice := choice.export.notice(record)) is not None:
            return Fault(NOTICE, "it is the platform's own" + (f", of the kind {notice!r}" if notice else ""))
        if not (columns.has_proper_text or choice.export) and self._has_lost_its_text(record, choice):
            bare = replace(columns, text=())
            return Fault(NO_TEXT_FIELD, explain_columns([(record, bare)], self._settings.fields) or "")
        if choice.is_cut and not self._has_warned_of_cut and original_in(record) is None:
            self._has_warned_of_cut = True
            advice = "If a column has the whole text, name it in fields.text"
            log.warning("%s: the platform cut this text short, and perhaps others. %s", position, advice)
        if len(columns.text) == 1 and type(text := value_at(record, columns.text[0])) is str:
            return self._with_original(as_string(text), record, position, depth)
        parts = [as_prose(value_at(record, path)) for path in columns.text]
        if None in parts:
            return Fault(MALFORMED, "its text is an object: name the part of it to read, as in fields.text = 'a.b'")
        return self._with_original("\n".join(filter(None, parts)), record, position, depth)

    def _with_original(self, text: str, record: Mapping, position: str, depth: int) -> str:
        """Return a repost's own comment, if it has one, and then the text of the post that it holds."""
        if (original := original_in(record)) is None or depth == _DEEPEST_REPOST:
            return text
        reposted = self._text(*self._chooser.choose(original), position, depth + 1)
        if isinstance(reposted, Fault) or not reposted:
            return text
        return reposted if REPOST_STUB.fullmatch(text) or reposted.startswith(text[:60]) else f"{text}\n{reposted}"

    def _has_lost_its_text(self, record: Mapping, choice: Choice) -> bool:
        """Tell whether a record's text is missing, rather than empty.

        Programs leave out an empty text. But a string under a key that no whole record has may be a misspelt one.
        """
        if choice.columns.rivals or not self._usual_keys:
            return not choice.columns.text
        strangers = record.keys() - self._usual_keys - choice.columns.used
        return any(isinstance(record[key], str | list | dict) for key in strangers)

    def _oversize(self, characters: int, longest_name: int) -> Fault | None:
        if characters > (limit := self._settings.max_document_characters):
            return Fault(TOO_LARGE, f"it has {characters:,} characters, and max_document_characters is {limit:,}")
        if longest_name > _LONGEST_NAME:
            return Fault(TOO_LARGE, f"its id, source or label has over {_LONGEST_NAME:,} characters")
        return None


def parse_rows(rows: Any, source: str, settings: RecordSettings, first_number: int = 0) -> Iterator[Record]:
    """Yield records from a data frame, or from mappings or strings. A row's default id is its number."""
    if isinstance(rows, str | bytes | Mapping):
        raise UserError(f"documents come as a list of texts or mappings, or a data frame, not a {type(rows).__name__}")
    items = _frame_rows(rows) if hasattr(rows, "itertuples") else rows
    contents = (as_content(item, settings.fields) for item in items)
    sample = list(islice(contents, SAMPLED_RECORDS))
    mappings = [content for content in sample if isinstance(content, Mapping)]

    def find_date_order() -> DateOrder | None:
        again = _frame_rows(rows) if hasattr(rows, "itertuples") else rows if isinstance(rows, Sequence) else mappings
        return order_of_dates(parser.field(row, "time") for row in again if isinstance(row, Mapping))

    parser = RecordParser(source, settings, use_source_column=True, sample=mappings, find_date_order=find_date_order)
    if problem := parser.problem():
        raise UserError(problem)
    for doubt in parser.doubts():
        log.warning("%s", doubt)
    for number, content in enumerate(chain(sample, contents), first_number):
        record = parser.parse(content, f"row {number}", str(number))
        if isinstance(record, Reject) and record.reason == AMBIGUOUS_DATE:
            raise UserError(f"{record.position}: {record.detail}")
        yield record


def as_content(item: Any, fields: Fields) -> Mapping | Fault:
    """Turn an item of a list of documents into a mapping of fields, or a fault."""
    if isinstance(item, Mapping):
        return item
    if isinstance(item, str) or is_missing(item):
        return {fields.text if isinstance(fields.text, str) else "text": item}
    return Fault(MALFORMED, f"it is a {type(item).__name__}, not a text or a record of fields", repr(item))


def decode_object(text: str) -> Mapping | Fault:
    try:
        value = JSON.decode(text.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        return Fault(MALFORMED, f"it is not JSON ({error})", text)
    return value if isinstance(value, dict) else Fault(MALFORMED, "it is JSON, but not an object", text)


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
