"""Lists of topics, and the pages of a topic, a theme, a drill-down and the tree."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from crosscurrent.dashboard.charts import COLOURS
from crosscurrent.dashboard.contents import feedback
from crosscurrent.dashboard.contents.paging import PAGE_ROWS, Asked, Contents, paged
from crosscurrent.query import arrivals, rises, splits, stories, subtopics, timelines, topics, typical, wording
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.changes import compare_periods
from crosscurrent.query.parameters import read_arguments
from crosscurrent.query.questions import QUESTIONS
from crosscurrent.query.topics import Topic
from crosscurrent.query.tree import filtered_tree, filtered_trees, trees

CHARTED_SOURCES = COLOURS
_SUGGESTIONS = 300
_TYPICAL_DOCUMENTS = 3
_STORIES = 8
_WORDED_SOURCES = 12


def topic_list(analysis: Analysis, asked: Asked, page: int = 1) -> Contents:
    question = QUESTIONS["topics"]
    filters, shown = read_arguments(question.function, asked), paged("topics", question.answer(analysis, asked), page)
    with_one_offs: dict[str, Any] = filters | {"one_offs": True}
    about = {
        "folded": len(topics.list_topics(analysis, **with_one_offs)) - shown["count"],
        "filters": defaultdict(lambda: None, filters),
        "splitters": splits.splitters(analysis),
    }
    return about | shown | topic_rows(analysis, shown["topics"])


def theme(analysis: Analysis, theme: int) -> Contents:
    whole = topics.describe_theme(analysis.whole_run, theme)
    found = next(iter(topics.list_themes(analysis, theme)), None)
    shown = found.lasting[:PAGE_ROWS] if found else []
    return (
        {
            "whole": whole,
            "theme": found,
            "topics": shown,
            "wording": wording.theme_wordings(analysis, [whole.theme], _WORDED_SOURCES)[whole.theme],
        }
        | _subject(analysis, _ids(whole.topics), theme=whole.theme)
        | topic_rows(analysis, shown)
    )


def topic(analysis: Analysis, topic: int) -> Contents:
    [found] = topics.with_sentences(analysis, [topics.describe_topic(analysis, topic)])
    themes, question = topics.list_themes(analysis.whole_run), (found.topic, None)
    subject = _subject(analysis, [found.topic], topic=found.topic)
    return (
        {
            "topic": found,
            "said": feedback.subject(analysis, found.topic) if analysis.snapshot.has_mentions else None,
            "theme": next((each for each in themes if each.theme == found.theme), None),
            "rises": rises.rises_in(subject["charted"], found.topic),
            "arrivals": arrivals.arrivals_of(analysis, [question])[0],
            "first_document": arrivals.first_documents(analysis, [question])[0],
            "suggested_topics": suggested_topics(analysis, found),
            "suggested_themes": [(each.theme, each.name) for each in themes if each.theme != found.theme][
                :_SUGGESTIONS
            ],
        }
        | subject
        | comparisons(analysis, [found], _TYPICAL_DOCUMENTS)
    )


def suggested_topics(analysis: Analysis, near: Topic | None = None) -> list[tuple[int, str]]:
    """Return the choices for a box that takes a topic's name: the largest, those of the same theme first."""
    others = [other for other in topics.list_topics(analysis.whole_run) if not near or other.topic != near.topic]
    others.sort(key=lambda other: not near or other.theme != near.theme)
    return [(other.topic, other.name) for other in others[:_SUGGESTIONS]]


def comparisons(analysis: Analysis, compared: Sequence[Topic], each: int) -> Contents:
    """Gather the wordings and typical documents that set topics' sources side by side."""
    return {
        "compared_wordings": wording.topic_wordings(analysis, _ids(compared), _WORDED_SOURCES),
        "typical": typical.typical_documents(analysis, _ids(compared), each),
    }


def drill(analysis: Analysis, drill: str) -> Contents:
    found = subtopics.describe_drill(analysis, drill)
    return {"drill": found, "drills": subtopics.list_drills(analysis, found.topic, found.theme)}


def tree(analysis: Analysis, kind: str | None = None) -> Contents:
    """Gather one of the run's trees. `kind` is a name that `trees` gives, or a filtered tree's id."""
    whole, filtered = trees(analysis), filtered_trees(analysis)
    kind = kind if kind in whole or kind in filtered else "themes"
    return {
        "kind": kind,
        "kinds": list(whole),
        "filtered": filtered,
        "branches": whole[kind] if kind in whole else filtered_tree(analysis, kind),
        "drills": subtopics.list_drills(analysis),
        "theme_count": len(topics.list_themes(analysis.whole_run)),
    }


def topic_rows(analysis: Analysis, shown: Sequence[Topic]) -> Contents:
    """Gather what a table of topics shows beside their names."""
    return {
        "activity": {topic.topic: timelines.activity(analysis, [topic.topic]) for topic in shown},
        "wordings": wording.topic_wordings(analysis, _ids(shown)),
        "badges": rises.risen_topics(analysis),
        "changes": compare_periods(analysis).topics if analysis.focus.since is not None else {},
    }


def _subject(analysis: Analysis, members: Sequence[int], **scope: Any) -> Contents:
    """Gather what a topic's page and a theme's have in common."""
    charted, is_news = timelines.around_peak(analysis, members), stories.leads_with_stories(analysis)
    return {
        "scope": scope,
        "charted": charted,
        "timeline": timelines.timeline(charted, members, CHARTED_SOURCES),
        "stories": stories.list_stories(analysis, "largest", _STORIES, **scope) if is_news else [],
        "story_count": stories.count_stories(analysis, **scope) if is_news else 0,
        "drill": subtopics.latest_drill(analysis, **scope),
        "drills": subtopics.list_drills(analysis, **scope),
        "splitters": splits.splitters(analysis),
    }


def _ids(listed: Sequence[Topic]) -> list[int]:
    return [topic.topic for topic in listed]
