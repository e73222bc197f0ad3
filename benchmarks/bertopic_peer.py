"""Run BERTopic on labelled corpora, and save what the comparisons need in OUT/NAME.bertopic.json.

It embeds the texts itself, with all-MiniLM-L6-v2 in sentence-transformers. It has its default settings, but for
stop words in key words. Its outliers go to their nearest topic, since they would otherwise count against it. This
script imports nothing of Crosscurrent's, so that it can run in an environment of its own: `pip install bertopic`.
"""

import argparse
import gzip
import json
from collections.abc import Sequence
from copy import deepcopy
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import timed

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
EXTRA_CLUSTERS = (0, 1, 2, 3, 5)  # it is also reduced to the number of classes plus each of these
MANY_CLASSES = 20  # past this, only to the number of classes


def fit(texts: Sequence[str], vectors: np.ndarray, seed: int) -> Any:
    from bertopic import BERTopic
    from sklearn.feature_extraction.text import CountVectorizer

    model = BERTopic(vectorizer_model=CountVectorizer(stop_words="english"))
    model.umap_model.random_state = seed
    return model.fit(texts, vectors)


def grouping(model: Any, texts: Sequence[str], vectors: np.ndarray) -> dict[str, Any]:
    topics = model.topics_
    if -1 in topics:
        topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
    return {"assignments": [int(topic) for topic in topics]}


def reduced(model: Any, texts: Sequence[str], count: int) -> Any:
    return deepcopy(model).reduce_topics(texts, nr_topics=count + (-1 in model.topics_))  # outliers count as one


def run(texts: Sequence[str], vectors: np.ndarray, classes: int, seed: int) -> dict[str, Any]:
    fit_seconds, model = timed(lambda: fit(texts, vectors, seed))
    outlier_seconds, topics = timed(lambda: grouping(model, texts, vectors))
    counts = [classes + extra for extra in EXTRA_CLUSTERS if not extra or classes <= MANY_CLASSES]
    reductions = {count: grouping(reduced(model, texts, count), texts, vectors) for count in counts}
    return {"seconds": fit_seconds + outlier_seconds, "topics": topics, "reduced": reductions}


def warm_up() -> None:
    """So that imports and compiling do not count against it. UMAP has other kernels above 4,096 documents."""
    rng = np.random.default_rng(1)
    for size in (500, 4_200):
        groups = rng.integers(8, size=size)
        vectors = (4 * np.eye(384)[groups] + rng.normal(scale=0.2, size=(size, 384))).astype(np.float32)
        fit([f"word{group} text" for group in groups], vectors, 1)


def measure(path: Path, encoder: Any, seeds: int) -> dict[str, Any]:
    with gzip.open(path, "rb") as lines:
        rows = [json.loads(line) for line in lines]
    texts, classes = [row["text"] for row in rows], len({row["label"] for row in rows})
    seconds, vectors = timed(lambda: encoder.encode(texts))
    runs = [run(texts, vectors, classes, seed) for seed in range(1, seeds + 1)]
    return {"version": version("bertopic"), "embedding_seconds": seconds, "runs": runs}


def main() -> None:
    from sentence_transformers import SentenceTransformer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of labelled corpora")
    parser.add_argument("out", type=Path, help="the folder to save in; a corpus that is there is not run again")
    parser.add_argument("names", nargs="+", help="the corpora")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    paths = {name: arguments.out / f"{name}.bertopic.json" for name in arguments.names}
    if missing := {name: path for name, path in paths.items() if not path.exists()}:
        encoder = SentenceTransformer(ENCODER, device="cpu")
        warm_up()
        for name, path in missing.items():
            result = measure(arguments.corpora / f"{name}.jsonl.gz", encoder, arguments.seeds)
            path.write_text(json.dumps(result))
            rest = ", ".join(f"{each['seconds']:.1f}" for each in result["runs"])
            print(f"{name}: CPU seconds: {result['embedding_seconds']:.1f} to embed, then {rest}", flush=True)


if __name__ == "__main__":
    main()
