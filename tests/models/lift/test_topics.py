"""What the model finds in planted stories."""

import numpy as np
import pytest

from crosscurrent.models.contract import NO_TOPIC
from crosscurrent.models.settings import SeedTopic
from crosscurrent.tokens import word_hash
from harness.rounds import resolve
from tests.models.lift.stories import batch, hash_words, homes, play, start, write

SUBJECTS = ("sport", "money", "health")
STORIES = [f"{subject}/{n}" for subject in SUBJECTS for n in range(4)]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def two_sources():
    rounds, rng = start(), np.random.default_rng(0)
    wire, blog = write(STORIES * 25, rng, ["reuters", "said"]), write(STORIES * 15, rng, ["lol"])
    topics = rounds.play({("wire", 0): batch(wire), ("blog", 0): batch(blog)})
    return rounds, np.concatenate([topics["wire", 0], topics["blog", 0]])


def test_a_story_has_one_topic_in_every_source(two_sources):
    rounds, topics = two_sources
    assert len(set(homes(STORIES * 40, topics).values())) == len(STORIES)
    assert all(topic.established for topic in rounds.coordinator.findings().topics)


def test_the_stories_of_a_subject_share_a_theme(two_sources):
    themes = homes([story.partition("/")[0] for story in STORIES] * 40, resolve(*two_sources)[1])
    assert sorted(themes.values()) == [0, 1, 2]


def test_key_words_are_the_storys_and_style_is_noise(two_sources):
    rounds, topics = two_sources
    findings, topic = rounds.coordinator.findings(), homes(STORIES * 40, topics)["money/2"]
    lists = {each.source: set(each.words[:5]) for each in findings.topic_words if each.id == topic}
    assert lists.keys() == {None, "wire", "blog"}
    assert all(words <= set(hash_words(f"money/2:{n}" for n in range(10))) for words in lists.values())
    noise = {source: set(words) for source, (words, _) in findings.noise_words.items()}
    assert noise == {"wire": set(hash_words(["reuters", "said"])), "blog": {word_hash("lol")}}


def test_the_tree_joins_every_topic_and_holds_the_themes(two_sources):
    findings = two_sources[0].coordinator.findings()
    tree, theme_of = findings.tables["tree"], {topic.id: topic.theme for topic in findings.topics}
    assert len(set(tree["right"])) == len(tree["right"]) == len(theme_of) - 1
    assert not any(left in tree["right"][:step] for step, left in enumerate(tree["left"]))
    same = [theme_of[left] == theme_of[right] for left, right in zip(tree["left"], tree["right"], strict=True)]
    assert same == tree["within_theme"].tolist() == sorted(same, reverse=True)


@pytest.mark.parametrize("source", ["wire", "unseen"])
def test_predict_treats_each_document_alone_and_changes_nothing(two_sources, source, rng):
    rounds, topics = two_sources
    prior, documents = rounds.group.prior, [*write(STORIES, rng), [], ["unheard"], ["sport:1"]]
    before = {name: array.copy() for name, array in prior.state().items()}
    found = rounds.model.predict(prior, source, batch(documents))
    assert found.topics[:-1].tolist() == [*homes(STORIES * 40, topics).values(), NO_TOPIC, NO_TOPIC]
    assert 0 < found.confidence[-1] < 0.5 < found.confidence[:12].min()
    alone = [rounds.model.predict(prior, source, batch([document])) for document in documents]
    assert [each.topics[0] for each in alone] == found.topics.tolist()
    assert [each.confidence[0] for each in alone] == pytest.approx(found.confidence, abs=1e-5)
    assert all(np.array_equal(array, before[name]) for name, array in prior.state().items())


def test_an_empty_model_predicts_no_topic():
    rounds = start()
    rounds.restart()
    assert rounds.model.predict(rounds.group.prior, "wire", batch([["harbour", "closed"]])).topics == [NO_TOPIC]
    assert not rounds.coordinator.findings().topics


@pytest.mark.parametrize("documents", [[[]], [["alone"]], [["a", "b"], [], ["c"]], [["same", "words"]] * 3])
def test_exactly_the_documents_with_words_get_topics(documents):
    rounds = start()
    for _ in range(2):
        topics = rounds.play({("wire", 0): batch(documents)})["wire", 0]
        assert (topics != NO_TOPIC).tolist() == [bool(document) for document in documents]
        assert set(topics) - {NO_TOPIC} <= {topic.id for topic in rounds.coordinator.findings().topics}


