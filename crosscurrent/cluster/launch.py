"""Starts a streaming job. The settings are checked before Ray is started, since that takes seconds."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing

from crosscurrent.cluster.connection import cluster_address, connected
from crosscurrent.cluster.observer import Observer
from crosscurrent.cluster.reloading import SourceWatcher
from crosscurrent.config import Job
from crosscurrent.logs import log
from crosscurrent.models.registry import require_streaming
from crosscurrent.pipeline.precompile import compiling_ahead
from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import Manifest


def run_job(
    job: Job,
    until_idle: bool,
    stop: threading.Event,
    observers: Sequence[Observer] = (),
    load: Callable[[], Job] | None = None,
) -> bool:
    """Mine until `stop` is set or, with `until_idle`, every input is at its end. Returns whether they were.

    `load` reads the job's file again. With it, a live job takes in changes to its sources.
    """
    require_streaming(job)
    store = Store(job.output)
    manifest = store.latest()
    job.require_compatible(manifest.settings)
    for name in job.sources:
        job.input(name).check(until_idle)
    if job.alerts:
        from crosscurrent.alerts.delivery import check_alerts

        check_alerts(job.alerts)
    if job.sink:
        from crosscurrent.ingest.kafka.sending import KafkaSink

        with closing(KafkaSink(job.sink)) as sink:
            sink.check()
    with store.folder.locked(), ExitStack() as stack:
        if job.metrics_port:
            from crosscurrent.cluster.metrics import Metrics, serving

            metrics = Metrics(manifest.progress)
            stack.enter_context(serving(metrics, job.metrics_host, job.metrics_port))
            observers = [*observers, metrics]
        if not cluster_address(job.address):
            stack.enter_context(compiling_ahead(job.model, job.stories))
        stack.enter_context(connected(job.address))
        if until_idle or not load:
            return _mine(job, until_idle, stop, observers)
        watcher = SourceWatcher(job, load)
        while True:
            with watcher.until_changed(stop) as ended:
                _mine(watcher.job, False, ended, observers)
            if stop.is_set():
                return False


def _mine(job: Job, until_idle: bool, stop: threading.Event, observers: Sequence[Observer]) -> bool:
    """Run a driver, and another whenever documents are deleted, since the actors still hold their text."""
    # This imports Ray, which must first be told where it may listen.
    from crosscurrent.cluster.driver import Driver
    from crosscurrent.store.derived import StaleError

    while True:
        try:
            return Driver(job, until_idle, stop, [*observers, _Retention(job)]).run()
        except StaleError:
            log.info("Documents have been deleted from the run. Going on from the last commit without them.")


class _Retention(Observer):
    """Deletes old documents just after a commit, when no work would be lost by starting again."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def on_commit(self, manifest: Manifest, live_topics: int, seconds: float) -> None:
        from crosscurrent.pipeline.deletion import apply_retention
        from crosscurrent.store.derived import StaleError

        has_deleted = apply_retention(Store(self.job.output), manifest, self.job.retention_days)
        if has_deleted and manifest.progress.state == "running":
            raise StaleError
