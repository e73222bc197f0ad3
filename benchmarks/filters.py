"""What a filtered page costs on a large run, beside bare DuckDB group-bys over the same files.

Every page starts cold, so it pays for the filter's whole pass. A second page with the same filter does not.
"""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import duckdb
import numpy as np
import orjson
import pandas as pd

from benchmarks.corpora import argument_parser, load
from benchmarks.made_runs import store_run
from benchmarks.queries import DAYS, SOURCES, START, THEMES, TOPICS
from benchmarks.timing import print_table, timed
from crosscurrent.dashboard.contents import front
from crosscurrent.dashboard.contents.documents import document_list
from crosscurrent.query.analysis import Analysis, Focus
from crosscurrent.query.documents import Selection
from crosscurrent.store.commits import Store
from crosscurrent.store.snapshot import Snapshot
from crosscurrent.store.text_index import update_index

BARE_KEYS = "topic, source, epoch_us(time) // 86400000000"
# Each with the plainest SQL that reads the same columns. That folds no case or width, and knows no word's edge.
FILTERS = {
    "source:wire": "source = 'wire'",
    "stars:<3": "(attributes->>'stars')::INT < 3",
    "region:north": "(attributes->>'region') = 'north'",
    "strike": "contains(text, 'strike')",
    '"interest rates"': "contains(text, 'interest rates')",
    'stars:<3 AND ("refund" OR "money back") AND NOT source:forum': (
        "(attributes->>'stars')::INT < 3 AND (contains(text, 'refund') OR contains(text, 'money back')) "
        "AND source <> 'forum'"
    ),
}
PAGES: dict[str, Callable[[Analysis], object]] = {
    "overview": front.overview,
    "documents": lambda analysis: document_list(analysis, Selection()),
}


def make_run(path: Path, texts: Sequence[str], size: int) -> None:
    rng, weights = np.random.default_rng(1), 1 / np.arange(3, TOPICS + 3)
    values = product(range(1, 6), ("north", "south", "east", "west"), ("negative", "neutral", "positive"))
    attributes = [
        orjson.dumps(dict(zip(("stars", "region", "sentiment"), own, strict=True))).decode() for own in values
    ]
    documents = {
        "source": rng.choice(SOURCES, size),
        "time": np.sort(START + rng.uniform(0, DAYS * 86_400, size)),
        "text": rng.choice(np.array(texts, object), size),
        "topic": rng.choice(TOPICS, size, p=weights / weights.sum()),
        "attributes": rng.choice(np.array(attributes, object), size),
        "round": np.arange(size) // 2_000,
    }
    words = {(topic, None): [f"word{topic}"] for topic in range(TOPICS)}
    store_run(path, pd.DataFrame(documents), words, {topic: topic % THEMES for topic in range(TOPICS)})
    print(f"Indexed in {timed(partial(update_index, Store(path)))[0]:.1f} s")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder in which to make the run once, and find it again")
    arguments = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as scratch:
        path = arguments.keep or Path(scratch)
        if not Store(path).manifest_numbers():
            make_run(path, load(arguments.corpora, "three_newsrooms").texts, arguments.documents)
        compare(Snapshot(Store(path)), arguments.repeats)


def compare(snapshot: Snapshot, repeats: int) -> None:
    database = duckdb.connect()
    files = [snapshot.store.folder.url(file.path) for file in snapshot.manifest.tables["documents"]]

    def bare(condition: str) -> object:
        query = f"SELECT {BARE_KEYS}, count(*) FROM read_parquet(?) WHERE {condition} GROUP BY ALL"
        return database.execute(query, [files]).fetchnumpy()

    def page(name: str, where: str) -> object:
        return PAGES[name](Analysis(snapshot, focus=Focus(where)))

    def row(where: str) -> list[object]:
        works = [partial(bare, "true"), partial(bare, FILTERS[where]), *(partial(page, name, where) for name in PAGES)]
        # They take turns, so that a change in the machine's load touches all alike.
        whole, narrowed, *pages = np.median([[timed(work)[0] for work in works] for _ in range(repeats)], axis=0)
        return [f"`{where}`", whole, narrowed, *pages, f"{max(pages) / whole:.1f}", f"{max(pages) / narrowed:.1f}"]

    page("overview", "source:forum")  # warms up
    header = ["filter", "bare group-by", "with its WHERE", *PAGES, "slower page / bare", "/ with its WHERE"]
    print_table(header, map(row, FILTERS))


if __name__ == "__main__":
    main()
