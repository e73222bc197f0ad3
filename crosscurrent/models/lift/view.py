"""The prior as one subcorpus sees it."""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift import table as tables
from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.counts import WordCounts, find
from crosscurrent.models.lift.hyperparameters import Hyperparameters
from crosscurrent.models.lift.prior import MASS, POPULARITY, RECENT, LiftPrior, widen
from crosscurrent.models.lift.rates import blend, rate_mixes
from crosscurrent.models.lift.scoring import ScoringLevel
from crosscurrent.models.simd import LANES


class ClusterLevel(NamedTuple):
    """The topics or the themes."""

    counts: WordCounts
    sizes: np.ndarray
    is_held: np.ndarray | bool
    groups: np.ndarray
    biases: np.ndarray
    smoothing: float
    pooling: float
    noise: np.ndarray  # rows of the counts that are left out


class PriorView:
    """Topics, or themes, with their counts for the words of some documents."""

    def __init__(self, subcorpus: "Subcorpus", columns: ClusterLevel, room: int, size_exponent: float) -> None:
        counts, size = columns.counts, len(columns.groups)
        room += -(size + room) % LANES

        def padded(values: np.ndarray) -> np.ndarray:
            return np.concatenate([values, np.zeros(room)], dtype=np.float32)

        own_rates, other_rates = (blend(totals, subcorpus.pooled_rates, columns.pooling) for totals in subcorpus.totals)
        self.word_rates = own_rates[subcorpus.rows]
        noise_share = own_rates[columns.noise].sum()
        own_rates[columns.noise] = other_rates[columns.noise] = 0
        rates = np.stack([own_rates[subcorpus.rows], other_rates[subcorpus.rows]], axis=1)
        sharing_weights = (subcorpus.sharing_weights / columns.smoothing).astype(np.float32)
        popularity, biases = padded(subcorpus.popularity_weights @ columns.sizes[POPULARITY]), padded(columns.biases)
        popularity[:size] += columns.is_held
        frequencies = subcorpus.frequencies * (rates[:, 0] > 0)
        starts, ends, topics, observed, boosts = tables.list_topics(
            counts, subcorpus.rows, frequencies, sharing_weights, size + room
        )
        self.table = tables.SweepTable(
            *(starts, ends, topics, observed, boosts),
            rates=np.hstack([rates, np.log(rates + 1e-12)]),
            bands=np.digitize(rates[:, 0], tables.BAND_EDGES).astype(np.uint8),
            own_mass=padded((sharing_weights * subcorpus.is_own) @ columns.sizes[MASS]),
            other_mass=padded((sharing_weights * ~subcorpus.is_own) @ columns.sizes[MASS]),
            popularity=popularity,
            biases=biases,
            log_weights=np.where(popularity > 0, biases + size_exponent * np.log(popularity + 1e-9), tables.IMPOSSIBLE),
            log_normalisers=np.zeros_like(popularity),
            smoothing=float(columns.smoothing),
            size_exponent=float(size_exponent),
        )
        groups = np.concatenate([columns.groups, np.full(room, -1)])
        self.level = ScoringLevel.of(self.table, groups, subcorpus.prior.group_count + LANES, subcorpus.longest)
        self._octaves = tables.octaves(own_rates, other_rates)
        self._learns = subcorpus.learns
        if subcorpus.learns:
            own_rates[subcorpus.rows] = 0
        self._fixed_share = noise_share + tables.observed_share(
            self.table, counts, sharing_weights, own_rates, other_rates
        )

    def normalise(self) -> None:
        """Bring the normalisers up to date. Within a sweep they are stale."""
        totals = self._fixed_share + tables.smoothing_share(self.table, self._octaves)
        if self._learns:
            totals += tables.listed_share(self.table)
        self.table.log_normalisers[:] = np.log(np.maximum(totals, 1e-3))


class Subcorpus:
    """One source in one language, about to work on some documents."""

    def __init__(
        self,
        params: Hyperparameters,
        prior: LiftPrior,
        key: tuple[str, str],
        bags: Bags,
        uncounted: np.ndarray | None = None,
    ) -> None:
        """View the prior from one subcorpus.

        `uncounted` is the weight of each word of `bags` that the prior has yet to count; None, if only reading.
        """
        prior = prior if key in prior.subcorpora else widen(prior, 0, [key])
        self.params, self.prior, self.learns = params, prior, uncounted is not None
        self.number, self.language = prior.subcorpora.index(key), key[1]
        self.is_own = np.arange(len(prior.subcorpora)) == self.number
        same_language = prior.languages == key[1]
        self.sharing_weights = np.where(self.is_own, 1, params.own.sharing * same_language).astype(np.float32)
        is_shared = (same_language | bool(prior.dimension)) & (params.own.sharing > 0)
        self.popularity_weights = np.where(self.is_own, 1, hp.OTHER_SOURCE_POPULARITY * is_shared)

        known = len(prior.counts.words)
        self.rows = find(prior.counts.words, bags.words)
        unseen = np.flatnonzero(self.rows < 0)
        self.rows[unseen] = known + np.arange(len(unseen))
        self.frequencies, self.longest = np.bincount(bags.indices, minlength=len(bags.words)), int(bags.lengths.max())
        mixes = np.array([self.is_own, self.sharing_weights * ~self.is_own]) @ rate_mixes(prior)
        own, others = self.totals = tables.word_totals(prior.counts, mixes.astype(np.float32), known + len(unseen))
        if uncounted is not None:
            own[self.rows] += uncounted
        self.mass = float((own + others).sum(dtype=float))
        self.pooled_rates = (own + others) / max(self.mass, 1e-9)

    def topics(self, room: int = 0, size_exponent: float = 1.0) -> PriorView:
        """View the topics, with `room` for births. A topic's weight in the draw follows its recent documents."""
        prior = self.prior
        biases = np.log(np.minimum((prior.size(RECENT) + 1) / (prior.size(POPULARITY) + 1), 1))
        noise = find(prior.counts.words, prior.noise_words[prior.noise_subcorpora == self.number])
        columns = ClusterLevel(
            prior.counts,
            prior.sizes,
            prior.is_held,
            prior.groups,
            biases,
            self.params.smoothing,
            0.0,
            noise[noise >= 0],
        )
        return PriorView(self, columns, room, size_exponent)

    def themes(self) -> PriorView:
        """View the themes. Noise words stay in: a theme has the documents to learn what little they say."""
        prior, count, smoothing = self.prior, self.prior.group_count, hp.theme_smoothing(self.mass)
        no_groups, no_biases, no_noise = np.full(count, -1), np.zeros(count), np.empty(0, np.int64)
        columns = ClusterLevel(
            prior.theme_counts, prior.theme_sizes, False, no_groups, no_biases, smoothing, hp.THEME_POOLING, no_noise
        )
        return PriorView(self, columns, 0, 1.0)
