"""The driver's running account of a job: what has been read, from where, and how each input is."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from crosscurrent.actors.ledger import Ledger
from crosscurrent.actors.parcels import DUPLICATE, Label, Lane, LaneState
from crosscurrent.errors import UserError
from crosscurrent.store.manifest import InputStatus, Progress


class Tally:
    def __init__(self, start: Progress, ledger: Ledger) -> None:
        self.start, self.ledger = start, ledger
        self.rounds = start.rounds
        self.restarts = start.restarts
        self.rejects = Counter(start.rejects)
        self.vector_dimension = start.vector_dimension
        self.lanes: dict[Lane, LaneState] = {}

    def count(self, source: str, labels: Sequence[Label]) -> list[np.ndarray]:
        """Returns the sequence numbers of each part's documents."""
        sequence = self.ledger.number(source, np.concatenate([label.id_hashes for label in labels]))
        self.rejects[source] += sum(label.rejects for label in labels) + int((sequence == DUPLICATE).sum())
        return np.split(sequence, np.cumsum([len(label.id_hashes) for label in labels[:-1]], dtype=int))

    def require_dimension(self, dimension: int | None) -> None:
        if dimension and self.vector_dimension not in (None, dimension):
            raise UserError(f"this run's vectors have {self.vector_dimension} dimensions, and these have {dimension}")
        self.vector_dimension = dimension or self.vector_dimension

    @property
    def at_end(self) -> bool:
        return all(state.health.at_end for state in self.lanes.values())

    @property
    def busy(self) -> bool:
        return any(state.full for state in self.lanes.values())

    def progress(self) -> Progress:
        # An input that has left the job keeps its positions, in case it comes back.
        positions = dict(self.start.positions)
        by_input: dict[str, list[LaneState]] = {}
        for lane, state in sorted(self.lanes.items()):
            by_input.setdefault(lane.input, []).append(state)
        for name, states in by_input.items():
            positions[name] = {key: value for state in states for key, value in state.positions.items()}
        return self.start.replace(
            rounds=self.rounds,
            positions=positions,
            shards={name: len(states) for name, states in by_input.items()},
            inputs={name: self._status(name, states) for name, states in by_input.items()},
            documents=dict(self.ledger.documents),
            rejects=dict(+self.rejects),
            vector_dimension=self.vector_dimension,
            restarts=self.restarts,
        )

    def _status(self, name: str, states: list[LaneState]) -> InputStatus:
        lags = [state.health.lag for state in states if state.health.lag is not None]
        errors = dict.fromkeys(state.health.error for state in states if state.health.error)
        lost = self.start.inputs.get(name, InputStatus()).lost + sum(state.health.lost for state in states)
        return InputStatus(lag=sum(lags) if lags else None, error="; ".join(errors) or None, lost=lost)
