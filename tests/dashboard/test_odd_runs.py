"""Every view of runs that have little to show."""

import pandas as pd
import pytest

from benchmarks.made_runs import store_run
from crosscurrent import TopicMiner, open_run
from crosscurrent.dashboard.report import render_report
from crosscurrent.dashboard.server import create_app
from crosscurrent.query.analysis import Latest
from tests.city import THEMES, WORDS, city_documents

PAGES = ("", "new", "sources", "topics", "documents", "documents?q=tram", "tree", "health")
PAGES += ("stories", "changes", "split", "watches", "sources/all", "rejects", "?where=tram", "?where=zyzzyva")
ANSWERS = ("summary", "themes", "topics", "sources", "timeline", "bursts", "documents", "tree", "health")
ANSWERS += ("stories", "changes", "split", "watches", "count", "drills", "rejects")
ONE = {"source": ["it's"], "text": ["tram"], "topic": [0]}
RUNS = {
    "no times": lambda: city_documents().drop(columns="time")[:500],
    "no times, many rounds": lambda: city_documents().drop(columns="time")[:500].assign(round=lambda d: d.index // 7),
    "one document": lambda: pd.DataFrame(ONE | {"time": [0.0]}),
    "no topics": lambda: pd.DataFrame(ONE | {"topic": [None]}),
    "many sources": lambda: city_documents()[:500].assign(source=lambda d: "feed " + (d.index % 30).astype(str)),
}


def assert_every_view_opens(path, *more):
    client = create_app(path).test_client()
    for address in [*PAGES, *(f"api/{name}" for name in ANSWERS), *more]:
        assert client.get(f"/{address}").status_code == 200, address
    assert "Themes and their topics" in render_report(Latest(path).analysis())


@pytest.mark.parametrize("name", RUNS)
def test_a_run_with(name, tmp_path):
    store_run(tmp_path, RUNS[name](), WORDS, THEMES)
    assert_every_view_opens(
        tmp_path, "topics/0", "topics/0?measure=shares", "api/topics/0", "documents?topic=0&typical=1"
    )


def test_a_run_that_has_seen_nothing(tmp_path):
    TopicMiner().save(tmp_path)
    assert_every_view_opens(tmp_path)


def test_a_run_whose_topics_are_all_hidden(city):
    for topic in THEMES:
        open_run(city).hide(topic)
    assert_every_view_opens(city, "topics/0", "topics?hidden=1")
