import gzip

import pytest

from crosscurrent.errors import UserError
from tests.ingest.files.reading import json_lines, outcomes, read_all, write


def test_each_file_is_a_source_unless_a_column_or_the_job_names_one(tmp_path):
    paths = [
        write(tmp_path / "wire.jsonl.gz", gzip.compress(json_lines("one").encode())),
        write(tmp_path / "mixed.csv", "source,text\nblog,two\n,three\n"),
    ]
    assert [document.source for document in read_all(*paths)] == ["wire", "blog", "mixed"]
    assert [document.source for document in read_all(*paths, source="all")] == ["all"] * 3


def test_files_of_one_name_are_told_apart(tmp_path):
    for month in ("march", "april"):
        write(tmp_path / month / "posts.jsonl", json_lines("same", "same"))
    documents = read_all(tmp_path / "*" / "posts.jsonl")
    assert {document.source for document in documents} == {"march/posts.jsonl", "april/posts.jsonl"}
    assert len({document.id for document in documents}) == 4


def test_default_ids_do_not_depend_on_where_the_files_lie(tmp_path):
    here, there = (read_all(write(tmp_path / place / "a.jsonl", json_lines("one", "two"))) for place in "xy")
    assert here == there
    assert here[1].id.startswith("a.jsonl:2:")


def test_a_folder_of_texts_is_one_source_with_a_document_a_file(tmp_path):
    folder = tmp_path / "letters [old]"
    for name in ("a.txt", "inner/b.TXT", ".hidden.txt", "~$lock.xlsx", "photo.jpg"):
        write(folder / name, f"{name}\r\nsecond line\n")
    write(folder / "z.txt", "渡轮".encode("gbk"))
    records = read_all(folder)
    assert outcomes(records) == ["a.txt\nsecond line", "inner/b.TXT\nsecond line", "[undecodable]"]
    assert {record.source for record in records} == {"letters [old]"}
    assert outcomes(read_all(folder / "a*.txt")) == ["a.txt", "second line"]
    assert outcomes(read_all(folder / "a*.txt", format="document")) == ["a.txt\nsecond line"]


def test_a_file_that_two_patterns_name_is_read_once(tmp_path):
    for name in ("b.jsonl", "deep/er/a.jsonl", "c.jsonl.part"):
        write(tmp_path / name, json_lines(name))
    assert outcomes(read_all(tmp_path / "deep" / ".." / "b.jsonl", tmp_path / "**" / "*")) == [
        "b.jsonl",
        "deep/er/a.jsonl",
    ]


@pytest.mark.parametrize("pattern", ["missing.csv", "*.csv", "missing/*.csv", "."])
def test_a_pattern_that_names_nothing_is_refused(tmp_path, pattern):
    with pytest.raises(UserError, match="no file"):
        read_all(tmp_path / pattern)


def test_a_job_refuses_standard_input():
    with pytest.raises(UserError, match="standard input"):
        read_all("-", source="wire")
