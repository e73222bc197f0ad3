"""What one footer on a fifth of real news snippets costs, with boilerplate learned and without."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.timing import print_table
from crosscurrent import TopicMiner

# Model-written.
FOOTER = (
    "Sign up for the Morning Ledger newsletter and get our best journalism in your inbox every weekday. "
    "Copyright Ledger Media Group. This material may not be published, broadcast or redistributed."
)
SMALL_ROUND = 50
SECONDS_APART = 10


def rows(corpus: Corpus, share: float) -> list[dict[str, Any]]:
    is_signed = np.random.default_rng(1).random(len(corpus)) < share
    return [
        {"id": str(index), "text": f"{text} {FOOTER}" if signed else text}
        for index, (text, signed) in enumerate(zip(corpus.texts, is_signed, strict=True))
    ]


def stored(miner: TopicMiner, column: str) -> np.ndarray:
    documents = miner.documents_
    return documents.set_index(documents["id"].astype(int))[column].sort_index().fillna(-1).to_numpy()


def whole_corpus(corpus: Corpus, share: float, **settings: Any) -> float:
    return corpus.nmi(stored(TopicMiner(**settings).fit(rows(corpus, share)), "topic"))


def small_rounds(corpus: Corpus, share: float, **settings: Any) -> float:
    return corpus.nmi(stored(TopicMiner(batch_size=SMALL_ROUND, **settings).fit(rows(corpus, share)), "topic"))


def predictions(corpus: Corpus, share: float, **settings: Any) -> float:
    documents, half = rows(corpus, share), len(corpus) // 2
    found = np.zeros(len(corpus))
    found[half:] = TopicMiner(**settings).fit(documents[:half]).predict(documents[half:])
    return corpus.nmi(found, slice(half, None))


def stories(corpus: Corpus, share: float, **settings: Any) -> float:
    """The corpus has no times, so it is given even ones."""
    times = pd.Timestamp("2013-11-27", tz="UTC") + pd.to_timedelta(SECONDS_APART * np.arange(len(corpus)), "s")
    documents = [row | {"time": time.isoformat()} for row, time in zip(rows(corpus, share), times, strict=True)]
    return corpus.nmi(stored(TopicMiner(**settings).fit(documents), "story"))


MEASURES: dict[str, Callable[..., float]] = {
    measure.__name__: measure for measure in (whole_corpus, small_rounds, predictions, stories)
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--corpus", default="googlenews_ts")
    parser.add_argument("--documents", type=int, default=4_000, help="a random sample of this size")
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=MEASURES)
    arguments = parser.parse_args(argv)
    corpus = load(arguments.corpora, arguments.corpus)
    corpus = corpus.take(np.random.default_rng(0).permutation(len(corpus))[: arguments.documents])

    def row(name: str) -> list[object]:
        nmi = partial(MEASURES[name], corpus, seed=1)
        return [name.replace("_", " "), nmi(0), nmi(0.2), nmi(0.2, learn_boilerplate=False)]

    print_table(["NMI", "no footer", "footer", "footer, not learned"], map(row, arguments.only))


if __name__ == "__main__":
    main()
