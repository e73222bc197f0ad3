"""Tells people which columns were taken for what, or what keeps an input from being read."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from crosscurrent.ingest.choosing import Choice
from crosscurrent.ingest.columns import Columns, Path, count_words, find_path, is_time_of_day, value_at
from crosscurrent.ingest.exports import with_bytes_decoded
from crosscurrent.ingest.settings import Fields, RecordSettings
from crosscurrent.ingest.times import TimeParser
from crosscurrent.ingest.values import as_id, as_name
from crosscurrent.ingest.zones import zone_in_name

_LISTED_COLUMNS = 40
_SPREADSHEET_DIGITS = 15
_FEW_IDS = 6  # so many whole numbers do not all end in 0 by chance
_CUT_ENDING = re.compile(r"(?:…|\.\.\.)\s*(?:\]|\[\+\d+ chars\])?\s*$")

Sample = Sequence[tuple[Mapping, Choice]]


class Layout(NamedTuple):
    """How an input's records are read. Columns are named as `fields` would name them."""

    export: tuple[str, ...]
    text: tuple[str, ...]
    time: tuple[str, ...]
    assumed_zone: str | None
    source: tuple[str, ...]
    attributes: tuple[str, ...]
    left_out: tuple[str, ...]
    absent_attributes: tuple[str, ...]  # which the settings name, and the first records lack

    @property
    def kind(self) -> "Layout":
        """What inputs have in common if their fields are read alike."""
        return self._replace(attributes=(), left_out=(), absent_attributes=())

    def with_attributes_of(self, other: "Layout") -> "Layout":
        kept = tuple(dict.fromkeys(self.attributes + other.attributes))
        left_out = tuple(name for name in dict.fromkeys(self.left_out + other.left_out) if name not in kept)
        absent = tuple(name for name in self.absent_attributes if name not in kept)
        return self._replace(attributes=kept, left_out=left_out[:_LISTED_COLUMNS], absent_attributes=absent)

    def __str__(self) -> str:
        if self.export and not self.text:
            return f"read as {self.export[0]}, with no times"
        zone = f", taken as {self.assumed_zone} (the setting timezone)" if self.assumed_zone else ""
        parts = [
            *(f"read as {export}" for export in self.export),
            f"text from {listed(self.text)}",
            f"time from {listed(self.time)}{zone}" if self.time else "no time column",
            f"source from {listed(self.source)}" if self.source else "no source column",
            f"attributes kept: {listed(self.attributes) or 'none'}",
            *([f"left out: {listed(self.left_out)}"] if self.left_out else []),
            *([f"attributes not found: {listed(self.absent_attributes)}"] if self.absent_attributes else []),
        ]
        return "; ".join(parts)


def describe(
    sample: Sample,
    settings: RecordSettings,
    uses_source: bool,
    attributes: tuple[str, ...] = (),
    left_out: tuple[str, ...] = (),
) -> Layout:
    found = [choice.columns for _, choice in sample]
    record, timed = next(
        ((record, choice.columns) for record, choice in sample if "time" in choice.columns.others), ({}, None)
    )
    parts, is_local = ["time"], False
    if timed:
        time = TimeParser(settings.model_copy(update={"date_order": settings.date_order or "dmy"})).parse(
            timed.values(record)["time"]
        )
        is_local = bool(time and time.origin == "zone") and not zone_in_name(timed.others["time"][-1])
        parts = ["day"] * is_time_of_day(value_at(record, timed.others["time"])) + ["time"] + ["timezone"] * is_local
    return Layout(
        export=tuple(dict.fromkeys(choice.export.name for _, choice in sample if choice.export)),
        text=_dotted(path for columns in found for path in columns.text),
        time=_dotted(columns.others.get(part) for columns in found for part in parts),
        assumed_zone=settings.timezone if timed and is_local and "timezone" not in timed.others else None,
        source=_dotted(columns.others.get("source") for columns in found if uses_source),
        attributes=attributes,
        left_out=left_out[:_LISTED_COLUMNS],
        absent_attributes=tuple(name for name in settings.attributes or () if name not in attributes),
    )


def doubts(sample: Sample, settings: RecordSettings, uses_source: bool) -> list[str]:
    """Say where the columns may have been taken wrongly, each time with the setting that settles it."""
    found = []
    if times := next((choice.unsure_times for _, choice in sample if choice.unsure_times), ()):
        found.append(f"the time could be in {listed(times, ' or ')}, so none is read. Name it with fields.time")
    usual = next((choice.export.usual_timezone for _, choice in sample if choice.export), None)
    if usual and describe(sample, settings, uses_source).assumed_zone == "UTC":
        found.append(
            f'its times state no zone, and are taken as UTC. This platform\'s mostly need timezone = "{usual}"'
        )
    if has_rounded_ids(sample):
        found.append(
            "its ids have been rounded, so a hash of the text is added to each. fields.id names a better column"
        )
    elif shared := _shared_ids(sample, uses_source):
        found.append(
            f"the id {shared[0][:60]!r} stands for several texts, so a number is added to the later ones. "
            'If the column is no id, set fields.id to another, or to ""'
        )
    cells = (value_at(record, path) for record, choice in sample for path in choice.columns.text)
    return [*found, *_doubts_of_texts([cell for cell in cells if isinstance(cell, str) and cell])]


