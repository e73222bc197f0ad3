"""Noise words: common in one source, and no guide to the topic there or anywhere else."""

from dataclasses import replace

import numpy as np

from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.models.lift.prior import POPULARITY, LiftPrior
from crosscurrent.models.lift.profiles import expectations


def with_noise_words(prior: LiftPrior) -> LiftPrior:
    """Return the prior with each subcorpus's noise words, commonest first."""
    counts, subcorpus_count = prior.counts, prior.sizes.shape[1]
    _, expected, totals = expectations(prior)
    rows = counts.rows
    entries = np.flatnonzero((totals >= hp.MIN_NOISE_WEIGHT)[rows])
    observed = counts.weights[entries]
    # Leaving out one use takes away what a word seems to tell by chance.
    one_use = np.minimum(observed, 0.5)
    gains = observed * np.log((1 + observed - one_use) / (1 + expected[entries]))
    cells, owners = np.unique(
        rows[entries].astype(np.int64) * subcorpus_count + counts.subcorpora[entries], return_inverse=True
    )
    words, subcorpora = np.divmod(cells, subcorpus_count)
    weights = np.bincount(owners, observed)
    told = np.bincount(owners, gains) / weights

    shares = prior.sizes[POPULARITY] / np.maximum(prior.sizes[POPULARITY].sum(axis=1, keepdims=True), 1e-9)
    is_varied = np.square(shares).sum(axis=1) < 1 / hp.MIN_NOISE_TOPICS
    is_common = weights >= hp.MIN_NOISE_WEIGHT
    is_noise = (
        is_common
        & is_varied[subcorpora]
        & (told < hp.MAX_NOISE_NATS)
        & ~np.isin(words, words[is_common & (told > hp.MIN_TELLING_NATS)])
    )
    noise = np.flatnonzero(is_noise)
    noise = noise[np.argsort(-weights[noise], kind="stable")]
    return replace(prior, noise_words=counts.words[words[noise]], noise_subcorpora=subcorpora[noise])
