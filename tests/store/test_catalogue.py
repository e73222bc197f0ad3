from hypothesis import given
from hypothesis import strategies as st

from crosscurrent.store.catalogue import Catalogue, Edit, Entry, Redirects


def entry(topic, theme=0, state="established"):
    return Entry(topic, theme, f"word{topic}, parcel, late, van", state)


def test_a_merge_keeps_the_name_and_moves_no_other_id():
    edits = [Edit("rename", 4, None, "Late parcels"), Edit("rename", 9, None, "Vans"), Edit("merge", 9, 4, None)]
    catalogue = Catalogue([entry(4), entry(7), entry(9)], Redirects(), Redirects(), edits)
    assert (catalogue.entry(9).topic, catalogue.entry(9).name) == (4, "Late parcels")
    assert {topic: each.name for topic, each in catalogue.entries.items()} == {
        4: "Late parcels",
        7: "word7, parcel, late",
    }


def test_a_name_follows_its_topic_through_the_models_merges():
    catalogue = Catalogue([entry(2)], Redirects([(4, 3), (3, 2)]), Redirects(), [Edit("rename", 4, None, "Rent")])
    assert catalogue.entry(2).name == "Rent"


def test_a_retired_topic_follows_its_theme_and_can_return():
    entries = [entry(1, theme=5, state="retired"), entry(2, state="retired"), entry(2)]
    catalogue = Catalogue(entries, Redirects(), Redirects([(5, 0)]), [])
    assert (catalogue.entry(1).theme, catalogue.entry(1).state) == (0, "retired")
    assert catalogue.entry(2).state == "established"


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8))))
def test_merges_in_any_order_and_in_circles_resolve(merges):
    redirects = Redirects(merges)
    assert all(redirects.resolve(a) == redirects.resolve(b) for a, b in merges)
    assert all(redirects.resolve(topic) not in redirects.target for topic in range(9))
