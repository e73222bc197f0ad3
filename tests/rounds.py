"""Drives a model through its contract, with no store or Ray, for the models' own tests."""

from itertools import count

from crosscurrent.models.contract import Step
from crosscurrent.models.group import SamplerGroup
from crosscurrent.models.randomness import step_rng


class Rounds:
    def __init__(self, model, seed=1, window=None):
        self.model, self.seed, self.window = model, seed, window
        self.coordinator = model.coordinator()
        self.group = SamplerGroup(model, seed, self.coordinator.publish(), {})
        self.number = 0
        self.events = []

    def play(self, batches):
        """One round over {(source, shard): Batch}. Returns each batch's topics at the round's end."""
        self.held_out = self.group.admit(batches)
        for index in count():
            step = Step(self.number, index)
            reports = list(self.group.sample(step).values())
            update, events, settled = self.coordinator.synchronise(reports, step, step_rng(self.seed, step))
            self.group.follow(update)
            self.events += events
            if settled:
                break
        self.number += 1
        first_topics = {}
        for key, batch in batches.items():
            topics = self.group.samplers[key].assignments().topics
            first_topics[key] = topics[-len(batch.tokens) :].copy()
            if self.window is not None and len(topics) > self.window:
                self.group.samplers[key].release(len(topics) - self.window)
        return first_topics

    def restart(self):
        """Go on from saved state alone, handed back read-only as Ray does."""
        self.coordinator = self.model.coordinator(frozen(self.coordinator.state()))
        states = {key: frozen(sampler.state()) for key, sampler in self.group.samplers.items()}
        self.group = SamplerGroup(self.model, self.seed, self.coordinator.publish(), states)


def frozen(state):
    copies = {name: array.copy() for name, array in state.items()}
    for array in copies.values():
        assert array.dtype != object
        array.flags.writeable = False
    return copies
