"""The query layer, through `Run`."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from benchmarks.made_runs import store_run
from crosscurrent import UserError, open_run
from crosscurrent.query.analysis import Latest
from crosscurrent.query.topics import describe_topic, unmatched_seeds
from crosscurrent.store.commits import Store
from crosscurrent.store.parquet import encode_rows
from tests.city import CUP, FERRY, RENT, SPILL, THEMES, TRAM, WORDS, at, city_documents, store_city


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return open_run(store_city(tmp_path_factory.mktemp("city")))


def run_of(path, documents):
    store_run(path, documents, WORDS, THEMES)
    return open_run(path)


def test_an_unfinished_month_keeps_its_share_and_announces_nothing(tmp_path):
    run = run_of(tmp_path, city_documents().assign(source="all"))
    months = run.timeline(RENT, unit="month")
    assert months.documents.tolist() == [620, 560, 120]
    assert months.share.tolist() == [0.2, 0.2, 0.2]
    assert months.unfinished.tolist() == [False, False, True]
    assert run.bursts(unit="month").empty


@pytest.mark.parametrize(
    "zone", ["UTC", "Asia/Kathmandu", "America/New_York", "America/Santiago", "Australia/Lord_Howe"]
)
def test_periods_are_those_of_the_zones_calendar(tmp_path, zone):
    """Each span ends just after clocks go back somewhere, and Santiago's go forward at midnight."""
    rng = np.random.default_rng(0)
    spans = {"hour": ("2025-11-03", 4), "day": ("2025-11-05", 110), "week": ("2025-11-05", 700)}
    spans |= {"month": ("2025-11-05", 3000), "year": ("2025-11-05", 9000)}
    for unit, (end, days) in spans.items():
        times = pd.Series(at(end) - rng.integers(days * 96, size=2000) * 900.0)
        run = run_of(tmp_path / unit, pd.DataFrame({"source": "a", "text": "a", "topic": 0, "time": times}))
        local = pd.to_datetime(times, unit="s", utc=True).dt.tz_convert(zone)
        if unit == "hour":
            keys = times - local.dt.minute * 60
        else:
            keys = local.dt.tz_localize(None).dt.to_period(unit[0].upper())
        found = run.timeline(unit=unit, timezone=zone).query("documents > 0")
        assert found.documents.tolist() == keys.value_counts().sort_index().tolist(), unit


def test_stray_dates_do_not_squeeze_the_calendar(tmp_path):
    documents = city_documents()
    documents.loc[[5, 6, 7], "time"] = [0, at("2199-01-01"), np.nan]
    run = run_of(tmp_path, documents)
    starts = run.timeline().start
    assert starts.max().date() == date(2026, 3, 6)
    assert 60 <= starts.nunique() <= 65
    assert len(run.documents(source="wire", search='"(001."', limit=100)) == 30


@pytest.mark.parametrize(
    ("wrong", "every"), [("1970-01-01", 20), ("1970-01-01", 3), ("2001-01-01", 20), ("2062-01-01", 9999)]
)
def test_wrong_dates_leave_the_axis_as_it_was(tmp_path, wrong, every):
    documents = city_documents()
    documents.loc[1::every, "time"] = at(wrong)
    starts = run_of(tmp_path, documents).timeline().start
    assert (starts.min().date(), starts.max().date(), starts.nunique()) == (date(2026, 1, 1), date(2026, 3, 6), 65)


@pytest.mark.parametrize("wrong", ["2025-10-01", "2026-05-01"])
def test_one_sources_few_wild_dates_leave_the_axis_as_it_was(tmp_path, wrong):
    documents = city_documents()
    documents.loc[documents.index[documents.source == "wire"][:10], "time"] = at(wrong)
    starts = run_of(tmp_path, documents).timeline().start
    assert (starts.min().date(), starts.max().date()) == (date(2026, 1, 1), date(2026, 3, 6))


