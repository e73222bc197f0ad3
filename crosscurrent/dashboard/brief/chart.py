"""The brief's one chart: stacked bars or a line, laid out here so that it prints whole and needs no script."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_LABELS = 8
_GRID_LINES = 4
_LEAST_RANGE = 0.4  # of a line, so that noise does not fill the chart


class Layer(NamedTuple):
    label: str
    colour: str
    values: Sequence[int]


class Bar(NamedTuple):
    place: int
    bottom: int
    height: int
    colour: str


@dataclass(frozen=True)
class BarChart:
    title: str
    labels: Sequence[str]  # of the periods
    layers: Sequence[Layer]
    note: str
    earlier: int = 0  # how many of the periods come before the brief's own

    @property
    def totals(self) -> list[int]:
        return [sum(column) for column in zip(*(layer.values for layer in self.layers), strict=True)]

    @property
    def grid(self) -> range:
        """Round values from 0 to above the tallest bar."""
        tallest = max([1, *self.totals])
        step = round(_round_step(max(1, tallest / _GRID_LINES)))
        return range(0, tallest + step, step)

    @property
    def labelled(self) -> range:
        return _labelled(self.labels)

    def bars(self) -> Iterator[Bar]:
        for place in range(len(self.labels)):
            bottom = 0
            for layer in self.layers:
                if height := layer.values[place]:
                    yield Bar(place, bottom, height, layer.colour)
                    bottom += height


@dataclass(frozen=True)
class LineChart:
    """A mean in each period. Unlike a count, it is not drawn from 0."""

    title: str
    labels: Sequence[str]
    values: Sequence[float | None]
    note: str
    earlier: int = 0

    @property
    def points(self) -> list[tuple[int, float]]:
        return [(place, value) for place, value in enumerate(self.values) if value is not None]

    @property
    def grid(self) -> list[float]:
        """Round values from below the lowest point to above the highest."""
        low, high = (extreme(value for _, value in self.points) for extreme in (min, max))
        step = _round_step(max(high - low, _LEAST_RANGE) / _GRID_LINES)
        return [n * step for n in range(math.floor(low / step), math.floor(high / step) + 2)]

    @property
    def labelled(self) -> range:
        return _labelled(self.labels)


def _round_step(least: float) -> float:
    power = 10 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _labelled(labels: Sequence[str]) -> range:
    return range(0, len(labels), math.ceil(len(labels) / _LABELS))
