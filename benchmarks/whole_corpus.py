"""What the benchmarks of the drill-down models share."""

import gzip
import json
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import corpora
from crosscurrent.config import Job, validated
from crosscurrent.models.pooled.adapter import PooledModel
from crosscurrent.models.pooled.corpus import Corpus
from crosscurrent.models.pooled.method import Fit
from crosscurrent.tokens import Tokens


def fit(tokens: Tokens, **settings: Any) -> Fit:
    """With the keys of a job file."""
    job = validated(Job, settings)
    model = job.build_model()
    assert isinstance(model, PooledModel)
    return model.fit(tokens, None, np.random.default_rng(job.seed))


def encoded(tokens: Tokens) -> Corpus:
    """The documents that have words, over the vocabulary that the models keep by default."""
    job = Job()
    return Corpus.gather(tokens.take(np.flatnonzero(tokens.lengths)), None, job.lda.min_documents, job.max_words)


def as_strings(corpus: Corpus) -> list[list[str]]:
    """The same tokens, for a peer."""
    words = corpus.words.astype(str).tolist()
    return [words[start:end] for start, end in pairwise(corpus.offsets.tolist())]


def by_parent(folder: Path, corpus: corpora.Corpus) -> corpora.Corpus:
    """Labelled with each row's `parent` instead."""
    with gzip.open(folder / f"{corpus.name}.jsonl.gz", "rb") as lines:
        return replace(corpus, labels=np.array([json.loads(line)["parent"] for line in lines]))
