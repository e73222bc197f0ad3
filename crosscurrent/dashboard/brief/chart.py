"""The brief's one chart: stacked bars, laid out here so that it prints whole and needs no script."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_LABELS = 8
_GRID_LINES = 4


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
        power = 10 ** max(0, math.floor(math.log10(tallest / _GRID_LINES)))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * _GRID_LINES >= tallest)
        return range(0, tallest + step, step)

    @property
    def labelled(self) -> range:
        return range(0, len(self.labels), math.ceil(len(self.labels) / _LABELS))

    def bars(self) -> Iterator[Bar]:
        for place in range(len(self.labels)):
            bottom = 0
            for layer in self.layers:
                if height := layer.values[place]:
                    yield Bar(place, bottom, height, layer.colour)
                    bottom += height
