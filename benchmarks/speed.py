"""The default model's CPU time beside its peers', on one core, with kernels compiled. Needs tomotopy, gensim, river."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from operator import methodcaller
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.mining import mine
from benchmarks.quality import TASKS, vector_file
from benchmarks.timing import print_table, timed
from crosscurrent.tokens import Tokens

RIVER_DOCUMENTS = 3_000  # it slows down as it goes, so it is timed on its best stretch
PLOTTED = (
    "`20ng` from tokens",
    "`stream_tweets_t`, one pass from text",
    "`three_newsrooms`, one pass from tokens",
    "`three_newsrooms` from raw text",
)


class Side(NamedTuple):
    name: str
    seconds: float
    nmi: float


class Race(NamedTuple):
    work: str
    peer: Side
    ours: Side
    target: str


class Track:
    """Each race is one run of both sides, with one seed."""

    def __init__(self, corpus: Callable[[str], Corpus], seed: int) -> None:
        self.corpus, self.seed = corpus, seed

    def ours(self, corpus: Corpus, level: str, **options) -> Side:
        run = mine(corpus, self.seed, **options)
        return Side("Crosscurrent", run.seconds, corpus.nmi(getattr(run, level)))

    def tomotopy(self) -> Race:
        import tomotopy

        corpus, model = self.corpus("20ng"), tomotopy.LDAModel(k=20, seed=self.seed)
        for words in _word_lists(corpus.tokens):
            model.add_doc(words or ["nothing"])
        seconds, _ = timed(lambda: model.train(200, workers=1))
        topics = np.array([document.get_topic_dist().argmax() for document in model.docs])
        peer = Side("tomotopy LDA, K = 20, 200 sweeps", seconds, corpus.nmi(topics))
        return Race("`20ng` from tokens", peer, self.ours(corpus, "theme"), "10")

    def river(self) -> Race:
        from river import cluster, feature_extraction

        corpus, bags = self.corpus("stream_tweets_t"), feature_extraction.BagOfWords()
        start, model = corpus.take(np.arange(RIVER_DOCUMENTS)), cluster.TextClust(real_time_fading=False, auto_r=True)

        def learn_and_assign(text: str) -> int:
            model.learn_one(bag := bags.transform_one(text))
            return model.predict_one(bag)

        seconds, topics = timed(lambda: [learn_and_assign(text) for text in start.texts])
        peer = Side("River TextClust", seconds * len(corpus) / len(start), start.nmi(np.array(topics, str)))
        ours = self.with_tokenising(self.ours(corpus, "first_topic", batch_size=1900), corpus)
        return Race("`stream_tweets_t`, one pass from text", peer, ours, "20")

    def gensim(self) -> Race:
        from gensim.corpora import Dictionary
        from gensim.models import LdaModel

        corpus = self.corpus("three_newsrooms")
        dictionary = Dictionary(documents := _word_lists(corpus.tokens))
        bags = [dictionary.doc2bow(words) for words in documents]
        seconds, model = timed(lambda: LdaModel(bags, 20, dictionary, eval_every=None, random_state=self.seed))
        peer = Side("gensim online LDA, K = 20", seconds, corpus.nmi(model.inference(bags)[0].argmax(axis=1)))
        return Race("`three_newsrooms`, one pass from tokens", peer, self.ours(corpus, "theme", batch_size=2000), "4")

    def live_topics(self) -> Race:
        """The cost of the same documents once the topics are known: a long stream less its first half."""
        sides = []
        for stories in (200, 2000):
            whole = _planted(stories, 60_000)
            options = {"batch_size": 2000, "max_topics": 2500}
            long, short = (self.ours(part, "topic", **options) for part in (whole, whole.take(np.arange(30_000))))
            sides.append(Side(f"Crosscurrent, {stories} topics", long.seconds - short.seconds, long.nmi))
        return Race("30,000 short texts, 2,000 live topics", *sides, "0.5")

    def ten_times(self) -> Race:
        corpus = self.corpus("stream_tweets")
        tenth = self.ours(corpus.take(np.random.default_rng(1).permutation(len(corpus))[::10]), "topic")
        peer = Side("ten times a fit of a tenth", 10 * tenth.seconds, tenth.nmi)
        return Race("`stream_tweets`, whole fit", peer, self.ours(corpus, "topic"), "0.83")

    def bertopic(self, saved: Path) -> Race:
        """Ours is the whole command in a process of its own. The peer's imports and compiling are left out."""
        corpus, found = (
            self.corpus("three_newsrooms"),
            json.loads((saved / "three_newsrooms.bertopic.json").read_text()),
        )
        peer = Side(
            "BERTopic", found["cpu_seconds"]["embedding"] + found["cpu_seconds"]["rest"], found["topics"]["nmi"]
        )
        with TemporaryDirectory() as scratch:
            rows = ({"source": source, "text": text} for source, text in zip(corpus.sources, corpus.texts, strict=True))
            Path(scratch, "texts.jsonl").write_text("\n".join(map(json.dumps, rows)))
            command = [Path(sys.executable).with_name("crosscurrent"), "fit", "texts.jsonl", "--out", "run"]
            seconds, _ = timed(lambda: subprocess.run(command, cwd=scratch, check=True, capture_output=True))
        return Race("`three_newsrooms` from raw text", peer, self.ours(corpus, "theme")._replace(seconds=seconds), "30")

    def after_embedding(self, saved: Path, vectors: Path) -> Race:
        """Both start from the texts and their vectors. Imports and compiling are left out."""
        corpus, found = self.corpus(saved.name.partition(".")[0]), json.loads(saved.read_text())
        peer = Side("BERTopic", found["cpu_seconds"]["rest"], found["topics"]["nmi"])
        ours = self.ours(corpus, TASKS[corpus.name].level, vectors=np.load(vector_file(vectors, corpus.name)))
        return Race(f"`{corpus.name}` after embedding", peer, self.with_tokenising(ours, corpus), "5")

    def with_tokenising(self, side: Side, corpus: Corpus) -> Side:
        seconds, _ = timed(lambda: corpus.take(np.arange(len(corpus))).tokens)
        return side._replace(seconds=side.seconds + seconds)


