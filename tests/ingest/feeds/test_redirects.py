"""Every server is on loopback. A test says which of the addresses that are checked count as public."""

import asyncio

import pytest

from crosscurrent.ingest.feeds import redirects
from crosscurrent.ingest.feeds.fetching import fetch, open_session
from crosscurrent.ingest.feeds.parsing import FeedError
from crosscurrent.ingest.feeds.settings import FeedSettings


def download(url):
    async def get():
        async with open_session() as session:
            return (await fetch(session, url, {}, FeedSettings())).body

    return asyncio.run(get())


@pytest.fixture(params=["127.0.0.1", "localhost", "proxy"])
def chain(request, feed_server, monkeypatch):
    """Returns a function that follows two redirects, given whether each of the three servers is public."""
    host = request.param.replace("proxy", "127.0.0.1")
    home = f"http://{host}:{feed_server.server_port}"
    monkeypatch.setenv("no_proxy", "" if request.param == "proxy" else host)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{feed_server.server_port}")
    prefix = home if request.param == "proxy" else ""
    feed_server.serve(f"{prefix}/2", b"feed")
    for hop in (0, 1):
        feed_server.serve(f"{prefix}/{hop}", status=302, headers={"Location": f"{home}/{hop + 1}"})

    def follow(*public):
        look_up = redirects._publicness

        async def publicness(url, is_proxied):
            assert not any(await look_up(url, is_proxied))
            return [public[int(url.name)]]

        monkeypatch.setattr(redirects, "_publicness", publicness)
        return download(f"{home}/0")

    return follow


@pytest.mark.parametrize("public", [(True, True, True), (False, False, False), (False, True, True)])
def test_other_redirects_are_followed(chain, public):
    assert chain(*public) == b"feed"


@pytest.mark.parametrize("public", [(True, True, False), (False, True, False), (True, False, True)])
def test_a_public_server_cannot_send_us_to_a_private_one(chain, feed_server, public):
    with pytest.raises(FeedError, match="private address"):
        chain(*public)
    assert len(feed_server.log) == public.index(False, 1)


def test_which_addresses_are_private():
    private = ["127.0.0.1", "10.1.2.3", "169.254.0.1", "100.64.0.1", "0.0.0.0", "::1", "fd00::1", "::ffff:10.0.0.1"]
    assert [address for address in [*private, "11.0.0.1"] if redirects.is_public(address)] == ["11.0.0.1"]
