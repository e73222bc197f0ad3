"""Exits 1 if a change has cost quality. `.ci/run` calls it, since the tests cannot tell good tuning from bad."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

from benchmarks.corpora import argument_parser, load
from benchmarks.mining import mine
from benchmarks.quality import TASKS
from benchmarks.stories import tracked
from benchmarks.story_streams import load_stream
from benchmarks.timing import print_table

SEEDS = (1, 2, 3)
# A little under today's figures, by about what seeds and processors move them.
LEAST_NMI = {
    "food_sport": 0.67,
    "bbc_tweets": 0.58,
    "three_newsrooms": 0.52,
    "zh_three_sources": 0.63,
    "zh_reviews": 0.58,
    "bbc_sport": 0.89,
    "20ng": 0.61,
    "stories_two_sources": 0.915,
    "tweet89": 0.91,
    "googlenews_t": 0.91,
    "googlenews_ts": 0.945,
    "stream_tweets": 0.895,
    "stream_tweets_t": 0.925,
    "stream_news_t": 0.89,
}
LEAST_F1 = {
    "uci_dense": 0.82,
    "uci_months": 0.78,
    "wiki_events": 0.67,
    "crisis_tweets": 0.93,
    "ground_week": 0.87,
    "gnews_zh": 0.73,
    "dtels_zh": 0.86,
}


def figures(corpora: Path, streams: Path | None) -> Iterator[tuple[str, float, float]]:
    for name, least in LEAST_NMI.items():
        corpus, task = load(corpora, name), TASKS[name]
        yield name, mean(corpus.nmi(getattr(mine(corpus, seed, task.batch_size), task.level)) for seed in SEEDS), least
    if streams and streams.is_dir():
        for name, least in LEAST_F1.items():
            yield name, float(tracked(load_stream(streams, name)).f1), least


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--streams", type=Path, help="the folder of labelled streams")
    arguments = parser.parse_args(argv)
    rows = list(figures(arguments.corpora, arguments.streams))
    print_table(["", "NMI, or the stories' F1", "at least"], rows)
    short = [name for name, figure, least in rows if figure < least]
    sys.exit(f"quality has fallen on {', '.join(short)}" if short else 0)


if __name__ == "__main__":
    main()
