"""The answers as flat tables, for `Run` and for downloads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import pandas as pd

from crosscurrent.query import arrivals, changes, leanings, rises, splits, spread, stories, topics, watches
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.documents import Document
from crosscurrent.query.means import Estimate
from crosscurrent.query.timelines import Timeline

_IDS = ("topic", "theme", "story")


def frame(rows: Iterable[Mapping[str, Any]], columns: str | Sequence[str]) -> pd.DataFrame:
    """An id that is missing somewhere does not turn its column to floats."""
    table = pd.DataFrame(list(rows), columns=columns.split() if isinstance(columns, str) else columns)
    return table.astype({name: "Int64" for name in _IDS if name in table and table[name].isna().any()})


def records(kind: Any, items: Iterable[Any]) -> pd.DataFrame:
    """Instances of a dataclass."""
    return frame(map(vars, items), [field.name for field in fields(kind)])


def document_frame(documents: Iterable[Document]) -> pd.DataFrame:
    return records(Document, documents).astype({"topic": "Int64", "story": "Int64"})


def timeline_frame(timeline: Timeline) -> pd.DataFrame:
    rows = [
        (period.start, series.source, series.documents[n], series.shares[n], period.unfinished)
        for n, period in enumerate(timeline.periods)
        for series in timeline.sources
    ]
    return pd.DataFrame(rows, columns=["start", "source", "documents", "share", "unfinished"])


def topic_frame(analysis: Analysis, listed: Iterable[topics.Topic]) -> pd.DataFrame:
    themes = {theme.theme: theme.name for theme in topics.list_themes(analysis.whole_run)}
    rows = (
        vars(topic)
        | {"theme_name": themes.get(topic.theme), "share": topic.documents / analysis.size}
        | {"sources": len(topic.sources), "words": ", ".join(topic.words)}
        for topic in listed
    )
    return frame(rows, "topic name documents share sources theme theme_name sentence words state one_off")


def coverage_frame(analysis: Analysis, listed: Iterable[topics.Topic]) -> pd.DataFrame:
    rows = (
        {"topic": topic.topic, "name": topic.name, "source": source, "documents": documents}
        | {"share": documents / analysis.volume[source]}
        for topic in listed
        for source, documents in topic.sources.items()
    )
    return frame(rows, "topic name source documents share")


def source_frame(analysis: Analysis) -> pd.DataFrame:
    return records(topics.Source, sorted(topics.list_sources(analysis), key=lambda source: -source.documents))


def leaning_frame(analysis: Analysis, source: str) -> pd.DataFrame:
    return records(leanings.Leaning, leanings.leanings(analysis, source))


def burst_frame(analysis: Analysis) -> pd.DataFrame:
    found = rises.rises_in(analysis)
    firsts = arrivals.first_documents(analysis, [rises.question_of(rise) for rise in found])
    rows = (
        vars(rise)
        | {"start": rise.start.start, "end": rise.last.end}
        | ({"first_source": first.source, "first_id": first.id, "first_url": first.url} if first else {})
        for rise, first in zip(found, firsts, strict=True)
    )
    columns = "topic name kind recent start end documents expected p_value first_source"
    return frame(rows, f"{columns} source importance first_id first_url")


def story_frame(analysis: Analysis, listed: Sequence[stories.Story]) -> pd.DataFrame:
    table = records(stories.Story, listed)
    entries = (None if story.topic is None else analysis.catalogue.entry(story.topic) for story in listed)
    firsts = spread.first_documents(analysis, listed)
    table.insert(2, "topic_name", [entry and entry.name for entry in entries])
    return table.assign(first_id=[first.id for first in firsts], first_url=[first.url for first in firsts])


def story_arrival_frame(analysis: Analysis, story: int) -> pd.DataFrame:
    found = stories.describe_story(analysis, story)
    rows = (
        vars(arrival) | {"id": document.id, "headline": document.headline, "url": document.url}
        for arrival, document in spread.first_reports(analysis, found, found.sources)
    )
    return frame(rows, "source first delay id headline url")


def change_frame(analysis: Analysis) -> pd.DataFrame:
    """Its `attrs` hold the two periods."""
    comparison = changes.compare_periods(analysis)
    table = records(changes.TopicChange, sorted(comparison.topics.values(), key=lambda change: -change.documents))
    table.attrs = {"now": vars(comparison.now), "before": vars(comparison.before)}
    return table


def split_frame(split: splits.Split) -> pd.DataFrame:
    """A row for each topic, and a column for each value. Its `attrs` hold the figures of all documents together."""
    estimates = [f"{name}{end}" for name in ("mean", "pull") for end in ("", "_low", "_high") if split.numeric]
    rows = [
        [topic.topic, topic.name, topic.documents, *topic.values.values()]
        + [figure for each in (topic.mean, topic.pull) if split.numeric for figure in _figures(each)]
        for topic in split.topics
    ]
    values = (f"{split.attribute}={value}" for value in split.values)
    table = pd.DataFrame(rows, columns=["topic", "name", "documents", *values, *estimates])
    table.attrs = {"values": split.values, "mean": split.mean and vars(split.mean)}
    return table


def split_timeline_frame(split: splits.Split) -> pd.DataFrame:
    rows = (
        {"start": period.start, "value": value, "documents": documents[n]}
        for n, period in enumerate(split.periods)
        for value, documents in split.timeline.items()
    )
    return frame(rows, "start value documents")


def watch_frame(analysis: Analysis) -> pd.DataFrame:
    rows = (
        vars(watch) | {"topics": [topic.name for topic in watch.topics], "bursts": len(watch.bursts)}
        for watch in watches.list_watches(analysis)
    )
    return frame(rows, "name where origin documents latest before bursts topics")


def _figures(estimate: Estimate | None) -> Iterable[float]:
    return vars(estimate).values() if estimate else [float("nan")] * 3
