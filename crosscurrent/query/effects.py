"""Splits the difference in a score between two sets of documents among their topics.

Each document's distance from the point midway between the two means is shared among its topics. A topic's effect is
what it holds for the average document of one side, less the same of the other. So the effects add up to the difference.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosscurrent.errors import UserError
from crosscurrent.models.contract import NO_TOPIC
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.axis import Bound, Position, source_index
from crosscurrent.query.changes import compared_periods
from crosscurrent.query.means import FEWEST_NUMBERS, Estimate, estimate
from crosscurrent.query.question import question, records
from crosscurrent.query.ratings import rating_of
from crosscurrent.query.scores import TONE, score_name, scored
from crosscurrent.store.mention_views import NEUTRAL

NO_SUBJECT = "No subject"


class NothingToCompareError(UserError):
    """Raised when one side has no document with a value."""


@dataclass(frozen=True)
class Side:
    where: str | None
    since: Position | None
    until: Position | None  # left out
    documents: int  # that have a value
    mean: float


@dataclass(frozen=True)
class Effect:
    topic: int | None  # None for documents with no topic, or only hidden ones
    name: str
    effect: float
    low: float | None  # of its 95% confidence interval; None if a side has too few documents
    high: float | None
    from_share: float  # the part of the effect that is due to how often the topic comes up...
    from_rating: float  # ...and to how it is rated
    documents: int
    documents_against: int
    share: float
    share_against: float
    mean: float | None  # of the documents that have it
    mean_against: float | None

    @property
    def is_sure(self) -> bool:
        return self.low is not None and self.high is not None and self.low * self.high > 0


@dataclass(frozen=True)
class Difference:
    by: str
    chosen: Side
    against: Side
    difference: float
    interval: Estimate | None
    topics: list[Effect]  # first those that add most to the difference, and last the one with no topic

    @property
    def is_sure(self) -> bool:
        return self.interval is not None and self.interval.low * self.interval.high > 0


def _effect_rows(analysis: Analysis, found: Difference) -> pd.DataFrame:
    table = records(Effect, found.topics)
    table.attrs = {"by": found.by, "chosen": vars(found.chosen), "against": vars(found.against)}
    table.attrs |= {"difference": found.difference, "interval": found.interval and vars(found.interval)}
    return table


@question("compare", _effect_rows)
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


def period_and_the_one_before(analysis: Analysis) -> tuple[Analysis, Analysis]:
    earlier, since, until = compared_periods(analysis)
    return analysis.refocused(since=since, until=until), analysis.refocused(since=earlier, until=since)


def explain_difference(chosen: Analysis, against: Analysis, by: str) -> Difference:
    """Return the mean of `by` among the chosen documents less that among the others, and each topic's part in it."""
    tables = [_topics_of_documents(analysis, by) for analysis in (chosen, against)]
    sides = [_side(analysis, table, by) for analysis, table in zip((chosen, against), tables, strict=True)]
    is_opinion, middle = by in (TONE, rating_of(chosen.snapshot)), (sides[0].mean + sides[1].mean) / 2
    one, other = (_with_parts(table, middle, is_opinion) for table in tables)
    difference, fewest = sides[0].mean - sides[1].mean, min(side.documents for side in sides)

    def interval(value: float, variance: float) -> Estimate | None:
        return estimate(value, max(variance, 0), fewest) if fewest >= FEWEST_NUMBERS else None

    topics = pd.Index(sorted({NO_TOPIC, *one["topic"], *other["topic"]}))
    now, before = (_by_topic(table, side.documents, topics) for table, side in zip((one, other), sides, strict=True))
    # A topic that one side lacks is taken to be rated alike on both, so that all its effect is from its share.
    typical = pd.concat([own["part"] / own["share"] for own in (now, before)], axis=1).mean(axis=1).fillna(0)
    from_share, variances, effects = (now["share"] - before["share"]) * typical, _variances(one, other), []
    for topic, own, old in zip(topics.tolist(), now.itertuples(), before.itertuples(), strict=True):
        effect, shared = float(own.part - old.part), float(from_share[topic])
        ends = interval(effect, variances.get(topic, 0))
        effects.append(
            Effect(
                None if topic == NO_TOPIC else topic,
                NO_SUBJECT if topic == NO_TOPIC else chosen.entry(topic).name,
                effect,
                ends.low if ends else None,
                ends.high if ends else None,
                shared,
                effect - shared,
                own.documents,
                old.documents,
                own.share,
                old.share,
                own.value if own.documents else None,
                old.value if old.documents else None,
            )
        )
    effects.sort(key=lambda each: (each.topic is None, each.effect if difference <= 0 else -each.effect))
    whole = (own.drop_duplicates("document").assign(topic=0, part=own["value"] - middle) for own in (one, other))
    return Difference(by, sides[0], sides[1], difference, interval(difference, _variances(*whole)[0]), effects)


