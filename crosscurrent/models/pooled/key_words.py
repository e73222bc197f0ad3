"""Key words, from the group (a topic or a theme) that each token was given."""

from collections.abc import Callable

import numpy as np

from crosscurrent.models.contract import KeyWords
from crosscurrent.models.pooled.corpus import Corpus, tally

KEY_WORDS = 20

# Scores words from their probabilities in a group and in the whole corpus.
Ranking = Callable[[np.ndarray, np.ndarray], np.ndarray]


def by_probability(inside: np.ndarray, overall: np.ndarray) -> np.ndarray:
    return inside


def by_distinction(inside: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """Score words that are likely here, and more so than elsewhere."""
    return inside * np.log1p(inside / overall)


def best_words(group: int, source: str | None, words: np.ndarray, scores: np.ndarray) -> KeyWords:
    best = np.argsort(-scores, kind="stable")[:KEY_WORDS]
    return KeyWords(group, source, words[best], scores[best].astype(np.float32))


def key_words(corpus: Corpus, groups: np.ndarray, size: int, ranking: Ranking) -> list[KeyWords]:
    """Return each group's key words, overall and in each source. Groups outside `range(size)` are ignored."""
    grouped = (groups >= 0) & (groups < size)
    sources = corpus.sources[corpus.documents[grouped]]
    groups, words = groups[grouped].astype(np.int64), corpus.words[grouped]
    names = [None, *corpus.source_names]
    rows = np.concatenate([groups, (sources + 1) * size + groups])
    counts = tally(rows, np.tile(words, 2), (len(names) * size, len(corpus.vocabulary)))
    overall = corpus.frequencies / len(corpus.words)
    found = []
    for row in np.flatnonzero(np.diff(counts.indptr)).tolist():
        entries = slice(*counts.indptr[row : row + 2])
        used, repeats = counts.indices[entries], counts.data[entries]
        scores = ranking(repeats / repeats.sum(), overall[used])
        found.append(best_words(row % size, names[row // size], corpus.vocabulary[used], scores))
    return found
