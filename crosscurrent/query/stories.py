"""Stories: single events, as many sources report them."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import pandas as pd

from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis, NotFoundError
from crosscurrent.query.documents import KEY, Document, Selection, fetch_documents, selected
from crosscurrent.query.question import frame, question
from crosscurrent.query.span import EPOCH
from crosscurrent.query.story_tables import story_tables
from crosscurrent.store.views import literal

Order = Literal["largest", "current", "new"]
MOST_STORIES = 100_000  # that a listing can reach
_SHORTEST_CHART = timedelta(minutes=20)
_LATELY = timedelta(hours=24)
_BIG_STORY = 3  # sources


@dataclass(frozen=True)
class Story:
    story: int
    topic: int | None
    headline: str
    documents: int
    sources: int
    first_source: str
    first_time: datetime
    last_time: datetime
    announced: datetime | None  # the stream's time when it was called new
    open: bool  # whether documents can still join it
    related: list[int]  # earlier stories, the closest first
    first_standing: str  # whether `first_source` was first: "sure", "tied" or "unsure"
    tied_with: list[str]
    # Of its documents that are in focus. The figures above are of all that had been written by the period's end.
    matching: int
    matching_sources: int
    recent_sources: int  # with a report in the 24 hours up to the period's end, or up to the newest document
    first_report: Document

    @property
    def first_claim(self) -> str:
        """Who had it first, in words that claim no more than is known."""
        names = [self.first_source, *self.tied_with]
        who = " and ".join(names) if len(names) <= 2 else f"{names[0]} and {len(names) - 1:,} others"
        if self.first_standing == "unsure":
            return f"Not sure who was first: perhaps {who}"
        return f"Tied for first: {who}" if self.tied_with else f"First at {who}"


_STORED = ", ".join(f'"{field.name}"' for field in fields(Story)[:-4])


@dataclass(frozen=True, kw_only=True)
class StoryChoice:
    """A choice among the stories that have a document in focus. Those of hidden topics are left out.

    Args:
        missed_by: Only the stories of three or more sources that this source has nothing on.
    """

    topic: int | None = None
    theme: int | None = None
    source: str | None = None
    missed_by: str | None = None


ANY_STORY = StoryChoice()


def has_stories(analysis: Analysis) -> bool:
    return analysis.axis.is_calendar and bool(
        {"open_stories", "ended_stories"} & analysis.snapshot.manifest.tables.keys()
    )


def leads_with_stories(analysis: Analysis) -> bool:
    """Return whether the run is news, and not reviews or complaints, unless the job says."""
    chosen = analysis.snapshot.manifest.settings.get("lead_with") or "topics" * analysis.snapshot.has_mentions
    return has_stories(analysis) and (chosen == "stories" if chosen else story_tables(analysis.whole_run).is_news)


def _story_rows(analysis: Analysis, listed: list[Story]) -> pd.DataFrame:
    rows = (vars(each) | {"first_id": each.first_report.id, "first_url": each.first_report.url} for each in listed)
    table = frame(rows, [*(field.name for field in fields(Story)[:-1]), "first_id", "first_url"])
    table.insert(2, "topic_name", [None if each.topic is None else analysis.entry(each.topic).name for each in listed])
    return table


@question("stories", _story_rows)
def list_stories(
    analysis: Analysis,
    order: Order = "largest",
    *,
    chosen: StoryChoice = ANY_STORY,
    limit: int | None = 100,
    offset: int = 0,
) -> list[Story]:
    """List the stories of at least two documents, each with its headline and its first report.

    Args:
        order: `largest` has the most sources first, and `current` the most in the last 24 hours of the period. `new`
            lists those that broke in the period, the latest first.
    """
    if not 0 < (limit := limit or MOST_STORIES - offset) <= MOST_STORIES - offset:
        raise UserError(f"a listing reaches from 1 to {MOST_STORIES:,} stories. Narrow it, or use `export`.")
    if not has_stories(analysis):
        return []
    ranks = {
        "largest": "matching_sources DESC, matching DESC",
        "current": "recent_sources DESC, if(recent_sources > 0, matching_sources, 0) DESC, matching_time DESC",
        "new": "announced DESC, sources DESC",
    }
    listed = _listed(analysis, order == "new", chosen)
    return _stories(analysis, f"{listed} ORDER BY {ranks[order]}, story LIMIT {limit} OFFSET {offset}")


def front_order(analysis: Analysis) -> Order:
    """Return the order of a front page: the largest stories of a period that has a start, or else the current ones."""
    return "current" if analysis.focus.since is None else "largest"


def front_start(analysis: Analysis) -> datetime:
    """Return the time from which a front page calls things new: the period's start, or else 24 hours before its end."""
    since = analysis.axis.read(analysis.focus.since)
    return since if isinstance(since, datetime) else _end(analysis) - _LATELY


def count_stories(analysis: Analysis, only_new: bool = False, chosen: StoryChoice = ANY_STORY) -> int:
    """Return how many stories `list_stories` has."""
    if not has_stories(analysis):
        return 0
    [(count,)] = analysis.snapshot.execute(f"SELECT count(*) {_listed(analysis, only_new, chosen)}").fetchall()
    return count


