"""Planted corpora for the whole-corpus models, and a short way to fit one."""

import numpy as np

from crosscurrent.config import Job, validated
from crosscurrent.evaluation.agreement import contingency, nmi
from crosscurrent.models.pooled.corpus import Corpus
from crosscurrent.models.registry import build_model
from crosscurrent.tokens import Tokens, word_hash

WORDS = 20  # in each list


def hashes(words):
    return np.array([word_hash(word) for word in words], np.uint64)


def word_list(name):
    return [f"{name}_{number}" for number in range(WORDS)]


def mixed(recipes, length=40, seed=0):
    """A document for each recipe, which gives the share of each word list."""
    rng = np.random.default_rng(seed)
    names = (rng.choice(list(recipe), length, p=list(recipe.values())) for recipe in recipes)
    return Tokens.from_words([f"{name}_{rng.integers(WORDS)}" for name in document] for document in names)


def corpus_of(*texts):
    return Corpus.gather(Tokens.from_words(text.split() for text in texts), None, 1, 1_000)


def model_with(**settings):
    return build_model(validated(Job, settings), lambda words: list(hashes(words)[:, None]))


def fitted(tokens, **settings):
    return model_with(**settings).fit(tokens, None, np.random.default_rng(1))


def agreement(labels, clusters):
    return nmi(contingency(labels, np.asarray(clusters).tolist()))


def list_names(tokens, words):
    """The lists that these words come from."""
    spelling = dict(zip(tokens.words.tolist(), tokens.spellings, strict=True))
    return {spelling[word].rpartition("_")[0] for word in words.tolist()}


def total_variation(first, second):
    return sum(abs(first.get(key, 0) - second.get(key, 0)) for key in first.keys() | second.keys()) / 2
