"""The round. `fit` and `run` both play it; only the runtime differs."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from crosscurrent.actors.checkpoint import Contribution, Restored, SavedState, restore
from crosscurrent.actors.coordinator import CoordinatorActor
from crosscurrent.actors.deduplicator import Deduplicator
from crosscurrent.actors.embedder import EmbedderActor
from crosscurrent.actors.ingest import IngestActor, OpenReader, RecordFilter
from crosscurrent.actors.messages import DUPLICATE, Delivery, Order
from crosscurrent.actors.progress import JobProgress
from crosscurrent.actors.runtime import Host, Pending, Runtime
from crosscurrent.actors.source import SourceActor
from crosscurrent.config import Job
from crosscurrent.errors import CrosscurrentError
from crosscurrent.ingest.sources import InputShard
from crosscurrent.models.contract import HeldOut, Step
from crosscurrent.models.group import SamplerKey
from crosscurrent.store.commits import CHECKPOINTS, Store
from crosscurrent.store.manifest import Checkpoint, Manifest, StoredFile

_FEWEST_ACTORS = 4


class Request(NamedTuple):
    """A batch that an ingest actor has been asked for."""

    delivery: Pending
    parcel: Pending
    spellings: Pending


@dataclass
class RoundResult:
    documents: Counter[str] = field(default_factory=Counter)  # accepted, by source
    held_out: dict[SamplerKey, HeldOut] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)  # that the driver waited, by stage

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[stage] = self.seconds.get(stage, 0) + time.monotonic() - started


class Pipeline:
    """A job's actors, set up from the store's last commit. After any failure, drop it and make another."""

    def __init__(
        self, job: Job, store: Store, runtime: Runtime, shards: Sequence[InputShard], open_reader: OpenReader
    ) -> None:
        self.job, self.store, self.runtime = job, store, runtime
        manifest = store.latest()
        job.require_compatible(manifest.settings)
        start, restored = manifest.progress, restore(store, manifest, job, Counter(shard.input for shard in shards))
        self.progress = JobProgress(
            start, Deduplicator(job.duplicate_horizon, start.documents, restored.saved.recent_ids)
        )
        self.settings = job.stored()
        self.serial, self.checkpoint = start.serial, restored.checkpoint  # of the last commit
        self.closed_windows = restored.closed_windows
        self.live_topics = 0

        hosts = min(len(shards), job.max_actors or max(_FEWEST_ACTORS, runtime.cpus))
        positions = [{shard: start.positions.get(shard.input, {}) for shard in shards[i::hosts]} for i in range(hosts)]
        self.ingesters = [
            runtime.start(
                "ingest", i, IngestActor, job, positions[i], open_reader, start.vector_dimension, runtime.threads
            )
            for i in range(hosts)
        ]
        pool = range(job.embedding_actors if job.embeddings else 0)
        self.embedders = [runtime.start("embedding", i, EmbedderActor, job, runtime.threads) for i in pool]
        model_state = SavedState(restored.saved.coordinator, lexicon=restored.saved.lexicon)
        self.coordinator = runtime.start("coordinator", 0, CoordinatorActor, job, model_state, restored.rollback)
        # A shard's own source is sampled by the actor paired with its ingest actor, so that a parcel travels once.
        self.host_of: dict[SamplerKey, int] = {(shard.input, shard.shard): i % hosts for i, shard in enumerate(shards)}
        self.sources = self._start_sources(restored)

        for states in runtime.get([ingester.call("states") for ingester in self.ingesters]):
            self.progress.shards |= states
        for dimension in runtime.get([embedder.call("dimension") for embedder in self.embedders]):
            self.progress.require_dimension(dimension)

    def request(self, record_filter: RecordFilter | None = None) -> list[Request]:
        """Ask for the next round's batches. Actors prepare them while the current round is sampled."""
        requests = [Request(*ingester.call("deliver", record_filter, returns=3)) for ingester in self.ingesters]
        return [request._replace(parcel=self._embedded(request.parcel)) for request in requests]

    def play(self, requests: Sequence[Request], on_step: Callable[[Step], None] = lambda step: None) -> RoundResult:
        result = RoundResult()
        with result.timing("ingest"):
            deliveries = self.runtime.get([request.delivery for request in requests])
        orders = self._route(deliveries, result)
        if not orders:
            return result
        busy = [self.sources[host] for host in orders]
        calls = [self.coordinator.call("learn", *(request.spellings for request in requests))]
        with result.timing("admit"):
            for held_out in self.runtime.get([self._admit(host, own, requests) for host, own in orders.items()]):
                result.held_out |= held_out
        if result.documents:
            with result.timing("sample"):
                calls += sample_until_settled(
                    self.runtime, self.coordinator, busy, self.sources, self.progress.rounds, on_step
                )
                self.runtime.get(calls + [host.call("finish_round") for host in busy])
            self.progress.rounds += 1
        return result

    def commit(self) -> Manifest:
        """Make the rounds so far durable. A failure at any step leaves the last commit whole."""
        # 1. Every actor encodes its own state and results.
        shares = [host.call("contribute") for host in self.sources]
        coordinators_share = self.coordinator.call("contribute")
        own_share = Contribution(SavedState(recent_ids=self.progress.deduplicator.recent).encode(), {}, {})
        (share, model), *shares = self.runtime.get([coordinators_share, *shares])
        contributions = [share, own_share, *shares]
        progress = self.progress.stored().replace(next_ids=model.next_ids, serial=self.serial + 1)

        # 2. The files are written. They belong to nothing yet.
        appended: dict[str, list[StoredFile]] = defaultdict(list, documents=list(self.closed_windows))
        replaced: dict[str, list[StoredFile]] = defaultdict(list, window=[])
        for contribution in contributions:
            for files, tables in ((appended, contribution.appended), (replaced, contribution.replaced)):
                for name, content in tables.items():
                    files[name].append(self.store.write(name, content))
        states = [self.store.write("state", each.checkpoint, CHECKPOINTS) for each in contributions]
        checkpoint = Checkpoint(rounds=progress.rounds, files=states)

        # 3. One new manifest lists them, with the positions that they were reached at.
        def advance(latest: Manifest) -> Manifest:
            if latest.progress.serial != self.serial:
                raise CrosscurrentError(f"another job has written to {self.store.folder}, so this one stops")
            return (
                latest.appending(appended)
                .replacing(replaced)
                .replace(
                    settings=self.settings,
                    progress=progress.replace(time=time.time()),
                    checkpoints=[checkpoint, self.checkpoint] if self.checkpoint else [checkpoint],
                )
            )

        manifest = self.store.commit(advance)
        self.serial, self.checkpoint, self.closed_windows = progress.serial, checkpoint, []
        self.live_topics = model.live_topics

        # 4. Only now are the inputs told how far we have come.
        positions = {shard: state.positions for shard, state in self.progress.shards.items()}
        for ingester in self.ingesters:
            ingester.call("acknowledge", positions)
        return manifest

    def close(self) -> None:
        self.runtime.get([ingester.call("close") for ingester in self.ingesters])

    def _start_sources(self, restored: Restored) -> list[Host]:
        published = self.coordinator.call("publish")
        keys = defaultdict(list)
        for key in sorted(restored.windows):
            keys[self._host(key)].append(key)
        hosts = []
        for index in range(len(self.ingesters)):
            states = {key: restored.saved.samplers.get(key, {}) for key in keys[index]}
            windows = {key: restored.windows[key] for key in keys[index]}
            arguments = (self.job, published, states, windows, self.runtime.threads)
            hosts.append(self.runtime.start("source", index, SourceActor, *arguments))
        return hosts

    def _host(self, key: SamplerKey) -> int:
        return self.host_of.setdefault(key, len(self.host_of) % len(self.ingesters))

    def _embedded(self, parcel: Pending) -> Pending:
        if not self.embedders:
            return parcel
        pool = self.embedders
        pieces = [embedder.call("embed", parcel, share, len(pool)) for share, embedder in enumerate(pool)]
        return pool[0].call("attach", parcel, *pieces)

    def _route(self, deliveries: Sequence[Delivery], result: RoundResult) -> dict[int, list[Order]]:
        """Number the documents in the order of their shards, which does not depend on who read them."""
        parts_of = defaultdict(list)
        for parcel, delivery in enumerate(deliveries):
            self.progress.shards |= delivery.shards
            for part, label in enumerate(delivery.labels):
                self.progress.require_dimension(label.vector_dimension)
                parts_of[label.source].append((label, parcel, part))
        orders = defaultdict(list)
        for source, parts in sorted(parts_of.items()):
            parts.sort(key=lambda each: each[0].shard)
            sequences = self.progress.count(source, [label for label, _, _ in parts])
            for (label, parcel, part), sequence in zip(parts, sequences, strict=True):
                result.documents += Counter({source: int((sequence != DUPLICATE).sum())})
                key = (source, label.shard.shard)
                orders[self._host(key)].append(Order(*key, parcel, part, sequence))
        return orders

    def _admit(self, host: int, orders: list[Order], requests: Sequence[Request]) -> Pending:
        needed = sorted({order.parcel for order in orders})
        renumbered = [order._replace(parcel=needed.index(order.parcel)) for order in orders]
        return self.sources[host].call("admit", self.progress.rounds, renumbered, *(requests[i].parcel for i in needed))


def sample_until_settled(
    runtime: Runtime,
    coordinator: Host,
    busy: Sequence[Host],
    sources: Sequence[Host],
    round_number: int,
    on_step: Callable[[Step], None] = lambda step: None,
) -> list[Pending]:
    """The `busy` source actors sample, the coordinator synchronises, and all follow. Returns the calls under way."""
    calls = []
    for index in count():
        step = Step(round_number, index)
        on_step(step)
        reports = [host.call("sample", step) for host in busy]
        update, settled = coordinator.call("synchronise", step, *reports, returns=2)
        calls += [host.call("follow", update) for host in sources]
        if runtime.get([settled])[0]:
            break
    return calls
