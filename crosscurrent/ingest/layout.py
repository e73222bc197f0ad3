"""Tells people which columns were taken for what."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from crosscurrent.ingest.columns import Path


class Layout(NamedTuple):
    """How an input's records are read. Columns are named as `fields` would name them."""

    text: tuple[str, ...]
    time: tuple[str, ...]
    source: tuple[str, ...]
    attributes: tuple[str, ...]
    absent_attributes: tuple[str, ...] = ()  # which the settings name, and the first records lack
    export: str | None = None  # the platform whose export it is

    def __str__(self) -> str:
        parts = [
            *([f"read as {self.export}"] if self.export else []),
            f"text from {_listed(self.text)}",
            f"time from {_listed(self.time)}" if self.time else "no time column",
            f"source from {_listed(self.source)}" if self.source else "no source column",
            f"attributes kept: {_listed(self.attributes) or 'none'}",
            *([f"attributes not found: {_listed(self.absent_attributes)}"] if self.absent_attributes else []),
        ]
        return "; ".join(parts)


def dotted(paths: Iterable[Path | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(".".join(map(str, path)) for path in paths if path))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name.strip()) for name in names)
