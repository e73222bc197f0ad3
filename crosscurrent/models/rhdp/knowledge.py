"""The three kinds of domain knowledge. The paper's formulas are lost, so these are our reconstruction."""

import numpy as np
from scipy import sparse

from crosscurrent.models.pooled.corpus import Corpus, tally

NO_DOMAIN = 0

_WINDOW = 5
_CONTEXTS = 1_000
_DIMENSIONS = 50
# Context counts are damped, since PPMI otherwise favours rare contexts.
_CONTEXT_POWER = 0.75


def vote(counts: sparse.csr_array | np.ndarray, lists: np.ndarray) -> np.ndarray:
    """Return, for each row of word counts, the domain with most hits, or none if there is a tie.

    `lists` is [words, domains], and its column for no domain is empty.
    """
    hits = counts @ lists.astype(np.float64)
    is_clear = (hits == hits.max(axis=1, keepdims=True)).sum(axis=1) == 1
    return np.where(is_clear, hits.argmax(axis=1), NO_DOMAIN)


def word_vectors(corpus: Corpus) -> np.ndarray:
    """Centred unit vectors: the mean embedding of a word's documents where they have one, and otherwise from PPMI."""
    if corpus.embeddings is None:
        vectors = _unit(_ppmi_vectors(corpus))
    else:
        vectors = _unit(corpus.counts.sign().T @ (corpus.embeddings - corpus.embeddings.mean(axis=0)))
    return _unit(vectors - np.average(vectors, axis=0, weights=corpus.frequencies)).astype(np.float32)


def _ppmi_vectors(corpus: Corpus) -> np.ndarray:
    """Return each word's positive PMI with the commonest words nearby, on its principal components."""
    size = len(corpus.vocabulary)
    contexts = np.argsort(-corpus.frequencies, kind="stable")[:_CONTEXTS]
    column = np.full(size, -1)
    column[contexts] = np.arange(len(contexts))
    together = sparse.csr_array((size, len(contexts)))
    for gap in range(1, _WINDOW + 1):
        near = np.flatnonzero(corpus.documents[gap:] == corpus.documents[:-gap])
        words = corpus.words[np.concatenate([near, near + gap])]
        columns = column[corpus.words[np.concatenate([near + gap, near])]]
        together += tally(words[columns >= 0], columns[columns >= 0], together.shape)
    if not together.nnz:
        return np.zeros((size, 1), np.float32)
    pairs, damped = together.tocoo(), together.sum(axis=0) ** _CONTEXT_POWER
    pmi = np.log(pairs.data / together.sum(axis=1)[pairs.row] * damped.sum() / damped[pairs.col])
    ppmi = tally(pairs.row[pmi > 0], pairs.col[pmi > 0], together.shape, pmi[pmi > 0])
    common = ppmi[contexts].toarray()
    mean = common.mean(axis=0)
    axes = np.linalg.eigh((common - mean).T @ (common - mean))[1][:, -_DIMENSIONS:]
    return ppmi @ axes


def relevance(vectors: np.ndarray, counts: np.ndarray, strength: float) -> np.ndarray:
    """Return semantic relevance A(x, k), [words, topics]. It grows with a word's cosine to the topic's mean."""
    return np.exp(np.float32(strength) * (vectors @ _unit(counts.T.astype(np.float32) @ vectors).T))


def contribution(here: np.ndarray, everywhere: np.ndarray, to_parent: np.ndarray) -> np.ndarray:
    """Return a shared subtopic's word probabilities under one parent, given its counts there and under all parents.

    The shared words are reweighted by their relevance to the parent, and count as much as the parent's own use.
    """
    reweighted = everywhere * to_parent
    return (here / here.sum() + reweighted / reweighted.sum()) / 2


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
