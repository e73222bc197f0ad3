"""Names one topic or theme after another, each differently."""

from collections.abc import Iterable
from typing import NamedTuple

from crosscurrent.ingest.text import Tokenizer
from crosscurrent.naming.choosing import TakenNames, choose_phrases, typical_sentence
from crosscurrent.naming.phrases import Sample, find_phrases, word_rates
from crosscurrent.naming.sampling import Samples, Subject
from crosscurrent.naming.spelling import Speller
from crosscurrent.store.catalogue import Naming
from crosscurrent.store.schema import WORD_SEPARATOR

LISTED_WORDS = 10
_THEME_PHRASES = 3

Spellings = dict[tuple[str, int, str | None, int], str]  # by level, id, source and word


class KeyWord(NamedTuple):
    source: str | None
    word: int
    spelling: str


class Namer:
    def __init__(
        self, samples: Samples, tokenizer: Tokenizer, others: Iterable[Naming], spellings: Spellings, mentions: bool
    ) -> None:
        """Set up the namer. `others` are the names that stay. With `mentions`, the samples are of passages."""
        self.spellings, self._subject_namer = spellings, None
        if mentions:
            from crosscurrent.naming.subjects import SubjectNamer  # slow to load

            self._subject_namer = SubjectNamer(samples, tokenizer)
        self._samples, self._tokenizer, self._rates = samples, tokenizer, word_rates(samples.passages, samples.run)
        self._taken = {"topic": TakenNames(), "theme": TakenNames()}
        for naming in others:
            self._taken[naming.level].add(naming.name)

    def name(self, subject: Subject, size: int, key_words: list[KeyWord], present: Naming | None) -> Naming:
        taken, at_least = self._taken[subject[0]], _THEME_PHRASES if subject[0] == "theme" else 1
        passages, common = self._samples.passages, [each.word for each in key_words if each.source is None]
        sample = Sample(passages, self._samples.subjects[subject], self._rates, common)
        chosen = choose_phrases(find_phrases(sample), taken, present.name if present else "", at_least)
        name = self._subject_namer.name(subject, common) if self._subject_namer else ""
        name = name or WORD_SEPARATOR.join(phrase.text for phrase in chosen)
        taken.add(name)
        sentence = typical_sentence(sample, {word for phrase in chosen for word in phrase.words})
        # The model has no key words for a retired topic, or for one that a user has just made.
        weightiest = passages.hashes[sample.ranked[:LISTED_WORDS]].tolist()
        words = self._respell(subject, key_words or [KeyWord(None, word, "") for word in weightiest])
        if present and present.name == name:
            return present._replace(sentence=sentence, words=words, documents=size)
        return Naming(*subject, name, sentence, words, size)

    def _respell(self, subject: Subject, key_words: list[KeyWord]) -> str:
        """Note the spellings that differ from the stored ones, and return the words of all sources together."""
        speller, common = Speller(self._samples, subject, {each.word for each in key_words}, self._tokenizer), []
        for source, word, stored in key_words:
            spelling = speller.spell(word, stored, source)
            if stored and spelling != stored:
                self.spellings[*subject, source, word] = spelling
            if source is None:
                common.append(spelling)
        inside = {character for word in common if len(word) > 1 for character in word}  # 英, beside 英伟达
        return WORD_SEPARATOR.join(word for word in dict.fromkeys(common) if word not in inside)
