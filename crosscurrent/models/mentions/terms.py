"""The terms of a sample of passages, and how alike they are."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from crosscurrent.models import word_vectors
from crosscurrent.models.mentions.passages import WHOLE, Passages, Word, sparse_rows
from crosscurrent.models.word_vectors import unit

_NAME_RANKS = 5  # the reviewed thing's own name is among this many commonest unlisted terms...
_NAME_CAPITALS = 0.3  # ...and is listed as such, or has a capital this often
_CAPITALISED_NOUNS = ("de", "lb")
_SPLIT_WORD = 0.8  # a word in several pieces is trusted less: "carpet" is not much like "car"
_SYNONYMS = 8  # the commonest of a list stand for it
_CONTEXT_DIMENSION = 50
_CONTEXT_TERMS = 3_000
_CONTEXT_SCALE = 0.6  # brings cosines between contexts into line with those between static vectors
_NEXT_PASSAGE = 0.3  # what a word in a neighbouring passage counts for
_CONTEXT_DOCUMENTS = 5  # with so few, a term's context is half believed
_CHARACTER_SCALE = 0.6


@dataclass(frozen=True)
class Terms:
    """The passages' terms, in the order of how many documents use them, the commonest first."""

    names: list[str]
    documents: np.ndarray  # how many have each
    in_passages: sparse.csr_array  # [passages, terms], 0 or 1
    words: list[Counter[Word]]  # each term's forms, with their passages' number
    passage_documents: np.ndarray

    @classmethod
    def of(cls, passages: Passages, rows: np.ndarray) -> Self:
        """Count the terms of the passages in `rows`, but for the reviewed thing's own name."""
        names, columns = np.unique(np.array([word.term for word in passages.vocabulary], str), return_inverse=True)
        words = passages.words[rows]
        in_passages = (words @ sparse_rows(columns[:, None].tolist(), len(names))).sign()
        documents = (passages.by_document()[:, rows] @ in_passages).sign().sum(axis=0)
        forms: list[Counter[Word]] = [Counter() for _ in names]
        for word, column, count in zip(passages.vocabulary, columns.tolist(), words.sum(axis=0).tolist(), strict=True):
            if count:
                forms[column][word] = int(count)
        order = np.argsort(-documents, kind="stable")[: np.count_nonzero(documents)].tolist()
        dropped = own_names(Counter({word: count for own in forms for word, count in own.items()}))
        order = [term for term in order if dropped.isdisjoint(forms[term])]
        return cls(
            names[order].tolist(),
            documents[order],
            sparse.csr_array(in_passages[:, order]),
            [forms[term] for term in order],
            passages.documents[rows],
        )

    def is_listed(self) -> np.ndarray:
        """Return which terms are lists of synonyms."""
        return np.array([name.isalpha() for name in self.names], bool)

    def vectors(self) -> np.ndarray:
        """Return [terms, dimension], whose products say how alike two terms are.

        English terms are compared by static vectors. Others are compared by the words around them in this sample, and
        Chinese ones by their characters too.
        """
        english = [Counter({word: n for word, n in own.items() if word.language == "en"}) for own in self.words]
        shares = np.array([own.total() / every.total() for own, every in zip(english, self.words, strict=True)])
        blocks = [self._static_vectors(english) * np.sqrt(shares)[:, None]]
        if len(foreign := np.flatnonzero(shares < 0.5)):
            blocks += [self._context_vectors(foreign[:_CONTEXT_TERMS]), self._character_vectors(foreign)]
        return np.hstack(blocks, dtype=np.float32)

    def _static_vectors(self, english: list[Counter[Word]]) -> np.ndarray:
        pieces, trust = [], np.zeros(len(english))
        for term, (own, is_listed) in enumerate(zip(english, self.is_listed(), strict=True)):
            words = _leading(own, _SYNONYMS if is_listed else 1)
            forms = [word_vectors.english_pieces(word.form.lower()) for word in words]
            whole = [piece for form in forms if len(form) == 1 for piece in form]
            pieces.append(whole or [piece for form in forms for piece in form])
            trust[term] = 1 if whole else _SPLIT_WORD * bool(forms) * (_SPLIT_WORD if _has_capital(own) else 1)
        vectors = unit(word_vectors.summed(sparse_rows(pieces, word_vectors.PIECES)))
        return _centred(vectors, self.documents * (trust > 0)) * trust[:, None]

    def _context_vectors(self, terms: np.ndarray) -> np.ndarray:
        """Return the leading singular vectors of the terms' positive mutual information with their neighbours."""
        vectors, present = np.zeros((len(self.names), _CONTEXT_DIMENSION)), self.in_passages[:, terms]
        if len(terms) <= 2 * _CONTEXT_DIMENSION:
            return vectors
        follows = sparse.diags_array(_NEXT_PASSAGE * (np.diff(self.passage_documents) == 0))
        across = present[:-1].T @ follows @ present[1:]
        pairs = sparse.coo_array(present.T @ present + across + across.T)
        apart = (pairs.row != pairs.col) & (pairs.data > 0)
        rows, columns, counts = pairs.row[apart], pairs.col[apart], pairs.data[apart]
        totals = np.bincount(rows, counts, len(terms))
        smoothed = totals**0.75
        information = np.log(counts * smoothed.sum() / (totals[rows] * smoothed[columns])).clip(0) * counts.clip(0, 3)
        information /= np.sqrt(np.bincount(rows, information**2, len(terms)))[rows].clip(1e-9)
        matrix = sparse.csr_array((information, (rows, columns)), shape=pairs.shape)
        documents = self.documents[terms]
        belief = _CONTEXT_SCALE * np.sqrt(documents / (documents + _CONTEXT_DOCUMENTS)) * (totals > 0)
        vectors[terms] = _centred(unit(_leading_directions(matrix)), documents) * belief[:, None]
        return vectors

    def _character_vectors(self, terms: np.ndarray) -> np.ndarray:
        pieces: list[list[int]] = [[] for _ in self.names]
        for term in terms[~self.is_listed()[terms]].tolist():
            pieces[term] = word_vectors.foreign_pieces(_leading(self.words[term], 1)[0].form, 0)[1:]
        return _CHARACTER_SCALE * unit(word_vectors.summed(sparse_rows(pieces, word_vectors.PIECES)))


