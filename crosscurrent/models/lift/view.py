"""The prior as one voice sees it."""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.lift import table as tables
from crosscurrent.models.lift.bags import LANGUAGES, Bags
from crosscurrent.models.lift.counts import find
from crosscurrent.models.lift.lanes import LANES
from crosscurrent.models.lift.prior import MASS, POPULARITY, RECENT, Prior
from crosscurrent.models.lift.rates import THEME_POOLING, blend
from crosscurrent.models.lift.recipe import Recipe, theme_smoothing
from crosscurrent.models.lift.scoring import Level

FOREIGN_POPULARITY = 0.1  # what a topic's document in another source adds to its weight in the draw


class Columns(NamedTuple):
    """The topics or the themes."""

    sizes: np.ndarray
    of_topic: np.ndarray | None  # each topic's column, where that is not its own
    groups: np.ndarray
    biases: np.ndarray
    smoothing: float
    pooling: float
    noise: np.ndarray  # rows of the counts that are left out


class View:
    """Topics, or themes, with their counts for the words of some documents."""

    def __init__(self, voice: "Voice", columns: Columns, room: int, crowding: float) -> None:
        counts, size = voice.prior.counts, len(columns.groups)
        counts = counts if columns.of_topic is None else counts.moved(columns.of_topic).frozen()
        room += -(size + room) % LANES

        def padded(values: np.ndarray) -> np.ndarray:
            return np.concatenate([values, np.zeros(room)]).astype(np.float32)

        own_rates, other_rates = (blend(totals, voice.pooled_rates, columns.pooling) for totals in voice.totals)
        self.word_rates = own_rates[voice.rows]
        noise_share = own_rates[columns.noise].sum()
        own_rates[columns.noise] = other_rates[columns.noise] = 0
        rates = np.stack([own_rates[voice.rows], other_rates[voice.rows]], axis=1)
        worth = (voice.worth / columns.smoothing).astype(np.float32)
        popularity, biases = padded(voice.following @ columns.sizes[POPULARITY]), padded(columns.biases)
        if columns.of_topic is None:
            popularity[:size] += voice.prior.seeds >= 0
        readers = voice.readers * (rates[:, 0] > 0)
        starts, ends, topics, observed, boosts = tables.list_topics(counts, voice.rows, readers, worth, size + room)
        self.table = tables.Table(
            *(starts, ends, topics, observed, boosts),
            rates=np.hstack([rates, np.log(rates + 1e-12)]),
            bands=np.digitize(rates[:, 0], tables.BAND_EDGES).astype(np.uint8),
            own_mass=padded((worth * voice.is_own) @ columns.sizes[MASS]),
            other_mass=padded((worth * ~voice.is_own) @ columns.sizes[MASS]),
            popularity=popularity,
            biases=biases,
            log_weights=np.where(popularity > 0, biases + crowding * np.log(popularity + 1e-9), tables.IMPOSSIBLE),
            log_normalisers=np.zeros_like(popularity),
            smoothing=float(columns.smoothing),
            crowding=float(crowding),
        )
        groups = np.concatenate([columns.groups, np.full(room, -1)])
        self.level = Level.of(self.table, groups, voice.prior.group_count + LANES, voice.longest)
        self._octaves = tables.octaves(own_rates, other_rates)
        self._learns = voice.learns
        if voice.learns:
            own_rates[voice.rows] = 0
        self._fixed_share = noise_share + tables.observed_share(self.table, counts, worth, own_rates, other_rates)

    def normalise(self) -> None:
        """Bring the normalisers up to date. Within a sweep they are stale."""
        totals = self._fixed_share + tables.smoothing_share(self.table, self._octaves)
        if self._learns:
            totals += tables.listed_share(self.table)
        self.table.log_normalisers[:] = np.log(np.maximum(totals, 1e-3))


class Voice:
    """One source in one language, about to work on some documents."""

    def __init__(
        self, recipe: Recipe, prior: Prior, number: int, bags: Bags, uncounted: np.ndarray | None = None
    ) -> None:
        """`uncounted` is the weight of each word of `bags` that the prior has yet to count; None, if only reading."""
        self.recipe, self.prior, self.number, self.learns = recipe, prior, number, uncounted is not None
        voices = np.arange(prior.sizes.shape[1])
        self.is_own = voices == number
        same_language = voices % LANGUAGES == number % LANGUAGES
        self.worth = np.where(self.is_own, 1, recipe.own.sharing * same_language).astype(np.float32)
        is_heard = (same_language | bool(prior.dimension)) & (recipe.own.sharing > 0)
        self.following = np.where(self.is_own, 1, FOREIGN_POPULARITY * is_heard)

        known = len(prior.counts.words)
        self.rows = find(prior.counts.words, bags.words)
        unseen = np.flatnonzero(self.rows < 0)
        self.rows[unseen] = known + np.arange(len(unseen))
        self.readers, self.longest = np.bincount(bags.indices, minlength=len(bags.words)), int(bags.lengths.max())
        own, others = self.totals = tables.word_totals(prior.counts, self.worth, number, known + len(unseen))
        if uncounted is not None:
            own[self.rows] += uncounted
        self.mass = float((own + others).sum(dtype=float))
        self.pooled_rates = (own + others) / max(self.mass, 1e-9)

    def topics(self, room: int = 0, crowding: float = 1.0) -> View:
        """`room` is for births. A topic's weight in the draw follows its recent documents, not its whole past."""
        prior = self.prior
        biases = np.log(np.minimum((prior.size(RECENT) + 1) / (prior.size(POPULARITY) + 1), 1))
        noise = find(prior.counts.words, prior.noise_words[prior.noise_voices == self.number])
        columns = Columns(prior.sizes, None, prior.groups, biases, self.recipe.smoothing, 0.0, noise[noise >= 0])
        return View(self, columns, room, crowding)

    def themes(self) -> View:
        """Noise words stay in: a theme has the documents to learn what little they say."""
        prior, count, smoothing = self.prior, self.prior.group_count, theme_smoothing(self.mass)
        sizes = prior.sizes @ (prior.groups[:, None] == np.arange(count))
        no_groups, no_biases, no_noise = np.full(count, -1), np.zeros(count), np.empty(0, np.int64)
        columns = Columns(sizes, prior.groups % count, no_groups, no_biases, smoothing, THEME_POOLING, no_noise)
        return View(self, columns, 0, 1.0)
