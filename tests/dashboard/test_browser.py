"""The analyst's questions, asked in Chromium."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from crosscurrent import open_run
from crosscurrent.dashboard.report import render_report
from crosscurrent.query.analysis import Latest
from crosscurrent.store.commits import Store
from crosscurrent.store.manifest import InputStatus
from crosscurrent.store.parquet import encode_rows
from tests.city import CUP, MARKUP, RENT, SPILL, TRAM, at, store_drill
from tests.newsroom import HEADLINE


def follow(page, name, within=None):
    (within or page).get_by_role("link", name=name, exact=True).first.click()
    page.wait_for_load_state()


def press(page, button):
    with page.expect_navigation():
        page.get_by_role("button", name=button, exact=True).first.click()


def assert_markup_is_inert(page):
    expect(page.locator("main")).to_contain_text(MARKUP)
    assert page.evaluate("window.ran") is None
    assert page.locator("main :is(script, img), a[href^='javascript']").count() == 0


def test_from_what_is_going_on_to_the_documents_behind_it(stored_city, serve, visit):
    page = visit(serve(stored_city))
    expect(page.locator(".topics .theme").first).to_contain_text(re.compile(r"tram, strike, drivers\s+2 topics"))
    expect(page.locator(".topics .member .name")).to_have_text(["tram, strike, drivers", "渡轮, 票价, 码头"])
    expect(page.locator(".topics .sparkline")).to_have_count(6)

    follow(page, "New")
    expect(page.locator(".rise")).to_have_count(1)
    expect(page.locator(".rise")).to_contain_text(re.compile(r"oil.*new.*social.*first.*wire.*2 h 30 min later", re.S))

    follow(page, "Sources")
    expect(page.locator(".heat-map tr", has_text="rent").locator("td")).to_have_text(["20%", "16%", "27%"])
    follow(page, "Exclusive")
    expect(page.locator(".heat-map tbody .name")).to_have_text(["cup, final, goal", "渡轮, 票价, 码头"])
    follow(page, "Shared")

    follow(page, "rent, landlord, tenants")
    expect(page.locator(".voice .own")).to_have_text(["房租", "房东", "broke", "ordinance"])
    expect(page.locator(".languages [lang=zh]")).to_have_text(["房租", "房东"])
    expect(page.locator(".voice", has_text="ordinance").locator(".document").first.locator("mark")).to_have_text(
        ["Landlords", "rents", "ordinance"]
    )

    follow(page, "Month")
    page.locator(".u-over").click()  # the middle one of three months
    page.get_by_text("Narrow by…").click()
    expect(page.get_by_label("From")).to_have_value("2026-02-01")
    expect(page.get_by_label("To", exact=True)).to_have_value("2026-02-28")
    follow(page, "forum", page.locator("#narrow"))
    expect(page.get_by_role("searchbox")).to_have_value("source:forum")
    expect(page.locator(".document").first).to_contain_text(re.compile(r"房东又涨房租了.*28 Feb 2026", re.S))
    assert visit(page.url, timezone_id="Asia/Tokyo").locator("main").inner_text() == page.locator("main").inner_text()


def test_the_tree_leads_to_a_themes_subtopics(city, serve, visit):
    store_drill(city)
    page = visit(serve(city))
    follow(page, "Topics")
    follow(page, "Tree")
    expect(page.locator(".tree ul .label")).to_have_text(["tram, strike, drivers", "渡轮, 票价, 码头"])
    follow(page, "theme 1")
    expect(page.locator("#subtopics h3")).to_have_text(["vote, drivers"])
    expect(page.locator("#subtopics .document mark")).to_have_text(["drivers", "vote"])


def test_an_unfinished_month_is_marked_and_keeps_its_share(stored_city, serve, visit):
    page = visit(f"{serve(stored_city)}/topics/{RENT}?unit=month&measure=shares")
    page.get_by_text("As a table").click()
    rows = page.locator("#movement .plain tbody tr")
    expect(rows.locator("th")).to_have_text(["Mar 2026 unfinished", "Feb 2026", "Jan 2026"])
    expect(rows.locator("td:last-child")).to_have_text(["19%", "20%", "20%"])  # the spill took a little of March
    expect(page.locator("#movement .badge:not(.unfinished)")).to_have_count(0)


def test_search_by_keyboard_on_a_narrow_screen_in_the_readers_zone(stored_city, serve, visit):
    address = serve(stored_city)
    page = visit(address, viewport={"width": 360, "height": 700}, timezone_id="Asia/Shanghai")
    expect(page.locator(".rise")).to_contain_text("5 Mar 2026, 14:00")
    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.type("渡轮")
    page.keyboard.press("Enter")
    expect(page.locator(".topics .name")).to_have_text(["渡轮, 票价, 码头"])
    follow(page, "Documents")
    expect(page.locator("#matching-topics a")).to_have_text(["渡轮, 票价, 码头"])
    expect(page.locator(".document mark").first).to_have_text("渡轮")
    paths = "/ /new /sources /source?name=wire /changes /split /themes/1 /topics/3 /documents?q=tanker /tree /health"
    for path in paths.split():
        page.goto(address + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_edits_are_confirmed_listed_and_undone(city, serve, visit):
    address = serve(city)
    page, stale = visit(f"{address}/topics/{TRAM}"), visit(f"{address}/topics/{TRAM}")

    def edit(page, button, label=None, value=None):
        page.get_by_text("Rename, merge, split or hide").click()
        if label:
            page.get_by_label(label, exact=True).fill(value)
        press(page, button)

    edit(page, "Rename", "Name", MARKUP)
    assert_markup_is_inert(page)
    edit(page, "Merge", "Merge it into", "Cup, final, goal")
    expect(page.locator("#change")).to_contain_text(re.compile(r"2,600 documents.*cup, final, goal"))
    assert len(open_run(city).history()) == 1
    press(page, "Confirm")
    assert f"/topics/{CUP}?" in page.url
    edit(stale, "Rename", "Name", "Too late")
    expect(stale.get_by_role("alert")).to_contain_text("has since been merged")
    press(page, "Undo")
    expect(page.locator(".history s")).to_contain_text(["Merge"])
    assert open_run(city).table("topics").set_index("topic").name[TRAM] == MARKUP

    page.goto(f"{address}/documents?topic={SPILL}&source=wire")
    page.get_by_text("Move documents").click()
    page.get_by_label("Tick", exact=True).nth(1).check()
    page.get_by_label("Or to a new one").fill("Tankers")
    press(page, "Move")
    press(page, "Confirm")
    expect(page.locator("h1")).to_contain_text("Tankers")
    assert open_run(city).documents(where="topic:Tankers").text.tolist() == ["Tanker spills oil 7"]


@pytest.mark.slow
def test_an_editor_follows_a_story_from_the_overview(newsroom, serve, visit):
    page = visit(serve(newsroom), viewport={"width": 360, "height": 700})
    card = page.locator(".story", has_text=HEADLINE)
    expect(card).to_contain_text(re.compile(r"post.*first.*wire.*30 min later.*Nothing from herald", re.S))
    expect(card.locator("a[href='https://example.org/post']")).to_have_count(1)
    follow(page, HEADLINE)
    expect(page.locator("#first")).to_contain_text("Bank to be fined by court")
    expect(page.locator("#arrivals .source")).to_have_text(["post", "wire", "blog"])
    expect(page.locator("#earlier")).to_contain_text("bank case 8")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    follow(page, "Sources")
    page.locator(".scrolls").evaluate("box => box.scrollLeft = 500")
    expect(page.locator(".heat-map tbody th").first).to_be_in_viewport()
    follow(page, "Documents")
    expect(page.locator(".document .copies")).to_have_text(["60 copies"])


@pytest.mark.slow
def test_an_analysts_filter_goes_from_page_to_page_and_into_a_watch(city, serve, visit):
    page = visit(f"{serve(city)}/topics")
    page.get_by_role("searchbox").fill("(tanker OR")
    press(page, "Search")
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_role("searchbox").fill('(tanker OR "oil spill") AND NOT source:forum')
    press(page, "Search")
    follow(page, "7 days")
    expect(page.locator(".topics .name")).to_have_text(["oil, spill, tanker"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Workbook").click()
    assert pd.read_excel(download.value.path(), engine="openpyxl").documents.tolist() == [21]
    follow(page, "Documents")
    expect(page.locator("#hits")).to_have_text("21 documents")
    follow(page, "Save as a watch")
    page.get_by_label("Name").fill("Spills")
    press(page, "Save the watch")
    expect(page.locator(".watch")).to_contain_text(re.compile(r"Spills.*21 documents.*bursting", re.S))


def test_health_shows_failing_inputs_rejects_and_metrics(city, serve, visit):
    store, inputs = Store(city), {"wire": InputStatus(lag=1200), "forum": InputStatus(error=MARKUP)}
    store.commit(lambda manifest: manifest.replace(progress=manifest.progress.replace(inputs=inputs, time=0.0)))
    metrics = [(at(f"2026-03-06T10:0{n}"), n, None, "throughput", 100.0 * n) for n in range(5)]
    rejects = [("wire", None, "wire.csv:7", "malformed", "cut short")]
    store.append({"metrics": encode_rows("metrics", metrics), "rejects": encode_rows("rejects", rejects)})
    page = visit(serve(city))
    follow(page, "forum", page.locator(".notice"))
    assert_markup_is_inert(page)
    expect(page.locator(".figures")).to_contain_text(re.compile(r"a second\s*400.*Waiting\s*1,200", re.S))
    expect(page.locator("#rejects")).to_contain_text("wire.csv:7")
    expect(page.locator("h1")).to_contain_text("Silent since")
    expect(page.locator("#history canvas")).to_have_count(1)


def test_markup_in_a_document_stays_text_and_only_web_addresses_are_links(stored_city, serve, visit):
    page = visit(f"{serve(stored_city)}/documents?topic={SPILL}")
    assert_markup_is_inert(page)
    expect(page.locator(".document a[href='https://example.org/spill']")).to_have_count(8)


def test_the_report_stands_alone_and_keeps_markup_inert(city, tmp_path, visit):
    open_run(city).rename(SPILL, MARKUP)
    (tmp_path / "report.html").write_text(render_report(Latest(city).analysis()), "utf-8")
    page = visit((tmp_path / "report.html").as_uri(), offline=True)
    assert_markup_is_inert(page)
    expect(page.locator("canvas")).to_have_count(1)
    assert page.locator("[src], link, a[href^='/']").count() == 0
    follow(page, "rent, landlord, tenants")
    expect(page.locator(":target .voice")).to_have_count(3)


def test_a_link_survives_signing_in(stored_city, serve, visit):
    page = visit(f"{serve(stored_city, token='sixteen letters!')}/topics/{RENT}?unit=week")
    second = page.context.new_page()
    second.goto(page.url.partition("/topics")[0] + "/new")
    for token in ("a guess", "sixteen letters!"):
        expect(page.locator("h1")).to_have_text("Sign in")
        with page.expect_navigation():
            page.get_by_label("token").fill(token)
            page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("rent, landlord")
    expect(page.locator(".switch [aria-current]").first).to_have_text("Week")
    assert "sixteen" not in page.url + str(page.context.cookies())
    second.get_by_label("token").fill("sixteen letters!")
    press(second, "Sign in")
    expect(second.locator("h1")).to_have_text("What is new")
    press(second, "Sign out")
    page.reload()
    expect(page.locator("h1")).to_have_text("Sign in")
