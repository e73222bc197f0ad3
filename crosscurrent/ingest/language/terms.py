"""Finds a user's terms in a text, whatever their case, width, script or spacing."""

import re
from collections import defaultdict
from collections.abc import Iterable

from crosscurrent.ingest.language.chinese import HAS_HAN, simplify
from crosscurrent.ingest.language.scripts import HAN

# Full-width ASCII, a curly apostrophe, and the one capital whose lower case is two characters.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {ord("’"): ord("'"), ord("İ"): ord("i")}
_INSIDE_WORD = re.compile(rf"(?<=[^\W_{HAN}])[^\W_{HAN}]")


class Terms:
    """Looks terms up by their first character, so a long list costs little more than a short one."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = {_fold(" ".join(term.split())) for term in terms}
        lengths = defaultdict(set)
        for term in self._terms:
            lengths[term[0]].add(len(term))
        self._lengths = {first: sorted(found, reverse=True) for first, found in lengths.items()}
        self._starts = re.compile(f"(?!{_INSIDE_WORD.pattern})[{re.escape(''.join(lengths))}]") if lengths else None

    def __len__(self) -> int:
        return len(self._terms)

    def split(self, text: str) -> list[str]:
        """Split as `re.split` does with a group: odd items are terms, as written. The leftmost, longest wins."""
        if not self._starts:
            return [text]
        text = " ".join(text.split())
        folded, parts, done = _fold(text), [], 0
        for match in self._starts.finditer(folded):
            start = match.start()
            if start >= done and (end := self._end_of_term(folded, start)):
                parts += [text[done:start], text[start:end]]
                done = end
        return [*parts, text[done:]]

    def _end_of_term(self, folded: str, start: int) -> int | None:
        for length in self._lengths[folded[start]]:
            if folded[start : start + length] in self._terms and not _INSIDE_WORD.match(folded, start + length):
                return start + length
        return None


def _fold(text: str) -> str:
    """Fold a text for matching, keeping every character in its place."""
    if text.isascii():
        return text.lower()
    text = text.translate(_PLAIN).lower()
    return simplify(text) if HAS_HAN.search(text) else text
