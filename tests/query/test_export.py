import json

import pandas as pd
import pytest
from click.testing import CliRunner

from benchmarks.made_runs import store_run
from crosscurrent.cli.app import crosscurrent
from crosscurrent.errors import UserError
from tests.city import at

ROWS = [
    ("shop", 0, "I want a refund", '{"stars":1,"theme":"money"}'),
    ("forum", 0, "refund came", '{"stars":5}'),
    ("shop", 1, "late again", '{"stars":2}'),
    ("shop", None, "hm", None),
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    frame = pd.DataFrame(ROWS, columns=["source", "topic", "text", "attributes"])
    frame = frame.assign(time=[at(f"2026-03-0{day}T12:00") for day in (1, 2, 3, 4)], round=range(4))
    path = tmp_path_factory.mktemp("export")
    store_run(path, frame, {(0, None): ["refund"], (1, None): ["late"]}, {0: 0, 1: 0})
    return path


def export(*arguments):
    result = CliRunner().invoke(crosscurrent, ["export", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_json_lines_hold_attributes_as_an_object_and_name_the_topic(run):
    rows = export(run, "documents", "--where", "source:shop", "--since", "2026-03-02")
    assert [(row["attributes"], row["topic_name"]) for row in rows] == [({"stars": 2}, "late"), ({}, None)]


@pytest.mark.parametrize(("name", "read"), [("a.csv", pd.read_csv), ("A.XLSX", pd.read_excel)])
def test_a_spreadsheet_has_a_column_for_each_attribute(run, tmp_path, name, read):
    export(run, "documents", "--where", "refund", "--to", tmp_path / name)
    found = read(tmp_path / name)[["topic_name", "theme", "stars", "attributes.theme"]].fillna("")
    assert found.to_numpy().tolist() == [["refund", 0, 1, "money"], ["refund", 0, 5, ""]]


def test_a_filtered_summary_counts_only_the_matching_documents(run, tmp_path):
    [topic] = export(run, "topics", "--where", "stars:<3", "--until", "2026-03-02")
    assert (topic["name"], topic["documents"], topic["sources"]) == ("refund", 1, 1)
    assert [row["word"] for row in export(run, "topic_words", "--where", "late")] == ["late"]
    assert [row["source"] for row in export(run, "topic_sources", "--where", "stars:5")] == ["forum"]
    export(run, "themes", "--where", "refund", "--to", tmp_path / "themes.parquet")
    assert pd.read_parquet(tmp_path / "themes.parquet")[["documents", "topics"]].to_numpy().tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("topics --to a.pdf", r"cannot write a \.pdf file"),
        ("topics --to a.xlsx --format csv", "would hold csv"),
        ("metrics --where late --to a.csv", "not to metrics"),
    ],
)
def test_a_refused_export_leaves_no_file(run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=message):
        export(run, *arguments.split())
    assert not list(tmp_path.iterdir())
