import pandas as pd
import pytest

from crosscurrent import TopicMiner, open_run
from crosscurrent.errors import UserError
from crosscurrent.store.commits import Store
from harness.jobs import job_for, mine, mine_locally, planted, write_jsonl
from tests.pipeline.test_recovery import AtRounds, killing
from tests.reviews import reviews, unlabelled

STREAMED = {"batch_size": 40, "window": 60, "commit_seconds": 0, "stories": False}


@pytest.fixture
def fitted():
    miners = []  # a miner's run lasts only as long as the miner

    def fit(rows, **settings):
        miners.append(TopicMiner(stories=False, **settings).fit(pd.DataFrame(unlabelled(rows))))
        return miners[-1]

    return fit


def with_truth(run, rows):
    mentions, by_id = run.table("mentions"), {row["id"]: row for row in rows}
    said = [by_id[m.id]["text"][m.start : m.end] for m in mentions.itertuples()]
    assert said == mentions["text"].tolist()
    truth = [by_id[id_]["truth"][text] for id_, text in zip(mentions["id"], said, strict=True)]
    return mentions.join(pd.DataFrame(truth, columns=["subject", "sign"]))


@pytest.mark.parametrize("language", ["en", "zh", "pl"])
def test_every_clause_gets_its_subject_and_tone(fitted, language):
    rows = reviews(300, language)
    run = fitted(rows).run_
    mentions = with_truth(run, rows)
    assert len(mentions.drop_duplicates(["id", "start"])) == sum(len(row["truth"]) for row in rows)
    sizes = run.table("topics").set_index("topic")["documents"]
    for subject, own in mentions.groupby("subject"):
        topic = own["topic"].mode()[0]
        assert set(mentions["subject"][mentions["topic"] == topic]) == {subject}
        assert sizes[topic] == own["id"].nunique()
    assert (mentions["tone"] * mentions["sign"] > 0).mean() > 0.95
    main = run.table("documents")[["id", "topic"]]
    assert len(main.merge(mentions[["id", "topic"]].drop_duplicates())) == len(rows)


def test_ratings_teach_the_tone_of_a_word_that_no_list_has(fitted):
    def tone_of_zorky(rated):
        rows = [*reviews(300, rated=rated), {"id": "last", "text": "so zorky", "language": "en"}]
        return fitted(rows, mentions=True).run_.table("mentions")["tone"].iloc[-1]

    assert tone_of_zorky(rated=False) == 0
    assert tone_of_zorky(rated=True) < -0.5


def test_without_lists_or_ratings_there_is_no_tone(fitted):
    assert fitted(reviews(40, "pl", rated=False), mentions=True).run_.table("mentions")["tone"].isna().all()


def test_praise_alone_has_no_topic_and_a_title_adds_only_what_the_text_lacks(fitted):
    extra = [
        {"id": "bare", "text": "Really great!", "stars": 5},
        {"id": "adds", "title": "Awful parking", "text": "the pizza was great", "stars": 3},
        {"id": "repeats", "title": "Pizza", "text": "the pizza was great", "stars": 5},
        {"id": "nothing", "text": "...", "stars": 5},
    ]
    run = fitted(reviews(60) + extra).run_
    mentions = run.table("mentions").groupby("id")
    assert mentions.get_group("bare")["topic"].isna().all()
    assert mentions.get_group("bare")["tone"].item() > 0.5
    assert mentions.get_group("adds")["text"].tolist() == ["Awful parking", "the pizza was great"]
    assert len(mentions.get_group("repeats")) == 1
    assert len(run.table("documents")) == 64


def test_a_new_run_has_mentions_if_it_has_ratings_and_keeps_its_choice(fitted):
    assert fitted(reviews(20, rated=False)).run_.table("mentions").empty
    assert fitted(reviews(20), mentions=False).run_.table("mentions").empty
    miner = fitted(reviews(20))
    miner.partial_fit(pd.DataFrame(unlabelled(reviews(20, start=20, rated=False))))
    assert miner.run_.table("mentions")["id"].nunique() == 40
    with pytest.raises(UserError, match="made with them"):
        miner.set_params(mentions=False).partial_fit(["more pizza"])


def test_a_run_with_no_documents_yet_can_still_gain_mentions(tmp_path):
    path = tmp_path / "site.jsonl"
    for name, settings in (("asked", {"mentions": True}), ("unset", {})):
        path.write_text("")
        job = job_for(tmp_path / name, {"site": {"files": [str(path)]}}, stories=False, **settings)
        assert mine_locally(job).empty
        write_jsonl(path, unlabelled(reviews(20)))
        mine_locally(job)
        assert open_run(job.output).table("mentions")["id"].nunique() == 20


