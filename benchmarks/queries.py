"""What each view's queries cost on a large run, beside a bare DuckDB group-by over the same files.

Every view starts cold: nothing that another view, or an earlier visit, has counted is kept.
"""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from benchmarks.corpora import argument_parser, load
from benchmarks.made_runs import store_run
from benchmarks.timing import print_table, timed
from crosscurrent.dashboard.contents import documents, front, job, sources, topics
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.documents import Selection
from crosscurrent.store.commits import Store
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.text_index import update_index

SOURCES = ("blogs", "forum", "reviews", "social", "wire")
TOPICS, THEMES, DAYS = 2_000, 20, 90
START = pd.Timestamp("2026-02-01", tz="UTC").timestamp()
ZONE = "Europe/London"  # its clocks change within those days
SMALL_TOPIC = TOPICS // 2 + 1

BARE_KEYS = {
    "topic, source and day": "topic, source, epoch_us(time) // 86400000000",
    "topic and source": "topic, source",
    "whether the text has a word": "contains(text, 'zyzzyva')",
}
VIEWS: dict[str, Callable[[Analysis], object]] = {
    "overview": front.overview,
    "what is new": front.news,
    "who covers what": sources.coverage,
    "list of topics": lambda analysis: topics.topic_list(analysis, {}),
    "theme": lambda analysis: topics.theme(analysis, 0),
    "largest topic": lambda analysis: topics.topic(analysis, 0),
    "small, scattered topic": lambda analysis: topics.topic(analysis, SMALL_TOPIC),
    "tree": topics.tree,
    "latest documents": lambda analysis: documents.document_list(analysis, Selection()),
    "a topic's documents on one day": lambda analysis: documents.document_list(
        analysis.refocused(since="2026-03-01", until="2026-03-01"), Selection(topic=0)
    ),
    "search that fills a page": lambda analysis: documents.document_list(
        analysis.refocused(where="strike"), Selection()
    ),
    "search that finds nothing": lambda analysis: documents.document_list(
        analysis.refocused(where="zyzzyva"), Selection()
    ),
    "health": job.health,
}


def make_run(path: Path, texts: Sequence[str], size: int) -> None:
    """Topics' sizes follow Zipf's law. Most last throughout, and every tenth is a story of a few days."""
    rng = np.random.default_rng(1)
    weights = 1 / np.arange(3, TOPICS + 3)
    topics, days = rng.choice(TOPICS, size, p=weights / weights.sum()), rng.uniform(0, DAYS, size)
    stories = (rng.uniform(0, DAYS, TOPICS)[topics] + rng.exponential(1.5, size)) % DAYS
    days = np.where(topics % 10 == 9, stories, days)
    documents = pd.DataFrame(
        {
            "source": rng.choice(SOURCES, size, p=[0.1, 0.1, 0.15, 0.45, 0.2]),
            "time": START + days * 86_400,
            "text": np.array(texts, object)[rng.integers(len(texts), size=size)],
            "topic": topics,
            "confidence": rng.beta(5, 1, size),
        }
    ).sort_values("time")
    vocabulary = np.array(sorted({word for text in texts for word in text.split() if word.isalpha()}), object)
    words = {
        (topic, source): list(rng.choice(vocabulary, 10)) for topic in range(TOPICS) for source in (None, *SOURCES)
    }
    store_run(path, documents.assign(round=np.arange(size) // 2_000), words, {n: n % THEMES for n in range(TOPICS)})


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a folder in which to make the run once, and find it again")
    arguments = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as scratch:
        path = arguments.keep or Path(scratch)
        if not Store(path).manifest_numbers():
            make_run(path, load(arguments.corpora, "three_newsrooms").texts, arguments.documents)
        update_index(Store(path))
        compare(Store(path), arguments.repeats)


def compare(store: Store, repeats: int) -> None:
    snapshot, database = Snapshot(store), duckdb.connect()
    files = [store.folder.url(file.path) for file in snapshot.manifest.tables["documents"]]

    def bare(keys: str) -> Callable[[], object]:
        return lambda: database.execute(
            f"SELECT {keys}, count(*) FROM read_parquet(?) GROUP BY ALL", [files]
        ).fetchnumpy()

    works = {f"bare group-by on {name}": bare(keys) for name, keys in BARE_KEYS.items()}
    works["opening a commit, once for all views"] = lambda: Snapshot(store)
    works |= {name: lambda view=view: view(Analysis(snapshot, ZONE)) for name, view in VIEWS.items()}
    # They take turns, so that a change in the machine's load touches all alike. The first turn warms up.
    turns = [[timed(work)[0] for work in works.values()] for _ in range(repeats + 1)]
    seconds = np.median(turns[1:], axis=0).tolist()
    print_table(
        ("", "CPU seconds", "times the first"),
        ((name, cost, f"{cost / seconds[0]:.1f}") for name, cost in zip(works, seconds, strict=True)),
    )


if __name__ == "__main__":
    main()
