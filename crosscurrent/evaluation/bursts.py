"""Finds the periods in which a topic takes far more of its sources' volume than it did just before.

Under the null hypothesis, a topic's documents in one source fall in the tested periods and in the baseline before them
in proportion to that source's volume in each. So neither a busy day, nor a source that grows, nor a period that has
only just begun is evidence of anything.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

BASELINE_PERIODS = 28
WIDTHS = (1, 2, 4)  # periods tested together, so that a slow rise is found as well as a spike
SIGNIFICANCE = 1e-4
LEAST_RISE = 1.5  # in a large stream, changes that nobody cares about are significant too
FEWEST_DOCUMENTS = 4


class Counts(NamedTuple):
    """Documents by period, in one row for each pair of topic and source. Rows are sorted by topic."""

    topics: np.ndarray  # [rows]
    sources: np.ndarray  # [rows], indices into `volume`
    documents: np.ndarray  # [rows, periods]
    volume: np.ndarray  # [sources, periods]: all of a source's documents, with a topic or without

    def of(self, topic: int) -> "Counts":
        rows = slice(*np.searchsorted(self.topics, [topic, topic + 1]))
        return Counts(self.topics[rows], self.sources[rows], self.documents[rows], self.volume)


class Burst(NamedTuple):
    topic: int
    start: int  # the period in which the rise began
    flagged: int  # the first period in which it was significant...
    last: int  # ...and the last, with no gap between
    documents: int  # from `start` to `last`
    expected: float  # in the same periods, at the baseline's share
    p_value: float


class _Alarm(NamedTuple):
    topic: int
    period: int
    width: int
    p_value: float


def find_bursts(counts: Counts) -> list[Burst]:
    """A period is judged by itself and earlier ones alone, so later documents never withdraw an alarm."""
    runs: list[list[_Alarm]] = []
    for alarm in sorted(_alarms(counts)):
        if runs and runs[-1][-1].topic == alarm.topic and alarm.period - runs[-1][-1].period <= 1:
            runs[-1].append(alarm)
        else:
            runs.append([alarm])
    return [_burst(counts.of(run[0].topic), run) for run in runs]


def _alarms(counts: Counts) -> Iterator[_Alarm]:
    topics, first_rows = np.unique(counts.topics, return_index=True)
    if not len(topics):
        return
    documents, volume = _running_totals(counts.documents), _running_totals(counts.volume)

    def by_topic(rows: np.ndarray) -> np.ndarray:
        return np.add.reduceat(rows, first_rows)

    latest = by_topic(counts.documents)
    for width in WIDTHS:
        recent, before = _split(documents, width)
        recent_volume, volume_before = _split(volume, width)
        # A source with no baseline says nothing either way.
        recent *= (volume_before > 0)[counts.sources]
        growth = np.divide(recent_volume, volume_before, out=np.zeros_like(recent_volume), where=volume_before > 0)
        observed, expected = by_topic(recent), by_topic(before * growth[counts.sources])
        # The last condition keeps a spike from raising alarms in the ordinary periods after it.
        rising = (observed >= np.maximum(FEWEST_DOCUMENTS, LEAST_RISE * expected)) & (
            latest * width > LEAST_RISE * expected
        )
        both = recent + before
        total = by_topic(both)[rising]
        chance = by_topic(both * (growth / (1 + growth))[counts.sources])[rising] / total
        observed, cells = observed[rising], np.argwhere(rising)
        for i in np.flatnonzero(_upper_tail(observed, total, chance) < SIGNIFICANCE):
            topic, period = int(topics[cells[i, 0]]), int(cells[i, 1])
            spread = _dispersion(counts.of(topic), period + 1 - width)
            if (p_value := float(_upper_tail(observed[i] / spread, total[i] / spread, chance[i]))) < SIGNIFICANCE:
                yield _Alarm(topic, period, width, p_value)


def _running_totals(rows: np.ndarray) -> np.ndarray:
    """Padded with zeros, so that every period has a whole baseline before it."""
    padding = BASELINE_PERIODS + max(WIDTHS)
    totals = np.zeros((len(rows), padding + rows.shape[1]))
    np.cumsum(rows, axis=1, out=totals[:, padding:])
    return totals


def _split(totals: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """For each period, the sum of the `width` periods that end with it, and of the baseline before those."""

    def ago(periods: int) -> np.ndarray:
        return totals[:, BASELINE_PERIODS + max(WIDTHS) - periods : totals.shape[1] - periods]

    return ago(0) - ago(width), ago(width) - ago(width + BASELINE_PERIODS)


def _upper_tail(observed: np.ndarray, total: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """Of one binomial at the sources' mean chance, which is no thinner than that of their sum."""
    return betainc(observed, total - observed + 1, chance)


def _baseline(own: Counts, end: int) -> tuple[slice, np.ndarray]:
    """The baseline that ends before period `end`, and every period's expected documents at its shares."""
    periods, volume = slice(max(0, end - BASELINE_PERIODS), end), own.volume[own.sources]
    shares = own.documents[:, periods].sum(1) / np.maximum(volume[:, periods].sum(1), 1)
    return periods, shares @ volume


def _dispersion(own: Counts, end: int) -> float:
    """How much more than chance the topic's share varied in its baseline. Real topics are restless."""
    periods, expected = _baseline(own, end)
    observed, expected = own.documents[:, periods].sum(0), expected[periods]
    seen = expected > 0
    pearson = ((observed[seen] - expected[seen]) ** 2 / expected[seen]).sum()
    return max(1.0, float(pearson / max(1, seen.sum() - 1)))


def _burst(own: Counts, run: list[_Alarm]) -> Burst:
    first, last = run[0], run[-1].period
    start, observed = first.period + 1 - first.width, own.documents.sum(0)
    _, expected = _baseline(own, start)
    while start < first.period and observed[start] <= LEAST_RISE * expected[start]:
        start += 1
    span = slice(start, last + 1)
    p_value = min(alarm.p_value for alarm in run)
    return Burst(
        first.topic, start, first.period, last, int(observed[span].sum()), float(expected[span].sum()), p_value
    )
