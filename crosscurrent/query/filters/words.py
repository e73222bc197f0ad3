"""Conditions on documents' words, answered from the text index where the run has one."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby, takewhile

import numpy as np

from crosscurrent.query.filters.matching import near_pattern, terms_pattern
from crosscurrent.query.filters.sql import Condition, bound, joined
from crosscurrent.query.filters.syntax import Near, Term
from crosscurrent.store.folding import fold, is_in_word
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.text_index import BLOCK, HAN_RUN, indexed_blocks, key_of, numbers_with

_MOST_LOOKUPS = 30  # beyond which one pass over the text is quicker
_LEAST_TELLING_LETTERS = 3


class Words:
    """Matches words. A pattern over the text defines a match, and the index finds the same without the text."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._blocks = snapshot, indexed_blocks(snapshot.manifest)

    def any_of(self, terms: Sequence[Term]) -> Condition:
        if len(terms) > _MOST_LOOKUPS or not self._numbers:
            return _scan(terms)
        parts = []
        if words := [term for term in terms if _is_one_entry(term)]:
            keys = {key_of(fold(term.text)) for term in words}
            found = [numbers_with(self._snapshot, keys, terms_pattern(words)), *self._scan_unindexed(_scan(words))]
            parts.append(self._among(self._marked(np.concatenate(found))))
        if others := [term for term in terms if not _is_one_entry(term)]:
            parts.append(self._scan_among(self._candidates(others), _scan(others)))
        return joined("OR", parts)

    def near(self, near: Near) -> Condition:
        terms = (*near.left, *near.right)
        scan = _matches(near_pattern(near), any(term.in_title for term in terms))
        if len(terms) > _MOST_LOOKUPS or not self._numbers:
            return scan
        return self._scan_among(self._candidates(near.left) & self._candidates(near.right), scan)

    @cached_property
    def _numbers(self) -> range:
        """The stored documents' numbers. Empty if there is no index, or if some have none, as in format 1."""
        if not self._blocks:
            return range(0)
        query = "SELECT min(number), max(number), count(*) = count(number) FROM stored.modelled_documents"
        [(first, last, all_numbered)] = self._snapshot.execute(query).fetchall()
        return range(first, last + 1) if all_numbered and first is not None else range(0)

    @cached_property
    def _unindexed(self) -> list[range]:
        blocks = range(self._numbers[0] // BLOCK, self._numbers[-1] // BLOCK + 1)
        stretches = [list(own) for is_indexed, own in groupby(blocks, self._blocks.__contains__) if not is_indexed]
        return [range(max(own[0] * BLOCK, self._numbers[0]), (own[-1] + 1) * BLOCK) for own in stretches]

    def _scan_unindexed(self, scan: Condition) -> list[np.ndarray]:
        query = "SELECT number FROM stored.modelled_documents WHERE number BETWEEN {} AND {} AND " + scan.sql
        found = (self._snapshot.execute(query.format(own[0], own[-1]), scan.parameters) for own in self._unindexed)
        return [each.fetchnumpy()["number"] for each in found]

    def _candidates(self, terms: Sequence[Term]) -> np.ndarray:
        """Mark the documents that may have one of the terms."""
        marks = np.zeros(len(self._numbers), bool)
        for term in terms:
            parts = (self._marked(numbers_with(self._snapshot, [key])) for key in _telling_keys(term))
            marks |= np.all([*parts], axis=0)
        for stretch in self._unindexed:
            marks[stretch.start - self._numbers[0] : stretch.stop - self._numbers[0]] = True
        return marks

    def _marked(self, numbers: np.ndarray) -> np.ndarray:
        marks = np.zeros(len(self._numbers), bool)
        marks[numbers[(numbers >= self._numbers[0]) & (numbers <= self._numbers[-1])] - self._numbers[0]] = True
        return marks

    def _scan_among(self, marks: np.ndarray, scan: Condition) -> Condition:
        among = self._among(marks)  # given an AND, DuckDB would try the pattern on every text first
        return Condition(f"CASE WHEN {among.sql} THEN {scan.sql} ELSE false END", (among & scan).parameters)

    def _among(self, marks: np.ndarray) -> Condition:
        return bound(f"get_bit({{}}::BIT, (number - {self._numbers[0]})::INT) = 1", np.packbits(marks).tobytes())


def _scan(terms: Sequence[Term]) -> Condition:
    """Return a condition that reads the text once, with one pattern, however many terms there are."""
    by_place = {in_title: [term for term in terms if term.in_title == in_title] for in_title in (False, True)}
    return joined("OR", [_matches(terms_pattern(own), in_title) for in_title, own in by_place.items() if own])


def _matches(pattern: str, in_title: bool) -> Condition:
    columns = ("title",) if in_title else ("text", "title")
    return joined("OR", [bound(f"regexp_matches({column}, {{}})", pattern) for column in columns])


def _is_one_entry(term: Term) -> bool:
    """Return whether the index alone can tell which documents have the term."""
    text = fold(term.text)
    is_pair = len(text) <= 2 and bool(HAN_RUN.fullmatch(text))
    return (is_pair or (bool(text) and all(map(is_in_word, text)))) and not term.in_title and not term.keeps_case


def _telling_keys(term: Term) -> list[str]:
    """Return a few keys, each of which begins a word of any text that has the term."""
    text = fold(term.text)
    words = ("".join(takewhile(is_in_word, part)) for part in text.split())
    pairs = (run[start : start + 2] for run in HAN_RUN.findall(text) for start in range(0, len(run) - 1))
    keys = [*(word for word in words if len(word) >= _LEAST_TELLING_LETTERS), *pairs]
    return [key_of(key) for key in sorted(keys, key=len, reverse=True)[:3]]
