from itertools import combinations
from math import log
from statistics import mean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscurrent.evaluation.coherence import mean_jaccard, mean_npmi, npmi
from crosscurrent.tokens import Tokens, word_hash

texts = st.lists(st.text("abcdefg", max_size=6), max_size=12)  # each letter is a word


def hashes(words):
    return np.array([word_hash(word) for word in words], np.uint64)


def slow_npmi(words, documents):
    def share(*wanted):
        return mean(set(wanted) <= set(document) for document in documents if document)

    def score(a, b):
        joint = share(a, b)
        return {0: -1, 1: 1}.get(joint) or log(joint / (share(a) * share(b))) / -log(joint)

    scores = [score(a, b) for a, b in combinations(set(words) & set("".join(documents)), 2)]
    return mean(scores) if scores else None


@settings(derandomize=True, deadline=None, max_examples=60)
@given(texts, texts)
def test_npmi_matches_its_definition(lists, documents):
    found = npmi([hashes(words) for words in lists], Tokens.from_words(documents))
    assert found == pytest.approx([slow_npmi(words, documents) for words in lists], abs=1e-9)


def test_npmi_runs_from_never_together_to_never_apart():
    tokens = Tokens.from_words(["ab", "aab", "c", ""])
    lists = [hashes("ab"), hashes("ac"), hashes("az")]
    assert npmi(lists, tokens) == pytest.approx([1, -1, None])
    assert mean_npmi(lists, tokens) == pytest.approx(0)


def test_npmi_leaves_the_tokens_as_they_were():
    tokens = Tokens.from_words(["abba", "ba"])
    npmi([hashes("ab")], tokens)
    assert tokens.indices.tolist() == [0, 1, 1, 0, 1, 0]


def test_nothing_to_measure_gives_none():
    assert mean_npmi([], Tokens.from_words(["ab"])) is None
    assert mean_npmi([hashes("ab")], Tokens.from_words([])) is None
    assert mean_jaccard([hashes("ab"), hashes("")]) is None


@settings(derandomize=True, deadline=None, max_examples=60)
@given(texts)
def test_jaccard_matches_its_definition(lists):
    overlaps = [len(a & b) / len(a | b) for a, b in combinations([set(words) for words in lists if words], 2)]
    assert mean_jaccard([hashes(words) for words in lists]) == pytest.approx(mean(overlaps) if overlaps else None)
