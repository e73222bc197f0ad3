"""Compares stored documents by their words, for the edits that must answer at once and without the model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosscurrent.errors import UserError
from crosscurrent.query import corrections
from crosscurrent.query.analysis import Analysis
from crosscurrent.store.catalogue import NAME_WORDS
from crosscurrent.store.schema import WORD_SEPARATOR
from crosscurrent.store.texts import tokenizer_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_DIVIDED = 200_000  # documents
_STARTS, _STEPS = 8, 15
_TRAINING_DOCUMENTS = 5_000
_COMPARED_AT_ONCE = 1_000


def word_vectors(analysis: Analysis, texts: Sequence[str]) -> tuple["csr_array", Sequence[str]]:
    """Return TF-IDF rows of unit length, and the word of each column. A word that only one text has is left out."""
    from scipy.sparse import csr_array  # slow to load, and most edits have no use for it

    tokens = tokenizer_of(analysis.snapshot).tokenize(texts)
    shape = (len(tokens), len(tokens.words))
    vectors = csr_array((np.ones(len(tokens.indices)), tokens.indices, tokens.offsets), shape, copy=True)
    vectors.sum_duplicates()
    holders = np.bincount(vectors.indices, minlength=shape[1])[vectors.indices]
    vectors.data = (1 + np.log(vectors.data)) * np.log((1 + shape[0]) / holders) * (holders > 1)
    lengths = np.sqrt((vectors * vectors).sum(axis=1))
    vectors.data /= np.repeat(np.maximum(lengths, 1e-9), np.diff(vectors.indptr))
    return vectors, tokens.spellings


def most_alike(analysis: Analysis, texts: Sequence[str], others: Sequence[str]) -> np.ndarray:
    """Return, for each text, the index of the most similar of `others`."""
    vectors, _ = word_vectors(analysis, [*texts, *others[:_TRAINING_DOCUMENTS]])
    own, candidates = vectors[: len(texts)], vectors[len(texts) :].T
    starts = range(0, len(texts), _COMPARED_AT_ONCE)
    return np.concatenate([(own[at : at + _COMPARED_AT_ONCE] @ candidates).toarray().argmax(axis=1) for at in starts])


def divide(analysis: Analysis, topic: int, parts: int) -> tuple[pd.DataFrame, list[str]]:
    """Each document's source, sequence and part by spherical k-means, the largest as 0, and each part's words."""
    documents = corrections.texts_of_topic(analysis.snapshot, topic, MOST_DIVIDED + 1)
    if len(documents) > MOST_DIVIDED:
        raise UserError(f"topic {topic} has over {MOST_DIVIDED:,} documents. Move some by a filter instead.")
    too_alike = UserError(f"topic {topic} has too few different documents to make {parts} parts")
    if len(documents) < parts:
        raise too_alike
    vectors, spellings = word_vectors(analysis, documents["text"].tolist())
    training, rng = vectors[:_TRAINING_DOCUMENTS], np.random.default_rng(0)
    starts = (_centres(training, rng.permutation(training.shape[0]) % parts, parts) for _ in range(_STARTS))
    centres = max(starts, key=lambda centres: (training @ centres.T).max(axis=1).sum())
    found = (vectors @ centres.T).argmax(axis=1)
    if not (sizes := np.bincount(found, minlength=parts)).all():
        raise too_alike
    order = np.argsort(-sizes, kind="stable")
    telling = np.argsort(centres.mean(axis=0) - centres[order], axis=1, kind="stable")[:, :NAME_WORDS]
    words = [WORD_SEPARATOR.join(spellings[word] for word in own) for own in telling]
    return documents.assign(part=np.argsort(order)[found]), words


def _centres(vectors: "csr_array", found: np.ndarray, parts: int) -> np.ndarray:
    for _ in range(_STEPS):
        sums = (found == np.arange(parts)[:, None]).astype(float) @ vectors
        centres = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)
        found = (vectors @ centres.T).argmax(axis=1)
    return centres
