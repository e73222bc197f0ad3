"""The requests that an idle job and the dashboard make to a real S3 server, counted on the wire."""

import argparse
import os
import re
import socket
import socketserver
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import psutil
import s3fs

from benchmarks.timing import print_table
from crosscurrent.cluster.embedded import embedded_ray
from crosscurrent.cluster.launch import run_job
from crosscurrent.cluster.observer import Observer
from crosscurrent.dashboard.server import create_app
from crosscurrent.ingest.records import parse_rows
from crosscurrent.pipeline.local import LocalJob
from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import Manifest
from harness.jobs import job_for, write_jsonl
from harness.news import planted_news
from harness.servers import BUCKET, seaweedfs

PAGES = ("/", "/topics", "/documents", "/stories")
HEARTBEATS = 60  # in an hour
_REQUEST = re.compile(rb"\A(GET|HEAD|PUT|POST|DELETE) (\S+) HTTP/1")


@contextmanager
def counting() -> Iterator[list[tuple[str, str]]]:
    """Put a relay on loopback before the S3 server. Yield its list of requests, each a method and a path."""
    server, requests = urlsplit(os.environ["AWS_ENDPOINT_URL"]), []

    def pour(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(2**16):
                requests.extend((method.decode(), path.decode()) for method, path in _REQUEST.findall(data))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection((server.hostname, server.port)) as onward:
                threading.Thread(target=pour, args=(onward, self.request), daemon=True).start()
                pour(self.request, onward)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        s3fs.S3FileSystem.clear_instance_cache()
        with patch.dict(os.environ, AWS_ENDPOINT_URL=f"http://127.0.0.1:{relay.server_address[1]}"):
            yield requests
        relay.shutdown()


def idle_hour(requests: list[tuple[str, str]], folder: Path, speed: float) -> Counter[str]:
    """Return the requests by method, from the commit of the last document to the sixtieth after it."""
    rows, stop, marks = planted_news(events=10, reports=10, publishers=3), threading.Event(), []

    class Marker(Observer):
        def on_commit(self, manifest: Manifest, live_topics: int, seconds: float) -> None:
            if sum(manifest.progress.documents.values()) == len(rows):
                marks.append(len(requests))
            if len(marks) > HEARTBEATS:
                stop.set()

    usual = {"commit_seconds": 10, "evaluate_seconds": 60, "linger_seconds": 1, "grace_seconds": 120}
    sources = {"news": {"files": [write_jsonl(folder / "news.jsonl", rows)], "fields": {"source": "source"}}}
    job = job_for(f"s3://{BUCKET}/idle", sources, **{name: seconds / speed for name, seconds in usual.items()})
    with (
        embedded_ray(),
        patch("crosscurrent.cluster.driver._HEARTBEAT_SECONDS", 60 / speed),
        patch("crosscurrent.cluster.background._TIDY_SECONDS", 10 / speed),
        patch("crosscurrent.cluster.background._IDLE_SECONDS", 0.9 * 3_600 / speed),  # so that one pass is within it
    ):
        run_job(job, False, stop, [Marker()])
    return Counter(method for method, _ in requests[marks[0] : marks[HEARTBEATS]])


def pages(requests: list[tuple[str, str]], commits: int) -> Iterator[list[object]]:
    """Yield figures for viewing some pages after each of several small commits."""
    job = job_for(f"s3://{BUCKET}/pages", {}, window=2_000)
    rows, local = planted_news(events=200, reports=15, publishers=3), LocalJob(job, Store(job.output))
    client, fetched, read = None, Counter[str](), 0
    for number, end in enumerate(range(len(rows) - 20 * commits, len(rows) + 1, 20)):
        local.play(list(parse_rows(rows[read:end], "news", job)))
        files = len(local.pipeline.commit().table_files())
        client, read, first, started = client or create_app(job.output).test_client(), end, len(requests), time.time()
        assert {client.get(page).status_code for page in PAGES} == {200}
        fetched.update(path for method, path in requests[first:] if method == "GET" and "/tables/" in path)
        process, seconds = psutil.Process(), time.time() - started
        figures = (len(requests) - first, max(fetched.values()), process.memory_info().rss >> 20, process.num_threads())
        yield [number, files, *figures, seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", type=float, default=30, help="by which the job's periods are shortened")
    parser.add_argument("--commits", type=int, default=12)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, seaweedfs(Path(folder)), counting() as requests:
        counts = idle_hour(requests, Path(folder), given.speed)
        print_table(["an idle hour", "requests"], [*sorted(counts.items()), ("all", counts.total())])
        header = ["commit", "table files", f"requests for {len(PAGES)} pages", "most reads of a file", "MB", "threads"]
        print_table([*header, "seconds"], pages(requests, given.commits))


if __name__ == "__main__":
    main()