def _topics_of_documents(analysis: Analysis, by: str) -> pd.DataFrame:
    """Return a row for each document that has a value and each of its visible topics, or one with NO_TOPIC."""
    relation = scored(analysis, by)
    query = f"""
        SELECT sequence * {len(analysis.sources)} + {source_index(analysis.sources)} AS document, value,
               coalesce(map.topic, {NO_TOPIC}) AS topic, {"tone" if analysis.snapshot.has_mentions else 0} AS tone
        FROM {analysis.by_topic(relation.sql)} AS own LEFT JOIN (
            FROM stored.topic_map WHERE topic NOT IN (SELECT topic FROM stored.catalogue WHERE hidden)
        ) AS map ON map.stored_topic = own.topic
        QUALIFY map.topic IS NOT NULL
            OR row_number() OVER (PARTITION BY source, sequence ORDER BY map.topic NULLS LAST) = 1
        ORDER BY ALL"""
    return analysis.snapshot.execute(query, dict(relation.parameters)).df()


def _side(analysis: Analysis, table: pd.DataFrame, by: str) -> Side:
    focus, values = analysis.focus, table.drop_duplicates("document")["value"]
    if values.empty:
        words = (("that matches", focus.where), ("from", focus.since), ("until", focus.until))
        which = "".join(f" {word} {given}" for word, given in words if given is not None)
        raise NothingToCompareError(f"there is nothing to compare: no document{which} has a number for {by}")
    since, until = analysis.axis.read(focus.since), analysis.axis.read(focus.until, is_end=True)
    return Side(focus.where, since, until, len(values), float(values.mean()))


def _with_parts(table: pd.DataFrame, middle: float, is_opinion: bool) -> pd.DataFrame:
    """Add each topic's `part` of its document's distance from the middle.

    A low rating is laid on the topics that the document complains of, and a high one on those that it praises. Where
    there are none, its topics share alike.
    """
    distance = table["value"] - middle
    agrees = (table["tone"].astype(float) * np.sign(distance) >= NEUTRAL) & is_opinion
    counts = agrees | ~agrees.groupby(table["document"]).transform("any")
    return table.assign(part=distance * counts / counts.groupby(table["document"]).transform("sum"))


def _by_topic(table: pd.DataFrame, size: int, topics: pd.Index) -> pd.DataFrame:
    own = table.groupby("topic").agg(documents=("part", "size"), part=("part", "sum"), value=("value", "mean"))
    own = own.reindex(topics, fill_value=0)
    return own.assign(part=own["part"] / size, share=own["documents"] / size)


def _variances(one: pd.DataFrame, other: pd.DataFrame) -> pd.Series:
    """Return the variance of each topic's effect. Documents are independent, but may be on both sides."""

    def sums(table: pd.DataFrame, values: pd.Series) -> pd.Series:
        return values.groupby(table["topic"]).sum().reindex(topics, fill_value=0.0)

    def covariance(left: pd.DataFrame, right: pd.DataFrame) -> pd.Series:
        """Return the covariance of the two sides' mean parts. A document with no row for a topic has the part 0."""
        sizes = [own["document"].nunique() for own in (left, right)]
        means = [sums(own, own["part"]) / size for own, size in zip((left, right), sizes, strict=True)]
        left, right = left[left["document"].isin(right["document"])], right[right["document"].isin(left["document"])]
        both = left.merge(right, on=["document", "topic"])
        products = sums(both, both["part_x"] * both["part_y"]) + left["document"].nunique() * means[0] * means[1]
        products -= means[0] * sums(right, right["part"]) + means[1] * sums(left, left["part"])
        return products / (sizes[0] * sizes[1])

    topics = sorted({*one["topic"], *other["topic"]})
    return covariance(one, one) + covariance(other, other) - 2 * covariance(one, other)
