"""Adds up the samplers' reports, searches for feature words, updates λ and hands out ids."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from crosscurrent.models.contract import NO_TOPIC, Event, Findings, Guidance, State, Step, Synchronised
from crosscurrent.models.mcdmafp.features import flips_by_source, propose
from crosscurrent.models.mcdmafp.findings import describe, key_words
from crosscurrent.models.mcdmafp.messages import Changes, McdmafpReport
from crosscurrent.models.mcdmafp.prior import McdmafpPrior
from crosscurrent.models.mcdmafp.settings import McdmafpSettings
from crosscurrent.models.mcdmafp.word_prior import WordPrior
from crosscurrent.models.settings import ModelSettings

# The best source sets a topic's λ only with this share of the documents that the topic's leading source has there.
# Otherwise a stray document or two would overwrite a topic that belongs to another source.
TEACHING_SHARE = 0.1


class McdmafpCoordinator:
    """Coordinates a round, in which step 0 places the new documents and each later step is one Gibbs sweep."""

    def __init__(self, common: ModelSettings, own: McdmafpSettings, slots: int, state: State | None = None) -> None:
        self.common, self.own = common, own
        self.prior = McdmafpPrior.empty(slots, own.word_prior) if state is None else McdmafpPrior.restore(state)
        self.next_id = 0 if state is None else state["next_id"].item()
        self.latest_time = np.nan if state is None else state["latest_time"].item()
        self.before_round = self.prior

    def synchronise(self, reports: Sequence[McdmafpReport], step: Step, rng: np.random.Generator) -> Synchronised:
        if step.index == 0:
            self.before_round = self.prior
        first = not len(self.before_round.words)
        pooled_sweeps = round(self.own.pooled_share * self.own.sweeps) if first else 0
        tallies = [report.tally for report in reports]
        half_lives = self._half_lives(reports) if step.index == 0 else 0.0
        prior = self.prior.counted(tallies, half_lives)
        flipped = flips_by_source(self.own, prior, reports, rng)
        changes = Changes(tallies, half_lives, flipped, propose(self.own, prior, rng), step.index < pooled_sweeps)
        self.prior = prior.searched(changes)
        events = self._retire_emptied()
        if step.index == (self.own.sweeps if first else self.own.stream_sweeps) or not len(prior.words):
            events += self._close_round(first)
            return Synchronised(self.prior, events, True)
        if first and step.index in self._update_steps(pooled_sweeps):
            self.prior = replace(self.prior, word_prior=self._learned(self.prior.word_prior))
            return Synchronised(self.prior, events, False)
        return Synchronised(changes, events, False)

    def _update_steps(self, pooled_sweeps: int) -> list[int]:
        return np.linspace(pooled_sweeps, self.own.sweeps, self.own.word_prior_updates + 2, dtype=int)[1:-1].tolist()

    def _half_lives(self, reports: Sequence[McdmafpReport]) -> float:
        """Return how far this round's documents move the stream on."""
        earlier, self.latest_time = self.latest_time, np.fmax.reduce([self.latest_time, *(r.time for r in reports)])
        if self.common.half_life_hours:
            return float(np.nan_to_num(self.latest_time - earlier)) / (3600 * self.common.half_life_hours)
        arrivals = sum(report.tally.documents.sum() for report in reports)
        return float(arrivals / self.common.half_life_documents) if self.common.half_life_documents else 0.0

    def _learned(self, word_prior: WordPrior) -> WordPrior:
        """Update the word prior by equation 13, on the source that the model explains best."""
        scores = {source: self._log_likelihood_per_token(source) for source in self.prior.sources}
        best = max(scores, key=scores.__getitem__)
        shared = self.prior.documents_of(best) >= TEACHING_SHARE * self.prior.documents.max(axis=0)
        counts = self.prior.feature_counts_of(best) @ sparse.diags_array(shared.astype(np.float64))
        return word_prior.updated(counts, self.own.word_prior_floor)

    def _log_likelihood_per_token(self, source: str) -> float:
        """Return equation 8 per token, without its factorials, which only reward long documents."""
        features, noise = self.prior.feature_counts_of(source), self.prior.noise_counts_of(source)
        if not features.nnz:
            return -np.inf
        noise_prior = WordPrior.flat(self.own.noise_prior, len(noise), 1)
        total = self.prior.word_prior.log_evidence(features) + noise_prior.log_evidence(
            sparse.csr_array(noise[:, None])
        )
        return total / (features.sum() + noise.sum())

    def _retire_emptied(self) -> list[Event]:
        """Retire emptied topics at every step, since the next sweep may fill their slots with other subjects."""
        emptied = (self.prior.ids != NO_TOPIC) & ~self.prior.occupied
        if not emptied.any():
            return []
        words = {found.id: tuple(found.words.tolist()) for found in key_words(self.before_round, None)}
        retired = self.prior.ids[emptied].tolist()
        self.prior = replace(self.prior, ids=np.where(emptied, NO_TOPIC, self.prior.ids))
        return [Event("retired", topic, theme=topic, words=words.get(topic, ())) for topic in retired]

    def _close_round(self, first: bool) -> list[Event]:
        """Cap the vocabulary, renew λ, and name the new topics, the largest first."""
        self.prior = self.prior.trimmed(self.common.max_words)
        word_prior = self.prior.word_prior
        if not first and self.own.word_prior_updates and len(self.prior.words):
            # From the flat start each time: applied over and over, equation 13 grows without limit and never forgets.
            word_prior = self._learned(WordPrior.flat(self.own.word_prior, len(self.prior.words), self.prior.slots))
        ids = self.prior.ids.copy()
        newborn = np.flatnonzero((ids == NO_TOPIC) & self.prior.occupied)
        newborn = newborn[np.argsort(-self.prior.documents_of(None)[newborn], kind="stable")]
        ids[newborn] = self.next_id + np.arange(len(newborn))
        self.next_id += len(newborn)
        self.prior = replace(self.prior, word_prior=word_prior, ids=ids, proposals=np.empty(0, np.int64), pooled=False)
        return [Event("born", topic) for topic in ids[newborn].tolist()]

    def steer(self, guidance: Guidance) -> None:
        """Do nothing: this model takes no guidance."""

    def publish(self) -> McdmafpPrior:
        return self.prior

    def findings(self) -> Findings:
        return describe(self.prior)

    def vocabulary(self) -> np.ndarray:
        return self.prior.words

    def next_ids(self) -> tuple[int, int]:
        return self.next_id, self.next_id

    def catch_up(self, next_ids: tuple[int, int], events: Sequence[Event]) -> None:
        """Reuse no id. A topic whose id has since been given up gets a new one when the next round ends."""
        self.next_id = max(self.next_id, *next_ids)
        gone = [event.id for event in events if event.kind in ("merged", "retired")]
        self.prior = replace(self.prior, ids=np.where(np.isin(self.prior.ids, gone), NO_TOPIC, self.prior.ids))

    def state(self) -> State:
        return self.prior.state() | {"next_id": np.array([self.next_id]), "latest_time": np.array([self.latest_time])}
