"""Held-out perplexity, and choosing K by it."""

import logging
import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from crosscurrent.models.lda.chain import Chain, Priors
from crosscurrent.models.lda.settings import LdaSettings
from crosscurrent.models.pooled.corpus import Corpus
from crosscurrent.models.pooled.inference import FixedTopics

logger = logging.getLogger(__name__)

# A dozen models are fitted, so each gets this share of the sweeps.
_TRIAL_SHARE = 1 / 3
_HELD_OUT_SHARE = 0.1
# A small corpus holds out more, up to a quarter, or its curve would be mostly noise.
_HELD_OUT_DOCUMENTS = 200
# The curve is nearly flat past its elbow, so the smallest K that comes this close to its minimum is chosen.
_TOLERANCE = 0.01
_LARGEST_CANDIDATE = 256
_REFINEMENTS = 4


class Curve(NamedTuple):
    perplexities: dict[int, float]  # by K
    chosen: int


def perplexity(topics: FixedTopics, corpus: Corpus, rng: np.random.Generator) -> float:
    """Return perplexity by document completion: half the tokens give a mixture, and the rest are scored."""
    shuffled = np.lexsort((rng.random(len(corpus.words)), corpus.documents))
    is_scored = (shuffled - corpus.offsets[corpus.documents]) % 2 == 0
    scored = corpus.only(is_scored).counts
    probabilities = topics.probabilities(topics.mixtures(corpus.only(~is_scored).counts), scored)
    return math.exp(-np.average(np.log(probabilities), weights=scored.data))


def choose_size(corpus: Corpus, priors: Priors, settings: LdaSettings, rng: np.random.Generator) -> Curve:
    """Choose K by perplexity. With no candidates, K doubles up to a limit, and the best stretch is filled in."""
    candidates, sweeps = settings.candidates, math.ceil(settings.sweeps * _TRIAL_SHARE)
    worded = np.unique(corpus.documents)
    count = max(round(_HELD_OUT_SHARE * len(worded)), min(_HELD_OUT_DOCUMENTS, len(worded) // 4))
    is_held_out = np.isin(corpus.documents, rng.choice(worded, count, replace=False))
    training = corpus.only(~is_held_out)
    # A word that training never saw says nothing about K.
    held_out = corpus.only(is_held_out & (training.frequencies > 0)[corpus.words])
    if not len(held_out.words):
        return Curve({}, min(candidates, default=1))
    seed = int(rng.integers(2**63))

    def score(size: int) -> float:
        chain = Chain(training, size, priors, np.random.default_rng([seed, size]))
        chain.run(sweeps)
        value = perplexity(chain.fixed(), held_out, np.random.default_rng(seed))
        logger.info("K = %d: held-out perplexity %.1f", size, value)
        return value

    with ThreadPoolExecutor(_threads()) as pool:
        sizes = sorted(set(candidates or _doublings(len(worded))), reverse=True)
        perplexities = dict(zip(sizes, pool.map(score, sizes), strict=True))
        if not candidates:
            sizes = _around(_smallest_good(perplexities), sizes)
            perplexities.update(zip(sizes, pool.map(score, sizes), strict=True))
    return Curve(dict(sorted(perplexities.items())), _smallest_good(perplexities))


def _doublings(documents: int) -> list[int]:
    limit = min(_LARGEST_CANDIDATE, max(2, round(math.sqrt(2 * documents))))
    return [*(2**power for power in range(1, math.ceil(math.log2(limit)))), limit]


def _around(best: int, tried: Sequence[int]) -> list[int]:
    below = max((size for size in tried if size < best), default=best)
    above = min((size for size in tried if size > best), default=best)
    between = np.concatenate([np.linspace(below, best, _REFINEMENTS + 1), np.linspace(best, above, _REFINEMENTS + 1)])
    return sorted(set(between.round().astype(int).tolist()) - set(tried), reverse=True)


def _smallest_good(perplexities: dict[int, float]) -> int:
    good_enough = min(perplexities.values()) * (1 + _TOLERANCE)
    return min(size for size, value in perplexities.items() if value <= good_enough)


def _threads() -> int:
    """Return the threads to use. Ray sets OMP_NUM_THREADS to the CPUs that it gave the task."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(allowed)) if allowed.isdigit() else os.cpu_count() or 1
