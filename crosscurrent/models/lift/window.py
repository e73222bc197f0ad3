"""The documents that a sampler keeps open to resampling."""

import numpy as np

from crosscurrent.models.contract import NO_TOPIC, State
from crosscurrent.models.lift.bags import Bags
from crosscurrent.tokens import Tokens

_COLUMNS = {
    "labels": np.int64,
    "confidence": np.float32,
    "languages": np.int32,
    "fingerprints": np.uint64,
    "strengths": np.float32,  # the n-th copy of a text counts for 1/n
    "ages": np.float64,  # the prior's age when the document was counted
}


class Window:
    labels: np.ndarray
    confidence: np.ndarray
    languages: np.ndarray
    fingerprints: np.ndarray
    strengths: np.ndarray
    ages: np.ndarray

    def __init__(self, state: State | None = None) -> None:
        if state is None:
            self.bags = Bags.counted(Tokens.from_words([]))
        else:
            self.bags = Bags(*(np.array(state[name]) for name in Bags._fields))
        for name, dtype in _COLUMNS.items():
            setattr(self, name, np.array(() if state is None else state[name], dtype))

    def __len__(self) -> int:
        return self.bags.size

    def append(self, bags: Bags) -> None:
        fingerprints = bags.fingerprints()
        copies = _copy_numbers(np.concatenate([self.fingerprints, fingerprints]))[len(self) :]
        values = NO_TOPIC, 0, bags.languages(), fingerprints, 1 / copies, 0
        for (name, dtype), value in zip(_COLUMNS.items(), values, strict=True):
            setattr(self, name, np.concatenate([getattr(self, name), np.full(bags.size, value, dtype)]))
        self.bags = self.bags.followed_by(bags)

    def release(self, count: int) -> None:
        self.bags = self.bags.take(np.arange(count, len(self)))
        for name in _COLUMNS:
            setattr(self, name, getattr(self, name)[count:].copy())

    def state(self) -> State:
        return self.bags._asdict() | {name: getattr(self, name).copy() for name in _COLUMNS}


def _copy_numbers(values: np.ndarray) -> np.ndarray:
    """1 where a value first appears, 2 where it appears again, and so on."""
    order = np.argsort(values, kind="stable")
    numbers = np.empty(len(values))
    numbers[order] = np.arange(1, len(values) + 1) - np.searchsorted(values[order], values[order])
    return numbers
