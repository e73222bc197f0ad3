import re
from pathlib import Path

import orjson
import pytest

from crosscurrent.ingest.feeds.parsing import Entry, FeedError, html_to_text, parse_feed
from harness.streams import read_to_end
from tests.feed_server import rss

REAL_FEEDS = Path(__file__).parents[4] / "shared" / "feeds"
BASE = "http://news.example/feeds/all"
FERRY = Entry("Ferry & tram", "渡轮停航", "http://news.example/7", "a7", "2024-03-05T08:00:00Z")


def parse(body, charset=None):
    return parse_feed(body, charset, BASE).entries


def test_the_three_formats_give_the_same_entry():
    html = "<p>渡轮<b>停航</b></p>"
    atom = f"""<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>Ferry &amp; tram</title><id>a7</id>
        <link href="/7"/><updated>{FERRY.date}</updated><summary>渡轮</summary>
        <content type="html"><![CDATA[{html}]]></content></entry></feed>"""
    item = {"id": "a7", "title": FERRY.title, "url": FERRY.link, "content_html": html, "date_published": FERRY.date}
    element = {"guid": "a7", "title": FERRY.title, "link": FERRY.link, "description": html, "pubDate": FERRY.date}
    assert parse(atom.encode()) == parse(orjson.dumps({"items": [item, None]})) == parse(rss(element)) == [FERRY]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>Fares\n rise</p><p>again<br>today</p>", "Fares rise\nagain\ntoday"),
        ("<ul><li>tram<li>bus</ul><table><tr><td>a<td>b</table>", "tram\nbus\na\nb"),
        ("<style>p {}</style>fish &amp; chips<script>track()</script><!-- note -->", "fish & chips"),
        ("3 < 4 and <![broken <b", "3 < 4 and"),
        ("", ""),
    ],
)
def test_html_becomes_text(html, text):
    assert html_to_text(html) == text


@pytest.mark.parametrize(
    ("declared", "served", "saved"),
    [("gb2312", None, "gb18030"), ("big5", "utf-8", "big5"), (None, "gbk", "gbk"), (None, None, "utf-16")],
)
def test_chinese_survives_each_way_of_naming_its_encoding(declared, served, saved):
    declaration = f'<?xml version="1.0" encoding="{declared}"?>' if declared else ""
    body = f'{declaration}<rss version="2.0"><channel><item><title>渡輪停航</title></item></channel></rss>'
    assert parse(body.encode(saved), served)[0].title == "渡輪停航"


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "big5"])
def test_a_summary_cut_in_mid_character_spoils_nothing_else(encoding):
    item = b"<title>%s</title><description>%s</description>" % (
        "渡輪停航".encode(encoding),
        "渡輪".encode(encoding)[:-1],
    )
    (entry,) = parse(b'<?xml version="1.0" encoding="%s"?><rss><item>%s</item></rss>' % (encoding.encode(), item))
    assert (entry.title, entry.text) == ("渡輪停航", "渡\ufffd")


def test_only_web_links_are_kept():
    entries = parse(rss({"title": "a", "link": "javascript:void(0)"}, {"title": "b", "guid": "1"}))
    assert [entry.link for entry in entries] == ["", ""]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"<html><body>Sign in</body></html>", "not an RSS"),
        (b"", "not an RSS"),
        (b'{"error": "no"}', "not a JSON Feed"),
        (b'{"items": [', "not valid JSON"),
        (b'<!DOCTYPE rss [\n<!ENTITY a "%s">\n]><rss/>' % (b"a" * 1000), "entity"),
    ],
)
def test_what_is_not_a_feed_is_named(body, message):
    with pytest.raises(FeedError, match=message):
        parse(body)


def test_a_body_that_is_a_path_is_not_opened(tmp_path):
    (tmp_path / "private.xml").write_bytes(rss({"title": "private"}))
    with pytest.raises(FeedError):
        parse(bytes(tmp_path / "private.xml"))


@pytest.mark.skipif(not REAL_FEEDS.is_dir(), reason="the real feeds are not beside the checkout")
def test_real_feeds_give_every_item_with_chinese_intact(feed_server, open_reader):
    bodies = {path.name: path.read_bytes() for path in REAL_FEEDS.iterdir()}
    headers = {"Content-Type": "text/xml; charset=ISO-8859-1"}
    urls = {name: feed_server.serve(f"/{name}", body, headers=headers) for name, body in bodies.items()}
    documents = read_to_end(open_reader(*urls.values()))
    for name, body in bodies.items():
        own = [document for document in documents if document.position.startswith(f"{urls[name]} ")]
        count = len(orjson.loads(body)["items"] if name.endswith("json") else re.findall(rb"</(?:item|entry)>", body))
        assert len({(document.id, document.text) for document in own}) == count, name
        text = " ".join(f"{document.title} {document.text}" for document in own)
        assert "\ufffd" not in text, name
        assert "的" in text or not re.search(rb"(?i)gb2312|big5", body[:100]), name
