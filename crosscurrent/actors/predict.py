"""Assigns new text with a run's model, which it leaves unchanged."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from crosscurrent.actors.checkpoint import load_checkpoint
from crosscurrent.actors.embedder import EmbedderActor
from crosscurrent.actors.ingest import pack, with_fitting_vector
from crosscurrent.actors.pooling import FEW_SOURCES, POOL, unpooled
from crosscurrent.actors.runtime import LocalRuntime
from crosscurrent.actors.source import batch_of
from crosscurrent.config import Job
from crosscurrent.ingest.documents import Document, Record, Reject
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.store.snapshot import Snapshot

COLUMNS = ("source", "id", "topic", "theme", "name", "confidence", "reason")


class Predictor:
    def __init__(self, snapshot: Snapshot) -> None:
        self.job = Job.from_stored(snapshot.manifest.settings)
        self.snapshot, self.catalogue = snapshot, snapshot.catalogue
        self.dimension = snapshot.manifest.progress.vector_dimension
        self.unpooled = unpooled(snapshot.manifest.progress.documents)
        self.tokenizer, self.model = Tokenizer(self.job), self.job.build_model()
        _, saved = load_checkpoint(snapshot.store, snapshot.manifest)
        self.prior = self.model.receive(None, self.model.coordinator(saved.coordinator).publish())
        revision = snapshot.manifest.progress.embedding_revision
        self.embedder = EmbedderActor(self.job, LocalRuntime().threads, revision) if self.job.embeddings else None

    def predict(self, records: Sequence[Record]) -> list[dict[str, Any]]:
        """One row of COLUMNS for each record, in order."""
        records = [with_fitting_vector(record, None if self.embedder else self.dimension) for record in records]
        rows = [dict.fromkeys(COLUMNS) | {"source": record.source, "id": record.id} for record in records]
        by_source = defaultdict(list)
        for record, row in zip(records, rows, strict=True):
            if isinstance(record, Reject):
                row["reason"] = f"{record.reason}: {record.detail}"
            else:
                by_source[record.source if self._has_own_rates(record.source) else POOL].append((record, row))
        for source, pairs in by_source.items():
            for (_, row), outcome in zip(pairs, self._assign(source, [record for record, _ in pairs]), strict=True):
                row.update(outcome)
        return rows

    def _has_own_rates(self, source: str) -> bool:
        return source in self.unpooled or len(self.snapshot.manifest.progress.documents) <= FEW_SOURCES

    def _assign(self, source: str, documents: list[Document]) -> list[dict[str, Any]]:
        if not self.catalogue.entries:
            return [{"reason": "no topics yet"}] * len(documents)
        parcel = [pack(documents, self.tokenizer)]
        if self.embedder:
            parcel = self.embedder.attach(parcel, self.embedder.embed(parcel, 0, 1))
        batch = batch_of(parcel)
        topics, confidence, _ = self.model.predict(self.prior, source, batch)
        outcomes = []
        for topic, sureness, words in zip(topics.tolist(), confidence.tolist(), batch.tokens.lengths, strict=True):
            if entry := self.catalogue.entry(topic):
                outcomes.append(
                    {"topic": entry.topic, "theme": entry.theme, "name": entry.name, "confidence": round(sureness, 4)}
                )
            else:
                outcomes.append({"reason": "no topic fits" if words else "no usable words"})
        return outcomes
