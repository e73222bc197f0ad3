"""Whether topics' names are true to their documents, beside their first three key words as the model spells them."""

import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from benchmarks.story_streams import argument_parser
from benchmarks.timing import print_table
from crosscurrent import open_run
from crosscurrent.ingest.language.chinese import segment
from crosscurrent.store.catalogue import NAME_WORDS
from crosscurrent.store.commits import Store
from crosscurrent.store.parquet import decode_table
from crosscurrent.store.schema import WORD_SEPARATOR
from harness.jobs import command_line

LARGEST = 30


def holding(texts: pd.Series, part: str) -> pd.Series:
    """Which texts have this word or phrase, as it is written but for case. Chinese has no edges to its words."""
    pattern = r"\s+".join(map(re.escape, part.split()))
    return texts.map(re.compile(rf"(?<![A-Za-z]){pattern}(?![A-Za-z])", re.IGNORECASE).search).notna()


def is_phrase(part: str) -> bool:
    return " " in part or (not part.isascii() and len(segment(part, "jieba")) > 1)


def judge(names: dict[int, str], documents: pd.DataFrame) -> list[object]:
    parts = {topic: name.split(WORD_SEPARATOR) for topic, name in names.items()}
    shares = [holding(documents.text[documents.topic == t], part).mean() for t, own in parts.items() for part in own]
    phrases = sum(any(map(is_phrase, own)) for own in parts.values())
    return [f"{pd.Series(shares).median():.0%}", f"{sum(share < 0.02 for share in shares)} of {len(shares)}", phrases]


def rows(path: Path) -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as run:
        subprocess.run(command_line("fit", path, "--out", run), check=True)
        topics, documents = map(open_run(run).table, ("topics", "documents"))
        store = Store(run)
        [file] = store.latest().tables["topic_words"]
        words = decode_table("topic_words", store.read(file))
    largest = topics.head(LARGEST)
    stored = pd.DataFrame(words).query(f"source.isna() and rank <= {NAME_WORDS}").sort_values("rank")
    by_key_words = stored.groupby("topic")["word"].agg(WORD_SEPARATOR.join)[largest["topic"]].to_dict()
    name = path.name.partition(".")[0]
    yield [name, "names", *judge(dict(zip(largest["topic"], largest["name"], strict=True)), documents)]
    yield ["", "key words", *judge(by_key_words, documents)]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of labelled corpora")
    arguments = parser.parse_args(argv)
    paths = [arguments.streams / f"{name}.jsonl.gz" for name in ("airline_tweets", "uci_months")]
    paths.append(arguments.corpora / "zh_reviews.jsonl.gz")
    header = ["", "", "documents that hold a part, median", "parts in under 2% of them", "with a phrase"]
    print_table(header, (row for path in paths for row in rows(path)))


if __name__ == "__main__":
    main()
