"""Finds the phrases that say most about a set of documents, as those documents write them."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from heapq import nlargest
from itertools import chain, islice
from typing import NamedTuple

from crosscurrent.naming.passages import STOP_WORD, Passage

_TELLING_WORDS = 15  # a phrase is built around one of these
_PHRASES = 30  # that a name is chosen from, or fewer for a few documents
_MOST_WORDS, _MOST_FORMS = 4, 5  # in a phrase: without its stop words, and with them
_OUTSIDE_KEY_WORDS = 0.5  # the weight of a word that the model does not list, which may be noise
_LEAST_SHARE = 0.04  # of the documents, and two more, must hold a phrase: a rarer one would misrepresent them
_LEAST_LIFT = 0.05  # nats, so that the words of a subject that fills the run still rank by how common they are
# What a phrase's score is multiplied by. A name stands well alone; "gate" says less than "gate agent".
_PHRASE, _INNER_STOP_WORD, _LONE_COMMON_WORD, _LONE_CHARACTER = 1.35, 0.8, 0.7, 0.3
_LOWER_CASE_VOTES = 4  # titles and sentences capitalise any word, but a name is hardly ever in lower case
_USUALLY = 0.6  # the share of a phrase's uses that a neighbour must be in to become part of it
# English stop words that change what a phrase means: "on hold", "no response", "check in".
_OPENERS = frozenset({"on", "off", "no", "not", "never"})
_CLOSERS = frozenset({"in", "up", "out", "off", "down", "back"})

Weights = Mapping[int, float]  # by word
_Use = tuple[int, int, int]  # a passage, and the phrase's first and last form in it


class Phrase(NamedTuple):
    text: str
    words: frozenset[int]
    score: float


class WordRates:
    """The share of a run's documents that hold each word."""

    def __init__(self, passages: Collection[Passage]) -> None:
        self._counts, self._total = document_counts(passages), len(passages)

    def __getitem__(self, word: int) -> float:
        return (self._counts.get(word, 0) + 1) / (self._total + 2)


def document_counts(passages: Iterable[Passage]) -> Counter[int]:
    return Counter(chain.from_iterable(passage.vocabulary for passage in passages))


def word_weights(passages: Sequence[Passage], rates: WordRates, key_words: Collection[int]) -> dict[int, float]:
    """How common each word is here, times the log of how much more so than in the run. The most telling come first."""
    weights = {}
    for word, count in document_counts(passages).items():
        share = (count - 0.5) / len(passages)
        weight = share * max(math.log(share / rates[word]), _LEAST_LIFT)
        weights[word] = weight if word in key_words or not key_words else _OUTSIDE_KEY_WORDS * weight
    return dict(sorted(weights.items(), key=lambda pair: (-pair[1], pair[0])))


def find_phrases(passages: Sequence[Passage], weights: Weights) -> list[Phrase]:
    """The best first. A phrase is worth its words' weights, as far as those words usually come together."""
    telling, counts = set(islice(weights, _TELLING_WORDS)), document_counts(passages)
    least = min(len(passages), 2 + int(_LEAST_SHARE * len(passages)))
    uses = _uses(passages, {word for word, count in counts.items() if count >= least} | telling, telling)
    scores: dict[tuple[int, ...], float] = {}
    for words, own in uses.items():
        if telling.isdisjoint(words) or (len(words) > 1 and len(own) < least):
            continue
        own_weights = [weights[word] for word in words]
        # The second factor keeps the full name of a side issue from beating the one word that most documents share.
        score = sum(own_weights) * math.sqrt(max(own_weights))
        if len(words) == 1:
            scores[words] = score
        elif (count := len({use[0] for use in own})) >= least and len(set(words)) == len(words):
            cohesion = count / math.prod(counts[word] for word in words) ** (1 / len(words))
            scores[words] = score * _PHRASE * math.sqrt(cohesion * 2 / len(words))
    phrases = []
    for words in nlargest(min(_PHRASES, 4 + 2 * len(passages)), scores, key=scores.__getitem__):
        text, stop_words = _wording(passages, uses[words])
        score = scores[words] * _INNER_STOP_WORD**stop_words
        if len(words) == 1 and " " not in text and not text[0].isupper():
            score *= _LONE_CHARACTER if len(text) == 1 else _LONE_COMMON_WORD
        phrases.append(Phrase(text, frozenset(words), score))
    return sorted(phrases, key=lambda phrase: (-phrase.score, phrase.text))


def usual_spelling(spellings: Sequence[str]) -> str:
    """The commonest whatever its case, in the case that it would have in mid-sentence."""
    if len(set(spellings)) == 1:
        return spellings[0]
    counts, totals = Counter(spellings), Counter(map(str.lower, spellings))
    commonest = min(totals, key=lambda spelling: (-totals[spelling], len(spelling), spelling))

    def votes(spelling: str) -> tuple[float, str]:
        words = spelling.split()
        return counts[spelling] * _LOWER_CASE_VOTES ** (sum(map(str.islower, words)) - spelling.isupper()), spelling

    return max((spelling for spelling in counts if spelling.lower() == commonest), key=votes)


def _uses(passages: Sequence[Passage], usable: Set[int], telling: Set[int]) -> dict[tuple[int, ...], list[_Use]]:
    """Of phrases near a telling word. Stop words inside do not count, so "lost my bag" is a use of "lost bags"."""
    uses = defaultdict(list)
    for index, passage in enumerate(passages):
        if telling.isdisjoint(passage.vocabulary):
            continue
        forms = passage.words
        for first in [place for place, word in enumerate(forms) if word in usable]:
            if telling.isdisjoint(forms[first : first + _MOST_FORMS]):
                continue
            words: tuple[int, ...] = (forms[first],)
            uses[words].append((index, first, first))
            for last in range(first + 1, min(first + _MOST_FORMS, len(forms))):
                is_usable = forms[last] in usable
                if not (is_usable or forms[last] == STOP_WORD) or len(words) == _MOST_WORDS:
                    break
                if not passage.is_joined(last - 1):
                    break
                if is_usable:
                    words += (forms[last],)
                    uses[words].append((index, first, last))
    return uses


def _wording(passages: Sequence[Passage], uses: list[_Use]) -> tuple[str, int]:
    """How the phrase is best written, and how many stop words that leaves inside it."""
    lengths = [last - first for _, first, last in uses]
    length = max(set(lengths), key=lambda length: (lengths.count(length) / 4**length, -length))
    uses = [use for use in uses if use[2] - use[1] == length]
    index, first, last = uses[0]
    stop_words = passages[index].words[first:last].count(STOP_WORD)
    if len(uses) > 2:
        uses = _extended(passages, _extended(passages, uses, before=True), before=False)
    return usual_spelling([passages[index].written(first, last) for index, first, last in uses]), stop_words


def _extended(passages: Sequence[Passage], uses: list[_Use], before: bool) -> list[_Use]:
    """With the stop word that usually comes next to it, if that belongs there: "Jay Z", "iPhone 6", "on hold"."""
    longer = defaultdict(list)
    for index, first, last in uses:
        passage, place = passages[index], first - 1 if before else last + 1
        if place >= 0 and passage.is_joined(min(place, last)) and passage.words[place] == STOP_WORD:
            form = passage.text[passage.starts[place] : passage.ends[place]]
            is_label = form.isdecimal() or (len(form) == 1 and form.isupper())
            if form.lower() in _OPENERS if before else (is_label or form.lower() in _CLOSERS):
                longer[form.lower()].append((index, min(first, place), max(last, place)))
    usual = max(longer.values(), key=len, default=[])
    return usual if len(usual) >= _USUALLY * len(uses) else uses
