"""The documents in focus, broken down: by period, by an attribute, and by watch."""

from crosscurrent.dashboard.charts import COLOURS
from crosscurrent.dashboard.contents.paging import Asked, Contents, page_of, paged
from crosscurrent.errors import UserError
from crosscurrent.query import saved_watches, splits
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.changes import compare_periods
from crosscurrent.query.documents import Selection
from crosscurrent.query.questions import QUESTIONS
from crosscurrent.query.scores import TONE, score_timeline
from crosscurrent.query.timelines import timeline
from crosscurrent.query.watches import follow_watch, watched

_WATCHES = 6  # on a page, since each reads all the text


def changes(analysis: Analysis, page: int = 1) -> Contents:
    comparison = compare_periods(analysis)
    return {"comparison": comparison} | paged("ranked", comparison.topics, page)


def split(analysis: Analysis, asked: Asked, selection: Selection, page: int = 1) -> Contents:
    names = splits.splitters(analysis)
    found = QUESTIONS["split_by"].answer(analysis, {"by": names[0], **asked})
    return {
        "splitters": names,
        "selection": selection,
        "split": found,
        "filters": {value: analysis.focus.narrowed(own) for value, own in found.filters.items()},
    } | paged("ranked", found.topics, page)


def compare(analysis: Analysis, asked: Asked) -> Contents:
    """Gather a comparison. Without one, the page still has its form, and says what is missing."""
    try:
        return {"answer": QUESTIONS["compare"].answer(analysis, asked), "missing": None}
    except UserError as error:
        return {"answer": None, "missing": str(error)}


def watch_list(analysis: Analysis, asked: Asked, page: int = 1) -> Contents:
    """Gather a page of watches, and a chart of those that `chart_0`, `chart_1`... name: by default the page's own."""
    listed = saved_watches.list_watches(analysis.snapshot)
    ticked = {name for key, name in asked.items() if key.startswith("chart_")}
    charted = [watch for watch in listed if watch.name in ticked][:COLOURS] or page_of(listed, page, _WATCHES)
    rivals = {watch.name: watched(analysis, watch) for watch in charted} if len(listed) > 1 else {}
    has_tone = analysis.snapshot.has_mentions
    return {
        "watch_names": [watch.name for watch in listed],
        "shares": {name: timeline(own).total.shares for name, own in rivals.items()},
        "tones": {name: score_timeline(own, TONE).means for name, own in rivals.items() if has_tone},
        "watches": [follow_watch(analysis, watch) for watch in page_of(listed, page, _WATCHES)],
        "comparison": compare_periods(analysis),
        "has_more": len(listed) > page * _WATCHES,
    }
