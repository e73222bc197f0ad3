"""How the default model's time follows the number of topics, and the size of a corpus and of a round."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.mining import mine
from benchmarks.timing import print_table, timed
from crosscurrent.models.contract import Batch
from crosscurrent.models.lift.model import build
from crosscurrent.models.lift.settings import LiftSettings
from crosscurrent.models.settings import ModelSettings
from harness.rounds import Rounds


def with_live_topics(stories: int, seed: int) -> float:
    """The cost of 30,000 short texts once their topics are known: a long stream less its first half."""
    whole = _planted(stories, 60_000)
    long, short = (mine(part, seed, 2000, max_topics=2500) for part in (whole, whole.take(np.arange(30_000))))
    return long.seconds - short.seconds


def in_rounds_of(corpus: Corpus, size: int, seed: int) -> float:
    """The cost of 2,000 documents, on a model that has learned all the rest. The mean of the last 4,000."""
    rounds = Rounds(build(ModelSettings(), LiftSettings(), lambda words: []), seed, window=ModelSettings().window)

    def play(documents: np.ndarray, size: int) -> float:
        parts = np.split(documents, range(size, len(documents), size))
        batches = [{("main", 0): Batch(corpus.tokens.take(part))} for part in parts]
        return timed(lambda: list(map(rounds.play, batches)))[0]

    earlier, later = np.split(np.arange(len(corpus)), [-4_000])
    play(earlier, 2_000)
    return play(later, size) / 2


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
        "2,000 more tweets: in one round, and in 100": lambda seed: [in_rounds_of(whole, n, seed) for n in (2000, 20)],
    }
    mine(_planted(20, 2000), batch_size=1000)  # loads the kernels
    rows = []
    for work, measure in pairs.items():
        small, large = map(median, zip(*map(measure, range(1, arguments.seeds + 1)), strict=True))
        rows.append([work, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}"])
    print_table(["work", "first, s", "second, s", "ratio"], rows)


if __name__ == "__main__":
    main()
