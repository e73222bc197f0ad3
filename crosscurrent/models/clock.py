"""The stream's own time, read from its documents' dates in a way that wrong ones cannot move."""

import numpy as np

from crosscurrent.models.contract import State

DAY = 86_400.0
QUORUM = 101  # a smaller round is judged together with the dates before it
WITNESSES = 3  # the clock shows the latest time that this many documents have reached
# A longer jump is believed only once most documents have made it. Within these bounds, a step is as long as the
# stretch of time that the earlier half of the dates covers.
MIN_STEP, MAX_STEP = 1.5 * DAY, 7 * DAY
MAX_ERROR = 3_652 * DAY  # a clock this far ahead of most documents was misled, and is set back


def is_dated(times: np.ndarray) -> np.ndarray:
    """Mark real times: not NaN, nor what programs write for no date (1 January 1970, 1900 or the year 1)."""
    return np.isfinite(times) & (np.abs(times) > 2 * DAY) & (times > -25_565 * DAY)


class StreamClock:
    """Tells a stream's time from its dates alone, never from the wall clock, so that a run can be repeated.

    `state` is what `state()` returned. Its key "recent" may be left out, to start from a known time.
    """

    def __init__(self, state: State | None = None) -> None:
        state = state or {}
        self.now = float(state.get("now", np.nan))  # seconds since the epoch; NaN until there are enough dates
        self._recent = np.array(state.get("recent", [self.now] * QUORUM * bool(np.isfinite(self.now))), np.float64)

    def advance(self, times: np.ndarray) -> float:
        """Take in one round's dates, in seconds and in any order. Returns the seconds that passed, at least 0."""
        times = np.sort(times[is_dated(times)])
        if not len(times):
            return 0.0
        is_young = len(self._recent) < QUORUM
        heard = np.sort(np.concatenate([self._recent, times])[-max(QUORUM, len(times)) :])
        # An even sample, since the round's latest dates are where the wrong ones would be.
        self._recent = np.concatenate([self._recent, _even_sample(times)])[-QUORUM:]
        if len(heard) < WITNESSES:
            return 0.0
        middle = (len(heard) - 1) // 2
        step = np.clip(heard[middle] - heard[middle // 4], MIN_STEP, MAX_STEP)
        jumps = np.flatnonzero(np.diff(heard[middle:]) > step)
        believed = middle + jumps[0] + 1 if len(jumps) else len(heard)
        before, reached = self.now, float(heard[max(middle, believed - WITNESSES)])
        self.now = before if reached < before < reached + (MAX_STEP if is_young else MAX_ERROR) else reached
        return self.now - before if self.now > before else 0.0

    def state(self) -> State:
        return {"now": np.array(self.now), "recent": self._recent.copy()}


def _even_sample(values: np.ndarray) -> np.ndarray:
    count = min(len(values), QUORUM)
    return values[(2 * np.arange(count) + 1) * len(values) // (2 * count)]
