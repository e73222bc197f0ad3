"""A job inside the user's own program, which feeds it and queries it."""

import os
import threading
from collections.abc import Callable, Mapping
from typing import Any, Self

from crosscurrent.cluster.launch import run_job
from crosscurrent.cluster.observer import Observer
from crosscurrent.config import Job, job_from
from crosscurrent.errors import CrosscurrentError, UserError
from crosscurrent.ingest.pushed import POSITION, PushWriter
from crosscurrent.results import Run
from crosscurrent.store.manifest import Manifest, Progress


class _Background(Observer):
    """The driver, on a thread of its own."""

    def __init__(self, job: Job) -> None:
        self.committed: Progress | None = None
        self.failure: BaseException | None = None
        self.ended = False
        self.stop, self.changed = threading.Event(), threading.Condition()
        # A program may exit without stopping it: like any kill, that loses nothing.
        self.thread = threading.Thread(target=self._run, args=[job], name="crosscurrent", daemon=True)
        self.thread.start()

    def on_commit(self, manifest: Manifest, live_topics: int, seconds: float) -> None:
        with self.changed:
            self.committed = manifest.progress
            self.changed.notify_all()

    def await_commit(self, wanted: Callable[[Progress], bool], timeout_seconds: float | None = None) -> None:
        def has_come() -> bool:
            return self.committed is not None and wanted(self.committed)

        with self.changed:
            if not self.changed.wait_for(lambda: has_come() or self.ended, timeout_seconds):
                raise TimeoutError(f"the job has not caught up in {timeout_seconds} seconds")
        if not has_come():
            self.require_running()

    def require_running(self) -> None:
        if self.ended:
            raise self.failure or CrosscurrentError("the job has been stopped")

    def _run(self, job: Job) -> None:
        try:
            run_job(job, False, self.stop, [self])
        except BaseException as error:  # the program's next call raises it
            self.failure = error
        with self.changed:
            self.ended = True
            self.changed.notify_all()


class LiveJob:
    """What `start` returns. Leaving a `with` block flushes and stops it. Threads may share it."""

    def __init__(self, job: Job) -> None:
        self._writers = {
            name: PushWriter(name, job.input(name).records, job.input(name).spool_url)
            for name, source in job.sources.items()
            if source.push
        }
        self._driver = _Background(job)
        try:
            self._driver.await_commit(lambda _: True)
        except KeyboardInterrupt:
            self._driver.stop.set()
            raise
        self.results = Run(job.output)

    def push(self, source: str, documents: Any) -> None:
        """Hand over texts, mappings or a data frame. Once this returns, each will be counted exactly once."""
        if not isinstance(source, str) or source not in self._writers:
            names = ", ".join(self._writers) or "there are none"
            raise UserError(f"the first argument must name a source that has `push = true`: {names}")
        self._driver.require_running()
        self._writers[source].push(documents)

    def flush(self, timeout_seconds: float | None = None) -> None:
        """Wait until everything pushed so far is committed, and so shows in `results`."""
        ends = {name: writer.end() for name, writer in self._writers.items()}
        self._driver.await_commit(
            lambda progress: all(progress.positions[name][POSITION] >= end for name, end in ends.items()),
            timeout_seconds,
        )

    def stop(self) -> None:
        """Commit and end. What was pushed but not yet read waits for the next start."""
        self._driver.stop.set()
        self._driver.thread.join()
        if self._driver.failure:
            raise self._driver.failure

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        try:
            if not error_type and not self._driver.ended:
                self.flush()
        finally:
            self.stop()


def start(job: str | os.PathLike[str] | Mapping[str, Any]) -> LiveJob:
    """Run a job in the background, on the Ray that this program has joined, or else as `run` would.

    `job` is a job file, or its keys as a mapping. This returns when the job is ready.
    """
    return LiveJob(job_from(job))
