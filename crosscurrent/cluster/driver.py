"""The streaming job's loop: play rounds, commit, and go back to the last commit when an actor fails."""

import logging
import threading
import time
from collections.abc import Sequence
from functools import partial

from crosscurrent.actors.evaluator import Activity
from crosscurrent.cluster.background import BackgroundTasks
from crosscurrent.cluster.observer import Observer
from crosscurrent.cluster.poison import reject_poison_records
from crosscurrent.cluster.ray_runtime import ActorFailure, RayRuntime
from crosscurrent.config import Job
from crosscurrent.errors import CrosscurrentError
from crosscurrent.pipeline.round import Pipeline, Request
from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import JobState, Progress

log = logging.getLogger(__name__)

_SUSPICIOUS_FAILURES = 2  # in a row, with no round committed between them
_MOST_FAILURES = 20
_HEARTBEAT_SECONDS = 60  # an idle job commits this often, which shows that it is alive


class Driver:
    """Owns the job's commits. Nothing that an actor holds is precious: the last manifest alone says where we are."""

    def __init__(self, job: Job, until_idle: bool, stop: threading.Event, observers: Sequence[Observer]) -> None:
        self.store = Store(job.output)
        job = job.continuing(self.store.latest().settings)
        self.job, self.until_idle, self.stop, self.observers = job, until_idle, stop, observers
        self.runtime = RayRuntime(job, self.store.folder.is_local)
        self.background = BackgroundTasks(job, self.runtime.placement("evaluator"))
        self.committed: Progress = self.store.latest().progress
        self.uncommitted = Activity()
        self.restarts = self.committed.restarts
        self.failures = 0
        self.furthest_round = self.suspect_until = 0

    def run(self) -> bool:
        """Returns whether every input was read to its end."""
        try:
            while True:
                try:
                    finished = self._attempt()
                    break
                except ActorFailure as failure:
                    self._recover(failure)
            if finished:
                self.background.finish()
            return finished
        finally:
            self.runtime.shut_down()
            self.background.shut_down()

    def _attempt(self) -> bool:
        readers = partial(self.job.open_reader, self.until_idle)
        pipeline = Pipeline(self.job, self.store, self.runtime, self.job.input_shards(), readers)
        if pipeline.serial != self.committed.serial:
            raise CrosscurrentError(f"another job has written to {self.store.folder}, so this one stops")
        pipeline.progress.restarts, self.uncommitted = self.restarts, Activity()
        # This fixes where "latest" was, and settles which of two jobs goes on.
        self._commit(pipeline)
        finished, requests = False, None
        while not finished and not self.stop.is_set():
            started = time.monotonic()
            requests = self._round(pipeline, requests)
            finished = self.until_idle and pipeline.progress.at_end
            if not finished and self._commit_is_due(pipeline):
                self._commit(pipeline)
                self.failures = 0
            self.background.poll()
            self.runtime.relay_warnings()
            if not finished and not pipeline.progress.busy:
                self.stop.wait(max(0.05, self.job.linger_seconds - (time.monotonic() - started)))
        self._commit(pipeline, "finished" if finished else "stopped")
        pipeline.close()
        self.runtime.forget_the_dead()
        return finished

    def _round(self, pipeline: Pipeline, requests: list[Request] | None) -> list[Request] | None:
        """Read ahead only through a backlog: on a quiet stream it would just leave documents waiting."""
        current = requests or self._request(pipeline)
        ahead = self._request(pipeline) if pipeline.progress.busy else None
        self.furthest_round = max(self.furthest_round, pipeline.progress.rounds)
        result = pipeline.play(current)
        self.uncommitted.add(result)
        for observer in self.observers:
            observer.on_round(result, pipeline.progress)
        return ahead

    def _request(self, pipeline: Pipeline) -> list[Request]:
        return pipeline.request(reject_poison_records if self._suspects_poison(pipeline) else None)

    def _suspects_poison(self, pipeline: Pipeline) -> bool:
        return pipeline.progress.rounds < self.suspect_until

    def _commit_is_due(self, pipeline: Pipeline) -> bool:
        age = time.time() - self.committed.time
        if age < self.job.commit_seconds and not self._suspects_poison(pipeline):
            return False
        progress = pipeline.progress.stored()
        has_news = any(getattr(progress, name) != getattr(self.committed, name) for name in ("positions", "inputs"))
        return has_news or age >= _HEARTBEAT_SECONDS

    def _commit(self, pipeline: Pipeline, state: JobState = "running") -> None:
        started = time.monotonic()
        manifest = pipeline.commit(state)
        self.committed = manifest.progress
        self.background.committed(self.uncommitted)
        self.uncommitted = Activity()
        for observer in self.observers:
            observer.on_commit(manifest, pipeline.live_topics, time.monotonic() - started)

    def _recover(self, failure: ActorFailure) -> None:
        self.failures += 1
        self.restarts += 1
        if self.failures > _MOST_FAILURES:
            raise CrosscurrentError(f"giving up after {_MOST_FAILURES} failures in a row. The last: {failure}")
        log.warning("%s. Going back to the last commit.", failure)
        log.debug("the failure in full", exc_info=failure)
        if self.failures >= _SUSPICIOUS_FAILURES:
            # A record may be the cause. It lies in the round that failed, or in the one being read ahead.
            self.suspect_until = self.furthest_round + 2
        for observer in self.observers:
            observer.on_restart()
        self.runtime.forget_the_dead()
