"""What people's examples teach about a topic: a linear score of how much a document is like them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.counts import find


class Lesson(NamedTuple):
    """What the documents that were put into one topic, or those that were kept out of it, teach the model."""

    topic: int
    belong: bool
    words: np.ndarray  # uint64, ascending
    weights: np.ndarray
    baseline: float  # the mean weight of a word in ordinary text
    fingerprints: np.ndarray  # of the examples

    def likeness(self, bags: Bags) -> np.ndarray:
        """Score each document's likeness: on average 1 for the examples, and 0 for ordinary documents."""
        weights = np.append(self.weights, 0)[find(self.words, bags.words)] - self.baseline
        return bags.sums(weights[bags.indices] * bags.weights)


def sorted_ids(values: Sequence[int] | frozenset[int] = ()) -> np.ndarray:
    return np.array(sorted(values), np.int64)


@dataclass(frozen=True)
class Steering:
    """People's guidance, as it travels with the prior. It is worked out afresh after each round, and never saved."""

    protected: np.ndarray = field(default_factory=sorted_ids)  # with all that are taught or made
    made: np.ndarray = field(default_factory=sorted_ids)
    withdrawn: np.ndarray = field(default_factory=sorted_ids)
    lessons: tuple[Lesson, ...] = ()
    digest: int = 0  # changes when the examples do, which tells a sampler to go through its window again
