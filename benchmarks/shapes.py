"""The default model on the shapes that real streams take: small rounds, lopsided sources, noise and shards."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from statistics import mean

import numpy as np

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.mining import Mined, mine
from benchmarks.timing import print_table
from crosscurrent.tokens import Tokens

Loader = Callable[[str], Corpus]
Rows = Iterator[tuple[str, float, str]]  # what was measured, the figure, its target


def streamed(corpora: Loader, seed: int) -> Rows:
    for name in ("three_newsrooms", "zh_three_sources"):
        corpus = corpora(name)
        whole, stream = mine(corpus, seed), mine(corpus, seed, batch_size=2000)
        yield f"`{name}` at 2,000 a round: theme NMI lost", corpus.nmi(whole.theme) - corpus.nmi(stream.theme), "≤ 0.04"


def small_rounds(corpora: Loader, seed: int) -> Rows:
    corpus = corpora("stories_two_sources")
    yield "`stories_two_sources` at 20 a round: topic NMI", corpus.nmi(mine(corpus, seed, 20).topic), "≥ 0.82"


def shards(corpora: Loader, seed: int) -> Rows:
    corpus = corpora("googlenews_t")
    one, four = mine(corpus, seed, 2000), mine(corpus, seed, 500, shards=4)
    yield "`googlenews_t` in 4 shards: topic NMI lost", corpus.nmi(one.topic) - corpus.nmi(four.topic), "≤ 0.02"


def one_subject(corpora: Loader, seed: int) -> Rows:
    corpus = corpora("three_newsrooms")
    corpus = corpus.take(np.flatnonzero((corpus.sources != "ag") | (corpus.labels == "sport")))
    themes, is_narrow = mine(corpus, seed).theme, corpus.sources == "ag"
    elsewhere = {theme: corpus.labels[~is_narrow & (themes == theme)] for theme in set(themes)}
    sport = [theme for theme, labels in elsewhere.items() if 2 * (labels == "sport").sum() > len(labels)]
    yield (
        "A source of sport alone: share in the others' sport themes",
        np.isin(themes[is_narrow], sport).mean(),
        "≥ 0.8",
    )


def dominant_story(corpora: Loader, seed: int) -> Rows:
    for name in ("googlenews_t", "googlenews_ts", "tweet89"):
        corpus = corpora(name)
        is_story = corpus.labels == Counter(corpus.labels).most_common(1)[0][0]
        others = np.random.default_rng(seed).permutation(np.flatnonzero(~is_story))[: int(1.5 * is_story.sum())]
        kept = np.sort(np.append(np.flatnonzero(is_story), others))
        topics = mine(corpus.take(kept), seed).topic[is_story[kept]]
        yield f"A story that is 40% of `{name}`: share in one topic", np.bincount(topics).max() / len(topics), "≥ 0.8"


def shuffled(corpora: Loader, seed: int) -> Rows:
    for name in ("googlenews_t", "three_newsrooms"):
        real = corpora(name)
        yield f"`{name}`: share in established topics", _established(mine(real, seed)), ""
        yield f"`{name}` with its words shuffled: the same", _established(mine(_shuffle(real, seed), seed)), "≤ 0.15"


def steady_themes(corpora: Loader, seed: int) -> Rows:
    corpus = corpora("three_newsrooms")
    corpus = corpus.take(np.flatnonzero(corpus.sources == "ag"))
    mined = mine(corpus, seed, batch_size=400)
    later = mined.theme_maps[len(mined.theme_maps) // 2 :]
    moves = [
        mean(before[topic] != after[topic] for topic in mined.topic.tolist() if topic in before and topic in after)
        for before, after in pairwise(later)
    ]
    yield "Second half of a steady stream: most documents moved by a rebuild", max(moves), "≤ 0.03"


def _shuffle(corpus: Corpus, seed: int) -> Corpus:
    """Each source keeps its words and its documents' lengths."""
    tokens, rng = corpus.tokens, np.random.default_rng(seed)
    indices, sources = tokens.indices.copy(), np.repeat(corpus.sources, tokens.lengths)
    for source in corpus.by_source():
        indices[sources == source] = rng.permutation(indices[sources == source])
    copy = Corpus(corpus.name, corpus.texts, corpus.sources, corpus.labels)
    vars(copy)["tokens"] = Tokens(tokens.offsets, indices, tokens.words, tokens.spellings)
    return copy


def _established(mined: Mined) -> float:
    return np.isin(mined.topic, [topic.id for topic in mined.findings.topics if topic.established]).mean()


SHAPES = {
    shape.__name__: shape
    for shape in (streamed, small_rounds, shards, one_subject, dominant_story, shuffled, steady_themes)
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args(argv)
    corpora, seeds = cache(partial(load, arguments.corpora)), range(1, arguments.seeds + 1)
    rows = (
        (runs[0][0], float(mean(figure for _, figure, _ in runs)), runs[0][2])
        for name in arguments.shapes
        for runs in zip(*(SHAPES[name](corpora, seed) for seed in seeds), strict=True)
    )
    print_table(["shape", "measured", "target"], rows)


if __name__ == "__main__":
    main()
