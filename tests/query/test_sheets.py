import csv
import io
from datetime import UTC, datetime

import numpy as np
import openpyxl
import pandas as pd
from openpyxl.utils.escape import unescape

from crosscurrent.query import sheets

TEXTS = ["=1+1", "#N/A", "007", " padded ", "颱風 😡\n\x1b[2J\r", "_x0041_"]


def workbook(columns, rows):
    output = io.BytesIO()
    sheets.write_rows(columns, rows, "xlsx", output)
    return openpyxl.load_workbook(output)


def test_text_stays_text_in_a_workbook():
    cells = [row[0] for row in workbook(["=A1"], [{"=A1": text} for text in TEXTS]).active.iter_rows()]
    assert [unescape(cell.value) for cell in cells] == ["=A1", *TEXTS]
    assert {cell.data_type for cell in cells} == {"s"}


def test_numbers_and_times_keep_their_types_where_a_workbook_can_hold_them():
    moment, old = datetime(2026, 3, 5, 8, 30, tzinfo=UTC), datetime(1850, 1, 1, tzinfo=UTC)
    row = dict(zip("abcdefg", [2.5, True, moment, 2**60, old, float("nan"), [1, 2]], strict=True))
    [_, values] = workbook(row, [row]).active.values
    assert values == (2.5, True, moment.replace(tzinfo=None), str(2**60), old.isoformat(), None, "1, 2")


def test_a_workbooks_limits_are_met_and_announced(monkeypatch, caplog):
    monkeypatch.setattr(sheets, "MAX_SHEET_ROWS", 3)
    book = workbook(["text"], [{"text": text} for text in ["a", "b", "c", "😡" * 20_000]])
    first, second = ([value for (value,) in sheet.values] for sheet in book)
    assert (first, second) == (["text", "a", "b"], ["text", "c", "😡" * 16_383 + "…"])
    assert "2 sheets" in caplog.text and "1 text cut short" in caplog.text


def test_a_frame_is_written_with_empty_cells_for_nulls():
    frame = pd.DataFrame({"@a": pd.array([-1, None], "Int64"), "b": pd.to_datetime(["2026-03-05", None], utc=True)})
    output = io.BytesIO()
    sheets.write_frame(frame.assign(c=[np.array([1, 2]), "-2+3"]), "csv", output)
    rows = list(csv.reader(io.StringIO(output.getvalue().decode())))
    assert rows == [["'@a", "b", "c"], ["-1", "2026-03-05T00:00:00+00:00", "1, 2"], ["", "", "'-2+3"]]
