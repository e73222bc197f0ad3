"""Scoring documents without learning from them."""

from collections.abc import Iterator

import numpy as np

from crosscurrent.models.contract import NO_TOPIC, Assignments, Batch, HeldOut
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.chain import GibbsChain
from crosscurrent.models.lift.embeddings import vectors_of
from crosscurrent.models.lift.gibbs import DocumentState
from crosscurrent.models.lift.hyperparameters import Hyperparameters
from crosscurrent.models.lift.languages import detected_languages
from crosscurrent.models.lift.prior import PROVISIONAL, LiftPrior
from crosscurrent.models.lift.scoring import UNASSIGNED
from crosscurrent.models.lift.view import Subcorpus


def confidence(certainty: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Temper certainty by how much the words say. The model takes them for independent, and is sure too soon."""
    return (certainty * (1 - np.exp(-np.maximum(evidence, 0) / hp.DOUBT_NATS) / 2)).astype(np.float32)


def predict(params: Hyperparameters, prior: LiftPrior, source: str, batch: Batch) -> Assignments:
    """Assign each document a topic. One that has nothing in common with any topic gets none."""
    topics, confidences = np.full(len(batch.tokens), NO_TOPIC), np.zeros(len(batch.tokens), np.float32)
    for documents, chain in chains(params, prior, source, batch):
        members = chain.classify(with_themes=True)
        labels = prior.labels[members.topics]
        is_placed = (members.topics != UNASSIGNED) & (labels < PROVISIONAL)
        topics[documents] = np.where(is_placed, labels, NO_TOPIC)
        confidences[documents] = confidence(members.certainty, members.evidence) * is_placed
    return Assignments(topics, confidences)


def held_out(params: Hyperparameters, prior: LiftPrior, source: str, bags: Bags, languages: np.ndarray) -> HeldOut:
    """Return the likelihood of the words that the model knows, under the mixture of its topics."""
    log_likelihood = tokens = 0.0
    for _, chain in _chains(params, prior, source, bags, languages, np.empty((bags.size, 0), np.float32), GibbsChain):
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


def chains(
    params: Hyperparameters, prior: LiftPrior, source: str, batch: Batch, kind: type[GibbsChain] = GibbsChain
) -> Iterator[tuple[np.ndarray, GibbsChain]]:
    """Yield each language's documents with a chain that reads them. An unknown one is read as the main one."""
    if not len(prior.counts.words):
        return
    bags = Bags.counted(batch.tokens)
    codes, main = detected_languages(batch.tokens, bags), prior.languages[prior.masses.argmax()]
    languages = np.where(np.isin(codes, prior.known_languages()), codes, main)
    yield from _chains(params, prior, source, bags.damped(params.seed_words), languages, vectors_of(batch), kind)


def _chains(
    params: Hyperparameters,
    prior: LiftPrior,
    source: str,
    bags: Bags,
    languages: np.ndarray,
    vectors: np.ndarray,
    kind: type[GibbsChain],
) -> Iterator[tuple[np.ndarray, GibbsChain]]:
    is_read = (bags.lengths > 0) & bool(len(prior.counts.words))
    for language in np.unique(languages[is_read]).tolist():
        documents = np.flatnonzero(is_read & (languages == language))
        part, members = bags.take(documents), DocumentState.unassigned(np.zeros(len(documents), np.float32))
        yield documents, kind(Subcorpus(params, prior, (source, language), part), part, vectors[documents], members)
