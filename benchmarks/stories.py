"""The story tracker beside centroids that fade with time, on labelled streams; and what stories cost."""

import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.corpora import load
from benchmarks.story_streams import STREAMS, StoryScore, Stream, argument_parser, load_stream, score_stories, track
from benchmarks.story_training import EMBEDDED, SUBJECTS, UNDATED, fit_network, gather_examples
from benchmarks.timing import print_table, timed
from crosscurrent.models.clock import DAY
from crosscurrent.models.stories.tracker import StoryTracker
from crosscurrent.tokens import Tokens
from harness.jobs import command_line

BATCH_SIZE = 200
ANNOUNCED_AT = 4
REFIT_STEPS = 5_000  # a quarter of what the shipped model gets
HALF_LIVES = (2, 7, 60)  # days
WORD_THRESHOLDS, VECTOR_THRESHOLDS = (0.05, 0.1, 0.15, 0.2, 0.3), (0.3, 0.4, 0.5, 0.6)


def tf_idf(tokens: Tokens) -> sparse.csr_matrix:
    """Its rates are those of the whole stream, which favours the baseline."""
    counts = sparse.csr_matrix((np.ones(len(tokens.indices)), tokens.indices.copy(), tokens.offsets.copy()))
    counts.sum_duplicates()
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts)


def fading_centroids(stream: Stream, cosines: np.ndarray, threshold: float, half_life: float) -> StoryScore:
    """A document joins the story whose centroid is nearest, if the cosine, faded by its quiet days, is enough."""
    stories, squares, latest = np.zeros(len(stream), np.int64), np.zeros(len(stream)), np.zeros(len(stream))
    sizes, announced = Counter[int](), {}
    for document, time in enumerate(stream.times.tolist()):
        count = len(sizes)
        dots = np.bincount(stories[:document], cosines[document, :document], count + 1)
        merits = dots[:count] / np.sqrt(squares[:count]) * 0.5 ** ((time - latest[:count]) / DAY / half_life)
        story = stories[document] = int(np.append(merits, threshold).argmax())
        squares[story], latest[story] = squares[story] + 2 * dots[story] + 1, time
        sizes[story] += 1
        if sizes[story] == ANNOUNCED_AT:
            announced[story] = time
    return score_stories(stream, stories, announced)


def best_baseline(stream: Stream) -> StoryScore:
    """The settings with the best sum of F1 and AMI on this very stream."""
    if stream.vectors is None:
        vectors = tf_idf(stream.tokens).astype(np.float32)
        cosines, thresholds = (vectors @ vectors.T).toarray(), WORD_THRESHOLDS
    else:
        cosines, thresholds = stream.vectors @ stream.vectors.T, VECTOR_THRESHOLDS
    scores = (fading_centroids(stream, cosines, *settings) for settings in product(thresholds, HALF_LIVES))
    return max(scores, key=lambda score: score.f1 + score.ami)


def tracked(stream: Stream, tracker: StoryTracker | None = None) -> StoryScore:
    result = track(stream.batches(BATCH_SIZE), tracker)
    return score_stories(stream, result.stories, result.announced)


def quality(streams: Sequence[Stream], vectors: Path | None, corpora: Path | None) -> Iterator[list[object]]:
    examples = gather_examples(streams, [load(corpora, name) for name in UNDATED + SUBJECTS]) if corpora else []

    def refitted(left_out: str | None, is_linear: bool = False) -> StoryTracker:
        parts = [part for name, part in examples if left_out not in name.split()]
        return StoryTracker(network=fit_network(parts, np.random.default_rng(0), is_linear, REFIT_STEPS))

    for stream in streams:
        yield [stream.name, "Crosscurrent", *tracked(stream)]
        if corpora:
            yield ["", "the same, fitted without this stream", *tracked(stream, refitted(stream.name))]
            yield ["", "with a logistic regression", *tracked(stream, refitted(None, is_linear=True))]
        yield ["", "TF-IDF centroids", *best_baseline(stream)]
        if vectors and stream.name in EMBEDDED:
            yield ["", "Crosscurrent with MiniLM", *tracked(stream.embedded(vectors))]
            yield ["", "MiniLM centroids", *best_baseline(stream.embedded(vectors))]


def cost(path: Path) -> list[object]:
    """The whole command, in CPU seconds."""

    def fit(stories: str) -> None:
        with tempfile.TemporaryDirectory() as run:
            options = ["--out", run, "--batch-size", str(BATCH_SIZE), "--set", f"stories={stories}"]
            subprocess.run(command_line("fit", path, *options), check=True, capture_output=True)

    off, on = (timed(lambda stories=stories: fit(stories), 3)[0] for stories in ("false", "true"))
    return [path.name.partition(".")[0], f"{off:.1f}", f"{on:.1f}", f"{on / off:.2f}"]


def rate(open_stories: int, timed_documents: int = 20_000) -> list[object]:
    """Each text has six of its story's ten words and three of a Zipfian background. All stories run at once."""
    rng = np.random.default_rng(0)
    labels = np.r_[np.repeat(np.arange(open_stories), 2), rng.integers(open_stories, size=timed_documents)]
    texts = [
        [*(f"{story}s{n}" for n in rng.permutation(10)[:6]), *(f"b{n % 5000}" for n in rng.zipf(1.2, 3))]
        for story in labels
    ]
    times, sources = 1.7e9 + np.linspace(0, DAY, len(labels)), rng.integers(500, size=len(labels)).astype(np.uint64)
    batches = Stream("planted", labels, Tokens.from_words(texts), times, sources, labels).batches(2_000)
    tracker, untimed = StoryTracker(), 2 * open_stories // 2_000
    for batch in batches[:untimed]:
        tracker.update(batch)
    seconds, _ = timed(lambda: [tracker.update(batch) for batch in batches[untimed:]])
    return [f"{open_stories:,}", f"{len(tracker.open_stories()):,}", f"{timed_documents / seconds:,.0f}"]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=["quality", "speed"])
    parser.add_argument("--vectors", type=Path, help="also use embeddings, and keep them in this folder")
    parser.add_argument("--corpora", type=Path, help="also fit the link model without each stream, which needs these")
    arguments = parser.parse_args(argv)
    if arguments.only != "speed":
        streams = [load_stream(arguments.streams, name) for name in STREAMS]
        header = ["stream", "method", "B-cubed F1", "AMI", "purity", "stories announced", "announcements right"]
        print_table(header, quality(streams, arguments.vectors, arguments.corpora))
    if arguments.only != "quality":
        paths = [arguments.streams / f"{name}.jsonl.gz" for name in ("uci_months", "crisis_tweets")]
        print_table(["stream", "CPU s without stories", "with", "ratio"], map(cost, paths))
        rate(1_000, 2_000)  # loads the kernels
        print_table(["stories planted", "open at the end", "documents a CPU second"], map(rate, (1_000, 20_000)))


if __name__ == "__main__":
    main()
