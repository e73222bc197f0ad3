"""Mining in one process, without Ray."""

import time
from collections.abc import Callable, Iterable

from crosscurrent.actors.evaluator import Activity, evaluate
from crosscurrent.actors.round import Pipeline
from crosscurrent.actors.runtime import LocalRuntime
from crosscurrent.actors.staging import ListReader, Staging
from crosscurrent.config import Job
from crosscurrent.errors import UserError
from crosscurrent.ingest.documents import Record
from crosscurrent.ingest.sources import InputShard
from crosscurrent.models.contract import Step
from crosscurrent.models.registry import require_streaming
from crosscurrent.store import housekeeping
from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import Manifest

_SHARD = InputShard("", 0)  # no table of a job file can clash with it


class LocalJob:
    """Plays rounds over records that it is handed, going on from the store's last commit."""

    def __init__(self, job: Job, store: Store, runtime: LocalRuntime | None = None) -> None:
        self.job, self.store = job, store
        self.reader = ListReader()
        self.pipeline = Pipeline(job, store, runtime or LocalRuntime(), [_SHARD], lambda *_: self.reader)
        self.activity = Activity()

    def commit_is_due(self) -> bool:
        return time.time() - self.activity.started >= self.job.commit_seconds

    def play(self, records: list[Record], on_step: Callable[[Step], None] = lambda step: None) -> None:
        self.reader.waiting = records
        self.activity.add(self.pipeline.play(self.pipeline.request(), on_step))

    def commit(self) -> Manifest:
        manifest = self.pipeline.commit()
        evaluate(str(self.store.folder), self.activity)
        self.activity = Activity()
        housekeeping.tidy(self.store, self.job.grace_seconds, self.job.retention_days)
        return manifest


def fit_records(
    job: Job, store: Store, records: Iterable[Record], on_progress: Callable[[int, int, str], None]
) -> Manifest:
    """One pass in batches if the job sets `batch_size`; otherwise one round that holds the whole corpus."""
    in_batches = "batch_size" in job.model_fields_set
    if in_batches:
        require_streaming(job)
    staging = Staging(records)
    total, done = staging.counts.total(), 0
    if not total:
        raise UserError("the input holds no records")

    def on_step(step: Step) -> None:
        on_progress(done, total, f"sampling, step {step.index + 1}")

    on_progress(done, total, "tokenising")
    whole_corpus = {"window": max(job.window, total), "half_life_documents": 0, "half_life_hours": None}
    with store.folder.locked():
        store.require_vacant()
        local = LocalJob(job if in_batches else job.model_copy(update=whole_corpus), store)
        local.pipeline.settings = job.stored()
        for batch in staging.rounds(job.batch_size if in_batches else total):
            local.play(batch, on_step)
            done += len(batch)
            if done < total and local.commit_is_due():
                local.commit()
        return local.commit()
