"""Documents over a fixed vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from crosscurrent.tokens import Tokens


def tally(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], weights: np.ndarray | None = None
) -> sparse.csr_array:
    """Return how often each (row, column) pair occurs, or the sum of its weights."""
    values = np.ones(len(rows)) if weights is None else weights
    return sparse.csr_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


@dataclass(frozen=True)
class Corpus:
    """Tokens in reading order. Token `i` is word `vocabulary[words[i]]` of document `documents[i]`."""

    documents: np.ndarray  # int32, rising
    words: np.ndarray  # int32
    vocabulary: np.ndarray  # uint64 hashes, sorted
    sources: np.ndarray  # each document's index into `source_names`
    source_names: Sequence[str] = ("",)
    embeddings: np.ndarray | None = None  # of the documents

    def __len__(self) -> int:
        return len(self.sources)

    @cached_property
    def offsets(self) -> np.ndarray:
        return np.searchsorted(self.documents, np.arange(len(self) + 1))

    @cached_property
    def counts(self) -> sparse.csr_array:
        """The count of each word in each document: [documents, words]."""
        return tally(self.documents, self.words, (len(self), len(self.vocabulary)))

    @cached_property
    def frequencies(self) -> np.ndarray:
        return np.bincount(self.words, minlength=len(self.vocabulary))

    @classmethod
    def encode(cls, tokens: Tokens, vocabulary: np.ndarray) -> Self:
        """Encode tokens in a vocabulary, leaving out the words that it lacks."""
        known = np.isin(tokens.words, vocabulary)[tokens.indices]
        words = np.searchsorted(vocabulary, tokens.words).astype(np.int32)[tokens.indices]
        documents = np.repeat(np.arange(len(tokens), dtype=np.int32), tokens.lengths)
        return cls(documents[known], words[known], vocabulary, np.zeros(len(tokens), np.int64))

    @classmethod
    def gather(cls, tokens: Tokens, sources: Sequence[str] | None, min_documents: int, max_words: int) -> Self:
        """Build a corpus without rare words, except for those of a document that has no others."""
        whole = cls.encode(tokens, np.sort(tokens.words))
        spread = np.bincount(whole.counts.indices, minlength=len(whole.vocabulary))
        kept = spread >= min_documents
        bare = whole.counts @ kept == 0
        kept[whole.words[bare[whole.documents]]] = True
        kept[np.lexsort((-spread, ~kept))[max_words:]] = False
        corpus = cls.encode(tokens, whole.vocabulary[kept])
        if sources is None:
            return corpus
        names, indices = np.unique(np.array(sources, str), return_inverse=True)
        return replace(corpus, sources=indices, source_names=names.tolist())

    def only(self, tokens: np.ndarray) -> Self:
        """Return the same documents and vocabulary, with just the tokens of this mask."""
        return replace(self, documents=self.documents[tokens], words=self.words[tokens])
