"""Texts to tokens, each by the rules of its own language."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import chain, compress, pairwise
from operator import lt
from typing import NamedTuple

import numpy as np

from crosscurrent.ingest.language.chinese import HAS_HAN
from crosscurrent.ingest.language.cleaning import clean, prepare
from crosscurrent.ingest.language.forms import find_forms, split, with_syllable_pairs
from crosscurrent.ingest.language.identification import identify
from crosscurrent.ingest.language.indexing import DROPPED, IndexedForms
from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.language.shared import romanised_name, shared_number
from crosscurrent.ingest.language.table import LANGUAGES, Language
from crosscurrent.ingest.language.terms import Terms
from crosscurrent.ingest.language.words import PLAIN, WordRules
from crosscurrent.tokens import Tokens, word_hash

_CACHED_FORMS = 100_000  # of each language
_LONG_FORM = 40  # never cached, so that the cache is bounded in bytes too
_SCANNED_FROM = 500_000  # characters, from which the compiled scan repays its loading
_SCANNED_CHARACTERS = 40_000_000  # at a time, which bounds its memory
_PIECE_CHARACTERS = 1_000_000  # that a helper process takes at a time
_SHARED_FROM = 60_000_000  # characters of English, from which helper processes repay their start
_JIEBA_COST = 36  # of a character, in English ones, allowing for each helper's loading of the dictionary


class PlacedForms(NamedTuple):
    """Form `i` is `text[starts[i]:ends[i]]`. A stop word or a number has the hash 0."""

    text: str  # without links, handles and markup
    starts: Sequence[int]
    ends: Sequence[int]
    hashes: Sequence[int]


class _KnownForms(dict[str, tuple[int, int]]):
    """One language's cache. A plain look-up is several times quicker than `lru_cache`'s."""

    def __init__(self, look_up: Callable[[str], tuple[int, int]]) -> None:
        self._look_up = look_up

    def __missing__(self, form: str) -> tuple[int, int]:
        found = self._look_up(form)
        if len(self) >= _CACHED_FORMS:
            self.clear()
        if len(form) < _LONG_FORM:
            self[form] = found
        return found


class Tokenizer:
    """A text's words depend on that text, its language and the settings alone. Not for two threads at once."""

    def __init__(self, settings: TextSettings, processes: int = 1) -> None:
        self.settings, self._processes = settings, processes
        stop_phrases = (word for word in settings.stop_words if len(find_forms(word)) > 1)
        self._terms = Terms([*settings.user_words, *stop_phrases])
        self._rules = cache(lambda code: WordRules(settings, self._language(code)))
        self._known = cache(lambda code: _KnownForms(partial(self._look_up, code)))

    def tokenize(self, texts: Sequence[str], languages: np.ndarray | None = None) -> Tokens:
        """Without `languages`, a code for each text, they are told as if the texts came from one source."""
        if languages is None:
            languages = identify(texts).languages
        codes, groups, sizes = np.unique(languages, return_inverse=True, return_counts=True)
        if len(codes) <= 1:
            tokens = self._tokenize(texts, str(codes[0]) if len(codes) else "en")
        else:
            # The largest language first, so that a word that several have gets its spelling.
            members = [np.flatnonzero(groups == group) for group in np.argsort(-sizes, kind="stable")]
            parts = [self._tokenize([texts[i] for i in own.tolist()], str(languages[own[0]])) for own in members]
            tokens = Tokens.concatenate(parts).take(np.argsort(np.concatenate(members)))
        return replace(tokens, languages=languages if self.settings.language_rules else None)

    def words(self, text: str, language: str) -> PlacedForms:
        """All the forms of a text, in order."""
        placed = self.placed_tokens(text, language)
        if all(is_written := list(map(lt, placed.starts, placed.ends))):
            return placed
        return PlacedForms(placed.text, *(list(compress(column, is_written)) for column in placed[1:]))

    def placed_tokens(self, text: str, language: str) -> PlacedForms:
        """As `words`, with one for every token. A pair of syllables, or a term that was respaced, has no length."""
        cleaned, rules, starts, ends, end = clean(text), self._language(language), [], [], 0
        forms, has_pairs, find = self._forms(cleaned, rules), rules.breaks == "syllables", cleaned.find
        for form in forms:
            if (start := -1 if has_pairs and " " in form else find(form, end)) < 0:
                start = end
            else:
                end = start + len(form)
            starts.append(start)
            ends.append(end)
        return PlacedForms(cleaned, starts, ends, [each[0] for each in self._look_up_all(language, forms)])

    def hash_words(self, words: Sequence[str], languages: Sequence[str] = ()) -> list[np.ndarray]:
        """The hashes of each of a user's words and phrases, once for each way that its language or these read it."""
        codes = {"en", *identify([*words, " ".join(words)]).languages.tolist(), *languages}
        readings = {tuple(np.sort(self._tokenize([word], code).words).tolist()) for word in words for code in codes}
        return [np.array(reading, np.uint64) for reading in sorted(readings) if reading]

    def _language(self, code: str) -> Language:
        return LANGUAGES.get(code, PLAIN) if self.settings.language_rules else PLAIN

    def _tokenize(self, texts: Sequence[str], code: str) -> Tokens:
        indexed = self._index_in_pieces(texts, code) if self._is_worth_sharing(texts) else self._index(code, texts)
        found = self._look_up_all(code, indexed.forms)
        return indexed.tokens(*np.fromiter(chain.from_iterable(found), np.uint64, 2 * len(found)).reshape(-1, 2).T)

    def _look_up_all(self, code: str, forms: Sequence[str]) -> list[tuple[int, int]]:
        is_churn = len(forms) >= _CACHED_FORMS
        return list(map(partial(self._look_up, code) if is_churn else self._known(code).__getitem__, forms))

    def _index(self, code: str, texts: Sequence[str]) -> IndexedForms:
        language = self._language(code)
        if self._terms or language.breaks != "spaces" or sum(map(len, texts)) < _SCANNED_FROM:
            return IndexedForms.of(self._forms(clean(text), language) for text in texts)
        from crosscurrent.ingest.language.scanning import scan

        cut = partial(split, language=language, segmenter=self.settings.segmenter)
        parts = [scan([prepare(clean(text)) for text in part], cut) for part in _pieces(texts, _SCANNED_CHARACTERS)]
        return parts[0] if len(parts) == 1 else IndexedForms.joined(parts)

    def _is_worth_sharing(self, texts: Sequence[str]) -> bool:
        if self._processes == 1:
            return False
        chinese_cost = _JIEBA_COST if self.settings.segmenter == "jieba" else 1
        costs = (len(text) * (1 if text.isascii() or not HAS_HAN.search(text) else chinese_cost) for text in texts)
        return sum(costs) >= _SHARED_FROM

    def _index_in_pieces(self, texts: Sequence[str], code: str) -> IndexedForms:
        """The same as `_index`. Unlike the standard pools, loky's does not run the user's script again."""
        from loky import get_reusable_executor

        pieces = _pieces(texts, min(_PIECE_CHARACTERS, sum(map(len, texts)) // (4 * self._processes) + 1))
        settings = self.settings.model_dump_json(include=set(TextSettings.model_fields))
        executor = get_reusable_executor(self._processes)
        return IndexedForms.joined(executor.map(partial(_index_piece, settings, code), pieces))

    def _forms(self, cleaned: str, language: Language) -> list[str]:
        forms: list[str] = []
        for index, part in enumerate(self._terms.split(cleaned)):
            if index % 2:
                forms.append(part)
            elif language.breaks == "syllables":
                forms += with_syllable_pairs(prepare(part))
            else:
                forms += split(prepare(part), language, self.settings.segmenter)
        return forms

    def _look_up(self, code: str, form: str) -> tuple[int, int]:
        """A form's hash, and the hash that other languages would give it, if that is another."""
        stem = self._rules(code).word(form)
        if stem is None:
            number = shared_number(form)
            return DROPPED, word_hash(number) if number else DROPPED
        name = None if code == "en" and form.isascii() else romanised_name(form)
        shared = self._rules("en").word(name) if name else None
        return word_hash(stem), word_hash(shared) if shared and shared != stem else DROPPED


def _pieces(texts: Sequence[str], characters: int) -> list[Sequence[str]]:
    """Runs of texts, each of about so many characters."""
    starts = np.flatnonzero(np.diff(np.cumsum([len(text) for text in texts]) // characters, prepend=-1)).tolist()
    return [texts[start:end] for start, end in pairwise([*starts, len(texts)])]


@lru_cache(1)
def _tokenizer(settings: str) -> Tokenizer:
    return Tokenizer(TextSettings.model_validate_json(settings))


def _index_piece(settings: str, code: str, texts: Sequence[str]) -> IndexedForms:
    return _tokenizer(settings)._index(code, texts)
