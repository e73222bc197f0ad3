"""Assigns new text with a run's model, which it leaves unchanged."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from crosscurrent.actors.batching import Batcher, coder_of, marked
from crosscurrent.actors.embedder import EmbedderActor
from crosscurrent.actors.ingest import pack, with_fitting_vector
from crosscurrent.actors.pooling import FEW_SOURCES, POOL, unpooled
from crosscurrent.actors.source import unassigned_reason
from crosscurrent.config import Job
from crosscurrent.ingest.documents import Document, Record, Reject
from crosscurrent.ingest.stream_text import TextMemory
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.models.contract import Batch
from crosscurrent.pipeline.guidance import read_guidance
from crosscurrent.pipeline.recovery import load_checkpoint
from crosscurrent.pipeline.runtime import LocalRuntime
from crosscurrent.store.snapshot import Snapshot

COLUMNS = ("source", "id", "topic", "theme", "name", "confidence", "reason")


class Predictor:
    def __init__(self, snapshot: Snapshot) -> None:
        self.job = Job.from_stored(snapshot.manifest.settings)
        self.snapshot, self.catalogue = snapshot, snapshot.catalogue
        self.dimension = snapshot.manifest.progress.vector_dimension
        self.unpooled = unpooled(snapshot.manifest.progress.documents)
        self.tokenizer, self.batcher, self.model = (
            Tokenizer(self.job),
            Batcher(self.job.model_copy(update={"tone_model": None})),
            self.job.build_model(),
        )
        _, saved = load_checkpoint(snapshot.store, snapshot.manifest)
        self.memory = TextMemory.joined(list(saved.texts.values()))
        self.coder = coder_of(self.job, saved.coder)
        coordinator = self.model.coordinator(saved.coordinator)
        if self.catalogue.edits:
            coordinator.steer(read_guidance(snapshot))
        self.prior = self.model.receive(None, coordinator.publish())
        revision = snapshot.manifest.progress.embedding_revision
        self.embedder = EmbedderActor(self.job, LocalRuntime().threads, revision) if self.job.embeddings else None

    def predict(self, records: Sequence[Record]) -> list[dict[str, Any]]:
        """Return one row of COLUMNS for each record, in order."""
        records = self._with_fitting_vectors(records)
        rows = [dict.fromkeys(COLUMNS) | {"source": record.source, "id": record.id} for record in records]
        for record, row in zip(records, rows, strict=True):
            row["reason"] = f"{record.reason}: {record.detail}" if isinstance(record, Reject) else "no topics yet"
        for indices, source, batch in self.batches(records) if self.catalogue.entries else ():
            assigned = self.model.predict(self.prior, source, batch)
            found = zip(
                indices, assigned.topics.tolist(), assigned.confidence.tolist(), batch.tokens.lengths, strict=True
            )
            for index, topic, confidence, words in found:
                rows[index] |= self._outcome(cast(Document, records[index]), topic, confidence, words > 0)
        return rows

    def batches(self, records: Sequence[Record]) -> Iterator[tuple[list[int], str, Batch]]:
        """Yield the documents as the model reads them: their indices, its name for their source, and their batch."""
        records, by_source = self._with_fitting_vectors(records), defaultdict(list)
        for index, record in enumerate(records):
            if isinstance(record, Document):
                by_source[record.source if self._has_own_rates(record.source) else POOL].append(index)
        for source, indices in by_source.items():
            parcel, _ = pack([[records[index] for index in indices]], self.tokenizer, self.memory, learn=False)
            if self.embedder:
                parcel = self.embedder.attach(parcel, self.embedder.embed(parcel, 0, 1))
            if self.coder:
                [part] = parcel
                markers = self.coder.markers(part.texts, part.rows["language"].tolist(), learn=False)
                parcel = [replace(part, tokens=marked(part.tokens, markers))]
            yield indices, source, self.batcher.batch(parcel)

    def _with_fitting_vectors(self, records: Sequence[Record]) -> list[Record]:
        return [with_fitting_vector(record, None if self.embedder else self.dimension) for record in records]

    def _has_own_rates(self, source: str) -> bool:
        return source in self.unpooled or len(self.snapshot.manifest.progress.documents) <= FEW_SOURCES

    def _outcome(self, document: Document, topic: int, confidence: float, has_words: bool) -> dict[str, Any]:
        if not (entry := self.catalogue.entry(topic)):
            return {"reason": unassigned_reason(document.text, has_words)}
        return dict(zip(COLUMNS[2:], (entry.topic, entry.theme, entry.name, round(confidence, 4), None), strict=True))
