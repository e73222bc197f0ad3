import pandas as pd
import pytest
from pydantic import TypeAdapter, ValidationError

from benchmarks.made_runs import store_run
from crosscurrent.errors import UserError
from crosscurrent.query.filters.settings import Watches
from crosscurrent.query.saved_watches import Watch, delete_watch, list_watches, save_watch
from crosscurrent.store.snapshot import Snapshot

REFUNDS = {"name": "Refunds", "where": '"refund" OR source:later'}


@pytest.fixture
def store(tmp_path):
    documents = pd.DataFrame({"source": "shop", "text": ["a refund", "late again"], "topic": 0})
    return store_run(tmp_path, documents, {(0, None): ["refund"]}, {0: 0}, {"watches": [REFUNDS]})


def test_saved_watches_follow_the_jobs_and_can_be_changed_and_deleted(store):
    for name, where in [("Delays", "delay"), ("Bags", "bag"), (" delays\n", "late")]:
        save_watch(Snapshot(store), name, where)
    delete_watch(Snapshot(store), "BAGS")
    snapshot = Snapshot(store)
    watches = list_watches(snapshot)
    assert watches == [Watch(**REFUNDS, origin="job"), Watch("delays", "late", "saved")]
    condition = watches[0].condition(snapshot)
    found = snapshot.execute(f"SELECT text FROM documents WHERE {condition.sql}", condition.parameters)
    assert found.fetchall() == [("a refund",)]


def test_a_bad_watch_is_refused(store):
    snapshot = Snapshot(store)
    for name, where, message in [("refunds", "a", "job file"), (" ", "a", "needs a name"), ("A", "", "blank")]:
        with pytest.raises(UserError, match=message):
            save_watch(snapshot, name, where)
    with pytest.raises(UserError, match="The watches are: Refunds"):
        delete_watch(snapshot, "Bags")
    assert snapshot.is_current()
    for watches, message in [([REFUNDS, REFUNDS], "two watches"), ([REFUNDS | {"where": "(a"}], "never closed")]:
        with pytest.raises(ValidationError, match=message):
            TypeAdapter(Watches).validate_python(watches)
