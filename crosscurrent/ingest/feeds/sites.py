"""The site behind a feed: its publisher's name, and the feed that its home page points to."""

import re
from collections.abc import Collection
from urllib.parse import urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser

# Hosts that serve many publishers, and addresses that are no names.
_SHARED_HOST = re.compile(
    r"(?:^|\.)(?:(?:youtube|reddit|medium|twitter|x|github|feedburner|google|weibo|zhihu|bilibili|simplecast|libsyn)\.com"
    r"|t\.me|bsky\.app|megaphone\.fm|anchor\.fm|weixin\.qq\.com)$|rsshub|^[^.]*$|^[\d.]+$|:"
)
_SERVICE_PREFIX = re.compile(r"^(?:www\d?|m|mobile|feeds?|rss)\.(?=.+\.)")
_FEED_TYPE = re.compile(r"application/(?:(?:rss|atom|rdf)\+xml|feed\+json)", re.IGNORECASE)
_FEED_PATH = re.compile(r"(?:/(?:feed|rss|atom)(?:/|\.xml|\.json)?|\.(?:rss|atom)|/index\.xml)$", re.IGNORECASE)


def site_of(url: str) -> str:
    """Return a URL's host without `www.` and the like, or "" if that names no one publisher."""
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        return ""
    return "" if _SHARED_HOST.search(host) else _SERVICE_PREFIX.sub("", host)


def are_of_one_site(feeds: Collection[str]) -> bool:
    sites = set(map(site_of, feeds))
    return len(feeds) == 1 or (len(sites) == 1 and all(sites))


def find_feed(page: bytes, url: str) -> str | None:
    """Return the first feed that a web page declares or, failing that, links to. Feeds of comments come last."""
    tree = LexborHTMLParser(page.decode(errors="replace"))
    declared = [
        link.attributes
        for link in tree.css("link[rel~=alternate i][href], link[rel~=feed i][href]")
        if _FEED_TYPE.match(link.attributes.get("type") or "")
    ]
    linked = [link.attributes for link in tree.css("a[href]") if _FEED_PATH.search(link.attributes["href"] or "")]
    base = tree.css_first("base[href]")
    for link in sorted(declared or linked, key=lambda link: "comment" in f"{link['href']} {link.get('title')}".lower()):
        try:
            found = urljoin(urljoin(url, base.attributes["href"] if base else ""), (link["href"] or "").strip())
        except ValueError:
            continue
        if found.startswith(("http://", "https://")):
            return found
    return None
