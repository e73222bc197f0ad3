"""One conditional request for a feed, within a deadline and a size."""

import asyncio
import string
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import aiohttp
from yarl import URL

from crosscurrent.ingest.feeds.parsing import FeedError
from crosscurrent.ingest.feeds.redirects import CheckedResolver, RedirectGuard
from crosscurrent.ingest.feeds.settings import FeedSettings
from crosscurrent.ingest.secrets import public_url

_HEADERS = {
    "User-Agent": "Crosscurrent (feed reader)",
    "Accept": "application/rss+xml, application/atom+xml, application/feed+json, application/xml;q=0.9, */*;q=0.8",
}
_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_MOST_REDIRECTS = 10
_LONGEST_HEADER_BYTES = 256 * 1024  # real sites send cookies and security policies past aiohttp's 8,190
_LONGEST_RETRY_SECONDS = 86_400


class FeedGoneError(FeedError):
    """Raised when a feed's server says that the feed will not come back."""


class Download(NamedTuple):
    body: bytes
    charset: str | None
    url: str  # after redirects, and without secrets
    validators: dict[str, str]


def open_session() -> aiohttp.ClientSession:
    """Open a session with no limits of its own: waiting for a free connection would count against a feed's deadline."""
    return aiohttp.ClientSession(
        # Each request connects anew, to the address that was checked for it.
        connector=aiohttp.TCPConnector(limit=0, resolver=CheckedResolver(), use_dns_cache=False, force_close=True),
        headers=_HEADERS,
        timeout=aiohttp.ClientTimeout(),
        trust_env=True,
        max_line_size=_LONGEST_HEADER_BYTES,
        max_field_size=_LONGEST_HEADER_BYTES,
        requote_redirect_url=False,
    )


def url_as_written(url: str) -> URL:
    """Escapes only spaces and non-ASCII text. aiohttp would also turn %2F into /, which voids a URL's signature."""
    parsed, parts = URL(url), urlsplit(url)
    path, query = (quote(part, string.punctuation, errors="surrogateescape") for part in (parts.path, parts.query))
    return URL.build(scheme=parsed.scheme, authority=parsed.raw_authority, path=path, query_string=query, encoded=True)


async def _escape_redirect(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    request.url = url_as_written(str(request.url))
    return await send(request)


async def fetch(
    session: aiohttp.ClientSession,
    url: str,
    validators: Mapping[str, str],
    settings: FeedSettings,
    guard: RedirectGuard | None = None,
) -> Download | None:
    """Download a feed, or return None if it has not changed. Raises `FeedError`."""
    middlewares = (_escape_redirect, guard or RedirectGuard())
    try:
        async with (
            asyncio.timeout(settings.fetch_deadline_seconds),
            session.get(
                url_as_written(url), headers=validators, max_redirects=_MOST_REDIRECTS, middlewares=middlewares
            ) as response,
        ):
            return await _download(response, settings.max_feed_bytes)
    except TimeoutError:
        raise FeedError(f"it took over {settings.fetch_deadline_seconds:g} s (fetch_deadline_seconds)") from None
    except aiohttp.ClientConnectorError as error:
        raise FeedError(f"cannot connect: {error.os_error}") from None
    except aiohttp.TooManyRedirects:
        raise FeedError("it redirects too many times") from None
    except aiohttp.RedirectClientError:
        raise FeedError("it redirects to something that is not an http or https URL") from None
    except aiohttp.ClientError as error:
        raise FeedError(f"the request failed ({type(error).__name__})") from None


async def _download(response: aiohttp.ClientResponse, max_bytes: int) -> Download | None:
    if response.status == HTTPStatus.NOT_MODIFIED:
        return None
    if response.status == HTTPStatus.GONE:
        raise FeedGoneError("it is gone for good (HTTP 410), and is no longer polled. Remove it from the job.")
    if response.status >= HTTPStatus.MULTIPLE_CHOICES:
        raise FeedError(f"HTTP {response.status}", retry_seconds(response.headers.get("Retry-After", "")))
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > max_bytes:
            raise FeedError(f"it is larger than {max_bytes:,} bytes (max_feed_bytes)")
    received = {ask: response.headers.get(given, "") for given, ask in _VALIDATORS.items()}
    validators = {ask: value for ask, value in received.items() if value and value.isascii()}
    # Servers claim Latin-1 by default, whatever the feed itself declares.
    charset = None if (response.charset or "").lower() == "iso-8859-1" else response.charset
    return Download(bytes(body), charset, public_url(str(response.url)), validators)


def retry_seconds(header: str) -> float:
    """Return the wait that a `Retry-After` header asks for, up to a day."""
    if header.strip().isdecimal():
        return min(float(header), _LONGEST_RETRY_SECONDS)
    date = parsedate_tz(header)
    return min(mktime_tz(date) - time.time(), _LONGEST_RETRY_SECONDS) if date else 0
