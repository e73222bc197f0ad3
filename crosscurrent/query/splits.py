"""Documents split by one of the users' own columns."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosscurrent.ingest.numbers import NO_NUMBER, read_number
from crosscurrent.models.contract import NO_TOPIC
from crosscurrent.query.analysis import Analysis, NotFoundError
from crosscurrent.query.attributes import are_labels, as_number, attribute_types, attribute_value
from crosscurrent.query.axis import Period, source_index
from crosscurrent.query.documents import Selection, selected
from crosscurrent.query.filters.comparisons import BUILT_IN_NAMES
from crosscurrent.query.filters.syntax import ATTRIBUTE_PREFIX, quoted
from crosscurrent.query.keeping import kept
from crosscurrent.query.means import Estimate, Means
from crosscurrent.query.question import question
from crosscurrent.query.scans import in_full
from crosscurrent.store.folding import fold

MOST_VALUES = 8  # told apart. A number with more is cut into ranges, and other rare values are added up.
OTHER, MISSING = "(other)", "(none)"
_RANGES = 5
_SAMPLED = 50_000  # documents, at most, whose attributes are read for their common values
_TELLING = 0.2  # of an attribute's documents: where its common values hold less, it is an id or free text
_RANGE_WORD = " to "
_SOURCES = 12
_NUMERIC = 0.9  # of an attribute's values: with so many numbers, a few such as "N/A" do not make it text
_COLUMNS = ("source", "language")  # that serve as attributes do


@dataclass(frozen=True)
class TopicSplit:
    topic: int
    name: str
    documents: int
    values: dict[str, int]
    mean: Estimate | None  # None for text, or with too few numbers
    pull: Estimate | None  # the overall mean, less what it would be without this topic


@dataclass(frozen=True)
class Split:
    attribute: str
    numeric: bool
    documents: int
    values: dict[str, int]  # numbers in rising order, and anything else by size
    filters: dict[str, str]  # that pick each value's documents
    mean: Estimate | None
    topics: list[TopicSplit]  # largest first, with no hidden ones or one-offs
    sources: dict[str, dict[str, int]]  # the largest, each by value
    periods: list[Period]
    timeline: dict[str, list[int]]  # by value
    per: str = "topic"  # what a row of its table is


@dataclass(frozen=True)
class CommonValue:
    attribute: str
    value: str
    documents: int | None  # None in a large run, whose values are taken from a sample
    where: str  # the filter that picks them


@question("common_values")
@kept
def common_values(analysis: Analysis) -> list[CommonValue]:
    """List the largest sources and each attribute's common values, with the filter that picks each."""
    step = 1 + analysis.size // _SAMPLED
    rows = analysis.snapshot.execute(
        f"""SELECT key, trim(value ->> '$'), count(*), bool_or(type = 'VARCHAR')
        FROM (SELECT attributes FROM {analysis.full_documents} WHERE sequence % {step} = 0), json_each(attributes)
        GROUP BY ALL ORDER BY ALL"""
    ).fetchall()
    sizes: dict[str, dict[str, int]] = defaultdict(dict)
    texts = {name for name, *_, is_text in rows if is_text}
    for name, value, documents, _ in rows:
        if value:
            sizes[name][value] = documents
    largest = analysis.volume.most_common(_SOURCES if len(analysis.volume) > 1 else 0)
    found = [CommonValue("source", source, size, f"source:{_word(source)}") for source, size in largest]
    for name, own in sizes.items():
        labels, numeric = _labels(own, may_be_numbers=True)
        if numeric and name in texts and not _may_be_numbers(analysis, name):  # asked last, since it reads the run
            labels, numeric = _names(own), False
        totals = Counter[str]()
        for value, label in labels.items():
            totals[label] += own[value]
        if len(totals) > 1 and (numeric or totals.total() >= max(_TELLING * sum(own.values()), 2 * len(totals))):
            filters = _filters(_filter_name(name), list(totals), numeric)
            found += [
                CommonValue(name, label, size if step == 1 else None, filters[label]) for label, size in totals.items()
            ]
    return found


def splitters(analysis: Analysis) -> list[str]:
    """Return the names that documents can be split by."""
    return list(
        dict.fromkeys([*attribute_types(analysis.snapshot), *_COLUMNS, *["tone"] * analysis.snapshot.has_mentions])
    )


@kept
def split_by(analysis: Analysis, attribute: str, selection: Selection | None = None) -> Split:
    """Count the selected documents by an attribute: in all, and by topic, source and period."""
    name, largest = _spelled(analysis, attribute), [source for source, _ in analysis.volume.most_common(_SOURCES)]
    is_own = name in attribute_types(analysis.snapshot)
    selection = selection or Selection()
    relation = analysis.full_documents if selection == Selection() else in_full(selected(analysis, selection))
    value = attribute_value(name) if is_own else name
    cells = _count(analysis, value, relation, largest)
    raised = _count(analysis, value, analysis.by_topic(relation), largest) if analysis.snapshot.has_mentions else cells
    labels, numeric = _labels(cells.groupby("value")["documents"].sum().to_dict(), _may_be_numbers(analysis, name))
    for table in (cells, raised):
        table["label"] = [labels.get(value, OTHER if value else MISSING) for value in table["value"]]
    order = [label for label in dict.fromkeys([*labels.values(), OTHER, MISSING]) if (cells["label"] == label).any()]

    def by(column: str, table: pd.DataFrame = cells) -> pd.DataFrame:
        return table.groupby([column, "label"])["documents"].sum().unstack(fill_value=0).reindex(columns=order)

    means = Means(*(table[table["number"].notna() & numeric] for table in (cells, raised)))
    topics = [
        TopicSplit(topic, analysis.entry(topic).name, sum(own.values()), own, means.mean(topic), means.pull(topic))
        for topic, own in by("topic", raised).to_dict("index").items()
        if topic != NO_TOPIC and not analysis.entry(topic).hidden and not analysis.is_one_off(topic)
    ]
    periods, values = analysis.axis.periods, by("topic").sum().astype(int).to_dict()
    return Split(
        attribute=name,
        numeric=numeric,
        documents=sum(values.values()),
        values=values,
        filters=_filters(_filter_name(name) if is_own else name, order, numeric),
        mean=means.mean(),
        topics=sorted(topics, key=lambda topic: -topic.documents),
        sources={largest[place]: own for place, own in by("source").to_dict("index").items() if place >= 0},
        periods=periods,
        timeline=by("period").reindex(range(1, len(periods) + 1), fill_value=0).to_dict("list"),
    )


