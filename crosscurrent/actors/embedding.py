"""The work of an embedding actor: give a parcel's documents their vectors."""

from dataclasses import replace

import numpy as np

from crosscurrent.actors.intake import full_texts
from crosscurrent.actors.parcels import Parcel
from crosscurrent.config import Job

# A vector's last bits depend on what it is batched with, so chunks do not depend on the size of the pool.
_CHUNK_DOCUMENTS = 512

Pieces = dict[tuple[int, int], np.ndarray]  # by part and first document


class ParcelEmbedder:
    def __init__(self, job: Job, threads: int) -> None:
        from crosscurrent.ingest.embedding import Embedder

        assert job.embeddings
        self.embedder = Embedder(job.embeddings, threads=threads, gpu=job.embedding_gpus > 0)

    def dimension(self) -> int:
        return self.embedder.dimension

    def embed(self, parcel: Parcel, share: int, shares: int) -> Pieces:
        texts = [full_texts(part.rows["title"], part.rows["text"]) for part in parcel]
        chunks = [(part, start) for part, own in enumerate(texts) for start in range(0, len(own), _CHUNK_DOCUMENTS)]
        return {
            (part, start): self.embedder.embed(texts[part][start : start + _CHUNK_DOCUMENTS])
            for part, start in chunks[share::shares]
        }

    def attach(self, parcel: Parcel, *shares: Pieces) -> Parcel:
        pieces = sorted(piece for share in shares for piece in share.items())
        nothing = np.empty((0, self.dimension()), np.float32)
        return [
            replace(part, vectors=np.concatenate([nothing, *(vectors for (of, _), vectors in pieces if of == index)]))
            for index, part in enumerate(parcel)
        ]
