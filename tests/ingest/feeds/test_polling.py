import gzip
import json
import threading
import time
from email.utils import formatdate

import pytest

from crosscurrent.errors import UserError
from crosscurrent.ingest.feeds.settings import FeedSettings
from harness.streams import eventually, read_count, read_to_end
from tests.feed_server import rss, stories


def test_later_polls_are_conditional_and_give_only_what_is_new(feed_server, open_reader):
    modified = "Tue, 05 Mar 2024 08:00:00 GMT"
    reader = open_reader(feed_server.serve("/a", stories(1, 2), headers={"Last-Modified": modified}), poll_seconds=0.02)
    assert [document.title for document in read_count(reader, 2)] == ["Story 1", "Story 2"]
    eventually(lambda: len(feed_server.log) > 2)
    assert (feed_server.log[1].status, feed_server.log[1].headers["If-Modified-Since"]) == (304, modified)
    feed_server.serve("/a", stories(2, 3))
    (third,) = read_count(reader, 1)
    assert (third.source, third.text, third.url) == ("blogs", "Tram strike, day 3", "http://news.example/3")


def test_a_stalled_feed_fails_alone_and_recovers(feed_server, open_reader):
    urls = [feed_server.stall("/slow"), feed_server.serve("/a", stories(1)), feed_server.serve("/b", stories(2))]
    reader = open_reader(*urls, poll_seconds=0.05, fetch_deadline_seconds=0.5)
    assert {document.title for document in read_count(reader, 2)} == {"Story 1", "Story 2"}
    eventually(lambda: f"1 of 3 feeds failing; {urls[0]}: it took over 0.5 s" in (reader.health().error or ""))
    feed_server.serve("/slow", stories(3))
    assert read_count(reader, 1)[0].title == "Story 3"
    eventually(lambda: reader.health().error is None)


def test_a_failing_feed_backs_off(feed_server, open_reader):
    open_reader(feed_server.serve("/a", status=500), poll_seconds=0.025)
    eventually(lambda: len(feed_server.log) >= 5)
    assert feed_server.log[4].time - feed_server.log[3].time >= 0.39


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed(feed_server, open_reader, as_date):
    header = formatdate(time.time() + 3600, usegmt=True) if as_date else "3600"
    busy = feed_server.serve("/busy", status=429, headers={"Retry-After": header})
    reader = open_reader(busy, feed_server.serve("/a", stories(1)), poll_seconds=0.01)
    eventually(lambda: reader.health().error and len(feed_server.requests("/a")) > 20)
    assert len(feed_server.requests("/busy")) == 1


def test_a_ttl_is_honoured_also_after_a_restart(feed_server, open_reader):
    urls = [feed_server.serve("/hourly", stories(1).replace(b"<title>News", b"<ttl>60</ttl><title>News"))]
    urls.append(feed_server.serve("/a", stories(2).replace(b"<title>News", b"<ttl>often</ttl><title>News")))
    for starts in (1, 2):
        reader, polls = open_reader(*urls, poll_seconds=0.01), len(feed_server.requests("/a"))
        read_to_end(reader)
        eventually(lambda polls=polls: len(feed_server.requests("/a")) > polls + 10)
        reader.close()
        assert [request.status for request in feed_server.requests("/hourly")] == [200, 304][:starts]


def test_a_feed_that_is_gone_is_asked_once_and_stays_failing(feed_server, open_reader):
    reader = open_reader(feed_server.serve("/gone", status=410), feed_server.serve("/a", stories(1)), poll_seconds=0.01)
    eventually(lambda: reader.health().error and len(feed_server.requests("/a")) > 20)
    assert len(feed_server.requests("/gone")) == 1
    assert "gone for good" in reader.health().error


def test_long_headers_are_read(feed_server, open_reader):
    url = feed_server.serve("/a", stories(1), headers={"Content-Security-Policy": "img-src a.example " * 2_000})
    assert len(read_to_end(open_reader(url))) == 1


@pytest.mark.parametrize("redirected", [False, True])
@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("/a%2Fb?key=x%2Fy%3A%7e&sig=1%2B2", "/a%2Fb?key=x%2Fy%3A%7e&sig=1%2B2"),
        ("/新 a?q=b c", "/%E6%96%B0%20a?q=b%20c"),
    ],
)
def test_a_signed_url_is_sent_as_it_was_written(feed_server, open_reader, written, sent, redirected):
    url = feed_server.serve(sent, stories(1)).replace(sent, written)
    if redirected:
        url = feed_server.serve("/old", status=302, headers={"Location": url.encode().decode("latin-1")})
    assert len(read_to_end(open_reader(url))) == 1


def test_many_feeds_are_fetched_at_once(feed_server, open_reader):
    together = threading.Barrier(20, timeout=30)

    def page(number):
        together.wait()
        yield stories(number)

    urls = [feed_server.serve(f"/{n}", lambda n=n: page(n)) for n in range(200)]
    assert len({document.id for document in read_to_end(open_reader(*urls))}) == 200


