"""Questions about a score, such as the mean rating: how it went, and why it differs."""

import pandas as pd

from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis, Bound
from crosscurrent.query.effects import Difference, Effect, explain_difference, period_and_the_one_before
from crosscurrent.query.question import question, records
from crosscurrent.query.scores import ScoreTimeline, score_name, score_timeline


def _effect_rows(analysis: Analysis, found: Difference) -> pd.DataFrame:
    table = records(Effect, found.topics)
    table.attrs = {"by": found.by, "chosen": vars(found.chosen), "against": vars(found.against)}
    table.attrs |= {"difference": found.difference, "interval": found.interval and vars(found.interval)}
    return table


@question(_effect_rows)
def compare(
    analysis: Analysis,
    against: str | None = None,
    *,
    by: str | None = None,
    against_since: Bound = None,
    against_until: Bound = None,
) -> Difference:
    """Split the difference in a rating between two filters, or two periods, among the topics.

    A topic's `effect` is its part of the difference, with a 95% interval from `low` to `high`. It is the sum of
    `from_share` (how often the topic comes up) and `from_rating` (how it is rated). The effects add up to the
    difference. With nothing to compare against, the period is set against the one before it.

    Args:
        against: The other side's filter. By default the same one.
        by: The number to compare, or `tone`. By default the rating.
        against_since: The start of the other side's period, if that differs.
        against_until: Its end.
    """
    other = analysis.refocused(where=against.strip(), strict=True) if against else analysis
    if against_since is not None or against_until is not None:
        other = other.refocused(since=against_since, until=against_until)
    elif not against:
        if not analysis.axis.is_calendar and analysis.focus.since is None:
            raise UserError("these documents have no times, so give a filter to compare them against")
        analysis, other = period_and_the_one_before(analysis)
    return explain_difference(analysis, other, score_name(analysis, by))


def _score_rows(analysis: Analysis, found: ScoreTimeline) -> pd.DataFrame:
    starts = [period.start for period in found.periods]
    return pd.DataFrame({"start": starts, "documents": found.counts, "mean": pd.Series(found.means, dtype=float)})


@question(_score_rows)
def scores(analysis: Analysis, by: str | None = None) -> ScoreTimeline:
    """Give the mean rating in each period that has five rated documents or more.

    Args:
        by: Another number, or `tone`.
    """
    return score_timeline(analysis.with_all_periods(), score_name(analysis, by))
