"""Tests every topic in every period for taking far more of its sources' volume than it did just before.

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
FEWEST_DOCUMENTS = 8  # fewer can be one person's posts
_SPIKE, _MOST_SPIKES = 3, 0.25  # times a baseline's median share; and the part of its periods that may be set aside
# The relative variance of a topic's share that is assumed while its baseline is short, and that assumption's weight.
_PRIOR_RESTLESSNESS, _PRIOR_PERIODS = 0.08, 20
_PADDING = BASELINE_PERIODS + max(WIDTHS)


class Counts(NamedTuple):
    """Documents by period, in one row for each pair of topic and source. Rows are sorted by topic."""

    topics: np.ndarray  # [rows]
    sources: np.ndarray  # [rows], indices into `volume`
    documents: np.ndarray  # [rows, periods]
    volume: np.ndarray  # [sources, periods]: all of a source's documents, with a topic or without
    pooled: int | None = None  # the source that stands for many small ones

    def of(self, topic: int) -> "Counts":
        rows = slice(*np.searchsorted(self.topics, [topic, topic + 1]))
        return Counts(self.topics[rows], self.sources[rows], self.documents[rows], self.volume, self.pooled)


class _Source(NamedTuple):
    """Running totals, after enough zeros that every period has a whole baseline before it."""

    topics: np.ndarray  # [rows], as indices
    documents: np.ndarray  # [rows, padding + periods]
    volume: np.ndarray  # [1, padding + periods]


class Alarm(NamedTuple):
    topic: int
    period: int
    width: int
    p_value: float


def find_alarms(counts: Counts, least_rise: float) -> Iterator[Alarm]:
    topics, topic_of_row = np.unique(counts.topics, return_inverse=True)
    sources = [
        _Source(topic_of_row[rows], _running_totals(counts.documents[rows]), _running_totals(counts.volume[[source]]))
        for source, rows in enumerate(counts.sources == np.arange(len(counts.volume))[:, None])
        if rows.any()
    ]
    for width in WIDTHS:
        sums = _sums(sources, width, (len(topics), counts.volume.shape[1]))
        observed, least = sums[0], least_rise * sums[1]
        if width == 1:
            latest = observed
        # The last condition keeps a spike from raising alarms in the ordinary periods after it.
        rising = (observed >= FEWEST_DOCUMENTS) & (observed >= least) & (latest * width > least)
        # Baselines are looked into only where there is enough evidence at face value.
        rising[rising] = _upper_tail(observed[rising], sums[2][rising], sums[3][rising]) < SIGNIFICANCE
        rows, periods = np.nonzero(rising)
        p_values = _p_values(sums[:, rows, periods], *_baselines(sources, rows, periods - width), width)
        for cell in np.flatnonzero(p_values < SIGNIFICANCE):
            yield Alarm(int(topics[rows[cell]]), int(periods[cell]), width, float(p_values[cell]))


def _p_values(sums: np.ndarray, before: np.ndarray, expected_before: np.ndarray, width: int) -> np.ndarray:
    """Return p-values that allow for how much each share usually moves, with earlier spikes set aside."""
    observed, expected, total, mean = sums
    is_spike = _spikes(before, expected_before)
    own = is_spike.any(1)
    before, expected_before = before * ~is_spike, expected_before * ~is_spike
    calm, expected_calm = before[own].sum(1), expected_before[own].sum(1)
    total[own] = observed[own] + calm
    mean[own] = total[own] * expected[own] / (expected[own] + expected_calm) + 1e-9
    expected[own] *= calm / expected_calm
    expected_before[own] *= (calm / expected_calm)[:, None]
    # The variance is taken midway between what was expected and what came, since restless shares have long tails.
    spread = 1 + _restlessness(before, expected_before) * np.sqrt(observed * expected) / width
    return _upper_tail(observed / spread, total / spread, mean / spread)


def _spikes(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Mark the periods of each baseline that stand far above the rest, unless so many do that it is a habit."""
    active = (expected > 0).sum(1)
    ratios = np.sort(np.where(expected > 0, observed / np.maximum(expected, 1e-9), 1e9), axis=1)
    medians = ratios[np.arange(len(ratios)), active // 2]
    is_spike = (observed >= FEWEST_DOCUMENTS) & (observed > _SPIKE * medians[:, None] * expected)
    return is_spike & (is_spike.sum(1) <= _MOST_SPIKES * active)[:, None]


def _sums(sources: Sequence[_Source], width: int, shape: tuple[int, int]) -> np.ndarray:
    """Return four sums over the sources, for each topic and period.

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
    """Return, for each period, the sum of the `width` periods that end with it, and of the baseline before."""

    def ago(periods: int) -> np.ndarray:
        return totals[:, _PADDING - periods : totals.shape[1] - periods]

    recent, before = ago(0) - ago(width), ago(width) - ago(width + BASELINE_PERIODS)
    return recent.astype(np.float32), before.astype(np.float32)


def _upper_tail(observed: np.ndarray, total: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return the tail of one binomial at the sources' mean chance, which is no thinner than their sum's."""
    from scipy.special import betainc  # slow to load, and most readers of a run never ask for bursts

    return betainc(observed, total - observed + 1, mean / total, dtype=np.float64)


def _baselines(
    sources: Sequence[_Source], topics: np.ndarray, last_periods: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return topics' documents in each period of the baselines that end there, and what a steady share would give."""
    edges = _PADDING + last_periods[:, None] + np.arange(-BASELINE_PERIODS, 1)
    observed, expected = np.zeros((2, len(topics), BASELINE_PERIODS), np.float32)
    for source in sources:
        cells = np.flatnonzero(np.isin(topics, source.topics))
        documents = np.diff(source.documents[np.searchsorted(source.topics, topics[cells])[:, None], edges[cells]])
        volume = np.diff(source.volume[0, edges[cells]])
        observed[cells] += documents
        expected[cells] += volume * (documents.sum(1) / np.maximum(volume.sum(1), 1))[:, None]
    return observed, expected


def _restlessness(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return the relative variance of topics' shares in their baselines, beyond chance."""
    freedom = np.maximum((expected > 0).sum(1) - 1, 0)
    pearson = ((observed - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(1)
    excess = np.maximum(pearson - freedom, 0) / np.maximum(expected.sum(1), 1)
    return (freedom * excess + _PRIOR_PERIODS * _PRIOR_RESTLESSNESS) / (freedom + _PRIOR_PERIODS)
