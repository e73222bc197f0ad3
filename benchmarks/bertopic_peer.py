"""Run BERTopic on a labelled corpus, and save what the comparisons need in OUT/NAME.bertopic.json.

It has its default settings and all-MiniLM-L6-v2, with outliers given to their nearest topic, since Crosscurrent
assigns every document. Needs `pip install bertopic`.
"""

import json
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.timing import timed
from crosscurrent.ingest.embedding import model_name

WARM_UP_DOCUMENTS = 4_200  # UMAP takes another path, with kernels of its own, above 4,096


def cluster(texts: Sequence[str], vectors: np.ndarray, seed: int) -> Any:
    from bertopic import BERTopic

    model = BERTopic()
    model.umap_model.random_state = seed
    topics, _ = model.fit_transform(texts, vectors)
    if -1 in topics:
        topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
        model.update_topics(texts, topics=topics)
    return model


def grouping(model: Any, corpus: Corpus) -> dict[str, Any]:
    return {
        "assignments": [int(topic) for topic in model.topics_],
        "key_words": {topic: [word for word, _ in words] for topic, words in model.get_topics().items()},
        "nmi": corpus.nmi(np.array(model.topics_)),
    }


def measure(corpus: Corpus, themes: int, seed: int) -> dict[str, Any]:
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(model_name("english"), device="cpu")
    embedding_seconds, vectors = timed(lambda: encoder.encode(corpus.texts))
    # Imports and compiling are timed apart, so that they do not count against the peer's algorithm.
    warm_up_seconds, _ = timed(lambda: cluster(corpus.texts[:WARM_UP_DOCUMENTS], vectors[:WARM_UP_DOCUMENTS], seed))
    rest_seconds, model = timed(lambda: cluster(corpus.texts, vectors, seed))
    topics = grouping(model, corpus)
    model.reduce_topics(corpus.texts, nr_topics=themes)
    return {
        "version": version("bertopic"),
        "cpu_seconds": {"embedding": embedding_seconds, "rest": rest_seconds, "warm_up": warm_up_seconds},
        "topics": topics,
        "themes": grouping(model, corpus),
    }


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("name", help="the corpus")
    parser.add_argument("out", type=Path, help="the folder to save in")
    parser.add_argument("--themes", type=int, help="how many groups to reduce to; by default the number of labels")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    corpus = load(arguments.corpora, arguments.name)
    result = measure(corpus, arguments.themes or len(set(corpus.labels)), arguments.seed)
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / f"{corpus.name}.bertopic.json").write_text(json.dumps(result))
    for level in ("topics", "themes"):
        print(f"{corpus.name}: {len(result[level]['key_words'])} {level}, NMI {result[level]['nmi']:.3f}")
    print("CPU seconds:", {step: round(seconds, 1) for step, seconds in result["cpu_seconds"].items()})


if __name__ == "__main__":
    main()
