"""Plays the round's own sampling loop over a model, with no inputs, store or Ray."""

import numpy as np

from crosscurrent.models.group import SamplerGroup, Synchroniser
from crosscurrent.pipeline.round import sample_until_settled
from crosscurrent.pipeline.runtime import LocalHost, LocalRuntime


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
        synchroniser, hosts = Synchroniser(self.coordinator, self.seed), [LocalHost(self.group)]
        sample_until_settled(LocalRuntime(), LocalHost(synchroniser), hosts, hosts, self.number)
        self.events += synchroniser.events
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


def resolve(rounds, topics):
    """Stored topics followed through the merges, and their themes, as a reader of the store would find them."""
    topics, theme_of = topics.copy(), {}
    for event in rounds.events:
        if event.kind == "merged":
            topics[topics == event.id] = event.into
        elif event.kind == "retired":
            theme_of[event.id] = event.theme
    theme_of |= {topic.id: topic.theme for topic in rounds.coordinator.findings().topics}
    themes = np.array([theme_of.get(topic, -1) for topic in topics.tolist()])
    for event in rounds.events:
        if event.kind == "theme_merged":
            themes[themes == event.id] = event.into
    return topics, themes
