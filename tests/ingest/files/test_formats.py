import gzip
import io
import json
import sys
import tracemalloc
import zipfile
from contextlib import closing
from datetime import UTC, datetime

import openpyxl
import pytest

from crosscurrent.errors import UserError
from crosscurrent.ingest.files import FileReader
from crosscurrent.ingest.settings import RecordSettings
from tests.ingest.files.reading import json_lines, outcomes, read_all, write

ROWS = [
    {"id": 1, "time": "2024-03-05", "text": 'Trams stop; drivers say "no", again'},
    {"id": 2, "time": "2024-03-25", "text": "渡轮停航\ncafé shut"},
]
CLEAN = [(str(row["id"]), datetime.fromisoformat(f"{row['time']}T00Z").timestamp(), row["text"]) for row in ROWS]
CSV = 'id,time,text\n1,2024-03-05,"Trams stop; drivers say ""no"", again"\n2,2024-03-25,"渡轮停航\ncafé shut"\n'
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def write_with_pyarrow(columns, path):
    pytest.importorskip("pyarrow.parquet").write_table(pytest.importorskip("pyarrow").table(columns), path)


def separated_by(delimiter):
    return CSV.replace(",", delimiter).replace(f"{delimiter} again", ", again")


def essentials(documents):
    return [(document.id, document.time, document.text) for document in documents]


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


SAVED = {
    "clean.csv": CSV,
    "marked.CSV": "\ufeff" + CSV.rstrip(),
    "semicolons.csv": "sep=;\n" + separated_by(";"),
    "spaced.csv": separated_by(", "),
    "tabs.tsv": separated_by("\t"),
    "excel.txt": separated_by("\t"),
    "titled.csv": "Comments,,\nExported,2024-04-01,\n\n" + CSV + ",,\n  \n",
    "joined.csv": CSV.replace("\n2,", "\nid,time,text\n2,"),
    "chinese.csv": CSV.replace("id,time,text", "编号,发布时间 ,正文"),
    "day-first.csv": CSV.replace("2024-03-05", "05/03/2024").replace("2024-03-25", "25/03/2024"),
    "month-first.csv": CSV.replace("2024-03-05", "3/5/24").replace("2024-03-25", "3/25/24"),
    "serial.csv": CSV.replace("1,2024-03-05", "1.0,45356").replace("2024-03-25", "45376"),
    "decomposed.csv": CSV.replace("é", "e\u0301"),
    "zipped.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "clean.jsonl": JSONL,
    "windows.jsonl": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "old-mac.ndjson": JSONL.replace("\n", "\r"),
    "lines.json": JSONL,
    "lines.log": JSONL,
    "array.json": json.dumps(ROWS, indent=2),
    "array.jsonl": json.dumps(ROWS),
    "array.json.gz": gzip.compress(json.dumps(ROWS).encode(), mtime=0),
    "indented.jsonl": "".join(json.dumps(row, indent=2) for row in ROWS),
    "reply.json": json.dumps({"message": "ok", "authors": [{"id": 9}], "articles": ROWS}),
    "deep-reply.json": json.dumps({"data": {"page": {"items": ROWS}}}, indent=1),
    "nan.json": json.dumps([row | {"title": float("nan")} for row in ROWS]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_it_was_saved_gives_the_clean_result(tmp_path, name):
    assert essentials(read_all(write(tmp_path / name, SAVED[name]))) == CLEAN


@pytest.mark.parametrize("name", ["clean.csv", "tabs.tsv", "clean.jsonl", "array.json", "zipped.csv.gz"])
def test_standard_input_in_any_format(tmp_path, monkeypatch, name):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(write(tmp_path / name, SAVED[name]).read_bytes())))
    documents = read_all("-")
    assert essentials(documents) == CLEAN
    assert documents[0].source == "stdin"


