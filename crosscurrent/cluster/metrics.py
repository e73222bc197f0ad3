"""A running job's figures, served for Prometheus by its driver."""

import errno
import hmac
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from ipaddress import ip_address
from itertools import islice
from socket import gethostbyname
from typing import TYPE_CHECKING, Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

from prometheus_client import CollectorRegistry, Histogram, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import ThreadingWSGIServer

from crosscurrent.cluster.observer import Observer
from crosscurrent.errors import UserError
from crosscurrent.logs import log
from crosscurrent.store.manifest import Manifest, Progress
from crosscurrent.store.vitals import Vitals

if TYPE_CHECKING:
    from crosscurrent.actors.messages import RoundResult
    from crosscurrent.pipeline.progress import JobProgress

TOKEN_VARIABLE = "CROSSCURRENT_METRICS_TOKEN"
_STAGE_BUCKETS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)
_STAGES = ("start", "ingest", "admit", "sample", "stories", "commit", "recovery")
_LABELLED_SOURCES, _OTHER_SOURCES = 100, "(other)"


class Metrics(Observer):
    """A job's metrics. Counts are those of the last commit, so they never fall, even from one run to the next."""

    def __init__(self, committed: Progress) -> None:
        self.committed, self.restarts = committed, committed.restarts
        self.live_topics: int | None = None
        self.started, self.vitals = time.time(), Vitals()
        self.registry = CollectorRegistry()
        self.registry.register(self)
        self.stage_seconds = Histogram(
            "crosscurrent_stage_seconds",
            "Time that a round spent in a stage",
            ["stage"],
            buckets=_STAGE_BUCKETS,
            registry=self.registry,
        )

    def on_round(self, result: "RoundResult", progress: "JobProgress") -> None:
        if result.documents:
            for stage, seconds in result.seconds.items():
                self.stage_seconds.labels(stage).observe(seconds)

    def on_commit(self, manifest: Manifest, live_topics: int, seconds: float) -> None:
        self.committed, self.live_topics = manifest.progress, live_topics
        self.stage_seconds.labels("commit").observe(seconds)

    def on_restart(self) -> None:
        self.restarts += 1

    def on_vitals(self, vitals: Vitals) -> None:
        self.vitals = vitals

    def collect(self) -> Iterator[Metric]:
        progress, vitals = self.committed, self.vitals
        counter, gauge = CounterMetricFamily, GaugeMetricFamily
        yield _family(counter, "documents", "Documents committed", "source", _by_label(progress, progress.documents))
        yield _family(counter, "rejects", "Records set aside", "source", _by_label(progress, progress.rejects))
        inputs = progress.inputs.items()
        lags = {name: status.lag for name, status in inputs if status.lag is not None} | vitals.lag
        yield _family(gauge, "lag_records", "Records waiting to be read", "input", lags)
        yield _family(gauge, "input_failing", "1 while an input fails", "input", {n: bool(s.error) for n, s in inputs})
        yield _family(counter, "lost_records", "Records that expired unread", "input", {n: s.lost for n, s in inputs})
        yield counter("crosscurrent_rounds", "Rounds committed", progress.rounds)
        yield counter("crosscurrent_restarts", "Returns to the last commit after an actor failed", self.restarts)
        age = time.time() - (progress.time or self.started)
        yield gauge("crosscurrent_last_commit_age_seconds", "An idle job commits once a minute", age)
        stall = {vitals.stage: vitals.time - vitals.since} if vitals.stage and vitals.since else {}
        yield _family(gauge, "stalled_seconds", "Time without progress", "stage", dict.fromkeys(_STAGES, 0.0) | stall)
        places = gauge("crosscurrent_actor_info", "Where each actor is", labels=["actor", "node"])
        for place in vitals.actors.items():
            places.add_metric(place, 1)
        yield places
        if self.live_topics is not None:
            yield gauge("crosscurrent_live_topics", "Topics that have not retired", self.live_topics)


def _by_label(progress: Progress, counts: Mapping[str, int]) -> Counter[str]:
    """Sum the counts by label. The sources met first keep theirs for good, so that no series ever falls."""
    # A series that starts at 0 lets Prometheus see its first rise.
    labelled = Counter(dict.fromkeys([*progress.inputs, *islice(progress.documents, _LABELLED_SOURCES)], 0))
    for source, count in counts.items():
        labelled[source if source in labelled else _OTHER_SOURCES] += count
    return labelled


def _family(kind: type, name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = kind(f"crosscurrent_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


@contextmanager
def serving(metrics: Metrics, host: str, ports: list[int]) -> Iterator[None]:
    """Serve the metrics on the first of the ports that is free."""
    token = os.environ.get(TOKEN_VARIABLE)
    application = make_wsgi_app(metrics.registry)
    try:
        if not token and not ip_address(gethostbyname(host)).is_loopback:
            raise UserError(f"metrics_host = {host!r} lets other machines in, so set a token in {TOKEN_VARIABLE}")
        guarded = _guarded(application, token) if token else application
        for port in ports:
            try:
                server = make_server(host, port, guarded, ThreadingWSGIServer, _QuietHandler)
                break
            except OSError as error:
                if error.errno != errno.EADDRINUSE or port == ports[-1]:
                    raise
    except OSError as error:
        raise UserError(f"cannot serve metrics on {host}:{', '.join(map(str, ports))}: {error.strerror}") from error
    if port != ports[0]:
        log.info("Port %d is taken, so the metrics are on port %d.", ports[0], port)
    with server:
        threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _guarded(application: Callable[..., Any], token: str) -> Callable[..., Iterable[bytes]]:
    def guarded(environ: dict[str, Any], respond: Callable[..., Any]) -> Iterable[bytes]:
        if hmac.compare_digest(environ.get("HTTP_AUTHORIZATION", "").encode(), f"Bearer {token}".encode()):
            return application(environ, respond)
        respond("401 Unauthorized", [("WWW-Authenticate", "Bearer")])
        return []

    return guarded


class _QuietHandler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, since a line for each scrape would drown the job's log."""
