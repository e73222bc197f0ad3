"""Tells how a job is, also while its driver is stuck: in the log, to observers, and in the run's `vitals.json`."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from crosscurrent.cluster.observer import Observer
from crosscurrent.config import Job
from crosscurrent.ingest.documents import Positions, Reader
from crosscurrent.logs import log
from crosscurrent.store.commits import Store
from crosscurrent.store.vitals import PLACES_LINE, Vitals, describe_places, write_vitals

STALL_SECONDS = 20  # without the end of a round or a commit
_BEAT_SECONDS = 1
_REFRESH_SECONDS = 5  # of the lag and the stored vitals, in a stall
_LINE_SECONDS = 30


class Pulse:
    """The driver sets the public attributes. `stage` and `places` are asked on other threads."""

    def __init__(
        self,
        job: Job,
        stage: Callable[[], str],
        places: Callable[[], dict[str, str]],
        observers: Sequence[Observer] = (),
    ) -> None:
        self.job, self._stage, self._places, self._observers = job, stage, places, observers
        self.positions: Mapping[str, Positions] = {}  # of the last commit, by input
        self.lag: dict[str, int] = {}
        self._expected = time.time()  # when the job last got further, or is next due to
        self._told_at, self._told_places = 0.0, dict[str, str]()
        self._stored: Vitals | None = None

    def advanced(self, resting_seconds: float = 0) -> None:
        self._expected = time.time() + resting_seconds

    def vitals(self) -> Vitals:
        now, since = time.time(), self._expected
        stalled = {"stage": self._stage(), "since": since} if now - since >= STALL_SECONDS else {}
        return Vitals(time=now, lag=self.lag, actors=self._places(), **stalled)

    @contextmanager
    def beating(self) -> Iterator[None]:
        """Run each duty on a thread of its own, since whatever holds up the job may hold up one of them too."""
        ended = threading.Event()

        def repeat(duty: Callable[[], None], seconds: float) -> None:
            took = 0.0
            while not ended.wait(max(seconds, 2 * min(took, _LINE_SECONDS))):
                started = time.monotonic()
                try:
                    duty()
                except Exception:
                    log.debug("the job's vitals could not be told", exc_info=True)
                took = time.monotonic() - started

        for duty in ((self.tell, _BEAT_SECONDS), (self.measure_lag, _REFRESH_SECONDS), (self.store, _REFRESH_SECONDS)):
            threading.Thread(target=repeat, args=duty, name="pulse", daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def tell(self) -> None:
        vitals = self.vitals()
        for observer in self._observers:
            observer.on_vitals(vitals)
        if vitals.stage and vitals.time - self._told_at >= _LINE_SECONDS:
            log.info("%s", vitals.describe_stall())
            self._told_at = vitals.time
        elif self._told_at and not vitals.stage:
            log.info("The job has moved on.")
            self._told_at = 0.0

    def tell_places(self) -> None:
        """Log where the actors are, if that has changed."""
        if (places := self._places()) != self._told_places:
            log.info("%s%s", PLACES_LINE, describe_places(places))
            self._told_places = places

    def measure_lag(self) -> None:
        """Measure a stalled job's lag from the inputs themselves, since the actors that read them may be stuck."""
        for name, source in self.job.sources.items():
            # A second reader of feeds would poll them.
            if time.time() - self._expected >= STALL_SECONDS / 2 and not source.feeds:
                whole = self.job.input(name).for_preview(self.job.output)
                with closing(whole.open(0, self.positions.get(name, {}), False)) as reader:
                    if (lag := _lag(reader)) is not None:
                        self.lag = self.lag | {name: lag}

    def store(self) -> None:
        """Write the vitals if they say what the last commit does not. A healthy job writes nothing."""
        vitals, stored = self.vitals(), self._stored
        if vitals.stage or not stored or stored.stage or vitals.actors != stored.actors:
            write_vitals(Store(self.job.output).folder, vitals)
            self._stored = vitals


def _lag(reader: Reader) -> int | None:
    """Return a new reader's lag, once it has seen records waiting or the end of its input."""
    deadline = time.monotonic() + _REFRESH_SECONDS
    while not ((health := reader.health()).lag or health.at_end):
        if time.monotonic() > deadline:
            return None
        time.sleep(0.1)
    return health.lag
