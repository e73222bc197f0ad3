"""The top stories as they stood, who had each first, and their headlines."""

import io
import json
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from benchmarks.made_runs import store_run
from crosscurrent import open_run
from crosscurrent.alerts import wording
from crosscurrent.alerts.preview import preview_alerts
from crosscurrent.config.alerts import AlertRule
from crosscurrent.dashboard.server import create_app
from crosscurrent.database import open_database
from crosscurrent.query.analysis import Focus, Latest
from crosscurrent.query.export import export
from crosscurrent.store.commits import Store
from crosscurrent.store.headlines import with_headline
from crosscurrent.store.snapshot import Snapshot
from tests.city import at

WORDS = {(0, None): ["quake", "rescue"], (1, None): ["bank", "fine"]}
PACK = [("post", 0), ("wire", 0.2), ("herald", 0.4), ("times", 0.6)]


def stored(path, stories, texts=None, topics=None, **settings):
    """Store stories given as lists of sources and hours after 10:00 on 1 March. The last report is the headline."""
    rows = [
        (story, source, at("2026-03-01T10:00") + 3600 * hours, f"Quake {story} hits, says {source} at {hours}")
        for story, own in enumerate(stories)
        for source, hours in own
    ]
    documents = pd.DataFrame(rows, columns=["story", "source", "time", "text"])
    documents["topic"] = documents.story.map(lambda story: (topics or {}).get(story, 0))
    documents["text"] = [(texts or {}).get(n, text) for n, text in enumerate(documents.text)]
    tracked = [
        (s, None, own.time.median(), own.index[-1], own.time.idxmin(), "") for s, own in documents.groupby("story")
    ]
    store_run(path, documents, WORDS, {0: 0, 1: 1}, {"lead_with": "stories"} | settings, tracked)
    return open_run(path)


def later(reports, hours):
    return [(source, own + hours) for source, own in reports]


@pytest.mark.parametrize(
    ("others", "settings", "expected"),
    [
        ([], {}, ("post", "sure")),
        ([("scoop", -1.5)], {}, ("scoop", "sure")),
        ([("twin", 0.01)], {}, ("post", "tied")),
        ([("preview", -50)], {}, ("post", "unsure")),
        ([("dated", -10)], {}, ("post", "unsure")),
        ([("dated", -5)], {"timezone": "America/New_York"}, ("post", "unsure")),
    ],
)
def test_only_a_report_that_was_plainly_first_wins(tmp_path, others, settings, expected):
    run = stored(tmp_path, [PACK + others], **settings)
    for story in (run.stories().iloc[0], run.table("stories").iloc[0]):
        assert (story.first_source, story.first_standing) == expected
    assert run.arrivals(0).source[0] == run.arrivals(story=0).source[0] == expected[0]


def test_a_feed_whose_clock_is_wrong_wins_nothing_and_a_real_scoop_stands(tmp_path):
    stories = [later([*PACK, ("skewed", -4.5 + n / 10)], 24 * n) for n in range(5)]
    run = stored(tmp_path, [*stories, later([*PACK, ("digger", -4.5)], 130)])
    assert run.table("stories").sort_values("story").first_source.tolist() == ["post"] * 5 + ["digger"]
    assert run.arrivals(story=0).iloc[-1][["source", "doubt"]].tolist() == ["skewed", "clock"]


def test_a_merge_names_the_same_first_either_way(tmp_path):
    firsts = []
    for pair in ((0, 1), (1, 0)):
        run = stored(tmp_path / str(pair[0]), [PACK, later(PACK[::-1][:2], -1)])
        run.merge_stories(*pair)
        firsts.append(run.stories().first_source.tolist())
    assert firsts == [["herald"], ["herald"]]


def test_the_top_list_goes_by_the_last_days_sources_as_it_stood(tmp_path):
    running = [*PACK, *later(PACK[:3], 72), ("late", 100)]
    faded = [*PACK, ("sun", 1), ("moon", 2)]
    run = stored(tmp_path, [running, faded, later(PACK[:2], 73), later(PACK, 99)], texts={7: "It is over"})
    then = run.stories("current", until="2026-03-05T08:00")
    assert then[["story", "recent_sources", "sources"]].values.tolist() == [[0, 3, 4], [2, 2, 2], [1, 0, 6]]
    assert then.headline[0].startswith("Quake 0") and run.stories("current").headline[1] == "It is over"
    assert run.stories(missed_by="sun").story.tolist() == [0, 3]

    client = create_app(tmp_path).test_client()
    for page in ("/", "/stories", "/stories/0", "/new", "/source?name=sun", "/topics/0", "/download/stories.csv"):
        text = client.get(f"{page}{'&' if '?' in page else '?'}until=2026-03-05T08:00").text
        assert "Quake 0" in text and "It is over" not in text and "Quake 3" not in text, page
    assert pd.read_csv(io.StringIO(text)).sources.tolist() == [6, 4, 2]


