"""λ: the prior over each topic's words, which all the sources share."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import digamma, gammaln


class WordPrior(NamedTuple):
    """The prior λ[word, slot] = `base[slot] + excess[word, slot]`. Most words, and all new ones, have no excess."""

    base: np.ndarray
    excess: sparse.csr_array

    @classmethod
    def flat(cls, value: float, words: int, slots: int) -> "WordPrior":
        return cls(np.full(slots, value), sparse.csr_array((words, slots)))

    @property
    def totals(self) -> np.ndarray:
        return self.base * self.excess.shape[0] + self.excess.sum(axis=0)

    def rows(self, words: np.ndarray) -> np.ndarray:
        return self.excess[words].toarray() + self.base

    def updated(self, counts: sparse.csr_array, floor: float) -> "WordPrior":
        """Return the prior updated by equation 13, on one source's feature counts.

        It gives 0 for a word that a topic lacks, hence the floor. For a topic that the source lacks it gives 0 / 0,
        and that topic keeps its λ.
        """
        cells, sizes, totals = counts.tocoo(), counts.sum(axis=0), self.totals
        old = self._at(cells)
        new = old * (digamma(old + cells.data) - digamma(old)) / (digamma(totals + sizes) - digamma(totals))[cells.col]
        learned = sparse.csr_array((np.maximum(new - floor, 0), cells.coords), counts.shape)
        kept = self.excess @ sparse.diags_array((sizes == 0).astype(np.float64))
        return WordPrior(np.where(sizes > 0, floor, self.base), (learned + kept).sorted_indices())

    def log_evidence(self, counts: sparse.csr_array) -> float:
        """Return the log probability of these tokens, with the topics' word distributions integrated out."""
        cells, totals = counts.tocoo(), self.totals
        prior = self._at(cells)
        of_words = gammaln(prior + cells.data) - gammaln(prior)
        return float(of_words.sum() + (gammaln(totals) - gammaln(totals + counts.sum(axis=0))).sum())

    def _at(self, cells: sparse.coo_array) -> np.ndarray:
        return self.base[cells.col] + (self.excess[cells.row, cells.col] if cells.nnz else 0)
