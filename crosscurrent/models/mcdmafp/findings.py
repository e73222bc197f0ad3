"""Topics, key words and noise words, read off the counts."""

import numpy as np
from scipy import sparse

from crosscurrent.models.contract import NO_TOPIC, Findings, KeyWords, Topic
from crosscurrent.models.mcdmafp.prior import McdmafpPrior

KEY_WORDS = 20  # as in the paper's table 3
NOISE_WORDS = 100


def describe(prior: McdmafpPrior) -> Findings:
    """Describe the topics. The paper has no themes, so each topic is its own, under the same id."""
    pairs = zip(prior.ids.tolist(), prior.documents_of(None).tolist(), strict=True)
    topics = [Topic(topic, topic, weight) for topic, weight in sorted(pairs) if topic != NO_TOPIC]
    words = [found for source in (None, *prior.sources) for found in key_words(prior, source)]
    noise = {source: _highest(prior.words, prior.noise_counts_of(source), NOISE_WORDS) for source in prior.sources}
    return Findings(topics, words, words, noise)


def key_words(prior: McdmafpPrior, source: str | None) -> list[KeyWords]:
    """Return each live topic's feature words, ranked by their count times the share of their uses that the topic holds.

    The paper ranks by count alone, which puts a source's boilerplate at the head of every topic.
    """
    parts = map(prior.feature_counts_of, prior.sources if source is None else [source])
    counts = sum(parts, sparse.csr_array((len(prior.words), prior.slots))).tocsc()
    scores, found = counts.data**2 / counts.sum(axis=1)[counts.indices], []
    for slot, topic in enumerate(prior.ids.tolist()):
        entries = slice(counts.indptr[slot], counts.indptr[slot + 1])
        if topic != NO_TOPIC and entries.start < entries.stop:
            words = prior.words[counts.indices[entries]]
            found.append(KeyWords(topic, source, *_highest(words, scores[entries], KEY_WORDS)))
    return found


def _highest(words: np.ndarray, scores: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    best = np.argsort(-scores, kind="stable")[: min(limit, np.count_nonzero(scores))]
    return words[best], scores[best] / scores.sum()
