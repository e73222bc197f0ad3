"""Texts as their written words, from which phrases and sentences can be cut."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from crosscurrent.ingest.text import Tokenizer

STOP_WORD = 0  # in place of a hash, for any form that the model does not count

_SENTENCE_END = re.compile(
    r"\.(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)(?<!\b[A-Z][a-z]{2}\.)\.*+\s|[!?؟।]++\s|[。！？]+|\n\s*\n"
)
_SPACES = frozenset({"", " ", "  ", "\u00a0"})


@dataclass(frozen=True)
class Passage:
    """The beginning of a document. Form `i` is `text[starts[i]:ends[i]]`, and counts as the word `words[i]`."""

    original: str
    text: str  # without markup, links and handles
    starts: Sequence[int]
    ends: Sequence[int]
    words: Sequence[int]

    @cached_property
    def vocabulary(self) -> frozenset[int]:
        return frozenset(self.words) - {STOP_WORD}

    def written(self, first: int, last: int) -> str:
        start = self.starts[first]
        if first and self.text[start - 1] in "'’" and self.text[start - 2].isupper() and self.text[start].isupper():
            start = self.starts[first - 1]  # L'Wren, D'Angelo
        text = self.text[start : self.ends[last]]
        if last > first and text.isascii() and text.isalnum():  # the words of a hashtag
            return " ".join(self.text[self.starts[form] : self.ends[form]] for form in range(first, last + 1))
        return " ".join(text.split())

    def is_joined(self, form: int) -> bool:
        """Whether another follows with no punctuation between."""
        return form + 1 < len(self.starts) and self.text[self.ends[form] : self.starts[form + 1]] in _SPACES

    def sentences(self) -> Iterator[tuple[str, frozenset[int]]]:
        """Each with its words."""
        start = form = 0
        for end in [*(match.end() for match in _SENTENCE_END.finditer(self.text)), len(self.text)]:
            first, form = form, bisect_left(self.starts, end, form)
            if form > first:
                yield " ".join(self.text[start:end].split()), frozenset(self.words[first:form]) - {STOP_WORD}
            start = end


def read_passage(tokenizer: Tokenizer, original: str, language: str) -> Passage:
    return Passage(original, *tokenizer.words(original, language))
