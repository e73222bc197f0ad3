"""Numbers each source's documents, and finds repeated ids."""

from collections.abc import Iterable, Mapping

import numpy as np
import xxhash

from crosscurrent.actors.parcels import DUPLICATE
from crosscurrent.models.contract import State

_EMPTY: State = {"hashes": np.empty(0, np.uint64), "sequence": np.empty(0, np.int64)}


def hash_ids(ids: Iterable[str]) -> np.ndarray:
    return np.fromiter((xxhash.xxh3_64_intdigest(text.encode()) for text in ids), np.uint64)


class Ledger:
    """Remembers each source's last `horizon` ids, sorted by hash, whichever shard they came through."""

    def __init__(self, horizon: int, documents: Mapping[str, int], recent: Mapping[str, State]) -> None:
        self.horizon = horizon
        self.documents = dict(documents)
        self.recent = dict(recent)

    def number(self, source: str, hashes: np.ndarray) -> np.ndarray:
        """Each id's place in its source's sequence, or DUPLICATE."""
        recent, count = self.recent.get(source, _EMPTY), self.documents.get(source, 0)
        distinct, first = np.unique(hashes, return_index=True)
        slots = np.searchsorted(recent["hashes"], distinct)
        unseen = slots == np.searchsorted(recent["hashes"], distinct, side="right")
        accepted = np.sort(first[unseen]) if self.horizon else np.arange(len(hashes))
        sequence = np.full(len(hashes), DUPLICATE)
        sequence[accepted] = count + np.arange(len(accepted))
        self.documents[source] = count + len(accepted)

        numbers = np.insert(recent["sequence"], slots[unseen], sequence[first[unseen]])
        kept = numbers >= self.documents[source] - self.horizon
        known = np.insert(recent["hashes"], slots[unseen], distinct[unseen])
        self.recent[source] = {"hashes": known[kept], "sequence": numbers[kept]}
        return sequence


def recent_ids(ids: Iterable[str], sequence: np.ndarray) -> State:
    """A source's entry, rebuilt from its stored documents."""
    hashes = hash_ids(ids)
    order = np.argsort(hashes)
    return {"hashes": hashes[order], "sequence": np.asarray(sequence, np.int64)[order]}
