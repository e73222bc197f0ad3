"""The bursts that fall within an analysis's period."""

from crosscurrent.query import trends
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.arrivals import Question
from crosscurrent.query.axis import Period, number_of
from crosscurrent.query.trends import Rise


def with_baseline(analysis: Analysis) -> Analysis:
    """Return the analysis without its period's start, since a burst is judged against what came before it."""
    return analysis.refocused(since=None)


def overlaps_period(analysis: Analysis, first: Period, last: Period) -> bool:
    """Return whether the periods from `first` to `last` overlap the one in focus."""
    since, until = analysis.axis.read(analysis.focus.since), analysis.axis.read(analysis.focus.until, is_end=True)
    return (since is None or number_of(last.end) > number_of(since)) and (
        until is None or number_of(first.start) < number_of(until)
    )


def rises_in(analysis: Analysis, topic: int | None = None) -> list[Rise]:
    """Return the bursts of one topic, or of all visible ones."""
    found = trends.rises(with_baseline(analysis), topic)
    return [rise for rise in found if overlaps_period(analysis, rise.start, rise.last)]


def risen_topics(analysis: Analysis) -> dict[int, str]:
    """Return whether each topic that rose within the period, or else lately, is new or bursting."""
    if not analysis.focus.has_period:
        return trends.risen_lately(analysis)
    return {rise.topic: rise.kind for rise in rises_in(analysis)}


def question_of(rise: Rise) -> Question:
    """Return what to ask `arrivals.first_documents` about a burst."""
    return rise.topic, (None if rise.kind == "new" else rise.start.start, rise.last.end)
