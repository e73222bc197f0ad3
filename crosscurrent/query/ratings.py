"""A run's rating, and how well the tone of its mentions agrees with it."""

from dataclasses import dataclass

import numpy as np

from crosscurrent.ingest.ratings import HELD_OUT, rating_name
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.attributes import attribute_number, attribute_types
from crosscurrent.query.keeping import kept
from crosscurrent.query.mentions import chosen_mentions
from crosscurrent.query.question import question, records
from crosscurrent.store.snapshot import Snapshot

_FEWEST = 10  # of high ratings, and of low ones
_FEWEST_OF_A_SCALE = 20  # ratings, before a source's highest is taken to show its scale


@dataclass(frozen=True)
class ToneCheck:
    """How tone did on documents that it did not learn from, rated in the top or bottom 40% of their scale."""

    rating: str | None
    high: int
    high_found: int  # those whose passages are positive on the whole
    low: int
    low_found: int
    balanced_accuracy: float | None  # the mean of the two shares; None with too few documents


def rating_of(snapshot: Snapshot) -> str | None:
    """Return the name of the attribute that holds the rating, if there is one."""
    numbers = [name for name, kind in attribute_types(snapshot).items() if kind == "number"]
    given = snapshot.manifest.settings.get("rating")
    return given if given in numbers else rating_name(numbers)


@kept
def mixes_scales(snapshot: Snapshot, rating: str) -> bool:
    """Return whether some sources rate out of five and others out of more, so that a mean over both says nothing."""
    query = f"""SELECT bool_or(highest <= 5 AND ratings >= {_FEWEST_OF_A_SCALE}) AND bool_or(highest > 5)
        FROM (SELECT max(rating) AS highest, count(rating) AS ratings
              FROM (SELECT source, {attribute_number(rating)} AS rating FROM stored.all_documents) GROUP BY source)"""
    return len(snapshot.manifest.progress.documents) > 1 and bool(snapshot.execute(query).fetchall()[0][0])


@question("tone_check", lambda _, check: records(ToneCheck, [check]))
def check_tone(analysis: Analysis) -> ToneCheck:
    """Say how often the tone agrees with the rating, on the tenth of the documents that it never learns from."""
    from crosscurrent.models.mentions.tone import scaled  # slow to load

    mentions = chosen_mentions(analysis, None, None)
    if (name := rating_of(analysis.snapshot)) is None:
        return ToneCheck(None, 0, 0, 0, 0, None)
    rows = analysis.snapshot.execute(
        f"""SELECT source, rating, tone
        FROM (SELECT source, number, {attribute_number(name)} AS rating FROM stored.all_documents)
        JOIN (SELECT number, coalesce(sum(tone), 0) AS tone
              FROM (SELECT DISTINCT number, start, tone FROM {mentions} WHERE number % {HELD_OUT} = 0) GROUP BY number)
        USING (number) WHERE rating IS NOT NULL"""
    ).df()
    ratings = rows.groupby("source")["rating"].transform(lambda own: scaled(own.to_numpy()))
    high, low = rows["tone"][ratings > 0.6] > 0, rows["tone"][ratings < 0.4] < 0
    accuracy = round(float(np.mean([high.mean(), low.mean()])), 3) if min(len(high), len(low)) >= _FEWEST else None
    return ToneCheck(name, len(high), int(high.sum()), len(low), int(low.sum()), accuracy)
