"""How the topics of one language use its commonest words, as dense arrays: what themes are made from."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from crosscurrent.models.jit import bare_kernel, kernel
from crosscurrent.models.lift import embeddings
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.counts import WordCounts
from crosscurrent.models.lift.prior import MASS, POPULARITY, LiftPrior
from crosscurrent.models.lift.rates import own_share, rate_mixes
from crosscurrent.models.lift.table import word_totals
from crosscurrent.models.simd import fast_log


class WordUsage(NamedTuple):
    """The use of words, with a row for each topic or for each group of topics."""

    observed: np.ndarray  # [rows, words]
    expected: np.ndarray
    vectors: np.ndarray  # [rows, dimension]: sums
    mass: np.ndarray
    documents: np.ndarray

    def take(self, rows: np.ndarray) -> "WordUsage":
        return WordUsage(*(field[rows] for field in self))

    def grouped(self, groups: np.ndarray) -> "WordUsage":
        tables = (embeddings.add_up(table, groups, groups.max() + 1) for table in self[:3])
        return WordUsage(*tables, *(np.bincount(groups, sizes).astype(np.float32) for sizes in self[3:]))

    def information(self, smoothing: float) -> np.ndarray:
        """Return the nats that knowing each row would save on its documents, with each use of a word left out."""
        return self.joint_information(smoothing, np.arange(len(self.mass)), np.full(len(self.mass), -1))

    def joint_information(self, smoothing: float, rows: np.ndarray, partners: np.ndarray) -> np.ndarray:
        """Return the `information` of these rows, each joined with its partner."""
        return _information(self, np.float32(smoothing), rows, partners, hp.VECTOR_NATS)


class LanguageTopics:
    """The topics of one language, in the order of their columns."""

    def __init__(self, prior: LiftPrior, language: str) -> None:
        self.prior = prior
        self.columns = np.flatnonzero((prior.topic_languages() == language) & (prior.size(POPULARITY) > 0))
        self.in_language = prior.languages == language
        self.documents = prior.size(POPULARITY)[self.columns].astype(np.float32)
        self.weights = np.sqrt(self.documents)  # in a theme's mean, so that no giant topic stands for all of it

    @cached_property
    def word_totals(self) -> np.ndarray:
        counts = self.prior.counts
        return word_totals(counts, np.array([self.in_language] * 2, np.float32), len(counts.words))[0]

    @cached_property
    def common_rows(self) -> np.ndarray:
        """The rows of the counts that hold the language's commonest words."""
        totals = self.word_totals
        rows = np.flatnonzero(totals > 1)
        if len(rows) > hp.THEME_WORDS:
            return rows[totals[rows] > np.partition(totals[rows], -hp.THEME_WORDS)[-hp.THEME_WORDS]]
        return rows

    def measure(self, targets: np.ndarray | None = None) -> tuple[WordUsage, np.ndarray, float]:
        """Return the topics' usage; their directions, whose products are cosines; and the smoothing for their themes.

        With `targets`, each topic is added to that row instead of having its own.
        """
        prior, targets = self.prior, np.arange(len(self.columns)) if targets is None else targets
        totals, rows = self.word_totals, self.common_rows
        places = np.full(prior.topic_count, -1)
        places[self.columns] = targets
        observed = np.zeros((places.max() + 1, len(rows)), np.float32)
        by_subcorpus = np.zeros((len(self.in_language), len(rows)), np.float32)
        _spread_out(prior.counts, rows, places, self.in_language, observed, by_subcorpus)
        by_subcorpus = rate_mixes(prior).astype(np.float32) @ by_subcorpus

        masses = (prior.sizes[MASS] * self.in_language[:, None]).astype(np.float32)
        subcorpus_masses = np.maximum(masses.sum(axis=1, keepdims=True), 1e-9)
        shares = own_share(subcorpus_masses, int(np.count_nonzero(totals)), hp.THEME_POOLING)
        rates = (
            shares / subcorpus_masses * by_subcorpus + (1 - shares) * by_subcorpus.sum(axis=0) / subcorpus_masses.sum()
        )
        masses, vectors, documents = (
            embeddings.add_up(by_topic, places, len(observed))
            for by_topic in (masses.T, embeddings.topic_sums(prior), prior.size(POPULARITY)[:, None].astype(np.float32))
        )
        usage = WordUsage(
            observed, masses @ rates.astype(np.float32), vectors, masses.sum(axis=1) + 1e-9, documents[:, 0]
        )

        directions = unit((observed - usage.expected) * (totals[rows] + 2) ** np.float32(-hp.THEME_RARITY))
        if prior.dimension:
            directions = np.hstack(
                [(1 - hp.THEME_VECTOR_SHARE) ** 0.5 * directions, hp.THEME_VECTOR_SHARE**0.5 * unit(vectors)]
            )
        return usage, directions, hp.theme_smoothing(float(subcorpus_masses.sum()))


def languages(prior: LiftPrior) -> list[LanguageTopics]:
    """Return the languages that have topics."""
    codes = np.unique(prior.topic_languages()[prior.size(POPULARITY) > 0])
    return [LanguageTopics(prior, code) for code in codes]


def membership(groups: np.ndarray) -> np.ndarray:
    """Return the indicator matrix [groups, members]. A member of group -1 is in none."""
    return (groups == np.arange(groups.max() + 1)[:, None]).astype(np.float32)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.vecdot(vectors, vectors) + np.float32(1e-18))[:, None]


@kernel
def _information(
    usage: WordUsage, smoothing: np.float32, rows: np.ndarray, partners: np.ndarray, vector_nats: float
) -> np.ndarray:
    found = np.empty(len(rows))
    for place, row in enumerate(rows):
        partner, share = partners[place], np.float32(partners[place] >= 0)
        nats = surplus = squares = np.float32(0)
        for word in range(usage.observed.shape[1]):
            observed = usage.observed[row, word] + share * usage.observed[partner, word]
            expected = usage.expected[row, word] + share * usage.expected[partner, word]
            scale = np.float32(1) / (expected + smoothing)
            nats += observed * fast_log((max(observed - hp.TYPICAL_USE, np.float32(0)) + smoothing) * scale)
            surplus += expected * (observed - expected) * scale
        mass = usage.mass[row] + share * usage.mass[partner]
        found[place] = nats - mass * np.log1p(max(surplus / mass, -0.99))
        if usage.vectors.shape[1]:
            for axis in range(usage.vectors.shape[1]):
                squares += (usage.vectors[row, axis] + share * usage.vectors[partner, axis]) ** 2
            documents = usage.documents[row] + share * usage.documents[partner]
            found[place] += vector_nats * (squares - documents) / (documents + hp.MEAN_SHRINKAGE)
    return found


@bare_kernel
def _spread_out(
    counts: WordCounts,
    rows: np.ndarray,
    places: np.ndarray,
    in_language: np.ndarray,
    by_topic: np.ndarray,
    by_subcorpus: np.ndarray,
) -> None:
    for word, row in enumerate(rows):
        for entry in range(counts.starts[row], counts.starts[row + 1]):
            if in_language[counts.subcorpora[entry]]:
                by_subcorpus[counts.subcorpora[entry], word] += counts.weights[entry]
                if places[counts.topics[entry]] >= 0:
                    by_topic[places[counts.topics[entry]], word] += counts.weights[entry]
