"""A score, which is a number's mean over documents: how it went over time, and where it moved most."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis, NotFoundError
from crosscurrent.query.attributes import attribute_number, attribute_types
from crosscurrent.query.axis import Period
from crosscurrent.query.filters.conditions import words_condition
from crosscurrent.query.filters.sql import Condition
from crosscurrent.query.keeping import kept
from crosscurrent.query.mentions import chosen_mentions
from crosscurrent.query.question import question
from crosscurrent.query.ratings import mixes_scales, rating_of
from crosscurrent.store.folding import fold

TONE = "tone"
FEWEST_SCORED = 5  # documents in a period, for its mean to be shown
_FEWEST_OF_A_SHIFT = 30  # documents on each side
_SURE = 3.5  # standard errors. It is high, since every edge between two periods is tried.
_SHIFT_PERIODS = {"minute": 60, "hour": 24, "day": 7, "week": 4, "month": 3}  # on each side of an edge


@dataclass(frozen=True)
class ScoreTimeline:
    by: str
    documents: int  # that have a value
    mean: float | None
    periods: list[Period]
    counts: list[int]
    means: list[float | None]  # None with fewer than FEWEST_SCORED documents
    variance: float  # of one document's value


@dataclass(frozen=True)
class Shift:
    """Two stretches of periods, the one straight after the other."""

    before: list[Period]
    after: list[Period]


def score_name(analysis: Analysis, by: str | None = None) -> str:
    """Return an attribute's name as the run spells it. By default the rating's, or failing that TONE."""
    snapshot = analysis.snapshot
    kinds = attribute_types(snapshot) | ({TONE: "number"} if snapshot.has_mentions else {})
    numbers = ", ".join(name for name, kind in kinds.items() if kind == "number") or "none"
    if not by:
        if (rating := rating_of(snapshot)) and not mixes_scales(snapshot, rating):
            return rating
        if snapshot.has_mentions:
            return TONE
        lack = f"sources give {rating} on different scales" if rating else "run has no rating"
        raise UserError(f"the {lack}, so name a number to go by. Its numbers are: {numbers}")
    if not (found := [by] * (by in kinds) or [name for name in kinds if fold(name) == fold(by)]):
        raise NotFoundError(f"there is no attribute {by!r}. This run's numbers are: {numbers}")
    return found[0]


def scored(analysis: Analysis, by: str) -> Condition:
    """Return an SQL relation of the documents in focus that have a value, which is in the column `value`.

    A document's tone is the mean of its passages that have the filter's words, or of all if none has. So under the
    filter `lyft`, it is the tone of what is said about Lyft.
    """
    if by != TONE or not analysis.snapshot.has_mentions:
        values = f"SELECT source, sequence, {attribute_number(by)} AS value FROM {analysis.full_documents}"
        return Condition(f"(FROM {analysis.documents} JOIN ({values}) USING (source, sequence) WHERE isfinite(value))")
    words = words_condition(analysis.focus.where or "", "text")
    values = f"""SELECT number, coalesce(avg(tone) FILTER ({words.sql}), avg(tone)) AS value
        FROM (SELECT DISTINCT number, start, text, tone FROM {chosen_mentions(analysis, None, None)}) GROUP BY number"""
    return Condition(
        f"(FROM {analysis.documents} JOIN ({values}) USING (number) WHERE value IS NOT NULL)", words.parameters
    )


def _score_rows(analysis: Analysis, found: ScoreTimeline) -> pd.DataFrame:
    starts = [period.start for period in found.periods]
    return pd.DataFrame({"start": starts, "documents": found.counts, "mean": pd.Series(found.means, dtype=float)})


@question("scores", _score_rows)
def scores(analysis: Analysis, by: str | None = None) -> ScoreTimeline:
    """Give the mean rating in each period that has five rated documents or more.

    Args:
        by: Another number, or `tone`.
    """
    return score_timeline(analysis.with_all_periods(), score_name(analysis, by))


@kept
def score_timeline(analysis: Analysis, by: str) -> ScoreTimeline:
    relation, periods = scored(analysis, by), analysis.axis.periods
    query = f"""SELECT {analysis.axis.column} AS period, count(*) AS size, avg(value) AS mean, var_pop(value) AS spread
        FROM {relation.sql} GROUP BY ALL"""
    cells = analysis.snapshot.execute(query, dict(relation.parameters)).df()
    size = int(cells["size"].sum())
    mean = float(np.average(cells["mean"], weights=cells["size"])) if size else None
    variance = float(np.average(cells["spread"], weights=cells["size"])) if size else 0.0
    own = cells.dropna(subset="period").set_index("period").reindex(pd.RangeIndex(1, len(periods) + 1), fill_value=0)
    counts = own["size"].tolist()
    means = [value if count >= FEWEST_SCORED else None for count, value in zip(counts, own["mean"], strict=True)]
    return ScoreTimeline(by, size, mean, periods, counts, means, variance)


def sharpest_fall(timeline: ScoreTimeline, unit: str) -> Shift | None:
    """Return the two neighbouring stretches, such as weeks, between which the score most surely fell, if it did."""
    width = min(_SHIFT_PERIODS.get(unit, 1), len(timeline.periods) // 2)
    if not width or not timeline.variance:
        return None
    means = np.array(timeline.means, float)
    counts = np.where(np.isnan(means), 0, timeline.counts)
    sizes, sums = (np.convolve(values, np.ones(width), "valid") for values in (counts, counts * np.nan_to_num(means)))
    means, errors = sums / sizes.clip(1), timeline.variance / sizes.clip(1)
    falls = (means[:-width] - means[width:]) / np.sqrt(errors[:-width] + errors[width:])
    falls[np.minimum(sizes[:-width], sizes[width:]) < _FEWEST_OF_A_SHIFT] = 0
    if falls.max() < _SURE:
        return None
    edge = int(falls.argmax()) + width
    return Shift(timeline.periods[edge - width : edge], timeline.periods[edge : edge + width])
