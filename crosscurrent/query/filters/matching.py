"""How a filter's words match text.

Stored text is never rewritten. Each character of a term becomes the set of its spellings instead, in a pattern that
RE2 runs inside DuckDB in one pass.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from crosscurrent.ingest.language.chinese import simplify
from crosscurrent.query.filters.syntax import Term, parse_filter, sought_terms

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han put no spaces between words. Korean joins its particles to them.
_UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003134f"
)
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
# RE2 has no look-around, and its \b knows only ASCII. A variation selector is a mark, but belongs to an emoji.
_OUTSIDE_WORD = rf"[^\pL\pN\pM]|[{_UNSPACED}" + "\ufe00-\ufe0f]"
_SPACES = "[\\s\u00a0\u2000-\u200a\u202f\u3000]+"
_HAN = range(0x3400, 0xA000)
_WIDTH_FORMS = range(0xFF01, 0xFFEF)
_LOOKALIKES = dict.fromkeys("’‘ʼ`´", "'") | dict.fromkeys("“”„", '"') | dict.fromkeys("‐‑–", "-")
_LOOKALIKES |= dict.fromkeys("İı", "i")
_LOOKALIKES |= dict(zip("著覆瞭藉", "着复了借", strict=True))  # OpenCC simplifies these only within certain words
_LONGER_SPELLINGS = {"ss": "ß", "&": "&amp;"}


def fold(text: str) -> str:
    """One spelling for all that count as alike: case, width, apostrophes, and simplified or traditional characters."""
    plain = unicodedata.normalize("NFKC", text.translate(str.maketrans(_LOOKALIKES))).casefold()
    if _IS_UNSPACED.search(plain):
        plain = "".join(_simplified().get(character, character) for character in plain)
    return " ".join(plain.split())


def spellings_pattern(text: str) -> str:
    """Matches every spelling of the text when case is ignored, in RE2 and in Python alike."""
    return "".join(map(_piece_pattern, re.findall("ss|.", fold(text))))


def terms_pattern(terms: Iterable[Term]) -> str:
    """For RE2: matches text that holds any of the terms."""
    by_edges = defaultdict(list)
    for term in terms:
        by_edges[_edges(term)].append(spellings_pattern(term.text))
    start, end = f"(?:^|{_OUTSIDE_WORD})", f"(?:$|{_OUTSIDE_WORD})"
    return "|".join(
        f"{start * starts_word}(?i:{'|'.join(patterns)}){end * ends_word}"
        for (starts_word, ends_word), patterns in by_edges.items()
    )


def term_spans(where: str, text: str) -> list[tuple[int, int]]:
    """Where a filter's words and phrases stand in a text, in order. Spans may overlap."""
    spans = []
    for term in sought_terms(parse_filter(where)):
        starts_word, ends_word = _edges(term)
        for match in re.finditer(spellings_pattern(term.text), text, re.IGNORECASE):
            before, after = text[: match.start()][-1:], text[match.end() :][:1]
            if not (starts_word and _is_in_word(before)) and not (ends_word and _is_in_word(after)):
                spans.append(match.span())
    return sorted(spans)


def _edges(term: Term) -> tuple[bool, bool]:
    """Whether a match must start where a word does, and end where one does."""
    text = fold(term.text)
    return _is_in_word(text[:1]), term.whole and _is_in_word(text[-1:])


def _is_in_word(character: str) -> bool:
    if not character or _IS_UNSPACED.match(character) or "\ufe00" <= character <= "\ufe0f":
        return False
    return unicodedata.category(character)[0] in "LNM"


def _piece_pattern(piece: str) -> str:
    if piece == " ":
        return _SPACES
    choices = ["".join(map(_character_class, form)) for form in sorted({piece, unicodedata.normalize("NFD", piece)})]
    if piece in _LONGER_SPELLINGS:
        choices.insert(0, _LONGER_SPELLINGS[piece])
    return choices[0] if len(choices) == 1 else f"(?:{'|'.join(choices)})"


def _character_class(character: str) -> str:
    others = _variants(bool(_IS_UNSPACED.match(character))).get(character, "")
    return "[" + "".join(f"\\x{ord(c):02x}" if c.isascii() and not c.isalnum() else c for c in character + others) + "]"


@cache
def _variants(with_han: bool) -> dict[str, str]:
    """The characters that fold to each. The Chinese tables are loaded only for a term that needs them."""
    variants: dict[str, str] = defaultdict(str)
    for character in map(chr, _WIDTH_FORMS):
        variants[unicodedata.normalize("NFKC", character).casefold()] += character
    for character, plain in (_LOOKALIKES | (_simplified() if with_han else {})).items():
        variants[plain] += character
    return dict(variants)


@cache
def _simplified() -> dict[str, str]:
    """Each character is converted alone, so that a term and a text fold alike whatever surrounds them."""
    characters = list(map(chr, _HAN))
    converted = simplify(" ".join(characters)).split(" ")
    return {written: simple for written, simple in zip(characters, converted, strict=True) if written != simple}
