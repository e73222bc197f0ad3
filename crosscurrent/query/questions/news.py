"""Questions about stories, bursts and who was first."""

from dataclasses import fields
from typing import Any, Literal

import pandas as pd

from crosscurrent.errors import UserError
from crosscurrent.query import rises, spread
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.arrivals import Arrival, arrivals_of, first_documents
from crosscurrent.query.question import frame, question
from crosscurrent.query.stories import MOST_STORIES, Story, describe_story, list_stories
from crosscurrent.query.turns import Turn, list_turns, originals
from crosscurrent.query.versions import Version, compare_versions

Row = dict[str, Any]
Order = Literal["largest", "current", "new"]
_REPORT_COLUMNS = "source id time title text url"


def _story_rows(analysis: Analysis, listed: list[Row]) -> pd.DataFrame:
    entries = (None if row["topic"] is None else analysis.catalogue.entry(row["topic"]) for row in listed)
    rows = (row | {"first_id": row["first_report"].id, "first_url": row["first_report"].url} for row in listed)
    table = frame(rows, [*(field.name for field in fields(Story)), "first_id", "first_url"])
    table.insert(2, "topic_name", [entry and entry.name for entry in entries])
    return table


@question(_story_rows)
def stories(
    analysis: Analysis,
    order: Order = "largest",
    *,
    topic: int | None = None,
    theme: int | None = None,
    source: str | None = None,
    missed_by: str | None = None,
    limit: int | None = 100,
    offset: int = 0,
) -> list[Row]:
    """List the stories of at least two documents, each with its headline and its first report.

    Args:
        order: `largest` has the most sources first, and `current` the most in the last 24 hours of the period. `new`
            lists those that broke in the period, the latest first.
        missed_by: Only the stories of three or more sources that this source has nothing on.
    """
    selection = {"topic": topic, "theme": theme, "source": source, "missed_by": missed_by}
    listed = list_stories(analysis, order, limit or MOST_STORIES - offset, offset, **selection)
    firsts = spread.first_documents(analysis, listed)
    return [vars(story) | {"first_report": first} for story, first in zip(listed, firsts, strict=True)]


@question()
def story(analysis: Analysis, story: int) -> Row:
    """Describe one story, with its sources in order of arrival and those that are absent."""
    found = describe_story(analysis, story)
    followed = spread.follow_stories(analysis, [found])[found.story]
    about = {"first_report": followed.first_report, "arrivals": arrivals(analysis, story=story)}
    return vars(found) | about | {"absent": followed.absent, "turns": turns(analysis, story)}


@question(lambda _, rows: frame(rows, list(rows[0]) if rows else [field.name for field in fields(Arrival)]))
def arrivals(analysis: Analysis, topic: int | None = None, *, story: int | None = None) -> list[Row]:
    """List who had a topic or a story first, and each later source's `delay` in seconds.

    A story's rows have `copy_of`, the source of an earlier report that this one repeats.
    """
    if topic is not None and story is None:
        return [vars(arrival) for arrival in arrivals_of(analysis, [(analysis.entry(topic).topic, None)])[0]]
    if topic is not None or story is None:
        raise UserError("name either a topic or a story")
    found = describe_story(analysis, story)
    copied = {copy: original.source for copy, original in originals(analysis, found.story).items()}
    return [
        vars(arrival)
        | {"id": document.id, "headline": document.headline, "url": document.url}
        | {"copy_of": copied.get((document.source, document.id))}
        for arrival, document in spread.first_reports(analysis, found, found.sources)
    ]


@question()
def turns(analysis: Analysis, story: int) -> list[Turn]:
    """List a story's developments in order of time, each with its headline and the source of its first report."""
    found = describe_story(analysis, story).story
    return list_turns(analysis, [found])[found]


@question()
def absent_sources(analysis: Analysis, story: int) -> list[spread.Absence]:
    """List the sources that have nothing on a story, though they `covered` most of the `comparable` ones."""
    found = describe_story(analysis, story)
    return spread.follow_stories(analysis, [found])[found.story].absent


@question(lambda _, sides: frame([vars(report) for side in sides for report in side.reports], _REPORT_COLUMNS))
def versions(analysis: Analysis, story: int, source: str, against: str) -> list[Version]:
    """Set two sources' reports of a story side by side, with the words that only one of them uses.

    Args:
        against: The other source.
    """
    return compare_versions(analysis, describe_story(analysis, story).story, source, against)


def _burst_rows(analysis: Analysis, listed: list[Row]) -> pd.DataFrame:
    rows = (
        row
        | {"start": row["start"].start, "end": row["last"].end}
        | {f"first_{name}": getattr(row["first_document"], name, None) for name in ("source", "id", "url")}
        for row in listed
    )
    columns = "topic name kind recent start end documents expected p_value first_source"
    return frame(rows, f"{columns} source importance first_id first_url")


@question(_burst_rows)
def bursts(analysis: Analysis, *, topic: int | None = None) -> list[Row]:
    """List new and bursting topics, the recent ones first. `source` is null for a burst in all sources together."""
    found = rises.rises_in(analysis, topic)
    firsts = first_documents(analysis, [rises.question_of(rise) for rise in found])
    return [vars(rise) | {"first_document": first} for rise, first in zip(found, firsts, strict=True)]
