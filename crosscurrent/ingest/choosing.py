"""Chooses each record's columns: by the settings, then by its platform's export, then by names and first values."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from crosscurrent.ingest.columns import Columns, Path, column_key, find_columns, find_path, value_at
from crosscurrent.ingest.evidence import Evidence
from crosscurrent.ingest.exports import ENVELOPES, EXPORTS, Export, untagged, with_bytes_decoded
from crosscurrent.ingest.settings import Fields
from crosscurrent.ingest.times import TimeParser
from crosscurrent.ingest.values import is_missing

_REMEMBERED = 256


class Choice(NamedTuple):
    columns: Columns
    export: Export | None
    unsure_times: tuple[Any, ...] = ()  # columns with an equal claim to be the time
    is_time_inferred: bool = False  # from its values alone
    is_cut: bool = False  # the export says that there is more to the text


class ColumnChooser:
    """Chooses each record's columns. With no `sample`, as in a stream, the first record of a kind decides."""

    def __init__(self, fields: Fields, sample: Sequence[Mapping], times: TimeParser) -> None:
        self._fields, self._times = fields, times
        self._named = {field for field, name in fields if name is not None}
        self._choices: dict[Any, Choice] = {}
        self._envelopes: dict[tuple, tuple[Any, ...]] = {}
        self.evidence = Evidence(map(self._opened, sample), times) if sample else None
        self.sample = [self.choose(record) for record in sample]

    def choose(self, record: Mapping) -> tuple[Mapping, Choice]:
        """Return the record as it is to be read, and its columns."""
        record = self._opened(record)
        names = tuple(record)
        export, picks = export_of(names), {}
        if export and export.nested_text and not any(isinstance(value, list | dict) for value in record.values()):
            export = None
        if export:
            record = _as_meant(record, export)
            picks = {field: _first_filled(record, places) for field, places in _places(export, names).items()}
        kinds = None if self.evidence else tuple([bool(v) if type(v) is str else type(v) for v in record.values()])
        if not (choice := self._choices.get(key := (names, kinds, *picks.values()))):
            if len(self._choices) > _REMEMBERED:
                self._choices.clear()
            choice = self._choices[key] = self._decide(record, export, picks)
        if export and (text := picks.get("text")) in export.text and export.is_cut(record, record.get(text)):
            choice = choice._replace(is_cut=True)
        return record, choice

    def _opened(self, record: Mapping) -> Mapping:
        """Take a record out of its envelope, if its text is there."""
        if (keys := self._envelopes.get(names := tuple(record))) is None:
            if len(self._envelopes) > _REMEMBERED:
                self._envelopes.clear()
            keys = self._envelopes[names] = self._possible_envelopes(names)
        for key in keys:
            if isinstance(inner := record[key], Mapping) and has_text(inner, self._fields):
                return {name: value for name, value in record.items() if name != key} | dict(inner)
        return record

    def _possible_envelopes(self, names: tuple) -> tuple[Any, ...]:
        entered = {path[0] for _, name in self._fields.named() if len(path := find_path(name, names)) > 1}
        columns = find_columns(names, self._fields)
        if len(names) > 1 and columns.has_proper_text:
            return ()
        return tuple(name for name in names if (name in ENVELOPES or len(names) == 1) and name not in entered)

    def _decide(self, record: Mapping, export: Export | None, picks: Mapping[str, str]) -> Choice:
        names = tuple(record)
        chosen: dict[str, Any] = {field: name for field, name in picks.items() if field not in self._named}
        settled = self._named | chosen.keys()
        evidence = self.evidence or Evidence([record], self._times)

        def columns_with(not_text: frozenset[Any] = frozenset()) -> Columns:
            return find_columns(names, self._fields.model_copy(update=chosen), not_text)

        columns, not_text = columns_with(), frozenset[Any]()
        if "text" not in settled:
            # One record's "42" says nothing of the next, but a number that is no string does.
            judged = [name for name in names if self.evidence or not isinstance(untagged(record[name]), str)]
            while found := {name for name in columns.text_candidates if name in judged and evidence.is_no_text(name)}:
                columns = columns_with(not_text := not_text | found)
            if self.evidence and (columns.is_makeshift or not columns.text_candidates):
                name = evidence.text_column(columns)
                chosen |= {"text": str(name)} if name in names and (name,) not in columns.text else {}
            elif columns.text_candidates and (name := evidence.whole_text(columns.text_candidates)) in names:
                chosen["text"] = str(name)
        if "source" not in settled and evidence.holds_posting_apps(columns.others.get("source", (None,))[0]):
            chosen["source"] = ""
        times = [] if "time" in settled else evidence.time_columns(columns_with(not_text))
        is_inferred = len(times) == 1 and "time" not in columns.others
        if len(times) == 1 and times[0] in names:
            clock = evidence.time_of_day(times[0])
            chosen["time"] = (str(times[0]), str(clock)) if clock in names else str(times[0])
        if "timezone" not in settled | columns.others.keys() and (zone := evidence.zone_column()) in names:
            chosen["timezone"] = str(zone)
        return Choice(columns_with(not_text), export, tuple(times) if len(times) > 1 else (), is_inferred)


@lru_cache(_REMEMBERED)
def export_of(names: tuple) -> Export | None:
    keys = set(map(column_key, names))
    columns = find_columns(names, Fields())
    for export in EXPORTS:
        is_ruled_out = export.nested_text and columns.text_candidates and not columns.is_makeshift
        if not is_ruled_out and any(keys.issuperset(map(column_key, sign)) for sign in export.signs):
            return export
    return None


def has_text(record: Mapping, fields: Fields) -> bool:
    """Return whether it is a document, by its own keys."""
    columns = find_columns(names := tuple(record), fields)
    return bool(export_of(names) or columns.rivals) or any(
        not isinstance(value_at(record, path), Mapping) for path in columns.text
    )


@lru_cache(_REMEMBERED)
def _places(export: Export, names: tuple) -> dict[str, list[tuple[str, Path]]]:
    """Return the places of the fields that these keys may hold, and none for a field that the export lacks."""
    found = {field: [(name, find_path(name, names)) for name in places] for field, places in export.places().items()}
    present = {field: [(name, path) for name, path in places if path] for field, places in found.items()}
    return {field: places for field, places in present.items() if places or not found[field]}


def _first_filled(record: Mapping, places: Sequence[tuple[str, Path]]) -> str:
    for name, path in places:
        if not is_missing(value := value_at(record, path)) and (not isinstance(value, str) or value):
            return name
    return places[-1][0] if places else ""


def _as_meant(record: Mapping, export: Export) -> Mapping:
    if export.bytes_as_characters:
        record = with_bytes_decoded(record)
    nested = _attribute_paths(export, tuple(record))
    return {**record, **{name: value_at(record, path) for name, path in nested}} if nested else record


@lru_cache(_REMEMBERED)
def _attribute_paths(export: Export, names: tuple) -> list[tuple[str, Path]]:
    paths = ((name, find_path(place, names)) for name, place in export.attributes.items() if name not in names)
    return [(name, path) for name, path in paths if len(path) > 1]
