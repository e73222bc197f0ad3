from datetime import date

import orjson
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.made_runs import store_run
from crosscurrent import curation
from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Analysis, Focus
from crosscurrent.query.attributes import attribute_types
from crosscurrent.query.filters.conditions import Condition, compile_filter, with_ids
from crosscurrent.query.filters.matching import term_spans
from crosscurrent.query.filters.syntax import Comparison, parse_filter, quoted
from crosscurrent.store.parquet import encode_rows
from crosscurrent.store.snapshot import Snapshot
from tests.city import at

REVIEWS = {
    "a": ("shop", 0, "I want a refund", {"stars": 1, "region": "North East", "zip": "02134", "paid": True}),
    "b": ("shop", 0, "Refunded, but I don’t have my MONEY\nback", {"stars": 2.5, "region": "OR", "zip": "2134"}),
    "c": ("forum", 1, "money back, please: I don't wait", {"stars": 2, "theme": "Lost bag", "since": "2025-03-01"}),
    "d": ("Le Monde", 2, "L'ÉTÉ à la Straße, said AT&amp;T", {"a/b c": "x", "region": None}),
    "e": ("forum", 2, "用ＡＩ寫作，申請退款後沒有回覆", {"stars": 5, "region": "臺北"}),
    "f": ("forum", None, "Air fares again; 100% sure'); DROP TABLE x; --", None),
    "g": ("shop", 1, "AI-made cafe\u0301 ｶﾞｲﾄﾞ at 10:30 for 1,000 http://t.co/x", None),
    "h": ("shop", 1, "申请退款 ขอเงินคืนครับ Возврат денег", None),
}


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    frame = pd.DataFrame(REVIEWS.values(), columns=["source", "topic", "text", "attributes"]).assign(
        id=list(REVIEWS),
        time=[at(f"2026-03-0{day}T20:00") for day in range(1, 9)],
        title=[None] * 7 + ["Headline"],
        story=[1, 2, 3, 4, None, None, None, None],
        language=["en", "en", "en", "fr", "zh", "en", "en", "zh"],
    )
    frame["attributes"] = [own and orjson.dumps(own).decode() for *_, own in REVIEWS.values()]
    words = {(topic, None): [word] for topic, word in enumerate(["refunds", "waiting", "other"])}
    store = store_run(tmp_path_factory.mktemp("reviews"), frame, words, {0: 0, 1: 0, 2: 1})
    store.append({"ended_stories": encode_rows("ended_stories", [(1, 2), (2, 3)])})
    curation.merge(Analysis(Snapshot(store)), [1], 0)
    return Snapshot(store)


def within(snapshot, since, until, zone=None):
    chosen = Analysis(snapshot, zone, focus=Focus(None, since, until)).documents
    return found(snapshot, Condition(f"id IN (SELECT id FROM {chosen})"))


def found(snapshot, condition):
    picked = [
        snapshot.execute(
            f"SELECT id FROM {relation} WHERE {condition.sql} ORDER BY id", condition.parameters
        ).fetchall()
        for relation in ("documents", "stored.all_documents")
    ]
    assert picked[0] == picked[1]
    return "".join(id_ for (id_,) in picked[0])


MEANINGS = {
    " ": "abcdefgh",
    "refund": "ab",
    "refund*": "ab",
    "fund": "",
    '"refund"': "a",
    "AI": "efg",
    '"AI"': "eg",
    "“money back”": "bc",
    "'money back'": "bc",
    "don't": "bc",
    '"DON’T"': "bc",
    '"été" strasse AT&T': "d",
    '"café" ガイド 10:30 1,000 http://t.co/x': "g",
    '"退款"': "eh",
    "申請 没有回复": "e",
    '"เงินคืน" "возврат" headline': "h",
    '"возвра"': "",
    '100% "\'); DROP TABLE x; --"': "f",
    "refund OR money AND please": "abc",
    "（refund or money） and not please": "ab",
    "money, -please": "b",
    'stars:<3 AND ("refund" OR "money back") AND NOT source:forum': "ab",
    "NOT stars:<3": "defgh",
    "Stars >= 2.5": "be",
    "stars：2.0": "c",
    "stars:(<2 OR >4)": "ae",
    "stars:* stars:!=2": "abe",
    'region:"north east" paid:TRUE': "a",
    "region:OR OR region:台北": "be",
    "zip:02134": "a",
    '"a/b c":x': "d",
    "since:<2025-03-02": "c",
    'source:"le monde" OR id:a': "ad",
    "topic:1": "abcgh",
    "topic:Refunds": "abcgh",
    "theme:1": "de",
    "NOT topic:*": "f",
    'theme:"lost bag"': "c",
    "attributes.theme:*": "c",
    "story:1": "abc",
    "language:ZH": "eh",
    "title:head": "h",
    "title:refund OR title:*": "h",
    "exact:AI": "eg",
    "exact:(ai OR MONEY)": "b",
    "+refund 或 申请": "abeh",
    "want NEAR/1 refund": "a",
    "want NEAR/0 refund": "",
    '"back" near/1 (have OR wait)': "",
    "back near/2 (have OR wait)": "b",
    '"back" NEAR/2 please': "c",
    "(money) NEAR wait": "c",
    "申请 NEAR/3 没有": "e",
    "申请 NEAR/2 没有": "",
    '"AI" NEAR/0 写作': "e",
    '"air" NEAR/0 fare NOT title:fare': "f",
    "stars:1-2": "ac",
    "stars:2 to 5": "bce",
    "stars:[2.5 TO 5] stars:3+": "e",
}


