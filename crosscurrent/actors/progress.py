"""The driver's running account of a job: what has been read, from where, and how each input is."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from crosscurrent.actors.deduplicator import Deduplicator
from crosscurrent.actors.messages import DUPLICATE, BatchHeader, ShardStatus
from crosscurrent.errors import UserError
from crosscurrent.ingest.sources import InputShard
from crosscurrent.store.manifest import InputStatus, Progress


class JobProgress:
    def __init__(self, start: Progress, deduplicator: Deduplicator) -> None:
        self.start, self.deduplicator = start, deduplicator
        self.rounds = start.rounds
        self.restarts = start.restarts
        self.rejects = Counter(start.rejects)
        self.vector_dimension = start.vector_dimension
        self.shards: dict[InputShard, ShardStatus] = {}

    def count(self, source: str, labels: Sequence[BatchHeader]) -> list[np.ndarray]:
        """Returns the sequence numbers of each part's documents."""
        sequence = self.deduplicator.number(source, np.concatenate([label.id_hashes for label in labels]))
        self.rejects[source] += sum(label.rejects for label in labels) + int((sequence == DUPLICATE).sum())
        return np.split(sequence, np.cumsum([len(label.id_hashes) for label in labels[:-1]], dtype=int))

    def require_dimension(self, dimension: int | None) -> None:
        if dimension and self.vector_dimension not in (None, dimension):
            raise UserError(f"this run's vectors have {self.vector_dimension} dimensions, and these have {dimension}")
        self.vector_dimension = dimension or self.vector_dimension

    @property
    def total_documents(self) -> int:
        return sum(self.deduplicator.documents.values())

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
            documents=dict(self.deduplicator.documents),
            rejects=dict(+self.rejects),
            vector_dimension=self.vector_dimension,
            restarts=self.restarts,
        )

    def _status(self, name: str, states: list[ShardStatus]) -> InputStatus:
        lags = [state.health.lag for state in states if state.health.lag is not None]
        errors = dict.fromkeys(state.health.error for state in states if state.health.error)
        lost = self.start.inputs.get(name, InputStatus()).lost + sum(state.health.lost for state in states)
        return InputStatus(lag=sum(lags) if lags else None, error="; ".join(errors) or None, lost=lost)
