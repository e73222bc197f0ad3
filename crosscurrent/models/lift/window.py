"""The documents that a sampler keeps open to resampling."""

import numpy as np

from crosscurrent.models.contract import NO_TOPIC, State
from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.counts import find
from crosscurrent.models.lift.languages import FORMAT_1_LANGUAGES, without_strays
from crosscurrent.models.lift.prior import LiftPrior
from crosscurrent.tokens import Tokens

_COLUMNS = {
    "labels": np.int64,
    "certainty": np.float32,
    "evidence": np.float32,
    "ages": np.float64,
    "detected_languages": str,
    "languages": str,
    "fingerprints": np.uint64,
    "strengths": np.float32,
    "drawn": bool,
}


class DocumentWindow:
    """The documents that a sampler can still move, oldest first."""

    labels: np.ndarray
    certainty: np.ndarray
    evidence: np.ndarray
    ages: np.ndarray  # the prior's age when the document was counted; -inf once its topic has been retired
    detected_languages: np.ndarray
    languages: np.ndarray  # whose rates the document is measured against
    fingerprints: np.ndarray
    strengths: np.ndarray  # the n-th copy of a text counts for 1/n, so that a flood of reposts says little
    drawn: np.ndarray  # guidance drew it to its topic, so it is placed afresh if that is undone

    def __init__(self, state: State | None = None) -> None:
        if state is None:
            self.bags, self.vectors = Bags.counted(Tokens.from_words([])), np.empty((0, 0), np.float32)
        else:
            self.bags = _restored_bags(state)
            self.vectors = np.array(state["vectors"])
            if "detected_languages" not in state:
                codes = np.array(FORMAT_1_LANGUAGES)[state["languages"]]
                state = state | {"detected_languages": codes, "languages": codes, "drawn": np.zeros(len(codes))}
        for name, dtype in _COLUMNS.items():
            setattr(self, name, np.array(() if state is None else state[name], dtype))

    def __len__(self) -> int:
        return self.bags.size

    def append(self, bags: Bags, vectors: np.ndarray, detected: np.ndarray, prior: LiftPrior) -> None:
        languages = without_strays(detected, self.detected_languages, prior.known_languages())
        fingerprints = bags.fingerprints()
        earlier = self.fingerprints[find(np.sort(fingerprints), self.fingerprints) >= 0]
        copies = _copy_numbers(np.concatenate([earlier, fingerprints]))[len(earlier) :]
        values = NO_TOPIC, 0, 0, prior.age, detected, languages, fingerprints, 1 / copies, False
        for (name, dtype), value in zip(_COLUMNS.items(), values, strict=True):
            setattr(
                self, name, np.concatenate([getattr(self, name), np.broadcast_to(np.asarray(value, dtype), bags.size)])
            )
        dimension = max(self.vectors.shape[1], vectors.shape[1])  # documents that came with no vector get zeros
        parts = [p if p.shape[1] else np.zeros((len(p), dimension), np.float32) for p in (self.vectors, vectors)]
        self.bags, self.vectors = self.bags.followed_by(bags), np.concatenate(parts)

    def release(self, count: int) -> None:
        self.bags = self.bags.take(np.arange(count, len(self)))
        for name in (*_COLUMNS, "vectors"):
            setattr(self, name, getattr(self, name)[count:].copy())

    def state(self) -> State:
        """Return the state, in which a document's entries stay the same while others come and go."""
        bags = {
            "lengths": self.bags.lengths,
            "hashes": self.bags.words[self.bags.indices],
            "weights": self.bags.weights,
        }
        return bags | {"vectors": self.vectors} | {name: getattr(self, name).copy() for name in _COLUMNS}


def _restored_bags(state: State) -> Bags:
    if "hashes" not in state:  # formats 1 and 2
        return Bags(*(np.array(state[name]) for name in Bags._fields))
    words, indices = np.unique(state["hashes"], return_inverse=True)
    return Bags(np.append(0, state["lengths"].cumsum()), indices.astype(np.int32), np.array(state["weights"]), words)


def _copy_numbers(values: np.ndarray) -> np.ndarray:
    """Number each value's appearances: 1 where it first appears, 2 where it appears again, and so on."""
    order = np.argsort(values, kind="stable")
    numbers = np.empty(len(values))
    numbers[order] = np.arange(1, len(values) + 1) - np.searchsorted(values[order], values[order])
    return numbers
