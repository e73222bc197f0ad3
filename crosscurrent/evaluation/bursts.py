"""Finds bursts, in all sources together and in each alone, and lists each once."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crosscurrent.evaluation.alarms import BASELINE_PERIODS, FEWEST_DOCUMENTS, Alarm, Counts, find_alarms

LEAST_RISE = 1.5  # in a large stream, changes that nobody cares about are significant too
LEAST_RISE_IN_ONE_SOURCE = 2.5  # higher, since there are many more such tests
_OWN_SHARE = 0.7  # of a burst's excess, from which it is put down to the sources that burst by themselves


class Burst(NamedTuple):
    topic: int
    start: int  # the period in which the rise began
    flagged: int  # the first period in which it was significant...
    last: int  # ...and the last, with no gap between
    documents: int  # from `start` to `last`
    expected: float  # in the same periods, at the baseline's share
    p_value: float
    source: int | None = None  # None: all together

    @property
    def excess(self) -> float:
        return self.documents - self.expected

    @property
    def importance(self) -> float:
        """The documents beyond those expected, times the doublings of the rise. So size and steepness both count."""
        return self.excess * math.log2((self.documents + 1) / (self.expected + 1))

    def overlaps(self, other: "Burst") -> bool:
        return self.start <= other.last and other.start <= self.last


def find_bursts(counts: Counts) -> list[Burst]:
    """Return every topic's bursts. A period is judged by itself and earlier ones alone."""
    by_topic = defaultdict(list)
    for burst in _find_together(counts, LEAST_RISE):
        by_topic[burst.topic].append(burst)
    if np.count_nonzero(counts.volume.any(1)) > 1:
        # Each pair of topic and source is tested as if it were a topic.
        rows = np.flatnonzero((counts.documents.sum(1) >= FEWEST_DOCUMENTS) & (counts.sources != counts.pooled))
        pairs = Counts(rows, counts.sources[rows], counts.documents[rows], counts.volume)
        for burst in _find_together(pairs, LEAST_RISE_IN_ONE_SOURCE):
            topic, source = int(counts.topics[burst.topic]), int(counts.sources[burst.topic])
            by_topic[topic].append(burst._replace(topic=topic, source=source))
    found = (burst for topic in sorted(by_topic) for burst in _each_once(counts.of(topic), by_topic[topic]))
    return [burst for burst in found if burst.documents >= LEAST_RISE * burst.expected]


def _each_once(own: Counts, bursts: list[Burst]) -> Iterator[Burst]:
    """Yield, for a topic's bursts that overlap, those of single sources if they explain it all, or else one for all."""
    groups: list[list[Burst]] = []
    for burst in sorted(bursts, key=lambda burst: burst.start):
        if groups and any(map(burst.overlaps, groups[-1])):
            groups[-1].append(burst)
        else:
            groups.append([burst])
    for group in groups:
        start, flagged = min(b.start for b in group), min(b.flagged for b in group)
        last, p_value = max(b.last for b in group), min(b.p_value for b in group)
        observed, expected = _observed_and_expected(own, start)
        sizes = int(observed[start : last + 1].sum()), float(expected[start : last + 1].sum())
        whole = Burst(group[0].topic, start, flagged, last, *sizes, p_value)
        alone = [burst for burst in group if burst.source is not None]
        at_once = any(one.overlaps(other) for one, other in pairwise(alone))
        if alone and not at_once and (alone == group or sum(b.excess for b in alone) >= _OWN_SHARE * whole.excess):
            yield from alone
        else:
            yield group[0] if len(group) == 1 else whole


def _find_together(counts: Counts, least_rise: float) -> list[Burst]:
    runs: list[list[Alarm]] = []
    for alarm in sorted(find_alarms(counts, least_rise)):
        if runs and runs[-1][-1].topic == alarm.topic and alarm.period - runs[-1][-1].period <= 1:
            runs[-1].append(alarm)
        else:
            runs.append([alarm])
    return [_burst(counts.of(run[0].topic), run) for run in runs]


def _burst(own: Counts, run: list[Alarm]) -> Burst:
    first, last = run[0], run[-1].period
    start = first.period + 1 - first.width
    observed, expected = _observed_and_expected(own, start)
    while start < first.period and observed[start] <= LEAST_RISE * expected[start]:
        start += 1
    span = slice(start, last + 1)
    p_value = min(alarm.p_value for alarm in run)
    return Burst(
        first.topic, start, first.period, last, int(observed[span].sum()), float(expected[span].sum()), p_value
    )


def _observed_and_expected(own: Counts, start: int) -> tuple[np.ndarray, np.ndarray]:
    """Return one topic's documents by period, and what its shares in the baseline before `start` would give.

    A source with no baseline is expected to give it the share that the others did.
    """
    baseline, volume = slice(max(0, start - BASELINE_PERIODS), start), own.volume[own.sources]
    before, volume_before = own.documents[:, baseline].sum(1), volume[:, baseline].sum(1)
    common = before.sum() / max(own.volume[:, baseline].sum(), 1)
    shares = np.where(volume_before > 0, before / np.maximum(volume_before, 1), common)
    return own.documents.sum(0), shares @ volume
