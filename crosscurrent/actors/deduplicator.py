"""Numbers each source's documents, and finds repeated ids."""

from collections.abc import Iterable, Mapping

import numpy as np
import xxhash

from crosscurrent.actors.messages import DUPLICATE
from crosscurrent.models.contract import State

_EMPTY: State = {"hashes": np.empty(0, np.uint64), "sequence": np.empty(0, np.int64)}


def hash_ids(ids: Iterable[str]) -> np.ndarray:
    return np.fromiter((xxhash.xxh3_64_intdigest(text.encode()) for text in ids), np.uint64)


class Deduplicator:
    """Remembers each source's last `horizon` ids, sorted by hash, whichever shard they came through."""

    def __init__(self, horizon: int, documents: Mapping[str, int], recent: Mapping[str, State]) -> None:
        self.horizon = horizon
        self.documents = dict(documents)
        self.recent = dict(recent)

    def number(self, source: str, hashes: np.ndarray) -> np.ndarray:
        """Each id's place in its source's sequence, or DUPLICATE."""
        recent, count = self.recent.get(source, _EMPTY), self.documents.get(source, 0)
        distinct, first = _first_places(hashes)
        slots = np.searchsorted(recent["hashes"], distinct)
        unseen = (slots == len(recent["hashes"])) | (np.append(recent["hashes"], np.uint64(0))[slots] != distinct)
        is_accepted = np.full(len(hashes), not self.horizon)
        is_accepted[first[unseen]] = True
        sequence = np.where(is_accepted, count + is_accepted.cumsum() - 1, DUPLICATE)
        self.documents[source] = count + int(is_accepted.sum())

        # The driver does this for every shard's documents, and a stable sort merges two sorted runs in one pass.
        known = np.concatenate([recent["hashes"], distinct[unseen]])
        numbers = np.concatenate([recent["sequence"], sequence[first[unseen]]])
        kept = np.flatnonzero(numbers >= self.documents[source] - self.horizon)
        kept = kept[np.argsort(known[kept], kind="stable")]
        self.recent[source] = {"hashes": known[kept], "sequence": numbers[kept]}
        return sequence


def _first_places(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with `return_index`, but with the unstable sort, which is several times faster."""
    order = np.argsort(values)
    starts = np.flatnonzero(np.diff(values[order], prepend=~values[order[:1]]))
    return values[order[starts]], np.minimum.reduceat(order, starts)


def recent_ids(ids: Iterable[str], sequence: np.ndarray) -> State:
    """A source's entry, rebuilt from its stored documents."""
    hashes = hash_ids(ids)
    order = np.argsort(hashes)
    return {"hashes": hashes[order], "sequence": np.asarray(sequence, np.int64)[order]}
