"""The second view of a document: its embedding, measured from its source's mean so that style cancels."""

import numpy as np

from crosscurrent.models.contract import Batch
from crosscurrent.models.jit import kernel
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.prior import POPULARITY, LiftPrior


def vectors_of(batch: Batch) -> np.ndarray:
    """Return the batch's vectors, which have dimension 0 if it has none."""
    return (
        np.empty((len(batch.tokens), 0), np.float32) if batch.vectors is None else np.asarray(batch.vectors, np.float32)
    )


def centres(prior: LiftPrior, subcorpus_sums: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """Return what each subcorpus's vectors are measured from. A specialist's own mean would hide its subject."""
    found, own_shares = np.zeros_like(subcorpus_sums), (1 - hp.THEME_POOLING) * (1 - prior.borrowing[:, None])
    for language in np.unique(prior.languages):
        rows = prior.languages == language
        sums, counts = subcorpus_sums[rows], documents[rows, None]
        pooled = sums.sum(axis=0) / (counts.sum() + 1)
        found[rows] = pooled + own_shares[rows] * (sums - counts * pooled) / (counts + hp.CENTRE_DOCUMENTS)
    return found


def spread(subcorpus_centres: np.ndarray, documents: np.ndarray) -> float:
    """Return the typical distance of a unit vector from its centre. It differs from one embedding model to another."""
    return max(1 - float(np.square(subcorpus_centres).sum(axis=1) @ documents / max(documents.sum(), 1)), 0.01) ** 0.5


def topic_sums(prior: LiftPrior) -> np.ndarray:
    """Return the sum of each topic's centred vectors."""
    if not prior.dimension:
        return prior.vectors
    documents = prior.sizes[POPULARITY].sum(axis=1)
    subcorpus_centres = centres(prior, prior.subcorpus_vectors, documents)
    sums = prior.vectors - prior.sizes[POPULARITY].T @ subcorpus_centres
    return (sums / spread(subcorpus_centres, documents)).astype(np.float32)


def directions(sums: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """Return directions: of length 1 for many documents that agree, and shorter where they could be chance."""
    return sums / np.sqrt(np.square(sums).sum(axis=1) + documents + 1e-9)[:, None].astype(np.float32)


def add_up(vectors: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray:
    """Return the sum of the vectors sent to each of `count` targets. Those sent to -1 are left out."""
    sums = np.zeros((count, vectors.shape[1]), np.float32)
    if sums.size:
        rows, weights = np.arange(len(targets)), np.ones(len(targets), np.float32)
        _add_up(np.require(vectors, np.float32, ["C", "W"]), rows, weights, targets.astype(np.int64), sums)
    return sums


@kernel
def _add_up(vectors: np.ndarray, rows: np.ndarray, weights: np.ndarray, targets: np.ndarray, sums: np.ndarray) -> None:
    for place, target in enumerate(targets):
        if target >= 0:
            vector, weight, total = vectors[rows[place]], weights[place], sums[target]
            for axis in range(len(total)):
                total[axis] += weight * vector[axis]


class EmbeddingLikelihood:
    """Some documents' vectors, and the means of the topics and themes as those documents move."""

    def __init__(
        self, prior: LiftPrior, subcorpus: int, vectors: np.ndarray, strengths: np.ndarray, topics: np.ndarray
    ):
        """Start from the prior's sums. Documents whose topic is -1 are not in the prior yet."""
        documents = prior.sizes[POPULARITY].sum(axis=1)
        subcorpus_sums = np.zeros((len(documents), vectors.shape[1]), np.float32)
        subcorpus_sums[:, : prior.dimension] = prior.subcorpus_vectors
        subcorpus_sums[subcorpus] += (strengths * (topics < 0)) @ vectors
        documents[subcorpus] += strengths[topics < 0].sum()
        subcorpus_centres = centres(prior, subcorpus_sums, documents)
        self.vectors = np.subtract(vectors, subcorpus_centres[subcorpus], dtype=np.float32)
        self.vectors *= (np.vecdot(vectors, vectors) > 0)[:, None] / np.float32(spread(subcorpus_centres, documents))
        self.squares = np.vecdot(self.vectors, self.vectors)
        self.strengths, self.topics = strengths, topics.copy()
        self.documents = prior.size(POPULARITY)
        self.sums = (
            topic_sums(prior) if prior.dimension else np.zeros((prior.topic_count, vectors.shape[1]), np.float32)
        )

    def follow(self, topics: np.ndarray, columns: int) -> None:
        """Move the documents to these topics."""
        room = columns - len(self.sums)
        moved = np.flatnonzero(topics != self.topics)
        if room:
            self.sums, self.documents = np.pad(self.sums, ((0, room), (0, 0))), np.pad(self.documents, (0, room))
        for targets, strengths in (
            (self.topics[moved], -self.strengths[moved]),
            (topics[moved], self.strengths[moved]),
        ):
            _add_up(self.vectors, moved, strengths, targets, self.sums)
            np.add.at(self.documents, targets[targets >= 0], strengths[targets >= 0])
        self.topics = topics.copy()

    def topic_odds(self, documents: np.ndarray) -> np.ndarray:
        return self._odds(documents, self.sums, self.documents, self.topics[documents], hp.CONCENTRATION)

    def theme_odds(self, documents: np.ndarray, groups: np.ndarray, columns: int) -> np.ndarray:
        sums, sizes = add_up(self.sums, groups, columns), add_up(self.documents[:, None], groups, columns)[:, 0]
        homes = np.where(self.topics[documents] >= 0, groups[self.topics[documents]], -1)
        return self._odds(documents, sums, sizes, homes, hp.THEME_CONCENTRATION)

    def _odds(
        self, documents: np.ndarray, sums: np.ndarray, sizes: np.ndarray, homes: np.ndarray, concentration: float
    ) -> np.ndarray:
        """Return log odds, [documents, columns]. Each document is left out of its home's mean."""
        squares, sizes = np.vecdot(sums, sums), (np.maximum(sizes, 0) + hp.MEAN_SHRINKAGE).astype(np.float32)
        odds = self.vectors[documents] @ (sums * (concentration / sizes)[:, None]).T
        rows = np.flatnonzero(homes >= 0)
        homes, strengths = homes[rows], self.strengths[documents[rows]]
        dots, own = odds[rows, homes] * sizes[homes] / concentration, strengths * self.squares[documents[rows]]
        odds -= concentration * squares / (2 * sizes**2)
        rest = sizes[homes] - strengths
        nearness = (dots - own) / rest - (squares[homes] - strengths * (2 * dots - own)) / (2 * rest**2)
        odds[rows, homes] = concentration * nearness
        return odds
