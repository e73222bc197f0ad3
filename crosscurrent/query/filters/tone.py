"""Conditions on the tone of mentions."""

import re

from crosscurrent.errors import UserError
from crosscurrent.query.filters.sql import Condition
from crosscurrent.query.filters.syntax import Comparison
from crosscurrent.store.folding import fold
from crosscurrent.store.mention_views import NEUTRAL

TONES = {"negative": f"tone <= -{NEUTRAL}", "neutral": f"abs(tone) < {NEUTRAL}", "positive": f"tone >= {NEUTRAL}"}
TONE_LABEL = "CASE " + " ".join(f"WHEN {test} THEN '{label}'" for label, test in TONES.items()) + " END"

_NUMBER = re.compile(r"[+-]?(?:[01]?\.\d+|[01])")


def tone_condition(comparison: Comparison) -> Condition:
    """Return the condition on one row of `mentions`. It has no parameters."""
    sign, value = comparison.sign, fold(comparison.value or "")
    if sign == "=" and (not value or value in TONES):
        return Condition(TONES.get(value, "tone IS NOT NULL"))
    if not _NUMBER.fullmatch(value):
        raise UserError(f"tone is {', '.join(TONES)} or a number from -1 to 1, as in tone:<-0.5, and not {value!r}")
    return Condition(f"tone {sign} {float(value)}")


def having_mention(condition: Condition) -> Condition:
    """Return the condition on a document that one of its mentions meets this one."""
    return Condition(f"number IN (SELECT number FROM mentions WHERE {condition.sql})", condition.parameters)
