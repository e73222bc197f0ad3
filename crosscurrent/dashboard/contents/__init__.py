"""What each view shows. All of a view's queries are made here, and none while its template is filled."""

from crosscurrent.dashboard.contents.breakdowns import changes, compare, split, watch_list
from crosscurrent.dashboard.contents.corrections import history, review
from crosscurrent.dashboard.contents.documents import document_list
from crosscurrent.dashboard.contents.front import news, overview
from crosscurrent.dashboard.contents.job import health, reject_list
from crosscurrent.dashboard.contents.paging import Contents, paged
from crosscurrent.dashboard.contents.sources import coverage, source, source_list
from crosscurrent.dashboard.contents.stories import story, story_list
from crosscurrent.dashboard.contents.topics import comparisons, drill, theme, topic, topic_list, tree

__all__ = [
    "Contents",
    "changes",
    "compare",
    "comparisons",
    "coverage",
    "document_list",
    "drill",
    "health",
    "history",
    "news",
    "overview",
    "paged",
    "reject_list",
    "review",
    "source",
    "source_list",
    "split",
    "story",
    "story_list",
    "theme",
    "topic",
    "topic_list",
    "tree",
    "watch_list",
]
