"""Builds `--model rhdp`."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from crosscurrent.models.contract import Assignments, HashWords, State
from crosscurrent.models.pooled.adapter import PooledModel
from crosscurrent.models.pooled.corpus import Corpus
from crosscurrent.models.pooled.method import Fit
from crosscurrent.models.pooled.saving import nest, unnest
from crosscurrent.models.rhdp.descent import Branching, descend
from crosscurrent.models.rhdp.description import describe
from crosscurrent.models.rhdp.franchise import Knowledge
from crosscurrent.models.rhdp.knowledge import vote, word_vectors
from crosscurrent.models.rhdp.levels import sample_levels
from crosscurrent.models.rhdp.settings import RhdpSettings
from crosscurrent.models.settings import ModelSettings

logger = logging.getLogger(__name__)


def build(common: ModelSettings, own: RhdpSettings, hash_words: HashWords) -> PooledModel:
    domains = {
        name: np.unique(np.concatenate([np.empty(0, np.uint64), *hash_words(words)]))
        for name, words in own.domains.items()
    }
    return PooledModel(RhdpMethod(own, common.resolution, domains), own.min_documents, common.max_words)


@dataclass(frozen=True)
class RhdpMethod:
    settings: RhdpSettings
    resolution: float
    domains: Mapping[str, np.ndarray]  # word hashes, by name

    def fit(self, corpus: Corpus, rng: np.random.Generator) -> Fit:
        known = Knowledge(self._lists(corpus), word_vectors(corpus), self.settings.relevance)
        levels = list(sample_levels(corpus, known, self.settings, self.resolution, rng))
        parameters = {"lists": known.lists, "levels": np.array([len(levels)])}
        for depth, level in enumerate(levels):
            parameters |= nest(f"level{depth}", level.branching.pack())
        assignments = self.assign(parameters, corpus)
        return Fit(parameters, assignments, describe(corpus, levels, assignments, known.vectors, ["", *self.domains]))

    def assign(self, parameters: State, corpus: Corpus) -> Assignments:
        levels = [Branching.unpack(unnest(f"level{depth}", parameters)) for depth in range(parameters["levels"][0])]
        return descend(levels, corpus.counts, vote(corpus.counts, parameters["lists"]))

    def _lists(self, corpus: Corpus) -> np.ndarray:
        lists = [np.zeros(len(corpus.vocabulary), bool)]
        for name, words in self.domains.items():
            lists.append(np.isin(corpus.vocabulary, words))
            if not lists[-1].any():
                logger.warning("the documents have none of the words of the domain %r", name)
        return np.column_stack(lists)
