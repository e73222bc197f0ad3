"""What the model-written lists in `lists` say of a language's words.

A language's file may have any of these keys. To add a language, add its file.

    praise, blame   opinions that name no subject: "great", "awful"
    good, bad       other words with a tone: "rude", "cheap"
    negators        they turn the tone of the next few words
    contrasts       a passage ends before them: "but"
    filler          more words that name no subject: "thing", "really"
    wholes          what the reviewed thing itself may be called; a slash joins names for the same thing
    [synonyms]      words that are one subject in any kind of feedback, under the same key in every language;
                    two words that count as one are joined by an underscore
"""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from crosscurrent.ingest.language.chinese import HAS_HAN
from crosscurrent.ingest.language.words import normalise
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.models.mentions.passages import WHOLE

_VALENCES = {"good": 0.8, "bad": -0.8, "praise": 1.0, "blame": -1.0}
# English stems join too much for this: "friend" with "friendly", and "help" with "helpful".
_ENGLISH_ENDINGS = (("s", ""), ("es", ""), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e"), ("ies", "y"))
_CHINESE_NEGATORS = ("不", "没")
_CHINESE_ADVERBS = tuple("很太挺超蛮真不没还也都就")


class Sense(NamedTuple):
    valence: float = 0.0
    negates: bool = False
    has_subject: bool = True
    concept: str = ""


@cache
def word_lists(language: str) -> dict[str, Any]:
    """Return a language's file, or nothing if it has none."""
    path = files(__package__) / "lists" / f"{language}.toml"
    return tomllib.loads(path.read_text("utf-8")) if language.isalpha() and path.is_file() else {}


def may_be_chinese_noun(word: str) -> bool:
    """Return whether jieba's dictionary allows it. A character alone is mostly a verb or a measure word."""
    return len(word) > 1 and not word.startswith(_CHINESE_ADVERBS) and word not in _other_chinese_words()


@cache
def _other_chinese_words() -> frozenset[str]:
    spec = find_spec("jieba")
    assert spec and spec.origin
    dictionary = Path(spec.origin).with_name("dict.txt").read_text("utf-8")
    return frozenset(re.findall(r"^(\S+) \d+ (?!n|vn|j)", dictionary, re.MULTILINE))


class Glossary:
    """Finds one language's listed words in any of their forms."""

    def __init__(self, language: str, tokenizer: Tokenizer) -> None:
        self._by_form: dict[str, Sense] = {}
        for form, change in _entries(word_lists(language)):
            self._by_form[form] = self._by_form.get(form, Sense())._replace(**change)
        self._is_english, self._by_stem = language == "en", dict[int, Sense]()
        for form, sense in () if language in ("en", "zh") else self._by_form.items():
            if (stem := tokenizer.hash_form(form, language)) and not sense.negates:
                self._by_stem.setdefault(stem, sense)
        self.pairs = {tuple(form.split("_")): sense.concept for form, sense in self._by_form.items() if "_" in form}

    def sense(self, form: str, stem: int) -> Sense:
        """Return what is listed for a normalised form, whose stem has this hash."""
        if form in self._by_form:
            return self._by_form[form]
        if self._is_english:
            bare = (form.removesuffix(ending) + put for ending, put in _ENGLISH_ENDINGS if form.endswith(ending))
            listed = (self._by_form[each] for each in bare if len(each) > 2 and each in self._by_form)
            return next((sense for sense in listed if not sense.negates), Sense(negates=form.endswith("n't")))
        return self._by_stem.get(stem) or (self._inner_sense(form) if HAS_HAN.search(form) else Sense())

    def _inner_sense(self, form: str) -> Sense:
        """Return the sense of the listed words inside a compound, such as 价格便宜 or 不新鲜."""
        inner = [self._by_form[form[i : i + 2]] for i in range(len(form) - 1) if form[i : i + 2] in self._by_form]
        valence = next((sense.valence for sense in inner if sense.valence), 0.0)
        concept = next((sense.concept for sense in inner if sense.concept), "")
        has_subject = bool(concept) or all(sense.has_subject for sense in inner)
        return Sense(-valence if form.startswith(_CHINESE_NEGATORS) else valence, False, has_subject, concept)


def _entries(lists: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    def listed(words: str) -> list[str]:
        return [normalise(word) for word in words.split()]

    for key, valence in _VALENCES.items():
        yield from ((word, {"valence": valence}) for word in listed(lists.get(key, "")))
    for key in ("praise", "blame", "filler", "negators"):
        yield from ((word, {"has_subject": False}) for word in listed(lists.get(key, "")))
    yield from ((word, {"negates": True}) for word in listed(lists.get("negators", "")))
    for names in listed(lists.get("wholes", "")):
        yield from ((word, {"concept": WHOLE + names}) for word in names.split("/"))
    for concept, words in lists.get("synonyms", {}).items():
        yield from ((word, {"concept": concept, "has_subject": True}) for word in listed(words))
