"""The front page, the brief and the subjects' pages, on the demo's reviews."""

import json
import re
import shutil
from html import unescape
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import crosscurrent
from crosscurrent import open_run
from crosscurrent.cli.app import crosscurrent as command
from crosscurrent.dashboard.server import create_app
from harness.claims import check_briefs

REVIEWS = pd.read_csv(Path(crosscurrent.__file__).parent / "sample/reviews.csv")
LATEST, BEFORE = REVIEWS.time >= "2026-03-09", REVIEWS.time.between("2026-03-02", "2026-03-09")
TWICE = REVIEWS.text.str.contains("twice")


def said(*words):
    result = CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("feedback") / "run"
    assert "fell by" in said("demo", "--reviews", "--out", path)
    return path


@pytest.fixture(scope="module")
def charges(path):
    return open_run(path).topics(where="twice").iloc[0]


def page(path, address, **arguments):
    reply = create_app(path).test_client().get(address, query_string=arguments)
    assert reply.status_code == 200, reply.text
    return reply.text


def test_compare_lays_a_versions_fall_on_its_fault(path, charges):
    lines = said("compare", path, "--where", "version:3.1.0", "--against", "version:3.0.2", "--format", "jsonl")
    rows, means = list(map(json.loads, lines.splitlines())), REVIEWS.groupby("version").stars.mean()
    assert sum(row["effect"] for row in rows) == pytest.approx(means["3.1.0"] - means["3.0.2"])
    assert (rows[0]["topic"], rows[0]["name"], rows[-1]["topic"]) == (charges["topic"], charges["name"], None)


def test_the_brief_says_that_the_rating_fell_and_why(path, charges):
    brief, own = (
        said("brief", path, "--since", "2026-03-09", "--where", "source:Pedalo", "--format", "md"),
        REVIEWS[REVIEWS.source == "Pedalo"],
    )
    now, before = (own.stars[rows[own.index]].mean() for rows in (LATEST, BEFORE))
    [line] = [line for line in brief.splitlines() if line.startswith("- The rating")]
    assert f"**fell by {before - now:.2f}**" in line
    assert f"from {before:.2f} in 2 to 8 Mar 2026 to {now:.2f} in 9 to 15 Mar 2026" in line
    assert f"Most of that is in **{charges['name']}**" in line
    first = brief.partition("## Complaints")[2].splitlines()[4]
    count = int(re.fullmatch(r"\| \*\*[^*]*twice.* \| (\d+) \| .* \*\*up\*\* \|", first)[1])
    assert 0.75 < count / (TWICE & LATEST)[own.index].sum() <= 1
    chosen = " ".join(own.text[LATEST[own.index]]).lower()
    assert all(name.lower() in chosen for name in re.findall(r"\| \*\*([^*]+)\*\* · “", brief))


def test_a_steady_rating_is_not_said_to_move(path):
    brief = said("brief", path, "--where", "source:Spokes", "--format", "md")
    assert "a difference that chance could explain" in brief
    assert "## Why" not in brief


def test_the_front_page_and_the_report_are_about_feedback(path):
    for text in (page(path, "/"), said("report", path)):
        assert "Why the rating fell in 9 to 15 Mar 2026" in text
        assert "Subjects by <bdi>source</bdi>" in text
        assert f"{REVIEWS.stars[REVIEWS.source == 'Spokes'].mean():.2f} over" in text
        assert not re.search("had it first|began the rise|<b>first", text)
    address = unescape(re.search(r'href="(/compare[^"]*)"', page(path, "/"))[1])
    compared = create_app(path).test_client().get(address).text
    assert f"−{REVIEWS.stars[BEFORE].mean() - REVIEWS.stars[LATEST].mean():.2f}</b>" in compared


def test_a_subject_opens_into_issues_with_passages_marked(path, charges):
    for address in (f"/topics/{charges['topic']}", "/issues", "/passages"):
        text = page(path, address, topic=charges["topic"], tone="negative")
        assert re.search(r'<mark class="negative"[^>]*>[^<]*twice', text)
        assert "had it first" not in text


def test_a_split_counts_a_review_under_each_subject_and_once_in_all(path):
    run = open_run(path)
    split, rows = run.split_by("stars"), run.table("topic_documents")
    means = rows["id"].map(REVIEWS.set_index("id").stars).groupby(rows["topic"]).mean()
    found = split.set_index("topic")["mean"].dropna()
    assert found.to_dict() == pytest.approx(means[found.index].to_dict())
    assert split.attrs["mean"]["value"] == pytest.approx(REVIEWS.stars.mean())
    assert "each tone that it has" in page(path, "/split", by="tone")


def test_watches_share_a_chart_of_the_tone_of_their_own_passages(path, tmp_path):
    run = open_run(copy := shutil.copytree(path, tmp_path / "run"))
    for name in ("battery", "twice", "seat"):
        run.save_watch(name, name)
    text = page(copy, "/watches", chart_0="battery", chart_1="twice", unit="year")
    shares, tones = (json.loads(own)["series"] for own in re.findall(r"by watch\" data-chart='([^']*)'", text))
    assert [own["label"] for own in shares] == ["battery", "twice"]
    assert shares[1]["values"] == [pytest.approx(TWICE.mean(), abs=0.001)]
    passages = run.table("mentions").drop_duplicates(["id", "start"]).query("text.str.contains('battery')")
    assert tones[0]["values"] == [pytest.approx(passages.groupby("id")["tone"].mean().mean())]


@pytest.mark.slow
@pytest.mark.parametrize("where", ["unicorn", "id:r1", "NOT topic:*", "tone:negative", "stars:5"])
def test_any_filter_has_a_front_page_a_brief_and_a_comparison(path, where):
    for address in ("/", "/brief", "/compare"):
        assert "nan" not in page(path, address, q=where).lower().split()


def test_a_preview_of_an_alert_on_negative_tone_names_the_complaint_that_took_off(path, charges, tmp_path):
    job = tmp_path / "job.toml"
    alert = 'name = "Complaints"\non = ["burst"]\nwhere = "tone:negative"\nwebhook = "http://127.0.0.1:9/unused"'
    job.write_text(f"output = '{path}'\n[sources.own]\nfiles = ['reviews.csv']\n[[alerts]]\n{alert}\n")
    assert charges["name"] in said("alerts", job)


@pytest.mark.slow
def test_every_claim_of_the_feedback_brief_holds(path):
    checked, false = check_briefs(path, 25, seed=1)
    assert not false
    assert {"mean rating", "rating moved", "effects", "issue", "subject tones", "quotation"} <= checked.keys()
