"""What travels between the samplers and the coordinator within a round. Its size follows what has changed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse


class CountChanges(NamedTuple):
    """A change to one source's counts."""

    source: str
    words: np.ndarray  # uint64, ascending
    counts: sparse.csr_array  # [words, slots]
    documents: np.ndarray  # for each slot


class Occurrences(NamedTuple):
    """The documents of one window that hold a word whose γ is in question."""

    repeats: sparse.csr_array  # [documents, the distinct proposed words in ascending order]
    feature_lengths: np.ndarray
    noise_lengths: np.ndarray


class McdmafpReport(NamedTuple):
    tally: CountChanges
    occurrences: Occurrences | None = None  # after a sweep
    time: float = np.nan  # of the batch, in a round's first step


class Changes(NamedTuple):
    """One step's difference to the prior."""

    tallies: Sequence[CountChanges]
    half_lives: float  # how far the older counts fade first
    flipped: Mapping[str, np.ndarray]  # source: the rows of the words whose γ changed
    proposals: np.ndarray  # the rows of the words to try flipping next
    pooled: bool  # the next sweep treats all sources as one
