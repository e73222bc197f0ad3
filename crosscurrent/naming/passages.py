"""Texts as arrays of their written words, from which phrases and sentences can be cut."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np

from crosscurrent.ingest.text import PlacedForms, Tokenizer
from crosscurrent.naming.bonds import Forms, find_bonds
from crosscurrent.tokens import runs_at

STOP_WORD = 0  # in place of a word, for any form that the model does not count

_SENTENCE_END = re.compile(
    r"""[.!?؟।。！？\n] (?:
        (?<=\.) (?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)(?<!\b[A-Z][a-z]{2}\.) \.*+\s
      | (?<=[!?؟।]) [!?؟।]*+\s
      | (?<=[。！？]) [。！？]*
      | (?<=\n) \s*\n
    )""",
    re.VERBOSE,
)
_BETWEEN = "\n\n"  # texts, which so end a phrase and a sentence
_COPY_WORDS = 5  # shorter texts can have the same words by chance


class Passages:
    """The beginnings of some documents, end to end in `text`. Passage `p` has the forms `offsets[p]:offsets[p + 1]`.

    Form `i` is `text[starts[i]:ends[i]]`, and counts as the word whose hash is `hashes[words[i]]`.
    """

    def __init__(self, tokenizer: Tokenizer, originals: Sequence[str], languages: Sequence[str]) -> None:
        self.originals, self.languages = originals, languages
        placed = _placed(tokenizer, originals, languages)
        self.cleaned = [each.text for each in placed]  # without markup, links and handles
        self.text = _BETWEEN.join([*self.cleaned, ""])
        owners = np.repeat(np.arange(len(placed)), [len(each.starts) for each in placed])
        bases = np.cumsum([0, *(len(text) + len(_BETWEEN) for text in self.cleaned)])[owners]
        starts = bases + np.fromiter(chain.from_iterable(each.starts for each in placed), np.int64, len(bases))
        ends = bases + np.fromiter(chain.from_iterable(each.ends for each in placed), np.int64, len(bases))
        hashes = np.concatenate([np.zeros(1, np.uint64), *(each.hashes for each in placed)])
        self.hashes, words = np.unique(hashes, return_inverse=True)
        is_written = starts < ends
        forms, self.bonds = find_bonds(self.text, Forms(starts[is_written], ends[is_written], words[1:][is_written]))
        self.starts, self.ends, self.words = forms
        self.owners = owners[is_written]
        self.offsets = np.searchsorted(self.owners, np.arange(len(placed) + 1))

        self._sentence_starts = [0, *(match.end() for match in _SENTENCE_END.finditer(self.text)), len(self.text)]
        self.sentences = np.searchsorted(self._sentence_starts, self.starts, "right")
        # Whether a form is the first of its word in its sentence, and in its passage. No stop word is.
        self.is_first_in_sentence, self.is_first_in_passage = self._firsts(self.sentences, self.owners)
        self._copy_keys = self._keys()

    def without_copies(self, passages: Sequence[int]) -> list[int]:
        return sorted({self._copy_keys[passage]: passage for passage in passages}.values())

    def places(self, passages: Sequence[int]) -> np.ndarray:
        """Return the indices of these passages' forms."""
        return runs_at(self.offsets, np.array(passages, np.int64))[0]

    def words_of(self, hashes: Sequence[int]) -> np.ndarray:
        """Return the words that have these hashes, with `STOP_WORD` for one that no passage holds."""
        wanted = np.array(hashes, np.uint64)
        words = np.searchsorted(self.hashes, wanted) % len(self.hashes)
        return words * (self.hashes[words] == wanted)

    def written(self, first: int, last: int) -> str:
        start = self.starts.item(first)
        if start > 1 and self.text[start - 1] in "'’" and self.text[start - 2].isupper() and self.text[start].isupper():
            start = self.starts.item(first - 1)  # L'Wren, D'Angelo
        text = self.text[start : self.ends.item(last)]
        if last > first and text.isascii() and text.isalnum():  # the words of a hashtag
            return " ".join(self.text[self.starts[form] : self.ends[form]] for form in range(first, last + 1))
        return " ".join(text.split())

    def sentence(self, form: int) -> tuple[str, bool]:
        """Return the sentence that holds a form, and whether its document has it just so."""
        after = bisect_right(self._sentence_starts, self.starts.item(form))
        sentence = " ".join(self.text[self._sentence_starts[after - 1] : self._sentence_starts[after]].split())
        return sentence, sentence in self.originals[self.owners[form]]

    def _firsts(self, *groupings: np.ndarray) -> list[np.ndarray]:
        counted = np.flatnonzero(self.words)
        words, by_word = np.divmod(np.sort(self.words[counted] * len(self.words) + counted), len(self.words) or 1)
        is_new_word, firsts = np.diff(words, prepend=-1) > 0, [np.zeros(len(self.words), bool) for _ in groupings]
        for is_first, groups in zip(firsts, groupings, strict=True):
            is_first[by_word] = is_new_word | (np.diff(groups[by_word], prepend=-1) > 0)
        return firsts

    def _keys(self) -> list[int | str]:
        """Return a key for each passage, which is equal for those that have the same words."""
        firsts = np.flatnonzero(self.is_first_in_passage)
        offsets = np.searchsorted(firsts, self.offsets)
        sums = np.diff(np.append(np.uint64(0), self.hashes[self.words[firsts]].cumsum())[offsets]).tolist()
        keys = zip(sums, np.diff(offsets).tolist(), self.cleaned, strict=True)
        return [total if words >= _COPY_WORDS else text for total, words, text in keys]


def _placed(tokenizer: Tokenizer, texts: Sequence[str], languages: Sequence[str]) -> list[PlacedForms]:
    groups = defaultdict(list)
    for text, language in zip(texts, languages, strict=True):
        groups[language].append(text)
    placed = {language: iter(tokenizer.place(own, language)) for language, own in groups.items()}
    return [next(placed[language]) for language in languages]
