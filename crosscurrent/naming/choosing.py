"""Puts a name together from phrases, and picks a typical sentence."""

from collections.abc import Collection, Sequence
from heapq import nlargest
from itertools import islice

from crosscurrent.naming.passages import Passage
from crosscurrent.naming.phrases import Phrase, Weights
from crosscurrent.store.schema import WORD_SEPARATOR

_LOYALTY = 2  # how much better a phrase must be to oust one that is in the present name
_ENOUGH_WORDS = 3
_LEAST_FURTHER = 0.08  # a further phrase's score, as a share of the first one's...
_LEAST_AFTER_PHRASE = 0.35  # ...and once the name has two words
_LONGEST_NAME = 48  # characters, unless it takes more to tell it from another
_SENTENCE_WORDS = 7  # without stop words: the length at which a sentence is neither cryptic nor rambling
_LONGEST_SENTENCE = 200
_SENTENCE_PASSAGES = 15  # those with most of the telling words are searched


class TakenNames:
    """The names that a new one must differ from, by more than the order or case of its phrases."""

    def __init__(self) -> None:
        self._names: set[frozenset[str]] = set()
        self._leads: set[str] = set()

    def add(self, name: str) -> None:
        phrases = name.casefold().split(WORD_SEPARATOR)
        self._names.add(frozenset(phrases))
        self._leads.add(phrases[0])

    def leads_with(self, phrase: Phrase) -> bool:
        return phrase.text.casefold() in self._leads

    def holds(self, phrases: Sequence[Phrase]) -> bool:
        return frozenset(phrase.text.casefold() for phrase in phrases) in self._names


def choose_phrases(phrases: Sequence[Phrase], taken: TakenNames, present: str, at_least: int = 1) -> list[Phrase]:
    """The best phrase, and as many more as it takes to be clear and distinct. No word comes twice."""
    loyal = present.casefold().split(WORD_SEPARATOR)

    def merit(phrase: Phrase) -> float:
        return phrase.score * (_LOYALTY if phrase.text.casefold() in loyal else 1)

    chosen: list[Phrase] = []
    for phrase in sorted(phrases, key=merit, reverse=True):
        if any(_overlap(phrase, other) for other in chosen):
            continue
        if chosen and not _needs(chosen, phrase, merit(phrase) / merit(chosen[0]), taken, at_least):
            break
        # Two words that the documents also write together, as in "GM recall", are one phrase.
        both = phrase.words | chosen[0].words if len(chosen) == 1 else None
        whole = next((other for other in phrases if other.words == both and other.score >= phrase.score / 4), None)
        chosen = (
            [whole._replace(score=chosen[0].score)]
            if whole and WORD_SEPARATOR.join(loyal[:2]) != _text([*chosen, phrase])
            else [*chosen, phrase]
        )
    return sorted(chosen, key=lambda p: loyal.index(p.text.casefold()) if p.text.casefold() in loyal else len(loyal))


def _overlap(one: Phrase, other: Phrase) -> bool:
    """The second test is for scripts without spaces, in which one word may hold another."""
    shorter, longer = sorted((one.text, other.text), key=len)
    return not one.words.isdisjoint(other.words) or (shorter in longer and not shorter.isascii())


def _text(phrases: Sequence[Phrase]) -> str:
    return WORD_SEPARATOR.join(phrase.text for phrase in phrases).casefold()


def _needs(chosen: Sequence[Phrase], phrase: Phrase, merit: float, taken: TakenNames, at_least: int) -> bool:
    if taken.holds(chosen) or (len(chosen) == 1 and taken.leads_with(chosen[0])):
        return True
    if sum(len(each.text) for each in (*chosen, phrase)) > _LONGEST_NAME:
        return False
    words = sum(len(each.words) for each in chosen)
    if len(chosen) < at_least or words == 1:
        return merit >= _LEAST_FURTHER
    return words < _ENOUGH_WORDS and merit >= _LEAST_AFTER_PHRASE


def typical_sentence(passages: Sequence[Passage], weights: Weights, name_words: Collection[int]) -> str | None:
    """The one that is richest in the telling words for its length, and above all in the name's."""
    best, best_score = None, -1.0
    strongest = set(islice(weights, _SENTENCE_WORDS))
    for passage in nlargest(_SENTENCE_PASSAGES, passages, key=lambda each: len(each.vocabulary & strongest)):
        for sentence, words in passage.sentences():
            score = sum(weights.get(word, 0) ** 0.7 * (1.5 if word in name_words else 1) for word in words)
            score /= max(len(words), _SENTENCE_WORDS) ** 0.5
            if score > best_score:
                # A sentence that has lost a link or a handle from its middle reads badly.
                score *= (1 if sentence in passage.original else 0.6) * min(1, _LONGEST_SENTENCE / len(sentence))
            if score > best_score:
                best, best_score = sentence, score
    if best and len(best) > _LONGEST_SENTENCE:
        return best[:_LONGEST_SENTENCE].rsplit(" ", 1)[0] + "…"
    return best
