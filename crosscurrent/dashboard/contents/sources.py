"""Who covers what, and a source's own page."""

from collections.abc import Sequence
from typing import NamedTuple

from crosscurrent.dashboard.contents.paging import PAGE_ROWS, Contents, page_of
from crosscurrent.query import splits, stories, timelines, topics
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.changes import compare_periods
from crosscurrent.query.filters.matching import fold
from crosscurrent.query.filters.syntax import quoted
from crosscurrent.query.leanings import leanings
from crosscurrent.query.timelines import OTHERS
from crosscurrent.query.topics import Topic

FEWEST_FOR_SHARES = 30  # of a source's documents: with fewer, one document moves a share by several points
_LEANINGS = 12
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
    analysis: Analysis,
    theme: int | None = None,
    reach: str | None = None,
    page: int = 1,
    most_sources: int = 8,
) -> Contents:
    """`sources` are the largest, and the heat map has a column for each."""
    listed = topics.list_topics(analysis, theme, reach=reach, one_offs=False)
    largest = dict(analysis.volume.most_common(most_sources))
    return {
        "sources": [source for source in topics.list_sources(analysis) if source.source in largest],
        "heat_map": _heat_map(analysis, page_of(listed, page), dict(sorted(largest.items()))),
        "boilerplate": topics.list_boilerplate(analysis),
        "has_more": len(listed) > page * PAGE_ROWS,
    }


def source_list(analysis: Analysis, search: str | None = None, page: int = 1) -> Contents:
    """Largest first."""
    sought = fold(search or "")
    listed = [source for source in topics.list_sources(analysis) if sought in fold(source.source)]
    listed.sort(key=lambda source: -source.documents)
    return {"sources": page_of(listed, page), "count": len(listed), "has_more": len(listed) > page * PAGE_ROWS}


def source(analysis: Analysis, name: str) -> Contents:
    analysis.require_source(name)
    where = analysis.focus.narrowed(f"source:{quoted(name)}")
    own, found, is_news = (
        analysis.refocused(where=where),
        leanings(analysis, name),
        stories.leads_with_stories(analysis),
    )
    charted = timelines.around_peak(own)
    return {
        "name": name,
        "own_filter": where,
        "about": next((each for each in topics.list_sources(analysis) if each.source == name), None),
        "boilerplate": topics.list_boilerplate(analysis, name),
        "has_enough": analysis.volume[name] >= FEWEST_FOR_SHARES,
        "largest": [leaning for leaning in found if leaning.documents][:_LEANINGS],
        "stressed": sorted(
            (leaning for leaning in found if leaning.kind == "stresses"),
            key=lambda leaning: (leaning.share_elsewhere or 0) - leaning.share,
        )[:_LEANINGS],
        "ignored": sorted(
            (leaning for leaning in found if leaning.kind == "ignores"),
            key=lambda leaning: -(leaning.share_elsewhere or 0),
        )[:_LEANINGS],
        "comparison": compare_periods(own) if analysis.axis.is_calendar else None,
        "charted": charted,
        "timeline": timelines.timeline(charted),
        "stories": stories.list_stories(analysis, "new", _STORIES, source=name) if is_news else [],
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
