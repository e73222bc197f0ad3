"""Fits a whole-corpus model through the round.

There is one round, of one step: samplers report their documents, and the coordinator fits them pooled and sends back
their assignments.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crosscurrent.errors import UserError
from crosscurrent.models.contract import (
    Assignments,
    Batch,
    Event,
    Findings,
    Guidance,
    HeldOut,
    State,
    Step,
    Synchronised,
)
from crosscurrent.models.group import SamplerKey
from crosscurrent.models.pooled.corpus import Corpus
from crosscurrent.models.pooled.inference import leading_topics
from crosscurrent.models.pooled.method import Fit, Method
from crosscurrent.models.pooled.saving import nest, pack_findings, unnest, unpack_findings
from crosscurrent.tokens import Tokens

_NOTHING_FOUND = Findings([], [], [])
_NO_DOCUMENTS = Batch(Tokens.from_words([]))


class PooledReport(NamedTuple):
    key: SamplerKey
    batch: Batch


class PooledPrior(NamedTuple):
    """The fitted parameters and each sampler's assignments. It also serves as the update."""

    parameters: State  # empty while there are no topics
    assignments: Mapping[SamplerKey, Assignments]


@dataclass(frozen=True)
class PooledModel:
    method: Method
    min_documents: int
    max_words: int

    def fit(
        self, tokens: Tokens, sources: Sequence[str] | None, rng: np.random.Generator, vectors: np.ndarray | None = None
    ) -> Fit:
        corpus = replace(Corpus.gather(tokens, sources, self.min_documents, self.max_words), embeddings=vectors)
        if not len(corpus.words):
            return Fit({}, _unassigned(len(corpus)), _NOTHING_FOUND)
        fit = self.method.fit(corpus, rng)
        shape = {"vocabulary": corpus.vocabulary, "topics": np.array([len(fit.findings.topics)])}
        return fit._replace(parameters=fit.parameters | shape)

    def coordinator(self, state: State | None = None) -> "PooledCoordinator":
        return PooledCoordinator(self, state)

    def sampler(self, source: str, shard: int, state: State | None = None) -> "PooledSampler":
        return PooledSampler((source, shard), state)

    def receive(self, prior: PooledPrior | None, update: PooledPrior) -> PooledPrior:
        return update

    def predict(self, prior: PooledPrior, source: str, batch: Batch) -> Assignments:
        if not prior.parameters:
            return _unassigned(len(batch.tokens))
        return self.method.assign(prior.parameters, Corpus.encode(batch.tokens, prior.parameters["vocabulary"]))


class PooledSampler:
    def __init__(self, key: SamplerKey, state: State | None) -> None:
        self.key, self.waiting = key, _NO_DOCUMENTS
        self.assigned = _unassigned(0)
        if state is not None:
            self.assigned = Assignments(state["topics"], state["confidence"], unnest("mixtures", state))

    def admit(self, batch: Batch, prior: PooledPrior) -> HeldOut:
        if prior.parameters:
            raise UserError("this model learns from a whole corpus at once: fit it again on all the documents")
        self.waiting = batch
        return HeldOut()

    def sample(self, prior: PooledPrior, step: Step, rng: np.random.Generator) -> PooledReport:
        return PooledReport(self.key, self.waiting)

    def follow(self, prior: PooledPrior) -> None:
        if self.key in prior.assignments:
            self.assigned, self.waiting = prior.assignments[self.key], _NO_DOCUMENTS

    def assignments(self) -> Assignments:
        return self.assigned

    def release(self, count: int) -> None:
        self.assigned = _part(self.assigned, count, len(self.assigned.topics))

    def state(self) -> State:
        topics, confidence, mixtures = self.assigned
        return {"topics": topics, "confidence": confidence, **nest("mixtures", mixtures or {})}


class PooledCoordinator:
    def __init__(self, model: PooledModel, state: State | None) -> None:
        self.model = model
        self.parameters = unnest("parameters", state) if state else {}
        self.found = unpack_findings(unnest("findings", state)) if state else _NOTHING_FOUND

    def synchronise(self, reports: Sequence[PooledReport], step: Step, rng: np.random.Generator) -> Synchronised:
        sources = [source for (source, _), batch in reports for _ in range(len(batch.tokens))]
        tokens = Tokens.concatenate([batch.tokens for _, batch in reports])
        embedded = [batch.vectors for _, batch in reports if batch.vectors is not None]
        vectors = np.concatenate(embedded) if len(embedded) == len(reports) else None
        self.parameters, assignments, self.found = self.model.fit(tokens, sources, rng, vectors)
        bounds = np.cumsum([0, *(len(batch.tokens) for _, batch in reports)])
        parts = {report.key: _part(assignments, *bounds[index : index + 2]) for index, report in enumerate(reports)}
        births = [Event("born", topic.id) for topic in self.found.topics]
        return Synchronised(PooledPrior(self.parameters, parts), births, settled=True)

    def steer(self, guidance: Guidance) -> None:
        """Do nothing: this model takes no guidance."""

    def publish(self) -> PooledPrior:
        return PooledPrior(self.parameters, {})

    def findings(self) -> Findings:
        return self.found

    def vocabulary(self) -> np.ndarray:
        return self.parameters.get("vocabulary", np.empty(0, np.uint64))

    def next_ids(self) -> tuple[int, int]:
        return len(self.found.topics), max((topic.theme + 1 for topic in self.found.topics), default=0)

    def catch_up(self, next_ids: tuple[int, int], events: Sequence[Event]) -> None:
        """Do nothing: with one round, there is no older state to have fallen back to."""

    def state(self) -> State:
        return {**nest("parameters", self.parameters), **nest("findings", pack_findings(self.found))}


def _unassigned(documents: int) -> Assignments:
    return leading_topics(np.zeros((documents, 0)))


def _part(assignments: Assignments, start: int, end: int) -> Assignments:
    topics, confidence, mixtures = assignments
    assert mixtures is not None
    rows = slice(*np.searchsorted(mixtures["document"], [start, end]))
    part = {name: column[rows] for name, column in mixtures.items()}
    return Assignments(topics[start:end], confidence[start:end], part | {"document": part["document"] - start})
