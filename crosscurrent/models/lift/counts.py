"""The sparse table of how much each subcorpus has used each word in each topic."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crosscurrent.models.jit import compiled, kernel_part
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.bags import Bags

NEGLIGIBLE = 0.01  # a count that has faded, or been cancelled, to less than this is dropped


class WordCounts(NamedTuple):
    """A table of counts, never changed in place. Row `i` is `words[i]`, with entries `starts[i]:starts[i + 1]`."""

    words: np.ndarray  # uint64, ascending
    starts: np.ndarray  # int64
    topics: np.ndarray  # int32 columns of the prior, which are not ids
    subcorpora: np.ndarray  # int32
    weights: np.ndarray  # float32

    @classmethod
    def empty(cls) -> "WordCounts":
        return cls.with_room(0, 0).frozen()

    @classmethod
    def with_room(cls, rows: int, entries: int) -> "WordCounts":
        """Return an empty table of this size, for a kernel to fill."""
        columns = (np.empty(entries, dtype) for dtype in (np.int32, np.int32, np.float32))
        return cls(np.empty(rows, np.uint64), np.zeros(rows + 1, np.int64), *columns)

    @classmethod
    def tally(cls, bags: Bags, topics: np.ndarray, subcorpora: np.ndarray, strengths: np.ndarray) -> "WordCounts":
        """Count each document in its topic and subcorpus. A strength may be negative, as in a table of changes."""
        uses = cls(bags.words, *_transpose(bags, topics, subcorpora, strengths))
        return _combine(cls.empty(), [uses], np.empty(0, np.int64), signed=True)

    @property
    def rows(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.words), dtype=np.int32), np.diff(self.starts))

    def first_rows(self, count: int) -> "WordCounts":
        entries = (column[: self.starts[count]] for column in self[2:])
        return WordCounts(self.words[:count], self.starts[: count + 1], *entries).frozen()

    def entries_of(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the entries of these words: each one's place in `words`, and in the table."""
        rows = find(self.words, words)
        lengths = np.where(rows >= 0, self.starts[rows + 1] - self.starts[rows], 0)
        places = np.repeat(np.arange(len(words)), lengths)
        return places, np.arange(len(places)) + (self.starts[rows] - lengths.cumsum() + lengths)[places]

    def frozen(self) -> "WordCounts":
        """Make the arrays read-only, as they are from other processes, so that kernels are compiled only once."""
        for array in self:
            array.flags.writeable = False
        return self

    def scaled(self, factor: float) -> "WordCounts":
        return self._replace(weights=self.weights * np.float32(factor))

    def moved(self, columns: np.ndarray) -> "WordCounts":
        """Move topic `k` to column `columns[k]`. Entries that meet stay apart."""
        return self._replace(topics=columns.astype(np.int32).take(self.topics))

    def merged(self, columns: np.ndarray) -> "WordCounts":
        """Move topic `k` to column `columns[k]`, adding up entries that meet and dropping those sent to -1."""
        is_shared = (columns < 0) | (np.bincount(columns + 1)[columns + 1] > 1)
        return _combine(self.moved(columns), [], np.flatnonzero(is_shared.take(self.topics)))

    def plus(self, changes: Sequence["WordCounts"]) -> "WordCounts":
        """Add the changes, and drop entries that have become negligible."""
        return _combine(self, changes, np.flatnonzero(self.weights < NEGLIGIBLE))

    def capped(self, most_words: int, most_entries: int) -> "WordCounts":
        """Drop the lightest words or entries past a cap, and some more so that newcomers have time to grow."""
        counts = self
        if len(counts.words) > most_words:
            totals = np.add.reduceat(counts.weights, counts.starts[:-1])
            counts = counts._keeping(np.repeat(_heaviest(totals, most_words), np.diff(counts.starts)))
        if len(counts.weights) > most_entries:
            counts = counts._keeping(_heaviest(counts.weights, most_entries))
        return counts

    def _keeping(self, entries: np.ndarray) -> "WordCounts":
        return self._replace(weights=self.weights * entries).plus([])


