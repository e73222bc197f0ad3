"""Who covers what, and a source's own page."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from crosscurrent.dashboard.contents.paging import Contents, paged
from crosscurrent.query import splits, stories, timelines, topics
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.changes import compare_periods
from crosscurrent.query.coverage import source_coverage
from crosscurrent.query.filters.syntax import quoted
from crosscurrent.query.timelines import OTHERS
from crosscurrent.query.topics import Reach, Topic

FEWEST_FOR_SHARES = 30  # of a source's documents: with fewer, one document moves a share by several points
_MAPPED_SOURCES = 10
_SHOWN_TOPICS = 12
_STORIES = 8


class HeatMap(NamedTuple):
    sizes: dict[str, int]  # the columns' documents, by source. OTHERS adds up the rest.
    others: int  # how many sources OTHERS stands for
    too_few: list[str]  # the columns that show counts, since their shares would mislead
    rows: list[tuple[Topic, dict[str, int]]]
    top: float  # the largest share, which gets the deepest colour

    def __bool__(self) -> bool:
        return bool(self.rows)


def coverage(
    analysis: Analysis, theme: int | None = None, reach: Reach | None = None, skip: int = 0, page: int = 1
) -> Contents:
    """Gather a heat map of the largest sources, past the first `skip`. Tiny ones get columns only if most are tiny."""
    shown = paged("topics", topics.list_topics(analysis, theme, reach=reach, one_offs=False), page)
    ranked = analysis.volume.most_common()
    sizable = [(source, size) for source, size in ranked if size >= FEWEST_FOR_SHARES]
    ranked = sizable if len(ranked) > _MAPPED_SOURCES and len(sizable) > 1 else ranked
    largest = dict(ranked[skip : skip + _MAPPED_SOURCES])
    return shown | {
        "skip": skip,
        "next_skip": skip + _MAPPED_SOURCES if len(ranked) > skip + _MAPPED_SOURCES else None,
        "sources": sorted(
            (own for own in topics.list_sources(analysis) if own.source in largest), key=lambda own: own.source
        ),
        "heat_map": _heat_map(analysis, shown["topics"], dict(sorted(largest.items()))),
        "boilerplate": topics.list_boilerplate(analysis),
    }


def source_list(analysis: Analysis, name: str | None = None, page: int = 1) -> Contents:
    return paged("sources", topics.list_sources(analysis, name=name), page)


def source(analysis: Analysis, name: str) -> Contents:
    analysis.require_source(name)
    where = analysis.focus.narrowed(f"source:{quoted(name)}")
    own, found = analysis.refocused(where=where), source_coverage(analysis, name)
    charted, order = timelines.around_peak(own), stories.front_order(analysis)

    def listed(order: stories.Order, **choice: Any) -> list[stories.Story]:
        if not stories.leads_with_stories(analysis):
            return []
        return stories.list_stories(analysis, order, chosen=stories.StoryChoice(**choice), limit=_STORIES)

    return {
        "name": name,
        "own_filter": where,
        "about": next((each for each in topics.list_sources(analysis) if each.source == name), None),
        "boilerplate": topics.list_boilerplate(analysis, source=name),
        "has_enough": analysis.volume[name] >= FEWEST_FOR_SHARES,
        "largest": [row for row in found if row.documents][:_SHOWN_TOPICS],
        "stressed": sorted(
            (row for row in found if row.kind == "stresses"),
            key=lambda row: (row.share_elsewhere or 0) - row.share,
        )[:_SHOWN_TOPICS],
        "ignored": sorted(
            (row for row in found if row.kind == "ignores"),
            key=lambda row: -(row.share_elsewhere or 0),
        )[:_SHOWN_TOPICS],
        "comparison": compare_periods(own) if analysis.axis.is_calendar else None,
        "charted": charted,
        "timeline": timelines.timeline(charted),
        "stories": listed("new", source=name),
        "missed_order": order,
        "missed": listed(order, missed_by=name),
        "splitters": splits.splitters(analysis),
    }


def _heat_map(analysis: Analysis, shown: Sequence[Topic], sizes: dict[str, int]) -> HeatMap:
    rows = [(topic, {source: topic.sources.get(source, 0) for source in sizes}) for topic in shown]
    if others := len(analysis.volume) - len(sizes):
        rows = [(topic, counts | {OTHERS: topic.documents - sum(counts.values())}) for topic, counts in rows]
        sizes = sizes | {OTHERS: analysis.size - sum(sizes.values())}
    too_few = [source for source, size in sizes.items() if size < FEWEST_FOR_SHARES]
    shares = (counts[source] / size for _, counts in rows for source, size in sizes.items() if source not in too_few)
    return HeatMap(sizes, others, too_few, rows, max(shares, default=0) or 1)
