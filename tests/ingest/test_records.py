from datetime import datetime, time

import numpy as np
import pandas as pd
import pytest

from crosscurrent.errors import UserError
from crosscurrent.ingest.documents import Document
from crosscurrent.ingest.records import RecordParser, parse_rows
from crosscurrent.ingest.settings import RecordSettings


def parse(record, **options):
    return RecordParser("wire", RecordSettings(**options)).parse(record, "here", "default")


@pytest.mark.parametrize(
    "names",
    [
        ("id", "text", "time", "title", "url", "label"),
        (" ID ", "Content", "Published At", "HEADLINE", "Link", "Label"),
        ("_id", "body", "created_at", "title", "permalink", "label"),
        ("编号", "正文", "发布时间", "标题", "链接", "标签"),
    ],
)
def test_usual_names_are_recognised(names):
    record = dict(zip(names, [7, "Ferry halted", "1971-01-01T00:00Z", "Storm", "http://a.example", 2], strict=True))
    assert parse(record) == Document(
        "wire", "7", "Ferry halted", "here", 365 * 86_400, "record", "Storm", "http://a.example", "2"
    )


def test_fields_map_nested_dotted_and_several_columns():
    record = {"post": {"Parts": ["Ferry", "halted"], "ids": [4, 5]}, "a.b": "again", "time": "1999-01-01", "text": "no"}
    document = parse(record, fields={"text": ["post.parts", "a.b"], "id": "post.ids.1", "time": ""})
    assert (document.text, document.id, document.time) == ("Ferry\nhalted\nagain", "5", None)


@pytest.mark.parametrize(
    ("day", "clock"),
    [
        ("1/1/1971", "1:30 AM"),
        ("25934", "1:30"),
        (datetime(1971, 1, 1), time(1, 30)),
        ("1999-01-01", "1971-01-01 01:30"),
    ],
)
def test_a_date_and_a_time_in_two_columns(day, clock):
    assert parse({"Date": day, "Time": clock, "text": "Ferry"}).time == 365 * 86_400 + 5_400


def test_a_title_alone_is_the_text():
    assert parse({"headline": "Ferry halted"}) == Document("wire", "default", "Ferry halted", "here")


def test_the_source_is_the_jobs_unless_a_field_is_named():
    record = {"text": "Ferry halted", "source": " harbour "}
    assert parse(record).source == "wire"
    assert parse(record, fields={"source": "source"}).source == "harbour"
    assert parse({"text": "Ferry halted"}, fields={"source": "source"}).source == "wire"


@pytest.mark.parametrize(
    ("written", "read"),
    [(7, "7"), (7.0, "7"), (" 7.0", "7"), (0, "0"), ("007", "007"), ("7.10", "7.10"), (2**70, str(2**70))]
    + [(absent, "default") for absent in ("", None, float("nan"), "1.23457E+17", 1.23457e17)],
)
def test_ids_are_strings(written, read):
    assert parse({"id": written, "text": "Ferry halted"}).id == read


def test_nuls_and_lone_surrogates_reach_no_field():
    document = parse(dict.fromkeys(["id", "text", "title", "url", "label"], "a\0b\ud83d"))
    assert {document.id, document.text, document.title, document.url, document.label} == {"ab\ufffd"}


@pytest.mark.parametrize("text", [None, "", float("nan")])
def test_an_empty_text_is_still_a_document(text):
    assert parse({"id": "1", "text": text}) == Document("wire", "1", "", "here")


@pytest.mark.parametrize(
    ("record", "reason", "detail"),
    [
        ({"id": 1, "words": "Ferry", "by": {"name": "x"}}, "no text field", "'id', 'words', 'by.name'"),
        ({"id": 1, "content": "Ferry", "body": "halted"}, "no text field", "'content' or 'body'"),
        ({"id": 1, "text": {"en": "Ferry"}}, "malformed", "fields.text"),
        ({"id": 1, "text": "Ferry halted again"}, "too large", "max_document_characters is 12"),
    ],
)
def test_a_bad_record_is_set_aside_with_the_cause(record, reason, detail):
    reject = parse(record, max_document_characters=12)
    assert (reject.reason, reject.id, reject.position) == (reason, "1", "here")
    assert detail in reject.detail


def test_an_unreadable_time_keeps_the_document_and_warns_once(caplog):
    documents = list(parse_rows([{"text": "Ferry", "time": "昨天"}] * 2, "wire", RecordSettings()))
    assert [(document.text, document.time) for document in documents] == [("Ferry", None)] * 2
    assert caplog.text.count("昨天") == 1


def test_json_values_that_cannot_be_decoded_are_rejects():
    parser = RecordParser("wire", RecordSettings())
    values = [b'{"text": "Ferry", "score": NaN}', b'{"text": "Fer', b"\xff\xfe", b"[1]", b"[" * 100_000]
    good, *bad = (parser.parse_json(value, "here", "1") for value in values)
    assert good.text == "Ferry"
    assert [reject.reason for reject in bad] == ["malformed", "undecodable", "malformed", "malformed"]


@pytest.mark.parametrize("vector", [[0.5, -1], np.array([0.5, -1], np.float32), "[0.5, -1]", "[ 0.5 -1. ]"])
def test_a_users_own_vector(vector):
    assert parse({"text": "Ferry", "embedding": vector}).vector == [0.5, -1]


@pytest.mark.parametrize("vector", ["mosquito", [1, float("nan")], [], None, [[1]]])
def test_a_bad_vector_matters_only_where_one_is_asked_for(vector):
    assert parse({"text": "Ferry", "vector": vector}).vector is None
    assert parse({"text": "Ferry", "vector": vector}, fields={"vector": "vector"}).reason == "malformed"


def test_rows_of_a_data_frame():
    frame = pd.DataFrame(
        {
            "Text": ["Ferry halted", None],
            "source": pd.array(["harbour", None], "string"),
            "id": [7, None],
            "time": pd.to_datetime(["1971-01-01", None], utc=True),
        }
    )
    expected = [
        Document("harbour", "7", "Ferry halted", "row 0", 365 * 86_400, "record"),
        Document("main", "1", "", "row 1"),
    ]
    assert list(parse_rows(frame, "main", RecordSettings())) == expected
    assert list(parse_rows(frame.set_index("time"), "main", RecordSettings())) == expected


def test_plain_strings_are_numbered_on_from_earlier_calls():
    documents = parse_rows(iter(["Ferry", "Tram"]), "main", RecordSettings(), first_number=5)
    assert [(document.id, document.text) for document in documents] == [("5", "Ferry"), ("6", "Tram")]
    assert next(parse_rows(["Ferry"], "main", RecordSettings(fields={"text": "post"}))).text == "Ferry"


@pytest.mark.parametrize(("rows", "message"), [("Ferry halted", "not a str"), ([{"words": "Ferry"}], "'words'")])
def test_rows_that_are_no_documents_are_refused(rows, message):
    with pytest.raises(UserError, match=message):
        list(parse_rows(rows, "main", RecordSettings()))


def test_an_ignored_column_of_several_sources_is_warned_of_once(monkeypatch):
    warnings = []
    monkeypatch.setattr(
        "crosscurrent.ingest.records.log.warning", lambda message, *values: warnings.append(message % values)
    )
    parser = RecordParser("all", RecordSettings())
    records = [parser.parse({"text": "hello", "source": name}, f"line {n}", str(n)) for n, name in enumerate("aabc")]
    assert {record.source for record in records} == {"all"}
    assert [warning.partition(":")[0] for warning in warnings] == ["line 2"]
