"""Numbers each source's documents, and finds repeated ids."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import xxhash

from crosscurrent.actors.messages import DUPLICATE, Rows, take_rows
from crosscurrent.actors.pooling import FEW_SOURCES
from crosscurrent.models.contract import State

_COLUMNS = {"keys": np.uint64, "sources": np.int32, "sequence": np.int64, "numbers": np.int64}
_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # odd, so that one id has a different key in every source


def hash_ids(ids: Iterable[str]) -> np.ndarray:
    return np.fromiter((xxhash.xxh3_64_intdigest(text.encode()) for text in ids), np.uint64)


class Deduplicator:
    """Remembers each source's last `horizon` ids, whichever shard they came through, in one table sorted by key.

    A source's code is its place in `documents`, whose order the manifest keeps. With more than FEW_SOURCES sources,
    an id is also forgotten after FEW_SOURCES horizons of the whole run, which bounds the table.
    """

    def __init__(self, horizon: int, documents: Mapping[str, int], state: State | None = None) -> None:
        self.horizon = horizon
        self.codes = {source: code for code, source in enumerate(documents)}
        self.counts = np.array(list(documents.values()), np.int64)
        self.recent: Rows = {name: np.array(state[name] if state else (), kind) for name, kind in _COLUMNS.items()}

    @property
    def documents(self) -> dict[str, int]:
        return dict(zip(self.codes, self.counts.tolist(), strict=True))

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    def encode(self, sources: Sequence[str]) -> np.ndarray:
        codes = np.array([self.codes.setdefault(source, len(self.codes)) for source in sources], np.int32)
        self.counts = np.concatenate([self.counts, np.zeros(len(self.codes) - len(self.counts), np.int64)])
        return codes

    def number(self, sources: np.ndarray, id_hashes: np.ndarray) -> np.ndarray:
        """Each id's place in its source's sequence, or DUPLICATE."""
        keys = _keys(sources, id_hashes)
        distinct, first = _first_places(keys)
        slots = np.searchsorted(self.recent["keys"], distinct)
        is_listed = slots < len(self.recent["keys"])
        is_listed[is_listed] = self.recent["keys"][slots[is_listed]] == distinct[is_listed]
        is_new = ~is_listed
        is_new[is_listed] = ~self._is_recent(slots[is_listed])

        is_accepted = np.full(len(keys), not self.horizon)
        is_accepted[first[is_new]] = True
        numbers = self.total + is_accepted.cumsum() - 1
        sequence = np.full(len(keys), DUPLICATE)
        sequence[is_accepted] = self._count(sources[is_accepted])

        renewed = is_new & is_listed
        for name, column in zip(_COLUMNS, (keys, sources, sequence, numbers), strict=True):
            self.recent[name][slots[renewed]] = column[first[renewed]]
            self.recent[name] = np.insert(self.recent[name], slots[~is_listed], column[first[~is_listed]])
        return sequence

    def load(self, known: Mapping[str, State]) -> None:
        """Start from each source's `hashes` and their `sequence`, as format 1 kept them and as documents give them."""
        tables = [self.recent, *(self._rows(source, ids) for source, ids in known.items())]
        rows = {name: np.concatenate([each[name] for each in tables]).astype(kind) for name, kind in _COLUMNS.items()}
        self.recent = take_rows(rows, np.lexsort((-rows["sequence"], rows["keys"])))

    def state(self) -> State:
        self.recent = take_rows(self.recent, self._is_recent(slice(None)))
        return self.recent

    def _rows(self, source: str, ids: State) -> Rows:
        sources = np.full(len(ids["hashes"]), self.codes[source])
        columns = (_keys(sources, ids["hashes"]), sources, ids["sequence"], np.full(len(sources), self.total - 1))
        return dict(zip(_COLUMNS, columns, strict=True))

    def _is_recent(self, slots: np.ndarray | slice) -> np.ndarray:
        rows = take_rows(self.recent, slots)
        oldest = self.total - FEW_SOURCES * self.horizon if len(self.codes) > FEW_SOURCES else 0
        return (rows["sequence"] >= self.counts[rows["sources"]] - self.horizon) & (rows["numbers"] >= oldest)

    def _count(self, sources: np.ndarray) -> np.ndarray:
        order = np.argsort(sources, kind="stable")
        added = np.bincount(sources, minlength=len(self.counts))
        sequence = np.empty(len(sources), np.int64)
        sequence[order] = np.arange(len(sources)) + (self.counts - (added.cumsum() - added))[sources[order]]
        self.counts += added
        return sequence


def _keys(sources: np.ndarray, id_hashes: np.ndarray) -> np.ndarray:
    return id_hashes + sources.astype(np.uint64) * _SPREAD


def _first_places(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with `return_index`, but with the unstable sort, which is several times faster."""
    order = np.argsort(values)
    starts = np.flatnonzero(np.diff(values[order], prepend=~values[order[:1]]))
    return values[order[starts]], np.minimum.reduceat(order, starts)
