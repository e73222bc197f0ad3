"""Issues: what many passages say in nearly the same way, each named as one customer put it."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from crosscurrent.errors import UserError
from crosscurrent.ingest.language.scripts import HAN
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.changes import Comparison, compare_periods, kind_of_change
from crosscurrent.query.keeping import kept
from crosscurrent.query.mentions import Quotation, Tone, chosen_mentions, quotations
from crosscurrent.query.question import frame, question
from crosscurrent.store.texts import tokenizer_of

_READ_PASSAGES = 30_000  # from more than these, documents are drawn at random and the counts are scaled up
_NAME_CANDIDATES = 0.5  # the most typical share of an issue's passages
_MOST_ISSUES, _QUOTATIONS = 100, 5
_NAME_BYTES = 45  # the longest that a name should be
# In cosines: for each byte more, for a figure, which is one customer's own, and for a word said twice...
_LENGTH_COST, _FIGURE_COST, _REPETITION_COST = 0.004, 0.1, 0.3
_TONE_GAIN, _USAGE_GAIN = 0.2, 0.5  # ...and for a strong tone, and for words in an order that others use too
_WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+(?:['’]\w+)?")
_LOOSE_START = re.compile(r"^(?:\W|(?:and|also|so|then|plus|or|yet)\b|而且|就是|并且|所以|还有|另外)+", re.IGNORECASE)
_LOOSE_END = re.compile(r"[^\w%)]+$")


@dataclass(frozen=True)
class Issue:
    name: str
    topic: int  # that most of its passages mention
    documents: int
    tone: float | None  # the mean
    timeline: list[int]  # documents in each period of the analysis's axis
    quotations: list[Quotation]  # the first is the one that names it
    latest: int  # documents in the period that `changes.compared_periods` gives...
    before: int  # ...and in the one before it
    trend: str  # of their share: one of `changes.KINDS`, or "steady"


def _issue_rows(analysis: Analysis, found: list[Issue]) -> pd.DataFrame:
    rows = (vars(issue) | {"topic_name": analysis.entry(issue.topic).name} for issue in found)
    return frame(rows, "name documents tone topic topic_name latest before trend")


@question("issues", _issue_rows)
@kept
def find_issues(
    analysis: Analysis, topic: int | None = None, *, tone: Tone | None = None, limit: int | None = 20
) -> list[Issue]:
    """List what many passages say in nearly the same way, largest first, each named as one customer put it.

    Args:
        tone: `negative` gives the complaints, and `positive` the compliments. No issue has both.
    """
    from crosscurrent.ingest.mentions.reading import PassageReader  # slow to load
    from crosscurrent.models.mentions.issues import find_clusters

    if (limit := limit or _MOST_ISSUES) > _MOST_ISSUES:
        raise UserError(f"the limit is from 1 to {_MOST_ISSUES} issues, not {limit}")
    comparison = compare_periods(analysis)
    passages, scale = _passages(analysis, comparison, topic, tone)
    if passages.empty:
        return []
    languages = passages["language"].to_numpy(object, na_value=None).tolist()
    pieces = PassageReader(tokenizer_of(analysis.snapshot)).statements(passages["text"].tolist(), languages)
    is_negative, found = passages["tone"].to_numpy(float, na_value=0) < 0, []
    for rows in map(np.flatnonzero, (is_negative, ~is_negative)):
        clusters = find_clusters(pieces[rows], 2 * limit, passages["is_chosen"].to_numpy(bool)[rows])
        found += [passages.iloc[rows[members]].assign(likeness=likeness) for members, likeness in clusters]
    found = [members for members in found if members["is_chosen"].any()]
    found.sort(key=lambda members: -members["number"][members["is_chosen"]].nunique())
    return _described(analysis, comparison, found[:limit], scale)


def _passages(
    analysis: Analysis, comparison: Comparison, topic: int | None, tone: str | None
) -> tuple[pd.DataFrame, int]:
    """Return the chosen passages of one document in so many, with those of the period before, and that number."""
    axis, focus, now, before = analysis.axis, analysis.focus, comparison.now, comparison.before
    chosen = chosen_mentions(analysis if focus.since is None else analysis.refocused(since=before.start), topic, tone)
    chosen = f"(FROM {chosen} WHERE topic IS NOT NULL)"
    [(count,)] = analysis.snapshot.execute(f"SELECT count(DISTINCT (number, start)) FROM {chosen}").fetchall()
    scale = count // _READ_PASSAGES + 1
    query = f"""
        FROM (SELECT number, start, "end", text, tone, list(topic ORDER BY topic) AS topics
              FROM {chosen} WHERE hash(number) % {scale} = 0 GROUP BY ALL)
        JOIN (SELECT number, language, {axis.column} AS period, {axis.within(focus.since, focus.until)} AS is_chosen,
                     {axis.within(now.start, now.end)} AS is_latest,
                     {axis.within(before.start, before.end)} AS is_before
              FROM stored.all_documents) USING (number)
        ORDER BY hash(number), start, "end" """
    return analysis.snapshot.execute(query).df(), scale


def _described(analysis: Analysis, comparison: Comparison, clusters: list[pd.DataFrame], scale: int) -> list[Issue]:
    quoted = [_quoted(members[members["is_chosen"]]) for members in clusters]
    places = [
        (int(row.number), int(row.start), int(row.end), None if pd.isna(row.tone) else float(row.tone))
        for own in quoted
        for row in own.itertuples()
    ]
    fetched, periods, issues = iter(quotations(analysis, places)), len(analysis.axis.periods), []
    sizes = comparison.now.documents, comparison.before.documents
    for cluster, own in zip(clusters, quoted, strict=True):
        members = cluster[cluster["is_chosen"]]
        latest, before = (cluster["number"][cluster[column]].nunique() for column in ("is_latest", "is_before"))
        documents, topics = members.drop_duplicates("number"), members["topics"].explode().mode()
        timeline = np.bincount(documents["period"].dropna().astype(int), minlength=periods + 2)[1 : periods + 1]
        issues.append(
            Issue(
                _tidied(own["text"].iloc[0]),
                int(topics.iloc[0]),
                scale * len(documents),
                None if members["tone"].isna().all() else round(float(members["tone"].mean()), 3),
                (scale * timeline).tolist(),
                [next(fetched) for _ in range(len(own))],
                scale * latest,
                scale * before,
                kind_of_change(latest, max(sizes[0] // scale, latest), before, max(sizes[1] // scale, before)),
            )
        )
    return issues


def _quoted(members: pd.DataFrame) -> pd.DataFrame:
    """Return the passage that would make the best name, then others from across the cluster."""
    typical = members.head(max(3, int(_NAME_CANDIDATES * len(members))))
    merit = typical["likeness"] + _TONE_GAIN * typical["tone"].astype(float).fillna(0).abs()
    merit += _merit_of_wording(list(map(_tidied, members["text"])))[: len(typical)]
    others = members.iloc[:: max(1, len(members) // (2 * _QUOTATIONS))]
    quoted = pd.concat([typical.loc[[merit.idxmax()]], others])
    return quoted.drop_duplicates("number").drop_duplicates("text").head(_QUOTATIONS)


def _merit_of_wording(names: list[str]) -> list[float]:
    """Rate each wording of an issue. Slips and run-on sentences have pairs of words that no other customer wrote."""
    words = [_WORD.findall(name.lower()) for name in names]
    pairs = [set(pairwise(["", *own, ""])) for own in words]
    uses = Counter(pair for own in pairs for pair in own)
    return [
        _USAGE_GAIN * sum(1 - 1 / uses[pair] for pair in own_pairs) / len(own_pairs)
        - _LENGTH_COST * max(len(name.encode()) - _NAME_BYTES, 0)
        - _FIGURE_COST * any(map(str.isdigit, name))
        - _REPETITION_COST * (len(set(own)) < len(own))
        for name, own, own_pairs in zip(names, words, pairs, strict=True)
    ]


def _tidied(passage: str) -> str:
    name = " ".join(_LOOSE_END.sub("", _LOOSE_START.sub("", passage)).split()) or passage
    return name.capitalize() if name.isupper() else name[0].upper() + name[1:]
