"""Topics, key words and noise words, read off the counts."""

import numpy as np
from scipy import sparse

from crosscurrent.models.contract import NO_TOPIC, Findings, KeyWords, Topic
from crosscurrent.models.mcdmafp.prior import Prior

KEY_WORDS = 20  # as in the paper's table 3
NOISE_WORDS = 100


def describe(prior: Prior) -> Findings:
    """The paper has no themes, so each topic is its own, under the same id."""
    pairs = zip(prior.ids.tolist(), prior.documents_of(None).tolist(), strict=True)
    topics = [Topic(topic, topic, weight) for topic, weight in sorted(pairs) if topic != NO_TOPIC]
    words = [found for source in (None, *prior.sources) for found in key_words(prior, source)]
    noise = {source: _commonest(prior.words, prior.noise_counts_of(source), NOISE_WORDS) for source in prior.sources}
    return Findings(topics, words, words, noise)


def key_words(prior: Prior, source: str | None) -> list[KeyWords]:
    """Each live topic's commonest feature words, with their shares of all its feature words."""
    parts = map(prior.feature_counts_of, prior.sources if source is None else [source])
    counts = sum(parts, sparse.csr_array((len(prior.words), prior.slots))).tocsc()
    found = []
    for slot, topic in enumerate(prior.ids.tolist()):
        entries = slice(counts.indptr[slot], counts.indptr[slot + 1])
        if topic != NO_TOPIC and entries.start < entries.stop:
            words = prior.words[counts.indices[entries]]
            found.append(KeyWords(topic, source, *_commonest(words, counts.data[entries], KEY_WORDS)))
    return found


def _commonest(words: np.ndarray, counts: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    best = np.argsort(-counts, kind="stable")[: min(limit, np.count_nonzero(counts))]
    return words[best], counts[best] / counts.sum()
