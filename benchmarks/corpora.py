"""Labelled corpora: NAME.jsonl.gz in one folder, with `id`, `source`, `text` and `label` in each row."""

import argparse
import gzip
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score

from crosscurrent.evaluation.agreement import contingency, nmi, purity
from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.tokens import Tokens


class Scores(NamedTuple):
    """NMI alone favours many clusters, so it is shown with their number and ARI."""

    clusters: float
    nmi: float
    ari: float
    purity: float


@dataclass(frozen=True)
class Corpus:
    name: str
    texts: list[str]
    sources: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def tokens(self) -> Tokens:
        return Tokenizer(TextSettings()).tokenize(self.texts)

    def by_source(self) -> dict[str, np.ndarray]:
        """Each source's documents, as indices."""
        return {source: np.flatnonzero(self.sources == source) for source in np.unique(self.sources).tolist()}

    def take(self, documents: np.ndarray) -> "Corpus":
        return Corpus(self.name, [self.texts[d] for d in documents], self.sources[documents], self.labels[documents])

    def nmi(self, clusters: np.ndarray, documents: np.ndarray | slice = slice(None)) -> float:
        """Of one cluster for each document against the labels, perhaps over some documents only."""
        return nmi(contingency(self.labels[documents].tolist(), clusters[documents].tolist())) or 0.0

    def scores(self, clusters: np.ndarray) -> Scores:
        table = contingency(self.labels.tolist(), clusters.tolist())
        ari = adjusted_rand_score(self.labels, clusters)
        return Scores(len(set(clusters)), nmi(table) or 0.0, ari, purity(table) or 0.0)


def load(folder: Path, name: str) -> Corpus:
    with gzip.open(folder / f"{name}.jsonl.gz", "rb") as lines:
        rows = [json.loads(line) for line in lines]
    sources, labels = (np.array([row[field] for row in rows]) for field in ("source", "label"))
    return Corpus(name, [row["text"] for row in rows], sources, labels)


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """With the argument that all benchmarks on corpora share."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpora", type=Path, help="the folder of labelled corpora")
    return parser
