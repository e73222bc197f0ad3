"""What an estimator is given, as records."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from crosscurrent.config import Job
from crosscurrent.errors import UserError
from crosscurrent.estimators.base import Documents
from crosscurrent.ingest.documents import Document, Record
from crosscurrent.ingest.records import parse_rows


def records_of(
    documents: Documents, source: str, job: Job, embeddings: Any = None, first_number: int = 0
) -> list[Record]:
    """Return a record for each document, in order."""
    if isinstance(documents, np.ndarray) and documents.shape[1:] == (1,):  # a column, as ColumnTransformer gives
        documents = documents[:, 0]
    records = list(parse_rows(documents, source, job, first_number=first_number))
    if embeddings is None:
        return records
    if job.embeddings:
        raise UserError("give either the setting `embeddings`, which names a model, or an array of them, not both")
    vectors = _matrix(embeddings)
    if vectors is None or len(vectors) != len(records) or not np.isfinite(vectors).all():
        raise UserError(f"embeddings must be finite numbers, in one row for each of the {len(records):,} documents")
    return [
        record._replace(vector=vector) if isinstance(record, Document) else record
        for record, vector in zip(records, vectors.tolist(), strict=True)
    ]


def warn_of_embeddings(y: Any) -> None:
    """Warn if `y` looks like embeddings, which BERTopic takes where scikit-learn takes labels."""
    if y is not None and (matrix := _matrix(y)) is not None and matrix.shape[1] > 1 and (matrix % 1).any():
        message = "The second argument is scikit-learn's `y`, and is ignored. Pass embeddings as `embeddings=...`."
        warnings.warn(message, UserWarning, stacklevel=3)


def _matrix(values: Any) -> np.ndarray | None:
    try:
        matrix = np.asarray(values.tolist() if isinstance(values, pd.Series) else values, np.float32)
    except (TypeError, ValueError):
        return None
    return matrix if matrix.ndim == 2 and matrix.size else None
