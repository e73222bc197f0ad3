"""Files as platforms and databases export them."""

import json
from email.message import EmailMessage
from pathlib import Path

import pandas as pd
import pytest

from crosscurrent.errors import UserError
from crosscurrent.ingest.records import RecordParser
from crosscurrent.ingest.settings import RecordSettings
from crosscurrent.ingest.sources import read_files
from tests.ingest.files.reading import outcomes, read_all, write

EXPORTS = Path(__file__).parents[1] / "fixtures" / "exports"
TIME = 1710484200  # 2024-03-15 06:30 UTC
FERRY, TRAM, RENT = "Ferries resume after the typhoon", "Tram drivers vote to strike", "The council caps rents"
HALL = (
    "Spent the whole morning at the town hall listening to one speaker after another, and at the very end of it all "
    "they finally announced that the hydrofoil service closes in June"
)
PLAY_COMMENTS = [
    {"userComment": {"text": FERRY, "lastModified": {"seconds": str(TIME), "nanos": 0}}},
    {"developerComment": {"text": "Thank you for writing to us"}},
]


def read_json(folder, content, name="a.json", **options):
    return read_all(write(folder / name, json.dumps(content)), **options)


@pytest.mark.parametrize(
    ("name", "shape", "texts"),
    [
        ("twitter-archive.js", "an X (Twitter) export", [FERRY, TRAM, RENT]),
        ("tweet-stream.jsonl", "an X (Twitter) export", [FERRY, HALL, HALL]),
        ("mail.mbox", "mail", ["Ferries resume after\nthe typhoon"]),
        (
            "meta-mojibake.json",
            "a Meta",
            ["台风逼近，沿海渡轮停航", "The café didn’t open today 😀", "地铁三号线今日开通"],
        ),
        ("reddit-created.jsonl", "a Reddit export", [FERRY]),
        ("slack-ts.json", "a Slack export", None),
        ("date-time-timezone.csv", None, [FERRY]),
        ("timestamp-ms.jsonl", None, [FERRY]),
    ],
)
def test_an_export_gives_its_texts_and_times_and_is_named(name, shape, texts):
    lines = []
    documents = list(read_files([str(EXPORTS / name)], RecordSettings(timezone="America/Lima"), lines.append))
    assert texts in (None, outcomes(documents))
    assert documents[0].time == pytest.approx(TIME, abs=0.01)
    assert {document.source for document in documents} == {Path(name).stem}
    assert (f"read as {shape}" in lines[0]) if shape else ("read as" not in lines[0])


def test_telegram_with_one_chat_or_all(tmp_path):
    chat = json.loads((EXPORTS / "telegram-rich-text.json").read_text())
    documents = read_all(EXPORTS / "telegram-rich-text.json")
    assert outcomes(documents)[1:3] == ["Tanker aground off the north pier, coastguard attending", f"{TRAM} #transport"]
    assert [document.time - TIME for document in documents] == [60, 120, 180, 240]
    chat["messages"].append({"id": 5, "type": "service", "date_unixtime": "1710484500", "text": ""})
    everything = {"about": "Your data", "contacts": {"list": [{"first_name": "Ann"}]}, "chats": {"list": [chat]}}
    assert outcomes(read_json(tmp_path, everything)) == [*outcomes(documents), "[platform notice]"]


