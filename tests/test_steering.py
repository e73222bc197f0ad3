"""What people teach, name and hide, as later rounds meet it."""

import random

import pandas as pd
import pytest

from crosscurrent import TopicMiner
from harness.jobs import STORIES, planted


def with_dogs(count, start):
    """A third of the documents on rent are also about a dog, which is too little for a topic of its own."""
    rows, rng = planted("wire", count, start=start), random.Random(start)
    for row in rows:
        if row["label"] == "rent" and rng.random() < 1 / 3:
            row |= {"text": f"{row['text']} {rng.choice(['dog', 'puppy'])}", "label": "dogs"}
    return pd.DataFrame(rows)


@pytest.fixture
def miner():
    return TopicMiner().fit(with_dogs(400, 0))


def test_similar_documents_follow_a_move_through_a_restart_until_it_is_undone(miner, tmp_path):
    earlier, later, last = with_dogs(400, 0), with_dogs(200, 400), with_dogs(200, 600)
    [dogs] = miner.run_.move(earlier[earlier["label"] == "dogs"].head(12), new="Dogs").topics
    miner.run_.exclude(earlier[earlier["label"] == "rent"].head(12), dogs)
    miner.save(tmp_path / "run")
    miner = TopicMiner.load(tmp_path / "run").partial_fit(later)
    assert ((miner.labels_ == dogs) == (later["label"] == "dogs")).mean() > 0.97
    assert (miner.documents_.query("label == 'dogs'")["topic"] == dogs).mean() > 0.75

    miner.run_.undo()
    miner.run_.undo()
    assert dogs not in miner.partial_fit(last).documents_["topic"].tolist()
    assert miner.documents_["topic"].notna().all()


def test_documents_like_those_kept_out_of_a_topic_stay_out(miner):
    earlier, later = with_dogs(400, 0), with_dogs(200, 400)
    [rent] = miner.predict([STORIES["rent"]]).tolist()
    miner.run_.exclude(earlier[(earlier["label"] == "dogs") & (miner.labels_ == rent)].head(12), rent)
    is_in = miner.partial_fit(later).labels_ == rent
    assert is_in[later["label"] == "dogs"].mean() < 0.2 < 0.8 < is_in[later["label"] == "rent"].mean()


@pytest.mark.parametrize("edit", [None, "rename", "hide"])
def test_the_model_merges_two_topics_only_if_nobody_has_edited_them(edit):
    others = {name: STORIES[name] for name in ("rent", "flu", "cup")}
    halves = {"first": STORIES["tram"], "second": "fares tickets conductor platform rails delay pay talks"}
    miner = TopicMiner().fit(planted("wire", 100, others | halves))
    first, second = miner.predict(halves.values()).tolist()
    assert first != second
    if edit:
        miner.run_.rename(second, "Mine") if edit == "rename" else miner.run_.hide(second)
    for start in range(100, 1_300, 400):
        miner.partial_fit(planted("wire", 400, others | {"both": " ".join(halves.values())}, start=start))
    assert (len({first, second} & set(miner.topics_["topic"])) == 2) == bool(edit)


def test_a_seed_takes_the_documents_with_a_whole_phrase_and_no_others():
    rows = with_dogs(400, 0)
    miner = TopicMiner(seed_topics=[{"name": "Pets", "words": ["dog", "puppy", "hospital kitten"]}]).fit(rows)
    [pets] = miner.topics_.query("name == 'Pets'")["topic"]
    assert ((miner.labels_ == pets) == (rows["label"] == "dogs")).mean() > 0.98


def test_random_words_get_no_topic_and_a_reason():
    rng = random.Random(0)
    spam = [" ".join("".join(rng.choices("abcdefghiklmnoprstu", k=7)) for _ in range(10)) for _ in range(150)]
    documents = TopicMiner().fit([row["text"] for row in planted("wire", 600)] + spam).documents_
    is_spam = documents["text"].isin(spam)
    assert documents["topic"].isna().equals(is_spam)
    assert set(documents["reason"][is_spam]) == {"no topic fits"}


@pytest.mark.parametrize("into_new", [True, False])
def test_an_undo_after_an_append_puts_documents_back_in_their_several_topics(miner, into_new):
    before = miner.documents_.set_index("id")
    moved = before[before["label"].isin(["rent", "flu"])].groupby("label").head(30).reset_index()
    [cup] = miner.predict([STORIES["cup"]]).tolist()
    change = miner.run_.move(moved, new="Mixed") if into_new else miner.run_.move(moved, cup)
    miner.partial_fit(with_dogs(200, 400)).run_.undo()
    after = miner.run_.documents(limit=1000).set_index("id")
    assert after["topic"][moved["id"]].tolist() == moved["topic"].tolist()
    if into_new:
        later = after["topic"][with_dogs(200, 400).query("label == 'flu'")["id"]]
        assert change.topics[0] not in after["topic"].tolist()
        assert (later == moved.query("label == 'flu'")["topic"].mode()[0]).mean() > 0.9
