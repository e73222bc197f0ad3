"""What a whole-corpus model has to supply."""

from typing import NamedTuple, Protocol

import numpy as np

from crosscurrent.models.contract import Assignments, Findings, State
from crosscurrent.models.pooled.corpus import Corpus


class Fit(NamedTuple):
    parameters: State  # all that `assign` needs
    assignments: Assignments  # the same as `assign` gives these documents
    findings: Findings


class Method(Protocol):
    def fit(self, corpus: Corpus, rng: np.random.Generator) -> Fit:
        """Fit a corpus that has at least one token. Topics and themes are numbered from 0."""

    def assign(self, parameters: State, corpus: Corpus) -> Assignments:
        """Assign topics to a corpus that has the vocabulary of the one that was fitted."""