@pytest.mark.parametrize(("where", "ids"), MEANINGS.items())
def test_a_filter_picks_these_documents(snapshot, where, ids):
    assert found(snapshot, compile_filter(snapshot, where)) == ids


MISTAKES = {
    "(refund OR money": "bracket that is never closed",
    "refund)": r"cannot have '\)' at character 7",
    'a "money back': "quotation mark that is never closed, at character 3",
    "refund AND": "must follow 'AND'",
    "OR refund": "cannot have 'OR'",
    "refund AND OR money": "cannot have 'OR'",
    "stars:": "must follow 'stars:'",
    "region: AND refund": "cannot have 'AND'",
    '""': "nothing between",
    "re*nd": "can only end a word",
    "refund not received": "write NOT",
    "strs:1": "Did you mean 'stars'",
    "source:nowhere": "The sources are: .*forum",
    "topic:99": "no topic '99'",
    "story:99": "no story 99",
    "stars:<few": "needs a number",
    "region:<3": "holds no numbers",
    "source:>3": "cannot be compared",
    "language:English": "by its code",
    "NOT " * 100 + "a": "at most 40 deep",
    "source:shop or forum": r"write source:\(shop OR forum\)",
    "refund region:OR or north east": "north without a name",
    "stars:1 OR 2": r"stars:\(1 OR 2\)",
    "region:nort-east": "Did you mean 'North East'",
    "gate:B12": "put it in quotes",
    "refund NEAR/5": "must follow",
    "refund NEAR/5 stars:1": "on each side of NEAR",
    "a NEAR b NEAR c": "For three words",
    "a NEAR/500 b": "at most 50 words",
    "refund w/5 money": "NEAR/5",
    '"money back"~3': "its operators are",
    "refund|money": "its operators are",
    "exact:WHO*": "whole words only",
    "title:(a source:shop)": "only words and phrases",
    " ".join(f"w{n}" for n in range(500)): "at most 100 parts",
    "a" * 5000: "at most 4,000 characters",
}


@pytest.mark.parametrize(("where", "message"), MISTAKES.items(), ids=range(len(MISTAKES)))
def test_a_mistake_is_named(snapshot, where, message):
    with pytest.raises(UserError, match=message):
        compile_filter(snapshot, where)


def test_a_lenient_filter_waits_for_names_to_appear(snapshot):
    assert found(snapshot, compile_filter(snapshot, "source:new OR mood:bad OR id:a", strict=False)) == "a"


@pytest.mark.parametrize(
    ("since", "until", "ids"),
    [
        ("2026-03-02", "2026-03-03", "bc"),
        ("2 March 2026", date(2026, 3, 3), "bc"),
        (None, "2026-03-02T20:00", "a"),
        (None, "2026-03-02 00:00", "a"),
        ("2026-03", "March 2026", "abcdefgh"),
    ],
)
def test_a_period_includes_the_whole_of_its_last_day(snapshot, since, until, ids):
    assert within(snapshot, since, until) == ids


def test_a_period_is_in_the_given_zone_and_runs_forwards(snapshot):
    assert within(snapshot, "2026-03-02", "2026-03-02", "Asia/Tokyo") == "a"
    for since, message in [("2026-04-01", "period is empty"), ("03/02/2026", "unclear"), ("soon", "not a time")]:
        with pytest.raises(UserError, match=message):
            within(snapshot, since, "2026-03-03")


def test_conditions_combine_and_keep_users_text_out_of_the_sql(snapshot):
    both = compile_filter(snapshot, "source:forum") & compile_filter(snapshot, '"money back" don’t')
    assert found(snapshot, both) == "c"
    assert "forum" not in both.sql


def test_names_of_topics_can_be_replaced_by_their_ids(snapshot):
    where = 'refunds topic:("REFUNDS" OR 2) NOT topic:other theme:"lost bag"'
    assert with_ids(snapshot, where) == 'refunds topic:(0 OR 2) NOT topic:2 theme:"lost bag"'


def test_attributes_have_types(snapshot):
    types = attribute_types(snapshot)
    assert (types["stars"], types["paid"], types["region"]) == ("number", "boolean", "text")


def test_spans_mark_what_was_sought():
    assert term_spans('"AI" 退款 NOT air', "air 用ＡＩ申請退款") == [(5, 7), (9, 11)]


@given(
    st.lists(
        st.sampled_from(
            [*"()\"'’:<=*-\\[{$ß´\u0301ﷺ 退a1\0", "AND", " NOT ", " or ", " NEAR/1 ", "title:", "stars", "id"]
        )
    ).map("".join)
)
def test_any_text_is_a_filter_or_a_clear_mistake(snapshot, where):
    try:
        kept, dropped = (compile_filter(snapshot, text) for text in (where, f"NOT ({where})"))
    except UserError as error:
        assert "\n" not in str(error)
    else:
        assert sorted(found(snapshot, kept) + found(snapshot, dropped)) == list(REVIEWS)


@given(st.text(st.sampled_from("a \\\"“”'():*")))
def test_any_value_can_be_quoted(value):
    assert parse_filter(f"{quoted(value)}:{quoted(value)}") == Comparison(value, "=", value)
