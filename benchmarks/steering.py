"""How well the model follows a person's examples and seed words, on the airline tweets.

The tweets before 21 February are fitted, some of each of three kinds of complaint are moved to a new topic, and the
rest is appended. F1 is over the later tweets that have a labelled complaint.
"""

import pickle
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from benchmarks.story_streams import argument_parser
from benchmarks.timing import print_table
from crosscurrent import TopicMiner

COMPLAINTS = ["Lost Luggage", "Cancelled Flight", "Late Flight"]
CUT, EXAMPLES = "2015-02-21", 30
FIELDS = ["id", "source", "text", "timestamp"]
SEEDS = {  # the words given, and what counts as a mention of the subject
    "Pets": (["pet", "dog", "cat"], r"\b(?:pets?|dogs?|cats?|pupp\w+|kitt\w+|animals?)\b"),
    "Refunds": (["refund", "reimburse", "money back"], r"refund|reimburs|money back"),
}


def taught(fitted: TopicMiner, examples: pd.DataFrame, later: pd.DataFrame) -> pd.Series:
    """The complaint that each later tweet is filed under, if any."""
    miner = pickle.loads(pickle.dumps(fitted))
    made = {miner.run_.move(own, new=name).topics[0]: name for name, own in examples.groupby("theme")}
    return pd.Series(miner.partial_fit(later[FIELDS]).labels_, later.index).map(made).fillna("")


def by_regression(earlier: pd.DataFrame, examples: pd.DataFrame, later: pd.DataFrame) -> pd.Series:
    """It is told that as many tweets again, drawn at random, are none of the three."""
    others = earlier.drop(examples.index).sample(len(examples), random_state=0).assign(theme="")
    known, vectorizer = pd.concat([examples, others]), TfidfVectorizer(sublinear_tf=True).fit(earlier["text"])
    model = LogisticRegression(C=10, class_weight="balanced").fit(vectorizer.transform(known["text"]), known["theme"])
    return pd.Series(model.predict(vectorizer.transform(later["text"])), later.index)


def teaching(tweets: pd.DataFrame, draws: int) -> Iterator[list[object]]:
    earlier, later = tweets[tweets["timestamp"] < CUT], tweets[tweets["timestamp"] >= CUT]
    fitted, labelled = TopicMiner().fit(earlier[FIELDS]), later["theme"].dropna()
    candidates = earlier[earlier["theme"].isin(COMPLAINTS)].groupby("theme")
    choices = {"the first": candidates.head(EXAMPLES)}
    choices |= {f"at random, draw {n}": candidates.sample(EXAMPLES, random_state=n) for n in range(1, draws + 1)}
    for name, examples in choices.items():
        ours, theirs = (
            f1_score(labelled, found[labelled.index], labels=COMPLAINTS, average=None).tolist()
            for found in (taught(fitted, examples, later), by_regression(earlier, examples, later))
        )
        yield [name, *ours, mean(ours), mean(theirs)]


def seeding(tweets: pd.DataFrame) -> Iterator[list[object]]:
    seeds = [{"name": name, "words": words} for name, (words, _) in SEEDS.items()]
    miner = TopicMiner(seed_topics=seeds).fit(tweets[FIELDS])
    names = pd.Series(miner.labels_, tweets.index).map(miner.topics_.set_index("topic")["name"])
    for name, (_, pattern) in SEEDS.items():
        mentions = tweets["text"].str.contains(pattern, case=False)
        yield [name, (names == name).sum(), mentions[names == name].mean(), (names[mentions] == name).mean()]


def load_tweets(folder: Path) -> pd.DataFrame:
    return pd.read_json(folder / "airline_tweets.jsonl.gz", lines=True, dtype=False).astype({"timestamp": str})


def main(argv: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--draws", type=int, default=3, help="of other examples")
    arguments = parser.parse_args(argv)
    tweets = load_tweets(arguments.streams)
    print_table(["examples", *COMPLAINTS, "mean F1", "logistic regression"], teaching(tweets, arguments.draws))
    print_table(["seed", "documents", "that mention it", "of all that do"], seeding(tweets))


if __name__ == "__main__":
    main()
