"""The default model beside its peers, on the same documents and one core. Needs tomotopy, gensim and river."""

import json
import subprocess
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from operator import methodcaller
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.corpora import Corpus, Scores, argument_parser, load
from benchmarks.mining import mine
from benchmarks.quality import TASKS
from benchmarks.timing import print_table, timed
from crosscurrent import open_run
from crosscurrent.tokens import Tokens
from harness.jobs import command_line

RIVER_DOCUMENTS = 10_000  # it slows down as it goes, so a longer stream would flatter us
OURS = "Crosscurrent"


class Entry(NamedTuple):
    work: str
    miner: str
    seconds: float
    scores: Scores


class Heat:
    """Each method runs both sides once, with one seed. Ours comes first."""

    def __init__(self, corpus: Callable[[str], Corpus], seed: int) -> None:
        self.corpus, self.seed = corpus, seed

    def tomotopy(self) -> Iterator[Entry]:
        corpus, work = self.corpus("20ng"), "`20ng`, from tokens"
        for name, options in ((OURS, {}), (f"{OURS}, `themes = 20`", {"themes": 20})):
            run = mine(corpus, self.seed, **options)
            yield Entry(work, name, run.seconds, corpus.scores(run.theme))
        seconds, topics = train_tomotopy(corpus, self.seed)
        yield Entry(work, "tomotopy LDA, K = 20, 200 sweeps", seconds, corpus.scores(topics))

    def river(self) -> Iterator[Entry]:
        from river import cluster, feature_extraction

        corpus = self.corpus("stream_tweets_t").take(np.arange(RIVER_DOCUMENTS))
        work = f"The first {RIVER_DOCUMENTS:,} of `stream_tweets_t`, one pass from text"
        tokenising, _ = timed(lambda: corpus.tokens)
        run = mine(corpus, self.seed, TASKS[corpus.name].batch_size)
        yield Entry(work, OURS, tokenising + run.seconds, corpus.scores(run.first_topic))
        bags, model = feature_extraction.BagOfWords(), cluster.TextClust(real_time_fading=False, auto_r=True)

        def learn_and_assign(text: str) -> int:
            model.learn_one(bag := bags.transform_one(text))
            return model.predict_one(bag)

        seconds, topics = timed(lambda: [learn_and_assign(text) for text in corpus.texts])
        yield Entry(work, "River TextClust", seconds, corpus.scores(np.array(topics, str)))

    def gensim(self) -> Iterator[Entry]:
        """It is told the number of classes, and gets the documents shuffled, as online LDA needs them."""
        from gensim.corpora import Dictionary
        from gensim.models import LdaModel

        corpus, work = self.corpus("three_newsrooms"), "`three_newsrooms`, one pass from tokens"
        run = mine(corpus, self.seed, batch_size=2000)
        yield Entry(work, OURS, run.seconds, corpus.scores(run.theme))
        dictionary, classes = Dictionary(documents := _word_lists(corpus.tokens)), len(set(corpus.labels))
        bags = [dictionary.doc2bow(words) for words in documents]
        shuffled = [bags[index] for index in np.random.default_rng(self.seed).permutation(len(bags))]
        seconds, model = timed(lambda: LdaModel(shuffled, classes, dictionary, eval_every=None, random_state=self.seed))
        topics = model.inference(bags)[0].argmax(axis=1)
        yield Entry(work, f"gensim online LDA, K = {classes}", seconds, corpus.scores(topics))

    def bertopic(self, saved: Path) -> Iterator[Entry]:
        """Ours is the whole command, in a process of its own. The peer's imports and warm-up are left out."""
        corpus, found = self.corpus(saved.name.partition(".")[0]), json.loads(saved.read_text())
        work, run = f"`{corpus.name}`, from raw text", found["runs"][(self.seed - 1) % len(found["runs"])]
        yield Entry(work, OURS, *self._command(corpus))
        seconds = found["embedding_seconds"] + run["seconds"]
        yield Entry(work, "BERTopic", seconds, corpus.scores(np.array(run["topics"]["assignments"])))
        told, *more = (corpus.scores(np.array(grouping["assignments"])) for grouping in run["reduced"].values())
        yield Entry(work, "BERTopic, told the number of classes", seconds, told)
        if more:
            best = max([told, *more], key=lambda scores: scores.nmi)
            yield Entry(work, f"BERTopic, the best of {1 + len(more)} such numbers", seconds, best)

    def _command(self, corpus: Corpus) -> tuple[float, Scores]:
        with TemporaryDirectory() as scratch:
            texts, out = Path(scratch, "texts.jsonl"), Path(scratch, "run")
            rows = ({"id": n, "source": corpus.sources[n], "text": text} for n, text in enumerate(corpus.texts))
            texts.write_text("\n".join(map(json.dumps, rows)))
            command = command_line("fit", texts, "--out", out, "--seed", self.seed)
            seconds, _ = timed(lambda: subprocess.run(command, check=True, capture_output=True))
            query = f"SELECT coalesce({TASKS[corpus.name].level}, -1) AS cluster FROM documents ORDER BY id::BIGINT"
            return seconds, corpus.scores(open_run(out).sql(query)["cluster"].to_numpy())


def train_tomotopy(corpus: Corpus, seed: int) -> tuple[float, np.ndarray]:
    """Return the CPU seconds of the training alone, and each document's topic."""
    import tomotopy

    model = tomotopy.LDAModel(k=20, seed=seed)
    for words in _word_lists(corpus.tokens):
        model.add_doc(words or ["nothing"])
    seconds, _ = timed(lambda: model.train(200, workers=1))
    return seconds, np.array([document.get_topic_dist().argmax() for document in model.docs])


def _typical(entries: Sequence[Entry]) -> Entry:
    scores = Scores(*map(mean, zip(*(entry.scores for entry in entries), strict=True)))
    return entries[0]._replace(seconds=median(entry.seconds for entry in entries), scores=scores)


def _word_lists(tokens: Tokens) -> list[list[str]]:
    return [[str(word) for word in words] for words in np.split(tokens.indices, tokens.offsets[1:-1])]


def main(argv: Sequence[str] | None = None) -> None:
    names = ("tomotopy", "river", "gensim")
    parser = argument_parser(__doc__)
    parser.add_argument("--peers", nargs="*", choices=names, default=names)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--bertopic", type=Path, help="a folder that benchmarks.bertopic_peer has filled")
    arguments = parser.parse_args(argv)
    corpus = cache(partial(load, arguments.corpora))
    heats = [Heat(corpus, seed) for seed in range(1, arguments.seeds + 1)]
    saved = sorted(arguments.bertopic.glob("*.bertopic.json")) if arguments.bertopic else []
    races = [*(methodcaller("bertopic", path) for path in saved), *map(methodcaller, arguments.peers)]

    def rows() -> Iterator[list[object]]:
        for race in races:
            with threadpool_limits(1):  # the sides take turns, so that a change in the machine's load touches both
                results = [list(race(heat)) for heat in heats]
            for work, miner, seconds, scores in map(_typical, zip(*results, strict=True)):
                yield [work, miner, round(scores.clusters), scores.nmi, scores.ari, scores.purity, f"{seconds:.1f}"]

    mine(corpus("tweet89"), batch_size=1000)  # loads the kernels
    print_table(["work", "miner", "clusters", "NMI", "ARI", "purity", "CPU s"], rows())


if __name__ == "__main__":
    main()
