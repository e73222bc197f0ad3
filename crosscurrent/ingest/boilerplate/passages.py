"""Cuts runs of boilerplate out of texts, and keeps count of them for people to see."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from crosscurrent.ingest.language.cleaning import clean
from crosscurrent.ingest.text import PlacedForms, Tokenizer

_MAX_PASSAGES = 500
_LONGEST_PASSAGE = 2_000  # characters that are kept
_BOUNDARIES = frozenset("\n.!?|。！？")

Key = TypeVar("Key")


class Passage(NamedTuple):
    """Boilerplate as it was first written. Passages are known by the hash of their words."""

    text: str
    documents: int  # that it was taken out of
    source: str | None  # None if several have it


class PassageCutter:
    def __init__(self, tokenizer: Tokenizer, passages: Mapping[int, Passage]) -> None:
        self.tokenizer, self._passages = tokenizer, dict(passages)

    def cut(self, text: str, language: str, source: str, runs: Mapping[tuple[int, int], int]) -> str:
        """Cut boilerplate out of a text. `runs` has each run's start and end in tokens, and its words' hash."""
        cleaned = clean(text)
        spans = self._as_written_before(cleaned, runs.values())
        if spans is None:
            [forms] = self.tokenizer.place([text], language)
            spans = [_span(forms, *run) for run in runs]
        for key, (start, end) in zip(runs.values(), spans, strict=True):
            passage = Passage(cleaned[start:end][:_LONGEST_PASSAGE], 1, source)
            self._passages[key] = _added(self._passages.pop(key), passage) if key in self._passages else passage
        edges = [0, *(edge for span in spans for edge in span), len(cleaned)]
        return "\n".join(cleaned[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)).strip()

    def _as_written_before(self, text: str, keys: Iterable[int]) -> list[tuple[int, int]] | None:
        """Find known passages by their text, which is far quicker than placing every word."""
        spans, end = [], 0
        for key in keys:
            written = self._passages[key].text if key in self._passages else ""
            if not 0 < len(written) < _LONGEST_PASSAGE or (start := text.rfind(written, end)) < 0:
                return None
            end = start + len(written)
            if text[start - 1 : start].isalnum() or text[end : end + 1].isalnum():
                return None
            spans.append((start, end))
        return spans

    def passages(self) -> dict[int, Passage]:
        """Return the commonest passages, and the latest so that a new one can grow."""
        keys, half = list(self._passages), _MAX_PASSAGES // 2
        kept = {*sorted(keys[:-half], key=lambda key: self._passages[key].documents)[-half:], *keys[-half:]}
        return {key: passage for key, passage in self._passages.items() if key in kept}


def summed(tables: Iterable[Mapping[Key, Passage]]) -> dict[Key, Passage]:
    total: dict[Key, Passage] = {}
    for passages in tables:
        for key, passage in passages.items():
            total[key] = _added(total[key], passage) if key in total else passage
    return total


def _added(first: Passage, second: Passage) -> Passage:
    source = first.source if first.source == second.source else None
    return Passage(first.text, first.documents + second.documents, source)


def _span(forms: PlacedForms, start: int, end: int) -> tuple[int, int]:
    """Return the place of a run of tokens, with the stop words that complete its first and last sentences."""
    text, starts, ends, hashes = forms
    places = hashes.nonzero()[0].tolist()
    first, last = places[start], places[end - 1]

    def continues(before: int) -> bool:
        return _BOUNDARIES.isdisjoint(text[ends[before] : starts[before + 1]])

    def begins(form: int) -> bool:
        """Tell whether a form is a capitalised stop word, which begins a sentence even without a full stop."""
        return not hashes[form] and text[starts[form] : ends[form]].istitle()

    while first > 0 and not hashes[first - 1] and continues(first - 1) and not begins(first):
        first -= 1
    while last + 1 < len(hashes) and not hashes[last + 1] and (end == len(places) or continues(last)):
        last += 1
    return starts[first], ends[last]
