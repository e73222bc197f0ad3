"""Turns documents into the arrays of their passages."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse

from crosscurrent.ingest.language.chinese import HAS_HAN
from crosscurrent.ingest.language.identification import identify
from crosscurrent.ingest.language.scripts import LATIN, script_of
from crosscurrent.ingest.language.table import LANGUAGES, UNDETERMINED
from crosscurrent.ingest.language.words import normalise
from crosscurrent.ingest.mentions.glossary import Glossary, Sense, may_be_chinese_noun, word_lists
from crosscurrent.ingest.mentions.splitting import passage_spans
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.models import word_vectors
from crosscurrent.models.mentions.passages import CUES, Passages, Word, cue_of, sparse_rows
from crosscurrent.models.mentions.terms import own_names
from crosscurrent.tokens import word_hash

if TYPE_CHECKING:
    from crosscurrent.ingest.embedding.sentiment import ToneEncoder

_READ_CHARACTERS = 20_000  # of a document
_VECTOR_CHARACTERS = 2_000
_CACHED_FORMS = 200_000
_NEGATED_WORDS = 4  # after a negator
_NEGATED, _NEGATOR = -0.7, -0.3  # "not good" is milder than "bad", and a "not" alone is mostly a complaint
_EMOJI = dict.fromkeys("👍👌👏😀😁😃😄😊😍🥰🙂❤💯", 1.0) | dict.fromkeys("👎😡😠🤬😞😢😤😒🤮💩", -1.0)
_FIND_EMOJI = re.compile(f"[{''.join(_EMOJI)}]").findall


class _Form(NamedTuple):
    text: str  # normalised
    sense: Sense
    word: Word | None  # None if it names no subject
    is_counted: bool  # it is no stop word
    cue: int
    pieces: Sequence[int]


class PassageReader:
    """Cuts a document into passages, which depend on that document and the settings alone."""

    def __init__(self, tokenizer: Tokenizer, encoder: "ToneEncoder | None" = None) -> None:
        """Set up the reader. With an `encoder`, valences come from that, in the languages that it reads."""
        self._tokenizer, self._encoder = tokenizer, encoder
        self._glossary = cache(lambda language: Glossary(language, tokenizer))
        self._form = lru_cache(_CACHED_FORMS)(self._look_up)

    def read(
        self,
        texts: Sequence[str],
        languages: Sequence[str | None],
        titles: Sequence[str | None] | None = None,
        kept: Sequence[str] | None = None,
        ratings: np.ndarray | None = None,
    ) -> Passages:
        """Return the passages of some documents. A title is one passage, which starts and ends at 0.

        Args:
            kept: Each document without its boilerplate. A passage that is not there is left out.
            ratings: A number for each document, or NaN.
        """
        documents, spans, passages, codes = [], [], [], []
        for index, (text, language) in enumerate(zip(texts, map(_readable, languages), strict=True)):
            own = [(span, text[slice(*span)]) for span in passage_spans(text[:_READ_CHARACTERS], language)]
            if kept is not None and not kept[index].endswith(text):
                own = _without_boilerplate(own, kept[index])
            if titles is not None and (title := titles[index]) and not text.startswith(title):
                own.append(((0, 0), title[:_READ_CHARACTERS]))
            documents += [index] * len(own)
            codes += [language] * len(own)
            spans += [span for span, _ in own]
            passages += [passage for _, passage in own]
        forms = self._forms(passages, codes)
        column_of: dict[Word, int] = {}
        words = [{column_of.setdefault(word, len(column_of)) for word in own} for own in map(self._words, forms, codes)]
        opinions = list(map(_opinion, passages, codes, forms))
        valences = np.array([valence for valence, _ in opinions], np.float32)
        if self._encoder:
            rows = [row for row, code in enumerate(codes) if self._encoder.language in (None, code)]
            valences[rows] = self._encoder.valences([passages[row] for row in rows])
        return Passages(
            np.full(len(texts), np.nan) if ratings is None else ratings,
            np.array(documents, np.int64),
            np.array(spans, np.int32).reshape(-1, 2),
            valences,
            sparse_rows(words, len(column_of)),
            sparse_rows([cues for _, cues in opinions], CUES),
            _pieces(forms),
            list(column_of),
        )

    def pieces(self, texts: Sequence[str], languages: Sequence[str | None]) -> sparse.csr_array:
        """Return [texts, PIECES]: the rows of the word vectors that each whole text has."""
        return _pieces(self._forms([text[:_VECTOR_CHARACTERS] for text in texts], list(map(_readable, languages))))

    def statements(self, texts: Sequence[str], languages: Sequence[str | None]) -> sparse.csr_array:
        """Return `pieces` without bare praise, blame and the product's name. A text needs two other words."""
        forms, said = self._forms(texts, list(map(_readable, languages))), []
        names = own_names(Counter(form.word for own in forms for form in own if form.word))
        for own in forms:
            kept = [
                form for form in own if (form.sense.has_subject or not form.sense.valence) and form.word not in names
            ]
            said.append(kept if sum(form.is_counted for form in kept) > 1 and any(form.word for form in kept) else [])
        return _pieces(said)

    def read_seed(self, texts: Sequence[str], usual: str) -> Passages:
        """Read texts that are too short to tell their language by: in the `usual` one, if they have its script."""
        known = LANGUAGES.get(usual)
        scripts = [script_of(next(filter(str.isalpha, text), "a")) for text in texts]
        told = (
            "en" if script == LATIN else code for script, code in zip(scripts, identify(texts).languages, strict=True)
        )
        fits = (known is not None and known.is_written_in(script) for script in scripts)
        return self.read(texts, [usual if fit else str(code) for fit, code in zip(fits, told, strict=True)])

    def _forms(self, texts: Sequence[str], languages: Sequence[str]) -> list[list[_Form]]:
        by_language = defaultdict(list)
        for index, language in enumerate(languages):
            by_language[language].append(index)
        forms: list[list[_Form]] = [[] for _ in texts]
        for language, indices in by_language.items():
            placed = self._tokenizer.place([texts[index] for index in indices], language)
            for index, (text, starts, ends, stems) in zip(indices, placed, strict=True):
                # The first word's capital is dropped, so that any other marks a name.
                forms[index] = [
                    self._form(language, text[start:end] if start else text[:end].lower(), stem)
                    for start, end, stem in zip(starts, ends, stems.tolist(), strict=True)
                    if start < end
                ]
        return forms

    def _words(self, forms: Sequence[_Form], language: str) -> list[Word]:
        """Return the words that may name a subject. A listed pair, such as "customer service", counts as one."""
        words, pairs = [form.word for form in forms], self._glossary(language).pairs
        for index, (first, second) in enumerate(pairwise(forms)) if pairs else ():
            if concept := pairs.get((first.text, second.text)):
                stem = self._tokenizer.hash_form(second.text, language) or self._tokenizer.hash_form(
                    first.text, language
                )
                words[index : index + 2] = None, Word(language, f"{first.text} {second.text}", stem, concept)
        return [word for word in words if word]

    def _look_up(self, language: str, written: str, stem: int) -> _Form:
        form = normalise(written)
        sense = self._glossary(language).sense(form, stem)
        is_word = bool(stem) and (language != "zh" or not HAS_HAN.match(form) or may_be_chinese_noun(form))
        is_stopped = not stem and form in map(normalise, self._tokenizer.settings.stop_words)
        word = None
        if sense.has_subject and (is_word or sense.concept) and not is_stopped:
            word = Word(language, written, stem or word_hash(form), sense.concept)
        if language == "en":
            pieces = word_vectors.english_pieces(form)
        else:
            pieces = word_vectors.foreign_pieces(form, stem, sense.concept) if stem or word else []
        return _Form(form, sense, word, bool(stem or word), cue_of(stem or word_hash(form)), pieces)


