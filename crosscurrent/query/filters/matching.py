"""How a filter's words match text.

Stored text is never rewritten. Each character of a term becomes the set of its spellings instead, in a pattern that
RE2 runs inside DuckDB in one pass.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from crosscurrent.query.filters.syntax import Near, Term, parse_filter, sought_terms
from crosscurrent.store.folding import (
    LOOKALIKES,
    UNSPACED,
    fold,
    fold_keeping_case,
    has_unspaced,
    is_in_word,
    simplified,
)

# RE2 has no look-around, and its \b knows only ASCII. A variation selector is a mark, but belongs to an emoji.
_OUTSIDE_WORD = rf"[^\pL\pN\pM]|[{UNSPACED}" + "\ufe00-\ufe0f]"
_START, _END = f"(?:^|{_OUTSIDE_WORD})", f"(?:$|{_OUTSIDE_WORD})"
_SPACE = "\\s\u00a0\u2000-\u200a\u202f\u3000"
_SPACES = f"[{_SPACE}]+"
_WIDTH_FORMS = range(0xFF01, 0xFFEF)
_LONGER_SPELLINGS = {"ss": "ß", "&": "&amp;"}


def spellings_pattern(text: str, keeps_case: bool = False) -> str:
    """Return a pattern for every spelling of the text, in RE2 and in Python alike."""
    pieces = fold_keeping_case(text) if keeps_case else re.findall("ss|.", fold(text))
    return f"(?{'' if keeps_case else 'i'}:{''.join(map(_piece_pattern, pieces))})"


def terms_pattern(terms: Iterable[Term]) -> str:
    """Return an RE2 pattern for text that holds any of the terms."""
    return "|".join(_START * starts + pattern + _END * ends for starts, pattern, ends in _by_edges(terms))


def near_pattern(near: Near) -> str:
    """An RE2 pattern for the two sides, with the words between them. A character of an unspaced script is a word."""
    letter, character = f"[^{_SPACE}{UNSPACED}]", f"[{_SPACE}]*[{UNSPACED}]"
    word, mark = f"(?:{_SPACES}{letter}+|{character}{letter}*)", rf"[^\pL\pN\pM{_SPACE}{UNSPACED}]"
    last_word = f"{word}?" * bool(near.words_between)
    # The gap's own ends stand for the words' edges, since an edge takes up a character that the gap may need.
    after = {False: f"{letter}*", True: f"(?:{mark}{letter}*)?"}
    before = {
        False: f"{last_word}(?:{_SPACES}{letter}*)?",
        True: f"(?:{last_word}(?:{_SPACES}|(?:{_SPACES}{letter}*)?{mark}){f'|{character}' * bool(near.words_between)})",
    }

    def in_order(first: Iterable[Term], second: Iterable[Term]) -> str:
        opening = "|".join(_START * starts + pattern + after[ends] for starts, pattern, ends in _by_edges(first))
        closing = "|".join(before[starts] + pattern + _END * ends for starts, pattern, ends in _by_edges(second))
        return f"(?:{opening}){word}{{0,{max(near.words_between - 1, 0)}}}(?:{closing})"

    return f"{in_order(near.left, near.right)}|{in_order(near.right, near.left)}"


def term_spans(where: str, text: str) -> list[tuple[int, int]]:
    """Return where a filter's words and phrases stand in a text, in order. Spans may overlap."""
    spans = []
    for term in sought_terms(parse_filter(where)):
        starts_word, ends_word = _edges(term)
        for match in re.finditer(spellings_pattern(term.text, term.keeps_case), text):
            before, after = text[: match.start()][-1:], text[match.end() :][:1]
            if not (starts_word and is_in_word(before)) and not (ends_word and is_in_word(after)):
                spans.append(match.span())
    return sorted(spans)


def _by_edges(terms: Iterable[Term]) -> list[tuple[bool, str, bool]]:
    """Return one pattern for all the terms that have the same edges, since an edge is slow to compile."""
    groups = defaultdict(list)
    for term in terms:
        groups[_edges(term)].append(spellings_pattern(term.text, term.keeps_case))
    return [(starts, f"(?:{'|'.join(patterns)})", ends) for (starts, ends), patterns in groups.items()]


def _edges(term: Term) -> tuple[bool, bool]:
    """Return whether a match must start where a word does, and end where one does."""
    text = fold(term.text)
    return is_in_word(text[:1]), term.whole and is_in_word(text[-1:])


def _piece_pattern(piece: str) -> str:
    if piece == " ":
        return _SPACES
    choices = ["".join(map(_character_class, form)) for form in sorted({piece, unicodedata.normalize("NFD", piece)})]
    if piece in _LONGER_SPELLINGS:
        choices.insert(0, _LONGER_SPELLINGS[piece])
    return choices[0] if len(choices) == 1 else f"(?:{'|'.join(choices)})"


def _character_class(character: str) -> str:
    others = _variants(bool(has_unspaced(character))).get(character, "")
    return "[" + "".join(f"\\x{ord(c):02x}" if c.isascii() and not c.isalnum() else c for c in character + others) + "]"


@cache
def _variants(with_han: bool) -> dict[str, str]:
    """Return the characters that fold to each. The Chinese tables are loaded only for a term that needs them."""
    variants: dict[str, str] = defaultdict(str)
    for character in map(chr, _WIDTH_FORMS):
        variants[unicodedata.normalize("NFKC", character)] += character
    for character, plain in (LOOKALIKES | (simplified() if with_han else {})).items():
        variants[plain] += character
    return dict(variants)
