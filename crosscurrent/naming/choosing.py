"""Puts a name together from phrases, and picks a typical sentence."""

from bisect import insort
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from crosscurrent.naming.phrases import Candidate, Phrase, Sample
from crosscurrent.store.schema import WORD_SEPARATOR

_LOYALTY = 2  # how much better a phrase must be to oust one that is in the present name
_ENOUGH_WORDS = 3
_LEAST_FURTHER = 0.08  # a further phrase's score, as a share of the first one's...
_LEAST_AFTER_PHRASE = 0.35  # ...and once the name has two words
_LONGEST_NAME = 48  # characters, unless it takes more to tell it from another
_SENTENCE_WORDS = 7  # without stop words: the length at which a sentence is neither cryptic nor rambling
_LONGEST_SENTENCE = 200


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


def choose_phrases(candidates: Sequence[Candidate], taken: TakenNames, present: str, at_least: int) -> list[Phrase]:
    """Return the best phrase, and as many more as it takes to be clear and distinct. No word comes twice."""
    loyal = present.casefold().split(WORD_SEPARATOR)

    def merit(phrase: Phrase) -> float:
        return phrase.score * (_LOYALTY if phrase.text.casefold() in loyal else 1)

    def best_first() -> Iterator[Phrase]:
        """Yield phrases, the best first. Wording is slow and only lowers a score, so it is put off until needed."""
        worded: list[Phrase] = []
        for candidate in candidates:
            while worded and merit(worded[0]) > candidate.score * (_LOYALTY if present else 1):
                yield worded.pop(0)
            if all(candidate.words.isdisjoint(other.words) for other in chosen):
                insort(worded, candidate.phrase, key=lambda phrase: (-merit(phrase), phrase.text))
        yield from worded

    chosen: list[Phrase] = []
    for phrase in best_first():
        if any(_overlap(phrase, other) for other in chosen):
            continue
        if chosen and not _needs(chosen, phrase, merit(phrase) / merit(chosen[0]), taken, at_least):
            break
        # Two words that the documents also write together, as in "GM recall", are one phrase.
        both = phrase.words | chosen[0].words if len(chosen) == 1 else None
        whole = next((each.phrase for each in candidates if each.words == both), None)
        if whole and whole.score >= phrase.score / 4 and WORD_SEPARATOR.join(loyal[:2]) != _text([*chosen, phrase]):
            chosen[0] = whole._replace(score=chosen[0].score)
        else:
            chosen.append(phrase)
    return sorted(chosen, key=lambda p: loyal.index(p.text.casefold()) if p.text.casefold() in loyal else len(loyal))


def _overlap(one: Phrase, other: Phrase) -> bool:
    """Return whether they share a word. In scripts without spaces, one word may also hold another."""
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


def typical_sentence(sample: Sample, name_words: Collection[int]) -> str | None:
    """Return the sentence that is richest in the telling words for its length, and above all in the name's."""
    passages = sample.passages
    places = sample.places[passages.is_first_in_sentence[sample.places]]
    if not len(places):
        return None
    words = passages.words[places]
    worth = sample.weights[words] ** 0.7 * np.where((words[:, None] == list(name_words)).any(axis=1), 1.5, 1)
    firsts = np.flatnonzero(np.diff(passages.sentences[places], prepend=-1))
    scores = np.add.reduceat(worth, firsts) / np.maximum(np.diff(firsts, append=len(places)), _SENTENCE_WORDS) ** 0.5
    best, best_score = "", -1.0
    for index in np.argsort(-scores, kind="stable").tolist():
        if scores[index] <= best_score:
            break
        sentence, is_intact = passages.sentence(places[firsts[index]])
        # A sentence that has lost a link or a handle from its middle reads badly.
        score = scores[index] * (1 if is_intact else 0.6) * min(1, _LONGEST_SENTENCE / len(sentence))
        if score > best_score:
            best, best_score = sentence, score
    return best if len(best) <= _LONGEST_SENTENCE else best[:_LONGEST_SENTENCE].rsplit(" ", 1)[0] + "…"
