"""Unicode: which script a letter or a text is written in, and its normal forms."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from typing import Literal

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
KANA = "\u3005\u3041-\u3096\u3099\u309a\u309d\u309e\u30a1-\u30fa\u30fc-\u30fe\uff66-\uff9f"
# `\w` leaves out combining marks, without which Hindi, Thai or a decomposed é would fall apart.
MARKS = "".join(mark for mark in map(chr, range(0x300, 0x3100)) if unicodedata.category(mark)[0] == "M")
LATIN = "latin"

_BEYOND_LATIN = re.compile(r"[^\W\d_a-zA-Z\u00aa-\u02ff\u1e00-\u1eff]")
_HAN_RUN = re.compile(f"[{HAN}]+")
_HAN_OR_KANA = re.compile(f"([{HAN}])|[{KANA}]")
_LETTERS_TO_A_CHARACTER = {"cjk": 2.5, "kana": 2.5, "hangul": 2.5}
_LEAST_SHARE = 0.25  # Latin names and terms turn up in every script, so another needs no majority
_FEWEST_LETTERS = 4  # of another script among Latin ones: fewer are a symbol or a face
# Thirty of what may be combining marks: the most that Unicode's stream-safe format allows in a row.
_PILE = re.compile(r"((?:[^\w\s\x00-\u02ff]|[\uff9e\uff9f]){30})")


def normal_form(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Normalise as `unicodedata` does, but thirty marks at a time, since it sorts them in quadratic time."""
    if unicodedata.is_normalized(form, text):  # which gives up at the first mark that is out of order
        return text
    return "".join(unicodedata.normalize(form, piece) for piece in _PILE.split(text))


@lru_cache(20_000)
def script_of(character: str) -> str:
    """Return a letter's script, or "" for what is not a letter."""
    if match := _HAN_OR_KANA.match(character):
        return "cjk" if match[1] else "kana"
    if not character.isalpha():
        return ""
    script = unicodedata.name(unicodedata.normalize("NFKC", character)[0], "").partition(" ")[0].lower()
    return "" if script == "modifier" else script


def is_all_latin(text: str) -> bool:
    return text.isascii() or not _BEYOND_LATIN.search(text)


def count_letters(text: str) -> Counter[str]:
    """Count a text's letters by script."""
    rest = _HAN_RUN.sub("", text)
    counts = Counter(map(script_of, rest))
    counts["cjk"] = len(text) - len(rest)
    del counts[""]
    return counts


def main_script(counts: Counter[str]) -> str:
    """Return the main script, or "" if there are no letters. Kana count towards "cjk"."""
    weights = {script: count * _LETTERS_TO_A_CHARACTER.get(script, 1) for script, count in counts.items()}
    weights["cjk"] = weights.get("cjk", 0) + weights.pop("kana", 0)
    latin = weights.pop(LATIN, 0)
    other = max(weights, key=weights.__getitem__)
    if not latin:
        return other if weights[other] else ""
    return other if weights[other] >= max(_FEWEST_LETTERS, _LEAST_SHARE * (latin + weights[other])) else LATIN
