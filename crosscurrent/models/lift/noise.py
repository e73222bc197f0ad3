"""Noise words: common in one source, and no guide to the topic there or anywhere else."""

from dataclasses import replace

import numpy as np

from crosscurrent.models.lift.prior import POPULARITY, Prior
from crosscurrent.models.lift.profiles import expectations

COMMON = 15.0  # a word's weight in a voice, below which nothing is concluded
NOISE = 0.1  # nats that a use of the word tells about the topic, below which it is noise...
TELLING = 0.6  # ...unless it tells this much in another voice
FEW_TOPICS = 4  # among fewer, in effect, a word that is everywhere is the subject


def with_noise_words(prior: Prior) -> Prior:
    """Each voice's noise words, commonest first."""
    counts, voice_count = prior.counts, prior.sizes.shape[1]
    expected, totals = expectations(prior)
    rows = counts.rows
    entries = np.flatnonzero((totals >= COMMON)[rows])
    observed = counts.weights[entries]
    # Leaving out one use takes away what a word seems to tell by chance.
    one_use = np.minimum(observed, 0.5)
    gains = observed * np.log((1 + observed - one_use) / (1 + expected[entries]))
    cells, owners = np.unique(
        rows[entries].astype(np.int64) * voice_count + counts.voices[entries], return_inverse=True
    )
    words, voices = np.divmod(cells, voice_count)
    weights = np.bincount(owners, observed)
    told = np.bincount(owners, gains) / weights

    shares = prior.sizes[POPULARITY] / np.maximum(prior.sizes[POPULARITY].sum(axis=1, keepdims=True), 1e-9)
    is_varied = np.square(shares).sum(axis=1) < 1 / FEW_TOPICS
    is_common = weights >= COMMON
    is_noise = is_common & is_varied[voices] & (told < NOISE) & ~np.isin(words, words[is_common & (told > TELLING)])
    noise = np.flatnonzero(is_noise)
    noise = noise[np.argsort(-weights[noise], kind="stable")]
    return replace(prior, noise_words=counts.words[words[noise]], noise_voices=voices[noise])
