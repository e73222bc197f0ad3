"""The user's settings, turned into the quantities that the model works with."""

from dataclasses import dataclass

from crosscurrent.models.lift.settings import LiftSettings
from crosscurrent.models.settings import ModelSettings

SMOOTHING = 0.3


@dataclass(frozen=True)
class Recipe:
    common: ModelSettings
    own: LiftSettings

    @property
    def smoothing(self) -> float:
        return SMOOTHING / self.common.resolution

    @property
    def sharing(self) -> float:
        return self.own.sharing
