"""Which word, if any, a written form counts as."""

import re
import unicodedata
from functools import cache

import Stemmer

from crosscurrent.ingest.language.chinese import HAS_HAN, simplify
from crosscurrent.ingest.language.scripts import LATIN, normal_form, script_of
from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.language.table import LANGUAGES, UNDETERMINED, Language, languages_written_in, word_lists

# For a language with no row, and for every text where `language_rules` is off: English and Chinese rules alone.
PLAIN = Language(UNDETERMINED, "", "")

_ENGLISH, _CHINESE = LANGUAGES["en"], LANGUAGES["zh"]
_LONGEST_WORD = 64
_SHORTEST_STEM = {"hangul": 2}  # that taking off an ending or prefix may leave; 3 in other scripts
# Names that are spelled like a stop word or a quantity but for their capitals or dots.
_NAMES = frozenset({"US", "U.S", "u.s", "USA", "EU", "UE", "WHO", "IT", "3M"})
_EVERYWHERE = frozenset({"the", "of", "and", "rt", "via", "http", "https", "www", "com"})
_QUANTITY = re.compile(
    r"\d+(?:st|nd|rd|th|s|m|bn|am|pm|km|cm|mm|kg|ml|lbs?|oz|ft|mph|x\d*)?"
    r"|第?[〇零一二两三四五六七八九十几][〇零一二两三四五六七八九十百千万亿]*[个位名次种件条张只年月日天点元岁]?"
)
# Digits read one by one name a day (五一, 九一八), unless they are neighbours, which make a rough number (三四).
_CHINESE_DATE = re.compile("(?!一一|一二$|二三|三四|四五|五六|六七|七八|八九)[一二三四五六七八九]{2,3}|十一")
_JOINERS = str.maketrans("", "", ".-")


def normalise(form: str) -> str:
    """Return one spelling for a form's cases, widths and Chinese scripts."""
    if form.isascii():
        return form.lower()
    form = normal_form("NFKC", form).casefold().replace("’", "'")
    return simplify(form) if HAS_HAN.search(form) else form


class WordRules:
    """Turns the forms of one language into words. A word in another script follows that script's language."""

    def __init__(self, settings: TextSettings, language: Language) -> None:
        self._language, self._stems = language, settings.stemming
        self._drops_function_words = settings.builtin_stop_words
        self._latin = self._grammar_of_script(LATIN)
        self._terms = {normalise(" ".join(term.split())) for term in settings.user_words}
        self._stopped = {normalise(" ".join(word.split())) for word in settings.stop_words}
        grammars = {word: self._grammar(word) if self._stems and word else None for word in self._stopped}
        self._stopped_stems = {grammar.stem(word) if grammar else word for word, grammar in grammars.items()}

    def word(self, form: str) -> str | None:
        """Return a form's word, or None. The user's stop words decide first, then their terms, then our rules."""
        word = normalise(form)
        if word in self._stopped:
            return None
        if word in self._terms:
            return word
        if not word.isalnum():
            if " " in word and self._language.breaks == "syllables":
                return word if all(map(self.word, form.split())) else None
            word = word.translate(_JOINERS)
        if not _says_something(word) and form not in _NAMES:
            return None
        grammar = self._grammar(word)
        if grammar and self._drops_function_words and grammar.drops(word) and form not in _NAMES:
            return None
        stem = grammar.stem(word) if grammar and self._stems else word
        return None if stem in self._stopped_stems else stem

    def _grammar(self, word: str) -> "_Grammar | None":
        return self._latin if word.isascii() else self._grammar_of_script(script_of(word[0]))

    def _grammar_of_script(self, script: str) -> "_Grammar | None":
        if self._language.is_written_in(script):
            return _grammar(self._language)
        if self._language is PLAIN and script not in (LATIN, "cjk"):
            return None
        return next(map(_grammar, languages_written_in(script)), None)


class _Grammar:
    """One language's function words and stemmer."""

    def __init__(self, language: Language) -> None:
        lists = word_lists(language)
        self._language = language
        self._letters = str.maketrans(lists.letters)
        self._stop = _EVERYWHERE | {normalise(word).translate(self._letters) for word in lists.stop}
        self._fragment = re.compile(language.fragment or ("(?!)" if language.scripts in ("cjk", "hangul") else "."))
        self._stemmer = Stemmer.Stemmer(language.stemmer, 0) if language.stemmer in Stemmer.algorithms() else None
        self._endings = tuple(sorted(lists.endings, key=len, reverse=True))
        self._prefixes = tuple(sorted(lists.prefixes, key=len, reverse=True))
        self._shortest = _SHORTEST_STEM.get(language.scripts, 3)

    def drops(self, word: str) -> bool:
        if self._language is _ENGLISH or self._language is _CHINESE:
            return word in self._stop
        word = word.translate(self._letters)
        return word in self._stop or self._bare(word) in self._stop or bool(self._fragment.fullmatch(word))

    def stem(self, word: str) -> str:
        if self._language is _ENGLISH:
            return self._stemmer.stemWord(word) if self._stemmer and word.isascii() and word.isalpha() else word
        if any(map(str.isdigit, word)):  # a code such as MH370 is the same in every language
            return word
        word = self._bare(word.translate(self._letters))
        return (self._stemmer.stemWord(word) or word if self._stemmer else word)[: self._language.stem_letters]

    def _bare(self, word: str) -> str:
        """Strip the longest listed prefix and ending that leave enough of the word."""
        room = len(word) - self._shortest
        if word.startswith(self._prefixes):
            word = word[next((len(p) for p in self._prefixes if len(p) <= room and word.startswith(p)), 0) :]
            room = len(word) - self._shortest
        if word.endswith(self._endings):
            word = word.removesuffix(next((e for e in self._endings if len(e) <= room and word.endswith(e)), ""))
        return word


_grammar = cache(_Grammar)


def _says_something(word: str) -> bool:
    if word.isascii() and word.isalpha():
        return 1 < len(word) <= _LONGEST_WORD
    if len(word) == 1 and unicodedata.category(word) != "Lo":  # a lone letter, unless it is a syllable or a character
        return False
    if _QUANTITY.fullmatch(word):
        return bool(_CHINESE_DATE.fullmatch(word))
    return len(word) <= _LONGEST_WORD and any(map(str.isalpha, word))
