"""Chinese words: traditional characters are read as simplified ones, and shown as they were written."""

import io
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from importlib import import_module
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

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
        self._cutter = _jieba().Tokenizer()
        with self._cutter.get_dict_file() as file:
            self._dictionary = file.read().decode()  # each line has a word, its frequency and its part of speech
        characters = np.frombuffer(self._dictionary.encode("utf-32-le"), "<u4")
        starts = np.append(0, np.flatnonzero(characters[:-1] == ord("\n")) + 1)
        firsts = starts[np.diff(characters[starts], prepend=0) != 0].tolist()
        self._waiting = defaultdict[str, list[slice]](list)
        for start, end in pairwise([*firsts, len(characters)]):
            self._waiting[self._dictionary[start]].append(slice(start, end))
        self._cutter.total, self._cutter.initialized = _sum_of_frequencies(characters), True

    def cut(self, run: str) -> list[str]:
        for character in self._waiting.keys() & set(run):
            lines = io.BytesIO("".join(self._dictionary[part] for part in self._waiting.get(character, ())).encode())
            self._cutter.FREQ.update(self._cutter.gen_pfdict(lines)[0])
            self._waiting.pop(character, None)  # only now, for the sake of other threads
        return self._cutter.lcut(run)


def _jieba() -> Any:
    """Import jieba without pkg_resources, which it can do without, and which is slower to load than jieba itself."""
    sys.modules.setdefault("pkg_resources", None)  # type: ignore[arg-type]
    try:
        with warnings.catch_warnings(action="ignore"):  # of jieba's own escape sequences
            return import_module("jieba")
    finally:
        if sys.modules["pkg_resources"] is None:
            del sys.modules["pkg_resources"]


def _sum_of_frequencies(characters: np.ndarray) -> int:
    """Add up the numbers that stand between each line's two spaces, a decimal place at a time."""
    befores, afters = np.flatnonzero(characters == ord(" ")).reshape(-1, 2).T
    lengths = afters - befores - 1
    digits = (characters[afters[lengths > place] - 1 - place] - ord("0") for place in range(lengths.max()))
    return sum(int(own.sum()) * 10**place for place, own in enumerate(digits))
