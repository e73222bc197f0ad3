"""One source's Dirichlet posteriors (equations 15 to 17), and how documents score under them."""

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from crosscurrent.models.contract import NO_TOPIC, Assignments, HeldOut
from crosscurrent.models.mcdmafp.kernels import draw_in_turn
from crosscurrent.models.mcdmafp.prior import McdmafpPrior
from crosscurrent.models.mcdmafp.settings import McdmafpSettings
from crosscurrent.tokens import Tokens

_TINY = np.finfo(np.float64).tiny  # a gamma draw with a small shape can underflow to 0


def count_words(tokens: Tokens) -> sparse.csr_array:
    """Count each document's words: [documents, tokens.words]."""
    shape = len(tokens), len(tokens.words)
    bags = sparse.csr_array((np.ones(len(tokens.indices)), tokens.indices, tokens.offsets), shape, copy=True)
    bags.sum_duplicates()
    return bags


class Posterior:
    """The posterior for some words alone. Documents are given as counts of those words."""

    def __init__(self, settings: McdmafpSettings, prior: McdmafpPrior, source: str | None, words: np.ndarray) -> None:
        self.settings, self.prior, self.source = settings, prior, source
        self.known, self.rows = prior.rows_of(words)
        is_noise = prior.noise_of(source)[self.rows]
        self.noise, self.features = np.flatnonzero(self.known)[is_noise], np.flatnonzero(self.known)[~is_noise]
        self.noise_rows, feature_rows = self.rows[is_noise], self.rows[~is_noise]
        counts = prior.feature_counts_of(source)
        self.topic_sizes = counts.sum(axis=0)
        self.word_shapes = prior.word_prior.rows(feature_rows) + counts[feature_rows].toarray()  # T₁
        self.word_totals = prior.word_prior.totals + self.topic_sizes
        self.topic_shapes = settings.concentration / prior.slots + prior.documents_of(source)  # T₃

    def drawn_scores(self, bags: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
        """Draw η and P, and return each document's log probability with each topic (the paper's steps 2 and 4).

        The words that were not asked for share one gamma variate, which is exact. Step 3 draws the noise
        distribution, which is the same for every topic, so it is left out.
        """
        words = np.maximum(rng.standard_gamma(self.word_shapes), _TINY)
        others = rng.standard_gamma(np.maximum(self.word_totals - self.word_shapes.sum(axis=0), 0))
        weights = np.maximum(rng.standard_gamma(self.topic_shapes), _TINY)
        return self._scores(bags, words, words.sum(axis=0) + others, weights)

    def mean_scores(self, bags: sparse.csr_array) -> np.ndarray:
        """Return each document's log probability with each topic, under the means of η and P."""
        return self._scores(bags, self.word_shapes, self.word_totals, self.topic_shapes)

    def draw_arrivals(self, bags: sparse.csr_array, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw slots for documents not yet counted, with their probabilities. New words count as features."""
        new, base = np.flatnonzero(~self.known), self.prior.word_prior.base
        features = bags[:, np.concatenate([self.features, new])]
        repeats = features.data.astype(np.int64)
        offsets = np.concatenate([[0], np.cumsum(repeats)])[features.indptr]
        words = np.repeat(features.indices.astype(np.int64), repeats)
        shapes, totals = np.vstack([self.word_shapes, np.tile(base, (len(new), 1))]), self.word_totals + len(new) * base
        return draw_in_turn(offsets, words, shapes, totals, self.topic_shapes.copy(), rng.random(len(offsets) - 1))

    def _scores(self, bags: sparse.csr_array, words: np.ndarray, totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        features = bags[:, self.features]
        return (
            features @ np.log(words) - np.outer(features.sum(axis=1), np.log(totals)) + np.log(weights / weights.sum())
        )

    def held_out(self, bags: sparse.csr_array) -> HeldOut:
        """Score the known words.

        Equation 2 takes a document's share of noise as given; here the source's predicts it.
        """
        noise_counts, noise_prior = self.prior.noise_counts_of(self.source), self.settings.noise_prior
        noise_share = (noise_counts.sum() + 1) / (noise_counts.sum() + self.topic_sizes.sum() + 2)
        noise_rates = (noise_counts[self.noise_rows] + noise_prior) / (noise_counts + noise_prior).sum()
        uses = bags.sum(axis=0)
        of_noise = uses[self.noise] @ np.log(noise_share * noise_rates)
        of_features = logsumexp(self.mean_scores(bags), axis=1).sum() + uses[self.features].sum() * np.log1p(
            -noise_share
        )
        return HeldOut(float(of_noise + of_features), float(uses[self.known].sum()))

    def likeliest(self, bags: sparse.csr_array) -> Assignments:
        """Assign each document the likeliest live topic. One with no known word gets none."""
        live, worded = self.prior.ids != NO_TOPIC, bags @ self.known > 0
        probabilities = softmax(self.mean_scores(bags)[:, live], axis=1)
        topics = np.where(worded, self.prior.ids[live][probabilities.argmax(axis=1)], NO_TOPIC)
        return Assignments(topics, (probabilities.max(axis=1) * worded).astype(np.float32))
