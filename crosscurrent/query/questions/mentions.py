"""Questions about what passages say, in a run with mentions."""

from typing import Literal

import pandas as pd

from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.issues import Issue, find_issues
from crosscurrent.query.mentions import Quotation, latest_quotations
from crosscurrent.query.question import frame, question, records
from crosscurrent.query.ratings import ToneCheck, check_tone

Tone = Literal["negative", "neutral", "positive"]

_MOST_ISSUES = 100


def _issue_rows(analysis: Analysis, found: list[Issue]) -> pd.DataFrame:
    rows = (vars(issue) | {"topic_name": analysis.entry(issue.topic).name} for issue in found)
    return frame(rows, "name documents tone topic topic_name latest before trend")


@question(_issue_rows)
def issues(
    analysis: Analysis, topic: int | None = None, *, tone: Tone | None = None, limit: int | None = 20
) -> list[Issue]:
    """List what many passages say in nearly the same way, largest first, each named as one customer put it.

    Args:
        tone: `negative` gives the complaints, and `positive` the compliments.
    """
    if limit is not None and not 1 <= limit <= _MOST_ISSUES:
        raise UserError(f"the limit is from 1 to {_MOST_ISSUES} issues, not {limit}")
    return find_issues(analysis, topic, tone, limit or _MOST_ISSUES)


@question()
def passages(
    analysis: Analysis, topic: int | None = None, *, tone: Tone | None = None, limit: int | None = 50
) -> list[Quotation]:
    """List the latest passages, each with its tone and the text around it.

    Args:
        tone: Only the passages with this tone.
    """
    if limit is not None and limit < 1:
        raise UserError(f"the limit is at least 1, not {limit}")
    return latest_quotations(analysis, topic, tone, limit)


@question(lambda _, check: records(ToneCheck, [check]))
def tone_check(analysis: Analysis) -> ToneCheck:
    """Say how often the tone agrees with the rating, on the tenth of the documents that it never learns from."""
    return check_tone(analysis)
