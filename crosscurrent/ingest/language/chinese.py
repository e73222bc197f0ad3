"""Chinese words: traditional characters are read as simplified ones, and shown as they were written."""

import re
import warnings
from collections.abc import Callable
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from crosscurrent.ingest.language.scripts import HAN

HAS_HAN = re.compile(f"[{HAN}]")


def simplify(text: str) -> str:
    """Character for character, so that a place in the result is the same place in `text`."""
    simplified = _converter().convert(text)
    return simplified if len(simplified) == len(text) else text


def segment(run: str, segmenter: str) -> list[str]:
    """The dictionaries are of simplified Chinese, so cut that, and then cut `run` at the same places."""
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
    with warnings.catch_warnings(action="ignore"):  # jieba's own escape sequences, and its use of pkg_resources
        import jieba

    # Left to itself, jieba unmarshals a cache from the shared temporary directory, whoever wrote it.
    # Reading its dictionary takes hardly longer, and needs nothing to be writable.
    cutter = jieba.Tokenizer()
    cutter.FREQ, cutter.total = cutter.gen_pfdict(cutter.get_dict_file())
    cutter.initialized = True
    return cutter.lcut
