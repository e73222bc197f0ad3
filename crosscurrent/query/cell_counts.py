"""The one scan of the documents that the counts come from: how many, by topic, source and period."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crosscurrent.models.contract import NO_TOPIC
from crosscurrent.query.axis import source_index
from crosscurrent.store.snapshot import Snapshot


class CellCounts(NamedTuple):
    """One entry for each topic, source and column that has documents, sorted in that order. NO_TOPIC comes first.

    It is sparse, since most of a run's thousands of sources have nothing on most topics.
    """

    topics: np.ndarray  # after merges
    sources: np.ndarray  # indices
    columns: np.ndarray  # the period, from 1. 0 is before the first; the last plus 1 is after it, or no time.
    documents: np.ndarray
    periods: int

    def of(self, topics: Sequence[int]) -> "CellCounts":
        if len(topics) == 1:
            return self._taken(slice(*np.searchsorted(self.topics, [topics[0], topics[0] + 1])))
        return self._taken(np.isin(self.topics, topics))

    def by_period(self, rows: np.ndarray, height: int) -> np.ndarray:
        """Sum the entries into an array of shape (height, periods), given the row of each."""
        width = self.periods + 2
        sums = np.bincount(rows * width + self.columns, self.documents, height * width)
        return sums.astype(np.int64).reshape(height, width)[:, 1:-1]

    def _taken(self, which: slice | np.ndarray) -> "CellCounts":
        return CellCounts(
            self.topics[which], self.sources[which], self.columns[which], self.documents[which], self.periods
        )


def count_cells(snapshot: Snapshot, sources: Sequence[str], documents: str, column: str, periods: int) -> CellCounts:
    """Count the SQL relation `documents` by topic, source and period. `column` is the SQL for the period."""
    width = periods + 2
    cells = max(len(sources), 1) * width
    # Grouping on one number is faster than on three columns, and the result is smaller.
    found = snapshot.execute(
        f"""SELECT (coalesce(topic, {NO_TOPIC}) + 1) * {cells} + {source_index(sources)} * {width} + {column} AS cell,
                   count(*) AS documents
        FROM {documents} GROUP BY cell HAVING cell IS NOT NULL"""
    ).fetchnumpy()
    stored, places = np.divmod(np.asarray(found["cell"], np.int64), cells)
    stored_topics, which = np.unique(stored - 1, return_inverse=True)
    entries = map(snapshot.catalogue.entry, stored_topics.tolist())
    current = np.array([entry.topic if entry else NO_TOPIC for entry in entries], np.int64)
    keys, rows = np.unique(current[which] * cells + places, return_inverse=True)
    counts = np.bincount(rows, found["documents"], len(keys)).astype(np.int64)
    return CellCounts(keys // cells, keys % cells // width, keys % width, counts, periods)
