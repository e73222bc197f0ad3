"""Lists of stories, and a story's own page."""

from collections.abc import Sequence

from crosscurrent.dashboard.charts import COLOURS
from crosscurrent.dashboard.contents.paging import PAGE_ROWS, Contents
from crosscurrent.query import documents, splits, spread, stories, timelines, turns
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.documents import Selection
from crosscurrent.query.stories import Order, Story, StoryChoice
from crosscurrent.query.versions import compare_versions

_ARRIVALS = 25
_RELATED = 8
_DOCUMENTS = 6


def story_cards(analysis: Analysis, shown: Sequence[Story], order: str) -> Contents:
    began = stories.front_start(analysis) if shown and order != "new" else None
    return {
        "stories": shown,
        "order": order,
        "spreads": spread.follow_stories(analysis, shown),
        "began": began,
        "new_turns": turns.list_turns(analysis, [story.story for story in shown], began) if began else {},
    }


def story_list(analysis: Analysis, chosen: StoryChoice, page: int = 1, order: Order = "largest") -> Contents:
    count, offset = stories.count_stories(analysis, order == "new", chosen), (page - 1) * PAGE_ROWS
    return {
        "stories": stories.list_stories(analysis, order, chosen=chosen, limit=PAGE_ROWS, offset=offset),
        "count": count,
        "unlisted": stories.count_stories(analysis, False, chosen) - count,
        "order": order,
        "selection": vars(chosen),
        "has_more": count > page * PAGE_ROWS,
    }


def story(analysis: Analysis, story: int, page: int = 1, left: str | None = None, right: str | None = None) -> Contents:
    """Gather a story up to the end of the period, whatever the filter. `left` and `right` are sources to compare."""
    whole = analysis.so_far
    found = stories.describe_story(whole, story)
    followed, related = spread.follow_stories(whole, [found]), stories.related_stories(whole, found, _RELATED)
    charted = timelines.around_peak(stories.around_story(whole, found))
    near = [*related, *stories.list_stories(whole, "new", chosen=StoryChoice(topic=found.topic), limit=PAGE_ROWS)]
    names = [arrival.source for arrival in followed[found.story].arrivals] + followed[found.story].left_out
    return {
        "story": found,
        "turns": list(zip(turns.story_turns(whole, story), turns.turn_reports(whole, found.story), strict=True)),
        "originals": turns.originals(whole, found.story),
        "source_names": names,
        "versions": compare_versions(whole, found.story, left or names[0], right or names[1]) if names[1:] else [],
        "spread": followed[found.story],
        "charted": charted,
        "timeline": timelines.timeline(charted, most_sources=COLOURS),
        "reports": spread.first_reports(whole, found, _ARRIVALS, (page - 1) * _ARRIVALS),
        "first_place": (page - 1) * _ARRIVALS + 1,
        "has_more": len(followed[found.story].arrivals) > page * _ARRIVALS,
        "earlier": [other for other in related if other.first_time < found.first_time],
        "later": [other for other in related if other.first_time >= found.first_time],
        "suggested_stories": [(other.story, other.headline) for other in near if other.story != found.story],
        "documents": documents.latest_documents(whole, Selection(story=found.story), _DOCUMENTS, fold_copies=True),
        "splitters": splits.splitters(whole),
    }
