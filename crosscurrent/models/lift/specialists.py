"""Sources with few subjects, such as a trade paper.

A source's own word rates are meant to cancel its style. A specialist's would cancel its subject too, and scatter its
documents over the themes. It is known by words that a lopsided mix of the other sources' subjects would explain.
"""

from dataclasses import replace

import numpy as np

from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift import linkage
from crosscurrent.models.lift.prior import MASS, LiftPrior
from crosscurrent.models.lift.usage import LanguageTopics, languages, membership


def is_due(prior: LiftPrior) -> bool:
    """Return whether a subcorpus has doubled since it was last assessed, as a new one soon does."""
    return bool((prior.masses > np.maximum(2 * prior.assessed_masses, hp.MIN_SPECIALIST_MASS)).any())


def with_specialists(prior: LiftPrior) -> LiftPrior:
    """Return the prior with how much of its word rates each subcorpus borrows from the others of its language."""
    gains = np.zeros(len(prior.subcorpora))
    for language in languages(prior):
        assessed = np.flatnonzero(language.in_language & (prior.masses > hp.MIN_SPECIALIST_MASS))
        if len(assessed) > 1:
            observed, masses = _subjects(language)
            for subcorpus in assessed.tolist():
                gains[subcorpus] = _mixture_gain(observed, masses, subcorpus)
    borrowing = np.interp(gains, hp.SPECIALIST_NATS, (0, hp.MAX_BORROWING))
    return replace(prior, borrowing=borrowing, assessed_masses=prior.masses)


def _subjects(language: LanguageTopics) -> tuple[np.ndarray, np.ndarray]:
    """Return broad groups of like topics: their counts [subcorpora, groups, words], and masses [subcorpora, groups]."""
    prior, rows = language.prior, language.common_rows
    anchors = np.argsort(-language.documents, kind="stable")[: hp.MAX_ANCHOR_TOPICS]
    directions = language.measure()[1][anchors]
    pairs, _ = linkage.by_similarity(directions @ directions.T, language.weights[anchors], np.zeros(len(anchors)))
    groups = np.full(prior.topic_count, -1)
    groups[language.columns[anchors]] = linkage.cut(pairs, hp.SPECIALIST_SUBJECTS)

    counts, places = prior.counts, np.full(len(prior.counts.words), -1)
    places[rows] = np.arange(len(rows))
    cells = counts.subcorpora, groups[counts.topics], np.repeat(places, np.diff(counts.starts))
    kept = np.flatnonzero(language.in_language[cells[0]] & (cells[1] >= 0) & (cells[2] >= 0))
    observed = np.zeros((len(prior.subcorpora), groups.max() + 1, len(rows)), np.float32)
    np.add.at(observed, tuple(index[kept] for index in cells), counts.weights[kept])
    return observed, prior.sizes[MASS] @ membership(groups).T * language.in_language[:, None]


def _mixture_gain(observed: np.ndarray, masses: np.ndarray, subcorpus: int) -> float:
    """The nats a word by which the best mix of the others' subjects fits this subcorpus better than their own mix."""
    totals, others = observed.sum(axis=1), np.arange(len(masses)) != subcorpus
    if not totals[subcorpus].any() or not totals[others].any():
        return 0.0
    expected = masses[others].T @ (totals / np.maximum(masses.sum(axis=1, keepdims=True), 1e-9))[others]
    lifts = (observed.sum(axis=0) - observed[subcorpus] + 1) / (expected + 1)
    rates = totals[others].sum(axis=0) + 0.5
    lifts /= (lifts @ rates / rates.sum())[:, None]
    words, usual = totals[subcorpus] / totals[subcorpus].sum(), masses[others].sum(axis=0) / masses[others].sum()
    best = usual.copy()
    for _ in range(hp.SPECIALIST_EM_STEPS):
        best *= lifts @ (words / (best @ lifts))
    return float(words @ np.log((best @ lifts) / (usual @ lifts)))
