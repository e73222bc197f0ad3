"""How well the default model recovers the labels, with one set of defaults, and what each of its parts adds."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.mining import Mined, mine
from benchmarks.timing import print_table
from crosscurrent.evaluation.coherence import mean_npmi
from crosscurrent.models.lift.settings import LiftSettings


class Task(NamedTuple):
    level: str  # the column that is compared with the labels
    batch_size: int | None = None


TASKS = {
    "food_sport": Task("theme"),
    "bbc_tweets": Task("theme"),
    "three_newsrooms": Task("theme"),
    "zh_three_sources": Task("theme"),
    "zh_reviews": Task("theme"),
    "bbc_sport": Task("theme"),
    "20ng": Task("theme"),
    "stories_two_sources": Task("topic"),
    "tweet89": Task("topic"),
    "googlenews_t": Task("topic"),
    "googlenews_ts": Task("topic"),
    "stream_tweets": Task("first_topic", batch_size=1900),
    "stream_tweets_t": Task("first_topic", batch_size=1900),
    "stream_news_t": Task("first_topic", batch_size=700),
}
BILINGUAL = ("three_newsrooms", "zh_three_sources")
ABLATIONS = (LiftSettings(), LiftSettings(sharing=0), LiftSettings(noise_words=False))


class Study:
    def __init__(self, folder: Path, names: Sequence[str], seeds: int) -> None:
        self.corpora, self.seeds = [load(folder, name) for name in names], range(1, seeds + 1)
        self.defaults: dict[str, list[Mined]] = {}

    def runs(self, corpus: Corpus, **options) -> list[Mined]:
        return [mine(corpus, seed, TASKS[corpus.name].batch_size, **options) for seed in self.seeds]

    def default_runs(self, corpus: Corpus) -> list[Mined]:
        if corpus.name not in self.defaults:
            self.defaults[corpus.name] = self.runs(corpus)
        return self.defaults[corpus.name]

    def agreement(self) -> Iterator[list[object]]:
        for corpus in self.corpora:
            runs, task = self.default_runs(corpus), TASKS[corpus.name]
            counts, nmis, aris, purities = zip(*(corpus.scores(_clusters(corpus, run)) for run in runs), strict=True)
            yield [
                *(corpus.name, task.level, f"{min(counts)}-{max(counts)} ({len(set(corpus.labels))})"),
                *(np.mean(nmis), np.std(nmis, ddof=len(runs) > 1), np.mean(aris), np.mean(purities)),
                np.mean([_coherence(corpus, run) for run in runs]),
                f"{np.median([run.seconds for run in runs]):.1f}",
            ]

    def deciles(self) -> Iterator[list[object]]:
        """A document is right if it has its topic's commonest label."""
        for corpus in self.corpora:
            run, (_, labels) = self.default_runs(corpus)[0], np.unique(corpus.labels, return_inverse=True)
            placed = np.flatnonzero(run.topic >= 0)
            commonest = {topic: np.bincount(labels[run.topic == topic]).argmax() for topic in set(run.topic[placed])}
            parts = np.array_split(placed[np.argsort(run.confidence[placed])], 10)
            accuracies = (np.mean([labels[d] == commonest[run.topic[d]] for d in part]) for part in parts)
            cells = (
                f"{right:.2f} ({run.confidence[p].mean():.2f})" for right, p in zip(accuracies, parts, strict=True)
            )
            yield [corpus.name, *cells]

    def ablations(self) -> Iterator[list[object]]:
        for corpus in (corpus for corpus in self.corpora if len(corpus.by_source()) > 1):
            variants = [self.default_runs(corpus), *(self.runs(corpus, own=own) for own in ABLATIONS[1:])]
            for source, documents in {"all": slice(None), **corpus.by_source()}.items():
                yield [corpus.name, source, *(np.mean(_scores(corpus, runs, documents)) for runs in variants)]

    def embeddings(self, folder: Path) -> Iterator[list[object]]:
        for corpus in self.corpora:
            if (path := vector_file(folder, corpus.name)).exists():
                runs = self.runs(corpus, vectors=np.load(path))
                scores = (np.mean(_scores(corpus, each)) for each in (self.default_runs(corpus), runs))
                seconds = f"{np.median([run.seconds for run in runs]):.1f}"
                yield [corpus.name, *scores, seconds]

    def across_languages(self, folder: Path) -> Iterator[list[object]]:
        """An English and a Chinese corpus mined together: how the theme with most sport holds it."""
        parts = [corpus for corpus in self.corpora if corpus.name in BILINGUAL]
        if len(parts) < len(BILINGUAL):
            return
        sources, labels = (np.concatenate([getattr(part, name) for part in parts]) for name in ("sources", "labels"))
        corpus = Corpus("both", [text for part in parts for text in part.texts], sources, labels)
        vectors = np.vstack([np.load(vector_file(folder, part.name, "multilingual")) for part in parts])
        is_sport, is_english = labels == "sport", np.arange(len(corpus)) < len(parts[0])
        for seed in self.seeds:
            themes = mine(corpus, seed, vectors=vectors).theme
            is_inside = themes == np.bincount(themes[is_sport & (themes >= 0)]).argmax()
            shares = (is_inside[is_sport & is_english].mean(), is_inside[is_sport & ~is_english].mean())
            yield [seed, *shares, is_sport[is_inside].mean()]


def vector_file(folder: Path, name: str, model: str | None = None) -> Path:
    return folder / f"{name}.{model or ('multilingual' if name.startswith('zh_') else 'english')}.npy"


def _clusters(corpus: Corpus, run: Mined) -> np.ndarray:
    return getattr(run, TASKS[corpus.name].level)


def _scores(corpus: Corpus, runs: Sequence[Mined], documents: np.ndarray | slice = slice(None)) -> list[float]:
    return [corpus.nmi(_clusters(corpus, run), documents) for run in runs]


def _coherence(corpus: Corpus, run: Mined) -> float | None:
    lists = run.findings.theme_words if TASKS[corpus.name].level == "theme" else run.findings.topic_words
    return mean_npmi([each.words for each in lists if each.source is None], corpus.tokens)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--names", nargs="+", choices=TASKS, default=TASKS, metavar="CORPUS")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--no-ablations", action="store_true")
    parser.add_argument("--vectors", type=Path, help="a folder that benchmarks.vectors has filled")
    arguments = parser.parse_args(argv)
    study = Study(arguments.corpora, list(arguments.names), arguments.seeds)
    header = ["corpus", "level", "clusters (classes)", "NMI", "s.d.", "ARI", "purity", "NPMI", "CPU s"]
    print_table(header, study.agreement())
    print_table(["accuracy (confidence) by decile", *map(str, range(1, 11))], study.deciles())
    if arguments.vectors:
        print_table(["corpus", "words", "with embeddings", "CPU s"], study.embeddings(arguments.vectors))
        header = ["seed", "English sport inside", "Chinese sport inside", "the theme's share of sport"]
        print_table(header, study.across_languages(arguments.vectors))
    if not arguments.no_ablations:
        print_table(["corpus", "source", "default", "no sharing", "no noise words"], study.ablations())


if __name__ == "__main__":
    main()