def _readable(language: str | None) -> str:
    return "en" if language is None or language == UNDETERMINED else language


def _pieces(forms: Sequence[Sequence[_Form]]) -> sparse.csr_array:
    return sparse_rows([[piece for form in own for piece in form.pieces] for own in forms], word_vectors.PIECES)


def _opinion(passage: str, language: str, forms: Sequence[_Form]) -> tuple[float, set[int]]:
    """Return the sum of a passage's listed valences, and the cues that ratings can give a weight to."""
    valence, cues, negated = sum(_EMOJI[emoji] for emoji in set(_FIND_EMOJI(passage))) + 0.0, set(), 0
    for form in forms:
        cues.add(form.cue + (negated > 0))
        if form.sense.negates:
            valence, negated = valence + _NEGATOR, _NEGATED_WORDS
        else:
            valence += form.sense.valence * (_NEGATED if negated > 0 else 1)
            negated -= 1
    return valence if valence or word_lists(language) else np.nan, cues


def _without_boilerplate(passages: list[tuple[tuple[int, int], str]], kept: str) -> list[tuple[tuple[int, int], str]]:
    words = set(kept.split())
    return [(span, text) for span, text in passages if text in kept or _mostly_in(text.split(), words)]


def _mostly_in(words: list[str], known: set[str]) -> bool:
    """Tell whether most of the words are known. Cutting boilerplate may change a passage that stays."""
    return sum(word in known for word in words) > 0.7 * len(words)
