"""From a corpus to topics, themes and key words, for LDA and BLDA alike."""

import logging
from dataclasses import dataclass

import numpy as np

from crosscurrent.models.contract import NO_TOPIC, Assignments, Columns, Findings, State, Topic
from crosscurrent.models.lda.chain import Chain, Priors
from crosscurrent.models.lda.perplexity import Curve, choose_size
from crosscurrent.models.lda.settings import LdaSettings
from crosscurrent.models.lda.themes import group_topics
from crosscurrent.models.pooled.corpus import Corpus, tally
from crosscurrent.models.pooled.inference import FixedTopics, leading_topics
from crosscurrent.models.pooled.key_words import by_distinction, by_probability, key_words
from crosscurrent.models.pooled.method import Fit
from crosscurrent.models.pooled.saving import nest, pack_counts, unnest, unpack_counts
from crosscurrent.models.settings import ModelSettings

logger = logging.getLogger(__name__)

# The perplexity sweep fits a dozen models, so each gets this share of the sweeps.
_TRIAL_SHARE = 1 / 3
_SWEEPS_PER_REPORT = 50


@dataclass(frozen=True)
class LdaMethod:
    common: ModelSettings
    settings: LdaSettings
    priors: Priors

    def fit(self, corpus: Corpus, rng: np.random.Generator) -> Fit:
        curve = self._curve(corpus, rng)
        size = curve.chosen
        topics = self._sample(corpus, size, rng)
        counts = tally(corpus.words, topics, (len(corpus.vocabulary), size + 1))[:, :size]
        parameters = {**nest("counts", pack_counts(counts)), "frequencies": corpus.frequencies}
        assignments = self.assign(parameters, corpus)

        led = np.flatnonzero(assignments.topics != NO_TOPIC)
        leading = tally(assignments.topics[led], led, (size, len(corpus)))
        themes = group_topics(leading @ corpus.counts, self.common.themes)
        background = key_words(corpus, topics - size, 1, by_probability)
        findings = Findings(
            [Topic(topic, int(themes[topic]), float(weight)) for topic, weight in enumerate(leading.sum(axis=1))],
            key_words(corpus, topics, size, by_probability),
            key_words(corpus, np.append(themes, NO_TOPIC)[topics], size, by_distinction),
            {entry.source: (entry.words, entry.weights) for entry in background if entry.source is not None},
            {"perplexity": _tabulate(curve)} if curve.perplexities else {},
        )
        return Fit(parameters, assignments, findings)

    def assign(self, parameters: State, corpus: Corpus) -> Assignments:
        return leading_topics(self.fixed(parameters).shares(corpus.counts))

    def fixed(self, parameters: State) -> FixedTopics:
        return self.priors.fix(unpack_counts(unnest("counts", parameters)), parameters["frequencies"])

    def _curve(self, corpus: Corpus, rng: np.random.Generator) -> Curve:
        if self.common.topics is not None:
            return Curve({}, self.common.topics)
        sweeps = max(1, round(self.settings.sweeps * _TRIAL_SHARE))
        return choose_size(corpus, self.priors, sweeps, self.settings.candidates, rng)

    def _sample(self, corpus: Corpus, size: int, rng: np.random.Generator) -> np.ndarray:
        """Each token's topic, numbered from the largest, or `size` for the background."""
        chain, sweeps = Chain(corpus, size, self.priors, rng), self.settings.sweeps
        for done in range(0, sweeps, _SWEEPS_PER_REPORT):
            logger.info("K = %d: sweep %d of %d", size, done + 1, sweeps)
            chain.run(min(_SWEEPS_PER_REPORT, sweeps - done))
        by_size = np.argsort(-np.bincount(chain.topics, minlength=size)[:size], kind="stable")
        return np.append(np.argsort(by_size), size)[chain.topics]


def _tabulate(curve: Curve) -> Columns:
    sizes = np.array(list(curve.perplexities))
    return {"topics": sizes, "perplexity": np.array(list(curve.perplexities.values())), "chosen": sizes == curve.chosen}
