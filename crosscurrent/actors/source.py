"""The work of a source actor: sample some shards of some sources, and keep their documents until they are stored."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crosscurrent.actors.batching import Batcher, marked
from crosscurrent.actors.checkpoint import Contribution, SavedState
from crosscurrent.actors.identity import hash_texts
from crosscurrent.actors.messages import Order, Parcel, Part, Rows, Verdict, join_rows, take_rows
from crosscurrent.actors.slicing import WindowSlicer
from crosscurrent.config import Job
from crosscurrent.ingest.documents import Document, Reject
from crosscurrent.ingest.language.platforms import is_placeholder
from crosscurrent.models.contract import NO_TOPIC, Assignments, Batch, HeldOut, Report, State, Step, Update
from crosscurrent.models.group import SamplerGroup, SamplerKey
from crosscurrent.models.registry import STREAMING_MODELS
from crosscurrent.models.stories.messages import NO_STORY, Neighbours, SearchTask, StoryBatch, StoryUpdate
from crosscurrent.models.stories.terms import terms_of
from crosscurrent.store.checkpoints import StateSaver
from crosscurrent.store.mention_views import encode_mentions
from crosscurrent.store.parquet import Encoded, encode_frame, encode_rows, encode_table

if TYPE_CHECKING:
    from crosscurrent.models.stories.searcher import Searcher

# A window of very long documents holds fewer of them.
_CHARACTERS_A_PLACE, _FEWEST_PLACES = 10_000, 5_000
_REFUSALS = {
    Verdict.DUPLICATE: ("duplicate", "the run already stores this record"),
    Verdict.EDITED: ("duplicate", "the run stores another version of this record"),
    Verdict.TOO_MANY_SOURCES: (
        "too many sources",
        "the run has max_sources already. If the source column holds authors or ids, choose another in fields.source",
    ),
}


class SourceActor:
    """Holds samplers and their windows, whose rows lie in the same order as the samplers' documents."""

    def __init__(
        self,
        job: Job,
        published: Update,
        states: Mapping[SamplerKey, State],
        windows: Mapping[SamplerKey, Rows],
        threads: int,
    ) -> None:
        self.window_size = job.window
        is_stream = job.model in STREAMING_MODELS
        self.window_characters = _CHARACTERS_A_PLACE * max(job.window, _FEWEST_PLACES) if is_stream else math.inf
        self.group = SamplerGroup(job.build_model(), job.seed, published, states, threads)
        if job.mentions:  # these samplers save no topics, but work them out from the prior
            self.group.follow(published)
        self.batcher, self.windows = Batcher(job), dict(windows)
        self.arrivals: dict[SamplerKey, Rows] = {}  # this round's
        self.batches: dict[SamplerKey, Batch] = {}  # the same documents, as the model has them
        self.departures: list[Rows] = []  # since the last commit
        self.rejects: list[Reject] = []
        self.saver, self.slicer = StateSaver(), WindowSlicer()

    def change_model(self, job: Job, published: Update) -> None:
        """Take up another model before the first documents. The records set aside so far are kept."""
        self.group = SamplerGroup(job.build_model(), job.seed, published, {}, self.group.threads)
        self.batcher = Batcher(job)

    def admit(self, round_number: int, orders: Sequence[Order], *parcels: Parcel) -> dict[SamplerKey, HeldOut]:
        accepted = defaultdict(list)
        for order in orders:
            part = self._accept(parcels[order.parcel][order.part], order)
            if order.markers is not None:
                part = replace(part, tokens=marked(part.tokens, order.markers))
            if count := len(part.tokens):
                name, shard = order.sampler
                part.rows.update(round=np.full(count, round_number), shard=np.full(count, shard))
                part.rows.update(sampler=np.full(count, name, object))
                part.rows.update({name: np.full(count, np.nan) for name in ("story", "first_story", "copy_of")})
                accepted[order.sampler].append(part)
        self.arrivals = {key: join_rows([part.rows for part in parts]) for key, parts in accepted.items()}
        self.batches = {key: self.batcher.batch(parts) for key, parts in accepted.items()}
        return self.group.admit(self.batches)

    def sample(self, step: Step) -> dict[SamplerKey, Report]:
        return self.group.sample(step)

    def follow(self, update: Update) -> None:
        self.group.follow(update)

    def story_batches(self) -> list[StoryBatch]:
        return [
            StoryBatch(terms_of(batch.tokens), rows["time"], rows["number"], hash_texts(rows["source"]), batch.vectors)
            for rows, batch in zip(self.arrivals.values(), self.batches.values(), strict=True)
        ]

    def search(self, task: SearchTask, share: int, shares: int) -> Neighbours:
        return self._searcher.search(task, share, shares)

    def finish_round(self, stories: StoryUpdate | None) -> None:
        if stories:
            for rows in [*self.windows.values(), *self.arrivals.values()]:
                rows["story"] = _updated(rows, "story", stories.numbers, stories.stories)
            for rows in self.arrivals.values():
                rows["copy_of"] = _updated(rows, "copy_of", *stories.copies.T)
        for key, arrivals in self.arrivals.items():
            sampler = self.group.samplers[key]
            assignments = sampler.assignments()
            arrivals["first_topic"] = _nullable(assignments.topics[-len(arrivals["id"]) :])
            arrivals["first_story"] = arrivals["story"]
            window = join_rows([arrivals] if key not in self.windows else [self.windows[key], arrivals])
            if excess := self._excess(window):
                self.departures.append(take_rows(_assigned(window, assignments), np.arange(excess)))
                sampler.release(excess)
            self.windows[key] = take_rows(window, slice(excess, None))
        self.arrivals, self.batches = {}, {}

    def contribute(self, whole: bool) -> Contribution:
        """Hand over what is waiting. If the commit then fails, the job goes back to the one before."""
        appended = {}
        if self.departures:
            appended["documents"] = encode_table("documents", join_rows(self.departures))
        if self.rejects:
            rows = [(r.source, r.id, r.position, r.reason, r.detail, r.record) for r in self.rejects]
            appended["rejects"] = encode_rows("rejects", rows)
        assignments = {key: self.group.samplers[key].assignments() for key in self.windows}
        windows = [_assigned(self.windows[key], assigned) for key, assigned in assignments.items()]
        self.departures, self.rejects = [], []
        states = {key: sampler.state() for key, sampler in self.group.samplers.items()}
        state = self.saver.save(SavedState(samplers=states).parts(), whole)
        return Contribution(
            state, appended, self._mixtures(assignments), self.slicer.slices(windows) if windows else ()
        )

    @cached_property
    def _searcher(self) -> "Searcher":
        from crosscurrent.models.stories.searcher import Searcher

        return Searcher()

    def _accept(self, part: Part, order: Order) -> Part:
        """Return the order's documents, with their numbers. Repeats are set aside."""
        self.rejects += part.rejects if order.with_rejects else []
        is_accepted = order.sequence >= 0
        refused = zip(order.documents[~is_accepted].tolist(), order.sequence[~is_accepted].tolist(), strict=True)
        self.rejects += [_refusal(part, index, Verdict(verdict)) for index, verdict in refused]
        numbered = {"sequence": order.sequence[is_accepted], "number": order.numbers[is_accepted]}
        # Edits, drill-downs and links name a document by its source and id.
        numbered["id"], namesakes = part.rows["id"][order.documents[is_accepted]], order.namesakes[is_accepted]
        numbered["id"][namesakes > 0] += np.array([f"~{count + 1}" for count in namesakes[namesakes > 0]], object)
        kept = order.documents[is_accepted]
        if len(kept) == len(part.tokens):
            return Part(part.rows | numbered, [], part.tokens, part.vectors, [], part.texts)
        vectors = None if part.vectors is None else part.vectors[kept]
        texts = [part.texts[index] for index in kept.tolist()]
        return Part(take_rows(part.rows, kept) | numbered, [], part.tokens.take(kept), vectors, [], texts)

    def _excess(self, window: Rows) -> int:
        """Return how many of the oldest documents must leave. The newest stays, whatever its length."""
        lengths = np.fromiter(map(len, window["text"][::-1][: self.window_size]), np.int64)
        return len(window["id"]) - max(1, int(np.searchsorted(lengths.cumsum(), self.window_characters, "right")))

    def _mixtures(self, assignments: Mapping[SamplerKey, Assignments]) -> dict[str, Encoded]:
        mixtures = [
            pd.DataFrame(
                {name: self.windows[key][name][assigned.mixtures["document"]] for name in ("source", "id")}
                | {name: assigned.mixtures[name] for name in ("topic", "weight")}
            )
            for key, assigned in assignments.items()
            if assigned.mixtures is not None and "tone" not in assigned.mixtures
        ]
        return {"mixtures": encode_frame(pd.concat(mixtures))} if mixtures else {}


