"""Which word, if any, a written form counts as."""

import re
import unicodedata
from importlib.resources import files

import Stemmer

from crosscurrent.ingest.language.chinese import HAS_HAN, simplify
from crosscurrent.ingest.settings import TextSettings

_LONGEST_WORD = 64
# Names that are spelled like a stop word but for their capitals or dots.
_NAMES = frozenset({"US", "U.S", "u.s", "WHO"})
_QUANTITY = re.compile(
    r"\d+(?:st|nd|rd|th|s|m|bn|am|pm|km|cm|mm|kg|ml|lbs?|oz|ft|mph|x\d*)?"
    r"|第?[〇零一二两三四五六七八九十几][〇零一二两三四五六七八九十百千万亿]*[个位名次种件条张只年月日天点元岁]?"
)
_JOINERS = str.maketrans("", "", ".-")


def normalise(form: str) -> str:
    """One spelling for a form's cases, widths and Chinese scripts."""
    if form.isascii():
        return form.lower()
    form = unicodedata.normalize("NFKC", form).casefold().replace("’", "'")
    return simplify(form) if HAS_HAN.search(form) else form


def builtin_stop_words() -> frozenset[str]:
    lists = (files(__package__) / f"stop_words_{language}.txt" for language in ("english", "chinese"))
    return frozenset(word for path in lists for word in path.read_text("utf-8").split())


class Lexicon:
    def __init__(self, settings: TextSettings) -> None:
        self._stemmer = Stemmer.Stemmer("english", 0) if settings.stemming else None
        self._builtin = builtin_stop_words() if settings.builtin_stop_words else frozenset()
        self._terms = {normalise(" ".join(term.split())) for term in settings.user_words}
        self._stopped = {normalise(" ".join(word.split())) for word in settings.stop_words}
        self._stopped_stems = {self._stem(word) for word in self._stopped}

    def word(self, form: str) -> str | None:
        """The user's stop words come first, then the user's terms, then the built-in rules."""
        word = normalise(form)
        if word in self._stopped:
            return None
        if word in self._terms:
            return word
        if not word.isalnum():
            word = word.translate(_JOINERS)
        if (word in self._builtin and form not in _NAMES) or not _says_something(word):
            return None
        stem = self._stem(word)
        return None if stem in self._stopped_stems else stem

    def _stem(self, word: str) -> str:
        return self._stemmer.stemWord(word) if self._stemmer and word.isascii() and word.isalpha() else word


def _says_something(word: str) -> bool:
    if len(word) == 1 and unicodedata.category(word) != "Lo":  # a lone letter, unless it is a syllable or a character
        return False
    return len(word) <= _LONGEST_WORD and not _QUANTITY.fullmatch(word) and any(map(str.isalpha, word))
