"""Documents' passages as arrays: what the model of mentions reads."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from crosscurrent.models.word_vectors import PIECES

CUES = 2**30
WHOLE = "whole:"  # starts the concept of a word that may be the reviewed thing's own name

_VECTORS = ("ratings", "documents", "spans", "valences")
_MATRICES = ("words", "cues", "pieces")


class Word(NamedTuple):
    """One written form that may name a subject."""

    language: str
    form: str
    stem: int  # the hash by which the rest of the run knows it
    concept: str  # what it is a listed synonym of, if anything

    @property
    def term(self) -> str:
        """The name of what is grouped into subjects: all the forms of a word, and all its listed synonyms."""
        return self.concept if self.concept.isalpha() else f"{self.language}:{self.stem:x}"


@dataclass(frozen=True)
class Passages:
    """The passages of some documents, in the documents' order. A document may have none."""

    ratings: np.ndarray  # float64 [documents], NaN where there is none to learn from
    documents: np.ndarray  # int64 [passages]
    spans: np.ndarray  # int32 [passages, 2], characters of the document's text
    valences: np.ndarray  # float32 [passages], by the word lists; NaN in a language that has none
    words: sparse.csr_array  # [passages, vocabulary]
    cues: sparse.csr_array  # [passages, CUES]: every word, hashed with whether it is negated
    pieces: sparse.csr_array  # [passages, PIECES]: rows of the word vectors
    vocabulary: Sequence[Word]

    @property
    def document_count(self) -> int:
        return len(self.ratings)

    def __len__(self) -> int:
        return len(self.documents)

    def by_document(self) -> sparse.csr_array:
        """Return the matrix [documents, passages] that sums each document's passages."""
        places = (self.documents, np.arange(len(self)))
        return sparse.csr_array((np.ones(len(self), np.float32), places), shape=(self.document_count, len(self)))

    def document_pieces(self) -> sparse.csr_array:
        """Return [documents, PIECES]."""
        return self.by_document() @ self.pieces

    def take(self, documents: np.ndarray) -> Self:
        """Return these documents, given in ascending order, with only the words that they use."""
        rows = np.flatnonzero(np.isin(self.documents, documents))
        words = self.words[rows]
        used, columns = np.unique(words.indices, return_inverse=True)
        return replace(
            self,
            ratings=self.ratings[documents],
            documents=np.searchsorted(documents, self.documents[rows]),
            spans=self.spans[rows],
            valences=self.valences[rows],
            words=_matrix(words.data, columns, words.indptr, len(used)),
            cues=self.cues[rows],
            pieces=self.pieces[rows],
            vocabulary=[self.vocabulary[column] for column in used.tolist()],
        )

    @classmethod
    def empty(cls) -> Self:
        arrays = np.empty(0), np.empty(0, np.int64), np.empty((0, 2), np.int32), np.empty(0, np.float32)
        return cls(*arrays, sparse_rows([], 0), sparse_rows([], CUES), sparse_rows([], PIECES), [])

    @classmethod
    def concatenate(cls, parts: Sequence["Passages"]) -> Self:
        column_of: dict[Word, int] = {}
        columns = [np.array([column_of.setdefault(w, len(column_of)) for w in part.vocabulary], int) for part in parts]
        words = [
            _matrix(part.words.data, own[part.words.indices], part.words.indptr, len(column_of))
            for part, own in zip(parts, columns, strict=True)
        ]
        firsts = np.cumsum([0, *(part.document_count for part in parts)])
        return cls(
            np.concatenate([part.ratings for part in parts]),
            np.concatenate([first + part.documents for first, part in zip(firsts, parts, strict=False)]),
            np.concatenate([part.spans for part in parts]),
            np.concatenate([part.valences for part in parts]),
            sparse.vstack(words, "csr"),
            sparse.vstack([part.cues for part in parts], "csr"),
            sparse.vstack([part.pieces for part in parts], "csr"),
            list(column_of),
        )

    def state(self) -> dict[str, np.ndarray]:
        state = {name: getattr(self, name) for name in _VECTORS} | {"vocabulary": encode_json(self.vocabulary)}
        return state | {
            key: array for name in _MATRICES for key, array in matrix_state(name, getattr(self, name)).items()
        }

    @classmethod
    def from_state(cls, state: dict[str, np.ndarray]) -> Self:
        vocabulary = [Word(*word) for word in decode_json(state["vocabulary"])]
        widths = len(vocabulary), CUES, PIECES
        matrices = {name: matrix_from(state, name, width) for name, width in zip(_MATRICES, widths, strict=True)}
        return cls(**{name: state[name] for name in _VECTORS}, **matrices, vocabulary=vocabulary)


def cue_of(stem: int) -> int:
    """Return the column of `cues` for a word's hash. It is even, and the next one is for the word when negated."""
    return 2 * ((stem >> 1) % (CUES // 2))


def columns_of(matrix: sparse.csr_array, columns: np.ndarray) -> sparse.csr_array:
    """Return these columns, given in ascending order. scipy's own indexing takes memory for every column."""
    kept = np.isin(matrix.indices, columns)
    offsets = np.append(0, kept.cumsum())[matrix.indptr]
    return _matrix(matrix.data[kept], np.searchsorted(columns, matrix.indices[kept]), offsets, len(columns))


def sparse_rows(rows: Sequence[Collection[int]], width: int) -> sparse.csr_array:
    """Return the matrix that counts each row's columns. It does not keep their order."""
    offsets = np.cumsum([0, *map(len, rows)])
    columns = np.fromiter(chain.from_iterable(rows), np.int32, offsets[-1])
    return _matrix(np.ones(len(columns), np.float32), columns, offsets, width)


def matrix_state(name: str, matrix: sparse.csr_array) -> dict[str, np.ndarray]:
    return {f"{name}_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr")}


def matrix_from(state: dict[str, np.ndarray], name: str, width: int) -> sparse.csr_array:
    return _matrix(state[f"{name}_data"], state[f"{name}_indices"], state[f"{name}_indptr"], width)


def encode_json(value: object) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def decode_json(array: np.ndarray) -> list:
    return json.loads(array.tobytes())


def _matrix(data: np.ndarray, columns: np.ndarray, offsets: np.ndarray, width: int) -> sparse.csr_array:
    """Return a matrix with its own arrays in canonical order, so that scipy never has to sort read-only ones."""
    arrays = data.copy(), columns.astype(np.int32), offsets.astype(np.int32)
    matrix = sparse.csr_array(arrays, shape=(len(offsets) - 1, width))
    matrix.sum_duplicates()
    return matrix