def _typical(heats: Sequence[Race]) -> Race:
    """Each side's medians. The sides take turns, so that a change in the machine's load touches both."""
    peer, ours = (
        Side(sides[0].name, median(side.seconds for side in sides), median(side.nmi for side in sides))
        for sides in ([heat.peer for heat in heats], [heat.ours for heat in heats])
    )
    return heats[0]._replace(peer=peer, ours=ours)


def _word_lists(tokens: Tokens) -> list[list[str]]:
    return [[str(word) for word in words] for words in np.split(tokens.indices, tokens.offsets[1:-1])]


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


def plot(races: Sequence[Race], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots(subplot_kw={"xscale": "log", "xlabel": "CPU seconds", "ylabel": "NMI", "ylim": (0, 1)})
    for race in races:
        _, seconds, scores = zip(race.ours, race.peer, strict=True)
        (line,) = axes.plot(seconds, scores, ":x", label=race.work.replace("`", ""))
        axes.plot(seconds[0], scores[0], "o", color=line.get_color())
        axes.annotate(race.peer.name.split(",")[0], (seconds[1], scores[1]), (6, -12), textcoords="offset points")
    axes.margins(x=0.16)
    axes.set_title("Crosscurrent (●) and a peer (×) on the same work")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)


def main(argv: Sequence[str] | None = None) -> None:
    names = ("tomotopy", "river", "gensim", "live_topics", "ten_times")
    parser = argument_parser(__doc__)
    parser.add_argument("--races", nargs="*", choices=names, default=names)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--bertopic", type=Path, help="a folder that benchmarks.bertopic_peer has filled")
    parser.add_argument("--vectors", type=Path, help="a folder that benchmarks.vectors has filled")
    parser.add_argument("--plot", type=Path, help="where to save a plot of quality against time")
    arguments = parser.parse_args(argv)
    corpus, races = cache(partial(load, arguments.corpora)), []
    tracks = [Track(corpus, seed) for seed in range(1, arguments.repeats + 1)]
    runners = [methodcaller(name) for name in arguments.races]
    runners += [methodcaller("bertopic", arguments.bertopic)] if arguments.bertopic else []
    if arguments.bertopic and arguments.vectors:
        saved = sorted(arguments.bertopic.glob("*.bertopic.json"))
        runners += [methodcaller("after_embedding", path, arguments.vectors) for path in saved]

    def rows() -> Iterator[list[object]]:
        for run in runners:
            with threadpool_limits(1):
                races.append(race := _typical([run(track) for track in tracks]))
            cells = (cell for side in (race.peer, race.ours) for cell in (f"{side.seconds:.2f}", side.nmi))
            yield [race.work, race.peer.name, *cells, f"{race.peer.seconds / race.ours.seconds:.2f}", race.target]

    mine(_planted(20, 2000), batch_size=1000)  # loads the kernels
    print_table(["work", "peer", "its CPU s", "its NMI", "our CPU s", "our NMI", "times as fast", "target"], rows())
    if arguments.plot:
        plot([race for race in races if race.work in PLOTTED], arguments.plot)


if __name__ == "__main__":
    main()
