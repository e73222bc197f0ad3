"""Keeps a feed on a public address from redirecting us into the private network."""

import ipaddress
import socket
from contextvars import ContextVar

import aiohttp
from aiohttp.abc import ResolveResult
from yarl import URL

from crosscurrent.ingest.feeds.parsing import FeedError

_checked: ContextVar[dict[str, list[ResolveResult]]] = ContextVar("checked")


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_global


class CheckedResolver(aiohttp.ThreadedResolver):
    """Gives the addresses that the guard saw. Asked twice, a name server could answer differently."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return _checked.get({}).get(host) or await super().resolve(host, port, family)


class RedirectGuard:
    """The middleware of one fetch. Once a public address has answered, it refuses every private one."""

    def __init__(self) -> None:
        self._has_been_public = False
        self._proxied: URL | None = None  # the first address, if a proxy fetched it

    async def __call__(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        if request.proxy and not self._proxied and not self._has_been_public:
            # Looked up only if it redirects, since behind a proxy outside names often resolve slowly, or not at all.
            self._proxied = request.url
            return await send(request)
        if self._proxied and not self._has_been_public:
            self._has_been_public = any(await _publicness(self._proxied, is_proxied=True))
        public = await _publicness(request.url, bool(request.proxy))
        if self._has_been_public and not all(public):
            raise FeedError("it redirects to a private address. If that is meant, give that address as the feed")
        self._has_been_public |= any(public)
        return await send(request)


async def _publicness(url: URL, is_proxied: bool) -> list[bool]:
    """Return whether each address of the URL's host is public. A name that only the proxy knows counts as public."""
    host = url.raw_host or ""
    try:
        return [is_public(host)]
    except ValueError:
        pass
    try:
        found = await aiohttp.ThreadedResolver().resolve(host, url.port or 0, socket.AF_UNSPEC)
    except (OSError, UnicodeError) as error:
        if is_proxied:
            return [True]
        raise FeedError(f"cannot connect: {error}") from None
    _checked.set({host: found})
    return [is_public(each["host"]) for each in found]