@pytest.mark.parametrize(
    "content",
    [
        {"kind": "Listing", "data": {"children": [{"kind": "t1", "data": {"body": FERRY, "created_utc": TIME}}]}},
        [{"data": {"children": [{"data": {"title": "News", "selftext": FERRY, "created_utc": TIME}}]}}],
        {"hits": {"hits": [{"_id": "a", "_source": {"text": FERRY, "published": TIME}}]}},
        {"Items": [{"id": {"S": "a"}, "text": {"S": FERRY}, "time": {"N": str(TIME)}}]},
        [{"text": {"string": FERRY}, "time": {"$date": {"$numberLong": f"{TIME}000"}}}],
        [{"content": {"rendered": FERRY}, "date": "2024-03-15T14:30:00", "date_gmt": "2024-03-15T06:30:00"}],
        [{"timestamp": TIME, "data": [{"update_timestamp": 1}, {"post": FERRY}], "title": "Ann updated her status."}],
        {"comments_v2": [{"timestamp": TIME, "data": [{"comment": {"comment": FERRY}}], "title": "Ann commented."}]},
        [{"media": [{"uri": "a.jpg", "creation_timestamp": TIME, "title": FERRY}]}],
        [{"data": {"id": "1", "text": "Ferries…", "note_tweet": {"text": FERRY}, "created_at": "2024-03-15T06:30Z"}}],
        [{"mblogid": "K", "text": "<a>Ferries</a>", "text_raw": FERRY, "source": "iPhone", "created_at": TIME}],
        [{"text": FERRY, "tweet_created": "2024-03-14 22:30:00 -0800", "user_timezone": "Quito"}],
        [{"text": FERRY, "seen": "15 March 2024 1:30", "phone": 1710000000, "wait_time": 45000}],
        [{"text": FERRY, "publication_date": "2024-03-15T06:30Z", "last_edit": "2024-04-01T00:00Z"}],
        [{"text": FERRY, "date": "2024-03-15", "created_at": "2024-03-15T06:30Z"}],
        [{"text": FERRY, "Time (UTC)": "2024-03-15 06:30"}],
        [{"text": FERRY, "Time (GMT+8)": "2024-03-15 14:30"}],
        [{"text": FERRY, "date_pst": "2024-03-14 22:30"}],
        [{"text": FERRY, "local_time": "2024-03-15 14:30", "utc_time": "2024-03-15 06:30"}],
        [{"text": FERRY, "time": "2024-03-15 14:30", "timestamp_ms": TIME * 1000}],
        [{"text": FERRY, "created": "2024-03-15 01:30", "updated": "2024-03-15T09:30Z", "zone": "North"}],
        [{"text": FERRY, "date": "2024-03-15", "posted_iso": "2024-03-15T14:30+08:00"}],
        [{"text": FERRY, "time": "2024-03-15 14:30", "offset": "+08:00"}],
        [{"text": FERRY, "post_date": "2024-03-15", "post_time": "01:30", "wait_time": "00:04"}],
        [{"text": {"String": FERRY, "Valid": True}, "time": {"_seconds": TIME, "_nanoseconds": 0}}],
        [{"text": FERRY, "time": {"instant": "2024-03-15T06:30Z"}}],
        [{"text": "Ferries…", "full_text": FERRY, "source": "Twitter for iPhone", "time": TIME}],
        [{"text": "Ferries resume after...", "content": FERRY, "time": TIME}],
        [{"rawContent": FERRY, "retweetCount": 0, "likeCount": 0, "date": TIME}],
        {"data": [{"type": "customerReviews", "id": "1", "attributes": {"body": FERRY, "createdDate": TIME}}]},
        {"feed": {"entry": [{"im:rating": {"label": "3"}, "content": {"label": FERRY}, "updated": {"label": TIME}}]}},
        {"feed": [{"post": {"uri": "at://a", "cid": "b", "record": {"text": FERRY, "createdAt": TIME}}}]},
        {"reviews": [{"reviewId": "1", "comments": PLAY_COMMENTS}]},
    ],
)
def test_other_shapes(tmp_path, content):
    (document,) = read_json(tmp_path, content, timezone="America/Lima")
    assert (document.text, document.time, document.source) == (FERRY, TIME, "a")


def test_youtube_s_comments_come_with_their_replies(tmp_path):
    first, reply = ({"etag": "e", "snippet": {"textDisplay": text, "publishedAt": TIME}} for text in (FERRY, TRAM))
    thread = {"etag": "e", "snippet": {"topLevelComment": first}, "replies": {"comments": [reply]}}
    documents = read_json(tmp_path, {"etag": "e", "items": [thread]})
    assert [(document.text, document.time) for document in documents] == [(FERRY, TIME), (TRAM, TIME)]


