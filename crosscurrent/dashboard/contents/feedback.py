"""What the pages show of a run with mentions."""

from crosscurrent.dashboard.brief.feedback import feedback_lines
from crosscurrent.dashboard.brief.score import noun, tone_note
from crosscurrent.dashboard.contents.paging import Contents
from crosscurrent.dashboard.periods import written_period
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.breakdowns import split_by_tone
from crosscurrent.query.changes import comparable_periods
from crosscurrent.query.documents import Selection
from crosscurrent.query.feedback import Feedback
from crosscurrent.query.issues import find_issues
from crosscurrent.query.mentions import latest_quotations
from crosscurrent.query.splits import splitters

_ISSUES_OF_A_SUBJECT, _PASSAGES = 6, 5


def front(analysis: Analysis, by: str | None) -> Contents:
    found = Feedback(analysis, by)
    parts = ("score", "comparison", "move", "complaints", "compliments", "tones", "groups", "grouping")
    sides = (found.move.chosen, found.move.against) if found.move else ()
    bounds = [bound for side in sides for bound in written_period(side.since, side.until)]
    return {part: getattr(found, part) for part in parts} | {
        "compared": dict(zip(("since", "until", "against_since", "against_until"), bounds, strict=False)),
        "noun": noun(found.score.by),
        "lines": list(feedback_lines(found)),
        "tone_note": tone_note(found.tone_check),
        "splitters": [name for name in splitters(analysis) if name != "tone"],
    }


def subject(analysis: Analysis, topic: int) -> Contents:
    return {
        "comparison": comparable_periods(analysis),
        "tones": split_by_tone(analysis, Selection(topic)),
        "complaints": find_issues(analysis, topic, tone="negative", limit=_ISSUES_OF_A_SUBJECT),
        "compliments": find_issues(analysis, topic, tone="positive", limit=_ISSUES_OF_A_SUBJECT),
        "passages": latest_quotations(analysis, topic, limit=_PASSAGES),
    }
