"""The languages that have rules of their own. To add one, give it a row, and perhaps a file in `lists`."""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal, NamedTuple

UNDETERMINED = "und"  # the ISO 639 code for a text with no letters


class Language(NamedTuple):
    code: str  # ISO 639-1
    names: str  # what else a setting or a column may call it
    scripts: str = "latin"  # as the names of Unicode's letters begin
    stemmer: str | None = None  # Snowball's name for it
    stop_list: str | None = ""  # stopwordsiso's code for it, where that differs; None for none
    breaks: Literal["spaces", "jieba", "icu", "syllables"] = "spaces"
    stem_letters: int | None = None  # a stem is cut to this length, where endings pile up or no stemmer exists
    fragment: str | None = None  # a pattern for the pieces of grammar that its word breaks leave

    def is_written_in(self, script: str) -> bool:
        return script in self.scripts.split()


# A script's first language is the one assumed for it.
_ROWS = (
    Language("en", "english eng", stemmer="english", stop_list=None),
    Language("zh", "chinese zho chi cmn yue wuu 中文", "cjk", stop_list=None, breaks="jieba"),
    Language("ja", "japanese jpn jp 日本語", "cjk kana", breaks="icu", fragment="[ぁ-ゟ]{1,3}|[ァ-ヿ々]"),
    Language("ko", "korean kor 한국어", "hangul"),
    Language("th", "thai tha", "thai", breaks="icu"),
    Language("lo", "lao", "lao", breaks="icu"),
    Language("km", "khmer khm", "khmer", breaks="icu"),
    Language("my", "burmese mya bur", "myanmar", breaks="icu"),
    Language("ru", "russian rus русский", "cyrillic", "russian"),
    Language("uk", "ukrainian ukr українська", "cyrillic"),
    Language("bg", "bulgarian bul", "cyrillic"),
    Language("sr", "serbian srp sh", "cyrillic latin", "serbian", "hr"),
    Language("ar", "arabic ara arz العربية", "arabic", "arabic"),
    Language("fa", "persian farsi fas per", "arabic", "persian"),
    Language("ur", "urdu urd", "arabic", stop_list=None),
    Language("he", "hebrew heb iw", "hebrew"),
    Language("yi", "yiddish yid", "hebrew", "yiddish"),
    Language("hi", "hindi hin", "devanagari", "hindi"),
    Language("mr", "marathi mar", "devanagari"),
    Language("ne", "nepali nep", "devanagari", "nepali"),
    Language("bn", "bengali bangla ben", "bengali"),
    Language("gu", "gujarati guj", "gujarati"),
    Language("ta", "tamil tam", "tamil", "tamil"),
    Language("el", "greek ell gre", "greek", "greek"),
    Language("hy", "armenian hye arm", "armenian", "armenian"),
    Language("af", "afrikaans afr"),
    Language("ca", "catalan cat català", stemmer="catalan"),
    Language("cs", "czech ces cze čeština", stemmer="czech"),
    Language("da", "danish dan dansk", stemmer="danish"),
    Language("de", "german deu ger deutsch", stemmer="german"),
    Language("eo", "esperanto epo", stemmer="esperanto"),
    Language("es", "spanish spa español", stemmer="spanish"),
    Language("et", "estonian est eesti", stemmer="estonian"),
    Language("eu", "basque eus baq euskara", stemmer="basque"),
    Language("fi", "finnish fin suomi", stemmer="finnish"),
    Language("fr", "french fra fre français", stemmer="french"),
    Language("ga", "irish gle", stemmer="irish"),
    Language("gl", "galician glg galego", stemmer="portuguese"),
    Language("hr", "croatian hrv hrvatski bosnian bos bs", stemmer="serbian"),
    Language("hu", "hungarian hun magyar", stemmer="hungarian"),
    Language("id", "indonesian ind in", stemmer="indonesian"),
    Language("it", "italian ita italiano", stemmer="italian"),
    Language("lt", "lithuanian lit", stemmer="lithuanian"),
    Language("lv", "latvian lav", stem_letters=6),
    Language("ms", "malay msa may", stemmer="indonesian", stop_list=None),
    Language("nl", "dutch nld dut nederlands", stemmer="dutch"),
    Language("no", "norwegian nor nob nno nb nn norsk", stemmer="norwegian"),
    Language("pl", "polish pol polski", stemmer="polish"),
    Language("pt", "portuguese por português", stemmer="portuguese"),
    Language("ro", "romanian ron rum română", stemmer="romanian"),
    Language("sk", "slovak slk slo", stemmer="czech"),
    Language("sl", "slovenian slovene slv", stem_letters=6),
    Language("so", "somali som"),
    Language("st", "sesotho sot", stemmer="sesotho"),
    Language("sv", "swedish swe svenska", stemmer="swedish"),
    Language("sw", "swahili swa"),
    Language("tl", "tagalog filipino tgl fil"),
    Language("tr", "turkish tur türkçe", stemmer="turkish", stem_letters=6),
    Language("vi", "vietnamese vie", stop_list=None, breaks="syllables"),
)
LANGUAGES = {row.code: row for row in _ROWS}
_CODES = {name: row.code for row in _ROWS for name in (row.code, *row.names.split())}


class WordLists(NamedTuple):
    stop: list[str]
    endings: list[str]  # taken off a word, where Snowball has no stemmer
    prefixes: list[str]
    letters: dict[str, str]  # spellings that count as one


@lru_cache(1_000)
def language_code(name: str) -> str | None:
    """Return the code for a name such as "German", "deu" or "de_AT". Any other two letters stand for themselves."""
    primary = re.split(r"[-_ (]", name.strip().lower(), maxsplit=1)[0]
    return _CODES.get(primary) or (primary if re.fullmatch("[a-z]{2}", primary) else None)


@cache
def languages_written_in(script: str) -> tuple[Language, ...]:
    return tuple(row for row in _ROWS if row.is_written_in(script))


@cache
def word_lists(language: Language) -> WordLists:
    """Return stopwordsiso's list, mended by our file.

    There `stop` adds to it, `keep` names its words that carry a subject, and `garbled` the letters that it has wrong.
    """
    path = files(__package__) / "lists" / f"{language.code}.toml"
    own = tomllib.loads(path.read_text("utf-8")) if path.is_file() else {}
    stop, keep, endings, prefixes = (own.get(key, "").split() for key in ("stop", "keep", "endings", "prefixes"))
    if language.stop_list is not None:
        from stopwordsiso import stopwords

        mended = str.maketrans(own.get("garbled", {}))
        stop += sorted({word.translate(mended) for word in stopwords(language.stop_list or language.code)} - set(keep))
    return WordLists(stop, endings, prefixes, own.get("letters", {}))
