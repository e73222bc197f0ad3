"""A code frame: gives texts the nearest of some codes that people have named, described or shown by example."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from crosscurrent.models.contract import State
from crosscurrent.models.word_vectors import DIMENSION, PIECES, summed, unit

UNCODED = -1

_COMMON = 0.5  # a piece that the texts have this often each counts half
_PRIOR_TEXTS = 20  # keep a few texts from passing for all that is usual
_SURE, _LIKELY = 0.4, 0.27  # cosines: to a code as it was given, and to one that has learned from texts
_FEWEST_SURE = 3  # texts, from which a code learns
_GIVEN_SHARE = 0.3  # of a code's centroid stays what was given, so that it cannot drift away
_RIVALS, _RIVAL_TEXTS = 20, 5  # centroids for the rest of the texts, and the fewest texts for each
_RIVAL_LIKENESS = 0.35  # one that is nearer than this to a code is taken for a part of it
_PASSES = 5


class Frame(NamedTuple):
    weights: np.ndarray  # [PIECES]
    centre: np.ndarray  # [DIMENSION]
    centroids: np.ndarray  # [codes + rivals, DIMENSION]
    floors: np.ndarray  # [codes]: the least cosine that gets each

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0), np.empty(0), np.empty((0, DIMENSION)), np.empty(0))

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(*(state[f"frame_{name}"] for name in cls._fields))

    def state(self) -> State:
        return {f"frame_{name}": array for name, array in self._asdict().items()}

    def code(self, texts: sparse.csr_array) -> np.ndarray:
        """Return each text's code, or UNCODED. `texts` counts their pieces, [texts, PIECES]."""
        if not len(self.floors):
            return np.full(texts.shape[0], UNCODED)
        nearest = self.nearest(self.vectors(texts))
        return np.where(nearest < len(self.floors), nearest, UNCODED)

    def vectors(self, texts: sparse.csr_array) -> np.ndarray:
        vectors = _weighted(texts, self.weights)
        return unit(vectors - self.centre) * vectors.any(axis=1, keepdims=True)

    def nearest(self, vectors: np.ndarray) -> np.ndarray:
        """Return the nearest code or rival, of those that are near enough."""
        cosines = vectors @ self.centroids.T
        cosines[cosines <= np.append(self.floors, np.full(len(self.centroids) - len(self.floors), _LIKELY))] = 0
        return np.where(cosines.any(axis=1), cosines.argmax(axis=1), UNCODED)


def fit_frame(
    sample: sparse.csr_array, codes: Sequence[sparse.csr_array], against: Sequence[sparse.csr_array] = ()
) -> Frame:
    """Return a frame whose codes have each moved towards the sample's texts that they surely fit.

    Each code is given as some texts: its name, description, words and examples. All are [texts, PIECES].

    The other texts are clustered too, and their centroids compete with the codes, so that a subject which the frame
    lacks is not forced into it. So does each set of texts in `against`.
    """
    if not codes:
        return Frame.empty()
    count = sample.shape[0] + _PRIOR_TEXTS
    weights = (_COMMON / (_COMMON + np.bincount(sample.indices, sample.data, PIECES) / count)).astype(np.float32)
    centre = _weighted(sample, weights).sum(axis=0) / count
    given = np.array([_anchor(_weighted(texts, weights), centre) for texts in codes])
    opposed = [_anchor(_weighted(texts, weights), centre) for texts in against]
    frame = Frame(weights, centre, np.array([*given, *opposed]), np.full(len(codes), _SURE))
    vectors = frame.vectors(sample)
    found = frame.nearest(vectors)
    learns = np.bincount(found + 1, minlength=len(codes) + 1)[1 : len(codes) + 1] >= _FEWEST_SURE
    rivals = _clusters(vectors[(found == UNCODED) & vectors.any(axis=1)])
    rivals = rivals[(rivals @ given.T).max(axis=1) < _RIVAL_LIKENESS]
    kept = len(frame.centroids)
    for index in range(_PASSES):
        means = _means(vectors, found, kept + len(rivals))
        learned = unit(_GIVEN_SHARE * given + (1 - _GIVEN_SHARE) * means[: len(codes)] * learns[:, None])
        centroids = np.array([*learned, *opposed, *(means[kept:] if index else rivals)], np.float32)
        frame = Frame(weights, centre, centroids, np.where(learns, _LIKELY, _SURE))
        found = frame.nearest(vectors)
    return frame


def _weighted(texts: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    arrays = texts.data * weights[texts.indices], texts.indices, texts.indptr
    return unit(summed(sparse.csr_array(arrays, shape=texts.shape)))


def _anchor(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Return the texts' mean, less as much of the centre as it holds: a bare name has little of it."""
    mean = vectors.sum(axis=0) / max(len(vectors), 1)
    return unit(mean - centre * np.clip(mean @ centre / max(centre @ centre, 1e-9), 0, 1))


def _means(vectors: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    rows = np.flatnonzero(groups != UNCODED)
    members = sparse.csr_array((np.ones(len(rows), np.float32), (groups[rows], rows)), shape=(count, len(vectors)))
    return unit(members @ vectors)


def _clusters(vectors: np.ndarray) -> np.ndarray:
    """Return the centroids of a spherical k-means."""
    count = min(_RIVALS, len(vectors) // _RIVAL_TEXTS)
    centroids = vectors[np.random.default_rng(0).choice(len(vectors), count, replace=False)]
    for _ in range(8 if count else 0):
        centroids = _means(vectors, (vectors @ centroids.T).argmax(axis=1), count)
    return centroids
