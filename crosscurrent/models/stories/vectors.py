"""Prepares embeddings for the tracker."""

import numpy as np

from crosscurrent.models.stories.hyperparameters import WINDOW
from crosscurrent.models.stories.tables import Tables


def with_dimension(tables: Tables, dimension: int) -> Tables:
    """For when the first embeddings arrive. Earlier documents count as having none."""
    return tables._replace(
        centroids=np.zeros((len(tables.centroids), dimension), np.float32),
        document_vectors=np.zeros((WINDOW, dimension), np.float32),
    )


def nearest_earlier(tables: Tables, vectors: np.ndarray) -> np.ndarray:
    """For each new document, the position of the most similar of those shortly before it, or else of the last."""
    read = int(tables.totals["read"][0])
    positions = read + np.arange(len(vectors))
    if not vectors.shape[1]:
        return positions - 1
    earlier = np.arange(max(read - WINDOW // 2, 0), read + len(vectors))
    cosines = vectors @ np.concatenate([tables.document_vectors[earlier[earlier < read] % WINDOW], vectors]).T
    lags = positions[:, None] - earlier
    cosines[(lags <= 0) | (lags > WINDOW // 2)] = -1
    return np.where(cosines.max(axis=1) > 0, earlier[cosines.argmax(axis=1)], positions - 1)
