import json

import pandas as pd
import pytest
from click.testing import CliRunner

from crosscurrent import TopicMiner
from crosscurrent.cli.app import crosscurrent
from crosscurrent.errors import UserError
from tests.reviews import reviews, unlabelled

ROWS = reviews(400)


@pytest.fixture(scope="module")
def miner():
    return TopicMiner(stories=False).fit(pd.DataFrame(unlabelled(ROWS)))


@pytest.fixture(scope="module")
def pizza(miner):
    return int(miner.predict(["pizza"])[0])


def saying(subject=None, sign=None):
    def fits(said):
        return subject in (None, said[0]) and sign in (None, said[1])

    return {row["id"] for row in ROWS if any(map(fits, row["truth"].values()))}


def found(miner, **arguments):
    return set(miner.run_.documents(limit=1000, **arguments)["id"])


def test_a_review_counts_under_each_subject_and_once_in_all(miner, pizza):
    run = miner.run_
    assert run.topics().set_index("topic")["documents"][pizza] == len(saying("pizza"))
    assert found(miner, topic=pizza) == found(miner, where=f"topic:{pizza}") == saying("pizza")
    assert run.sources()["documents"].tolist() == [len(ROWS)]
    assert run.timeline()["documents"].sum() == len(ROWS)
    assert set(run.documents(topic=pizza, typical=True)["id"]) <= saying("pizza")


def test_a_tone_beside_a_topic_is_that_topics_tone(miner, pizza):
    assert found(miner, where="tone:negative") == found(miner, where="tone:<0") == saying(sign=-1)
    assert found(miner, where=f"topic:{pizza} AND tone:negative") == saying("pizza", -1)
    assert saying("pizza", -1) < saying("pizza") & saying(sign=-1)
    complaints = miner.run_.topics(where="tone:negative").set_index("topic")
    assert complaints["documents"][pizza] == len(saying("pizza", -1))
    assert complaints["sentence"][pizza] in ("the pizza was awful", "the pizza came zorky")
    with pytest.raises(UserError, match="tone is negative, neutral, positive or a number"):
        found(miner, where="tone:angry")


def test_an_export_of_mentions_keeps_only_the_passages_asked_for(miner, pizza, tmp_path):
    miner.save(tmp_path / "run")
    arguments = ["export", str(tmp_path / "run"), "mentions", "--format", "jsonl"]
    result = CliRunner().invoke(crosscurrent, [*arguments, "--where", f"topic:{pizza} tone:positive"])
    assert {json.loads(line)["text"] for line in result.stdout.splitlines()} == {"the pizza was great", "lovely pizzas"}


def test_a_subject_opens_into_issues_named_as_customers_put_them(miner):
    [staff] = miner.predict(["waiter"]).tolist()
    issues = miner.run_.issues(staff, tone="negative").set_index("name")["documents"].to_dict()
    said = ("the waiter was rude", "the staff were not friendly")
    assert issues == {text.capitalize(): sum(text in row["truth"] for row in ROWS) for text in said}
    assert miner.run_.issues(where="unicorn").empty


def test_an_issue_is_named_in_the_wording_that_customers_share():
    usual = ["the wait is too long", "the wait is so long", "the wait is far too long", "my wait is too long"]
    slips = ["very worst awful wait long is too", "terrible long long wait"]
    rows = [{"text": text, "stars": 1} for text in usual + slips]
    run = TopicMiner(stories=False).fit(pd.DataFrame(unlabelled(ROWS[:100]) + rows)).run_
    assert run.issues(where="wait long", tone="negative")["name"].tolist() == ["The wait is too long"]


def test_a_subject_is_named_by_words_that_most_of_its_passages_have(miner):
    names = miner.run_.table("topics").set_index("topic")["name"]
    assert names[miner.predict(["pizza", "parking"])].tolist() == ["Pizza", "Parking"]
    for topic, passages in miner.run_.table("mentions").groupby("topic")["text"]:
        words = names[topic].lower().replace(" and ", ", ").split(", ")
        assert passages.str.contains("|".join(words)).mean() > 0.4


def test_a_tone_is_corrected_for_one_subject_and_the_edit_undone(miner, pizza):
    run, before = miner.run_, miner.run_.table("mentions")
    assert run.set_tone("tone:negative", "neutral", pizza).documents == len(saying("pizza", -1))
    after = run.table("mentions")
    assert found(miner, where=f"topic:{pizza} tone:neutral") == saying("pizza", -1)
    run.undo()
    assert set(after["text"][after["tone"] != before["tone"]]) == {"the pizza was awful", "the pizza came zorky"}
    pd.testing.assert_frame_equal(run.table("mentions"), before)


def test_a_passage_comes_with_its_review(miner, pizza):
    texts = {row["id"]: row["text"] for row in ROWS}
    passages = miner.run_.passages(pizza, limit=20)
    assert (passages["before"] + passages["text"] + passages["after"]).tolist() == [texts[i] for i in passages["id"]]
    assert passages["text"].str.contains("pizza").all()


def test_tone_is_checked_on_the_ratings_that_it_did_not_learn_from(miner):
    [check] = miner.run_.tone_check().itertuples()
    held_out = [row["stars"] for row in ROWS[::10]]
    assert (check.high, check.low) == (sum(stars > 3 for stars in held_out), sum(stars < 3 for stars in held_out))
    assert check.balanced_accuracy > 0.9


def test_a_split_by_tone_counts_what_its_filters_find(miner, pizza):
    split = miner.run_.split_by("tone")
    own = split.set_index("topic").loc[pizza]
    assert (own["documents"], own["tone=negative"]) == (len(saying("pizza")), len(saying("pizza", -1)))
    assert split.attrs["values"]["positive"] == len(saying(sign=1))


def test_a_period_counts_every_subject_and_sets_an_issue_against_the_one_before(miner, pizza):
    run, since = miner.run_, "2026-06-07"
    changes = run.changes(since=since)
    now, before = (
        [row for row in ROWS if period["start"].timestamp() <= row["time"] < period["end"].timestamp()]
        for period in (changes.attrs["now"], changes.attrs["before"])
    )
    assert changes.set_index("topic")["documents"][pizza] == len(saying("pizza") & {row["id"] for row in now})
    rude = run.issues(tone="negative", since=since).set_index("name").loc["The waiter was rude"]
    counts = [sum("the waiter was rude" in row["truth"] for row in rows) for rows in (now, now, before)]
    assert [rude["documents"], rude["latest"], rude["before"]] == counts


def test_a_low_rating_is_laid_on_the_subjects_that_its_review_complains_of(miner):
    effects = miner.run_.compare("stars:>=4", where="stars:<=3").dropna(subset="topic").set_index("topic")["effect"]
    stars = pd.DataFrame(ROWS).set_index("id")["stars"]
    sides = stars.groupby(stars <= 3)
    rows = miner.run_.table("mentions").groupby(["id", "topic"], as_index=False)["tone"].mean()
    distance, is_low = rows["id"].map(stars - sides.mean().mean()), rows["id"].map(stars <= 3)
    agrees = rows["tone"].where(distance > 0, -rows["tone"]) >= 0.2
    blamed = agrees | ~rows["id"].isin(rows["id"][agrees])
    parts = distance * blamed / blamed.groupby(rows["id"]).transform("sum") / is_low.map(sides.size())
    assert not blamed.all()
    assert effects.to_dict() == pytest.approx(parts.where(is_low, -parts).groupby(rows["topic"]).sum().to_dict())
