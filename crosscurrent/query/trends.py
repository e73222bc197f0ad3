"""Topics that are new or bursting."""

from dataclasses import dataclass, replace

import pandas as pd

from crosscurrent.evaluation.bursts import Burst, find_bursts
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.arrivals import Arrival, Window, topic_arrivals
from crosscurrent.query.axis import Period, number_of
from crosscurrent.query.documents import Document
from crosscurrent.query.keeping import kept
from crosscurrent.query.question import frame, question

RECENT_PERIODS = 3
_STRAYS = 0.1  # a topic is still new if it had this few documents, for each of its burst: the model errs at times


@dataclass(frozen=True)
class Rise:
    topic: int
    name: str
    kind: str  # new or bursting
    recent: bool
    start: Period
    flagged: Period
    last: Period
    documents: int
    expected: float
    p_value: float
    arrivals: list[Arrival]  # of the sources that have documents in it
    source: str | None  # None: all together. Otherwise `documents` and `expected` are this source's alone.
    importance: float
    first_document: Document | None = None  # of a new topic, or else of the rise. It may precede the first period.


def _burst_rows(analysis: Analysis, listed: list[Rise]) -> pd.DataFrame:
    rows = (
        vars(rise)
        | {"start": rise.start.start, "end": rise.last.end}
        | {f"first_{name}": getattr(rise.first_document, name, None) for name in ("source", "id", "url")}
        for rise in listed
    )
    columns = "topic name kind recent start end documents expected p_value first_source"
    return frame(rows, f"{columns} source importance first_id first_url")


@question("bursts", _burst_rows)
@kept
def list_bursts(analysis: Analysis, *, topic: int | None = None) -> list[Rise]:
    """List new and bursting topics, the recent ones first. `source` is null for a burst in all sources together."""
    history = with_baseline(analysis)
    if topic is None:
        bursts = [burst for burst in history.bursts if not analysis.entry(burst.topic).hidden]
    else:
        bursts = find_bursts(history.counts.of(analysis.topic_id(topic)))
    found = [rise for burst in bursts if overlaps_period(analysis, (rise := _rise(history, burst)).start, rise.last)]
    asked = [(rise.topic, Window(rise.start.start, rise.last.end, rise.source, rise.kind == "new")) for rise in found]
    found = [
        replace(rise, arrivals=arrivals, first_document=first)
        for rise, (arrivals, first) in zip(found, topic_arrivals(history, asked), strict=True)
    ]
    return sorted(found, key=lambda rise: (not rise.recent, -rise.importance))


def risen_topics(analysis: Analysis) -> dict[int, str]:
    """Return whether each topic that rose within the period, or else lately, is "new" or "bursting"."""
    return {rise.topic: rise.kind for rise in list_bursts(analysis) if rise.recent or analysis.focus.has_period}


def with_baseline(analysis: Analysis) -> Analysis:
    """Return the analysis without its period's start, since a burst is judged against what came before it."""
    return analysis.refocused(since=None)


def overlaps_period(analysis: Analysis, first: Period, last: Period) -> bool:
    """Return whether the periods from `first` to `last` overlap the one in focus."""
    since, until = analysis.axis.read(analysis.focus.since), analysis.axis.read(analysis.focus.until, is_end=True)
    return (since is None or number_of(last.end) > number_of(since)) and (
        until is None or number_of(first.start) < number_of(until)
    )


def growing(analysis: Analysis, first_round: int) -> list[Rise]:
    """Return the bursts that have documents from a round on."""

    def has_grown(rise: Rise) -> bool:
        where = f"{analysis.about([rise.topic])} AND {analysis.axis.within(rise.start.start, rise.last.end)}"
        query = f"SELECT 1 FROM stored.all_documents WHERE round >= ? AND {where} LIMIT 1"
        return bool(analysis.snapshot.execute(query, [first_round]).fetchall())

    return list(filter(has_grown, list_bursts(analysis)))


def _rise(analysis: Analysis, burst: Burst) -> Rise:
    periods = analysis.axis.periods
    before = analysis.earlier[burst.topic] + analysis.counts.of(burst.topic).documents[:, : burst.start].sum()
    is_new = before <= _STRAYS * burst.documents
    return Rise(
        topic=burst.topic,
        name=analysis.entry(burst.topic).name,
        kind="new" if is_new else "bursting",
        recent=burst.last >= len(periods) - RECENT_PERIODS,
        start=periods[burst.start],
        flagged=periods[burst.flagged],
        last=periods[burst.last],
        documents=burst.documents,
        expected=burst.expected,
        p_value=burst.p_value,
        arrivals=[],
        source=None if burst.source is None else analysis.counted_sources[burst.source],
        importance=burst.importance,
    )
