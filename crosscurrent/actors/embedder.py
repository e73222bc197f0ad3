"""The work of an embedding actor: give a parcel's documents their vectors."""

import time
from dataclasses import replace

import numpy as np

from crosscurrent.actors.messages import Parcel
from crosscurrent.config import Job
from crosscurrent.logs import log

_CHUNK_DOCUMENTS = 512
_SECONDS_BETWEEN_REPORTS = 10

Pieces = dict[tuple[int, int], np.ndarray]  # by part and first document


class EmbedderActor:
    def __init__(self, job: Job, threads: int, revision: str | None = None) -> None:
        from crosscurrent.ingest.embedding import Embedder

        assert job.embeddings
        self.embedder = Embedder(job.embeddings, revision=revision, threads=threads, gpu=job.embedding_gpus > 0)

    def dimension(self) -> int:
        return self.embedder.dimension

    def revision(self) -> str:
        return self.embedder.revision

    def embed(self, parcel: Parcel, share: int, shares: int) -> Pieces:
        texts = [part.texts for part in parcel]
        chunks = [(part, start) for part, own in enumerate(texts) for start in range(0, len(own), _CHUNK_DOCUMENTS)]
        own, pieces, reported = chunks[share::shares], {}, time.monotonic()
        for part, start in own:
            pieces[part, start] = self.embedder.embed(texts[part][start : start + _CHUNK_DOCUMENTS])
            if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                log.info("embedding: %d%%", 100 * len(pieces) // len(own))
                reported = time.monotonic()
        return pieces

    def attach(self, parcel: Parcel, *shares: Pieces) -> Parcel:
        pieces = sorted(piece for share in shares for piece in share.items())
        nothing = np.empty((0, self.dimension()), np.float32)
        return [
            replace(part, vectors=np.concatenate([nothing, *(vectors for (of, _), vectors in pieces if of == index)]))
            for index, part in enumerate(parcel)
        ]