@pytest.mark.parametrize("name", ["clean.csv", "clean.jsonl", "reply.json", "plain.txt"])
@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_another_encoding_is_named_in_the_error_and_read_once_set(tmp_path, name, encoding):
    content = SAVED.get(name, "渡轮停航\n").replace("Trams", "电车")
    path = write(tmp_path / name, content.encode(encoding))
    with pytest.raises(UserError, match=rf"{name}: .*not UTF-8.*encoding.*GBK.*utf-16"):
        read_all(path)
    assert read_all(path, encoding=encoding) == read_all(write(tmp_path / "utf-8" / name, content))


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    table = [["Posts"], [], [None, "ID", "Date", "Content"]]
    table += [[None, float(row["id"]), datetime.fromisoformat(row["time"]), row["text"]] for row in ROWS]
    path = save_workbook(tmp_path / "posts.xlsx", cover=[["Read me"]], posts=table, more=[["text"], ["one_x000D_two"]])
    documents = read_all(path)
    assert essentials(documents) == CLEAN
    assert documents[0].position == "posts.xlsx:4"
    assert outcomes(read_all(path, sheet="More")) == ["one\rtwo"]
    with pytest.raises(UserError, match="'cover', 'posts', 'more'"):
        read_all(path, sheet="missing")


def test_parquet_with_structs_lists_and_zones(tmp_path):
    columns = {
        "id": [1, 2],
        "time": [datetime.fromtimestamp(time, UTC) for _, time, _ in CLEAN],
        "post": [{"body": row["text"]} for row in ROWS],
        "vector": [[0.5, 1.0], [1.0, 0.5]],
    }
    write_with_pyarrow(columns, tmp_path / "posts [1].parquet")
    documents = read_all(tmp_path / "posts [1].parquet", fields={"text": "post.body"})
    assert essentials(documents) == CLEAN
    assert [document.vector for document in documents] == columns["vector"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "Well, time is up\n\n [Live] ferry \r\n", ["Well, time is up", "[Live] ferry"]),
        ("a.json", '["one", "two", 3]', ["one", "two", "[malformed]"]),
        ("a.json", '{"text": "post", "replies": [{"text": "reply"}]}', ["post", "reply"]),
        ("a.csv", "title,photo\nFerry halted,https://a.example/ferry-halted.jpg\n", ["Ferry halted"]),
        ("a.csv", "review\nslow, and cold\n", ["slow, and cold"]),
        ("a.csv", "id,text\n1,\n2\tstray\n3,a,b\n4,ok,,\n", ["", "[malformed]", "[malformed]", "ok"]),
        ("a.csv", 'id,text\n1,"open\n2,two\n3,"three"\n4,"open\n5,five\n', ['"open', "two", "three", '"open', "five"]),
        ("a.tsv", 'id\ttext\n1\t"No" she said\n2\t5" nails\n', ['"No" she said', '5" nails']),
        ("a.csv", b"id,text\n1,one\n2,\xff\xfe\n3,a\0b\n", ["one", "[undecodable]", "ab"]),
        (
            "a.jsonl",
            '{"text": "one"}\n{"text": "tw\nnull\n{"id": 4}\n{"te',
            ["one", *["[malformed]"] * 2, "", "[malformed]"],
        ),
        ("a.csv", "", []),
        ("a.csv", "id,text", []),
        ("a.json", "[]", []),
    ],
)
def test_a_bad_record_spoils_no_other(tmp_path, name, content, expected):
    assert outcomes(read_all(write(tmp_path / name, content))) == expected


