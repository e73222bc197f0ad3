"""What the pages and the API say of stories, many sources, charts, edits and downloads."""

import io
import json
import re
import shutil
from html import unescape

import pandas as pd
import pytest
from click.testing import CliRunner

from benchmarks.made_runs import store_run
from crosscurrent import open_run
from crosscurrent.cli.topics import topics
from crosscurrent.dashboard.server import create_app
from crosscurrent.store.commits import Store
from crosscurrent.store.parquet import encode_rows
from tests.city import FERRY, RENT, SPILL, THEMES, TRAM, WORDS, at, city_documents, store_drill
from tests.newsroom import BANK, EARLIER_BANK, HEADLINE, MERGED


def chart_of(page):
    return json.loads(re.search(r"data-chart='([^']*)'", page)[1])


def link_to(page, text):
    return unescape(re.search(rf'href="([^"]*)"[^>]*>{text}<', page)[1])


def test_the_api_and_the_terminal_lead_with_stories(newsroom):
    client = create_app(newsroom).test_client()
    assert client.get("/api/summary").json.items() >= {"leads_with": "stories", "stories": 12}.items()
    story = client.get(f"/api/stories/{MERGED}").json
    assert (story["story"], story["first_report"]["id"], story["absent"][0]["source"]) == (BANK, "scoop", "herald")
    assert client.get("/api/stories?q=record").json[0]["first_report"] == story["first_report"]
    printed = CliRunner().invoke(topics, [str(newsroom)]).stdout
    assert printed.startswith("Stories leading now")
    assert re.search(rf"{HEADLINE}.*\n +first +post.*example.org/post\n +then +wire.*\n +not in +herald", printed)


def test_complaints_that_never_end_do_not_lead_as_stories(tmp_path):
    documents = city_documents().assign(story=lambda documents: documents.topic)
    store_run(tmp_path, documents, WORDS, THEMES, stories=[(n, None, at("2026-01-01"), 0, 0, "") for n in THEMES])
    assert create_app(tmp_path).test_client().get("/api/summary").json["leads_with"] == "topics"


def test_two_thousand_sources_make_no_page_long_and_repeat_no_colour(tmp_path):
    documents = city_documents().assign(source=lambda documents: "feed " + (documents.index % 2000).astype(str))
    documents.loc[:400, "source"] = "wire\nTheme 9: forged \x1b[2J"
    store_run(tmp_path, documents, WORDS, THEMES)
    client = create_app(tmp_path).test_client()
    for path in ("", "sources", "sources/all", "topics/1", "themes/1", "documents", "split?by=source", "health"):
        assert len(set(re.findall(r"feed \d+", client.get(f"/{path}").text))) < 100, path
    series = chart_of(client.get(f"/topics/{TRAM}").text)["series"]
    assert len({each["colour"] for each in series}) == len(series) == 8
    assert sum(sum(each["values"]) for each in series) == 65 * 40
    printed = CliRunner().invoke(topics, [str(tmp_path)], color=True).stdout
    assert len(printed.splitlines()) < 50
    assert "\x1b[2J" not in printed
    assert "\nTheme 9" not in printed


def test_a_fine_chart_opens_on_the_topics_own_days_and_moves_only_itself(tmp_path):
    spill = pd.DataFrame({"source": "wire", "text": "oil", "topic": SPILL, "time": [at("2026-01-20T09:00")] * 9})
    store_run(tmp_path, pd.concat([city_documents(), spill], ignore_index=True), WORDS, THEMES)
    client = create_app(tmp_path).test_client()
    page = client.get(f"/topics/{SPILL}?unit=hour").text
    assert sum(chart_of(page)["series"][0]["values"]) == 9
    assert link_to(page, "Overview") == "/"
    earlier = client.get(link_to(page, "← Earlier")).text
    assert "20 Jan 09:00" not in chart_of(earlier)["labels"]
    assert "20 Jan 09:00" in chart_of(client.get(link_to(earlier, "Later →")).text)["labels"]


def test_the_last_page_has_no_next(stored_city, monkeypatch):
    for module in ("query.documents", "dashboard.contents.documents"):
        monkeypatch.setattr(f"crosscurrent.{module}.MOST_DOCUMENTS", 40)
    client = create_app(stored_city).test_client()
    last = client.get(link_to(client.get("/documents").text, "Next →"))
    assert last.status_code == 200
    assert "Next →" not in last.text


def test_rejects_come_a_page_at_a_time(city):
    rejects = [("wire", None, f"wire.csv:{line}", "malformed", "cut short") for line in range(70)]
    Store(city).append({"rejects": encode_rows("rejects", rejects)})
    client = create_app(city).test_client()
    assert len(re.findall("wire.csv:", client.get(link_to(client.get("/rejects").text, "Next →")).text)) == 20
    assert [each["position"] for each in client.get("/api/rejects?offset=69").json] == ["wire.csv:69"]


def test_a_subtopic_links_to_its_documents_even_from_a_themes_only_topic(city):
    store_drill(city)
    open_run(city).hide(FERRY)
    client = create_app(city).test_client()
    assert "1 document<" in client.get(link_to(client.get(f"/topics/{TRAM}").text, "9 documents")).text


@pytest.mark.parametrize(
    ("listing", "rows"),
    [
        ("stories.csv?where=court", 6),
        (f"arrivals.xlsx?story={BANK}", 2),
        ("split.csv?by=desk", 2),
        ("documents.csv?q=كأس", 60),
    ],
)
def test_a_download_holds_the_whole_list(newsroom, listing, rows):
    content = io.BytesIO(create_app(newsroom).test_client().get(f"/download/{listing}").data)
    assert len(pd.read_excel(content) if "xlsx" in listing else pd.read_csv(content)) == rows


def test_edits_through_the_api_and_from_python(city, newsroom, tmp_path):
    client, run = create_app(city).test_client(), open_run(city)
    move = {"action": "move", "documents": "topic:0 AND source:wire", "new": "Ordinance"}
    assert client.post("/api/edits", json=move | {"dry_run": True}).json["documents"] == 65 * 8
    assert client.get("/api/edits").json == []
    client.post("/api/edits", json=move)
    assert run.count("topic:Ordinance") == 65 * 8
    for mistake in (
        [],
        {"action": "paint"},
        {"action": "move"},
        move | {"colour": "red"},
        {"action": "hide", "topic": -1},
    ):
        assert client.post("/api/edits", json=mistake).status_code == 400

    run.undo(run.move(run.documents(RENT, limit=3), "Ordinance"))
    run.cut_themes(2)
    assert len(client.get("/api/themes").json) == 2
    assert run.history().undone.tolist() == [False, True, False]

    client = create_app(shutil.copytree(newsroom, tmp_path / "news")).test_client()
    form = {"action": "merge_stories", "story": EARLIER_BANK, "into": f"{BANK}: {HEADLINE}"}
    assert "6 reports" in client.post("/edits", data=form, follow_redirects=True).text
