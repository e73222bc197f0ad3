import pytest

from crosscurrent.ingest.feeds.identity import entry_id, find_new
from crosscurrent.ingest.feeds.parsing import Entry

STRIKE = Entry("Tram strike", "Drivers walk out.", "http://news.example/7", "http://news.example/7", "")
FERRY = Entry("Ferry halted", "A storm closes the port.", "http://news.example/8", "8", "")


def documents_from(*polls):
    """Return the entries that are spooled, by id."""
    listed, found = [], []
    for entries in polls:
        new, listed = find_new(entries, listed)
        found += new
    return {(entry_id(entry), found[:n].count(entry), entry.title): entry for n, entry in enumerate(found)}


@pytest.mark.parametrize(
    "link",
    ["https://news.example/7", "http://WWW.News.example:80/7/", "http://news.example/%37?utm_source=rss&fbclid=x"],
)
def test_spellings_of_a_link_give_one_id(link):
    respelt = STRIKE._replace(link=link, guid=link)
    assert documents_from([respelt]).keys() == documents_from([STRIKE]).keys()
    assert list(documents_from([STRIKE], [respelt], [STRIKE, respelt]).values()) == [STRIKE]


@pytest.mark.parametrize(
    "change",
    [
        {"title": "Strike ends", "text": "Drivers return."},
        {"link": f"{STRIKE.link}#a"},
    ],
)
def test_an_edited_story_is_not_new(change):
    assert list(documents_from([STRIKE], [STRIKE._replace(**change)]).values()) == [STRIKE]


@pytest.mark.parametrize("links", [(STRIKE.link, FERRY.link), ("", ""), ("http://news.example/",) * 2])
def test_two_stories_with_one_guid_are_two_once_each(links):
    first, second = (entry._replace(guid="1", link=link) for entry, link in zip([STRIKE, FERRY], links, strict=True))
    assert list(documents_from([first], [first, second], [first, second], [second]).values()) == [first, second]


def test_a_later_story_at_the_same_link_is_new():
    later = FERRY._replace(link=STRIKE.link)
    edited = later._replace(text="The port reopens.")
    assert list(documents_from([STRIKE], [later], [edited]).values()) == [STRIKE, later]


def test_a_dated_story_is_known_under_a_new_link():
    dated = STRIKE._replace(date="Mon, 02 Mar 2026 09:00:00 GMT")
    assert len(documents_from([dated], [dated._replace(link="http://news.example/7?session=1", guid="x")])) == 1


def test_memory_is_bounded_but_keeps_what_is_still_listed():
    remembered, sizes = find_new([STRIKE], [])[1], []
    for poll in range(6):
        fresh = [FERRY._replace(link=f"http://news.example/{poll}/{number}") for number in range(1000)]
        new, remembered = find_new([STRIKE, *fresh], remembered)
        assert new == fresh
        sizes.append(len(remembered))
    assert sizes[-1] == sizes[-2]
