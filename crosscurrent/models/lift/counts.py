"""The sparse table of how much each subcorpus has used each word in each topic."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crosscurrent.models.jit import compiled
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.bags import Bags

NEGLIGIBLE = 0.01  # a count that has faded, or been cancelled, to less than this is dropped


class WordCounts(NamedTuple):
    """Row `i` is the word `words[i]`, and holds the entries `starts[i]:starts[i + 1]`. Never changed in place."""

    words: np.ndarray  # uint64, ascending
    starts: np.ndarray  # int64
    topics: np.ndarray  # int32 columns of the prior, which are not ids
    subcorpora: np.ndarray  # int32
    weights: np.ndarray  # float32

    @classmethod
    def empty(cls) -> "WordCounts":
        nothing = np.empty(0, np.int32)
        return cls(np.empty(0, np.uint64), np.zeros(1, np.int64), nothing, nothing, np.empty(0, np.float32)).frozen()

    @classmethod
    def tally(cls, bags: Bags, topics: np.ndarray, subcorpora: np.ndarray, strengths: np.ndarray) -> "WordCounts":
        """Count each document in its topic and subcorpus. A strength may be negative, as in a table of changes."""
        return combine([cls(bags.words, *_transpose(bags, topics, subcorpora, strengths))], signed=True)

    @property
    def rows(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.words), dtype=np.int32), np.diff(self.starts))

    def entries_of(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The entries of these words: each one's place in `words`, and in the table."""
        rows = find(self.words, words)
        lengths = np.where(rows >= 0, self.starts[rows + 1] - self.starts[rows], 0)
        places = np.repeat(np.arange(len(words)), lengths)
        return places, np.arange(len(places)) + (self.starts[rows] - lengths.cumsum() + lengths)[places]

    def frozen(self) -> "WordCounts":
        """Read-only, as tables arrive from other processes, so that kernels are compiled for one kind of array."""
        for array in self:
            array.flags.writeable = False
        return self

    def scaled(self, factor: float) -> "WordCounts":
        return self._replace(weights=self.weights * np.float32(factor))

    def moved(self, columns: np.ndarray) -> "WordCounts":
        """With topic `k` in column `columns[k]`. `combine` adds up those that meet, and drops those sent to -1."""
        return self._replace(topics=columns.astype(np.int32).take(self.topics))

    def capped(self, most_words: int, most_entries: int) -> "WordCounts":
        """Past a cap, the lightest words or entries go, and some more so that newcomers have time to grow."""
        counts = self
        if len(counts.words) > most_words:
            totals = np.add.reduceat(counts.weights, counts.starts[:-1])
            counts = counts._keeping(np.repeat(_heaviest(totals, most_words), np.diff(counts.starts)))
        if len(counts.weights) > most_entries:
            counts = counts._keeping(_heaviest(counts.weights, most_entries))
        return counts

    def _keeping(self, entries: np.ndarray) -> "WordCounts":
        return combine([self._replace(weights=self.weights * entries)])


def combine(parts: Sequence[WordCounts], signed: bool = False) -> WordCounts:
    """The sum of some tables, with one entry for each (word, topic, subcorpus) and no empty row."""
    words, topics, subcorpora, weights = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("words", "topics", "subcorpora", "weights")
    )
    starts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum()
    order = np.argsort(words, kind="stable")
    shape = (int(topics.max(initial=0)) + 1, int(subcorpora.max(initial=0)) + 1)
    return WordCounts(*_combine(order, WordCounts(words, starts, topics, subcorpora, weights), shape, signed)).frozen()


def find(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted value is in an ascending array, or -1."""
    if not len(known):
        return np.full(len(wanted), -1)
    places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return np.where(known[places] == wanted, places, -1)


def _heaviest(weights: np.ndarray, cap: int) -> np.ndarray:
    count = int(cap * hp.CAP_REFILL)
    least = np.partition(weights, -count)[-count]
    is_kept = weights > least
    is_kept[np.flatnonzero(weights == least)[: count - is_kept.sum()]] = True
    return is_kept


@compiled()
def _transpose(bags: Bags, topics: np.ndarray, subcorpora: np.ndarray, strengths: np.ndarray) -> tuple[np.ndarray, ...]:
    """From document by document to word by word."""
    starts = np.zeros(len(bags.words) + 1, np.int64)
    for word in bags.indices:
        starts[word + 1] += 1
    for word in range(len(bags.words)):
        starts[word + 1] += starts[word]
    free, weights = starts.copy(), np.empty_like(bags.weights)
    entry_topics, entry_subcorpora = np.empty_like(bags.indices), np.empty_like(bags.indices)
    for document in range(len(topics)):
        for token in range(bags.offsets[document], bags.offsets[document + 1]):
            entry = free[bags.indices[token]]
            free[bags.indices[token]] += 1
            entry_topics[entry], entry_subcorpora[entry] = topics[document], subcorpora[document]
            weights[entry] = bags.weights[token] * strengths[document]
    return starts, entry_topics, entry_subcorpora, weights


@compiled()
def _combine(order: np.ndarray, table: WordCounts, shape: tuple[int, int], signed: bool) -> tuple[np.ndarray, ...]:
    """`table` may hold a word in several rows, which `order` brings together."""
    words, starts = np.empty_like(table.words), np.zeros(len(table.starts), np.int64)
    topics, subcorpora, weights = (
        np.empty_like(table.topics),
        np.empty_like(table.subcorpora),
        np.empty_like(table.weights),
    )
    places = np.full(shape, -1, np.int32)
    row_count = end = 0
    for position, row in enumerate(order):
        for entry in range(table.starts[row], table.starts[row + 1]):
            topic, subcorpus = table.topics[entry], table.subcorpora[entry]
            if topic < 0:
                continue
            if places[topic, subcorpus] < 0:
                places[topic, subcorpus] = end
                topics[end], subcorpora[end], weights[end] = topic, subcorpus, table.weights[entry]
                end += 1
            else:
                weights[places[topic, subcorpus]] += table.weights[entry]
        if position + 1 < len(order) and table.words[order[position + 1]] == table.words[row]:
            continue
        kept = starts[row_count]
        for entry in range(kept, end):
            places[topics[entry], subcorpora[entry]] = -1
            topics[kept], subcorpora[kept], weights[kept] = topics[entry], subcorpora[entry], weights[entry]
            kept += (abs(weights[entry]) if signed else weights[entry]) >= NEGLIGIBLE
        end = kept
        if end > starts[row_count]:
            words[row_count], starts[row_count + 1] = table.words[row], end
            row_count += 1
    return words[:row_count], starts[: row_count + 1], topics[:end], subcorpora[:end], weights[:end]
