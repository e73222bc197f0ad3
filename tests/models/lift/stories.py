"""Planted stories for the lift model's tests, and ways to read what it made of them."""

from collections import Counter

import numpy as np

from crosscurrent.models.contract import Batch
from crosscurrent.models.lift.model import build
from crosscurrent.models.lift.settings import LiftSettings
from crosscurrent.models.settings import ModelSettings
from crosscurrent.tokens import Tokens, word_hash
from harness.rounds import Rounds


def hash_words(words):
    return np.array([word_hash(word) for word in words], np.uint64)


def hash_phrases(phrases):
    return [hash_words(phrase.split()) for phrase in phrases]


def start(seed=1, window=None, own=None, **common):
    return Rounds(build(ModelSettings(**common), own or LiftSettings(), hash_phrases), seed, window)


def write(stories, rng, style=()):
    """A document for each story: some of its own ten words, a rare word, and the source's style.

    A story called "sport/3" also uses words that all of "sport" shares.
    """
    documents = []
    for story in stories:
        subject, slash, _ = story.partition("/")
        words = [f"{story}:{n}" for n in rng.choice(10, 5, replace=False)]
        words += [f"{subject}:{n}" for n in rng.choice(12, 3 * len(slash), replace=False)]
        documents.append([*words, f"rare{rng.integers(10**6)}", *style])
    return documents


def batch(documents, **fields):
    return Batch(Tokens.from_words(documents), **fields)


def play(rounds, stories, rng, source="wire", **fields):
    """One round of one source. Returns each document's topic."""
    return rounds.play({(source, 0): batch(write(stories, rng), **fields)})[source, 0]


def homes(stories, clusters, share=0.9):
    """The cluster of each story, which must hold nearly all of it."""
    found = {}
    for story in dict.fromkeys(stories):
        own = [cluster for name, cluster in zip(stories, clusters.tolist(), strict=True) if name == story]
        found[story], count = Counter(own).most_common(1)[0]
        assert count >= share * len(own), f"{story} is scattered: {Counter(own)}"
    return found
