"""Stretches in which a source was not being read, which make a comparison of two periods misleading."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from crosscurrent.query.analysis import Analysis
from crosscurrent.query.axis import Position, number_of
from crosscurrent.store.views import literal

_STEPS = 40  # into which the two periods together are cut
_MINUTE = 60_000_000  # in microseconds. Times are shown to the minute, so a last one is rounded up.
_SHORTEST = 2  # steps
_ALMOST_NONE = 0.05  # of the documents that a source's rate in the rest of the time would give
_FEWEST_MISSING = 20  # documents: a shorter silence may be chance


@dataclass(frozen=True)
class Gap:
    """A source has almost no documents before `time` (`begins`, `resumes`) or after it (`stops`)."""

    source: str
    kind: Literal["begins", "resumes", "stops"]
    time: Position


def find_gaps(analysis: Analysis, sources: Collection[str], start: Position, end: Position) -> list[Gap]:
    """Return the gaps at either end of a stretch of time, judged on all the sources' documents, whatever the filter.

    A silence counts if the source has nothing beyond it either, or if it takes up half of the stretch. Time beyond
    the run's own ends is left out.
    """
    if not sources or (span := analysis.scans.span) is None:
        return []
    low, high = max(number_of(start), number_of(span.first)), min(number_of(end), number_of(span.last) + 1)
    if (width := -((low - high) // _STEPS)) <= 0:
        return []

    def counted(sources: Collection[str], condition: str) -> dict[str, np.ndarray]:
        """Return each source's documents and their first and last time: before the steps, in each, and after."""
        query = f"""SELECT source, least(greatest(floor((epoch_us(time) - {low}) / {width}), -1), {_STEPS})::INT + 1,
                count(*), min(epoch_us(time)), max(epoch_us(time))
            FROM stored.all_documents WHERE source IN ({", ".join(map(literal, sources))}) AND {condition}
              AND {analysis.plausibly_dated} GROUP BY ALL"""
        steps = {source: np.zeros((_STEPS + 2, 3), np.int64) for source in sources}
        for source, step, *figures in analysis.snapshot.execute(query).fetchall() if sources else ():
            steps[source][step] = figures
        return steps

    def gaps_of(source: str, counts: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> Iterator[Gap]:
        silent, is_edge = _silence(counts)
        if silent:
            first = int(firsts[silent + 1 :][counts[silent + 1 :] > 0][0])
            yield Gap(source, "begins" if is_edge else "resumes", analysis.axis.position_of(first))
        elif silent := _silence(counts[::-1])[0]:
            yield Gap(source, "stops", analysis.axis.position_of(int(lasts[1 : -silent - 1].max()) + _MINUTE))

    # Documents beyond the stretch can only rule a gap out, so they are read just for the sources that seem to have one.
    within = counted(sources, analysis.axis.within(*map(analysis.axis.position_of, (low, low + _STEPS * width))))
    suspects = [source for source, own in within.items() if any(gaps_of(source, *own.T))]
    return [gap for source, own in counted(suspects, "true").items() for gap in gaps_of(source, *own.T)]


def _silence(counts: np.ndarray) -> tuple[int, bool]:
    """Return how many of the first steps are a gap, and whether nothing comes before it.

    `counts` has the documents before the first step, those in each step, and those after the last.
    """
    steps, so_far = np.arange(1, _STEPS), counts[1:-1].cumsum()
    seen, expected = so_far[:-1], steps * (so_far[-1] - so_far[:-1]) / (_STEPS - steps)
    missing = np.minimum(expected, so_far[-1])
    is_edge, is_silent = counts[0] + seen <= _ALMOST_NONE * missing, seen <= _ALMOST_NONE * missing
    is_gap = is_silent & (missing >= _FEWEST_MISSING) & (steps >= np.where(is_edge, _SHORTEST, _STEPS // 2))
    if not is_gap.any():
        return 0, False
    # Not simply the longest, which would take the source's first real documents for strays.
    best = np.argmax(np.where(is_gap, _ALMOST_NONE * expected - seen, -np.inf))
    return int(steps[best]), bool(is_edge[best])