@pytest.mark.parametrize("rounds", [1, 20])
def test_without_times_a_late_topic_is_still_new(tmp_path, rounds):
    topics = [SPILL if n >= 900 and n % 2 else TRAM for n in range(1000)]
    documents = pd.DataFrame({"source": "a", "text": "a", "topic": topics, "round": np.arange(1000) * rounds // 1000})
    run = run_of(tmp_path, documents)
    [burst] = run.bursts().itertuples()
    assert (burst.topic, burst.kind, burst.recent, burst.documents) == (SPILL, "new", True, 50)
    assert len(run.documents(since=burst.start, until=burst.end, limit=1000)) == 100


def test_a_burst_of_an_old_topic_names_the_source_that_led_it(tmp_path):
    rush = pd.DataFrame({"source": "wire", "text": "a", "topic": RENT, "time": at("2026-02-10") + np.arange(150)})
    [burst] = run_of(tmp_path, pd.concat([city_documents(), rush], ignore_index=True)).bursts().itertuples()
    assert (burst.topic, burst.kind, burst.recent, burst.first_source) == (RENT, "bursting", False, "wire")
    assert (burst.start.date(), burst.source, burst.documents) == (date(2026, 2, 10), "wire", 158)


@pytest.mark.parametrize(
    ("search", "topics"),
    [
        ("RENT", {RENT}),  # not "current"
        ("strike drivers", {TRAM}),
        ('"drivers strike"', set()),
        ('"oil  spill"', {SPILL}),
        ("票价，码头", {FERRY}),
        ('"{{ 7 * 7"', {SPILL}),
        ("it's \\ % _", set()),
        ("tanker OR ordinance", {SPILL, RENT}),
    ],
)
def test_search(city, search, topics):
    assert set(city.documents(search=search, limit=500).topic) == topics


def test_documents_come_newest_first_and_a_date_takes_its_whole_day(city):
    found = city.documents(theme=1, since="2026-01-10", until=date(2026, 2, 28), limit=5000)
    assert len(found) == 50 * 56
    assert found.time.is_monotonic_decreasing


def test_typical_documents_are_sure_rich_in_key_words_and_distinct(tmp_path):
    texts = {"tram strike drivers": 0.2, "a tram": 0.9, "tram strike": 0.9, "nothing at all": 0.9}
    documents = pd.DataFrame({"source": "a", "topic": TRAM, "text": [*texts] * 2, "confidence": [*texts.values()] * 2})
    assert run_of(tmp_path, documents).documents(TRAM, typical=True, limit=2).text.tolist() == ["tram strike", "a tram"]


def test_a_stray_document_does_not_make_a_topic_shared(tmp_path):
    documents = city_documents()
    documents.loc[0, "topic"] = CUP
    run_of(tmp_path, documents)
    cup = describe_topic(Latest(tmp_path).analysis(), CUP)
    assert (cup.sources, cup.covered_by) == ({"social": 65 * 24, "wire": 1}, ["social"])


def test_a_merge_keeps_the_name_adds_the_counts_and_moves_no_other_id(tmp_path):
    run = open_run(store_city(tmp_path))
    run.rename(TRAM, " Getting\naround ")
    run.merge(FERRY, into=TRAM)
    # The model then merges the survivor away too.
    Store(tmp_path).append({"events": encode_rows("events", [(70, "merged", TRAM, CUP, None, "")])})
    topics = open_run(tmp_path).table("topics").set_index("topic")
    assert topics.documents.to_dict() == {CUP: 65 * 80, RENT: 65 * 20, SPILL: 21}
    assert topics.name[CUP] == "Getting around"
    assert run.timeline(FERRY).documents.sum() == 65 * 80
    assert set(run.documents(FERRY, source="forum").topic) == {CUP}
    run.rename(FERRY, "")
    assert run.table("topics").name[0] == "cup, final, goal"


def test_a_bad_edit_is_refused_whole(city):
    for edit, cause in [
        (lambda: city.merge([TRAM, 99], into=RENT), "no topic 99"),
        (lambda: city.merge(RENT, into=RENT), "nothing to merge"),
        (lambda: city.hide(-1), "no topic -1"),
        (lambda: city.rename(RENT, "a" * 201), "at most 200"),
    ]:
        with pytest.raises(UserError, match=cause):
            edit()
    assert city.table("edits").empty


def test_a_seed_is_unmatched_until_its_topic_has_documents(tmp_path):
    store_city(tmp_path, {"seed_topics": [{"name": name, "words": ["a"]} for name in ("Rent", "Empty", "Absent")]})
    live = [(RENT, 0, 1.0, True, "Rent"), (9, 0, 0.0, True, "Empty")]
    Store(tmp_path).replace({"live_topics": encode_rows("live_topics", live)})
    assert unmatched_seeds(Latest(tmp_path).analysis()) == ["Empty", "Absent"]
