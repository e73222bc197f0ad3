import pytest
import requests

from crosscurrent import UserError
from crosscurrent.cluster.metrics import TOKEN_VARIABLE, Metrics, serving
from crosscurrent.store.manifest import InputStatus, Progress
from harness.ports import free_ports


def test_a_resumed_job_serves_its_stored_counts_to_those_with_the_token(monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "dummy")
    inputs = {"wire": InputStatus(lag=7, error="down", lost=2), "files": InputStatus()}
    metrics = Metrics(Progress(documents={'a "quoted"\n来源': 5}, inputs=inputs, restarts=3))
    metrics.on_restart()
    port, spare = free_ports(2)
    with serving(metrics, "127.0.0.1", [port]):
        wrong, right = (
            requests.get(f"http://127.0.0.1:{port}/metrics", headers={"Authorization": f"Bearer {token}"}, timeout=60)
            for token in ("wrong", "dummy")
        )
        with pytest.raises(UserError, match="cannot serve metrics"), serving(metrics, "127.0.0.1", [port]):
            pass
        with serving(metrics, "127.0.0.1", [port, spare]):
            assert requests.get(f"http://127.0.0.1:{spare}/metrics", timeout=60).status_code == 401
    assert (wrong.status_code, wrong.text) == (401, "")
    assert set(right.text.splitlines()) >= {
        r'crosscurrent_documents_total{source="a \"quoted\"\n来源"} 5.0',
        'crosscurrent_lag_records{input="wire"} 7.0',
        'crosscurrent_input_failing{input="wire"} 1.0',
        'crosscurrent_input_failing{input="files"} 0.0',
        'crosscurrent_lost_records_total{input="wire"} 2.0',
        "crosscurrent_restarts_total 4.0",
    }
    assert 'lag_records{input="files"}' not in right.text


def test_other_machines_are_not_let_in_without_a_token(monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    monkeypatch.setattr("crosscurrent.cluster.metrics.make_server", lambda *_: pytest.fail("it must not listen"))
    with pytest.raises(UserError, match=TOKEN_VARIABLE), serving(Metrics(Progress()), "0.0.0.0", [9464]):
        pass