def test_ids_last_and_a_new_subject_gets_its_own(fitted):
    miner = fitted(reviews(200))
    before = miner.predict(["pizza", "parking", "the waiter", "overpriced", "wonderful"]).tolist()
    miner.partial_fit([f"the elevator is awful, visit {number}" for number in range(40)])
    after = miner.predict(["pizza", "parking", "the waiter", "overpriced", "wonderful", "elevator"]).tolist()
    assert after[:5] == before
    assert before[4] == -1
    assert len(set(after)) == 6


def test_a_job_that_starts_again_after_every_round_gives_the_same_mentions(tmp_path):
    sources = {"site": {"files": [write_jsonl(tmp_path / "site.jsonl", unlabelled(reviews(160)))]}}
    settings = STREAMED | {"seed_topics": [{"name": "Cars", "words": ["parking"]}]}
    mine_locally(job_for(tmp_path / "calm", sources, **settings))
    for _ in range(5):
        mine_locally(job_for(tmp_path / "broken", sources, **settings), rounds=1)
    calm, broken = (open_run(tmp_path / name).table("mentions") for name in ("calm", "broken"))
    assert calm["id"].nunique() == 160
    pd.testing.assert_frame_equal(calm, broken)


@pytest.mark.slow
@pytest.mark.usefixtures("ray_session")
@pytest.mark.parametrize("rated", [True, False])
def test_killing_an_actor_changes_no_mention_and_no_code(tmp_path, rated):
    rows = unlabelled(reviews(400, rated=rated))
    sources = {name: {"files": [write_jsonl(tmp_path / f"{name}.jsonl", rows[n::2])]} for n, name in enumerate("ab")}
    settings = STREAMED | {"seed_topics": ["Pizza"]}
    kills = AtRounds({1: killing("Source"), 3: killing("Coordinator")})
    run = mine(job_for(tmp_path / "run", sources, **settings), kills)
    mine_locally(job_for(tmp_path / "calm", sources, **settings))
    assert not kills.actions
    assert Store(tmp_path / "run").latest().settings["mentions"] is rated
    for table in ("documents", "mentions"):
        pd.testing.assert_frame_equal(run.table(table), open_run(tmp_path / "calm").table(table))


def test_several_seeds_apply_to_one_review_and_the_rest_is_mined(fitted):
    rows = reviews(200)
    run = fitted(rows, seed_topics=["Pizza", {"name": "Cost", "examples": ["too expensive", "a fair price"]}]).run_
    mentions = with_truth(run, rows).merge(run.table("topics")[["topic", "name"]])
    for name, subject in (("Pizza", "pizza"), ("Cost", "price")):
        assert set(mentions["id"][mentions["name"] == name]) == set(mentions["id"][mentions["subject"] == subject])
    assert {"staff", "parking"} <= set(mentions["subject"])


def test_a_name_is_enough_for_a_seed_of_whole_documents():
    pets = [f"{one} {other}" for one in ("my puppy", "the dogs", "a dog") for other in ("barked", "needs a leash")] * 5
    miner = TopicMiner(seed_topics=["Dogs", "Volcanoes"]).fit([row["text"] for row in planted("wire", 200)] + pets)
    names = miner.topics_.set_index("topic")["name"]
    assert (names.reindex(miner.labels_) == "Dogs").tolist() == [False] * 200 + [True] * 30
    assert "Volcanoes" not in set(names.reindex(miner.labels_))
    assert names[miner.predict(["the puppy barked"])[0]] == "Dogs"


def test_merges_and_moves_reach_the_mentions_and_a_move_teaches(fitted):
    rows = reviews(200)
    miner = fitted(rows)
    run, (pizza, parking) = miner.run_, miner.predict(["pizza", "parking"]).tolist()
    before = run.table("mentions")
    run.merge([parking], pizza)
    both = before["id"][before["topic"].isin([pizza, parking])].nunique()
    assert run.table("topics").set_index("topic")["documents"][pizza] == both
    run.undo()
    run.exclude("parking", parking)
    assert parking not in run.table("mentions")["topic"].dropna().tolist()
    run.undo()
    pd.testing.assert_frame_equal(run.table("mentions"), before)

    alone = [row["id"] for row in rows if row["text"] == "the waiter was rude"]
    [rude] = run.move([(before["source"][0], id_) for id_ in alone], new="Rudeness").topics
    assert set(run.table("mentions").query(f"topic == {rude}")["id"]) == set(alone)
    later = miner.partial_fit(["lovely pizzas, such a rude waiter"]).run_.table("mentions").query(f"topic == {rude}")
    assert "such a rude waiter" in later["text"].tolist()
    assert not later["text"].str.contains("pizza").any()