def test_a_post_with_only_a_title_is_kept_with_its_replies(tmp_path):
    documents = read_json(tmp_path, {"title": FERRY, "text": None, "children": [{"text": TRAM}]})
    assert [document.title or document.text for document in documents] == [FERRY, TRAM]


@pytest.mark.parametrize("zone", ["+0800", "+08:00", "UTC+8", "800", "8", "28800", "Asia/Shanghai", "HKT"])
def test_a_zone_in_a_column_of_its_own(tmp_path, zone):
    (document,) = read_all(write(tmp_path / "a.csv", f"text,time,Time Zone\n{FERRY},2024-03-15 14:30,{zone}\n"))
    assert (document.time, document.time_origin) == (TIME, "record")


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records", "lists"])
def test_a_data_frame_in_any_orientation(tmp_path, orient):
    frame = pd.DataFrame({"id": [1, 2, 3], "text": [FERRY, TRAM, RENT]})
    content = json.dumps(frame.to_dict("list")) if orient == "lists" else frame.to_json(orient=orient)
    documents = read_all(write(tmp_path / "a.json", content))
    assert [(document.id, document.text) for document in documents] == [("1", FERRY), ("2", TRAM), ("3", RENT)]


def test_wrapped_values_in_a_stream():
    message = {
        "_id": {"$oid": "65f"},
        "text": FERRY,
        "stars": {"$numberInt": "3"},
        "sent_on": {"$date": "2024-03-15T06:30Z"},
    }
    document = RecordParser("wire", RecordSettings()).parse_json(json.dumps(message), "here", "default")
    assert (document.id, document.time, document.attributes) == ("65f", TIME, '{"stars":3}')


def test_an_apis_replies_saved_a_line_each(tmp_path):
    pages = [{"data": [{"text": text} for text in texts], "meta": {}} for texts in ([FERRY, TRAM], [RENT])]
    assert outcomes(read_all(write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, pages))))) == [FERRY, TRAM, RENT]


@pytest.mark.parametrize("opening", ["From MAILER-DAEMON", "From ann@a.example Fri, 15 Mar 2024 06:30:00 +0000"])
def test_an_mbox_with_other_separators(tmp_path, opening):
    box = "".join(f"{opening}\nSubject: News\n\n{text}\n\nFrom Ann\n\n" for text in (FERRY, TRAM))
    assert outcomes(read_all(write(tmp_path / "a.mbox", box))) == [f"{FERRY}\n\nFrom Ann", f"{TRAM}\n\nFrom Ann"]


def test_mail_in_one_file_or_a_folder(tmp_path):
    plain, rich = EmailMessage(), EmailMessage()
    plain["Subject"], plain["Date"], plain["Message-ID"] = (
        "渡轮 café",
        "Fri, 15 Mar 2024 14:30:00 +0800",
        "<1@a.example>",
    )
    plain.set_content("From here on, the café is shut", charset="latin-1", cte="quoted-printable")
    rich.set_content("<style>p {}</style><p>Tram<b>s</b></p><p>stop</p>", subtype="html", cte="base64")
    rich.add_attachment(b"\0\1", maintype="image", subtype="png")
    messages = [message.as_bytes().replace(b"\nFrom here", b"\n>From here") for message in (plain, rich)]
    box = b"".join(b"From ann@a.example Sat Mar 16 00:00:00 2024\n" + message + b"\n" for message in messages)
    for number, message in enumerate((plain, rich)):
        write(tmp_path / "inbox" / f"{number}.eml", message.as_bytes())
    for documents in (read_all(write(tmp_path / "Inbox", box)), read_all(tmp_path / "inbox")):
        assert outcomes(documents) == ["From here on, the café is shut", "Trams\nstop"]
        assert (documents[0].id, documents[0].title, documents[0].time) == ("<1@a.example>", "渡轮 café", TIME)
        assert len({document.source for document in documents}) == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", json.dumps([{"text": FERRY}], indent=1)),
        ("a.js", f'const posts = [{{"text": "{FERRY}"}}];'),
        ("a.js", f'/* posts */\n// saved today\nexport default [{{"text": "{FERRY}"}}]'),
    ],
)
def test_json_is_not_mined_as_prose(tmp_path, name, content):
    assert outcomes(read_all(write(tmp_path / name, content))) == [FERRY]


