"""The default model, behind the contract that the round drives."""

from dataclasses import dataclass

import numpy as np

from crosscurrent.models.contract import Assignments, Batch, HashWords, Model, State
from crosscurrent.models.lift.coordinator import LiftCoordinator
from crosscurrent.models.lift.hyperparameters import Hyperparameters
from crosscurrent.models.lift.inference import predict
from crosscurrent.models.lift.prior import LiftPrior
from crosscurrent.models.lift.sampler import LiftSampler
from crosscurrent.models.lift.settings import LiftSettings
from crosscurrent.models.settings import ModelSettings


@dataclass(frozen=True)
class LiftModel:
    params: Hyperparameters

    def coordinator(self, state: State | None = None) -> LiftCoordinator:
        return LiftCoordinator(self.params, state)

    def sampler(self, source: str, shard: int, state: State | None = None) -> LiftSampler:
        return LiftSampler(self.params, source, shard, state)

    def receive(self, prior: LiftPrior | None, update: LiftPrior) -> LiftPrior:
        """Take the update as the prior. It is a whole snapshot, which Ray shares on a node without copying."""
        update.counts.frozen()
        return update

    def predict(self, prior: LiftPrior, source: str, batch: Batch) -> Assignments:
        return predict(self.params, prior, source, batch)


def build(common: ModelSettings, own: LiftSettings, hash_words: HashWords) -> Model:
    phrases = tuple([*hash_words(seed.words), np.array([seed.marker], np.uint64)] for seed in common.seed_topics)
    return LiftModel(Hyperparameters(common, own, phrases))
