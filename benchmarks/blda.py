"""BLDA beside our own LDA, by the BLDA paper's measures, on bbc_sport and the comp.* groups of 20ng."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.timing import print_table
from benchmarks.whole_corpus import fit
from crosscurrent.evaluation.agreement import contingency, nmi, pairwise_f, purity
from crosscurrent.evaluation.coherence import mean_jaccard
from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.text import Tokenizer
from crosscurrent.models.pooled.corpus import tally
from crosscurrent.tokens import Tokens

MEASURES = ["topic recall", "purity", "NMI", "F", "Jaccard"]
VARIANTS: dict[str, dict[str, Any]] = {
    "lda": {"model": "lda"},
    "blda": {"model": "blda"},
    "blda, weight 1": {"model": "blda", "blda": {"background_weight": 1}},
    "blda, weight 1, threshold 0.7": {"model": "blda", "blda": {"background_weight": 1, "threshold": 0.7}},
    "blda, weight 3": {"model": "blda", "blda": {"background_weight": 3}},
}


def topic_recall(labels: np.ndarray, topics: np.ndarray) -> float:
    """The share of classes whose topic, in the best one-to-one matching, has an F1 above a half."""
    rows, columns = (np.unique(values, return_inverse=True)[1] for values in (labels, topics))
    counts = tally(rows, columns, (rows.max() + 1, columns.max() + 1)).toarray()
    scores = 2 * counts / np.add.outer(counts.sum(axis=1), counts.sum(axis=0))
    return np.count_nonzero(scores[linear_sum_assignment(scores, maximize=True)] > 0.5) / len(counts)


def measure(corpus: Corpus, tokens: Tokens, seed: int, settings: dict[str, Any]) -> list[float | None]:
    _, (topics, _, _), findings = fit(tokens, topics=len(set(corpus.labels)), seed=seed, **settings)
    table = contingency(corpus.labels.tolist(), topics.tolist())
    overlap = mean_jaccard([each.words for each in findings.topic_words if each.source is None])
    return [topic_recall(corpus.labels, topics), purity(table), nmi(table), pairwise_f(table), overlap]


def rows(name: str, corpus: Corpus, tokens: Tokens, variants: Sequence[str], seeds: int) -> Iterator[list[object]]:
    for variant in variants:
        runs = [measure(corpus, tokens, seed, VARIANTS[variant]) for seed in range(1, seeds + 1)]
        yield [name, variant, *np.array(runs, float).mean(axis=0).tolist()]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args(argv)
    sport, posts = load(arguments.corpora, "bbc_sport"), load(arguments.corpora, "20ng")
    computing = posts.take(np.flatnonzero(np.char.startswith(posts.labels, "comp.")))
    unfiltered = Tokenizer(TextSettings(builtin_stop_words=False)).tokenize(sport.texts)
    cases = [
        ("bbc_sport", sport, sport.tokens, list(VARIANTS)[:4]),
        ("bbc_sport, no stop list", sport, unfiltered, ["lda", "blda", "blda, weight 3"]),
        ("comp.*", computing, computing.tokens, ["lda", "blda"]),
    ]
    print_table(["corpus", "model", *MEASURES], (row for case in cases for row in rows(*case, arguments.seeds)))


if __name__ == "__main__":
    main()
