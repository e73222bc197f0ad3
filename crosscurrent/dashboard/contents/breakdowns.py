"""The documents in focus, broken down: by period, by an attribute, and by watch."""

from crosscurrent.dashboard.contents.paging import PAGE_ROWS, Contents, page_of
from crosscurrent.query import saved_watches, splits
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.changes import compare_periods
from crosscurrent.query.documents import Selection
from crosscurrent.query.watches import follow_watch

_WATCHES = 6  # on a page, since each reads all the text


def changes(analysis: Analysis, page: int = 1) -> Contents:
    comparison = compare_periods(analysis)
    ranked = sorted(comparison.topics.values(), key=lambda change: (-change.documents, -change.before))
    ranked = [change for change in ranked if not analysis.is_one_off(change.topic)]
    return {"comparison": comparison, "ranked": page_of(ranked, page), "has_more": len(ranked) > page * PAGE_ROWS}


def split(
    analysis: Analysis, attribute: str | None, selection: Selection, order: str | None = None, page: int = 1
) -> Contents:
    """The topics come by size, or with the order `down` or `up`, by how much they pull a number's mean that way."""
    names = splits.splitters(analysis)
    found = splits.split_by(analysis, attribute or names[0], selection)
    ranked = found.topics
    if order in ("down", "up"):
        sign = 1 if order == "down" else -1
        ranked = sorted(ranked, key=lambda topic: sign * topic.pull.value if topic.pull else 0)
    return {
        "splitters": names,
        "selection": selection,
        "split": found,
        "filters": {value: analysis.focus.narrowed(own) for value, own in found.filters.items()},
        "ranked": page_of(ranked, page),
        "has_more": len(ranked) > page * PAGE_ROWS,
    }


def watch_list(analysis: Analysis, page: int = 1) -> Contents:
    listed = saved_watches.list_watches(analysis.snapshot)
    return {
        "watches": [follow_watch(analysis, watch) for watch in page_of(listed, page, _WATCHES)],
        "comparison": compare_periods(analysis),
        "has_more": len(listed) > page * _WATCHES,
    }
