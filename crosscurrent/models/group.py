"""A model's two sides as the round calls them: the samplers of one process, and the coordinator of all."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from crosscurrent.models.contract import Batch, Coordinator, Event, HeldOut, Model, Report, Sampler, State, Step, Update
from crosscurrent.models.randomness import step_rng

SamplerKey = tuple[str, int]  # source, shard


class SamplerGroup:
    """Samplers that share one copy of the prior. Results do not depend on how they are grouped, or on threads."""

    def __init__(
        self, model: Model, seed: int, published: Update, states: Mapping[SamplerKey, State], threads: int = 1
    ) -> None:
        self.model, self.seed, self.threads = model, seed, threads
        self.prior = model.receive(None, published)
        self.samplers: dict[SamplerKey, Sampler] = {key: model.sampler(*key, state) for key, state in states.items()}
        self.active: list[SamplerKey] = []

    def admit(self, batches: Mapping[SamplerKey, Batch]) -> dict[SamplerKey, HeldOut]:
        self.active = sorted(batches)
        for key in batches.keys() - self.samplers.keys():
            self.samplers[key] = self.model.sampler(*key)
        return {key: self.samplers[key].admit(batches[key], self.prior) for key in self.active}

    def sample(self, step: Step) -> dict[SamplerKey, Report]:
        def sample_one(key: SamplerKey) -> Report:
            return self.samplers[key].sample(self.prior, step, step_rng(self.seed, step, *key))

        if self.threads == 1 or len(self.active) < 2:
            return {key: sample_one(key) for key in self.active}
        with ThreadPoolExecutor(self.threads) as pool:
            return dict(zip(self.active, pool.map(sample_one, self.active), strict=True))

    def follow(self, update: Update) -> None:
        self.prior = self.model.receive(self.prior, update)
        for sampler in self.samplers.values():
            sampler.follow(self.prior)


class Synchroniser:
    """Hands the coordinator every group's reports in one fixed order, and collects its events."""

    def __init__(self, coordinator: Coordinator, seed: int) -> None:
        self.coordinator, self.seed = coordinator, seed
        self.events: list[Event] = []

    def synchronise(self, step: Step, *groups: Mapping[SamplerKey, Report]) -> tuple[Update, bool]:
        """Returns the update for the samplers, and whether the round has settled."""
        reports = {key: report for group in groups for key, report in group.items()}
        ordered = [reports[key] for key in sorted(reports)]
        update, events, settled = self.coordinator.synchronise(ordered, step, step_rng(self.seed, step))
        self.events += events
        return update, settled
