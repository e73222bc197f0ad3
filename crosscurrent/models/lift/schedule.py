"""How much the counts fade in each round, and how much work the round gets. Nothing reads the wall clock."""

from collections.abc import Sequence

import numpy as np

from crosscurrent.models.clock import StreamClock
from crosscurrent.models.contract import State
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.prior import LiftReport
from crosscurrent.models.settings import ModelSettings


class RoundSchedule:
    unthemed: float  # documents since the themes were rebuilt...
    unthemed_rounds: float  # ...and rounds

    def __init__(self, common: ModelSettings, state: State | None = None) -> None:
        self.common = common
        saved = (np.nan, 0.0, 0.0, 0.0) if state is None else state["schedule"].tolist()
        now, self.unthemed, self.unthemed_rounds, themes = saved
        recent = {"recent": state["clock_recent"]} if state and "clock_recent" in state else {}
        self.clock = StreamClock({"now": np.array(now)} | recent)
        resolution = state["resolution"].item() if state and "resolution" in state else common.resolution
        if themes != (common.themes or 0) or resolution != common.resolution:
            self.unthemed = self.unthemed_rounds = np.inf
        self.unfaded = state["unfaded"].item() if state and "unfaded" in state else 0.0  # half-lives that are owed
        self.steps, self.rebuilding = hp.USUAL_STEPS, False

    def half_lives(self, reports: Sequence[LiftReport]) -> float:
        """Return how far this round ages the counts. Small rounds save it up, since it changes every count."""
        owed = self.unfaded + self._passed(reports)
        waits = owed < hp.LEAST_FADE and sum(report.admitted for report in reports) < hp.SMALL_ROUND_DOCUMENTS
        self.unfaded = owed if waits else 0.0
        return owed - self.unfaded

    def _passed(self, reports: Sequence[LiftReport]) -> float:
        if self.common.half_life_hours is None:
            half_life = self.common.half_life_documents
            return sum(report.admitted for report in reports) / half_life if half_life else 0.0
        seconds = self.clock.advance(np.concatenate([report.times for report in reports]))
        return seconds / 3600 / self.common.half_life_hours

    def plan(self, reports: Sequence[LiftReport], known_documents: float) -> None:
        admitted = sum(report.admitted for report in reports)
        novelty = admitted / (admitted + known_documents)
        self.unthemed, self.unthemed_rounds = self.unthemed + admitted, self.unthemed_rounds + 1
        documents = admitted + known_documents
        is_stale = self.unthemed > hp.STALE_SHARE * documents * min(documents / hp.YOUNG_DOCUMENTS, 1)
        self.rebuilding = is_stale and (
            known_documents < hp.MATURE_DOCUMENTS or self.unthemed_rounds >= hp.MATURE_ROUNDS
        )
        if self.rebuilding:
            self.unthemed = self.unthemed_rounds = 0.0
        extra_steps = round((hp.MAX_STEPS - hp.USUAL_STEPS) * novelty**2)
        self.steps = max(hp.USUAL_STEPS + extra_steps if extra_steps else 1, *(report.steps for report in reports))
        self.steps = max(self.steps, hp.FIRST_THEME_STEP + 2) if self.rebuilding else self.steps

    def rebuilds(self, step: int) -> bool:
        """Whether themes and noise words are worked out afresh after this step. Documents then get to follow them."""
        return self.rebuilding and hp.FIRST_THEME_STEP <= step < self.steps - 1

    def state(self) -> State:
        numbers = [self.clock.now, self.unthemed, self.unthemed_rounds, self.common.themes or 0]
        resolution, recent = np.array(self.common.resolution), self.clock.state()["recent"]
        own = {"schedule": np.array(numbers), "unfaded": np.array(self.unfaded)}
        return own | {"resolution": resolution, "clock_recent": recent}
