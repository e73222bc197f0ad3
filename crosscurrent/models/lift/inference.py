"""Scoring documents without learning from them."""

import numpy as np

from crosscurrent.models.contract import NO_TOPIC, Assignments, HeldOut
from crosscurrent.models.lift import gibbs
from crosscurrent.models.lift.bags import Bags
from crosscurrent.models.lift.prior import Prior
from crosscurrent.models.lift.recipe import Recipe
from crosscurrent.models.lift.view import View


def _views(recipe, prior, source, bags):
    languages = bags.languages()
    for language in np.unique(languages).tolist():
        documents = np.flatnonzero(languages == language)
        part = bags.take(documents)
        view = View(
            prior, prior.voice(source, language), part, np.zeros(len(part.words)), recipe.smoothing, recipe.sharing, 1
        )
        view.normalise()
        yield documents, part, view.table


def predict(recipe: Recipe, prior: Prior, source: str, bags: Bags) -> Assignments:
    topics, confidence = np.full(bags.size, NO_TOPIC), np.zeros(bags.size, np.float32)
    if prior.topic_count:
        for documents, part, table in _views(recipe, prior, source, bags.damped()):
            columns, confidence[documents], _ = gibbs.classify(table, part, np.empty((part.size, 0), np.float32), 1.0)
            topics[documents] = np.where(columns >= 0, prior.labels[columns], NO_TOPIC)
    return Assignments(topics, confidence)


def held_out(recipe: Recipe, prior: Prior, source: str, bags: Bags) -> HeldOut:
    """Over the words that the model knows."""
    log_likelihood = tokens = 0.0
    if prior.topic_count:
        for _, part, table in _views(recipe, prior, source, bags):
            rates = table.own_rates[part.indices]
            part = part._replace(weights=part.weights * (rates > 0))
            log_odds = gibbs.classify(table, part, np.empty((part.size, 0), np.float32), 1.0)[2]
            log_likelihood += (log_odds - np.log(table.popularity.sum() + 1)).sum()
            log_likelihood += part.weights[rates > 0] @ np.log(rates[rates > 0])
            tokens += part.weights.sum()
    return HeldOut(float(log_likelihood), float(tokens))
