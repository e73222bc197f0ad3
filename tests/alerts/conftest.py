import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crosscurrent.alerts import delivery


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        status = self.server.status
        content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.append((self.path, content))
        answer = json.dumps(self.server.answer(content)).encode() if status == 200 else b""
        self.server.answering.wait()
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Retry-After", self.server.retry_after)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


class Hook(ThreadingHTTPServer):
    """Keeps every POST, whatever it answers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.status, self.posts, self.answering = 200, [], threading.Event()
        self.retry_after, self.answer = "0", lambda content: {"errcode": 0}
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def take(self):
        """The alerts of each message since the last call."""
        posts, self.posts = self.posts, []
        return [content["alerts"] for _, content in posts]

    def handle_error(self, *_):
        """A sender may be killed while it waits."""


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(delivery, "_FINAL_PAUSES", ())
    with Hook() as server:
        yield server
        server.answering.set()
        server.shutdown()
