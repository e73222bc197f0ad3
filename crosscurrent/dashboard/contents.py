"""What each view shows. All of a view's queries are made here, and none while its template is filled."""

from collections.abc import Sequence
from typing import Any

from crosscurrent.store.queries import arrivals, documents, search, timelines, topics, trends, typical, wording
from crosscurrent.store.queries.analysis import Analysis
from crosscurrent.store.queries.documents import Selection
from crosscurrent.store.queries.health import health as job_health
from crosscurrent.store.queries.subtopics import latest_drill
from crosscurrent.store.queries.topics import Topic
from crosscurrent.store.queries.tree import trees

Contents = dict[str, Any]

PAGE_ROWS = 36
PAGE_DOCUMENTS = 20
_THEMES = 40
_TOPICS_OF_A_THEME = 5
_HEADLINES = 3
_MERGE_CANDIDATES = 1_000
_TYPICAL_DOCUMENTS = 3


def overview(analysis: Analysis) -> Contents:
    themes, rises = topics.list_themes(analysis), trends.rises(analysis)
    each = max(_TOPICS_OF_A_THEME, PAGE_ROWS // max(len(themes), 1))
    shown = [(theme, theme.topics[:each]) for theme in themes[:_THEMES]]
    return (
        {
            "summary": topics.summarise(analysis),
            "failing": [name for name, status in analysis.snapshot.manifest.progress.inputs.items() if status.error],
            "volume": timelines.timeline(analysis),
            "themes": shown,
            "other_themes": themes[_THEMES:],
            "theme_activity": {theme.theme: timelines.activity(analysis, _ids(theme.topics)) for theme, _ in shown},
            "theme_wordings": wording.theme_wordings(analysis, [theme.theme for theme, _ in shown]),
            "rise_count": len(rises),
        }
        | _stories(analysis, [rise for rise in rises if rise.recent][:_HEADLINES])
        | _rows(analysis, [topic for _, own in shown for topic in own])
    )


def news(analysis: Analysis, page: int = 1) -> Contents:
    rises = trends.rises(analysis)
    return _stories(analysis, _page(rises, page)) | {"has_more": len(rises) > page * PAGE_ROWS}


def coverage(analysis: Analysis, theme: int | None = None, reach: str | None = None, page: int = 1) -> Contents:
    listed = topics.list_topics(analysis, theme, reach=reach)
    return {
        "sources": topics.list_sources(analysis),
        "heat_map": _page(listed, page),
        "has_more": len(listed) > page * PAGE_ROWS,
    }


def topic_list(analysis: Analysis, page: int = 1, **filters: Any) -> Contents:
    listed = topics.list_topics(analysis, **filters)
    shown = _page(listed, page)
    about = {"count": len(listed), "hidden": filters.get("hidden"), "has_more": len(listed) > page * PAGE_ROWS}
    return {"topics": shown} | about | _rows(analysis, shown)


def theme(analysis: Analysis, theme: int) -> Contents:
    found = topics.describe_theme(analysis, theme)
    return {
        "theme": found,
        "drill": latest_drill(analysis, theme=found.theme),
        "topics": found.topics[:PAGE_ROWS],
        "timeline": timelines.timeline(analysis, _ids(found.topics)),
        "wording": wording.theme_wordings(analysis, [found.theme])[found.theme],
    } | _rows(analysis, found.topics[:PAGE_ROWS])


def topic(analysis: Analysis, topic: int) -> Contents:
    found = topics.describe_topic(analysis, topic)
    siblings = topics.list_themes(analysis, found.theme)
    others = [other for other in topics.list_topics(analysis) if other.topic != found.topic]
    return {
        "topic": found,
        "drill": latest_drill(analysis, found.topic),
        "merge_candidates": sorted(others, key=lambda other: other.theme != found.theme)[:_MERGE_CANDIDATES],
        "theme": siblings[0] if siblings else None,
        "timeline": timelines.timeline(analysis, [found.topic]),
        "rises": trends.rises(analysis, found.topic),
        "arrivals": arrivals.arrivals_of(analysis, [(found.topic, None)])[0],
    } | comparisons(analysis, [found], _TYPICAL_DOCUMENTS)


def comparisons(analysis: Analysis, compared: Sequence[Topic], each: int) -> Contents:
    """For setting topics' sources side by side."""
    return {
        "compared_wordings": wording.topic_wordings(analysis, _ids(compared)),
        "typical": typical.typical_documents(analysis, _ids(compared), each),
    }


def document_list(analysis: Analysis, selection: Selection, by_typical: bool = False, page: int = 1) -> Contents:
    if by_typical and selection.topic is not None:
        found, has_more = typical.typical_listing(analysis, selection, PAGE_DOCUMENTS), False
    else:
        found = documents.latest_documents(analysis, selection, PAGE_DOCUMENTS + 1, (page - 1) * PAGE_DOCUMENTS)
        found, has_more = found[:PAGE_DOCUMENTS], len(found) > PAGE_DOCUMENTS
    is_broad = selection.topic is None and selection.theme is None and page == 1
    matching = topics.search_topics(analysis, selection.search) if selection.search and is_broad else []
    seen_in = {document.topic for document in found if document.topic is not None}
    return {
        "selection": selection,
        "bounds": (analysis.axis.read(analysis.focus.since), analysis.axis.read(analysis.focus.until, is_end=True)),
        "documents": found,
        "has_more": has_more,
        "terms": search.search_terms(selection.search or ""),
        "matching_topics": matching,
        "wordings": wording.topic_wordings(analysis, sorted(seen_in)),
    }


def tree(analysis: Analysis) -> Contents:
    return {"trees": trees(analysis)}


def health(analysis: Analysis) -> Contents:
    return {"health": job_health(analysis)}


def _rows(analysis: Analysis, shown: Sequence[Topic]) -> Contents:
    """For a table of topics."""
    return {
        "activity": {topic.topic: timelines.activity(analysis, [topic.topic]) for topic in shown},
        "wordings": wording.topic_wordings(analysis, _ids(shown)),
        "badges": trends.risen_lately(analysis),
    }


def _stories(analysis: Analysis, rises: Sequence[trends.Rise]) -> Contents:
    return {
        "stories": rises,
        "story_activity": {rise.topic: timelines.activity(analysis, [rise.topic]) for rise in rises},
    }


def _page(rows: Sequence[Any], page: int) -> Sequence[Any]:
    return rows[(page - 1) * PAGE_ROWS : page * PAGE_ROWS]


def _ids(listed: Sequence[Topic]) -> list[int]:
    return [topic.topic for topic in listed]