@pytest.mark.parametrize(
    "content",
    ['data: {"text": "a"}\n' * 3, "{'text': 'a'}\n", 'Saved:\n{\n"text": "a"\n}', '<?xml version="1.0"?>\n<a/>'],
)
def test_what_is_neither_prose_nor_readable_is_refused(tmp_path, content):
    with pytest.raises(UserError, match='format = "lines"'):
        read_all(write(tmp_path / "a.log", content))


@pytest.mark.parametrize(
    "answers", [["0", "1"], ["TRUE", "FALSE"], ["positive", "negative"], ["https://a.example/1", "Cx1aB9"]]
)
def test_a_column_of_numbers_or_codes_is_never_the_text(tmp_path, answers):
    rows = "".join(f"Black Dot,{text},{answer}\n" for text in (FERRY, TRAM, RENT) * 2 for answer in answers)
    document = read_all(write(tmp_path / "a.csv", f"variation,verified_reviews,feedback\n{rows}"))[0]
    assert (document.text, json.loads(document.attributes)["variation"]) == (FERRY, "Black Dot")


def test_numbers_alone_are_refused(tmp_path):
    with pytest.raises(UserError, match=r"'feedback' holds numbers.*fields\.text"):
        read_all(write(tmp_path / "a.csv", "id,feedback\n1,0\n2,1\n3,1\n"))


def test_a_misspelt_key_is_rejected_but_an_absent_text_is_empty(tmp_path):
    rows = [{"id": 1, "title": "a", "text": FERRY}, {"id": 2, "txet": TRAM}, {"title": "b", "txt": RENT}, {"id": 4}]
    records = read_json(tmp_path, rows)
    assert outcomes(records) == [FERRY, "[no text field]", "[no text field]", ""]
    assert "'id', 'txet'" in records[1].detail


def test_rounded_ids_lose_no_post(caplog):
    assert len({document.id for document in read_all(EXPORTS / "rounded-ids.csv")}) == 12
    assert "fields.id" in caplog.text


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("id,text\n7,one\n7,two\n", "'7' stands for several texts"),
        ("text,start,end\none,2024-03-15,2024-03-16\n", "'start' or 'end', so none is read"),
        ("text,seen\none,03/04/2024\n", "date_order"),
        ("text,time,tz\none,2024-03-15 14:30,CST\n", "the zone 'CST'"),
        ("id_str,created_at,text,truncated\n1,2024-03-15,one…,True\n", "cut this text short"),
        ('message\n"{""text"": ""one""}"\n', "its texts are JSON"),
        ("text\n" + "one two… [+214 chars]\n" * 3, "as if they were cut short"),
        ("text\nthe cafÃ© is shut\n", "as in 'cafÃ©'"),
        ("bid,正文,发布时间\nNq,地铁开通,2024-03-15 14:30\n", 'timezone = "Asia/Shanghai"'),
    ],
)
def test_a_doubt_is_warned_of_once(tmp_path, caplog, content, warning):
    read_all(write(tmp_path / "a.csv", content))
    assert caplog.text.count(warning) == 1


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ((EXPORTS / "bare-cr.csv").read_bytes(), ["Water damage on floor three\nlift is out", TRAM]),
        ("id,text\n1,one\rtwo\n2,three\n", ["one\ntwo", "three"]),
        ("id,text,stars\n1,one\n2,two\n3,three,4\n", ["one", "two", "three"]),
        ("id,text,stars\n1,one,3\r2,two,4\n", ["one", "two"]),
    ],
)
def test_only_a_bare_carriage_return_joins_short_rows(tmp_path, content, texts):
    assert outcomes(read_all(write(tmp_path / "a.csv", content))) == texts
