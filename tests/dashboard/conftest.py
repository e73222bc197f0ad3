import shutil
import threading

import pytest

from crosscurrent.dashboard.server import create_server
from tests.city import store_city
from tests.newsroom import store_newsroom

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="session")
def stored_city(tmp_path_factory):
    return store_city(tmp_path_factory.mktemp("runs") / "city")


@pytest.fixture(scope="session")
def newsroom(tmp_path_factory):
    return store_newsroom(tmp_path_factory.mktemp("runs") / "newsroom")


@pytest.fixture
def city(stored_city, tmp_path):
    """A copy that the test may edit."""
    return shutil.copytree(stored_city, tmp_path / "city")


@pytest.fixture
def serve():
    """Starts a real server on a free port, and gives its address."""
    started = []

    def start(path, token=None):
        server = create_server(path, token=token)
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        started.append((server, thread))
        return f"http://127.0.0.1:{server.effective_port}"

    yield start
    for server, thread in started:
        # Its loop ends once it has no sockets, which only its own thread may close.
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda server=server: server.asyncore.close_all(server._map))
        thread.join()


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("no Chromium on PATH: install it, as with `apt-get install chromium`")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=_QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser):
    """Opens an address in a fresh profile. A script's error, or a request to anywhere else, fails the test."""
    contexts, faults = [], []

    def open_page(address, **options):
        contexts.append(browser.new_context(**{"timezone_id": "UTC"} | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)
        home = "/".join(address.split("/")[:3])
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith((home, "data:")) or faults.append(request.url))
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
