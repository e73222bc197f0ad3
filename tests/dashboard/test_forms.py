"""Forms, watches, and the links that must keep a page's documents."""

import io
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import openpyxl
import pytest

from crosscurrent import open_run
from crosscurrent.dashboard.server import create_app
from tests.city import RENT, SPILL, TRAM, store_city
from tests.dashboard.test_pages import link_to
from tests.newsroom import COURTS, SMALL_SOURCES


def field(page, name):
    return unescape(re.search(rf'<input[^>]* name="{name}"[^>]* value="([^"]*)"', page)[1])


def test_a_double_click_edits_once_and_a_second_wish_edits_again(city):
    app, form = create_app(city), {"action": "rename", "name": "Trams", "seen": 0}
    with ThreadPoolExecutor(2) as pool:
        replies = list(pool.map(lambda _: app.test_client().post(f"/topics/{TRAM}", data=form), range(2)))
    assert replies[0].location == replies[1].location
    assert len(open_run(city).history()) == 1
    open_run(city).undo()
    app.test_client().post(f"/topics/{TRAM}", data=form)
    assert open_run(city).topic(TRAM)["name"] == "Trams"


def test_a_ticked_card_stands_for_its_copies(newsroom, tmp_path):
    run = open_run(path := shutil.copytree(newsroom, tmp_path / "news"))
    client, before = create_app(path).test_client(), run.count(topic=COURTS)
    form = {"action": "move", "into": COURTS, "document": field(client.get("/documents").text, "document")}
    client.post("/documents?fingerprint=7", data=form)  # where each copy has a card
    assert run.count(topic=COURTS) == before + 1
    client.post("/documents", data=form)
    assert run.count(topic=COURTS) == before + SMALL_SOURCES


def test_a_failed_form_comes_back_as_it_was_typed(city):
    client = create_app(city).test_client()
    reply = client.post(f"/topics/{TRAM}?since=2026-02-01", data={"action": "merge", "into": "no <such>", "ask": 1})
    assert reply.status_code in (400, 404)
    assert (field(reply.text, "into"), field(reply.text, "since")) == ("no <such>", "2026-02-01")
    assert '<details class="editor" open' in reply.text

    ticked = field(client.get("/documents").text, "document")
    page = client.post("/documents", data={"action": "move", "into": "nowhere", "document": ticked}).text
    assert page.count(" checked>") == 1

    page = client.post("/watches", data={"name": "Mine", "where": "(oil"}).text
    assert ("Nothing was changed" in page, field(page, "name"), field(page, "where")) == (True, "Mine", "(oil")


@pytest.mark.parametrize(("search", "since"), [("(oil", "2026-02-01"), ("oil", "last week"), ("oil", "2026-04-01")])
def test_a_mistake_keeps_the_filter_and_the_dates(stored_city, search, since):
    query = {"q": search, "since": since, "until": "2026-03-05"}
    reply = create_app(stored_city).test_client().get("/topics", query_string=query)
    assert (reply.status_code, {name: field(reply.text, name) for name in query}) == (400, query)


def test_a_watch_asks_before_it_is_replaced_can_be_edited_and_follows_its_topic(city):
    client, run = create_app(city).test_client(), open_run(city)
    client.post("/watches", data={"name": "Mine", "where": "oil"})
    again = {"name": "mine", "where": 'topic:"rent, landlord, tenants"'}
    assert "Replace it</button>" in client.post("/watches", data=again).text
    assert run.watches()["where"].tolist() == ["oil"]
    client.post("/watches", data=again | {"action": "replace"})
    run.rename(RENT, "Housing")
    page = client.get(link_to(client.get("/watches").text, "Edit")).text
    client.post("/watches", data={"was": field(page, "was"), "name": "Homes", "where": field(page, "where")})
    assert run.watches()[["name", "documents"]].to_numpy().tolist() == [["Homes", 65 * 20]]


def test_a_watch_and_a_brief_keep_a_pages_words_source_and_topic(stored_city):
    client = create_app(stored_city).test_client()
    page = client.get(f"/documents?q=oil OR rent&source=wire&topic={SPILL}").text
    assert "8 documents<" in page
    assert open_run(stored_city).count(field(client.get(link_to(page, "Save as a watch")).text, "where")) == 8
    brief = client.get(link_to(page, "Brief")).text
    assert "8 documents" in brief
    assert "8 documents" in client.get(link_to(brief, "As Markdown")).text


def test_a_workbook_has_the_pages_times_and_names_their_zone(stored_city):
    reply = create_app(stored_city).test_client().get("/download/documents.xlsx?q=beach&zone=Asia/Tokyo")
    cell = openpyxl.load_workbook(io.BytesIO(reply.data)).active["C2"]
    assert (cell.value.hour, cell.number_format) == (15, 'yyyy-mm-dd hh:mm:ss "JST"')


def test_a_question_needs_no_page_of_its_own(stored_city):
    page = create_app(stored_city).test_client().get("/themes?q=tram").text
    assert re.findall(r"<td[^>]*>([^<]*)", page)[:3] == ["1", "tram, strike, drivers", "2600"]


def test_a_job_files_watch_follows_a_topic_that_it_names(tmp_path):
    run = open_run(store_city(tmp_path, {"watches": [{"name": "Homes", "where": "topic:Housing"}]}))
    run.rename(RENT, "Housing")
    run.rename(RENT, "Rents")
    assert run.watches().documents.tolist() == [65 * 20]
