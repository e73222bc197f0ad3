import pandas as pd
import pytest

from benchmarks.made_runs import store_run
from crosscurrent import curation
from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Latest
from crosscurrent.store.commits import Store
from crosscurrent.store.parquet import encode_frame, encode_rows

BAGS, DELAYS, FOOD, SEATS, JUNK = range(5)
WORDS = {
    (BAGS, None): ["bag", "lost"],
    (DELAYS, None): ["delay", "storm"],
    (FOOD, None): ["coffee", "cold"],
    (SEATS, None): ["seat", "legroom"],
    (JUNK, None): ["lol"],
}
TEXTS = [
    *[(BAGS, f"lost bag missing since {day}") for day in ("Monday", "Tuesday", "Friday", "Sunday", "noon", "dawn")],
    *[(BAGS, f"suitcase wheel broken, {state}") for state in ("torn", "cracked", "dented", "scuffed")],
    *[(DELAYS, f"storm delay in {city}") for city in ("Denver", "Boston", "Dallas", "Reno")],
    (DELAYS, "storm delay and a lost bag"),
    *[(FOOD, f"cold coffee and {food}") for food in ("toast", "eggs", "buns")],
    *[(SEATS, f"no legroom in seat {seat}") for seat in ("4A", "9C", "7F")],
    (JUNK, "lol"),
    (None, ""),
]


@pytest.fixture
def now(tmp_path):
    return made_run(tmp_path)


