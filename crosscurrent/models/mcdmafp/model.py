"""MCDMAfp, behind the contract that the round drives."""

from dataclasses import dataclass

import numpy as np

from crosscurrent.errors import UserError
from crosscurrent.models.contract import NO_TOPIC, Assignments, Batch, HashWords, Model, State
from crosscurrent.models.mcdmafp.coordinator import McdmafpCoordinator
from crosscurrent.models.mcdmafp.messages import Changes
from crosscurrent.models.mcdmafp.posterior import Posterior, count_words
from crosscurrent.models.mcdmafp.prior import McdmafpPrior
from crosscurrent.models.mcdmafp.sampler import McdmafpSampler
from crosscurrent.models.mcdmafp.settings import DEFAULT_TOPICS, MOST_TOPICS, McdmafpSettings
from crosscurrent.models.settings import ModelSettings


@dataclass(frozen=True)
class McdmafpModel:
    common: ModelSettings
    own: McdmafpSettings
    slots: int  # N

    def coordinator(self, state: State | None = None) -> McdmafpCoordinator:
        return McdmafpCoordinator(self.common, self.own, self.slots, state)

    def sampler(self, source: str, shard: int, state: State | None = None) -> McdmafpSampler:
        return McdmafpSampler(self.own, source, state)

    def receive(self, prior: McdmafpPrior | None, update: McdmafpPrior | Changes) -> McdmafpPrior:
        """Apply an update: the whole prior when λ changes or a round ends, and otherwise the step's changes."""
        if isinstance(update, McdmafpPrior):
            return update
        assert prior is not None
        return prior.after(update)

    def predict(self, prior: McdmafpPrior, source: str, batch: Batch) -> Assignments:
        if not len(prior.words) or (prior.ids == NO_TOPIC).all():
            return Assignments(np.full(len(batch.tokens), NO_TOPIC), np.zeros(len(batch.tokens), np.float32))
        return Posterior(self.own, prior, source, batch.tokens.words).likeliest(count_words(batch.tokens))


def build(common: ModelSettings, own: McdmafpSettings, hash_words: HashWords) -> Model:
    slots = min(common.topics or DEFAULT_TOPICS, common.max_topics)
    if slots > MOST_TOPICS:
        raise UserError(f"topics: the mcdmafp model holds at most {MOST_TOPICS}, not {slots}; lift has room for more")
    return McdmafpModel(common, own, slots)
