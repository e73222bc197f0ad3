"""A web server on loopback whose feeds, and faults, a test sets."""

import threading
import time
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from xml.sax.saxutils import escape

import pytest


class Request(NamedTuple):
    path: str
    headers: dict
    status: int
    time: float


def rss(*items):
    """Each item maps RSS element names to their text."""
    elements = ("".join(f"<{name}>{escape(text)}</{name}>" for name, text in item.items()) for item in items)
    body = "".join(f"<item>{item}</item>" for item in elements)
    return f'<?xml version="1.0"?><rss version="2.0"><channel><title>News</title>{body}</channel></rss>'.encode()


def stories(*numbers):
    """A feed that lists the last of `numbers` first."""
    return rss(
        *(
            {"title": f"Story {n}", "link": f"http://news.example/{n}", "description": f"Tram strike, day {n}"}
            for n in reversed(numbers)
        )
    )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers, body = self.server.pages.get(self.path, (404, {}, b""))
        if status == 200 and self.headers["If-None-Match"] == headers.get("ETag", ""):
            status, body = 304, b""
        self.server.log.append(Request(self.path, dict(self.headers), status, time.monotonic()))
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in body() if callable(body) else [body]:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass


class FeedServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.log = {}, []
        self._stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self._stopped.set()
        self.shutdown()
        self.server_close()

    def serve(self, path, body=b"", status=200, headers=None):
        """Returns the URL. The body is bytes, or a function that gives its chunks."""
        validator = {} if callable(body) else {"ETag": f'"{zlib.crc32(body)}"'}
        self.pages[path] = status, validator | (headers or {}), body
        return f"http://127.0.0.1:{self.server_port}{path}"

    def stall(self, path):
        """A feed that keeps sending a byte now and then, and never ends."""

        def drip():
            while not self._stopped.wait(0.05):
                yield b" "

        return self.serve(path, drip)

    def requests(self, path):
        return [request for request in self.log if request.path == path]


@pytest.fixture
def feed_server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with FeedServer() as server:
        yield server