def describe_stories(analysis: Analysis, stories: Iterable[int]) -> dict[int, Story]:
    """Return stories by the ids given, which may have been merged away. Unknown ones are left out."""
    if not (ids := analysis.story_ids(stories)):
        return {}
    found = {story.story: story for story in _whole_stories(analysis, f"story IN {tuple(ids.values())}")}
    return {given: found[story] for given, story in ids.items() if story in found}


def describe_story(analysis: Analysis, story: int) -> Story:
    if story < 2**63 and (found := describe_stories(analysis, [story])):
        return found[story]
    raise NotFoundError(f"there is no story {story}")


def around_story(analysis: Analysis, story: Story) -> Analysis:
    """Return the analysis narrowed to a story's documents and, unless its period has a start, to their own time."""
    own = analysis.refocused(where=analysis.focus.narrowed(f"story:{story.story}"))
    if analysis.focus.since is not None:
        return own
    [(first, last)] = analysis.snapshot.execute(
        f"""SELECT min(time), max(time) FROM {story_tables(analysis).documents}
        WHERE story = {story.story:d} AND {analysis.plausibly_dated}"""
    ).fetchall()
    first = first or story.first_time
    end = max(last or first, first + _SHORTEST_CHART) + timedelta(seconds=1)
    return own.refocused(since=first, until=min(end, story_tables(analysis).end or end))


def related_stories(analysis: Analysis, story: Story, limit: int) -> list[Story]:
    """Return the largest stories on this one's topic that it names as related or that name it, in order of time."""
    test = f"list_contains(related, {story.story:d}) OR list_contains({story.related}::BIGINT[], story)"
    topic = f"SELECT main_topic FROM {story_tables(analysis).stories} WHERE story = {story.story:d}"
    found = _whole_stories(analysis, f"documents > 1 AND ({test}) AND main_topic IS NOT DISTINCT FROM ({topic})", limit)
    return sorted(found, key=lambda other: other.first_time)


def _whole_stories(analysis: Analysis, test: str, limit: int = MOST_STORIES) -> list[Story]:
    tables = story_tables(analysis)
    counted = _counted(analysis, str(tables.coverage))
    return _stories(analysis, f"{counted} WHERE {test} ORDER BY sources DESC, documents DESC, story LIMIT {limit}")


def _listed(analysis: Analysis, only_new: bool, chosen: StoryChoice) -> str:
    topic, theme, source, missed_by = astuple(chosen)
    tables, tests = story_tables(analysis), ["documents > 1"]
    if topic is not None or theme is not None:
        tests.append(analysis.stored_as(analysis.members(topic, theme)))
    if topic is None:
        tests.append("(main_topic IS NULL OR main_topic NOT IN (SELECT topic FROM stored.catalogue WHERE hidden))")
    if only_new:
        period = analysis.axis.within(analysis.focus.since, analysis.focus.until)
        tests.append(f"story IN (SELECT story FROM (SELECT story, announced AS time FROM {tables.stories})")
        tests[-1] += f" WHERE time IS NOT NULL AND {period})"
    if missed_by is not None:
        analysis.require_source(missed_by)
        own = f"FROM {tables.coverage} WHERE source = {literal(missed_by)}"
        # A source has not missed what happened before it was first read.
        tests.append(f"""sources >= {_BIG_STORY} AND story NOT IN (SELECT story {own})
            AND last_time >= (SELECT min(first_time) {own})""")
    if source is not None:
        own = selected(analysis, Selection(source=source))
        tests.append(f"story IN (SELECT story FROM {tables.documents} SEMI JOIN {own} USING (source, sequence))")
    coverage = str(tables.coverage)
    if analysis.focus.has_filter or analysis.focus.since is not None:
        coverage = f"""(
            SELECT coalesce(map.story, document.story) AS story, source, count(*) AS documents, max(time) AS last_time
            FROM {analysis.documents} AS document
            LEFT JOIN stored.story_map AS map ON map.stored_story = document.story GROUP BY ALL)"""
    return f"{_counted(analysis, coverage)} WHERE {' AND '.join(tests)}"


def _counted(analysis: Analysis, coverage: str) -> str:
    """Return a FROM clause for the stories in a relation like `StoryTables.coverage`, with its counts of them."""
    tables, end = story_tables(analysis), _end(analysis)
    is_recent = f"epoch(last_time) BETWEEN {(end - _LATELY).timestamp()} AND {end.timestamp()}"
    return f"""FROM {tables.stories} JOIN (
        SELECT story, sum(documents)::BIGINT AS matching, count(*) AS matching_sources,
               count(*) FILTER ({is_recent}) AS recent_sources, max(last_time) AS matching_time
        FROM {coverage} GROUP BY story) USING (story)
        JOIN (SELECT story, tied_with, ({KEY}) AS first_key FROM {tables.arrivals} WHERE place = 1) USING (story)"""


def _end(analysis: Analysis) -> datetime:
    last = analysis.scans.span.last if analysis.scans.span else EPOCH
    return min(last, story_tables(analysis).end or last).astimezone(UTC)


def _stories(analysis: Analysis, clauses: str) -> list[Story]:
    query = f"SELECT {_STORED}, matching, matching_sources, recent_sources, first_key {clauses}"
    rows, found = analysis.snapshot.execute(query).fetchall(), []
    for (*row, _), first in zip(rows, fetch_documents(analysis, [row[-1] for row in rows]), strict=True):
        values: list[Any] = [each.astimezone(analysis.zone) if isinstance(each, datetime) else each for each in row]
        values.append(first)
        found.append(Story(*values))
    return found
