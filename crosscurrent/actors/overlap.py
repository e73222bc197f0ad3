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

_NEAR_THE_START = 3  # documents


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
    # By source, the first place that it has surely repeated. A stray text, which may match by chance, does not count.
    earliest: dict[int, int] = field(default_factory=dict)

    @classmethod
    def from_array(cls, state: np.ndarray) -> "Overlap":
        files, earliest, bounds = np.split(state[3:], state[1:3].cumsum())
        return cls(bounds, set(files.tolist()), int(state[0]), {p >> SEQUENCE_BITS: p for p in earliest.tolist()})

    def to_array(self) -> np.ndarray:
        head = [self.evidence, len(self.files), len(self.earliest), *sorted(self.files), *self.earliest.values()]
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
        for i in proven:
            if i not in matches and (free := rows[i].free):
                matches[i] = free.pop(min(self._first_repeated(free), len(free) - 1))
        # An export in another order leaves rows alone among new ones.
        for i, (_, _, free) in enumerate(rows if self.earliest else ()):
            if i not in matches and free and (first := self._first_repeated(free)) < len(free):
                matches[i] = free.pop(first)
        return matches

    def _proven(self, rows: Sequence[Row], is_proven: bool) -> list[int]:
        """Return the indices of the rows that lie in stretches with enough evidence, and note where they begin."""
        proven = []
        for is_stored, group in groupby(range(len(rows)), lambda index: bool(rows[index].free)):
            stretch = list(group)
            added = sum(rows[i].evidence / rows[i].stored for i in stretch) if is_stored else 0
            self.evidence = min(PROOF, int(self.evidence + added + PROOF * is_proven)) if is_stored else 0
            proven += stretch if self.evidence == PROOF else []
            one_offs = [rows[i] for i in stretch if is_stored and rows[i].stored == 1]
            if len(one_offs) > 1 and sum(row.evidence for row in one_offs) >= PROOF:
                for place in (row.free[0] for row in one_offs):
                    source = place >> SEQUENCE_BITS
                    self.earliest[source] = min(place, self.earliest.get(source, place))
        return proven

    def _first_repeated(self, free: list[int]) -> int:
        """Return the index of the first free place that is not older than all that the file surely repeats."""
        source = free[0] >> SEQUENCE_BITS
        earliest = self.earliest.get(source, 0)
        # An export that goes back nearly to its source's start has the first documents too.
        return bisect_left(free, earliest) if earliest - (source << SEQUENCE_BITS) > _NEAR_THE_START else 0