def _doubts_of_texts(texts: list[str]) -> Iterator[str]:
    if texts and all(text.startswith(('{"', '[{"')) for text in texts):
        yield "its texts are JSON, not prose. Save that JSON as a file of its own, or name a column in fields.text"
    if 2 * sum(bool(_CUT_ENDING.search(text[-40:])) for text in texts) > len(texts) > 2:
        yield "most of its texts end as if they were cut short. If a column has the whole text, name it in fields.text"
    foreign = [text for text in texts if not text.isascii()]
    garbled = [text for text in foreign if with_bytes_decoded(text) != text]
    if 2 * len(garbled) > len(foreign):
        word = next(word for word in garbled[0].split(" ") if not word.isascii())[:20]
        yield f"its texts have a character for each byte of UTF-8, as in {word!r}. Export it again, or check `encoding`"


def has_rounded_ids(sample: Sample) -> bool:
    """Return whether long numbers have lost their last digits, as they do in a spreadsheet or a float."""
    ids = [as_id(choice.columns.values(record).get("id")) for record, choice in sample]
    long = [name for name in ids if name.isdecimal() and len(name) > _SPREADSHEET_DIGITS]
    if len(long) >= _FEW_IDS and not any(name[_SPREADSHEET_DIGITS:].strip("0") for name in long):
        return True
    return any(_is_round(name) for name in _shared_ids(sample, uses_source=True))


def _is_round(name: str) -> bool:
    """Tell whether an id looks rounded. Two texts under one id are no proof, since posts are edited."""
    if not name.isdecimal() or len(name) < 12:
        return False
    return name.endswith("000") or (len(name) > _SPREADSHEET_DIGITS and name.endswith("0")) or _is_a_floats(name)


def _is_a_floats(name: str) -> bool:
    return 16 < len(name) < 30 and int(float(name)) == int(name)


def _shared_ids(sample: Sample, uses_source: bool) -> list[str]:
    texts = defaultdict(set)
    for record, choice in sample:
        values = choice.columns.values(record)
        source = as_name(values.get("source")) if uses_source else ""
        texts[source, as_id(values.get("id"))].add(str([value_at(record, path) for path in choice.columns.text]))
    return [name for (_, name), found in texts.items() if name and len(found) > 1]


def _dotted(paths: Iterable[Path | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(".".join(map(str, path)) for path in paths if path))


def listed(names: Iterable[Any], separator: str = ", ") -> str:
    return separator.join(repr(str(name).strip()[:60]) for name in names)


def explain_columns(found: Sequence[tuple[Mapping, Columns]], fields: Fields) -> str | None:
    """Say what keeps these records from being read as documents, if anything does."""
    records = [record for record, _ in found]
    for field, name in fields.named():
        if not any(_holds(record, name) for record in records):
            return f"there is no column {name!r}, which fields.{field} names; {_listing(records)}"
    if any(_may_be_text(record, path) for record, columns in found for path in columns.text):
        if not (rivals := _wordier_rivals(found)):
            return None
    else:
        rivals = next((columns.rivals for _, columns in found if columns.rivals), ())
    problem = f"the text could be in {listed(rivals, ' or ')}" if rivals else "no text column was found"
    if refused := next((columns.not_text for _, columns in found if columns.not_text), ()):
        problem += f" ({listed(sorted(refused, key=str))} holds numbers or codes)"
    return f"{problem}; {_listing(records)}. Name it with the setting fields.text"


def _wordier_rivals(found: Sequence[tuple[Mapping, Columns]]) -> tuple[Any, ...]:
    """Return a makeshift text column, such as a title, with any unknown column that has more to say."""
    if not all(columns.is_makeshift for _, columns in found):
        return ()
    words: Counter[Any] = Counter()
    for record, columns in found:
        for name, value in record.items():
            if isinstance(value, str) and (name,) not in columns.others.values():
                words[name] += count_words(value)
    chosen = found[0][1].text[0][0]
    wordier = [name for name, count in words.most_common(1) if count > words[chosen]]
    return (chosen, *wordier) if wordier else ()


def _may_be_text(record: Mapping, path: Path) -> bool:
    value = value_at(record, path)
    return not isinstance(value, Mapping) and (value is not None or len(path) == 1)


def _holds(record: Mapping, name: str) -> bool:
    path = find_path(name, record)
    return bool(path) and (len(path) == 1 or value_at(record, path) is not None)


def _listing(records: Iterable[Mapping]) -> str:
    names = list(dict.fromkeys(name for record in records for name in _nested_names(record, depth=3)))
    more = f" and {len(names) - _LISTED_COLUMNS} more" if len(names) > _LISTED_COLUMNS else ""
    return f"the columns are {listed(names[:_LISTED_COLUMNS]) or 'none'}{more}"


def _nested_names(record: Mapping, depth: int) -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, Mapping) and value and depth > 1:
            yield from (f"{name}.{inner}" for inner in _nested_names(value, depth - 1))
        else:
            yield str(name)
