"""Finds the periods in which a topic takes far more of its sources' volume than it did just before.

Under the null hypothesis, a topic's documents in one source fall in the tested periods and in the baseline before them
in proportion to that source's volume in each. So neither a busy day, nor a source that grows, nor a period that has
only just begun is evidence of anything.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

BASELINE_PERIODS = 28
WIDTHS = (1, 2, 4)  # periods tested together, so that a slow rise is found as well as a spike
SIGNIFICANCE = 1e-4
LEAST_RISE = 1.5  # in a large stream, changes that nobody cares about are significant too
FEWEST_DOCUMENTS = 4
# The relative variance of a topic's share that is assumed while its baseline is short, and that assumption's weight.
_PRIOR_RESTLESSNESS, _PRIOR_PERIODS = 0.15, 3
_PADDING = BASELINE_PERIODS + max(WIDTHS)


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


class _Source(NamedTuple):
    """Running totals, after enough zeros that every period has a whole baseline before it."""

    topics: np.ndarray  # [rows], as indices
    documents: np.ndarray  # [rows, padding + periods]
    volume: np.ndarray  # [1, padding + periods]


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
    topics, topic_of_row = np.unique(counts.topics, return_inverse=True)
    sources = [
        _Source(topic_of_row[rows], _running_totals(counts.documents[rows]), _running_totals(counts.volume[[source]]))
        for source, rows in enumerate(counts.sources == np.arange(len(counts.volume))[:, None])
    ]
    for width in WIDTHS:
        sums = _sums(sources, width, (len(topics), counts.volume.shape[1]))
        observed, least = sums[0], LEAST_RISE * sums[1]
        if width == 1:
            latest = observed
        # The last condition keeps a spike from raising alarms in the ordinary periods after it.
        rising = (observed >= FEWEST_DOCUMENTS) & (observed >= least) & (latest * width > least)
        # Restlessness only weakens the evidence, so it is measured only where there is enough without it.
        rising[rising] = _upper_tail(observed[rising], sums[2][rising], sums[3][rising]) < SIGNIFICANCE
        rows, periods = np.nonzero(rising)
        observed, expected, total, mean = sums[:, rows, periods]
        # The variance is taken midway between what was expected and what came, since restless shares have long tails.
        spread = 1 + _restlessness(sources, rows, periods - width) * np.sqrt(observed * expected) / width
        p_values = _upper_tail(observed / spread, total / spread, mean / spread)
        for cell in np.flatnonzero(p_values < SIGNIFICANCE):
            yield _Alarm(int(topics[rows[cell]]), int(periods[cell]), width, float(p_values[cell]))


def _sums(sources: Sequence[_Source], width: int, shape: tuple[int, int]) -> np.ndarray:
    """Four sums over the sources, for each topic and period.

    They are the documents in the tested periods; those expected there at the baseline's share; those in the tested
    periods and the baseline together; and how many of these chance would put in the tested periods.
    """
    sums = np.zeros((4, *shape), np.float32)
    for topics, documents, volume in sources:
        (recent, before), (recent_volume, volume_before) = _split(documents, width), _split(volume, width)
        recent *= volume_before > 0  # a source with no baseline says nothing either way
        both, growth = recent + before, recent_volume / np.maximum(volume_before, 1)
        for own, part in zip(sums, (recent, before * growth, both, both * (growth / (1 + growth))), strict=True):
            own[topics] += part
    return sums


def _running_totals(rows: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(rows), _PADDING + rows.shape[1]), np.int32)
    totals[:, _PADDING:] = rows.cumsum(1)
    return totals


def _split(totals: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """For each period, the sum of the `width` periods that end with it, and of the baseline before those."""

    def ago(periods: int) -> np.ndarray:
        return totals[:, _PADDING - periods : totals.shape[1] - periods]

    recent, before = ago(0) - ago(width), ago(width) - ago(width + BASELINE_PERIODS)
    return recent.astype(np.float32), before.astype(np.float32)


def _upper_tail(observed: np.ndarray, total: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Of one binomial at the sources' mean chance, which is no thinner than that of their sum."""
    from scipy.special import betainc  # slow to load, and most readers of a run never ask for bursts

    return betainc(observed, total - observed + 1, mean / total, dtype=np.float64)


def _restlessness(sources: Sequence[_Source], topics: np.ndarray, last_periods: np.ndarray) -> np.ndarray:
    """The relative variance of topics' shares, beyond chance, in the baselines that end with those periods."""
    edges = _PADDING + last_periods[:, None] + np.arange(-BASELINE_PERIODS, 1)
    observed, expected = np.zeros((2, len(topics), BASELINE_PERIODS), np.float32)
    for source in sources:
        cells = np.flatnonzero(np.isin(topics, source.topics))
        documents = np.diff(source.documents[np.searchsorted(source.topics, topics[cells])[:, None], edges[cells]])
        volume = np.diff(source.volume[0, edges[cells]])
        observed[cells] += documents
        expected[cells] += volume * (documents.sum(1) / np.maximum(volume.sum(1), 1))[:, None]
    freedom = np.maximum((expected > 0).sum(1) - 1, 0)
    pearson = ((observed - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(1)
    excess = np.maximum(pearson - freedom, 0) / np.maximum(expected.sum(1), 1)
    return (freedom * excess + _PRIOR_PERIODS * _PRIOR_RESTLESSNESS) / (freedom + _PRIOR_PERIODS)


def _burst(own: Counts, run: list[_Alarm]) -> Burst:
    first, last = run[0], run[-1].period
    start, observed = first.period + 1 - first.width, own.documents.sum(0)
    baseline, volume = slice(max(0, start - BASELINE_PERIODS), start), own.volume[own.sources]
    expected = own.documents[:, baseline].sum(1) / np.maximum(volume[:, baseline].sum(1), 1) @ volume
    while start < first.period and observed[start] <= LEAST_RISE * expected[start]:
        start += 1
    span = slice(start, last + 1)
    p_value = min(alarm.p_value for alarm in run)
    return Burst(
        first.topic, start, first.period, last, int(observed[span].sum()), float(expected[span].sum()), p_value
    )
