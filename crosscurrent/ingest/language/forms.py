"""Cuts a cleaned text into its written forms."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from crosscurrent.ingest.language.chinese import HAS_HAN, segment
from crosscurrent.ingest.language.scripts import HAN, KANA, MARKS
from crosscurrent.ingest.language.table import Language

_FORM = rf"""
    [\w{MARKS}] (?:
        [\w{MARKS}]++ (?: ['’]t\b | &[A-Z]\b )?     # a word; don't, AT&T
      | (?: \.[A-Za-z]\b )++                        # U.S
      | (?<=[A-Za-z]) [-&] \w++                     # F-16, e-mail, S&P
      | (?<=[OoNn]) ['’] \w++                       # O'Neill, n't
    )?
"""
find_forms = re.compile(_FORM, re.VERBOSE).findall

# Runs are bounded, since a dictionary's search can take time that grows with the square of their length.
# A lone letter may begin a Chinese word: A股, T恤.
_CHINESE_RUN = re.compile(rf"((?:(?<![^\W{HAN}])(?<![-'’.&])[A-Za-z])?[{HAN}]{{1,500}})")
_SOUTH_EAST_ASIAN = "\u0e01-\u0e2e\u0e30-\u0e3a\u0e40-\u0e45\u0e47-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"
_ICU_RUN = re.compile(f"([{HAN}{KANA}]{{1,500}}|[{_SOUTH_EAST_ASIAN}]{{1,500}})")
_PHRASE_END = re.compile(rf"[^\w{MARKS} ]")


def split(text: str, language: Language, segmenter: str) -> list[str]:
    """Split text into forms. Han characters are cut as Chinese unless the language's own breaks take them."""
    if text.isascii():
        return find_forms(text)
    if language.breaks == "icu":
        return _split_runs(text, _ICU_RUN, partial(_icu_words, locale=language.code))
    if HAS_HAN.search(text):
        return _split_runs(text, _CHINESE_RUN, partial(segment, segmenter=segmenter))
    return find_forms(text)


def with_syllable_pairs(text: str) -> list[str]:
    """Return each syllable, and then its pair with the next, since most Vietnamese words have two."""
    forms = []
    for phrase in _PHRASE_END.split(text):
        syllables = find_forms(phrase)
        for first, second in pairwise(syllables):
            forms += [first, f"{first} {second}"]
        forms += syllables[-1:]
    return forms


def _split_runs(text: str, runs: re.Pattern[str], cut: Callable[[str], list[str]]) -> list[str]:
    forms: list[str] = []
    for index, part in enumerate(runs.split(text)):
        forms += cut(part) if index % 2 else find_forms(part)
    return forms


def _icu_words(run: str, locale: str) -> list[str]:
    from icu4py.breakers import WordBreaker

    return list(WordBreaker(run, locale))
