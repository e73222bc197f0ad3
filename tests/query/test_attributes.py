"""What is a number is decided for a whole column, from cells that are stored as they were typed."""

from pathlib import Path

import pandas as pd
import pytest

from benchmarks.made_runs import store_run
from crosscurrent.errors import UserError
from crosscurrent.ingest.numbers import read_number
from crosscurrent.ingest.records import parse_rows
from crosscurrent.ingest.settings import RecordSettings
from crosscurrent.query.analysis import Analysis
from crosscurrent.query.attributes import as_number, attribute_types
from crosscurrent.query.filters.conditions import compile_filter
from crosscurrent.query.splits import split_by
from crosscurrent.store.snapshot import Snapshot

COUNTS = pd.read_csv(Path(__file__).parents[1] / "fixtures/cases/abbreviated-counts.csv", dtype=str)["liked_count"]
COLUMNS = {
    "liked_count": COUNTS,
    "app": ["3.1", "3.10", "3.9"] * 6,
    "price": ["$4.50", "n/a", "1,250.00"] * 6,
    "stars": ["5", "five", "2"] * 6,
    "version": ["2.10", "2.11", "2.10"] * 6,
    "since": ["2025-03-01", "15 March 2025", ""] * 6,
}


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    documents = parse_rows(pd.DataFrame(COLUMNS).assign(text="Ferry", time="2026-01-01"), "shop", RecordSettings())
    frame = pd.DataFrame(
        {"attributes": [each.attributes for each in documents], "source": "a", "text": "a", "topic": 0}
    )
    return Snapshot(store_run(tmp_path_factory.mktemp("typed"), frame, {(0, None): ["ferry"]}, {0: 0}))


def count(snapshot, where):
    condition = compile_filter(snapshot, where)
    return snapshot.execute(f"SELECT count(*) FROM documents WHERE {condition.sql}", condition.parameters).fetchall()[
        0
    ][0]


@pytest.mark.parametrize(
    ("where", "documents"),
    [
        ("liked_count>1000", 9),
        ("liked_count:12000", 3),
        ("app:3.1", 6),
        ("app:3.10", 6),
        ("price<5", 6),
        ("price:1250", 6),
        ("stars>3 NOT stars:five", 6),
    ],
)
def test_filters(snapshot, where, documents):
    assert count(snapshot, where) == documents


@pytest.mark.parametrize(
    ("where", "cause"),
    [("stars>3", "'five'"), ("version>2.9", "no order"), ("app>3.2", "no order"), ("since>2025-01-01", "would skip")],
)
def test_a_comparison_never_skips_values_in_silence(snapshot, where, cause):
    with pytest.raises(UserError, match=cause):
        count(snapshot, where)


def test_splits_go_by_the_whole_column(snapshot):
    assert split_by(Analysis(snapshot), "app").values == {"3.1": 6, "3.10": 6, "3.9": 6}
    assert list(split_by(Analysis(snapshot), "liked_count").values)[-2:] == ["12000", "100000"]


def test_types(snapshot):
    assert {name for name, kind in attribute_types(snapshot).items() if kind == "number"} == {"liked_count", "price"}


def test_python_and_sql_read_numbers_alike(snapshot):
    numbers = {"1.2万": 12_000, "10万+": 100_000, "3.4K": 3_400, "-$1,250.50": -1250.5, "4,5": 4.5, "12 %": 12, "４": 4}
    numbers |= dict.fromkeys(["007", "1.2.3", "five", "", "nan", "1-5"])
    assert {text: read_number(text) for text in numbers} == numbers
    assert (
        dict(snapshot.execute(f"SELECT t, {as_number('t')} FROM unnest(?) AS _(t)", [list(numbers)]).fetchall())
        == numbers
    )
