"""Names one topic or theme after another, each differently."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from crosscurrent.ingest.text import Tokenizer
from crosscurrent.naming.choosing import TakenNames, choose_phrases, typical_sentence
from crosscurrent.naming.passages import Passage
from crosscurrent.naming.phrases import WordRates, find_phrases, word_weights
from crosscurrent.naming.sampling import Excerpt, Subject
from crosscurrent.naming.spelling import Speller
from crosscurrent.store.catalogue import Naming
from crosscurrent.store.schema import WORD_SEPARATOR

LISTED_WORDS = 10
_THEME_PHRASES = 3
_COPY_WORDS = 5  # shorter texts can have the same words by chance

Spellings = dict[tuple[str, int, str | None, int], str]  # by level, id, source and word


class KeyWord(NamedTuple):
    source: str | None
    word: int
    spelling: str


class Namer:
    def __init__(
        self, tokenizer: Tokenizer, run: Sequence[Excerpt], others: Iterable[Naming], spellings: Spellings
    ) -> None:
        """`run` is a sample of all documents, and `others` are the names that stay."""
        self.spellings = spellings
        self._tokenizer, self._rates = tokenizer, WordRates(_without_copies(run))
        self._taken = {"topic": TakenNames(), "theme": TakenNames()}
        for naming in others:
            self._taken[naming.level].add(naming.name)

    def name(
        self, subject: Subject, size: int, excerpts: list[Excerpt], key_words: list[KeyWord], present: Naming | None
    ) -> Naming:
        taken, at_least = self._taken[subject[0]], _THEME_PHRASES if subject[0] == "theme" else 1
        passages = _without_copies(excerpts)
        weights = word_weights(passages, self._rates, {each.word for each in key_words if each.source is None})
        chosen = choose_phrases(find_phrases(passages, weights), taken, present.name if present else "", at_least)
        name = WORD_SEPARATOR.join(phrase.text for phrase in chosen)
        taken.add(name)
        sentence = typical_sentence(passages, weights, {word for phrase in chosen for word in phrase.words})
        # The model has no key words for a retired topic, or for one that a user has just made.
        listed = key_words or [KeyWord(None, word, "") for word in list(weights)[:LISTED_WORDS]]
        words = self._respell(subject, excerpts, listed)
        if present and present.name == name:
            return present._replace(sentence=sentence, words=words, documents=size)
        return Naming(*subject, name, sentence, words, size)

    def _respell(self, subject: Subject, excerpts: list[Excerpt], key_words: list[KeyWord]) -> str:
        """Notes the spellings that differ from the stored ones, and returns the words of all sources together."""
        speller, common = Speller(excerpts, {each.word for each in key_words}, self._tokenizer), []
        for source, word, stored in key_words:
            spelling = speller.spell(word, stored, source)
            if stored and spelling != stored:
                self.spellings[*subject, source, word] = spelling
            if source is None:
                common.append(spelling)
        return WORD_SEPARATOR.join(common)


def _without_copies(excerpts: Sequence[Excerpt]) -> list[Passage]:
    passages = (excerpt.passage for excerpt in excerpts)
    return list({p.vocabulary if len(p.vocabulary) >= _COPY_WORDS else p.text: p for p in passages}.values())
