import sys
import threading

import pandas as pd
import pytest

from crosscurrent import open_run
from crosscurrent.actors.source import SourceActor
from crosscurrent.config import Job, validated
from crosscurrent.ingest.records import parse_rows
from crosscurrent.models.lift import hyperparameters as hp
from crosscurrent.pipeline.local import fit_records
from crosscurrent.store.commits import Store
from harness.jobs import planted

ROWS = [row | {"time": 1_700_000_000 + 600 * n} for n, row in enumerate(planted("wire", 400) + planted("forum", 200))]


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.setattr(hp, "PARTITIONED_WORDS", 0)
    monkeypatch.setattr(hp, "PARTITIONED_DOCUMENTS", 100)

    def fit(cores, **settings):
        for module in ("pipeline.runtime", "models.lift.sampler"):
            monkeypatch.setattr(f"crosscurrent.{module}.usable_cores", lambda: cores)
        job, output = validated(Job, settings), str(tmp_path / str(cores))
        fit_records(job, Store(output), parse_rows(ROWS, "wire", job), lambda *_: None)
        return open_run(output)

    return fit


@pytest.mark.parametrize("settings", [{}, {"batch_size": 150, "commit_seconds": 0.001}])
def test_the_result_of_fit_does_not_depend_on_the_cores(fit, settings):
    one, four = fit(1, **settings), fit(4, **settings)
    for table in ("documents", "topic_words", "stories"):
        pd.testing.assert_frame_equal(one.table(table), four.table(table), check_exact=True)
    documents = four.table("documents")
    assert len(documents) == len(ROWS)
    assert documents.groupby("topic")["label"].nunique().tolist() == [1] * 4


def test_a_failure_on_another_thread_stops_the_fit_and_leaves_nothing_running(fit, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(SourceActor, "follow", fail)  # a call whose result nothing waits for at once
    before = (sys.getswitchinterval(), set(threading.enumerate()))
    with pytest.raises(MemoryError):
        fit(4, batch_size=150)
    assert sys.getswitchinterval() == before[0]
    assert set(threading.enumerate()) <= before[1]
