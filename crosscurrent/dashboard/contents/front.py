"""The Overview, and what is new."""

from collections.abc import Sequence
from itertools import groupby

from crosscurrent.dashboard.contents import feedback
from crosscurrent.dashboard.contents.paging import PAGE_ROWS, Contents, page_of
from crosscurrent.dashboard.contents.stories import story_cards
from crosscurrent.dashboard.contents.topics import CHARTED_SOURCES, topic_rows
from crosscurrent.query import saved_watches, stories, timelines, topics, wording
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.changes import compare_periods
from crosscurrent.query.feedback import is_feedback
from crosscurrent.query.health import job_status
from crosscurrent.query.trends import Rise, list_bursts, with_baseline
from crosscurrent.query.watches import follow_watch

_THEMES = 40
_TOPICS_OF_A_THEME, _TOPICS_UNDER_STORIES = 5, 3
_RISES = 3
_TOP_STORIES = 10
_NEW_STORIES = 24
_WATCHES = 4  # each reads all the text


def overview(analysis: Analysis, by: str | None = None) -> Contents:
    """Gather the front page. With mentions, `by` is the attribute whose values are set side by side."""
    is_news, has_period = stories.leads_with_stories(analysis), analysis.focus.has_period
    themes, risen = [theme for theme in topics.list_themes(analysis) if theme.lasting], list_bursts(analysis)
    each = _TOPICS_UNDER_STORIES if is_news else max(_TOPICS_OF_A_THEME, PAGE_ROWS // max(len(themes), 1))
    shown = [(theme, theme.lasting[:each]) for theme in themes[:_THEMES]]
    order = stories.front_order(analysis)
    leading = stories.list_stories(analysis, order, limit=_TOP_STORIES) if is_news else []
    return (
        {
            "summary": topics.summarise(analysis),
            "job": job_status(analysis),
            "failing": [name for name, status in analysis.snapshot.manifest.progress.inputs.items() if status.error],
            "volume": timelines.timeline(analysis, most_sources=CHARTED_SOURCES, whole=analysis.main_cells),
            "is_news": is_news,
            "feedback": feedback.front(analysis, by) if is_feedback(analysis) and analysis.size else None,
            "story_count": stories.count_stories(analysis) if is_news else 0,
            "comparison": compare_periods(analysis) if analysis.axis.is_calendar and not is_news else None,
            "watches": [
                follow_watch(analysis, own) for own in saved_watches.list_watches(analysis.snapshot)[:_WATCHES]
            ],
            "themes": shown,
            "other_themes": themes[_THEMES:],
            "theme_activity": {
                theme.theme: timelines.activity(analysis, [topic.topic for topic in theme.topics]) for theme, _ in shown
            },
            "theme_wordings": wording.theme_wordings(analysis, [theme.theme for theme, _ in shown]),
            "rise_count": len(risen),
        }
        | story_cards(analysis, leading, order)
        | _rise_cards(analysis, [] if is_news else [rise for rise in risen if rise.recent or has_period][:_RISES])
        | topic_rows(analysis, [topic for _, own in shown for topic in own])
    )


def news(analysis: Analysis, page: int = 1, kind: str | None = None) -> Contents:
    """Gather what is new. `kind` is `stories` or `topics`: by default, whichever the run leads with."""
    has_stories = stories.has_stories(analysis)
    if has_stories and (kind == "stories" or (kind != "topics" and stories.leads_with_stories(analysis))):
        found = stories.list_stories(analysis, "new", limit=_NEW_STORIES + 1, offset=(page - 1) * _NEW_STORIES)
        about: Contents = {"kind": "stories", "has_more": len(found) > _NEW_STORIES} | story_cards(
            analysis, found[:_NEW_STORIES], "new"
        )
        days = groupby(about["stories"], key=lambda story: story.announced.date())
        about["days"] = [(day, list(own)) for day, own in days]
    else:
        risen = list_bursts(analysis)
        about = {"kind": "topics", "has_more": len(risen) > page * PAGE_ROWS}
        about |= _rise_cards(analysis, page_of(risen, page))
    return about | {"has_stories": has_stories}


def _rise_cards(analysis: Analysis, shown: Sequence[Rise]) -> Contents:
    history = with_baseline(analysis)
    cards = [(rise, timelines.activity(history, [rise.topic]), history.axis.periods) for rise in shown]
    return {"rises": shown, "history": history, "rise_cards": cards}
