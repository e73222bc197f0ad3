"""How well each of a run's topics fits new text."""

from collections.abc import Sequence

import numpy as np

from crosscurrent.evaluation.coherence import mean_npmi
from crosscurrent.ingest.documents import Record
from crosscurrent.models.contract import Batch
from crosscurrent.pipeline.predict import Predictor
from crosscurrent.store import lookups
from crosscurrent.tokens import Tokens

_KEY_WORDS = 10


def probabilities(predictor: Predictor, records: Sequence[Record]) -> np.ndarray:
    """Return [records, topics by id]. What a document's likeliest topics leave over is shared out by size."""
    sizes = lookups.all_topics(predictor.snapshot)
    column_of = {topic: column for column, topic in enumerate(sizes["topic"].tolist())}
    found = np.zeros((len(records), len(sizes)))
    for rows, source, batch in predictor.batches(records):
        documents, topics, weights = _likeliest(predictor, source, batch)
        # A merge may have joined two of a document's topics.
        entries = map(predictor.catalogue.entry, topics.tolist())
        columns = np.array([column_of[entry.topic] if entry else -1 for entry in entries], np.int64)
        known = columns >= 0
        np.add.at(found, (np.array(rows)[documents[known]], columns[known]), weights[known])
    shares = sizes["documents"].to_numpy(float) + 1
    return found + np.maximum(1 - found.sum(1, keepdims=True), 0) * shares / shares.sum()


def mixtures(predictor: Predictor, records: Sequence[Record], topics: int) -> np.ndarray:
    """Return weights, [records, topic ids], for a model that gives a document several topics."""
    found = np.zeros((len(records), topics))
    for rows, source, batch in predictor.batches(records):
        documents, ids, weights = _likeliest(predictor, source, batch)
        found[np.array(rows)[documents], ids] = weights
    return found


def coherence(predictor: Predictor, records: Sequence[Record]) -> float:
    """Return the mean NPMI of the topics' key words in these records."""
    key_words = lookups.key_word_hashes(predictor.snapshot, _KEY_WORDS)[None]
    return mean_npmi(key_words, Tokens.concatenate([batch.tokens for *_, batch in predictor.batches(records)])) or 0.0


def _likeliest(predictor: Predictor, source: str, batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the documents' likeliest topics, as arrays of documents, topics and weights."""
    if predictor.job.model == "lift" and not predictor.job.mentions:
        from crosscurrent.models.lift.model import LiftModel
        from crosscurrent.models.lift.probabilities import likeliest_topics

        assert isinstance(predictor.model, LiftModel)
        return likeliest_topics(predictor.model.params, predictor.prior, source, batch)
    topics, confidence, own = predictor.model.predict(predictor.prior, source, batch)
    if own is None:
        return np.arange(len(topics)), topics, confidence
    return own["document"], own["topic"], own["weight"]
