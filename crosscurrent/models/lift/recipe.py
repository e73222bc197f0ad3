"""The user's settings, turned into the quantities that the model works with."""

from dataclasses import dataclass

import numpy as np

from crosscurrent.models.lift.settings import LiftSettings
from crosscurrent.models.settings import ModelSettings

SMOOTHING = 0.27  # the shape and rate of the Gamma prior on a topic's lifts
THEME_SMOOTHING = 2.0  # the same for a theme's, which so rest on commoner words...
AMPLE_MASS = 20_000  # ...once there is this weight of words to learn them from
MATCH = 0.43  # the similarity from which two topics are one


@dataclass(frozen=True)
class Recipe:
    common: ModelSettings
    own: LiftSettings
    seed_words: tuple[np.ndarray, ...] = ()  # of each seed topic

    @property
    def smoothing(self) -> float:
        return SMOOTHING / self.common.resolution**0.5

    @property
    def match(self) -> float:
        """The odds of MATCH, times the square root of the resolution."""
        odds = MATCH / (1 - MATCH) * self.common.resolution**0.5
        return odds / (1 + odds)


def theme_smoothing(mass: float) -> float:
    return max(SMOOTHING, THEME_SMOOTHING * min(mass / AMPLE_MASS, 1))
