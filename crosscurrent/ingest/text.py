"""Texts to tokens: English, Chinese and the two mixed, with no language setting."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import count
from typing import NamedTuple

import numpy as np

from crosscurrent.ingest.language.chinese import HAS_HAN, segment
from crosscurrent.ingest.language.cleaning import HAN, clean, spell_out_hashtags
from crosscurrent.ingest.language.terms import Terms
from crosscurrent.ingest.language.words import Lexicon
from crosscurrent.ingest.settings import TextSettings
from crosscurrent.tokens import Tokens, word_hash

_CACHED_FORMS = 100_000
_LONG_FORM = 40  # never cached, so that the cache is bounded in bytes too
_LOWER_CASE_VOTES = 5  # titles and sentences capitalise any word, but a name is hardly ever in lower case
_LEAST_LOWER_CASE = 0.2  # of the words of a text that is not in title case
_PIECE_CHARACTERS = 1_000_000  # that a helper process takes at a time
_SHARED_FROM = 20_000_000  # characters of English, from which helper processes repay their start
_JIEBA_COST = 12  # of a character, in English ones, allowing for each helper's loading of the dictionary
_DROPPED = 0  # in place of a hash

# `\w` leaves out combining marks, without which Hindi, Thai or a decomposed é would fall apart.
_MARKS = "".join(mark for mark in map(chr, range(0x300, 0x3100)) if unicodedata.category(mark)[0] == "M")
_FORM = rf"""
    [\w{_MARKS}] (?:
        [\w{_MARKS}]++ (?: ['’]t\b | &[A-Z]\b )?    # a word; don't, AT&T
      | (?: \.[A-Za-z]\b )++                        # U.S
      | (?<=[A-Za-z]) [-&] \w++                     # F-16, e-mail, S&P
      | (?<=[OoNn]) ['’] \w++                       # O'Neill, n't
    )?
"""
_find_forms = re.compile(_FORM, re.VERBOSE).findall
# A lone letter may begin a Chinese word: A股, T恤. jieba's time can grow with the square of a run's length.
_split_at_chinese = re.compile(rf"((?:(?<![^\W{HAN}])(?<![-'’.&])[A-Za-z])?[{HAN}]{{1,500}})").split


class _Indexed(NamedTuple):
    """Text `t` is written with the forms `written[offsets[t]:offsets[t + 1]]`."""

    offsets: np.ndarray
    written: np.ndarray
    forms: list[str]


class Tokenizer:
    """A text's words depend on that text and the settings alone. Not for use by two threads at once."""

    def __init__(self, settings: TextSettings, processes: int = 1) -> None:
        self._settings, self._processes = settings, processes
        self._lexicon = Lexicon(settings)
        stop_phrases = (word for word in settings.stop_words if len(_find_forms(word)) > 1)
        self._terms = Terms([*settings.user_words, *stop_phrases])
        self._cached_hash = lru_cache(_CACHED_FORMS)(self._hash)

    def tokenize(self, texts: Sequence[str]) -> Tokens:
        """Each word is spelled as these texts most often write it, with a preference for lower case."""
        offsets, written, forms = self._index_in_pieces(texts) if self._is_worth_sharing(texts) else self._index(texts)
        cached, uncached = self._cached_hash, self._hash
        hashes = np.array([cached(form) if len(form) < _LONG_FORM else uncached(form) for form in forms], np.uint64)
        return _merge_forms(offsets, written, hashes, forms)

    def hash_words(self, words: Sequence[str]) -> np.ndarray:
        """The distinct hashes of a user's words and phrases, as they would be met in a text."""
        return self.tokenize(words).words

    def _index(self, texts: Sequence[str]) -> _Indexed:
        index_of: defaultdict[str, int] = defaultdict(count().__next__)
        written: list[int] = []
        offsets = [0]
        for text in texts:
            written += map(index_of.__getitem__, self._forms(text))
            offsets.append(len(written))
        return _Indexed(np.array(offsets), np.array(written, np.int32), list(index_of))

    def _is_worth_sharing(self, texts: Sequence[str]) -> bool:
        if self._processes == 1:
            return False
        chinese_cost = _JIEBA_COST if self._settings.segmenter == "jieba" else 1
        costs = (len(text) * (1 if text.isascii() or not HAS_HAN.search(text) else chinese_cost) for text in texts)
        return sum(costs) >= _SHARED_FROM

    def _index_in_pieces(self, texts: Sequence[str]) -> _Indexed:
        """The same as `_index`. Unlike the standard pools, loky's does not run the user's script again."""
        from loky import get_reusable_executor

        size = max(1, len(texts) // max(4 * self._processes, sum(map(len, texts)) // _PIECE_CHARACTERS))
        pieces = (texts[start : start + size] for start in range(0, len(texts), size))
        settings = self._settings.model_dump_json(include=set(TextSettings.model_fields))
        index_of: defaultdict[str, int] = defaultdict(count().__next__)
        lengths, written = [np.zeros(1, np.int64)], []
        for piece in get_reusable_executor(self._processes).map(partial(_index_piece, settings), pieces):
            lengths.append(np.diff(piece.offsets))
            written.append(np.array([index_of[form] for form in piece.forms], np.int32)[piece.written])
        return _Indexed(np.concatenate(lengths).cumsum(), np.concatenate(written), list(index_of))

    def _forms(self, text: str) -> list[str]:
        forms: list[str] = []
        for index, part in enumerate(self._terms.split(clean(text))):
            forms += [part] if index % 2 else self._plain_forms(spell_out_hashtags(part).replace("_", " "))
        return forms

    def _plain_forms(self, text: str) -> list[str]:
        if text.isascii() or not HAS_HAN.search(text):
            return _find_forms(text)
        forms: list[str] = []
        for index, part in enumerate(_split_at_chinese(text)):
            forms += segment(part, self._settings.segmenter) if index % 2 else _find_forms(part)
        return forms

    def _hash(self, form: str) -> int:
        word = self._lexicon.word(form)
        return word_hash(word) if word else _DROPPED


@lru_cache(1)
def _tokenizer(settings: str) -> Tokenizer:
    return Tokenizer(TextSettings.model_validate_json(settings))


def _index_piece(settings: str, texts: Sequence[str]) -> _Indexed:
    return _tokenizer(settings)._index(texts)


def _merge_forms(offsets: np.ndarray, written: np.ndarray, hashes: np.ndarray, forms: list[str]) -> Tokens:
    """From texts as indices into `forms` to texts as indices into the words that those forms count as."""
    is_word = hashes != _DROPPED
    is_lower = np.fromiter(map(str.islower, forms), bool, len(forms))
    votes = np.bincount(written, minlength=len(forms)) * np.where(is_lower, _LOWER_CASE_VOTES, 1)
    by_count = np.argsort(-votes, kind="stable")
    by_count = by_count[is_word[by_count]]
    words, commonest = np.unique(hashes[by_count], return_index=True)
    kept = np.flatnonzero(is_word[written])
    indices = np.searchsorted(words, hashes).astype(np.int32)[written[kept]]
    spellings = [forms[index] for index in by_count[commonest].tolist()]
    kept_offsets = np.searchsorted(kept, offsets).astype(np.int64)
    cases = np.fromiter((form[0].isupper() for form in forms), np.int8, len(forms)) - is_lower
    capitals = cases[written]
    capitals[offsets[:-1][np.diff(offsets) > 0]] = 0  # a text's first word
    return Tokens(kept_offsets, indices, words, spellings, _outside_title_case(capitals[kept], kept_offsets))


def _outside_title_case(capitals: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Where Nearly Every Word Has A Capital, none marks a name."""
    lengths, lower_case = np.diff(offsets), np.diff(np.concatenate([[0], np.cumsum(capitals < 0)])[offsets])
    return capitals * np.repeat(lower_case >= _LEAST_LOWER_CASE * lengths, lengths)
