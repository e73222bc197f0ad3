import pytest
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup

from crosscurrent.dashboard.formatting import direction, duration, highlighted, web_link
from crosscurrent.query.filters.syntax import quoted


def test_every_form_of_a_key_word_is_marked_and_no_part_of_another_word():
    marked = highlighted("Rents & current #RentStrike, 房租涨了 COVID-19", ["rent", "房租", "covid-19"])
    assert marked == (
        "<mark>Rents</mark> &amp; current #<mark>Rent</mark>Strike, <mark>房租</mark>涨了 <mark>COVID-19</mark>"
    )


def test_an_excerpt_reaches_the_term_that_was_searched_for():
    excerpt = highlighted("word " * 500 + "tankers " + "word " * 500, [], 200, ["tanker"])
    assert "<mark>tanker</mark>s" in excerpt
    assert excerpt[0] == excerpt[-1] == "…"
    assert len(excerpt) < 220


@given(st.text("<>&\"'a.( 租"), st.lists(st.text("<>&a.(租", max_size=3)))
def test_marking_adds_nothing_but_marks(text, words):
    marked = str(
        highlighted(text, words, filters=[quoted(word) for word in words if word.strip() and word.isprintable()])
    )
    assert marked.replace("<mark>", "").replace("</mark>", "") == Markup.escape(text)


@pytest.mark.parametrize(
    "url", ["javascript:1", " JavaScript://a/%0a1", "data:text/html,a", "//a.org", "http://[", None]
)
def test_only_web_addresses_are_links(url):
    assert web_link(url) is None


def test_durations():
    assert [duration(s) for s in (0, 59, 3600, 3661, 90_000)] == ["0 s", "59 s", "1 h", "1 h 1 min", "1 d 1 h"]


def test_an_excerpt_has_whole_words_and_marks_a_filters_terms():
    excerpt = highlighted("extraordinary " * 50 + "AI, said the aide " + "extraordinary " * 50, [], 150, ['"AI"'])
    assert excerpt.count("<mark>") == 1
    assert set(excerpt.striptags().strip("…").split()) == {"extraordinary", "AI,", "said", "the", "aide"}


def test_most_letters_decide_a_texts_direction():
    assert [direction(text) for text in ("RT @news: انفجار في وسط المدينة", "He said שלום to all of them")] == [
        "rtl",
        "ltr",
    ]
