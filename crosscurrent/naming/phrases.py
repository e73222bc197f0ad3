"""Finds the phrases that say most about a set of documents, as those documents write them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crosscurrent.naming.passages import STOP_WORD, Passages
from crosscurrent.naming.spelling import usual_spelling

_TELLING_WORDS = 15  # a phrase is built around one of these
_PHRASES = 30  # that a name is chosen from, or fewer for a few documents
_MOST_WORDS, _MOST_FORMS = 4, 5  # in a phrase: without its stop words, and with them
_OUTSIDE_KEY_WORDS = 0.5  # the weight of a word that the model does not list, which may be noise
_LEAST_SHARE = 0.04  # of the documents, and two more, must hold a phrase: a rarer one would misrepresent them
_LEAST_LIFT = 0.05  # nats, so that the words of a subject that fills the run still rank by how common they are
# What a phrase's score is multiplied by. A name stands well alone; "gate" says less than "gate agent".
_PHRASE, _INNER_STOP_WORD, _LONE_COMMON_WORD, _LONE_CHARACTER, _CUT = 1.35, 0.8, 0.7, 0.1, 0.02
_USUALLY = 0.6  # the share of a phrase's uses that a neighbour must be in to become part of it
_WORDED_USES = 25  # that a phrase's wording is taken from
# English stop words that change what a phrase means: "on hold", "no response", "call back".
_OPENERS = frozenset({"on", "off", "no", "not", "never"})
_CLOSERS = frozenset({"up", "out", "off", "down", "back"})
_MIXERS = np.array([0, *(pow(0x9E3779B97F4A7C15, n + 1, 2**64) for n in range(_MOST_FORMS))], np.uint64)

_Use = tuple[int, int]  # a phrase's first and last form


class Phrase(NamedTuple):
    text: str
    words: frozenset[int]
    score: float


def word_rates(passages: Passages, run: Sequence[int]) -> np.ndarray:
    """Return the share of a run's documents that hold each word, from a sample of them."""
    places = passages.places(run := passages.without_copies(run))
    counts = np.bincount(passages.words[places], passages.is_first_in_passage[places], len(passages.hashes))
    return (counts + 1) / (len(run) + 2)


class Sample:
    """A subject's passages, with copies counted once.

    A word's weight is how common it is here, times the log of how much more so than in the run.
    """

    def __init__(self, passages: Passages, own: Sequence[int], rates: np.ndarray, key_words: Sequence[int]) -> None:
        own = passages.without_copies(own)
        self.passages, self.size, self.places = passages, len(own), passages.places(own)
        held = passages.words[self.places[passages.is_first_in_passage[self.places]]]
        words, counts = np.unique(held, return_counts=True)
        shares = (counts - 0.5) / max(self.size, 1)
        weights = shares * np.maximum(np.log(shares / rates[words]), _LEAST_LIFT)
        if key_words:
            weights[(words[:, None] != passages.words_of(key_words)).all(axis=1)] *= _OUTSIDE_KEY_WORDS
        self.ranked = words[np.argsort(-weights, kind="stable")]  # the most telling first
        self.counts, self.weights = np.zeros(len(rates), np.int32), np.zeros(len(rates), np.float32)  # by word
        self.counts[words], self.weights[words] = counts, weights


class _Uses(NamedTuple):
    """The places where a sample has phrases."""

    passages: Passages
    phrases: np.ndarray
    firsts: np.ndarray
    lasts: np.ndarray
    is_whole: np.ndarray


@dataclass
class Candidate:
    """A phrase that has not been worded yet. Wording can only lower its score."""

    words: frozenset[int]
    score: float
    _number: int
    _uses: _Uses

    @cached_property
    def phrase(self) -> Phrase:
        passages, phrases, firsts, lasts, is_whole = self._uses
        own = (phrases == self._number).nonzero()[0]
        own = (whole if len(whole := own[is_whole[own]]) else own)[:_WORDED_USES]
        text, stop_words = _wording(passages, list(zip(firsts[own].tolist(), lasts[own].tolist(), strict=True)))
        score = self.score * _INNER_STOP_WORD**stop_words
        if len(self.words) == 1 and " " not in text and not text[0].isupper():
            score *= _LONE_CHARACTER if len(text) == 1 else _LONE_COMMON_WORD
        return Phrase(text, self.words, score)


