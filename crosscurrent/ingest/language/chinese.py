"""Chinese words: traditional characters are read as simplified ones, and shown as they were written."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import accumulate, groupby, pairwise
from operator import itemgetter
from typing import Any

from crosscurrent.ingest.language.scripts import HAN

HAS_HAN = re.compile(f"[{HAN}]")


def simplify(text: str) -> str:
    """Return the text in simplified characters, each in its own place."""
    simplified = _converter().convert(text)
    return simplified if len(simplified) == len(text) else text


def segment(run: str, segmenter: str) -> list[str]:
    """Return the words of a run. Dictionaries hold simplified Chinese, so it is cut where that would be."""
    simplified = simplify(run)
    words = _cutter(segmenter)(simplified)
    if simplified == run:
        return words
    return [run[start:end] for start, end in pairwise(accumulate(map(len, words), initial=0))]


@cache
def _converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


@cache
def _cutter(segmenter: str) -> Callable[[str], list[str]]:
    if segmenter == "rjieba":
        import rjieba

        return rjieba.cut
    return _Jieba().cut


class _Jieba:
    """Jieba, which enters the words that begin with a character when it first meets that character.

    Entering them all takes over a second, even for one Chinese tweet. Left to itself, jieba would instead unmarshal a
    cache from the shared temporary directory, whoever wrote it.
    """

    def __init__(self) -> None:
        with warnings.catch_warnings(action="ignore"):  # jieba's own escape sequences, and its use of pkg_resources
            import jieba

        self._cutter, self._waiting = jieba.Tokenizer(), defaultdict[str, list[str]](list)
        with self._cutter.get_dict_file() as file:
            lines = file.read().decode().splitlines()  # each has a word, its frequency and its part of speech
        for first, own in groupby(lines, itemgetter(0)):
            self._waiting[first] += own
        self._cutter.total, self._cutter.initialized = sum([int(line.split()[1]) for line in lines]), True

    def cut(self, run: str) -> list[str]:
        for character in self._waiting.keys() & set(run):
            lines = io.BytesIO("\n".join(self._waiting.get(character, ())).encode())
            self._cutter.FREQ.update(self._cutter.gen_pfdict(lines)[0])
            self._waiting.pop(character, None)  # only now, for the sake of other threads
        return self._cutter.lcut(run)
