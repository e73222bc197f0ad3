"""The round. `fit` and `run` both play it; only the runtime differs."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from crosscurrent.actors.committing import Committer
from crosscurrent.actors.coordination import CoordinatorHost
from crosscurrent.actors.embedding import ParcelEmbedder
from crosscurrent.actors.intake import Intake, OpenReader, Screen
from crosscurrent.actors.ledger import Ledger
from crosscurrent.actors.parcels import DUPLICATE, Delivery, Lane, Order
from crosscurrent.actors.restoring import Restored, restore
from crosscurrent.actors.runtime import Host, Pending, Runtime
from crosscurrent.actors.sampling import SourceHost
from crosscurrent.actors.saved import Contribution, SavedState
from crosscurrent.actors.tally import Tally
from crosscurrent.config import Job
from crosscurrent.models.contract import HeldOut, Step
from crosscurrent.models.group import SamplerKey
from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import Manifest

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
        self, job: Job, store: Store, runtime: Runtime, lanes: Sequence[Lane], open_reader: OpenReader
    ) -> None:
        self.job, self.runtime = job, runtime
        manifest = store.latest()
        job.require_compatible(manifest.settings)
        start, restored = manifest.progress, restore(store, manifest, job, Counter(lane.input for lane in lanes))
        self.tally = Tally(start, Ledger(job.duplicate_horizon, start.documents, restored.saved.ledger))
        self.committer = Committer(store, manifest, restored, job.stored())
        self.live_topics = 0

        hosts = min(len(lanes), job.max_actors or max(_FEWEST_ACTORS, runtime.cpus))
        positions = [{lane: start.positions.get(lane.input, {}) for lane in lanes[i::hosts]} for i in range(hosts)]
        self.intakes = [
            runtime.start("ingest", i, Intake, job, positions[i], open_reader, start.vector_dimension, runtime.threads)
            for i in range(hosts)
        ]
        pool = range(job.embedding_actors if job.embeddings else 0)
        self.embedders = [runtime.start("embedding", i, ParcelEmbedder, job, runtime.threads) for i in pool]
        model_state = SavedState(restored.saved.coordinator, lexicon=restored.saved.lexicon)
        self.coordinator = runtime.start("coordinator", 0, CoordinatorHost, job, model_state, restored.rollback)
        # A lane's own source is sampled by the actor paired with its ingest actor, so that a parcel travels once.
        self.host_of: dict[SamplerKey, int] = {(lane.input, lane.shard): i % hosts for i, lane in enumerate(lanes)}
        self.sources = self._start_sources(restored)

        for states in runtime.get([intake.call("states") for intake in self.intakes]):
            self.tally.lanes |= states
        for dimension in runtime.get([embedder.call("dimension") for embedder in self.embedders]):
            self.tally.require_dimension(dimension)

    def request(self, screen: Screen | None = None) -> list[Request]:
        """Ask for the next round's batches. Actors prepare them while the current round is sampled."""
        requests = [Request(*intake.call("deliver", screen, returns=3)) for intake in self.intakes]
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
                calls += self._sample_until_settled(busy, on_step)
                self.runtime.get(calls + [host.call("finish_round") for host in busy])
            self.tally.rounds += 1
        return result

    def commit(self) -> Manifest:
        """Only once the manifest is written are the inputs told how far we have come."""
        shares = [host.call("contribute") for host in self.sources]
        coordinators_share = self.coordinator.call("contribute")
        own_share = Contribution(SavedState(ledger=self.tally.ledger.recent).encode(), {}, {})
        (share, summary), *shares = self.runtime.get([coordinators_share, *shares])
        self.live_topics = summary.live_topics
        progress = self.tally.progress().replace(next_ids=summary.next_ids)
        manifest = self.committer.commit([share, own_share, *shares], progress)
        positions = {lane: state.positions for lane, state in self.tally.lanes.items()}
        for intake in self.intakes:
            intake.call("acknowledge", positions)
        return manifest

    def close(self) -> None:
        self.runtime.get([intake.call("close") for intake in self.intakes])

    def _start_sources(self, restored: Restored) -> list[Host]:
        published = self.coordinator.call("publish")
        keys = defaultdict(list)
        for key in sorted(restored.windows):
            keys[self._host(key)].append(key)
        hosts = []
        for index in range(len(self.intakes)):
            states = {key: restored.saved.samplers.get(key, {}) for key in keys[index]}
            windows = {key: restored.windows[key] for key in keys[index]}
            arguments = (self.job, published, states, windows, self.runtime.threads)
            hosts.append(self.runtime.start("source", index, SourceHost, *arguments))
        return hosts

    def _host(self, key: SamplerKey) -> int:
        return self.host_of.setdefault(key, len(self.host_of) % len(self.intakes))

    def _embedded(self, parcel: Pending) -> Pending:
        if not self.embedders:
            return parcel
        pool = self.embedders
        pieces = [embedder.call("embed", parcel, share, len(pool)) for share, embedder in enumerate(pool)]
        return pool[0].call("attach", parcel, *pieces)

    def _route(self, deliveries: Sequence[Delivery], result: RoundResult) -> dict[int, list[Order]]:
        """Number the documents in the order of their lanes, which does not depend on who read them."""
        parts_of = defaultdict(list)
        for parcel, delivery in enumerate(deliveries):
            self.tally.lanes |= delivery.lanes
            for part, label in enumerate(delivery.labels):
                self.tally.require_dimension(label.vector_dimension)
                parts_of[label.source].append((label, parcel, part))
        orders = defaultdict(list)
        for source, parts in sorted(parts_of.items()):
            parts.sort(key=lambda each: each[0].lane)
            sequences = self.tally.count(source, [label for label, _, _ in parts])
            for (label, parcel, part), sequence in zip(parts, sequences, strict=True):
                result.documents += Counter({source: int((sequence != DUPLICATE).sum())})
                key = (source, label.lane.shard)
                orders[self._host(key)].append(Order(*key, parcel, part, sequence))
        return orders

    def _admit(self, host: int, orders: list[Order], requests: Sequence[Request]) -> Pending:
        needed = sorted({order.parcel for order in orders})
        renumbered = [order._replace(parcel=needed.index(order.parcel)) for order in orders]
        return self.sources[host].call("admit", self.tally.rounds, renumbered, *(requests[i].parcel for i in needed))

    def _sample_until_settled(self, busy: Sequence[Host], on_step: Callable[[Step], None]) -> list[Pending]:
        calls = []
        for index in count():
            step = Step(self.tally.rounds, index)
            on_step(step)
            reports = [host.call("sample", step) for host in busy]
            update, settled = self.coordinator.call("synchronise", step, *reports, returns=2)
            calls += [host.call("follow", update) for host in self.sources]
            if self.runtime.get([settled])[0]:
                break
        return calls
