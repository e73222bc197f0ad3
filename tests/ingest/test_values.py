"""No value is altered, and no row is made up or fused. The files in fixtures/cases are model-written."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest

from crosscurrent.errors import UserError
from crosscurrent.ingest.language.platforms import is_placeholder
from crosscurrent.ingest.language.table import LANGUAGES, word_lists
from crosscurrent.ingest.records import RecordParser, parse_rows
from crosscurrent.ingest.settings import RecordSettings
from crosscurrent.ingest.sources import read_files
from tests.ingest.files.reading import outcomes, read_all, write

CASES = Path(__file__).parents[1] / "fixtures" / "cases"
FERRY, TRAM, RENT = "Ferries resume after the typhoon", "Tram drivers vote to strike", "The council caps rents"
TIME = 1710484200  # 2024-03-15 06:30 UTC


def column(documents, name):
    return [json.loads(document.attributes or "{}").get(name) for document in documents]


def moment(document):
    return datetime.fromtimestamp(document.time, UTC).strftime("%Y-%m-%d %H:%M")


def test_short_rows_stay_apart():
    assert outcomes(read_all(CASES / "short-rows.csv"))[1:] == ["lost my bag", "great service", "seat was broken"]


@pytest.mark.parametrize("as_workbook", [False, True])
@pytest.mark.parametrize(("name", "count"), [("qualtrics.csv", 30), ("total-row.csv", 8)])
def test_questions_and_totals_are_no_documents(tmp_path, name, count, as_workbook):
    path = tmp_path / "a.xlsx" if as_workbook else CASES / name
    if as_workbook:
        pd.read_csv(CASES / name).to_excel(path, index=False)
    documents = read_all(path)
    assert len(documents) == count
    assert all(document.time and document.text.count(" ") > 3 for document in documents)


@pytest.mark.parametrize(
    ("first", "last", "is_record"),
    [
        (",UTC,stars", "Grand total:,,12", False),
        ("(text),,(1-5)", "合计,,12", False),
        ("What was it like?,When,How many stars", "Average,,3", True),
        ("-,-,-", "```", False),
        ("string,date,integer", "Summe,,12", False),
        ("Great,,five", "Total rubbish,,1", True),
        ("Great,unknown,n/a", "Total,2024-03-15,1", True),
    ],
)
def test_a_row_of_units_is_told_from_a_record(tmp_path, first, last, is_record):
    rows = "".join(f"{text},2024-03-15,4\n" for text in (FERRY, TRAM, RENT))
    texts = outcomes(read_all(write(tmp_path / "a.csv", f"text,time,rating\n{first}\n{rows}")))
    assert len(texts) == 3 + is_record
    texts = outcomes(read_all(write(tmp_path / "a.csv", f"text,time,rating\n{rows}{last}\n")))
    assert len(texts) == 3 + (is_record and not last.startswith("Average"))


def test_a_chat_log():
    documents = read_all(CASES / "chat-log.txt")
    assert len(documents) == 60
    assert (moment(documents[0]), documents[0].text.count("\n")) == ("2026-03-02 09:00", 1)
    assert all(document.time and "Quill" not in document.text for document in documents)
    assert column(documents, "sender")[:2] == ["Mara Quill", "Tobin Ash"]


@pytest.mark.parametrize(
    "opening",
    [
        "15/03/2024, 06:30 - Ann Lee: ",
        "[3/15/24, 6:30:00\u202fAM] Ann: ",
        "[06:30, 15.03.2024] Ann: ",
        "[2024-03-15 06:30:00] <ann> ",
        "2024-03-15T07:30:00+01:00 ",
        "2024-03-15 06:30:00 小明(12345)\n",
        "Mar 15, 2024 6:30 AM\t",
    ],
)
def test_other_stamped_texts(tmp_path, opening):
    texts = [FERRY, f"{TRAM} on Monday, and the buses will not run for a week either\nsays the union", RENT]
    documents = read_all(write(tmp_path / "a.txt", "".join(f"{opening}{text}\n" for text in texts)))
    assert [(document.text, document.time) for document in documents] == [(text, TIME) for text in texts]


def test_records_of_several_lines_are_refused_until_the_format_is_named(tmp_path):
    path = write(tmp_path / "a.txt", f"{FERRY}\n{TRAM}\n\n" * 2 + f"{FERRY}\n{TRAM}\n---\n{RENT}")
    with pytest.raises(UserError, match="several lines"):
        read_all(path)
    assert outcomes(read_all(path, format="paragraphs")) == [f"{FERRY}\n{TRAM}"] * 3 + [RENT]
    with pytest.raises(UserError, match="do not begin with them"):
        read_all(write(tmp_path / "b.txt", f"Ann, [15.03.2024 06:30]\n{FERRY}\n" * 3))


def test_versions_are_kept_as_typed():
    documents = read_all(CASES / "play-console-utf16.csv", encoding="utf-16")
    assert column(documents, "App Version Name")[:2] == ["3.1", "3.10"]
    assert moment(documents[0]) == "2026-03-02 09:00"


def test_one_columns_decimal_comma_shows_anothers_thousands():
    documents = read_all(CASES / "thousands-points.csv")
    assert (column(documents, "views")[:3], column(documents, "rating")[:2]) == ([1250, 12, 3400], [4.5, 1.5])


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["1.250", "2.000.000"], {}, [1250, 2_000_000]),
        (["1.250", "0.125"], {}, ["1.250", 0.125]),
        (["1.251", "12"], {"decimal_mark": ","}, [1251, 12]),
        (["1.250", "12"], {"decimal_mark": "."}, ["1.250", 12]),
        (["1,234", "1,2,3"], {}, ["1,234", "1,2,3"]),
    ],
)
def test_the_decimal_mark_is_the_whole_columns(cells, options, values):
    documents = parse_rows([{"text": FERRY, "own": cell} for cell in cells], "a", RecordSettings(**options))
    assert column(documents, "own") == values


PRIVATE = {
    **dict.fromkeys(["secret_key", "Authorization", "pwd", "cookies", "accessToken", "密码", "user_id"], "x"),
    **dict.fromkeys(["E-Mail", "Billing Address", "zip", "first_name", "lat"], "7"),
    "contact": "ann@a.example",
    "origin": "192.0.2.7",
    "call": "+44 20 7946 0000",
    "ref": "sk_live_4eC39HqLyjWDarjtT1zdp7dc",
    "notes": "Rang twice about her husband's illness and asked us to call back",
}
PUBLIC = {"stars": 3, "region": "North East", "since": "15 March 2024", "email_verified": True, "ip_location": "浙江"}


@pytest.mark.parametrize("sampled", [0, 1, 30])
def test_only_numbers_dates_and_categories_are_kept_unless_named(sampled):
    record = {"text": FERRY, "time": TIME} | PRIVATE | PUBLIC
    for attributes, kept in ((None, PUBLIC), (["contact"], {"contact": PRIVATE["contact"]})):
        parser = RecordParser("a", RecordSettings(attributes=attributes), sample=[record] * sampled)
        assert json.loads(parser.parse(record, "here", "1").attributes) == kept


def test_values_that_never_repeat_are_identifiers():
    rows = [{"text": FERRY, "who": f"ann{n}", "ticket": 700_000_000 + n, "plan": "ab"[n % 2]} for n in range(30)]
    assert next(parse_rows(rows, "a", RecordSettings())).attributes == '{"plan":"a"}'


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_the_list_of_attributes_is_complete(tmp_path, name):
    frame = pd.DataFrame({"text": [FERRY] * 150, "coupon": [None] * 149 + ["spring"], "email": "ann@a.example"})
    write(
        tmp_path / name, frame.to_csv(index=False) if name == "a.csv" else frame.to_json(orient="records", lines=True)
    )
    write(tmp_path / "b.txt", f"{FERRY}\n")
    lines = []
    list(read_files([str(tmp_path / name), str(tmp_path / "b.txt")], RecordSettings(), lines.append))
    assert lines[0].endswith("attributes kept: 'coupon'; left out: 'email'")
    assert lines[1:] == ["b.txt: read as a document a line, with no times"]


def test_slacks_unpacked_folder_and_a_chats(tmp_path):
    for name in ("channels", "users"):
        write(tmp_path / f"{name}.json", json.dumps([{"id": "C1", "name": "general"}]))
    for path in ("general/2024-03-15", "general/2024-03-16", "random/2024-03-15"):
        write(tmp_path / f"{path}.json", json.dumps([{"type": "message", "ts": f"{TIME}.0001", "text": FERRY}]))
    assert [document.source for document in read_all(tmp_path)] == ["general", "general", "random"]
    assert len(read_all(write(tmp_path / "chat/_chat.txt", (CASES / "chat-log.txt").read_bytes()).parent)) == 60


def test_non_answers_say_nothing():
    documents = read_all(CASES / "non-answers.csv")
    assert all(is_placeholder(document.text) == (len(document.text) < 20) for document in documents)
    assert all(map(is_placeholder, ["I don’t know.", "No, nothing", "特になし", "Keine Ahnung!"]))
    assert not any(map(is_placeholder, ["No wifi", "Nothing works", "not sure about parking"]))


def test_a_file_without_a_header_does_not_lose_its_first_row(tmp_path):
    with pytest.raises(UserError, match="no text column"):
        read_all(write(tmp_path / "a.csv", f"1,{FERRY}\n2,{TRAM}\n3,{RENT}\n"))


def test_a_stream_keeps_a_document_with_an_unclear_date():
    parser = RecordParser("a", RecordSettings())
    days = ["03/04/2024", "13/04/2024", "03/04/2024", "04/13/2024", "03/04/2024"]
    documents = [parser.parse({"text": FERRY, "time": day}, "here", "1") for day in days]
    read = [document.time and moment(document)[5:10] for document in documents]
    assert read == [None, "04-13", "04-03", "04-13", None]


X_REPOST = {"id": "2", "text": "RT @ann: Ferries res…", "referenced_tweets": [{"type": "retweeted", "id": "1"}]}
INCLUDES = {"includes": {"tweets": [{"id": "9", "text": TRAM}, {"id": "1", "text": FERRY}]}}


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ({"mblogid": "K", "text_raw": "转发微博", "retweeted_status": {"mblogid": "J", "text_raw": FERRY}}, FERRY),
        ({"mblogid": "K", "text_raw": "At last", "retweeted_status": {"text_raw": FERRY}}, f"At last\n{FERRY}"),
        ({"data": [X_REPOST]} | INCLUDES, FERRY),
        ({"data": X_REPOST} | INCLUDES, FERRY),
        ({"content": "", "reblog": {"content": FERRY}}, FERRY),
        ({"text": None, "renote": {"text": FERRY}}, FERRY),
        ({"text": "", "copy_history": [{"text": FERRY}]}, FERRY),
        ({"selftext": "", "created_utc": TIME, "crosspost_parent_list": [{"selftext": FERRY}]}, FERRY),
    ],
)
def test_a_repost_has_its_originals_text(tmp_path, content, text):
    assert outcomes(read_all(write(tmp_path / "a.json", json.dumps(content)))) == [text]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_reddits_nested_comments(tmp_path, name):
    def comment(text, *replies):
        listing = {"kind": "Listing", "data": {"children": [*replies, {"kind": "more", "data": {"children": ["x"]}}]}}
        data = {"body": text, "subreddit": "transit", "created_utc": TIME, "replies": listing if replies else ""}
        return {"kind": "t1", "data": data}

    documents = read_all(write(tmp_path / name, json.dumps(comment(FERRY, comment(TRAM, comment(RENT))))))
    assert [(document.source, document.text) for document in documents] == [("transit", t) for t in (FERRY, TRAM, RENT)]


def test_parquet_in_partitioned_folders_keeps_its_own_values(tmp_path):
    (folder := tmp_path / "source=x" / "date=2026-01-01").mkdir(parents=True)
    pd.DataFrame({"text": [FERRY], "source": ["wire"], "date": ["2024-03-15 06:30"]}).to_parquet(folder / "a.parquet")
    assert [(document.source, document.time) for document in read_all(tmp_path)] == [("wire", TIME)]


@pytest.mark.parametrize(
    ("code", "subjects", "function_words"),
    [
        ("ms", "kerajaan polis bank masalah", "yang dan"),
        ("id", "masalah ibu kasus", "yang dan"),
        ("ur", "حکومت پولیس", "اور ہے میں نہیں"),
        ("no", "arbeid makt", "og ikke"),
        ("tr", "iş", "ve şey"),
        ("es", "cuenta embargo", "que"),
        ("fr", "cher retour", "avec"),
        ("lt", "darbas", "iš dėl"),
    ],
)
def test_no_stop_list_drops_a_subject(code, subjects, function_words):
    stop = set(word_lists(LANGUAGES[code]).stop)
    assert stop.isdisjoint(subjects.split())
    assert stop.issuperset(function_words.split())
