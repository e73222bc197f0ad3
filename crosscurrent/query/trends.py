"""Topics that are new or bursting."""

from dataclasses import dataclass, replace

from crosscurrent.evaluation.bursts import Burst, find_bursts
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.arrivals import Arrival, arrivals_of
from crosscurrent.query.axis import Period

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
    arrivals: list[Arrival]  # up to its end: a new topic's own, or else those of the rise
    source: str | None  # None: all together. Otherwise `documents` and `expected` are this source's alone.
    importance: float


def rises(analysis: Analysis, topic: int | None = None) -> list[Rise]:
    """Return the bursts of one topic, or of all visible ones: the recent first, and then by importance."""
    if topic is None:
        bursts = [burst for burst in analysis.bursts if not analysis.entry(burst.topic).hidden]
    else:
        bursts = find_bursts(analysis.counts.of(analysis.entry(topic).topic))
    found = [_rise(analysis, burst) for burst in bursts]
    wanted = [(rise.topic, (None if rise.kind == "new" else rise.start.start, rise.last.end)) for rise in found]
    found = [replace(rise, arrivals=own) for rise, own in zip(found, arrivals_of(analysis, wanted), strict=True)]
    return sorted(found, key=lambda rise: (not rise.recent, -rise.importance))


def risen_lately(analysis: Analysis) -> dict[int, str]:
    """Return "new" or "bursting" for each topic that has a burst in the last few periods."""
    recent = len(analysis.axis.periods) - RECENT_PERIODS
    return {burst.topic: _rise(analysis, burst).kind for burst in analysis.bursts if burst.last >= recent}


def growing(analysis: Analysis, first_round: int) -> list[Rise]:
    """Return the bursts that have documents from a round on."""

    def has_grown(rise: Rise) -> bool:
        where = f"{analysis.about([rise.topic])} AND {analysis.axis.within(rise.start.start, rise.last.end)}"
        query = f"SELECT 1 FROM stored.all_documents WHERE round >= ? AND {where} LIMIT 1"
        return bool(analysis.snapshot.execute(query, [first_round]).fetchall())

    return list(filter(has_grown, rises(analysis)))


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
