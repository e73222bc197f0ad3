"""The round. `fit` and `run` both play it; only the runtime differs."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import count
from typing import Any, NamedTuple

from crosscurrent.actors.checkpoint import Contribution, SavedState
from crosscurrent.actors.coordinator import CoordinatorActor
from crosscurrent.actors.embedder import EmbedderActor
from crosscurrent.actors.ingest import IngestActor, OpenReader, RecordFilter, boilerplate_table
from crosscurrent.actors.messages import Delivery, Order, RoundResult
from crosscurrent.actors.source import SourceActor
from crosscurrent.actors.story import StoryActor
from crosscurrent.config import Job
from crosscurrent.errors import CrosscurrentError
from crosscurrent.ingest.sources import InputShard
from crosscurrent.ingest.stream_text import TextMemory
from crosscurrent.models.contract import State, Step
from crosscurrent.models.group import SamplerKey
from crosscurrent.pipeline.deletion import finish_deletion, with_reading
from crosscurrent.pipeline.guidance import Guide, keep_names_of_dropped_seeds
from crosscurrent.pipeline.progress import JobProgress
from crosscurrent.pipeline.recovery import Restored, restore, restore_deduplicator
from crosscurrent.pipeline.routing import route
from crosscurrent.pipeline.runtime import Host, Pending, Runtime
from crosscurrent.pipeline.writing import CommitWriter
from crosscurrent.store.checkpoints import StateSaver
from crosscurrent.store.commits import Store
from crosscurrent.store.derived import require_no_deletion
from crosscurrent.store.manifest import JobState, Manifest

_FEWEST_PAIRS = 4
_MOST_SEARCHERS = 8  # each keeps a copy of the stories' index, so more would add work and save little time


class Request(NamedTuple):
    """A batch that an ingest actor has been asked for."""

    delivery: Pending
    parcel: Pending
    spellings: Pending
    memories: Pending


class Pipeline:
    """A job's actors, set up from the store's last commit. After any failure, drop it and make another."""

    def __init__(
        self, job: Job, store: Store, runtime: Runtime, shards: Sequence[InputShard], open_reader: OpenReader
    ) -> None:
        finish_deletion(store)
        manifest = store.latest()
        job.require_compatible(manifest.settings)
        job = job.resuming(manifest.settings) if manifest.progress.rounds else job
        self.job, self.store, self.runtime = job, store, runtime
        keep_names_of_dropped_seeds(job, store, manifest)
        start, restored = manifest.progress, restore(store, manifest, job, Counter(shard.input for shard in shards))
        self.progress = JobProgress(start, restore_deduplicator(store, manifest, job, restored.saved.overlaps))
        self.settings = job.stored()
        self.serial = start.serial  # of the last commit
        self.writer, self.saver = CommitWriter(store, restored.checkpoint), StateSaver()
        self.upload: Future[Manifest] | None = None  # a commit that goes on beside the rounds
        self.closed, self.deletions = restored.closed, manifest.deletions
        self.live_topics = 0
        self.has_news = True  # whether the actors hold anything that the last commit does not
        self.guide, self.committed_rounds = Guide(store), start.rounds

        hosts = min(len(shards), job.max_actors or _pairs_for(runtime.cpus))
        self.memories = TextMemory.dealt(restored.saved.texts, shards)  # as of the last commit
        self.memories_played: list[Pending] = []  # as of the latest round
        self.ingesters = [self._start_ingester(i, shards[i::hosts], open_reader) for i in range(hosts)]
        pool = range(job.embedding_actors if job.embeddings else 0)
        self.embedders = [
            runtime.start("embedding", i, EmbedderActor, job, runtime.threads, start.embedding_revision) for i in pool
        ]
        # A run with no documents has learned nothing, and may not yet have known which model it would have.
        saved = restored.saved if start.rounds else SavedState()
        model_state = SavedState(saved.coordinator, lexicon=saved.lexicon, coder=saved.coder)
        self.coordinator = runtime.start("coordinator", 0, CoordinatorActor, job, model_state, restored.rollback)
        # A shard's own source is sampled by the actor paired with its ingest actor, so that a parcel travels once.
        self.host_of: dict[SamplerKey, int] = {(shard.input, shard.shard): i % hosts for i, shard in enumerate(shards)}
        self.sources = self._start_sources(restored)
        # Otherwise it starts with the first document that has a time.
        self.stories = self._start_stories(restored.saved.stories) if restored.saved.stories else None

        for states in runtime.get([ingester.call("states") for ingester in self.ingesters]):
            self.progress.shards |= states
        for dimension in runtime.get([embedder.call("dimension") for embedder in self.embedders]):
            self.progress.require_dimension(dimension)
        for revision in runtime.get([embedder.call("revision") for embedder in self.embedders]):
            self.progress.require_revision(revision)

    def request(self, record_filter: RecordFilter | None = None) -> list[Request]:
        """Ask for the next round's batches. Actors prepare them while the current round is sampled."""
        requests = [Request(*ingester.call("deliver", record_filter, returns=4)) for ingester in self.ingesters]
        return [request._replace(parcel=self._embedded(request.parcel)) for request in requests]

    def play(self, requests: Sequence[Request], on_step: Callable[[Step], None] = lambda step: None) -> RoundResult:
        result = RoundResult()
        with result.timing("ingest"):
            deliveries = self.runtime.get([request.delivery for request in requests])
        self.memories_played = [request.memories for request in requests]
        for delivery in deliveries:
            self.progress.shards |= delivery.shards
        routes = route(deliveries, self.progress)
        result.documents = routes.accepted
        if self.job.mentions is None and result.documents:
            self._choose_model(deliveries)
        orders = defaultdict(list)
        for order in self._marked(routes.orders, requests) if result.documents else routes.orders:
            orders[self._host(order.sampler)].append(order)
        if not orders:
            return result
        self.has_news = True
        self._steer()
        busy = [self.sources[host] for host in orders]
        calls = [self.coordinator.call("learn", routes.unpooled, *(request.spellings for request in requests))]
        with result.timing("admit"):
            for held_out in self.runtime.get([self._admit(host, own, requests) for host, own in orders.items()]):
                result.held_out |= held_out
        if result.documents:
            tracking = self._track_stories(deliveries, busy)  # beside the sampling
            with result.timing("sample"):
                calls += sample_until_settled(
                    self.runtime, self.coordinator, busy, self.sources, self.progress.rounds, on_step
                )
            with result.timing("stories"):
                stories = self._share_searches(*tracking) if tracking else None
                self.runtime.get(calls + [host.call("finish_round", stories) for host in self.sources])
            self.progress.rounds += 1
        return result

    def commit(self, state: JobState = "running") -> Manifest:
        """Make the rounds so far durable. A failure at any step leaves the last commit whole."""
        manifest = self._prepare_commit(state)()
        self._acknowledge()
        return manifest

    def begin_commit(self) -> None:
        """Begin a commit whose files are written while further rounds are played. `end_commit` must follow."""
        self.upload = self.store.in_background(self._prepare_commit("running"))

    def end_commit(self) -> Manifest:
        assert self.upload
        upload, self.upload = self.upload, None
        manifest = upload.result()
        self._acknowledge()
        return manifest

    def close(self) -> None:
        self.runtime.get([ingester.call("close") for ingester in self.ingesters])

    def _prepare_commit(self, state: JobState) -> Callable[[], Manifest]:
        """Take what a commit needs from the actors. Return the rest of the work, which touches none of them."""
        progress = self.progress.stored().replace(serial=self.serial + 1, state=state)
        settings, closed = self.settings | {"mentions": self.job.mentions}, self.closed
        contributions, counters = self._contributions() if self.has_news else ([], {})
        identities = self.progress.deduplicator.index.save()
        self.serial, self.closed, self.has_news, self.committed_rounds = progress.serial, {}, False, progress.rounds
        self.committed_positions = {shard: state.positions for shard, state in self.progress.shards.items()}

        def finish() -> Manifest:
            files = self.writer.write(contributions, progress.rounds) if contributions else None

            # One new manifest lists the files, with the positions that they were reached at.
            def advance(latest: Manifest) -> Manifest:
                last = latest.progress
                if last.serial != progress.serial - 1:
                    raise CrosscurrentError(f"another job has written to {self.store.folder}, so this one stops")
                require_no_deletion(self.store, latest, self.deletions, files.new if files else [])
                now = time.time()
                last_read = now if progress.rounds > last.rounds else last.last_read
                reached = progress.replace(
                    time=now, last_read=last_read, next_ids=last.next_ids, next_story=last.next_story
                )
                latest = latest.replace(settings=settings, progress=with_reading(reached.replace(**counters), last))
                if not files:
                    return latest
                latest = latest.appending(closed).appending(files.appended).replacing(files.replaced)
                return latest.replace(checkpoints=files.checkpoints, identities=identities)

            return self.store.commit(advance)

        return finish

    def _acknowledge(self) -> None:
        """Tell the inputs how far we have come, which only a finished commit may."""
        for ingester in self.ingesters:
            ingester.call("acknowledge", self.committed_positions)

    def _contributions(self) -> tuple[list[Contribution], dict[str, Any]]:
        """Have every actor encode its own state and results. Return those, and the next ids as `Progress` has them."""
        whole = self.writer.wants_whole_state
        shares = [host.call("contribute", whole) for host in self.sources]
        coordinators_share = self.coordinator.call("contribute", whole)
        stories_share = self.stories.call("contribute", whole) if self.stories else None
        own_share = self._contribute(whole)
        (share, model), *shares = self.runtime.get([coordinators_share, *shares])
        contributions, counters = [share, own_share, *shares], {"next_ids": model.next_ids}
        self.live_topics = model.live_topics
        if stories_share is not None:
            [(share, counters["next_story"])] = self.runtime.get([stories_share])
            contributions.append(share)
        return contributions, counters

    def _contribute(self, whole: bool) -> Contribution:
        for memories in self.runtime.get(self.memories_played):
            self.memories |= memories
        saved = SavedState(overlaps=self.progress.deduplicator.state(), texts=self.memories)
        return Contribution(self.saver.save(saved.parts(), whole), {}, boilerplate_table(self.memories))

    def _start_ingester(self, index: int, shards: Sequence[InputShard], open_reader: OpenReader) -> Host:
        start = self.progress.start
        positions = {shard: start.positions.get(shard.input, {}) for shard in shards}
        memories = {shard: self.memories[shard] for shard in shards}
        arguments = (self.job, positions, memories, open_reader, start.vector_dimension, self.runtime.threads)
        return self.runtime.start("ingest", index, IngestActor, *arguments, self.progress.deduplicator.erased_keys)

    def _choose_model(self, deliveries: Sequence[Delivery]) -> None:
        """Give a new run mentions if most of its first documents have a rating."""
        headers = [header for delivery in deliveries for header in delivery.headers]
        self.job = self.job.with_mentions(sum(2 * header.rated - len(header.source_indices) for header in headers) > 0)
        if self.job.mentions:
            self.coordinator = self.runtime.start("coordinator", 0, CoordinatorActor, self.job, SavedState(), None)
            published = self.coordinator.call("publish")
            self.runtime.get([host.call("change_model", self.job, published) for host in self.sources])

    def _marked(self, orders: list[Order], requests: Sequence[Request]) -> list[Order]:
        if not self.job.seed_topics or self.job.mentions:
            return orders
        return self.runtime.get([self.coordinator.call("mark", orders, *(request.parcel for request in requests))])[0]

    def _steer(self) -> None:
        """Pass users' edits on to the model, before the first round after each commit."""
        if self.progress.rounds != self.committed_rounds:
            return
        manifest, calls = self.store.latest(), []
        if self.upload and self.guide.has_news(manifest):
            manifest = self.upload.result()
        if guidance := self.guide.news(manifest):
            published = self.coordinator.call("steer", guidance)
            calls += [host.call("follow", published) for host in self.sources]
        if (next_ids := self.guide.clear_of_made_ids(manifest.progress.next_ids)) != manifest.progress.next_ids:
            calls.append(self.coordinator.call("skip_to", next_ids))
        self.runtime.get(calls)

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

    def _start_stories(self, state: State | None) -> Host:
        return self.runtime.start("story", 0, StoryActor, state, self.progress.start.next_story, self.job.window)

    def _track_stories(self, deliveries: Sequence[Delivery], busy: Sequence[Host]) -> Sequence[Pending]:
        if not self.job.stories or not any(header.has_times for each in deliveries for header in each.headers):
            return ()
        self.stories = self.stories or self._start_stories(None)
        batches = (host.call("story_batches") for host in busy)
        return self.stories.call("track", len(self.sources) > 1, *batches, returns=2)

    def _share_searches(self, result: Pending, tasks: Pending) -> Pending:
        """Have the source actors do the searches that the story actor asks for. Returns its update."""
        assert self.stories
        searchers = self.sources[:_MOST_SEARCHERS]
        for _ in range(self.runtime.get([tasks])[0] if len(searchers) > 1 else 0):
            found = [host.call("search", result, share, len(searchers)) for share, host in enumerate(searchers)]
            result = self.stories.call("resume", *found)
        return result

    def _host(self, key: SamplerKey) -> int:
        return self.host_of.setdefault(key, len(self.host_of) % len(self.ingesters))

    def _embedded(self, parcel: Pending) -> Pending:
        if not self.embedders:
            return parcel
        pool = self.embedders
        pieces = [embedder.call("embed", parcel, share, len(pool)) for share, embedder in enumerate(pool)]
        return pool[0].call("attach", parcel, *pieces)

    def _admit(self, host: int, orders: list[Order], requests: Sequence[Request]) -> Pending:
        needed = sorted({order.parcel for order in orders})
        renumbered = [order._replace(parcel=needed.index(order.parcel)) for order in orders]
        return self.sources[host].call("admit", self.progress.rounds, renumbered, *(requests[i].parcel for i in needed))


def _pairs_for(cpus: int) -> int:
    """Return how many ingest and source actors to pair. A pair fills two cores, as it reads while it samples."""
    return 1 if cpus <= 2 else max(_FEWEST_PAIRS, cpus)


def sample_until_settled(
    runtime: Runtime,
    coordinator: Host,
    busy: Sequence[Host],
    sources: Sequence[Host],
    round_number: int,
    on_step: Callable[[Step], None] = lambda step: None,
) -> list[Pending]:
    """Repeat steps in which `busy` actors sample and the coordinator synchronises. Return the calls under way."""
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
