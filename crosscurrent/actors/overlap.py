"""Finds the records with no id that a file shares with the store.

Two people may both write "Great", so equal content proves nothing alone. A stretch of rows that are all stored proves
an overlap once its different texts come to PROOF characters. Each stored document is matched once by each file.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from crosscurrent.actors.identity import PROOF
from crosscurrent.store.identities import SEQUENCE_BITS


class Row(NamedTuple):
    """One of a file's records."""

    evidence: int
    stored: int  # the documents from other files that have its content
    free: list[int]  # the places of those that the file has not matched, rising. Equal rows share one list.


@dataclass
class Overlap:
    """What one file has matched so far."""

    bounds: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # the start and end of each run of places
    files: set[int] = field(default_factory=set)  # the tokens of the files whose one-off texts it repeats
    evidence: int = 0  # of the stretch that its last row lay in
    is_export: bool = False  # it repeats more than a stray text

    @classmethod
    def from_array(cls, state: np.ndarray) -> "Overlap":
        evidence, is_export, files = state[:3].tolist()
        return cls(state[3 + files :], set(state[3 : 3 + files].tolist()), evidence, bool(is_export))

    def to_array(self) -> np.ndarray:
        head = [self.evidence, self.is_export, len(self.files), *sorted(self.files)]
        return np.concatenate([np.array(head, np.int64), self.bounds])

    def has(self, places: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.bounds, places, "right") % 2 == 1

    def add(self, places: np.ndarray) -> None:
        """Note places that it had not matched. A bound that two runs share cancels out."""
        bounds, counts = np.unique(np.concatenate([self.bounds, places, places + 1]), return_counts=True)
        self.bounds = bounds[counts % 2 == 1]

    def match(
        self, rows: Sequence[Row], file_of: Mapping[int, int], overlaps: Mapping[int, "Overlap"], is_proven: bool
    ) -> dict[int, int]:
        """Return the place that each repeat matches, by its index in `rows`: the file's next records, in order.

        `file_of` gives the token of each place's file, and `overlaps` what other files have matched.
        """
        proven = self._proven(rows, is_proven)
        matches = {i: rows[i].free.pop() for i in proven if rows[i].stored == 1 and rows[i].free}
        self.files.update(file_of[place] for place in matches.values())
        editions = self.files | {file for file, other in overlaps.items() if other.files & self.files}
        for free in {id(row.free): row.free for row in rows}.values() if editions else ():
            free[:] = [place for place in free if file_of[place] in editions]
        repeated = np.sort(np.r_[self.bounds[::2], list(matches.values())].astype(np.int64))
        for i in proven:
            if i not in matches and (free := rows[i].free):
                matches[i] = free.pop(min(_first_among(free, repeated), len(free) - 1))
        # An export in another order leaves short rows alone among new ones.
        for i, (_, _, free) in enumerate(rows if self.is_export else ()):
            if i not in matches and free and (first := _first_among(free, repeated)) < len(free):
                matches[i] = free.pop(first)
        return matches

    def _proven(self, rows: Sequence[Row], is_proven: bool) -> list[int]:
        """Return the indices of the rows that lie in stretches with enough evidence. A known export needs half."""
        stretches = []
        for is_stored, group in groupby(range(len(rows)), lambda index: bool(rows[index].free)):
            stretch = list(group)
            added = sum(rows[i].evidence / rows[i].stored for i in stretch) if is_stored else 0
            self.evidence = min(PROOF, int(self.evidence + added + PROOF * is_proven)) if is_stored else 0
            self.is_export |= self.evidence == PROOF and sum(rows[i].stored == 1 for i in stretch) > 1
            stretches.append((stretch, self.evidence))
        needed = PROOF / 2 if self.is_export else PROOF
        return [i for stretch, evidence in stretches if evidence >= needed for i in stretch]


def _first_among(free: list[int], repeated: np.ndarray) -> int:
    """Return the index of the first free place that was not stored before all those of its source in `repeated`."""
    start = free[0] >> SEQUENCE_BITS << SEQUENCE_BITS
    index = int(repeated.searchsorted(start))
    earliest = int(repeated[index]) if index < len(repeated) else start
    # An export that goes back as far as its source's second document has the first too.
    return bisect_left(free, earliest) if earliest > start + 1 else 0
