"""How the default model's CPU time grows with the number of topics, and with the size of a corpus."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.mining import mine
from benchmarks.timing import print_table


def with_live_topics(stories: int, seed: int) -> float:
    """The cost of 30,000 short texts once their topics are known: a long stream less its first half."""
    whole = _planted(stories, 60_000)
    long, short = (mine(part, seed, 2000, max_topics=2500) for part in (whole, whole.take(np.arange(30_000))))
    return long.seconds - short.seconds


def _planted(stories: int, size: int) -> Corpus:
    """Each text has five of its story's twelve words, and three of a Zipfian background.

    In the first half the stories break one after another. In the second, all run at once.
    """
    rng = np.random.default_rng(1)
    labels = rng.integers(stories, size=size)
    labels[: size // 2].sort()
    texts = [
        " ".join([*(f"s{story}w{n}" for n in rng.permutation(12)[:5]), *(f"b{n % 5000}" for n in rng.zipf(1.2, 3))])
        for story in labels
    ]
    return Corpus("planted", texts, np.full(size, "main"), labels)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args(argv)
    whole = load(arguments.corpora, "stream_tweets")
    tenth = whole.take(np.random.default_rng(1).permutation(len(whole))[::10])
    pairs = {
        "30,000 short texts: 200 live topics, and 2,000": lambda seed: [with_live_topics(n, seed) for n in (200, 2000)],
        "`stream_tweets`: a tenth, and all": lambda seed: [mine(part, seed).seconds for part in (tenth, whole)],
    }
    mine(_planted(20, 2000), batch_size=1000)  # loads the kernels
    rows = []
    for work, measure in pairs.items():
        small, large = map(median, zip(*map(measure, range(1, arguments.seeds + 1)), strict=True))
        rows.append([work, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}"])
    print_table(["work", "smaller, CPU s", "larger, CPU s", "ratio"], rows)


if __name__ == "__main__":
    main()
