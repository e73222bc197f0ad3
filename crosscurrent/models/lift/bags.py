"""Documents as weighted bags of words."""

from typing import NamedTuple

import numpy as np

from crosscurrent.models.jit import compiled
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.tokens import Tokens


class Bags(NamedTuple):
    """Bags of words. Document `d` holds `words[indices[offsets[d]:offsets[d + 1]]]`, each once."""

    offsets: np.ndarray  # int64
    indices: np.ndarray  # int32
    weights: np.ndarray  # float32, one for each index
    words: np.ndarray  # uint64, ascending

    @classmethod
    def counted(cls, tokens: Tokens) -> "Bags":
        """Return bags whose weights are plain counts."""
        words, ranks = np.unique(tokens.words, return_inverse=True)
        indices = ranks.astype(np.int32)[tokens.indices]
        offsets, indices, counts = _count(np.array(tokens.offsets), indices, len(words))
        return cls(offsets, indices, counts, words)

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Return each document's total of values given word by word, as `weights` are."""
        totals = np.zeros(self.size, values.dtype)
        filled = self.lengths > 0
        totals[filled] = np.add.reduceat(values, self.offsets[:-1][filled])
        return totals

    def totals(self, strengths: np.ndarray) -> np.ndarray:
        """Return each word's weight over all the documents, which count with these strengths."""
        return np.bincount(self.indices, self.weights * np.repeat(strengths, self.lengths), len(self.words))

    def damped(self, kept: np.ndarray | tuple[()] = ()) -> "Bags":
        """Damp plain counts, so that one long article does not outvote a thousand headlines.

        A very long document is also cut down to its commonest words, and any of those to be `kept`.
        """
        bags = self._commonest(kept)
        weights = 1 + np.log(bags.weights)  # since words come in bursts
        scales = np.sqrt(hp.FULL_LENGTH / np.maximum(bags.sums(weights), hp.FULL_LENGTH))
        return bags._replace(weights=weights * np.repeat(scales, bags.lengths))

    def _commonest(self, kept: np.ndarray | tuple[()]) -> "Bags":
        """Of words that are equally common, those that come first stay."""
        if not len(long := np.flatnonzero(self.lengths > hp.MOST_WORDS)):
            return self
        is_kept, dropped = np.isin(self.words, kept), []
        for start, end in zip(self.offsets[long].tolist(), self.offsets[long + 1].tolist(), strict=True):
            dropped.append(start + np.argsort(-self.weights[start:end], kind="stable")[hp.MOST_WORDS :])
        places = np.sort(np.concatenate(dropped))
        places = places[~is_kept[self.indices[places]]]
        offsets = self.offsets - np.searchsorted(places, self.offsets)
        cut = Bags(offsets, np.delete(self.indices, places), np.delete(self.weights, places), self.words)
        return cut.take(np.arange(self.size))

    def fingerprints(self) -> np.ndarray:
        """Return a number for each document, which is equal for documents that use the same words."""
        return self.sums(self.words[self.indices])

    def take(self, documents: np.ndarray) -> "Bags":
        """Return these documents, with only the words that they use."""
        return Bags(*_take(self, documents))

    def followed_by(self, other: "Bags") -> "Bags":
        words, ranks = np.unique(np.concatenate([self.words, other.words]), return_inverse=True)
        ranks = ranks.astype(np.int32)
        return Bags(
            np.concatenate([self.offsets, self.offsets[-1] + other.offsets[1:]]),
            np.concatenate([ranks.take(self.indices), ranks[len(self.words) :].take(other.indices)]),
            np.concatenate([self.weights, other.weights]),
            words,
        )


@compiled()
def _count(offsets: np.ndarray, tokens: np.ndarray, word_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    starts, indices, counts = np.zeros_like(offsets), np.empty_like(tokens), np.zeros(len(tokens), np.float32)
    places = np.full(word_count, -1)
    end = 0
    for document in range(len(offsets) - 1):
        for word in tokens[offsets[document] : offsets[document + 1]]:
            if places[word] < starts[document]:
                places[word], indices[end] = end, word
                end += 1
            counts[places[word]] += 1
        starts[document + 1] = end
    return starts, indices[:end], counts[:end]


@compiled()
def _take(bags: Bags, documents: np.ndarray) -> tuple[np.ndarray, ...]:
    offsets = np.zeros(len(documents) + 1, np.int64)
    for place, document in enumerate(documents):
        offsets[place + 1] = offsets[place] + bags.offsets[document + 1] - bags.offsets[document]
    indices, weights = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32)
    ranks = np.zeros(len(bags.words), np.int32)
    for place, document in enumerate(documents):
        for entry in range(offsets[place], offsets[place + 1]):
            origin = bags.offsets[document] + entry - offsets[place]
            indices[entry], weights[entry] = bags.indices[origin], bags.weights[origin]
            ranks[indices[entry]] = 1
    words, used = np.empty_like(bags.words), 0
    for word in range(len(ranks)):
        if ranks[word]:
            words[used], ranks[word] = bags.words[word], used
            used += 1
    for entry in range(len(indices)):
        indices[entry] = ranks[indices[entry]]
    return offsets, indices, weights, words[:used]
