"""How the topics of one language use its commonest words, as dense arrays: what themes are made from."""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.lift import meaning
from crosscurrent.models.lift.arithmetic import fast_log, kernel
from crosscurrent.models.lift.bags import LANGUAGES
from crosscurrent.models.lift.counts import Counts
from crosscurrent.models.lift.prior import MASS, POPULARITY, Prior
from crosscurrent.models.lift.rates import THEME_POOLING, own_share
from crosscurrent.models.lift.recipe import theme_smoothing
from crosscurrent.models.lift.table import word_totals

WORDS = 3_000  # the commonest of each language
RARITY = 0.4  # a word's excess is divided by its total weight to this power
ONE_USE = np.float32(0.7)  # the typical weight of a word in a document
VECTOR_SHARE = 0.25  # of the similarity of two topics
VECTOR_NATS = 8.0  # the information, for each document, in a mean vector of length 1


class Usage(NamedTuple):
    """A row for each topic, or for each group of topics."""

    observed: np.ndarray  # [rows, words]
    expected: np.ndarray
    vectors: np.ndarray  # [rows, dimension]: sums
    mass: np.ndarray
    documents: np.ndarray

    def take(self, rows: np.ndarray) -> "Usage":
        return Usage(*(field[rows] for field in self))

    def grouped(self, groups: np.ndarray) -> "Usage":
        tables = (meaning.add_up(table, groups, groups.max() + 1) for table in self[:3])
        return Usage(*tables, *(np.bincount(groups, sizes).astype(np.float32) for sizes in self[3:]))

    def information(self, smoothing: float) -> np.ndarray:
        """The nats that knowing each row would save on its documents, with each use of a word left out."""
        return self.joint_information(smoothing, np.arange(len(self.mass)), -1)

    def joint_information(self, smoothing: float, rows: np.ndarray, partner: int) -> np.ndarray:
        """The same for these rows, each joined with one partner."""
        return _information(self, np.float32(smoothing), rows, partner, VECTOR_NATS)


class Language:
    """The topics of one language, in the order of their columns."""

    def __init__(self, prior: Prior, language: int) -> None:
        self.prior = prior
        self.columns = np.flatnonzero((prior.languages() == language) & (prior.size(POPULARITY) > 0))
        self.is_spoken = np.arange(prior.sizes.shape[1]) % LANGUAGES == language
        self.documents = prior.size(POPULARITY)[self.columns].astype(np.float32)
        self.weights = np.sqrt(self.documents)  # in a theme's mean, so that no giant topic stands for all of it

    def measure(self, targets: np.ndarray | None = None) -> tuple[Usage, np.ndarray, float]:
        """The topics' usage; their directions, whose products are cosines; and the smoothing for their themes.

        With `targets`, each topic is added to that row instead of having its own.
        """
        prior, targets = self.prior, np.arange(len(self.columns)) if targets is None else targets
        totals = word_totals(prior.counts, self.is_spoken.astype(np.float32), -1, len(prior.counts.words))[1]
        rows = np.flatnonzero(totals > 1)
        if len(rows) > WORDS:
            rows = rows[totals[rows] > np.partition(totals[rows], -WORDS)[-WORDS]]
        places = np.full(prior.topic_count, -1)
        places[self.columns] = targets
        observed, by_voice = _spread_out(prior.counts, rows, places, self.is_spoken)

        masses = (prior.sizes[MASS] * self.is_spoken[:, None]).astype(np.float32)
        voice_masses = np.maximum(masses.sum(axis=1, keepdims=True), 1e-9)
        shares = own_share(voice_masses, int(np.count_nonzero(totals)), THEME_POOLING)
        rates = shares / voice_masses * by_voice + (1 - shares) * totals[rows] / voice_masses.sum()
        masses, vectors, documents = (
            meaning.add_up(by_topic, places, len(observed))
            for by_topic in (masses.T, meaning.topic_sums(prior), prior.size(POPULARITY)[:, None].astype(np.float32))
        )
        usage = Usage(observed, masses @ rates.astype(np.float32), vectors, masses.sum(axis=1) + 1e-9, documents[:, 0])

        directions = unit((observed - usage.expected) * (totals[rows] + 2) ** np.float32(-RARITY))
        if prior.dimension:
            directions = np.hstack([(1 - VECTOR_SHARE) ** 0.5 * directions, VECTOR_SHARE**0.5 * unit(vectors)])
        return usage, directions, theme_smoothing(float(voice_masses.sum()))


def languages(prior: Prior) -> list[Language]:
    """Those that have topics."""
    return [language for number in range(LANGUAGES) if len((language := Language(prior, number)).columns)]


def membership(groups: np.ndarray) -> np.ndarray:
    """[groups, members]. A member of group -1 is in none."""
    return (groups == np.arange(groups.max() + 1)[:, None]).astype(np.float32)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.vecdot(vectors, vectors) + np.float32(1e-18))[:, None]


@kernel
def _information(usage: Usage, smoothing: np.float32, rows: np.ndarray, partner: int, vector_nats: float) -> np.ndarray:
    found, share = np.empty(len(rows)), np.float32(partner >= 0)
    for place, row in enumerate(rows):
        nats = surplus = squares = np.float32(0)
        for word in range(usage.observed.shape[1]):
            observed = usage.observed[row, word] + share * usage.observed[partner, word]
            expected = usage.expected[row, word] + share * usage.expected[partner, word]
            scale = np.float32(1) / (expected + smoothing)
            nats += observed * fast_log((max(observed - ONE_USE, np.float32(0)) + smoothing) * scale)
            surplus += expected * (observed - expected) * scale
        mass = usage.mass[row] + share * usage.mass[partner]
        found[place] = nats - mass * np.log1p(max(surplus / mass, -0.99))
        if usage.vectors.shape[1]:
            for axis in range(usage.vectors.shape[1]):
                squares += (usage.vectors[row, axis] + share * usage.vectors[partner, axis]) ** 2
            documents = usage.documents[row] + share * usage.documents[partner]
            found[place] += vector_nats * (squares - documents) / (documents + meaning.SHRINKAGE)
    return found


@kernel
def _spread_out(
    counts: Counts, rows: np.ndarray, places: np.ndarray, is_spoken: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    by_topic = np.zeros((places.max() + 1, len(rows)), np.float32)
    by_voice = np.zeros((len(is_spoken), len(rows)), np.float32)
    for word, row in enumerate(rows):
        for entry in range(counts.starts[row], counts.starts[row + 1]):
            if is_spoken[counts.voices[entry]]:
                by_voice[counts.voices[entry], word] += counts.weights[entry]
                if places[counts.topics[entry]] >= 0:
                    by_topic[places[counts.topics[entry]], word] += counts.weights[entry]
    return by_topic, by_voice
