"""Notices when a running job's file lists other sources or feeds."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from crosscurrent.config import Job
from crosscurrent.errors import UserError

log = logging.getLogger(__name__)

_LOOK_SECONDS = 2.0
_STOP_SECONDS = 0.1


class SourceWatcher:
    """Holds the job as it should now run. `load` reads its file again; only the `sources` are taken from that."""

    def __init__(self, job: Job, load: Callable[[], Job]) -> None:
        self.job, self._load = job, load
        self._last_seen = job.sources
        self._warning = ""

    def look(self) -> bool:
        """Take over the file's sources if they are new, usable and as at the last look. Returns whether it did."""
        try:
            loaded = self._load()
            is_settled, self._last_seen = loaded.sources == self._last_seen, loaded.sources  # else maybe half written
            changed = self.job.model_copy(update={"sources": loaded.sources})
            if loaded.sources == self.job.sources or not is_settled:
                if loaded.model_dump() != changed.model_dump():
                    self._warn("Only changes to its sources apply while a job runs. The others wait for a restart.")
                return False
            for name, source in changed.sources.items():
                if source != self.job.sources.get(name):
                    changed.input(name).check(False)
        except UserError as error:
            self._warn(f"The job goes on as it was, since its file now has a mistake: {error}")
            return False
        log.info("The job's file has changed. Its sources are now: %s.", ", ".join(changed.sources))
        self.job, self._warning = changed, ""
        return True

    @contextmanager
    def until_changed(self, stop: threading.Event) -> Iterator[threading.Event]:
        """Give an event that is set with `stop`, or once `job` has changed."""
        ended = threading.Event()

        def look_until_ended() -> None:
            while not ended.wait(_LOOK_SECONDS):
                if self.look():
                    ended.set()

        def pass_on_stop() -> None:  # a thread of its own, since checking a source may wait for a broker
            while not ended.wait(_STOP_SECONDS):
                if stop.is_set():
                    ended.set()

        for work in (look_until_ended, pass_on_stop):
            threading.Thread(target=work, name="watch-job-file", daemon=True).start()
        try:
            yield ended
        finally:
            ended.set()

    def _warn(self, message: str) -> None:
        if message != self._warning:
            self._warning = message
            log.warning("%s", message)
