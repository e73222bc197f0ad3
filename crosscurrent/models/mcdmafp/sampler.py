"""One shard's window of documents, and their topics."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from crosscurrent.models.contract import NO_TOPIC, Assignments, Batch, HeldOut, State, Step
from crosscurrent.models.mcdmafp.kernels import draw_topics
from crosscurrent.models.mcdmafp.messages import CountChanges, McdmafpReport, Occurrences
from crosscurrent.models.mcdmafp.posterior import Posterior, count_words
from crosscurrent.models.mcdmafp.prior import FADED, McdmafpPrior
from crosscurrent.models.mcdmafp.settings import McdmafpSettings
from crosscurrent.tokens import Tokens

_NO_SLOT = -1
# `age` is the prior's when the document was counted, and NaN until then.
_DOCUMENT = np.dtype([("slot", np.int64), ("topic", np.int64), ("confidence", np.float32), ("age", np.float64)])
_ARRIVAL = (_NO_SLOT, NO_TOPIC, 0, np.nan)
_TOKEN_ARRAYS = ("offsets", "indices", "words")


class McdmafpSampler:
    def __init__(self, settings: McdmafpSettings, source: str, state: State | None = None) -> None:
        self.settings, self.source = settings, source
        self.batch_time = np.nan
        if state is None:
            self._hold(Tokens.from_words([]), np.empty(0, _DOCUMENT))
        else:
            tokens = Tokens(state["offsets"], state["indices"], state["words"], [""] * len(state["words"]))
            self._hold(tokens, np.rec.fromarrays([state[name] for name in _DOCUMENT.names or ()], _DOCUMENT))

    def _hold(self, tokens: Tokens, documents: np.ndarray) -> None:
        self.tokens, self.bags, self.documents = tokens, count_words(tokens), np.array(documents)

    def admit(self, batch: Batch, prior: McdmafpPrior) -> HeldOut:
        unspelled = replace(batch.tokens, spellings=[""] * len(batch.tokens.words))
        arrivals = np.array([_ARRIVAL] * len(unspelled), _DOCUMENT)
        self._hold(Tokens.concatenate([self.tokens, unspelled]), np.concatenate([self.documents, arrivals]))
        times = np.empty(0) if batch.times is None else batch.times[np.isfinite(batch.times)]
        # The median, so that one mistyped year does not fade everything away.
        self.batch_time = float(np.median(times)) if len(times) else np.nan
        if not len(prior.words):
            return HeldOut()
        return Posterior(self.settings, prior, self.source, unspelled.words).held_out(count_words(unspelled))

    def sample(self, prior: McdmafpPrior, step: Step, rng: np.random.Generator) -> McdmafpReport:
        return self._sweep(prior, rng) if step.index else self._place_arrivals(prior, rng)

    def _place_arrivals(self, prior: McdmafpPrior, rng: np.random.Generator) -> McdmafpReport:
        """Place new documents: at random in an empty model, as the paper starts, and otherwise by the prior."""
        arrivals = np.flatnonzero(np.isnan(self.documents["age"]) & (self.tokens.lengths > 0))
        if len(prior.words):
            posterior = Posterior(self.settings, prior, self.source, self.tokens.words)
            slots, self.documents["confidence"][arrivals] = posterior.draw_arrivals(self.bags[arrivals], rng)
        else:
            slots = rng.integers(prior.slots, size=len(arrivals))
        every_word = np.ones(len(self.tokens.words), bool)
        return McdmafpReport(self._move(prior, arrivals, slots, every_word), time=self.batch_time)

    def _sweep(self, prior: McdmafpPrior, rng: np.random.Generator) -> McdmafpReport:
        posterior = Posterior(self.settings, prior, None if prior.pooled else self.source, self.tokens.words)
        movable = self._movable(prior)
        bags = self.bags[movable]
        scores = posterior.drawn_scores(bags, rng)
        slots, self.documents["confidence"][movable] = draw_topics(scores, rng.random(len(movable)))
        # A word that has been evicted stays out: its spelling is gone.
        tally = self._move(prior, movable, slots, posterior.known)
        return McdmafpReport(tally, _occurrences(bags, posterior, np.unique(prior.proposals)))

    def _move(self, prior: McdmafpPrior, chosen: np.ndarray, new: np.ndarray, counted: np.ndarray) -> CountChanges:
        """Put these documents in their new slots, and tally the `counted` words of those that moved."""
        old, weights = self.documents["slot"][chosen], self._weights(prior)[chosen]
        self.documents["slot"][chosen] = new
        moved, slots = old != new, np.arange(prior.slots)
        moves = weights[moved, None] * ((new[moved, None] == slots).astype(np.float64) - (old[moved, None] == slots))
        counts = self.bags[chosen[moved]].T.tocsr() @ sparse.csr_array(moves)
        changed = np.flatnonzero(counted & (np.diff(counts.indptr) > 0))
        return CountChanges(self.source, self.tokens.words[changed], counts[changed], moves.sum(axis=0))

    def _weights(self, prior: McdmafpPrior) -> np.ndarray:
        return 0.5 ** np.nan_to_num(prior.age - self.documents["age"])

    def _movable(self, prior: McdmafpPrior) -> np.ndarray:
        return np.flatnonzero((self.documents["slot"] != _NO_SLOT) & (self._weights(prior) >= FADED))

    def follow(self, prior: McdmafpPrior) -> None:
        ages = self.documents["age"]
        ages[np.isnan(ages)] = prior.age
        movable = self._movable(prior)
        self.documents["topic"][movable] = prior.ids[self.documents["slot"][movable]]

    def assignments(self) -> Assignments:
        return Assignments(self.documents["topic"].copy(), self.documents["confidence"].copy())

    def release(self, count: int) -> None:
        self._hold(self.tokens.take(np.arange(count, len(self.tokens))), self.documents[count:])

    def state(self) -> State:
        columns = {name: self.documents[name].copy() for name in _DOCUMENT.names or ()}
        return columns | {name: getattr(self.tokens, name) for name in _TOKEN_ARRAYS}


def _occurrences(bags: sparse.csr_array, posterior: Posterior, candidates: np.ndarray) -> Occurrences:
    """Return where the candidates occur. They are rows of the prior, ascending."""
    present = np.isin(posterior.rows, candidates)
    places = np.flatnonzero(posterior.known)[present], np.searchsorted(candidates, posterior.rows[present])
    repeats = bags @ sparse.csr_array((np.ones(present.sum()), places), (bags.shape[1], len(candidates)))
    holders = np.flatnonzero(np.diff(repeats.indptr))
    sides = np.zeros((bags.shape[1], 2))
    sides[posterior.features, 0] = sides[posterior.noise, 1] = 1
    feature_lengths, noise_lengths = (bags[holders] @ sides).T
    return Occurrences(repeats[holders], feature_lengths, noise_lengths)
