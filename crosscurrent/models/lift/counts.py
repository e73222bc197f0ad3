"""The sparse table of how much each voice has used each word in each topic."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

NEGLIGIBLE = 0.01  # a count that has faded, or been cancelled, to less than this is dropped


class Counts(NamedTuple):
    """Row `i` is the word `words[i]`, and holds the entries `starts[i]:starts[i + 1]`. Never changed in place."""

    words: np.ndarray  # uint64, ascending
    starts: np.ndarray  # int64
    topics: np.ndarray  # int32 columns of the prior, which are not ids
    voices: np.ndarray  # int32
    weights: np.ndarray  # float32

    @classmethod
    def empty(cls) -> "Counts":
        nothing = np.empty(0, np.int32)
        return cls(np.empty(0, np.uint64), np.zeros(1, np.int64), nothing, nothing, np.empty(0, np.float32)).frozen()

    @classmethod
    def tally(
        cls, words: np.ndarray, rows: np.ndarray, topics: np.ndarray, voices: np.ndarray, weights: np.ndarray
    ) -> "Counts":
        """Add up entries given in any order. `rows` index `words`. Sums may be negative, as in a table of changes."""
        starts, order = _group(rows, len(words))
        return combine([cls(words, starts, topics[order], voices[order], weights[order])], signed=True)

    @property
    def rows(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.words), dtype=np.int32), np.diff(self.starts))

    def frozen(self) -> "Counts":
        """Read-only, as tables arrive from other processes, so that kernels are compiled for one kind of array."""
        for array in self:
            array.flags.writeable = False
        return self

    def scaled(self, factor: float) -> "Counts":
        return self._replace(weights=self.weights * np.float32(factor))

    def moved(self, columns: np.ndarray) -> "Counts":
        """With topic `k` in column `columns[k]`. `combine` adds up those that meet, and drops those sent to -1."""
        return self._replace(topics=columns.astype(np.int32).take(self.topics))

    def keeping(self, entries: np.ndarray) -> "Counts":
        return combine([self._replace(weights=self.weights * entries)])


def combine(parts: Sequence[Counts], signed: bool = False) -> Counts:
    """The sum of some tables, with one entry for each (word, topic, voice) and no empty row."""
    words, topics, voices, weights = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("words", "topics", "voices", "weights")
    )
    starts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum()
    order = np.argsort(words, kind="stable")
    shape = (int(topics.max(initial=0)) + 1, int(voices.max(initial=0)) + 1)
    return Counts(*_combine(order, Counts(words, starts, topics, voices, weights), shape, signed)).frozen()


def find(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted value is in an ascending array, or -1."""
    if not len(known):
        return np.full(len(wanted), -1)
    places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return np.where(known[places] == wanted, places, -1)


@njit(cache=True, nogil=True)
def _group(rows: np.ndarray, row_count: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort."""
    starts = np.zeros(row_count + 1, np.int64)
    for row in rows:
        starts[row + 1] += 1
    for row in range(row_count):
        starts[row + 1] += starts[row]
    free, order = starts.copy(), np.empty(len(rows), np.int64)
    for entry, row in enumerate(rows):
        order[free[row]] = entry
        free[row] += 1
    return starts, order


@njit(cache=True, nogil=True)
def _combine(order: np.ndarray, table: Counts, shape: tuple[int, int], signed: bool) -> tuple[np.ndarray, ...]:
    """`table` may hold a word in several rows, which `order` brings together."""
    words, starts = np.empty_like(table.words), np.zeros(len(table.starts), np.int64)
    topics, voices, weights = np.empty_like(table.topics), np.empty_like(table.voices), np.empty_like(table.weights)
    places = np.full(shape, -1, np.int32)
    row_count = end = 0
    for position, row in enumerate(order):
        for entry in range(table.starts[row], table.starts[row + 1]):
            topic, voice = table.topics[entry], table.voices[entry]
            if topic < 0:
                continue
            if places[topic, voice] < 0:
                places[topic, voice] = end
                topics[end], voices[end], weights[end] = topic, voice, table.weights[entry]
                end += 1
            else:
                weights[places[topic, voice]] += table.weights[entry]
        if position + 1 < len(order) and table.words[order[position + 1]] == table.words[row]:
            continue
        kept = starts[row_count]
        for entry in range(kept, end):
            places[topics[entry], voices[entry]] = -1
            topics[kept], voices[kept], weights[kept] = topics[entry], voices[entry], weights[entry]
            kept += (abs(weights[entry]) if signed else weights[entry]) >= NEGLIGIBLE
        end = kept
        if end > starts[row_count]:
            words[row_count], starts[row_count + 1] = table.words[row], end
            row_count += 1
    return words[:row_count], starts[: row_count + 1], topics[:end], voices[:end], weights[:end]