def _combine(base: WordCounts, parts: Sequence[WordCounts], untidy: np.ndarray, signed: bool = False) -> WordCounts:
    """Return the sum of some tables, with one entry for each (word, topic, subcorpus) and no empty row.

    A row of `base` is copied as it is, unless a part has its word or it holds one of the `untidy` entries.
    """
    parts = [WordCounts.empty(), *parts]
    words, topics, subcorpora, weights = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("words", "topics", "subcorpora", "weights")
    )
    starts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum()
    rest = WordCounts(words, starts, topics, subcorpora, weights).frozen()
    total = WordCounts.with_room(len(base.words) + len(words), entries := len(base.weights) + len(weights))
    places = np.full([max(base[i].max(initial=0), rest[i].max(initial=0)) + 1 for i in (2, 3)], -1, np.int32)
    order = np.argsort(words, kind="stable")
    return total.first_rows(_add_tables(base.frozen(), np.append(untidy, entries), rest, order, places, signed, total))


def find(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return where each wanted value is in an ascending array, or -1."""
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
    """Reorder the bags' entries from document by document to word by word."""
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


@kernel_part
def _copy_rows(table: WordCounts, first: int, stop: int, total: WordCounts, row_count: int) -> None:
    origin, end = np.uint64(table.starts[first]), np.uint64(total.starts[row_count])
    for row in range(stop - first):
        total.words[np.uint64(row_count + row)] = table.words[np.uint64(first + row)]
        total.starts[np.uint64(row_count + row + 1)] = table.starts[np.uint64(first + row + 1)] + np.int64(end - origin)
    for entry in range(np.uint64(table.starts[stop]) - origin):
        total.topics[end + entry] = table.topics[origin + entry]
        total.subcorpora[end + entry] = table.subcorpora[origin + entry]
        total.weights[end + entry] = table.weights[origin + entry]


@kernel_part
def _add_row(table: WordCounts, row: int, total: WordCounts, end: int, places: np.ndarray) -> int:
    """Add a row to the last row of the total, whose entries `places` finds. Return that row's new end."""
    for entry in range(np.uint64(table.starts[row]), np.uint64(table.starts[row + 1])):
        if table.topics[entry] < 0:
            continue
        topic, subcorpus = np.uint32(table.topics[entry]), np.uint32(table.subcorpora[entry])
        if places[topic, subcorpus] < 0:
            places[topic, subcorpus] = end
            total.topics[end], total.subcorpora[end], total.weights[end] = topic, subcorpus, table.weights[entry]
            end += 1
        else:
            total.weights[places[topic, subcorpus]] += table.weights[entry]
    return end


@compiled(_nrt=False)
def _add_tables(
    base: WordCounts,
    untidy: np.ndarray,
    rest: WordCounts,
    order: np.ndarray,
    places: np.ndarray,
    signed: bool,
    total: WordCounts,
) -> int:
    """Returns the total's rows. `rest` may hold a word in several rows, which `order` brings together."""
    row = position = row_count = next_untidy = int(np.int64(0))
    while True:
        first, has_more = row, position < len(order)
        word = rest.words[order[position]] if has_more else np.uint64(0)
        while untidy[next_untidy] < base.starts[row]:
            next_untidy += 1
        while row < len(base.words) and base.starts[row + 1] <= untidy[next_untidy]:
            if has_more and base.words[row] >= word:
                break
            row += 1
        _copy_rows(base, first, row, total, row_count)
        row_count += row - first
        kept = end = total.starts[row_count]
        if row < len(base.words) and (not has_more or base.words[row] <= word):
            word, end = base.words[row], _add_row(base, row, total, end, places)
            row += 1
        elif not has_more:
            return int(row_count)
        while position < len(order) and rest.words[order[position]] == word:
            end = _add_row(rest, order[position], total, end, places)
            position += 1
        for entry in range(np.uint64(kept), np.uint64(end)):
            topic, subcorpus, weight = total.topics[entry], total.subcorpora[entry], total.weights[entry]
            places[topic, subcorpus] = -1
            total.topics[kept], total.subcorpora[kept], total.weights[kept] = topic, subcorpus, weight
            kept += (abs(weight) if signed else weight) >= NEGLIGIBLE
        if kept > total.starts[row_count]:
            total.words[row_count], total.starts[row_count + 1] = word, kept
            row_count += 1
