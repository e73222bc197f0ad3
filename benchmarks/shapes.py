"""The default model on the shapes that real streams take: small rounds, lopsided sources, spam and shards."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from statistics import mean
from string import ascii_lowercase

import numpy as np

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.mining import Mined, mine
from benchmarks.timing import print_table
from crosscurrent.tokens import Tokens

Loader = Callable[[str], Corpus]
Rows = Iterator[tuple[str, float]]  # what was measured, and the figure
SPECIALISTS = (
    ("three_newsrooms", "ag", ("business", "world", "tech", "sport")),
    ("zh_three_sources", "toutiao", ("education", "game", "property", "sport")),
)


def streamed(corpora: Loader, seed: int) -> Rows:
    for name in ("three_newsrooms", "zh_three_sources"):
        corpus = corpora(name)
        whole, stream = mine(corpus, seed), mine(corpus, seed, batch_size=2000)
        yield f"`{name}` at 2,000 a round: theme NMI lost", corpus.nmi(whole.theme) - corpus.nmi(stream.theme)


def small_rounds(corpora: Loader, seed: int) -> Rows:
    corpus = corpora("stories_two_sources")
    yield "`stories_two_sources` at 20 a round: topic NMI", corpus.nmi(mine(corpus, seed, 20).topic)


def shards(corpora: Loader, seed: int) -> Rows:
    corpus = corpora("googlenews_t")
    one, four = mine(corpus, seed, 2000), mine(corpus, seed, 500, shards=4)
    yield "`googlenews_t` in 4 shards: topic NMI lost", corpus.nmi(one.topic) - corpus.nmi(four.topic)


def one_subject(corpora: Loader, seed: int) -> Rows:
    """A source is cut down to one label. Its share in the other sources' themes of that label should stay."""
    for name, source, labels in SPECIALISTS:
        whole = corpora(name)
        themes = mine(whole, seed).theme
        for label in labels:
            cut = whole.take(np.flatnonzero((whole.sources != source) | (whole.labels == label)))
            before, after = (
                _share_at_home(whole, themes, source, label),
                _share_at_home(cut, mine(cut, seed).theme, source, label),
            )
            yield f"`{source}`'s {label}: share in the others' matching themes", before
            yield f"The same when `{source}` has nothing else", after


def _share_at_home(corpus: Corpus, themes: np.ndarray, source: str, label: str) -> float:
    """A theme matches if the label is the commonest among the other sources' documents in it."""
    is_own = corpus.sources == source
    elsewhere = {theme: Counter(corpus.labels[~is_own & (themes == theme)]) for theme in set(themes[~is_own])}
    homes = [theme for theme, labels in elsewhere.items() if labels.most_common(1)[0][0] == label]
    return np.isin(themes[is_own & (corpus.labels == label)], homes).mean()


def spam(corpora: Loader, seed: int) -> Rows:
    """A fifth of the documents are random words, spread through the stream or in one burst."""
    real, rng = corpora("food_sport"), np.random.default_rng(seed)
    count, dictionary = len(real) // 4, corpora("20ng").tokens.spellings
    kinds = {
        "made-up words": lambda: "".join(rng.choice(list(ascii_lowercase), rng.integers(4, 10))),
        "words from a dictionary": lambda: dictionary[rng.integers(len(dictionary))],
    }
    for manner, batch_size in (("whole", None), ("as a burst in a stream", 500)):
        yield f"`food_sport` {manner}, with no spam: theme NMI", real.nmi(mine(real, seed, batch_size).theme)
        for kind, word in kinds.items():
            texts = real.texts + [" ".join(word() for _ in range(rng.integers(6, 20))) for _ in range(count)]
            columns = (np.append(column, rng.choice(column, count)) for column in (real.sources, real.labels))
            places = np.append(rng.random(len(real)), np.full(count, 0.5) if batch_size else rng.random(count))
            order = np.argsort(places, kind="stable")
            mined, back = mine(Corpus("spam", texts, *columns).take(order), seed, batch_size), np.argsort(order)
            yield f"With {kind}: theme NMI", real.nmi(mined.theme[back[: len(real)]])
            yield f"With {kind}: share of them with no topic", (mined.topic[back[len(real) :]] < 0).mean()
            yield f"With {kind}: share of real documents with none", (mined.topic[back[: len(real)]] < 0).mean()


def dominant_story(corpora: Loader, seed: int) -> Rows:
    for name in ("googlenews_t", "googlenews_ts", "tweet89"):
        corpus = corpora(name)
        is_story = corpus.labels == Counter(corpus.labels).most_common(1)[0][0]
        others = np.random.default_rng(seed).permutation(np.flatnonzero(~is_story))[: int(1.5 * is_story.sum())]
        kept = np.sort(np.append(np.flatnonzero(is_story), others))
        topics = mine(corpus.take(kept), seed).topic[is_story[kept]]
        yield f"A story that is 40% of `{name}`: share in one topic", np.bincount(topics).max() / len(topics)


def shuffled(corpora: Loader, seed: int) -> Rows:
    for name in ("googlenews_t", "three_newsrooms"):
        real = corpora(name)
        yield f"`{name}`: share in established topics", _established(mine(real, seed))
        yield f"`{name}` with its words shuffled: the same", _established(mine(_shuffle(real, seed), seed))


def steady_themes(corpora: Loader, seed: int) -> Rows:
    corpus = corpora("three_newsrooms")
    corpus = corpus.take(np.flatnonzero(corpus.sources == "ag"))
    mined = mine(corpus, seed, batch_size=400)
    later = mined.theme_maps[len(mined.theme_maps) // 2 :]
    moves = [
        mean(before[topic] != after[topic] for topic in mined.topic.tolist() if topic in before and topic in after)
        for before, after in pairwise(later)
    ]
    yield "Second half of a steady stream: most documents moved by a rebuild", max(moves)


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
    for shape in (streamed, small_rounds, shards, one_subject, spam, dominant_story, shuffled, steady_themes)
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args(argv)
    corpora, seeds = cache(partial(load, arguments.corpora)), range(1, arguments.seeds + 1)
    rows = (
        (runs[0][0], float(mean(figure for _, figure in runs)))
        for name in arguments.shapes
        for runs in zip(*(SHAPES[name](corpora, seed) for seed in seeds), strict=True)
    )
    print_table(["shape", "measured"], rows)


if __name__ == "__main__":
    main()
