"""Sources with few subjects, such as a trade paper.

A source's own word rates are meant to cancel its style. A specialist's would cancel its subject too, and scatter its
documents over the themes. It is known by words that a lopsided mix of the other sources' subjects would explain.
"""

from collections.abc import Iterator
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
            places = np.searchsorted(np.flatnonzero(language.in_language), assessed)
            gains[assessed] = list(_mixture_gains(*_subjects(language), places))
    borrowing = np.interp(gains, hp.SPECIALIST_NATS, (0, hp.MAX_BORROWING))
    return replace(prior, borrowing=borrowing, assessed_masses=prior.masses)


def _subjects(language: LanguageTopics) -> tuple[np.ndarray, np.ndarray]:
    """Return the counts [its subcorpora, groups, words] and masses [its subcorpora, groups] of broad subjects."""
    prior, rows = language.prior, language.common_rows
    anchors = np.argsort(-language.documents, kind="stable")[: hp.MAX_ANCHOR_TOPICS]
    directions = language.measure()[1][anchors]
    pairs, _ = linkage.by_similarity(directions @ directions.T, language.weights[anchors], np.zeros(len(anchors)))
    groups = np.full(prior.topic_count, -1)
    groups[language.columns[anchors]] = linkage.cut(pairs, hp.SPECIALIST_SUBJECTS)

    counts, own = prior.counts, language.in_language
    words, entries = counts.entries_of(counts.words[rows])
    subcorpora, subjects = counts.subcorpora[entries], groups[counts.topics[entries]]
    shape, kept = (own.sum(), groups.max() + 1, len(rows)), np.flatnonzero(own[subcorpora] & (subjects >= 0))
    cells = ((own.cumsum() - 1)[subcorpora] * shape[1] + subjects) * shape[2] + words
    observed = np.zeros(shape, np.float32)
    np.add.at(observed.ravel(), cells[kept], counts.weights[entries[kept]])
    return observed, (prior.sizes[MASS, own] @ membership(groups).T).astype(np.float32)


def _mixture_gains(observed: np.ndarray, masses: np.ndarray, subcorpora: np.ndarray) -> Iterator[float]:
    """Yield the nats a word by which the best mix of the others' subjects fits each one better than their own mix."""
    totals, pooled = observed.sum(axis=1), observed.sum(axis=0)
    own_rates = totals / np.maximum(masses.sum(axis=1, keepdims=True), 1e-9)
    for subcorpus in subcorpora.tolist():
        others = np.arange(len(masses)) != subcorpus
        if not totals[subcorpus].any() or not totals[others].any():
            yield 0.0
            continue
        lifts = (pooled - observed[subcorpus] + 1) / (masses[others].T @ own_rates[others] + 1)
        rates, used = totals[others].sum(axis=0) + 0.5, np.flatnonzero(totals[subcorpus])
        lifts = lifts.take(used, axis=1) / (lifts @ rates / rates.sum())[:, None]
        words, usual = totals[subcorpus, used] / totals[subcorpus].sum(), masses[others].sum(axis=0)
        best = usual = usual / usual.sum()
        for _ in range(hp.SPECIALIST_EM_STEPS):
            best = best * (lifts @ (words / (best @ lifts)))
        yield float(words @ np.log((best @ lifts) / (usual @ lifts)))