def find_phrases(sample: Sample) -> list[Candidate]:
    """Return the best first. A phrase is worth its words' weights, as far as those words usually come together.

    Stop words inside do not count, so "lost my bag" is a use of "lost bags".
    """
    if not len(sample.ranked):
        return []
    passages, bonds = sample.passages, sample.passages.bonds
    least = min(sample.size, 2 + int(_LEAST_SHARE * sample.size))
    is_telling = np.zeros(len(sample.counts), bool)
    is_telling[sample.ranked[:_TELLING_WORDS]] = True
    is_usable = is_telling | (sample.counts >= least)

    # A column for each form that may begin a phrase, and a row for each form that may end it.
    spans = np.arange(_MOST_FORMS)[:, None] + sample.places[is_usable[passages.words[sample.places]]]
    words = passages.words.take(spans, mode="clip")
    is_word = is_usable[words]
    goes_on = (is_word | (words == STOP_WORD)) & bonds.is_joined.take(spans - 1, mode="clip")
    goes_on[0] = True
    lengths = is_word.cumsum(axis=0)
    is_use = is_word & np.logical_and.accumulate(goes_on) & np.logical_or.accumulate(is_telling[words])
    rows, columns = (is_use & (lengths <= _MOST_WORDS)).nonzero()
    keys = (passages.hashes[words] * _MIXERS[lengths]).cumsum(axis=0)[rows, columns]
    _, examples, phrases = np.unique(keys, return_index=True, return_inverse=True)
    firsts, lasts = spans[0, columns], spans[rows, columns]
    uses = _Uses(passages, phrases, firsts, lasts, ~(bonds.needs_previous[firsts] | bonds.needs_next[lasts]))

    # Now a column for each phrase, with its words.
    words = words[:, columns[examples]] * (np.arange(_MOST_FORMS)[:, None] <= rows[examples])
    lengths, weights = lengths[rows[examples], columns[examples]], sample.weights[words]
    holders = np.sort(phrases << 32 | passages.owners[firsts])
    counts = np.bincount(holders >> 32, np.diff(holders, prepend=-1) > 0)
    cohesion = counts / np.maximum(sample.counts[words], 1.0).prod(axis=0) ** (1 / lengths)
    # The second factor keeps the full name of a side issue from beating the one word that most documents share.
    scores = weights.sum(axis=0) * np.sqrt(weights.max(axis=0))
    scores = scores * np.where(lengths == 1, 1, (counts >= least) * _PHRASE * np.sqrt(cohesion * 2 / lengths))
    scores *= _CUT + (1 - _CUT) * np.bincount(phrases, uses.is_whole) / np.bincount(phrases)
    best = np.argsort(-scores, kind="stable")[: min(_PHRASES, 4 + 2 * sample.size)]
    found = zip(words[:, best].T.tolist(), scores[best].tolist(), best.tolist(), lengths[best].tolist(), strict=True)
    return [
        Candidate(distinct, score, number, uses)
        for own, score, number, length in found
        if score and len(distinct := frozenset(filter(None, own))) == length
    ]


def _wording(passages: Passages, uses: list[_Use]) -> tuple[str, int]:
    """Return how the phrase is best written, and how many stop words that leaves inside it."""
    lengths = [last - first for first, last in uses]
    length = max(set(lengths), key=lambda length: (lengths.count(length) / 4**length, -length))
    uses = [use for use in uses if use[1] - use[0] == length]
    stop_words = passages.words[uses[0][0] : uses[0][1]].tolist().count(STOP_WORD)
    uses = _extended(passages, _extended(passages, uses, before=True), before=False)
    return usual_spelling([passages.written(*use) for use in uses]), stop_words


def _extended(passages: Passages, uses: list[_Use], before: bool) -> list[_Use]:
    """Add the stop word that usually comes next to a phrase, if it belongs there: "iPhone 6", "on hold", "All-Star"."""
    longer, bonds = defaultdict(list), passages.bonds
    for first, last in uses:
        place, gap = (first - 1, first - 1) if before else (last + 1, last)
        if bonds.is_joined.item(gap) and passages.words.item(place) == STOP_WORD:
            form = passages.text[passages.starts.item(place) : passages.ends.item(place)]
            is_label = form.isdecimal() or (len(form) == 1 and form.isupper())
            belongs = form.lower() in _OPENERS if before else (is_label or form.lower() in _CLOSERS)
            if (belongs and len(uses) > 2) or bonds.is_hyphenated.item(gap):
                longer[form.lower()].append((min(first, place), max(last, place)))
    usual = max(longer.values(), key=len, default=[])
    return usual if len(usual) >= _USUALLY * len(uses) else uses
