"""What each receiver has been told, and what it is owed. It lies in the run, under `alerts/`."""

from typing import Any

from pydantic import BaseModel

from crosscurrent.filesystem import Folder
from crosscurrent.ingest.spool import Segments
from crosscurrent.logs import log

_READING_SECONDS = 600  # rounds read this close together share one time


class DeliveryState(BaseModel):
    rounds: int = 0  # the documents of earlier rounds have been looked at
    readings: list[tuple[int, float]] = []  # for the later ones: a round's number, and when those before it were read
    stories: list[int] = []  # those that are open, and have raised an alert
    turned: dict[int, float] = {}  # for open stories, the time of the latest alert on a turn...
    paced: dict[int, float] = {}  # ...and on their pace
    bursts: list[dict[str, Any]] = []  # the alerts of those that may still grow, without their examples
    pending: list[dict[str, Any]] = []  # found, and not yet accepted
    sent: float = 0.0  # when a message was last accepted
    failures: int = 0
    failed: float = 0.0
    error: str | None = None
    asked_seconds: float = 0.0  # the wait that the last refusal asked for

    def note_reading(self, rounds: int, time: float) -> bool:
        """Note when rounds were read, so that a document's age does not depend on its alert's wait."""
        if rounds <= max([self.rounds, *(before for before, _ in self.readings)]):
            return False
        if self.readings and time - self.readings[-1][1] < _READING_SECONDS:
            time = self.readings.pop()[1]
        self.readings.append((rounds, time))
        return True


class Outbox:
    """The stored state of a job's alerts. Each save is a new file, created whole or not at all."""

    def __init__(self, folder: Folder, name: str, rounds: int) -> None:
        self._files = Segments(folder, f"alerts/{name}")
        self._numbers = self._files.starts()
        self.state = DeliveryState()
        if self._numbers:
            try:
                self.state = DeliveryState.model_validate(self._files.read(self._numbers[-1]))
            except ValueError:
                log.warning("%s is damaged. Its alerts go on from here.", self._files.url(self._numbers[-1]))
                self.state.rounds = rounds
                self.save()
        # The run may have been taken back to an earlier commit.
        self.state.rounds = min(self.state.rounds, rounds)
        self.state.readings = [reading for reading in self.state.readings if reading[0] <= rounds]

    def save(self) -> None:
        number = max(self._numbers, default=-1) + 1
        self._files.create(number, self.state.model_dump(mode="json"))
        older, self._numbers = self._numbers, [number]
        for each in older:
            self._files.delete(each)
