from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from crosscurrent.ingest.settings import RecordSettings
from crosscurrent.ingest.times import AmbiguousDateError, TimeParser

MOMENT = datetime(2024, 3, 15, 6, 30, tzinfo=UTC).timestamp()  # 14:30 in Shanghai
MIDNIGHT = datetime(2024, 3, 15, tzinfo=UTC).timestamp()


def parser(**options):
    return TimeParser(RecordSettings(**options))


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-15T06:30:00Z",
        " 2024-03-15 14:30:00.000+08:00 ",
        "2024-03-15 06:30:00 UTC",
        "Fri, 15 Mar 2024 06:30:00 GMT",
        "Fri, 15 Mar 2024 02:30:00 EDT",
        "Fri Mar 15 06:30:00 +0000 2024",
        "Fri Mar 15 2024 14:30:00 GMT+0800 (China Standard Time)",
        "2024-03-15 14:30 UTC+8",
        "Fri, 15 Mar 2024 13:30:00 WIB",
        "Sex, 15 Mar 2024 03:30:00 -0300",
        "Fr., 15. März 2024 07:30:00 +0100",
        "Fri Mar 15 09:30:00 MSK 2024",
        "2024-03-15 12:15 NPT",
        "2024-03-14 22:30 (PST)",
        "2024-03-15 14:30 (GMT+8)",
        "2024-03-15 14:30:00 CST+0800",
        "2024-03-15 14:30:00 +0800 CST",
        "March 15, 2024 2:30 a.m. ET",
        "2024-03-14 11:30 PM Pacific Time",
        "2024-03-15T07:30:00+01:00[Europe/Paris]",
        "2024-03-15 15:30 Asia/Tokyo",
        1710484200,
        "1710484200.0",
        1710484200000,
        "1710484200000000",
        datetime(2024, 3, 15, 6, 30, tzinfo=UTC),
    ],
)
def test_times_that_state_their_zone(written):
    assert parser(timezone="Europe/Paris").parse(written) == (MOMENT, "record")


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-15T14:30",
        "2024/3/15 14:30",
        "2024.03.15 14:30:00",
        "15/03/2024 14:30",
        "3/15/24 2:30 PM",
        "15.03.2024, 14:30",
        "March 15th, 2024 at 2:30pm",
        "15-Mar-24 14:30",
        "2024年3月15日 14:30",
        "2024年03月15日14时30分",
        "２０２４年３月１５日 星期五 下午2：30",
        "20240315143000",
        45366.604166667,
        "45366,604166667",
        datetime(2024, 3, 15, 14, 30),
    ],
)
def test_times_in_the_configured_zone(written):
    assert parser(timezone="Asia/Shanghai").parse(written) == (MOMENT, "zone")


@pytest.mark.parametrize("written", ["2024年3月15日", 20240315, "45366", date(2024, 3, 15), "15 Mar 2024"])
def test_a_date_is_its_midnight(written):
    assert parser().parse(written).seconds == MIDNIGHT


@pytest.mark.parametrize(
    "written", ["昨天 下午", "", None, "14:30", "15 March", "Friday", "2024-15-03", "0001-01-01", 0, True, float("nan")]
)
def test_what_is_no_time_is_not_completed_or_guessed(written):
    assert parser().parse_strictly(written) is None


@pytest.mark.parametrize("written", ["03/04/2024", "Wed 3.4.2024 10:00", "24/03/15", "10:00 03-04-2024"])
def test_day_and_month_are_never_guessed(written):
    with pytest.raises(AmbiguousDateError, match="date_order"):
        parser().parse_strictly(written)
    assert parser().parse(written) is None


def test_date_order_settles_a_date_and_is_never_overruled():
    assert parser(date_order="dmy").parse("03/04/2024") == parser().parse("2024-04-03")
    assert parser(date_order="mdy").parse("03/04/2024") == parser().parse("2024-03-04")
    assert parser(date_order="ymd").parse("24/03/15").seconds == MIDNIGHT
    assert parser(date_order="mdy").parse("15/03/2024") is None
    assert parser().parse("04/04/2024") == parser().parse("2024-04-04")


@pytest.mark.parametrize(
    ("written", "zone"),
    [("14:30 CST", "Asia/Shanghai"), ("00:30 CST", "America/Chicago"), ("12:00 IST", "Asia/Kolkata")],
)
def test_a_name_of_several_zones_is_read_only_where_the_setting_has_it(written, zone):
    assert parser(timezone=zone).parse(f"15 Mar 2024 {written}") == (MOMENT, "record")
    assert parser().parse(f"15 Mar 2024 {written}") is None
    assert parser(timezone="Europe/Paris").parse(f"15 Mar 2024 {written}") is None


def test_an_unknown_zone_is_refused_by_name():
    with pytest.raises(ValidationError, match="Asia/Beijing"):
        RecordSettings(timezone="Asia/Beijing")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([*"0139/-.:+ TZe年月日点", "2024", "99", "Mar", "PM", "GMT"])).map("".join)
    | st.floats()
    | st.integers()
)
def test_any_value_is_a_plausible_time_or_none(value):
    time = parser().parse(value)
    assert time is None or -1e10 < time.seconds < 1e10
