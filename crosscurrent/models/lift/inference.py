"""Scoring documents without learning from them."""

from collections.abc import Iterator

import numpy as np

from crosscurrent.models.contract import NO_TOPIC, Assignments, HeldOut
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.chain import GibbsChain
from crosscurrent.models.lift.gibbs import DocumentState
from crosscurrent.models.lift.hyperparameters import Hyperparameters
from crosscurrent.models.lift.prior import PROVISIONAL, LiftPrior
from crosscurrent.models.lift.scoring import UNASSIGNED
from crosscurrent.models.lift.view import Subcorpus


def confidence(certainty: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """The model takes words for independent, and is sure too soon. So temper it by how much the words say."""
    return (certainty * (1 - np.exp(-np.maximum(evidence, 0) / hp.DOUBT_NATS) / 2)).astype(np.float32)


def predict(params: Hyperparameters, prior: LiftPrior, source: str, bags: Bags, vectors: np.ndarray) -> Assignments:
    """A document that has nothing in common with any topic gets none."""
    topics, confidences = np.full(bags.size, NO_TOPIC), np.zeros(bags.size, np.float32)
    for documents, chain in _chains(params, prior, source, bags.damped(), vectors):
        members = chain.classify(with_themes=True)
        labels = prior.labels[members.topics]
        is_placed = (members.topics != UNASSIGNED) & (labels < PROVISIONAL)
        topics[documents] = np.where(is_placed, labels, NO_TOPIC)
        confidences[documents] = confidence(members.certainty, members.evidence) * is_placed
    return Assignments(topics, confidences)


def held_out(params: Hyperparameters, prior: LiftPrior, source: str, bags: Bags) -> HeldOut:
    """The likelihood of the words that the model knows, under the mixture of its topics."""
    log_likelihood = tokens = 0.0
    for _, chain in _chains(params, prior, source, bags, np.empty((bags.size, 0), np.float32)):
        members = chain.classify(with_themes=False)
        rates, log_weights = chain.topics.word_rates[chain.bags.indices], chain.topics.table.log_weights.astype(float)
        is_placed = members.topics != UNASSIGNED
        # The best topic's term of the mixture, over its share of the sum, is the sum.
        log_lifts = members.evidence + log_weights[members.topics] - np.log(np.maximum(members.certainty, 1e-9))
        log_lifts = np.where(is_placed, log_lifts - np.logaddexp.reduce(log_weights), -np.inf)
        log_likelihood += np.logaddexp(log_lifts + np.log(1 - hp.BACKGROUND_SHARE), np.log(hp.BACKGROUND_SHARE)).sum()
        log_likelihood += (chain.bags.weights[rates > 0] * np.log(rates[rates > 0])).sum(dtype=float)
        tokens += chain.bags.weights[rates > 0].sum(dtype=float)
    return HeldOut(float(log_likelihood), float(tokens)) if tokens else HeldOut()


def _chains(
    params: Hyperparameters, prior: LiftPrior, source: str, bags: Bags, vectors: np.ndarray
) -> Iterator[tuple[np.ndarray, GibbsChain]]:
    """The documents of each language, with a chain that reads them."""
    if not len(prior.counts.words):
        return
    languages, is_worded = bags.languages(), bags.lengths > 0
    for language in np.unique(languages[is_worded]).tolist():
        documents = np.flatnonzero(is_worded & (languages == language))
        part = bags.take(documents)
        subcorpus = Subcorpus(params, prior, prior.subcorpus(source, language), part)
        yield (
            documents,
            GibbsChain(subcorpus, part, vectors[documents], DocumentState.unassigned(np.zeros(part.size, np.float32))),
        )
