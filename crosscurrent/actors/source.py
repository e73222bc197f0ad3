"""The work of a source actor: sample some shards of some sources, and keep their documents until they are stored."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from crosscurrent.actors.checkpoint import Contribution, SavedState
from crosscurrent.actors.messages import DUPLICATE, Order, Parcel, Part, Rows, join_rows, take_rows
from crosscurrent.config import Job
from crosscurrent.ingest.documents import Reject
from crosscurrent.models.contract import NO_TOPIC, Assignments, Batch, HeldOut, Report, State, Step, Update
from crosscurrent.models.group import SamplerGroup, SamplerKey
from crosscurrent.store.parquet import Encoded, encode_frame, encode_rows, encode_table
from crosscurrent.tokens import Tokens


class SourceActor:
    """Each window's rows lie in the same order as its sampler's documents."""

    def __init__(
        self,
        job: Job,
        published: Update,
        states: Mapping[SamplerKey, State],
        windows: Mapping[SamplerKey, Rows],
        threads: int,
    ) -> None:
        self.window_size = job.window
        self.group = SamplerGroup(job.build_model(), job.seed, published, states, threads)
        self.windows = dict(windows)
        self.arrivals: dict[SamplerKey, Rows] = {}  # this round's
        self.departures: list[Rows] = []  # since the last commit
        self.rejects: list[Reject] = []

    def admit(self, round_number: int, orders: Sequence[Order], *parcels: Parcel) -> dict[SamplerKey, HeldOut]:
        accepted = defaultdict(list)
        for order in orders:
            part = self._without_repeats(parcels[order.parcel][order.part], order.sequence)
            if count := len(part.tokens):
                part.rows.update(round=np.full(count, round_number), shard=np.full(count, order.shard))
                accepted[order.source, order.shard].append(part)
        self.arrivals = {key: join_rows([part.rows for part in parts]) for key, parts in accepted.items()}
        return self.group.admit({key: batch_of(parts) for key, parts in accepted.items()})

    def sample(self, step: Step) -> dict[SamplerKey, Report]:
        return self.group.sample(step)

    def follow(self, update: Update) -> None:
        self.group.follow(update)

    def finish_round(self) -> None:
        for key, arrivals in self.arrivals.items():
            sampler = self.group.samplers[key]
            assignments = sampler.assignments()
            arrivals["first_topic"] = _nullable(assignments.topics[-len(arrivals["id"]) :])
            window = join_rows([self.windows[key], arrivals]) if key in self.windows else arrivals
            excess = max(0, len(window["id"]) - self.window_size)
            if excess:
                self.departures.append(take_rows(_assigned(window, assignments), np.arange(excess)))
                sampler.release(excess)
            self.windows[key] = take_rows(window, slice(excess, None))
        self.arrivals = {}

    def contribute(self) -> Contribution:
        """Hands over what is waiting. If the commit then fails, the job goes back to the one before."""
        appended, replaced = {}, {}
        if self.departures:
            appended["documents"] = encode_table("documents", join_rows(self.departures))
        if self.rejects:
            rows = [(each.source, each.id, each.position, each.reason, each.detail) for each in self.rejects]
            appended["rejects"] = encode_rows("rejects", rows)
        if self.windows:
            replaced = self._encode_windows()
        self.departures, self.rejects = [], []
        states = {key: sampler.state() for key, sampler in self.group.samplers.items()}
        return Contribution(SavedState(samplers=states).encode(), appended, replaced)

    def _without_repeats(self, part: Part, sequence: np.ndarray) -> Part:
        self.rejects += part.rejects
        rows = part.rows | {"sequence": sequence}
        repeats = np.flatnonzero(sequence == DUPLICATE)
        if not len(repeats):
            return Part(rows, [], part.tokens, part.vectors, [])
        detail = "this source has already had a document with this id"
        self.rejects += [Reject(rows["source"][i], part.places[i], "duplicate", detail, rows["id"][i]) for i in repeats]
        kept = np.flatnonzero(sequence != DUPLICATE)
        vectors = None if part.vectors is None else part.vectors[kept]
        return Part(take_rows(rows, kept), [], part.tokens.take(kept), vectors, [])

    def _encode_windows(self) -> dict[str, Encoded]:
        assignments = {key: self.group.samplers[key].assignments() for key in self.windows}
        rows = [_assigned(self.windows[key], assigned) for key, assigned in assignments.items()]
        tables = {"window": encode_table("window", join_rows(rows))}
        mixtures = [
            pd.DataFrame(
                {name: self.windows[key][name][assigned.mixtures["document"]] for name in ("source", "id")}
                | {name: assigned.mixtures[name] for name in ("topic", "weight")}
            )
            for key, assigned in assignments.items()
            if assigned.mixtures is not None
        ]
        return tables | ({"mixtures": encode_frame(pd.concat(mixtures))} if mixtures else {})


def batch_of(parts: Sequence[Part]) -> Batch:
    tokens = parts[0].tokens if len(parts) == 1 else Tokens.concatenate([part.tokens for part in parts])
    times = np.concatenate([part.rows["time"] for part in parts])
    dimension = next((part.vectors.shape[1] for part in parts if part.vectors is not None), None)
    if dimension is None:
        return Batch(tokens, times)
    vectors = [np.zeros((len(p.tokens), dimension), np.float32) if p.vectors is None else p.vectors for p in parts]
    return Batch(tokens, times, np.concatenate(vectors))


def _nullable(topics: np.ndarray) -> np.ndarray:
    return np.where(topics == NO_TOPIC, np.nan, topics)


def _assigned(rows: Rows, assignments: Assignments) -> Rows:
    unassigned = assignments.topics == NO_TOPIC
    reasons = np.full(len(unassigned), None, object)
    reasons[unassigned] = "no usable words"
    confidence = np.where(unassigned, np.nan, assignments.confidence.astype(np.float64).round(4))
    return rows | {"topic": _nullable(assignments.topics), "confidence": confidence, "reason": reasons}
