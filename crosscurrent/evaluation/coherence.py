"""Whether topics' key words belong together, and whether topics differ. Key words are uint64 hashes."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from crosscurrent.tokens import Tokens


def npmi(key_words: Sequence[np.ndarray], tokens: Tokens) -> list[float | None]:
    """For each list, the mean normalised pointwise mutual information of its pairs, by co-occurrence in a document.

    A pair scores from -1 (never together) to 1 (never apart). Words that the documents lack are left out, and a list
    with fewer than two left scores None. Empty documents do not count.
    """
    documents_of = _incidence(tokens.offsets, tokens.indices, len(tokens.words)).T.tocsr()
    present = np.flatnonzero(np.diff(documents_of.indptr))
    row_of = dict(zip(tokens.words[present].tolist(), present.tolist(), strict=True))
    documents = int(np.count_nonzero(tokens.lengths))
    scores: list[float | None] = []
    for words in key_words:
        rows = sorted({row_of[word] for word in words.tolist() if word in row_of})
        if len(rows) < 2:
            scores.append(None)
            continue
        chosen = documents_of[rows]
        scores.append(_mean_over_pairs((chosen @ chosen.T).toarray() / documents))
    return scores


def mean_npmi(key_words: Sequence[np.ndarray], tokens: Tokens) -> float | None:
    """The mean over the lists that have a score."""
    scores = [score for score in npmi(key_words, tokens) if score is not None]
    return float(np.mean(scores)) if scores else None


def mean_jaccard(key_words: Sequence[np.ndarray]) -> float | None:
    """The mean overlap of all pairs of lists, from 0 (no word shared) to 1. It needs two lists that are not empty."""
    lists = [words for words in key_words if len(words)]
    if len(lists) < 2:
        return None
    distinct, columns = np.unique(np.concatenate(lists), return_inverse=True)
    words_of = _incidence(np.cumsum([0, *map(len, lists)]), columns, len(distinct))
    sizes = np.diff(words_of.indptr)
    shared = sparse.triu(words_of @ words_of.T, k=1, format="coo")
    overlaps = shared.data / (sizes[shared.row] + sizes[shared.col] - shared.data)
    return float(overlaps.sum() / (len(lists) * (len(lists) - 1) / 2))


def _incidence(offsets: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_array:
    """1 where a row holds a column, however often."""
    matrix = sparse.csr_array((np.ones(len(columns), np.int32), columns, offsets), (len(offsets) - 1, width), copy=True)
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def _mean_over_pairs(shares: np.ndarray) -> float:
    """`shares[a, b]` is the share of documents that hold both words, so its diagonal holds each word's own."""
    first, second = np.triu_indices(len(shares), k=1)
    joint, alone = shares[first, second], shares.diagonal()
    scores = np.where(joint > 0, 1.0, -1.0)
    between = (joint > 0) & (joint < 1)
    scores[between] = np.log((alone[first] * alone[second])[between]) / np.log(joint[between]) - 1
    return float(scores.mean())
