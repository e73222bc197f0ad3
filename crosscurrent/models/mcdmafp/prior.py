"""All that has been learned. The coordinator and every process of samplers each keep a copy, in step.

Topics live in N slots. A slot has an id while it holds documents.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from crosscurrent.models.contract import NO_TOPIC, State
from crosscurrent.models.mcdmafp.messages import Changes, CountChanges
from crosscurrent.models.mcdmafp.word_prior import WordPrior

FADED = 0.01  # a document that weighs less is no longer resampled
NEGLIGIBLE = FADED / 2  # a count below this is dropped: no document that can still move is part of it


@dataclass(frozen=True)
class McdmafpPrior:
    """The model's counts, never changed in place. A source of None, or an unknown one, means all pooled."""

    sources: tuple[str, ...]
    words: np.ndarray  # uint64, ascending: a word's row is its place here
    counts: sparse.csr_array  # [words, sources × slots], of noise words too
    documents: np.ndarray  # [sources, slots]
    noise: np.ndarray  # [words, sources]: γ = 0
    word_prior: WordPrior
    ids: np.ndarray  # for each slot
    age: float = 0.0  # half-lives gone by
    proposals: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    pooled: bool = False

    @classmethod
    def empty(cls, slots: int, word_prior: float) -> "McdmafpPrior":
        words, counts, noise = np.empty(0, np.uint64), sparse.csr_array((0, 0)), np.empty((0, 0), bool)
        flat = WordPrior.flat(word_prior, 0, slots)
        return cls((), words, counts, np.empty((0, slots)), noise, flat, np.full(slots, NO_TOPIC))

    @property
    def slots(self) -> int:
        return len(self.ids)

    @property
    def occupied(self) -> np.ndarray:
        return self.documents_of(None) > 0

    def rows_of(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return which of these words are known, and the rows of those that are."""
        rows = np.searchsorted(self.words, words)
        known = rows < len(self.words)
        known[known] = self.words[rows[known]] == words[known]
        return known, rows[known]

    def documents_of(self, source: str | None) -> np.ndarray:
        return self.documents[self._members(source)].sum(axis=0)

    def noise_of(self, source: str | None) -> np.ndarray:
        return np.logical_and.reduce(self.noise[:, self._members(source)], axis=1)

    def counts_of(self, source: str | None) -> sparse.csr_array:
        """Return a source's counts: [words, slots]."""
        parts = [self.counts[:, member * self.slots : (member + 1) * self.slots] for member in self._members(source)]
        return sum(parts[1:], parts[0]) if parts else sparse.csr_array((0, self.slots))

    def feature_counts_of(self, source: str | None) -> sparse.csr_array:
        return sparse.diags_array((~self.noise_of(source)).astype(np.float64), format="csr") @ self.counts_of(source)

    def noise_counts_of(self, source: str | None) -> np.ndarray:
        return self.counts_of(source).sum(axis=1) * self.noise_of(source)

    def _members(self, source: str | None) -> list[int]:
        return [self.sources.index(source)] if source in self.sources else list(range(len(self.sources)))

    def after(self, changes: Changes) -> "McdmafpPrior":
        return self.counted(changes.tallies, changes.half_lives).searched(changes)

    def counted(self, tallies: Sequence[CountChanges], half_lives: float) -> "McdmafpPrior":
        """Fade, then add the tallies, making room for their new sources and words."""
        prior = self._with_sources([tally.source for tally in tallies])
        prior = prior._with_words(np.concatenate([tally.words for tally in tallies]))
        counts, documents = prior.counts * 0.5**half_lives, prior.documents * 0.5**half_lives
        for tally in tallies:
            member, cells = prior.sources.index(tally.source), tally.counts.tocoo()
            places = np.searchsorted(prior.words, tally.words)[cells.row], member * self.slots + cells.col
            counts += sparse.csr_array((cells.data, places), counts.shape)
            documents[member] += tally.documents
        counts.data[counts.data < NEGLIGIBLE] = 0
        counts.eliminate_zeros()
        documents[documents < NEGLIGIBLE] = 0
        return replace(prior, counts=counts, documents=documents, age=self.age + half_lives)

    def searched(self, changes: Changes) -> "McdmafpPrior":
        """Take up the flips of γ, and what the next sweep is to do."""
        noise = self.noise.copy()
        for source, rows in changes.flipped.items():
            noise[rows, self.sources.index(source)] ^= True
        return replace(self, noise=noise, proposals=changes.proposals, pooled=changes.pooled)

    def trimmed(self, most_words: int) -> "McdmafpPrior":
        """Return the prior with only the commonest words, and none that has faded away."""
        totals = self.counts.sum(axis=1)
        rows = np.sort(np.argsort(-totals, kind="stable")[: min(most_words, np.count_nonzero(totals))])
        word_prior = self.word_prior._replace(excess=self.word_prior.excess[rows])
        return replace(
            self, words=self.words[rows], counts=self.counts[rows], noise=self.noise[rows], word_prior=word_prior
        )

    def _with_sources(self, names: Sequence[str]) -> "McdmafpPrior":
        sources = tuple(dict.fromkeys([*self.sources, *names]))
        added = len(sources) - len(self.sources)
        if not added:
            return self
        return replace(
            self,
            sources=sources,
            counts=_widened(self.counts, self.counts.indptr, len(sources) * self.slots),
            documents=np.pad(self.documents, [(0, added), (0, 0)]),
            noise=np.column_stack([self.noise, *[self.noise_of(None)] * added]),
        )

    def _with_words(self, words: np.ndarray) -> "McdmafpPrior":
        """Return the prior with rows for these words. A new word starts as a feature."""
        new = np.unique(words[~self.rows_of(words)[0]])
        if not len(new):
            return self
        places = np.searchsorted(self.words, new)

        def spaced(table: sparse.csr_array) -> sparse.csr_array:
            return _widened(table, np.insert(table.indptr, places, table.indptr[places]), table.shape[1])

        return replace(
            self,
            words=np.insert(self.words, places, new),
            counts=spaced(self.counts),
            noise=np.insert(self.noise, places, False, axis=0),
            word_prior=self.word_prior._replace(excess=spaced(self.word_prior.excess)),
        )

    def state(self) -> State:
        """Return the state to save. Call it between rounds, when nothing is proposed or pooled."""
        state = {name: getattr(self, name) for name in ("words", "documents", "noise", "ids")}
        state |= {"sources": np.array(self.sources, str), "age": np.array([self.age]), "base": self.word_prior.base}
        for name, table in (("counts", self.counts), ("excess", self.word_prior.excess)):
            state |= {f"{name}_{part}": getattr(table, part) for part in _TABLE_PARTS}
        return state

    @classmethod
    def restore(cls, state: State) -> "McdmafpPrior":
        words, documents = state["words"], state["documents"]

        def table(name: str, columns: int) -> sparse.csr_array:
            parts = tuple(state[f"{name}_{part}"] for part in _TABLE_PARTS)
            return sparse.csr_array(parts, (len(words), columns), copy=True)

        word_prior = WordPrior(state["base"], table("excess", len(state["ids"])))
        sources, counts = tuple(state["sources"].tolist()), table("counts", documents.size)
        return cls(sources, words, counts, documents, state["noise"], word_prior, state["ids"], state["age"].item())


_TABLE_PARTS = ("data", "indices", "indptr")


def _widened(table: sparse.csr_array, offsets: np.ndarray, columns: int) -> sparse.csr_array:
    """Return the same entries, with room for more rows or columns."""
    return sparse.csr_array((table.data, table.indices, offsets), (len(offsets) - 1, columns))
