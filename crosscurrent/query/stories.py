"""Stories: single events, as many sources report them."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Any

from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis, NotFoundError
from crosscurrent.query.documents import Selection, selected

ORDERS = ("largest", "current", "new")
MOST_STORIES = 100_000  # that a listing can reach
_SHORTEST_CHART = timedelta(minutes=20)
_HALF_LIVES = 60  # in the length of the run: how fast a report stops counting as current...
_SHORTEST_HALF_LIFE, _LONGEST_HALF_LIFE = 6 * 3600, 3 * 86_400  # ...within these seconds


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
    matching: int  # those of its documents that are in focus. The other figures are the whole story's.


_STORED = ", ".join(f'"{field.name}"' for field in fields(Story)[:-1])


def has_stories(analysis: Analysis) -> bool:
    return analysis.axis.is_calendar and bool(
        {"open_stories", "ended_stories"} & analysis.snapshot.manifest.tables.keys()
    )


def leads_with_stories(analysis: Analysis) -> bool:
    """Unless the job says, whether the run is news, and not reviews or complaints."""
    chosen = analysis.snapshot.manifest.settings.get("lead_with")
    return has_stories(analysis) and (chosen == "stories" if chosen else analysis.scans.is_news)


def list_stories(
    analysis: Analysis, order: str = "largest", limit: int = 20, offset: int = 0, **selection: Any
) -> list[Story]:
    """Those with a document in focus, but for single reports and the stories of hidden topics.

    Args:
        analysis: What is in focus.
        order: `largest` has the most sources first. `current` is the same, with reports fading as they age.
            `new` lists the stories that were announced within the period, the latest first.
        limit: How many to give.
        offset: How many to pass over.
        selection: The `topic` or `theme` that they are filed under, or a `source` that has them.
    """
    if order not in ORDERS:
        raise UserError(f"the order is one of {', '.join(ORDERS)}, not {order!r}")
    if limit < 1 or offset < 0 or limit + offset > MOST_STORIES:
        raise UserError(f"a listing reaches from 1 to {MOST_STORIES:,} stories. Narrow it, or use `export`.")
    if not has_stories(analysis):
        return []
    ranks = {
        "largest": "matching_sources DESC, matching DESC",
        "current": "currency DESC",
        "new": "announced DESC, sources DESC",
    }
    rows = analysis.snapshot.execute(
        f"""SELECT {_STORED}, matching FROM {_listed(analysis, order == "new", **selection)}
        ORDER BY {ranks[order]}, story LIMIT {limit} OFFSET {offset}"""
    ).fetchall()
    return [_story(analysis, row) for row in rows]


def count_stories(analysis: Analysis, only_new: bool = False, **selection: Any) -> int:
    """How many `list_stories` has."""
    if not has_stories(analysis):
        return 0
    [(count,)] = analysis.snapshot.execute(
        f"SELECT count(*) FROM {_listed(analysis, only_new, **selection)}"
    ).fetchall()
    return count


def describe_stories(analysis: Analysis, stories: Iterable[int]) -> dict[int, Story]:
    """By the ids given, which may have been merged away. Unknown ones are left out."""
    if not (ids := analysis.story_ids(stories)):
        return {}
    query = f"SELECT {_STORED}, documents FROM {analysis.scans.stories} WHERE story IN {tuple(ids.values())}"
    found = {row[0]: _story(analysis, row) for row in analysis.snapshot.execute(query).fetchall()}
    return {given: found[story] for given, story in ids.items() if story in found}


def describe_story(analysis: Analysis, story: int) -> Story:
    if story < 2**63 and (found := describe_stories(analysis, [story])):
        return found[story]
    raise NotFoundError(f"there is no story {story}")


def around_story(analysis: Analysis, story: Story) -> Analysis:
    """Narrowed to a story's documents and, unless there is a period in focus, to its own time."""
    own = analysis.refocused(where=analysis.focus.narrowed(f"story:{story.story}"))
    if analysis.focus.has_period:
        return own
    last = max(story.last_time, story.first_time + _SHORTEST_CHART)
    return own.refocused(since=story.first_time, until=last + timedelta(seconds=1))


def later_stories(analysis: Analysis, story: int, limit: int) -> list[Story]:
    """Those that name this one as related, the largest first."""
    rows = analysis.snapshot.execute(
        f"""SELECT {_STORED}, documents FROM {analysis.scans.stories} WHERE list_contains(related, {story:d})
        ORDER BY sources DESC, documents DESC, story LIMIT {limit}"""
    ).fetchall()
    return [_story(analysis, row) for row in rows]


def _listed(
    analysis: Analysis,
    only_new: bool,
    topic: int | None = None,
    theme: int | None = None,
    source: str | None = None,
) -> str:
    tests = ["documents > 1"]
    if topic is not None or theme is not None:
        tests.append(analysis.stored_as(analysis.members(topic, theme)))
    if topic is None:
        tests.append("(topic IS NULL OR topic NOT IN (SELECT topic FROM stored.catalogue WHERE hidden))")
    if only_new:
        period = analysis.axis.within(analysis.focus.since, analysis.focus.until)
        tests.append(f"story IN (SELECT story FROM (SELECT story, announced AS time FROM {analysis.scans.stories})")
        tests[-1] += f" WHERE time IS NOT NULL AND {period})"
    coverage = str(analysis.scans.coverage)
    if analysis.focus.has_filter or analysis.focus.has_period or source:
        coverage = f"""(
            SELECT coalesce(map.story, document.story) AS story, source, count(*) AS documents, min(time) AS first_time
            FROM {selected(analysis, Selection(source=source))} AS document
            LEFT JOIN stored.story_map AS map ON map.stored_story = document.story GROUP BY ALL)"""
    return f"""(
        FROM {analysis.scans.stories} JOIN (
            SELECT story, sum(documents)::BIGINT AS matching, count(*) AS matching_sources,
                   sum(sqrt(documents) * {_freshness(analysis)}) AS currency
            FROM {coverage} GROUP BY story) USING (story)
        WHERE {" AND ".join(tests)})"""


def _freshness(analysis: Analysis) -> str:
    """SQL: 1 for a source that took a story up at the end of the period, and less the earlier it did."""
    span = analysis.scans.span
    assert span
    until = analysis.axis.read(analysis.focus.until, is_end=True)
    end = min(span.last, until) if isinstance(until, datetime) else span.last
    half_life = min(
        max((span.last - span.start).total_seconds() / _HALF_LIVES, _SHORTEST_HALF_LIFE), _LONGEST_HALF_LIFE
    )
    return f"pow(0.5, least(abs({end.timestamp()} - epoch(first_time)) / {half_life}, 1000))"


def _story(analysis: Analysis, row: tuple[Any, ...]) -> Story:
    values: list[Any] = [value.astimezone(analysis.zone) if isinstance(value, datetime) else value for value in row]
    return Story(*values)
