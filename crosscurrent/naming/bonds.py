"""Finds which neighbouring forms belong together, so that no name begins or ends inside a word or another name."""

from typing import NamedTuple

import numpy as np

_NEARLY_ALWAYS, _FEWEST_USES = 0.75, 3  # the share and number of a word's uses that make a neighbour its own
_SPACES, _HYPHENS = (np.array(list(map(ord, each))) for each in (" \u00a0", "-\u2010\u2011·"))
# Chinese function words that no name begins or ends with, and the large numbers that follow digits.
_PARTICLES, _MYRIADS = (
    np.array(list(map(ord, each))) for each in ("的了在和与與是被将將把为為对對从從因就都也还還又之等已", "万萬亿億")
)


class Forms(NamedTuple):
    starts: np.ndarray
    ends: np.ndarray
    words: np.ndarray  # 0 for a stop word


class Bonds(NamedTuple):
    """Flags by form."""

    is_joined: np.ndarray  # another follows with no punctuation between, but for a hyphen
    is_hyphenated: np.ndarray  # to the next
    needs_previous: (
        np.ndarray
    )  # a phrase that began here would cut something in two: "York", "Palestinian" after "pro-"
    needs_next: np.ndarray


def find_bonds(text: str, forms: Forms) -> tuple[Forms, Bonds]:
    """Return the forms, with Chinese names made whole, and their bonds. `text` ends with two line breaks."""
    characters = np.frombuffer(text.encode("utf-32-le"), "<u4")
    forms = forms if text.isascii() else _with_whole_names(characters, forms)
    starts, ends, words = forms
    gaps, after = np.roll(starts, -1) - ends, characters[ends]
    is_hyphenated = (gaps == 1) & np.isin(after, _HYPHENS)
    is_spaced = np.isin(after, _SPACES) & ((gaps == 1) | ((gaps == 2) & np.isin(characters[ends + 1], _SPACES)))
    is_joined = is_hyphenated | is_spaced | (gaps <= 0)
    is_joined[-1:] = False

    initials, initial_of = np.unique(characters[starts], return_inverse=True)
    is_capital = np.array([chr(code).isupper() for code in initials.tolist()], bool)
    may_name = (is_capital | _is_han(initials))[initial_of] & (words > 0)
    is_pair = is_joined & may_name & np.roll(may_name, -1)
    # A lone Chinese character may be part of the word on either side of it.
    is_lone, touches = _is_han(characters[starts]) & (ends - starts == 1) & (words > 0), gaps == 0
    is_compound = is_hyphenated & (words > 0) & (np.roll(words, -1) > 0)
    is_compound |= touches & ((is_lone & ~np.isin(after, _PARTICLES)) | np.roll(is_lone, -1))
    is_measure = is_hyphenated & _is_digit(characters[ends - 1])  # 52-year-old
    needs_next = is_compound | _is_usual(words, np.roll(words, -1), is_pair)
    needs_previous = np.roll(is_compound | is_measure, 1) | _is_usual(words, np.roll(words, 1), np.roll(is_pair, 1))
    return forms, Bonds(is_joined, is_hyphenated, needs_previous, needs_next)


def _with_whole_names(characters: np.ndarray, forms: Forms) -> Forms:
    """Give a Chinese word the lone character that nearly always stands against it: 英|伟达, 王楚|钦.

    A segmenter leaves such characters over from names that it does not know. They stop being words of their own, as
    does a unit after a number: the 级 of 6级地震.
    """
    starts, ends, words = (column.copy() for column in forms)
    is_han = _is_han(characters[starts])
    is_lone, is_host = is_han & (ends - starts == 1), is_han & (ends - starts > 1) & (words > 0)
    before = characters[starts - 1]
    is_unit = (is_lone | np.isin(characters[starts], _MYRIADS)) & _is_digit(before)
    words[is_unit] = 0
    for edges, neighbours, step in ((starts, before, -1), (ends, characters[ends], 1)):
        touches = is_host & _is_han(neighbours) & ~np.isin(neighbours, _PARTICLES)
        is_beside_lone = touches & np.roll(is_lone & ~is_unit, -step)
        # The segmenter may give the character to the next word instead, as in 与泽|连斯基.
        is_left_over = np.bincount(forms.words, is_beside_lone) > np.bincount(forms.words, touches) / 2
        grows = _is_usual(forms.words, neighbours, touches) & is_left_over[forms.words]
        edges[grows] += step
        words[np.roll(grows, step) & (forms.ends - forms.starts <= 2)] = 0
    return Forms(starts, ends, words)


def _is_usual(words: np.ndarray, neighbours: np.ndarray, is_pair: np.ndarray) -> np.ndarray:
    """Return which forms are in a pair with the neighbour that their word nearly always has."""
    pairs = np.flatnonzero(is_pair)
    _, kinds, counts = np.unique(words[pairs] << 32 | neighbours[pairs], return_inverse=True, return_counts=True)
    is_usual = np.zeros(len(words), bool)
    is_usual[pairs] = counts[kinds] >= np.maximum(_FEWEST_USES, _NEARLY_ALWAYS * np.bincount(words)[words[pairs]])
    return is_usual


def _is_han(characters: np.ndarray) -> np.ndarray:
    return (characters >= 0x3400) & (characters <= 0x9FFF)


def _is_digit(characters: np.ndarray) -> np.ndarray:
    return (characters >= ord("0")) & (characters <= ord("9"))
