"""A number's mean in each topic, and how much the topic pulls the overall mean."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

FEWEST_NUMBERS = 5
_ROUNDING_ERROR = 1e-9  # of the margin: a value so small is zero


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% confidence interval, which takes documents for independent."""

    value: float
    low: float
    high: float


class _Moments(NamedTuple):
    size: float
    total: float
    squares: float

    @property
    def mean(self) -> float:
        return self.total / self.size

    @property
    def variance(self) -> float:
        return max(self.squares - self.total * self.mean, 0) / max(self.size - 1, 1)


class Means:
    """A number's mean and pull by topic. An estimate is None where there are too few numbers for it."""

    def __init__(self, cells: pd.DataFrame, by_topic: pd.DataFrame) -> None:
        """Sum the numbers' moments, overall and by topic.

        Both give `documents` by `number`. In `by_topic`, a document may be under more than one `topic`.
        """
        # Sums taken in another order would differ in their last digits from one asking to the next.
        cells, by_topic = (table.sort_values(["number", "documents"]) for table in (cells, by_topic))
        # Without a common centre, the squares of large numbers would lose their differences.
        self._centre = np.average(cells["number"], weights=cells["documents"]) if len(cells) else 0.0

        def powers(own: pd.DataFrame) -> pd.DataFrame:
            return pd.DataFrame(
                {power: own["documents"] * (own["number"] - self._centre) ** power for power in range(3)}
            )

        sums = powers(by_topic).groupby(by_topic["topic"]).sum()
        self._topics = {topic: _Moments(*own) for topic, *own in sums.itertuples()}
        self._all = _Moments(*powers(cells).sum())

    def mean(self, topic: int | None = None) -> Estimate | None:
        own = self._all if topic is None else self._topics.get(topic)
        if own is None or own.size < FEWEST_NUMBERS:
            return None
        return estimate(self._centre + own.mean, self._error_variance(own), own.size)

    def pull(self, topic: int) -> Estimate | None:
        """Return the overall mean, less what it would be without the topic."""
        if (own := self._topics.get(topic)) is None:
            return None
        rest = _Moments(*np.subtract(self._all, own))
        if min(own.size, rest.size) < FEWEST_NUMBERS:
            return None
        share, variance = own.size / self._all.size, self._error_variance(own) + self._error_variance(rest)
        return estimate(share * (own.mean - rest.mean), share**2 * variance, min(own.size, rest.size))

    def _error_variance(self, own: _Moments) -> float:
        """Return a mean's variance. One document gets the overall spread, since five equal stars prove little."""
        return ((own.size - 1) * own.variance + self._all.variance) / own.size**2


def estimate(value: float, variance: float, size: float) -> Estimate:
    """Return a value with the interval that its variance gives, among so many documents."""
    from scipy.special import stdtrit  # slow to load

    margin = stdtrit(size - 1, 0.975) * math.sqrt(variance)
    value = 0.0 if abs(value) < _ROUNDING_ERROR * margin else value
    return Estimate(float(value), float(value - margin), float(value + margin))
