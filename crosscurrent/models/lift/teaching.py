"""Learning from people's examples.

A few dozen examples could not outweigh a topic's thousands of documents as counts, and counts could not be taken back.
So they are not counted. The words that set them apart steer the sampler, and the topic learns from what follows.
"""

import zlib
from collections import defaultdict
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from crosscurrent.models.contract import Examples, Guidance
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.counts import find
from crosscurrent.models.lift.languages import detected_languages
from crosscurrent.models.lift.lessons import Lesson, Steering, sorted_ids
from crosscurrent.models.lift.prior import MASS, LiftPrior, relabel, widen
from crosscurrent.models.lift.rates import own_share


class ExampleSet(NamedTuple):
    """One topic's examples, or its counter-examples, from all sources."""

    bags: Bags
    totals: np.ndarray  # of each word
    masses: dict[tuple[str, str], float]  # by source and language

    @classmethod
    def of(cls, groups: list[Examples], seed_words: np.ndarray) -> "ExampleSet":
        parts = [Bags.counted(group.batch.tokens).damped(seed_words) for group in groups]
        masses: dict[tuple[str, str], float] = defaultdict(float)
        for group, part in zip(groups, parts, strict=True):
            languages = detected_languages(group.batch.tokens, part).tolist()
            for language, mass in zip(languages, part.sums(part.weights).tolist(), strict=True):
                masses[group.source, language] += mass
        bags = reduce(Bags.followed_by, parts)
        bags = bags.take(np.flatnonzero(bags.lengths))
        return cls(bags, bags.totals(np.ones(bags.size)), masses)

    def totals_of(self, words: np.ndarray) -> np.ndarray:
        return np.append(self.totals, 0)[find(self.bags.words, words)]


class Teacher:
    def __init__(self, guidance: Guidance, seed_words: np.ndarray) -> None:
        groups = defaultdict(list)
        for examples in guidance.examples:
            if examples.topic not in guidance.withdrawn and len(examples.batch.tokens.indices):
                groups[examples.topic, examples.belong].append(examples)
        self.sets = {key: ExampleSet.of(groups[key], seed_words) for key in sorted(groups)}
        self.taught = sorted_ids([topic for topic, belong in self.sets if belong])
        protected = guidance.protected.union(guidance.made, [topic for topic, _ in self.sets]) - guidance.withdrawn
        made, withdrawn = sorted_ids(guidance.made - guidance.withdrawn), sorted_ids(guidance.withdrawn)
        facts = [(key, np.sort(each.bags.fingerprints()).tolist()) for key, each in self.sets.items()]
        digest = zlib.crc32(repr((facts, withdrawn.tolist())).encode()) if facts or len(withdrawn) else 0
        self.steering = Steering(sorted_ids(protected), made, withdrawn, (), digest)

    def teach(self, prior: LiftPrior) -> LiftPrior:
        """Return the prior with a column for each topic that has examples, and lessons for today's word rates."""
        if len(missing := np.setdiff1d(self.taught, prior.labels)):
            prior = relabel(widen(prior, len(missing)), np.append(prior.labels, missing))
        lessons = tuple(self._lesson(prior, *key) for key in self.sets if key[0] in prior.labels)
        return replace(prior, steering=replace(self.steering, lessons=lessons))

    def _lesson(self, prior: LiftPrior, topic: int, belong: bool) -> Lesson:
        """Build a lesson, in which a word weighs by how far the examples' use of it passes what was expected."""
        bags, observed, _ = examples = self.sets[topic, belong]
        rates = _ordinary_rates(prior, examples)
        if not belong:  # counter-examples were near enough to be mistaken, so the topic's own words must not count
            rates = np.maximum(rates, self._topic_rates(prior, topic, bags.words))
        elif against := self.sets.get((topic, False)):  # and nor must the words that the examples share with them
            share = against.bags.size / (against.bags.size + hp.CONTRAST_EXAMPLES)
            rates = np.maximum(rates, share * against.totals_of(bags.words) / against.totals.sum())
        expected = rates * observed.sum()
        weights = (np.maximum(observed - expected, 0) / (expected + hp.LESSON_SMOOTHING)) ** hp.LESSON_SHARPNESS
        baseline = weights @ rates
        typical = max((weights - baseline) @ observed / bags.size, 1e-3)
        return Lesson(topic, belong, bags.words, weights / typical, baseline / typical, bags.fingerprints())

    def _topic_rates(self, prior: LiftPrior, topic: int, words: np.ndarray) -> np.ndarray:
        """Return the rates of these words in the topic's documents and examples together."""
        column, counts = np.searchsorted(prior.labels, topic), prior.counts
        places, entries = counts.entries_of(words)
        totals = np.bincount(places, counts.weights[entries] * (counts.topics[entries] == column), len(words))
        mass = prior.size(MASS)[column]
        if positive := self.sets.get((topic, True)):
            totals = totals + positive.totals_of(words)
            mass += positive.totals.sum()
        return totals / max(mass, 1)


def _ordinary_rates(prior: LiftPrior, examples: ExampleSet) -> np.ndarray:
    """Return the rates of the examples' words in their sources, drawn towards the pooled rates as for themes."""
    counts, words, masses = prior.counts, examples.bags.words, np.maximum(prior.masses, 1e-9)
    shares, mix = own_share(masses, len(counts.words), hp.THEME_POOLING), np.zeros(len(masses))
    for key, mass in examples.masses.items():
        peers = prior.languages == key[1]
        own = shares * np.array([each == key for each in prior.subcorpora])
        mix += mass * (own / masses + peers * (1 - own.sum()) / max(masses[peers].sum(), 1e-9))
    places, entries = counts.entries_of(words)
    totals = np.bincount(places, counts.weights[entries] * mix[counts.subcorpora[entries]], len(words))
    return totals / examples.totals.sum()
