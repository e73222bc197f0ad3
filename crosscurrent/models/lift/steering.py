"""What people's seed words and examples add to documents' log odds."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.hyperparameters import Hyperparameters
from crosscurrent.models.lift.prior import POPULARITY, LiftPrior
from crosscurrent.models.lift.scoring import UNASSIGNED

DECISIVE = 1_000.0  # log odds that no words can outweigh


class SteeringOdds(NamedTuple):
    columns: np.ndarray  # of the topics that are steered
    odds: np.ndarray  # float32 [documents, those topics]

    def favourites(self) -> np.ndarray:
        """Return the column that each document is drawn to most, if any."""
        return np.append(UNASSIGNED, self.columns)[np.pad(self.odds, ((0, 0), (1, 0))).argmax(axis=1)]

    def of(self, topics: np.ndarray) -> np.ndarray:
        """Return each document's odds for one column."""
        return (self.odds * (topics[:, None] == self.columns)).sum(axis=1)


def steering_odds(params: Hyperparameters, prior: LiftPrior, bags: Bags, languages: np.ndarray | str) -> SteeringOdds:
    """Return the odds that seeds and examples add.

    A seed topic, or one that a person made, also repels what is unlike it, or it would drift to any subject.
    """
    steering = prior.steering
    if not steering.digest and (prior.seeds < 0).all():
        return SteeringOdds(np.empty(0, np.int64), np.empty((bags.size, 0), np.float32))
    odds: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(bags.size))
    lengths = np.maximum(bags.sums(bags.weights), hp.FULL_LENGTH)  # the words' own odds grow with this
    fingerprints, homes = bags.fingerprints(), prior.topic_languages()

    def repels(column: int) -> np.ndarray | bool:
        """Tell which documents a topic may repel. Between languages the words say nothing, and vectors decide."""
        return not prior.dimension or not prior.size(POPULARITY)[column] or homes[column] == languages

    for column in np.flatnonzero(prior.seeds >= 0).tolist():
        hits = _phrase_counts(bags, params.seed_phrases[prior.seeds[column]])
        odds[column] += np.where(hits > 0, hp.SEED_WORD_ODDS * hits, -hp.SEED_REPULSION * lengths * repels(column))
    for lesson in steering.lessons:
        column = int(np.searchsorted(prior.labels, lesson.topic))
        pull = hp.LESSON_ODDS * lengths * (lesson.likeness(bags) - hp.MIN_LIKENESS)
        if lesson.belong and lesson.topic in steering.made:
            pull = np.where(repels(column), pull, np.maximum(pull, 0))
        else:
            pull = np.maximum(pull, 0)
        pull[np.isin(fingerprints, lesson.fingerprints)] = DECISIVE
        odds[column] += pull if lesson.belong else -hp.COUNTER_EXAMPLE_WEIGHT * pull
    for column in np.flatnonzero(np.isin(prior.labels, steering.withdrawn)).tolist():
        odds[column] -= DECISIVE
    table = np.array(list(odds.values()), np.float32).reshape(-1, bags.size)
    return SteeringOdds(np.array(list(odds), np.int64), table.T)


def _phrase_counts(bags: Bags, phrases: list[np.ndarray]) -> np.ndarray:
    def counts(words: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        return bags.sums(np.isin(bags.words, words).astype(np.float32)[bags.indices])

    single_words = counts([phrase for phrase in phrases if len(phrase) == 1])
    return single_words + sum(counts(phrase) == len(phrase) for phrase in phrases if len(phrase) > 1)


def contradicted(steered: SteeringOdds, topics: np.ndarray, were_drawn: np.ndarray) -> np.ndarray:
    """Mark the documents that the guidance wants elsewhere, or drew to their topic and no longer does."""
    favourites, staying = steered.favourites(), steered.of(topics)
    return ((favourites != UNASSIGNED) & (favourites != topics)) | (staying < 0) | (were_drawn & (staying == 0))
