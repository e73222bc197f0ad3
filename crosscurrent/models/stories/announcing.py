"""When a story is called new."""

from math import sqrt

import numpy as np

from crosscurrent.models.stories.window import NONE

REPORTS, DOUBTFUL_REPORTS = 4, 6  # that are not copies; the second if it may be part of another story...
DOUBT_ODDS = -1.0  # ...by these log odds
SOURCES = 5
TIMELESS_LAG = 0.37  # of the window, between a document and its close match. Chance would give a half
ENOUGH_LAGS, MANY_SOURCES = 150, 10  # from which a stream of few sources is judged not to be news


def timeliness(habits: np.ndarray) -> float:
    """Return by how many standard errors like documents come closer together than in a stream of reviews."""
    return (TIMELESS_LAG - float(habits["lag"][0])) * sqrt(12 * habits["lags"][0])


def qualifying_time(documents: np.ndarray, rival_odds: float, habits: np.ndarray) -> float | None:
    """Return the time of the report that makes a story of these documents worth announcing, if one does.

    They are in order of time. Reports of one source alone must come from a stream that is plainly news, and that
    is mostly theirs: among many sources, they are a column or a newsletter.
    """
    news = timeliness(habits)
    if news < 0 and habits["lags"][0] >= ENOUGH_LAGS and np.count_nonzero(habits["sources"]) < MANY_SOURCES:
        return None
    firsts = np.sort(np.unique(documents["source"], return_index=True)[1])
    candidates = firsts[SOURCES - 1 : SOURCES].tolist()
    originals = np.flatnonzero(documents["copy_of"] == NONE)
    needed = DOUBTFUL_REPORTS if rival_odds > DOUBT_ODDS else REPORTS
    if len(originals) >= needed:
        share = habits["sources"][0, documents["source"][0] % 256] / habits["counted"][0]
        if news > 1 and share > 0.5:
            candidates.append(originals[needed - 1])
        elif len(firsts) > 1:
            candidates.append(max(originals[needed - 1], firsts[1]))
    return float(documents["time"][min(candidates)]) if candidates else None
