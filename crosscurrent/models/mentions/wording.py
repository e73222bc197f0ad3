"""Each subject's key words, in all sources together and in each."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from crosscurrent.models.contract import KeyWords
from crosscurrent.models.mentions.passages import Passages, sparse_rows
from crosscurrent.models.mentions.prior import MentionPrior

_LISTED_WORDS = 20
_LEADING_SHARE = 0.03  # of a subject's passages, which one of its own words needs to come first


def key_words(passages: Passages, sources: np.ndarray, prior: MentionPrior) -> list[KeyWords]:
    """Return each subject's own words, and then those that its passages have more often than others do.

    A weight is a share of the subject's passages: that have the word, or that have it beyond chance. `sources` are
    the documents'.
    """
    topics, mentions = prior.mentioned(passages)
    stems, columns = np.unique(np.array([word.stem for word in passages.vocabulary], np.uint64), return_inverse=True)
    by_stem, word_topics = sparse_rows(columns[:, None].tolist(), len(stems)), prior.word_topics(passages)

    def listed(source: str | None, rows: np.ndarray) -> Iterator[KeyWords]:
        mentioned, words = mentions[rows].sign(), passages.words[rows]
        present, uses = (words @ by_stem).sign(), words.sum(axis=0)
        observed, sizes = sparse.csr_array(mentioned.T @ present), mentioned.sum(axis=0)
        rates = present.sum(axis=0) / (len(rows) + 1)
        for column in np.flatnonzero(sizes).tolist():
            found = slice(*observed.indptr[column : column + 2])
            seen = observed.indices[found]
            own = np.bincount(columns, uses * (word_topics == topics[column]), len(stems))[seen] / sizes[column]
            leads = own >= _LEADING_SHARE
            weights = np.where(leads, own.clip(0, 1), observed.data[found] / sizes[column] - rates[seen])
            best = np.lexsort((seen, -weights, ~leads))[: min(_LISTED_WORDS, np.count_nonzero(weights > 0))]
            yield KeyWords(int(topics[column]), source, stems[seen[best]], np.minimum.accumulate(weights[best]))

    lists = list(listed(None, np.arange(len(passages))))
    for source in np.unique(sources).tolist():
        lists += listed(source, np.flatnonzero((sources == source)[passages.documents]))
    return lists