def made_run(tmp_path):
    """Returns a function that gives the run's latest commit."""
    documents = pd.DataFrame(TEXTS, columns=["topic", "text"]).assign(source="air", time=0.0)
    documents = documents.assign(story=documents.index // 4, number=documents.index)
    store = store_run(tmp_path, documents, WORDS, {BAGS: 0, DELAYS: 0, FOOD: 1, SEATS: 1, JUNK: 2})
    joins = [(FOOD, SEATS, True), (BAGS, DELAYS, True), (FOOD, JUNK, False), (BAGS, FOOD, False)]
    tree = pd.DataFrame(joins, columns=["left", "right", "within_theme"]).rename_axis("step").reset_index()
    store.replace({"tree": encode_frame(tree)})
    return Latest(tmp_path).analysis


def rows(analysis, query):
    return analysis.snapshot.execute(query).fetchall()


def everything(analysis):
    return [rows(analysis, analysis.snapshot.select(table)) for table in ("documents", "topics", "themes", "stories")]


def merged_by_the_model(analysis, topic, into):
    analysis.snapshot.store.append({"events": encode_rows("events", [(1, "merged", topic, into)])})


def test_every_edit_changes_the_run_and_undo_restores_it(now):
    edits = [
        (curation.rename, BAGS, "Bags"),
        (curation.hide, [JUNK]),
        (curation.merge, [FOOD], SEATS),
        (curation.move, "wheel", None, "Damage"),
        (curation.exclude, "Reno", DELAYS),
        (curation.split, SEATS),
        (curation.rename_theme, 0, "Trips"),
        (curation.move_to_theme, [JUNK], 1),
        (curation.cut_themes, 1),
        (curation.merge_stories, [1], 0),
        (curation.split_story, "coffee"),
    ]
    states = [everything(now())]
    for edit, *arguments in edits:
        preview = edit(now(), *arguments, dry_run=True)
        assert edit(now(), *arguments).description == preview.description
        states.append(everything(now()))
        assert states[-1] != states[-2], edit.__name__
    assert [change.edit for change in curation.history(now())] == list(range(len(edits), 0, -1))
    for state in reversed(states[:-1]):
        curation.undo(now())
        assert everything(now()) == state
    assert all(change.undone for change in curation.history(now()))
    with pytest.raises(UserError, match="no edit to undo"):
        curation.undo(now())


def test_the_latest_word_on_a_document_counts(now):
    query = "SELECT topic, reason FROM documents WHERE id = '14'"
    curation.move(now(), [("air", "14")], into=BAGS)
    curation.merge(now(), [BAGS], SEATS)
    assert rows(now(), query) == [(SEATS, None)]
    curation.exclude(now(), "id:14", SEATS)
    assert rows(now(), query) == [(None, "taken out of its topic by a user")]
    curation.move(now(), "id:14", into="COFFEE, cold")
    curation.undo(now(), 3)
    assert rows(now(), query) == [(FOOD, None)]


def test_a_made_topic_is_undone_with_what_was_put_in_it(now):
    [made] = curation.move(now(), "wheel", new="Damage").topics
    assert rows(now(), f"SELECT name, documents, theme FROM topics WHERE topic = {made}") == [("Damage", 4, 0)]
    with pytest.raises(UserError, match="already topic"):
        curation.move(now(), "lol", new="damage")
    curation.move(now(), "lol", into="damage")
    assert curation.undo(now(), 1).description.endswith("what was built on it: edit 2.")
    assert all(change.undone for change in curation.history(now()))
    assert now().entry(made).topic == BAGS
    assert curation.move(now(), "wheel", new="Damage").topics != (made,)


def test_a_hidden_topic_does_not_hide_the_one_it_is_merged_into(now):
    curation.hide(now(), [JUNK])
    assert "All will be shown" in curation.merge(now(), [JUNK], BAGS).description
    assert not now().entry(BAGS).hidden
    with pytest.raises(UserError, match="has since been merged"):
        curation.require_unmerged(now(), JUNK)


def test_an_edit_that_the_model_outran_leaves_the_survivor_alone(now):
    curation.rename(now(), JUNK, "Loyalty")
    curation.hide(now(), [JUNK])
    merged_by_the_model(now(), JUNK, BAGS)
    assert (now().entry(BAGS).name, now().entry(BAGS).hidden) == ("bag, lost", False)
    assert all("already merged topic 4 into topic 0" in change.notice for change in curation.history(now()))


def test_a_named_theme_survives_the_models_merge(now):
    curation.rename_theme(now(), 1, "Cabin")
    now().snapshot.store.append({"events": encode_rows("events", [(1, "theme_merged", 1, 0)])})
    assert ("Cabin", 2) in rows(now(), "SELECT name, topics FROM themes")


def test_a_name_that_starts_with_a_number_is_a_name(now):
    curation.rename(now(), SEATS, "1:00 tram strike")
    assert [curation.find_topic(now(), text) for text in ("1:00 Tram strike", " 1 ", "0: bag, lost")] == [3, 1, 0]
    with pytest.raises(UserError, match='Did you mean topic 3 "1:00 tram strike"'):
        curation.find_topic(now(), "1:00 tram strik")


def test_an_edit_is_planned_again_if_another_got_in_first(now):
    stale = now()
    first, second = curation.move(stale, "wheel", new="Damage"), curation.move(stale, "coffee", new="Drinks")
    assert (second.edit, second.topics[0]) == (first.edit + 1, first.topics[0] + 1)


def test_edits_of_format_1_are_listed_and_undone(now, tmp_path):
    old = [(1.0, "rename", BAGS, None, "Bags"), (2.0, "merge", FOOD, BAGS, None), (2.0, "merge", JUNK, BAGS, None)]
    Store(tmp_path).append({"edits": encode_rows("edits", old)})
    assert curation.undo(now()).description == "Undo edit 2: Merge topic 2, 4 into topic 0."
    assert (now().entry(FOOD).topic, now().entry(BAGS).name) == (FOOD, "Bags")


def test_a_split_follows_the_words(now):
    kept, made = curation.split(now(), BAGS).topics
    query = f"SELECT DISTINCT topic, text[:4] FROM documents WHERE topic IN ({kept}, {made}) ORDER BY topic"
    assert rows(now(), query) == [(BAGS, "lost"), (made, "suit")]
    with pytest.raises(UserError, match="too few"):
        curation.split(now(), JUNK)


@pytest.mark.parametrize(
    ("count", "groups"), [(2, [[0, 1], [2, 3, 4]]), (4, [[0], [1], [2, 3], [4]]), (5, [[0], [1], [2], [3], [4]])]
)
def test_the_tree_is_cut_at_any_number_of_themes(now, count, groups):
    curation.cut_themes(now(), count)
    assert (
        sorted(own for (own,) in rows(now(), "SELECT list(topic ORDER BY topic) FROM topics GROUP BY theme")) == groups
    )


def test_a_topic_born_after_a_cut_follows_its_theme(now, tmp_path):
    curation.cut_themes(now(), 2)
    themes = {BAGS: 0, DELAYS: 0, FOOD: 1, SEATS: 1, JUNK: 2, 5: 2}
    store_run(tmp_path, pd.DataFrame({"source": ["air"], "text": "haha", "topic": 5}), WORDS, themes)
    assert now().entry(5).theme == now().entry(FOOD).theme


def test_questions_start_with_the_likeliest_stray_and_are_not_repeated(now):
    first = curation.questions(now(), BAGS, 2)
    assert (first[0].text, first[0].member, first[1].member) == ("storm delay and a lost bag", False, True)
    curation.exclude(now(), [("air", first[0].id)], BAGS)
    assert first[0] not in curation.questions(now(), BAGS)


@pytest.mark.parametrize(
    ("documents", "message"), [(" ", "is empty"), ("zebra", "no document matches"), ([("air", "99")], "no document")]
)
def test_a_move_of_nothing_or_everything_is_refused(now, documents, message):
    with pytest.raises(UserError, match=message):
        curation.move(now(), documents, into=BAGS)
