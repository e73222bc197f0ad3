"""Run BERTopic on labelled corpora, and save what the comparisons need in OUT/NAME.bertopic.json.

It has its default settings and all-MiniLM-L6-v2, with outliers given to their nearest topic, since Crosscurrent
assigns every document. Needs `pip install bertopic`.
"""

import json
from collections.abc import Sequence
from copy import deepcopy
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.timing import timed
from crosscurrent.ingest.embedding import model_name

WARM_UP_DOCUMENTS = 4_200  # UMAP takes another path, with kernels of its own, above 4,096


def fit(texts: Sequence[str], vectors: np.ndarray, seed: int) -> Any:
    from bertopic import BERTopic

    model = BERTopic()
    model.umap_model.random_state = seed
    return model.fit(texts, vectors)


def assign_outliers(model: Any, texts: Sequence[str], vectors: np.ndarray) -> None:
    """This must come last: it leaves the topics' own vectors out of step, so a later reduction joins wrong ones."""
    if -1 in model.topics_:
        topics = model.reduce_outliers(texts, model.topics_, strategy="embeddings", embeddings=vectors)
        model.update_topics(texts, topics=topics)


def grouping(model: Any, corpus: Corpus) -> dict[str, Any]:
    return {
        "assignments": [int(topic) for topic in model.topics_],
        "key_words": {topic: [word for word, _ in words] for topic, words in model.get_topics().items()},
        "nmi": corpus.nmi(np.array(model.topics_)),
    }


def embed(corpus: Corpus, saved: Path | None) -> tuple[float | None, np.ndarray]:
    """CPU seconds, unless the vectors were saved, and the vectors."""
    if saved:
        return None, np.load(saved / f"{corpus.name}.english.npy")
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(model_name("english"), device="cpu")
    return timed(lambda: encoder.encode(corpus.texts))


def measure(corpus: Corpus, saved: Path | None, theme_counts: Sequence[int], seed: int) -> dict[str, Any]:
    texts = corpus.texts
    embedding_seconds, vectors = embed(corpus, saved)
    # Imports and compiling are timed apart, so that they do not count against the peer's algorithm.
    warm_up_seconds, _ = timed(lambda: fit(texts[:WARM_UP_DOCUMENTS], vectors[:WARM_UP_DOCUMENTS], seed))
    fit_seconds, model = timed(lambda: fit(texts, vectors, seed))
    themes = {}
    for count in theme_counts:
        reduced = deepcopy(model)
        reduced.reduce_topics(texts, nr_topics=count + (-1 in model.topics_))  # the outliers count as one
        assign_outliers(reduced, texts, vectors)
        themes[count] = grouping(reduced, corpus)
    outlier_seconds, _ = timed(lambda: assign_outliers(model, texts, vectors))
    seconds = {"embedding": embedding_seconds, "rest": fit_seconds + outlier_seconds, "warm_up": warm_up_seconds}
    return {"version": version("bertopic"), "cpu_seconds": seconds, "topics": grouping(model, corpus), "themes": themes}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("out", type=Path, help="the folder to save in")
    parser.add_argument("names", nargs="+", help="the corpora")
    parser.add_argument(
        "--themes", type=int, nargs="+", default=[], help="reduce to these, and to the number of labels"
    )
    parser.add_argument("--vectors", type=Path, help="a folder of NAME.english.npy to use, rather than embed")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.names:
        corpus = load(arguments.corpora, name)
        result = measure(
            corpus, arguments.vectors, sorted({*arguments.themes, len(set(corpus.labels))}), arguments.seed
        )
        (arguments.out / f"{name}.bertopic.json").write_text(json.dumps(result))
        print(f"{name}: CPU seconds {result['cpu_seconds']}")
        for groups in (result["topics"], *result["themes"].values()):
            print(f"{name}: {len(groups['key_words'])} groups, NMI {groups['nmi']:.3f}", flush=True)


if __name__ == "__main__":
    main()