def own_names(words: Counter[Word]) -> set[Word]:
    """Return the forms that name the reviewed thing itself, such as "Uber" and "app", given each form's uses."""
    terms: dict[str, Counter[Word]] = defaultdict(Counter)
    for word, count in words.items():
        if not word.concept.isalpha():
            terms[word.term][word] = count
    commonest = sorted(terms, key=lambda term: (-terms[term].total(), term))[:_NAME_RANKS]
    names = {word for term in commonest if _is_own_name(terms[term]) for word in terms[term]}
    wholes = {word.concept for word in names} - {""}
    return names | {word for word in words if word.concept in wholes}


def _leading(words: Counter[Word], count: int) -> list[Word]:
    """Return the commonest forms. Ties go by spelling, so that the order of reading plays no part."""
    return sorted(words, key=lambda word: (-words[word], word))[:count]


def _is_own_name(words: Counter[Word]) -> bool:
    language, _, _, concept = _leading(words, 1)[0]
    if concept or language in _CAPITALISED_NOUNS:
        return concept.startswith(WHOLE)
    return _has_capital(words)


def _has_capital(words: Counter[Word]) -> bool:
    return sum(count for word, count in words.items() if word.form.istitle()) >= _NAME_CAPITALS * words.total()


def _centred(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Take away what all the terms share. The 100 keeps a handful of terms from being pushed apart."""
    return unit(vectors - weights @ vectors / (weights.sum() + 100))


def _leading_directions(matrix: sparse.csr_array) -> np.ndarray:
    """Return U √S of a truncated SVD, by subspace iteration from a fixed start (Halko, Martinsson and Tropp 2011)."""
    basis = np.random.default_rng(0).standard_normal((matrix.shape[1], 2 * _CONTEXT_DIMENSION))
    for _ in range(4):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis))[0]
    left, values, _ = np.linalg.svd(matrix @ basis, full_matrices=False)
    return (left * np.sqrt(values))[:, :_CONTEXT_DIMENSION]