def _count(analysis: Analysis, value: str, relation: str, sources: list[str]) -> pd.DataFrame:
    return analysis.snapshot.execute(
        f"""SELECT *, {as_number("value")} AS number FROM (
            SELECT coalesce(map.topic, {NO_TOPIC}) AS topic, source, period, value, count(*) AS documents
            FROM (SELECT topic AS stored_topic, coalesce({source_index(sources)}, -1) AS source,
                         {analysis.axis.column} AS period, coalesce(trim({value}), '') AS value FROM {relation})
            LEFT JOIN stored.topic_map AS map USING (stored_topic) GROUP BY ALL)"""
    ).df()


def _spelled(analysis: Analysis, attribute: str) -> str:
    names = splitters(analysis)
    if found := [name for name in names if name == attribute] or [n for n in names if fold(n) == fold(attribute)]:
        return found[0]
    raise NotFoundError(f"there is no attribute {attribute!r}. Documents can be split by: {', '.join(names)}")


def _may_be_numbers(analysis: Analysis, name: str) -> bool:
    kind = attribute_types(analysis.snapshot).get(name)
    return kind == "number" or (kind == "text" and not are_labels(analysis.snapshot, name))


def _labels(sizes: dict[str, int], may_be_numbers: bool) -> tuple[dict[str, str], bool]:
    """Return the label of each value that is told apart, and whether the values are numbers."""
    numbers = {value: number for value in sizes if (number := read_number(value)) is not None}
    filled = sum(size for value, size in sizes.items() if value and not re.fullmatch(NO_NUMBER, value))
    numeric = may_be_numbers and 0 < _NUMERIC * filled <= sum(sizes[value] for value in numbers)
    return _ranges(numbers, sizes) if numeric else _names(sizes), numeric


def _names(sizes: dict[str, int]) -> dict[str, str]:
    """Return the label of each value that is told apart. As in a filter, "North" and "north" are one."""
    ranked = sorted(filter(None, sizes), key=lambda value: (-sizes[value], value))
    spellings: dict[str, str] = {}
    labels, totals = {value: spellings.setdefault(fold(value), value) for value in ranked}, Counter[str]()
    for value, label in labels.items():
        totals[label] += sizes[value]
    kept = dict(totals.most_common(MOST_VALUES if len(totals) <= MOST_VALUES else MOST_VALUES - 1))
    return dict(sorted(((v, label) for v, label in labels.items() if label in kept), key=lambda pair: -kept[pair[1]]))


def _ranges(numbers: dict[str, float], sizes: dict[str, int]) -> dict[str, str]:
    """Return each number's label, in rising order: itself, or one of a few ranges of about equal size."""
    ranked = sorted(numbers, key=numbers.__getitem__)
    values, totals = np.array([numbers[value] for value in ranked]), np.cumsum([sizes[value] for value in ranked])
    if len(set(values)) <= MOST_VALUES:
        return {value: f"{numbers[value]:.15g}" for value in ranked}
    labels: dict[str, str] = {}
    for left in range(_RANGES, 0, -1):  # what remains is shared out again, since one value may hold most documents
        if (start := len(labels)) < len(ranked):
            done = totals[start - 1] if start else 0
            last = min(int(np.searchsorted(totals, done + (totals[-1] - done) / left)), len(ranked) - 1)
            end = int(np.searchsorted(values, values[last], "right"))
            label = _RANGE_WORD.join(dict.fromkeys(f"{values[n]:.15g}" for n in (start, end - 1)))
            labels |= dict.fromkeys(ranked[start:end], label)
    return labels


def _filter_name(attribute: str) -> str:
    name = ATTRIBUTE_PREFIX + attribute if fold(attribute) in (*BUILT_IN_NAMES, "title", "exact") else attribute
    return name if re.fullmatch(r"[^\W\d][\w.-]*", name) else quoted(name)


def _word(value: str) -> str:
    return value if value.isalpha() and value.upper() not in ("AND", "OR", "NOT", "NEAR") else quoted(value)


def _filters(name: str, labels: list[str], numeric: bool) -> dict[str, str]:
    filters = {}
    for label in (label for label in labels if label not in (OTHER, MISSING)):
        low, _, high = label.partition(_RANGE_WORD if numeric else "\0")
        filters[label] = (
            f"{name}:>={low} AND {name}:<={high}" if high else f"{name}:{label if numeric else _word(label)}"
        )
    return filters | {OTHER: f"{name}:* AND NOT ({' OR '.join(filters.values())})", MISSING: f"NOT {name}:*"}