def test_held_out_likelihood_prefers_the_stories_to_a_jumble_of_their_words(rng):
    fits = []
    for jumbled in (False, True):
        rounds, documents = start(), np.array(write(STORIES * 5, rng))
        play(rounds, STORIES * 20, rng)
        rounds.play({("wire", 0): batch((rng.permuted(documents, axis=0) if jumbled else documents).tolist())})
        fits.append(rounds.held_out["wire", 0])
    assert fits[0].tokens == pytest.approx(60 * 8, abs=2)
    assert 20 < np.exp(-fits[0].log_likelihood / fits[0].tokens) < 50 < np.exp(-fits[1].log_likelihood / fits[1].tokens)


def test_shuffled_words_make_few_established_topics(rng):
    shares = []
    for _ in range(8):
        rounds = start()
        documents = rng.permuted(np.array(write(STORIES * 40, rng)), axis=0).tolist()
        topics = rounds.play({("wire", 0): batch(documents)})["wire", 0]
        established = [topic.id for topic in rounds.coordinator.findings().topics if topic.established]
        shares.append(np.isin(topics, established).mean())
    assert np.mean(shares) < 0.15


def test_resolution_gives_more_topics():
    counts = [len(set(play(start(resolution=r), STORIES * 10, np.random.default_rng(0)))) for r in (0.01, 1, 100)]
    assert counts[0] < counts[1] < counts[2]


def test_the_number_of_themes_can_be_set_and_changed(rng):
    rounds = start()
    for wanted in (2, 7, 1, 3):
        rounds.model = start(themes=wanted).model
        rounds.restart()
        play(rounds, STORIES * 10, rng)
        assert len({topic.theme for topic in rounds.coordinator.findings().topics}) == wanted


def test_english_and_chinese_share_no_theme_even_in_one_source(rng):
    rounds, stories = start(themes=1), ["sport/1", "sport/2", "体育/1", "体育/2"] * 20
    themes = homes(stories, resolve(rounds, play(rounds, stories, rng))[1])
    assert themes["sport/1"] == themes["sport/2"] != themes["体育/1"] == themes["体育/2"]


def test_a_flood_of_reposts_is_counted_but_drowns_nothing(rng):
    rounds, flood = start(), [["win", "prize", "sport:1", "money:1", "health:1"]] * 3000
    topics = rounds.play({("wire", 0): batch(write(STORIES * 15, rng) + flood)})["wire", 0]
    assert len(set(homes(STORIES * 15 + ["flood"] * 3000, topics).values())) == len(STORIES) + 1
    assert max(topic.weight for topic in rounds.coordinator.findings().topics) == pytest.approx(3000, abs=2)


def test_a_seed_gathers_its_stories_and_never_retires(rng):
    words = tuple(f"sport/{story}:{n}" for story in (0, 1) for n in range(10))
    seeds = (SeedTopic(name="Unheard", words=("zebra",)), SeedTopic(name="Cup", words=words))
    rounds = start(seed_topics=seeds, half_life_documents=50)
    found = homes(STORIES * 15, play(rounds, STORIES * 15, rng), share=0.8)
    assert found["sport/0"] == found["sport/1"] != found["sport/2"]
    for _ in range(12):
        play(rounds, STORIES[4:] * 15, rng)
    rounds.restart()
    assert [(t.id, t.seed) for t in rounds.coordinator.findings().topics if t.seed] == [(found["sport/0"], "Cup")]
    assert found["sport/0"] in play(rounds, STORIES * 5, rng)


def test_a_seed_added_later_takes_over_its_story(rng):
    rounds = start()
    topic = homes(STORIES * 15, play(rounds, STORIES * 15, rng))["money/1"]
    rounds.model = start(seed_topics=[SeedTopic(name="Rates", words=[f"money/1:{n}" for n in range(10)])]).model
    rounds.restart()
    assert homes(STORIES * 15, play(rounds, STORIES * 15, rng))["money/1"] == topic
    assert [each.id for each in rounds.coordinator.findings().topics if each.seed == "Rates"] == [topic]


def test_vectors_join_a_story_across_languages(rng):
    def vectors(count):
        meanings = np.eye(48)[:12] + np.eye(48)[12 + np.arange(12) // 4]
        noisy = np.tile(meanings, (count, 1)) + rng.normal(0, 0.1, (12 * count, 48))
        return (noisy / np.linalg.norm(noisy, axis=1, keepdims=True)).astype(np.float32)

    rounds, chinese = start(), [f"中{story}" for story in STORIES]
    batches = {
        ("wire", 0): batch(write(STORIES * 15, rng), vectors=vectors(15)),
        ("forum", 0): batch(write(chinese * 15, rng), vectors=vectors(15)),
    }
    topics = rounds.play(batches)
    found = list(homes(STORIES * 15, topics["wire", 0]).values())
    assert len(set(found)) == 12
    assert list(homes(chinese * 15, topics["forum", 0]).values()) == found
    rounds.restart()
    unheard = batch([["unheard"]] * 12, vectors=vectors(1))
    assert rounds.model.predict(rounds.group.prior, "wire", unheard).topics.tolist() == found
