"""From a list of subscriptions or a home page to each publisher's items."""

from pathlib import Path

import pytest

from crosscurrent.ingest.feeds import redirects
from crosscurrent.ingest.feeds.parsing import parse_feed
from crosscurrent.ingest.feeds.settings import FeedSettings
from crosscurrent.ingest.feeds.sites import find_feed
from crosscurrent.ingest.settings import RecordSettings
from crosscurrent.ingest.times import TimeParser
from harness.streams import eventually, read_to_end
from tests.feed_server import stories

ZONES = Path(__file__).parents[2] / "fixtures/cases/zone-names.xml"
OPML = """<?xml version="1.0" encoding="{}"?><opml version="1.0"><head><title/></head><body>
<outline text="Q&A, café"><outline text="A" xmlUrl="https://a.example/rss?x=1&amp;y=2" htmlUrl="https://a.example"/>
<outline text="B" xmlUrl="feed://b.example/${{HOME}}"/></outline>
<outline text="C" htmlUrl="https://c.example/"/><outline xmlUrl="file:///etc/hosts"/>
<outline text="A again" xmlUrl="https://a.example/rss?x=1&y=2"/></body></opml>"""


def of_site(link, number):
    return stories(number).replace(b"</title>", f"</title><link>{link}</link>".encode(), 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_an_opml_file_as_readers_export_it(tmp_path, encoding):
    (tmp_path / "subs.opml").write_bytes(OPML.format(encoding).encode(encoding))
    settings = FeedSettings.model_validate({"feeds": "subs.opml"}, context={"folder": tmp_path})
    assert settings.feeds == ("https://a.example/rss?x=1&y=2", "http://b.example/$%7BHOME}", "https://c.example/")


@pytest.mark.parametrize(("content", "cause"), [(None, "cannot read"), ("<opml/>", "lists no feeds")])
def test_an_opml_file_without_feeds_is_refused(tmp_path, content, cause):
    if content:
        (tmp_path / "subs.opml").write_text(content)
    with pytest.raises(ValueError, match=cause):
        FeedSettings(feeds=[str(tmp_path / "subs.opml")])


def test_each_publisher_is_a_source(feed_server, open_reader):
    links = ["https://www.a.example/world", "http://a.example/sport", "https://b.example", "https://youtube.com/@c"]
    urls = [feed_server.serve(f"/{number}", of_site(link, number)) for number, link in enumerate(links)]
    sources = sorted(document.source for document in read_to_end(open_reader(*urls, by_publisher=True)))
    assert sources == ["News", "a.example", "a.example", "b.example"]


def test_a_run_keeps_the_sources_that_it_has():
    one, two = (FeedSettings(feeds=["https://a.example/1", f"https://{site}.example/2"]) for site in "ab")
    assert [each.continuing(None).by_publisher for each in (one, two)] == [None, True]
    assert two.continuing({"feeds": []}).by_publisher is False
    assert two.continuing({"by_publisher": None}).by_publisher is True
    assert one.continuing({"by_publisher": True}).by_publisher is True


def test_a_home_page_stands_for_its_feed(feed_server, open_reader):
    feed_server.serve("/feed", stories(1))
    page = b'<!DOCTYPE html><link rel="alternate" type="application/rss+xml" title="Comments" href="/c">'
    reader = open_reader(
        feed_server.serve("/", page + b"<link rel=ALTERNATE type=application/atom+xml href=feed>"), poll_seconds=0.05
    )
    assert eventually(lambda: reader.read(5))[0].title == "Story 1"
    eventually(lambda: 304 in [request.status for request in feed_server.requests("/feed")])
    feed_server.serve("/feed", stories(1, 2))
    assert [document.title for document in eventually(lambda: reader.read(5))] == ["Story 2"]
    assert (
        find_feed(b'<a href="/about">Us</a><a href="/rss.xml">RSS</a>', "http://a.example/x/")
        == "http://a.example/rss.xml"
    )


def test_a_public_page_cannot_point_to_a_private_feed(feed_server, open_reader, monkeypatch):
    answers = iter([True])  # the page's address stands in for a public one
    monkeypatch.setattr(redirects, "is_public", lambda address: next(answers, False))
    feed_server.serve("/feed", stories(1))
    reader = open_reader(feed_server.serve("/", b"<html><link rel=alternate type=application/rss+xml href=/feed>"))
    assert read_to_end(reader) == []
    assert "private address" in reader.health().error
    assert not feed_server.requests("/feed")


def test_a_photos_caption_is_the_text_only_where_there_is_no_other():
    media = "<media:title>Pier</media:title><media:description>A long caption of the photo</media:description>"
    items = "".join(
        f"<item>{media}<title>Ferry</title>{own}</item>" for own in ("<description>It is late</description>", "")
    )
    feed = f'<rss version="2.0" xmlns:media="http://search.yahoo.com/mrss/"><channel>{items}</channel></rss>'
    entries = parse_feed(feed.encode(), None, "http://a.example").entries
    assert [entry[:2] for entry in entries] == [("Ferry", "It is late"), ("Ferry", "A long caption of the photo")]


@pytest.mark.parametrize("in_header", [False, True])
@pytest.mark.parametrize(
    ("label", "codec", "title"),
    [
        ("Shift_JIS", "cp932", "①髙橋"),
        ("EUC-KR", "cp949", "똠방각하"),
        ("x-gbk", "gb18030", "朱镕基€"),
        ("ISO-8859-9", "cp1254", "“İş”"),
    ],
)
def test_labels_are_read_as_browsers_read_them(label, codec, title, in_header):
    declaration = "" if in_header else f'<?xml version="1.0" encoding="{label}"?>'
    feed = f'{declaration}<rss version="2.0"><channel><item><title>{title}</title></item></channel></rss>'
    assert parse_feed(feed.encode(codec), label if in_header else None, "http://a.example").entries[0].title == title


def test_zones_by_name():
    entries = parse_feed(ZONES.read_bytes(), None, "http://a.example").entries
    assert {TimeParser(RecordSettings()).parse(entry.date).seconds % 86_400 for entry in entries} == {6 * 3600}
