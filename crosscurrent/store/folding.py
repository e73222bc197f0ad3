"""Which spellings count as alike, and where a word ends, for filters and their index."""

import re
import unicodedata
from functools import cache

from crosscurrent.ingest.language.chinese import simplify

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han put no spaces between words. Korean joins its particles to them.
UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003134f"
)
has_unspaced = re.compile(f"[{UNSPACED}]").search
LOOKALIKES = dict.fromkeys("’‘ʼ`´", "'") | dict.fromkeys("“”„", '"') | dict.fromkeys("‐‑–", "-")
LOOKALIKES |= dict.fromkeys("İı", "i")
LOOKALIKES |= dict(zip("著覆瞭藉", "着复了借", strict=True))  # OpenCC simplifies these only within certain words
_PLAIN = str.maketrans(LOOKALIKES)
_HAN = range(0x3400, 0xA000)


def fold(text: str) -> str:
    """One spelling for all that count as alike: case, width, apostrophes, and simplified or traditional characters."""
    return fold_keeping_case(text).casefold()


def fold_keeping_case(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text.translate(_PLAIN))
    if has_unspaced(plain):
        plain = "".join(simplified().get(character, character) for character in plain)
    return " ".join(plain.split())


def is_in_word(character: str) -> bool:
    """Return whether a character belongs to a word of a script that sets its words apart."""
    if not character or has_unspaced(character) or "\ufe00" <= character <= "\ufe0f":
        return False
    return unicodedata.category(character)[0] in "LNM"


@cache
def simplified() -> dict[str, str]:
    """The simplified form of each traditional character, converted alone so that its neighbours make no difference."""
    characters = list(map(chr, _HAN))
    converted = simplify(" ".join(characters)).split(" ")
    return {written: simple for written, simple in zip(characters, converted, strict=True) if written != simple}
