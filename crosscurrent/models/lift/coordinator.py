"""Holds all that has been learned: adds up the reports, merges topics, hands out ids and keeps within the caps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crosscurrent.models.contract import Event, Findings, State, Step, Synchronised
from crosscurrent.models.lift import themes
from crosscurrent.models.lift.counts import find
from crosscurrent.models.lift.findings import KEY_WORDS, describe
from crosscurrent.models.lift.matching import match
from crosscurrent.models.lift.memory import Memory
from crosscurrent.models.lift.naming import name_themes
from crosscurrent.models.lift.noise import with_noise_words
from crosscurrent.models.lift.prior import (
    DOCUMENTS,
    POPULARITY,
    PROVISIONAL,
    RECENT,
    Prior,
    Report,
    absorb,
    fade,
    relabel,
    widen,
)
from crosscurrent.models.lift.profiles import topic_profiles
from crosscurrent.models.lift.recipe import Recipe
from crosscurrent.models.lift.schedule import Schedule

FADED = 0.49  # documents, below which a topic is retired


class LiftCoordinator:
    next_topic: int
    next_theme: int

    def __init__(self, recipe: Recipe, state: State | None = None) -> None:
        self.recipe, self.schedule = recipe, Schedule(recipe.common, state)
        self.prior = Prior() if state is None else Prior.restore(state)
        self.memory = Memory() if state is None else Memory.restore(state)
        self.next_topic, self.next_theme = (0, 0) if state is None else state["next_ids"].tolist()
        self.events: list[Event] = []
        self._plant_seeds([] if state is None else state["seed_names"].tolist())
        if not recipe.own.noise_words:
            self.prior = replace(self.prior, noise_words=Prior().noise_words, noise_voices=Prior().noise_voices)

    def synchronise(self, reports: Sequence[Report], step: Step, rng: np.random.Generator) -> Synchronised:
        self.events = []
        if step.index == 0:
            self.prior = fade(self.prior, self.schedule.half_lives(reports), reports)
            self.schedule.plan(reports, self.prior.size(DOCUMENTS).sum())
        self.prior = replace(
            absorb(self.prior, reports), steps=self.schedule.steps, rebuilding=self.schedule.rebuilding
        )
        settled = step.index == self.schedule.steps - 1
        self._merge_and_retire(settled)
        if self.schedule.rebuilds(step.index) and self.recipe.own.noise_words and len(self.prior.counts.words):
            self.prior = with_noise_words(self.prior)
        if self.schedule.rebuilds(step.index) or (settled and self._has_wrong_theme_count()):
            self.prior = themes.regroup(self.prior, self.recipe.common.themes)
        elif settled or self.prior.group_count:
            self.prior = themes.attach(self.prior)
        if settled:
            self._settle()
        return Synchronised(self.prior, self.events, settled)

    def publish(self) -> Prior:
        return replace(self.prior, first_labels={}, renamed={})

    def findings(self) -> Findings:
        return describe(self.recipe, self.prior)

    def vocabulary(self) -> np.ndarray:
        return self.prior.counts.words

    def next_ids(self) -> tuple[int, int]:
        return self.next_topic, self.next_theme

    def catch_up(self, next_ids: tuple[int, int], events: Sequence[Event]) -> None:
        """A topic merged into one that this state never knew goes on under that one's id."""
        self.next_topic, self.next_theme = max(self.next_topic, next_ids[0]), max(self.next_theme, next_ids[1])
        labels, theme_ids = self.prior.labels.copy(), self.prior.themes.copy()
        for event in events:
            if event.kind in ("merged", "theme_merged"):
                ids = labels if event.kind == "merged" else theme_ids
                ids[ids == event.id] = event.into
        groups = np.where(self.prior.groups >= 0, np.unique(theme_ids, return_inverse=True)[1], -1)
        self.prior = relabel(replace(self.prior, themes=theme_ids, groups=groups), labels)
        self.memory = self.memory.without(np.array([event.id for event in events if event.kind == "merged"]))

    def state(self) -> State:
        names = np.array([seed.name for seed in self.recipe.common.seed_topics], str)
        own = {"next_ids": np.array(self.next_ids()), "seed_names": names}
        return self.prior.state() | self.memory.state() | self.schedule.state() | own

    def _plant_seeds(self, old_names: list[str]) -> None:
        """Seed topics are known by name, since the user may change the list between runs."""
        names = [seed.name for seed in self.recipe.common.seed_topics]
        places = np.array([*(names.index(name) if name in names else -1 for name in old_names), -1])
        seeds = places[self.prior.seeds]
        missing = np.setdiff1d(np.arange(len(names)), seeds)
        self.prior = replace(widen(self.prior, len(missing)), seeds=np.concatenate([seeds, missing]))

    def _has_wrong_theme_count(self) -> bool:
        wanted, groups = self.recipe.common.themes, self.prior.groups
        return wanted is not None and len(np.unique(groups[groups >= 0])) != wanted

    def _merge_and_retire(self, settled: bool) -> None:
        """A topic with an id lasts until the round settles, when one born of its documents can take the id over."""
        prior = self.prior
        labels = match(self.recipe, prior, topic_profiles(prior))
        documents = np.bincount(find(prior.labels, labels), prior.size(DOCUMENTS), prior.topic_count)
        is_spent = (documents < FADED) & (settled | (labels >= PROVISIONAL))
        self._relabel(labels, retiring=is_spent & (labels == prior.labels) & (prior.seeds < 0))

    def _relabel(self, labels: np.ndarray, retiring: np.ndarray) -> None:
        """Tell of the topics that have ids and lose them. Those merged into a retiring topic go with it."""
        prior = self.prior
        has_id = prior.labels < PROVISIONAL
        # A seed topic that has no id yet takes the oldest of those that merge into it.
        for seed in np.unique(labels[has_id & (labels >= PROVISIONAL)]):
            labels[labels == seed] = prior.labels[labels == seed].min()
        merged = has_id & (labels != prior.labels)
        self.events += [Event("merged", *pair) for pair in np.stack([prior.labels, labels], axis=1)[merged].tolist()]
        self.events += [
            Event("retired", topic, theme=theme, words=self.memory.key_words(topic, KEY_WORDS))
            for topic, theme in np.stack([prior.labels, prior.themes], axis=1)[has_id & retiring].tolist()
        ]
        self.memory = self.memory.without(prior.labels[merged])
        self.prior = relabel(prior, np.where(np.isin(labels, prior.labels[retiring]), -1, labels))

    def _settle(self) -> None:
        """Give ids to the round's new themes and topics, then enforce the caps."""
        common = self.recipe.common
        self.prior, merges, self.next_theme = name_themes(self.prior, self.next_theme)
        self.events += merges
        prior, profiles = self.prior, topic_profiles(self.prior)
        labels = self.memory.recognise(prior, profiles, self.recipe.match)
        self._revive(labels[labels != prior.labels].tolist())
        newborn = np.flatnonzero((labels >= PROVISIONAL) & (prior.size(DOCUMENTS) > 0))
        labels[newborn[np.argsort(-prior.size(DOCUMENTS)[newborn], kind="stable")]] = self._new_ids(len(newborn))
        self._relabel(labels, retiring=np.zeros(len(labels), bool))
        self.memory = self.memory.refreshed(self.prior, profiles.take(np.argsort(labels)))

        prior = self.prior
        strengths = np.where(prior.seeds >= 0, np.inf, prior.size(POPULARITY) + prior.size(RECENT))
        ranks = np.argsort(np.argsort(-strengths, kind="stable"))
        self._relabel(prior.labels.copy(), retiring=(ranks >= common.max_topics) & (prior.seeds < 0))
        self.memory = self.memory.trimmed(self.prior, common.max_retired_topics)
        self.prior = replace(self.prior, counts=self.prior.counts.capped(common.max_words, self.recipe.own.max_counts))

    def _revive(self, topics: list[int]) -> None:
        """One that was retired in this very step has simply gone on."""
        just_retired = {event.id for event in self.events if event.kind == "retired"}.intersection(topics)
        self.events = [event for event in self.events if event.kind != "retired" or event.id not in just_retired]
        self.events += [Event("revived", topic) for topic in topics if topic not in just_retired]

    def _new_ids(self, count: int) -> np.ndarray:
        ids = self.next_topic + np.arange(count)
        self.next_topic += count
        self.events += [Event("born", topic) for topic in ids.tolist()]
        return ids
