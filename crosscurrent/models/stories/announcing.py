"""Decides when a story is called new."""

from math import sqrt
from typing import Any

import numpy as np

from crosscurrent.models.jit import kernel, kernel_part
from crosscurrent.models.stories.window import NONE, Window

REPORTS, DOUBTFUL_REPORTS = 4, 6  # that are not copies; the second if it may be part of another story...
DOUBT_ODDS = -1.0  # ...by these log odds
SOURCES = 5
TIMELESS_LAG = 0.37  # of the window, between a document and its close match. Chance would give a half
ENOUGH_LAGS, MANY_SOURCES = 150, 10  # from which a stream of few sources can be judged not to be news


@kernel_part
def _qualifying_place(window: Window, rows: np.ndarray, is_plainly_news: bool, sources: np.ndarray) -> int:
    """Return the place of the report that makes a story worth announcing, or NONE.

    One source's reports are enough only in a stream that is plainly news and mostly theirs. Among many sources,
    they are a column or a newsletter.
    """
    habits, root = window.habits[0], window.documents[window.documents[rows[0]].root]
    is_enough = is_plainly_news and 2 * habits.sources[root.source % np.uint64(256)] > habits.sourced
    wanted, count = DOUBTFUL_REPORTS if root.rival_odds > DOUBT_ODDS else REPORTS, 0
    for place in range(len(rows)):
        document, is_new = window.documents[rows[place]], True
        for i in range(count):
            is_new &= sources[i] != document.source
        sources[count] = document.source
        count, wanted = count + is_new, wanted - (document.copy_of == NONE)
        if count == SOURCES or (wanted <= 0 and (count > 1 or is_enough)):
            return place
    return NONE


@kernel_part
def _timeliness(habits: Any) -> float:
    """Return by how many standard errors like documents come closer together than in a stream of reviews."""
    return float((TIMELESS_LAG - habits.lag) * sqrt(12 * habits.lags))


@kernel
def qualifying_rows(window: Window, rows: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Return the row of the report that makes each story worth announcing, or NONE.

    A story has `rows[start:end]`, in order of time, for each of `spans`. In reviews and complaints none qualifies.
    """
    habits, found, sources = window.habits[0], np.empty(len(spans), np.int64), np.empty(SOURCES, np.uint64)
    timeliness, heard = _timeliness(habits), 0
    for documents in habits.sources:
        heard += documents > 0
    is_timeless = timeliness < 0 and habits.lags >= ENOUGH_LAGS and heard < MANY_SOURCES
    for story in range(len(spans)):
        own = rows[spans[story, 0] : spans[story, 1]]
        place = NONE if is_timeless else _qualifying_place(window, own, timeliness > 1, sources)
        found[story] = NONE if place == NONE else own[place]
    return found
