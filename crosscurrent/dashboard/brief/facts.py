"""Everything that a brief's sentences are drawn from."""

from dataclasses import dataclass
from functools import cached_property

from crosscurrent.dashboard.brief.breakdown import Breakdown
from crosscurrent.dashboard.formatting import stretch
from crosscurrent.query import stories, topics
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.changes import Comparison, Stretch, TopicChange, compare_periods
from crosscurrent.query.filters.syntax import quoted

_NOTABLE_SHARE = 0.01  # a smaller subject is not worth a line, however surely it moved
_LISTED_STORIES = 7


@dataclass(frozen=True)
class Facts:
    analysis: Analysis
    breakdown: Breakdown | None

    @cached_property
    def topics(self) -> list[topics.Topic]:
        return topics.list_topics(self.analysis, one_offs=False) or topics.list_topics(self.analysis)

    @cached_property
    def is_news(self) -> bool:
        return stories.leads_with_stories(self.analysis)

    @cached_property
    def stories(self) -> list[stories.Story]:
        """Chosen by the period's documents, and ordered by the whole story's counts, which are the ones shown."""
        chosen = stories.list_stories(self.analysis, "largest", _LISTED_STORIES) if self.is_news else []
        return sorted(chosen, key=lambda story: (-story.sources, -story.documents))

    @cached_property
    def comparison(self) -> Comparison | None:
        """None without documents on both sides."""
        if not self.analysis.axis.is_calendar:
            return None
        found = compare_periods(self.analysis)
        return found if found.now.documents and found.before.documents else None

    @property
    def compares_whole_period(self) -> bool:
        """If the brief has no start, only its latest stretch is set against the one before."""
        return self.comparison is not None and self.analysis.focus.since is not None

    @cached_property
    def volume_before(self) -> dict[str, int]:
        """By source, in the earlier of the compared periods."""
        return dict(self.within(self.comparison.before).volume) if self.comparison else {}

    def within(self, period: Stretch) -> Analysis:
        return self.analysis.refocused(since=period.start, until=period.end)

    def changes_in(self, source: str) -> list[TopicChange]:
        if not self.comparison:
            return []
        where = self.analysis.focus.narrowed(f"source:{quoted(source)}")
        return movers(compare_periods(self.analysis.refocused(where=where)))


def movers(comparison: Comparison) -> list[TopicChange]:
    """The largest change of share first."""
    moved = (change for change in comparison.topics.values() if change.kind != "steady")
    moved = (change for change in moved if max(change.share, change.share_before) >= _NOTABLE_SHARE)
    return sorted(moved, key=lambda change: (-abs(change.share - change.share_before), change.topic))


def dates(period: Stretch) -> str:
    assert not isinstance(period.start, int) and not isinstance(period.end, int)
    return stretch(period.start, period.end)
