"""Each subject's key words, in all sources together and in each."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from crosscurrent.models.contract import KeyWords
from crosscurrent.models.mentions.passages import Passages, sparse_rows

_LISTED_WORDS = 20


def key_words(
    passages: Passages, sources: np.ndarray, topics: np.ndarray, mentions: sparse.csr_array
) -> list[KeyWords]:
    """Rank words by how many more of a topic's passages have them than chance would give, as a share of them all.

    Args:
        sources: Each document's.
        mentions: [passages, topics], not zero where one mentions the other.
    """
    stems, columns = np.unique(np.array([word.stem for word in passages.vocabulary], np.uint64), return_inverse=True)
    words = (passages.words @ sparse_rows(columns[:, None].tolist(), len(stems))).sign()

    def listed(source: str | None, rows: np.ndarray) -> Iterator[KeyWords]:
        own, present = mentions[rows].sign(), words[rows]
        observed, sizes = sparse.csr_array(own.T @ present), own.sum(axis=0)
        rates = present.sum(axis=0) / (len(rows) + 1)
        for column in np.flatnonzero(sizes).tolist():
            found = slice(*observed.indptr[column : column + 2])
            seen = observed.indices[found]
            excess = observed.data[found] / sizes[column] - rates[seen]
            best = np.lexsort((seen, -excess))[: min(_LISTED_WORDS, np.count_nonzero(excess > 0))]
            yield KeyWords(int(topics[column]), source, stems[seen[best]], excess[best].astype(np.float64))

    lists = list(listed(None, np.arange(len(passages))))
    for source in np.unique(sources).tolist():
        lists += listed(source, np.flatnonzero((sources == source)[passages.documents]))
    return lists
