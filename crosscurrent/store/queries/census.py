"""The one scan of the documents that the counts come from: how many, and the earliest, by topic, source and period."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from crosscurrent.models.contract import NO_TOPIC
from crosscurrent.store.queries.axis import Axis, by_source
from crosscurrent.store.snapshot import Snapshot

NEVER = np.iinfo(np.int64).max


class Census(NamedTuple):
    """One row for each pair of topic and source, sorted by topic. Those with NO_TOPIC come first.

    The first column is for documents before the periods, and the last for those after them or with no time.
    """

    topics: np.ndarray  # [rows], after merges
    sources: np.ndarray  # [rows], indices
    documents: np.ndarray  # [rows, periods + 2]
    earliest: np.ndarray  # [rows, periods + 2], positions on the axis, or NEVER

    def rows(self, topic: int) -> slice:
        return slice(*np.searchsorted(self.topics, [topic, topic + 1]))


def take_census(snapshot: Snapshot, axis: Axis, sources: Sequence[str]) -> Census:
    columns, width = len(axis.periods) + 2, max(len(sources), 1)
    # Grouping on one number is faster than on three columns, and the result is smaller.
    cell = f"((coalesce(topic, {NO_TOPIC}) + 1) * {width} + {by_source({s: n for n, s in enumerate(sources)})})"
    found = snapshot.execute(
        f"""SELECT {cell} * {columns} + {axis.column} AS cell, count(*) AS documents,
                   coalesce(min({axis.position}), {NEVER}) AS earliest
        FROM stored.all_documents GROUP BY cell"""
    ).fetchnumpy()
    stored_pairs, column = np.divmod(np.asarray(found["cell"], np.int64), columns)
    stored_rows, stored_pairs = pd.factorize(stored_pairs)
    stored_topics, which = np.unique(stored_pairs // width - 1, return_inverse=True)
    entries = map(snapshot.catalogue.entry, stored_topics.tolist())
    topics = np.array([entry.topic if entry else NO_TOPIC for entry in entries], np.int64)[which]
    pairs, rows = np.unique(topics * width + stored_pairs % width, return_inverse=True)

    places, shape = rows[stored_rows] * columns + column, (len(pairs), columns)
    documents, earliest = np.zeros(shape, np.int64), np.full(shape, NEVER)
    np.add.at(documents.reshape(-1), places, found["documents"])
    np.minimum.at(earliest.reshape(-1), places, found["earliest"])
    return Census(pairs // width, pairs % width, documents, earliest)