@pytest.mark.parametrize(("name", "header"), [("a.jsonl", ""), ("a.csv", "text\n"), ("a.txt", "")])
@pytest.mark.parametrize("length", [101, 2_500_000])
def test_a_document_past_the_limit_is_rejected_with_its_line(tmp_path, name, header, length):
    texts = ["one", "x" * length, "three"]
    content = json_lines(*texts) if name == "a.jsonl" else header + "\n".join(texts)
    records = read_all(write(tmp_path / name, content), max_document_characters=100)
    assert outcomes(records) == ["one", "[too large]", "three"]
    assert records[2].position == f"{name}:{3 + bool(header)}"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "Export\nid,kind,words\n1,text,hello\n", "no text column.*'id', 'kind', 'words'.*fields.text"),
        ("a.csv", "content,body\na,b\n", "'content' or 'body'"),
        ("a.csv", "title,story\nStorm,The ferry is halted\n", "'title' or 'story'"),
        ("a.csv", "text,text\na,b\n", "could be in 'text' or"),
        ("a.jsonl", '{"post": {"words": "a"}}\n', "'post.words'"),
        ("a.json", '{"rows": [{"words": "a"}]}', "'words'"),
        ("a.csv", "text,date\na,03/04/2024\nb,05/06/2024\n", "row 2.*03/04/2024.*date_order"),
        ("a.csv", "text,date\na,03/04/2024\nb,13/04/2024\nc,04/13/2024\n", "date_order"),
        ("a.jsonl", "{'text': 'a'}\n" * 3, "Row 1.*not JSON"),
        ("a.json", '[{"text": "a"},\n{"text": "b', "line 2.*cut short"),
        ("a.json", '[{"text": "a"}', "cut short"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode(), mtime=0)[:-20], "ended before"),
        ("a.parquet", "PAR1 and no more", "not a whole Parquet"),
        ("a.xlsx", "PK\3\4 and no more", "not a whole xlsx"),
        ("a.xls", "\xd0\xcf", "save it as CSV"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(tmp_path, name, content, cause):
    with pytest.raises(UserError, match=f"{name}: .*{cause}"):
        read_all(write(tmp_path / name, content))


def test_a_later_files_fault_is_found_before_any_reading(tmp_path):
    paths = [write(tmp_path / "a.csv", CSV), write(tmp_path / "b.csv", "words\nferry\n")]
    with pytest.raises(UserError, match=r"b\.csv"):
        FileReader(None, list(map(str, paths)), RecordSettings(), {})


def test_a_mistyped_field_lists_the_columns(tmp_path):
    with pytest.raises(UserError, match=r"'when'.*fields\.time.*'id', 'time', 'text'"):
        read_all(write(tmp_path / "a.csv", CSV), fields={"time": "when"})


@pytest.mark.parametrize("name", ["big.json", "big.jsonl", "big.csv"])
def test_memory_does_not_follow_the_size_of_a_file(tmp_path, name):
    texts = ["渡轮 ferry " * 300] * 3_000
    content = {"big.json": json.dumps(texts), "big.jsonl": json_lines(*texts), "big.csv": "\n".join(["text", *texts])}
    path = write(tmp_path / name, content[name])
    tracemalloc.start()
    try:
        with closing(FileReader(None, [str(path)], RecordSettings(), {})) as reader:
            count = sum(len(records) for records in iter(lambda: reader.read(20), []))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count == len(texts)
    assert peak < path.stat().st_size / 4


def test_a_whole_parquet_file_that_cannot_be_read_is_not_called_cut_short(tmp_path):
    path = tmp_path / "a.parquet"
    write_with_pyarrow({"text": ["one"]}, path)
    write(path, b"PAR1" + b"\xff" * 20 + path.read_bytes()[24:])
    with pytest.raises(UserError, match=r"DuckDB.*cannot read something in it"):
        read_all(path)


def test_a_workbook_with_a_vast_cell_is_refused_before_it_is_loaded(tmp_path):
    small = zipfile.ZipFile(save_workbook(tmp_path / "small.xlsx", posts=[["text"], ["ferry"]]))
    with small, zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as vast:
        for name in small.namelist():
            vast.writestr(name, small.read(name).replace(b"ferry", b"x" * 20 * 2**20))
    with pytest.raises(UserError, match="over 16 MiB"):
        read_all(tmp_path / "a.xlsx")
