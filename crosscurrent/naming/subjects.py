"""Names a subject of a run with mentions, by the words that its passages use for it."""

from collections import defaultdict

import numpy as np

from crosscurrent.ingest.language.chinese import HAS_HAN
from crosscurrent.ingest.mentions.reading import PassageReader
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.models.mentions.passages import Word
from crosscurrent.naming.sampling import Samples, Subject

_MOST_WORDS = 4


class SubjectNamer:
    def __init__(self, samples: Samples, tokenizer: Tokenizer) -> None:
        self._samples, self._reader = samples, PassageReader(tokenizer)

    def name(self, subject: Subject, key_words: list[int]) -> str:
        """Return the first key words that between them are in most of its passages: "Price, money and fare"."""
        drawn = self._samples.subjects[subject]
        texts, languages = [self._samples.texts[i] for i in drawn], [self._samples.passages.languages[i] for i in drawn]
        passages, columns = self._reader.read(texts, languages), defaultdict(list)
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
