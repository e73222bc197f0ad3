"""Waiting out a run's store that is away or full."""

import threading
import time
from collections.abc import Iterator

from crosscurrent.config import Job
from crosscurrent.errors import CrosscurrentError, UserError
from crosscurrent.logs import log
from crosscurrent.store import housekeeping
from crosscurrent.store.commits import Store, is_disk_full

_FIRST_PAUSE_SECONDS, _LAST_PAUSE_SECONDS = 1, 30


class Outage:
    def __init__(self, job: Job, store: Store, until_idle: bool, stop: threading.Event) -> None:
        self._job, self._store, self._until_idle, self._stop = job, store, until_idle, stop
        self.problem: str | None = None  # from a failure until the next commit
        self._failures = 0

    def explains(self, error: Exception) -> bool:
        """Return whether `error` is the store's fault, and may pass."""
        if _is_full(error):
            return True
        if self._store.folder.is_local or isinstance(error, UserError):
            return False
        failed = (each for each in _causes(error) if isinstance(each, OSError))
        return any(not isinstance(each, FileNotFoundError) for each in failed) or not self._answers()

    def wait_out(self, error: Exception) -> None:
        """Return when it is worth going back to the last commit. Raises if the job must end instead."""
        folder, is_full = self._store.folder, _is_full(error)
        problem = f"the disk of {folder} is full" if is_full else f"{folder} is away"
        if problem != self.problem:
            log.warning("%s (%s). %s", problem, str(error).rstrip("."), "Tidying." if is_full else "Waiting for it.")
        self.problem, self._failures = problem, self._failures + 1
        if is_full:
            make_room(self._job, self._store)
            if self._failures == 1:
                return
            if self._until_idle:
                raise error
            if self._failures == 2:
                log.warning("Tidying has not made enough room. Free some, or lower retention_days; the job is waiting.")
        pause = min(_FIRST_PAUSE_SECONDS * 2 ** min(self._failures - 1, 10), _LAST_PAUSE_SECONDS)
        while not self._stop.wait(pause):
            if self._answers():
                return
        raise CrosscurrentError(f"stopped while {problem}. The next run goes on from the last commit.")

    def end(self) -> None:
        """Note that a round has been committed."""
        if self.problem:
            log.info("%s can be written again.", self._store.folder)
        self.problem, self._failures = None, 0

    def _answers(self) -> bool:
        try:
            self._store.manifest_numbers()
        except OSError:
            return False
        return True


def make_room(job: Job, store: Store) -> None:
    """Delete what a run can spare, with no grace for its readers."""
    housekeeping.delete_unused(store, 0)
    if not _tidied(job, store) and job.retention_days is not None:
        # Retention writes a manifest before it deletes anything. With no room for one, some files must go first.
        manifest, stored_before = store.latest(), time.time() - job.retention_days * 86_400
        wanted = 3 * len(manifest.to_bytes())
        for file in manifest.tables.get("documents", []):
            if wanted > 0 and file.last_stored < stored_before:
                store.folder.delete(file.path)
                wanted -= file.bytes
        _tidied(job, store)
    housekeeping.delete_unused(store, 0)


def _tidied(job: Job, store: Store) -> bool:
    try:
        housekeeping.tidy(store, 0, job.retention_days)
    except CrosscurrentError as error:
        if not _is_full(error):
            raise
        return False
    return True


def _is_full(error: BaseException) -> bool:
    return any(map(is_disk_full, _causes(error)))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
