"""The words that only deleted documents had. Wherever one is spelled out, it is a trace of them."""

import re
import unicodedata
from collections.abc import Iterable

import xxhash

_ASCII = bytes(byte if byte > 127 else ord(chr(byte).lower() if chr(byte).isalnum() else " ") for byte in range(256))
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul, in which a tokeniser's word may be any part of a run of letters.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_WORD = re.compile(r"[^\W_]+")


class Forgotten:
    """Learns from the deleted texts first, and then from all those that stay."""

    def __init__(self, named: Iterable[str], passages: Iterable[str]) -> None:
        """Start from `named`, the digests of a filter's words, and `passages`, the run's boilerplate."""
        self.words: set[bytes] = set()
        self.named = set(named)
        self.passages: set[bytes] = set()
        self._boilerplate = set(map(_plain, passages))
        self._openings: set[int] = set()

    def delete(self, texts: list[str]) -> None:
        joined = "\n".join(texts)
        self.words |= words_of(joined)
        self._openings.update(map(_opening, texts))
        plain = _plain(joined)
        self.passages.update(passage for passage in self._boilerplate if passage in plain)

    def keep(self, texts: list[str]) -> None:
        joined = "\n".join(texts)
        words = words_of(joined)
        self.words -= words
        self._openings.difference_update(map(_opening, texts))
        if self.named:
            self.named.difference_update(map(digest, words))
        if self.passages:
            plain = _plain(joined)
            self.passages = {passage for passage in self.passages if passage not in plain}

    def shows_in(self, text: str) -> bool:
        """Return whether the text has a forgotten word, or is the opening or the boilerplate of deleted texts alone."""
        if not self.words.isdisjoint(words_of(text)):
            return True
        return _opening(text) in self._openings or (bool(self.passages) and _plain(text) in self.passages)

    def is_named_in(self, text: str) -> bool:
        return bool(self.named) and not self.named.isdisjoint(map(digest, words_of(text)))


def words_of(text: str) -> set[bytes]:
    """Return the text's words in lower case. A script with no spaces gives each pair of neighbouring letters."""
    words = set(text.encode(errors="replace").translate(_ASCII).split())
    if text.isascii():
        return words
    foreign = {word for word in words if not word.isascii()}
    rest = unicodedata.normalize("NFKC", b" ".join(foreign).decode()).casefold()
    pairs = {run[start : start + 2] for run in _UNSPACED.findall(rest) for start in range(len(run) - 1)}
    return words - foreign | {word.encode() for word in pairs.union(_WORD.findall(_UNSPACED.sub(" ", rest)))}


def digest(word: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(word)


def _plain(text: str) -> bytes:
    return b" ".join(text.encode(errors="replace").translate(_ASCII).split())


def _opening(text: str) -> int:
    return hash(text[:80])
