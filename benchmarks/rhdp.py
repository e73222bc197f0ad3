"""rHDP's first level beside tomotopy's hLDA on 20ng, and one aspect under zh_reviews' products. Needs tomotopy."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import tomotopy

from benchmarks.corpora import Corpus, argument_parser, load
from benchmarks.timing import print_table, timed
from benchmarks.whole_corpus import as_strings, by_parent, encoded, fit
from crosscurrent.models.rhdp.settings import RhdpSettings
from crosscurrent.tokens import Tokens, word_hash

# Model-written lists.
DOMAINS = {
    "hotel": ["酒店", "房间", "入住", "前台"],
    "book": ["本书", "书", "作者"],
    "fruit": ["水果", "苹果", "果子", "新鲜"],
    "clothes": ["裤子", "衣服", "面料", "布料"],
    "shampoo": ["洗发水", "头发", "头屑"],
    "phone": ["手机", "短信", "铃声"],
    "computer": ["电脑", "笔记本", "键盘", "散热"],
    "tablet": ["平板"],
    "milk": ["蒙牛", "牛奶"],
    "water heater": ["热水器"],
}
DELIVERY = "物流"
_PEER_TIME = 1.5  # times ours


def first_levels(posts: Corpus, tokens: Tokens) -> Iterator[list[object]]:
    """Both build one level below the root. Ours does not depend on the levels after it."""
    fit(tokens.take(np.arange(50)), model="rhdp")  # compiles
    seconds, found = timed(lambda: fit(tokens, model="rhdp", rhdp={"levels": 1}))
    themes = np.array([topic.theme for topic in found.findings.topics])[found.assignments.topics]
    yield ["rhdp", RhdpSettings().sweeps, len(set(themes)), posts.nmi(themes), seconds]
    documents = as_strings(encoded(tokens))
    for name, options in {"hLDA, its defaults": {}, "hLDA, eta = 1": {"eta": 1.0}}.items():
        model, spent = tomotopy.HLDAModel(depth=2, seed=1, **options), 0.0
        for words in documents:
            model.add_doc(words)
        while spent < _PEER_TIME * seconds:
            spent += timed(lambda model=model: model.train(1, workers=1))[0]
        # The public `paths` fails in tomotopy 0.14.
        branches = np.array([document._path[1] for document in model.docs])
        yield [name, model.global_step, len(set(branches)), posts.nmi(branches), spent]


def aspect(reviews: Corpus) -> Iterator[list[object]]:
    """The subtopic in which the word for delivery weighs most, under each of its parents."""
    tables = fit(reviews.tokens, model="rhdp", rhdp={"domains": DOMAINS}).findings.tables
    nodes = pd.DataFrame(tables["hierarchy"]).query("level == 2")
    words = pd.DataFrame(tables["hierarchy_words"]).merge(nodes, on="node")
    subtopic = words[words["word"] == np.uint64(word_hash(DELIVERY))].groupby("subtopic")["weight"].sum().idxmax()
    spelling = dict(zip(reviews.tokens.words.tolist(), reviews.tokens.spellings, strict=True))
    for _, own in words[words["subtopic"] == subtopic].groupby("node"):
        yield [own["domain"].iloc[0] or "none", own["tokens"].iloc[0], " ".join(own["word"][:12].map(spelling))]


def main(argv: Sequence[str] | None = None) -> None:
    folder = argument_parser(__doc__).parse_args(argv).corpora
    print_table(["product", "tokens", "key words"], aspect(load(folder, "zh_reviews")))
    posts = load(folder, "20ng")
    worded = np.flatnonzero(posts.tokens.lengths)
    rows = first_levels(by_parent(folder, posts).take(worded), posts.tokens.take(worded))
    print_table(["model", "sweeps", "first-level topics", "NMI with parent", "CPU s"], rows)


if __name__ == "__main__":
    main()
