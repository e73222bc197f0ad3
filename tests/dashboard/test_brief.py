import re

import numpy as np
import orjson
import pandas as pd
import pytest
from click.testing import CliRunner
from selectolax.lexbor import LexborHTMLParser

from benchmarks.made_runs import store_run
from crosscurrent import TopicMiner, open_run
from crosscurrent.cli.app import crosscurrent
from crosscurrent.dashboard.report import render_report
from crosscurrent.errors import UserError
from crosscurrent.query.analysis import Latest
from crosscurrent.store.commits import Store
from crosscurrent.store.parquet import encode_rows
from harness.claims import check_briefs
from tests.city import CUP, FERRY, MARKUP, RENT, SPILL, THEMES, TRAM, WORDS, at, city_documents

LAST_DAYS = ("--since", "2026-03-05")


def brief(*arguments):
    result = CliRunner().invoke(crosscurrent, ["brief", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def markdown(*arguments):
    return brief(*arguments, "--format", "md").replace("**", "")


@pytest.fixture(scope="module")
def moods(tmp_path_factory):
    """Six days of the city, in which every document on rent is negative and the rest are positive."""
    documents = city_documents()[-600:]
    moods = (
        {"mood": "negative" if topic == RENT else "positive", "stars": 1 if topic == RENT else 4}
        for topic in documents["topic"]
    )
    path, watches = tmp_path_factory.mktemp("moods"), [{"name": "Strikes", "where": "strike"}]
    store_run(
        path,
        documents.assign(attributes=[orjson.dumps(own).decode() for own in moods]),
        WORDS,
        THEMES,
        {"watches": watches},
    )
    return path


def test_the_sentences_hold_the_periods_counts(stored_city):
    text = markdown(stored_city, *LAST_DAYS)
    assert "5 to 6 Mar 2026 (UTC)" in text and "221 documents from 3 sources" in text
    assert "3 to 4 Mar 2026, had 200" in text
    assert "oil, spill, tanker appeared: 0% to 9.5% of documents (0 to 21)" in text


def test_a_brief_under_a_filter_speaks_only_of_the_documents_chosen(moods):
    text = markdown(moods, "--where", "stars:<3 AND NOT source:forum", "--by", "Stars")
    assert text.startswith(r"# Brief: stars:\<3 AND NOT source:forum")
    assert "96 documents from 2 sources match, 16% of all 600" in text and "By stars: the mean is 1." in text
    assert "tram" not in text and "Strikes: 0 documents" in text
    assert markdown(moods, "--where", "strike").startswith("# Brief: Strikes")


@pytest.fixture(scope="module")
def unruly(tmp_path_factory):
    """Twelve days in which `late` begins on the 7th, a new version takes over on the 9th and the topics drift."""
    rng, size = np.random.default_rng(0), 4_000
    days = np.sort(rng.uniform(0, 12, size))
    source = rng.choice(["wire", "social", "forum", "late"], size, p=[0.3, 0.25, 0.05, 0.4])
    topic = np.where(rng.random(size) < 0.5 * (days < 4), TRAM, rng.choice([RENT, CUP, FERRY], size, p=[0.6, 0.3, 0.1]))
    topic = np.where((rng.random(size) < 0.4) & (days.astype(int) == 5), SPILL, topic)
    is_new = rng.random(size) < np.where(days < 8, 0.1, 0.9)
    attributes = [
        orjson.dumps({"stars": int(rng.integers(1, 4 if own == RENT else 6)), "version": "new" if new else "old"})
        for own, new in zip(topic, is_new, strict=True)
    ]
    documents = pd.DataFrame(
        {
            "source": source,
            "time": at("2026-03-01T00:00") + 86_400 * days,
            "topic": topic,
            "story": 5 * (2 * days + rng.random(size)).astype(int) + topic,
            "text": [f"A report on {WORDS[own, None][0]}, number {n}" for n, own in enumerate(topic)],
            "attributes": [own.decode() for own in attributes],
        }
    )
    documents = documents[(source != "late") | (days >= 6)].reset_index(drop=True)
    stories = [
        (story, None, own.time.min(), own.index[-1], own.index[0], "") for story, own in documents.groupby("story")
    ]
    return store_run(tmp_path_factory.mktemp("unruly"), documents, WORDS, THEMES, stories=stories).folder.url("")


def test_every_claim_holds_for_random_filters_and_periods(unruly):
    checked, false = check_briefs(unruly, 8, seed=1)
    assert not false
    assert {"growth", "gap", "story", "rose or fell", "took off", "mean", "quotation"} <= checked.keys()


def test_a_source_that_only_begins_is_not_growth(unruly):
    period = ("--since", "2026-03-08", "--until", "2026-03-10")
    text = markdown(unruly, *period)
    assert re.search(r"do not compare. late's data only begins on 7 Mar 2026, 00:.*Without late, volume is", text)
    text = markdown(unruly, *period, "--where", "source:late")
    assert "late's data only begins" in text and "volume is" not in text and "| Before |" not in text


def test_a_filter_that_grows_makes_no_topic_take_off(unruly):
    run = open_run(unruly)
    assert run.bursts(where="version:new", since="2026-03-08").empty
    [spill] = run.bursts(where="version:old", since="2026-03-06", until="2026-03-06").itertuples()
    assert spill.topic == SPILL


def test_a_rating_is_chosen_by_default_and_has_a_mean(moods):
    text = markdown(moods, *LAST_DAYS)
    assert "By stars: the mean is 3.4. rent, landlord, tenants pulls it down most (−0.6)" in text
    assert "Strikes: 80 documents (80 before)" in text


def test_users_text_stays_text_and_only_web_addresses_become_links(city):
    open_run(city).rename(SPILL, "<img src=x> | [a](b)")
    page = LexborHTMLParser(brief(city, "--where", "tanker"))
    assert not page.css("script, img, textarea") and "<img src=x>" in page.text()
    assert {link.attributes["href"] for link in page.css("a")} <= {"https://example.org/spill"}
    assert "(https://example.org/spill)" in markdown(city, "--where", "spills")
    text = markdown(city, "--where", "textarea")
    assert r"\<img src=x\> \| \[a\](b)" in text and MARKUP[:8] not in text and "](javascript" not in text


def test_runs_with_little_to_say_have_a_brief(tmp_path, stored_city):
    TopicMiner().save(tmp_path / "empty")
    store_run(tmp_path / "undated", city_documents().drop(columns="time")[:200], WORDS, THEMES)
    assert "No document matches" in brief(tmp_path / "empty")
    assert "No document matches" in brief(stored_city, "--since", "2030-01-01")
    assert "200 documents from 3 sources." in markdown(tmp_path / "undated")


@pytest.mark.parametrize("command", ["brief", "report"])
def test_a_pdf_is_refused_with_the_way_to_make_one(stored_city, tmp_path, command):
    with pytest.raises(UserError, match="print the HTML from a browser"):
        CliRunner().invoke(
            crosscurrent, [command, str(stored_city), "--to", str(tmp_path / "a.pdf")], catch_exceptions=False
        )


def store_crowded(path, sources, is_news):
    """As much as a brief can hold: long names and texts, topics that rise and fall, stories and watches."""
    documents = city_documents()[-3_000:].reset_index(drop=True)
    n, is_late = documents.index, documents.index >= 2_300
    topics = (n // sources + n % 5) % 6 + 6 * is_late
    documents = documents.assign(
        source=[f"The Evening Chronicle and Advertiser {each % sources}" for each in n],
        text=documents["text"] + " and a good deal more was said about it" * 8,
        topic=topics,
        attributes=[
            orjson.dumps({"customer sentiment": f"rather mixed feelings {each % 6}"[::-1]}).decode() for each in n
        ],
        number=n,
        story=n // 50 if is_news else None,
    )
    words = {
        (topic, None): [f"{word}{topic}" for word in ("telecommunications", "misrepresentation", "infrastructure")]
        for topic in range(12)
    }
    watches = [{"name": f"Whatever is being said about the tram {each}", "where": "tram"} for each in range(6)]
    store_run(path, documents, words, {topic: topic % 3 for topic in range(12)}, {"watches": watches})
    if is_news:
        announced = documents.groupby("story")["time"].min().items()
        Store(path).append({"ended_stories": encode_rows("ended_stories", [(s, None, time) for s, time in announced])})


@pytest.mark.slow
@pytest.mark.parametrize(("sources", "is_news"), [(8, False), (1_000, True)])
def test_the_brief_prints_on_two_pages_and_the_report_on_a_few(tmp_path, visit, sources, is_news):
    store_crowded(tmp_path / "run", sources, is_news)
    brief(tmp_path / "run", "--since", "2026-02-28", "--to", tmp_path / "brief.html")
    (tmp_path / "report.html").write_text(render_report(Latest(tmp_path / "run").analysis()), "utf-8")
    for name, most_pages in [("brief", 2), ("report", 7)]:
        page = visit((tmp_path / f"{name}.html").as_uri(), offline=True)
        assert 1 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= most_pages
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 680, "height": 1_000})
        edges = "[...document.querySelectorAll('table, svg, canvas')].map((each) => each.getBoundingClientRect().right)"
        assert max(page.evaluate(edges)) <= 681
