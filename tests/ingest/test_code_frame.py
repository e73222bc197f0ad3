import openpyxl
import pytest

from crosscurrent.config import Job, validated
from crosscurrent.errors import UserError

ROWS = [
    ["Code", "Label", "Definition", "Keywords", "Example 1", "Example 2"],
    [101, "Charged twice", "Two payments for one ride", "double, twice", "I was billed two times", "Paid again, why?"],
    [None, None, None, None, "You took it twice", None],
    [102, "Rude driver", None, None, None, None],
]
SEEDS = [
    {
        "name": "Charged twice",
        "words": ("double", "twice"),
        "description": "Two payments for one ride",
        "examples": ("I was billed two times", "Paid again, why?", "You took it twice"),
    },
    {"name": "Rude driver", "words": (), "description": "", "examples": ()},
]


def seeds_in(path):
    return [seed.model_dump() for seed in validated(Job, {"seed_topics": path.name}, path.parent).seed_topics]


@pytest.mark.parametrize("title", [[], [["Our code frame, 2026"], []]])
def test_a_workbook_is_read(tmp_path, title):
    workbook = openpyxl.Workbook()
    for row in title + ROWS:
        workbook.active.append(row)
    workbook.save(tmp_path / "frame.xlsx")
    assert seeds_in(tmp_path / "frame.xlsx") == SEEDS


def test_a_csv_file_is_read_as_excel_saves_it(tmp_path):
    lines = (";".join(str(cell or "") for cell in row) + "\r\n" for row in ROWS)
    (tmp_path / "frame.csv").write_bytes("".join(lines).encode("utf-8-sig"))
    assert seeds_in(tmp_path / "frame.csv") == SEEDS


@pytest.mark.parametrize(("name", "header"), [("frame.txt", ""), ("frame.csv", "Name\n")])
def test_names_alone_are_enough(tmp_path, name, header):
    (tmp_path / name).write_text(header + "Price\nWaiting time\n")
    assert [seed["name"] for seed in seeds_in(tmp_path / name)] == ["Price", "Waiting time"]
    assert [seed.name for seed in Job(seed_topics=["Price"]).seed_topics] == ["Price"]


def test_a_wrong_file_gets_a_message(tmp_path):
    (tmp_path / "frame.csv").write_text("a,b\n1,2\n")
    with pytest.raises(UserError, match=r"needs a column called name, label or code\. It has: a, b"):
        seeds_in(tmp_path / "frame.csv")
    (tmp_path / "frame.csv").write_bytes("名称\n价格\n".encode("gbk"))
    with pytest.raises(UserError, match="Save it as CSV UTF-8"):
        seeds_in(tmp_path / "frame.csv")
    with pytest.raises(UserError, match="cannot read the seed topics"):
        seeds_in(tmp_path / "missing.csv")
