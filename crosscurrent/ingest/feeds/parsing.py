"""The bytes of an RSS, Atom or JSON feed, as entries of plain text. Nothing that a feed points to is fetched."""

import io
import re
from collections.abc import Mapping
from contextlib import suppress
from html import unescape
from typing import Any, NamedTuple
from urllib.parse import urljoin

import feedparser
from selectolax.lexbor import LexborHTMLParser

from crosscurrent.errors import CrosscurrentError
from crosscurrent.ingest.charsets import codec_for
from crosscurrent.ingest.feeds.settings import is_web_url
from crosscurrent.ingest.feeds.sites import site_of
from crosscurrent.ingest.records import JSON
from crosscurrent.ingest.values import storable

_BLOCKS = "address,article,aside,blockquote,br,dd,div,dt,figcaption,figure,h1,h2,h3,h4,h5,h6,hr,li,p,pre,section,td,th"
_NOT_TEXT = ["script", "style", "noscript", "template", "iframe", "svg"]
_BREAK = "\u2029"
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{")
_PAGE, _FEED = re.compile(rb"(?i)<(?:!doctype )?html"), re.compile(rb"<(?:rss|feed|rdf:RDF)\s")
_DECLARED = re.compile(rb"<\?xml[^>]*encoding=.([\w-]+)", re.IGNORECASE)
# feedparser would take these for the item's own title and text.
_OF_MEDIA = re.compile(rb"(</?media:(?:description|title))\b")
_ADDRESS_AND_NAME = re.compile(r"[^\s@]+@\S+ \((.+)\)")
_MINUTES = re.compile(r"[0-9]{1,9}")
_LONGEST_NAME = 200
_LONGEST_TTL_SECONDS = 86_400
# feedparser expands these without limit, so a small feed could fill the memory.
_LONG_ENTITY = re.compile(rb"<!ENTITY[^>]{200}")


class FeedError(CrosscurrentError):
    """A poll failed. The message holds no URL, as a URL may hold a secret."""

    def __init__(self, message: str, retry_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


class NotAFeedError(FeedError):
    """Raised when a reply is no feed. It may be a web page."""

    def __init__(self) -> None:
        super().__init__("it is not an RSS, Atom or JSON feed, nor a page that points to one")


class Entry(NamedTuple):
    title: str
    text: str
    link: str
    guid: str  # the feed's own id, which many feeds repeat or change
    date: str
    author: str = ""
    category: str = ""  # the first that it lists
    publisher: str = ""  # where an aggregator names one


class ParsedFeed(NamedTuple):
    entries: list[Entry]  # in the feed's order
    ttl_seconds: int = 0  # how long it asks not to be fetched again
    publisher: str = ""  # its site's host or, where that names no one publisher, its title


def parse_feed(body: bytes, charset: str | None, base_url: str) -> ParsedFeed:
    """Parse a feed. Relative links are resolved against `base_url`."""
    if _JSON_START.match(body):
        return _parse_json(body, charset, base_url)
    if _PAGE.search(body[:1000]) and not _FEED.search(body):  # feedparser would take seconds to find that out
        raise NotAFeedError
    if _LONG_ENTITY.search(body):
        raise FeedError("it declares an XML entity of over 200 bytes")
    feed = _parse_xml(body.lstrip(), charset)
    if not feed.get("version") and not feed.entries:
        raise NotAFeedError
    minutes = _MINUTES.fullmatch(str(feed.feed.get("ttl", "")).strip())
    ttl_seconds = min(60 * int(minutes[0]), _LONGEST_TTL_SECONDS) if minutes else 0
    entries = [_xml_entry(entry, base_url) for entry in feed.entries]
    title = _xml_text(feed.feed.get("title_detail", {}))
    return ParsedFeed(entries, ttl_seconds, _publisher(feed.feed.get("link", ""), title, base_url))


def html_to_text(html: str) -> str:
    """Return a line for each paragraph. Inline tags leave no space, which would split a Chinese word."""
    tree = LexborHTMLParser(html)
    tree.strip_tags(_NOT_TEXT)
    for block in tree.css(_BLOCKS):
        block.insert_before(_BREAK)
        block.insert_after(_BREAK)
    paragraphs = tree.body.text().split(_BREAK) if tree.body else []
    return "\n".join(filter(None, map(_one_line, paragraphs)))


def _parse_xml(body: bytes, charset: str | None) -> feedparser.FeedParserDict:
    if (text := _decoded(body, charset)) is not None:
        body, charset = text.encode(errors="replace"), "utf-8"
    headers = {"content-type": f"application/xml; charset={charset}"} if charset else {}
    # Given anything but a stream, feedparser would try it as a URL or a path.
    return feedparser.parse(
        io.BytesIO(_OF_MEDIA.sub(rb"\1_", body)),
        response_headers=headers,
        sanitize_html=False,
        resolve_relative_uris=False,
    )


def _decoded(body: bytes, charset: str | None) -> str | None:
    """Return the text in the first of the server's and the feed's own character sets that fits, as browsers read them.

    If neither fits, broken characters are replaced. None where neither is known, or a byte-order mark says better.
    """
    declared, codecs = _DECLARED.match(body), []
    for label in filter(None, (charset, declared and declared[1].decode())):
        with suppress(LookupError):
            codecs.append(codec_for(label))
    if not codecs or body.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
        return None
    for codec in (*codecs, "utf-8"):
        with suppress(UnicodeError):
            return body.decode(codec)
    return body.decode(codecs[-1], "replace")


def _publisher(link: str, title: str, url: str) -> str:
    return site_of(link or url) or _one_line(storable(title))[:_LONGEST_NAME] or site_of(url)


def _xml_entry(entry: Mapping[str, Any], base_url: str) -> Entry:
    fields = dict(entry)  # without feedparser's aliases, which warn
    bodies = [*fields.get("content", ()), fields.get("summary_detail") or {"value": fields.get("summary", "")}]
    guid, link = fields.get("id", ""), fields.get("link", "")
    # feedparser offers any guid as the link, even "1".
    if fields.get("guidislink") and link == guid and not is_web_url(guid):
        link = ""
    publisher = _one_line(storable(fields.get("source", {}).get("title", "")))
    title = _without_byline(_one_line(_xml_text(fields.get("title_detail", {}))), publisher)
    text = max(map(_xml_text, bodies), key=len) or html_to_text(storable(str(fields.get("media_description_", ""))))
    return Entry(
        title=title,
        text=title if publisher and text == f"{title} {publisher}" else _without_byline(text, publisher),
        publisher=publisher,
        link=_absolute(link, base_url),
        guid=guid,
        date=fields.get("published") or fields.get("updated") or fields.get("created") or "",
        author=_one_line(storable(_xml_author(fields))),
        category=_one_line(storable(next((tag.get("term") or "" for tag in fields.get("tags", ())), ""))),
    )


def _without_byline(text: str, publisher: str) -> str:
    """Return the text without the publisher's name, which an aggregator adds to its end."""
    if not publisher or not text.endswith(f" {publisher}"):
        return text
    bare = text.removesuffix(publisher).rstrip()
    return bare[:-1].rstrip() if bare.endswith(tuple("-\u2013\u2014|")) else text


def _xml_author(fields: Mapping[str, Any]) -> str:
    """Return the author's name. feedparser splits "address (name)" wrongly if the domain's ending is long."""
    if named := _ADDRESS_AND_NAME.fullmatch(fields.get("author", "")):
        return named[1]
    return fields.get("author_detail", {}).get("name") or fields.get("author", "")


def _xml_text(element: Mapping[str, Any]) -> str:
    value = storable(element.get("value", ""))
    return value.strip() if element.get("type") == "text/plain" else html_to_text(value)


def _parse_json(body: bytes, charset: str | None, base_url: str) -> ParsedFeed:
    try:
        feed = JSON.decode(body.decode(codec_for(charset or "utf-8")).lstrip("\ufeff"))
    except (ValueError, LookupError, RecursionError) as error:
        raise FeedError(f"it is not valid JSON ({error})") from None
    if not isinstance(items := feed.get("items"), list):
        raise FeedError("it is JSON, but not a JSON Feed: it has no list of items")
    publisher = _publisher(_first_text([feed.get("home_page_url")]), _first_text([feed.get("title")]), base_url)
    return ParsedFeed([_json_entry(item, base_url) for item in items if isinstance(item, dict)], 0, publisher)


def _json_entry(item: Mapping[str, Any], base_url: str) -> Entry:
    def first(*names: str) -> str:
        return _first_text([item.get(name) for name in names])

    authors = item["authors"] if isinstance(item.get("authors"), list) else [item.get("author")]
    return Entry(
        title=_one_line(unescape(first("title"))),
        text=first("content_text") or html_to_text(first("content_html")) or first("summary"),
        link=_absolute(first("url", "external_url"), base_url),
        guid=first("id"),
        date=first("date_published", "date_modified"),
        author=_first_text([author.get("name") for author in authors if isinstance(author, dict)]),
        category=_first_text(item["tags"]) if isinstance(item.get("tags"), list) else "",
    )


def _first_text(values: list[Any]) -> str:
    return next((storable(str(value)).strip() for value in values if value and isinstance(value, str | int)), "")


def _absolute(link: str, base_url: str) -> str:
    try:
        url = urljoin(base_url, storable(link).strip()) if link.strip() else ""
    except ValueError:
        return ""
    return url if is_web_url(url) else ""


def _one_line(text: str) -> str:
    return " ".join(text.split())