def test_redirects_are_followed_but_nothing_a_feed_points_to(feed_server, open_reader):
    other = feed_server.serve("/other", b"private")
    body = rss({"link": other, "description": f'<img src="{other}">ferry'}).replace(b"ferry", b"ferry&e;")
    feed_server.serve("/new", body.replace(b"?>", b'?><!DOCTYPE rss [<!ENTITY e SYSTEM "%s">]>' % other.encode()))
    (document,) = read_to_end(open_reader(feed_server.serve("/old", status=301, headers={"Location": "/new"})))
    assert document.text == "ferry"
    assert [request.path for request in feed_server.log] == ["/old", "/new"]


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ({"status": 404}, "HTTP 404"),
        ({"body": b"<html>Sign in</html>"}, "not an RSS"),
        ({"body": gzip.compress(b" " * 50_000), "headers": {"Content-Encoding": "gzip"}}, "max_feed_bytes"),
        ({"body": stories(1)[:150], "headers": {"Content-Length": "500"}}, "request failed"),
        ({"status": 302, "headers": {"Location": "/a"}}, "too many"),
        ({"status": 302, "headers": {"Location": "file:///absent/feed.xml"}}, "not an http or https URL"),
    ],
)
def test_one_pass_ends_despite_a_failure_and_names_it(feed_server, open_reader, page, message):
    reader = open_reader(feed_server.serve("/a", **page), max_feed_bytes=10_000)
    assert read_to_end(reader) == []
    assert message in reader.health().error


def test_every_date_is_kept_and_says_where_it_came_from(feed_server, open_reader):
    dates = ["昨天 下午", "", "2024-03-05 08:00:00", "Tue, 05 Mar 2024 08:00:00 CST", "Tue, 05 Mar 2024 00:00:00 GMT"]
    url = feed_server.serve("/a", rss(*({"title": f"Story {n}", "pubDate": date} for n, date in enumerate(dates))))
    started = time.time()
    documents = read_to_end(open_reader(url, records={"timezone": "Asia/Shanghai"}))[::-1]
    assert [document.time_origin for document in documents] == ["fetch", "fetch", "zone", "record", "record"]
    assert all(started <= document.time <= time.time() for document in documents[:2])
    assert {document.time for document in documents[2:]} == {1_709_596_800}


def test_secrets_in_urls_are_sent_and_never_shown(feed_server, open_reader, tmp_path, caplog, monkeypatch):
    secret = "opal7heron7secret7x"
    monkeypatch.setenv("FEED_TOKEN", secret)
    feed_server.serve(f"/c?key={secret}", status=403)
    urls = [
        feed_server.serve("/a", stories(1)).replace("://", f"://miner:{secret}@"),
        feed_server.serve(f"/{secret}/b?key={secret}", rss({"title": "Ferry", "link": "7"})),
        feed_server.serve("/c") + "?key=${FEED_TOKEN}",
    ]
    reader = open_reader(*urls)
    documents = read_to_end(reader)
    assert len(documents) == 2
    assert "HTTP 403" in reader.health().error
    assert feed_server.requests("/a")[0].headers["Authorization"].startswith("Basic ")
    spool = [(path, path.read_text()) for path in tmp_path.rglob("*.json")]
    settings = FeedSettings(feeds=urls)
    shown = [documents, reader.positions(), reader.health(), caplog.text, spool, settings, settings.model_dump_json()]
    assert secret not in repr(shown)


def test_only_web_urls_are_accepted(open_reader, monkeypatch):
    with pytest.raises(ValueError, match="feed 1 is not a URL"):
        FeedSettings(feeds=["file:///absent/feed.xml"])
    monkeypatch.setenv("FEED", "file:///absent/feed.xml")
    with pytest.raises(UserError, match=r"\$\{FEED\} is not a URL"):
        open_reader("${FEED}")


def test_the_feed_author_and_category_are_attributes(feed_server, open_reader):
    item = {"title": "Ferry", "author": "desk@news.example (City Desk)", "category": "Transport"}
    listed = {"items": [{"id": "1", "title": "Tram", "authors": [{"name": "Night Desk"}], "tags": ["Strikes", "Work"]}]}
    urls = [feed_server.serve("/a", rss(item)), feed_server.serve("/b", json.dumps(listed).encode())]
    assert {document.title: json.loads(document.attributes) for document in read_to_end(open_reader(*urls))} == {
        "Ferry": {"feed": urls[0], "author": "City Desk", "category": "Transport"},
        "Tram": {"feed": urls[1], "author": "Night Desk", "category": "Strikes"},
    }
    assert [each.attributes for each in read_to_end(open_reader(*urls, records={"attributes": []}))] == [None, None]


def test_a_batch_ends_with_the_item_that_fills_it_in_bytes(feed_server, open_reader, monkeypatch):
    monkeypatch.setattr("crosscurrent.ingest.spool.MAX_BATCH_BYTES", 2_500)
    url = feed_server.serve("/a", rss(*({"title": f"Story {n}", "description": "tram " * 200} for n in range(7))))
    reader = open_reader(url)
    eventually(lambda: reader.health().lag == 7)
    assert [(len(reader.read(100)), *reader.positions().values()) for _ in range(3)] == [(3, 3), (3, 6), (1, 7)]
