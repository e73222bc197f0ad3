import json
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from crosscurrent.ingest.records import RecordParser, parse_rows
from crosscurrent.ingest.settings import RecordSettings
from crosscurrent.ingest.sources import read_files

TABLE = {
    "text": ["Late again", "Fine"],
    "stars": [3, 5],
    "price": [4.5, 1234.25],
    "area": ["01234", "94107"],
    "zip": [94107, 10001],
    "order": ["1768500000000000001", None],
    "verified": [True, False],
}
TYPED = [
    {"stars": 3, "price": 4.5, "area": "01234", "zip": "94107", "order": "1768500000000000001", "verified": True},
    {"stars": 5, "price": 1234.25, "area": "94107", "zip": "10001", "verified": False},
]
SAVE = {
    "a.csv": lambda frame, path: frame.to_csv(path),
    "german.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=","),
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.xlsx": lambda frame, path: frame.to_excel(path),
}


def kept(record, **options):
    document = RecordParser("wire", RecordSettings(**options)).parse(
        {"text": "Ferry", "time": 1710484200} | record, "here", "1"
    )
    return json.loads(document.attributes or "{}")


@pytest.mark.parametrize("name", [*SAVE, "frame"])
def test_every_kind_of_input_gives_the_same_typed_values(tmp_path, name):
    settings = RecordSettings(attributes=list(TYPED[0]))
    if name in SAVE:
        SAVE[name](pd.DataFrame(TABLE), tmp_path / name)
        documents = read_files([str(tmp_path / name)], settings)
    else:
        documents = parse_rows(pd.DataFrame(TABLE), "wire", settings)
    assert [document.attributes for document in documents] == [json.dumps(row, separators=(",", ":")) for row in TYPED]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[
            (" 3 ", 3),
            ("3.0", 3.0),
            ("3.10", "3.10"),
            ("$4.50", "$4.50"),
            ("-0.5", -0.5),
            ("1,234", 1234),
            ("12 345", 12345),
            (Decimal("4.50"), 4.5),
        ],
        *[(np.float32(0.1), 0.1), (np.int8(3), 3), (np.True_, True), (date(2024, 3, 15), "2024-03-15")],
        *[(2**70, None), ("1e+999", "1e+999"), ("+4420", "+4420"), ("1.2.3", "1.2.3"), ("a\0\ud83d", "a\ufffd")],
        *[(absent, None) for absent in ("", None, float("nan"), float("inf"), pd.NA, pd.NaT, [1], {"a": 1}, b"\0")],
    ],
)
def test_a_cells_type(cell, value):
    found = kept({"own": cell}).get("own")
    assert (found, type(found)) == (value, type(value))


def test_numbers_as_a_spreadsheet_shows_them_are_kept_as_typed(tmp_path):
    rows = ["one,$3.50,NA", "two,４,EU", "three,n/a,EU", "four,#DIV/0!,EU", "five,5 %,EU"]
    (tmp_path / "a.csv").write_text("\n".join(["id,text,price,region", *(f",{row}" for row in rows), "Total,,12.5,"]))
    found = [json.loads(document.attributes) for document in read_files([str(tmp_path)], RecordSettings())]
    assert [values.get("price") for values in found] == ["$3.50", "４", "n/a", "#DIV/0!", "5 %"]
    assert found[0]["region"] == "NA"


def test_the_setting_chooses_the_columns():
    record = {"Stars": 3, "user": {"region": "north"}, "tags": ["a", "b"], "Access Token": "x", "id": 7}
    assert kept(record) == {"Stars": 3}
    assert kept(record, attributes=[]) == {}
    assert kept(record, attributes="stars, user.region,tags") == {"stars": 3, "user.region": "north", "tags": "a, b"}


def test_an_exported_document_keeps_its_attributes():
    record = {"attributes": {"stars": 3, "region": "north"}}
    assert (kept(record), kept(record, attributes=["stars"])) == (record["attributes"], {"stars": 3})


def test_the_limits_hold_and_are_said(caplog):
    assert len(kept({f"q{number}": 1 for number in range(300)})) == 100
    assert len(kept({"notes": "x" * 10_000}, attributes=["notes"])["notes"]) == 500
    assert "'notes' are cut" in caplog.text
    assert "Only 100 attributes" in caplog.text


def test_a_records_own_language_comes_before_the_setting():
    rows = [{"text": "Ferry", "Lang": language} for language in ("en-GB", "und", None)]
    assert [row.language for row in parse_rows(rows, "wire", RecordSettings(language="DE"))] == ["en", "de", "de"]


def test_each_kind_of_file_is_described_once(tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("Review,Date,stars\nLate again,2024-03-15T06:30Z,3\n")
    (tmp_path / "c.csv").write_text("text,source\nFine,forum\n")
    lines = []
    list(read_files([str(tmp_path)], RecordSettings(attributes=["stars"]), lines.append))
    assert lines == [
        "a.csv: text from 'Review'; time from 'Date'; no source column; attributes kept: 'stars'",
        "c.csv: text from 'text'; no time column; source from 'source'; attributes kept: none; "
        "attributes not found: 'stars'",
    ]
