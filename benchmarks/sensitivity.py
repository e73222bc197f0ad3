"""The MCDMAfp paper's sensitivity study (its section 4.4): vary one of ω, α, β, λ and N, and keep the rest."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.timing import print_table, timed
from crosscurrent.models.contract import Batch
from crosscurrent.models.mcdmafp.model import build
from crosscurrent.models.mcdmafp.settings import McdmafpSettings
from crosscurrent.models.settings import ModelSettings
from harness.rounds import Rounds

# The paper's values other than the default, which is measured once. The last study is ours.
STUDIES = {
    "feature_probability": (0.5, 0.6, 0.8, 1.0),
    "concentration": (0.2, 0.4, 0.6, 0.8),
    "noise_prior": (2, 3, 5, 6),
    "word_prior": (0.7, 0.8, 1.0, 1.2),
    "topics": (10, 15, 20, 25),
    "word_prior_updates": (0,),
}


class Outcome(NamedTuple):
    seconds: float
    nmi: float
    by_source: list[tuple[float, int, int]]  # NMI, topics, and noise words in use


def fit(corpus: Corpus, seed: int, changed: dict[str, Any]) -> Outcome:
    own = McdmafpSettings(**{key: value for key, value in changed.items() if key != "topics"})
    rounds = Rounds(build(ModelSettings(topics=changed.get("topics")), own, lambda words: []), seed)
    members = corpus.by_source()
    batches = {(source, 0): Batch(corpus.tokens.take(documents)) for source, documents in members.items()}
    seconds, found = timed(lambda: rounds.play(batches))
    topics, prior, by_source = np.empty(len(corpus), np.int64), rounds.coordinator.publish(), []
    for source, documents in members.items():
        topics[documents] = found[source, 0]
        in_use = (
            int(np.count_nonzero(counts)) for counts in (prior.documents_of(source), prior.noise_counts_of(source))
        )
        by_source.append((corpus.nmi(topics, documents), *in_use))
    return Outcome(seconds, corpus.nmi(topics), by_source)


def rows(corpus: Corpus, seeds: int, studies: Sequence[str]) -> Iterator[list[object]]:
    for changed in [{}, *({key: value} for key in studies for value in STUDIES[key])]:
        seconds, scores, by_source = zip(*(fit(corpus, seed, changed) for seed in range(1, seeds + 1)), strict=True)
        nmis, topics, noise = np.mean(by_source, axis=0).T
        yield [
            ", ".join(f"{key} = {value}" for key, value in changed.items()) or "defaults",
            f"{np.mean(scores):.2f} ({min(scores):.2f} to {max(scores):.2f})",
            " / ".join(f"{score:.2f}" for score in nmis),
            " / ".join(f"{count:.0f}" for count in topics),
            " / ".join(f"{count:.0f}" for count in noise),
            f"{min(seconds):.1f}",
        ]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--corpus", default="food_sport")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--studies", nargs="*", choices=list(STUDIES), default=list(STUDIES))
    arguments = parser.parse_args(argv)
    corpus = load(arguments.corpora, arguments.corpus)
    header = ["Setting", "NMI (range)", "NMI: " + " / ".join(corpus.by_source()), "Topics", "Noise words", "CPU s"]
    print_table(header, rows(corpus, arguments.seeds, arguments.studies))


if __name__ == "__main__":
    main()
