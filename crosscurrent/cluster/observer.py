"""How progress displays and monitoring follow a job."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crosscurrent.actors.messages import RoundResult
    from crosscurrent.pipeline.progress import JobProgress
    from crosscurrent.store.manifest import Manifest
    from crosscurrent.store.vitals import Vitals


class Observer:
    """Hears of a job's progress, on the driver's thread. A subclass overrides what it cares about."""

    def on_round(self, result: "RoundResult", progress: "JobProgress") -> None:
        """Handle the end of a round, even one with no documents. The round is not yet committed."""

    def on_commit(self, manifest: "Manifest", live_topics: int, seconds: float) -> None:
        """Handle a commit, after its manifest is written."""

    def on_restart(self) -> None:
        """Handle a restart, after an actor has failed."""

    def on_vitals(self, vitals: "Vitals") -> None:
        """Every second, on another thread, also while the driver is stuck."""
