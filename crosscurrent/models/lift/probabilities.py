"""A new document's likeliest topics, with probabilities that can be taken at their word."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from crosscurrent.models.contract import NO_TOPIC, Batch
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.chain import CHUNK, GibbsChain
from crosscurrent.models.lift.hyperparameters import Hyperparameters
from crosscurrent.models.lift.inference import chains, predict
from crosscurrent.models.lift.prior import PROVISIONAL, LiftPrior
from crosscurrent.models.lift.scoring import UNASSIGNED, ScoringLevel
from crosscurrent.models.lift.table import IMPOSSIBLE

_RANKS = 5


class Ranking(NamedTuple):
    topics: np.ndarray  # [documents, ranks] ids, or NO_TOPIC
    scores: np.ndarray  # log odds, falling with rank
    evidence: np.ndarray  # [documents]: the log lift of the words in the best topic


class _RankingChain(GibbsChain):
    """Classifies again and again, each time ruling out the topics that a document has already had."""

    def rank(self) -> Ranking:
        size = self.bags.size
        self.columns = np.full((size, 0), UNASSIGNED)
        scores, evidence = np.full((size, _RANKS), -np.inf), np.zeros(size)
        for rank in range(_RANKS):
            self.members.topics[:] = UNASSIGNED
            members = self.classify(with_themes=True)
            is_new = (members.topics != UNASSIGNED) & (members.topics[:, None] != self.columns).all(1)
            best = np.where(is_new, members.topics, UNASSIGNED)
            odds = members.evidence + self.topics.table.log_weights[best] + self._odds_beside_words(best)
            scores[is_new, rank] = odds[is_new]
            evidence = evidence if rank else members.evidence.copy()
            self.columns = np.column_stack([self.columns, best])
        labels = self.prior.labels[self.columns]
        topics = np.where((self.columns != UNASSIGNED) & (labels < PROVISIONAL), labels, NO_TOPIC)
        # Themes have a say in the order, but not in these scores.
        return Ranking(topics, np.minimum.accumulate(scores, axis=1), evidence)

    def _odds_beside_words(self, columns: np.ndarray) -> np.ndarray:
        odds = np.zeros(self.bags.size)
        for documents in np.array_split(np.arange(self.bags.size), 1 + self.bags.size // CHUNK):
            if len(extra := super()._with_extra_odds(documents)[0].extra_odds):
                odds[documents] = extra[np.arange(len(documents)), columns[documents]]
        return odds

    def _with_extra_odds(self, documents: np.ndarray) -> tuple[ScoringLevel, ScoringLevel]:
        topics, themes = super()._with_extra_odds(documents)
        turns, ranks = np.nonzero(self.columns[documents] != UNASSIGNED)
        if not len(turns):
            return topics, themes
        odds = (
            topics.extra_odds if len(topics.extra_odds) else np.zeros((len(documents), len(topics.groups)), np.float32)
        )
        odds[turns, self.columns[documents[turns], ranks]] = IMPOSSIBLE / 2
        return topics._replace(extra_odds=odds), themes


def rank_topics(params: Hyperparameters, prior: LiftPrior, source: str, batch: Batch) -> Ranking:
    size = len(batch.tokens)
    ranking = Ranking(np.full((size, _RANKS), NO_TOPIC), np.full((size, _RANKS), -np.inf), np.zeros(size))
    for documents, chain in chains(params, prior, source, batch, _RankingChain):
        assert isinstance(chain, _RankingChain)
        for column, own in zip(ranking, chain.rank(), strict=True):
            column[documents] = own
    return ranking


def likeliest_topics(
    params: Hyperparameters, prior: LiftPrior, source: str, batch: Batch
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return documents, topics and probabilities. A document's sum to under 1; the rest is for other topics."""
    topics, scores, evidence = rank_topics(params, prior, source, batch)
    placed = np.flatnonzero(predict(params, prior, source, batch).topics != NO_TOPIC)
    lengths, scores = batch.tokens.lengths[placed], np.maximum(scores[placed], IMPOSSIBLE)
    lead = np.minimum(scores[:, 0] - scores[:, 1], hp.MAX_LEAD_NATS)
    facts = [np.ones(len(placed)), np.log1p(np.maximum(evidence[placed], 0)), np.log(lengths), np.log1p(lead)]
    best = np.maximum(expit(np.dot(hp.CALIBRATION, facts)), 0.5)[:, None]  # so that it stays the likeliest
    others = softmax(scores[:, 1:] / np.sqrt(lengths)[:, None] - hp.RANK_PENALTY * np.arange(1, _RANKS), axis=1)
    weights = np.hstack([best, hp.RUNNERS_UP_SHARE * (1 - best) * others])
    return np.repeat(placed, _RANKS), topics[placed].ravel(), weights.ravel()
