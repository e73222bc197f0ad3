"""Turns a corpus into topics, themes and key words, for LDA and BLDA alike."""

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

_TOKENS_PER_REPORT = 100_000_000  # some seconds of sampling


@dataclass(frozen=True)
class LdaMethod:
    common: ModelSettings
    settings: LdaSettings
    priors: Priors

    def fit(self, corpus: Corpus, rng: np.random.Generator) -> Fit:
        given = self.common.topics
        curve = Curve({}, given) if given else choose_size(corpus, self.priors, self.settings, rng)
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

    def _sample(self, corpus: Corpus, size: int, rng: np.random.Generator) -> np.ndarray:
        """Return each token's topic, numbered from the largest, or `size` for the background."""
        chain, sweeps = Chain(corpus, size, self.priors, rng), self.settings.sweeps
        stride = max(1, _TOKENS_PER_REPORT // len(corpus.words))
        for done in range(0, sweeps, stride):
            logger.info("K = %d: %d of %d sweeps done", size, done, sweeps)
            chain.run(min(stride, sweeps - done))
        by_size = np.argsort(-np.bincount(chain.topics, minlength=size)[:size], kind="stable")
        return np.append(np.argsort(by_size), size)[chain.topics]


def _tabulate(curve: Curve) -> Columns:
    sizes = np.array(list(curve.perplexities))
    return {"topics": sizes, "perplexity": np.array(list(curve.perplexities.values())), "chosen": sizes == curve.chosen}
