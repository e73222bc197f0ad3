"""How far `confidence` and the top of `predict_proba` are from the share of unseen documents placed rightly.

Two thirds of a corpus are fitted. An unseen document is placed rightly if its topic's commonest label is its own.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.timing import print_table
from crosscurrent import TopicMiner

CORPORA = ("tweet89", "googlenews_t", "bbc_tweets", "food_sport", "bbc_sport", "three_newsrooms", "zh_reviews")
_BINS = 10


def expected_calibration_error(stated: np.ndarray, is_right: np.ndarray) -> float:
    bins = np.minimum((stated * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, stated - is_right)).sum() / len(stated))


def fit_and_hold_out(corpus: Corpus) -> tuple[TopicMiner, pd.DataFrame, pd.Series]:
    """The miner, the unseen documents, and each topic's commonest label."""
    rows = pd.DataFrame({"text": corpus.texts, "source": corpus.sources, "label": corpus.labels})
    is_unseen = np.random.default_rng(0).random(len(rows)) < 1 / 3
    miner = TopicMiner().fit(rows[~is_unseen])
    return miner, rows[is_unseen], rows[~is_unseen].groupby(miner.labels_)["label"].agg(lambda own: own.mode()[0])


def measure(corpus: Corpus) -> list[object]:
    miner, unseen, label_of = fit_and_hold_out(corpus)
    assigned = miner.assign(unseen)
    placed = assigned["topic"].notna().to_numpy()
    is_right = (assigned["topic"].map(label_of).to_numpy() == unseen["label"].to_numpy())[placed]
    figures = [assigned["confidence"].to_numpy()[placed], miner.predict_proba(unseen).max(1)[placed]]
    errors = [expected_calibration_error(stated, is_right) for stated in figures]
    return [corpus.name, is_right.mean(), *errors, *(np.mean((stated - is_right) ** 2) for stated in figures)]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("names", nargs="*", default=CORPORA)
    arguments = parser.parse_args(argv)
    header = ["corpus", "right", "ECE, confidence", "ECE, probability", "Brier, confidence", "Brier, probability"]
    print_table(header, (measure(load(arguments.corpora, name)) for name in arguments.names))


if __name__ == "__main__":
    main()
