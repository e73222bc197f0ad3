"""Cuts runs of boilerplate out of texts, and keeps count of them for people to see."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from crosscurrent.ingest.language.cleaning import clean
from crosscurrent.ingest.text import Tokenizer, Word

_MAX_PASSAGES = 500
_LONGEST_PASSAGE = 2_000  # characters that are kept
_BOUNDARIES = frozenset("\n.!?|。！？")


class Passage(NamedTuple):
    """Boilerplate as it was first written. Passages are known by the hash of their words."""

    text: str
    documents: int  # that it was taken out of
    source: str | None  # None if several have it


class PassageCutter:
    def __init__(self, tokenizer: Tokenizer, passages: Mapping[int, Passage]) -> None:
        self.tokenizer, self._passages = tokenizer, dict(passages)

    def cut(self, text: str, language: str, source: str, runs: Mapping[tuple[int, int], int]) -> str:
        """`runs` has the start and end of each among the text's tokens, in order, and the hash of its words."""
        known = [self._passages[key].text for key in runs.values() if key in self._passages]
        cleaned = clean(text)
        # Finding a passage as it was written before is far quicker than placing every word.
        if len(known) < len(runs) or not all(len(each) < _LONGEST_PASSAGE and each in cleaned for each in known):
            cleaned, words = self.tokenizer.placed_tokens(text, language)
            known = [_passage(cleaned, words, *run) for run in runs]
        for key, passage in zip(runs.values(), known, strict=True):
            cleaned = cleaned.replace(passage, "\n") if passage else cleaned
            earlier = self._passages.pop(key, None) or Passage(passage[:_LONGEST_PASSAGE], 0, source)
            self._passages[key] = _added(earlier, Passage(passage, 1, source))
        return cleaned.strip()

    def passages(self) -> dict[int, Passage]:
        """The commonest, and the latest so that a new one can grow."""
        keys, half = list(self._passages), _MAX_PASSAGES // 2
        kept = {*sorted(keys[:-half], key=lambda key: self._passages[key].documents)[-half:], *keys[-half:]}
        return {key: passage for key, passage in self._passages.items() if key in kept}


def summed(tables: Iterable[Mapping[int, Passage]]) -> dict[int, Passage]:
    total: dict[int, Passage] = {}
    for passages in tables:
        for key, passage in passages.items():
            total[key] = _added(total[key], passage) if key in total else passage
    return total


def _added(first: Passage, second: Passage) -> Passage:
    source = first.source if first.source == second.source else None
    return Passage(first.text, first.documents + second.documents, source)


def _passage(text: str, words: Sequence[Word], start: int, end: int) -> str:
    """A run of tokens, with the stop words that complete its first and last sentences."""
    places = [index for index, word in enumerate(words) if not word.is_stop]
    first, last = places[start], places[end - 1]

    def continues(before: int) -> bool:
        return _BOUNDARIES.isdisjoint(text[words[before].end : words[before + 1].start])

    while first > 0 and words[first - 1].is_stop and continues(first - 1):
        first -= 1
    while last + 1 < len(words) and words[last + 1].is_stop and (end == len(places) or continues(last)):
        last += 1
    return text[words[first].start : words[last].end]
