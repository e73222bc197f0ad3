"""Whether topics' key words belong together, and whether topics differ. Key words are uint64 hashes."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, combinations

import numpy as np

from crosscurrent.tokens import Tokens

_PAIRS = 128  # of words at a time, whose documents then stay in the processor's cache


def npmi(key_words: Sequence[np.ndarray], tokens: Tokens) -> list[float | None]:
    """For each list, the mean normalised pointwise mutual information of its pairs, by co-occurrence in a document.

    A pair scores from -1 (never together) to 1 (never apart). Words that the documents lack are left out, and a list
    with fewer than two left scores None. Empty documents do not count.
    """
    row_of, documents_of = _documents_of(key_words, tokens)
    documents = int(np.count_nonzero(tokens.lengths))
    rows = [sorted({row_of[word] for word in words.tolist() if word in row_of}) for words in key_words]
    pairs = np.fromiter(chain.from_iterable(chain.from_iterable(combinations(own, 2) for own in rows)), np.int64)
    first, second = pairs.reshape(-1, 2).T
    alone, joint = np.bitwise_count(documents_of).sum(axis=1) / max(documents, 1), np.zeros(len(first))
    for start in range(0, len(joint), _PAIRS):
        some = slice(start, start + _PAIRS)
        joint[some] = np.bitwise_count(documents_of[first[some]] & documents_of[second[some]]).sum(axis=1) / documents
    scores, between = np.where(joint > 0, 1.0, -1.0), (joint > 0) & (joint < 1)
    scores[between] = np.log((alone[first] * alone[second])[between]) / np.log(joint[between]) - 1
    counts = np.array([len(own) * (len(own) - 1) // 2 for own in rows], np.int64)
    totals = np.bincount(np.repeat(np.arange(len(rows)), counts), scores, len(rows))
    return [total / count if count else None for total, count in zip(totals.tolist(), counts.tolist(), strict=True)]


def mean_npmi(key_words: Sequence[np.ndarray], tokens: Tokens) -> float | None:
    """Return the mean over the lists that have a score."""
    scores = [score for score in npmi(key_words, tokens) if score is not None]
    return float(np.mean(scores)) if scores else None


def mean_jaccard(key_words: Sequence[np.ndarray]) -> float | None:
    """The mean overlap of all pairs of lists, from 0 (no word shared) to 1. It needs two lists that are not empty."""
    lists = [set(words.tolist()) for words in key_words if len(words)]
    if len(lists) < 2:
        return None
    sizes, total = np.array([len(words) for words in lists]), 0.0
    holders: dict[int, list[int]] = defaultdict(list)
    for row, words in enumerate(lists):
        shared = np.bincount([other for word in words for other in holders[word]], minlength=row)
        total += (shared / (sizes[row] + sizes[:row] - shared)).sum()
        for word in words:
            holders[word].append(row)
    return float(total / (len(lists) * (len(lists) - 1) / 2))


def _documents_of(key_words: Sequence[np.ndarray], tokens: Tokens) -> tuple[dict[int, int], np.ndarray]:
    """Return, for each key word that the documents use, a row with one bit for each document."""
    is_key_word = np.isin(tokens.words, np.concatenate([tokens.words[:0], *key_words]))
    places = np.flatnonzero(is_key_word.take(tokens.indices))
    documents, rows = np.repeat(np.arange(len(tokens)), tokens.lengths)[places], is_key_word.cumsum() - 1
    bits = np.zeros((is_key_word.sum(), len(tokens) // 64 + 1), np.uint64)
    cells = rows.take(tokens.indices.take(places)) * bits.shape[1] + (documents >> 6)
    np.bitwise_or.at(bits.ravel(), cells, np.uint64(1) << (documents & 63).astype(np.uint64))
    used = np.flatnonzero(bits.any(axis=1))
    return dict(zip(tokens.words[is_key_word][used].tolist(), used.tolist(), strict=True)), bits
