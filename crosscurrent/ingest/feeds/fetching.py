"""One conditional request for a feed, within a deadline and a size."""

import asyncio
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from typing import NamedTuple

import aiohttp

from crosscurrent.ingest.feeds.parsing import FeedError
from crosscurrent.ingest.feeds.settings import FeedSettings
from crosscurrent.ingest.secrets import public_url

_HEADERS = {
    "User-Agent": "Crosscurrent (feed reader)",
    "Accept": "application/rss+xml, application/atom+xml, application/feed+json, application/xml;q=0.9, */*;q=0.8",
}
_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_MOST_REDIRECTS = 10
_LONGEST_RETRY_SECONDS = 86_400


class Download(NamedTuple):
    body: bytes
    charset: str | None
    url: str  # after redirects, and without secrets
    validators: dict[str, str]


def open_session() -> aiohttp.ClientSession:
    """With no limits of its own: waiting for a free connection would count against a feed's deadline."""
    connector = aiohttp.TCPConnector(limit=0)
    return aiohttp.ClientSession(connector=connector, headers=_HEADERS, timeout=aiohttp.ClientTimeout(), trust_env=True)


async def fetch(
    session: aiohttp.ClientSession, url: str, validators: Mapping[str, str], settings: FeedSettings
) -> Download | None:
    """None if the feed has not changed. Raises `FeedError`."""
    try:
        async with (
            asyncio.timeout(settings.fetch_deadline_seconds),
            session.get(url, headers=validators, max_redirects=_MOST_REDIRECTS) as response,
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
    if response.status >= HTTPStatus.MULTIPLE_CHOICES:
        raise FeedError(f"HTTP {response.status}", _retry_seconds(response.headers.get("Retry-After", "")))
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


def _retry_seconds(header: str) -> float:
    if header.strip().isdecimal():
        return min(float(header), _LONGEST_RETRY_SECONDS)
    date = parsedate_tz(header)
    return min(mktime_tz(date) - time.time(), _LONGEST_RETRY_SECONDS) if date else 0
