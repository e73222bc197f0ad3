"""Questions about documents: listed, counted, and broken down by time, attribute or watch."""

from dataclasses import replace
from typing import IO, Any, Literal

import pandas as pd

from crosscurrent.query import splits
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.changes import KINDS, TopicChange, compare_periods
from crosscurrent.query.documents import MOST_DOCUMENTS, Document, Selection, count_documents, latest_documents
from crosscurrent.query.export import export
from crosscurrent.query.question import frame, question, records
from crosscurrent.query.scores import TONE
from crosscurrent.query.sheets import write_frame
from crosscurrent.query.stories import around_story, describe_story
from crosscurrent.query.timelines import Timeline, timeline_of
from crosscurrent.query.tones import split_by_tone
from crosscurrent.query.typical import typical_listing
from crosscurrent.query.watches import WatchTrend, list_watches

Row = dict[str, Any]


def _document_rows(analysis: Analysis, listed: list[Document]) -> pd.DataFrame:
    return records(Document, listed).astype({"topic": "Int64", "story": "Int64"})


def _write_documents(analysis: Analysis, format_name: str, output: IO[bytes], selection: Selection, **how: Any) -> None:
    if any(how.values()):
        write_frame(_document_rows(analysis, documents(analysis, selection, **how)), format_name, output)
    else:
        export(analysis, "documents", format_name, output, analysis.zone, selection)


@question(_document_rows, _write_documents)
def documents(
    analysis: Analysis,
    selection: Selection,
    *,
    typical: bool = False,
    fold_copies: bool = False,
    limit: int | None = 20,
    offset: int = 0,
) -> list[Document]:
    """List the latest documents that match, up to the 10,000th. `copies` counts those with the same text.

    Args:
        typical: Give a topic's most typical instead, from each of its sources in turn, and each text once.
        fold_copies: List each text once among the latest too.
    """
    if typical:
        return typical_listing(analysis, selection, limit or 20)
    return latest_documents(analysis, selection, limit or MOST_DOCUMENTS - offset, offset, fold_copies)


@question(lambda _, answer: pd.DataFrame([answer]))
def count(analysis: Analysis, selection: Selection) -> dict[str, int]:
    """Count the documents that match."""
    return {"documents": count_documents(analysis, selection)}


def _timeline_rows(analysis: Analysis, found: Timeline) -> pd.DataFrame:
    rows = [
        (period.start, series.source, series.documents[n], series.shares[n], period.unfinished)
        for n, period in enumerate(found.periods)
        for series in found.sources
    ]
    table = pd.DataFrame(rows, columns=["start", "source", "documents", "share", "unfinished"])
    table.attrs = {"outside": found.outside}
    return table


@question(_timeline_rows)
def timeline(
    analysis: Analysis, topic: int | None = None, *, theme: int | None = None, story: int | None = None
) -> Timeline:
    """Count a topic's, a theme's, a story's or all documents, and their share, by source and period.

    Past 100 sources, the smaller ones are added up under the source "". `outside` counts the documents in no
    period: those without a time or with a stray one, or before the latest 5,000 periods.
    """
    if story is not None:
        analysis = around_story(analysis, describe_story(analysis, story))
    return timeline_of(analysis.with_all_periods(), topic, theme)


def _change_rows(analysis: Analysis, answer: Row) -> pd.DataFrame:
    table = records(TopicChange, answer["topics"])
    table.attrs = {"now": vars(answer["now"]), "before": vars(answer["before"])}
    return table


@question(_change_rows)
def changes(analysis: Analysis) -> Row:
    """Set each topic in a period against the one before: its `kind` is rose, fell, came, went or steady.

    By default the period is the latest week, or less in a short run. A data frame's `attrs` give both periods.
    """
    comparison = compare_periods(analysis)
    ranked = sorted(comparison.topics.values(), key=lambda change: (-change.documents, -change.before))
    return vars(comparison) | {"topics": ranked} | {kind: getattr(comparison, kind) for kind in KINDS}


def _split_rows(analysis: Analysis, split: splits.Split) -> pd.DataFrame:
    if split.per == "period":
        cells = (
            (period.start, value, documents[n])
            for n, period in enumerate(split.periods)
            for value, documents in split.timeline.items()
        )
        return pd.DataFrame(cells, columns=["start", "value", "documents"])
    ends = {"": "value", "_low": "low", "_high": "high"}
    estimates = [(name, end) for name in ("mean", "pull") for end in ends if split.numeric]
    rows = [
        [topic.topic, topic.name, topic.documents, *topic.values.values()]
        + [getattr(getattr(topic, name), ends[end], float("nan")) for name, end in estimates]
        for topic in split.topics
    ]
    values = (f"{split.attribute}={value}" for value in split.values)
    table = pd.DataFrame(rows, columns=["topic", "name", "documents", *values, *map("".join, estimates)])
    table.attrs = {"values": split.values, "mean": split.mean and vars(split.mean)}
    return table


@question(_split_rows)
def split_by(
    analysis: Analysis,
    by: str = "source",
    *,
    selection: Selection,
    per: Literal["topic", "period"] = "topic",
    order: Literal["down", "up"] | None = None,
) -> splits.Split:
    """Count documents by the values of one of your own columns, or by `source`, `language` or `tone`.

    Args:
        by: The column's name.
        per: What a row is: a `topic` or a `period`. For a number, a topic also has its `mean` and its `pull` on the
            overall mean, with their 95% confidence intervals.
        order: Put first the topics that pull the mean `down`, or `up`. By default the largest come first.
    """
    analysis = analysis.with_all_periods() if per == "period" else analysis
    is_tone, sign = by == TONE and analysis.snapshot.has_mentions, {None: 0, "down": 1, "up": -1}[order]
    found = split_by_tone(analysis, selection) if is_tone else splits.split_by(analysis, by, selection)
    return replace(found, per=per, topics=sorted(found.topics, key=lambda t: sign * t.pull.value if t.pull else 0))


@question()
def common_values(analysis: Analysis) -> list[splits.CommonValue]:
    """List the largest sources and each attribute's common values, with the filter that picks each."""
    return splits.common_values(analysis)


def _watch_rows(analysis: Analysis, listed: list[WatchTrend]) -> pd.DataFrame:
    rows = (vars(each) | {"topics": [t.name for t in each.topics], "bursts": len(each.bursts)} for each in listed)
    return frame(rows, "name where origin documents latest before bursts topics")


@question(_watch_rows)
def watches(analysis: Analysis) -> list[WatchTrend]:
    """List each watch's documents and largest topics. Give its `where` to any other question to see more of it."""
    return list_watches(analysis)
