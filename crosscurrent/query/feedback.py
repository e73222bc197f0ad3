"""What a run of reviews or tickets comes to. The front page and the brief are both drawn from it."""

from dataclasses import dataclass
from functools import cached_property

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.axis import Period, Position, number_of
from crosscurrent.query.breakdowns import split_by_tone
from crosscurrent.query.changes import Comparison, comparable_periods
from crosscurrent.query.effects import Difference, NothingToCompareError, explain_difference, period_and_the_one_before
from crosscurrent.query.issues import Issue, find_issues
from crosscurrent.query.mentions import Quotation
from crosscurrent.query.ratings import ToneCheck, check_tone
from crosscurrent.query.saved_watches import list_watches
from crosscurrent.query.scores import TONE, ScoreTimeline, score_name, score_timeline, sharpest_fall
from crosscurrent.query.splits import MISSING, OTHER, Split, TopicSplit, split_by
from crosscurrent.query.stories import leads_with_stories

_ISSUES, _GROUPS = 10, 4
_FEWEST_SCORED = 30  # documents on each side of a comparison
_QUOTED_BYTES, _QUOTED_TONE = 30, 0.5  # the least, for a passage to say much


@dataclass(frozen=True)
class Group:
    """The documents of one source, watch or value of an attribute."""

    name: str
    where: str
    documents: int
    score: float | None
    subjects: dict[int, TopicSplit]  # by tone


@dataclass(frozen=True)
class Feedback:
    analysis: Analysis
    by: str | None = None  # the attribute whose values are set side by side

    @cached_property
    def score(self) -> ScoreTimeline:
        """The rating over time, or the tone where these documents have no rating."""
        found = score_timeline(self.analysis, score_name(self.analysis))
        return (
            found if found.documents or not self.analysis.snapshot.has_mentions else score_timeline(self.analysis, TONE)
        )

    @property
    def comparison(self) -> Comparison | None:
        return comparable_periods(self.analysis)

    @cached_property
    def latest(self) -> Difference | None:
        """The score in that period against the one before."""
        return self._explained(*period_and_the_one_before(self.analysis)) if self.comparison else None

    @cached_property
    def fall(self) -> Difference | None:
        """The sharpest fall among the charted periods, unless `latest` is that fall."""
        axis, latest = self.analysis.axis, self.latest
        if not axis.is_calendar or not (shift := sharpest_fall(self.score, axis.unit)):
            return None
        if latest and latest.is_sure and latest.difference < 0 and self.analysis.focus.since is None:
            assert latest.against.since is not None
            if number_of(shift.before[0].start) >= number_of(latest.against.since):
                return None
        found = self._explained(self._within(shift.after), self._within(shift.before))
        return found if found and found.is_sure and found.difference < 0 else None

    @property
    def move(self) -> Difference | None:
        """The change most worth explaining: a chosen period's own, or else a fall before a rise."""
        latest = self.latest if self.latest and self.latest.is_sure else None
        if latest and (latest.difference < 0 or self.analysis.focus.since is not None):
            return latest
        return self.fall or latest

    @cached_property
    def complaints(self) -> list[Issue]:
        return find_issues(self.analysis, tone="negative", limit=_ISSUES)

    @cached_property
    def compliments(self) -> list[Issue]:
        return find_issues(self.analysis, tone="positive", limit=_ISSUES)

    @cached_property
    def tones(self) -> Split:
        return split_by_tone(self.analysis)

    @cached_property
    def tone_check(self) -> ToneCheck:
        """The check of tone on all written by the period's end, since a filter may leave too few documents."""
        return check_tone(self.analysis.so_far)

    @cached_property
    def grouping(self) -> tuple[str, dict[str, str]]:
        """The name of the groups, which is `by`, or else source, or else watch, and each group's filter."""
        analysis = self.analysis
        if (not self.by or self.by == TONE) and len(analysis.volume) < 2:
            return "watch", {watch.name: watch.where for watch in list_watches(analysis.snapshot)}
        split = split_by(analysis, self.by if self.by and self.by != TONE else "source")
        return split.attribute, {value: split.filters[value] for value in split.values if value not in (OTHER, MISSING)}

    @cached_property
    def groups(self) -> list[Group]:
        """The largest groups, in their own order. There are none unless two have documents."""
        focus = self.analysis.focus
        parts = {
            name: self.analysis.refocused(where=focus.narrowed(where), strict=False)
            for name, where in self.grouping[1].items()
        }
        largest = sorted((name for name in parts if parts[name].size), key=lambda name: -parts[name].size)[:_GROUPS]
        return [
            Group(
                name,
                own.focus.where or "",
                own.size,
                score_timeline(own, self.score.by).mean,
                {each.topic: each for each in split_by_tone(own).topics},
            )
            for name, own in parts.items()
            if name in largest and len(largest) > 1
        ]

    def _within(self, periods: list[Period]) -> Analysis:
        """Return the analysis of some charted periods, of which the outer ones may reach beyond the focus."""
        axis, focus = self.analysis.axis, self.analysis.focus
        starts: list[Position | None] = [periods[0].start, axis.read(focus.since)]
        ends: list[Position | None] = [periods[-1].end, axis.read(focus.until, is_end=True)]
        since, until = max(filter(None, starts), key=number_of), min(filter(None, ends), key=number_of)
        return self.analysis.refocused(since=since, until=until)

    def _explained(self, after: Analysis, before: Analysis) -> Difference | None:
        try:
            found = explain_difference(after, before, self.score.by)
        except NothingToCompareError:
            return None
        return found if min(found.chosen.documents, found.against.documents) >= _FEWEST_SCORED else None


def is_feedback(analysis: Analysis) -> bool:
    """Return whether the front page and the brief are about what customers say."""
    return analysis.snapshot.has_mentions and not leads_with_stories(analysis)


def illustration(issue: Issue) -> Quotation:
    """Return the quotation to print under an issue's name: another customer's, and one that says much."""
    others = issue.quotations[1:] or issue.quotations
    telling = (own for own in others if len(own.text.encode()) >= _QUOTED_BYTES and abs(own.tone or 0) >= _QUOTED_TONE)
    return next(telling, others[0])
