"""Lists of topics, and the pages of a topic, a theme, a drill-down and the tree."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from crosscurrent.dashboard.charts import COLOURS
from crosscurrent.dashboard.contents import feedback
from crosscurrent.dashboard.contents.paging import PAGE_ROWS, Asked, Contents, paged
from crosscurrent.query import splits, stories, subtopics, timelines, topics, typical, wording
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.arrivals import topic_arrivals
from crosscurrent.query.changes import compare_periods
from crosscurrent.query.parameters import read_arguments
from crosscurrent.query.questions import QUESTIONS
from crosscurrent.query.topics import Topic
from crosscurrent.query.tree import filtered_trees, trees
from crosscurrent.query.trends import list_bursts, risen_topics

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
    whole = topics.describe_theme(analysis.refocused(where=None, since=None, until=None), theme)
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
    themes, [(arrivals, first)] = topics.list_themes(analysis.so_far), topic_arrivals(analysis, [(found.topic, None)])
    subject = _subject(analysis, [found.topic], topic=found.topic)
    return (
        {
            "topic": found,
            "said": feedback.subject(analysis, found.topic) if analysis.snapshot.has_mentions else None,
            "theme": next((each for each in themes if each.theme == found.theme), None),
            "rises": list_bursts(subject["charted"], topic=found.topic),
            "arrivals": arrivals,
            "first_document": first,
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
    entries = (analysis.entry(topic) for topic, _ in analysis.so_far.topic_sizes.most_common())
    others = [other for other in entries if not other.hidden and (not near or other.topic != near.topic)]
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
    return {"drill": found, "drills": subtopics.list_drills(analysis, topic=found.topic, theme=found.theme)}


def tree(analysis: Analysis, kind: str | None = None) -> Contents:
    """Gather one of the run's trees. `kind` is a name that `trees` gives, or a filtered tree's id."""
    whole, filtered = trees(analysis), filtered_trees(analysis)
    of_filters = whole.pop("filtered", {})
    kind = kind if kind in whole or kind in filtered else "themes"
    return {
        "kind": kind,
        "kinds": list(whole),
        "filtered": filtered,
        "branches": whole[kind] if kind in whole else of_filters[filtered[kind]],
        "drills": subtopics.list_drills(analysis),
        "theme_count": len(topics.list_themes(analysis.whole_run)),
    }


def topic_rows(analysis: Analysis, shown: Sequence[Topic]) -> Contents:
    """Gather what a table of topics shows beside their names."""
    moved = compare_periods(analysis).moved if analysis.focus.since is not None else []
    return {
        "activity": {topic.topic: timelines.activity(analysis, [topic.topic]) for topic in shown},
        "wordings": wording.topic_wordings(analysis, _ids(shown)),
        "badges": risen_topics(analysis),
        "changes": {change.topic: change.kind for change in moved},
    }


def _subject(analysis: Analysis, members: Sequence[int], **scope: Any) -> Contents:
    """Gather what a topic's page and a theme's have in common."""
    charted, is_news = timelines.around_peak(analysis, members), stories.leads_with_stories(analysis)
    chosen = stories.StoryChoice(**scope)
    return {
        "scope": scope,
        "charted": charted,
        "timeline": timelines.timeline(charted, members, CHARTED_SOURCES),
        "stories": stories.list_stories(analysis, chosen=chosen, limit=_STORIES) if is_news else [],
        "story_count": stories.count_stories(analysis, chosen=chosen) if is_news else 0,
        "drill": subtopics.find_drill(analysis, **scope),
        "drills": subtopics.list_drills(analysis, **scope),
        "splitters": splits.splitters(analysis),
    }


def _ids(listed: Sequence[Topic]) -> list[int]:
    return [topic.topic for topic in listed]
