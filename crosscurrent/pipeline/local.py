"""Mining in one process, without Ray."""

import time
from collections.abc import Callable, Iterable, Iterator

from crosscurrent.actors.evaluator import Activity, evaluate
from crosscurrent.config import Job
from crosscurrent.errors import UserError
from crosscurrent.ingest.documents import Record
from crosscurrent.ingest.sources import InputShard
from crosscurrent.logs import log
from crosscurrent.models.contract import Step
from crosscurrent.models.registry import STREAMING_MODELS, require_streaming
from crosscurrent.pipeline.deletion import apply_retention
from crosscurrent.pipeline.round import Pipeline, Request
from crosscurrent.pipeline.runtime import LocalRuntime, Runtime, overlapping_runtime
from crosscurrent.pipeline.staging import EmptyReader, Staging
from crosscurrent.store import housekeeping
from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import JobState, Manifest

_SHARD = InputShard("", 0)  # no table of a job file can clash with it
_WHOLE_CORPUS_BYTES = 100_000_000  # one round needs about ten times its input in memory


class LocalJob:
    """Plays rounds over records that it is handed, going on from the store's last commit."""

    def __init__(self, job: Job, store: Store, runtime: LocalRuntime | None = None) -> None:
        self.job, self.store = job, store
        self.pipeline = self._start(runtime or LocalRuntime())
        self.activity = Activity()  # since the last evaluation
        self.committed = time.time()

    def commit_is_due(self) -> bool:
        return time.time() - self.committed >= self.job.commit_seconds

    def play(self, records: list[Record]) -> None:
        self.activity.add(self.pipeline.play(self._request(records)))

    def play_all(self, batches: Iterable[list[Record]], on_step: Callable[[Step], None]) -> Iterator[int]:
        """Play a round for each batch while the next is tokenised, and yield its number of records."""
        requests = ((len(batch), self._request(batch)) for batch in batches)
        current = next(requests, None)
        while current:
            (size, request), current = current, next(requests, None)
            self.activity.add(self.pipeline.play(request, on_step))
            yield size

    def commit(self, state: JobState = "finished") -> Manifest:
        manifest = self.pipeline.commit(state)
        if state != "running" or time.time() - self.activity.started >= self.job.evaluate_seconds:
            evaluate(str(self.store.folder), self.activity)
            self.activity = Activity()
        if state != "running" and apply_retention(self.store, manifest, self.job.retention_days):
            settings, self.pipeline = self.pipeline.settings, self._start(self.pipeline.runtime)
            self.pipeline.settings, manifest = settings, self.store.latest()
        housekeeping.tidy(self.store, self.job.grace_seconds, self.job.retention_days)
        self.committed = time.time()
        return manifest

    def _start(self, runtime: Runtime) -> Pipeline:
        return Pipeline(self.job, self.store, runtime, [_SHARD], lambda *_: EmptyReader())

    def _request(self, records: list[Record]) -> list[Request]:
        return self.pipeline.request(lambda *_: records)  # in place of what the reader gives, which is nothing


def fit_records(
    job: Job,
    store: Store,
    records: Iterable[Record],
    on_progress: Callable[[int, int, str], None],
    append: bool = False,
) -> Manifest:
    """Mine in one pass of batches if the job sets `batch_size`, and otherwise in one round that holds everything."""
    in_batches = "batch_size" in job.model_fields_set
    if in_batches or append:
        require_streaming(job)
    staging = Staging(records)
    total, done = len(staging), 0
    if not total:
        raise UserError("the input holds no records")
    if not in_batches and staging.bytes > _WHOLE_CORPUS_BYTES and job.model in STREAMING_MODELS:
        log.info("The input is over %d MB, so it is mined in one pass of batches.", _WHOLE_CORPUS_BYTES // 10**6)
        in_batches = True

    def on_step(step: Step) -> None:
        on_progress(done, total, f"sampling, step {step.index + 1}")

    on_progress(done, total, "tokenising")
    no_fading = {} if append else {"half_life_documents": 0, "half_life_hours": None}
    whole_corpus = {"window": max(job.window, total), **no_fading}
    with store.folder.locked(), overlapping_runtime() as runtime:
        if not append:
            store.require_vacant()
        local = LocalJob(job if in_batches else job.model_copy(update=whole_corpus), store, runtime)
        # A streaming job's inputs stay on record, though nothing is read from them here.
        inputs = {key: value for key, value in store.latest().settings.items() if key in ("sources", "sink")}
        local.pipeline.settings = job.stored() | inputs
        for size in local.play_all(staging.rounds(job.batch_size) if in_batches else staging.whole(), on_step):
            done += size
            if done < total and local.commit_is_due():
                local.commit("running")
        return local.commit()