@pytest.fixture(scope="module")
def saga(tmp_path_factory):
    """A chief is fired on 1 March, hired by a rival on the 2nd and back on the 3rd. `herald` copies `post` once."""
    start, path, rows, turns = at("2026-03-01T10:00"), tmp_path_factory.mktemp("saga"), [], []
    for day, verb in enumerate(["fired", "hired", "back"]):
        times = [start + 86_400 * day + 3600 * n for n in range(4)]
        turns.append({"time": times[0], "first_report": 4 * day, "headline": 4 * day + 3, "announced": times[2]})
        rows += [(source, time, f"Chief {verb}, says {source}") for (source, _), time in zip(PACK, times, strict=True)]
    documents = pd.DataFrame(rows, columns=["source", "time", "text"]).assign(story=0, topic=0)
    documents["copy_of"] = pd.array([None, None, 0, *[None] * 9], "Int64")
    tracked = [(0, None, turns[0]["announced"], 11, 0, "", None, json.dumps(turns))]
    store_run(path, documents, WORDS, {0: 0}, {"lead_with": "stories"}, tracked)
    return path


@pytest.mark.parametrize(
    ("until", "headline", "sizes"),
    [
        ("2026-03-02T11:30", "Chief fired, says wire", [6]),
        ("2026-03-02T12:30", "Chief hired, says post", [4, 3]),
        (None, "Chief back, says times", [4, 4, 4]),
    ],
)
def test_a_headline_follows_the_latest_turn_that_was_sure(saga, until, headline, sizes):
    run = open_run(saga)
    assert run.stories(until=until).headline.tolist() == [headline]
    assert run.turns(0, until=until).documents.tolist() == sizes
    exported = io.BytesIO()
    export(Latest(saga).analysis(focus=Focus(until=until)), "turns", "csv", exported, ZoneInfo("UTC"))
    assert pd.read_csv(io.BytesIO(exported.getvalue())).headline.tolist()[len(sizes) - 1 :] == [headline]


def test_the_pages_the_brief_and_the_alerts_say_what_is_new(saga):
    client = create_app(saga).test_client()
    front, brief = (client.get(f"{page}?since=2026-03-02").text for page in ("/", "/brief"))
    assert all("Chief hired" in text and "Chief fired" not in text.split("Main subjects")[0] for text in (front, brief))
    page = client.get("/stories/0").text.partition('id="turns"')[2]
    assert page.index("Chief fired") < page.index("Chief hired") < page.index("Chief back")
    assert "copy of post" in page and open_run(saga).arrivals(story=0).copy_of.dropna().to_dict() == {2: "post"}

    rule = AlertRule(on="turn", webhook="http://127.0.0.1/")
    alerts = preview_alerts(Snapshot(Store(saga)), rule, None)
    assert [(alert["turn"], alert["title"][:11]) for alert in alerts] == [(1, "Chief hired"), (2, "Chief back,")]
    assert "Since 2 Mar 10:00 UTC, in a story of 4 sources" in wording.body(alerts, ZoneInfo("UTC"))


def test_a_story_is_filed_only_under_a_topic_that_is_about_it(tmp_path):
    run = stored(tmp_path, [PACK] * 4, topics={1: 1, 2: 1, 3: 1}, texts={7: "Banks are fined"})
    assert run.table("stories").sort_values("story").topic.fillna(-1).tolist() == [0, 1, -1, -1]


def test_news_that_fills_two_days_is_news(tmp_path):
    stories = [[(f"paper {n % 7}", n * 1.5 + story / 10) for n in range(30)] for story in range(4)]
    stored(tmp_path, stories, lead_with=None)
    assert "Leading now" in create_app(tmp_path).test_client().get("/").text


def test_two_sources_versions_stand_side_by_side(tmp_path):
    run = stored(
        tmp_path, [PACK], texts={0: "Militants attack the border town", 2: "Terrorists attack the border town"}
    )
    assert run.versions(0, "post", "herald").source.tolist() == ["post", "herald"]
    sides = create_app(tmp_path).test_client().get("/api/versions?story=0&source=post&against=herald").json
    assert [[word.lower() for word in side["own_words"]] for side in sides] == [["militants"], ["terrorists"]]


def test_a_headline_has_no_byline_and_keeps_whose_claim_it_is():
    plain = "Texas House passes a new voting map"
    given = [
        f"{plain} | The Gateway | by Jim Hoft",
        f"{plain} - The Virginia Star",
        f"{plain}, by Ann Lee",
        f"By Ann Lee and Bo Park\n{plain}\nThe vote was close.",
        f"UPDATE 2-{plain}",
        f"AUSTIN (AP) — {plain}",
    ]
    kept = [
        f"{plain} – Kremlin",
        "By Any Means, Texas Passes Its Map",
        "视线｜格陵兰岛有多特别，让特朗普扬言不惜强取？",
    ]
    texts = [*given, *kept, "河南：同意取消王力宏演唱会-观察者网"]
    query = with_headline("(SELECT NULL AS title, unnest(?) AS text, 'thevirginiastar.com' AS source)")
    found = open_database().execute(query, [texts]).df().headline.tolist()
    assert found == [plain] * len(given) + kept + ["河南：同意取消王力宏演唱会"]
