"""The model of mentions, behind the contract that the round drives. Nothing is sampled, so a round has one step."""

from dataclasses import dataclass

import numpy as np

from crosscurrent.models.contract import Assignments, Batch, HashWords, HeldOut, State, Step
from crosscurrent.models.mentions.coordinator import Arrivals, MentionCoordinator, Parameters, ReadSeed
from crosscurrent.models.mentions.passages import Passages
from crosscurrent.models.mentions.prior import MentionPrior
from crosscurrent.models.settings import ModelSettings

_SUBJECTS = 30  # at a resolution of 1: about as many as anyone reads


class MentionSampler:
    """Holds a window's passages, so that they follow the subjects as those are learned."""

    def __init__(self, source: str, state: State | None) -> None:
        self.source, self.prior = source, MentionPrior()
        self.window = Passages.from_state(state) if state else Passages.empty()
        self.arrivals = Passages.empty()

    def admit(self, batch: Batch, prior: MentionPrior) -> HeldOut:
        assert batch.passages is not None
        self.arrivals, self.window = batch.passages, Passages.concatenate([self.window, batch.passages])
        return HeldOut()

    def sample(self, prior: MentionPrior, step: Step, rng: np.random.Generator) -> Arrivals:
        return Arrivals(self.source, self.arrivals)

    def follow(self, prior: MentionPrior) -> None:
        self.prior = prior

    def assignments(self) -> Assignments:
        return self.prior.assign(self.window)

    def release(self, count: int) -> None:
        self.window = self.window.take(np.arange(count, self.window.document_count))

    def state(self) -> State:
        return self.window.state()


@dataclass(frozen=True)
class MentionModel:
    parameters: Parameters

    def coordinator(self, state: State | None = None) -> MentionCoordinator:
        return MentionCoordinator(self.parameters, state)

    def sampler(self, source: str, shard: int, state: State | None = None) -> MentionSampler:
        return MentionSampler(source, state)

    def receive(self, prior: MentionPrior | None, update: MentionPrior | None) -> MentionPrior:
        """Return the update, which is the whole prior, or the old prior if the round has not changed it."""
        return update or prior or MentionPrior()

    def predict(self, prior: MentionPrior, source: str, batch: Batch) -> Assignments:
        assert batch.passages is not None
        return prior.assign(batch.passages)


def build(settings: ModelSettings, hash_words: HashWords, read_seed: ReadSeed) -> MentionModel:
    phrases = [hash_words(seed.words) if seed.words else [] for seed in settings.seed_topics]
    subjects = min(max(1, round(_SUBJECTS * settings.resolution)), settings.max_topics)
    return MentionModel(Parameters(subjects, settings.seed_topics, phrases, read_seed))
