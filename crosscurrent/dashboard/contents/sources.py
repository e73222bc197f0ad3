"""Who covers what, and a source's own page."""

from collections.abc import Sequence
from typing import NamedTuple

from crosscurrent.dashboard.contents.paging import Contents, paged
from crosscurrent.query import splits, stories, timelines, topics
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.changes import compare_periods
from crosscurrent.query.filters.syntax import quoted
from crosscurrent.query.questions import subjects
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
        "sources": [source for source in topics.list_sources(analysis) if source.source in largest],
        "heat_map": _heat_map(analysis, shown["topics"], dict(sorted(largest.items()))),
        "boilerplate": topics.list_boilerplate(analysis),
    }


def source_list(analysis: Analysis, name: str | None = None, page: int = 1) -> Contents:
    return paged("sources", subjects.sources(analysis, name=name), page)


def source(analysis: Analysis, name: str) -> Contents:
    analysis.require_source(name)
    where = analysis.focus.narrowed(f"source:{quoted(name)}")
    own, found, is_news = (
        analysis.refocused(where=where),
        subjects.coverage(analysis, name),
        stories.leads_with_stories(analysis),
    )
    charted = timelines.around_peak(own)
    return {
        "name": name,
        "own_filter": where,
        "about": next((each for each in topics.list_sources(analysis) if each.source == name), None),
        "boilerplate": topics.list_boilerplate(analysis, name),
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
        "stories": stories.list_stories(analysis, "new", _STORIES, source=name) if is_news else [],
        "missed_order": stories.front_order(analysis),
        "missed": stories.list_stories(analysis, stories.front_order(analysis), _STORIES, missed_by=name)
        if is_news
        else [],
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
