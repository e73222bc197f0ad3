"""Work on committed data that goes on beside the rounds. It never holds one up, and its failure undoes none."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayActorError, RayError

from crosscurrent import logs
from crosscurrent.actors.evaluator import Activity, evaluate
from crosscurrent.cluster.fleet import Fleet
from crosscurrent.cluster.ray_runtime import translated
from crosscurrent.config import Job
from crosscurrent.errors import CrosscurrentError
from crosscurrent.store import housekeeping
from crosscurrent.store.commits import Store

log = logging.getLogger(__name__)

_TIDY_SECONDS = 10
_IDLE_SECONDS = 3_600  # between two evaluations or tidyings while nothing comes; each request to S3 is paid for
_FINAL_ATTEMPTS = 3
# The sink and the alerts have evaluators of their own, so that a server that is down stops nothing else.
_EVALUATION, _SINK, _ALERTS = range(3)
_REST_PER_CPU_SECOND = 4  # looking for alerts reads the whole run, so on a large one it is done less often


class _Outcome(NamedTuple):
    unfinished: bool = False  # some of the work has to wait
    cpu_seconds: float = 0.0
    warnings: tuple[tuple[int, str], ...] = ()


@ray.remote
class EvaluatorActor:
    """Evaluates a run. It keeps no state, since all that it needs is in the store."""

    def __init__(self) -> None:
        self.collector = logs.Collector()
        logs.log.addHandler(self.collector)

    def run(self, work: Callable[..., bool | None], *arguments: Any) -> _Outcome:
        started = time.process_time()
        unfinished = bool(work(*arguments))
        return _Outcome(unfinished, time.process_time() - started, tuple(self.collector.drain()))


@ray.remote(num_cpus=0, max_retries=0, max_calls=1)
def _drill(job: Job) -> _Outcome:
    from crosscurrent.drill.periodic import drill_largest_themes

    drill_largest_themes(job.output, job.drill)
    return _Outcome()


def _tidy(job: Job) -> None:
    housekeeping.tidy(Store(job.output), job.grace_seconds, job.retention_days)


def _publish(job: Job) -> None:
    from crosscurrent.cluster.sink import publish_results

    assert job.sink
    publish_results(job.output, job.sink)


def _alert(job: Job, final: bool) -> bool:
    from crosscurrent.alerts.delivery import deliver_alerts

    # What a final pass could not send is left for the next run.
    return deliver_alerts(job.output, job.alerts, final) and not final


@dataclass
class _Task:
    name: str
    every_seconds: float
    begin: Callable[[], ray.ObjectRef]
    evaluator: int | None = None  # that it runs on
    essential: bool = False  # a job that leaves it undone has failed
    rests: bool = False
    when_idle: bool = False  # time alone gives it work
    running: ray.ObjectRef | None = None
    began: float = field(default_factory=time.monotonic)
    owed: bool = False  # there has been news since it last began, or it left some work undone
    last: _Outcome = field(default_factory=_Outcome)

    @property
    def is_due(self) -> bool:
        pause = max(self.every_seconds, self.rests * _REST_PER_CPU_SECOND * self.last.cpu_seconds)
        return self.owed and not self.running and time.monotonic() - self.began >= pause


class BackgroundTasks:
    def __init__(self, job: Job, fleet: Fleet) -> None:
        self.job, self.fleet = job, fleet
        self.activity = Activity()  # of committed rounds
        self.evaluated = Activity()  # what the last evaluation was given
        self.finishing = False
        self.last_news = time.monotonic()
        self.evaluation = _Task("evaluation", job.evaluate_seconds, self._evaluate, _EVALUATION, when_idle=True)
        tidy = _Task(
            "housekeeping", _TIDY_SECONDS, lambda: self._run(_EVALUATION, _tidy, job), _EVALUATION, when_idle=True
        )
        self.tasks = [self.evaluation, tidy]
        if job.drill.themes:
            self.tasks.insert(0, _Task("drill-down", job.drill.every_seconds, self._drill))
        if job.sink:
            self.tasks.insert(0, _Task("the sink", 1, lambda: self._run(_SINK, _publish, job), _SINK, essential=True))
        if job.alerts:
            self.tasks.insert(0, _Task("alerting", 1, self._alert, _ALERTS, rests=True))

    def committed(self, activity: Activity, has_news: bool) -> None:
        """Note a commit. With no news, only the tasks that time gives work are owed, and seldom."""
        self.activity.absorb(activity)
        now = time.monotonic()
        self.last_news = now if has_news else self.last_news
        settled = self.last_news + self.job.grace_seconds  # from then the last replaced files can go
        pause = min(_IDLE_SECONDS, (self.job.retention_days or math.inf) * 86_400 / 20)
        for task in self.tasks:
            task.owed |= has_news or (task.when_idle and (task.began < settled <= now or now - task.began >= pause))

    def poll(self) -> None:
        for task in self.tasks:
            if task.running and ray.wait([task.running], timeout=0)[0]:
                self._collect(task)
            if task.is_due:
                self._begin(task)

    def finish(self) -> None:
        """Bring every task up to the last commit."""
        self.finishing = True
        for task in self.tasks:
            if task.running:
                self._collect(task)
            for _ in range(_FINAL_ATTEMPTS):
                if task.owed:
                    self._begin(task)
                    self._collect(task)
            if task.owed and task.essential:
                raise CrosscurrentError(f"everything is committed, but {task.name} is behind. The next run catches up.")

    def shut_down(self) -> None:
        for task in self.tasks:
            if task.running:
                ray.cancel(task.running)

    def _evaluate(self) -> ray.ObjectRef:
        self.evaluated, self.activity = self.activity, Activity()
        return self._run(_EVALUATION, evaluate, self.job.output, self.evaluated)

    def _alert(self) -> ray.ObjectRef:
        return self._run(_ALERTS, _alert, self.job, self.finishing)

    def _drill(self) -> ray.ObjectRef:
        return _drill.options(**self.fleet.options("evaluator", _EVALUATION)).remote(self.job)

    def _run(self, evaluator: int, work: Callable[..., bool | None], *arguments: Any) -> ray.ObjectRef:
        return self.fleet.actor(("evaluator", evaluator), EvaluatorActor).run.remote(work, *arguments)

    def _begin(self, task: _Task) -> None:
        task.running, task.began, task.owed = task.begin(), time.monotonic(), False

    def _collect(self, task: _Task) -> None:
        running, task.running = task.running, None
        assert running
        try:
            [outcome] = self.fleet.get([running])
        except RayError as error:
            if isinstance(error, RayActorError) and task.evaluator is not None:
                self.fleet.kill(("evaluator", task.evaluator))
                if task is self.evaluation:
                    self.evaluated.absorb(self.activity)
                    self.activity = self.evaluated
            failure = f"{task.name} failed, and will be tried again: {translated(error)}"
            outcome = _Outcome(unfinished=True, warnings=((logging.WARNING, failure),))
        for level, line in outcome.warnings:
            if (level, line) not in task.last.warnings:
                log.log(level, "%s", line)
        task.owed, task.last = task.owed or outcome.unfinished, outcome
