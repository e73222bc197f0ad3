"""Names a subject of a run with mentions, by the words that its passages use for it."""

from collections import defaultdict

import numpy as np

from crosscurrent.ingest.language.chinese import HAS_HAN
from crosscurrent.ingest.mentions.reading import PassageReader
from crosscurrent.models.mentions.passages import Word

_MOST_WORDS = 4


def subject_name(reader: PassageReader, texts: list[str], languages: list[str], key_words: list[int]) -> str:
    """Return the first key words that between them are in most of a subject's passages: "Price, money and fare".

    Args:
        texts: A sample of the passages.
        key_words: Hashes, in order.
    """
    passages, columns = reader.read(texts, languages), defaultdict(list)
    has_word = (passages.by_document() @ passages.words).toarray() > 0
    for column, word in enumerate(passages.vocabulary):
        columns[word.stem].append(column)
    covered, shown = np.zeros(len(texts), bool), dict[str, None]()
    for own in filter(None, map(columns.get, key_words)):
        if len(shown) == _MOST_WORDS or 2 * covered.sum() > len(texts):
            break
        forms = {passages.vocabulary[column]: has_word[:, column].sum() for column in own}
        shown[_heading(max(forms, key=lambda word: (not word.form.endswith("ed"), forms[word])))] = None
        covered |= has_word[:, own].any(axis=1)
    return _listed(list(shown), 2 * covered.sum() > len(texts), 2 * languages.count("en") > len(languages))


def _heading(word: Word) -> str:
    """Return the noun that an English word is listed under if they share a root, as "safe" and "safety" do."""
    is_akin = word.language == "en" and word.concept.isalpha() and word.concept[:3] == word.form[:3].lower()
    return word.concept if is_akin else word.form


def _listed(words: list[str], is_enough: bool, is_english: bool) -> str:
    if any(map(HAS_HAN.search, words)):
        return "、".join(words) + "等" * (not is_enough)
    if is_enough and is_english and len(words) > 1:
        name = f"{', '.join(words[:-1])} and {words[-1]}"
    else:
        name = ", ".join(words) + "…" * (bool(words) and not is_enough)
    return name[:1].upper() + name[1:]
