"""What a stalled job says of itself, with no Ray to stall."""

import logging
import re

import pytest
from click.testing import CliRunner
from prometheus_client import generate_latest

from crosscurrent import open_run
from crosscurrent.cli.jobs import status
from crosscurrent.cluster import pulse
from crosscurrent.cluster.metrics import Metrics
from crosscurrent.cluster.submission import latest_news
from crosscurrent.dashboard.server import create_app
from crosscurrent.store.commits import Store
from harness.jobs import job_for, mine_locally, planted, write_jsonl


@pytest.mark.parametrize("kind", ["files", "kafka"])
def test_a_stall_shows_with_live_lag_in_the_log_the_metrics_status_and_health(tmp_path, broker, caplog, kind):
    topic, path = broker.create_topic("wire"), tmp_path / "wire.jsonl"
    add = (lambda rows: write_jsonl(path, rows)) if kind == "files" else (lambda rows: broker.produce(topic, rows))
    add(planted("wire", 40))
    job = job_for(tmp_path / "run", {"wire": {kind: [str(path)] if kind == "files" else broker.table(topic)}})
    mine_locally(job)
    progress = Store(job.output).latest().progress
    metrics = Metrics(progress)
    beat = pulse.Pulse(job, lambda: "sample", lambda: {"ingest 0": "w1", "source 0": "w1"}, [metrics])
    beat.positions = progress.positions
    add(planted("wire", 30, start=40))
    caplog.set_level(logging.INFO, "crosscurrent")

    def tell():
        for duty in (beat.measure_lag, beat.tell_places, beat.tell, beat.store):
            duty()
        return open_run(job.output).status()["state"]

    assert tell() == "running"
    beat.advanced(-45)
    assert tell() == "stalled"
    lag = beat.lag["wire"]
    assert lag == pytest.approx(30, abs=3 * (kind == "files"))
    assert latest_news("\n".join(caplog.messages))[0] == "Actors: ingest 0, source 0 on w1"
    assert re.search(rf"stage sample after \d+ s, with {lag} records", latest_news("\n".join(caplog.messages))[1])
    served = generate_latest(metrics.registry).decode()
    for line in (f'records{{input="wire"}} {lag}.0', 'stalled_seconds{stage="commit"} 0.0', '"source 0",node="w1"} 1'):
        assert line in served
    assert metrics.registry.get_sample_value("crosscurrent_stalled_seconds", {"stage": "sample"}) >= 45
    printed = CliRunner().invoke(status, [job.output]).output
    assert all(words in printed for words in ("stalled since", "stage sample", f"wire: {lag} waiting", "0 on w1"))
    page = create_app(job.output).test_client().get("/health").text
    assert all(words in page for words in ("Stalled since", "“sample”", "ingest 0, source 0"))
    beat.advanced()
    assert tell() == "running"
