"""The documents in focus, broken down: by period, by an attribute, and by watch."""

from crosscurrent.dashboard.contents.paging import Asked, Contents, page_of, paged
from crosscurrent.query import saved_watches, splits
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.changes import compare_periods
from crosscurrent.query.documents import Selection
from crosscurrent.query.questions import QUESTIONS, counts
from crosscurrent.query.watches import follow_watch

_WATCHES = 6  # on a page, since each reads all the text


def changes(analysis: Analysis, page: int = 1) -> Contents:
    comparison = counts.changes(analysis)
    return {"comparison": comparison} | paged("ranked", comparison["topics"], page)


def split(analysis: Analysis, asked: Asked, selection: Selection, page: int = 1) -> Contents:
    names = splits.splitters(analysis)
    found = QUESTIONS["split_by"].answer(analysis, {"by": names[0], **asked})
    return {
        "splitters": names,
        "selection": selection,
        "split": found,
        "filters": {value: analysis.focus.narrowed(own) for value, own in found.filters.items()},
    } | paged("ranked", found.topics, page)


def watch_list(analysis: Analysis, page: int = 1) -> Contents:
    listed = saved_watches.list_watches(analysis.snapshot)
    return {
        "watches": [follow_watch(analysis, watch) for watch in page_of(listed, page, _WATCHES)],
        "comparison": compare_periods(analysis),
        "has_more": len(listed) > page * _WATCHES,
    }