def _refusal(part: Part, index: int, verdict: Verdict) -> Reject:
    fields = {name: part.rows[name][index] for name in Document._fields if name in part.rows}
    if verdict == Verdict.ERASED:
        return Reject.erased(fields["source"], part.places[index])
    fields["time"] = None if math.isnan(fields["time"]) else fields["time"]
    return Reject.of(Document(**fields, position=part.places[index]), *_REFUSALS[verdict])


def unassigned_reason(text: str, has_words: bool) -> str:
    if has_words:
        return "no topic fits"
    return "deleted or a placeholder" if is_placeholder(text) else "no usable words"


def _updated(rows: Rows, column: str, numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return a column with new values for the documents that have these numbers, which must be rising."""
    if not len(numbers):
        return rows[column]
    slots = np.minimum(np.searchsorted(numbers, rows["number"]), len(numbers) - 1)
    nullable = np.where(values[slots] == NO_STORY, np.nan, values[slots])
    return np.where(numbers[slots] == rows["number"], nullable, rows[column])


def _nullable(topics: np.ndarray) -> np.ndarray:
    return np.where(topics == NO_TOPIC, np.nan, topics)


def _assigned(rows: Rows, assignments: Assignments) -> Rows:
    unassigned = assignments.topics == NO_TOPIC
    reasons = np.full(len(unassigned), None, object)
    reasons[unassigned] = list(map(unassigned_reason, rows["text"][unassigned], map(bool, rows["tokens"][unassigned])))
    confidence = np.where(unassigned, np.nan, assignments.confidence.astype(np.float64).round(4))
    assigned = {"topic": _nullable(assignments.topics), "confidence": confidence, "reason": reasons}
    if assignments.mixtures is not None and "tone" in assignments.mixtures:
        assigned["mentions"] = encode_mentions(assignments.mixtures, len(unassigned))
    return rows | assigned
