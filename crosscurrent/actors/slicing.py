"""Cuts a source actor's window into files, so that a commit of a few documents rewrites only a few of them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import xxhash

from crosscurrent.actors.messages import Rows, join_rows, take_rows
from crosscurrent.store.parquet import Encoded, encode_table

_SLICE_ROWS, _MOST_SLICES = 500, 32  # readers pay for every file
_CHANGING_NUMBERS = ("number", "topic", "confidence", "story")  # a row's `reason` changes only with its topic


class WindowSlice(NamedTuple):
    digest: int
    content: Encoded | None  # None if the last commit has it


class WindowSlicer:
    """A slice is a range of the documents' numbers, and keeps its bounds from one commit to the next."""

    def __init__(self) -> None:
        self._bounds = np.empty(0)  # where each slice but the first begins
        self._seen: set[int] = set()  # the digests of the slices at the last commit...
        self._stored: set[int] = set()  # ...and of its files

    def slices(self, windows: list[Rows]) -> list[WindowSlice]:
        """Return the samplers' windows as slices, or as one if most rows have changed. Each keeps its rows' order."""
        rows = join_rows(windows)
        keys = np.concatenate([np.maximum.accumulate(np.nan_to_num(window["number"])) for window in windows])
        order = np.argsort(keys, kind="stable")
        cuts = self._cuts(keys[order])
        pieces = {_digest(rows, order[start:end]): order[start:end] for start, end in pairwise(cuts)}
        changed = sum(len(piece) for digest, piece in pieces.items() if digest not in self._seen)
        self._bounds, self._seen = keys[order[cuts[1:-1]]], set(pieces)
        if 2 * changed > len(order):
            pieces = {_digest(rows, order): order}
        stored, self._stored = self._stored, set(pieces)
        return [
            WindowSlice(digest, None if digest in stored else encode_table("window", take_rows(rows, np.sort(piece))))
            for digest, piece in pieces.items()
        ]

    def _cuts(self, keys: np.ndarray) -> list[int]:
        """Return where to cut the sorted keys. Slices that have shrunk are joined, and new rows fill new ones."""
        size, cuts = max(_SLICE_ROWS, len(keys) // _MOST_SLICES), [0]
        for start, end in pairwise([0, *np.searchsorted(keys, self._bounds).tolist(), len(keys)]):
            if end - cuts[-1] > size and cuts[-1] < start < end:
                cuts.append(start)
            if end - start > size * 9 // 8:  # with some slack, or every slice would be cut when the window shrinks
                cuts += range(start + size, end, size)
        return [*cuts, len(keys)]


def _digest(rows: Rows, which: np.ndarray) -> int:
    digest = xxhash.xxh3_128()
    for name in (*_CHANGING_NUMBERS, "sequence"):  # format 1 has no numbers
        digest.update(rows[name][which].astype(np.float64).tobytes())
    if "mentions" in rows:
        digest.update("\0".join(map(str, rows["mentions"][which])).encode())
    return digest.intdigest()
