import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crosscurrent import filesystem
from crosscurrent.filesystem import Folder

s3fs = pytest.importorskip("s3fs")

CONFLICT = b"<Error><Code>ConditionalRequestConflict</Code><Message>A conflicting operation</Message></Error>"


class Conflicting(BaseHTTPRequestHandler):
    """An empty bucket that answers its first writes with 409."""

    protocol_version = "HTTP/1.1"

    def do_PUT(self):
        self.server.writes.append((self.headers["If-None-Match"], self.rfile.read(int(self.headers["Content-Length"]))))
        self.answer(*((409, CONFLICT) if len(self.server.writes) <= self.server.conflicts else (200, b"")))

    def do_HEAD(self):
        self.answer(404, b"")

    def do_GET(self):
        self.answer(200, b"<ListBucketResult><KeyCount>0</KeyCount></ListBucketResult>")

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def test_a_write_that_s3_answers_with_409_is_tried_again_but_not_for_ever(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(filesystem, "_CONFLICT_PAUSES", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Conflicting) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        folder = Folder("s3://bucket/run")
        folder.fs = s3fs.S3FileSystem(
            key="dummy", secret="dummy", endpoint_url=f"http://127.0.0.1:{server.server_port}"
        )
        server.writes, server.conflicts = [], 2
        folder.create("a", b"first")
        assert server.writes == [("*", b"first")] * 3
        server.writes, server.conflicts = [], 99
        with pytest.raises(OSError, match="conflicting"):
            folder.create("b", b"second")
        assert len(server.writes) == 3
        server.shutdown()
