"""The driver's running account of a job: what has been read, from where, and how each input is."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from crosscurrent.actors.deduplicator import NO_ROOM, Deduplicator, Numbering
from crosscurrent.actors.identity import Identities
from crosscurrent.actors.messages import BatchHeader, ShardStatus
from crosscurrent.errors import UserError
from crosscurrent.ingest.sources import InputShard
from crosscurrent.logs import log
from crosscurrent.store.manifest import InputStatus, Progress

_FURTHER_SOURCES = "(past max_sources)"  # their rejects are counted together, which bounds the manifest


class JobProgress:
    def __init__(self, start: Progress, deduplicator: Deduplicator) -> None:
        self.start, self.deduplicator = start, deduplicator
        self.rounds = start.rounds
        self.restarts = start.restarts
        self.rejects = Counter(start.rejects)
        self.stored_from = Counter[str]()  # documents by input, since the start
        self.vector_dimension = start.vector_dimension
        self.embedding_revision = start.embedding_revision
        self.shards: dict[InputShard, ShardStatus] = {}

    def count(self, headers: Sequence[BatchHeader]) -> list[Numbering]:
        """Number each part's documents, and count its rejects."""
        codes = []
        for header in headers:
            self.require_dimension(header.vector_dimension)
            codes.append(self.deduplicator.encode([*header.sources, *header.rejects])[header.source_indices])
        sources = np.concatenate(codes)
        if NO_ROOM in sources and not self.rejects[_FURTHER_SOURCES]:
            log.warning(
                "The documents name more than %s sources, and those of any further one are rejected. If their source "
                "column holds authors or ids, choose another with fields.source; otherwise raise max_sources.",
                f"{self.deduplicator.max_sources:,}",
            )
        whole = self.deduplicator.number(sources, Identities.joined([header.identities for header in headers]))
        ends = np.cumsum([len(each) for each in codes[:-1]], dtype=int)
        numberings = list(map(Numbering, np.split(whole.sequence, ends), np.split(whole.namesakes, ends)))
        for header, own in zip(headers, numberings, strict=True):
            self.stored_from[header.shard.input] += int((own.sequence >= 0).sum())
            refused = Counter(header.sources[index] for index in header.source_indices[own.sequence < 0].tolist())
            for source, count in (header.rejects + refused).items():
                self.rejects[source if source in self.deduplicator.codes else _FURTHER_SOURCES] += count
        return numberings

    def require_dimension(self, dimension: int | None) -> None:
        if dimension and self.vector_dimension not in (None, dimension):
            raise UserError(f"this run's vectors have {self.vector_dimension} dimensions, and these have {dimension}")
        self.vector_dimension = dimension or self.vector_dimension

    def require_revision(self, revision: str) -> None:
        if self.embedding_revision not in (None, revision):
            raise UserError(
                f"the nodes hold two revisions of the embedding model: {self.embedding_revision} and {revision}"
            )
        self.embedding_revision = revision

    @property
    def total_documents(self) -> int:
        return self.deduplicator.total

    @property
    def at_end(self) -> bool:
        return all(state.health.at_end for state in self.shards.values())

    @property
    def busy(self) -> bool:
        return any(state.full for state in self.shards.values())

    def stored(self) -> Progress:
        # An input that has left the job keeps its positions, in case it comes back.
        positions = dict(self.start.positions)
        by_input: dict[str, list[ShardStatus]] = {}
        for shard, state in sorted(self.shards.items()):
            by_input.setdefault(shard.input, []).append(state)
        for name, states in by_input.items():
            positions[name] = {key: value for state in states for key, value in state.positions.items()}
        return self.start.replace(
            rounds=self.rounds,
            positions=positions,
            shards={name: len(states) for name, states in by_input.items()},
            inputs={name: self._status(name, states) for name, states in by_input.items()},
            documents=self.deduplicator.documents,
            rejects=dict(+self.rejects),
            vector_dimension=self.vector_dimension,
            embedding_revision=self.embedding_revision,
            restarts=self.restarts,
        )

    def _status(self, name: str, states: list[ShardStatus]) -> InputStatus:
        lags = [state.health.lag for state in states if state.health.lag is not None]
        errors = dict.fromkeys(state.health.error for state in states if state.health.error)
        before = self.start.inputs.get(name, InputStatus(documents=0))
        return InputStatus(
            lag=sum(lags) if lags else None,
            error="; ".join(errors) or None,
            lost=before.lost + sum(state.health.lost for state in states),
            documents=None if before.documents is None else before.documents + self.stored_from[name],
        )
