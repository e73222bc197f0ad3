"""The streaming job's loop: play rounds, commit, and go back to the last commit when anything fails."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial

from crosscurrent.actors.evaluator import Activity
from crosscurrent.cluster.background import BackgroundTasks
from crosscurrent.cluster.fleet import ActorFailure, Fleet, Unresponsive
from crosscurrent.cluster.observer import Observer
from crosscurrent.cluster.outage import Outage
from crosscurrent.cluster.poison import reject_poison_records
from crosscurrent.cluster.pulse import Pulse
from crosscurrent.cluster.ray_runtime import RayRuntime
from crosscurrent.config import Job
from crosscurrent.errors import CrosscurrentError
from crosscurrent.pipeline.round import Pipeline, Request
from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import JobState, Manifest, Progress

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
        self.fleet = Fleet(job, self.store.folder.is_local)
        self.runtime, self.background = RayRuntime(self.fleet), BackgroundTasks(job, self.fleet)
        self.outage = Outage(job, self.store, until_idle, stop)
        self.pulse = Pulse(job, lambda: self.runtime.stage, self.fleet.places, observers)
        self.may_have_committed = False  # a commit that failed may yet have reached the store
        self.committed: Progress = self.store.latest().progress
        self.uncommitted = Activity()
        self.restarts = self.committed.restarts
        self.failures = 0
        self.furthest_round = self.suspect_until = 0

    def run(self) -> bool:
        """Mine until stopped, or with `until_idle` until every input is at its end. Returns whether they all were."""
        try:
            with self.pulse.beating():
                while (finished := self._attempt_or_recover()) is None:
                    self.runtime.count_cpus()
            self.fleet.kill(*self.fleet.in_rounds())
            if finished:
                self.background.finish()
            return finished
        finally:
            self.background.shut_down()
            self.fleet.close()

    def _attempt_or_recover(self) -> bool | None:
        """Return as `run` does, or None if the job is to start again from its last commit."""
        try:
            return self._attempt()
        except ActorFailure as failure:
            self.runtime.stage = "recovery"
            self._recover(failure)
        except Exception as error:
            if self.outage.explains(error):
                self.runtime.stage = "commit"
                self.outage.wait_out(error)
                self.may_have_committed = True
            elif not self._adopt_late_commit():
                raise
        self.runtime.forget_the_dead()
        return None

    def _attempt(self) -> bool | None:
        pipeline = self._start()
        finished, requests = False, None
        while not finished and not self.stop.is_set():
            started = time.monotonic()
            requests = self._round(pipeline, requests)
            finished = self.until_idle and pipeline.progress.at_end
            if not finished and self._commit_is_due(pipeline):
                if self._wants_to_move():
                    self._commit(pipeline)
                    self._move(pipeline)
                    return None
                if pipeline.progress.busy:
                    requests = self._commit_beside_a_round(pipeline, requests)
                    finished = self.until_idle and pipeline.progress.at_end
                else:
                    self._commit(pipeline)
            self.fleet.watch()
            self.background.poll()
            self.runtime.relay_warnings()
            if not finished and not pipeline.progress.busy:
                rest = max(0.05, self.job.linger_seconds - (time.monotonic() - started))
                self.pulse.advanced(rest)
                self.stop.wait(rest)
        self._commit(pipeline, "finished" if finished else "stopped")
        pipeline.close()
        self.runtime.forget_the_dead()
        return finished

    def _start(self) -> Pipeline:
        self.runtime.stage = "start"
        self.pulse.positions = self.committed.positions
        readers = partial(self.job.open_reader, self.until_idle)
        pipeline = Pipeline(self.job, self.store, self.runtime, self.job.input_shards(), readers)
        if pipeline.serial != self.committed.serial:
            raise CrosscurrentError(f"another job has written to {self.store.folder}, so this one stops")
        pipeline.progress.restarts, self.uncommitted = self.restarts, Activity()
        # This fixes where "latest" was, and settles which of two jobs goes on.
        self._commit(pipeline)
        return pipeline

    def _wants_to_move(self) -> bool:
        """Return whether a node has come that could take some actors, or shards that now share one."""
        ingesters = sum(role == "ingest" for role, _ in self.fleet.in_rounds())
        could_split = not self.job.max_actors and ingesters < len(self.job.input_shards())
        return bool(self.fleet.misplaced()) or (could_split and sum(self.fleet.cpus.values()) >= self.runtime.cpus + 1)

    def _move(self, pipeline: Pipeline) -> None:
        log.info("Spreading the job over the nodes that there are now.")
        pipeline.close()
        self.fleet.kill(*self.fleet.misplaced())
        self.runtime.forget_the_dead()

    def _adopt_late_commit(self) -> bool:
        """Return whether the commit that seemed to fail has arrived after all, and if so go on from it."""
        if not self.may_have_committed or (latest := self.store.latest().progress).serial != self.committed.serial + 1:
            return False
        self.committed, self.may_have_committed = latest, False
        return True

    def _round(self, pipeline: Pipeline, requests: list[Request] | None) -> list[Request] | None:
        """Read ahead only through a backlog: on a quiet stream it would just leave documents waiting."""
        current = requests or self._request(pipeline)
        ahead = self._request(pipeline) if pipeline.progress.busy else None
        self.furthest_round = max(self.furthest_round, pipeline.progress.rounds)
        self.runtime.stage = "ingest"
        result = pipeline.play(current)
        self.pulse.advanced()
        self.pulse.lag = _lags(pipeline)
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
        has_news = _has_news(pipeline.progress.stored(), self.committed)
        return has_news or age >= _HEARTBEAT_SECONDS or bool(self.outage.problem) or self._wants_to_move()

    def _commit(self, pipeline: Pipeline, state: JobState = "running") -> None:
        started, self.runtime.stage = time.monotonic(), "commit"
        manifest = pipeline.commit(state)
        activity, self.uncommitted = self.uncommitted, Activity()
        self._committed(pipeline, manifest, activity, time.monotonic() - started)

    def _commit_beside_a_round(self, pipeline: Pipeline, requests: list[Request] | None) -> list[Request] | None:
        """Play the next round while the files are written. The commit counts even if that round fails."""
        started, self.runtime.stage = time.monotonic(), "commit"
        pipeline.begin_commit()
        activity, self.uncommitted, waited = self.uncommitted, Activity(), time.monotonic() - started
        try:
            return self._round(pipeline, requests)
        finally:
            started, self.runtime.stage = time.monotonic(), "commit"
            manifest = pipeline.end_commit()
            self._committed(pipeline, manifest, activity, waited + time.monotonic() - started)

    def _committed(self, pipeline: Pipeline, manifest: Manifest, activity: Activity, waited_seconds: float) -> None:
        is_first = pipeline.serial == pipeline.progress.start.serial + 1
        has_news = is_first or manifest.progress.state != "running" or _has_news(manifest.progress, self.committed)
        if not is_first:  # the commit at a start shows no progress
            self.failures = 0
            self.outage.end()
        self.committed, self.may_have_committed = manifest.progress, False
        self.pulse.positions = self.committed.positions
        self.pulse.advanced()
        if len(self.fleet.nodes) > 1:
            self.pulse.tell_places()
        self.background.committed(activity, has_news)
        for observer in self.observers:
            observer.on_commit(manifest, pipeline.live_topics, waited_seconds)

    def _recover(self, failure: ActorFailure) -> None:
        self.failures += not isinstance(failure, Unresponsive)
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


def _has_news(progress: Progress, last: Progress) -> bool:
    return (progress.rounds, progress.positions, progress.inputs) != (last.rounds, last.positions, last.inputs)


def _lags(pipeline: Pipeline) -> dict[str, int]:
    lags = Counter[str]()
    for shard, state in pipeline.progress.shards.items():
        if state.health.lag is not None:
            lags[shard.input] += state.health.lag
    return dict(lags)
