"""Everything that a brief's sentences are drawn from."""

from dataclasses import dataclass
from functools import cached_property

from crosscurrent.dashboard.brief.breakdown import Breakdown
from crosscurrent.dashboard.formatting import stretch
from crosscurrent.query import stories, topics
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.axis import number_of
from crosscurrent.query.changes import Comparison, Stretch, TopicChange, comparable_periods, compare_periods
from crosscurrent.query.filters.syntax import quoted

FEWEST_DOCUMENTS = 30  # for shares to mean something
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
        """The most widely covered among the documents chosen."""
        return stories.list_stories(self.analysis, limit=_LISTED_STORIES) if self.is_news else []

    @property
    def comparison(self) -> Comparison | None:
        return comparable_periods(self.analysis)

    @cached_property
    def fair_comparison(self) -> Comparison | None:
        """The same without the sources whose data begins or stops. None if too few documents are left."""
        if (whole := self.comparison) is None:
            return None
        fair = whole
        if whole.gaps:
            others = " AND ".join(f"NOT source:{quoted(source)}" for source in whole.uneven_sources)
            fair = compare_periods(self.analysis.refocused(where=self.analysis.focus.narrowed(others)))
        return fair if is_fair(fair) else None

    @property
    def compares_whole_period(self) -> bool:
        """Whether the comparison is of the brief's own period. One with no start compares only its latest stretch."""
        return self.comparison is not None and self.analysis.focus.since is not None

    @property
    def shares_before(self) -> dict[int, float] | None:
        """Each topic's share of the period before, if that can stand beside its share of this one."""
        if self.comparison and self.compares_whole_period and is_fair(self.comparison):
            return {change.topic: change.share_before for change in self.comparison.topics}
        return None

    @cached_property
    def volume_before(self) -> dict[str, int]:
        """Each source's documents in the earlier of the compared periods."""
        if not self.comparison:
            return {}
        return dict(
            self.analysis.refocused(since=self.comparison.before.start, until=self.comparison.before.end).volume
        )

    def changes_in(self, source: str) -> list[TopicChange]:
        """Return what moved in one source, if the brief's own period is the one compared."""
        if not self.compares_whole_period:
            return []
        own = compare_periods(self.analysis.refocused(where=self.analysis.focus.narrowed(f"source:{quoted(source)}")))
        return movers(own) if is_fair(own) else []


def is_fair(comparison: Comparison) -> bool:
    """Return whether both periods have enough documents for shares, from sources that were read throughout."""
    return not comparison.gaps and min(comparison.now.documents, comparison.before.documents) >= FEWEST_DOCUMENTS


def movers(comparison: Comparison) -> list[TopicChange]:
    """Return the topics whose share clearly changed, the largest change first."""
    return [change for change in comparison.moved if max(change.share, change.share_before) >= _NOTABLE_SHARE]


def dates(period: Stretch) -> str:
    assert not isinstance(period.start, int) and not isinstance(period.end, int)
    return stretch(period.start, period.end)


def chart_frame(analysis: Analysis) -> tuple[Analysis, int, list[str]]:
    """Return what a chart draws, how many of its periods precede the brief's own, and its first notes.

    A chosen period is drawn after the one before it.
    """
    earlier = 0
    if analysis.focus.since is not None and (comparison := comparable_periods(analysis)):
        analysis = analysis.refocused(since=comparison.before.start)
        earlier = sum(number_of(period.end) <= number_of(comparison.now.start) for period in analysis.axis.periods)
    notes = ["The period before is left of the line."] * bool(earlier)
    notes += [f"The last {analysis.axis.unit} is unfinished."] * analysis.axis.periods[-1].unfinished
    return analysis, earlier, notes
