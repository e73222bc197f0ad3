"""Holds all that has been learned: adds up the reports, merges topics, hands out ids and keeps within the caps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crosscurrent.models.contract import Event, Findings, Guidance, State, Step, Synchronised
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift import specialists, themes
from crosscurrent.models.lift.archive import TopicArchive
from crosscurrent.models.lift.counts import find
from crosscurrent.models.lift.hyperparameters import Hyperparameters
from crosscurrent.models.lift.matching import match
from crosscurrent.models.lift.noise import with_noise_words
from crosscurrent.models.lift.prior import (
    ALL_TIME,
    DOCUMENTS,
    POPULARITY,
    PROVISIONAL,
    RECENT,
    LiftPrior,
    LiftReport,
    absorb,
    changed_topics,
    fade,
    relabel,
    widen,
)
from crosscurrent.models.lift.schedule import RoundSchedule
from crosscurrent.models.lift.summary import KEY_WORDS, describe
from crosscurrent.models.lift.teaching import Teacher
from crosscurrent.models.lift.theme_ids import assign_theme_ids


class LiftCoordinator:
    next_topic: int
    next_theme: int

    def __init__(self, params: Hyperparameters, state: State | None = None) -> None:
        self.params, self.schedule = params, RoundSchedule(params.common, state)
        self.prior = LiftPrior() if state is None else LiftPrior.restore(state)
        self.archive = TopicArchive() if state is None else TopicArchive.restore(state)
        self.next_topic, self.next_theme = (0, 0) if state is None else state["next_ids"].tolist()
        self.profiles = self.archive.live_profiles(self.prior)
        self.events: list[Event] = []
        self.teacher = Teacher(Guidance(), params.seed_words)
        self._plant_seeds([] if state is None else state["seed_names"].tolist())
        if not params.own.sharing:
            self.prior = replace(self.prior, borrowing=np.zeros_like(self.prior.borrowing))
        if not params.own.noise_words:
            self.prior = replace(
                self.prior, noise_words=LiftPrior().noise_words, noise_subcorpora=LiftPrior().noise_subcorpora
            )

    def synchronise(self, reports: Sequence[LiftReport], step: Step, rng: np.random.Generator) -> Synchronised:
        self.events = []
        if step.index == 0:
            self.prior = fade(self.prior, self.schedule.half_lives(reports), reports)
            self.schedule.plan(reports, self.prior.size(DOCUMENTS).sum())
            self.profiles = self.archive.live_profiles(self.prior)
        self.profiles.forget(self.prior.labels if self.schedule.rebuilding else changed_topics(self.prior, reports))
        self.prior = replace(
            absorb(self.prior, reports), steps=self.schedule.steps, rebuilding=self.schedule.rebuilding
        )
        settled = step.index == self.schedule.steps - 1
        self._merge_and_retire(settled)
        if self._assesses_sources(step):
            self.prior = specialists.with_specialists(self.prior)
        if self.schedule.rebuilds(step.index) and self.params.own.noise_words and len(self.prior.counts.words):
            self.prior = with_noise_words(self.prior)
        if self.schedule.rebuilds(step.index) or (settled and self._has_wrong_theme_count()):
            self.prior = themes.regroup(self.prior, self.params.common.themes)
        elif settled or self.prior.group_count:
            self.prior = themes.attach(self.prior)
        if settled:
            self._settle()
            self.prior = self.teacher.teach(self.prior)
        return Synchronised(self.prior, self.events, settled)

    def steer(self, guidance: Guidance) -> None:
        self.teacher = Teacher(guidance, self.params.seed_words)
        self.prior = self.teacher.teach(self.prior)

    def publish(self) -> LiftPrior:
        return replace(self.prior, first_labels={}, renamed={})

    def findings(self) -> Findings:
        return describe(self.params, self.prior)

    def vocabulary(self) -> np.ndarray:
        return self.prior.counts.words

    def next_ids(self) -> tuple[int, int]:
        return self.next_topic, self.next_theme

    def catch_up(self, next_ids: tuple[int, int], events: Sequence[Event]) -> None:
        """Reuse no id, and repeat the merges since this state was saved.

        A topic merged into one that this state never knew goes on under that one's id.
        """
        self.next_topic, self.next_theme = max(self.next_topic, next_ids[0]), max(self.next_theme, next_ids[1])
        labels, theme_ids = self.prior.labels.copy(), self.prior.themes.copy()
        for event in events:
            if event.kind in ("merged", "theme_merged"):
                ids = labels if event.kind == "merged" else theme_ids
                ids[ids == event.id] = event.into
        groups = np.where(self.prior.groups >= 0, np.unique(theme_ids, return_inverse=True)[1], -1)
        self.prior = relabel(replace(self.prior, themes=theme_ids, groups=groups), labels)
        self.archive = self.archive.without(np.array([event.id for event in events if event.kind == "merged"]))

    def state(self) -> State:
        names = np.array([seed.name for seed in self.params.common.seed_topics], str)
        own = {"next_ids": np.array(self.next_ids()), "seed_names": names}
        return self.prior.state() | self.archive.state() | self.schedule.state() | own

    def _plant_seeds(self, old_names: list[str]) -> None:
        """Make the seeds' topics. They are known by name, since the user may change the list between runs."""
        names = [seed.name for seed in self.params.common.seed_topics]
        places = np.array([*(names.index(name) if name in names else -1 for name in old_names), -1])
        seeds = places[self.prior.seeds]
        missing = np.setdiff1d(np.arange(len(names)), seeds)
        self.prior = replace(widen(self.prior, len(missing)), seeds=np.concatenate([seeds, missing]))

    def _assesses_sources(self, step: Step) -> bool:
        """Tell whether to look for specialists: once a source has topics, and again before themes are made."""
        before_themes = self.schedule.rebuilding and step.index == hp.FIRST_THEME_STEP
        return self.params.own.sharing > 0 and (before_themes or specialists.is_due(self.prior))

    def _has_wrong_theme_count(self) -> bool:
        wanted, groups = self.params.common.themes, self.prior.groups
        return wanted is not None and len(np.unique(groups[groups >= 0])) != wanted

    def _merge_and_retire(self, settled: bool) -> None:
        """Merge topics that are alike, and retire those that are spent.

        A topic with an id lasts until the round settles, when one born of its documents can take the id over.
        """
        prior = self.prior
        labels = match(self.params, prior, *self.profiles.of(prior))
        documents = np.bincount(find(prior.labels, labels), prior.size(DOCUMENTS), prior.topic_count)
        is_spent = (documents < hp.MIN_LIVE_DOCUMENTS) & (settled | (labels >= PROVISIONAL))
        is_withdrawn = np.isin(prior.labels, prior.steering.withdrawn)
        self._relabel(labels, retiring=is_withdrawn | (is_spent & (labels == prior.labels) & ~prior.is_held))
        self.archive = self.archive.without(prior.steering.withdrawn)

    def _relabel(self, labels: np.ndarray, retiring: np.ndarray) -> None:
        """Tell of the topics that have ids and lose them. Those merged into a retiring topic go with it."""
        prior = self.prior
        if np.array_equal(labels, prior.labels) and not retiring.any():
            return
        has_id = prior.labels < PROVISIONAL
        # A seed topic that has no id yet takes the oldest of those that merge into it.
        for seed in np.unique(labels[has_id & (labels >= PROVISIONAL)]):
            labels[labels == seed] = prior.labels[labels == seed].min()
        merged = has_id & (labels != prior.labels)
        self.events += [Event("merged", *pair) for pair in np.stack([prior.labels, labels], axis=1)[merged].tolist()]
        self.events += [
            Event("retired", topic, theme=theme, words=self.archive.key_words(topic, KEY_WORDS))
            for topic, theme in np.stack([prior.labels, prior.themes], axis=1)[has_id & retiring].tolist()
            if theme >= 0
        ]
        self.archive = self.archive.without(prior.labels[merged])
        labels = np.where(np.isin(labels, prior.labels[retiring]), -1, labels)
        self.prior = relabel(prior, labels)
        self.profiles.relabel(prior.labels, labels)

    def _settle(self) -> None:
        """Give ids to the round's new themes and topics, then enforce the caps."""
        common = self.params.common
        returned = self.prior.labels[(self.prior.themes < 0) & (self.prior.groups >= 0)]  # for their examples
        self.events += [Event("revived", topic) for topic in returned[returned < self.next_topic].tolist()]
        self.prior, merges, self.next_theme = assign_theme_ids(self.prior, self.next_theme)
        self.events += merges
        prior, profiles = self.prior, self.profiles.of(self.prior)[0]
        labels = self.archive.recognise(prior, profiles, self.profiles.renewed, self.params.min_merge_cosine)
        revived = np.flatnonzero(labels != prior.labels)
        self._revive(labels[revived].tolist())
        for column in revived[~np.isin(labels[revived], prior.labels)]:
            prior.sizes[ALL_TIME, 0, column] += self.archive.peaks[self.archive.ids == labels[column]].sum()
        newborn = np.flatnonzero((labels >= PROVISIONAL) & (prior.size(DOCUMENTS) > 0))
        labels[newborn[np.argsort(-prior.size(DOCUMENTS)[newborn], kind="stable")]] = self._new_ids(len(newborn))
        self._relabel(labels, retiring=np.zeros(len(labels), bool))
        self.archive = self.archive.refreshed(self.prior, self.profiles.of(self.prior)[0])

        prior = self.prior
        strengths = np.where(prior.is_held, np.inf, prior.size(POPULARITY) + prior.size(RECENT))
        ranks = np.argsort(np.argsort(-strengths, kind="stable"))
        self._relabel(prior.labels.copy(), retiring=(ranks >= common.max_topics) & ~prior.is_held)
        self.archive = self.archive.trimmed(self.prior, common.max_retired_topics)
        self.prior = replace(self.prior, counts=self.prior.counts.capped(common.max_words, self.params.own.max_counts))

    def _revive(self, topics: list[int]) -> None:
        """Record that topics are revived. One that was retired in this very step has simply gone on."""
        just_retired = {event.id for event in self.events if event.kind == "retired"}.intersection(topics)
        self.events = [event for event in self.events if event.kind != "retired" or event.id not in just_retired]
        self.events += [Event("revived", topic) for topic in topics if topic not in just_retired]

    def _new_ids(self, count: int) -> np.ndarray:
        ids = self.next_topic + np.arange(count)
        self.next_topic += count
        self.events += [Event("born", topic) for topic in ids.tolist()]
        return ids
