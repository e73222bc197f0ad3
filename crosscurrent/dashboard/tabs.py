"""The dashboard's tabs, which group its views by what people come to do."""

from typing import NamedTuple

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.stories import has_stories

# Each tab's views, with their labels. A tab opens its first. A view with no label is reached from another.
_TABS: dict[str, dict[str, str | None]] = {
    "Overview": {"overview": None},
    "New": {"news": "Latest", "stories": "Stories", "changes": "Changes", "story": None},
    "Topics": {
        "topics": "Largest",
        "tree": "Tree",
        "split": "Split",
        "issues": "Issues",
        "passages": "Passages",
        "compare": "Compare",
        **dict.fromkeys(("topic", "theme", "drill", "review")),
    },
    "Sources": {"sources": "Who covers what", "source_list": "All sources", "source": None},
    "Documents": {"documents": "Read", "watch_list": "Watches"},
    "Job": {"health": "Health", "rejects": "Rejects", "history": "Edits"},
}
# These show the whole run, whatever the filter and the period.
UNFILTERED = ("story", "drill", "review", "health", "rejects", "history")


class Tab(NamedTuple):
    label: str
    first: str
    is_current: bool
    views: dict[str, str]


def tabs(analysis: Analysis, view: str) -> list[Tab]:
    absent = ["stories"] * (not has_stories(analysis))
    absent += ["issues", "passages", "compare"] * (not analysis.snapshot.has_mentions)
    return [
        Tab(
            tab, next(iter(views)), view in views, {v: label for v, label in views.items() if label and v not in absent}
        )
        for tab, views in _TABS.items()
    ]
