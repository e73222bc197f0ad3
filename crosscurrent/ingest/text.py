"""Texts to tokens, each by the rules of its own language."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, pairwise
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from crosscurrent.ingest.language.chinese import HAS_HAN
from crosscurrent.ingest.language.cleaning import clean, prepare
from crosscurrent.ingest.language.forms import find_forms, split, with_syllable_pairs
from crosscurrent.ingest.language.identification import identify
from crosscurrent.ingest.language.indexing import DROPPED, FormTable, IndexedForms
from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.language.shared import romanised_name, shared_number
from crosscurrent.ingest.language.table import LANGUAGES, Language
from crosscurrent.ingest.language.terms import Terms
from crosscurrent.ingest.language.words import PLAIN, WordRules
from crosscurrent.tokens import Tokens, word_hash

_TABLE_BYTES = 100_000_000  # of all languages' tables, past which they start afresh
_SCANNED_FROM = 200_000  # characters of a language in all, from which the compiled scan repays its loading
_SHARED_FROM = 1_500_000  # characters that jieba has to cut, from which helper processes repay their start
_SHARES = 4  # of that work, for each helper


class PlacedForms(NamedTuple):
    """A text's forms: form `i` is `text[starts[i]:ends[i]]`. A stop word or a number has the hash 0."""

    text: str  # without links, handles and markup
    starts: list[int]
    ends: list[int]
    hashes: np.ndarray


class _Tables(dict[str, FormTable]):
    """A table for each language. Tokenizers with the same settings share these, so naming finds its words known."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.characters = Counter[str]()  # that have been read in each language


_tables: WeakValueDictionary[str, _Tables] = WeakValueDictionary()


class Tokenizer:
    """Turns texts into words, which depend on the text, its language and the settings alone."""

    def __init__(self, settings: TextSettings, processes: int = 1) -> None:
        self.settings, self._processes = settings, processes
        stop_phrases = (word for word in settings.stop_words if len(find_forms(word)) > 1)
        self._terms = Terms([*settings.user_words, *stop_phrases])
        self._rules = cache(lambda code: WordRules(settings, self._language(code)))
        self._tables = _tables.setdefault(settings.model_dump_json(include=set(TextSettings.model_fields)), _Tables())

    def tokenize(self, texts: Sequence[str], languages: np.ndarray | None = None) -> Tokens:
        """Return the texts' words. Without `languages`, a code for each, they are told as if from one source."""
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

    def place(self, texts: Sequence[str], language: str) -> list[PlacedForms]:
        """Return all the forms of each text. A pair of syllables, or a term that was respaced, has no length."""
        cleaned, has_pairs = list(map(clean, texts)), self._language(language).breaks == "syllables"
        indexed, placed = self._index(cleaned, language), []
        written, hashes = indexed.spell(indexed.written), indexed.traits["word"][indexed.written]
        if has_pairs:
            written = [form * (" " not in form) for form in written]
        for text, (first, stop) in zip(cleaned, pairwise(indexed.offsets.tolist()), strict=True):
            starts, ends, end, find = [], [], 0, text.find
            for form in written[first:stop]:
                if (start := find(form, end)) < 0:
                    start = end
                else:
                    end = start + len(form)
                starts.append(start)
                ends.append(end)
            placed.append(PlacedForms(text, starts, ends, hashes[first:stop]))
        return placed

    def hash_form(self, form: str, language: str) -> int:
        """Return the hash of one written form, or 0 for a stop word."""
        word = self._rules(language).word(form)
        return DROPPED if word is None else word_hash(word)

    def hash_words(self, words: Sequence[str], languages: Sequence[str] = ()) -> list[np.ndarray]:
        """Return the hashes of each of a user's phrases, once for each way that its language or these read it."""
        codes = {"en", *identify([*words, " ".join(words)]).languages.tolist(), *languages}
        readings = {tuple(np.sort(self._tokenize([word], code).words).tolist()) for word in words for code in codes}
        return [np.array(reading, np.uint64) for reading in sorted(readings) if reading]

    def _language(self, code: str) -> Language:
        return LANGUAGES.get(code, PLAIN) if self.settings.language_rules else PLAIN

    def _tokenize(self, texts: Sequence[str], code: str) -> Tokens:
        return self._index(list(map(clean, texts)), code).tokens()

    def _index(self, cleaned: Sequence[str], code: str) -> IndexedForms:
        language, tables = self._language(code), self._tables
        with tables.lock:
            if sum(table.bytes for table in tables.values()) > _TABLE_BYTES:
                tables.clear()
            if code not in tables:
                tables[code] = FormTable(partial(_look_up, self._rules(code), self._rules("en"), code == "en"))
            table = tables.pop(code)  # so that an interruption leaves no table half changed
            tables.characters[code] += sum(map(len, cleaned))
            if self._terms or language.breaks == "syllables" or tables.characters[code] < _SCANNED_FROM:
                indexed = table.index_forms(self._forms(text, language) for text in cleaned)
            else:  # no form spans two pieces
                indexed = table.index_pieces(list(map(prepare, cleaned)), partial(self._split, language))
            tables[code] = table
        return indexed

    def _split(self, language: Language, pieces: list[str]) -> Iterable[list[str]]:
        """Return each piece's forms. Unlike the standard pools, loky's does not run the user's script again."""
        cut = partial(_split_all, language, self.settings.segmenter)
        may_share = self._processes > 1 and self.settings.segmenter == "jieba" and language.breaks == "jieba"
        if not may_share or sum(map(len, filter(HAS_HAN.search, pieces))) < _SHARED_FROM:
            return cut(pieces)
        from loky import get_reusable_executor

        size = len(pieces) // (_SHARES * self._processes) + 1
        shares = (pieces[start : start + size] for start in range(0, len(pieces), size))
        return chain.from_iterable(get_reusable_executor(self._processes).map(cut, shares))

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


def _split_all(language: Language, segmenter: str, pieces: list[str]) -> list[list[str]]:
    return [[each] if each.isascii() and each.isalnum() else split(each, language, segmenter) for each in pieces]


def _look_up(rules: WordRules, english: WordRules, is_english: bool, form: str) -> tuple[int, int]:
    """Return a form's hash, and the hash that other languages would give it, if that is another."""
    stem = rules.word(form)
    if stem is None:
        number = shared_number(form)
        return DROPPED, word_hash(number) if number else DROPPED
    name = None if is_english and form.isascii() else romanised_name(form)
    shared = english.word(name) if name else None
    return word_hash(stem), word_hash(shared) if shared and shared != stem else DROPPED
