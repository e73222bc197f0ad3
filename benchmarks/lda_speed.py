"""Our LDA sampler beside tomotopy's on 20ng: CPU time on one core to reach the same log-likelihood. Needs tomotopy."""

from collections.abc import Sequence

import numpy as np
import tomotopy

from benchmarks.corpora import argument_parser, load
from benchmarks.timing import print_table, timed
from benchmarks.whole_corpus import as_strings, encoded
from crosscurrent.models.lda.chain import Chain, Priors, log_likelihood
from crosscurrent.models.pooled.corpus import Corpus

PRIORS = Priors(alpha=0.1, beta=0.01)
TARGETS = {20: 1.0, 100: 1.5, 500: 3.0}  # times as fast, by K


def peer(corpus: Corpus, size: int, sweeps: int) -> tuple[float, float]:
    """Seconds, and the log-likelihood of its assignments by our formula."""
    model = tomotopy.LDAModel(k=size, alpha=PRIORS.alpha, eta=PRIORS.beta, seed=1)
    model.optim_interval = 0  # keeps α fixed, so that both sample the same posterior
    for words in as_strings(corpus):
        model.add_doc(words)
    seconds, _ = timed(lambda: model.train(sweeps, workers=1))
    topics = np.concatenate([document.topics for document in model.docs])
    return seconds, log_likelihood(corpus, topics, size, PRIORS)


def ours(corpus: Corpus, size: int, wanted: float, checked_from: int) -> tuple[float, int]:
    """Seconds and sweeps, the set-up included and the checks left out."""
    seconds, chain = timed(lambda: Chain(corpus, size, PRIORS, np.random.default_rng(1)))
    seconds += timed(lambda: chain.run(checked_from))[0]
    sweeps = checked_from
    while log_likelihood(corpus, chain.topics, size, PRIORS) < wanted:
        if sweeps > 10 * checked_from:
            return float("inf"), sweeps
        seconds, sweeps = seconds + timed(lambda: chain.run(1))[0], sweeps + 1
    return seconds, sweeps


def compare(corpus: Corpus, size: int, sweeps: int) -> list[object]:
    peer_seconds, wanted = peer(corpus, size, sweeps)
    seconds, needed = ours(corpus, size, wanted, max(1, sweeps * 3 // 4))
    tokens = len(corpus.words)
    rates = (f"{count * tokens / spent / 1e6:.1f}" for count, spent in ((sweeps, peer_seconds), (needed, seconds)))
    return [size, wanted / tokens, peer_seconds, seconds, needed, *rates, peer_seconds / seconds, TARGETS[size]]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--sweeps", type=int, default=30, help="of tomotopy, which set the log-likelihood to reach")
    arguments = parser.parse_args(argv)
    corpus = encoded(load(arguments.corpora, "20ng").tokens)
    Chain(corpus, 2, PRIORS, np.random.default_rng(0)).run(1)  # compiles
    print(f"{len(corpus.words):,} tokens; tomotopy {tomotopy.__version__} ({tomotopy.isa})")
    header = [
        "K",
        "log p a token",
        "tomotopy s",
        "our s",
        "our sweeps",
        "its M/s",
        "our M/s",
        "times as fast",
        "target",
    ]
    print_table(header, (compare(corpus, size, arguments.sweeps) for size in TARGETS))


if __name__ == "__main__":
    main()
