"""How much the counts fade in each round, and how much work the round gets. Nothing here reads the clock."""

from collections.abc import Sequence

import numpy as np

from crosscurrent.models.contract import State
from crosscurrent.models.lift.prior import Report
from crosscurrent.models.settings import ModelSettings

FEWEST_STEPS, MOST_STEPS = 2, 7  # for a round that adds little to what is known, and for one that is all of it
FIRST_REBUILD = 2  # the step after which a round first makes themes, once its topics have formed or split
STALE_SHARE = 0.25  # of the documents, which may be newer than the themes before those are rebuilt
YOUNG = 2_000  # documents, below which themes change fast and cost little, and so are rebuilt sooner
MATURE, MATURE_ROUNDS = 50_000, 30  # from this many documents, rebuilds are also at least this many rounds apart


class Schedule:
    time: float  # of the latest documents, in seconds
    unthemed: float  # documents since the themes were rebuilt...
    unthemed_rounds: float  # ...and rounds

    def __init__(self, common: ModelSettings, state: State | None = None) -> None:
        self.common = common
        saved = (np.nan, 0.0, 0.0, 0.0) if state is None else state["schedule"].tolist()
        self.time, self.unthemed, self.unthemed_rounds, themes = saved
        if themes != (common.themes or 0):
            self.unthemed = self.unthemed_rounds = np.inf
        self.steps, self.rebuilding = FEWEST_STEPS, False

    def half_lives(self, reports: Sequence[Report]) -> float:
        """How far this round ages the counts. Time is the median of the sources', so that no stray date moves it."""
        if self.common.half_life_hours is None:
            half_life = self.common.half_life_documents
            return sum(report.admitted for report in reports) / half_life if half_life else 0.0
        times = sorted(report.time for report in reports if np.isfinite(report.time))
        if not times:
            return 0.0
        before, self.time = self.time, float(np.fmax(self.time, times[(len(times) - 1) // 2]))
        return float(np.nan_to_num(self.time - before)) / 3600 / self.common.half_life_hours

    def plan(self, reports: Sequence[Report], known_documents: float) -> None:
        admitted = sum(report.admitted for report in reports)
        novelty = admitted / (admitted + known_documents)
        self.unthemed, self.unthemed_rounds = self.unthemed + admitted, self.unthemed_rounds + 1
        documents = admitted + known_documents
        is_stale = self.unthemed > STALE_SHARE * documents * min(documents / YOUNG, 1)
        self.rebuilding = is_stale and (known_documents < MATURE or self.unthemed_rounds >= MATURE_ROUNDS)
        if self.rebuilding:
            self.unthemed = self.unthemed_rounds = 0.0
        reopening = any(report.reopens for report in reports)
        self.steps = FEWEST_STEPS + max(round((MOST_STEPS - FEWEST_STEPS) * novelty**2), reopening)
        self.steps = max(self.steps, FIRST_REBUILD + 2) if self.rebuilding else self.steps

    def rebuilds(self, step: int) -> bool:
        """Whether themes and noise words are worked out afresh after this step. Documents then get to follow them."""
        return self.rebuilding and FIRST_REBUILD <= step < self.steps - 1

    def state(self) -> State:
        return {"schedule": np.array([self.time, self.unthemed, self.unthemed_rounds, self.common.themes or 0])}
